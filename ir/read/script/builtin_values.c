// TVMScript's constructors of constants, variables and expression nodes.
#include "ir/read/script/host.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static IrRef typed_constant(Translator *t, IrType type, ScriptValue value) {
    if (value.kind == VALUE_STRING) {
        char *end = NULL;
        value = (ScriptValue){VALUE_FLOAT, .real = strtod(value.text, &end)};
        if (*end)
            script_give_up(t, "a string that is no number");
    }
    if (value.kind == VALUE_HUGE && ir_type_is_float(type))
        value = (ScriptValue){VALUE_FLOAT, .real = (double)(uint64_t)value.integer};
    return script_cast(t, type, script_expr(t, value));
}

ScriptValue script_call_type(ScriptCall *call, IrType type) {
    Translator *t = call->t;
    ScriptValue value = script_arg(call, 0, "expr"),
                is_size = script_arg(call, BY_NAME, "is_size_var");
    if (value.kind != VALUE_NONE)
        return script_node(typed_constant(t, type, value));
    return script_node(IR_MAKE(t->arena, .kind = IR_VAR, .type = type,
                               .var = {"", is_size.kind == VALUE_BOOL && is_size.integer}));
}

static ScriptValue handle(ScriptCall *call) {
    ScriptValue pointee = script_arg(call, 0, "dtype"),
                scope = script_arg(call, 1, "storage_scope");
    IrType type = IR_VOID_TYPE;
    script_as_type(call->t, pointee, &type);
    script_arg(call, BY_NAME, "is_size_var");
    return script_node(ir_pointer_var(
        call->t->arena, "", type, scope.kind == VALUE_NONE ? NULL : script_text(call->t, scope)));
}

static ScriptValue primitive_type(ScriptCall *call) {
    return script_string(script_text(call->t, script_arg(call, 0, "dtype")));
}

static ScriptValue var(ScriptCall *call) {
    script_arg(call, 1, "name");
    return script_node(ir_var(call->t->arena, "", script_type_arg(call, 0, "dtype", IR_INT32)));
}

// T.Var(name, type); the variant makes it a size.
static ScriptValue named_var(ScriptCall *call) {
    script_arg(call, 0, "name");
    ScriptValue stated = script_arg(call, 1, "ty");
    if (script_is(stated, IR_VAR))
        return script_node(script_var_for(call->t, stated.node));
    IrType type = script_type_arg(call, 1, "dtype", script_type_arg(call, 1, "ty", IR_INT32));
    return script_node(
        IR_MAKE(call->t->arena, .kind = IR_VAR, .type = type, .var = {"", call->variant}));
}

static ScriptValue immediate(ScriptCall *call) {
    return script_node(typed_constant(call->t, script_type(call->t, script_arg(call, 0, "dtype")),
                                      script_arg(call, 1, "value")));
}

static ScriptValue string(ScriptCall *call) {
    return script_node(
        ir_string(call->t->arena, script_text(call->t, script_arg(call, 0, "value"))));
}

static ScriptValue folding_cast(ScriptCall *call) {
    IrRef value = script_expr_arg(call, 0, "value");
    return script_node(script_cast(call->t, script_type_arg(call, 1, "dtype", value->type), value));
}

static ScriptValue cast(ScriptCall *call) {
    IrType type = script_type(call->t, script_arg(call, 0, "dtype"));
    return script_node(IR_MAKE(call->t->arena, .kind = IR_CAST, .type = type,
                               .operand = script_expr_arg(call, 1, "value")));
}

static double largest_float(Translator *t, IrType type) {
    if (type.code == IR_BFLOAT)
        return FLT_MAX;
    if (type.code != IR_FLOAT)
        script_give_up(t, "the limits of %s", ir_type_name(type).text);
    return type.bits == 64 ? DBL_MAX : type.bits == 32 ? FLT_MAX : 65504;
}

// The variant is the sign.
static ScriptValue limit(ScriptCall *call) {
    Translator *t = call->t;
    IrType type = script_type(t, script_arg(call, 0, "dtype"));
    if (!ir_type_is_integer(type))
        return script_node(ir_float(t->arena, type, call->variant * largest_float(t, type)));
    uint64_t largest = UINT64_MAX >> (64 - type.bits) >> (type.code == IR_INT);
    uint64_t smallest = type.code == IR_INT ? ~largest : 0;
    return script_node(ir_int(t->arena, type, (int64_t)(call->variant > 0 ? largest : smallest)));
}

