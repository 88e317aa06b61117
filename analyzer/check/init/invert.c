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

// Assigns the variables so that `written` is `wanted`, or falls short of it by up to `slack`.
static void solve(Guess *guess, TermVec free, Term written, Term wanted, Wide slack) {
    Terms *terms = guess->rewriter.terms;
    TermVec own = {0};
    VEC_EACH (var, free) {
        if (term_mentions(terms, written, *var))
            VEC_PUSH(terms->arena, own, *var);
    }
    const Axis *axes = split_address(terms, &written, own);
    VEC_EACH (var, own)
        axes = map_get(&guess->rewriter.memo, *var) ? NULL : axes;
    Term rest = axes ? solve_axes(guess, axes, own.count, term_sub(terms, wanted, written)) : NULL;
    guess->valid = term_and(terms, guess->valid,
                            rest ? term_in(terms, rest, (Interval){0, slack}) : terms->zero);
}

// With symbolic strides, each dimension is easier to solve than the address.
static bool by_dimension(const Access *write, Term address, const Access *read) {
    return address == write->address && address->origins & ORIGIN_SIZE && write->view &&
           write->view == read->view && write->buffer->type.lanes == 1;
}

Term written_if(Facts *facts, const Access *write, Term address, const Access *read) {
    Terms *terms = facts->terms;
    if (address->origins & ORIGIN_OPAQUE)
        return terms->zero;
    TermVec free = free_variables(facts, write, read, address);
    Guess guess = {{terms, .replace = refresh, .context = &guess},
                   facts->prover,
                   facts_at(facts, read->place),
                   UINT32_MAX,
                   terms->one};
    if (by_dimension(write, address, read)) {
        for (size_t i = 0; i < write->buffer->buffer.shape.count; i++)
            solve(&guess, free, write->indices[i], read->indices[i], 0);
    } else {
        solve(&guess, free, address, read->address, (Wide)write->width - read->width);
    }
    if (guess.valid == terms->zero)
        return guess.valid;
    VEC_EACH (var, free) {
        if (!map_get(&guess.rewriter.memo, *var))
            assign(&guess, *var, terms->zero);
    }
    go_to_first_iterations(&guess, write, address, read);
    return term_and(terms, guess.valid, term_rewrite(&guess.rewriter, write->place->path));
}
