// Code that TVM has unrolled, shrunk or simplified before a later pass reads it.
#include "tests/analyzer/check/codegen.h"

#include <string.h>

// clang-format off
#define ARRAYS FLOATS(A, 64) FLOATS(B, 64)
#define TWO_ROWS "ty = T.launch_thread('threadIdx.y', 2)\n" THREADS("32") SHARED(S)
#define NOT_INSERTED .because = "not sure to insert"

Test(codegen_rewrites, indices_of_different_rounds_read_the_same_once_unrolled) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS MATRIX(C, 4, 64),
         TWO_ROWS "if ty == 0:\n    S[tx] = A[tx]\n" SYNC("shared") "for i in `T.unroll|range`(4):\n"
         "    if ty == 0:\n        S[(i + 1) % 2 * 32 + tx] = A[i + tx]\n    C[i, ty * 32 + tx] = S[i % 2 * 32 + tx]",
         NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS MATRIX(C, 2, 64),
         TWO_ROWS "if ty == 0:\n    S[32 + tx] = 0.0\n" SYNC("shared") "if ty == 0:\n    S[tx] = A[tx]\n"
         "for i in T.serial(2, annotations={'`pragma_auto_unroll_max_step|note`': 16}):\n"
         "    C[i, ty * 32 + tx] = S[i * 32 + tx]", NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, tvm_simplifies_fewer_indices_and_more_loads) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         THREADS("64") SHARED(S) "if (tx & 63) == 0:\n    S[`tx >> 6|0`] = A[tx]\nB[tx] = S[`tx >> 6|0`]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, INTS(A, 64) INTS(B, 64),
         THREADS("64") "S = T.alloc_buffer((64,), 'int32', scope='shared')\nS[tx] = 1\n"
         "B[tx] = S[63 - tx] + A[tx] + S[63 - tx] * `-1|2`\nS[63 - tx] = A[tx]", NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

#define EACH_V(count) "for v in T.thread_binding(" count ", thread='vthread.x'):\n"
#define PER_V(count) EACH_V(count) "    W = T.alloc_buffer((4,), 'float32', scope='local')\n"
#define ONE_COPY .because = "one copy of this"

Test(codegen_rewrites, virtual_threads_get_copies_only_if_their_number_survives) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         PER_V("2") "    W[v] = A[`0|v`]\n    if v == 1:\n        W[v] = W[v] + 1.0\n    B[v] = W[v]", ONE_COPY},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         PER_V("4") "    W[0] = 0.0\n    if v < `2|3`:\n        W[0] = A[v // 2]\n    B[v] = W[0]", ONE_COPY},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         PER_V("4") "    W[0] = 0.0\n    if v > `5|1`:\n        W[0] = A[v]\n    if v == 1:\n        W[0] = 1.0\n    B[v] = W[0]",
         ONE_COPY},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         PER_V("2") "    if v `==|>=` 0:\n        W[0] = A[0]\n    B[v] = W[0]", .because = "earlier round"},
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 16, 32) FLOATS(B, 16),
         "for b in T.thread_binding(1, thread='blockIdx.x'):\n"
         " for v in `T.thread_binding(16, thread='vthread.x')|range(16)`:\n"
         "  for t in T.thread_binding(32, thread='threadIdx.x'):\n   with T.sblock('s'):\n"
         "    i, k = T.axis.remap('SR', [v, t])\n    with T.init():\n     B[i] = 0.0\n    B[i] = B[i] + A[i, k]", ONE_COPY},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, a_virtual_thread_reaches_parameters_and_other_rounds) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(B, 2) FLOATS(C, 1),
         THREADS("1") EACH_V("2") "    B[v] = A[v]\nC[0] = C[0] + `B|A`[1]", .because = "whole kernel"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(B, 2),
         THREADS("1") "L = T.alloc_buffer((2,), 'float32', scope='local')\nfor k in range(2):\n    " EACH_V("2")
         "        if k == 0:\n            L[v] = A[v]\n        else:\n            B[v] = L[`1 - |`v]", .because = "share a cell"},
    };
    EXPECT_VERDICTS(cases);
}

#define SUM_OF(serial, term, where)                                                                \
    "if `0|1` <= n and n <= 4:\n for b in T.thread_binding(1, thread='blockIdx.x'):\n"             \
    "  for t in T.thread_binding(32, thread='threadIdx.x'):\n   for j in range(" serial "):\n"     \
    "    with T.sblock('s'):\n     k = T.axis.reduce(128, " term ")\n" where                       \
    "     with T.init():\n      B[n - 1] = 0.0\n     B[n - 1] = B[n - 1] + A[k]"
