// Calls of TVM's intrinsics and of other kernels.
#include "ir/read/script/host.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/intrinsics/signatures.h"

#include <string.h>

static IrRef argument(Translator *t, ScriptValue value) {
    return script_is(value, IR_BUFFER) ? value.node->buffer.data : script_expr(t, value);
}

static IrList arguments(ScriptCall *call, size_t first) {
    IrVec args = {0};
    for (size_t i = first; i < call->args.count; i++) {
        IrRef arg = argument(call->t, call->args.items[i]);
        VEC_PUSH(call->t->arena, args, arg);
    }
    return ir_list_of(args);
}

// A kernel of the same module is called by the name that it has in this file.
static void name_sibling(Translator *t, IrList args) {
    if (!t->kernel || !args.count || args.items[0]->kind != IR_STRING)
        return;
    const ScriptKernel *callee =
        outline_method(t->outline, t->kernel->scope->node, args.items[0]->string);
    if (callee)
        *(IrRef *)args.items = ir_string(t->arena, reading_note_call(t, callee));
}

static ScriptValue named_call(Translator *t, const char *name, IrType type, IrList args) {
    IrNode call =
        ir_spelled_call(arena_strdup(t->arena, name), type, args, t->dialect == DIALECT_TIRX);
    IrOp op = call.call.op;
    if (op == IR_OP_CALL_PACKED || op == IR_OP_CALL_CPACKED || op == IR_OP_CALL_EXTERN)
        name_sibling(t, args);
    return script_node(ir_make(t->arena, &call));
}

static IrType result_type(ScriptCall *call, IrResult result, IrList args) {
    if (result <= IR_RESULT_TEST && args.count <= (result == IR_RESULT_SECOND))
        script_give_up(call->t, "a call of %s with too few arguments", call->name);
    switch (result) {
    case IR_RESULT_FIRST: return args.items[0]->type;
    case IR_RESULT_SECOND: return args.items[1]->type;
    case IR_RESULT_TEST: return ir_type_with_lanes_of(IR_BOOL_TYPE, args.items[0]->type);
    case IR_RESULT_BOOL: return IR_BOOL_TYPE;
    case IR_RESULT_INT: return IR_INT32;
    case IR_RESULT_UINT: return IR_TYPE(IR_UINT, 32);
    case IR_RESULT_HANDLE: return IR_HANDLE_TYPE;
    default: return IR_VOID_TYPE;
    }
}

// The type is the first argument, unless it is named. Returns the position of the next one.
static size_t stated_type(ScriptCall *call, IrType *type) {
    ScriptValue named = script_arg(call, BY_NAME, "dtype");
    *type = script_type(call->t, named.kind != VALUE_NONE ? named : script_arg(call, 0, "dtype"));
    return named.kind == VALUE_NONE;
}

// A call whose row gives its type. Where that is not stated, TVM ignores a `dtype` argument.
static ScriptValue typed(ScriptCall *call) {
    IrResult result = ir_intrinsic_named(call->name)->result;
    IrType type = IR_VOID_TYPE;
    script_arg(call, BY_NAME, "dtype");
    IrList args = arguments(call, result == IR_RESULT_STATED ? stated_type(call, &type) : 0);
    if (result != IR_RESULT_STATED)
        type = result_type(call, result, args);
    return named_call(call->t, call->name, type, args);
}

static ScriptValue packed(ScriptCall *call) {
    call->name = arena_format(call->t->scratch, "tvm_%s", call->name);
    return typed(call);
}

// The kernel's own attribute has the launch parameters too.
static ScriptValue kernel_launch(ScriptCall *call) {
    script_arg(call, BY_NAME, "launch_params");
    script_arg(call, BY_NAME, "ret_ty");
    return typed(call);
}

static ScriptValue struct_get(ScriptCall *call) {
    IrType type = script_type(call->t, script_arg(call, 3, "dtype"));
    call->args.count -= call->args.count > 3;
    return named_call(call->t, call->name, type, arguments(call, 0));
}

static ScriptValue access_ptr(ScriptCall *call) {
    IrType type;
    if (call->args.count && script_as_type(call->t, call->args.items[0], &type))
        call->args.items[0] =
            script_node(ir_call(call->t->arena, IR_OP_TYPE_ANNOTATION, type, (IrList){0}));
    return typed(call);
}

