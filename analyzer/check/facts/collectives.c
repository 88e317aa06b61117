// What a kernel's threads do together: barriers, all-reduces and shuffles.
#include "analyzer/check/facts/walk.h"

#include <string.h>

static void note_barrier(Walk *w, IrRef call) {
    if (w->place.kernel && !w->quiet)
        VEC_PUSH(w->arena, w->facts->barriers, (Spot){site_of(w, call), here(w), call});
}

static void walk_sync(Walk *w, IrRef call) {
    IrRef scope = call->call.args.items[0];
    const char *name = scope->kind == IR_STRING ? scope->string : "warp";
    bool warp = strcmp(name, "warp") == 0, grid = strcmp(name, "global") == 0;
    if (!w->place.kernel)
        return;
    w->place.kernel->may_synchronise |= warp || grid;
    w->place.kernel->may_order_blocks |= grid;
    if (!warp) {
        note_barrier(w, call);
        w->phase = term_plus(w->terms, w->phase, 1);
    }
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
        bool reduced = false;
        IR_EACH (thread, threads)
            reduced |= value_of(w, thread) == kernel->indices[index].value;
        if (!reduced)
            VEC_PUSH(w->arena, group, kernel->indices[index].value);
    }
    VEC_PUSH(w->arena, group, lane_of(w, type));
    Symbol symbol = {SYMBOL_UNKNOWN, ++w->symbol_count, .result = type};
    return symbol_apply(w->terms, symbol, NULL, ORIGIN_OPAQUE, group.items, group.count);
}

static void deliver(Walk *w, IrRef call, IrRef destination, IrType type, Term value) {
    Pointer pointer =
        destination->kind == IR_LOAD ? element_address(w, destination) : pointer_of(w, destination);
    Term lane = lane_of(w, type);
    unsigned width = ir_type_storage_bits(type);
    Access write = {site_of(w, call),
                    destination->kind == IR_LOAD ? destination : call,
                    .storage = pointer.storage,
                    .address = term_combine(w->terms, pointer.offset, 1, lane, width),
                    .width = width,
                    .value = value,
                    .lane = lane,
                    .writes = true};
    touch(w, write);
    note_store(w, &write, type);
}

// tvm_thread_allreduce(n, n values, condition, n destinations, threads...)
static bool walk_allreduce(Walk *w, IrRef call) {
    IrList args = call->call.args;
    int64_t count = 0;
    if (!ir_as_int(args.items[0], &count) || count < 1 || (size_t)count > (args.count - 2) / 2)
        return false;
    size_t n = (size_t)count;
    Scope scope = scope_open(w);
    guard(w, term_truth(w->terms, steering_value(w, args.items[n + 1])));
    for (size_t i = 0; i < n; i++)
        value_of(w, args.items[1 + i]);
    scope_close(w, &scope);
    note_barrier(w, call);
    if (w->place.kernel)
        w->place.kernel->may_synchronise = true;
    IrList threads = {args.items + 2 * n + 2, args.count - 2 * n - 2};
    for (size_t i = 0; i < n; i++) {
        IrType type = args.items[1 + i]->type;
        deliver(w, call, args.items[n + 2 + i], type, reduced_value(w, threads, type));
    }
    return true;
}

static bool has_full_warps(Terms *terms, const Kernel *kernel) {
    Term threads = terms->one;
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++)
        threads = term_mul(terms, threads, kernel->indices[index].extent);
    return term_mod(terms, threads, term_constant(terms, WARP_SIZE)) == terms->zero;
}

static bool all_threads_get_here(Walk *w, const Kernel *kernel) {
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++) {
        Term guards = term_without(w->terms, w->place.path, kernel->launched);
        if (term_mentions_any(w->terms, guards, kernel->indices[index].digits))
            return false;
    }
    return true;
}

// tvm_warp_shuffle(mask, value, lane, width, warp size), and _down with a distance for the lane.
static Term shuffled_value(Walk *w, IrRef call) {
    Terms *terms = w->terms;
    const IrRef *args = call->call.args.items;
    const Kernel *kernel = w->place.kernel;
    use_value(w, value_of(w, args[0]));
    Term value = value_of(w, args[1]), lane = steering_value(w, args[2]),
         width = steering_value(w, args[3]);
    use_value(w, lane);
    if (!kernel || !term_is_constant(width) || width->constant < 1 ||
        !ir_type_equal(call->type, args[1]->type))
        return unknown_value(w, call->type);
    Term thread = kernel_thread(terms, kernel), own = term_mod(terms, thread, width);
    Term source = call->call.op == IR_OP_WARP_SHUFFLE
                      ? term_add(terms, term_sub(terms, thread, own), term_mod(terms, lane, width))
                      : term_choice(terms, term_lt(terms, term_add(terms, own, lane), width),
                                    term_add(terms, thread, lane), thread);
    // The last operand stands for all that the other thread's value may depend on.
    Term operands[] = {value, source, w->place.path, term_opaque(terms, (Interval){0, INT64_MAX})};
    Symbol symbol = {SYMBOL_SHUFFLE, (uint32_t)w->facts->kernels.count - 1, .result = call->type};
    return symbol_apply(terms, symbol, NULL, ORIGIN_OPAQUE, operands, COUNT_OF(operands));
}

static Term warp_value(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    if (op != IR_OP_WARP_ACTIVEMASK && w->place.kernel && !w->quiet &&
        !(has_full_warps(w->terms, w->place.kernel) && all_threads_get_here(w, w->place.kernel)))
        VEC_PUSH(w->arena, w->facts->partial_shuffles, (Spot){site_of(w, call), here(w), call});
    if (op == IR_OP_WARP_SHUFFLE || op == IR_OP_WARP_SHUFFLE_DOWN)
        return shuffled_value(w, call);
    IR_EACH (argument, call->call.args)
        value_of(w, argument);
    return unknown_value(w, call->type);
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
