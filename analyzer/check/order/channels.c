// Sorts a kernel's events into channels.
#include "analyzer/check/order/channel.h"

enum { MOST_SPLITS = 8, DEEPEST_RING = 64, MOST_STATIONS = 256 };

static Channel *add_channel(Order *order, Channel channel) {
    Channel *added = arena_copy(order->facts->arena, &channel, sizeof channel);
    VEC_PUSH(order->facts->arena, order->channels, added);
    return added;
}

static Station *new_station(Order *order, const SyncEvent *event, const Recurring *occurrence) {
    Term member = occurrence ? occurrence->threads : order->terms->one;
    Station station = {event, occurrence, threads_where(order, member), member, event->address};
    return arena_copy(order->facts->arena, &station, sizeof station);
}

static Stream *add_stream(Order *order, Streams *streams, Stations stations) {
    Stream stream = {stations, .per_thread = true};
    VEC_PUSH(order->facts->arena, *streams,
             arena_copy(order->facts->arena, &stream, sizeof stream));
    return streams->items[streams->count - 1];
}

static bool is_dead(const Order *order, const SyncEvent *event) {
    return event->at.place->path == order->terms->zero;
}

// Which events of one kind to make stations of.
typedef struct {
    IrOp op;
    int kind;
    bool counted;
    const Loop *scope; // optional
    bool is_partial;   // a result: some could not be counted
} EventChoice;

// To leave out a commit, a fence or a warp's barrier only loses edges.
static Stations stations_of(Order *order, EventChoice *choice) {
    Stations stations = {0};
    VEC_EACH (at, order->kernel->events) {
        const SyncEvent *event = *at;
        if (event->op != choice->op || event->kind != choice->kind || is_dead(order, event) ||
            !loop_encloses(choice->scope, event->at.place->loop))
            continue;
        const Recurring *occurrence =
            choice->counted ? occurrence_of(order, event, choice->scope) : NULL;
        if (choice->counted && (!occurrence || !is_affine(occurrence)))
            choice->is_partial = order->is_partial = true;
        else
            VEC_PUSH(order->facts->arena, stations, new_station(order, event, occurrence));
    }
    return stations;
}

// Each of its stations both arrives and waits.
static void add_meeting(Order *order, Channel channel, Stations stations) {
    if (!stations.count)
        return;
    Channel *added = add_channel(order, channel);
    Stream *stream = add_stream(order, &added->arrivals, stations);
    added->waits = added->arrivals;
    VEC_EACH (station, stations) {
        Instant at = (*station)->event->at;
        (*station)->generation = channel.kind == CHANNEL_BLOCK ? barriers_before(order, at)
                                                               : count_before(order, stream, at);
    }
}

// False if some commits can't be counted.
static bool add_queue(Order *order, IrEngine engine, const Loop *scope) {
    Stations waits = stations_of(order, &(EventChoice){IR_OP_AWAIT, (int)engine, false, scope});
    if (!waits.count || order->channels.count >= MOST_CHANNELS / 2)
        return true;
    EventChoice choice = {IR_OP_COMMIT, (int)engine, true, scope};
    Stations counted = stations_of(order, &choice);
    if (!counted.count && choice.is_partial)
        return false;
    Channel *queue = add_channel(
        order, (Channel){CHANNEL_QUEUE, (int)engine, ir_engine_info(engine)->threads, scope});
    Stream *commits = add_stream(order, &queue->arrivals, counted);
    add_stream(order, &queue->waits, waits);
    VEC_EACH (wait, waits) {
        const SyncEvent *event = (*wait)->event;
        Term pending = term_max(order->terms, event->count, order->terms->zero);
        (*wait)->generation =
            term_plus(order->terms,
                      term_sub(order->terms, count_before(order, commits, event->at), pending), -1);
    }
    return !choice.is_partial;
}

// A pipeline that drains in each round of a loop needs no count of that loop's earlier rounds.
static void add_queues(Order *order, IrEngine engine, const Loop *scope) {
    if (add_queue(order, engine, scope))
        return;
    VEC_EACH (loop, order->facts->loops) {
        if ((*loop)->kernel == order->kernel &&
            (*loop)->parent == (scope ? scope : order->kernel->loop) && loop_is_serial(*loop))
            add_queues(order, engine, *loop);
    }
}

