// All-reduces, the blocks that become them, and shuffles.
#include "tests/analyzer/check/codegen.h"

// clang-format off
#define ARRAYS FLOATS(A, 64) FLOATS(W, 64) FLOATS(B, 64)
#define ROWS(rows, columns)                                                                        \
    "ty = T.launch_thread('threadIdx.y', " rows ")\n" THREADS(columns) LOCAL(R, float32)
#define ALLREDUCE_IF(condition, axis)                                                              \
    "if " condition ":\n"                                                                          \
    "    with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0)]), 'reduce_scope', 0):\n"    \
    "        T.tvm_thread_allreduce(T.uint32(1), A[tx], True, R[0], " axis ")\n"

Test(codegen_reductions, only_shuffles_let_a_group_skip_an_all_reduce) {
    static const Case cases[] = {
        {RULE_DIVERGENT_BARRIER, "", ARRAYS, TARGET("`opencl|cuda`") ROWS("2", "32") ALLREDUCE_IF("ty == 0", "tx")},
        {RULE_DIVERGENT_BARRIER, "", ARRAYS, TARGET("cuda") ROWS("2", "32") ALLREDUCE_IF("`tx|ty` == 0", "tx")},
        {RULE_DIVERGENT_BARRIER, "", ARRAYS,
         TARGET("cuda") ROWS("8", "4") ALLREDUCE_IF("`tx|ty` == 0", "`ty|tx`")},
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS, "`|" TARGET("cuda") "`" ROWS("2", "32") ALLREDUCE_IF("ty == 0", "tx"),
         .because = "only if it becomes shuffles"},
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS, TARGET("cuda") ROWS("2", "`64|16`") ALLREDUCE_IF("ty == 0", "tx"),
         .because = "only if it becomes shuffles"},
        {RULE_DIVERGENT_BARRIER, UNPROVED, ARRAYS, TARGET("rocm") ROWS("2", "`32|64`") ALLREDUCE_IF("ty == 0", "tx"),
         .because = "only if it becomes shuffles"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_reductions, an_all_reduce_of_shuffles_orders_no_other_warp_and_shares_no_result) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", ARRAYS,
         TARGET("cuda") ROWS("2", "32") "W[ty * 32 + tx] = A[tx]\n" ALLREDUCE_IF("ty < 2", "tx")
         "B[ty * 32 + tx] = W[(`1 - |`ty) * 32 + tx]"},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         TARGET("cuda") ROWS("1", "`64|32`") ALLREDUCE_IF("ty == 0", "tx") "R[0] = A[tx]\nB[tx] = R[0]",
         .because = "one cell that all threads share"},
    };
    EXPECT_VERDICTS(cases);
}

#define SUM(total, head)                                                                           \
    "for b in T.thread_binding(4, thread='blockIdx.x'):\n"                                         \
    "    for k in T.thread_binding(32, thread='threadIdx.x'):\n"                                   \
    "        with T.sblock('sum'):\n"                                                              \
    "            vb, vk = T.axis.remap('SR', [b, k])\n" head                                       \
    "            " #total "[vb] = " #total "[vb] + A[vk]\n"
#define INIT(total) "            with T.init():\n                " #total "[vb] = 0.0\n"
#define IN_EACH_THREAD(statement)                                                                  \
    "    for j in T.thread_binding(32, thread='threadIdx.x'):\n"                                   \
    "        with T.sblock('use'):\n            " statement

