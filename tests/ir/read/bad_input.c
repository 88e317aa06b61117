// Broken and hostile dumps: each is refused with its place and cause, or read in bounded time.
#include "ir/equal.h"
#include "ir/walk.h"
#include "tests/ir/read/dump.h"

#include <string.h>

static const char *fixture(void) {
    return file_text(SOURCE_DIR "/fixtures/dumps/off_by_one.bad.json");
}

static int sum(int a, int b) {
    return dump_node(".Add", "dtype=int32 a=%d b=%d", a, b);
}

Test(bad_input, every_truncation_is_broken) {
    const char *whole = fixture();
    for (size_t size = strlen("{\"root_index\""); size < strlen(whole) - 1; size += 7)
        assert_broken(arena_strndup(test_arena(), whole, size), "truncated");
}

Test(bad_input, invalid_json_has_its_node_and_line) {
    dump_begin(25);
    dump_value("int", "\"data\": nope");
    assert_broken(dump_json(1), "node 1, line 2, column 25: invalid JSON");
    assert_broken(arena_format(test_arena(), "%sjunk", fixture()),
                  "line 2, column 1: invalid JSON");
}

Test(bad_input, a_file_as_an_editor_saves_it_is_the_same) {
    const char *saved = arena_format(test_arena(), "\xef\xbb\xbf\r\n%s\r\n", fixture());
    IrRead read = read_json(saved);
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    cr_assert(ir_isomorphic(test_arena(), read.module, read_json(fixture()).module));
}

Test(bad_input, a_scripts_ending_may_be_in_capitals) {
    const char *path = scratch_file("K.PY", file_text(SOURCE_DIR "/fixtures/dumps/scale.py"));
    cr_assert_eq(ir_read_file(test_arena(), path, NULL).status, IR_READ_OK);
}

Test(bad_input, other_json_is_foreign) {
    const char *files[] = {"",
                           "{\"name\": \"package\"}",
                           "{broken",
                           "[\"root_index\"]",
                           "{\"nodes\": [1, {\"op\": \"type_key\"}]}",
                           "{\"about\": \"tirlint_ir\"}"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        cr_assert_eq(read_json(files[i]).status, IR_READ_FOREIGN, "%s", files[i]);
    dump_begin(25);
    cr_assert_eq(read_json(dump_json(dump_node("relax.expr.Function", "body=0"))).status,
                 IR_READ_FOREIGN);
}

Test(bad_input, faults_name_their_node) {
    dump_begin(19);
    int one = dump_int(1);
    assert_broken(dump_json(99), "the root's index");
    assert_broken(dump_json(dump_evaluate(sum(one, 99))),
                  "node 2 (tir.Add): the field \"b\" is a dangling index");
    assert_broken(dump_json(dump_evaluate(sum(one, 0))),
                  "node 4 (tir.Add): the field \"b\" is null");
    assert_broken(dump_json(dump_evaluate(dump_node(".Add", "dtype=int32 a=1"))),
                  "node 6 (tir.Add): the field \"b\" is missing");
    assert_broken(dump_json(dump_evaluate(dump_evaluate(one))),
                  "needs an expression where it has node 8");
    assert_broken(dump_json(dump_evaluate(dump_var("x", "int0"))), "\"int0\" is not a known dtype");
    assert_broken(dump_json(dump_evaluate(dump_node("IntImm", "dtype=int64 value=1.5"))),
                  "not a 64-bit integer");
}

Test(bad_input, cycles) {
    dump_begin(19);
    int one = dump_int(1), x = dump_var("x", "int32");
    assert_broken(dump_json(dump_evaluate(sum(one, dump_next()))), "a cycle");
    assert_broken(dump_json(dump_node(".LetStmt", "var=%d value=%d body=%d", x, one, dump_next())),
                  "a cycle");
    int items = DUMP_ARRAY(dump_next() + 1, dump_next() + 1);
    assert_broken(dump_json(dump_node(".SeqStmt", "seq=%d", items)), "a cycle");
}

Test(bad_input, nesting_has_a_limit) {
    dump_begin(25);
    int one = dump_int(1), deep = one;
    for (int i = 0; i < IR_MAX_DEPTH - 10; i++)
        deep = sum(deep, one);
    cr_assert_eq(read_json(dump_json(dump_evaluate(deep))).status, IR_READ_OK);
    for (int i = 0; i < 20 * IR_MAX_DEPTH; i++)
        deep = sum(deep, one);
    assert_broken(dump_json(dump_evaluate(deep)), "nesting is deeper than the limit of 1000");
    char *brackets = memset(arena_array(test_arena(), 5001, 1), '[', 5000);
    assert_broken(arena_format(test_arena(), "{\"root_index\": %s", brackets), "past the limit");
}

Test(bad_input, names_and_nodes_have_a_limit) {
    enum { VALUES = 1 << 22 };
    dump_begin(25);
    const char *name = memset(arena_array(test_arena(), 4098, 1), 'x', 4097);
    assert_broken(dump_json(dump_evaluate(dump_var(name, "int32"))), "limit of 4096 bytes");
    char *values = memset(arena_array(test_arena(), 2 * VALUES + 1, 1), ',', 2 * (size_t)VALUES);
    for (size_t i = 0; i < VALUES; i++)
        values[2 * i] = '0';
    assert_broken(arena_format(test_arena(), "{\"root_index\": 0, \"nodes\": [[%s0]]}", values),
                  "node 0, line 1, column 8388636: more than 4 million values");
}

Test(bad_input, sharing_is_kept) {
    enum { LEVELS = 60 };
    dump_begin(25);
    int value = dump_int(1);
    for (int i = 0; i < LEVELS; i++)
        value = sum(value, value);
    int body = dump_evaluate(value);
    for (int i = 0; i < LEVELS; i++)
        body = dump_node(".SeqStmt", "seq=%d", DUMP_ARRAY(body, body));
    IrRef function = dump_function(body);
    cr_assert_eq(ir_collect(test_arena(), function, IR_BINARY).count, LEVELS);
    cr_assert_eq(ir_collect(test_arena(), function, IR_EVALUATE).count, 1);
}

Test(bad_input, shared_definitions_cannot_unfold_for_ever) {
    dump_begin(25);
    int body = dump_node(".Bind", "var=%d value=%d", dump_var("x", "int32"), dump_int(1));
    for (int i = 0; i < 60; i++)
        body = dump_node(".SeqStmt", "seq=%d", DUMP_ARRAY(body, body));
    assert_broken(dump_json(body), "unfold past the limit");
}

Test(bad_input, a_missing_file) {
    IrRead read = ir_read_file(test_arena(), scratch_path("absent.json"), NULL);
    cr_assert_eq(read.status, IR_READ_BROKEN);
    assert_contains(read.error, "No such file");
}
