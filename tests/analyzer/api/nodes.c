// Each constructor, judged by what its node computes.
#include "tests/analyzer/api/builder.h"

static TirNode typed(const char *type) {
    return tir_var(C, "x", type);
}

Test(nodes, operands_are_brought_to_one_type) {
    static const char *const cases[][3] = {
        {"int64", "float16", "float16"}, {"float16", "float64", "float64"},
        {"uint8", "uint32", "uint32"},   {"uint32", "int8", "int32"},
        {"int32", "uint32", "int32"},    {"int32", "float32x4", "float32x4"},
        {"int8x4", "int64", "int64x4"},  {"bool", "uint8", "uint8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TirNode a = typed(cases[i][0]), b = typed(cases[i][1]), result = typed(cases[i][2]);
        cr_expect_null(tir_error(tir_bind(C, result, ADD(a, b))), "case %zu", i);
        cr_expect_null(tir_error(tir_bind(C, result, ADD(b, a))), "case %zu, swapped", i);
    }
}

Test(nodes, each_operator_is_the_one_that_it_names) {
    static const int results[] = {
        [TIR_ADD] = -5,      [TIR_SUB] = -9,     [TIR_MUL] = -14, [TIR_DIV] = -3, [TIR_MOD] = -1,
        [TIR_FLOORDIV] = -4, [TIR_FLOORMOD] = 1, [TIR_MIN] = -7,  [TIR_MAX] = 2,  [TIR_EQ] = 0,
        [TIR_NE] = 1,        [TIR_LT] = 1,       [TIR_LE] = 1,    [TIR_GT] = 0,   [TIR_GE] = 0};
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8);
    for (size_t op = 0; op < COUNT_OF(results); op++) {
        TirNode value = tir_cast(C, "float32", tir_binary(C, (TirOp)op, INT(-7), INT(2)));
        expect_result(MAIN(SET(b, INT(0), value), a, b),
                      arena_format(test_arena(), "%d 0 0 0 0 0 0 0", results[op]));
    }
}

Test(nodes, scalar_expressions) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8), i = VAR("i"), x = typed("float32");
    TirNode low = tir_binary(C, TIR_LT, i, INT(2)), high = tir_binary(C, TIR_GT, i, INT(5));
    TirNode root = tir_call(C, "float32", "sqrt", TIR_LIST(tir_binary(C, TIR_MUL, x, x)));
    TirNode chosen = tir_select(C, tir_not(C, tir_binary(C, TIR_OR, low, high)),
                                tir_let(C, x, AT(a, i), root), tir_uint(C, "uint8", 200));
    expect_result(MAIN(FOR(i, 8, SET(b, i, chosen)), a, b), "200 200 3 4 5 6 200 200");
}

Test(nodes, vectors) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8);
    TirNode odd = AT(a, tir_ramp(C, INT(0), INT(2), 4)), tail = tir_ramp(C, INT(6), INT(1), 4);
    TirNode mixed = tir_shuffle(C, TIR_LIST(odd, REAL(9)), TIR_LIST(INT(4), INT(3), INT(0)));
    TirNode masked = tir_predicated(C, SET(b, tail, tir_broadcast(C, REAL(2), 4)),
                                    tir_binary(C, TIR_LT, tail, INT(8)));
    expect_result(MAIN(SEQ(SET(b, tir_ramp(C, INT(0), INT(1), 3), mixed), masked), a, b),
                  "9 7 1 0 0 0 2 2");
}

Test(nodes, control_flow) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8), i = VAR("i");
    TirNode skip = tir_if(C, tir_binary(C, TIR_EQ, i, INT(3)), tir_continue(C), NULL);
    TirNode stop = tir_if(C, tir_binary(C, TIR_EQ, i, INT(7)), tir_break(C), SET(b, i, AT(a, i)));
    TirNode count = tir_while(C, tir_binary(C, TIR_LT, AT(b, INT(0)), REAL(2.5)),
                              SET(b, INT(0), ADD(AT(b, INT(0)), REAL(1))));
    TirNode body = SEQ(tir_assert(C, tir_binary(C, TIR_GT, AT(a, INT(0)), REAL(0)), "positive"),
                       tir_for(C, TIR_SERIAL, i, INT(1), INT(7), INT(2), SEQ(skip, stop)),
                       tir_attr(C, "pragma_note", NULL, tir_string(C, "count"), count),
                       tir_return(C, NULL), SET(b, INT(2), REAL(9)));
    expect_result(MAIN(body, a, b), "3 2 0 0 0 6 0 0");
}

Test(nodes, a_reduce_folds_where_its_condition_holds) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8), i = VAR("i"), k = VAR("k");
    TirNode x = typed("float32"), y = typed("float32");
    TirNode sum = tir_reducer(C, TIR_LIST(x), TIR_LIST(y), TIR_LIST(ADD(x, y)), TIR_LIST(REAL(0)));
    TirNode axis = tir_axis(C, TIR_REDUCE_AXIS, k, tir_range(C, NULL, INT(8)), NULL);
    TirNode prefix = tir_reduce(C, sum, TIR_LIST(AT(a, k)), TIR_LIST(axis),
                                tir_binary(C, TIR_LE, k, i), TIR_EMPTY, 0);
    expect_result(MAIN(FOR(i, 8, SET(b, i, prefix)), a, b), "1 3 6 10 15 21 28 36");
}

