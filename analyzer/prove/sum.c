// Sums and products, kept as polynomials over atoms that are ordered by age.
#include "analyzer/prove/term.h"

#include <string.h>

enum { MAX_DEGREE = 8 };

static Term unbounded(Terms *terms) {
    terms->overflowed = true;
    return term_opaque(terms, (Interval){-WIDE_INFINITY, WIDE_INFINITY});
}

void sum_start(Sum *sum, Wide constant) {
    sum->constant = constant;
    sum->count = 0;
    sum->too_large = !wide_is_finite(constant);
}

static inline void accumulate(Sum *sum, Wide *total, Wide addend) {
    if (wide_is_finite(addend) && wide_is_finite(*total + addend))
        *total += addend;
    else
        sum->too_large = true;
}

static void add_atom(Sum *sum, Term atom, Wide factor) {
    size_t at = sum->count;
    while (at && sum->atoms[at - 1]->id >= atom->id)
        at--;
    if (at == sum->count || sum->atoms[at] != atom) {
        if (sum->count == TERM_MAX_ARGS) {
            sum->too_large = true;
            return;
        }
        for (size_t i = sum->count++; i > at; i--) {
            sum->atoms[i] = sum->atoms[i - 1];
            sum->factors[i] = sum->factors[i - 1];
        }
        sum->atoms[at] = atom;
        sum->factors[at] = 0;
    }
    accumulate(sum, &sum->factors[at], factor);
    if (sum->factors[at])
        return;
    size_t after = --sum->count - at;
    memmove(&sum->atoms[at], &sum->atoms[at + 1], after * sizeof *sum->atoms);
    memmove(&sum->factors[at], &sum->factors[at + 1], after * sizeof *sum->factors);
}

void sum_add(Sum *sum, Term term, Wide factor) {
    if (!factor)
        return;
    accumulate(sum, &sum->constant, wide_mul(term_offset(term), factor));
    if (!sum->count && factor == 1 && term->kind == TERM_SUM) {
        for (; sum->count < term->count; sum->count++) {
            sum->atoms[sum->count] = term->args[sum->count];
            sum->factors[sum->count] = term->factors[sum->count];
        }
        return;
    }
    for (size_t i = 0; i < term_parts(term); i++)
        add_atom(sum, term_part(term, i), wide_mul(term_factor(term, i), factor));
}

static bool has_part(const Sum *sum, Term atom, Wide factor) {
    for (size_t i = 0; i < sum->count; i++) {
        if (sum->atoms[i] == atom)
            return sum->factors[i] == factor;
    }
    return false;
}

// Whether a % b is the remainder, also as (x % (k * b)) % b is x % b.
static bool leaves(Terms *terms, Term a, Term b, Term remainder) {
    if (b != remainder->args[1] || a == remainder->args[0])
        return b == remainder->args[1];
    return a->kind == TERM_MOD && b->range.lo > 0 && leaves(terms, a->args[0], b, remainder) &&
           term_long_division(terms, a->args[1], b).remainder == terms->zero;
}

// The quotient that goes with a remainder, if it is in the atom; else NULL.
static Term quotient_in(Terms *terms, Term atom, Term remainder) {
    for (size_t i = 0; atom->kind == TERM_PRODUCT && i < atom->count; i++) {
        if (quotient_in(terms, atom->args[i], remainder))
            return atom->args[i];
    }
    return atom->kind == TERM_DIV && leaves(terms, atom->args[0], atom->args[1], remainder) ? atom
                                                                                            : NULL;
}

// a / b * b + a % b is a. NULL if the sum does not hold both.
static Term recombined(Terms *terms, const Sum *sum, size_t at) {
    Term remainder = sum->atoms[at], quotient = NULL;
    for (size_t i = 0; i < sum->count && !quotient; i++)
        quotient = quotient_in(terms, sum->atoms[i], remainder);
    if (!quotient)
        return NULL;
    Term multiple = term_mul(terms, quotient, remainder->args[1]);
    for (size_t i = 0; i < term_parts(multiple); i++) {
        if (!has_part(sum, term_part(multiple, i),
                      wide_mul(term_factor(multiple, i), sum->factors[at])))
            return NULL;
    }
    Sum whole = *sum;
    sum_add(&whole, multiple, -sum->factors[at]);
    sum_add(&whole, remainder, -sum->factors[at]);
    sum_add(&whole, quotient->args[0], sum->factors[at]);
    return sum_finish(terms, &whole);
}

Term sum_finish(Terms *terms, const Sum *sum) {
    if (sum->too_large)
        return unbounded(terms);
    for (size_t i = 0; i < sum->count; i++) {
        Term simpler = sum->atoms[i]->kind == TERM_MOD ? recombined(terms, sum, i) : NULL;
        if (simpler)
            return simpler;
    }
    if (sum->count == 1 && sum->factors[0] == 1 && !sum->constant)
        return sum->atoms[0];
    return term_intern(terms, &(TermNode){.kind = TERM_SUM,
                                          .constant = sum->constant,
                                          .count = (uint16_t)sum->count,
                                          .args = sum->atoms,
                                          .factors = sum->factors});
}