static ScriptValue infinity(ScriptCall *call) {
    return script_node(
        ir_float(call->t->arena, script_type(call->t, script_arg(call, 0, "dtype")), INFINITY));
}

// The node itself, with neither casts nor folding. The variant is an IrOp.
static ScriptValue binary(ScriptCall *call) {
    IrRef a = script_expr_arg(call, 0, "a"), b = script_expr_arg(call, 1, "b");
    return script_node(ir_binary(call->t->arena, (IrOp)call->variant, a, b));
}

static ScriptValue negation(ScriptCall *call) {
    return script_node(ir_not(call->t->arena, script_expr_arg(call, 0, "a")));
}

static ScriptValue selection(ScriptCall *call) {
    IrRef condition = script_expr_arg(call, 0, "condition");
    IrRef then = script_expr_arg(call, 1, "true_value");
    return script_node(
        ir_select(call->t->arena, condition, then, script_expr_arg(call, 2, "false_value")));
}

static ScriptValue ramp(ScriptCall *call) {
    IrRef base = script_expr_arg(call, 0, "base"), stride = script_expr_arg(call, 1, "stride");
    return script_node(script_ramp(call->t, base, stride, script_expr_arg(call, 2, "lanes")));
}

static ScriptValue broadcast(ScriptCall *call) {
    IrRef value = script_expr_arg(call, 0, "value");
    IrType type = script_with_lanes(call->t, value->type, script_expr_arg(call, 1, "lanes"));
    return script_node(
        IR_MAKE(call->t->arena, .kind = IR_BROADCAST, .type = type, .operand = value));
}

static ScriptValue shuffle(ScriptCall *call) {
    Translator *t = call->t;
    IrList vectors = script_exprs(t, script_arg(call, 0, "vectors"));
    IrList indices = script_exprs(t, script_arg(call, 1, "indices"));
    if (!vectors.count || !indices.count || indices.count > UINT16_MAX)
        script_give_up(t, "an empty shuffle");
    IrType type = ir_type_with_lanes(vectors.items[0]->type, (unsigned)indices.count);
    return script_node(
        IR_MAKE(t->arena, .kind = IR_SHUFFLE, .type = type, .shuffle = {vectors, indices}));
}

static ScriptValue let(ScriptCall *call) {
    Translator *t = call->t;
    IrRef body = script_expr_arg(call, 0, "expr");
    ScriptValue where = script_arg(call, 1, "where");
    if (where.kind != VALUE_DICT || where.items.count != 2 ||
        !script_is(where.items.items[0], IR_VAR))
        script_reject(t, where, "one variable and its value");
    IrRef value = script_expr(t, where.items.items[1]);
    return script_node(IR_MAKE(t->arena, .kind = IR_LET, .type = body->type,
                               .let = {where.items.items[0].node, value, body}));
}

static ScriptValue load(ScriptCall *call) {
    Translator *t = call->t;
    IrRef buffer = script_buffer(t, script_arg(call, 0, "buffer"));
    return script_node(ir_load(t->arena, buffer, script_exprs(t, script_arg(call, 1, "indices"))));
}