Test(codegen_reductions, only_some_blocks_become_an_all_reduce) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", ARRAYS, SUM(W, "`|" INIT(W) "`")},
        {RULE_THREAD_RACE, UNPROVED, ARRAYS,
         SUM(W, INIT(W)) IN_EACH_THREAD("T.where(j == 0)\n            `W|B`[b + 4] = 1.0"),
         .because = "another block writes"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 32) FLOATS(W, 3),
         SUM(W, "            T.where(b < 3`| and k < 30`)\n" INIT(W)), .because = "or drop it"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_reductions, a_total_reaches_every_thread_only_in_local_memory) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", FLOATS(A, 32) "`" FLOATS(W, 4) "|`" MATRIX(B, 4, 32),
         "`|W = T.sblock_alloc_buffer((4,), 'float32', scope='local')\n`"
         SUM(W, INIT(W)) IN_EACH_THREAD("B[b, j] = W[b]")},
        // TVM guards the second block with k == 0, which only a run models.
        {RULE_THREAD_RACE, NULL, ARRAYS, SUM(W, INIT(W)) "    with T.sblock('use'):\n        B[b] = B[b] + W[b]",
         .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

#define FROM_LANE_40 THREADS("64") "B[tx] = A[T.tvm_warp_shuffle(T.uint32(4294967295), tx, 40, 64, 64)]"

Test(codegen_reductions, a_warp_has_the_lanes_of_its_target) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", ARRAY(A, "`40|41`", float32) FLOATS(B, 64), TARGET("rocm") FROM_LANE_40},
        {RULE_OUT_OF_BOUNDS, UNPROVED, ARRAYS, TARGET("`cuda|rocm`") FROM_LANE_40, .because = "wider than"},
        // Within one warp its barrier may order the two.
        {RULE_THREAD_RACE, "", ARRAYS,
         TARGET("`cuda|rocm`") THREADS("64") SHARED(S) "S[tx] = A[tx]\n" SYNC("warp") "B[tx] = S[63 - tx]",
         ON_DEVICE, .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

#define ROW_SUM(rows, row_axis, column, where)                                                     \
    "for i in T.thread_binding(" rows ", thread='threadIdx.y'):\n"                                 \
    "    for k in T.thread_binding(32, thread='threadIdx.x'):\n        with T.sblock('s'):\n"      \
    "            vi = T.axis." row_axis "(3, i)\n            vk = T.axis.reduce(32, " column ")\n" \
    "            " where "\n            with T.init():\n                B[vi] = 0.0\n"             \
    "            B[vi] = B[vi] + A[vi, vk]"

Test(codegen_reductions, only_a_plain_block_becomes_an_all_reduce_with_its_predicate) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 3, 32) FLOATS(B, 3),
         ROW_SUM("3", "`opaque|spatial`", "k", ""), .because = "no all-reduce"},
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 3, 32) FLOATS(B, 3),
         ROW_SUM("3", "spatial", "`k * k % 32|k`", ""), .because = "no all-reduce"},
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 3, 32) FLOATS(B, 3),
         ROW_SUM("3", "spatial", "`T.Cast('int32', T.Cast('int64', k))|k`", ""), .because = "no all-reduce"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, MATRIX(A, 3, 32) FLOATS(B, 3),
         ROW_SUM("`4|3`", "spatial", "k", "T.where(`i < 3|k < 20`)"), .because = "or drop it"},
    };
    EXPECT_VERDICTS(cases);
}

#define SUM_INTO(cells, predicate)                                                                 \
    THREADS("32") "R = T.alloc_buffer((" cells ",), 'float32', scope='local')\n"                   \
    "with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0)]), 'reduce_scope', 0):\n"        \
    "    T.tvm_thread_allreduce(T.uint32(1), A[tx], " predicate ", R[0], tx)\nB[tx] = R[0]"
#define SHUFFLED(mask, width) THREADS("32") "B[tx] = T.tvm_warp_shuffle(T.uint32(" mask "), A[tx], 2, " width ", 32)"

Test(codegen_reductions, the_operands_of_an_all_reduce_and_a_shuffle_are_taken_literally) {
    static const Case cases[] = {
        {RULE_UNGUARDED_LOAD, "tx=20", "A: T.Buffer((`20|32`,), 'float32'), " FLOATS(B, 32), SUM_INTO("1", "tx < 20")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 32) FLOATS(B, 32), SUM_INTO("`2|1`", "True"), .because = "single cell"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 32), SHUFFLED("`65535|4294967295`", "32"), .because = "mask"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 32), SHUFFLED("4294967295", "`3|4`"), .because = "power of two"},
    };
    EXPECT_VERDICTS(cases);
}

#define SUM_UNDER(loops, axis, where)                                                              \
    "for i in T.thread_binding(3, thread='blockIdx.x'):\n " loops "\n   with T.sblock('s'):\n"     \
    "    vi = T.axis.spatial(3, i)\n    vk = T.axis.reduce(40, " axis ")\n    " where "\n"         \
    "    with T.init():\n     B[vi] = 0.0\n    B[vi] = B[vi] + A[vi, vk]"
