// bad-call: the number and the types of the arguments of known intrinsics and of functions.
#include "analyzer/check/syntax/typing.h"
#include "ir/query.h"

static void require_argument(Typing *typing, IrRef call, size_t position, bool holds,
                             const char *needed) {
    REQUIRE(typing, RULE_BAD_CALL, holds, "has argument %zu of type %s, where %s is needed",
            position + 1, TYPE_NAME(call->call.args.items[position]), needed);
}

static void require_like_result(Typing *typing, IrRef call, size_t position) {
    IrType type = call->call.args.items[position]->type;
    if (!ir_type_equal(type, call->type) && !(is_opaque(type) && is_opaque(call->type)))
        require_argument(typing, call, position, false, TYPE_NAME(call));
}

static bool is_real(IrType type) {
    return ir_type_is_float(type) || type.code == IR_CUSTOM;
}

static bool is_literal(IrRef node) {
    return node->kind == IR_INT_IMM || node->kind == IR_FLOAT_IMM;
}

// TVM's front end leaves the literal of `pow(x, 2)` as it is, and C converts it.
static void check_math(Typing *typing, IrRef call) {
    REQUIRE(typing, RULE_BAD_CALL, is_real(call->type), "computes in %s, where a float is needed",
            TYPE_NAME(call));
    for (size_t i = 0; i < call->call.args.count; i++) {
        if (!is_literal(call->call.args.items[i]))
            require_like_result(typing, call, i);
    }
}

static void check_bits(Typing *typing, IrRef call) {
    for (size_t i = 0; i < call->call.args.count; i++) {
        IrType type = call->call.args.items[i]->type;
        require_argument(typing, call, i, is_integral(type), "an integer");
        if (!same_lanes(type, call->type))
            require_like_result(typing, call, i);
    }
}

// Pointers, bool and the types narrower than a byte have more than one accepted width.
static void check_reinterpret(Typing *typing, IrRef call, IrRef value) {
    IrType from = value->type, to = call->type;
    if (!is_opaque(from) && !is_opaque(to) && from.bits >= 8 && to.bits >= 8)
        REQUIRE(typing, RULE_BAD_CALL, from.bits * from.lanes == to.bits * to.lanes,
                "turns %s into %s, which has another size", TYPE_NAME(value), TYPE_NAME(call));
}

static void check_intrinsic(Typing *typing, IrRef call) {
    const IrRef *args = call->call.args.items;
    switch (call->call.op) {
    case IR_OP_IF_THEN_ELSE:
        require_argument(typing, call, 0, is_integral(args[0]->type), "a condition");
        require_like_result(typing, call, 1);
        require_like_result(typing, call, 2);
        break;
    case IR_OP_ASSUME:
        require_argument(typing, call, 0, is_integral(args[0]->type), "a condition");
        break;
    case IR_OP_ISNAN:
    case IR_OP_LDEXP: require_argument(typing, call, 0, is_real(args[0]->type), "a float"); break;
    case IR_OP_REINTERPRET: check_reinterpret(typing, call, args[0]); break;
    case IR_OP_ADDRESS_OF:
        require_argument(typing, call, 0, args[0]->kind == IR_LOAD || is_opaque(args[0]->type),
                         "an element of a buffer");
        break;
    case IR_OP_ACCESS_PTR:
        require_argument(typing, call, 1, is_opaque(args[1]->type), "a pointer");
        for (size_t i = 2; i < call->call.args.count; i++)
            require_argument(typing, call, i, is_integral(args[i]->type) || args[i]->kind == IR_ANY,
                             "an integer");
        break;
    case IR_OP_STORAGE_SYNC:
    case IR_OP_CALL_EXTERN:
    case IR_OP_CALL_PURE_EXTERN:
        require_argument(typing, call, 0, is_opaque(args[0]->type), "a name");
        break;
    default: break;
    }
}

static void leave_unknown(Typing *typing, const char *reason) {
    verdicts_leave_unknown(typing->verdicts, RULE_BAD_CALL, typing->site, reason);
}

// A launch has its extents after the arguments.
static void check_function_call(Typing *typing, IrRef call) {
    IrRef callee = ir_find_function(typing->module, call->call.name);
    if (!callee) {
        leave_unknown(typing, "the function that it calls is not in the file");
        return;
    }
    IrList params = callee->function.params, args = call->call.args;
    REQUIRE(typing, RULE_BAD_CALL,
            args.count == params.count ||
                (args.count > params.count && ir_is_device_kernel(callee)),
            "has %zu arguments, but %s takes %zu", args.count, call->call.name, params.count);
    for (size_t i = 0; i < params.count && !typing->faulted; i++) {
        IrRef param = params.items[i], arg = args.items[i];
        if (param->kind == IR_BUFFER || is_opaque(param->type))
            require_argument(typing, call, i, !is_real(arg->type), "a pointer");
        else
            require_argument(typing, call, i, arg->type.code != IR_HANDLE, TYPE_NAME(param));
    }
}

// Forks of TVM give these names other signatures.
static bool has_dialects(IrOp op) {
    return op == IR_OP_PTX_CP_ASYNC || op == IR_OP_ATOMIC_ADD;
}

void check_call(Typing *typing, IrRef call) {
    IrOp op = call->call.op;
    const IrOpInfo *info = ir_op_info(op);
    size_t count = call->call.args.count;
    if (op == IR_OP_UNMODELLED)
        return;
    bool enough = count >= info->fewest;
    bool fits = enough && (info->most == IR_ANY_ARITY || count <= info->most);
    if (op == IR_OP_FUNCTION) {
        check_function_call(typing, call);
    } else if (!fits && has_dialects(op)) {
        leave_unknown(typing, "this form of the intrinsic is not modelled");
    } else if (!fits) {
        const char *bound = enough ? "at most " : "at least ";
        typing_refute(typing, RULE_BAD_CALL, "has %zu argument%s, but %s takes %s%d", count,
                      count == 1 ? "" : "s", info->name, info->fewest == info->most ? "" : bound,
                      enough ? info->most : info->fewest);
    } else {
        typing->held[RULE_BAD_CALL] = true;
        if (info->op_class == IR_CLASS_MATH)
            check_math(typing, call);
        else if (info->op_class == IR_CLASS_BITS)
            check_bits(typing, call);
        else
            check_intrinsic(typing, call);
    }
}
