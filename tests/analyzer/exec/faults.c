// Faults of serial code, and what a run may be taken to prove.
#include "tests/analyzer/exec/harness.h"

Test(faults, out_of_bounds_names_the_element_and_the_iteration) {
    const Finding *finding =
        run_faulty(SCRIPT(F32("A", "128") "," F32("B", "128"), " for i in range(128):\n"
                                                               "  B[i] = A[i + 1] - A[i]\n"),
                   RULE_OUT_OF_BOUNDS);
    cr_expect_str_eq(finding->message, "A[i + 1] reads element 128 of A, which has 128");
    cr_expect_str_eq(values_text(finding->witness), "i=127");
    cr_expect_eq(finding->cell, 128);
}

Test(faults, each_dimension_and_each_view_has_its_own_end) {
    const Finding *row =
        run_faulty(SCRIPT(F32("A", "4, 4"), " for i in range(5):\n"
                                            "  A[0, i] = A[0, i] + T.float32(1)\n"),
                   RULE_OUT_OF_BOUNDS);
    cr_expect_str_eq(row->message, "A[0, i] reads index 4 in dimension 1 of A, which has 4");
    const Finding *view = run_faulty(
        SCRIPT(F32("A", "4"), " V = T.decl_buffer((8,), 'float32', data=A.data, elem_offset=2)\n"
                              " V[2] = T.float32(0)\n"),
        RULE_OUT_OF_BOUNDS);
    cr_expect_str_eq(view->message, "V[2] writes element 4 of A, which has 4");
    const Finding *match =
        run_faulty(SCRIPT(F32("A", "4, 4"),
                          " with T.sblock('b'):\n"
                          "  W = T.match_buffer(A[0, 3:5], (2,), 'float32', offset_factor=1)\n"
                          "  W[1] = T.float32(0)\n"),
                   RULE_OUT_OF_BOUNDS);
    assert_contains(match->message, "index 4 in dimension 1 of A");
}

Test(faults, overflow_counts_only_where_it_feeds_an_index) {
    const Finding *finding = run_faulty(SCRIPT(I32("A", "4"), " for i in range(3):\n"
                                                              "  A[i * 1073741824 % 4] = 0\n"),
                                        RULE_INDEX_OVERFLOW);
    assert_contains(finding->message, "2 * 1073741824, which does not fit int32");
    cr_expect_str_eq(values_text(finding->witness), "i=2");
    run_clean(SCRIPT(I32("A", "4"), " for i in range(3):\n  A[i] = i * 1073741824\n"));
}

Test(faults, hoisting_makes_no_fault_happen) {
    run_clean(SCRIPT(I32("A", "4") ", n: T.int32", " for i in range(4):\n"
                                                   "  if n != 3:\n"
                                                   "   A[n * 1073741824] = 8 // (n - 3)\n"));
}

Test(faults, division_and_assertions) {
    const Finding *finding =
        run_faulty(SCRIPT(I32("A", "4"), " for i in range(4):\n  A[i] = 8 // (2 - i)\n"),
                   RULE_DIVISION_BY_ZERO);
    cr_expect_str_eq(values_text(finding->witness), "i=2");
    finding =
        run_faulty(SCRIPT(I32("A", "1"), " assert A[0] > 1, 'too small'\n"), RULE_ASSERT_FAILS);
    assert_contains(finding->message, "A[0] > 1 is false: too small");
    run_faulty(SCRIPT(I32("A", "1"), " T.assume(A[0] > 1)\n"), RULE_ASSERT_FAILS);
}

#define SHIFTED(value) SCRIPT(I32("A", "4"), " for i in range(4):\n  A[i] = " value "\n")

Test(faults, a_select_is_no_guard) {
    run_faulty(SHIFTED("T.Select(i < 3, A[i + 1], 0)"), RULE_UNGUARDED_LOAD);
    run_faulty(SHIFTED("T.Cast('int32', i == 3 or A[i + 1] > 0)"), RULE_UNGUARDED_LOAD);
    run_faulty(SHIFTED("T.Select(i > 0, A[i + 1], 0)"), RULE_OUT_OF_BOUNDS);
    run_clean(SHIFTED("T.if_then_else(i < 3, A[i + 1], 0)"));
}

#define HALF_WRITTEN(rest)                                                                         \
    SCRIPT(I32("A", "4"), " S = T.alloc_buffer((4,), 'int32')\n"                                   \
                          " U = T.alloc_buffer((4,), 'int32')\n"                                   \
                          " S[0] = 1\n"                                                            \
                          " for i in range(4):\n"                                                  \
                          "  U[i] = S[i] * 2\n" rest)

