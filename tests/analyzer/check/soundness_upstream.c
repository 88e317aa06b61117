// Forms that the kernels of TVM's own tests use.
#include "tests/analyzer/check/soundness.h"

#define TENSOR(data, extents, rank, offset)                                                        \
    "T.tvm_stack_make_array(" data ", T.tvm_stack_make_shape(" extents "), 0, " rank               \
    ", T.float32(0), " offset ")"

// clang-format off
Test(soundness_upstream, tensors_bound_a_packed_call) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", MATRIX(A, 4, 4),
         "T.call_packed('sort', " TENSOR("A.data", "`5|4`, 4", "2", "0") ")"},
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 8),
         "T.call_packed('sort', " TENSOR("A.data", "4", "1", "`5|4`") ")"},
        {RULE_PARALLEL_RACE, UNPROVED, FLOATS(A, 8),
         "for i in T.parallel(2):\n"
         "    T.call_packed('sort', " TENSOR("A.data", "4", "1", "i * `3|4`") ")"},
        // The callee reads an extent that is not there.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8),
         "T.call_packed('sort', " TENSOR("A.data", "8", "`2|1`", "0") ")"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(Ids, 1) INTS(Other, 1),
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    T.call_packed('sort', " TENSOR("`Ids|Other`.data", "1", "1", "0") ")\n"
         "    A[Ids[0]] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_upstream, opaque_handles) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, NULL, "r: T.handle, c: T.handle",
         "T.call_packed('check', T.anylist_getitem(r, 0), T.reinterpret('handle', T.uint64(0)))\n"
         "T.anylist_setitem_call_packed(r, 1, 'copy', T.anylist_getitem(c, 0))"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle, b: T.handle",
         "T.call_extern('int32', 'fill', `a|b`)\n"
         "V = T.decl_buffer((4,), 'float32', data=a)\n"
         "V[0] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle`('float32')|`",
         "T.call_extern('int32', 'fill', a)"},
        {RULE_PARALLEL_RACE, UNPROVED, "r: T.handle",
         "for i in `T.parallel|range`(2):\n"
         "    T.anylist_setitem_call_packed(r, 0, 'make', i)"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "t: T.handle, " INTS(A, 1),
         "A[0] = T.tvm_struct_get(t, `1|0`, 4, 'int32')"},
        {RULE_OUT_OF_BOUNDS, "i=3", FLOATS(A, 4),
         "for i in range(4):\n"
         "    T.evaluate(T.call_intrin('float32', 'tirx.tvm_call_trace_packed', 'log',\n"
         "                             A[i` + 1|`]))"},
    };
    EXPECT_VERDICTS(cases);
}

#define SUM_ACROSS_THREADS(scope)                                                                  \
    "S = T.sblock_alloc_buffer((1,), 'float32', scope='" scope "')\n"                              \
    "L = T.sblock_alloc_buffer((1,), 'float32', scope='local')\n"                                  \
    "for bx in T.thread_binding(1, thread='blockIdx.x'):\n"                                        \
    "    for tx in T.thread_binding(32, thread='threadIdx.x'):\n"                                  \
    "        with T.sblock('sum'):\n"                                                              \
    "            k = T.axis.reduce(32, tx)\n"                                                      \
    "            with T.init():\n"                                                                 \
    "                S[0] = 0.0\n"                                                                 \
    "            S[0] = S[0] + A[k]\n"

