// The stations of one named barrier or one ring of mbarriers. They are sorted into streams that go
// round the ring, and the arrivals and bytes of a generation must add up.
#include "analyzer/check/order/channel.h"

enum { MOST_BYTES = (1 << 20) - 1 };

void order_doubt(Order *order, const SyncEvent *event, const char *reason) {
    if (order->doubt)
        return;
    order->doubt = reason;
    order->doubted = event;
    order->facts->order_is_suspect = true;
}

static bool is_wait(const Station *station) {
    return station->event->op == IR_OP_MBARRIER_WAIT;
}

static bool is_arrival(const Station *station) {
    const SyncEvent *event = station->event;
    return event->op == IR_OP_MEET ||
           (event->op == IR_OP_MBARRIER_ARRIVE && !term_is(event->count, 0));
}

static Term known_at(Order *order, const Station *station) {
    return term_and(order->terms, facts_at(order->facts, station->event->at.place),
                    station->member);
}

// That the station uses the barrier, and the parity, of this generation.
static Term is_in_turn(Order *order, const Channel *channel, const Station *station, Term number) {
    Terms *terms = order->terms;
    Term depth = term_constant(terms, channel->depth), two = term_constant(terms, 2);
    Term slot =
        term_scale(terms, term_mod(terms, number, depth), channel->storage ? MBARRIER_BITS : 1);
    Term fits = term_eq(terms, station->address, term_plus(terms, slot, channel->first));
    if (!is_wait(station))
        return fits;
    return term_and(terms, fits,
                    term_eq(terms, term_mod(terms, station->event->count, two),
                            term_mod(terms, term_div(terms, number, depth), two)));
}

// Any one execution of a wait tells how many passed on the fresh barriers.
static Wide guess_lag(Order *order, const Channel *channel, Stream *stream) {
    const Station *station = stream->stations.items[0];
    Term count = count_before(order, stream, station->event->at);
    Solution any =
        prover_solve(order->facts->prover, &(Query){known_at(order, station), .seeks_proof = true});
    for (Wide lag = 0; any.kind == SOLUTION_FOUND && lag <= channel->depth; lag++) {
        if (model_value(any.model,
                        is_in_turn(order, channel, station, term_plus(order->terms, count, -lag))))
            return lag;
    }
    return 0;
}

static Stream *try_stream(Order *order, const Channel *channel, Stations stations) {
    Stream *stream = ARENA_NEW(order->facts->arena, Stream);
    stream->stations = stations;
    stream->lag = is_wait(stations.items[0]) ? guess_lag(order, channel, stream) : 0;
    VEC_EACH (at, stations) {
        Station *station = *at;
        station->generation =
            term_plus(order->terms, count_before(order, stream, station->event->at), -stream->lag);
        if (prover_prove(order->facts->prover, known_at(order, station),
                         is_in_turn(order, channel, station, station->generation))
                .kind != SOLUTION_NONE)
            return NULL;
    }
    return stream;
}

static bool are_alike(const Station *a, const Station *b) {
    const SyncEvent *x = a->event, *y = b->event;
    return x->op == y->op && x->kind == y->kind && x->mode == y->mode &&
           (is_wait(a) || x->count == y->count) && threads_include(a->threads, b->threads) &&
           threads_include(b->threads, a->threads);
}

// The arrivals that complete a generation, if each of these streams brings its own once.
static Wide arrivals_of(Streams streams) {
    Wide total = 0;
    VEC_EACH (stream, streams) {
        const Station *station = (*stream)->stations.items[0];
        total += threads_count(station->threads) *
                 (station->event->op == IR_OP_MEET ? 1 : station->event->count->constant);
    }
    return total;
}

// Stations that are alike take turns, as in a prologue and its loop; or else each serves every
// generation. Empty if neither is so.
static Streams streams_of(Order *order, const Channel *channel, bool of_waits, bool take_turns) {
    Arena *arena = order->facts->arena;
    Streams streams = {0};
    Map sorted = {0};
    VEC_EACH (first, channel->stations) {
        if (!(of_waits ? is_wait(*first) : is_arrival(*first)) || map_get(&sorted, *first))
            continue;
        Stations alike = {0};
        VEC_EACH (other, channel->stations) {
            if (take_turns ? are_alike(*first, *other) : first == other) {
                map_add(arena, &sorted, *other);
                VEC_PUSH(arena, alike, *other);
            }
        }
        Stream *stream = alike.count ? try_stream(order, channel, alike) : NULL;
        if (!stream)
            return (Streams){0};
        VEC_PUSH(arena, streams, stream);
    }
    return streams;
}

static bool covers(const SyncEvent *init, const Channel *channel, Prover *prover) {
    Interval cells = ranges_bounds(prover, init->at.place->path, init->address);
    return init->op == IR_OP_MBARRIER_INIT && init->storage == channel->storage &&
           cells.hi > channel->first - MBARRIER_BITS &&
           cells.lo < channel->first + channel->depth * MBARRIER_BITS;
}