#define NO_TERMS .because = "nothing to add"

Test(codegen_rewrites, a_total_is_stored_without_terms_and_used_by_one_thread) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 128) FLOATS(B, 4) SCALAR(n),
         SUM_OF("1", "t", "     T.where(t < n)\n"), NO_TERMS},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 128) FLOATS(B, 4) SCALAR(n), SUM_OF("n", "j * 32 + t", ""), NO_TERMS},
        {RULE_UNINITIALIZED_READ, "", MATRIX(A, 4, 32) MATRIX(B, 4, 32),
         "W = T.sblock_alloc_buffer((4,), 'float32', scope='local')\n"
         "for b in T.thread_binding(4, thread='blockIdx.x'):\n L = T.alloc_buffer((1,), 'float32', scope='local`.x|`')\n"
         " for t in T.thread_binding(32, thread='threadIdx.x'):\n  with T.sblock('s'):\n"
         "   i, k = T.axis.remap('SR', [b, t])\n   with T.init():\n    W[i] = 0.0\n   W[i] = W[i] + A[i, k]\n"
         " with T.sblock('use'):\n  L[0] = W[b]\n"
         " for u in T.thread_binding(32, thread='threadIdx.x'):\n  B[b, u] = L[0]"},
    };
    EXPECT_VERDICTS(cases);
}

#define EACH_ROUND "for i in range(4):\n    W = T.alloc_buffer((2,), 'float32')\n"

Test(codegen_rewrites, an_allocation_in_a_loop_may_keep_what_an_earlier_round_wrote) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         EACH_ROUND "    if i `==|>=` 0:\n        W[0] = 0.0\n    W[0] = W[0] + A[i]\n    B[i] = W[0]", .because = "earlier round"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         EACH_ROUND "`|    W[0] = 0.0\n`    if i > 0:\n        B[i] = W[0]\n    W[0] = A[i]", .because = "earlier round"},
        // No round comes before the first.
        {RULE_UNINITIALIZED_READ, "i=0", FLOATS(A, 4) FLOATS(B, 4),
         EACH_ROUND "    if i `>|>=` 0:\n        W[0] = A[i]\n    B[i] = W[0]"},
        {RULE_UNINITIALIZED_READ, "i=3", FLOATS(A, 8) FLOATS(B, 4),
         EACH_ROUND "    for j in range(2):\n        if i * 2 + j < `7|8`:\n            W[j] = A[i * 2 + j]\n    B[i] = W[0] + W[1]"},
    };
    EXPECT_VERDICTS(cases);
}

#define STALE .because = "earlier test"
#define FOR_NAN .because = "NaN"

Test(codegen_rewrites, the_simplifier_forgets_stores_and_nans) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) INTS(K, 1) FLOATS(A, 4),
         "if `J|K`[0] < 4:\n    J[0] = 9\n    if J[0] < 4:\n        A[T.max(J[0], 0)] = 0.0", STALE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) INTS(K, 1) FLOATS(A, 4),
         "if `J|K`[0] < 4:\n    for i in range(2):\n        A[T.max(T.min(J[0], 3), 0)] = 0.0\n        J[0] = 9", STALE},
        // An arm does not see the stores of the one before.
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) FLOATS(A, 4),
         "if J[0] < 0:\n    J[0] = 0\nelif J[0] > 3:\n    J[0] = 3\nelse:\n`    J[0] = J[0] ^ 4\n|`"
         "    if J[0] < 4:\n        A[T.max(J[0], 0) % 8] = 0.0", STALE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "X: T.Buffer((1,), '`float32|int32`'), " FLOATS(A, 4),
         "if X[0] < 0:\n    A[0] = 1.0\nelse:\n    A[T.if_then_else(not (X[0] < 0), 1, 9)] = 2.0", FOR_NAN},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(X, 1) FLOATS(A, 4),
         LOCAL(J, int32) "J[0] = 9\nif X[0] < 0.0:\n    `T.evaluate(0)|A[0] = 0.0`\nelse:\n    J[0] = 1\n"
         "A[T.if_then_else(X[0] < 0.0, 2, J[0])] = 0.0", FOR_NAN},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, barriers_are_an_assumption_where_the_pipeline_for_tirx_may_be_meant) {
    static const Case exchange = {
        RULE_THREAD_RACE, NULL, ARRAYS, THREADS("64") SHARED(S) "S[tx] = A[tx]\n`|" SYNC("shared") "`B[tx] = S[63 - tx]",
        .is_tirx = true};
    Verdicts bare = case_verdicts(&exchange, true);
    cr_assert(bare.assumes.count == 1 && strstr(bare.assumes.items[0], "inserts barriers"));
    cr_expect(case_verdicts(&exchange, false).assumes.count == 0);
    Case scheduled = exchange;
    scheduled.is_tirx = false;
    cr_expect(case_verdicts(&scheduled, true).assumes.count == 0);
}
// clang-format on

