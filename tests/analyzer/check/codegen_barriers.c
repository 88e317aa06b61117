// The barriers that TVM inserts, and what each back end makes of one that is written out.
#include "tests/analyzer/check/codegen.h"

// clang-format off
#define ARRAYS FLOATS(A, 64) FLOATS(W, 64) FLOATS(B, 64)
#define BLOCK THREADS("64") SHARED(S)
#define NOT_INSERTED .because = "not sure to insert"

Test(codegen_barriers, tvm_inserts_a_barrier_between_a_write_and_a_read_that_it_sees) {
    static const Case cases[] = {
        // Two writes.
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = 0.0\n`|" SYNC("shared") "`S[63 - tx] = A[tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, "", ARRAYS,
         BLOCK "S[tx] = A[tx]\n`S|B`[tx] = S[63 - tx] + 1.0"},
        // An address is no access to it, and an access pointer is.
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = 0.0\n" SYNC("shared")
         ATOMIC_ADD("`T.address_of(S[63 - tx])|S.access_ptr('rw', offset=63 - tx, extent=1)`", "A[tx]") "\n"
         "B[tx] = S[tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "with T.attr(0, 'hand_threaded', 1):\n"
         "    S[tx] = A[tx]\n`|    " SYNC("shared") "`    B[tx] = S[63 - tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "with T.attr(0, '`hand_threaded|compute_scope`', 1):\n    S[tx] = A[tx]\nB[tx] = S[63 - tx]",
         NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = A[tx]\n`|" SYNC("shared") "`if S[63 - tx] > 0.0:\n    B[tx] = 1.0", NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

#define XY "ty = T.launch_thread('threadIdx.y', 2)\n" THREADS("32")
#define YX THREADS("32") "ty = T.launch_thread('threadIdx.y', 2)\n"

Test(codegen_barriers, tvm_takes_equal_indices_of_the_innermost_thread_for_private) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         "`" XY "|" YX "`" SHARED(S) "if ty == 0:\n    S[tx] = A[tx]\nB[ty * 32 + tx] = S[tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS ARRAY(C, "64", float16),
         BLOCK "H = T.decl_buffer((128,), 'float16', data=S.data, scope='shared')\n"
         "S[tx] = A[tx]\nC[tx] = H[`tx|2 * tx`]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "if tx % 2 == 0:\n    S[tx // 2] = A[tx]\n`|" SYNC("shared") "`B[tx] = S[tx // 2]", NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, tvm_misjudges_code_that_may_not_run) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = 0.0\n" SYNC("shared")
         "if tx < 32:\n    S[tx] = A[tx]\nelse:\n    B[tx] = S[tx` - 32|`]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS SCALAR(k),
         BLOCK "if `|T.tvm_thread_invariant`(k > 0):\n    S[tx] = A[tx]\n    B[tx] = S[63 - tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS SCALAR(k),
         BLOCK "S[tx] = A[tx]\nif k > 0:\n    `T.tvm_storage_sync('shared')|W[tx] = 0.0`\nB[tx] = S[63 - tx]",
         NOT_INSERTED},
        // The barrier that it inserts in the loop is the only one.
        {RULE_THREAD_RACE, UNPROVED, ARRAYS SCALAR(k),
         BLOCK SHARED(U) "S[tx] = A[tx]\n"
         "for i in range(`k|2`):\n    U[tx] = A[tx]\n    W[tx] = U[63 - tx]\n"
         "B[tx] = S[63 - tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK LOCAL(c, int32) "c[0] = 0\n"
         "`while T.tvm_thread_invariant(c[0] < 4)|for i in range(4)`:\n"
         "    S[tx] = A[tx] + T.Cast('float32', c[0])\n"
         "    " SYNC("shared")
         "    B[tx] = B[tx] + S[63 - tx]\n"
         "    c[0] = c[0] + 1", NOT_INSERTED},
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS,
         BLOCK "for i in range(`tx % 3|2` + 1):\n    S[tx] = A[tx]\n    B[tx] = S[63 - tx]",
         .because = "in this loop"},
    };
    EXPECT_VERDICTS(cases);
}

