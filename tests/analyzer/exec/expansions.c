// Intrinsics that run as their expansions.
#include "tests/analyzer/exec/harness.h"

#define EXTERN(name, operands) " T.call_extern('int32', '" name "', " operands ")\n"
#define INTS(body) SCRIPT(I32("A", "8") "," I32("B", "8"), body)
#define PAIR F32("A", "64") "," F32("B", "64")
#define SHARED " S = T.alloc_buffer((64,), 'float32', scope='shared')\n"
#define ALL "T.uint32(4294967295)"

static double result_of(const char *type, const char *value) {
    Run run = run_clean(
        arena_format(test_arena(), SCRIPT("A: T.Buffer((8,), '%s')", " A[0] = %s\n"), type, value));
    return element(&run, 0, 0);
}

Test(expansions, memset_sets_exactly_its_bytes) {
    Run run = run_clean(INTS(EXTERN("memset", "T.address_of(A[1]), 258, 5")));
    cr_expect_eq(element(&run, 0, 0), 1);
    cr_expect_eq(element(&run, 0, 1), 0x02020202);
    cr_expect_eq(element(&run, 0, 2), 2);
    cr_expect_eq(element(&run, 0, 3), 4);
    run_faulty(INTS(EXTERN("memset", "A.data, 0, A[0] - 2")), RULE_OUT_OF_BOUNDS);
}

Test(expansions, a_fault_is_at_the_call_and_in_the_storage) {
    const Finding *fault =
        run_faulty(INTS(EXTERN("memcpy", "B.data, T.address_of(A[5]), 16")), RULE_OUT_OF_BOUNDS);
    cr_expect(fault->site.statement->kind == IR_EVALUATE &&
              fault->site.node == fault->site.statement->operand);
    assert_contains(fault->message, "memcpy");
    assert_contains(fault->message, "reads element 8 of A, which has 8");
    cr_expect_eq(fault->cell, 8);
}

Test(expansions, memcpy_copies_and_memmove_may_overlap) {
    Run run = run_clean(INTS(EXTERN("memcpy", "B.data, T.address_of(A[5]), 8")
                                 EXTERN("memmove", "T.address_of(A[1]), A.data, 12")));
    cr_expect(element(&run, 1, 1) == 7 && element(&run, 1, 2) == 3);
    cr_expect(element(&run, 0, 3) == 3 && element(&run, 0, 4) == 5);
    run_faulty(INTS(EXTERN("memmove", "T.address_of(A[1]), A.data, 29")), RULE_OUT_OF_BOUNDS);
}

Test(expansions, an_operand_is_evaluated_once) {
#define COUNT "T.call_extern('int32', 'atomicAdd', T.address_of(B[0]), 1)"
    Run run = run_clean(INTS(EXTERN("memset", "A.data, " COUNT ", 8") EXTERN(
        "printf", "'%d', " COUNT) " A[7] = T.dp4a(" COUNT ", 1, 0)\n"));
    cr_expect_eq(element(&run, 1, 0), 4);
    cr_expect_eq(element(&run, 0, 1), 0x01010101);
    cr_expect_eq(element(&run, 0, 7), 3);
}

Test(expansions, a_false_predicate_fills_with_zeros_or_skips) {
#define COPIED(call)                                                                               \
    DEVICE(PAIR, "1", "16",                                                                        \
           SHARED " S[tx * 4] = 9.0\n " call "\n T.ptx_commit_group()\n T.ptx_wait_group(0)\n"     \
                  " B[tx] = S[tx * 4]\n")
#define NATIVE(rest)                                                                               \
    "T.ptx.cp_async(T.address_of(S[tx * 4]), T.address_of(A[tx * 8]), 16, 0, 0, -1, " rest ")"
    Run run =
        run_clean(COPIED("T.ptx_cp_async('float32', S.data, tx * 4, A.data, tx * 8, 16, tx < 8)"));
    cr_expect(element(&run, 1, 7) == 57 && element(&run, 1, 8) == 0);
    cr_expect(!run.result.races_inconclusive);
    run = run_clean(COPIED(NATIVE("tx < 8, 'zero'")));
    cr_expect(element(&run, 1, 7) == 57 && element(&run, 1, 8) == 0);
    run = run_clean(COPIED(NATIVE("tx < 8, ''")));
    cr_expect(element(&run, 1, 7) == 57 && element(&run, 1, 8) == 9);
    run_faulty(COPIED(NATIVE("-1, ''")), RULE_OUT_OF_BOUNDS);
}

