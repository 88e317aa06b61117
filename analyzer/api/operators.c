// Constructors that bring their operands to one type: casts, operators, select and vectors.
#include "analyzer/api/call.h"

_Static_assert(IR_OP_OR - IR_OP_ADD == TIR_OR, "TirOp lists the binary operators in IrOp's order");

static bool is_number(IrType type) {
    return ir_type_is_float(type) || is_integral(type);
}

static IrRef converted(Call *call, IrType type, IrRef value) {
    if (!ir_type_is_vector(value->type) && ir_type_is_vector(type))
        return IR_MAKE(call->arena, .kind = IR_BROADCAST, .type = type,
                       .operand = ir_cast(call->arena, ir_type_element(type), value));
    if (value->type.lanes != type.lanes || value->type.scalable != type.scalable)
        call_refuse(call, "%s and %s differ in their lanes", ir_type_name(value->type).text,
                    ir_type_name(type).text);
    return ir_cast(call->arena, type, value);
}

// To early TVM, whose rule this is, bool was an unsigned integer of one bit.
static IrType common_element(Call *call, IrType a, IrType b) {
    IrType wider = a.bits >= b.bits ? a : b;
    if (ir_type_is_float(a) != ir_type_is_float(b))
        return ir_type_is_float(a) ? a : b;
    if (ir_type_is_float(a) && a.bits == b.bits && a.code != b.code)
        call_refuse(call, "neither of %s and %s is wider: cast one", ir_type_name(a).text,
                    ir_type_name(b).text);
    return a.code == IR_INT || b.code == IR_INT ? IR_TYPE(IR_INT, wider.bits) : wider;
}

static void match_types(Call *call, IrRef *a, IrRef *b) {
    IrType left = (*a)->type, right = (*b)->type;
    if (!is_number(left) || !is_number(right))
        call_refuse(call, "the operands must be numbers, but are %s and %s",
                    ir_type_name(left).text, ir_type_name(right).text);
    IrType type = ir_type_with_lanes_of(common_element(call, left, right),
                                        ir_type_is_vector(left) ? left : right);
    *a = converted(call, type, *a);
    *b = converted(call, type, *b);
}

IrRef matched_binary(Call *call, IrOp op, IrRef a, IrRef b) {
    match_types(call, &a, &b);
    if (ir_op_info(op)->op_class == IR_CLASS_LOGIC && a->type.code != IR_BOOL)
        call_refuse(call, "'%s' needs bool operands", ir_op_info(op)->name);
    return ir_binary(call->arena, op, a, b);
}

static IrRef make_binary(Call *call) {
    IrRef a = take(call, call->nodes[0], WANT_EXPR, "the left operand");
    IrRef b = take(call, call->nodes[1], WANT_EXPR, "the right operand");
    if (call->numbers[0] < TIR_ADD || call->numbers[0] > TIR_OR)
        call_refuse(call, "there is no such operator");
    return matched_binary(call, (IrOp)(IR_OP_ADD + call->numbers[0]), a, b);
}

TirNode tir_binary(TirContext *context, TirOp op, TirNode a, TirNode b) {
    return MAKE(make_binary, .numbers = {op}, .nodes = {a, b});
}

static IrRef make_cast(Call *call) {
    IrRef value = take(call, call->nodes[0], WANT_EXPR, "the value");
    IrType type = take_type(call, call->texts[0]);
    if (!is_number(value->type) || !is_number(type))
        call_refuse(call, "%s cannot be cast to %s", ir_type_name(value->type).text,
                    ir_type_name(type).text);
    return converted(call, type, value);
}

TirNode tir_cast(TirContext *context, const char *type, TirNode value) {
    return MAKE(make_cast, .texts = {type}, .nodes = {value});
}

static IrRef make_not(Call *call) {
    IrRef value = take(call, call->nodes[0], WANT_EXPR, "the operand");
    require_type(call, value, ir_type_with_lanes_of(IR_BOOL_TYPE, value->type), "the operand");
    return ir_not(call->arena, value);
}

TirNode tir_not(TirContext *context, TirNode value) {
    return MAKE(make_not, .nodes = {value});
}

static IrRef make_select(Call *call) {
    IrRef condition = take(call, call->nodes[0], WANT_EXPR, "the condition");
    IrRef then = take(call, call->nodes[1], WANT_EXPR, "the first arm");
    IrRef otherwise = take(call, call->nodes[2], WANT_EXPR, "the second arm");
    require_type(call, condition, ir_type_with_lanes_of(IR_BOOL_TYPE, condition->type),
                 "the condition");
    if (ir_type_is_vector(condition->type))
        then = converted(call, ir_type_with_lanes_of(then->type, condition->type), then);
    if (!ir_type_equal(then->type, otherwise->type))
        match_types(call, &then, &otherwise);
    return ir_select(call->arena, condition, then, otherwise);
}

TirNode tir_select(TirContext *context, TirNode condition, TirNode then, TirNode otherwise) {
    return MAKE(make_select, .nodes = {condition, then, otherwise});
}

static unsigned take_lanes(Call *call) {
    if (call->numbers[0] < 2 || call->numbers[0] > UINT16_MAX)
        call_refuse(call, "a vector has from 2 to %d lanes", UINT16_MAX);
    return (unsigned)call->numbers[0];
}

static IrRef make_ramp(Call *call) {
    IrRef base = take(call, call->nodes[0], WANT_INTEGER, "the base");
    IrRef stride = take(call, call->nodes[1], WANT_INTEGER, "the stride");
    match_types(call, &base, &stride);
    return ir_ramp(call->arena, base, stride, take_lanes(call));
}

TirNode tir_ramp(TirContext *context, TirNode base, TirNode stride, unsigned lanes) {
    return MAKE(make_ramp, .nodes = {base, stride}, .numbers = {lanes});
}

static IrRef make_broadcast(Call *call) {
    IrRef value = take(call, call->nodes[0], WANT_EXPR, "the value");
    require_type(call, value, ir_type_element(value->type), "the value");
    return ir_broadcast(call->arena, value, take_lanes(call));
}

TirNode tir_broadcast(TirContext *context, TirNode value, unsigned lanes) {
    return MAKE(make_broadcast, .nodes = {value}, .numbers = {lanes});
}

static IrRef make_shuffle(Call *call) {
    IrList vectors = take_list(call, call->lists[0], WANT_EXPR, "a vector");
    IrList indices = take_list(call, call->lists[1], IR_INT_IMM, "an index");
    if (!vectors.count)
        call_refuse(call, "there is no vector");
    IrType element = ir_type_element(vectors.items[0]->type);
    size_t lanes = 0;
    IR_EACH (vector, vectors) {
        require_type(call, vector, ir_type_with_lanes(element, vector->type.lanes), "each vector");
        lanes += vector->type.lanes;
    }
    if (!indices.count || indices.count > lanes || indices.count > UINT16_MAX)
        call_refuse(call, "%zu indices cannot pick from %zu lanes", indices.count, lanes);
    IR_EACH (index, indices) {
        if ((uint64_t)index->int_value >= lanes)
            call_refuse(call, "an index is outside the %zu lanes", lanes);
    }
    return IR_MAKE(call->arena, .kind = IR_SHUFFLE,
                   .type = ir_type_with_lanes(element, (unsigned)indices.count),
                   .shuffle = {vectors, indices});
}

TirNode tir_shuffle(TirContext *context, TirList vectors, TirList indices) {
    return MAKE(make_shuffle, .lists = {vectors, indices});
}
