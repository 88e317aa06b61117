// Intrinsics, and calls of the module's own functions, which are walked where they are called.
#include "analyzer/check/facts/walk.h"

#include <string.h>

enum { DEEPEST_CALL = 32 };

static Term reinterpreted(Walk *w, IrRef call, IrRef operand) {
    Term value = value_of(w, operand);
    IrType from = operand->type, to = call->type;
    if (from.lanes != to.lanes || from.bits != to.bits || from.code == IR_HANDLE)
        return unknown_value(w, to);
    return term_wrap(w->terms, value, interval_of_type(to));
}

static Term active_lanes(Walk *w, IrRef call, const IrRef *args) {
    Term base = value_of(w, args[0]), limit = value_of(w, args[1]);
    return term_lt(w->terms, term_add(w->terms, base, lane_of(w, call->type)), limit);
}

static Term value_call(Walk *w, IrRef call) {
    const IrRef *args = call->call.args.items;
    switch (call->call.op) {
    case IR_OP_IF_THEN_ELSE: return branch_value(w, args[0], args[1], args[2], true);
    case IR_OP_LIKELY: return value_of(w, args[0]);
    case IR_OP_REINTERPRET: return reinterpreted(w, call, args[0]);
    case IR_OP_VSCALE: return vscale_of(w);
    case IR_OP_GET_ACTIVE_LANE_MASK: return active_lanes(w, call, args);
    case IR_OP_UNDEF:
    case IR_OP_TYPE_ANNOTATION: return unknown_value(w, call->type);
    default: return operation_value(w, call, call->call.op, args, call->call.args.count);
    }
}

static bool may_enter(const Walk *w, IrRef callee) {
    IR_EACH (caller, w->callers) {
        if (caller == callee)
            return false;
    }
    return w->callers.count < DEEPEST_CALL;
}

static Meaning argument_for(Walk *w, IrRef param, IrRef argument) {
    if (param->kind == IR_BUFFER || param->type.code == IR_HANDLE)
        return (Meaning){.pointer = pointer_of(w, argument)};
    Term value = value_of(w, argument);
    if (!ir_type_equal(param->type, argument->type))
        value = is_integral(param->type) && is_integral(argument->type)
                    ? term_wrap(w->terms, settle(w, value, false), interval_of_type(param->type))
                    : unknown_value(w, param->type);
    return (Meaning){.term = value};
}

// A buffer that gets a whole tensor takes its sizes from it.
static void pass_buffer(Walk *w, IrRef param, Pointer pointer) {
    give_meaning(w, param->buffer.data, (Meaning){.pointer = pointer});
    const View *whole = pointer.offset == w->terms->zero ? pointer.storage->view : NULL;
    IrList shape = param->buffer.shape;
    for (size_t i = 0; whole && whole->buffer->buffer.shape.count == shape.count && i < shape.count;
         i++) {
        if (shape.items[i]->kind == IR_VAR && !look_up(w, shape.items[i]) && whole->shape[i] &&
            ir_type_equal(whole->buffer->type, param->type))
            define_value(w, shape.items[i], NULL, whole->shape[i], false);
    }
}

static void pass_arguments(Walk *w, IrList params, IrList arguments) {
    Meaning *meanings = ARENA_ARRAY(w->arena, Meaning, params.count);
    for (size_t i = 0; i < params.count; i++)
        meanings[i] = argument_for(w, params.items[i], arguments.items[i]);
    for (size_t i = params.count; i < arguments.count; i++)
        value_of(w, arguments.items[i]);
    for (size_t i = 0; i < params.count; i++) {
        IrRef param = params.items[i];
        if (meanings[i].term)
            define_value(w, param, NULL, meanings[i].term, false);
        else if (param->kind == IR_VAR)
            give_meaning(w, param, meanings[i]);
    }
    for (size_t i = 0; i < params.count; i++) {
        if (params.items[i]->kind == IR_BUFFER)
            pass_buffer(w, params.items[i], meanings[i].pointer);
    }
}

