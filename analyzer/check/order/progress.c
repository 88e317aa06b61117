// Whether a block can come to a standstill. Warps that pass the same stations are one role, and a
// standstill gives each role a wait or its end, such that each wait lacks an arrival that some role
// has yet to make. The protocol makes all schedules end alike, so the earliest one is reached.
#include "analyzer/check/order/channel.h"

enum { MOST_ROLES = 8 };

typedef struct {
    const Channel *channel;
    const Station *station;
} Stop;

typedef struct {
    ThreadSet threads;
    TermRewriter *renamer; // gives its rounds variables of their own
    VEC(Stop) stops;
    Term stop;     // the number of the one it stands at, or their count for its end
    Term progress; // the stations that it has passed
    Map arrived;   // each stream to the arrivals that it has made
} Role;

typedef struct {
    Order *order;
    VEC(Role) roles;
} Cast;

static bool plays_in(const Role *role, const Stream *stream) {
    return threads_meet(role->threads, stream->stations.items[0]->threads);
}

// One role alone is never held up at the block's barrier.
static bool can_block(const Cast *cast, const Channel *channel) {
    return is_handshake(channel) || (channel->kind == CHANNEL_BLOCK && cast->roles.count > 1);
}

static bool pass_same_stations(const Order *order, ThreadSet a, ThreadSet b) {
    VEC_EACH (channel, order->channels) {
        VEC_EACH (station, (*channel)->stations) {
            if (threads_meet((*station)->threads, a) != threads_meet((*station)->threads, b))
                return false;
        }
    }
    return true;
}

// `width` neighbours are taken to run together.
static void cast_roles(Cast *cast, unsigned width) {
    Order *order = cast->order;
    for (unsigned first = 0; first < order->threads && cast->roles.count <= MOST_ROLES;
         first += width) {
        ThreadSet some = {0};
        for (unsigned thread = first; thread < first + width && thread < order->threads; thread++)
            some.words[thread / 64] |= UINT64_C(1) << thread % 64;
        size_t at = 0;
        while (at < cast->roles.count &&
               !pass_same_stations(order, cast->roles.items[at].threads, some))
            at++;
        if (at == cast->roles.count)
            VEC_PUSH(order->facts->arena, cast->roles, (Role){.renamer = another_thread(order)});
        cast->roles.items[at].threads.words[first / 64] |= some.words[first / 64];
    }
}

static Term any_count(Order *order, Wide most) {
    return term_var(order->terms, NULL, ORIGIN_LOOP, (Interval){0, most});
}

static void list_stops(Cast *cast, Role *role) {
    Order *order = cast->order;
    Arena *arena = order->facts->arena;
    VEC_EACH (at, order->channels) {
        const Channel *channel = *at;
        for (size_t i = 0; can_block(cast, channel) && i < channel->waits.count; i++) {
            VEC_EACH (station, channel->waits.items[i]->stations) {
                if (threads_meet(role->threads, (*station)->threads))
                    VEC_PUSH(arena, role->stops, (Stop){channel, *station});
            }
        }
        for (size_t i = 0; can_block(cast, channel) && i < channel->arrivals.count; i++) {
            if (plays_in(role, channel->arrivals.items[i]))
                map_put(arena, &role->arrived, channel->arrivals.items[i],
                        any_count(order, INT64_MAX));
        }
    }
    role->stop = any_count(order, (Wide)role->stops.count);
    role->progress = any_count(order, INT64_MAX);
}

// A thread that has finished is not missed at the block's barrier.
static Term passed_by(Order *order, const Channel *channel, Stream *stream, Instant at) {
    if (channel->kind != CHANNEL_BLOCK)
        return count_before(order, stream, at);
    return at.place ? barriers_before(order, at)
                    : term_constant(order->terms, INT32_MAX * (Wide)INT32_MAX);
}

// That the role's counts are those of this moment, or without a place those of its end.
static Term stands_at(const Cast *cast, const Role *role, Instant at) {
    Order *order = cast->order;
    Terms *terms = order->terms;
    Term stands = terms->one, progress = terms->zero;
    VEC_EACH (channel, order->channels) {
        for (size_t i = 0; can_block(cast, *channel) && i < (*channel)->arrivals.count; i++) {
            Stream *stream = (*channel)->arrivals.items[i];
            Term arrived = map_get(&role->arrived, stream);
            Term count = arrived
                             ? term_rewrite(role->renamer, passed_by(order, *channel, stream, at))
                             : NULL;
            stands = count ? term_and(terms, stands, term_eq(terms, arrived, count)) : stands;
        }
        for (size_t i = 0; can_block(cast, *channel) && i < (*channel)->waits.count; i++) {
            if (plays_in(role, (*channel)->waits.items[i]))
                progress = term_add(terms, progress,
                                    passed_by(order, *channel, (*channel)->waits.items[i], at));
        }
    }
    progress = term_plus(terms, term_rewrite(role->renamer, progress), !at.place);
    return term_and(terms, stands, term_eq(terms, role->progress, progress));
}

