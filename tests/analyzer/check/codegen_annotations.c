// Annotations and bindings that TVM's passes turn into other code than is written.
#include "tests/analyzer/check/pipelines.h"

// clang-format off
#define PIPELINE(stages, order)                                                                    \
    "for i in T.serial(8, annotations={'software_pipeline_stage': [" stages "], "                  \
    "'software_pipeline_order': [" order "]}):\n"
#define REORDERS .because = "reorders"

Test(codegen_annotations, a_pipeline_versions_only_its_own_buffers_and_may_swap_statements) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         "J = T.`alloc_buffer|sblock_alloc_buffer`((1,), 'int32', scope='local')\n"
         PIPELINE("0, 1", "0, 1") "    J[0] = i\n    B[J[0] + 7 - i] = A[i]", .because = "no versions"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         "J = T.sblock_alloc_buffer((1,), 'int32', scope='local')\n`J[0] = 0\n|`"
         PIPELINE("0, 1", "0, 1") "    J[0] = i\n    B[J[0] + 7 - i] = A[i]", .because = "no versions"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         "L = T.alloc_buffer((8,), 'float32', scope='local')\n"
         PIPELINE("0, 0", "`1, 0|0, 1`") "    `B[i] = L[i]\n    |`L[i] = A[i]`|\n    B[i] = L[i]`", REORDERS},
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 8, 64) MATRIX(B, 8, 64),
         THREADS("64") PIPELINE("0, 0, 0", "`1, 0, 2|0, 1, 2`")
         "    A[i, tx] = 0.0\n    " SYNC("shared") "    B[i, tx] = A[i, 63 - tx]", REORDERS},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, a_pipeline_may_move_a_wait_and_only_that_of_a_warp_is_harmless) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, UNPROVED, FLOATS(A, 256) FLOATS(B, 256),
         THREADS("32") TILES("256") PIPELINE("0, 0, 0, 0", "0, `2, 1|1, 2`, 3")
         "    " COPY("i * 32 + tx", "i * 32 + tx") "    " COMMIT "    " AWAIT("0")
         "    B[i * 32 + tx] = S[i * 32 + tx]", ON_DEVICE, REORDERS},
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 8, 32) MATRIX(B, 8, 32),
         THREADS("32") PIPELINE("0, 1, 1", "0, 1, 2")
         "    A[i, tx] = 0.0\n    " SYNC("`shared|warp`") "    B[i, tx] = 1.0", REORDERS},
    };
    EXPECT_VERDICTS(cases);
}

#define FILL(annotation)                                                                           \
    "W = T.sblock_alloc_buffer((4, 16), 'float32')\nfor i, j in T.grid(4, 16):\n"                  \
    "    with T.sblock('w'):\n        T.sblock_attr({" annotation "})\n        W[i, j] = A[i, j]\n"

