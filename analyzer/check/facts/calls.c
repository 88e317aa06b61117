// Calls: the pure intrinsics, and which file takes each of the others.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"

static Term reinterpreted(Walk *w, IrRef call, IrRef operand) {
    Term value = value_of(w, operand);
    IrType from = operand->type, to = call->type;
    if (from.lanes != to.lanes || from.bits != to.bits || from.code == IR_HANDLE)
        return unknown_value(w, to);
    // C takes a whole byte for a bool.
    return to.code == IR_BOOL ? value : term_wrap(w->terms, value, interval_of_type(to));
}

static Term active_lanes(Walk *w, IrRef call, const IrRef *args) {
    Term base = value_of(w, args[0]), limit = value_of(w, args[1]);
    doubt_mask_bounds(w, call, base, limit);
    return term_lt(w->terms, term_add(w->terms, base, lane_of(w, call->type)), limit);
}

static Term value_call(Walk *w, IrRef call) {
    const IrRef *args = call->call.args.items;
    switch (call->call.op) {
    case IR_OP_IF_THEN_ELSE: return branch_value(w, args[0], args[1], args[2], true);
    case IR_OP_LIKELY: doubt_likely_cuts(w, args[0]); return value_of(w, args[0]);
    case IR_OP_REINTERPRET: return reinterpreted(w, call, args[0]);
    case IR_OP_GPU_SCALAR: return gpu_scalar_value(w, call);
    case IR_OP_VSCALE: return vscale_of(w);
    case IR_OP_GET_ACTIVE_LANE_MASK: return active_lanes(w, call, args);
    case IR_OP_UNDEF:
    case IR_OP_TYPE_ANNOTATION: return unknown_value(w, call->type);
    default: return operation_value(w, call, call->call.op, args, call->call.args.count);
    }
}

static Term marked_uniform(Walk *w, IrRef call) {
    Term value = value_of(w, call->call.args.items[0]);
    RECORD(w, uniforms, (Operand){site_of(w, call), here(w), settle(w, value, false)});
    return value;
}

// NULL if the call has no effect of its own that is modelled.
static Term primitive_value(Walk *w, IrRef call) {
    IrList args = call->call.args;
    switch (call->call.op) {
    case IR_OP_THREAD_INVARIANT: return marked_uniform(w, call);
    case IR_OP_ASSUME: walk_assumption(w, args.items[0]); break;
    case IR_OP_ATOMIC:
    case IR_OP_EXCHANGE: walk_atomic(w, call); break;
    case IR_OP_RELEASE: release(w, call, args.items[0]); break;
    case IR_OP_TRAP: walk_trap(w); break;
    case IR_OP_CLUSTER_RANK: return w->place.kernel ? cluster_rank(w, args) : NULL;
    case IR_OP_CANCEL: return w->place.kernel ? cancelled_cluster(w, call) : NULL;
    case IR_OP_THREAD_RANK:
        return w->place.kernel ? kernel_thread(w->terms, w->place.kernel) : NULL;
    default:
        if (walk_module_call(w, call))
            break;
        if (call->call.op != IR_OP_UNMODELLED || !(ir_call_traits(call) & IR_TRAIT_PURE))
            return NULL;
        IR_EACH (operand, args)
            value_of(w, operand);
    }
    return unknown_value(w, call->type);
}

static bool is_collective(IrOp op) {
    return op == IR_OP_STORAGE_SYNC || op == IR_OP_THREAD_ALLREDUCE || op == IR_OP_WARP_LANE ||
           (op >= IR_OP_WARP_ACTIVEMASK && op <= IR_OP_WARP_SHUFFLE_XOR);
}

static Term effect_value(Walk *w, IrRef call) {
    size_t accesses = w->facts->accesses.count;
    if (w->place.kernel && is_collective(call->call.op) && call->call.op != IR_OP_STORAGE_SYNC)
        w->place.kernel->joins_lanes = true;
    bool is_event = walk_event(w, call);
    Term value = is_event                       ? w->terms->zero
                 : is_collective(call->call.op) ? collective_value(w, call)
                                                : primitive_value(w, call);
    if (value && !is_event && !is_collective(call->call.op))
        note_modelled(w, call, ACT_ANY);
    if (!value)
        value = foreign_value(w, call);
    note_call_in_lanes(w, call, accesses);
    w->moment += call->call.op != IR_OP_THREAD_INVARIANT;
    return value;
}

Term call_value(Walk *w, IrRef call) {
    const IrOpInfo *info = ir_op_info(call->call.op);
    IrList args = call->call.args;
    if (args.count < info->fewest || (info->most != IR_ANY_ARITY && args.count > info->most) ||
        info->op_class < IR_CLASS_MATH)
        return foreign_node_value(w, call);
    if (info->op_class == IR_CLASS_EFFECT)
        return effect_value(w, call);
    if (info->op_class != IR_CLASS_POINTER) {
        Term value = value_call(w, call);
        note_call_in_lanes(w, call, w->facts->accesses.count);
        return value;
    }
    if (call->call.op == IR_OP_ISNULLPTR)
        return null_test_value(w, call);
    if (call->call.op == IR_OP_OFFSET) {
        note_modelled(w, call, ACT_ANY);
        return term_div(w->terms, pointer_of(w, args.items[0]).offset, term_constant(w->terms, 8));
    }
    pointer_of(w, call).storage->escaped = true;
    return unknown_value(w, call->type);
}