// The one count that the ring is initialised with, before a barrier that all its uses follow.
static Term initial_count(Order *order, const Channel *channel) {
    Term count = NULL;
    VEC_EACH (at, order->kernel->events) {
        const SyncEvent *init = *at;
        if (init->op != IR_OP_MBARRIER_INIT || !covers(init, channel, order->facts->prover))
            continue;
        if (count && count != init->count)
            return NULL;
        count = init->count;
        VEC_EACH (use, channel->stations) {
            if (barriers_before(order, init->at)->range.hi >=
                barriers_before(order, (*use)->event->at)->range.lo)
                return NULL;
        }
    }
    return count;
}

static Term needed_count(Order *order, const Channel *channel) {
    if (channel->storage)
        return initial_count(order, channel);
    VEC_EACH (station, channel->stations) {
        if ((*station)->event->count != channel->stations.items[0]->event->count)
            return NULL;
    }
    return channel->stations.items[0]->event->count;
}

// One thread's arrival, and the bytes that are expected and paid in its generation.
typedef struct {
    Stations stations;
    Station *arrival;
} Bundle;

// The times that a station is passed for each time that the arrival is; NULL if that varies.
static Term times_per(Terms *terms, const Station *station, const Station *arrival) {
    const Recurring *own = station->occurrence, *outer = arrival->occurrence;
    if (own->guard != outer->guard || own->rounds.count < outer->rounds.count ||
        station->address != arrival->address)
        return NULL;
    Term times = term_constant(terms, threads_count(station->threads));
    for (size_t i = 0; i < own->rounds.count; i++) {
        Rounds mine = own->rounds.items[i];
        if (i >= outer->rounds.count)
            times = term_mul(terms, times,
                             term_max(terms, term_sub(terms, mine.below, mine.from), terms->zero));
        else if (mine.loop != outer->rounds.items[i].loop ||
                 mine.innermost != outer->rounds.items[i].innermost ||
                 mine.from != outer->rounds.items[i].from ||
                 mine.below != outer->rounds.items[i].below)
            return NULL;
    }
    return times;
}

// NULL unless the bundle has its arrival, which no expectation comes after.
static Term balance_of(Terms *terms, const Bundle *bundle) {
    Term balance = bundle->arrival ? terms->zero : NULL;
    for (size_t i = 0; balance && i < bundle->stations.count; i++) {
        const Station *station = bundle->stations.items[i];
        const SyncEvent *event = station->event;
        bool pays = event->op == IR_OP_MBARRIER_PAY;
        Term times = times_per(terms, station, bundle->arrival);
        if (!times || event->bytes->origins & ~ORIGIN_SIZE || event->bytes->range.lo < 0 ||
            event->bytes->range.hi > MOST_BYTES ||
            (!pays && (event->at.rank > bundle->arrival->event->at.rank ||
                       !threads_include(bundle->arrival->threads, station->threads))))
            return NULL;
        balance =
            term_combine(terms, balance, 1, term_mul(terms, times, event->bytes), pays ? -1 : 1);
    }
    return balance;
}

// Whoever has arrived is taken to start the copies too, so nothing may hold it up in between.
static bool pays_at_once(const Order *order, const Station *payment, const Station *arrival) {
    VEC_EACH (at, order->kernel->events) {
        const SyncEvent *event = *at;
        bool blocks = event->op == IR_OP_STORAGE_SYNC || event->op == IR_OP_MBARRIER_WAIT ||
                      (event->op == IR_OP_MEET && event->kind != IR_MEETING_WARP);
        const Loop *common = loop_common(event->at.place->loop, payment->event->at.place->loop);
        if (blocks && event->at.rank > arrival->event->at.rank &&
            (event->at.rank < payment->event->at.rank ||
             !loop_encloses(common, arrival->event->at.place->loop)))
            return false;
    }
    return threads_include(arrival->threads, payment->threads);
}

static void close_bundle(Order *order, Channel *channel, Bundle *bundle) {
    VEC_EACH (at, bundle->stations) {
        Station *station = *at;
        station->generation = bundle->arrival->generation;
        if (station->event->op == IR_OP_MBARRIER_PAY &&
            !pays_at_once(order, station, bundle->arrival))
            order_doubt(order, station->event,
                        "a copy may be held up after its bytes are expected");
        if (station->event->op == IR_OP_MBARRIER_PAY)
            VEC_PUSH(order->facts->arena, channel->payments, station);
        else if (station != bundle->arrival)
            VEC_PUSH(order->facts->arena, channel->expectations, station);
    }
    *bundle = (Bundle){0};
}

