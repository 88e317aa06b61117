// The project's own JSON.
#include "ir/equal.h"
#include "ir/make.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/support/text.h"
#include "ir/walk.h"
#include "tests/ir/read/dump.h"

#include <glob.h>
#include <math.h>
#include <string.h>

static const char *assert_round_trip(Arena *arena, IrRef module) {
    const char *json = ir_write_json(arena, module);
    IrRead read = ir_read_bytes(arena, "own.json", json, strlen(json), NULL);
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    cr_assert(ir_isomorphic(arena, module, read.module));
    cr_assert(strcmp(json, ir_write_json(arena, read.module)) == 0, "spans or sharing changed");
    return json;
}

static IrRef module_evaluating(IrRef value) {
    Arena *arena = test_arena();
    IrRef function = IR_MAKE(arena, .kind = IR_FUNCTION,
                             .function = {.name = "main", .body = ir_evaluate(arena, value)});
    return IR_MAKE(arena, .kind = IR_MODULE, .module.functions = IR_LIST(arena, function));
}

static void assert_round_trips(const char *pattern) {
    glob_t files;
    cr_assert_eq(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Arena *arena = arena_new(test_arena());
        IrRead read = ir_read_file(arena, files.gl_pathv[i], NULL);
        cr_assert_eq(read.status, IR_READ_OK, "%s: %s", files.gl_pathv[i], read.error);
        assert_round_trip(arena, read.module);
        arena_free(arena);
    }
    globfree(&files);
}

Test(own_json, the_fixtures_survive) {
    assert_round_trips(SOURCE_DIR "/fixtures/dumps/*.json");
    assert_round_trips(SOURCE_DIR "/fixtures/ir/*.json");
}

Test(own_json, arithmetic_on_void_survives) {
    assert_round_trip(test_arena(),
                      test_module("@T.prim_func\ndef main(A: T.Buffer((1,), 'void')):\n"
                                  " A[0] = A[0] + T.float32(1)\n"));
}

Test(own_json, the_corpus_survives) {
    assert_round_trips(arena_format(test_arena(), "%s/v*/*/*.json", corpus_path(".")));
}

