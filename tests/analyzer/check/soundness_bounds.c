// Indices, views and pointers.
#include "tests/analyzer/check/soundness.h"

// clang-format off
Test(soundness_bounds, loops_and_guards) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "i=7", FLOATS(A, 8),
         "for i in range(8):\n"
         "    A[i` + 1|`] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=0", FLOATS(A, 8),
         "for i in range(`0|1`, 9):\n"
         "    A[i - 1] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "n=1 i=0 j=1", SCALAR(n) FLOATS(A, n),
         "for i, j in T.grid((n + 3) // 4, 4):\n"
         "    if i * 4 + j `<=|<` n:\n"
         "        A[i * 4 + j] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=4", FLOATS(A, 4),
         "for i in range(8):\n"
         "    if i `<=|<` 4:\n"
         "        T.evaluate(0)\n"
         "    else:\n"
         "        A[i - 4] = 0.0\n"
         "    if `i > 4|i >= 4`:\n"
         "        continue\n"
         "    A[i] = 1.0"},
        // Each dimension counts, even if the flat position is inside.
        {RULE_OUT_OF_BOUNDS, "i=0 j=4", MATRIX(A, 4, 4),
         "for i, j in T.grid(2, `5|4`):\n"
         "    A[i, j] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=9", FLOATS(A, 9),
         "for i in T.serial(0, `10|9`, step=3):\n"
         "    A[i] = 0.0"},
        // An empty loop touches nothing.
        {RULE_OUT_OF_BOUNDS, "n=2", SCALAR(n) FLOATS(A, n),
         "for i in range(`n - 1|1 - n`):\n"
         "    A[n] = 0.0"},
        // The smallest size is a large one.
        {RULE_OUT_OF_BOUNDS, "n=1001 i=1000", SCALAR(n) FLOATS(A, n) FLOATS(B, 1000),
         "for i in range(`n|T.min(n, 1000)`):\n"
         "    B[i] = A[i]"},
        {RULE_OUT_OF_BOUNDS, "n=1 m=2", SCALAR(n) SCALAR(m) FLOATS(A, n*m) MATRIX(B, n, m),
         "for i, j in T.grid(n, m):\n"
         "    A[`i + j * m|i * m + j`] = B[i, j]"},
        {RULE_OUT_OF_BOUNDS, "n=1 m=1 f=1", SCALAR(n) SCALAR(m) MATRIX(A, n, m),
         "for f in range(n * m` + 1|`):\n"
         "    A[f // m, f % m] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=0", FLOATS(A, 4),
         "for i in range(8):\n"
         "    A[`T.truncmod|T.floormod`(i - 3, 4)] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=0", FLOATS(A, 4),
         "for i in range(8):\n"
         "    A[`T.floordiv|T.truncdiv`(i - 1, 2)] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "n=1", SCALAR(n) FLOATS(A, n),
         "A[`T.truncdiv|T.floordiv`(n - 2, 2) + 1] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=4 j=2", FLOATS(A, 6),
         "for i, j in T.grid(6, 3):\n"
         "    A[T.bitwise_xor(i, j) `|% 6`] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_bounds, selects_guard_nothing) {
    static const Case cases[] = {
        {RULE_UNGUARDED_LOAD, "i=4", FLOATS(A, 4) FLOATS(B, 5),
         "for i in range(5):\n"
         "    B[i] = `T.Select|T.if_then_else`(i < 4, A[i], 0.0)"},
        {RULE_UNGUARDED_LOAD, "i=4", INTS(A, 4) FLOATS(B, 5),
         "for i in range(5):\n"
         "    if i < 4 and A[`i|i % 4`] > 0:\n"
         "        B[i] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=4", FLOATS(A, 4) FLOATS(B, 5),
         "for i in range(5):\n"
         "    B[i] = T.Select(i > 1, A[`i|i % 4`], 0.0)"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_bounds, early_exits) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in range(8):\n"
         "    A[i] = 0.0\n"
         "    if i == `4|3`:\n"
         "        break",
         .hard = true},
        {RULE_OUT_OF_BOUNDS, "n=5", SCALAR(n) FLOATS(A, 4) FLOATS(B, n),
         "if n > `5|4`:\n"
         "    T.evaluate(T.ret(0))\n"
         "A[n - 1] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in range(4):\n"
         "    if i == `4|3`:\n"
         "        T.evaluate(T.ret(0))\n"
         "A[4] = 0.0",
         .hard = true},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "k = T.alloc_buffer((1,), 'int32', scope='local')\n"
         "k[0] = 0\n"
         "while k[0] `<=|<` 4:\n"
         "    A[k[0]] = 0.0\n"
         "    k[0] = k[0] + 1"},
        {RULE_OUT_OF_BOUNDS, "n=5", SCALAR(n) FLOATS(A, 4) FLOATS(B, n),
         "if n > `5|4`:\n"
         "    T.tvm_throw_last_error()\n"
         "A[n - 1] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "n=1 bx=0 tx=1", SCALAR(n) FLOATS(A, n),
         "bx = T.launch_thread('blockIdx.x', (n + 3) // 4)\n"
         "tx = T.launch_thread('threadIdx.x', 4)\n"
         "if bx * 4 + tx `>|>=` n:\n"
         "    T.thread_return()\n"
         "A[bx * 4 + tx] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_bounds, values_in_memory) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "k = T.alloc_buffer((1,), 'int32', scope='local')\n"
         "k[0] = 0\n"
         "for i in range(`5|4`):\n"
         "    A[k[0]] = 0.0\n"
         "    k[0] = k[0] + 1"},
        {RULE_OUT_OF_BOUNDS, "n=3", SCALAR(n) FLOATS(A, 4) FLOATS(B, n),
         "k = T.alloc_buffer((1,), 'int32', scope='local')\n"
         "k[0] = 0\n"
         "if n > 2:\n"
         "    k[0] = `4|3`\n"
         "A[k[0]] = 0.0"},
        // A store through a view changes what the storage holds.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "k = T.alloc_buffer((1,), 'int32', scope='local')\n"
         "halves = T.decl_buffer((2,), 'int16', data=k.data, scope='local')\n"
         "k[0] = 1\n"
         "halves[1] = T.int16(`1|0`)\n"
         "A[k[0]] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "k = T.alloc_buffer((1,), 'int32', scope='local')\n"
         "k[0] = 1\n"
         "T.call_extern('int32', 'f', T.tvm_access_ptr(0, k.data, 0, 1, `2|1`))\n"
         "A[k[0]] = 0.0"},
        {RULE_UNCHECKED_INPUT, "n=1 i=0", SCALAR(n) FLOATS(A, n) INTS(Ids, n),
         "for i in range(n):\n"
         "    if `True|0 <= Ids[i]` and Ids[i] < n:\n"
         "        A[Ids[i]] = 0.0"},
        // The guard speaks of a value that is then overwritten.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(Ids, 2),
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    `Ids[0]|A[0]` = Ids[1]\n"
         "    A[Ids[0]] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) INTS(Ids, 2),
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    for i in range(2):\n"
         "        A[Ids[0]] = 0.0\n"
         "        `Ids[0]|A[0]` = Ids[1]"},
        {RULE_UNCHECKED_INPUT, "", FLOATS(A, 4) INTS(Ids, 2),
         "if 0 <= Ids[0] and Ids[0] < 4:\n"
         "    A[Ids[`1|0`]] = 0.0"},
        {RULE_UNCHECKED_INPUT, "", FLOATS(A, 4) INTS(Ends, 1),
         "for i in range(`Ends[0]|T.min(Ends[0], 4)`):\n"
         "    A[i] = 0.0"},
        {RULE_UNCHECKED_INPUT, "s=-1", SCALAR(s) FLOATS(A, 4),
         "A[`T.min(s, 3)|T.max(T.min(s, 3), 0)`] = 0.0"},
        // No input avoids it, so it is an error.
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 4) INTS(Ids, 1),
         "A[Ids[0] % 4 `+ 4|`] = 0.0"},
        {RULE_UNCHECKED_INPUT, "", FLOATS(A, 4) FLOATS(X, 1),
         "if X[0] > 0.0:\n"
         "    A[`4|3`] = 0.0"},
        // No float meets both conditions.
        {RULE_OUT_OF_BOUNDS, NULL, FLOATS(A, 4) FLOATS(X, 1),
         "if X[0] > 1.0:\n"
         "    if X[0] < 0.0:\n"
         "        A[4] = 0.0",
         .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_bounds, vectors_and_views) {
    static const Case cases[] = {
        // The caller chooses the stride.
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle, " FLOATS(B, 16),
         "s = T.int32()\n"
         "A = T.match_buffer(a, (4,), 'float32', strides=(s,))\n"
         "B[s] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=1 lane=3", FLOATS(A, 8),
         "for i in range(2):\n"
         "    A[T.Ramp(i * 4` + 1|`, 1, 4)] = T.Broadcast(T.float32(0), 4)"},
        {RULE_OUT_OF_BOUNDS, "lane=3", FLOATS(A, 8),
         "A[T.Ramp(`2|3`, -1, 4)] = T.Broadcast(T.float32(0), 4)"},
        {RULE_OUT_OF_BOUNDS, "i=1 lane=2", FLOATS(A, 6),
         "for i in range(2):\n"
         "    on = T.bind(T.Ramp(i * 4, 1, 4) < T.Broadcast(`7|6`, 4))\n"
         "    A.vstore([T.Ramp(i * 4, 1, 4)], T.Broadcast(T.float32(0), 4), predicate=on)"},
        {RULE_OUT_OF_BOUNDS, "i=3", FLOATS(A, 8),
         "V = T.decl_buffer((4,), 'float32', data=A.data, elem_offset=`5|4`)\n"
         "for i in range(4):\n"
         "    V[i] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=3", "A: T.Buffer((`7|8`,), 'float32'), ",
         "V = T.decl_buffer((4,), 'float64', data=A.data)\n"
         "for i in range(4):\n"
         "    V[i] = T.float64(0)"},
        {RULE_OUT_OF_BOUNDS, "i=1", "A: T.Buffer((`7|8`,), 'float32'), ",
         "V = T.decl_buffer((2,), 'float32x4', data=A.data)\n"
         "for i in range(2):\n"
         "    V[i] = T.Broadcast(T.float32(0), 4)"},
        {RULE_OUT_OF_BOUNDS, "i=2 j=1", "A: T.Buffer((`9|10`,), 'float32'), ",
         "V = T.decl_buffer((3, 2), 'float32', data=A.data, strides=(4, 1))\n"
         "for i, j in T.grid(3, 2):\n"
         "    V[i, j] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=3", MATRIX(A, 4, 8),
         "for i in range(4):\n"
         "    with T.sblock('b'):\n"
         "        v = T.axis.spatial(4, i)\n"
         "        V = T.match_buffer(A[v, v + `2|1` : v + `6|5`], (4,), 'float32')\n"
         "        V[3] = 0.0"},
        {RULE_OUT_OF_BOUNDS, "i=1", FLOATS(A, 8),
         "for i in range(2):\n"
         "    p = T.bind(T.float32(0))\n"
         "    T.call_extern('int32', 'f', T.tvm_access_ptr(p, A.data, i * 4, `5|4`, 3))"},
        {RULE_OUT_OF_BOUNDS, "i=4", FLOATS(A, 4),
         "for i in range(`5|4`):\n"
         "    T.call_extern('float32', 'atomicAdd', T.address_of(A[i]), T.float32(1))"},
        {RULE_MISALIGNED_OFFSET, "i=1", FLOATS(A, 64),
         "for i in range(4):\n"
         "    V = T.decl_buffer((8,), data=A.data, elem_offset=i * `12|16`, offset_factor=8)\n"
         "    V[0] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on