static ScriptValue comm_reducer(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue combiner = script_arg(call, 0, "combiner");
    IrList identities = script_exprs(t, script_arg(call, 1, "identity"));
    size_t count = identities.count;
    if (combiner.kind != VALUE_CLOSURE || combiner.closure->kind != CLOSURE_PYTHON ||
        combiner.closure->syntax->items.count != 2 * count)
        script_reject(t, combiner, "a lambda with two parameters for each identity");
    IrRef *vars = ARENA_ARRAY(t->arena, IrRef, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        vars[i] = ir_var(t->arena, combiner.closure->syntax->items.items[i]->text,
                         identities.items[i % count]->type);
    ScriptCall combining = {t, "the combiner",
                            .args = script_list(t, (IrList){vars, 2 * count}).items};
    IrList results = script_exprs(t, closure_call(&combining, combiner.closure));
    return script_node(
        IR_MAKE(t->arena, .kind = IR_REDUCER,
                .reducer = {{vars, count}, {vars + count, count}, results, identities}));
}

// "cuda -max_num_threads=512" as its kind and its numbers.
static IrRef target_from_text(Translator *t, const char *text) {
    IrVec pairs = {0};
    IrRef kind = ir_string(t->arena, arena_strndup(t->arena, text, strcspn(text, " ")));
    VEC_PUSH(t->arena, pairs, ir_pair(t->arena, "kind", kind));
    while ((text = strstr(text, " -"))) {
        text += 1 + strspn(text + 1, "-");
        size_t length = strcspn(text, "= ");
        char *end = NULL;
        int64_t value = text[length] == '=' ? strtoll(text + length + 1, &end, 10) : 0;
        if (value && (!*end || *end == ' '))
            VEC_PUSH(t->arena, pairs,
                     ir_pair(t->arena, arena_strndup(t->arena, text, length),
                             script_expr(t, script_int(value))));
    }
    return IR_MAKE(t->arena, .kind = IR_TUPLE, .items = ir_list_of(pairs));
}

static ScriptValue target(ScriptCall *call) {
    ScriptValue config = script_arg(call, 0, "target_config");
    script_arg(call, 1, "host");
    if (config.kind == VALUE_STRING)
        return script_node(target_from_text(call->t, config.text));
    return config.kind == VALUE_DICT ? script_node(script_attribute(call->t, config))
                                     : (ScriptValue){VALUE_OPAQUE, "this target"};
}

static ScriptValue meta_var(ScriptCall *call) {
    ScriptValue value = script_arg(call, 0, "value");
    if (value.kind == VALUE_OPAQUE)
        script_reject(call->t, value, "known");
    if (value.kind == VALUE_META)
        return value;
    return (ScriptValue){VALUE_META,
                         .items = {arena_copy(call->t->scratch, &value, sizeof value), 1, 1}};
}

static ScriptValue static_assertion(ScriptCall *call) {
    script_arg(call, 1, "message");
    if (script_truth(script_arg(call, 0, "x")) == TRUTH_NO)
        script_give_up(call->t, "a static_assert that fails");
    return (ScriptValue){VALUE_NONE};
}

// Only attributes hold these, and nothing reads them there.
static ScriptValue unread(ScriptCall *call) {
    return (ScriptValue){VALUE_OPAQUE,
                         arena_format(call->t->scratch, "the call of %s", call->name)};
}

static ScriptValue range(ScriptCall *call) {
    return script_list(call->t, IR_LIST(call->t->arena, script_expr_arg(call, 0, "begin"),
                                        script_expr_arg(call, 1, "end")));
}

const Builtin script_value_builtins[] = {
    {"handle", handle},
    {"ptr", handle},
    {"Ptr", handle},
    {"PointerType", handle},
    {"PrimType", primitive_type},
    {"buffer_var", handle},
    {"TensorMap", handle},
    {"var", var},
    {"Var", named_var, false},
    {"SizeVar", named_var, true},
    {"IntImm", immediate},
    {"FloatImm", immediate},
    {"StringImm", string},
    {"const", folding_cast},
    {"cast", folding_cast},
    {"Cast", cast},
    {"min_value", limit, -1},
    {"max_value", limit, 1},
    {"infinity", infinity},
    {"Add", binary, IR_OP_ADD},
    {"Sub", binary, IR_OP_SUB},
    {"Mul", binary, IR_OP_MUL},
    {"Div", binary, IR_OP_DIV},
    {"Mod", binary, IR_OP_MOD},
    {"FloorDiv", binary, IR_OP_FLOORDIV},
    {"FloorMod", binary, IR_OP_FLOORMOD},
    {"Min", binary, IR_OP_MIN},
    {"Max", binary, IR_OP_MAX},
    {"EQ", binary, IR_OP_EQ},
    {"NE", binary, IR_OP_NE},
    {"LT", binary, IR_OP_LT},
    {"LE", binary, IR_OP_LE},
    {"GT", binary, IR_OP_GT},
    {"GE", binary, IR_OP_GE},
    {"And", binary, IR_OP_AND},
    {"Or", binary, IR_OP_OR},
    {"Not", negation},
    {"Select", selection},
    {"Ramp", ramp},
    {"ramp", ramp},
    {"Broadcast", broadcast},
    {"broadcast", broadcast},
    {"Shuffle", shuffle},
    {"Let", let},
    {"BufferLoad", load},
    {"comm_reducer", comm_reducer},
    {"target", target},
    {"Target", target},
    {"static_assert", static_assertion},
    {"meta_var", meta_var},
    {"index_map", unread},
    {"SwizzleLayout", unread},
    {"Range", range},
    {0},
};
