// Intrinsics that compute a value from their operands alone.
#include "ir/intrinsics/row.h"

#include <math.h>

static IrRef apply(IrExpansion *x, IrOp op, IrRef a, IrRef b) {
    if (ir_op_info(op)->op_class == IR_CLASS_BITS)
        return X_CALL(x, op, a->type, a, b);
    return ir_binary(x->arena, op, a, b);
}

static IrRef hint(IrExpansion *x) {
    return X_CALL(x, IR_OP_LIKELY, x->call->type, x_take(x, 0));
}

// The variant is the comparison of its magnitude with infinity.
static IrRef classify(IrExpansion *x) {
    IrType type = x->args[0]->type, truth = ir_type_with_lanes_of(IR_BOOL_TYPE, type);
    if (!ir_type_equal(x->call->type, truth))
        return NULL;
    if (ir_type_is_integer(type))
        return ir_constant(x->arena, truth, x->row->variant == IR_OP_LT);
    if (type.code != IR_FLOAT && type.code != IR_BFLOAT)
        return NULL;
    IrRef infinity = ir_float(x->arena, ir_type_element(type), INFINITY);
    if (ir_type_is_vector(type))
        infinity = IR_MAKE(x->arena, .kind = IR_BROADCAST, .type = type, .operand = infinity);
    return apply(x, (IrOp)x->row->variant, X_CALL(x, IR_OP_FABS, type, x_take(x, 0)), infinity);
}

// An operand as int64, with the lanes of the call.
static IrRef wide(IrExpansion *x, size_t operand) {
    IrRef value = x_value(x, operand);
    IrType type = ir_type_with_lanes_of(IR_INT64, x->call->type);
    x->declined |= (!ir_type_is_integer(value->type) && value->type.code != IR_BOOL) ||
                   !ir_type_equal(ir_type_element(x->call->type), IR_INT32) || type.scalable ||
                   (ir_type_is_vector(value->type) && value->type.lanes != type.lanes);
    value = x_convert(x, IR_INT64, value);
    return value->type.lanes == type.lanes ? value : ir_broadcast(x->arena, value, type.lanes);
}

// (value << left) * factor >> right, rounded half up.
static IrRef scale(IrExpansion *x, IrRef value, IrRef factor, IrRef left, IrRef right) {
    IrRef one = ir_constant(x->arena, value->type, 1);
    IrRef product = apply(x, IR_OP_MUL, apply(x, IR_OP_SHIFT_LEFT, value, left), factor);
    IrRef half = apply(x, IR_OP_SHIFT_LEFT, one, apply(x, IR_OP_SUB, right, one));
    return x_convert(x, IR_INT32, apply(x, IR_OP_SHIFT_RIGHT, x_add(x, product, half), right));
}

static IrRef scalar_of(IrRef operand) {
    return operand->kind == IR_BROADCAST ? operand->operand : operand;
}

// For the factor 1 << 30 TVM ignores the fractional bits, and shifts in 32 bits.
static IrRef scale_by_power_of_two(IrExpansion *x) {
    IrType type = x->call->type;
    int64_t shift;
    if (!ir_as_int(scalar_of(x->args[3]), &shift) || shift == 1 || shift < -30 || shift > 32 ||
        !ir_type_equal(x->args[0]->type, type) || !ir_type_equal(ir_type_element(type), IR_INT32))
        return NULL;
    IrRef value = x_value(x, 0);
    if (shift > 1)
        return apply(x, IR_OP_SHIFT_LEFT, value, ir_constant(x->arena, type, shift - 1));
    return apply(x, IR_OP_SHIFT_RIGHT,
                 x_add(x, value, ir_constant(x->arena, type, INT64_C(1) << -shift)),
                 ir_constant(x->arena, type, 1 - shift));
}

// (value, factor, fractional bits, shift). TVM needs a constant factor.
static IrRef multiply_shift(IrExpansion *x) {
    int64_t constant;
    if (!ir_as_int(scalar_of(x->args[1]), &constant))
        return NULL;
    if (constant == 1 << 30)
        return scale_by_power_of_two(x);
    IrRef value = wide(x, 0), factor = wide(x, 1), fraction = wide(x, 2), shift = wide(x, 3);
    IrRef zero = ir_constant(x->arena, shift->type, 0);
    return scale(x, value, factor, apply(x, IR_OP_MAX, shift, zero),
                 apply(x, IR_OP_SUB, fraction, apply(x, IR_OP_MIN, shift, zero)));
}

// (value, factor, left shift, right shift, fractional bits, shifts left, shifts right)
static IrRef multiply_shift_per_axis(IrExpansion *x) {
    IrRef value = wide(x, 0), factor = wide(x, 1), left = wide(x, 2), right = wide(x, 3);
    IrRef fraction = wide(x, 4), zero = ir_constant(x->arena, left->type, 0);
    left = ir_select(x->arena, apply(x, IR_OP_NE, wide(x, 5), zero), left, zero);
    return scale(x, value, factor, left, x_add(x, right, fraction));
}