#define EXCHANGE(buffer, between) BLOCK #buffer "[tx] = A[tx]\n" between "B[tx] = " #buffer "[63 - tx]"

Test(codegen_barriers, a_barrier_orders_what_its_scope_and_target_say) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", ARRAYS, TARGET("cuda") EXCHANGE(S, SYNC("`warp|shared`")), ON_DEVICE},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS, EXCHANGE(S, SYNC("`local|shared.dyn`")), ON_DEVICE,
         .because = "print nothing"},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS, TARGET("`metal|cuda`") EXCHANGE(S, SYNC("shared.dyn")), ON_DEVICE,
         .because = "print nothing"},
        // A barrier that prints nothing still keeps TVM from inserting one, unless it is a warp's.
        {RULE_THREAD_RACE, UNPROVED, ARRAYS, EXCHANGE(S, SYNC("`local|warp`")), NOT_INSERTED},
        // OpenCL prints a block's barrier for a warp's, which is not relied on.
        {RULE_THREAD_RACE, NULL, ARRAYS, TARGET("opencl") EXCHANGE(S, SYNC("warp")), ON_DEVICE, .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, global_memory_is_fenced_on_cuda_alone) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS, TARGET("`opencl|cuda`") EXCHANGE(W, SYNC("shared")),
         .because = "may not order global memory"},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         TARGET("metal") BLOCK "W[tx] = A[tx]\n" SYNC("shared") "B[tx] = W[`63 - tx|tx`]",
         .because = "may not order global memory"},
        // Where exactly TVM puts the barrier for S is not modelled.
        {RULE_THREAD_RACE, "", ARRAYS,
         EXCHANGE(W, "`|S[tx] = A[tx]\nB[tx] = S[63 - tx]\n`"), .hard = true},
        {RULE_THREAD_RACE, "", ARRAYS, EXCHANGE(S, "W[`0|tx`] = A[tx]\n")},
    };
    EXPECT_VERDICTS(cases);
}

#define LEAVE(how) THREADS("64") "if tx >= 32:\n    " how "\n"

