// Constructors of immediates, variables, calls and reductions.
#include "analyzer/api/call.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/scalar_inline.h"

static IrRef make_integer(Call *call) {
    IrType type = take_type(call, call->texts[0]);
    int64_t bits = call->numbers[0];
    bool is_signed = call->numbers[1];
    if ((!ir_type_is_integer(type) && type.code != IR_BOOL) || ir_type_is_vector(type))
        call_refuse(call, "%s is not a scalar integer type", ir_type_name(type).text);
    if (ir_scalar_wrap(type, (uint64_t)bits).i != bits ||
        (bits < 0 && is_signed != (type.code == IR_INT)))
        call_refuse(call, "the value does not fit %s", ir_type_name(type).text);
    return ir_int(call->arena, type, bits);
}

TirNode tir_int(TirContext *context, const char *type, int64_t value) {
    return MAKE(make_integer, .texts = {type}, .numbers = {value, true});
}

TirNode tir_uint(TirContext *context, const char *type, uint64_t value) {
    return MAKE(make_integer, .texts = {type}, .numbers = {(int64_t)value, false});
}

static IrRef make_float(Call *call) {
    IrType type = take_type(call, call->texts[0]);
    if (!ir_type_is_float(type) || ir_type_is_vector(type))
        call_refuse(call, "%s is not a scalar float type", ir_type_name(type).text);
    if (isfinite(call->real) && !isfinite(ir_scalar_round(type, call->real)))
        call_refuse(call, "%g does not fit %s", call->real, ir_type_name(type).text);
    return ir_float(call->arena, type, call->real);
}

TirNode tir_float(TirContext *context, const char *type, double value) {
    return MAKE(make_float, .texts = {type}, .real = value);
}

static IrRef make_string(Call *call) {
    return ir_string(call->arena, take_text(call, call->texts[0], "the text"));
}

TirNode tir_string(TirContext *context, const char *text) {
    return MAKE(make_string, .texts = {text});
}

static IrRef make_var(Call *call) {
    IrType type = take_type(call, call->texts[1]);
    bool is_size = call->numbers[0];
    if (is_size && (!ir_type_is_integer(type) || ir_type_is_vector(type)))
        call_refuse(call, "a size is a scalar integer, not %s", ir_type_name(type).text);
    return IR_MAKE(call->arena, .kind = IR_VAR, .type = type,
                   .var = {take_text(call, call->texts[0], "the name"), is_size});
}

TirNode tir_var(TirContext *context, const char *name, const char *type) {
    return MAKE(make_var, .texts = {name, type});
}

TirNode tir_size(TirContext *context, const char *name, const char *type) {
    return MAKE(make_var, .texts = {name, type}, .numbers = {true});
}

static IrRef make_any(Call *call) {
    return IR_MAKE(call->arena, .kind = IR_ANY, .type = IR_INT32);
}

TirNode tir_any(TirContext *context) {
    return MAKE(make_any, .spec = NULL);
}

static IrRef make_let(Call *call) {
    IrRef var = take(call, call->nodes[0], IR_VAR, "the variable");
    IrRef value = take(call, call->nodes[1], WANT_EXPR, "the value");
    require_type(call, value, var->type, "the value");
    if (!call->numbers[0])
        return ir_bind(call->arena, var, value);
    IrRef body = take(call, call->nodes[2], WANT_EXPR, "the body");
    return IR_MAKE(call->arena, .kind = IR_LET, .type = body->type, .let = {var, value, body});
}

TirNode tir_let(TirContext *context, TirNode var, TirNode value, TirNode body) {
    return MAKE(make_let, .nodes = {var, value, body}, .numbers = {true});
}

TirNode tir_bind(TirContext *context, TirNode var, TirNode value) {
    return MAKE(make_let, .nodes = {var, value});
}

static IrRef make_call(Call *call) {
    IrType type = call->texts[0] ? take_type(call, call->texts[0]) : IR_VOID_TYPE;
    const char *name = take_text(call, call->texts[1], "the name");
    IrList arguments = take_list(call, call->lists[0], WANT_EXPR, "an argument");
    IrOp op = ir_op_named(name);
    const IrOpInfo *row = ir_intrinsic_published(name);
    if (!*name || ir_op_info(op)->op_class <= IR_CLASS_LOGIC)
        call_refuse(call, "'%s' is not the name of an intrinsic or a function", name);
    if (row && !ir_takes_count(row, arguments.count))
        call_refuse(call, "%s does not take %zu arguments", name, arguments.count);
    return IR_MAKE(call->arena, .kind = IR_CALL, .type = type,
                   .call = {row ? op : IR_OP_FUNCTION, name, arguments});
}

