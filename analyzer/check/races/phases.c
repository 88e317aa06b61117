// Where the barriers of a loop can't be counted, the order of the text still shows that one lies
// between two accesses. That takes threads that all pass the same barriers.
#include "analyzer/check/races/races.h"

// An access, or a loop around it, in one iteration of the next loop out.
typedef struct {
    Term start, end;    // the barriers passed in that iteration, before it and after it
    Term opens, closes; // the access may have no barrier between it and that start, or that end
} PhasePosition;

static bool pass_barriers_alike(Rivals *rivals) {
    Facts *facts = rivals->facts;
    if (rivals->barriers == BARRIERS_UNASKED) {
        rivals->barriers = BARRIERS_ALIKE;
        VEC_EACH (barrier, facts->barriers) {
            const Place *place = barrier->place;
            if (place->kernel != rivals->kernel)
                continue;
            Term reached = term_without(facts->terms, place->path, place->kernel->launched);
            Rivals *in_step = rivals_agreeing(rivals, counters_around(rivals, place->loop));
            if (rival_term(in_step, reached) != reached)
                rivals->barriers = BARRIERS_MAY_DIFFER;
        }
    }
    return rivals->barriers == BARRIERS_ALIKE;
}

static Term opens_iteration(Terms *terms, PhasePosition position) {
    return term_and(terms, position.opens, term_eq(terms, position.start, terms->zero));
}

static Term closes_iteration(Terms *terms, const Loop *loop, PhasePosition position) {
    Term is_last = loop->skips ? terms->one : term_eq(terms, position.end, loop->barriers);
    return term_and(terms, position.closes, is_last);
}

static PhasePosition position_in(Terms *terms, const Access *access, const Loop *outer) {
    PhasePosition position = {access->phase, access->phase, terms->one, terms->one};
    for (const Loop *loop = access->place->loop; loop != outer; loop = loop->parent)
        position =
            (PhasePosition){loop->phase_before, loop->phase_after, opens_iteration(terms, position),
                            closes_iteration(terms, loop, position)};
    return position;
}

// `early` stands first in the text. Either thread could count the barriers between.
static Term in_one_iteration(Rivals *rivals, const Access *early, const Access *late,
                             bool early_is_rival) {
    Terms *terms = rivals->facts->terms;
    const Loop *common = loop_common(early->place->loop, late->place->loop);
    PhasePosition first = position_in(terms, early, common),
                  second = position_in(terms, late, common);
    Term closes = early_is_rival ? rival_term(rivals, first.closes) : first.closes;
    Term opens = early_is_rival ? second.opens : rival_term(rivals, second.opens);
    Term adjacent = term_le(terms, second.start, first.end);
    return term_and(terms, term_and(terms, closes, opens), adjacent);
}

static Term in_two_iterations(Rivals *rivals, const Loop *loop, const Access *a, const Access *b) {
    Terms *terms = rivals->facts->terms;
    PhasePosition own = position_in(terms, a, loop), other = position_in(terms, b, loop);
    Term mine = loop->counter.value, theirs = rival_term(rivals, mine);
    Term ahead = term_and(terms, closes_iteration(terms, loop, own),
                          rival_term(rivals, opens_iteration(terms, other)));
    Term behind = term_and(terms, opens_iteration(terms, own),
                           rival_term(rivals, closes_iteration(terms, loop, other)));
    return term_or(terms, term_and(terms, ahead, term_lt(terms, mine, theirs)),
                   term_and(terms, behind, term_lt(terms, theirs, mine)));
}

Term may_share_phase(Rivals *rivals, const Access *a, const Access *b) {
    Terms *terms = rivals->facts->terms;
    bool counted = !((phase_of(rivals, a)->origins | phase_of(rivals, b)->origins) & UNCERTAIN);
    if (counted || !pass_barriers_alike(rivals))
        return terms->one;
    Term shared =
        a < b ? in_one_iteration(rivals, a, b, false) : in_one_iteration(rivals, b, a, true);
    for (const Loop *loop = loop_common(a->place->loop, b->place->loop);
         loop != rivals->kernel->loop; loop = loop->parent) {
        Term same = term_eq(terms, loop->counter.value, rival_term(rivals, loop->counter.value));
        shared =
            term_or(terms, term_and(terms, same, shared), in_two_iterations(rivals, loop, a, b));
    }
    return shared;
}