#define LIFTED .because = "lift this division"

Test(codegen_rewrites, a_division_stands_twice_once_its_loop_is_unrolled) {
    static const Case cases[] = {
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 2) SCALAR(n),
         "for i in `T.unroll|range`(2):\n    B[i] = T.if_then_else(n > i, T.truncdiv(64, n), 0)",
         LIFTED},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 2) SCALAR(n),
         "if n > `-9|0`:\n    " EACH_V(
             "2") "        B[v] = B[v] + T.if_then_else(n > v, T.truncdiv(64, n), 0)",
         LIFTED},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, a_test_is_hoisted_out_of_the_guards_in_its_loop) {
    static const Case cases[] = {
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 4) SCALAR(n),
         "for i in range(4):\n    if i < n:\n        if `3|i` < 100 // n:\n            B[i] = B[i] "
         "+ 1",
         LIFTED},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 4) SCALAR(n),
         "if n > `-9|0`:\n    for i in range(n):\n        if 3 < 100 // n:\n            B[0] = "
         "B[0] + 1",
         LIFTED},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 4) SCALAR(n),
         "for i in range(4):\n    if i < n:\n        k = T.bind((100`| + i`) // n)\n        if k > "
         "3:\n            B[i] = B[i] + 1",
         LIFTED},
    };
    EXPECT_VERDICTS(cases);
}

#define JOINED .because = "nested if_then_else"
#define MASKED(test, otherwise)                                                                    \
    "for i in range(8):\n    B[i] = T.if_then_else(i < 6, T.if_then_else(" test ", i, " otherwise  \
    "), 0)"

Test(codegen_rewrites, nested_choices_with_one_default_evaluate_both_tests) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 6) INTS(B, 8), MASKED("J[i] > 0", "`0|1`"), JOINED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 6) INTS(B, 8),
         "`" TARGET("llvm") "|" TARGET("c") "`" MASKED("J[i] > 0", "0"), JOINED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 6) INTS(B, 8),
         TARGET("c") MASKED("`T.if_then_else(J[i] > 3, J[0], 1)|J[i]` > 0", "0"), JOINED},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(J, 1) INTS(B, 1),
         "B[0] = T.if_then_else(J[0] > 0, T.if_then_else(100 // J[0] > 3, 7, `0|1`), 0)", JOINED},
    };
    EXPECT_VERDICTS(cases);
}

#define DROPPED .because = "drop a clamp"

Test(codegen_rewrites, a_condition_removes_clamps_from_code_that_runs_without_it) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 4) INTS(B, 8),
         "for i in T.vectorized(8):\n    B[i] = T.Select(i < `4|6`, J[T.min(i, 3)], 0)", DROPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 4) INTS(B, 8),
         "for i in T.vectorized(8):\n    B[i] = T.Select(i >= `4|6`, 0, J[i % 4])", DROPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 4) INTS(B, 8),
         "for i in T.vectorized(8):\n    k = T.bind(T.min(i, 3))\n"
         "    B[i] = T.Select(i < `4|6`, J[k], 0)",
         DROPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 6) INTS(B, 8), MASKED("J[T.min(i, 5)] > 0", "`0|1`"),
         DROPPED},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 1) SCALAR(n),
         "B[0] = T.`Select|if_then_else`(n > 0, 100 // T.max(n, 1), 0)", DROPPED},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 2) SCALAR(n),
         "if n > 0:\n    B[0] = 100 // T.max(n, 1)\nif n > 1:\n    B[1] = `100|7` // T.max(n, 1)",
         LIFTED},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, a_loop_is_removed_as_if_no_remainder_were_negative) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(B, 4),
         "W = T.alloc_buffer((4,), 'float32')\nfor k in range(4):\n"
         "    for j in range(`0 - T.truncmod(k - 9, 16)|T.truncmod(k + 1, 16)`):\n"
         "        W[k] = 1.0\nfor k in range(4):\n    B[k] = W[k]",
         .because = "remove it as empty"},
    };
    EXPECT_VERDICTS(cases);
}