TirNode tir_call(TirContext *context, const char *type, const char *name, TirList arguments) {
    return MAKE(make_call, .texts = {type, name}, .lists = {arguments});
}

static IrRef make_range(Call *call) {
    IrRef min = take_optional(call, call->nodes[0], WANT_INTEGER, "the minimum");
    IrRef extent = take(call, call->nodes[1], WANT_INTEGER, "the extent");
    return ir_range(call->arena, min ? min : ir_int(call->arena, extent->type, 0), extent);
}

TirNode tir_range(TirContext *context, TirNode min, TirNode extent) {
    return MAKE(make_range, .nodes = {min, extent});
}

static IrRef make_axis(Call *call) {
    static const IrAxisKind kinds[] = {IR_AXIS_SPATIAL, IR_AXIS_REDUCE, IR_AXIS_OPAQUE};
    if ((uint64_t)call->numbers[0] >= COUNT_OF(kinds))
        call_refuse(call, "there is no such kind of axis");
    IrRef var = take(call, call->nodes[0], IR_VAR, "the variable");
    IrRef range = take(call, call->nodes[1], IR_RANGE, "the range");
    IrRef value = take_optional(call, call->nodes[2], WANT_INTEGER, "the value");
    require_type(call, range->range.extent, var->type, "the extent");
    if (value)
        require_type(call, value, var->type, "the value");
    return IR_MAKE(call->arena, .kind = IR_AXIS,
                   .axis = {kinds[call->numbers[0]], var, range, value});
}

TirNode tir_axis(TirContext *context, TirAxisKind kind, TirNode var, TirNode range, TirNode value) {
    return MAKE(make_axis, .numbers = {kind}, .nodes = {var, range, value});
}

static void require_tuple(Call *call, IrList tuple, IrList model, const char *role) {
    if (tuple.count != model.count)
        call_refuse(call, "%s must have %zu items, not %zu", role, model.count, tuple.count);
    for (size_t i = 0; i < tuple.count; i++)
        require_type(call, tuple.items[i], model.items[i]->type, role);
}

static IrRef make_reducer(Call *call) {
    IrList lhs = take_list(call, call->lists[0], IR_VAR, "an item of lhs");
    IrList rhs = take_list(call, call->lists[1], IR_VAR, "an item of rhs");
    IrList results = take_list(call, call->lists[2], WANT_EXPR, "a result");
    IrList identities = take_list(call, call->lists[3], WANT_EXPR, "an identity");
    require_tuple(call, rhs, lhs, "rhs");
    require_tuple(call, results, lhs, "the results");
    require_tuple(call, identities, lhs, "the identities");
    return IR_MAKE(call->arena, .kind = IR_REDUCER, .reducer = {lhs, rhs, results, identities});
}

TirNode tir_reducer(TirContext *context, TirList lhs, TirList rhs, TirList results,
                    TirList identities) {
    return MAKE(make_reducer, .lists = {lhs, rhs, results, identities});
}

static IrRef make_reduce(Call *call) {
    IrRef reducer = take(call, call->nodes[0], IR_REDUCER, "the reducer");
    IrList sources = take_list(call, call->lists[0], WANT_EXPR, "a source");
    IrList axes = take_list(call, call->lists[1], IR_AXIS, "an axis");
    IrList init = take_list(call, call->lists[2], WANT_EXPR, "an item of init");
    IrRef condition = take_optional(call, call->nodes[1], WANT_CONDITION, "the condition");
    require_tuple(call, sources, reducer->reducer.lhs, "the sources");
    if (init.count)
        require_tuple(call, init, sources, "init");
    IR_EACH (axis, axes) {
        if (axis->axis.kind != IR_AXIS_REDUCE || axis->axis.value)
            call_refuse(call, "each axis must be a reduce axis without a value");
    }
    if ((size_t)call->numbers[0] >= sources.count)
        call_refuse(call, "value_index must be below the %zu sources", sources.count);
    return IR_MAKE(call->arena, .kind = IR_REDUCE, .type = sources.items[call->numbers[0]]->type,
                   .reduce = {reducer, sources, axes, init, condition, (int32_t)call->numbers[0]});
}

TirNode tir_reduce(TirContext *context, TirNode reducer, TirList sources, TirList axes,
                   TirNode condition, TirList init, unsigned value_index) {
    return MAKE(make_reduce, .nodes = {reducer, condition}, .lists = {sources, axes, init},
                .numbers = {value_index});
}