Test(expansions, simdgroup_matrices_multiply) {
#define SIMDGROUP(stride)                                                                          \
    DEVICE(PAIR, "1", "32",                                                                        \
           " F = T.alloc_buffer((192,), 'float32', scope='metal.simdgroup')\n"                     \
           " T.make_filled_simdgroup_matrix(F.data, 2, T.float32(1), 8, 8)\n"                      \
           " T.simdgroup_load(F.data, 0, A.data, 8, 8, 8, False)\n"                                \
           " T.simdgroup_load(F.data, 1, A.data, 8, 8, 8, True)\n"                                 \
           " T.simdgroup_multiply_accumulate(F.data, 2, F.data, 0, F.data, 1, F.data, 2)\n"        \
           " T.simdgroup_store(F.data, 2, B.data, " stride ", 8, 8, False)\n")
    Run run = run_clean(SIMDGROUP("8"));
    cr_expect_eq(element(&run, 1, 1), 493); // 1 + the sum of k * (8 + k) for k from 1 to 8
    run_faulty(SIMDGROUP("9"), RULE_OUT_OF_BOUNDS);
}

Test(expansions, cudas_barriers_order_threads) {
#define SWAP(between)                                                                              \
    DEVICE(PAIR, "1", "32", SHARED " S[tx] = A[tx]\n" between " B[tx] = S[31 - tx]\n")
    const char *const ordered[] = {SWAP(" T.call_extern('int32', '__syncthreads')\n"),
                                   SWAP(" T.call_extern('int32', '__syncwarp')\n"),
                                   SWAP(" T.cuda.cta_sync()\n"), SWAP(" T.cuda.warp_sync()\n")};
    for (size_t i = 0; i < COUNT_OF(ordered); i++) {
        Run run = run_clean(ordered[i]);
        cr_expect_eq(element(&run, 1, 0), 32);
    }
    run_faulty(SWAP(" T.cuda.nano_sleep(5)\n"), RULE_THREAD_RACE);
    run_refused(SWAP(EXTERN("__syncwarp", "15")), "__syncwarp is not modelled");
}

