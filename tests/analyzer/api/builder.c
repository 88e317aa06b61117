#include "tests/analyzer/api/builder.h"

#include "ir/support/text.h"

enum { CELLS = 8 };

static void free_context(void *context) {
    tir_context_free(context);
}

TirContext *test_context(void) {
    static TirContext *context;
    if (!context) {
        context = tir_context_new();
        arena_defer(test_arena(), free_context, context);
    }
    return context;
}

const char *listing(TirNode node) {
    TirResult printed = tir_print(C, node);
    cr_assert_eq(printed.status, TIR_OK, "%s", printed.text);
    return printed.text;
}

void expect_error(TirNode node, const char *message) {
    cr_assert_not_null(tir_error(node), "no error '%s'", message);
    assert_contains(tir_error(node), message);
}

static const char *result_of(TirNode code) {
    float a[CELLS] = {1, 2, 3, 4, 5, 6, 7, 8}, b[CELLS] = {0};
    const int64_t shape[] = {CELLS};
    const TirArgument arguments[] = {{"A", "float32", shape, 1, a}, {"B", "float32", shape, 1, b}};
    TirResult run = tir_run(C, code, NULL, arguments, COUNT_OF(arguments));
    cr_assert_eq(run.status, TIR_OK, "%s", run.text);
    Text text = {.arena = test_arena()};
    for (size_t i = 0; i < CELLS; i++)
        text_format(&text, "%s%g", i ? " " : "", b[i]);
    return text_string(&text);
}

void expect_result(TirNode function, const char *expected) {
    const char *path = scratch_path("built.json");
    cr_expect_str_eq(result_of(function), expected, "%s", result_of(function));
    cr_expect_str_eq(result_of(tir_lower(C, function, NULL)), expected);
    cr_assert_eq(tir_save(C, function, path).status, TIR_OK);
    cr_expect_str_eq(result_of(tir_read(C, path)), expected);
}