Term term_constant(Terms *terms, Wide value) {
    if (!wide_is_finite(value))
        return unbounded(terms);
    return term_intern(terms, &(TermNode){.kind = TERM_SUM, .constant = value});
}

Term term_combine(Terms *terms, Term a, Wide a_factor, Term b, Wide b_factor) {
    Sum sum;
    sum_start(&sum, 0);
    sum_add(&sum, a, a_factor);
    sum_add(&sum, b, b_factor);
    return sum_finish(terms, &sum);
}

Term term_add(Terms *terms, Term a, Term b) {
    if (a == terms->zero || b == terms->zero)
        return a == terms->zero ? b : a;
    return term_combine(terms, a, 1, b, 1);
}

Term term_sub(Terms *terms, Term a, Term b) {
    return b == terms->zero ? a : term_combine(terms, a, 1, b, -1);
}

Term term_plus(Terms *terms, Term a, Wide constant) {
    return constant ? term_combine(terms, a, 1, terms->one, constant) : a;
}

Term term_scale(Terms *terms, Term a, Wide factor) {
    return factor == 1 ? a : term_combine(terms, a, factor, a, 0);
}

static size_t degree(Term atom) {
    return atom->kind == TERM_PRODUCT ? atom->count : 1;
}

static Term multiplicand(Term atom, size_t i) {
    return atom->kind == TERM_PRODUCT ? atom->args[i] : atom;
}

static Term product_of(Terms *terms, const Term *atoms, size_t count) {
    if (count <= 1)
        return count ? atoms[0] : terms->one;
    return term_atom(terms, TERM_PRODUCT, atoms, count);
}

static Term multiply_atoms(Terms *terms, Term a, Term b) {
    size_t count = degree(a) + degree(b);
    if (count > MAX_DEGREE)
        return term_opaque(terms, interval_mul(a->range, b->range));
    Term merged[MAX_DEGREE];
    for (size_t i = 0, j = 0; i + j < count;) {
        size_t at = i + j;
        bool from_a =
            j == degree(b) || (i < degree(a) && multiplicand(a, i)->id <= multiplicand(b, j)->id);
        merged[at] = from_a ? multiplicand(a, i++) : multiplicand(b, j++);
    }
    return product_of(terms, merged, count);
}

Term term_mul(Terms *terms, Term a, Term b) {
    if (term_is_constant(a) || term_is_constant(b))
        return term_is_constant(a) ? term_scale(terms, b, a->constant)
                                   : term_scale(terms, a, b->constant);
    if (term_parts(a) * term_parts(b) > TERM_MAX_ARGS)
        return term_opaque(terms, interval_mul(a->range, b->range));
    Sum sum;
    sum_start(&sum, 0);
    sum_add(&sum, b, term_offset(a));
    for (size_t i = 0; i < term_parts(a); i++) {
        sum_add(&sum, term_part(a, i), wide_mul(term_factor(a, i), term_offset(b)));
        for (size_t j = 0; j < term_parts(b); j++)
            sum_add(&sum, multiply_atoms(terms, term_part(a, i), term_part(b, j)),
                    wide_mul(term_factor(a, i), term_factor(b, j)));
    }
    return sum_finish(terms, &sum);
}

Wide term_factor_of(Term sum, Term atom) {
    for (size_t i = 0; i < term_parts(sum); i++) {
        if (term_part(sum, i) == atom)
            return term_factor(sum, i);
    }
    return 0;
}

Wide term_stride(Term sum) {
    Wide stride = 0;
    for (size_t i = 0; i < term_parts(sum) && stride != 1; i++)
        stride = wide_gcd(stride, term_factor(sum, i));
    return stride;
}

Term term_atom_quotient(Terms *terms, Term atom, Term divisor) {
    if (atom->kind != TERM_PRODUCT)
        return atom == divisor ? terms->one : NULL;
    Term rest[MAX_DEGREE];
    size_t kept = 0, matched = 0;
    for (size_t i = 0; i < atom->count; i++) {
        if (matched < degree(divisor) && atom->args[i] == multiplicand(divisor, matched))
            matched++;
        else
            rest[kept++] = atom->args[i];
    }
    return matched == degree(divisor) ? product_of(terms, rest, kept) : NULL;
}

Term term_coefficient(Terms *terms, Term sum, Term var) {
    Term coefficient = terms->zero;
    for (size_t i = 0; i < term_parts(sum); i++) {
        Term cofactor = term_atom_quotient(terms, term_part(sum, i), var);
        if (cofactor)
            coefficient = term_combine(terms, coefficient, 1, cofactor, term_factor(sum, i));
    }
    return coefficient;
}