Test(soundness_upstream, the_first_thread_uses_a_total) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", FLOATS(A, 32) FLOATS(B, 1),
         SUM_ACROSS_THREADS("local")
         "    with T.sblock('use'):\n"
         "        B[0] = B[0] + `A|S`[0]"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 32) FLOATS(B, 1),
         SUM_ACROSS_THREADS("local")
         "    with T.sblock('use'):\n"
         "        `L[0] = 0.0|T.evaluate(0)`\n"
         "        B[0] = B[0] + S[0]"},
        {RULE_THREAD_RACE, "", FLOATS(A, 32) FLOATS(B, 1),
         SUM_ACROSS_THREADS("local")
         "    for t in `T.thread_binding(32, thread='threadIdx.x')|range(32)`:\n"
         "        with T.sblock('use'):\n"
         "            B[0] = B[0] + S[0]"},
        // With a second writer there is no all-reduce, and so no guard.
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 32) FLOATS(B, 1),
         SUM_ACROSS_THREADS("local")
         "    with T.sblock('use'):\n"
         "        B[0] = B[0] + S[0]\n"
         "    with T.sblock('clear'):\n"
         "        `S|L`[0] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_upstream, a_reductions_predicate_hides_no_barrier) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, NULL, FLOATS(A, 32) FLOATS(B, 32),
         "U = T.sblock_alloc_buffer((1,), 'float32', scope='shared')\n"
         SUM_ACROSS_THREADS("shared")
         "    for tx in T.thread_binding(32, thread='threadIdx.x'):\n"
         "        with T.sblock('second'):\n"
         "            k = T.axis.reduce(30, tx)\n"
         "            T.where(tx < 30)\n"
         "            with T.init():\n"
         "                U[0] = 0.0\n"
         "            U[0] = U[0] + A[k] * S[0]\n"
         "    for tx in T.thread_binding(32, thread='threadIdx.x'):\n"
         "        with T.sblock('use'):\n"
         "            v = T.axis.spatial(32, tx)\n"
         "            B[v] = S[0] / U[0]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_upstream, vectors_across_the_rows_of_a_match) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, "W: T.Buffer((8, `8|4`), 'float32'), " FLOATS(B, 16),
         "with T.sblock('dot'):\n"
         "    V = T.match_buffer(W[4:8, 0:4], (4, 4), 'float32', offset_factor=1)\n"
         "    B[T.Ramp(0, 1, 16)] = V[0, T.Ramp(0, 1, 16)]"},
        {RULE_OUT_OF_BOUNDS, "", MATRIX(W, 8, 4) FLOATS(B, 16),
         "with T.sblock('dot'):\n"
         "    V = T.match_buffer(W[`5:9|4:8`, 0:4], (4, 4), 'float32', offset_factor=1)\n"
         "    B[T.Ramp(0, 1, 16)] = V[0, T.Ramp(0, 1, 16)]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_upstream, allocations_that_tvm_moves_or_resizes) {
    static const Case cases[] = {
        // The kernel gets a pointer to what the first one wrote.
        {RULE_UNINITIALIZED_READ, NULL, FLOATS(B, 4),
         "S = T.sblock_alloc_buffer((4,), 'float32', scope='shared')\n"
         "for tx in T.thread_binding(4, thread='threadIdx.x'):\n"
         "    S[tx] = 1.0\n"
         "for tx in T.thread_binding(4, thread='threadIdx.x'):\n"
         "    B[tx] = S[tx]",
         .hard = true},
        // Nor may a run, which the accumulation calls for, blame that read.
        {RULE_UNINITIALIZED_READ, NULL, FLOATS(A, 64) FLOATS(B, 1),
         "S = T.sblock_alloc_buffer((1,), 'float32', scope='shared')\n"
         "for i in range(2):\n"
         "    for tx in T.thread_binding(32, thread='threadIdx.x'):\n"
         "        with T.sblock('sum'):\n"
         "            k = T.axis.reduce(64, i * 32 + tx)\n"
         "            with T.init():\n"
         "                S[0] = 0.0\n"
         "            S[0] = S[0] + A[k]\n"
         "for tx in T.thread_binding(1, thread='threadIdx.x'):\n"
         "    B[tx] = S[0]",
         .hard = true},
        {RULE_OUT_OF_BOUNDS, "", MATRIX(A, 4, 4) FLOATS(B, 4),
         "for i in range(4):\n"
         "    with T.sblock('row'):\n"
         "        S = T.sblock_alloc_buffer((1, 4), 'float32')\n"
         "        for j in range(4):\n"
         "            S[`j|i`, j] = A[i, j]\n"
         "        B[i] = S[`0|i`, 0]",
         .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_upstream, unwritten_values_that_stay_in_allocations) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, SCALAR(n) FLOATS(B, n),
         "S = T.alloc_buffer((n,), 'float32')\n"
         "U = T.alloc_buffer((n,), 'float32')\n"
         "V = T.alloc_buffer((n,), 'float32')\n"
         "for i in range(n):\n"
         "    U[i] = S[i]\n"
         "for i in range(n):\n"
         "    V[i] = U[i]\n"
         "for i in range(n):\n"
         "    B[i] = `V|B`[i] + 1.0"},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on
