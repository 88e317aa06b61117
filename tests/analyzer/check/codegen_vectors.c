// What the vectoriser, the virtual-thread pass and the pragmas make of a loop.
#include "tests/analyzer/check/codegen.h"

// clang-format off
#define LANES "for v in T.vectorized(4):\n"
#define GUARDED(condition)                                                                         \
    "for o in range(4):\n    " LANES "        if " condition ":\n"                                 \
    "            A[o * 4 + v + 1] = A[o * 4 + v] + 1.0"
#define MAY_VANISH .because = "may or may not run this statement lane by lane"

Test(codegen_vectors, a_guard_keeps_lanes_in_order_only_if_it_survives) {
    static const Case cases[] = {
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 17), GUARDED("o * 4 + v < `16|14`"), MAY_VANISH},
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 17), GUARDED("o * 4 + v < `12|13`"), MAY_VANISH},
        {RULE_VECTOR_DEPENDENCE, "", FLOATS(A, 17), GUARDED("`o|v` < 3")},
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 17), GUARDED("`T.likely|`(o * 4 + v < 14)"), MAY_VANISH},
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 17),
         "T.func_attr({'target': T.target({'kind': 'llvm', 'mtriple': '`aarch64|x86_64`-linux-gnu'})})\n"
         GUARDED("o * 4 + v < 14"), MAY_VANISH},
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 5),
         LANES "    A[v + 1] = T.if_then_else(v < `4|3`, A[v] + 1.0, 0.0)", MAY_VANISH},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_vectors, a_call_that_has_no_vector_form_scalarises_its_own_statement) {
    static const Case cases[] = {
        {RULE_VECTOR_DEPENDENCE, "", FLOATS(A, 5), LANES "    A[v + 1] = T.`exp|erf`(A[v])"},
        {RULE_VECTOR_DEPENDENCE, "", FLOATS(A, 5) FLOATS(C, 4), LANES "    A[v + 1] = A[v] + T.erf(C[`0|v`])"},
        {RULE_VECTOR_DEPENDENCE, "", FLOATS(A, 4) FLOATS(W, 4) FLOATS(B, 4),
         LANES "    W[`0|v`] = T.erf(A[v])\n    B[v] = W[`0|v`]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_vectors, a_call_that_mentions_no_lane_is_made_once) {
    static const Case cases[] = {
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(C, 4) FLOATS(B, 4),
         LANES "    B[v] = " ATOMIC_ADD("T.address_of(C[`0|v`])", "1.0"), .because = "make this call once"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_vectors, lanes_share_what_their_loop_allocates) {
    static const Case cases[] = {
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         LANES "    W = T.alloc_buffer((4,), 'float32')\n    W[`0|v`] = A[v]\n    B[v] = W[`0|v`]",
         .is_tirx = true, .because = "allocated inside the loop"},
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         "W = T.`sblock_|`alloc_buffer((4,), 'float32')\n" LANES "    W[v] = A[v]\n    B[v] = W[v] + 1.0", .because = "cells of one lane"},
    };
    EXPECT_VERDICTS(cases);
}

#define VIRTUAL "for v in T.thread_binding(2, thread='vthread.x'):\n"

Test(codegen_vectors, virtual_threads_are_interleaved) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(W, 2) FLOATS(B, 2),
         VIRTUAL "    W[`0|v`] = A[v]\n    B[v] = W[`0|v`]", .because = "virtual threads share a cell"},
        // Only what is allocated inside is copied for each.
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(B, 2),
         "`" LOCAL(W, float32) "|`" VIRTUAL "`|    " LOCAL(W, float32) "`    W[0] = A[v]\n    B[v] = W[0]",
         .because = "virtual threads share a cell"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(B, 2),
         VIRTUAL "    " LOCAL(W, float32) "    W[0] = A[`0|v`]\n    if v == 1:\n        W[0] = 1.0\n    B[v] = W[0]",
         .because = "one copy of this buffer"},
        {RULE_UNINITIALIZED_READ, "", FLOATS(A, 2) FLOATS(B, 2),
         THREADS("1") VIRTUAL "    " SHARED(S) "    S[v] = A[v]\n    B[v] = S[`1 - v|v`]"},
    };
    EXPECT_VERDICTS(cases);
}

#define PIPELINE(stages)                                                                           \
    "for i in T.serial(8, annotations={'software_pipeline_stage': " stages ",\n"                   \
    "                                  'software_pipeline_order': [0, 1]}):\n"                     \
    "    W[0] = A[i]\n    B[i] = W[0]"

