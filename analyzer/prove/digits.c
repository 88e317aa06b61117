// Two addresses that meet give one long equation, on which the solvers spend most of their time.
// Where the small strides together can't make up a large one, it is an equation for each.
#include "analyzer/prove/digits.h"

// The parts of a sum whose factors are multiples of `stride`, or the others.
static Term parts_where(Terms *terms, Term whole, Wide stride, bool multiples) {
    Sum sum;
    sum_start(&sum, 0);
    for (size_t i = 0; i < term_parts(whole); i++) {
        if ((wide_mod(term_factor(whole, i), stride) == 0) == multiples)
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

// Whether the sum is a multiple of `divisor`, whatever its parts are.
static bool is_multiple(Terms *terms, Term sum, Wide divisor) {
    for (size_t i = 0; i < term_parts(sum); i++) {
        Term part = term_part(sum, i);
        if (part->kind == TERM_MOD && term_is(part->args[1], divisor)) {
            Term whole = term_sub(terms, part->args[0], part);
            return is_multiple(terms, term_combine(terms, sum, 1, whole, term_factor(sum, i)),
                               divisor);
        }
    }
    return !wide_mod(term_stride(sum), divisor) && !wide_mod(term_offset(sum), divisor);
}

// Whether one of the equations makes it so.
static bool is_multiple_in(Terms *terms, Term formula, Term sum, Wide divisor) {
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term equation = term_conjunct(formula, i);
        if (equation->kind == TERM_ZERO &&
            (is_multiple(terms, term_add(terms, sum, equation->args[0]), divisor) ||
             is_multiple(terms, term_sub(terms, sum, equation->args[0]), divisor)))
            return true;
    }
    return false;
}

// Where the formula gives a and b one remainder, c * (a // c - b // c) is a - b.
static Term without_quotients(Terms *terms, Term formula, Term zero) {
    for (size_t i = 0; i < term_parts(zero); i++) {
        Term a = term_part(zero, i);
        if (a->kind != TERM_DIV || !term_is_constant(a->args[1]) || a->args[1]->constant < 2)
            continue;
        Wide divisor = a->args[1]->constant, factor = term_factor(zero, i);
        for (size_t j = 0; j < i; j++) {
            Term b = term_part(zero, j);
            if (b->kind != TERM_DIV || b->args[1] != a->args[1] || term_factor(zero, j) != -factor)
                continue;
            Term gap = term_sub(terms, a->args[0], b->args[0]);
            Term rest = term_combine(terms, zero, 1, term_sub(terms, a, b), -factor);
            if (is_multiple_in(terms, formula, gap, divisor))
                return term_combine(terms, rest, divisor, gap, factor);
        }
    }
    return zero;
}

// By the ranges of its parts alone.
static Wide largest(Term sum) {
    Interval range = {term_offset(sum), term_offset(sum)};
    for (size_t i = 0; i < term_parts(sum); i++)
        range = interval_add(range, interval_scale(term_part(sum, i)->range, term_factor(sum, i)));
    return range.hi;
}

// Whether a guard leaves the atom no room above its least value.
static bool is_pinned(Term formula, Term atom) {
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term guard = term_conjunct(formula, i);
        Wide factor = guard->kind == TERM_NONNEGATIVE ? term_factor_of(guard->args[0], atom) : 0;
        if (factor < 0 && wide_is_finite(atom->range.lo) && largest(guard->args[0]) < -factor)
            return true;
    }
    return false;
}

static Term without_pinned(Terms *terms, Term formula, Term sum) {
    Term rest = sum;
    for (size_t i = 0; i < term_parts(sum); i++) {
        Term atom = term_part(sum, i);
        if (is_pinned(formula, atom))
            rest = term_combine(terms, rest, 1, term_plus(terms, atom, -atom->range.lo),
                                -term_factor(sum, i));
    }
    return rest;
}

static Term split_equations(Terms *terms, Term formula) {
    Term result = formula;
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term condition = term_conjunct(formula, i), other = other_side(formula, condition);
        Term parts = condition->kind == TERM_ALL ? split_equations(terms, condition) : NULL;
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

Term digits_apart(Terms *terms, Term formula) {
    formula = split_equations(terms, formula);
    Term joined = terms->one;
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term equation = term_conjunct(formula, i);
        Term zero = equation->kind == TERM_ZERO ? equation->args[0] : NULL;
        Term plain =
            zero ? without_pinned(terms, formula, without_quotients(terms, formula, zero)) : NULL;
        if (plain != zero)
            joined = term_and(terms, joined, term_eq(terms, plain, terms->zero));
    }
    return term_and(terms, formula, split_equations(terms, joined));
}
