// Misuse is an error value with a message.
#include "tests/analyzer/api/builder.h"

Test(misuse, of_types) {
    TirNode a = FLOATS("A", 8), lanes = tir_broadcast(C, INT(1), 4);
    expect_error(tir_int(C, "int8", 128), "tir_int: the value does not fit int8");
    expect_error(tir_int(C, "uint64", -1), "does not fit uint64");
    expect_error(tir_uint(C, "int64", UINT64_MAX), "does not fit int64");
    expect_error(tir_float(C, "float16", 1e5), "does not fit float16");
    expect_error(tir_var(C, "x", "integer"), "'integer' is not a type");
    expect_error(ADD(tir_buffer_data(C, a), INT(1)), "must be numbers, but are handle and int32");
    expect_error(ADD(lanes, tir_broadcast(C, INT(1), 2)), "differ in their lanes");
    expect_error(ADD(tir_float(C, "float16", 1), tir_float(C, "bfloat16", 1)), "cast one");
    expect_error(tir_binary(C, TIR_AND, INT(1), INT(1)), "needs bool operands");
    expect_error(SET(a, INT(0), INT(1)), "tir_store: the value must be float32, but is int32");
    expect_error(tir_if(C, INT(1), SEQ(tir_break(C)), NULL), "must be a scalar bool");
    expect_error(tir_call(C, "float32", "exp", TIR_EMPTY), "exp does not take 0 arguments");
    expect_error(tir_shuffle(C, TIR_LIST(lanes), TIR_LIST(INT(4))), "outside the 4 lanes");
}

Test(misuse, of_buffers_and_statements) {
    TirNode a = FLOATS("A", 8), nothing = tir_seq(C, TIR_EMPTY), function = MAIN(nothing, a);
    expect_error(AT(a, INT(0), INT(0)), "A has 1 dimensions, but there are 2 indices");
    expect_error(AT(a, REAL(0)), "index 0 cannot be float32");
    expect_error(FLOATS("B", -1), "an extent is negative");
    expect_error(tir_buffer_from(C, &(TirBufferSpec){"B", "float32", TIR_LIST(INT(2)),
                                                     .offset = INT(6), .offset_in_bytes = true}),
                 "a whole number of elements");
    expect_error(SEQ(INT(0)), "an item must be a statement");
    expect_error(tir_for(C, TIR_SERIAL, VAR("i"), NULL, INT(4), INT(0), nothing), "positive");
    expect_error(MAIN(nothing, a, a), "A is passed twice");
    expect_error(tir_module(C, TIR_LIST(function, function)), "two functions are called main");
    expect_error(tir_with_attr(C, a, "key", INT(0)), "has attributes");
}

Test(misuse, of_pointers_and_enums) {
    TirContext *other = tir_context_new();
    expect_error(ADD(tir_int(other, "int32", 1), INT(1)), "belongs to another context");
    TirNode foreign_error = ADD(tir_int(other, "int8", 999), INT(1));
    tir_context_free(other);
    expect_error(foreign_error, "does not fit int8");
    expect_error(tir_int(NULL, "int32", 1), "the context is NULL");
    expect_error(ADD(NULL, INT(1)), "the left operand is NULL");
    expect_error(tir_var(C, NULL, "int32"), "the name is NULL");
    expect_error(tir_seq(C, (TirList){NULL, 2}), "has no items");
    expect_error(tir_block(C, NULL), "the spec is NULL");
    expect_error(tir_binary(C, (TirOp)99, INT(1), INT(1)), "no such operator");
    expect_error(NULL, "the node is NULL");
    tir_context_free(NULL);
}

Test(misuse, the_first_error_reaches_every_service) {
    TirNode a = FLOATS("A", 8), function = MAIN(SET(a, tir_int(C, "int8", 999), REAL(0)), a);
    const TirResult results[] = {tir_check(C, function), tir_print(C, function),
                                 tir_save(C, function, scratch_path("k.json")),
                                 tir_run(C, function, NULL, NULL, 0)};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        cr_expect_eq(results[i].status, TIR_ERROR);
        cr_expect_str_eq(results[i].text, "tir_int: the value does not fit int8");
    }
    expect_error(tir_lower(C, function, NULL), "tir_int: ");
}

Test(misuse, nesting_has_a_limit) {
    TirNode deep = VAR("i");
    for (int level = 0; level < 2000; level++)
        deep = ADD(deep, deep);
    expect_error(deep, "the nesting is deeper than 1000");
}
