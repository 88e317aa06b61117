// Parallel and vectorized loops.
#include "tests/analyzer/exec/harness.h"

#define LOOP(kind, body)                                                                           \
    SCRIPT(F32("A", "16") "," F32("B", "16"),                                                      \
           " S = T.alloc_buffer((16,), 'float32')\n for i in T." kind "(8):\n" body)

Test(parallel, a_race_names_both_accesses) {
    const Finding *finding =
        run_faulty(LOOP("parallel", "  A[i] = A[i + 3]\n"), RULE_PARALLEL_RACE);
    cr_expect_str_eq(finding->message, "A[i] writes element 3 of A, which A[i + 3] reads in "
                                       "another iteration of the parallel loop over i");
    cr_expect_str_eq(values_text(finding->witness), "i=3");
    cr_expect_str_eq(values_text(finding->other_witness), "i=0");
    cr_expect_eq(finding->other.node->kind, IR_LOAD);
    run_faulty(LOOP("parallel", "  A[i + 3] = A[i]\n"), RULE_PARALLEL_RACE);
    run_clean(LOOP("parallel", "  A[i] = A[i] + A[i + 8]\n"));
}

Test(parallel, a_read_before_its_write_is_a_race_and_not_unwritten) {
    run_faulty(LOOP("parallel", "  S[i] = A[i]\n  B[i] = S[7 - i]\n"), RULE_PARALLEL_RACE);
    run_faulty(LOOP("parallel", "  S[i] = A[i]\n  B[i] = S[8]\n"), RULE_UNINITIALIZED_READ);
}

Test(parallel, scratch_inside_the_loop_is_private) {
    run_clean(
        LOOP("parallel", "  U = T.alloc_buffer((1,), 'float32')\n  U[0] = A[i]\n  B[i] = U[0]\n"));
    run_faulty(LOOP("parallel", "  S[0] = A[i]\n  B[i] = S[0]\n"), RULE_PARALLEL_RACE);
}

Test(parallel, equal_stores_are_no_race_and_prove_it_only_if_constant) {
    run_faulty(LOOP("parallel", "  B[0] = A[i]\n"), RULE_PARALLEL_RACE);
    Run constant = run_tracked(LOOP("parallel", "  B[0] = T.float32(7)\n"));
    Run loaded = run_tracked(LOOP("parallel", "  B[0] = A[0]\n"));
    cr_expect(!constant.result.findings.count && !constant.result.races_inconclusive);
    cr_expect(!loaded.result.findings.count && loaded.result.races_inconclusive);
    cr_expect_not(loaded.result.steered);
}

Test(parallel, views_of_different_widths_race) {
    run_faulty(LOOP("parallel", "  Bytes = T.decl_buffer((64,), 'uint8', data=A.data)\n"
                                "  A[i] = T.Cast('float32', Bytes[i * 4 + 7])\n"),
               RULE_PARALLEL_RACE);
}

Test(vectorized, only_a_change_of_order_is_a_fault) {
    const char *faulty[] = {
        LOOP("vectorized", "  A[i + 1] = A[i] * T.float32(3)\n"),
        LOOP("vectorized", "  B[0] = B[0] + A[i]\n"),
        LOOP("vectorized", "  A[i] = T.float32(0)\n  B[i] = A[i + 1]\n"),
        LOOP("vectorized", "  S[0] = A[i]\n  B[i] = S[0]\n"),
        LOOP("vectorized", "  B[i] = T.float32(0)\n  B[i + 1] = A[i]\n"),
    };
    const char *correct[] = {
        LOOP("vectorized", "  A[i] = A[i + 1]\n"),
        LOOP("vectorized", "  B[0] = A[i]\n"),
        LOOP("vectorized", "  A[i + 1] = T.float32(0)\n  B[i] = A[i]\n"),
        LOOP("vectorized", "  B[0] = A[i]\n  B[0] = A[i + 1]\n"),
        LOOP("vectorized", "  for k in range(2):\n   B[i] = B[i] + A[i + k]\n"),
    };
    for (size_t i = 0; i < COUNT_OF(faulty); i++)
        run_faulty(faulty[i], RULE_VECTOR_DEPENDENCE);
    for (size_t i = 0; i < COUNT_OF(correct); i++)
        cr_expect_not(run_clean(correct[i]).result.races_inconclusive, "%s", correct[i]);
}

Test(vectorized, a_store_that_happens_to_change_nothing_proves_nothing) {
    Run run = run_tracked(LOOP("vectorized", "  A[i + 1] = A[i] + T.float32(1)\n"));
    cr_expect(!run.result.findings.count && run.result.races_inconclusive);
}

Test(vectorized, a_store_that_is_repeated_has_still_changed_its_cell) {
    run_faulty(SCRIPT(I32("B", "5") "," I32("C", "4"), " for i in T.vectorized(3):\n"
                                                       "  for j in range(4):\n"
                                                       "   C[j] = B[1]\n"
                                                       "   for k in range(5):\n"
                                                       "    B[j] = 0\n"),
               RULE_VECTOR_DEPENDENCE);
}

Test(vectorized, a_lane_that_reads_its_own_store_sees_the_same_in_any_order) {
    run_clean(SCRIPT(I32("B", "1") "," I32("C", "4"), " for i in T.vectorized(4):\n"
                                                      "  B[0] = 0\n"
                                                      "  C[i] = B[0]\n"
                                                      "  B[0] = i\n"));
    run_faulty(SCRIPT(I32("B", "1") "," I32("C", "4"), " for i in T.vectorized(4):\n"
                                                       "  B[0] = i\n"
                                                       "  C[i] = B[0]\n"),
               RULE_VECTOR_DEPENDENCE);
}