#define COPIED(copy)                                                                               \
    "S = T.alloc_buffer((4,), 'int32')\nD = T.alloc_buffer((4,), 'int32')\n"                       \
    "for i in range(4):\n    S[i] = i\nfor i in range(4):\n" copy                                  \
    "\nfor i in range(4):\n    B[i] = J[D[i]]"

Test(codegen_rewrites, a_copy_may_run_in_place_although_it_repeats_a_cell) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 4) INTS(B, 4),
         COPIED("    `D|B`[i] = S[i] + 9\n    D[i] = S[i]"), .because = "in place"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 5) INTS(B, 4),
         COPIED("    for r in range(`3|1`):\n        D[i] = S[i] + 1"), .because = "in place"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, narrowing_ignores_the_count_of_a_right_shift) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i, j in T.grid(T.int64(1000), T.int64(`40|22`)):\n"
         "    A[T.shift_right(i, j + T.int64(10)) * T.int64(1000)] = A[0] + 1.0",
         .because = "narrow this int64"},
    };
    EXPECT_VERDICTS(cases);
}

#define THROUGH(index)                                                                             \
    "W = T.alloc_buffer((256,), 'float32')\nfor i in range(7):\n    W[" index "] = A[i]\n"         \
    "for i in range(7):\n    B[i] = W[" index "]"

Test(codegen_rewrites, tvm_bounds_casts_and_remainders_as_if_they_kept_order_and_sign) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 7) FLOATS(B, 7),
         THROUGH("T.truncmod(i `-|+` 3, 4) + 3"), .because = "no remainder were negative"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 7) FLOATS(B, 7),
         THROUGH("T.Cast('int32', T.Cast('uint8', i + `252|200`))"), .because = "no cast wrapped"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 256) FLOATS(B, 4),
         "for i in `T.vectorized|range`(4):\n    B[i] = A[T.Cast('int32', T.Cast('int8', i + 126)) "
         "+ 128]",
         .because = "only the first lane"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) "n: T.int64",
         "if n `<|>` T.int64(-5):\n    for i in range(T.min(n, T.int64(8))):\n        A[i] = A[i] "
         "+ 1.0",
         .because = "cut its extent to 32 bits"},
    };
    EXPECT_VERDICTS(cases);
}

#define CLAMPED(indent) indent "J[0] = 1000\n" indent "A[T.max(T.min(J[0], 3), 0)] = A[0]"

Test(codegen_rewrites, any_condition_leaves_its_bounds_on_any_spelling_of_a_cell) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 2) FLOATS(A, 4),
         "k = T.bind(4)\nif J[`0|1`] < k:\n" CLAMPED("    "), STALE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 2) FLOATS(A, 4),
         "for i in range(1):\n    if J[i` | + 1`] < 4:\n" CLAMPED("        "), STALE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 2) FLOATS(A, 4),
         "with T.sblock('b'):\n    T.where(J[`0|1`] < 4)\n    T.reads()\n    T.writes()\n" CLAMPED(
             "    "),
         STALE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 2) FLOATS(A, 4),
         "assert J[`0|1`] < 4, 'small'\n" CLAMPED(""), STALE},
    };
    EXPECT_VERDICTS(cases);
}

#define WARP_MEMORY                                                                                \
    "bx = T.launch_thread('blockIdx.x', 1)\nW = T.alloc_buffer((64,), 'float32', "                 \
    "scope='warp')\n" THREADS("32")

Test(codegen_rewrites, a_lane_stores_to_its_own_registers) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 32),
         WARP_MEMORY "W[tx` + 1|`] = A[tx]\nB[tx] = W[5]", .because = "cell that another holds"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 32),
         WARP_MEMORY "if tx >= `2|0`:\n    W[tx] = A[tx]\nB[tx] = W[2]",
         .because = "cell that another holds"},
    };
    EXPECT_VERDICTS(cases);
}

#define NO_OVERLAP .because = "overlaps no other buffer"