Test(codegen_barriers, a_thread_that_has_left_is_missed_on_some_back_ends) {
    static const Case cases[] = {
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS,
         TARGET("`opencl|cuda`") LEAVE("T.thread_return()") SYNC("shared"), ON_DEVICE,
         .because = "may have returned"},
        {RULE_DIVERGENT_BARRIER, "", ARRAYS,
         TARGET("cuda") LEAVE("T.thread_return()") "if tx < `16|32`:\n    " SYNC("shared"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "tx=32", FLOATS(A, 32),
         TARGET("cuda") LEAVE("`T.evaluate(0)|T.call_extern('int32', '__trap')`") SYNC("shared") "A[tx] = 0.0",
         ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

#define MIRROR "    S[tx] = A[tx]\n    B[tx] = S[63 - tx]\n"

Test(codegen_barriers, tvm_inserts_barriers_that_only_some_threads_reach) {
    static const Case cases[] = {
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS SCALAR(n),
         BLOCK "for k in range(4):\n" MIRROR "    if `tx|n` < k:\n        continue\n    W[tx] = 0.0", .because = "in this loop"},
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS SCALAR(n),
         BLOCK "S[tx] = 0.0\n" SYNC("shared") "if T.tvm_thread_invariant(`tx|n` < 32):\n" MIRROR, .because = "under this condition"},
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS,
         "`" TARGET("opencl") "|" TARGET("cuda") "`" THREADS("64") "if tx < 32:\n    " SYNC("warp"),
         .because = "threads that skip it"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, tvm_sees_no_dead_read_and_none_in_another_function) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = A[tx]\n`T.evaluate(S[63 - tx])|B[tx] = S[63 - tx]`\nS[63 - tx] = 0.0", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = A[tx]\n`|" SYNC("shared") "`M.helper(S.data, B.data, tx)",
         .helper = "def helper(p: T.handle('float32', 'shared'), q: T.handle('float32'), t: T.int32):\n"
                   "    V = T.decl_buffer((64,), 'float32', data=p, scope='shared')\n"
                   "    O = T.decl_buffer((64,), 'float32', data=q)\n    O[t] = V[63 - t]",
         NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, tvm_goes_by_the_text_once_it_is_simplified) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS SCALAR(n),
         BLOCK "S[tx] = 0.0\n" SYNC("shared") "if n > 0:\n    S[tx] = A[tx]\nelse:\n"
         "    `T.tvm_storage_sync('shared')|W[tx] = 0.0`\nB[tx] = S[63 - tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK LOCAL(I, int32) "I[0] = 0\nS[(I[0] + tx) % 64] = A[tx]\nI[0] = 1\n`|" SYNC("shared") "`"
         "B[tx] = S[(I[0] + tx) % 64]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = A[tx]\nB[tx] = `T.Select(tx < 64, 0.0, S[63 - tx])|S[63 - tx]`\nS[63 - tx] = 0.0", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "p = T.bind(S.access_ptr('w', offset=tx, extent=1))\n"
         "T.call_extern('void', 'memcpy', p, T.address_of(A[tx]), 4)\n`|" SYNC("shared") "`B[tx] = S[63 - tx]",
         NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         TARGET("opencl") THREADS("64") "S = T.alloc_buffer((64,), 'float32', scope='shared`.dyn|`')\n"
         "S[tx] = A[tx]\nB[tx] = S[63 - tx]", .because = "dynamic shared"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, guards_simplify_indices_and_equal_stores_may_be_read_back) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS MATRIX(C, 2, 64),
         "ty = T.launch_thread('threadIdx.y', 2)\n" BLOCK "if ty == 0:\n    S[tx] = A[tx]\n"
         "C[ty, tx] = T.if_then_else(tx < `32|40`, S[tx % 32], 0.0)", NOT_INSERTED},
        {RULE_PARALLEL_RACE, UNPROVED, ARRAYS,
         "for i in T.parallel(4):\n    W[`0|i`] = A[0]\n    B[i] = W[`0|i`]", .because = "the same value"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, tvm_counts_on_barriers_that_an_exit_or_an_init_skips) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS SCALAR(n),
         BLOCK SHARED(U) "S[tx] = A[tx]\nfor k in range(2):\n`    if n > k:\n        continue\n|`"
         "    U[tx] = A[tx]\n    W[tx] = U[63 - tx]\nB[tx] = S[63 - tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS SCALAR(n),
         BLOCK "for k in range(4):\n" MIRROR "`    if n == k:\n        continue\n|`    " SYNC("shared"), NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "for k in range(2):\n    S[tx] = A[tx]\n    with T.sblock('r'):\n"
         "        i = T.axis.spatial(64, tx)\n        r = T.axis.reduce(2, k)\n        with T.init():\n"
         "`            " SYNC("shared") "|`            W[i] = 0.0\n        W[i] = W[i] + 1.0\n    B[tx] = S[63 - tx]",
         NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

#define BOTH_AXES "    for tx in T.thread_binding(32, thread='threadIdx.x'):\n"                    \
                  "        for ty in T.thread_binding(2, thread='threadIdx.y'):\n"