Test(codegen_vectors, a_software_pipeline_gives_versions_to_its_own_buffers_only) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 8) FLOATS(W, 1) FLOATS(B, 8), PIPELINE("[0, `1|0`]"),
         .because = "software pipeline"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 8) "`" FLOATS(W, 1) "|`" FLOATS(B, 8),
         "`|W = T.sblock_alloc_buffer((1,), 'float32')\n`" PIPELINE("[0, 1]"), .because = "software pipeline"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_vectors, an_attribute_that_is_not_known_to_be_a_hint_is_a_doubt) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 8),
         "W = T.alloc_buffer((8,), 'float32')\n"
         "for i in T.serial(8, annotations={'pragma_`debug_skip_region|unroll_explicit`': 1}):\n"
         "    W[i] = A[i]\n"
         "A[0] = W[7]", .because = "a pragma"},
        {RULE_PARALLEL_RACE, UNPROVED, FLOATS(A, 8) FLOATS(C, 1),
         "with T.attr(0, 'pragma_parallel_`launch_point|stride_pattern`', 1):\n"
         "    C[0] = C[0] + 1.0\n"
         "    for i in T.parallel(8):\n"
         "        A[i] = 0.0", .because = "pragma_parallel_launch_point"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         "with T.attr(0, '`unheard_of|compute_scope`', 1):\n    A[0] = 0.0", .because = "unheard_of"},
    };
    EXPECT_VERDICTS(cases);
}

#define FIRST_TWO "predicate=T.Ramp(0, 1, 4) < T.Broadcast(2, 4)"

Test(codegen_vectors, a_mask_stops_only_loads_and_stores) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         "B.vstore([T.Ramp(0, 1, 4)], A.vload([T.Ramp(0, 1, 4)], " FIRST_TWO ")`|, " FIRST_TWO "`)",
         .because = "leaves undefined"},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(X, 4) INTS(B, 4),
         "T.func_attr({'target': T.target({'kind': 'llvm', 'mtriple': '`aarch64|x86_64`-linux-gnu'})})\n"
         "for i in T.vectorized(4):\n    if i < 3:\n        B[i] = T.truncdiv(X[i], 3 - i)",
         .because = "does not stop a division"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         "for i in T.`vectorized|serial`(4):\n    if i >= 1:\n        continue\n    A[i] = 0.0",
         .because = "break or continue"},
    };
    EXPECT_VERDICTS(cases);
}

#define SHIFTS "for i in T.vectorized(4):\n    A[i + 1] = A[i] + "

Test(codegen_vectors, the_vectoriser_sees_simplified_code) {
    static const Case cases[] = {
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 5) FLOATS(S, 4), SHIFTS "T.erf(S[i` // 4|`])"},
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 5) FLOATS(S, 4), SHIFTS "T.Select(i < `8|2`, S[0], T.erf(S[i]))"},
        {RULE_VECTOR_DEPENDENCE, UNPROVED, FLOATS(A, 5) FLOATS(S, 4),
         SHIFTS "T.call_pure_extern('float32', 'cbrtf', S[i` // 4|`])"},
        {RULE_VECTOR_DEPENDENCE, NULL, "A: T.Buffer((5,), 'float32x2'), " FLOATS(S, 4), SHIFTS "T.Broadcast(S[i], 2)"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(C, 16),
         "for i in T.`vectorized|serial`(2):\n    C[T.Ramp(i * 4, 1, 4)] = T.Broadcast(T.float32(0), 4)", .because = "merge"},
    };
    EXPECT_VERDICTS(cases);
}

#define STRIDED(from) "for i in T.vectorized(4):\n    B[" from " + i] = S[c[0] + i * 2 - " from " * 10]\n"

Test(codegen_vectors, printed_vectors_have_traps_of_their_own) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(S, 8) FLOATS(B, 8),
         "`" TARGET("cuda") "|" TARGET("nvptx") "`" THREADS("1") LOCAL(c, int32)
         "c[0] = 0\n" STRIDED("0") "c[0] = 40\n" STRIDED("4"), .because = "earlier value"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(X, 4) FLOATS(A, 2) FLOATS(B, 4),
         "`" TARGET("opencl") "|" TARGET("cuda") "`" THREADS("1")
         "for i in T.vectorized(4):\n    B[i] = A[T.Cast('int32', X[i] > 0.0)]", .because = "-1 on OpenCL"},
    };
    EXPECT_VERDICTS(cases);
}

#define AT_CURSOR(from, cursor) "for i in T.vectorized(4):\n    B[" from " + i] = S[" cursor " + i]\n"

Test(codegen_vectors, an_unaligned_run_is_a_gather_and_rows_may_move) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(S, 32) FLOATS(B, 8),
         THREADS("1") LOCAL(c, int32) "c[0] = 0\n" AT_CURSOR("0", "c[0]`| * 4`") "c[0] = 4\n" AT_CURSOR("4", "c[0]`| * 4`"),
         .because = "earlier value"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 1),
         "S = T.sblock_alloc_buffer((2, 6), 'float32')\nS[0, T.Ramp(`4|2`, 1, 4)] = T.Broadcast(T.float32(0), 4)\nB[0] = S[0, 4]",
         .because = "next row"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_vectors, opencl_selects_by_the_top_bit) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         "`" TARGET("opencl") "|" TARGET("cuda") "`" THREADS("2")
         "for i in T.vectorized(4):\n    B[tx * 4 + i] = A[T.Select(tx > 0, i, tx * 4 + 4 + i)]", .because = "for false"},
    };
    EXPECT_VERDICTS(cases);
}