Test(codegen_rewrites, llvm_takes_a_view_of_a_computed_pointer_for_other_memory) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 4) FLOATS(B, 1),
         "W = T.alloc_buffer((8,), 'float32')\nV = T.decl_buffer((4,), 'float32', "
         "data=`T.address_of(W[2])|W.data`)\n"
         "for i in range(4):\n    V[i] = A[i]\nB[0] = W[3]",
         .is_tirx = true, NO_OVERLAP},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 8) FLOATS(A, 4),
         "T.func_attr({'tirx.noalias': `True|False`})\nV = T.decl_buffer((4,), 'int32', "
         "data=T.address_of(J[4]))\n"
         "J[4] = 1000\nV[0] = 1\nA[J[4]] = A[0]",
         NO_OVERLAP},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, a_flattened_extent_that_has_wrapped_is_no_size) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, NULL, "a: T.handle('float32')",
        "T.func_attr({'calling_conv': 2})\nA = T.decl_buffer((0,), 'float32', data=a)\n" THREADS(
            "32") "A[tx] = 0.0",
        .hard = true};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, loops_that_count_past_int32_show_that_an_extent_may_have_wrapped) {
#define OVER_ROWS(rows)                                                                            \
    "T.func_attr({'calling_conv': 2})\nA = T.decl_buffer((65536,), 'float32', data=a)\n"           \
    "b = T.launch_thread('blockIdx.x', " rows                                                      \
    ")\nfor i in range(T.int64(65536)):\n    A[T.Cast('int64', b) * T.int64(65536) + i] = 0.0"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle('float32')", OVER_ROWS("`65537|1`"),
         .because = "has wrapped"},
        {RULE_OUT_OF_BOUNDS, "b=1 i=0", "a: T.handle('float32')", OVER_ROWS("`2|1`")},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, the_host_shows_that_a_positive_extent_may_have_wrapped) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS,
        UNPROVED,
        MATRIX(A, 65537, 65536),
        "M.helper(A.data)",
        .helper = "def helper(a: T.handle('float32')):\n    T.func_attr({'calling_conv': 2})\n"
                  "    V = T.decl_buffer((65536,), 'float32', data=a)\n"
                  "    tx = T.launch_thread('threadIdx.x', 32)\n    V[tx + `65536|0`] = 0.0",
        .because = "it leaves its view"};
    expect_verdicts(&kernel, 1);
}

#define UNWRAPPED .because = "as if it did not wrap"
#define WORDS(name) #name ": T.Buffer((1,), 'uint32'), "

Test(codegen_rewrites, tvm_bounds_a_cast_or_a_shift_as_if_it_did_not_wrap) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, WORDS(X) FLOATS(A, 8),
         "A[T.Cast('int32', X[0]) % `5|8`] = A[0]", UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "X: T.Buffer((1,), '`uint32|int64`'), " FLOATS(A, 4),
         "A[T.min(T.max(T.Cast('int32', X[0]), 0), 3)] = A[0]", UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "X: T.Buffer((1,), 'uint8'), " FLOATS(A, 7),
         "A[((T.Cast('int32', X[0]) << `24|16`) + 1) % 7] = A[0]", UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, WORDS(X) FLOATS(A, 4),
         "A[T.Cast('int32', T.Cast('uint64', X[0]) * T.uint64(2654435761)) % `3|4`] = A[0]",
         UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) "n: T.int64",
         "if n `>=|!=` T.int64(0):\n    k = T.bind(T.Cast('int32', n))\n    if k >= 0 and k < 4:\n "
         "       A[k] = A[0]",
         UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         "for i in range(100):\n    if T.Cast('int32', T.Cast('`uint8|uint16`', i * 3)) % 3 == 0:\n"
         "        A[T.Select(i > 85, `1000|0`, 0)] = A[0] + 1.0",
         UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in range(16777217, 16777219):\n    k = T.bind(`T.Cast('int32', T.Cast('float32', "
         "i))|i`)\n"
         "    if k >= 16777217:\n        A[k - 16777217] = A[0]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, the_extent_of_a_loop_stays_positive_in_its_body) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 2) FLOATS(A, 4),
        "T.func_attr({'target': T.target('llvm')})\nfor i in range(J[`0|1`]):\n    J[0] = -1000\n  "
        "  A[T.min(T.max(J[0], 0), 3)] = A[0]",
        .because = "an earlier test of this cell"};
    expect_verdicts(&kernel, 1);
}

