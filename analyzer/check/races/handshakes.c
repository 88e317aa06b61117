// Puts a pair of accesses to the ordering relation.
#include "analyzer/check/races/races.h"

bool pair_needs_order(const Pair *pair) {
    const Rivals *rivals = pair->rivals;
    if (rivals->kind != RIVALS_THREADS || rivals->in_flight)
        return rivals->in_flight;
    if (!rivals->kernel->explicit_barriers || rivals->unfenced || !rivals->kernel->is_asynchronous)
        return false;
    VEC_EACH (event, rivals->kernel->events) {
        if ((*event)->op == IR_OP_MEET || (*event)->op == IR_OP_MBARRIER_WAIT)
            return true;
    }
    return false;
}

// Only a thread's own store needs a fence on its way to an engine.
IrFence fence_between(const Access *first, const Access *second) {
    return first->writes && !first->operation && second->operation
               ? ir_engine_fence(second->operation->engine, second->storage->scope)
               : IR_FENCE_NONE;
}

Answer pair_ask_order(const Pair *pair, Question *question) {
    Rivals *rivals = pair->rivals;
    const Access *a = pair->first.items[0], *b = pair->second.items[0];
    Party first = party_of(a, NULL), second = party_of(b, &rivals->renamer);
    bool as_group = pair->first.count > 1 || pair->second.count > 1;
    Succession claims[] = {{first, second, fence_between(a, b), as_group},
                           {second, first, fence_between(b, a), as_group}};
    Order *order = order_of(rivals->facts, rivals->kernel);
    Answer answer = order_refute(order, question, claims, COUNT_OF(claims));
    for (size_t i = 0; answer.kind == ANSWER_CERTAIN && i < COUNT_OF(claims); i++) {
        Succession unfenced = {claims[i].from, claims[i].to};
        if (claims[i].fence == IR_FENCE_PROXY && !claims[i].to.only_reads &&
            order_holds_in(order, &unfenced, answer.model))
            return (Answer){ANSWER_UNKNOWN, answer.step,
                            .reason = "no proxy fence parts a thread's store from an engine's"};
    }
    return answer;
}
