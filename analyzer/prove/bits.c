// Bit operations on two's complement integers of any length. Masks and shifts become arithmetic,
// which the cheaper steps of the prover understand.
#include "analyzer/prove/term.h"

static Wide lowest_bit(Wide value) {
    return value & -value;
}

// a & mask, if the mask is one run of ones; else NULL.
static Term masked(Terms *terms, Term a, Wide mask) {
    if (!mask)
        return terms->zero;
    Wide low = lowest_bit(mask), end = mask + low;
    if (end != lowest_bit(end) || end < 0)
        return NULL;
    Term field = term_div(terms, a, term_constant(terms, low));
    if (end)
        field = term_mod(terms, field, term_constant(terms, end / low));
    return term_scale(terms, field, low);
}

// Whether `low` lies wholly in bits that are clear in `high`.
static bool disjoint(Term high, Term low) {
    return low->range.lo >= 0 &&
           low->range.hi < lowest_bit(wide_gcd(term_stride(high), term_offset(high)));
}

Term term_bitwise(Terms *terms, TermKind kind, Term a, Term b) {
    if (term_is_constant(a) && term_is_constant(b)) {
        Wide x = a->constant, y = b->constant;
        return term_constant(terms, kind == TERM_BIT_AND  ? x & y
                                    : kind == TERM_BIT_OR ? x | y
                                                          : x ^ y);
    }
    if (term_is_constant(a) || (!term_is_constant(b) && a->id > b->id))
        return term_bitwise(terms, kind, b, a);
    if (b == terms->zero || disjoint(a, b) || disjoint(b, a))
        return kind == TERM_BIT_AND ? terms->zero : term_add(terms, a, b);
    Term common = term_is_constant(b) ? masked(terms, a, b->constant) : NULL;
    if (!common)
        return term_atom(terms, kind, (Term[]){a, b}, 2);
    if (kind == TERM_BIT_AND)
        return common;
    return term_combine(terms, term_add(terms, a, b), 1, common, kind == TERM_BIT_OR ? -1 : -2);
}

static Term shift_by(Terms *terms, Term a, Wide count, bool left) {
    Wide power = (Wide)1 << (int)count;
    return left ? term_scale(terms, a, power) : term_div(terms, a, term_constant(terms, power));
}

Term term_shift(Terms *terms, Term a, Term count, bool left, unsigned bits) {
    Interval counts = interval_meet(count->range, (Interval){0, (Wide)bits - 1});
    Term result = NULL;
    for (Wide k = counts.hi; k >= counts.lo; k--) {
        Term is_k = term_eq(terms, count, term_constant(terms, k));
        if (is_k == terms->zero)
            continue;
        Term shifted = shift_by(terms, a, k, left);
        result = result ? term_choice(terms, is_k, shifted, result) : shifted;
    }
    return result ? result : a;
}