#define FALLING .because = "does not count up from 0"

Test(codegen_rewrites, flattening_loses_the_start_of_a_falling_dividend) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3),
         "for i in range(4):\n    A[(`3|4` - i) // 2] = A[0]", FALLING},
        // What is loaded is no digit.
        {RULE_OUT_OF_BOUNDS, NULL, FLOATS(A, 3) "J: T.Buffer((4,), 'int32')",
         "for i in range(4):\n    n = T.bind(T.min(T.max(J[i], 0), 3))\n"
         "    A[(3 - n) // 2] = A[0]"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3),
         "for i in range(4):\n    k = T.bind((`3|4` - i) // 2)\n    if k >= 0:\n        A[k] = "
         "A[0]",
         FALLING},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, flattening_keeps_one_start_for_each_loop_variable) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3),
         "for i in range(8):\n    A[(i + `1|0`) // -4 + 2] = A[0]", FALLING},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 14),
         "for i, j in T.grid(8, 8):\n    A[i % 4 * 2 + (`i|j` + 2) % 4 * 2] = A[0]", FALLING},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8),
         "for i, j in T.grid(8, 2):\n    A[(i % 4 + 3) // 4 + `j|(j << 1)`] = A[0]", FALLING},
        {RULE_PARALLEL_RACE, UNPROVED, FLOATS(A, 8),
         "for i in T.parallel(8):\n    A[((i + `3|0`) % 8 + `6|0`) % 8] = A[(i + `1|0`) % 8] + 1.0",
         FALLING},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2),
         "for i in range(8):\n    with T.sblock('b'):\n        v = T.axis.spatial(4, i % 4)\n"
         "        A[(v + `3|0`) // 4] = A[0]",
         FALLING},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, a_ramp_is_truncated_as_its_first_lane_is) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3) FLOATS(B, 4),
         "for i in `T.vectorized|range`(4):\n    B[i] = A[T.truncdiv(i * 2 - 3, 2) + 1]",
         .because = "all lanes"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3) FLOATS(B, 4),
         "for i in T.vectorized(4):\n    B[i] = A[T.truncmod(`3|7` - i * 2, 2) + i // 2]",
         .because = "all lanes"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, tvm_takes_floats_that_were_integers_for_integers) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 6),
         "for i, j in T.grid(4, 2):\n    A[T.min(T.Cast('int32', T.Cast('float32', i) / "
         "T.Cast('float32', j + 4)`"
         " * T.Cast('float32', j + 100)|`), 5)] = A[0]",
         .because = "wrap or round"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2),
         "for i in range(4):\n    k = T.bind(T.Cast('int32', T.Cast('float32', i * `2|1`) * "
         "T.float32(0.4)))\n"
         "    if k % 2 == 0:\n        A[k % 2 * 100] = A[0]",
         .because = "wrap or round"},
    };
    EXPECT_VERDICTS(cases);
}

#define ANY_LENGTH "n = T.int32()\nA = T.match_buffer(a, (n,), 'float32')\n"
#define CUT .because = "partition this loop"

Test(codegen_rewrites, a_loop_may_be_partitioned_at_a_point_outside_it) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle",
         ANY_LENGTH "for i in range(n):\n    if T.likely(i >= `2|1`):\n        A[i] = A[i - 1]\n   "
                    " else:\n        A[i] = 0.0",
         CUT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle, m: T.int32",
         ANY_LENGTH "for i in range(n):\n    if T.likely(i < `m|5`):\n        A[i] = 1.0\n    "
                    "else:\n        A[i] = 0.0",
         CUT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle",
         ANY_LENGTH "for i in T.serial(n, annotations={'`pragma_loop_partition_hint|note`': 1}):\n"
                    "    A[i] = T.if_then_else(i == 6, 1.0, 0.0)",
         CUT},
        {RULE_OUT_OF_BOUNDS, NULL, "a: T.handle",
         ANY_LENGTH "for o, i in T.grid((n + 3) // 4, 4):\n    if T.likely(o * 4 + i < n):\n       "
                    " A[o * 4 + i] = 1.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, an_allocation_may_get_less_room_than_it_uses) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         "W = T.alloc_buffer((8,), 'float32')\nfor i in range(8):\n    k = T.bind(`T.Cast('int16', "
         "i)|i`)\n"
         "    if i > 1:\n        W[T.Cast('int32', k)] = A[i]\n    if i > 3:\n        B[i] = B[i] "
         "+ W[T.Cast('int32', k) - 2]",
         .because = "never changed"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2) SCALAR(n),
         "if n > 0 and n < `100000|1000`:\n    W = T.alloc_buffer((n, 65536), 'float32')\n    W[0, "
         "9] = A[0]\n    A[1] = W[0, 9]",
         .is_tirx = true, .because = "may overflow int32"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, a_likely_that_no_round_keeps_throughout_cuts_where_it_fails) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle",
        ANY_LENGTH
        "for i, j in T.grid(n, 3):\n    if T.likely(j + `0|1` > i):\n        A[i] = A[i] + 1.0",
        CUT};
    expect_verdicts(&kernel, 1);
}

