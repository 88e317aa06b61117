#include "analyzer/prove/digits.h"
#include "analyzer/prove/model.h"
#include "tests/analyzer/property/dice.h"
#include "tests/support/support.h"

enum { DIGITS = 4, BASE = 4 };

static Term digit(Terms *terms) {
    return term_var(terms, "d", ORIGIN_LOOP, (Interval){0, BASE - 1});
}

Test(digits, nested_strides_give_an_equation_each) {
    Terms *terms = terms_new(test_arena());
    Term i = digit(terms), x = digit(terms), j = digit(terms), y = digit(terms);
    Term same = term_and(terms, term_eq(terms, i, j), term_eq(terms, x, y));
    Term nested = term_eq(terms, term_combine(terms, i, 4, x, 1), term_combine(terms, j, 4, y, 1));
    cr_assert_eq(digits_apart(terms, nested), same);
    Term overlapping =
        term_eq(terms, term_combine(terms, i, 3, x, 1), term_combine(terms, j, 3, y, 1));
    cr_assert_eq(digits_apart(terms, overlapping), overlapping);
}

static void expect_same_truths(Terms *terms, const Term *digits, Term before, Term after) {
    for (int point = 0; point < BASE * BASE * BASE * BASE; point++) {
        Arena *arena = arena_new(terms->arena);
        Model *model = model_new(arena);
        for (int i = 0, rest = point; i < DIGITS; i++, rest /= BASE)
            model_assign(model, digits[i], rest % BASE);
        if (model_value(model, before) != model_value(model, after))
            cr_assert_fail("%s became %s", term_show(arena, before), term_show(arena, after));
        arena_free(arena);
    }
}

Test(digits, the_condition_keeps_its_solutions) {
    static const Wide strides[] = {1, -1, 2, 3, 4, -4, 8, -8, 12, 16, -16, 64, -64};
    Seeds seeds = dice_seeds(1000);
    unsigned changed = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        Terms *terms = terms_new(test_arena());
        Dice dice = {seed};
        Term digits[DIGITS], sum = terms->zero;
        for (int i = 0; i < DIGITS; i++) {
            digits[i] = digit(terms);
            sum = term_combine(terms, sum, 1, digits[i], DICE_PICK(&dice, strides));
        }
        Wide low = dice_between(&dice, -20, 40);
        Wide width = dice_between(&dice, 0, 5);
        Term before = width ? term_in(terms, sum, (Interval){low, low + width - 1})
                            : term_eq(terms, sum, term_constant(terms, low));
        Term after = digits_apart(terms, before);
        changed += after != before;
        expect_same_truths(terms, digits, before, after);
    }
    cr_assert_gt(changed, (seeds.end - seeds.first) / 5);
}

Test(digits, equal_quotients_and_remainders_make_equal_numbers) {
    Terms *terms = terms_new(test_arena());
    Term d[DIGITS] = {digit(terms), digit(terms), digit(terms), digit(terms)};
    Term a = term_combine(terms, d[0], 4, d[1], 1), b = term_combine(terms, d[2], 4, d[3], 1);
    Term seven = term_constant(terms, 7);
    Term rows = term_eq(terms, term_div(terms, a, seven), term_div(terms, b, seven));
    Term both =
        term_and(terms, rows, term_eq(terms, term_mod(terms, a, seven), term_mod(terms, b, seven)));
    cr_assert(term_includes(digits_apart(terms, both), term_eq(terms, d[0], d[2])));
    expect_same_truths(terms, d, both, digits_apart(terms, both));
    cr_assert_eq(digits_apart(terms, rows), rows);
}

Test(digits, a_digit_that_a_guard_keeps_at_zero_is_left_out) {
    Terms *terms = terms_new(test_arena());
    Term d[DIGITS] = {digit(terms), digit(terms), digit(terms), digit(terms)};
    Term meet = term_eq(terms, term_add(terms, d[0], d[1]), d[2]);
    for (Wide most = 3; most <= 4; most++) {
        Term guard =
            term_le(terms, term_combine(terms, d[1], 4, d[3], 1), term_constant(terms, most));
        Term both = term_and(terms, meet, guard), after = digits_apart(terms, both);
        cr_assert_eq(term_includes(after, term_eq(terms, d[0], d[2])), most == 3);
        expect_same_truths(terms, d, both, after);
    }
}