Test(codegen_annotations, a_block_may_be_dropped_swizzled_or_padded) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, MATRIX(A, 4, 16) FLOATS(B, 1),
         FILL("'`pragma_debug_skip_region|pragma_unroll_explicit`': 1") "B[0] = W[1, 1]", .because = "an annotation"},
        {RULE_UNINITIALIZED_READ, UNPROVED, MATRIX(A, 4, 16) FLOATS(B, 1),
         FILL("'`permuted_layout|note`': 1") "B[0] = W[1, 1]", .because = "an annotation"},
        {RULE_UNINITIALIZED_READ, UNPROVED, MATRIX(A, 4, 16) FLOATS(B, 64),
         FILL("'buffer_dim_align': [[0, 0, 32, 8]]")
         "`T.call_extern('void', 'memcpy', B.data, T.address_of(W[0, 0]), 256)|B[0] = W[1, 1]`", .because = "pads"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, a_loop_start_is_read_again_and_a_virtual_thread_is_one_loop) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(P, 1) INTS(Q, 1) FLOATS(A, 16),
         TARGET("llvm") "if 0 <= P[0] and P[0] <= 12:\n    for i in range(P[0], P[0] + 4):\n"
         "        A[i] = 0.0\n        `P|Q`[0] = i + 1", .because = "again here"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "A: T.Buffer((`2|4`,), 'float32')",
         THREADS("1") "for v in T.thread_binding(2, thread='vthread.x'):\n"
         "    for w in T.thread_binding(2, thread='vthread.`x|y`'):\n        A[2 * v `-|+` w] = 0.0",
         .because = "one loop"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, an_unrolled_loop_loses_its_break) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(X, 4) FLOATS(A, 4),
         "for j in T.serial(2, annotations={'`pragma_auto_unroll_max_step|note`': 64}):\n"
         "    for i in range(4):\n        if X[i] == 0:\n            break\n        A[i] = 0.0",
         .because = "break or continue"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, compaction_takes_an_address_for_one_cell) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64),
         "W = T.sblock_alloc_buffer((64,), 'float32')\n"
         "T.call_extern('void', 'memcpy', `T.address_of(W[0])|W.data`, A.data, 256)", .because = "shrink"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64),
         "W = T.alloc_buffer((64,), 'float32')\n"
         "T.call_extern('void', 'memcpy', `T.address_of(W[0])|W.data`, A.data, 256)", .because = "shrink"},
    };
    EXPECT_VERDICTS(cases);
}

#define EACH_V "for v in `T.thread_binding(2, thread='vthread.x')|range(2)`:\n    " LOCAL(t, float32) "    "
#define ONE_COPY .because = "one copy"

Test(codegen_annotations, virtual_threads_share_loops_and_what_their_number_does_not_reach) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         EACH_V "t[0] = 0.0\n    for k in range(v + 1):\n        t[0] = t[0] + A[k]\n    B[v] = t[0]", ONE_COPY},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         EACH_V "t[0] = 0.0\n    x = T.bind(A[v])\n    t[0] = t[0] + 1.0\n    B[v] = t[0] + x", ONE_COPY},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         EACH_V "W = T.decl_buffer((1,), 'float32', data=t.data, scope='local')\n    t[0] = A[v]\n    B[v] = W[0]", ONE_COPY},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         EACH_V "t[0] = A[v]\n    T.call_extern('void', 'memcpy', T.address_of(B[v]), t.data, 4)", .because = "bare pointer"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         EACH_V "for k in range(2):\n        if k > v:\n            break\n        B[v] = A[k]", .because = "break or continue"},
    };
    EXPECT_VERDICTS(cases);
}

#define KEEPS_BOUNDS .because = "count from 0"

Test(codegen_annotations, a_loop_that_is_made_to_count_from_0_keeps_its_old_variable_in_inner_bounds) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 5),
         "for i in range(4, 8):\n    for j in range(`1, |`9 - i):\n        A[j] = 0.0", KEEPS_BOUNDS},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8),
         "for i in range(0, 8`, 2|`):\n    for j in range(i, 8):\n        A[j - i] = 0.0", KEEPS_BOUNDS},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(A, 8),
         "for i in range(1, 4):\n    k = T.bind(i)\n    for j in range(`i|k`, 8):\n        A[j] = 100 // j", KEEPS_BOUNDS},
    };
    EXPECT_VERDICTS(cases);
}

#define EACH_BLOCK "    for bx in T.thread_binding(64, thread='blockIdx.x'):\n        "
#define TWO_LAUNCHES EACH_BLOCK "W[bx] = A[bx]\n" EACH_BLOCK "B[bx] = W[63 - bx]"
#define THREE FLOATS(A, 64) FLOATS(W, 64) FLOATS(B, 64)
#define ONE_KERNEL .because = "one kernel"