#define DIGITS .because = "shrink an allocation wrongly"
#define ALLOCATED(cells) "S = T.alloc_buffer((" #cells ",), 'float32')\n"

Test(codegen_rewrites, compaction_misreads_a_dividend_that_does_not_count_up_from_0) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 4),
         ALLOCATED(8) "for i in range(8):\n    S[(`8 - i|i`) % 8] = A[i]\nfor i in range(4):\n    "
                      "B[i] = S[i]",
         DIGITS},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8),
         ALLOCATED(8) "for i in range(8):\n    if (i + `5|0`) % 8 >= 2:\n        S[i] = A[i]\nA[0] "
                      "= S[2]",
         DIGITS},
        // The outer loop is a constant to it, so the dividend falls.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8),
         "for o in range(2):\n    " ALLOCATED(
             8) "    for i in range(8):\n        S[(o `-|+` i) // 3 + 3] = A[i]\n    A[o] = S[3]",
         DIGITS},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, a_select_fixes_the_sign_of_a_dividend) {
    static const Case cases[] = {
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(K, 1) SCALAR(n),
         "K[0] = T.Select(n >= 0, 100 // (n % `3|4` + 1), 0)", .because = "drop a clamp"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3) SCALAR(n),
         "A[0] = T.`Select|if_then_else`(n >= 0, A[n % 3], 0.0)", .is_tirx = true,
         .because = "drop a clamp"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, narrowing_makes_a_remainder_trap) {
    static const Case kernel = {RULE_DIVISION_BY_ZERO, UNPROVED, FLOATS(A, 16) SCALAR(j) SCALAR(k),
                                "A[T.Cast('int64', j) % T.Cast('int64', `T.max(T.min(k, -1), "
                                "-8)|T.min(T.max(k, 1), 8)`) + T.int64(7)] = A[0]",
                                .because = "narrow this remainder"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, tvm_takes_a_negative_number_for_false) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2),
                                "for i in range(8):\n    A[T.min(T.Cast('int32', T.Cast('bool', `i "
                                "- 7|i`)) * 5, 1)] = A[0]",
                                UNWRAPPED};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, nan_is_neither_equal_nor_unequal_on_llvm) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2),
        LOCAL(c, int32) "c[0] = 100\nx = T.bind(A[0])\nif x == 0.0:\n    c[0] = 0\n`if not (x == "
                        "0.0)|else`:\n    c[0] = 1\nA[1] = A[c[0]]",
        .because = "NaN"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, a_guard_may_leave_a_dividend_only_its_falling_part) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 6),
                                ALLOCATED(16) "S[8] = 1.0\nfor i, j in T.grid(5, 6):\n    if j `== "
                                              "0|< 2`:\n        S[(j - i) % 4] = A[j]\nA[0] = S[8]",
                                DIGITS};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, llvm_takes_stored_arithmetic_to_have_fitted) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) INTS(K, 2),
                                "K[1] = K[0] `*|^` K[0]\nA[0] = A[T.min(T.max(K[1], 0), 7)]",
                                UNWRAPPED};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, narrowing_retypes_a_binding) {
    static const Case kernel = {RULE_DIVISION_BY_ZERO, UNPROVED,
                                INTS(J, 4) "K: T.Buffer((4,), 'int64')",
                                "for i in range(T.int64(4)):\n    x = T.bind(T.Cast('int64', J[i] "
                                "% `70000|7000` + 1) + i)\n    K[i] = T.int64(100) // (x * x)",
                                .because = "narrow these bindings"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, compaction_miscounts_the_cells_of_some_indices) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 256),
         ALLOCATED(256) "for i in range(`256|255`):\n    S[T.Cast('uint8', i)] = A[i]",
         .because = "too narrow"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         "S = T.alloc_buffer((64,), 'float32', elem_offset=`32|0`)\nS[0] = A[0]\nA[0] = S[0] + 1.0",
         .because = "keep its offset"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         "S = T.alloc_buffer((4, 4), 'float32')\nS[1, T.Ramp(0, 1, `8|4`)] = T.Broadcast(A[0], "
         "`8|4`)",
         .because = "next row"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         ALLOCATED(64) "S[0] = 1.0\nS[T.Ramp(60, `0|1`, 4)] = T.Broadcast(A[0], 4)",
         .because = "no lanes"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, compaction_repeats_the_bindings_that_bound_a_window) {
#define BOUND_THEN_CHANGED ALLOCATED(8) "k = T.bind(K[0] % 4)\n`K[0] = 3\n|`"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) INTS(K, 1),
         BOUND_THEN_CHANGED "for j in range(k, k + 2):\n    S[j] = A[j]",
         .because = "loaded index"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) INTS(K, 1),
         BOUND_THEN_CHANGED "for j in range(8):\n    if k <= j and j < k + 2:\n        S[j] = A[j]",
         .because = "loaded index"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1) SCALAR(n),
         ALLOCATED(64) "r = T.bind(`T.call_extern('int32', 'rand')|n` % 64)\nS[r] = A[0]",
         .because = "repeat the call"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, tvm_bounds_shifts_quotients_and_logarithms_by_wrong_ends) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 9),
         "for i in range(4):\n    for k in range(64 >> (i` - i // 2 * 2|`)):\n        if k < 9:\n  "
         "          A[k] = 0.0",
         .because = "wrong bounds"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 9),
         "for i in range(4):\n    for j in range(i + 1):\n        A[T.min(64 >> (i `-|+` j), 8)] = "
         "A[0]",
         UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in range(16):\n    A[T.min(T.Cast('int32', T.Cast('float32', i) `/ 2.0|* 0.5`), "
         "3)] = A[0]",
         UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 16),
         ALLOCATED(8) "for i in range(16):\n    S[T.Cast('int32', T.Cast('float32', i) `/ 2.5|* "
                      "0.4`)] = A[i]",
         .because = "wrong bounds"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64),
         "A[T.max(T.min(T.Cast('int32', T.`ceil|floor`(T.log2(A[0]))), 63), 0)] = 0.0", UNWRAPPED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 7) SCALAR(n),
         "A[T.Cast('int64', `T.Cast('uint32', n)|n`) % T.int64(7)] = 0.0", .because = "narrow it"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         TARGET("`c|llvm`") "for i in range(4):\n    A[(T.bitwise_or(i, -2147483648) << 1) >> 1] = "
                            "A[0]",
         .because = "as a long"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_rewrites, compaction_keeps_a_division_that_a_guard_pins) {
    static const Case kernel = {
        RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 5),
        ALLOCATED(4) "for i in range(5):\n    if i == 2:\n        S[`i // 2|1`] = A[i]\n    if i "
                     "== 4:\n        A[0] = S[`i // 2 - 1|1`]",
        DIGITS};
    expect_verdicts(&kernel, 1);
}

Test(codegen_rewrites, a_cut_is_computed_ahead_and_may_fall_in_a_thread_binding) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, SCALAR(n) FLOATS(A, n) FLOATS(B, 16),
         "for b in T.thread_binding((n + 31) // 32, thread='blockIdx.x'):\n    for t in "
         "T.thread_binding(32, thread='threadIdx.x'):\n"
         "        if `T.likely|`(b * 32 + t < 16):\n            B[b * 32 + t] = A[0]",
         .because = "partition a thread binding"},
        {RULE_DIVISION_BY_ZERO, UNPROVED, SCALAR(n) FLOATS(A, n) SCALAR(m),
         "for k in range(n):\n    if m > 0:\n        if T.likely(k < `100 // m % 8|5`):\n          "
         "  A[k] = 1.0",
         CUT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, SCALAR(n) MATRIX(A, n, 64),
         THREADS("64") "for k in range(n):\n    if T.likely(k < tx % 8` | + 1`):\n        A[k, tx] "
                       "= 1.0",
         CUT},
    };
    EXPECT_VERDICTS(cases);
}
