// Step 1 of the prover against brute force.
#include "tests/analyzer/prove/formulas.h"
#include "tests/support/support.h"

static unsigned features_for(unsigned seed) {
    return (seed % 2 ? WITH_PRODUCTS : 0) | (seed % 5 ? 0 : WITH_BITS | WITH_LOADS) |
           (seed % 7 ? 0 : WITH_HUGE_VALUES);
}

Test(ranges, prove_only_what_is_true) {
    Seeds seeds = dice_seeds(2000);
    unsigned truths = 0, proofs = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        World *world = world_new(seed, features_for(seed));
        Formula facts = random_facts(world);
        Formula goal = seed % 4 ? tight_goal(world, facts, random_value(world, (int)(seed % 3)))
                                : random_condition(world, 2);
        bool proved = ranges_prove(world->prover, facts->term, goal->term), holds = true;
        VEC_EACH (point, world->points) {
            Wide value = 0;
            if (formula_holds(facts, point) && formula_at(goal, point, &value) && !value)
                holds = false;
            REQUIRE(holds || !proved, "%s\ndoes not give %s\n%s", facts->text, goal->text,
                    world_text(world, point));
        }
        // Those that the terms' own ranges settle say nothing about the search.
        truths += holds && !term_is_constant(goal->term);
        proofs += proved && !term_is_constant(goal->term);
        world_free(world);
    }
    cr_assert_gt(proofs, truths / 3, "%u of %u", proofs, truths);
}

Test(ranges, bound_every_value_that_the_facts_allow) {
    Seeds seeds = dice_seeds(2000);
    unsigned tightened = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        World *world = world_new(seed, features_for(seed));
        Formula facts = random_facts(world), formula = random_value(world, (int)(seed % 3));
        Interval bounds = ranges_bounds(world->prover, facts->term, formula->term);
        VEC_EACH (point, world->points) {
            Wide value = 0;
            if (formula_holds(facts, point) && formula_at(formula, point, &value))
                REQUIRE(bounds.lo <= value && value <= bounds.hi, "%s\nlets %s leave %s..%s\n%s",
                        facts->text, formula->text, wide_text(bounds.lo).text,
                        wide_text(bounds.hi).text, world_text(world, point));
        }
        tightened += !interval_within(formula->term->range, bounds);
        world_free(world);
    }
    cr_assert_gt(tightened, (seeds.end - seeds.first) / 10);
}

Test(ranges, spend_a_bounded_effort_on_products) {
    Terms *terms = terms_new(test_arena());
    Prover *prover = prover_new(terms);
    Term n = term_var(terms, "n", ORIGIN_SIZE, (Interval){1, 5});
    Term i = term_counter(terms, "i", n), x = term_counter(terms, "x", term_constant(terms, 6));
    Term left = term_add(terms, term_mul(terms, n, i), x), right = term_mul(terms, n, x);
    Term inside = term_lt(terms, i, n);
    Term facts = term_and(terms, inside, term_eq(terms, left, term_add(terms, right, i)));
    cr_assert_leq(ranges_bounds(prover, facts, left).lo, 0);
    cr_assert_lt(prover->operations, 1000);
}

Test(ranges, divide_only_with_a_proper_remainder) {
    Seeds seeds = dice_seeds(2000);
    unsigned divided = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        World *world = world_new(seed, WITH_PRODUCTS);
        Formula facts = random_facts(world), dividend = random_linear(world);
        Term divisor =
            seed % 2 ? world->variables[SIZE] : term_constant(world->terms, 2 + seed % 7);
        TermDivision division;
        bool exact = ranges_divide(world->prover, facts->term, dividend->term, divisor, &division);
        VEC_EACH (point, world->points) {
            Wide value = 0;
            if (!exact || !formula_holds(facts, point) || !formula_at(dividend, point, &value))
                continue;
            Model *model = model_at(world, point);
            Wide by = model_value(model, divisor), rest = model_value(model, division.remainder);
            REQUIRE(0 <= rest && rest < by &&
                        model_value(model, division.quotient) * by + rest == value,
                    "%s\n%s\n%s", facts->text, dividend->text, world_text(world, point));
        }
        divided += exact;
        world_free(world);
    }
    cr_assert_gt(divided, (seeds.end - seeds.first) / 10);
}
