// The printer.
#include "ir/print.h"

#include "ir/make.h"
#include "ir/walk.h"
#include "tests/support/support.h"

#include <string.h>

#define KERNEL                                                                                     \
    "@T.prim_func\n"                                                                               \
    "def main(A: T.Buffer((8, 4), \"float32\"), n: T.int32):\n"                                    \
    "    for i in T.parallel(2, 8):\n"                                                             \
    "        if not (i < n or n == 3) and i - (n - 1) < (i + n) * 2:\n"                            \
    "            A[i, n % 4] = A[i // 2, 0] * 0.1\n"                                               \
    "        elif i == 7:\n"                                                                       \
    "            A[i, 0] = T.exp(T.Cast(\"float32\", T.min(i, n)))\n"

static IrRef kernel(void) {
    return test_function("from tvm.script import tirx as T\n" KERNEL);
}

Test(print, a_listing_reads_as_the_script_did) {
    assert_contains(ir_listing(test_arena(), kernel()), strstr(KERNEL, "    for"));
}

Test(print, variables_of_one_name_are_told_apart) {
    Arena *arena = test_arena();
    IrRef sum =
        ir_binary(arena, IR_OP_ADD, ir_var(arena, "i", IR_INT32), ir_var(arena, "i", IR_INT32));
    sum = ir_binary(arena, IR_OP_ADD, sum, ir_var(arena, "i_1", IR_INT32));
    cr_assert_str_eq(ir_listing(arena, ir_evaluate(arena, sum)), "T.evaluate(i + i_1 + i_1_1)\n");
}

Test(print, a_dag_stays_small) {
    Arena *arena = test_arena();
    IrRef value = ir_var(arena, "x", IR_INT32);
    for (int level = 0; level < 60; level++)
        value = ir_binary(arena, IR_OP_MUL, value, value);
    IrRef statement = ir_evaluate(arena, value);
    for (int level = 0; level < 60; level++)
        statement = ir_if(arena, ir_int(arena, IR_BOOL_TYPE, 1), statement, statement);
    cr_assert_lt(strlen(ir_listing(arena, statement)), 300000);
    cr_assert_str_eq(ir_brief(arena, value, 16), "x * x * (x * ...");
}

Test(print, a_quote_finds_the_line_and_columns) {
    Arena *arena = test_arena();
    IrRef function = kernel();
    IrRef store = ir_collect(arena, function, IR_STORE).items[0];
    IrQuote quotes[] = {{store, store->access.value->binary.a}, {ir_seq(arena, (IrList){0})}};
    ir_quote(arena, function, quotes, COUNT_OF(quotes));
    cr_assert_str_eq(quotes[0].text + quotes[0].column - 1, "A[i // 2, 0] * 0.1");
    cr_assert_str_eq(quotes[0].text + quotes[0].end_column - 1, " * 0.1");
    const char *line = ir_listing(arena, function);
    for (uint32_t i = 1; i < quotes[0].line; i++)
        line = strchr(line, '\n') + 1;
    cr_assert_eq(strncmp(line, quotes[0].text, strlen(quotes[0].text)), 0);
    cr_assert_eq(quotes[1].line, 0);
}