static Term thread_part(Order *order, Term address) {
    Term part = order->terms->zero;
    for (size_t i = 0; i < term_parts(address); i++) {
        if (is_of_thread(order, term_part(address, i)))
            part =
                term_combine(order->terms, part, 1, term_part(address, i), term_factor(address, i));
    }
    return part;
}

static bool differs_among_members(Order *order, const Station *station) {
    Terms *terms = order->terms;
    const SyncEvent *event = station->event;
    bool differs = kernel_thread_feeds(terms, order->kernel, station->occurrence->guard) ||
                   kernel_thread_feeds(terms, order->kernel, station->address) ||
                   (event->op != IR_OP_MBARRIER_WAIT && !term_is_constant(event->count));
    VEC_EACH (rounds, station->occurrence->rounds)
        differs |= kernel_thread_feeds(terms, order->kernel, rounds->from) ||
                   kernel_thread_feeds(terms, order->kernel, rounds->below);
    return differs;
}

// Each warpgroup may have a barrier of its own.
static void split_by_address(Order *order, const Station *whole, Stations *stations) {
    Terms *terms = order->terms;
    Term part = thread_part(order, whole->address);
    Map values = {0};
    for (unsigned thread = 0, count = 0; thread < order->threads; thread++) {
        Term value =
            threads_have(&whole->threads, thread) ? value_in_thread(order, part, thread) : NULL;
        if (!value || !map_add(order->facts->arena, &values, value))
            continue;
        Station *station = arena_copy(order->facts->arena, whole, sizeof *whole);
        station->member = term_and(terms, whole->member, term_eq(terms, part, value));
        station->threads = threads_where(order, station->member);
        station->address = term_add(terms, term_sub(terms, whole->address, part), value);
        if (++count > MOST_SPLITS || differs_among_members(order, station)) {
            order_doubt(order, whole->event,
                        "the threads that come to a barrier don't do so alike");
            return;
        }
        VEC_PUSH(order->facts->arena, *stations, station);
    }
}

static Stations handshake_stations(Order *order) {
    Stations stations = {0};
    VEC_EACH (at, order->kernel->events) {
        const SyncEvent *event = *at;
        if (event->op == IR_OP_MEET ? event->kind == IR_MEETING_WARP
                                    : !event->storage || event->op == IR_OP_MBARRIER_INIT)
            continue;
        if (is_dead(order, event))
            continue;
        order->handshake = order->handshake ? order->handshake : event;
        const Recurring *occurrence = occurrence_of(order, event, NULL);
        if (!order->threads)
            order_doubt(order, event, "the number of threads in a block is not a constant");
        else if (event->op == IR_OP_MEET &&
                 (event->kind == IR_MEETING_CLUSTER || !(event->mode & IR_MEET_ARRIVES)))
            order_doubt(order, event, "a cluster's barrier in two halves is not counted");
        else if (!occurrence)
            order_doubt(order, event, "the rounds in which it arrives or waits can't be counted");
        else if (stations.count >= MOST_STATIONS)
            order_doubt(order, event, "it arrives and waits in too many places");
        else if (!order->doubt)
            split_by_address(order, new_station(order, event, occurrence), &stations);
    }
    return stations;
}

static Interval cells_of(Order *order, const Station *station) {
    return ranges_bounds(order->facts->prover, facts_at(order->facts, station->event->at.place),
                         station->address);
}

// The barriers that the station may use, and all that another station may use with one of them.
static Interval ring_around(Order *order, Stations stations, const Station *station) {
    Interval ring = cells_of(order, station);
    for (bool grew = true; grew;) {
        grew = false;
        VEC_EACH (other, stations) {
            Interval cells = cells_of(order, *other);
            if ((*other)->event->storage != station->event->storage || cells.hi < ring.lo ||
                cells.lo > ring.hi || (cells.lo >= ring.lo && cells.hi <= ring.hi))
                continue;
            ring = (Interval){wide_min(ring.lo, cells.lo), wide_max(ring.hi, cells.hi)};
            grew = true;
        }
    }
    return ring;
}

static bool is_initialisation(const Order *order, const Access *write) {
    VEC_EACH (event, order->kernel->events) {
        if ((*event)->op == IR_OP_MBARRIER_INIT && (*event)->at.rank == write->rank + 1)
            return true;
    }
    return false;
}

