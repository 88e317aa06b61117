// Calls of the module's functions, and intrinsics that touch memory.
#include "tests/analyzer/check/soundness.h"

// clang-format off
Test(soundness_calls, functions_of_the_module) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 8),
         "M.helper(A.data, `9|8`)",
         "def helper(a: T.handle, count: T.int32):\n"
         "    V = T.match_buffer(a, (count,), 'float32')\n"
         "    for i in range(count):\n"
         "        V[i] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=1", FLOATS(A, 8),
         "for i in range(2):\n"
         "    M.helper(T.address_of(A[i * `5|4`]))",
         "def helper(V: T.Buffer((4,), 'float32')):\n"
         "    V[3] = 0.0"},
        {RULE_PARALLEL_RACE, "", FLOATS(A, 8),
         "for i in T.parallel(2):\n"
         "    M.helper(T.address_of(A[i * `3|4`]), i)",
         "def helper(V: T.Buffer((4,), 'float32'), x: T.int32):\n"
         "    for j in range(4):\n"
         "        V[j] = T.Cast('float32', x)"},
        {RULE_UNINITIALIZED_READ, "", SCALAR(n) FLOATS(B, n),
         "S = T.alloc_buffer((2,), 'float32', scope='local')\n"
         "M.helper(S.data)\n"
         "B[0] = S[`1|0`]",
         "def helper(V: T.Buffer((2,), 'float32', scope='local')):\n"
         "    V[0] = 0.0"},
        // The callee overwrites what the guard tested.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(Ids, 2),
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    for i in range(2):\n"
         "        A[Ids[0]] = 0.0\n"
         "        M.helper(Ids.data)",
         "def helper(V: T.Buffer((2,), 'int32')):\n"
         "    V[`0|1`] = 4",
         .hard = true},
        // The same storage twice.
        {RULE_PARALLEL_RACE, "", FLOATS(A, 5) FLOATS(B, 5),
         "M.helper(A.data, `A|B`.data)",
         "def helper(U: T.Buffer((5,), 'float32'), V: T.Buffer((5,), 'float32')):\n"
         "    for i in T.parallel(4):\n"
         "        U[i] = V[i + 1]"},
        // A callee's return ends only the callee.
        {RULE_OUT_OF_BOUNDS, "n=5", SCALAR(n) FLOATS(A, 4) FLOATS(B, n),
         "M.helper(n)\n"
         "A[`n - 1|0`] = 0.0",
         "def helper(m: T.int32):\n"
         "    if m > 4:\n"
         "        T.evaluate(T.ret(0))"},
        {RULE_UNINITIALIZED_READ, UNPROVED, SCALAR(n) FLOATS(B, n),
         "S = T.alloc_buffer((1,), 'float32', scope='local')\n"
         "M.helper(S.data, n)\n"
         "B[0] = S[0]",
         "def helper(V: T.Buffer((1,), 'float32', scope='local'), m: T.int32):\n"
         "    if m == `70|0`:\n"
         "        T.evaluate(T.ret(0))\n"
         "    V[0] = 0.0",
         .hard = true},
        {RULE_THREAD_RACE, UNPROVED, SCALAR(n) MATRIX(A, n, 4),
         "S = T.alloc_buffer((4,), 'float32', scope='shared')\n"
         "tx = T.launch_thread('threadIdx.x', 4)\n"
         "S[tx] = A[0, tx]\n"
         "M.helper(n)\n"
         "A[0, tx] = S[3 - tx]",
         "def helper(m: T.int32):\n"
         "    if m < `100|0`:\n"
         "        T.evaluate(T.ret(0))\n"
         "    T.tvm_storage_sync('shared')",
         .barriers = BARRIERS_EXPLICIT, .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_calls, pointers_that_leave) {
    static const Case cases[] = {
        // The callee may keep writing through what it returns.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "k = T.alloc_buffer((1,), 'int32', scope='local')\n"
         "p = T.bind(T.call_extern('handle', 'f', k.data))\n"
         "V = T.decl_buffer((1,), 'int32', data=p)\n"
         "k[0] = 1\n"
         "V[0] = 4\n"
         "A[k[0]] = 0.0"},
        {RULE_PARALLEL_RACE, UNPROVED, SCALAR(n) FLOATS(A, 5) FLOATS(B, n),
         "p = T.bind(T.if_then_else(n > 0, A.data, B.data))\n"
         "V = T.decl_buffer((5,), 'float32', data=p)\n"
         "for i in T.parallel(4):\n"
         "    V[i] = A[i + 1]"},
        {RULE_PARALLEL_RACE, UNPROVED, SCALAR(n) FLOATS(A, 5) FLOATS(B, n),
         "V = T.decl_buffer((5,), 'float32', data=T.call_extern('handle', 'f', A.data))\n"
         "W = T.decl_buffer((5,), 'float32', data=T.call_extern('handle', 'f', A.data))\n"
         "for i in T.parallel(4):\n"
         "    V[i] = W[i + 1]"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(Ids, 1),
         "V = T.decl_buffer((1,), 'int32', data=T.call_extern('handle', 'f', Ids.data))\n"
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    V[0] = 4\n"
         "    A[Ids[0]] = 0.0"},
        // An atomic changes what the guard tested.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(Ids, 1),
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    T.call_extern('int32', 'atomicAdd', T.address_of(Ids[0]), 1)\n"
         "    A[Ids[0]] = 0.0"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(B, 1),
         "S = T.alloc_buffer((1,), 'float32', scope='local')\n"
         "`B|S`[0] = 0.0\n"
         "T.call_extern('float32', 'atomicAdd', T.address_of(S[0]), T.float32(1))\n"
         "B[0] = S[0]"},
        {RULE_UNINITIALIZED_READ, UNPROVED, SCALAR(n) FLOATS(B, n),
         "S = T.alloc_buffer((2,), 'float32', scope='local')\n"
         "S[0] = 0.0\n"
         "T.call_extern('int32', 'f', S[`1|0`])"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_calls, vectors_of_any_length) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 32),
         "A[T.Ramp(0, 1, `4|2` * T.vscale())] = T.Broadcast(T.float32(0), `4|2` * T.vscale())"},
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 4) FLOATS(B, 4),
         "picked = T.bind(T.Shuffle([T.Ramp(1, 1, 4)], [`3|2`]))\n"
         "B[0] = A[picked]"},
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 4) FLOATS(B, 4),
         "turned = T.bind(T.Shuffle([T.Ramp(0, 1, 4), T.Broadcast(4, 4)], [3, 2, 1, `4|0`]))\n"
         "B[T.Ramp(0, 1, 4)] = A[turned]"},
        {RULE_UNCHECKED_INPUT, "", FLOATS(A, 4) FLOATS(B, 4) INTS(Ids, 4),
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    B[T.Ramp(0, 1, 4)] = A[Ids[T.Ramp(0, `1|0`, 4)]]"},
        // One lane's divisor says nothing of another's.
        {RULE_DIVISION_BY_ZERO, "", INTS(A, 4),
         "A[T.Ramp(0, 1, 4)] = T.Broadcast(8, 4) // T.Ramp(`-3|1`, 1, 4)"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_calls, collectives) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, SCALAR(n) MATRIX(A, n, 4) FLOATS(B, n),
         "bx = T.launch_thread('blockIdx.x', n)\n"
         "r = T.alloc_buffer((1,), 'float32', scope='local')\n"
         "s = T.alloc_buffer((1,), 'float32', scope='local')\n"
         "tx = T.launch_thread('threadIdx.x', 4)\n"
         "if tx < `3|4`:\n"
         "    r[0] = A[bx, tx]\n"
         "with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0)]), 'reduce_scope', 0):\n"
         "    T.tvm_thread_allreduce(T.uint32(1), r[0], True, s[0], tx)\n"
         "B[bx] = s[0]",
         .barriers = BARRIERS_EXPLICIT},
        // Each group has a sum of its own.
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 2, 4) FLOATS(B, 2),
         "ty = T.launch_thread('threadIdx.y', 2)\n"
         "r = T.alloc_buffer((1,), 'float32', scope='local')\n"
         "tx = T.launch_thread('threadIdx.x', 4)\n"
         "with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0)]), 'reduce_scope', 0):\n"
         "    T.tvm_thread_allreduce(T.uint32(1), A[ty, tx], True, r[0], tx)\n"
         "B[`0|ty`] = r[0]",
         .barriers = BARRIERS_EXPLICIT},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 32) FLOATS(B, 32),
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "B[`0|tx`] = T.tvm_warp_shuffle_down(T.uint32(4294967295), A[tx], 1, 32, 32)",
         .barriers = BARRIERS_EXPLICIT, .hard = true},
        // A shuffled value is another thread's, so it escapes this thread's guard.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(Ids, 32),
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "other = T.bind(T.tvm_warp_shuffle_down(T.uint32(4294967295), Ids[tx], 1, 32, 32))\n"
         "if 0 <= Ids[tx] and Ids[tx] < 4:\n"
         "    A[`other|Ids[tx]`] = 0.0",
         .barriers = BARRIERS_EXPLICIT},
        {RULE_OUT_OF_BOUNDS, "", "A: T.Buffer((16, `15|16`), 'float16'), ",
         "F = T.alloc_buffer((256,), 'float16', scope='wmma.matrix_a')\n"
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "T.tvm_load_matrix_sync(F.data, 16, 16, 16, 0, T.address_of(A[0, 0]), 16, 'row_major')",
         .barriers = BARRIERS_EXPLICIT},
        {RULE_THREAD_RACE, "", MATRIX(C, 32, 16),
         "F = T.alloc_buffer((256,), 'float32', scope='wmma.accumulator')\n"
         "ty = T.launch_thread('threadIdx.y', 2)\n"
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "T.tvm_fill_fragment(F.data, 16, 16, 16, 0, T.Cast('float32', ty))\n"
         "row = T.bind(ty * `15|16`)\n"
         "T.tvm_store_matrix_sync(F.data, 16, 16, 16, 0, T.address_of(C[row, 0]), 16, 'row_major')",
         .barriers = BARRIERS_EXPLICIT},
        {RULE_UNINITIALIZED_READ, "", MATRIX(C, 16, 16),
         "F = T.alloc_buffer((512,), 'float32', scope='wmma.accumulator')\n"
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "T.tvm_fill_fragment(F.data, 16, 16, 16, `1|0`, T.float32(0))\n"
         "T.tvm_store_matrix_sync(F.data, 16, 16, 16, 0, T.address_of(C[0, 0]), 16, 'row_major')",
         .barriers = BARRIERS_EXPLICIT},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(soundness, of_a_fault_before_a_trap) {
#define ABORTS "if n >= 4:\n    T.call_extern('int32', 'abort')\n"
#define INDEXES "if n >= 0:\n    A[n] = 0.0\n"
#define TESTS_ALL                                                                                  \
    "for i in range(4):\n    if K[i] < 0 or K[i] >= 4:\n        T.call_extern('int32', 'abort')\n"
#define SCATTERS "for j in range(4):\n    A[K[j]] = 0.0\n"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) SCALAR(n),
         "`" INDEXES ABORTS "|" ABORTS INDEXES "`"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(K, 4),
         "`" SCATTERS TESTS_ALL "|" TESTS_ALL SCATTERS "`"},
        {RULE_OUT_OF_BOUNDS, NULL, FLOATS(A, 4) INTS(K, 4),
         "for r in range(2):\n    for i in range(4):\n        if K[i] < 0 or K[i] >= 4:\n          "
         "  T.call_extern('int32', 'abort')\n    for j in range(4):\n        A[K[j]] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_calls_that_c_skips_or_reorders) {
#define COUNTER(start) "c = T.alloc_buffer((1,), 'int32', scope='local')\nc[0] = " start "\n"
#define SETS(value)                                                                                \
    "def helper(p: T.handle('int32', 'local'), x: T.int32, y: T.int32) -> T.int32:\n    P = "      \
    "T.decl_buffer((1,), 'int32', data=p)\n    P[0] = " value "\n    return 1"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(K, 4) SCALAR(n),
         COUNTER("100") "if `n > 0 and |`M.helper(c.data, 0, 0) > 0:\n    K[0] = 1\nK[c[0]] = 2",
         .helper = SETS("0"), .because = "may or may not run"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(K, 4) SCALAR(n),
         COUNTER("0") "if n > 0 and n < 0 - n and M.helper(c.data, 0, 0) > 0:\n    K[0] = "
                      "1\nK[c[0]] = 2",
         .helper = SETS("100"), .because = "may or may not run"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(K, 4),
         COUNTER("0") "M.helper(c.data, `c[0]|0`, M.helper(c.data, 0, 0))", .helper = SETS("100"),
         .because = "in which order"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(K, 4) SCALAR(n),
         COUNTER("0") "if n > 0 and n < 0 - n and M.helper(c.data, 0, 0) > 0:\n    K[0] = "
                      "1\nelse:\n    K[c[0]] = 2",
         .helper = SETS("100"), .because = "may or may not run"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_what_the_runtime_makes_of_a_call) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) SCALAR(n),
         "M.helper(n)\nif n >= 0` | and n < 4`:\n    A[n] = 0.0",
         .helper = "def helper(n: T.int32):\n    if n >= 4:\n        "
                   "`T.tvm_throw_last_error()|T.evaluate(0)`",
         .because = "not stop its caller"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 16),
         "for i in `T.parallel|range`(4):\n    M.helper(A.data, i)",
         .helper = "def helper(p: T.handle('float32'), i: T.int32):\n    P = T.decl_buffer((16,), "
                   "'float32', data=p)\n    for j in T.parallel(4):\n        P[i * 4 + j] = 1.0",
         .because = "nest them"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4), "M.helper(A.data)",
         .helper = "def helper(P: T.Buffer((4,), 'float32')):\n`    T.func_attr({'global_symbol': "
                   "'helper'})\n|`    P[0] = 1.0",
         .because = "packed API"},
    };
    EXPECT_VERDICTS(cases);
}