Test(codegen_barriers, tvm_may_bind_any_index_last_and_sees_only_plain_reads) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         "for bx in T.thread_binding(1, thread='blockIdx.x'):\n    " SHARED(S)
         BOTH_AXES "            if ty == 0:\n                S[tx] = A[tx]\n"
         BOTH_AXES "            B[ty * 32 + tx] = S[`|31 - `tx]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = A[tx]\nB[tx] = A[tx] + (S[63 - tx] - `S[63 - tx]|W[tx]`)\nS[63 - tx] = 0.0", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = A[tx]\nS[63 - tx] = S[63 - tx]`| + A[tx]`\nS[63 - tx] = 0.0", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         BLOCK "S[tx] = A[tx]\nB[tx] = `T.Cast('float32', tx < 64 or S[63 - tx] > 0.0)|T.exp(S[63 - tx]) * 2.0`\n"
         "S[63 - tx] = 0.0", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS MATRIX(C, 64, 2),
         THREADS("64") "S = T.alloc_buffer((65,), 'float32', scope='shared')\nS[64] = 0.0\n" SYNC("shared") "S[tx] = A[tx]\n"
         "T.call_extern('void', 'memcpy', T.address_of(C[tx, 0]), S.access_ptr('r', offset=tx, extent=`1|2`), 8)",
         NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         THREADS("64") "S = T.alloc_buffer((64,), 'float32', scope='shared`.tile|`')\nS[tx] = A[tx]\nB[tx] = S[63 - tx]",
         NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

#define ROW_0 "ty = T.launch_thread('threadIdx.y', 2)\n" THREADS("16") SHARED(S)

Test(codegen_barriers, indices_read_the_same_once_lanes_and_single_iterations_are_gone) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS MATRIX(C, 2, 64),
         ROW_0 "if ty == 0:\n    for v in T.vectorized(4):\n        S[tx * 4 + v] = A[tx * 4 + v]\n"
         "for v in `T.vectorized|range`(4):\n    C[ty, tx * 4 + v] = S[tx * 4 + v]", NOT_INSERTED},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS MATRIX(C, 2, 64),
         ROW_0 "for i in `T.unroll|range`(2):\n    if i * 16 + tx < `16|24` and ty == 0:\n        S[i * 16 + tx] = A[tx]\nC[ty, tx] = S[tx]",
         NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(codegen_barriers, tvm_counts_on_no_barrier_in_a_branch_where_it_would_refuse_one) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, ARRAYS SCALAR(n),
         BLOCK SHARED(R) "R[tx] = W[tx]\n" SYNC(
             "shared") "S[tx] = A[tx]\n"
                       "if `T.tvm_thread_invariant(n > 0)|n > 0`:\n"
                       "    R[tx] = R[tx] + 1.0\n"
                       "B[tx] = S[63 - tx]",
         NOT_INSERTED},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, unrolling_copies_a_barrier_with_its_statement) {
    static const Case kernel = {RULE_DIVERGENT_BARRIER,
                                UNPROVED,
                                FLOATS(A, 64),
                                THREADS("64")
                                    SHARED(S) "S[tx] = A[tx]\nfor k in T.unroll(2):\n    if k * 64 "
                                              "+ tx < 80:\n        A[tx] = A[tx] + S[`0|k`]",
                                .because = "copy a barrier",
                                .hard = true};
    expect_verdicts(&kernel, 1);
}

Test(codegen_barriers, a_view_of_a_bound_pointer_gets_none) {
    static const Case kernel = {
        RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64),
        THREADS("64")
            SHARED(S) "p = T.bind(S.data)\nV = T.decl_buffer((64,), 'float32', data=`p|S.data`, "
                      "scope='shared')\nS[tx] = A[tx]\nA[tx] = V[63 - tx]",
        .because = "not sure to insert"};
    expect_verdicts(&kernel, 1);
}

#define UNSURE .because = "not sure to insert"

