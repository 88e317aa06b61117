#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/typing.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/query.h"
#include "ir/target.h"

#include <string.h>

const RulePage bad_call_page = {
    .name = "bad-call",
    .severity = SEVERITY_ERROR,
    .summary = "a call has the wrong number or types of arguments",
    .meaning = "A known intrinsic, or a function of the same module, is called with too few or too "
               "many arguments, or with one of a type that it does not take.",
    .stakes = "TVM checks nothing when it constructs a call. The mistake surfaces when intrinsics "
              "are lowered, or as a link error or a crash, and only for some targets.",
    .remedy = "Pass what the intrinsic takes. The functions of math.h take floats of the call's "
              "own type, so cast integers first.",
};

static void require_argument(Typing *typing, IrRef call, size_t position, bool holds,
                             const char *needed) {
    REQUIRE(typing, holds, "has argument %zu of type %s, where %s is needed", position + 1,
            TYPE_NAME(call->call.args.items[position]), needed);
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

// The back ends that write source text take the address of a scalar variable too.
static bool has_address(const Typing *typing, IrRef operand) {
    return operand->kind == IR_LOAD || is_opaque(operand->type) ||
           (operand->kind == IR_VAR && !ir_target_is_llvm(ir_target(typing->verdicts->function)));
}

static void check_role(Typing *typing, IrRef call, size_t at, IrRole role) {
    IrRef operand = call->call.args.items[at];
    IrType type = operand->type;
    switch (role) {
    case IR_ROLE_ANY: break;
    case IR_ROLE_NUMBER:
        require_argument(typing, call, at, type.code != IR_HANDLE, "a number");
        break;
    case IR_ROLE_INTEGER:
    case IR_ROLE_CONSTANT:
        require_argument(typing, call, at, is_integral(type) || operand->kind == IR_ANY,
                         "an integer");
        break;
    case IR_ROLE_CONDITION:
        require_argument(typing, call, at, is_integral(type), "a condition");
        break;
    case IR_ROLE_FLOAT: require_argument(typing, call, at, is_real(type), "a float"); break;
    case IR_ROLE_NAME: require_argument(typing, call, at, is_opaque(type), "a name"); break;
    case IR_ROLE_POINTER: require_argument(typing, call, at, is_opaque(type), "a pointer"); break;
    case IR_ROLE_ELEMENT:
        require_argument(typing, call, at, has_address(typing, operand), "an element of a buffer");
        break;
    case IR_ROLE_SAME: require_like_result(typing, call, at); break;
    case IR_ROLE_REAL: // TVM's front end leaves the literal of `pow(x, 2)`, and C converts it
        if (!is_literal(operand))
            require_like_result(typing, call, at);
        break;
    case IR_ROLE_BITS:
        require_argument(typing, call, at, is_integral(type), "an integer");
        if (!same_lanes(type, call->type))
            require_like_result(typing, call, at);
        break;
    }
}

// Pointers, bool and the types narrower than a byte have more than one accepted width.
static void check_reinterpret(Typing *typing, IrRef call, IrRef value) {
    IrType from = value->type, to = call->type;
    if (!is_opaque(from) && !is_opaque(to) && from.bits >= 8 && to.bits >= 8)
        REQUIRE(typing, from.bits * from.lanes == to.bits * to.lanes,
                "turns %s into %s, which has another size", TYPE_NAME(value), TYPE_NAME(call));
}

static void check_operands(Typing *typing, IrRef call, const IrOpInfo *row) {
    if (ir_op_info(call->call.op)->op_class == IR_CLASS_MATH)
        REQUIRE(typing, is_real(call->type), "computes in %s, where a float is needed",
                TYPE_NAME(call));
    for (size_t i = 0; i < call->call.args.count && i < IR_MOST_ROLES; i++)
        check_role(typing, call, i, row->roles[i]);
    if (call->call.op == IR_OP_REINTERPRET)
        check_reinterpret(typing, call, call->call.args.items[0]);
}

// A launch has its extents after the arguments.
static void check_function_call(Typing *typing, IrRef call) {
    IrRef callee = ir_find_function(typing->module, call->call.name);
    if (!callee) {
        typing_leave_unknown(typing, "the function that it calls is not in the file");
        return;
    }
    IrList params = callee->function.params, args = call->call.args;
    REQUIRE(typing,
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

static void judge_node(Typing *typing, IrRef call) {
    IrOp op = call->call.op;
    if (op == IR_OP_FUNCTION) {
        check_function_call(typing, call);
        return;
    }
    // What an external function takes is for the linker and the C compiler to say.
    const IrOpInfo *row = op == IR_OP_UNMODELLED ? ir_intrinsic_of(call).row : ir_op_info(op);
    if (!row) {
        typing_leave_unknown(typing, "what this intrinsic takes is not modelled");
        return;
    }
    size_t count = call->call.args.count;
    // Forks and other releases may give the rest other operands.
    bool is_strict = row->traits & IR_TRAIT_STRICT &&
                     (op != IR_OP_UNMODELLED || strcmp(call->call.name, row->name) == 0);
    if (ir_takes_count(row, count)) {
        typing->held = true;
        if (is_strict)
            check_operands(typing, call, row);
    } else if (is_strict) {
        bool enough = count >= row->fewest;
        const char *bound = enough ? "at most " : "at least ";
        typing_refute(typing, "has %zu argument%s, but %s takes %s%d", count, count == 1 ? "" : "s",
                      row->name, row->fewest == row->most ? "" : bound,
                      enough ? row->most : row->fewest);
    } else {
        typing_leave_unknown(typing, "this form of the intrinsic is not modelled");
    }
}

const RuleCheck bad_call_check = {.judge_node = judge_node, .kinds = KIND_BIT(IR_CALL)};