static ScriptValue address_of(ScriptCall *call) {
    Translator *t = call->t;
    if (call->args.count == 1 && script_is(call->args.items[0], IR_BUFFER)) {
        IrRef buffer = call->args.items[0].node;
        IrVec zeros = {0};
        while (zeros.count < buffer->buffer.shape.count)
            VEC_PUSH(t->arena, zeros, script_constant(t, IR_INT32, 0));
        call->args.items[0] =
            script_node(script_placed(t, ir_load(t->arena, buffer, ir_list_of(zeros))));
    }
    script_demand_memory(t, script_arg(call, 0, "obj"));
    if (call->args.count == 1 && script_is(call->args.items[0], IR_VAR) &&
        call->args.items[0].node->type.code != IR_HANDLE) // a tensor map
        script_give_up(t, "the address of a variable");
    return typed(call);
}

static bool takes_only_expressions(const ScriptCall *call, bool has_type) {
    if (script_after(call->name, "tile."))
        return false;
    VEC_EACH (arg, call->args) {
        // A slice that goes to a typed call is a vector; any other is a tile.
        bool is_tile = script_is(*arg, IR_BUFFER) || (script_is(*arg, IR_REGION) && !has_type);
        if (is_tile || arg->kind == VALUE_LIST)
            return false;
    }
    return true;
}

static ScriptValue opaque_call(const ScriptCall *call) {
    return (ScriptValue){VALUE_OPAQUE,
                         arena_format(call->t->scratch, "the call of T.%s", call->name)};
}

static void demand_destinations(ScriptCall *call, const IrOpInfo *row) {
    for (size_t i = 0; row && row->traits & IR_TRAIT_ASSIGNS && i < call->args.count; i++)
        script_demand_memory(call->t, call->args.items[i]);
}

static ScriptValue by_signature(ScriptCall *call, const ScriptSignature *signature) {
    Translator *t = call->t;
    IrVec keywords = {0};
    if (!takes_only_expressions(call, false))
        return opaque_call(call);
    VEC_EACH (keyword, call->keywords) {
        keyword->taken = true;
        if (keyword->value.kind != VALUE_NONE && strcmp(keyword->name, "dtype") != 0)
            VEC_PUSH(t->arena, keywords,
                     ir_pair(t->arena, keyword->name, argument(t, keyword->value)));
    }
    IrRef made = ir_signature_call(t->arena, signature, arguments(call, 0), ir_list_of(keywords));
    demand_destinations(call, made ? ir_intrinsic_named(made->call.name) : NULL);
    return made && (made->type.bits || call->is_statement) ? script_node(made) : opaque_call(call);
}

// A call whose type the script states, if it has one. `row` is optional.
static ScriptValue untyped(ScriptCall *call, const IrOpInfo *row, bool has_type) {
    Translator *t = call->t;
    IrType type = IR_VOID_TYPE;
    // Only as a statement is the type of no account, and tile operations write their arguments.
    if ((!has_type && !call->is_statement) || !takes_only_expressions(call, has_type))
        return opaque_call(call);
    VEC_EACH (keyword, call->keywords) {
        if (strcmp(keyword->name, "dtype") != 0)
            VEC_PUSH(t->scratch, call->args, script_arg(call, BY_NAME, keyword->name));
    }
    // A back end's instructions, such as T.ptx.ld, take their destination as an element.
    // One that ends in its words is as a dump has it, and its row finds the destinations.
    bool ends_in_word =
        call->args.count && call->args.items[call->args.count - 1].kind == VALUE_STRING;
    bool may_assign =
        row ? row->traits & IR_TRAIT_ASSIGNS && !ends_in_word : strchr(call->name, '.') != NULL;
    for (size_t i = may_assign ? call->args.count : 0; i--;) {
        ScriptValue arg = call->args.items[i];
        script_demand_memory(t, arg);
        if (script_is(arg, IR_LOAD))
            VEC_PUSH(t->scratch, call->args, script_node(arg.node->access.buffer));
    }
    IrList args = arguments(call, has_type ? stated_type(call, &type) : 0);
    return named_call(t, call->name, type, args);
}

