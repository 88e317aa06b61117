// Guesses the iteration of a write that hits the cell of a read. The guess is then proved, so a bad
// one costs a proof and never makes a false one.
#include "analyzer/check/init/init.h"
#include "analyzer/prove/guess.h"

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
                guess_assign(guess, *digit, terms->zero);
        }
    }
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
    Guess *guess = guess_new(facts->prover, facts_at(facts, read->place));
    if (by_dimension(write, address, read)) {
        for (size_t i = 0; i < write->buffer->buffer.shape.count; i++)
            guess_solve(guess, free, write->indices[i], read->indices[i], 0);
    } else {
        guess_solve(guess, free, address, read->address, (Wide)write->width - read->width);
    }
    if (guess->valid == terms->zero)
        return terms->zero;
    guess_complete(guess, free);
    go_to_first_iterations(guess, write, address, read);
    return term_and(terms, guess->valid, term_rewrite(&guess->rewriter, write->place->path));
}