Test(nodes, statements_of_early_tvm) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8), t = FLOATS("t", 8), i = VAR("i"), j = VAR("j");
    TirNode fill =
        tir_for(C, TIR_UNROLLED, i, INT(6), INT(2), NULL, tir_provide(C, t, TIR_LIST(i), AT(a, i)));
    TirNode use = FOR(j, 2, SET(b, j, AT(t, ADD(j, INT(6)))));
    TirNode both = tir_block_pair(C, tir_producer_consumer(C, t, true, fill), use);
    TirNode realize = tir_realize(C, t, TIR_LIST(tir_range(C, INT(6), INT(2))), NULL, both);
    assert_contains(listing(realize), "T.alloc_buffer((2,)");
    expect_result(MAIN(realize, a, b), "7 8 0 0 0 0 0 0");
}

Test(nodes, free_ends_a_storage) {
    TirNode b = FLOATS("B", 8), t = FLOATS("t", 1);
    TirNode body = SEQ(tir_allocate(C, t, NULL), SET(t, INT(0), REAL(1)), tir_free(C, t),
                       SET(b, INT(0), AT(t, INT(0))));
    assert_contains(tir_check(C, MAIN(body, b)).text, "error[use-after-free]");
}

Test(nodes, a_view_with_strides_and_an_offset_in_bytes) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8), i = VAR("i"), j = VAR("j");
    TirNode view = tir_buffer_from(
        C, &(TirBufferSpec){"V", "float32", TIR_LIST(INT(2), INT(2)), TIR_LIST(INT(1), INT(4)),
                            INT(8), .offset_in_bytes = true, .offset_alignment = 8,
                            .data = tir_buffer_data(C, a)});
    TirNode at = ADD(ADD(i, i), j), flat = tir_flat_load(C, view, TIR_LIST(i, j));
    TirNode copies =
        SEQ(SET(b, at, AT(view, i, j)), tir_flat_store(C, b, TIR_LIST(ADD(at, INT(4))), flat));
    cr_expect_str_eq(listing(flat), "V[i * 1 + j * 4 + 2]");
    expect_result(MAIN(SEQ(tir_declare(C, view), FOR(i, 2, FOR(j, 2, copies))), a, b),
                  "3 7 4 8 3 7 4 8");
}

Test(nodes, a_block_with_init_a_match_and_a_constant) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8), pair = FLOATS("pair", 2), w = FLOATS("w", 2);
    TirNode i = VAR("i"), k = VAR("k"), vi = VAR("vi"), vk = VAR("vk");
    TirNode window = tir_region(C, a, TIR_LIST(tir_range(C, ADD(vi, vi), INT(2))));
    TirNode term = tir_binary(C, TIR_MUL, AT(pair, vk), AT(w, vk));
    const TirBlockSpec spec = {
        "sum",
        TIR_LIST(tir_axis(C, TIR_SPATIAL_AXIS, vi, tir_range(C, NULL, INT(4)), i),
                 tir_axis(C, TIR_REDUCE_AXIS, vk, tir_range(C, NULL, INT(2)), k)),
        .predicate = tir_binary(C, TIR_LT, i, INT(4)),
        .matches = TIR_LIST(tir_match(C, pair, window)),
        .init = SET(b, vi, REAL(100)),
        .body = SET(b, vi, ADD(AT(b, vi), term))};
    TirNode body = SEQ(tir_constant(C, w, TIR_LIST(REAL(10), REAL(1))),
                       FOR(i, 5, FOR(k, 2, tir_block(C, &spec))));
    expect_result(MAIN(body, a, b), "112 134 156 178 0 0 0 0");
}

Test(nodes, threads_and_calls_within_a_module) {
    TirNode a = FLOATS("A", 8), b = FLOATS("B", 8), x = typed("float32");
    TirNode block = VAR("bx"), thread = VAR("tx");
    TirNode at = ADD(tir_binary(C, TIR_MUL, block, INT(4)), thread);
    TirNode twice = tir_function(C, "twice", TIR_LIST(x), "float32", tir_return(C, ADD(x, x)));
    TirNode store = SET(b, at, tir_call(C, "float32", "twice", TIR_LIST(AT(a, at))));
    TirNode kernel = tir_launch(C, "blockIdx.x", block, INT(2),
                                tir_thread_binding(C, "threadIdx.x", thread, INT(4), store));
    expect_result(tir_module(C, TIR_LIST(twice, MAIN(kernel, a, b))), "2 4 6 8 10 12 14 16");
}

Test(nodes, with_attr_leaves_the_original_alone) {
    TirNode plain = MAIN(tir_evaluate(C, INT(0)), tir_buffer(C, "A", "int8", TIR_LIST(tir_any(C))));
    TirNode target = tir_tuple(C, TIR_LIST(tir_pair(C, "kind", tir_string(C, "cuda"))));
    TirNode first = tir_with_attr(C, plain, "target", target);
    TirNode second = tir_with_attr(C, first, "target", tir_string(C, "llvm"));
    assert_lacks(listing(plain), "target");
    assert_contains(listing(first), "{\"target\": {\"kind\": \"cuda\"}}");
    assert_contains(listing(second), "{\"target\": \"llvm\"}");
}
