// What a kernel's threads do together: barriers and all-reduces.
#include "analyzer/check/facts/walk.h"
#include "analyzer/prove/enumerate.h"

// The hardware lets warps meet at barriers that stand in different places, as roles do.
static bool may_meet_other_role(Walk *w) {
    const Kernel *kernel = w->place.kernel;
    if (!kernel->has_handshakes || !kernel_thread_feeds(w->terms, kernel, w->place.path))
        return false;
    VEC_EACH (other, w->facts->barriers) {
        Term own = conjuncts_on(w->terms, kernel_thread(w->terms, kernel), other->place->path);
        if (other->place->kernel == kernel &&
            ranges_prove(w->facts->prover, w->place.path, term_not(w->terms, own)))
            return true;
    }
    return false;
}

void walk_block_barrier(Walk *w, IrRef call, BarrierSpan span) {
    if (!w->quiet && may_meet_other_role(w)) {
        w->place.kernel->roles_meet = w->place.kernel->may_synchronise = true;
        doubt(w, call, ACT_BARRIER,
              "roles that meet at barriers in different places are not modelled");
    }
    SyncEvent event = {IR_OP_STORAGE_SYNC, site_of(w, call), next_instant(w), .mode = (int)span};
    RECORD(w, barriers, (Barrier){event.site, event.at.place});
    if (!w->quiet)
        VEC_PUSH(w->arena, w->place.kernel->events, arena_copy(w->arena, &event, sizeof event));
    w->phase = term_plus(w->terms, w->phase, 1);
}

// It proves nothing, but between two roles it may be a link of the chain that orders them.
static void walk_warp_sync(Walk *w, IrRef call) {
    Kernel *kernel = w->place.kernel;
    kernel->syncs_warps = true;
    if (!kernel->has_handshakes || !warp_is_together(w)) {
        kernel->hides_warp_syncs = true;
    } else if (!w->quiet) {
        SyncEvent event = {IR_OP_MEET, site_of(w, call), next_instant(w), IR_MEETING_WARP,
                           .address = term_constant(w->terms, MAY_ORDER_WARP)};
        VEC_PUSH(w->arena, kernel->events, arena_copy(w->arena, &event, sizeof event));
    }
}

static void walk_sync(Walk *w, IrRef call) {
    Kernel *kernel = w->place.kernel;
    IrBarrier barrier = ir_barrier_of(w->place.function, call->call.args.items[0]);
    bool stops = kernel && barrier >= IR_BARRIER_BLOCK;
    note_modelled(w, call, stops ? ACT_ACCESS : ACT_ANY);
    if (!kernel)
        return;
    if (barrier == IR_BARRIER_WARP)
        walk_warp_sync(w, call);
    kernel->has_void_barrier |= barrier == IR_BARRIER_NOTHING;
    kernel->may_synchronise |= barrier == IR_BARRIER_GRID ||
                               (barrier == IR_BARRIER_WARP &&
                                ir_warp_barrier_may_stop_block(ir_target(w->place.function)));
    kernel->may_order_blocks |= barrier == IR_BARRIER_GRID;
    if (stops && w->place.soft != w->terms->one)
        doubt(w, call, ACT_BARRIER, "a barrier in an arm of a Select may or may not run");
    if (barrier == IR_BARRIER_WARP &&
        ir_warp_barrier_may_stop_block(ir_target(w->place.function)) &&
        differs_by_thread(w, term_without(w->terms, w->place.path, kernel->launched)))
        doubt(w, call, ACT_BARRIER, "a warp's barrier may wait for threads that skip it");
    if (barrier == IR_BARRIER_GRID && (differs_by_block(w) || w->place.staying != w->terms->one))
        doubt(w, call, ACT_BARRIER, "some threads of the grid may not come to its barrier");
    if (stops)
        walk_block_barrier(w, call,
                           barrier == IR_BARRIER_GRID &&
                                   ir_barriers_order_global(ir_target(w->place.function))
                               ? BARRIER_OF_GRID
                               : BARRIER_OF_BLOCK);
}

static bool is_reduced_over(Walk *w, IrList threads, IrThread index) {
    bool reduced = false;
    IR_EACH (thread, threads)
        reduced |= value_of(w, thread) == w->place.kernel->indices[index].value;
    return reduced;
}

