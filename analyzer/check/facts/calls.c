// Calls: the pure intrinsics, and which file takes each of the others.
#include "analyzer/check/facts/walk.h"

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

// NULL if the call is not modelled.
static Term modelled_effect(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    if (op == IR_OP_STORAGE_SYNC || op == IR_OP_THREAD_ALLREDUCE ||
        (op >= IR_OP_WARP_ACTIVEMASK && op <= IR_OP_WARP_SHUFFLE_XOR))
        return collective_value(w, call);
    if (op == IR_OP_ASSUME)
        walk_assumption(w, call->call.args.items[0]);
    else if (!walk_module_call(w, call))
        return NULL;
    return unknown_value(w, call->type);
}

static Term effect_value(Walk *w, IrRef call) {
    note_modelled(w, call, ACT_ANY);
    if (call->call.op == IR_OP_THREAD_INVARIANT)
        return value_of(w, call->call.args.items[0]);
    Term value = modelled_effect(w, call);
    if (!value)
        value = foreign_value(w, call);
    w->by_lanes = true;
    w->moment++;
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
    if (info->op_class != IR_CLASS_POINTER)
        return value_call(w, call);
    if (call->call.op == IR_OP_ISNULLPTR) {
        pointer_of(w, args.items[0]);
        note_modelled(w, call, ACT_ANY);
    } else {
        pointer_of(w, call).storage->escaped = true;
    }
    return unknown_value(w, call->type);
}