#define ON_SVE "T.func_attr({'target': T.target({'kind': 'llvm', 'mtriple': 'aarch64-linux-gnu', 'mattr': ['+sve']})})\n"

Test(codegen_vectors, a_mask_of_lanes_compares_without_a_sign) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2) SCALAR(n),
         "if `|0 <= n and `n <= 2:\n    A.vstore([T.Ramp(0, 1, 4)], T.Broadcast(T.float32(0), 4), "
         "predicate=T.get_active_lane_mask('uint1x4', 0, n))", .because = "unsigned"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2) SCALAR(n),
         ON_SVE "if `|0 <= n and `n <= 2:\n    for i in T.vectorized(4):\n        if i < n:\n            A[i] = 0.0",
         .because = "unsigned"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2) SCALAR(n), "`" ON_SVE "|`M.helper(A.data, n)",
         .helper = "def helper(p: T.handle('float32'), m: T.int32):\n    V = T.decl_buffer((2,), 'float32', data=p)\n"
                   "    for i in T.vectorized(4):\n        if i < T.min(m, 2):\n            V[i] = 0.0",
         .because = "unsigned"},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(codegen_vectors, an_operand_is_kept_by_calls_and_across_unrolled_rounds) {
#define REGISTERS THREADS("1") "L = T.alloc_buffer((4,), 'float32', scope='local')\n"
#define IN_LANES(indent, statement)                                                                \
    indent "for j in T.vectorized(4):\n" indent "    " statement "\n"
#define KEPT .because = "reuse an earlier value"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         REGISTERS IN_LANES("", "L[j] = A[j]") IN_LANES("", "A[j] = T.exp(L[j]` | - 2.0`)")
             IN_LANES("", "L[j] = B[j]") IN_LANES("", "B[j] = A[j] / L[j]"),
         KEPT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, MATRIX(A, 2, 4) "B: T.Buffer((2, 4), 'int32')",
         REGISTERS "for k in `T.unroll|range`(2):\n" IN_LANES("    ", "L[j] = A[k, j]")
             IN_LANES("    ", "B[k, j] = T.Cast('int32', L[j])"),
         KEPT},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_vectors, passes_leave_a_predicate_as_it_is) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 6),
        "for o in `T.serial(0, 8, step=4)|range(5)`:\n    B.vstore([T.Ramp(o, 1, 4)], "
        "T.Broadcast(1.0, 4), predicate=T.get_active_lane_mask('uint1x4', o, 6))",
        .because = "in this predicate"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_vectors, an_outer_mask_replaces_an_inner_one) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 6),
        "T.func_attr({'target': T.target({'kind': 'llvm', 'mtriple': 'aarch64-linux-gnu', 'mattr': "
        "['+sve']})})\n"
        "for o in range(2):\n    for i in T.vectorized(4):\n        if `o * 4 + i|o` < 7:\n        "
        "    if o * 4 + i < 6:\n                B[o * 4 + i] = 1.0",
        .because = "replace this mask"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_vectors, a_kept_operand_is_found_however_it_is_written) {
#define CONVERTED(operand) IN_LANES("", "B[j] = T.Cast('float32', " operand ")")
#define REFILLED(between)                                                                          \
    THREADS("1")                                                                                   \
    "L = T.alloc_buffer((8,), 'int32', scope='local')\nfor i in range(8):\n    L[i] = i\n" between \
    "for i in range(8):\n    L[i] = 0\n"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 4) INTS(J, 4),
         REFILLED(CONVERTED("L[j]")) IN_LANES("", "J[`3 - j|j`] = L[j]"), KEPT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 4),
         REFILLED(CONVERTED("`L[0] + j|(L[0] + j) ^ L[j]`")) CONVERTED("L[0] + j"), KEPT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 4),
         REFILLED(CONVERTED("L[j]` * 4 // 4| ^ 1`")) CONVERTED("L[j]"), KEPT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 4),
         REFILLED("for k in `T.unroll|range`(2):\n" IN_LANES(
             "    ", "B[j] = T.Cast('float32', L[k * 4 + j])")) CONVERTED("L[4 + j]"),
         KEPT},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 4),
         REFILLED("for k in range(`1|2`):\n" IN_LANES("    ", "B[j] = T.Cast('float32', L[j])"))
             CONVERTED("L[j]"),
         KEPT},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_vectors, the_lanes_of_a_product_may_lie_too_far_apart) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) FLOATS(B, 4) SCALAR(n),
        "if 0 < n and n < `1000000000|1000`:\n    for i in T.vectorized(4):\n        B[i] = "
        "A[T.min(T.max((i - 2) * n, 0), 3)]",
        .because = "distance between"};
    expect_verdicts(&kernel, 1);
}
