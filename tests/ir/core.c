// The arena, the map, types, the walker, equality and the constructors that do more than store.
#include "ir/equal.h"
#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "tests/support/support.h"

static void allocate_too_much(void *arena) {
    arena_array(arena_new(arena), SIZE_MAX / 2, 4);
}

static void allocate_a_little(void *arena) {
    arena_array(arena, 4, 4);
}

Test(arena, the_guard_catches_exhaustion_in_a_child) {
    cr_assert_not(arena_guard(test_arena(), allocate_too_much, test_arena()));
    cr_assert(arena_guard(test_arena(), allocate_a_little, test_arena()));
}

Test(map, keeps_every_key_as_it_grows) {
    static const char keys[1000];
    Map map = {0};
    cr_assert_null(map_get(&map, keys));
    for (size_t i = 0; i + 1 < sizeof keys; i++)
        map_put(test_arena(), &map, &keys[i], &keys[i + 1]);
    for (size_t i = 0; i + 1 < sizeof keys; i++)
        cr_assert_eq(map_get(&map, &keys[i]), &keys[i + 1]);
    cr_assert_not(map_add(test_arena(), &map, keys));
    cr_assert(map_add(test_arena(), &map, &keys[sizeof keys - 1]));
}

Test(type, old_spellings_get_todays_names) {
    static const char *const names[][2] = {{"uint1x4", "uint1x4"},
                                           {"e5m2_float8", "float8_e5m2"},
                                           {"bfloat16", "bfloat16"},
                                           {"uint128", "uint128"},
                                           {"float32xvscalex4", "float32xvscalex4"}};
    IrType type;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_assert(ir_type_parse(names[i][0], &type), "%s", names[i][0]);
        IrTypeName name = ir_type_name(type);
        cr_assert_str_eq(name.text, names[i][1]);
    }
    cr_assert_not(ir_type_parse("int65", &type));
    cr_assert_not(ir_type_parse("float32x", &type));
}

static IrRef doubled_sixty_times(IrRef node) {
    for (int level = 0; level < 60; level++)
        node = ir_binary(test_arena(), IR_OP_ADD, node, node);
    return node;
}

Test(walk, meets_a_shared_node_once) {
    Arena *arena = test_arena();
    IrRef x = ir_var(arena, "x", IR_INT32), twin = ir_var(arena, "x", IR_INT32);
    IrRef dag = doubled_sixty_times(x);
    IrRef other = ir_substitute(arena, dag, IR_LIST(arena, x), IR_LIST(arena, twin));
    cr_assert_eq(ir_collect(arena, other, IR_BINARY).count, 60);
    cr_assert_not(ir_mentions(arena, other, x));
    cr_assert_eq(ir_substitute(arena, dag, IR_LIST(arena, twin), IR_LIST(arena, x)), dag);
    cr_assert(ir_equal(arena, dag, doubled_sixty_times(x)));
    cr_assert_not(ir_equal(arena, dag, other));
    cr_assert(ir_isomorphic(arena, dag, other));
}

Test(make, a_sequence_keeps_the_scope_of_a_binding) {
    Arena *arena = test_arena();
    IrRef x = ir_var(arena, "x", IR_INT32), use = ir_evaluate(arena, x);
    IrRef plain = ir_seq(arena, IR_LIST(arena, use, use));
    IrRef scoped =
        ir_seq(arena, IR_LIST(arena, ir_bind(arena, x, ir_int(arena, IR_INT32, 1)), use));
    cr_assert_eq(ir_seq(arena, IR_LIST(arena, use)), use);
    cr_assert_eq(ir_seq(arena, IR_LIST(arena, plain, use))->items.count, 3);
    cr_assert_eq(ir_seq(arena, IR_LIST(arena, scoped, use))->items.items[0], scoped);
}

Test(make, realize_shrinks_the_buffer_and_shifts_its_indices) {
    Arena *arena = test_arena();
    IrRef two = ir_int(arena, IR_INT32, 2), nine = ir_int(arena, IR_INT32, 9);
    IrRef i = ir_var(arena, "i", IR_INT32);
    IrRef buffer =
        ir_buffer(arena, "A", IR_INT32, IR_LIST(arena, ir_int(arena, IR_INT32, 99)), NULL);
    IrRef seq = ir_realize(arena, buffer, IR_LIST(arena, ir_range(arena, nine, two)), NULL,
                           ir_store(arena, buffer, IR_LIST(arena, i), two));
    IrRef allocated = seq->items.items[0]->alloc.buffer, store = seq->items.items[1];
    cr_assert(ir_is_int(allocated->buffer.shape.items[0], 2));
    cr_assert_eq(store->access.buffer, allocated);
    cr_assert(
        ir_equal(arena, store->access.indices.items[0], ir_binary(arena, IR_OP_SUB, i, nine)));
}
