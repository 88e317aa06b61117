// What a kernel's threads do together: barriers, all-reduces and shuffles.
#include "analyzer/check/facts/walk.h"

static void walk_sync(Walk *w, IrRef call) {
    Kernel *kernel = w->place.kernel;
    IrBarrier barrier = ir_barrier_of(w->place.function, call->call.args.items[0]);
    bool stops = kernel && barrier >= IR_BARRIER_BLOCK;
    note_modelled(w, call, stops ? ACT_ACCESS : ACT_ANY);
    if (!kernel)
        return;
    kernel->syncs_warps |= barrier == IR_BARRIER_WARP;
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
    if (stops) {
        RECORD(w, barriers, (Barrier){site_of(w, call), here(w)});
        w->phase = term_plus(w->terms, w->phase, 1);
    }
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
        w->place.kernel->syncs_warps = true;
    }
    for (size_t i = 0; i < n; i++) {
        IrType type = values.items[i]->type;
        Storage *storage =
            deliver(w, call, args.items[n + 2 + i], type, reduced_value(w, threads, type));
        storage->holds_shared_total |= !barrier.in_warp;
        bool is_register = storage->scope == IR_SCOPE_LOCAL ||
                           (storage->scope == IR_SCOPE_GLOBAL && storage->kernel);
        if (barrier.place &&
            !(is_register && storage->bits && term_is(storage->bits, stored_bits(type))))
            doubt(w, call, ACT_ACCESS, "TVM replaces the buffer of this result by a single cell");
    }
    return true;
}

static bool has_full_warps(Terms *terms, const Kernel *kernel) {
    return term_mod(terms, kernel_threads(terms, kernel),
                    term_constant(terms, kernel->warp_size)) == terms->zero;
}

// Whether a thread gets here only with all the others of its warp.
static bool warp_is_together(Walk *w) {
    Terms *terms = w->terms;
    const Kernel *kernel = w->place.kernel;
    if (!kernel || !has_full_warps(terms, kernel))
        return false;
    Term guards =
        term_and(terms, term_without(terms, w->place.path, kernel->launched), w->place.soft);
    if (guards->origins & ORIGIN_OPAQUE && guards->newest >= kernel->own_from)
        return false;
    if (!kernel_thread_feeds(terms, kernel, guards) || guards == w->warp_guards)
        return true;
    Term size = term_constant(terms, kernel->warp_size);
    Term first = term_mul(terms, term_div(terms, kernel_thread(terms, kernel), size), size);
    Term for_any = kernel_in_thread(terms, kernel, guards,
                                    term_add(terms, first, term_counter(terms, "lane", size)));
    Term known = term_and(terms, facts_at(w->facts, &w->place), guards);
    if (!for_any || prover_prove(w->facts->prover, known, for_any).kind != SOLUTION_NONE)
        return false;
    w->warp_guards = guards;
    return true;
}

static Term lane_value(Walk *w, IrRef call) {
    const Kernel *kernel = w->place.kernel;
    const char *reason = NULL;
    if (!kernel || !kernel->names[IR_THREAD_X] || kernel->warp_size != IR_CUDA_WARP_SIZE ||
        !warp_is_together(w))
        reason = "a whole warp of 32 threads may not make this call together";
    else if (call->call.args.items[0]->int_value &&
             !term_is(kernel->indices[IR_THREAD_X].extent, IR_CUDA_WARP_SIZE))
        reason = "this call takes threadIdx.x for the lane, and it may not be";
    if (!reason)
        return term_mod(w->terms, kernel_thread(w->terms, kernel),
                        term_constant(w->terms, IR_CUDA_WARP_SIZE));
    doubt(w, call, ACT_ANY, reason);
    return term_opaque(w->terms, (Interval){0, IR_CUDA_WARP_SIZE - 1});
}

// The thread whose value this one gets. Beyond its group of `width` lanes it gets its own, except
// that an xor may reach an earlier group.
static Term source_thread(Walk *w, IrOp op, Term by, Term width) {
    Terms *terms = w->terms;
    Term thread = kernel_thread(terms, w->place.kernel), own = term_mod(terms, thread, width);
    Term start = term_sub(terms, thread, own);
    if (op == IR_OP_WARP_SHUFFLE)
        return term_add(terms, start, term_mod(terms, by, width));
    if (op == IR_OP_WARP_SHUFFLE_UP)
        return term_choice(terms, term_le(terms, by, own), term_sub(terms, thread, by), thread);
    Term other = op == IR_OP_WARP_SHUFFLE_DOWN ? term_add(terms, thread, by)
                                               : term_bitwise(terms, TERM_BIT_XOR, thread, by);
    return term_choice(terms, term_lt(terms, other, term_add(terms, start, width)), other, thread);
}

static bool names_whole_warp(const Kernel *kernel, IrRef mask, Term value) {
    return ir_is_call(mask, IR_OP_WARP_ACTIVEMASK) ||
           (kernel->warp_size == IR_CUDA_WARP_SIZE &&
            (term_is(value, UINT32_MAX) || term_is(value, -1)));
}

