#include "analyzer/prove/guess.h"

typedef struct {
    Term var, stride;
} Axis;

// What is opaque in one iteration has another value in the next.
static Term refresh(TermRewriter *rewriter, Term term) {
    const Guess *guess = rewriter->context;
    if (term->newest < guess->oldest)
        return term;
    return term->kind == TERM_VAR && term->own_origin == ORIGIN_OPAQUE
               ? term_opaque(rewriter->terms, term->range)
               : NULL;
}

Guess *guess_new(Prover *prover, Term known) {
    Terms *terms = prover->terms;
    Guess *guess = ARENA_NEW(terms->arena, Guess);
    *guess = (Guess){
        {terms, .replace = refresh, .context = guess}, prover, known, UINT32_MAX, terms->one};
    return guess;
}

void guess_assign(Guess *guess, Term counter, Term value) {
    Terms *terms = guess->rewriter.terms;
    map_put(terms->arena, &guess->rewriter.memo, counter, value);
    guess->oldest = counter->id < guess->oldest ? counter->id : guess->oldest;
    // A symbolic extent is in the caller's condition; the end of the type is no bound worth
    // proving.
    Interval range = {counter->range.lo,
                      term_is_constant(counter->extent) ? counter->range.hi : WIDE_INFINITY};
    guess->valid = term_and(terms, guess->valid, term_in(terms, value, range));
}

static bool is_wider(Terms *terms, Term a, Term b) {
    if (term_is_constant(a) && term_is_constant(b))
        return a->constant >= b->constant;
    Interval gap = term_sub(terms, a, b)->range;
    return gap.lo >= 0 || (gap.hi > 0 && a->range.hi > b->range.hi);
}

// The widest stride first. Takes them out of the address; NULL if that is not linear in them.
static Axis *split_address(Terms *terms, Term *address, TermVec free) {
    Axis *axes = ARENA_ARRAY(terms->arena, Axis, free.count);
    Sum rest;
    sum_start(&rest, 0);
    sum_add(&rest, *address, 1);
    for (size_t i = 0; i < free.count; i++) {
        Axis axis = {free.items[i], term_coefficient(terms, *address, free.items[i])};
        if (!term_is_constant(axis.stride) && term_mentions_any(terms, axis.stride, free))
            return NULL;
        if (term_is_constant(axis.stride))
            sum_add(&rest, axis.var, -axis.stride->constant);
        else
            sum_add(&rest, term_mul(terms, axis.stride, axis.var), -1);
        size_t at = i;
        for (; at && !is_wider(terms, axes[at - 1].stride, axis.stride); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    *address = sum_finish(terms, &rest);
    return term_mentions_any(terms, *address, free) ? NULL : axes;
}

static Term solve_axes(Guess *guess, const Axis *axes, size_t count, Term rest) {
    Terms *terms = guess->rewriter.terms;
    for (size_t i = 0; i < count; i++) {
        Term stride = axes[i].stride;
        TermDivision split = {terms->zero, rest};
        if (stride->range.lo > 0 &&
            !ranges_divide(guess->prover, guess->known, rest, stride, &split))
            split = (TermDivision){term_div(terms, rest, stride), term_mod(terms, rest, stride)};
        guess_assign(guess, axes[i].var, split.quotient);
        rest = split.remainder;
    }
    return rest;
}

void guess_solve(Guess *guess, TermVec counters, Term address, Term wanted, Wide slack) {
    Terms *terms = guess->rewriter.terms;
    TermVec own = {0};
    VEC_EACH (var, counters) {
        if (term_mentions(terms, address, *var))
            VEC_PUSH(terms->arena, own, *var);
    }
    const Axis *axes = split_address(terms, &address, own);
    VEC_EACH (var, own)
        axes = map_get(&guess->rewriter.memo, *var) ? NULL : axes;
    Term rest = axes ? solve_axes(guess, axes, own.count, term_sub(terms, wanted, address)) : NULL;
    guess->valid = term_and(terms, guess->valid,
                            rest ? term_in(terms, rest, (Interval){0, slack}) : terms->zero);
}

void guess_complete(Guess *guess, TermVec counters) {
    VEC_EACH (counter, counters) {
        if (!map_get(&guess->rewriter.memo, *counter))
            guess_assign(guess, *counter, guess->rewriter.terms->zero);
    }
}