// Shuffles can do it if the threads of a group are neighbours within one warp.
static Barrier allreduce_barrier(Walk *w, IrRef call, IrList values, IrList threads) {
    Barrier barrier = {site_of(w, call), here(w)};
    Term count = w->terms->one;
    bool neighbours = true;
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++) {
        const Counter *counter = &w->place.kernel->indices[index];
        bool reduced = counter->digits.count && is_reduced_over(w, threads, index);
        neighbours &= !reduced || !barrier.groups.count;
        count = reduced ? term_mul(w->terms, count, counter->extent) : count;
        for (size_t i = 0; !reduced && i < counter->digits.count; i++)
            VEC_PUSH(w->arena, barrier.groups, counter->digits.items[i]);
    }
    IrReduceGroup group = {(int64_t)wide_min(wide_max(count->range.lo, 0), INT64_MAX),
                           term_is_constant(count), neighbours};
    IrAllreduce kind = ir_allreduce_of(w->place.function, group, values);
    barrier.in_warp = kind == IR_ALLREDUCE_SHUFFLES;
    barrier.may_be_in_warp = kind != IR_ALLREDUCE_BARRIERS;
    return barrier;
}

// The threads of a group all receive one result, which the threads that are reduced over don't
// tell apart.
static Term reduced_value(Walk *w, IrList threads, IrType type) {
    const Kernel *kernel = w->place.kernel;
    if (!kernel)
        return unknown_value(w, type);
    TermVec group = {0};
    VEC_PUSH(w->arena, group, w->place.loop ? w->place.loop->instance : w->terms->zero);
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++) {
        if (!is_reduced_over(w, threads, index))
            VEC_PUSH(w->arena, group, kernel->indices[index].value);
    }
    VEC_PUSH(w->arena, group, lane_of(w, type));
    Symbol symbol = {SYMBOL_UNKNOWN, ++w->symbol_count, .result = type};
    return symbol_apply(w->terms, symbol, NULL, ORIGIN_OPAQUE, group.items, group.count);
}

static Storage *deliver(Walk *w, IrRef call, IrRef destination, IrType type, Term value) {
    Pointer pointer =
        destination->kind == IR_LOAD ? element_address(w, destination) : pointer_of(w, destination);
    Term lane = lane_of(w, type);
    unsigned width = ir_type_storage_bits(type);
    Access write = {site_of(w, destination->kind == IR_LOAD ? destination : call),
                    .storage = pointer.storage,
                    .address = term_combine(w->terms, pointer.offset, 1, lane, width),
                    .width = width,
                    .value = value,
                    .lane = lane,
                    .writes = true};
    touch(w, write);
    note_store(w, &write, type);
    return pointer.storage;
}

// tvm_thread_allreduce(n, n values, condition, n destinations, threads...)
static bool walk_allreduce(Walk *w, IrRef call) {
    IrList args = call->call.args;
    int64_t count = 0;
    if (!ir_as_int(args.items[0], &count) || count < 1 || (size_t)count > (args.count - 2) / 2)
        return false;
    size_t n = (size_t)count;
    Scope scope = scope_open(w);
    Term takes_part = term_truth(w->terms, steering_value(w, args.items[n + 1]));
    w->place.soft = term_and(w->terms, w->place.soft, takes_part); // TVM makes a Select of it
    for (size_t i = 0; i < n; i++)
        value_of(w, args.items[1 + i]);
    scope_close(w, &scope);
    IrList values = {args.items + 1, n}, threads = {args.items + 2 * n + 2, args.count - 2 * n - 2};
    Barrier barrier = w->place.kernel ? allreduce_barrier(w, call, values, threads) : (Barrier){0};
    note_modelled(w, call, barrier.place ? ACT_ACCESS : 0);
    if (barrier.place) {
        RECORD(w, barriers, barrier);
        w->place.kernel->may_synchronise |= !barrier.in_warp;
        w->place.kernel->syncs_warps = w->place.kernel->hides_warp_syncs = true;
    }
    for (size_t i = 0; i < n; i++) {
        IrType type = values.items[i]->type;
        Storage *storage =
            deliver(w, call, args.items[n + 2 + i], type, reduced_value(w, threads, type));
        storage->holds_total = true;
        storage->holds_shared_total |= !barrier.in_warp;
        bool is_register = storage->scope == IR_SCOPE_LOCAL ||
                           (storage->scope == IR_SCOPE_GLOBAL && storage->kernel);
        if (barrier.place &&
            !(is_register && storage->bits && term_is(storage->bits, stored_bits(type))))
            doubt(w, call, ACT_ACCESS, "TVM replaces the buffer of this result by a single cell");
    }
    return true;
}

Term collective_value(Walk *w, IrRef call) {
    if (call->call.op == IR_OP_STORAGE_SYNC)
        walk_sync(w, call);
    else if (call->call.op != IR_OP_THREAD_ALLREDUCE)
        return warp_value(w, call);
    else if (!walk_allreduce(w, call))
        return NULL;
    return unknown_value(w, call->type);
}