Test(codegen_barriers, pipelines_and_partitions_make_indices_read_the_same) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 8, 64) MATRIX(B, 8, 64),
         THREADS("64") "for k in T.serial(8, annotations={'`software_pipeline_stage|stage`': [0, "
                       "1], '`software_pipeline_order|order`': [1, 0]}):\n"
                       "    with T.sblock('o'):\n        S = T.sblock_alloc_buffer((64,), "
                       "'float32', scope='shared')\n        S[tx ^ k] = A[k, tx]\n        B[k, tx] "
                       "= S[tx ^ (k + 1)]",
         UNSURE},
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 2, 64) "B: T.Buffer((2, 2, 64), 'float32')",
         "ty = T.launch_thread('threadIdx.y', 2)\n" THREADS("64") SHARED(
             S) "for k in T.serial(2, annotations={'`pragma_loop_partition_hint|note`': 1}):\n"
                "    if ty == 0:\n        S[tx] = A[k, tx]\n    B[k, ty, tx] = S[(tx + k) % 64]",
         UNSURE, .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, a_cluster_index_may_be_the_innermost) {
#define IN_CLUSTER "c = T.launch_thread('clusterCtaIdx.x', 2)\n"
    static const Case kernel = {
        RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) MATRIX(B, 2, 64),
        "bx = T.launch_thread('blockIdx.x', 2)\n`" THREADS("64") IN_CLUSTER
        "|" IN_CLUSTER THREADS("64") "`" SHARED(S) "if tx == 0:\n    S[c] = A[c]\nB[bx, tx] = S[c]",
        UNSURE};
    expect_verdicts(&kernel, 1);
}

Test(codegen_barriers, a_lifted_index_goes_around_a_cluster_index) {
    static const Case kernel = {
        RULE_THREAD_RACE, UNPROVED, FLOATS(A, 1) MATRIX(B, 2, 64),
        "for b in T.thread_binding(2, thread='blockIdx.x'):\n    for c in T.thread_binding(2, "
        "thread='clusterCtaIdx.x'):\n        " SHARED(
            S) "        for t in T.thread_binding(64, thread='threadIdx.x'):\n            if t == "
               "0:\n                S[c] = A[0]\n"
               "`        for t in T.thread_binding(64, thread='threadIdx.x'):\n|`            B[b, "
               "t] = S[c]",
        UNSURE};
    expect_verdicts(&kernel, 1);
}

Test(codegen_barriers, a_read_that_is_removed_parts_no_stores) {
#define BETWEEN_STORES(read)                                                                       \
    THREADS("64")                                                                                  \
    "S = T.alloc_buffer((64,), 'int32', scope='shared')\nS[tx] = A[tx]\n" read                     \
    "\nS[63 - tx] = A[tx] * 2\nB[tx] = S[tx]"
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, INTS(A, 64) INTS(B, 64) SCALAR(n),
         BETWEEN_STORES("`if n < 3:\n    if n > 5:\n        |`B[tx] = S[63 - tx]"), UNSURE},
        {RULE_THREAD_RACE, UNPROVED, INTS(A, 64) INTS(B, 64),
         BETWEEN_STORES("B[tx] = S[63 - tx] * (A[0]` - A[0]|`)"), UNSURE},
        {RULE_THREAD_RACE, UNPROVED, INTS(A, 64) INTS(B, 64),
         BETWEEN_STORES("S[63 - tx] = S[63 - tx] + A[tx]` - A[tx]|`"), UNSURE},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_barriers, a_thread_that_returned_in_an_earlier_round_is_no_error) {
    static const Case kernel = {RULE_DIVERGENT_BARRIER, NULL, FLOATS(B, 64),
                                TARGET("cuda") THREADS("64")
                                    LOCAL(x, int32) "x[0] = 0\nwhile x[0] < 4:\n    " SYNC(
                                        "shared") "    B[tx] = 1.0\n    if tx >= 32:\n        "
                                                  "T.thread_return()\n    x[0] = x[0] + 1",
                                .hard = true};
    expect_verdicts(&kernel, 1);
}

Test(codegen_barriers, a_run_shows_one_order_of_two_kinds_of_atomic) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 11) FLOATS(C, 64),
        THREADS("64") "S = T.alloc_buffer((1,), 'int32', scope='shared')\nif tx == 0:\n    S[0] = "
                      "0\n" SYNC(
                          "shared") "if tx == 0:\n    T.cuda.atomic_add(T.address_of(S[0]), 5)\n"
                                    "if tx == 32:\n    T.call_extern('int32', "
                                    "'`atomicMax|atomicAdd`', T.address_of(S[0]), 5)\n" SYNC(
                                        "shared") "C[tx] = B[S[0]` * 2|`]",
        ON_DEVICE};
    expect_verdicts(&kernel, 1);
}
