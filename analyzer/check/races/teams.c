// Conflicts between the threads of a block whose barriers are promised, or whose teams' statements
// are yet to be dealt out.
#include "analyzer/check/races/races.h"

static void agree_around(Pair *pair, const Loop *loop) {
    pair->rivals = rivals_agreeing(pair->rivals, counters_around(pair->rivals, loop));
}

// A statement is dealt out alike in each round, and parallel-race judges one round. This says when
// two of its accesses are in different rounds and iterations.
static Term in_other_round_and_part(Rivals *rivals, const Access *a, const Access *b) {
    const TeamStatement *team = a->place->team;
    Terms *terms = rivals->facts->terms;
    Term other_part = terms->zero;
    for (const Loop *loop = loop_common(a->place->loop, b->place->loop); loop != team->loop;
         loop = loop->parent) {
        if (team->is_operation || loop->node->loop.kind == IR_LOOP_PARALLEL)
            other_part = term_or(terms, other_part, rivals_differ(rivals, loop->counter.digits));
    }
    if (team->is_operation && a->place->loop != b->place->loop)
        other_part = terms->one;
    return term_and(terms, other_part, rivals_differ(rivals, counters_around(rivals, team->loop)));
}

static bool pair_up_unordered(Pair *pair, const Access *a, const Access *b) {
    Terms *terms = pair->rivals->facts->terms;
    if (a->place->team && a->place->team == b->place->team)
        pair->when = term_and(terms, pair->when, in_other_round_and_part(pair->rivals, a, b));
    if (a->place->team || b->place->team)
        pair_doubt(pair,
                   "no barrier is promised here, and the layouts decide whether one thread makes "
                   "both accesses",
                   terms->zero);
    return pair->when != terms->zero;
}

// A barrier that is inserted between it and the rest of its role may speak for them.
static bool few_threads_shake_hands(const Kernel *kernel) {
    VEC_EACH (at, kernel->events) {
        const SyncEvent *event = *at;
        const RoleSplit *parting = event->at.place->parting;
        bool counts = event->op == IR_OP_MBARRIER_WAIT ||
                      (event->op == IR_OP_MBARRIER_ARRIVE && !term_is(event->count, 0));
        if (counts && parting && !parting->arm.role.count)
            return true;
    }
    return false;
}

static void doubt_inserted_barriers(Pair *pair, Footing footing, const Access *a, const Access *b) {
    const Kernel *kernel = pair->rivals->kernel;
    Term never = pair->rivals->facts->terms->zero;
    bool is_repeated = loop_common(a->place->loop, b->place->loop) != kernel->loop;
    if (footing.kind == FOOTING_DIVERGED)
        pair_doubt(pair, "it needs a barrier in a branch that only some threads take", never);
    else if (few_threads_shake_hands(kernel) ||
             (footing.kind == FOOTING_TWO_ROLES && (is_repeated || !(a < b ? a : b)->operation)) ||
             (footing.kind == FOOTING_OPPOSITE && pair->rivals->in_flight &&
              footing.loop != kernel->loop))
        pair_doubt(pair, "only a barrier that the compiler happens to insert may order these",
                   never);
}

// Each thread keeps to its own registers.
static bool is_one_teams_fragment(Footing footing, const Access *a, const Access *b) {
    bool is_one_team = footing.kind == FOOTING_IN_STEP ||
                       (footing.kind == FOOTING_WAIVED && a->place->parting == b->place->parting);
    return is_one_team && ir_is_in_registers(a->storage->pointer);
}

static const char unparted_rounds[] =
    "TileLang may put no barrier between these two rounds of the loop";

// An engine that starts in a later round of a while loop than a thread's access.
static void doubt_back_edges(Pair *pair, const Access *a, const Access *b) {
    Rivals *rivals = pair->rivals;
    Terms *terms = rivals->facts->terms;
    for (const Loop *loop = loop_common(a->place->loop, b->place->loop);
         !a->operation != !b->operation && loop != rivals->kernel->loop; loop = loop->parent) {
        if (loop->node->kind != IR_WHILE)
            continue;
        Term first = loop->counter.value, second = rival_term(rivals, first);
        pair_doubt(pair, unparted_rounds,
                   a->operation ? term_le(terms, first, second) : term_le(terms, second, first));
    }
}

static bool pair_up_with_engine(Pair *pair, Footing footing, const Access *a, const Access *b) {
    Rivals *rivals = pair->rivals;
    const TeamStatement *team = a->place->team;
    if (team && team == b->place->team) {
        pair->distinct = counters_around(rivals, team->loop);
        pair->may_be_one_thread = false;
    }
    if (is_one_teams_fragment(footing, a, b))
        pair->rivals = rivals_agreeing(rivals, rivals->distinct);
    else if (footing.kind == FOOTING_WAIVED ||
             (a->storage->scope == IR_SCOPE_GLOBAL && (team || b->place->team)))
        return pair_up_unordered(pair, a, b) && pair->distinct.count;
    doubt_inserted_barriers(pair, footing, a, b);
    if (footing.kind == FOOTING_IN_STEP)
        doubt_back_edges(pair, a, b);
    return pair->distinct.count > 0;
}