#define OVER_K "for k in T.thread_binding(32, thread='threadIdx.x'):"
#define SUMMED MATRIX(A, 3, 40) FLOATS(B, 3)
#define NOT_PLAIN .because = "no all-reduce"

Test(codegen_reductions, tvm_recognises_few_predicates_and_nests) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, SUMMED, SUM_UNDER(OVER_K, "k", "T.where(`k % 2 == 0|k < 16`)"), NOT_PLAIN},
        {RULE_THREAD_RACE, UNPROVED, SUMMED, SUM_UNDER(OVER_K, "k", "T.where(k <= `i * 8|8` and i < 3)"), NOT_PLAIN},
        {RULE_THREAD_RACE, UNPROVED, SUMMED, SUM_UNDER(OVER_K, "k` + i|`", ""), NOT_PLAIN},
        {RULE_THREAD_RACE, UNPROVED, SUMMED, SUM_UNDER("for j in range(`i + 1|1`):\n  " OVER_K, "k", ""), NOT_PLAIN},
        {RULE_THREAD_RACE, UNPROVED, SUMMED,
         SUM_UNDER("`with T.launch_thread('threadIdx.x', 32) as k:|" OVER_K "`", "k", ""), NOT_PLAIN},
        {RULE_THREAD_RACE, UNPROVED, SUMMED, SUM_UNDER(OVER_K, "k", "T.where(`k > 0|k < 9`)"), NOT_PLAIN},
        // Each row of threads stores the same total.
        {RULE_THREAD_RACE, UNPROVED, SUMMED,
         SUM_UNDER("for y in T.thread_binding(`2|1`, thread='threadIdx.y'):\n  " OVER_K, "k", ""),
         .because = "the same total"},
        {RULE_DIVERGENT_BARRIER, UNPROVED, MATRIX(A, 3, 64) FLOATS(B, 3),
         "for y in T.thread_binding(`4|3`, thread='threadIdx.y'):\n if y < 3:\n"
         "  for k in T.thread_binding(64, thread='threadIdx.x'):\n   with T.sblock('s'):\n"
         "    vi = T.axis.spatial(3, y)\n    vk = T.axis.reduce(64, k)\n"
         "    with T.init():\n     B[vi] = 0.0\n    B[vi] = B[vi] + A[vi, vk]", .because = "may skip"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_reductions, warps_need_their_lanes_and_combiners_are_not_followed) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(A, 4) INTS(B, 32),
         THREADS("32") LOCAL(R, int32)
         "with T.attr(T.comm_reducer(lambda x, y: `A[x]|x` + y, [T.int32(0)]), 'reduce_scope', 0):\n"
         "    T.tvm_thread_allreduce(T.uint32(1), tx, True, R[0], tx)\nB[tx] = R[0]", .because = "combiner"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 32),
         "W = T.alloc_buffer((32,), 'float32', scope='warp')\n" THREADS("32")
         "W[tx] = A[tx]\nif tx < `16|32`:\n    B[tx] = W[31]", .because = "may skip the load"},
        {RULE_THREAD_RACE, UNPROVED, MATRIX(C, 16, 16),
         "F = T.alloc_buffer((256,), 'float32', scope='wmma.accumulator')\n" THREADS("`16|32`")
         "T.tvm_fill_fragment(F.data, 16, 16, 16, 0, T.float32(0))\n"
         "T.tvm_store_matrix_sync(F.data, 16, 16, 16, 0, C.access_ptr('w'), 16, 'row_major')", .because = "alike"},
    };
    EXPECT_VERDICTS(cases);
}

#define WARP FLOATS(A, 32) FLOATS(B, 32)
#define DOWN(mask, width) "T.tvm_warp_shuffle_down(" mask ", A[tx], 1, " width ", 32)"
#define FULL_MASK "T.uint32(4294967295)"

