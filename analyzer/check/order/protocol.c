// The numbers of the generations are right only if no arrival comes before its barrier has finished
// the last lap, and no wait after it has finished the next. Each of those may be shown by the edges
// of all channels: up to the first breach, they are all right.
#include "analyzer/check/order/channel.h"

static Term runs(Order *order, const Station *station, TermRewriter *renamer) {
    return party_term(&(Party){.renamer = renamer},
                      term_and(order->terms, station->event->at.place->path, station->member));
}

static bool always_holds(Order *order, Term when, const Succession *claim) {
    Facts *facts = order->facts;
    Question question = {facts->given, when, .first = {claim->to.at.place, NULL, claim->to.renamer},
                         .seeks_proof = true};
    return refute_precedences(order, &question, claim, 1).kind == ANSWER_SAFE;
}

static bool follows_last_lap(Order *order, const Channel *channel, const Station *station) {
    Terms *terms = order->terms;
    Term last = term_plus(terms, station->generation, -channel->depth);
    Succession claim = {{.channel = channel, .generation = last}, {station->event->at}};
    return always_holds(
        order, term_and(terms, runs(order, station, NULL), term_le(terms, terms->zero, last)),
        &claim);
}

static bool precedes_stream(Order *order, const Station *wait, Term next, const Stream *arrivals) {
    Terms *terms = order->terms;
    VEC_EACH (arrival, arrivals->stations) {
        Succession claim = {{wait->event->at}, {(*arrival)->event->at, another_thread(order)}};
        Term when =
            term_and(terms, runs(order, wait, NULL), runs(order, *arrival, claim.to.renamer));
        when = term_and(terms, when,
                        term_eq(terms, party_term(&claim.to, (*arrival)->generation), next));
        if (!always_holds(order, when, &claim))
            return false;
    }
    return true;
}

// A parity tells only two laps apart.
static bool precedes_next_lap(Order *order, const Channel *channel, const Station *wait) {
    Facts *facts = order->facts;
    Term next = term_plus(order->terms, wait->generation, channel->depth);
    Entrances own = entries_into(order, channel, &(Party){wait->event->at});
    VEC_EACH (entry, own) {
        Term holds_up =
            term_and(order->terms, entry->when, term_le(order->terms, entry->number, next));
        if (prover_prove(facts->prover,
                         term_and(order->terms, facts->given, runs(order, wait, NULL)), holds_up)
                .kind == SOLUTION_NONE)
            return true;
    }
    VEC_EACH (arrivals, channel->arrivals) {
        if (precedes_stream(order, wait, next, *arrivals))
            return true;
    }
    return !channel->arrivals.count;
}

static void check_channel(Order *order, const Channel *channel) {
    VEC_EACH (at, channel->stations) {
        const Station *station = *at;
        if (order->doubt)
            return;
        if (station->event->op == IR_OP_MBARRIER_WAIT) {
            if (!precedes_next_lap(order, channel, station))
                order_doubt(order, station->event,
                            "an mbarrier may pass two phases before a thread has seen the first");
        } else if (!station->generation || !follows_last_lap(order, channel, station)) {
            order_doubt(order, station->event,
                        "a thread may come to a barrier that has yet to finish its last phase");
        }
    }
}

void check_protocol(Order *order) {
    VEC_EACH (channel, order->channels) {
        if (is_handshake(*channel))
            check_channel(order, *channel);
    }
    if (order->doubt)
        order->chains.count = 0;
}
