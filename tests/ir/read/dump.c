#include "tests/ir/read/dump.h"

#include "ir/print.h"
#include "ir/support/text.h"

#include <string.h>

// Each test has a process of its own.
static struct {
    int release, count;
    Text nodes;
} dump;

static bool is_form_b(void) {
    return dump.release >= 22;
}

static int open_node(const char *key) {
    const char *prefix = *key != '.' ? "" : dump.release >= 24 ? "tirx" : "tir";
    key += *key == '.' && dump.release <= 6;
    text_format(&dump.nodes, "%s{\"%s\": \"%s%s\"", dump.count ? ",\n" : "",
                is_form_b() ? "type" : "type_key", *key == '.' ? prefix : "", key);
    return dump.count++;
}

void dump_begin(int release) {
    dump.release = release;
    dump.count = 0;
    dump.nodes = (Text){.arena = test_arena()};
    open_node(is_form_b() ? "None" : "");
    text_add(&dump.nodes, "}");
}

int dump_next(void) {
    return dump.count;
}

static const char *in_namespace(const char *namespace, const char *key) {
    return arena_format(test_arena(), "%s%s", dump.release >= 21 ? namespace : "", key);
}

int dump_node(const char *key, const char *fields, ...) {
    Text text = {.arena = test_arena()};
    va_list arguments;
    va_start(arguments, fields);
    text_vformat(&text, fields, arguments);
    va_end(arguments);
    int index = open_node(key);
    text_add(&dump.nodes, is_form_b() ? ", \"data\": {" : ", \"attrs\": {");
    char *rest = NULL;
    const char *comma = "";
    for (char *name = strtok_r(text.data, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        int length = (int)strcspn(name, "=");
        const char *value = name + length + 1;
        const char *quote = is_form_b() && *value && strchr("-0123456789NI", *value) ? "" : "\"";
        text_format(&dump.nodes, "%s\"%.*s\": %s%s%s", comma, length, name, quote, value, quote);
        comma = ", ";
    }
    text_add(&dump.nodes, "}}");
    return index;
}

int dump_value(const char *key, const char *json) {
    int index = open_node(key);
    text_format(&dump.nodes, ", %s}", json);
    return index;
}

int dump_items(const char *key, const int *items, size_t count) {
    int index = open_node(in_namespace("ffi.", key));
    text_add(&dump.nodes, ", \"data\": [");
    for (size_t i = 0; i < count; i++)
        text_format(&dump.nodes, "%s%d", i ? ", " : "", items[i]);
    text_add(&dump.nodes, "]}");
    return index;
}

static int named(const char *key, const char *text) {
    return dump_value(
        key, arena_format(test_arena(), "\"%s\": \"%s\"", is_form_b() ? "data" : "repr_str", text));
}

const char *dump_text(const char *text) {
    if (dump.release <= 6)
        return text;
    return arena_format(test_arena(), "%d",
                        named(dump.release >= 21 ? "ffi.String" : "runtime.String", text));
}

int dump_int(long long value) {
    return dump_node(in_namespace("ir.", "IntImm"), "dtype=int32 value=%lld", value);
}

int dump_true(void) {
    return dump_node(in_namespace("ir.", dump.release <= 6 ? "UIntImm" : "IntImm"),
                     "dtype=bool value=1");
}

int dump_var(const char *name, const char *dtype) {
    return dump_node(dump.release <= 6 ? "Variable" : ".Var", "name=%s dtype=%s", dump_text(name),
                     dtype);
}

int dump_string(const char *text) {
    return dump_node(".StringImm", "dtype=handle value=%s", dump_text(text));
}

int dump_buffer(const char *name, int shape, int elem_offset) {
    return dump_node(".Buffer",
                     "name=%s data=%d dtype=int32 shape=%d strides=%d elem_offset=%d "
                     "data_alignment=64 offset_factor=1 %s",
                     dump_text(name), dump_var(name, "handle"), shape, DUMP_EMPTY, elem_offset,
                     dump.release >= 9 ? "axis_separators=0" : "");
}

int dump_call(const char *op, const char *dtype, int args) {
    if (dump.release <= 6)
        return dump_node("Call", "name=%s dtype=%s args=%d call_type=5", op, dtype, args);
    const char *name = arena_format(test_arena(), "tir%s.%s", dump.release >= 24 ? "x" : "", op);
    return dump_node(".Call", "op=%d dtype=%s args=%d", named(in_namespace("ir.", "Op"), name),
                     dtype, args);
}

int dump_evaluate(int value) {
    return dump_node(".Evaluate", "value=%d", value);
}

const char *dump_json(int root) {
    return arena_format(test_arena(),
                        "{\"%s\": %d, \"nodes\": [%s], \"%s\": {\"tvm_version\": \"0.%d.0\"}}",
                        is_form_b() ? "root_index" : "root", root, text_string(&dump.nodes),
                        is_form_b() ? "metadata" : "attrs", dump.release);
}

IrRead read_json(const char *json) {
    return ir_read_bytes(test_arena(), "dump.json", json, strlen(json), NULL);
}

IrRef dump_function(int root) {
    IrRead read = read_json(dump_json(root));
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    cr_assert_eq(read.module->module.functions.count, 1);
    return read.module->module.functions.items[0];
}

const char *dump_listing(int root) {
    return ir_listing(test_arena(), dump_function(root));
}

void assert_broken(const char *json, const char *part) {
    IrRead read = read_json(json);
    cr_assert_eq(read.status, IR_READ_BROKEN, "expected \"%s\"", part);
    assert_contains(read.error, part);
}
