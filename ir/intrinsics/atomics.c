// The atomic updates of CUDA, OpenCL and TileLang.
#include "ir/intrinsics/instructions.h"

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

// ---- TileLang's, whose last operand may be a memory order.

static IrWalk stop_at_observer(IrRef node, void *context) {
    (void)context;
    bool sees_atomic =
        node->kind == IR_CALL && ir_call_traits(node) & ATOMIC && !ir_is_opaque(node);
    return node->kind == IR_WHILE || sees_atomic ? IR_WALK_STOP : IR_WALK_INTO;
}

// Any order but the relaxed one, which is 0, orders other accesses for a thread that sees the cell.
static void expect_no_order(IrExpansion *x) {
    static const char question[] = "may it see what an atomic has done";
    if (x->count > 2 && x_immediate(x, 2))
        x->declined |= x_function_has(x, question, stop_at_observer);
}

// The lanes of the operand, converted to what the pointer points at.
static IrType element_type(IrExpansion *x, unsigned lanes) {
    IrType type = ir_type_with_lanes(x_pointee(x, x->args[0]), lanes);
    x->declined |= (!ir_type_is_integer(type) && !ir_type_is_float(type)) ||
                   (!ir_is_opaque(x->call) && x->call->type.lanes != lanes);
    expect_no_order(x);
    return type;
}

static IrRef apply(IrExpansion *x, IrOp op, IrType type, IrRef operand) {
    IrRef cells = cells_of(x, type);
    operand = ir_cast(x->arena, type, operand);
    IrRef old = op == IR_OP_EXCHANGE
                    ? X_CALL(x, op, type, cells, operand)
                    : X_CALL(x, IR_OP_ATOMIC, type, cells, operand, ir_int(x->arena, IR_INT32, op));
    return ir_is_opaque(x->call) ? old : ir_cast(x->arena, x->call->type, old);
}

// (pointer, operand[, order]). The variant is the IrOp.
static IrRef update_element(IrExpansion *x) {
    IrOp op = (IrOp)x->row->variant;
    IrType type = element_type(x, 1);
    if (x->declined || ir_type_is_vector(x->args[1]->type) ||
        (op == IR_OP_BITWISE_OR && !ir_type_is_integer(type)))
        return NULL;
    return apply(x, op, type, x_take(x, 1));
}

// (pointer, a vector or a pointer to it[, order]). The variant is the count of lanes.
static IrRef add_elements(IrExpansion *x) {
    unsigned lanes = (unsigned)x->row->variant;
    IrType type = element_type(x, lanes);
    IrRef operand = ir_is_opaque(x->args[1])
                        ? x_load(x, x_view(x, 1, ir_type_element(x_pointee(x, x->args[1]))),
                                 ir_ramp(x->arena, x_int(x, 0), x_int(x, 1), lanes))
                        : x_take(x, 1);
    return x->declined || operand->type.lanes != lanes ? NULL : apply(x, IR_OP_ADD, type, operand);
}

#define UPDATES_ELEMENT(op)                                                                        \
    TAKES_FROM(2, POINTER, NUMBER, CONSTANT), .traits = ATOMIC, .value = update_element,           \
                                              .variant = IR_OP_##op
#define ADDS_ELEMENTS(lanes)                                                                       \
    TAKES_FROM(2, POINTER, ANY, CONSTANT), .traits = ATOMIC, .value = add_elements, .variant = lanes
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

    {"tl.atomic_add_elem_op", {"tl.atomic_add_ret_elem_op"}, UPDATES_ELEMENT(ADD)},
    {"tl.atomic_max_elem_op", {"tl.atomic_max_ret_elem_op"}, UPDATES_ELEMENT(MAX)},
    {"tl.atomic_min_elem_op", {"tl.atomic_min_ret_elem_op"}, UPDATES_ELEMENT(MIN)},
    {"tl.atomic_or_elem_op", UPDATES_ELEMENT(BITWISE_OR)},
    {"tl.atomic_store_elem_op", UPDATES_ELEMENT(EXCHANGE)},
    {"tl.atomic_load_elem_op", TAKES(POINTER, CONSTANT), .traits = ATOMIC},
    {"tl.atomic_addx2_elem_op", {"tl.atomic_addx2_ret_elem_op"}, ADDS_ELEMENTS(2)},
    {"tl.atomic_addx4_elem_op", {"tl.atomic_addx4_ret_elem_op"}, ADDS_ELEMENTS(4)},
};
// clang-format on

FAMILY(atomics, rows);