ScriptValue script_call_intrinsic(ScriptCall *call) {
    const IrOpInfo *row = ir_intrinsic_named(call->name);
    demand_destinations(call, row);
    if (row == ir_op_info(IR_OP_STRUCT_GET))
        return struct_get(call);
    if (row == ir_op_info(IR_OP_ACCESS_PTR))
        return access_ptr(call);
    if (row == ir_op_info(IR_OP_ADDRESS_OF))
        return address_of(call);
    if (row == ir_op_info(IR_OP_CALL_PACKED))
        return kernel_launch(call);
    bool has_type =
        script_arg(call, BY_NAME, "dtype").kind != VALUE_NONE ||
        (row == ir_op_info(IR_OP_REINTERPRET) && script_is(script_arg(call, 0, "dtype"), IR_VAR)) ||
        script_as_type(call->t, script_arg(call, 0, "dtype"), &(IrType){0});
    // The older form of a function that has both states a type.
    const ScriptSignature *signature = ir_signature_named(call->name);
    if (signature && !(row && has_type))
        return by_signature(call, signature);
    bool is_typed = row && row->result && (row->result != IR_RESULT_STATED || has_type);
    return is_typed ? typed(call) : untyped(call, row, has_type);
}

static ScriptValue call_intrin(ScriptCall *call) {
    IrType type;
    size_t at = stated_type(call, &type);
    const char *name = script_key(script_text(call->t, script_arg(call, at, "func_name")));
    return named_call(call->t, name, type, arguments(call, at + 1));
}

// T.Call(op, args, ret_ty=type)
static ScriptValue call_node(ScriptCall *call) {
    Translator *t = call->t;
    const char *name = script_text(t, script_arg(call, 0, "op"));
    ScriptValue args = script_arg(call, 1, "args");
    if (script_key(name) == name || args.kind != VALUE_LIST)
        script_give_up(t, "this call of T.Call");
    return named_call(t, script_key(name), script_type(t, script_arg(call, BY_NAME, "ret_ty")),
                      script_exprs(t, args));
}

ScriptValue script_call_function(ScriptCall *call, const ScriptKernel *callee) {
    Translator *t = call->t;
    PyRef result = callee->def->a;
    IrType type = IR_VOID_TYPE;
    if (result && result->kind != PY_KEYWORD)
        type = script_declare(t, script_evaluate(t, result))->type;
    return script_node(
        IR_MAKE(t->arena, .kind = IR_CALL, .type = type,
                .call = {IR_OP_FUNCTION, reading_note_call(t, callee), arguments(call, 0)}));
}

static ScriptValue call_tir(ScriptCall *call) {
    ScriptValue callee = script_arg(call, 0, "global_var");
    if (callee.kind != VALUE_FUNCTION || !call->args.count || !call->t->kernel)
        script_reject(call->t, callee, "a function of the module");
    call->args = (ScriptValues){call->args.items + 1, call->args.count - 1};
    return script_call_function(call, callee.kernel);
}

ScriptValue script_call_operator(ScriptCall *call) {
    IrRef result = script_expr_arg(call, 0, "a");
    script_arg(call, BY_NAME, "dtype");
    size_t count = call->variant == IR_OP_AND || call->variant == IR_OP_OR ? 1 : 2;
    for (size_t i = 1; i < count || i < call->args.count; i++)
        result =
            script_operate(call->t, (IrOp)call->variant, result, script_expr_arg(call, i, "b"));
    return script_node(result);
}

ScriptValue script_call_ceildiv(ScriptCall *call) {
    Translator *t = call->t;
    IrRef a = script_expr_arg(call, 0, "lhs"), b = script_expr_arg(call, 1, "rhs");
    IrRef sum = script_operate(t, IR_OP_ADD, a, b);
    sum = script_operate(t, IR_OP_SUB, sum, script_constant(t, ir_type_element(sum->type), 1));
    return script_node(script_operate(t, IR_OP_FLOORDIV, sum, b));
}

static IrRef only_argument(ScriptCall *call) {
    script_arg(call, BY_NAME, "dtype");
    return script_expr_arg(call, 0, "x");
}

static IrRef absolute(Translator *t, IrRef x) {
    if (ir_type_is_float(x->type))
        return ir_call(t->arena, IR_OP_FABS, x->type, IR_LIST(t->arena, x));
    if (x->type.code != IR_INT)
        return x;
    IrRef zero = script_constant(t, x->type, 0), is_positive = script_operate(t, IR_OP_GE, x, zero);
    IrRef negated = script_operate(t, IR_OP_SUB, zero, x);
    if (is_positive->kind == IR_INT_IMM)
        return is_positive->int_value ? x : negated;
    return ir_select(t->arena, is_positive, x, negated);
}

ScriptValue script_call_abs(ScriptCall *call) {
    return script_node(absolute(call->t, only_argument(call)));
}

// An integer is rounded already.
static ScriptValue rounding(ScriptCall *call) {
    IrRef x = only_argument(call);
    return ir_type_is_float(x->type)
               ? named_call(call->t, call->name, x->type, IR_LIST(call->t->arena, x))
               : script_node(x);
}

