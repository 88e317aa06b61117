// Calls that copy or fill bytes: C's, and the asynchronous copy of PTX.
#include "ir/intrinsics/row.h"

#include <string.h>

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
    bool is_number = // whose zero has no bit set
        ir_type_is_integer(type) || (ir_type_is_float(type) && type.code != IR_FLOAT8_E8M0FNU);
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
    int64_t size = bytes_of(unit);
    if (bytes->kind == IR_INT_IMM && size)
        return x_int(x, bytes->int_value < 0 ? COUNTLESS : bytes->int_value / size);
    return ir_select(x->arena, ir_binary(x->arena, IR_OP_LT, bytes, x_int(x, 0)),
                     x_int(x, COUNTLESS),
                     ir_binary(x->arena, IR_OP_FLOORDIV, bytes, x_int(x, bytes_of(unit))));
}

static IrElements start_of(IrExpansion *x, size_t pointer, IrType unit) {
    return (IrElements){x_view(x, pointer, unit), x_int(x, 0)};
}

static void fill(IrExpansion *x, IrElements to, IrRef value, IrRef count) {
    IrRef at = x_for(x, "element", count);
    x_store(x, to.view, x_add(x, to.first, at), value);
    x_end(x);
}

static void copy(IrExpansion *x, IrElements to, IrElements from, IrRef count) {
    IrRef at = x_for(x, "element", count);
    x_store(x, to.view, x_add(x, to.first, at), x_load(x, from.view, x_add(x, from.first, at)));
    x_end(x);
}

// (destination, byte, count)
static void set_bytes(IrExpansion *x) {
    IrType unit = ir_is_int(x->args[1], 0) ? unit_of(x, 0, 2) : BYTE;
    IrElements to = start_of(x, 0, unit);
    IrRef value = x_convert(x, unit, x_value(x, 1));
    fill(x, to, value, units_in(x, 2, unit));
}

// (destination, source, count). The variant says that the two may overlap.
static void copy_bytes(IrExpansion *x) {
    IrType unit = common_unit(x, 0, 1, 2);
    IrElements to = start_of(x, 0, unit), from = start_of(x, 1, unit);
    IrRef count = units_in(x, 2, unit);
    if (x->row->variant) {
        IrElements moved = {x_scratch(x, unit, count), x_int(x, 0)};
        copy(x, moved, from, count);
        from = moved;
    }
    copy(x, to, from, count);
}

static IrRef units_of_async_copy(IrExpansion *x, size_t count, IrType unit) {
    int64_t bytes = x->args[count]->int_value;
    x->declined |= bytes != 4 && bytes != 8 && bytes != 16;
    return units_in(x, count, unit);
}

// (destination, offset, source, offset, bytes[, predicate]); a false predicate writes zeros.
static void copy_async_at_offsets(IrExpansion *x) {
    IrType unit = common_unit(x, 0, 2, 4);
    IrRef count = units_of_async_copy(x, 4, unit);
    IrElements to = x_elements_at(x, 0, unit);
    if (x->count == 5) {
        copy(x, to, x_elements_at(x, 2, unit), count);
        return;
    }
    x_if(x, x_convert(x, IR_BOOL_TYPE, x_value(x, 5)));
    copy(x, to, x_elements_at(x, 2, unit), count);
    x_else(x);
    fill(x, to, ir_constant(x->arena, unit, 0), count);
    x_end(x);
}

// (destination, source, bytes, three cache hints, predicate or -1, what a false one fills with)
static void copy_async(IrExpansion *x) {
    IrType unit = common_unit(x, 0, 1, 2);
    IrRef count = units_of_async_copy(x, 2, unit), predicate = x_value(x, 6);
    bool fills = strcmp(x->args[7]->string, "zero") == 0;
    x->declined |= !fills && *x->args[7]->string;
    IrElements to = fills ? start_of(x, 0, unit) : (IrElements){0};
    x_if(x,
         fills || ir_is_int(predicate, -1)
             ? x_convert(x, IR_BOOL_TYPE, predicate)
             : ir_binary(x->arena, IR_OP_EQ, predicate, ir_constant(x->arena, predicate->type, 1)));
    to = fills ? to : start_of(x, 0, unit);
    copy(x, to, start_of(x, 1, unit), count);
    if (fills) {
        x_else(x);
        fill(x, to, ir_constant(x->arena, unit, 0), count);
    }
    x_end(x);
}

#define LANDS_AT_ONCE                                                                              \
    .assumes = "each asynchronous copy is awaited before the barrier that guards its use"

// clang-format off
static const IrOpInfo rows[] = {
    {.symbols = {"memset"}, TAKES(POINTER, INTEGER, INTEGER), .statement = set_bytes},
    {.symbols = {"memcpy"}, TAKES(POINTER, POINTER, INTEGER), .statement = copy_bytes},
    {.symbols = {"memmove"}, TAKES(POINTER, POINTER, INTEGER), .statement = copy_bytes,
     .variant = true},

    {"ptx_cp_async", {"ptx.cp_async_raw", "s_tir.cp_async_raw"},
     TAKES_FROM(5, POINTER, INTEGER, POINTER, INTEGER, CONSTANT, CONDITION), GIVES(STATED),
     .traits = PUBLISHED, .statement = copy_async_at_offsets, LANDS_AT_ONCE},
    {"ptx.cp_async", TAKES(POINTER, POINTER, CONSTANT, ANY, ANY, ANY, CONDITION, NAME),
     .statement = copy_async, LANDS_AT_ONCE},
    {"ptx_commit_group", {"ptx.cp_async_commit_group"}, .traits = PURE | STRICT | PUBLISHED,
     .statement = x_nothing},
    {"ptx_wait_group", {"ptx.cp_async_wait_group"}, TAKES(NUMBER),
     .traits = PURE | STRICT | PUBLISHED, .statement = x_nothing},
};
// clang-format on

FAMILY(copies, rows);
