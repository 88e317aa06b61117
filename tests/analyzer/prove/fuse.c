// Digits that only ever stand together.
#include "analyzer/prove/fuse.h"
#include "tests/support/support.h"

static Term digit(Terms *terms, Wide size) {
    return term_var(terms, "d", ORIGIN_LOOP, (Interval){0, size - 1});
}

Test(fuse, a_model_gets_its_digits_back) {
    Terms *terms = terms_new(test_arena());
    Term low = digit(terms, 4), middle = digit(terms, 3), high = digit(terms, 8);
    Term number = term_combine(terms, term_combine(terms, low, 1, middle, 4), 1, high, 12);
    Term formula =
        term_eq(terms, term_mod(terms, number, term_constant(terms, 97)), term_constant(terms, 71));
    Query query = {formula};
    Fusion fusion = fuse_digits(terms, &query);
    cr_assert_eq(fusion.count, 1);
    cr_assert_eq(fusion.items[0].digits.count, 3);
    Solution solution = isl_solve(prover_new(terms), &query);
    cr_assert_eq(solution.kind, SOLUTION_FOUND);
    unfuse_digits(fusion, solution.model);
    cr_assert(model_value(solution.model, number) == 71);
}

Test(fuse, a_digit_that_stands_alone_or_leaves_a_gap_stays) {
    Terms *terms = terms_new(test_arena());
    Term low = digit(terms, 4), high = digit(terms, 8), other = digit(terms, 100);
    Term dense = term_eq(terms, term_combine(terms, low, 1, high, 4), other);
    Term formulas[] = {term_and(terms, dense, term_ne(terms, low, terms->one)),
                       term_eq(terms, term_combine(terms, low, 1, high, 5), other)};
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        cr_assert_eq(fuse_digits(terms, &(Query){formulas[i]}).count, 0);
    cr_assert_eq(fuse_digits(terms, &(Query){dense, {&low, 1}}).count, 0);
}

// Every number below 32 is written with the bound digits, and 32 is not.
Test(fuse, bound_digits_stay_bound) {
    for (Wide rows = 8; rows <= 9; rows++) {
        Terms *terms = terms_new(test_arena());
        Term low = digit(terms, 4), wanted = term_combine(terms, low, 1, digit(terms, rows), 4);
        Query query = {terms->one, .bound_from = terms_mark(terms)};
        Term other = digit(terms, 2), written = term_combine(terms, other, 1, digit(terms, 16), 2);
        VEC_PUSH(test_arena(), query.excluded, term_eq(terms, wanted, written));
        cr_assert_eq(fuse_digits(terms, &query).count, 1);
        cr_assert_eq(isl_solve(prover_new(terms), &query).kind,
                     rows == 8 ? SOLUTION_NONE : SOLUTION_FOUND);
    }
}
