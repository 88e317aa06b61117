#include "ir/intrinsics/bytes.h"

#include "ir/intrinsics/registers.h"
#include "ir/support/wide.h"

// More than any storage has.
#define COUNTLESS (INT64_C(1) << 40)

static int64_t bytes_of(IrType type) {
    int64_t bits = (int64_t)ir_type_storage_bits(type) * type.lanes;
    return bits % 8 || type.scalable ? 0 : bits / 8;
}

// `size` is a power of two, so arithmetic that wraps keeps this.
static bool is_multiple(IrRef count, int64_t size) {
    if (count->kind == IR_CAST && ir_type_is_integer(count->operand->type) && count->type.bits >= 8)
        count = count->operand;
    if (count->kind == IR_BINARY && count->binary.op == IR_OP_MUL)
        count = count->binary.b->kind == IR_INT_IMM ? count->binary.b : count->binary.a;
    return count->kind == IR_INT_IMM && count->int_value % size == 0;
}

IrType x_unit_of(IrExpansion *x, size_t pointer, size_t count) {
    IrType type = ir_type_element(x_pointee(x, x->args[pointer]));
    int64_t size = bytes_of(type);
    bool is_number = // whose zero has no bit set
        ir_type_is_integer(type) || (ir_type_is_float(type) && type.code != IR_FLOAT8_E8M0FNU);
    return is_number && wide_is_power_of_two(size) && is_multiple(x->args[count], size) ? type
                                                                                        : BYTE;
}

IrType x_common_unit(IrExpansion *x, size_t to, size_t from, size_t count) {
    IrType unit = x_unit_of(x, from, count);
    return ir_type_equal(unit, x_unit_of(x, to, count)) ? unit : IR_TYPE(IR_UINT, unit.bits);
}

// The count of bytes is a size_t, so a negative one is huge.
IrRef x_units_in(IrExpansion *x, size_t count, IrType unit) {
    IrRef bytes = x_index(x, count);
    int64_t size = bytes_of(unit);
    if (bytes->kind == IR_INT_IMM && size)
        return x_int(x, bytes->int_value < 0 ? COUNTLESS : bytes->int_value / size);
    return ir_select(x->arena, ir_binary(x->arena, IR_OP_LT, bytes, x_int(x, 0)),
                     x_int(x, COUNTLESS),
                     ir_binary(x->arena, IR_OP_FLOORDIV, bytes, x_int(x, bytes_of(unit))));
}

IrElements x_start_of(IrExpansion *x, size_t pointer, IrType unit) {
    return (IrElements){x_view(x, pointer, unit), x_int(x, 0)};
}

IrRef x_if_aligned(IrExpansion *x, IrRef view, int64_t bytes, IrRef value) {
    IrRef demand = X_CALL(x, IR_OP_ALIGNED, IR_INT32, view->buffer.data, x_int(x, bytes));
    return IR_MAKE(x->arena, .kind = IR_LET, .type = value->type,
                   .let = {ir_var(x->arena, "aligned", IR_INT32), demand, value});
}

void x_fill(IrExpansion *x, IrElements to, IrRef value, IrRef count) {
    IrRef at = x_for(x, "element", count);
    x_store(x, to.view, x_add(x, to.first, at), value);
    x_end(x);
}

void x_copy(IrExpansion *x, IrElements to, IrElements from, IrRef count) {
    IrRef at = x_for(x, "element", count);
    x_store(x, to.view, x_add(x, to.first, at), x_load(x, from.view, x_add(x, from.first, at)));
    x_end(x);
}

IrRef x_unpacked(IrExpansion *x, IrType type, IrRef word, IrRef number) {
    if (number)
        word = X_CALL(x, IR_OP_SHIFT_RIGHT, WORD, x_convert(x, WORD, word),
                      x_convert(x, WORD, x_times(x, number, type.bits)));
    return X_CALL(x, IR_OP_REINTERPRET, type, x_convert(x, IR_TYPE(IR_UINT, type.bits), word));
}
