// TVM's simplifier spells one index in many ways: x % 9 / 3 and x / 3 % 3 are both
// x / 3 - 3 * (x / 9).
#include "analyzer/compare/proof/indices.h"

enum { MOST_LIFTS = 4 };

// The last part that is a quotient by a positive term and has this factor, or NULL.
static Term unit_quotient(Term sum, Wide factor) {
    for (size_t i = term_parts(sum); i-- > 0;) {
        Term part = term_part(sum, i);
        if (part->kind == TERM_DIV && term_factor(sum, i) == factor && part->args[1]->range.lo > 0)
            return part;
    }
    return NULL;
}

// For sum = rest + a / b, this is b * rest + a, whose quotient by b is the sum.
static Term lifted(Terms *terms, Term sum, Term quotient) {
    return term_add(terms, term_mul(terms, term_sub(terms, sum, quotient), quotient->args[1]),
                    quotient->args[0]);
}

static Term quotient_of(Terms *terms, Term a, Term b) {
    if (!term_is_constant(b) || b->constant < 2)
        return term_div(terms, a, b);
    Sum whole, rest;
    sum_start(&whole, 0);
    sum_start(&rest, term_offset(a));
    for (size_t i = 0; i < term_parts(a); i++) {
        sum_add(&whole, term_part(a, i), wide_div(term_factor(a, i), b->constant));
        sum_add(&rest, term_part(a, i), wide_mod(term_factor(a, i), b->constant));
    }
    Term low = sum_finish(terms, &rest), inner = unit_quotient(low, 1);
    bool merges = inner && term_is_constant(inner->args[1]) &&
                  inner->args[1]->constant < INT32_MAX && b->constant < INT32_MAX;
    return term_add(
        terms, sum_finish(terms, &whole),
        merges ? quotient_of(terms, lifted(terms, low, inner), term_mul(terms, b, inner->args[1]))
               : term_div(terms, low, b));
}

// A sum with the same sign, without the digits that are too low to change it.
static Term without_low_digits(Terms *terms, Term sum) {
    for (size_t i = 0; i < term_parts(sum); i++) {
        Wide radix = 0;
        for (size_t j = 0; j < term_parts(sum); j++) {
            if (wide_abs(term_factor(sum, j)) >= wide_abs(term_factor(sum, i)))
                radix = wide_gcd(radix, term_factor(sum, j));
        }
        if (radix < 2)
            continue;
        TermDivision split = term_long_division(terms, sum, term_constant(terms, radix));
        Interval low = split.remainder->range;
        if (wide_is_finite(low.lo) && wide_is_finite(low.hi) &&
            wide_div(low.lo, radix) == wide_div(low.hi, radix))
            return without_low_digits(terms,
                                      term_plus(terms, split.quotient, wide_div(low.lo, radix)));
    }
    return sum;
}

static Term canonical_sign(Indices *ix, Term sum) {
    Terms *terms = ix->terms;
    sum = index_canonical(ix, without_low_digits(terms, sum));
    for (int round = 0; round < MOST_LIFTS; round++) {
        sum = without_low_digits(terms, sum);
        Term up = unit_quotient(sum, 1), down = unit_quotient(sum, -1);
        if (!up == !down)
            break;
        // The sum is not negative just where -1 - sum is.
        Term mirror = term_combine(terms, sum, -1, terms->one, -1);
        sum = up ? lifted(terms, sum, up)
                 : term_combine(terms, lifted(terms, mirror, down), -1, terms->one, -1);
    }
    return term_le(terms, terms->zero, sum);
}

static Term canonical_form(Indices *ix, Term term) {
    Terms *terms = ix->terms;
    if (term->kind == TERM_NONNEGATIVE)
        return canonical_sign(ix, term->args[0]);
    Term args[TERM_MAX_ARGS];
    args[0] = args[1] = args[2] = term;
    for (size_t i = 0; i < term->count; i++)
        args[i] = index_canonical(ix, term->args[i]);
    if (term->kind == TERM_DIV)
        return quotient_of(terms, args[0], args[1]);
    if (term->kind != TERM_MOD)
        return term_rebuild(terms, term, args);
    Term quotient = index_canonical(ix, term_div(terms, term->args[0], term->args[1]));
    return term_sub(terms, args[0], term_mul(terms, quotient, args[1]));
}

Term index_canonical(Indices *ix, Term term) {
    if (!term->count)
        return term;
    TermNote *note = index_note(ix, term);
    if (!note->canonical) {
        note->canonical = term; // meanwhile, which ends any recursion
        note->canonical = canonical_form(ix, term);
    }
    return note->canonical;
}

Term index_linear_if_possible(Indices *ix, Term term) {
    const VarSet *vars = vars_of(ix, term);
    if (!index_count_digits(ix, term, vars))
        return term;
    Term plain = index_canonical(ix, term);
    return index_count_digits(ix, plain, vars) ? term : plain;
}
