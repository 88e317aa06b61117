// Calls that copy or fill bytes: C's, and the asynchronous copy of PTX.
#include "ir/intrinsics/row.h"

#define BYTE IR_TYPE(IR_UINT, 8)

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

// Whole elements where the count allows, so that the rules can follow their values.
static IrType unit_of(IrExpansion *x, size_t pointer, size_t count) {
    IrType type = ir_type_element(x_pointee(x, x->args[pointer]));
    int64_t size = bytes_of(type);
    bool is_number = ir_type_is_integer(type) || ir_type_is_float(type);
    return is_number && size && !(size & (size - 1)) && is_multiple(x->args[count], size) ? type
                                                                                          : BYTE;
}

// Bits go unchanged to memory of another type.
static IrType common_unit(IrExpansion *x, size_t to, size_t from, size_t count) {
    IrType unit = unit_of(x, from, count);
    return ir_type_equal(unit, unit_of(x, to, count)) ? unit : IR_TYPE(IR_UINT, unit.bits);
}

// The count of bytes is a size_t, so a negative one is huge.
static IrRef units_in(IrExpansion *x, size_t count, IrType unit) {
    IrRef bytes = x_index(x, count);
    if (bytes->kind == IR_INT_IMM)
        return x_int(x, bytes->int_value < 0 ? COUNTLESS : bytes->int_value / bytes_of(unit));
    return ir_select(x->arena, ir_binary(x->arena, IR_OP_LT, bytes, x_int(x, 0)),
                     x_int(x, COUNTLESS),
                     ir_binary(x->arena, IR_OP_FLOORDIV, bytes, x_int(x, bytes_of(unit))));
}

static void copy(IrExpansion *x, IrRef to, IrRef from, IrRef count) {
    IrRef at = x_for(x, "element", count);
    x_store(x, to, at, x_load(x, from, at));
    x_end(x);
}

// (destination, byte, count)
static void set_bytes(IrExpansion *x) {
    IrType unit = ir_is_int(x->args[1], 0) ? unit_of(x, 0, 2) : BYTE;
    unit = unit.code == IR_FLOAT8_E8M0FNU ? BYTE : unit; // its zero bits are no zero
    IrRef to = x_view(x, 0, unit), value = x_convert(x, unit, x_value(x, 1));
    IrRef at = x_for(x, "element", units_in(x, 2, unit));
    x_store(x, to, at, value);
    x_end(x);
}

// (destination, source, count). The variant says that the two may overlap.
static void copy_bytes(IrExpansion *x) {
    IrType unit = common_unit(x, 0, 1, 2);
    IrRef to = x_view(x, 0, unit), from = x_view(x, 1, unit), count = units_in(x, 2, unit);
    if (x->row->variant) {
        IrRef moved = ir_buffer(x->arena, "what is moved", unit, IR_LIST(x->arena, count), "local");
        x_do(x, ir_alloc(x->arena, moved));
        copy(x, moved, from, count);
        from = moved;
    }
    copy(x, to, from, count);
}

typedef struct {
    IrRef view, first;
} CopySide;

// A pointer, and after it an offset in the elements that it points at.
static CopySide side_of(IrExpansion *x, size_t pointer, IrType unit) {
    IrType pointee = x_pointee(x, x->args[pointer]);
    IrRef offset = x_index(x, pointer + 1);
    if (ir_type_equal(pointee, unit))
        return (CopySide){x_view(x, pointer, unit), offset};
    x->declined |= !bytes_of(pointee);
    IrRef bytes = ir_binary(x->arena, IR_OP_MUL, offset, x_int(x, bytes_of(pointee)));
    IrRef start =
        X_CALL(x, IR_OP_HANDLE_ADD_BYTE_OFFSET, IR_HANDLE_TYPE, x_value(x, pointer), bytes);
    return (CopySide){x_view_of(x, start, unit), x_int(x, 0)};
}

// (destination, offset, source, offset, bytes[, predicate]); a false predicate writes zeros.
static void copy_async(IrExpansion *x) {
    int64_t bytes = x->args[4]->int_value;
    x->declined |= bytes != 4 && bytes != 8 && bytes != 16;
    IrType unit = common_unit(x, 0, 2, 4);
    CopySide to = side_of(x, 0, unit);
    if (x->count > 5)
        x_if(x, x_convert(x, IR_BOOL_TYPE, x_value(x, 5)));
    CopySide from = side_of(x, 2, unit);
    IrRef at = x_for(x, "element", units_in(x, 4, unit));
    x_store(x, to.view, x_add(x, to.first, at), x_load(x, from.view, x_add(x, from.first, at)));
    x_end(x);
    if (x->count == 5)
        return;
    x_else(x);
    at = x_for(x, "element", units_in(x, 4, unit));
    x_store(x, to.view, x_add(x, to.first, at), x_like(x, unit, 0));
    x_end(x);
    x_end(x);
}

// clang-format off
static const IrOpInfo rows[] = {
    {.symbols = {"memset"}, TAKES(POINTER, INTEGER, INTEGER), .statement = set_bytes},
    {.symbols = {"memcpy"}, TAKES(POINTER, POINTER, INTEGER), .statement = copy_bytes},
    {.symbols = {"memmove"}, TAKES(POINTER, POINTER, INTEGER), .statement = copy_bytes,
     .variant = true},

    {"ptx_cp_async", {"ptx.cp_async_raw", "s_tir.cp_async_raw"},
     TAKES_FROM(5, POINTER, INTEGER, POINTER, INTEGER, CONSTANT, CONDITION), GIVES(STATED),
     .traits = PUBLISHED, .statement = copy_async,
     .assumes = "each asynchronous copy is awaited before the barrier that guards its use"},
    {"ptx_commit_group", {"ptx.cp_async_commit_group"}, .traits = PURE | STRICT | PUBLISHED,
     .statement = x_nothing},
    {"ptx_wait_group", {"ptx.cp_async_wait_group"}, TAKES(NUMBER),
     .traits = PURE | STRICT | PUBLISHED, .statement = x_nothing},
};
// clang-format on

FAMILY(copies, rows);