// ThreadSync does not follow the back edge of a while loop, and along that of another loop it
// compares no two stores. A load between them gets a barrier of its own.
static Term in_unparted_rounds(Rivals *rivals, const Access *a, const Access *b) {
    Terms *terms = rivals->facts->terms;
    Term unparted = terms->zero;
    const TeamStatement *team = a->place->team == b->place->team ? a->place->team : NULL;
    for (const Loop *loop = team ? team->loop : loop_common(a->place->loop, b->place->loop);
         loop != rivals->kernel->loop; loop = loop->parent) {
        if (loop->node->kind == IR_WHILE ||
            (a->writes && b->writes && !loop_touches(rivals->facts, loop, a->storage, false)))
            unparted = term_or(terms, unparted, rivals_differ(rivals, loop->counter.digits));
    }
    return team && unparted != terms->zero
               ? term_and(terms, unparted, in_other_round_and_part(rivals, a, b))
               : unparted;
}

// Leaves the two in one round of `loop`, if they may conflict there, or in unparted rounds.
static void keep_to_round(Pair *pair, const Loop *loop, bool meet_in_round, Term unparted) {
    Rivals *rivals = pair->rivals;
    Terms *terms = rivals->facts->terms;
    if (unparted == terms->zero) {
        agree_around(pair, loop);
        return;
    }
    Term at_once = meet_in_round
                       ? term_not(terms, rivals_differ(rivals, counters_around(rivals, loop)))
                       : terms->zero;
    pair->when = term_and(terms, pair->when, term_or(terms, unparted, at_once));
    pair_doubt(pair, unparted_rounds, at_once);
}

// Two statements between which ThreadSync may see no need for a barrier.
static bool may_be_overlooked(Pair *pair, const Access *a, const Access *b) {
    Facts *facts = pair->rivals->facts;
    const char *doubt = NULL;
    if (skipped_barrier_between(pair->rivals, a, b))
        doubt = "TileLang may count on a barrier between these in code that does not run";
    else if (!a->place->team && !b->place->team && load_same_indices(facts, a, b))
        doubt = "TileLang puts no barrier between two indices that read the same";
    if (doubt)
        pair_doubt(pair, doubt, facts->terms->zero);
    return doubt != NULL;
}

bool pair_up_in_teams(Pair *pair) {
    const Access *a = pair->first.items[0], *b = pair->second.items[0];
    if (!pair->rivals->kernel->is_promised_barriers)
        return pair_up_unordered(pair, a, b);
    Footing footing = footing_of(a->place, b->place);
    if (pair->rivals->in_flight)
        return pair_up_with_engine(pair, footing, a, b);
    if (is_one_teams_fragment(footing, a, b))
        return false;
    if (a->storage->scope == IR_SCOPE_GLOBAL || footing.kind == FOOTING_WAIVED)
        return pair_up_unordered(pair, a, b);
    if (a->storage->scope != IR_SCOPE_SHARED)
        return true;
    bool is_one_statement = a->statement == b->statement && !a->place->team;
    if (footing.kind == FOOTING_IN_STEP && a->statement != b->statement &&
        (!a->place->team || a->place->team != b->place->team) && may_be_overlooked(pair, a, b))
        return true;
    bool meet_in_round = footing.kind != FOOTING_IN_STEP || is_one_statement;
    Term unparted = in_unparted_rounds(pair->rivals, a, b);
    if (!meet_in_round && unparted == pair->rivals->facts->terms->zero)
        return false;
    if (footing.kind != FOOTING_TWO_ROLES)
        keep_to_round(pair, footing.kind == FOOTING_IN_STEP ? a->place->loop : footing.loop,
                      meet_in_round, unparted);
    if (footing.kind == FOOTING_DIVERGED && is_one_statement)
        pair_doubt(
            pair, "it needs a barrier in a branch that only some threads take",
            term_not(pair->rivals->facts->terms,
                     rivals_differ(pair->rivals, counters_around(pair->rivals, a->place->loop))));
    else if (footing.kind != FOOTING_IN_STEP)
        doubt_inserted_barriers(pair, footing, a, b);
    return true;
}

// A thread stores to its own copy alone. Only a fragment that is indexed by zeros makes each thread
// run every iteration.
const Access *store_to_some_copies(const Rivals *rivals, const Storage *storage) {
    Terms *terms = rivals->facts->terms;
    if (rivals->kind != RIVALS_ITERATIONS || storage->scope != IR_SCOPE_SHARED ||
        !ir_is_in_registers(storage->pointer))
        return NULL;
    VEC_EACH (index, storage->accesses) {
        const Access *store = &rivals->facts->accesses.items[*index];
        if (*index < rivals->first || *index >= rivals->end || !store->writes || store->atomic ||
            term_is(store->address, 0) ||
            term_without(terms, store->place->path, store->place->loop->concurrent->entered) ==
                terms->one)
            continue;
        VEC_EACH (digit, rivals->loop->counter.digits) {
            if (!term_mentions(terms, store->address, *digit))
                return store;
        }
    }
    return NULL;
}
