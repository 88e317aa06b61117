// What a diff counts as added, removed and changed.
#include "tests/viz/kernels.h"

#define OVER(a, b)                                                                                 \
    KERNEL "def main(" a ": T.Buffer((8, 8), 'int32'), " b ": T.Buffer((8, 8), 'int32')):\n"
#define COPY OVER("A", "B") "    for i, j in T.grid(8, 8):\n        B[i, j] = A[i, j]\n"

static Drawing diff(const char *before, const char *after) {
    return draw((VizRequest){script(after), script(before)});
}

Test(diff, renaming_is_no_change_even_if_names_swap) {
    Drawing drawing =
        diff(COPY, OVER("B", "A") "    for j, i in T.grid(8, 8):\n        A[j, i] = B[j, i]\n");
    cr_expect(says(&drawing, "No change."), "%s", drawing.words);
}

Test(diff, using_another_variable_is_a_change) {
    Drawing drawing =
        diff(COPY, OVER("A", "B") "    for i, j in T.grid(8, 8):\n        B[i, j] = A[j, i]\n");
    cr_expect(says(&drawing, "0 lines added, 0 removed, 1 changed"));
    cr_expect(says(&drawing, "~ B[i, j] = A[j, i] was B[i, j] = A[i, j]"));
}

Test(diff, renaming_beside_a_real_change_adds_nothing) {
    Drawing drawing = diff(COPY, OVER("X", "Y") "    Y[0, 0] = 1\n"
                                                "    for a, b in T.grid(8, 8):\n"
                                                "        Y[a, b] = X[a, b]\n");
    cr_expect(says(&drawing, "1 line added, 0 removed, 0 changed"), "%s", drawing.words);
    cr_expect(says(&drawing, "+ Y[0, 0] = 1"));
}

Test(diff, a_barrier_comes_and_goes_in_its_place) {
    Drawing added = diff(MISSING_BARRIER, WITH_BARRIER);
    cr_expect(says(&added, "S[tx] = A[tx] + T.tvm_storage_sync(\"shared\") B[tx]"));
    Drawing removed = diff(WITH_BARRIER, MISSING_BARRIER);
    cr_expect(says(&removed, "0 lines added, 1 removed, 0 changed"));
    cr_expect(says(&removed, "− T.tvm_storage_sync") && race_edge(&removed));
}

Test(diff, leaving_a_loop_is_a_change) {
    Drawing drawing = diff(COPY "        B[0, 0] = 1\n", COPY "    B[0, 0] = 1\n");
    cr_expect(says(&drawing, "~ B[0, 0] = 1 moved here from for j in range(8)"));
}

Test(diff, a_removed_wrapper_keeps_its_body) {
    Drawing drawing = diff(OVER("A", "B") "    for i in range(8):\n"
                                          "        if i < 8:\n"
                                          "            B[i, 0] = 1\n",
                           OVER("A", "B") "    for i in range(8):\n        B[i, 0] = 1\n");
    cr_expect(says(&drawing, "0 lines added, 1 removed, 0 changed"));
    cr_expect(says(&drawing, "− if i < 8 B[i, 0] = 1"));
}

Test(diff, a_declaration_that_differs_is_a_change) {
    Drawing drawing = diff(KERNEL "def main(A: T.Buffer((8,), 'int32')):\n    A[0] = 1\n",
                           KERNEL "def main(A: T.Buffer((9,), 'int32')):\n    A[0] = 1\n");
    cr_expect(says(&drawing, "0 lines added, 0 removed, 1 changed"));
    cr_expect(says(&drawing, "~ param A: int32[9]"));
}

Test(diff, whole_functions_come_and_go) {
    Drawing drawing = draw((VizRequest){host_and_kernel(), script(COPY)});
    cr_expect(says(&drawing, "+ function host") && says(&drawing, "+ kernel reverse"));
    cr_expect(says(&drawing, "− function main"), "%s", drawing.words);
}

#define TWO_STAGES(first)                                                                          \
    OVER("A", "B")                                                                                 \
    "    C = T.alloc_buffer((8, 8), 'int32')\n"                                                    \
    "    for i, j in T.grid(8, 8):\n        C[i, j] = " first "\n"                                 \
    "    for i, j in T.grid(8, 8):\n        B[i, j] = C[j, i]\n"

Test(diff, an_equal_rewrite_is_said_to_be_and_has_no_mark) {
    Drawing drawing = diff(TWO_STAGES("A[i, j] * 2"), TWO_STAGES("A[i, j] + A[i, j]"));
    cr_expect(says(&drawing, "compare says equal: main, bit for bit"), "%s", drawing.words);
    cr_expect_eq(count_texts(&drawing, "≠"), 0);
}

Test(diff, the_statement_where_the_results_part_is_marked) {
    Drawing drawing = diff(TWO_STAGES("A[i, j] * 2"), TWO_STAGES("A[i, j] * 3"));
    cr_expect(says(&drawing, "≠ compare says differs: B["), "%s", drawing.words);
    cr_expect(says(&drawing, "was C[i, j] = A[i, j] * 2 ≠ the results part here for i"), "%s",
              drawing.words);
    cr_expect_eq(count_texts(&drawing, "the results part here"), 1);
}

Test(diff, a_faulty_kernel_is_not_compared) {
    Drawing drawing = diff(WITH_BARRIER, MISSING_BARRIER);
    cr_expect(says(&drawing, "≟ compare says unknown: main: kernel.py has an error"), "%s",
              drawing.words);
}

Test(diff, without_the_check_there_is_no_verdict) {
    Drawing drawing = draw((VizRequest){script(COPY), script(COPY), .unchecked = true});
    cr_expect(!says(&drawing, "compare"));
}