Test(own_json, constants_and_text_are_exact) {
    Arena *arena = test_arena();
    IrRef values[] = {
        ir_float(arena, IR_FLOAT64, -0.0),
        ir_float(arena, IR_FLOAT64, -nan("0x123")),
        ir_float(arena, IR_FLOAT32, -INFINITY),
        ir_float(arena, IR_FLOAT64, 0x1p-1074),
        ir_float(arena, IR_FLOAT64, 0x1p55 + 8),
        ir_float(arena, IR_FLOAT32, 0.1 + 0.2),
        ir_float(arena, IR_INT32, 1.5),
        ir_int(arena, IR_INT64, INT64_MIN),
        ir_int(arena, IR_INT64, (INT64_C(1) << 53) - 1),
        ir_int(arena, IR_TYPE(IR_UINT, 64), -1),
        ir_int(arena, IR_INT32, INT64_C(1) << 40),
        ir_int(arena, IR_BOOL_TYPE, 2),
        ir_int(arena, IR_FLOAT32, 3),
        ir_string(arena, "\"\\\n\x01 \xc3\xa9 NaN"),
        ir_var(arena, "a#1", IR_INT32),
        ir_var(arena, "", IR_INT32),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_round_trip(arena, module_evaluating(values[i]));
}

Test(own_json, the_deepest_ir_and_a_dag_stay_small) {
    Arena *arena = test_arena();
    IrRef x = ir_var(arena, "x", IR_INT32), chain = x, dag = x;
    for (int i = 0; i < IR_MAX_DEPTH - 4; i++) {
        chain = ir_call(arena, IR_OP_POPCOUNT, IR_INT32, IR_LIST(arena, chain));
        dag = ir_binary(arena, IR_OP_ADD, dag, dag);
    }
    cr_assert_eq(module_evaluating(chain)->depth, IR_MAX_DEPTH);
    assert_round_trip(arena, module_evaluating(chain));
    cr_assert_lt(strlen(assert_round_trip(arena, module_evaluating(dag))),
                 (size_t)100 * IR_MAX_DEPTH);
    assert_broken(ir_write_json(arena, module_evaluating(ir_not(arena, chain))),
                  "nesting is deeper");
}

Test(own_json, version_1_reads_as_it_always_did) {
    IrRead read = ir_read_file(test_arena(), SOURCE_DIR "/fixtures/ir/version_1.json", NULL);
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    IrRef store = ir_collect(test_arena(), read.module, IR_STORE).items[0];
    cr_assert_str_eq(ir_brief(test_arena(), store, 80), "B[i] = T.exp(A[i + 1]) * 0.5");
    cr_assert_eq(store->span->line, 3);
    cr_assert(ir_type_equal(store->access.value->type, IR_FLOAT32));
    cr_assert_eq(ir_collect(test_arena(), read.module, IR_FOR).items[0]->loop.kind,
                 IR_LOOP_PARALLEL);
}

static void assert_bad_value(const char *value, const char *defs, const char *part) {
    assert_broken(
        arena_format(test_arena(),
                     "{\"tirlint_ir\": 1, \"defs\": {%s}, \"functions\": [{\"name\": \"f\", "
                     "\"body\": {\"kind\": \"evaluate\", \"value\": %s}}]}",
                     defs, value),
        part);
}

Test(own_json, faults_have_their_place) {
    assert_broken("{\"tirlint_ir\": 3}", "version 3");
    assert_bad_value("\"x\"", "", "functions[0].body.value: \"x\" is not among the \"defs\"");
    assert_bad_value("\"x\"", "\"x\": {\"kind\": \"not\", \"value\": \"x\"}",
                     "defs.x.value: a cycle");
    assert_bad_value("1", "\"x\": 1, \"x\": 2", "defined twice");
    assert_bad_value("0.5", "", "a bare number is an int32");
    assert_bad_value("[]", "", "\"seq\" cannot stand here");
    assert_bad_value("{\"kind\": \"cast\", \"value\": 1}", "", "\"type\" is missing");
    assert_bad_value("{\"kind\": \"not\"}", "", "\"value\" is missing");
    assert_bad_value("{\"kind\": \"not\", \"valve\": 1}", "", "no field \"valve\"");
    assert_bad_value("{\"kind\": \"binary\", \"op\": \"exp\", \"a\": 1, \"b\": 1}", "",
                     "belongs in a \"call\"");
}

static IrRef value_read(const char *value) {
    IrRead read = read_json(
        arena_format(test_arena(),
                     "{\"functions\": [{\"body\": {\"value\": %s, \"kind\": \"evaluate\"},\r\n\t"
                     "\"na\\u006de\": \"f\"}], \"tirlint_ir\": 1}",
                     value));
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    return read.module->module.functions.items[0]->function.body->operand;
}

Test(own_json, scalars_are_read_as_json_spells_them) {
    cr_assert_str_eq(
        value_read("{\"kind\": \"string\", \"value\": \"\\\"\\ud83d\\ude00\\\\\"}")->string,
        "\"\xf0\x9f\x98\x80\\");
    cr_assert_eq(value_read("-2147483648")->int_value, INT32_MIN);
    cr_assert_eq(value_read("12e2")->int_value, 1200);
    cr_assert_eq(value_read("{\"int64\": -9007199254740993}")->int_value, -9007199254740993);
    cr_assert(signbit(value_read("{\"float32\": -0}")->float_value));
    cr_assert(value_read("{\"float64\": -Infinity}")->float_value == -INFINITY);
    const char *const invalid[] = {"1x",    "-",         "tru",    "[1,]",
                                   "[1 2]", "{\"a\" 1}", "{1: 1}", "\"\\q\""};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_bad_value(invalid[i], "", "invalid JSON");
    assert_bad_value("{\"int8\": true}", "", "expected an integer");
}

static const char *long_shuffle(const char *item) {
    Text items = {.arena = test_arena()};
    for (int i = 0; i < 400000; i++)
        text_format(&items, "%s,", item);
    return arena_format(
        test_arena(),
        "{\"kind\": \"shuffle\", \"type\": \"int32\", \"vectors\": [0], \"indices\": [%s0]}",
        items.data);
}

Test(own_json, nodes_are_limited_by_the_size_of_the_file_but_short_integers_are_free) {
    assert_bad_value(long_shuffle("1000"), "", "more nodes than the limit");
    cr_assert_eq(value_read(long_shuffle("999"))->shuffle.indices.count, 400001);
}

Test(own_json, a_name_comes_before_a_symbol) {
    IrRef module =
        read_json(
            "{\"tirlint_ir\": 1, \"functions\": ["
            "{\"name\": \"c\", \"body\": [], \"attrs\": [{\"key\": \"global_symbol\", \"value\": "
            "{\"kind\": \"string\", \"value\": \"b\"}}]}, "
            "{\"name\": \"b\", \"body\": [], \"attrs\": [{\"key\": \"global_symbol\", \"value\": "
            "{\"kind\": \"string\", \"value\": \"a\"}}]}]}")
            .module;
    const IrRef *functions = module->module.functions.items;
    cr_assert_eq(ir_find_function(module, "c"), functions[0]);
    cr_assert_eq(ir_find_function(module, "b"), functions[1]);
    cr_assert_eq(ir_find_function(module, "a"), functions[1]);
    cr_assert_null(ir_find_function(module, "d"));
}