// All of a kernel's threads get the same pointers, whatever scope the host gave them.
static void share_arguments(Walk *w, IrRef kernel) {
    IR_EACH (param, kernel->function.params) {
        Storage *storage =
            look_up(w, param->kind == IR_BUFFER ? param->buffer.data : param)->pointer.storage;
        if (storage && storage->scope == IR_SCOPE_LOCAL && !w->place.kernel)
            storage->scope = IR_SCOPE_GLOBAL;
    }
}

static void walk_callee(Walk *w, IrRef callee, IrList arguments) {
    Scope scope = scope_open(w);
    size_t exits = w->exits.count;
    pass_arguments(w, callee->function.params, arguments);
    if (ir_is_device_kernel(callee))
        share_arguments(w, callee);
    w->place.function = callee;
    facts_verdicts(w->facts, callee);
    if (!ir_is_device_kernel(callee) && ir_lookup(callee->function.attrs, "global_symbol"))
        facts_assume(w->facts, &w->place, "only this module calls it");
    VEC_PUSH(w->arena, w->callers, callee);
    Term phase = w->phase;
    walk_statement(w, callee->function.body);
    if (w->phase != phase && w->exits.count > exits) // a return may have skipped a barrier
        w->phase = term_add(w->terms, phase, term_opaque(w->terms, (Interval){0, WIDE_INFINITY}));
    w->callers.count--;
    w->exits.count = exits;
    scope_close(w, &scope);
}

static void note_barrier(Walk *w, IrRef call) {
    if (w->place.kernel && !w->quiet)
        VEC_PUSH(w->arena, w->facts->barriers, (Spot){site_of(w, call), here(w)});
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

// False if the call is not modelled.
static bool walk_effect(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    IrList arguments = {0};
    IrRef callee = ir_callee(w->facts->module, call, &arguments);
    if (callee && !may_enter(w, callee)) {
        leave_open(w, RULE_OUT_OF_BOUNDS, call, "a recursive call is not followed");
        return false;
    }
    if (callee) {
        walk_callee(w, callee, arguments);
    } else if (op == IR_OP_ASSUME) {
        walk_assumption(w, call->call.args.items[0]);
    } else if (op == IR_OP_STORAGE_SYNC) {
        walk_sync(w, call);
    } else if (op >= IR_OP_WARP_ACTIVEMASK && op <= IR_OP_WARP_SHUFFLE_XOR) {
        IR_EACH (argument, call->call.args)
            value_of(w, argument);
    } else {
        return op == IR_OP_THREAD_ALLREDUCE ? walk_allreduce(w, call) : walk_tile_call(w, call);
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

static Term effect_value(Walk *w, IrRef call) {
    if (call->call.op == IR_OP_THREAD_INVARIANT)
        return value_of(w, call->call.args.items[0]);
    IrOp op = call->call.op;
    if (op >= IR_OP_WARP_SHUFFLE && op <= IR_OP_WARP_SHUFFLE_XOR && w->place.kernel && !w->quiet &&
        !has_full_warps(w->terms, w->place.kernel))
        VEC_PUSH(w->arena, w->facts->partial_shuffles, (Spot){site_of(w, call), here(w)});
    bool shuffles = call->call.op == IR_OP_WARP_SHUFFLE || call->call.op == IR_OP_WARP_SHUFFLE_DOWN;
    Term value = shuffles               ? shuffled_value(w, call)
                 : walk_effect(w, call) ? unknown_value(w, call->type)
                                        : foreign_value(w, call);
    w->by_lanes = true;
    w->moment++;
    return value;
}

Term call_value(Walk *w, IrRef call) {
    const IrOpInfo *info = ir_op_info(call->call.op);
    IrList args = call->call.args;
    if (args.count < info->fewest || (info->most != IR_ANY_ARITY && args.count > info->most) ||
        info->op_class < IR_CLASS_MATH)
        return unmodelled_value(w, call, args, "a call has the wrong number of arguments");
    if (info->op_class == IR_CLASS_EFFECT)
        return effect_value(w, call);
    if (info->op_class != IR_CLASS_POINTER)
        return value_call(w, call);
    if (call->call.op == IR_OP_ISNULLPTR)
        pointer_of(w, args.items[0]);
    else
        pointer_of(w, call).storage->escaped = true;
    return unknown_value(w, call->type);
}