// Back ends other than NVIDIA's ignore the width, and the hardware drops a distance's high bits.
static bool has_one_meaning(const Walk *w, IrOp op, Term by, Term width) {
    Wide size = w->place.kernel->warp_size;
    IrTarget target = ir_target(w->place.function);
    return (target == IR_TARGET_NONE || ir_target_is_nvidia(target)) &&
           size % width->constant == 0 &&
           (op == IR_OP_WARP_SHUFFLE || (by->range.lo >= 0 && by->range.hi < size));
}

// What is promised of a thread's own loads is not known of another's.
static bool is_alike_in_lanes(Walk *w, Term value) {
    TermSet parts = {0};
    term_gather(w->arena, &parts, value);
    VEC_EACH (part, parts.list) {
        if ((*part)->kind == TERM_APPLY && kernel_thread_feeds(w->terms, w->place.kernel, *part))
            return false;
    }
    return true;
}

// (mask, value, lane or distance, width, warp size)
static Term shuffled_value(Walk *w, IrRef call, bool together) {
    Terms *terms = w->terms;
    const IrRef *args = call->call.args.items;
    const Kernel *kernel = w->place.kernel;
    Term mask = value_of(w, args[0]);
    use_value(w, mask);
    Term value = value_of(w, args[1]), by = steering_value(w, args[2]),
         width = steering_value(w, args[3]);
    use_value(w, by);
    value_of(w, args[4]);
    if (kernel && width->range.hi > kernel->warp_size)
        doubt(w, call, ACT_LOAD, "a shuffle may be wider than the target's warp");
    if (!kernel || !term_is_constant(width) || width->constant < 1 ||
        !ir_type_equal(call->type, args[1]->type))
        return unknown_value(w, call->type);
    Term source = source_thread(w, call->call.op, by, width);
    if (together && !((value->origins | source->origins) & ORIGIN_OPAQUE) &&
        names_whole_warp(kernel, args[0], mask) && has_one_meaning(w, call->call.op, by, width) &&
        is_alike_in_lanes(w, value)) {
        Term exact = kernel_in_thread(terms, kernel, settle(w, value, false), source);
        if (exact && !(exact->origins & ORIGIN_OPAQUE))
            return exact;
    }
    // The last operand stands for all that the other thread's value may depend on.
    Term operands[] = {value, source, w->place.path, term_opaque(terms, (Interval){0, INT64_MAX})};
    Symbol symbol = {SYMBOL_SHUFFLE, (uint32_t)w->facts->kernels.count - 1, .result = call->type};
    return symbol_apply(terms, symbol, NULL, ORIGIN_OPAQUE, operands, COUNT_OF(operands));
}

static Term warp_value(Walk *w, IrRef call) {
    note_modelled(w, call, ACT_ANY);
    if (call->call.op == IR_OP_WARP_ACTIVEMASK)
        return unknown_value(w, call->type);
    if (call->call.op == IR_OP_WARP_LANE)
        return lane_value(w, call);
    bool together = warp_is_together(w);
    if (w->place.kernel && !w->quiet && !together)
        VEC_PUSH(w->arena, w->facts->partial_shuffles, (Spot){site_of(w, call), here(w)});
    return shuffled_value(w, call, together);
}

// Whether each thread that gets here is among the low lanes that the mask names.
static bool mask_names_callers(Walk *w, uint32_t mask) {
    Terms *terms = w->terms;
    if (mask == UINT32_MAX)
        return true;
    Term lane = term_mod(terms, kernel_thread(terms, w->place.kernel), term_constant(terms, 32));
    Term named = term_lt(terms, lane, term_constant(terms, __builtin_ctz(~mask)));
    return prover_prove(w->facts->prover, facts_at(w->facts, &w->place), named).kind ==
           SOLUTION_NONE;
}

// (mask, value, lane or distance, width, warp size)
static void doubt_shuffle(Walk *w, IrRef call) {
    int64_t mask = 0, width = 0;
    if (ir_as_int(call->call.args.items[3], &width) && width > 0 && width & (width - 1))
        doubt(w, call, ACT_LOAD, "the width of a shuffle is no power of two");
    IrTarget target = ir_target(w->place.function);
    if ((target == IR_TARGET_NONE || ir_target_is_nvidia(target)) &&
        ir_as_int(call->call.args.items[0], &mask) && !mask_names_callers(w, (uint32_t)mask))
        doubt(w, call, ACT_LOAD, "the mask of a shuffle may leave out a lane that makes it");
}

Term collective_value(Walk *w, IrRef call) {
    if (w->place.kernel && call->call.op >= IR_OP_WARP_SHUFFLE &&
        call->call.op <= IR_OP_WARP_SHUFFLE_XOR)
        doubt_shuffle(w, call);
    if (call->call.op == IR_OP_STORAGE_SYNC)
        walk_sync(w, call);
    else if (call->call.op != IR_OP_THREAD_ALLREDUCE)
        return warp_value(w, call);
    else if (!walk_allreduce(w, call))
        return NULL;
    return unknown_value(w, call->type);
}
