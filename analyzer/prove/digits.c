// Two addresses that meet give one long equation, on which the solvers spend most of their time.
// Where the small strides together can't make up a large one, it is an equation for each.
#include "analyzer/prove/digits.h"

// The parts of a sum whose factors are multiples of `stride`, or the others.
static Term parts_where(Terms *terms, Term whole, Wide stride, bool multiples) {
    Sum sum;
    sum_start(&sum, 0);
    for (size_t i = 0; i < term_parts(whole); i++) {
        if ((term_factor(whole, i) % stride == 0) == multiples)
            sum_add(&sum, term_part(whole, i), term_factor(whole, i));
    }
    return sum_finish(terms, &sum);
}

// What the factors of at least this size have in common.
static Wide stride_from(Term sum, Wide least) {
    Wide stride = 0;
    for (size_t i = 0; i < term_parts(sum); i++) {
        if (wide_abs(term_factor(sum, i)) >= least)
            stride = wide_gcd(stride, term_factor(sum, i));
    }
    return stride;
}

// That a sum without an offset lies in the band. NULL if it doesn't split.
static Term split(Terms *terms, Term sum, Interval band);

static Term within(Terms *terms, Term sum, Interval band) {
    Term parts = split(terms, sum, band);
    if (parts)
        return parts;
    return band.lo == band.hi ? term_eq(terms, sum, term_constant(terms, band.lo))
                              : term_in(terms, sum, band);
}

static Term split(Terms *terms, Term sum, Interval band) {
    for (size_t i = 0; i < term_parts(sum) && !term_is_constant(sum); i++) {
        Wide stride = stride_from(sum, wide_abs(term_factor(sum, i)));
        Term low = parts_where(terms, sum, stride, false);
        if (term_is_constant(low) || !wide_is_finite(low->range.lo) ||
            !wide_is_finite(low->range.hi))
            continue;
        Wide least = -wide_div(low->range.hi - band.lo, stride);
        Wide most = wide_div(band.hi - low->range.lo, stride);
        if (least > most)
            return terms->zero;
        Wide high = most * stride;
        if (least == most)
            return term_and(
                terms, within(terms, parts_where(terms, sum, stride, true), (Interval){high, high}),
                within(terms, low, (Interval){band.lo - high, band.hi - high}));
    }
    return NULL;
}

static bool is_opposite(Term a, Term b) {
    if (term_parts(a) != term_parts(b))
        return false;
    for (size_t i = 0; i < term_parts(a); i++) {
        if (term_part(a, i) != term_part(b, i) || term_factor(a, i) != -term_factor(b, i))
            return false;
    }
    return true;
}

// The conjunct that bounds the same sum from the other side; an equation is its own. Or NULL.
static Term other_side(Term formula, Term condition) {
    if (condition->kind != TERM_NONNEGATIVE)
        return condition->kind == TERM_ZERO ? condition : NULL;
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term other = term_conjunct(formula, i);
        if (other->kind == TERM_NONNEGATIVE && other->id > condition->id &&
            is_opposite(condition->args[0], other->args[0]))
            return other;
    }
    return NULL;
}

Term digits_apart(Terms *terms, Term formula) {
    Term result = formula;
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term condition = term_conjunct(formula, i), other = other_side(formula, condition);
        Term parts = condition->kind == TERM_ALL ? digits_apart(terms, condition) : NULL;
        if (other) {
            Wide offset = term_offset(condition->args[0]);
            Interval band = {-offset, other == condition ? -offset : term_offset(other->args[0])};
            parts = split(terms, term_plus(terms, condition->args[0], -offset), band);
        }
        if (!parts || parts == condition)
            continue;
        result =
            term_without(terms, term_without(terms, result, condition), other ? other : terms->one);
        result = term_and(terms, result, parts);
    }
    return result;
}
