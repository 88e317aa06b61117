// The atomic updates of CUDA and OpenCL.
#include "ir/intrinsics/row.h"

// The cells that an operand of this type updates.
static IrRef cells_of(IrExpansion *x, IrType type) {
    IrRef pointer = x->args[0];
    IrList parts = ir_is_call(pointer, IR_OP_ADDRESS_OF) ? pointer->call.args : (IrList){0};
    IrRef element = parts.count == 1 && parts.items[0]->kind == IR_LOAD ? parts.items[0] : NULL;
    if (element && !element->access.predicate && ir_type_equal(element->type, type) &&
        ir_type_equal(element->access.buffer->type, type)) {
        x_take(x, 0);
        return element;
    }
    IrRef first = x_int(x, 0);
    return x_load(x, x_view(x, 0, ir_type_element(type)),
                  type.lanes > 1 ? ir_ramp(x->arena, first, x_int(x, 1), type.lanes) : first);
}

// C converts a scalar operand to what the pointer points at.
static IrType updated_type(IrExpansion *x) {
    IrType type = x->args[1]->type, pointee = x_pointee(x, x->args[0]);
    bool is_number = ir_type_is_integer(pointee) || ir_type_is_float(pointee);
    // CUDA prints a call that yields a vector once for each lane, with the same pointer.
    x->declined |= ir_type_is_vector(x->call->type) || type.scalable;
    return is_number && !ir_type_is_vector(type) && !ir_type_is_vector(pointee) ? pointee : type;
}

static IrRef as_result(IrExpansion *x, IrRef old) {
    if (ir_is_opaque(x->call))
        return old;
    if (ir_type_is_vector(old->type))
        old = IR_MAKE(x->arena, .kind = IR_SHUFFLE, .type = ir_type_element(old->type),
                      .shuffle = {IR_LIST(x->arena, old), IR_LIST(x->arena, x_int(x, 0))});
    return ir_cast(x->arena, x->call->type, old);
}

// (pointer, operand). The variant is the IrOp.
static IrRef update(IrExpansion *x) {
    IrType type = updated_type(x);
    IrOp op = (IrOp)x->row->variant;
    if (ir_op_info(op)->op_class == IR_CLASS_BITS && !ir_type_is_integer(type))
        return NULL;
    IrRef cells = cells_of(x, type);
    return as_result(x, X_CALL(x, IR_OP_ATOMIC, type, cells, ir_cast(x->arena, type, x_take(x, 1)),
                               ir_int(x->arena, IR_INT32, op)));
}

// (pointer, value), or (pointer, expected, value)
static IrRef exchange(IrExpansion *x) {
    IrType type = updated_type(x);
    if (ir_type_is_vector(type) || (x->count == 3 && !ir_type_is_integer(type)))
        return NULL;
    IrRef cell = cells_of(x, type), value = ir_cast(x->arena, type, x_take(x, x->count - 1));
    if (x->count == 2)
        return as_result(x, X_CALL(x, IR_OP_EXCHANGE, type, cell, value));
    return as_result(
        x, X_CALL(x, IR_OP_EXCHANGE, type, cell, value, ir_cast(x->arena, type, x_take(x, 1))));
}

#define UPDATES(op) TAKES(POINTER, NUMBER), .value = update, .variant = IR_OP_##op

// clang-format off
static const IrOpInfo rows[] = {
    {"atomic_add", {"cuda.atomic_add"}, {"atomicAdd", "atomic_add"}, UPDATES(ADD), GIVES(SECOND),
     .traits = ATOMIC | PUBLISHED},
    {.symbols = {"atomicSub", "atomic_sub"}, UPDATES(SUB), .traits = ATOMIC},
    {.symbols = {"atomicMin", "atomic_min"}, UPDATES(MIN), .traits = ATOMIC},
    {.symbols = {"atomicMax", "atomic_max"}, UPDATES(MAX), .traits = ATOMIC},
    {.symbols = {"atomicAnd", "atomic_and"}, UPDATES(BITWISE_AND), .traits = ATOMIC},
    {.symbols = {"atomicOr", "atomic_or"}, UPDATES(BITWISE_OR), .traits = ATOMIC},
    {.symbols = {"atomicXor", "atomic_xor"}, UPDATES(BITWISE_XOR), .traits = ATOMIC},
    {.symbols = {"atomicExch", "atomic_xchg"}, TAKES(POINTER, NUMBER), .traits = ATOMIC,
     .value = exchange},
    {"cuda.atomic_cas", .symbols = {"atomicCAS", "atomic_cmpxchg"}, TAKES(POINTER, INTEGER, INTEGER),
     GIVES(SECOND), .traits = ATOMIC, .value = exchange},
};
// clang-format on

FAMILY(atomics, rows);
