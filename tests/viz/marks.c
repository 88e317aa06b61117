// Nothing is drawn as proved unless it was.
#include "viz/model/marks.h"
#include "ir/make.h"
#include "ir/walk.h"
#include "tests/viz/kernels.h"

static Verdicts verdicts;
static IrRef first, second;

static void set_up(void) {
    verdicts = (Verdicts){test_arena(), script(OFF_BY_ONE).module->module.functions.items[0]};
    verdicts_prove(&verdicts, RULE_OUT_OF_BOUNDS, STEP_RANGES, 3);
    IrList stores = ir_collect(test_arena(), verdicts.function, IR_STORE);
    first = stores.items[0];
    second = stores.items[1];
}

TestSuite(marks, .init = set_up);

static Style style_of(IrRef statement) {
    return marks_style(marks_new(test_arena(), &verdicts), statement, statement);
}

Test(marks, unknown_and_proved_are_told_apart) {
    verdicts_leave_unknown(&verdicts, RULE_OUT_OF_BOUNDS, (Site){second->access.value, second},
                           "x");
    cr_expect_eq(style_of(first), STYLE_PROVED);
    cr_expect_eq(style_of(second), STYLE_UNKNOWN);
}

Test(marks, a_statement_that_shares_a_doubted_load_is_not_proved) {
    verdicts_leave_unknown(&verdicts, RULE_OUT_OF_BOUNDS, (Site){second->access.value, second},
                           "x");
    IrRef twin =
        ir_store(test_arena(), first->access.buffer, first->access.indices, second->access.value);
    cr_expect_eq(style_of(twin), STYLE_PLAIN);
}

Test(marks, nothing_is_proved_in_a_function_that_is_unknown_as_a_whole) {
    Site whole = {verdicts.function, verdicts.function};
    verdicts_leave_unknown(&verdicts, RULE_OUT_OF_BOUNDS, whole, "not checked");
    cr_expect_eq(style_of(first), STYLE_PLAIN);
}

Test(marks, the_worst_mark_comes_first) {
    Site site = {second->access.value, second};
    verdicts_refute(&verdicts, STEP_ISL, &(Finding){RULE_UNCHECKED_INPUT, "w", site});
    verdicts_refute(&verdicts, STEP_ISL, &(Finding){RULE_OUT_OF_BOUNDS, "e", site});
    verdicts_leave_unknown(&verdicts, RULE_INDEX_OVERFLOW, site, "u");
    const Mark *mark = marks_on(marks_new(test_arena(), &verdicts), second);
    cr_expect_eq(mark->style, STYLE_ERROR);
    cr_expect_eq(mark->next->style, STYLE_WARNING);
    cr_expect_eq(mark->next->next->style, STYLE_UNKNOWN);
}

// The read races with both writes, and its finding names one.
Test(marks, no_statement_on_raced_storage_is_proved) {
    Drawing drawing = draw((VizRequest){
        script(KERNEL "def main(A: T.Buffer((4,), 'int32'), B: T.Buffer((4,), 'int32')):\n"
                      "    for i in T.parallel(2):\n"
                      "        A[i] = 1\n"
                      "        A[i + 2] = 2\n"
                      "        for j in range(2):\n"
                      "            B[i] = A[j * 2 + 1 - i]\n"
                      "        B[i + 2] = 3\n")});
    cr_expect_eq(count_texts(&drawing, "✓ A["), 0, "%s", drawing.words);
    cr_expect(says(&drawing, "✓ B[i + 2] = 3"));
}
