// Where a block's buffers are allocated.
#include "ir/make.h"
#include "ir/prepare.h"
#include "ir/walk.h"

#include <criterion/criterion.h>

static Arena *arena;
static IrRef i, k;

static void set_up(void) {
    arena = arena_new(NULL);
    i = ir_var(arena, "i", IR_INT32);
    k = ir_var(arena, "k", IR_INT32);
}

static void tear_down(void) {
    arena_free(arena);
}

TestSuite(place, .init = set_up, .fini = tear_down);

static IrRef number(int64_t value) {
    return ir_int(arena, IR_INT32, value);
}

static IrRef temporary(const char *scope) {
    return ir_buffer(arena, "T", IR_INT32, IR_LIST(arena, number(4)), scope);
}

static IrRef touch(IrRef buffer) {
    return ir_store(arena, buffer, IR_LIST(arena, number(0)), number(1));
}

static IrRef loop(IrRef var, IrRef body) {
    return ir_for(arena, IR_LOOP_SERIAL, var, number(0), number(4), body);
}

static IrRef block_index(IrRef var, IrRef body) {
    return IR_MAKE(
        arena, .kind = IR_FOR,
        .loop = {IR_LOOP_THREAD, var, number(0), number(4), .thread = "blockIdx.x", .body = body});
}

static IrRef owner(IrRef buffer, IrRef body) {
    return IR_MAKE(arena, .kind = IR_BLOCK,
                   .block = {.name = "root", .buffers = IR_LIST(arena, buffer), .body = body});
}

static IrRef writer(IrRef buffer, IrAxisKind kind, IrRef value) {
    IrRef axis = IR_MAKE(arena, .kind = IR_AXIS,
                         .axis = {kind, ir_var(arena, "v", IR_INT32), .value = value});
    return IR_MAKE(arena, .kind = IR_BLOCK,
                   .block = {.name = "writer",
                             .axes = IR_LIST(arena, axis),
                             .infers_writes = true,
                             .body = touch(buffer)});
}

static IrRef function_of(IrRef body) {
    return IR_MAKE(arena, .kind = IR_FUNCTION, .function = {.name = "main", .body = body});
}

// The number of loops around the one allocation.
static size_t loops_around(IrRef body) {
    IrRef placed = ir_place_allocations(arena, function_of(body));
    IrList allocs = ir_collect(arena, placed, IR_ALLOC), loops = ir_collect(arena, placed, IR_FOR);
    cr_assert_eq(allocs.count, 1);
    size_t count = 0;
    IR_EACH (around, loops)
        count += ir_mentions(arena, around, allocs.items[0]);
    return count;
}

Test(place, a_function_without_buffers_is_kept) {
    IrRef function = function_of(loop(i, touch(temporary(NULL))));
    cr_assert_eq(ir_place_allocations(arena, function), function);
}

Test(place, a_buffer_sinks_to_the_common_ancestor) {
    IrRef t = temporary(NULL);
    cr_assert_eq(loops_around(owner(t, loop(i, loop(k, touch(t))))), 2);
    IrRef both = ir_seq(arena, IR_LIST(arena, loop(k, touch(t)), touch(t)));
    cr_assert_eq(loops_around(owner(t, loop(i, both))), 1);
}

Test(place, a_pointer_is_a_use) {
    IrRef t = temporary(NULL), escape = ir_evaluate(arena, t->buffer.data);
    IrRef both = ir_seq(arena, IR_LIST(arena, loop(i, touch(t)), escape));
    cr_assert_eq(loops_around(owner(t, both)), 0);
}

Test(place, a_buffer_stays_above_loops_that_carry_its_values) {
    IrRef t = temporary(NULL);
    cr_assert_eq(loops_around(owner(t, loop(i, loop(k, writer(t, IR_AXIS_SPATIAL, k))))), 2);
    cr_assert_eq(loops_around(owner(t, loop(i, loop(k, writer(t, IR_AXIS_REDUCE, k))))), 1);
    cr_assert_eq(loops_around(owner(t, loop(i, loop(k, writer(t, IR_AXIS_OPAQUE, i))))), 0);
}

static IrRef without_axes(IrRef body) {
    return IR_MAKE(arena, .kind = IR_BLOCK, .block = {.name = "opaque", .body = body});
}

Test(place, a_block_without_axes_keeps_what_it_accumulates) {
    IrRef t = temporary(NULL);
    IrList first = ir_list(arena, &(IrRef){number(0)}, 1);
    IrRef update = without_axes(ir_store(arena, t, first, ir_load(arena, t, first)));
    IrRef parallel = ir_for(arena, IR_LOOP_PARALLEL, k, number(0), number(4), update);
    cr_assert_eq(loops_around(owner(t, loop(i, loop(k, without_axes(touch(t)))))), 2);
    cr_assert_eq(loops_around(loop(i, owner(t, loop(k, update)))), 1);
    cr_assert_eq(loops_around(owner(t, loop(i, parallel))), 2);
}

Test(place, only_global_memory_stays_above_block_indices) {
    IrRef global = temporary(NULL), shared = temporary("shared");
    cr_assert_eq(loops_around(owner(global, loop(i, block_index(k, touch(global))))), 1);
    cr_assert_eq(loops_around(owner(shared, loop(i, block_index(k, touch(shared))))), 2);
}

Test(place, a_use_outside_the_block_is_not_repaired) {
    IrRef t = temporary(NULL);
    IrRef both = ir_seq(arena, IR_LIST(arena, loop(i, owner(t, touch(t))), touch(t)));
    cr_assert_eq(loops_around(both), 1);
}

Test(place, a_block_declares_a_buffer_that_leaves_it) {
    IrRef t = temporary(NULL);
    IrRef placed = ir_place_allocations(arena, function_of(block_index(k, owner(t, touch(t)))));
    IrList writes = ir_collect(arena, placed, IR_BLOCK).items[0]->block.writes;
    cr_assert(writes.count == 1 && writes.items[0]->region.buffer == t);
}

Test(place, a_shared_statement_counts_wherever_it_stands) {
    IrRef t = temporary(NULL), body = touch(t);
    for (int level = 0; level < 60; level++)
        body = ir_seq(arena, IR_LIST(arena, loop(i, body), loop(k, body)));
    cr_assert_eq(loops_around(owner(t, loop(i, body))), 1);
}