Test(codegen_annotations, launches_in_one_device_region_are_one_kernel) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, THREE, "with T.attr(0, '`device_scope|pragma_note`', 0):\n" TWO_LAUNCHES, ONE_KERNEL},
        {RULE_THREAD_RACE, UNPROVED, THREE,
         "for v in `T.thread_binding(1, thread='vthread.x')|range(1)`:\n" TWO_LAUNCHES, ONE_KERNEL},
        {RULE_THREAD_RACE, UNPROVED, THREE,
         "`T.func_attr({'calling_conv': 2})\n|`with T.attr(0, 'pragma_note', 0):\n" TWO_LAUNCHES, ONE_KERNEL},
        {RULE_THREAD_RACE, UNPROVED, THREE,
         "with T.attr(T.target('cuda'), 'target', 0):\n`    W[0] = W[0] + 1.0\n|`" EACH_BLOCK "B[bx] = 0.0", ONE_KERNEL},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, a_return_may_leave_less_than_it_says) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) SCALAR(n),
         "with T.attr(0, '`compute_scope|pragma_note`', 'part'):\n    if n < 0 or n > 3:\n        return 0\nA[n] = 0.0",
         .because = "compute_scope"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in `T.vectorized|range`(8):\n    A[i] = 0.0\n    if i == 3:\n        return 0", .because = "a return"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, virtual_threads_share_what_a_call_writes_and_run_once_at_least) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 2),
         EACH_V "t[0] = 0.0\n    B[v] = " ATOMIC_ADD("t.access_ptr('rw')", "A[v]"), ONE_COPY},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2),
         "for v in `T.thread_binding(0, thread='vthread.x')|range(0)`:\n    A[5] = 0.0", .because = "no virtual thread"},
    };
    EXPECT_VERDICTS(cases);
}

#define STAGED(annotation, indent)                                                                 \
    indent "with T.sblock('copy'):\n" indent "    T.sblock_attr({'`" annotation "|note`': 1})\n" indent "    "
#define LOCAL_STAGE "tirx.manifest_shared_memory_local_stage"
#define NOT_PLAIN .because = "rewrites this copy"

Test(codegen_annotations, only_a_plain_copy_survives_staging_and_a_pipeline_drops_its_predicate) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) SCALAR(n),
         THREADS("1") SHARED(S) "if 0 <= n and n < 4:\n" STAGED(LOCAL_STAGE, "    ") "S[0] = A[n]", NOT_PLAIN},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 4),
         THREADS("1") SHARED(S) "S[0] = A[0]\nfor k in range(7):\n" STAGED(LOCAL_STAGE, "    ") "S[k + 1] = S[k]\nA[1] = S[7]",
         NOT_PLAIN},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 64),
         THREADS("32") SHARED(S) STAGED("auto_copy", "") "for k in range(2):\n        S[tx * 2 + k] = A[tx * 2 + k]", NOT_PLAIN},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "A: T.Buffer((`4|8`,), 'float32'), B: T.Buffer((8,), 'float32')",
         PIPELINE("0, 1", "0, 1") "    with T.sblock('body'):\n`        T.where(i < 4)\n|`        A[i] = 0.0\n        B[i] = 0.0",
         .because = "drops the predicate"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, a_pointer_does_not_follow_its_allocation_when_that_changes) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8),
         "W = T.sblock_alloc_buffer((16,), 'float32')\nwith T.sblock('copy'):\n    T.reads(A[0:8])\n    T.writes(W[`8|0`:16])\n"
         "    T.call_extern('void', 'memcpy', W.access_ptr('w', offset=8, extent=8), A.data, 32)", .because = "declared"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 1),
         "W = T.alloc_buffer((1,), '`bfloat16|float16`')\nT.call_extern('void', 'memset', T.address_of(W[0]), 0, 2)\n"
         "A[0] = T.Cast('float32', W[0])", .because = "widen"},
    };
    EXPECT_VERDICTS(cases);
}

#define OWN_J "J = T.sblock_alloc_buffer((1,), 'int32', scope='local')\n"