Test(faults, an_unwritten_value_is_traced_to_its_first_load) {
    const Finding *finding = run_faulty(HALF_WRITTEN(" for j in range(2):\n  A[j] = U[j * 2]\n"),
                                        RULE_UNINITIALIZED_READ);
    cr_expect_str_eq(finding->message,
                     "S[i] reads element 2 of S, which nothing wrote, and the value reaches A[j]");
    cr_expect_str_eq(values_text(finding->witness), "i=2");
    cr_expect_str_eq(values_text(finding->other_witness), "j=1");
    run_faulty(HALF_WRITTEN(" A[U[1]] = 0\n"), RULE_UNINITIALIZED_READ);
    run_faulty(HALF_WRITTEN(" if U[1] > 0:\n  A[0] = 0\n"), RULE_UNINITIALIZED_READ);
    run_faulty(HALF_WRITTEN(" A[0] = T.Select(U[1] > 0, 1, 2)\n"), RULE_UNINITIALIZED_READ);
    run_clean(HALF_WRITTEN(" A[0] = T.Select(U[0] > 0, U[0], U[1])\n"));
}

Test(faults, each_execution_of_an_allocation_is_fresh) {
    const Finding *finding =
        run_faulty(SCRIPT(F32("A", "1"), " for i in range(600):\n"
                                         "  S = T.alloc_buffer((2,), 'float32')\n"
                                         "  if i == 0:\n"
                                         "   S[1] = T.float32(1)\n"
                                         "  if i == 256:\n"
                                         "   S[1] = S[1] + A[0]\n"
                                         "   A[0] = S[1]\n"),
                   RULE_UNINITIALIZED_READ);
    cr_expect_str_eq(values_text(finding->witness), "i=256");
}

Test(faults, keeping_going_lists_each_site_once) {
    Run run = run_tracked(SHIFTED("A[i + 2] + A[i - 2]"));
    cr_expect_eq(run.result.status, EXEC_FINISHED);
    cr_assert_eq(run.result.findings.count, 2);
    cr_expect(!run.result.findings.items[0].steered && !run.result.findings.items[1].steered);
}

Test(proofs, an_input_steers_only_through_addresses_divisors_and_branches) {
    cr_expect_not(run_tracked(SHIFTED("T.Select(A[i] > 2, A[3 - i] // 2, i)")).result.steered);
    cr_expect_not(run_tracked(SCRIPT(I32("A", "4"), " A[0] = 2\n A[A[0]] = 1\n")).result.steered);
    const char *steered[] = {
        SHIFTED("A[A[i] % 4]"),
        SHIFTED("8 // A[i]"),
        SHIFTED("T.if_then_else(A[i] > 0, 1, 2)"),
        SHIFTED("T.Select(A[i] < 0, A[i + 1], 0)"),
        SHIFTED("A[T.shift_right(1, i + 31)]"),
        SCRIPT(I32("A", "4") ", n: T.int32", " for i in range(n):\n  A[i] = 0\n"),
        HALF_WRITTEN(" A[0] = T.Select(A[0] > 0, U[0], U[1])\n"),
        HALF_WRITTEN(" U[0] = A[0]\n A[U[0]] = 0\n"),
    };
    for (size_t i = 0; i < COUNT_OF(steered); i++)
        cr_expect(run_tracked(steered[i]).result.steered, "%s", steered[i]);
}

Test(proofs, a_fault_that_an_input_leads_to_is_steered) {
    Run run = run_tracked(SHIFTED("A[A[i]]"));
    cr_assert_eq(run.result.findings.count, 1);
    cr_expect(run.result.findings.items[0].steered);
}

Test(faults, a_hybrid_allocation_is_not_zero_filled) {
    const char *script = "from tvm.hybrid import script\n@script\n"
                         "def main():\n"
                         " b = output_tensor((1,), 'float32')\n"
                         " total = allocate((1,), 'float32')\n"
                         " b[0] = total[0]\n"
                         " return b\n";
    const Finding *finding = run_faulty(script, RULE_UNINITIALIZED_READ);
    cr_assert_eq(finding->notes.count, 1);
    assert_contains(finding->notes.items[0], "Python emulation");
}

#define DOT(scratch, extent)                                                                       \
    SCRIPT(F32("A", "4") "," F32("B", "1"), " S = T.alloc_buffer((4,), 'float32')\n"               \
                                            " for i in range(" scratch "):\n"                      \
                                            "  S[i] = A[i]\n"                                      \
                                            " for i in range(" extent "):\n"                       \
                                            "  B[0] = B[0] + A[i] * S[i]\n")

Test(faults, a_sum_of_products_has_a_shortcut_that_hides_nothing) {
    Run run = run_clean(DOT("4", "4"));
    cr_expect_eq(element(&run, 1, 0), 1 + 30);
    cr_expect_str_eq(values_text(run_faulty(DOT("4", "5"), RULE_OUT_OF_BOUNDS)->witness), "i=4");
    cr_expect_str_eq(values_text(run_faulty(DOT("3", "4"), RULE_UNINITIALIZED_READ)->witness),
                     "i=3");
}