static bool may_be_overwritten(Order *order, const Storage *storage, Interval ring) {
    Facts *facts = order->facts;
    VEC_EACH (index, storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        Interval bits = {ring.lo - write->width + 1, ring.hi + MBARRIER_BITS - 1};
        if (write->writes && !is_initialisation(order, write) &&
            prover_prove(facts->prover, facts_at(facts, write->place),
                         term_not(order->terms, term_in(order->terms, write->address, bits)))
                    .kind != SOLUTION_NONE)
            return true;
    }
    return false;
}

static const char *why_no_ring(Order *order, const Storage *storage, Interval ring) {
    Wide step = storage ? MBARRIER_BITS : 1;
    if (!wide_is_finite(ring.lo) || !wide_is_finite(ring.hi) ||
        ring.hi - ring.lo >= DEEPEST_RING * step || wide_mod(ring.lo, step) ||
        order->channels.count >= MOST_CHANNELS)
        return "which barrier it uses is not known";
    if (storage && may_be_overwritten(order, storage, ring)) {
        order->is_beyond_running = true;
        return "an mbarrier's memory may have another use";
    }
    if (storage)
        return storage->escaped ? "an mbarrier is reached in ways that are not followed" : NULL;
    if (ring.lo < 0 || ring.hi >= IR_NAMED_BARRIERS)
        return "a named barrier's number may lie outside 0 to 15";
    bool has_block = order->channels.count && order->channels.items[0]->kind == CHANNEL_BLOCK;
    return !ring.lo && has_block ? "named barrier 0 is the block's barrier too" : NULL;
}

static void add_rings(Order *order) {
    Stations stations = handshake_stations(order);
    Map sorted = {0};
    for (size_t i = 0; i < stations.count && !order->doubt; i++) {
        const SyncEvent *event = stations.items[i]->event;
        if (map_get(&sorted, stations.items[i]))
            continue;
        Interval ring = ring_around(order, stations, stations.items[i]);
        const char *obstacle = why_no_ring(order, event->storage, ring);
        if (obstacle) {
            order_doubt(order, event, obstacle);
            return;
        }
        Channel *channel = add_channel(
            order,
            (Channel){event->storage ? CHANNEL_MBARRIER : CHANNEL_NAMED, .storage = event->storage,
                      .first = ring.lo,
                      .depth = (ring.hi - ring.lo) / (event->storage ? MBARRIER_BITS : 1) + 1});
        VEC_EACH (station, stations) {
            Interval cells = cells_of(order, *station);
            if ((*station)->event->storage == event->storage && cells.lo >= ring.lo &&
                cells.hi <= ring.hi && map_add(order->facts->arena, &sorted, *station))
                VEC_PUSH(order->facts->arena, channel->stations, *station);
        }
        sort_into_streams(order, channel);
    }
}

// A channel for those that publish stores, one with those that only converge, and one with all.
static void add_warp_barriers(Order *order) {
    Stations all = stations_of(order, &(EventChoice){IR_OP_MEET, IR_MEETING_WARP, true});
    size_t surer = 0;
    for (int doubt = 0; doubt <= MAY_ORDER_WARP; doubt++) {
        Stations some = {0};
        VEC_EACH (station, all) {
            if ((*station)->event->address->constant <= doubt)
                VEC_PUSH(order->facts->arena, some,
                         new_station(order, (*station)->event, (*station)->occurrence));
        }
        if (some.count > surer)
            add_meeting(order, (Channel){CHANNEL_WARP, doubt, IR_CUDA_WARP_SIZE}, some);
        order->warp_barriers[doubt] =
            some.count ? order->channels.items[order->channels.count - 1] : NULL;
        surer = some.count;
    }
}

void find_channels(Order *order) {
    add_meeting(order, (Channel){CHANNEL_BLOCK},
                stations_of(order, &(EventChoice){IR_OP_STORAGE_SYNC}));
    for (IrEngine engine = IR_ENGINE_COPY; engine < IR_ENGINE_COUNT; engine++)
        add_queues(order, engine, NULL);
    for (IrFence fence = IR_FENCE_PROXY; fence < IR_FENCE_COUNT; fence++)
        add_meeting(order, (Channel){CHANNEL_FENCE, (int)fence, 1},
                    stations_of(order, &(EventChoice){IR_OP_FENCE, (int)fence, true}));
    add_warp_barriers(order);
    add_rings(order);
    // A barrier that orders a warp on some back ends may be a link of a longer chain.
    order->is_partial |= order->kernel->hides_warp_syncs && order->handshake;
}
