#include "analyzer/check/facts/state/recurrence.h"

static Term value_at(const Carried *carried, Moment moment) {
    switch (moment) {
    case AT_ENTRY: return carried->start;
    case AT_NEXT: return carried->next;
    case AT_BREAK: return carried->last;
    default: return carried->exit;
    }
}

Term recurrence_at(Terms *terms, const Recurrence *recurrence, Moment moment, Term term) {
    TermRewriter rewriter = {terms};
    VEC_EACH (carried, recurrence->carried)
        map_put(terms->arena, &rewriter.memo, carried->head, value_at(carried, moment));
    map_put(terms->arena, &rewriter.memo, recurrence->counter,
            moment == AT_ENTRY  ? terms->zero
            : moment == AT_EXIT ? recurrence->trips
                                : term_plus(terms, recurrence->counter, 1));
    return term_rewrite(&rewriter, term);
}

Term recurrence_closed(Terms *terms, const Recurrence *recurrence, Term term) {
    TermRewriter rewriter = {terms};
    VEC_EACH (carried, recurrence->carried) {
        if (carried->closed)
            map_put(terms->arena, &rewriter.memo, carried->head, carried->closed);
    }
    return term_rewrite(&rewriter, term);
}

Term recurrence_invariant(Terms *terms, const Recurrence *recurrence) {
    Term all = terms->one;
    VEC_EACH (candidate, recurrence->candidates) {
        if (!candidate->refuted)
            all = term_and(terms, all, candidate->holds);
    }
    return all;
}

Term recurrence_outcome(Terms *terms, const Recurrence *recurrence) {
    bool runs_out = recurrence->leaves == terms->zero && !recurrence->count;
    Term all = runs_out ? term_not(terms, recurrence->goes_on) : terms->one;
    VEC_EACH (candidate, recurrence->candidates) {
        if (!candidate->refuted && !candidate->broken)
            all = term_and(terms, all, candidate->holds);
    }
    return recurrence_at(terms, recurrence, AT_EXIT, all);
}
