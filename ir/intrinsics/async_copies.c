// The copies of PTX that complete later, and their commits and waits.
#include "ir/intrinsics/bytes.h"

#include <string.h>

enum { BULK_ALIGNMENT = 16 };

static int64_t size_of_copy(IrExpansion *x, size_t count) {
    int64_t bytes = x->args[count]->int_value;
    x->declined |= bytes != 4 && bytes != 8 && bytes != 16;
    return bytes;
}

static void start_copy(IrExpansion *x, IrElements to, IrElements from, size_t count, IrType unit) {
    IrRef units = x_units_in(x, count, unit);
    x_aligned(x, to, size_of_copy(x, count));
    x_aligned(x, from, size_of_copy(x, count));
    x_operation(x, IR_ENGINE_COPY);
    x_copy(x, to, from, units);
    x_end(x);
}

static void start_fill(IrExpansion *x, IrElements to, size_t count, IrType unit) {
    IrRef units = x_units_in(x, count, unit);
    x_aligned(x, to, size_of_copy(x, count));
    x_operation(x, IR_ENGINE_COPY);
    x_fill(x, to, ir_constant(x->arena, unit, 0), units);
    x_end(x);
}

// (destination, offset, source, offset, bytes[, predicate]); a false predicate writes zeros.
static void copy_at_offsets(IrExpansion *x) {
    IrType unit = x_common_unit(x, 0, 2, 4);
    IrElements to = x_elements_at(x, 0, unit);
    if (x->count == 5) {
        start_copy(x, to, x_elements_at(x, 2, unit), 4, unit);
        return;
    }
    x_if(x, x_convert(x, IR_BOOL_TYPE, x_value(x, 5)));
    start_copy(x, to, x_elements_at(x, 2, unit), 4, unit);
    x_else(x);
    start_fill(x, to, 4, unit);
    x_end(x);
}

// (destination, source, bytes, three cache hints, predicate or -1, what a false one fills with)
static void copy_at_pointers(IrExpansion *x) {
    if (x->count < 8) { // in a script, the name stands for both forms
        x->declined = x->count > 6 || !ir_is_opaque(x->args[2]) || x->args[4]->kind != IR_INT_IMM;
        if (!x->declined)
            copy_at_offsets(x);
        return;
    }
    x->declined = x->args[2]->kind != IR_INT_IMM || !ir_is_opaque(x->args[1]);
    if (x->declined)
        return;
    IrType unit = x_common_unit(x, 0, 1, 2);
    IrRef predicate = x_value(x, 6);
    bool fills = strcmp(x->args[7]->string, "zero") == 0;
    x->declined |= !fills && *x->args[7]->string;
    IrElements to = fills ? x_start_of(x, 0, unit) : (IrElements){0};
    x_if(x,
         fills || ir_is_int(predicate, -1)
             ? x_convert(x, IR_BOOL_TYPE, predicate)
             : ir_binary(x->arena, IR_OP_EQ, predicate, ir_constant(x->arena, predicate->type, 1)));
    to = fills ? to : x_start_of(x, 0, unit);
    start_copy(x, to, x_start_of(x, 1, unit), 2, unit);
    if (fills) {
        x_else(x);
        start_fill(x, to, 2, unit);
    }
    x_end(x);
}

// (destination, source, bytes, ...). `mbarrier` is optional.
static void bulk_copy(IrExpansion *x, IrRef mbarrier) {
    IrType unit = x_common_unit(x, 0, 1, 2);
    IrElements to = x_start_of(x, 0, unit), from = x_start_of(x, 1, unit);
    IrRef units = x_units_in(x, 2, unit);
    x_aligned(x, to, BULK_ALIGNMENT);
    x_aligned(x, from, BULK_ALIGNMENT);
    x_operation(x, IR_ENGINE_BULK);
    x_copy(x, to, from, units);
    if (mbarrier)
        X_SYNC(x, IR_OP_MBARRIER_PAY, mbarrier, x_index(x, 2));
    x_end(x);
}

// (..., two counts of bytes to ignore, mbarrier, cache policy, two flags), or in a script
// (..., mbarrier)
static void bulk_load(IrExpansion *x) {
    x->declined = x->count != 4 && (x->count != 9 || !ir_is_int(x->args[8], 0));
    if (!x->declined)
        bulk_copy(x, x_mbarrier(x, x->count == 4 ? 3 : 5));
}

// (..., byte mask, cache policy, two flags), none of which a script need give
static void bulk_store(IrExpansion *x) {
    x->declined = x->count != 3 && (x->count != 7 || !ir_is_int(x->args[6], 0));
    if (!x->declined)
        bulk_copy(x, NULL);
}

// The variant is the IrEngine.
static void commit_group(IrExpansion *x) {
    X_SYNC(x, IR_OP_COMMIT, x_int(x, x->row->variant));
}

// (groups that may stay in flight[, whether it waits only for the reads])
static void wait_group(IrExpansion *x) {
    bool reads = x->row->variant == IR_ENGINE_BULK && (x->count < 2 || !ir_is_int(x->args[1], 0));
    X_SYNC(x, IR_OP_AWAIT, x_int(x, x->row->variant), x->count ? x_index(x, 0) : x_int(x, 0),
           x_int(x, reads ? IR_AWAIT_READS : IR_AWAIT_ALL));
}

// clang-format off
static const IrOpInfo rows[] = {
    {"ptx_cp_async", {"ptx.cp_async_raw", "s_tir.cp_async_raw"},
     TAKES_FROM(5, POINTER, INTEGER, POINTER, INTEGER, CONSTANT, CONDITION), GIVES(STATED),
     .traits = PUBLISHED, .statement = copy_at_offsets},
    {"ptx.cp_async", TAKES_FROM(5, POINTER, ANY, ANY, ANY, ANY, ANY, CONDITION, NAME),
     .statement = copy_at_pointers},
    {"ptx_commit_group", {"ptx.cp_async_commit_group", "ptx.cp_async.commit_group"},
     .traits = STRICT | PUBLISHED, .statement = commit_group, .variant = IR_ENGINE_COPY},
    {"ptx_wait_group", {"ptx.cp_async_wait_group", "ptx.cp_async.wait_group"}, TAKES(NUMBER),
     .traits = STRICT | PUBLISHED, .statement = wait_group, .variant = IR_ENGINE_COPY},

    {"ptx.cp_async_bulk_g2s_cta", TAKES_MORE(POINTER, POINTER, INTEGER, ANY),
     .statement = bulk_load},
    {"ptx.cp_async_bulk_s2g", TAKES_MORE(POINTER, POINTER, INTEGER), .statement = bulk_store},
    {"ptx.cp_async_bulk_commit_group", {"ptx.cp_async.bulk.commit_group"},
     .statement = commit_group, .variant = IR_ENGINE_BULK},
    {"ptx.cp_async_bulk_wait_group", {"ptx.cp_async.bulk.wait_group"},
     TAKES_FROM(0, CONSTANT, CONSTANT), .statement = wait_group, .variant = IR_ENGINE_BULK},
};
// clang-format on

FAMILY(async_copies, rows);