static Term lacks_arrival_of(const Cast *cast, const Role *waiter, Stop stop, const Role *holder) {
    Terms *terms = cast->order->terms;
    Term generation = term_rewrite(waiter->renamer, stop.station->generation);
    Term lacks =
        stop.channel->arrivals.count ? terms->zero : term_le(terms, terms->zero, generation);
    VEC_EACH (stream, stop.channel->arrivals) {
        Term arrived = map_get(&holder->arrived, *stream);
        lacks = arrived ? term_or(terms, lacks, term_le(terms, arrived, generation)) : lacks;
    }
    return lacks;
}

static ThreadSet threads_of(const Role *role, Stop stop) {
    return threads_common(role->threads, stop.station->threads);
}

static Term is_stuck(const Cast *cast, const Role *role) {
    Order *order = cast->order;
    Terms *terms = order->terms;
    Term stuck =
        term_and(terms, term_eq(terms, role->stop, term_constant(terms, (Wide)role->stops.count)),
                 stands_at(cast, role, (Instant){0}));
    for (size_t i = 0; i < role->stops.count; i++) {
        Stop stop = role->stops.items[i];
        Term path = value_in_thread(order, stop.station->event->at.place->path,
                                    threads_first(threads_of(role, stop)));
        Term lacks = terms->zero;
        VEC_EACH (holder, cast->roles)
            lacks = term_or(terms, lacks, lacks_arrival_of(cast, role, stop, holder));
        Term there = term_and(terms, term_eq(terms, role->stop, term_constant(terms, (Wide)i)),
                              term_rewrite(role->renamer, path));
        there = term_and(terms, there,
                         stands_at(cast, role, instant_after(order, stop.station->event)));
        stuck = term_or(terms, stuck, term_and(terms, there, lacks));
    }
    return stuck;
}

static const Stop *stop_in(const Role *role, Model *model) {
    size_t at = (size_t)model_value(model, role->stop);
    return at < role->stops.count ? &role->stops.items[at] : NULL;
}

static const char *awaited_text(Arena *arena, Stop stop, Wide generation) {
    const Channel *channel = stop.channel;
    if (channel->kind == CHANNEL_BLOCK)
        return "the block's barrier";
    Wide slot = wide_mod(generation, channel->depth), lap = wide_div(generation, channel->depth);
    if (!channel->storage)
        return arena_format(arena, "named barrier %s", wide_text(channel->first + slot).text);
    return arena_format(arena, "phase %s of the mbarrier %s[%s]", wide_text(lap).text,
                        storage_name(channel->storage),
                        wide_text(channel->first / MBARRIER_BITS + slot).text);
}

static Stall stall_of(const Cast *cast, const Role *role, Model *model, Term *pinned) {
    Order *order = cast->order;
    const Stop *stop = stop_in(role, model);
    ThreadSet threads = stop ? threads_of(role, *stop) : role->threads;
    Stall stall = {.first_thread = threads_first(threads), .threads = threads_count(threads)};
    if (!stop)
        return stall;
    stall.event = stop->station->event;
    stall.instance = (Instance){stall.event->at.place, NULL, role->renamer};
    stall.awaited =
        awaited_text(order->facts->arena, *stop,
                     model_value(model, term_rewrite(role->renamer, stop->station->generation)));
    Term thread = term_rewrite(role->renamer, kernel_thread(order->terms, order->kernel));
    *pinned =
        term_and(order->terms, *pinned,
                 term_eq(order->terms, thread, term_constant(order->terms, stall.first_thread)));
    return stall;
}

// Lanes that don't wait may go on without those that do, and bring what these lack.
static bool holds_whole_role(const Cast *cast, const Role *role, Model *model) {
    const Stop *stop = stop_in(role, model);
    VEC_EACH (channel, cast->order->channels) {
        VEC_EACH (station, (*channel)->stations) {
            if (stop && !threads_include(stop->station->threads,
                                         threads_common(role->threads, (*station)->threads)))
                return false;
        }
    }
    return true;
}