// `count` lanes of the vectors laid end to end.
static IrRef lanes_from(IrExpansion *x, IrList vectors, unsigned first, unsigned count) {
    IrType type = ir_type_with_lanes(vectors.items[0]->type, count);
    IrVec indices = {0};
    for (unsigned i = 0; i < count; i++)
        VEC_PUSH(x->arena, indices, ir_int(x->arena, IR_INT32, first + i));
    x->declined |= !count || vectors.items[0]->type.scalable;
    return IR_MAKE(x->arena, .kind = IR_SHUFFLE, .type = type,
                   .shuffle = {vectors, ir_list_of(indices)});
}

static IrRef if_typed_as_call(IrExpansion *x, IrRef value) {
    return ir_type_equal(value->type, x->call->type) ? value : NULL;
}

// The variant is which half.
static IrRef half_of_vector(IrExpansion *x) {
    unsigned half = x->args[0]->type.lanes / 2;
    return if_typed_as_call(
        x, lanes_from(x, IR_LIST(x->arena, x_take(x, 0)), x->row->variant * half, half));
}

static IrRef join_vectors(IrExpansion *x) {
    IrType type = x->args[0]->type;
    if (!ir_type_equal(type, x->args[1]->type))
        return NULL;
    return if_typed_as_call(
        x, lanes_from(x, IR_LIST(x->arena, x_take(x, 0), x_take(x, 1)), 0, 2U * type.lanes));
}

// Four bytes, as a vector or packed in 32 bits. TVM's op takes them as signed, and CUDA's function
// as their type says.
static IrRef byte_of(IrExpansion *x, size_t operand, unsigned lane) {
    IrRef packed = x_value(x, operand);
    IrType type = packed->type;
    x->declined |= !ir_type_is_integer(type) || type.bits * type.lanes != 32 || type.bits == 16;
    bool is_signed = x->call->call.op == IR_OP_UNMODELLED || type.code == IR_INT;
    IrType bytes = ir_type_with_lanes(IR_TYPE(is_signed ? IR_INT : IR_UINT, 8), 4);
    IrRef vector = X_CALL(x, IR_OP_REINTERPRET, bytes, packed);
    return x_convert(x, x->call->type, lanes_from(x, IR_LIST(x->arena, vector), lane, 1));
}

// (bytes, bytes, sum)
static IrRef dot_of_bytes(IrExpansion *x) {
    IrType type = x->call->type;
    if (!ir_type_is_integer(type) || type.bits != 32 || ir_type_is_vector(type))
        return NULL;
    IrRef sum = x_convert(x, type, x_value(x, 2));
    for (unsigned lane = 0; lane < 4; lane++) {
        IrRef left = byte_of(x, 0, lane);
        sum = x_add(x, sum, apply(x, IR_OP_MUL, left, byte_of(x, 1, lane)));
    }
    return sum;
}

// clang-format off
static const IrOpInfo rows[] = {
    {"isinf", TAKES(NUMBER), GIVES(TEST), .traits = PURE, .value = classify, .variant = IR_OP_EQ},
    {"isfinite", TAKES(NUMBER), GIVES(TEST), .traits = PURE, .value = classify,
     .variant = IR_OP_LT},
    {"q_multiply_shift", TAKES(NUMBER, NUMBER, NUMBER, NUMBER), GIVES(INT),
     .traits = PURE | VECTORIZABLE, .value = multiply_shift},
    {"q_multiply_shift_per_axis", TAKES(NUMBER, NUMBER, NUMBER, NUMBER, NUMBER, NUMBER, NUMBER),
     GIVES(INT), .traits = PURE | VECTORIZABLE, .value = multiply_shift_per_axis},
    {"vectorlow", TAKES(NUMBER), .traits = PURE, .value = half_of_vector},
    {"vectorhigh", TAKES(NUMBER), .traits = PURE, .value = half_of_vector, .variant = 1},
    {"vectorcombine", TAKES(NUMBER, NUMBER), .traits = PURE, .value = join_vectors},
    {"dp4a", .symbols = {"__dp4a"}, TAKES(NUMBER, NUMBER, INTEGER), GIVES(INT), .traits = PURE,
     .value = dot_of_bytes},
    {"ignore_loop_partition", TAKES(SAME), GIVES(BOOL), .traits = PURE, .value = hint},

    // What these compute is not known.
    {"call_llvm_pure_intrin", TAKES_ANYTHING, .traits = PURE | VECTORIZABLE},
    {"call_spirv_pure_glsl450", TAKES_ANYTHING, .traits = PURE},
    {"llvm_lookup_intrinsic_id", TAKES_ANYTHING, GIVES(UINT), .traits = PURE},
};
// clang-format on

FAMILY(arithmetic, rows);
