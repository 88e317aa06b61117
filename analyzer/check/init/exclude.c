// Asks isl for an execution of a read that no execution of any write comes before.
#include "analyzer/check/decide.h"
#include "analyzer/check/init/init.h"

typedef struct {
    Facts *facts;
    const Access *write, *read;
} Copying;

static Term copy_free(TermRewriter *rewriter, Term term) {
    const Copying *copying = rewriter->context;
    if (!(term->origins & ORIGIN_LOOP))
        return term;
    if (term->kind != TERM_VAR)
        return NULL;
    return is_common(copying->facts, copying->write, copying->read, term)
               ? term
               : term_var(rewriter->terms, term->name, ORIGIN_LOOP, term->range);
}

// Gives the write its own iteration of the loops that carry it, and returns that it comes first.
static Term comes_first(TermRewriter *copier, const Access *write, const Access *read) {
    Terms *terms = copier->terms;
    Term first = write->rank < read->rank ? terms->one : terms->zero;
    for (const Loop *loop = loop_common(write->place->loop, read->place->loop); loop;
         loop = loop->parent) {
        for (size_t i = loop->counter.digits.count; loop_carries(loop, read) && i-- > 0;) {
            Term digit = loop->counter.digits.items[i];
            Term copy = term_var(terms, digit->name, ORIGIN_LOOP, digit->range);
            map_put(terms->arena, &copier->memo, digit, copy);
            first = term_or(terms, term_lt(terms, copy, digit),
                            term_and(terms, term_eq(terms, copy, digit), first));
        }
    }
    return first;
}

Term write_precedes(Facts *facts, const Access *write, const Access *read) {
    Terms *terms = facts->terms;
    TermRewriter copier = {terms, .replace = copy_free, .context = &(Copying){facts, write, read}};
    Term first = comes_first(&copier, write, read);
    Term gap = term_sub(terms, read->address, term_rewrite(&copier, write->address));
    Term hits = term_in(terms, gap, (Interval){0, (Wide)write->width - read->width});
    return term_and(terms, term_and(terms, first, hits), term_rewrite(&copier, write->place->path));
}

Term unwritten_turns_on(Facts *facts, const Access *read) {
    Terms *terms = facts->terms;
    const Kernel *kernel = read->place->kernel;
    VEC_EACH (index, read->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (kernel && read->storage->scope == IR_SCOPE_LOCAL && write->writes &&
            kernel_thread_feeds(terms, kernel, write->place->path))
            return term_add(terms, read->address, kernel_thread(terms, kernel));
    }
    return read->address;
}

Solution find_unwritten(Facts *facts, const Access *read) {
    Query query = {facts_at(facts, read->place), .bound_from = terms_mark(facts->terms)};
    query.minimise = witness_order(facts, &(Question){.first = {read->place}},
                                   (Term[]){query.formula, unwritten_turns_on(facts, read)}, 2);
    VEC_EACH (index, read->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (!write->writes || !write_can_reach(write, read) ||
            (write->address->origins | write->place->path->origins) & ORIGIN_OPAQUE)
            continue;
        if (query.excluded.count == MOST_EXCLUDED_WRITES)
            break;
        VEC_PUSH(facts->arena, query.excluded, write_precedes(facts, write, read));
    }
    return prover_solve(facts->prover, &query);
}