Test(codegen_reductions, a_shuffle_is_trusted_only_in_its_plain_form) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, WARP SCALAR(k),
         THREADS("32") "B[tx] = T.Select(`tx|k` < 16, " DOWN(FULL_MASK, "32") ", 0.0)", .because = "may skip"},
        {RULE_UNINITIALIZED_READ, UNPROVED, WARP,
         "`" TARGET("metal") "|" TARGET("cuda") "`" THREADS("32") "B[tx] = " DOWN(FULL_MASK, "16"), .because = "keep to the width"},
        {RULE_UNINITIALIZED_READ, UNPROVED, WARP SCALAR(k),
         THREADS("32") "B[tx] = " DOWN("`T.Cast('uint32', k)|T.tvm_warp_activemask()`", "32"), .because = "mask"},
        {RULE_UNINITIALIZED_READ, UNPROVED, WARP,
         THREADS("32") "for i in range(2):\n    B[tx] = " DOWN(FULL_MASK, "`i + 2|2`"), .because = "power of two"},
        {RULE_UNINITIALIZED_READ, UNPROVED, WARP,
         THREADS("32") "if tx < 16:\n    B[tx] = " DOWN("T.uint32(`4294967295|65535`)", "16") "\n" SYNC("shared"),
         .because = "mask"},
    };
    EXPECT_VERDICTS(cases);
}

#define FRAGMENT "F = T.alloc_buffer((256,), 'float32', scope='wmma.accumulator'); "
#define FILL_AND_STORE(value, target, stride)                                                      \
    "T.tvm_fill_fragment(F.data, 16, 16, 16, 0, " value "); "                                      \
    "T.tvm_store_matrix_sync(F.data, 16, 16, 16, 0, " target ", " stride ", 'row_major')"

Test(codegen_reductions, a_fragment_belongs_to_a_whole_warp) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 32) FLOATS(C, 256),
         THREADS("32") FRAGMENT FILL_AND_STORE("A[`tx|0`]", "C.data", "16"), .because = "alike"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(C, 256),
         THREADS("32") FRAGMENT FILL_AND_STORE("T.float32(0)", "C.data", "`8|16`"), .because = "not modelled"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(C, 256),
         THREADS("32") "L = T.alloc_buffer((256,), 'float32', scope='`local|shared`'); "
         FRAGMENT FILL_AND_STORE("T.float32(0)", "L.data", "16"), .because = "not modelled"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(C, 512),
         THREADS("32") "for v in `T.thread_binding(2, thread='vthread.x')|range(2)`:\n    "
         FRAGMENT FILL_AND_STORE("A[v]", "C.access_ptr('w', offset=v * 256, extent=256)", "16"), .because = "virtual threads"},
    };
    EXPECT_VERDICTS(cases);
}

#define TOTAL_OF(loops, axes)                                                                      \
    "for b in T.thread_binding(4, thread='blockIdx.x'):\n    for t in T.thread_binding(32, thread='threadIdx.x'):\n" \
    "        for j in range(" loops "):\n            with T.sblock('sum'):\n                " axes "\n"  \
    "                with T.init():\n                    W[v] = 0.0\n                W[v] = W[v] + A[k]\n"
#define AXES(spatial, reduced) "v = T.axis.spatial(8, " spatial ")\n                k = T.axis.reduce(128, " reduced ")"
#define NO_ALL_REDUCE .because = "no all-reduce"

Test(codegen_reductions, only_axes_that_fill_a_range_and_a_sole_declared_writer_make_an_all_reduce) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 128) FLOATS(W, 8), TOTAL_OF("1", AXES("b", "`31 - |`t")), NO_ALL_REDUCE},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 128) FLOATS(W, 8), TOTAL_OF("2", AXES("b", "t * `4|2` + j")), NO_ALL_REDUCE},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 128) FLOATS(W, 8), TOTAL_OF("1", AXES("b` * 2|`", "t")), NO_ALL_REDUCE},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 128) FLOATS(W, 8),
         TOTAL_OF("1", AXES("b", "t // `3|4`") "\n                m = T.axis.reduce(4, t % `3|4`)"), NO_ALL_REDUCE},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 128) FLOATS(W, 8),
         TOTAL_OF("1", AXES("b", "t") "\n                T.reads(A[k])\n                T.writes(W[v]`, W[v]|`)"), NO_ALL_REDUCE},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 128),
         "W = T.sblock_alloc_buffer((8,), 'float32', scope='local`.tile|`')\n" TOTAL_OF("1", AXES("b", "t")), NO_ALL_REDUCE},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_reductions, a_launch_does_not_keep_the_user_of_a_total_in_every_thread) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 128) MATRIX(B, 4, 32),
         "W = T.sblock_alloc_buffer((8,), 'float32', scope='shared')\nU = T.sblock_alloc_buffer((32,), 'float32', scope='shared')\n"
         TOTAL_OF("1", AXES("b", "t"))
         "    `with T.launch_thread('threadIdx.x', 32) as u|for u in T.thread_binding(32, thread='threadIdx.x')`:\n"
         "        with T.sblock('use'):\n            U[u] = W[b]\n"
         "    for u in T.thread_binding(32, thread='threadIdx.x'):\n        B[b, u] = U[u]"},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(codegen_reductions, the_all_reduce_comes_after_the_rest_of_its_loop) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64) FLOATS(C, 1),
                                "for bx in T.thread_binding(1, thread='blockIdx.x'):\n    I = "
                                "T.sblock_alloc_buffer((1,), 'int32', scope='local')\n"
                                "    for tx in T.thread_binding(64, thread='threadIdx.x'):\n       "
                                " I[0] = 0\n        with T.sblock('sum'):\n"
                                "            vi, vk = T.axis.remap('SR', [bx, tx])\n            "
                                "with T.init():\n                C[vi] = 0.0\n"
                                "            C[vi] = C[vi] + A[vk + I[0]]`\n        I[0] = 100|`",
                                .because = "such axes or loops"};
    expect_verdicts(&kernel, 1);
}