Test(codegen_annotations, versions_help_only_one_writer_in_a_serial_loop) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         OWN_J PIPELINE("`1|0`, 0, 1", "0, 1, 2") "    J[0] = 100\n    J[0] = i\n    B[J[0]] = A[i]", .because = "no versions"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         OWN_J LOCAL(L, int32) PIPELINE("0, 1, 0", "0, 1, 2") "    J[0] = i\n    B[J[0]] = A[i]\n    `J[0] = 100|L[0] = 0`", .because = "no versions"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         OWN_J "for i in T.`parallel|serial`(8, annotations={'software_pipeline_stage': [0, 1], 'software_pipeline_order': [0, 1]}):\n"
         "    J[0] = i\n    B[J[0]] = A[i]", .because = "depend on each other"},
    };
    EXPECT_VERDICTS(cases);
}

#define FOURS "    for j in range(4):\n        A[i + j] = 0.0"
#define ONE_ROUND "for i in range(4):\n    for j in range(`1|2`):\n        if A[i] > 0.0:\n            break\n        A[i] = 1.0"
#define IN_TIRX(reason) .is_tirx = true, .because = reason

Test(codegen_annotations, the_pipeline_for_tirx_takes_every_loop_for_a_plain_one) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 16), "for i in T.`unroll|serial`(0, 16, step=4):\n" FOURS, IN_TIRX("the step")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 16),
         "for i in T.serial(0, 16, step=4, annotations={'`pragma_auto_unroll_max_step|note`': 256}):\n" FOURS, IN_TIRX("the step")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in T.`vectorized|serial`(0, 8, step=2):\n    A[(i + 1) // 2] = 0.0", IN_TIRX("the step")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 32),
         "for t in T.thread_binding(`32, 64|0, 32`, thread='threadIdx.x'):\n    A[t` - 32|`] = 0.0", IN_TIRX("the start")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4), ONE_ROUND, IN_TIRX("one round")},
        // The other pipeline prepares them.
        {RULE_OUT_OF_BOUNDS, NULL, FLOATS(A, 16), "for i in T.unroll(0, 16, step=4):\n" FOURS},
        {RULE_OUT_OF_BOUNDS, NULL, FLOATS(A, 32), "for t in T.thread_binding(32, 64, thread='threadIdx.x'):\n    A[t - 32] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

#define PIPELINE_OF(extent, stages, more)                                                          \
    "for k in T.serial(" extent ", annotations={'software_pipeline_stage': [" stages "]" more      \
    "}):\n"
#define RELAYED                                                                                    \
    "    with T.sblock('o'):\n        L = T.sblock_alloc_buffer((1,), 'float32', "                 \
    "scope='local')\n        L[0] = A[k, tx]\n"
#define TWO_STEPS ", 'software_pipeline_order': [0, 1]"
#define FOUR_ROWS MATRIX(A, 4, 64) MATRIX(B, 4, 64)

Test(codegen_annotations, a_pipeline_ignores_exits_and_negative_stages) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FOUR_ROWS,
         THREADS("64")
             PIPELINE_OF("`8|4`", "0, 1`, 1|`", ", 'software_pipeline_order': [0, 1`, 2|`]") RELAYED
         "        B[k, tx] = L[0]`\n        if k == 3:\n            T.thread_return()|`",
         .because = "ahead of an exit"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FOUR_ROWS,
         THREADS("64") PIPELINE_OF("4", "`-1, 0|0, 1`", TWO_STEPS) RELAYED
         "        B[k, tx] = L[0]",
         .because = "negative stage"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, a_wait_for_a_queue_gets_a_barrier) {
    static const Case cases[] = {
        {RULE_DIVERGENT_BARRIER, UNPROVED, FOUR_ROWS,
         THREADS("64") PIPELINE_OF("`tx % 3 + 2|4`", "0, 1",
                                   TWO_STEPS ", 'software_pipeline_async_stages': [0]") RELAYED
         "        B[k, tx] = L[0]",
         .because = "wait for a queue"},
        {RULE_DIVERGENT_BARRIER, UNPROVED, FLOATS(B, 64),
         THREADS("64") "if tx < `40|64`:\n    with T.attr(0, 'async_wait_queue_scope', 0):\n       "
                       " with T.attr(0, 'async_wait_inflight_count', 0):\n            B[tx] = 0.0",
         .because = "wait for a queue"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, versions_go_by_steps_and_declared_regions) {
#define BY_ROUND "B[k, tx] = A[k, tx + (I[0] - k) * 1000]\n"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FOUR_ROWS MATRIX(C, 4, 64),
         THREADS("64") LOCAL(I, int32) PIPELINE_OF(
             "4", "0, `1|0`, 1",
             ", 'software_pipeline_order': [0, 1, 2]") "    with T.sblock('n'):\n        "
                                                       "T.reads()\n        T.writes()\n     "
                                                       "   I[0] = k\n        " BY_ROUND
                                                       "    C[k, tx] = 0.0",
         .because = "no versions"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FOUR_ROWS,
         THREADS("64") PIPELINE_OF(
             "4", "0, 1",
             TWO_STEPS) "    with T.sblock('o'):\n        T.reads()\n        T.writes()\n   "
                        "     I = T.sblock_alloc_buffer((1,), 'int32', scope='local')\n"
                        "        I[0] = k\n        with T.sblock('r'):\n            "
                        "T.reads(`|I[0], A[k, 0:64]`)\n            T.writes(`|B[k, tx]`)\n  "
                        "          " BY_ROUND,
         .because = "no versions"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, a_pipeline_subtracts_its_stages_from_the_extent) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FOUR_ROWS SCALAR(n),
                                THREADS("64")
                                    PIPELINE_OF("T.min(`n|T.max(n, 0)`, 4)", "0, 1", TWO_STEPS)
                                        RELAYED "        B[k, tx] = L[0]",
                                .because = "far below 0"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_annotations, steps_are_counted_once_wrappers_are_gone) {
    static const Case kernel = {
        RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(B, 4),
        "L = T.alloc_buffer((4,), 'float32')\nfor k in T.serial(4`, "
        "annotations={'software_pipeline_stage': [0, 0], 'software_pipeline_order': [1, 0]}|`):\n"
        "    if k < 4:\n        L[k] = 1.0\n        B[k] = L[k]",
        .because = "other steps"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_annotations, a_binding_and_a_mirrored_tile_get_no_versions) {
    static const Case cases[] = {
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(J, 4) INTS(K, 4) FLOATS(C, 4),
         "for k in T.serial(4`, annotations={'software_pipeline_stage': [0, 0, 1], "
         "'software_pipeline_order': [0, 1, 2]}|`):\n"
         "    C[k] = 1.0\n    x = T.bind(J[k] % 4 + k + 1)\n    K[k] = 100 // (x - k)",
         .because = "other steps"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FOUR_ROWS,
         THREADS("64") PIPELINE_OF(
             "4", "0, 1", TWO_STEPS) "    with T.sblock('o'):\n        S = "
                                     "T.sblock_alloc_buffer((64,), 'float32', scope='shared')\n"
                                     "        S[tx] = A[k, tx]\n        B[k, tx] = S[`63 - tx|tx`]",
         .because = "threads exchange"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_annotations, tvm_counts_on_the_barrier_of_a_wait_that_may_not_run) {
    static const Case kernel = {RULE_THREAD_RACE, UNPROVED, FOUR_ROWS,
                                "bx = T.launch_thread('blockIdx.x', 4)\n" THREADS("64") SHARED(
                                    S) "S[tx] = A[bx, tx]\nif bx == 0:\n"
                                       "`    with T.attr(0, 'async_wait_queue_scope', 0):\n        "
                                       "with T.attr(0, 'async_wait_inflight_count', 0):\n        "
                                       "|`    T.evaluate(0)\nB[bx, tx] = S[63 - tx]",
                                .because = "not sure to insert"};
    expect_verdicts(&kernel, 1);
}