static ScriptValue is_nan(ScriptCall *call) {
    Translator *t = call->t;
    IrRef x = only_argument(call);
    IrType truth = ir_type_with_lanes_of(IR_BOOL_TYPE, x->type);
    return script_node(ir_type_is_float(x->type)
                           ? ir_call(t->arena, IR_OP_ISNAN, truth, IR_LIST(t->arena, x))
                           : script_constant(t, truth, false));
}

static ScriptValue if_then_else(ScriptCall *call) {
    IrRef condition = script_expr_arg(call, 0, "cond"), then = script_expr_arg(call, 1, "t");
    script_arg(call, BY_NAME, "dtype");
    return script_node(script_choose(call->t, condition, then, script_expr_arg(call, 2, "f")));
}

// (type, buffer, indices, mask) for a load; (buffer, value, indices, mask) for a store.
static ScriptValue masked_access(ScriptCall *call) {
    Translator *t = call->t;
    IrType type;
    size_t first = call->variant ? 0 : stated_type(call, &type);
    IrRef buffer = script_buffer(t, script_arg(call, first, "buffer"));
    IrList rest = arguments(call, first + 1 + (size_t)call->variant);
    if (!rest.count)
        script_give_up(t, "a masked access without a mask");
    IrRef mask = rest.items[--rest.count];
    if (call->variant)
        return script_node(script_store(t, buffer, rest, script_expr_arg(call, 1, "value"), mask));
    return script_node(IR_MAKE(t->arena, .kind = IR_LOAD, .type = ir_access_type(buffer, rest),
                               .access = {buffer, rest, mask}));
}

static ScriptValue evaluate(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue value = script_arg(call, 0, "value");
    if (value.kind == VALUE_NODE && ir_is_stmt(value.node))
        return value;
    IrRef node = script_expr(t, value);
    return node->kind == IR_INT_IMM ? (ScriptValue){VALUE_NONE}
                                    : script_node(ir_evaluate(t->arena, node));
}

// The variant is the kind of statement.
static ScriptValue jump(ScriptCall *call) {
    script_arg(call, BY_NAME, "dtype");
    return script_node(IR_MAKE(call->t->arena, .kind = (IrKind)call->variant,
                               .operand = script_optional_arg(call, 0, "value")));
}

const Builtin script_intrinsic_builtins[] = {
    {"min", script_call_operator, IR_OP_MIN},
    {"max", script_call_operator, IR_OP_MAX},
    {"div", script_call_operator, IR_OP_DIV},
    {"truncdiv", script_call_operator, IR_OP_DIV},
    {"truncmod", script_call_operator, IR_OP_MOD},
    {"floordiv", script_call_operator, IR_OP_FLOORDIV},
    {"floormod", script_call_operator, IR_OP_FLOORMOD},
    {"pow", script_call_operator, IR_OP_POW},
    {"all", script_call_operator, IR_OP_AND},
    {"any", script_call_operator, IR_OP_OR},
    {"bitwise_and", script_call_operator, IR_OP_BITWISE_AND},
    {"bitwise_or", script_call_operator, IR_OP_BITWISE_OR},
    {"bitwise_xor", script_call_operator, IR_OP_BITWISE_XOR},
    {"shift_left", script_call_operator, IR_OP_SHIFT_LEFT},
    {"shift_right", script_call_operator, IR_OP_SHIFT_RIGHT},
    {"ceildiv", script_call_ceildiv},
    {"abs", script_call_abs},
    {"fabs", script_call_abs},
    {"floor", rounding},
    {"ceil", rounding},
    {"trunc", rounding},
    {"round", rounding},
    {"nearbyint", rounding},
    {"isnan", is_nan},
    {"if_then_else", if_then_else},
    {"evaluate", evaluate},
    {"ret", jump, IR_RETURN},
    {"Return", jump, IR_RETURN},
    {"thread_return", jump, IR_RETURN},
    {"Break", jump, IR_BREAK},
    {"break_loop", jump, IR_BREAK},
    {"Continue", jump, IR_CONTINUE},
    {"continue_loop", jump, IR_CONTINUE},
    {"masked_load", masked_access, false},
    {"masked_store", masked_access, true},
    {"call_intrin", call_intrin},
    {"Call", call_node},
    {"call_tir", call_tir},
    {"call_packed", packed},
    {"call_cpacked", packed},
    {"call_packed_lowered", packed},
    {"call_cpacked_lowered", packed},
    {0},
};