Test(expansions, cudas_shuffles) {
    const struct {
        const char *call;
        double of_thread_5;
    } cases[] = {{"__shfl_sync(" ALL ", A[tx], 2, 4)", 7},
                 {"__shfl_up_sync(" ALL ", A[tx], 2)", 4},
                 {"__shfl_down_sync(" ALL ", A[tx], 2, 32)", 8},
                 {"__shfl_xor_sync(" ALL ", A[tx], 1, 32)", 5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Run run = run_clean(arena_format(
            test_arena(), DEVICE(PAIR, "1", "32", " B[tx] = T.cuda.%s\n"), cases[i].call));
        cr_expect_eq(element(&run, 1, 5), cases[i].of_thread_5, "%s", cases[i].call);
    }
}

Test(expansions, an_atomic_converts_its_operand_to_the_cells_type) {
    cr_expect_eq(result_of("float32", "T.call_extern('float32', 'atomicAdd', A.data, 2) + A[0]"),
                 4);
    cr_expect_eq(result_of("int32", "T.call_extern('int32', 'atomic_xor', A.data, 3) + A[0]"), 3);
    run_faulty(INTS(EXTERN("atomicMax", "T.ptr_byte_offset(A.data, 32, 0), 1")),
               RULE_OUT_OF_BOUNDS);
}

Test(expansions, a_trap_ends_the_run_without_a_finding) {
    run_refused(INTS(EXTERN("exit", "1")), "it stops at");
    run_refused(INTS(" T.cuda.trap_when_assert_failed(A[0] == 2)\n"), "it stops at");
    Run run = run_clean(INTS(" T.cuda.trap_when_assert_failed(A[0] == 1)\n B[0] = 5\n"));
    cr_expect_eq(element(&run, 1, 0), 5);
}

Test(expansions, a_workspace_is_bounded_and_freed) {
#define WORKSPACE(index, last)                                                                     \
    INTS(" p = T.bind(T.TVMBackendAllocWorkspace(1, A[0], T.uint64(16), 0, 32))\n"                 \
         " W = T.decl_buffer((8,), 'int32', data=p)\n W[" index "] = 5\n B[0] = W[" index "]\n"    \
         " T.TVMBackendFreeWorkspace(1, 0, p)\n" last)
    Run run = run_clean(WORKSPACE("3", ""));
    cr_expect_eq(element(&run, 1, 0), 5);
    run_faulty(WORKSPACE("4", ""), RULE_OUT_OF_BOUNDS);
    run_faulty(WORKSPACE("3", " W[0] = 1\n"), RULE_USE_AFTER_FREE);
}

Test(expansions, of_arithmetic) {
    const struct {
        const char *type, *value;
        double result;
    } cases[] = {
        {"int32", "T.q_multiply_shift(A[6] * 100, 1610612736, 31, -1)", 263}, // 700 * 0.75 / 2
        {"int32", "T.q_multiply_shift(A[6] * -100, 1610612736, 31, 2)", -2100},
        {"int32", "T.q_multiply_shift(A[6], 1073741824, 31, 0)", 4},
        {"int32", "T.q_multiply_shift(A[6], 1073741824, 31, 3)", 28},
        {"int32", "T.q_multiply_shift_per_axis(A[6] * 100, 1610612736, 2, 1, 31, 1, 1)", 1050},
        {"int32", "T.q_multiply_shift_per_axis(A[6] * 100, 1610612736, 2, 1, 31, 0, 1)", 263},
        {"int32", "T.dp4a(A[1] * 256 + 255, A[2] * 256 + 4, A[7])", 10},
        {"uint32", "T.call_pure_extern('uint32', '__dp4a', A[1] * 256 + 255, A[2] * 256 + 4, A[7])",
         1034},
        {"int32", "T.Shuffle([T.vectorlow('int32x2', A[T.Ramp(2, 1, 4)])], [1])", 4},
        {"int32", "T.Shuffle([T.vectorhigh('int32x2', A[T.Ramp(2, 1, 4)])], [1])", 6},
        {"int32",
         "T.Shuffle([T.vectorcombine('int32x4', A[T.Ramp(0, 1, 2)], A[T.Ramp(6, 1, 2)])], [2])", 7},
        {"float32", "T.Cast('float32', T.isinf(-A[0] / (A[0] - 1.0)))", 1},
        {"float32", "T.Cast('float32', T.isinf(T.sqrt(-A[0])))", 0},
        {"float32", "T.Cast('float32', T.isfinite(T.sqrt(-A[0])))", 0},
        {"float32", "T.Cast('float32', T.isfinite(A[0]))", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(result_of(cases[i].type, cases[i].value), cases[i].result, "%s",
                     cases[i].value);
}

Test(expansions, a_call_that_is_not_vectorized_keeps_the_lanes_in_order) {
#define SHIFTED(value) SCRIPT(F32("A", "8"), " for i in T.vectorized(4):\n  A[i + 1] = " value "\n")
    run_faulty(SHIFTED("T.exp(A[i])"), RULE_VECTOR_DEPENDENCE);
    run_faulty(SHIFTED("T.round(A[i])"), RULE_VECTOR_DEPENDENCE);
    const char *const in_order[] = {SHIFTED("T.erf(A[i])"), SHIFTED("T.nearbyint(A[i])"),
                                    SHIFTED("T.Cast('float32', T.isfinite(A[i]))")};
    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        Run run = run_clean(in_order[i]);
        cr_expect_leq(element(&run, 0, 4), 1);
    }
}

Test(expansions, only_an_attribute_that_changes_its_body_is_refused) {
#define UNDER(key) INTS(" with T.attr(0, '" key "', 1):\n  B[0] = 5\n")
    run_refused(UNDER("pragma_debug_skip_region"), "pragma_debug_skip_region is not modelled");
    Run run = run_clean(UNDER("my_own_key"));
    cr_expect_eq(element(&run, 1, 0), 5);
}