static bool may_head(const Bundle *bundle, const Station *station) {
    VEC_EACH (other, bundle->stations) {
        if ((*other)->event->op != IR_OP_MBARRIER_PAY &&
            !threads_include(station->threads, (*other)->threads))
            return false;
    }
    return is_arrival(station) && bundle->stations.count;
}

// A copy and the arrival that expects its bytes stand side by side, in either order.
static void match_bytes(Order *order, Channel *channel) {
    Bundle bundle = {0};
    VEC_EACH (station, channel->stations) {
        if ((*station)->event->bytes != order->terms->zero)
            VEC_PUSH(order->facts->arena, bundle.stations, *station);
        else if ((*station)->event->op == IR_OP_MBARRIER_PAY)
            order_doubt(order, (*station)->event, "a copy pays no bytes");
        if (!bundle.arrival && may_head(&bundle, *station))
            bundle.arrival = *station;
        else if (is_arrival(*station) && (*station)->event->bytes != order->terms->zero)
            break;
        if (balance_of(order->terms, &bundle) == order->terms->zero)
            close_bundle(order, channel, &bundle);
    }
    if (bundle.stations.count)
        order_doubt(order, bundle.stations.items[0]->event,
                    "the bytes that an mbarrier expects may not be those that are copied");
}

static bool comes_first_in_each_round(Terms *terms, const Stream *first, const Stream *second) {
    if (first->stations.count != second->stations.count)
        return false;
    for (size_t i = 0; i < first->stations.count; i++) {
        const Station *a = first->stations.items[i], *b = second->stations.items[i];
        if (a->event->at.rank >= b->event->at.rank || !threads_include(b->threads, a->threads) ||
            !times_per(terms, a, b) || !times_per(terms, b, a))
            return false;
    }
    return true;
}

// A thread may raise the pending count for its copies only while it has yet to arrive itself:
// otherwise the phase can end first.
static bool raises_in_time(Terms *terms, const Channel *channel) {
    VEC_EACH (raises, channel->arrivals) {
        bool in_time = (*raises)->stations.items[0]->event->count->constant > 0;
        VEC_EACH (own, channel->arrivals) {
            const SyncEvent *event = (*own)->stations.items[0]->event;
            in_time = in_time || (event->kind == IR_ENGINE_NONE && event->count->constant > 0 &&
                                  comes_first_in_each_round(terms, *raises, *own));
        }
        if (!in_time)
            return false;
    }
    return true;
}

static void sort_waits(Order *order, Channel *channel) {
    VEC_EACH (stream, channel->arrivals) {
        const SyncEvent *event = (*stream)->stations.items[0]->event;
        if (event->op == IR_OP_MEET && event->mode & IR_MEET_WAITS)
            VEC_PUSH(order->facts->arena, channel->waits, *stream);
    }
    VEC_EACH (station, channel->stations) {
        for (int turns = 1; is_wait(*station) && !channel->waits.count && turns >= 0; turns--)
            channel->waits = streams_of(order, channel, true, turns);
        if (is_wait(*station) && !channel->waits.count) {
            order_doubt(order, (*station)->event,
                        "the waits on an mbarrier may not take its phases in turn");
            return;
        }
    }
}

// At a named barrier a warp counts as 32 threads, and a thread once a generation.
static bool counts_whole_warps(const Channel *channel) {
    for (size_t i = 0; !channel->storage && i < channel->arrivals.count; i++) {
        ThreadSet own = channel->arrivals.items[i]->stations.items[0]->threads;
        if (!threads_include(own, threads_warps(own)))
            return false;
        for (size_t j = 0; j < i; j++) {
            if (threads_meet(own, channel->arrivals.items[j]->stations.items[0]->threads))
                return false;
        }
    }
    return true;
}

static bool has_arrival(const Channel *channel) {
    VEC_EACH (station, channel->stations) {
        if (is_arrival(*station))
            return true;
    }
    return false;
}

void sort_into_streams(Order *order, Channel *channel) {
    const SyncEvent *first = channel->stations.items[0]->event;
    Term needed = needed_count(order, channel);
    if (!needed || !term_is_constant(needed)) {
        order_doubt(order, first,
                    channel->storage ? "an mbarrier may not be initialised once, before a barrier"
                                     : "a named barrier's count is not one constant");
        return;
    }
    channel->arrivals = streams_of(order, channel, false, true);
    if (arrivals_of(channel->arrivals) != needed->constant)
        channel->arrivals = streams_of(order, channel, false, false);
    if (has_arrival(channel) &&
        (!channel->arrivals.count || arrivals_of(channel->arrivals) != needed->constant ||
         !counts_whole_warps(channel) || !raises_in_time(order->terms, channel))) {
        order_doubt(order, first, "the arrivals at a barrier may not be those that it counts");
        return;
    }
    sort_waits(order, channel);
    if (channel->storage)
        match_bytes(order, channel);
}
