// Barriers across blocks: the grid's, and a cluster's.
#include "analyzer/check/order/channel.h"

static bool differs_by_agent(const Order *order, Term term) {
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++) {
        if (counter_feeds(order->terms, &order->kernel->indices[index], term))
            return true;
    }
    return false;
}

// Empty unless every thread of the grid passes them all alike.
static Stream *barriers_across(Order *order, BarrierSpan span) {
    Arena *arena = order->facts->arena;
    Stream *stream = ARENA_NEW(arena, Stream);
    VEC_EACH (at, order->kernel->events) {
        const SyncEvent *event = *at;
        if (event->op != IR_OP_STORAGE_SYNC || event->mode != (int)span)
            continue;
        const Recurring *occurrence = occurrence_of(order, event, NULL);
        Term tests = term_without(order->terms, event->at.place->path, order->kernel->launched);
        if (!occurrence || differs_by_agent(order, tests))
            return ARENA_NEW(arena, Stream);
        VEC_PUSH(arena, stream->stations,
                 arena_copy(arena, &(Station){event, occurrence}, sizeof(Station)));
    }
    return stream;
}

static Term in_one_cluster(Order *order, const Party *a, const Party *b) {
    Terms *terms = order->terms;
    const Kernel *kernel = order->kernel;
    Term same = kernel->cluster.is_known ? terms->one : terms->zero;
    for (IrThread axis = IR_BLOCK_X; axis <= IR_BLOCK_Z; axis++) {
        Term cluster = term_div(terms, kernel->indices[axis].value,
                                term_constant(terms, kernel->cluster.extents[axis]));
        same =
            term_and(terms, same, term_eq(terms, party_term(a, cluster), party_term(b, cluster)));
    }
    return same;
}

Term order_parts_blocks(Order *order, const Party *a, const Party *b) {
    Terms *terms = order->terms;
    Term parted = terms->zero;
    for (BarrierSpan span = BARRIER_OF_CLUSTER;
         span <= BARRIER_OF_GRID && !a->operation && !b->operation; span++) {
        if (!order->across[span])
            order->across[span] = barriers_across(order, span);
        Term between =
            term_ne(terms, party_term(a, count_before(order, order->across[span], a->at)),
                    party_term(b, count_before(order, order->across[span], b->at)));
        parted = term_or(terms, parted,
                         span == BARRIER_OF_GRID
                             ? between
                             : term_and(terms, between, in_one_cluster(order, a, b)));
    }
    return parted;
}
