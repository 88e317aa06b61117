// Guesses the iteration of a write that hits the cell of a read. The guess is then proved, so a bad
// one costs a proof and never makes a false one.
#include "analyzer/check/init/init.h"

typedef struct {
    Term var, stride;
} Axis;

typedef struct {
    TermRewriter rewriter;
    Prover *prover;
    Term known;      // at the read
    uint32_t oldest; // of the variables that are replaced
    Term valid;      // that each replacement lies in its variable's range
} Guess;

// What is opaque in one iteration has another value in the next.
static Term refresh(TermRewriter *rewriter, Term term) {
    const Guess *guess = rewriter->context;
    if (term->newest < guess->oldest)
        return term;
    return term->kind == TERM_VAR && term->own_origin == ORIGIN_OPAQUE
               ? term_opaque(rewriter->terms, term->range)
               : NULL;
}

static void assign(Guess *guess, Term var, Term value) {
    Terms *terms = guess->rewriter.terms;
    map_put(terms->arena, &guess->rewriter.memo, var, value);
    guess->oldest = var->id < guess->oldest ? var->id : guess->oldest;
    // A symbolic extent is in the write's path; the end of the type is no bound worth proving.
    Interval range = {var->range.lo, term_is_constant(var->extent) ? var->range.hi : WIDE_INFINITY};
    guess->valid = term_and(terms, guess->valid, term_in(terms, value, range));
}

static bool is_wider(Terms *terms, Term a, Term b) {
    Interval gap = term_sub(terms, a, b)->range;
    return gap.lo >= 0 || (gap.hi > 0 && a->range.hi > b->range.hi);
}

// The widest stride first. Takes them out of the address; NULL if that is not linear in them.
static Axis *split_address(Terms *terms, Term *address, TermVec free) {
    Axis *axes = ARENA_ARRAY(terms->arena, Axis, free.count);
    for (size_t i = 0; i < free.count; i++) {
        Axis axis = {free.items[i], term_coefficient(terms, *address, free.items[i])};
        if (!term_is_constant(axis.stride) && term_mentions_any(terms, axis.stride, free))
            return NULL;
        *address = term_sub(terms, *address, term_mul(terms, axis.stride, axis.var));
        size_t at = i;
        for (; at && !is_wider(terms, axes[at - 1].stride, axis.stride); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    return term_mentions_any(terms, *address, free) ? NULL : axes;
}

// A write under `k == 0` helps all the later iterations of k, if its address does not move with k.
static void go_to_first_iterations(Guess *guess, const Access *write, Term address,
                                   const Access *read) {
    Terms *terms = guess->rewriter.terms;
    Term extra = term_without(terms, write->place->path, read->place->path);
    for (const Loop *loop = loop_common(write->place->loop, read->place->loop);
         loop && !loop_encloses(loop, read->storage->loop) && extra != terms->one;
         loop = loop->parent) {
        // A launch starts afresh with all but global memory.
        if (loop->kernel != read->place->kernel && read->storage->scope != IR_SCOPE_GLOBAL)
            break;
        VEC_EACH (digit, loop->counter.digits) {
            if (loop_is_serial(loop) && term_mentions(terms, extra, *digit) &&
                !term_mentions(terms, address, *digit))
                assign(guess, *digit, terms->zero);
        }
    }
}

static Term solve_axes(Guess *guess, const Axis *axes, size_t count, Term rest) {
    Terms *terms = guess->rewriter.terms;
    for (size_t i = 0; i < count; i++) {
        Term stride = axes[i].stride;
        TermDivision split = {terms->zero, rest};
        if (stride->range.lo > 0 &&
            !ranges_divide(guess->prover, guess->known, rest, stride, &split))
            split = (TermDivision){term_div(terms, rest, stride), term_mod(terms, rest, stride)};
        assign(guess, axes[i].var, split.quotient);
        rest = split.remainder;
    }
    return rest;
}

Term written_if(Facts *facts, const Access *write, Term address, const Access *read) {
    Terms *terms = facts->terms;
    TermVec free = free_variables(facts, write, read, address);
    Term base = address;
    const Axis *axes = split_address(terms, &base, free);
    if (!axes || address->origins & ORIGIN_OPAQUE)
        return terms->zero;
    Guess guess = {{terms, .replace = refresh, .context = &guess},
                   facts->prover,
                   facts_at(facts, read->place),
                   UINT32_MAX,
                   terms->one};
    Term rest = solve_axes(&guess, axes, free.count, term_sub(terms, read->address, base));
    go_to_first_iterations(&guess, write, address, read);
    Term hits = term_in(terms, rest, (Interval){0, (Wide)write->width - read->width});
    return term_and(terms, term_and(terms, hits, guess.valid),
                    term_rewrite(&guess.rewriter, write->place->path));
}