static Standstill tell(const Cast *cast, Term formula, Model *model) {
    Order *order = cast->order;
    Standstill standstill = {.fault = order->terms->one};
    bool is_sure = !order->kernel->may_synchronise;
    VEC_EACH (role, cast->roles) {
        const Stop *stop = stop_in(role, model);
        is_sure &= holds_whole_role(cast, role, model) && (!stop || stop->channel->arrivals.count);
        for (size_t i = 0; stop && i < cast->roles.count; i++) {
            const Role *holder = &cast->roles.items[i];
            bool is_plainer =
                !standstill.stall.event || (standstill.holder.event && !stop_in(holder, model));
            if (!is_plainer || !model_value(model, lacks_arrival_of(cast, role, *stop, holder)))
                continue;
            standstill.stall = stall_of(cast, role, model, &standstill.fault);
            standstill.holder = stall_of(cast, holder, model, &standstill.fault);
        }
    }
    Term pinned = order->terms->one;
    pin_to_model(order, formula, model, UINT32_MAX, &pinned);
    standstill.fault =
        term_and(order->terms, term_and(order->terms, standstill.fault, pinned), formula);
    Question question = {order->facts->given, standstill.fault, .first = standstill.stall.instance};
    standstill.answer = is_sure ? decide(order->facts, &question) : (Answer){ANSWER_UNKNOWN};
    if (standstill.answer.kind == ANSWER_SAFE || !is_sure)
        standstill.answer =
            (Answer){ANSWER_UNKNOWN, .reason = "its threads may wait for each other"};
    return standstill;
}

static bool all_pass_barriers(Order *order) {
    VEC_EACH (event, order->kernel->events) {
        if ((*event)->op == IR_OP_STORAGE_SYNC &&
            kernel_thread_feeds(
                order->terms, order->kernel,
                term_without(order->terms, (*event)->at.place->path, order->kernel->launched)))
            return false;
    }
    return true;
}

static Standstill search(const Cast *cast) {
    Order *order = cast->order;
    Facts *facts = order->facts;
    Terms *terms = order->terms;
    Term formula = terms->one, someone_waits = terms->zero;
    VEC_EACH (role, cast->roles) {
        formula = term_and(terms, formula, is_stuck(cast, role));
        someone_waits =
            term_or(terms, someone_waits,
                    term_lt(terms, role->stop, term_constant(terms, (Wide)role->stops.count)));
    }
    formula = term_and(terms, formula, someone_waits);
    Query query = {term_and(terms, facts->given, formula), .seeks_proof = true};
    Solution solution = prover_solve(facts->prover, &query);
    if (solution.kind == SOLUTION_FOUND) {
        VEC_EACH (size, facts->sizes)
            VEC_PUSH(facts->arena, query.minimise, *size);
        for (IrThread index = IR_BLOCK_X; index <= IR_BLOCK_Z; index++)
            VEC_PUSH(facts->arena, query.minimise, order->kernel->indices[index].value);
        VEC_EACH (role, cast->roles)
            VEC_PUSH(facts->arena, query.minimise, role->progress);
        query.seeks_proof = false;
        solution = prover_solve(facts->prover, &query);
    }
    if (solution.kind == SOLUTION_FOUND)
        return tell(cast, formula, solution.model);
    return (Standstill){{solution.kind == SOLUTION_NONE ? ANSWER_SAFE : ANSWER_UNKNOWN,
                         solution.step, .reason = solution.reason},
                        {order->handshake}};
}

static Standstill search_with(Order *order, unsigned width) {
    Cast cast = {order};
    cast_roles(&cast, width);
    if (cast.roles.count > MOST_ROLES)
        return (Standstill){{ANSWER_UNKNOWN, .reason = "its warps have too many roles"},
                            {order->handshake}};
    VEC_EACH (role, cast.roles)
        list_stops(&cast, role);
    Prover *prover = order->facts->prover;
    Spending spent = prover->spent;
    prover->spent = (Spending){0};
    Standstill standstill = search(&cast);
    prover->spent = spent;
    return standstill;
}

// To run a warp's lanes together is one legal schedule, and it passes the warp's own barriers.
Standstill search_standstill(Order *order) {
    if (!order->handshake)
        return (Standstill){0};
    if (order->doubt)
        return (Standstill){
            {ANSWER_UNKNOWN, .reason = order->doubt, .beyond_running = order->is_beyond_running},
            {order->doubted}};
    if (!all_pass_barriers(order))
        return (Standstill){{ANSWER_UNKNOWN, .reason = "some threads may skip the block's barrier"},
                            {order->handshake}};
    Standstill standstill = search_with(order, IR_CUDA_WARP_SIZE);
    if (standstill.answer.kind == ANSWER_UNKNOWN && !order->kernel->joins_lanes &&
        !order->kernel->syncs_warps)
        return search_with(order, 1);
    return standstill;
}
