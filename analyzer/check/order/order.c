// What the rules ask of the relation.
#include "analyzer/check/order/channel.h"

Order *order_of(Facts *facts, const Kernel *kernel) {
    Order *order = map_get(&facts->orders, kernel);
    if (order)
        return order;
    Term threads = kernel_threads(facts->terms, kernel);
    order = ARENA_NEW(facts->arena, Order);
    *order = (Order){facts, facts->terms, kernel};
    if (term_is_constant(threads) && threads->constant > 0 && threads->constant <= MOST_THREADS &&
        value_in_thread(order, facts->terms->one, 0))
        order->threads = (unsigned)threads->constant;
    map_put(facts->arena, &facts->orders, kernel, order);
    return order;
}

static void survey_order(Order *order) {
    if (order->is_surveyed)
        return;
    order->is_surveyed = true;
    find_channels(order);
    check_protocol(order);
}

Standstill find_standstill(Order *order) {
    survey_order(order);
    if (!order->standstill) {
        Standstill found = search_standstill(order);
        order->standstill = arena_copy(order->facts->arena, &found, sizeof found);
    }
    return *order->standstill;
}

Answer order_refute(Order *order, Question *question, const Succession *claims, size_t count) {
    survey_order(order);
    Answer answer = refute_precedences(order, question, claims, count);
    if (answer.kind == ANSWER_CERTAIN && find_standstill(order).answer.kind != ANSWER_SAFE)
        return (Answer){ANSWER_UNKNOWN, answer.step,
                        .reason = "its threads may wait for ever before they get here"};
    return answer;
}

bool order_may_hold_in(Order *order, const Succession *claim, Model *model) {
    Term pinned = order->terms->one;
    return spread_in(order, claim, model, &pinned).kind != SPREAD_ENDS;
}

TermVec order_known_ways(Order *order, const Succession *claim) {
    Arena *arena = order->facts->arena;
    TermVec ways = {0};
    survey_order(order);
    Term way = precedes_at_once(order, claim);
    VEC_PUSH(arena, ways, way);
    VEC_EACH (known, order->chains) {
        if (known->from != claim->from.at.rank || known->to != claim->to.at.rank)
            continue;
        way = precedes_by(order, claim, &known->chain);
        VEC_PUSH(arena, ways, way);
    }
    return ways;
}

// If the second's threads pass every wait that the first's warps may pass before it, then what
// released that wait did not come after the second.
bool order_parts_roles(Facts *facts, const Access *first, const Access *second) {
    const Kernel *kernel = first->place->kernel;
    if (!kernel || kernel != second->place->kernel || !kernel->is_asynchronous)
        return false;
    Order *order = order_of(facts, kernel);
    survey_order(order);
    if (!order->handshake || barriers_before(order, instant_of(first))->range.hi <
                                 barriers_before(order, instant_of(second))->range.lo)
        return false;
    if (order->doubt)
        return true;
    ThreadSet warps = threads_warps(threads_at(order, first->place));
    ThreadSet others = threads_at(order, second->place);
    VEC_EACH (channel, order->channels) {
        for (size_t i = 0; is_handshake(*channel) && i < (*channel)->waits.count; i++) {
            ThreadSet waiting = (*channel)->waits.items[i]->stations.items[0]->threads;
            if (threads_meet(waiting, warps) && !threads_include(waiting, others))
                return true;
        }
    }
    return false;
}

// The instance of a wait with the most commits before it is the latest, or as good.
static LastWait latest_at(Order *order, const Succession *claim, Model *model, const Station *wait,
                          Entrance own) {
    Terms *terms = order->terms;
    uint32_t own_from = terms_mark(terms);
    Party relay = {wait->event->at, another_thread(order)};
    Term thread = kernel_thread(terms, order->kernel), pinned = terms->one;
    Term passes =
        term_and(terms, party_term(&relay, wait->event->at.place->path),
                 term_eq(terms, party_term(&relay, thread), party_term(&claim->from, thread)));
    passes = term_and(terms, passes, comes_before(order, &relay, &claim->to));
    Term pending = party_term(&relay, term_max(terms, wait->event->count, terms->zero));
    Term newer =
        term_sub(terms, term_add(terms, party_term(&relay, wait->generation), pending), own.number);
    newer = pin_to_model(order, newer, model, own_from, &pinned);
    Term fewer = term_scale(terms, newer, -1);
    Solution found = prover_solve(order->facts->prover,
                                  &(Query){pin_to_model(order, passes, model, own_from, &pinned),
                                           {&fewer, 1},
                                           .seeks_proof = true});
    if (found.kind != SOLUTION_FOUND)
        return (LastWait){0};
    return (LastWait){
        wait->event,
        model_value(found.model, pin_to_model(order, pending, model, own_from, &pinned)),
        model_value(found.model, newer)};
}

LastWait order_last_wait(Order *order, const Succession *claim, Model *model) {
    LastWait last = {0};
    VEC_EACH (channel, order->channels) {
        Entrances own = entries_into(order, *channel, &claim->from);
        if ((*channel)->kind != CHANNEL_QUEUE || !own.count)
            continue;
        VEC_EACH (wait, (*channel)->waits.items[0]->stations) {
            LastWait found = latest_at(order, claim, model, *wait, own.items[0]);
            if (found.event && (!last.event || found.newer >= last.newer))
                last = found;
        }
    }
    return last;
}
