// Loop counters. One that the body divides becomes a sum of digits, which undoes TVM's fusing of
// loops and leaves the indices linear.
#include "analyzer/check/facts/walk.h"

enum { MOST_DIGITS = 8 };

// a / b if that is exact, positive and not 1; else NULL.
static Term exact_quotient(Walk *w, Term a, Term b) {
    TermDivision division = term_long_division(w->terms, a, b);
    return division.remainder == w->terms->zero && division.quotient->range.lo >= 1 &&
                   division.quotient != w->terms->one
               ? division.quotient
               : NULL;
}

// `weights` descends from the extent to 1, and each divides the one before it.
static void insert_weight(Walk *w, TermVec *weights, Term weight) {
    if (weight->range.lo < 1 || weight->origins & ~ORIGIN_SIZE || weights->count > MOST_DIGITS)
        return;
    for (size_t i = 1; i < weights->count; i++) {
        if (exact_quotient(w, weights->items[i - 1], weight) &&
            exact_quotient(w, weight, weights->items[i])) {
            VEC_PUSH(w->arena, *weights, weight);
            for (size_t j = weights->count - 1; j > i; j--)
                weights->items[j] = weights->items[j - 1];
            weights->items[i] = weight;
            return;
        }
    }
}

static TermVec weights_of(Walk *w, IrList vars, Term extent) {
    TermVec weights = {0};
    VEC_PUSH(w->arena, weights, extent);
    VEC_PUSH(w->arena, weights, w->terms->one);
    IR_EACH (var, vars) {
        const Radices *radices = map_get(&w->survey.radices, var);
        for (size_t i = 0; radices && i < radices->count; i++)
            insert_weight(w, &weights,
                          term_scale(w->terms, declared_value(w, radices->items[i].divisor),
                                     radices->items[i].scale));
    }
    return weights;
}

Counter new_counter(Walk *w, IrList vars, Term extent, bool split) {
    Terms *terms = w->terms;
    Counter counter = {terms->zero, extent};
    TermVec weights = weights_of(w, split ? vars : (IrList){0}, extent);
    for (size_t i = 1; i < weights.count; i++) {
        Term count =
            weights.count == 2 ? extent : exact_quotient(w, weights.items[i - 1], weights.items[i]);
        Term digit = term_counter(terms, vars.count ? ir_name(vars.items[0]) : NULL, count);
        guard(w, term_lt(terms, digit, count));
        counter.value = term_add(terms, counter.value, term_mul(terms, digit, weights.items[i]));
        if (!term_is_constant(digit))
            VEC_PUSH(w->arena, counter.digits, digit);
    }
    return counter;
}
