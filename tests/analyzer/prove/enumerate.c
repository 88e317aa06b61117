// Listing a term's values, against the evaluator of the formulas.
#include "analyzer/prove/enumerate.h"

#include "tests/analyzer/prove/formulas.h"

static size_t position_in(const Values *values, Wide value) {
    size_t at = 0;
    while (at < values->count && values->items[at] != value)
        at++;
    return at;
}

static void compare(World *world, Formula formula, Formula facts, const Values *values) {
    bool *met = ARENA_ARRAY(world->arena, bool, values->count);
    VEC_EACH (point, world->points) {
        Wide value = 0;
        if (!formula_holds(facts, point) || !formula_at(formula, point, &value))
            continue;
        size_t at = position_in(values, value);
        REQUIRE(at < values->count, "a value of %s is missing\n%s", formula->text,
                world_text(world, point));
        met[at] = true;
    }
    for (size_t i = 0; i < values->count; i++)
        REQUIRE(met[i], "%s is never %lld\n%s", formula->text, (long long)values->items[i],
                world_text(world, NULL));
}

Test(enumerate, lists_exactly_the_values_that_the_facts_allow) {
    Seeds seeds = dice_seeds(1000);
    unsigned complete = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        World *world = world_new(seed, WITH_PRODUCTS | WITH_BITS);
        Formula facts = random_facts(world), formula = random_value(world, 2);
        const Values *values = enumerate(world->prover, (Enumeration){formula->term, facts->term});
        if (values->complete &&
            !((formula->term->origins | facts->term->origins) & ORIGIN_OPAQUE)) {
            compare(world, formula, facts, values);
            complete++;
        }
        world_free(world);
    }
    cr_assert_gt(complete, (seeds.end - seeds.first) * 9 / 10);
}