#define INTO_TOTAL(row, indent)                                                                    \
    indent "for k in T.thread_binding(64, thread='threadIdx.x'):\n" indent                         \
           "    with T.sblock('sum'):\n" indent "        vi, vk = T.axis.remap('SR', [" row        \
           ", k])\n" indent "        with T.init():\n" indent "            S[vi] = 0.0\n" indent   \
           "        S[vi] = S[vi] + A[vk]\n"
#define TOTALS "S = T.sblock_alloc_buffer((2,), 'float32', scope='shared')\n"

Test(codegen_reductions, the_first_threads_guard_needs_a_loop_over_blocks) {
    static const Case kernel = {RULE_THREAD_RACE, "", FLOATS(A, 64) FLOATS(B, 1),
                                "`with T.launch_thread('blockIdx.x', 1) as b|for b in "
                                "T.thread_binding(1, thread='blockIdx.x')`:\n    for r in "
                                "range(1):\n        with T.sblock('o'):\n            " TOTALS
                                "            for q in range(1):\n" INTO_TOTAL(
                                    "q", "                ") "            with T.sblock('add'):\n  "
                                                             "              B[0] = B[0] + S[0]",
                                .hard = true};
    expect_verdicts(&kernel, 1);
}

Test(codegen_reductions, the_first_threads_guard_changes_the_innermost_index) {
    static const Case kernel = {
        RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 2) FLOATS(C, 2),
        TOTALS "L = T.sblock_alloc_buffer((1,), 'float32', scope='local')\nfor b in "
               "T.thread_binding(1, thread='blockIdx.x'):\n"
               "    for r in T.thread_binding(2, thread='threadIdx.y'):\n" INTO_TOTAL(
                   "r", "        ") "        with T.sblock('l'):\n            L[0] = S[r]\n"
                                    "`        with T.sblock('o'):\n            B[r] = S[r]\n|`     "
                                    "   with T.sblock('c'):\n            C[r] = L[0]",
        .because = "not sure to insert"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_reductions, tvm_judges_the_axes_and_the_predicate_as_they_are_written) {
#define OVER(axis, predicate)                                                                      \
    "for b in T.thread_binding(1, thread='blockIdx.x'):\n    for ko in range(2):\n        for tx " \
    "in T.thread_binding(32, thread='threadIdx.x'):\n"                                             \
    "            with T.sblock('sum'):\n                vi = T.axis.spatial(1, b)\n              " \
    "  vk = T.axis.reduce(64, " axis ")\n                T.where(" predicate ")\n"                 \
    "                with T.init():\n                    B[vi] = 0.0\n                B[vi] = "    \
    "B[vi] + A[vk]"
#define NONE_MADE .because = "no all-reduce"
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 1),
         OVER("ko * 32 + `T.bitwise_and(tx, 31)|tx`", "True"), NONE_MADE},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 1),
         OVER("ko * 32 + tx` % 64|`", "True"), NONE_MADE},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 1),
         OVER("ko * `32|30` + tx", "tx < 30"), NONE_MADE},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 1),
         OVER("ko * 32 + tx", "ko` | * 32 `+ tx < 30"), NONE_MADE},
    };
    EXPECT_VERDICTS(cases);
}
