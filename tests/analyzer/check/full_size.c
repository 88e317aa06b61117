// Shapes that TVM's schedules produce, at sizes that no run could settle.
#include "ir/prepare.h"
#include "tests/analyzer/check/soundness.h"

// clang-format off
Test(full_size, fused_and_split_indices) {
    static const Case cases[] = {
        // A guard keeps the tail of a split loop in its row.
        {RULE_PARALLEL_RACE, "", FLOATS(A, 70000001),
         "for f in T.parallel(20000000):\n"
         "    for s in range(4):\n"
         "        if f % 2 * 4 + s < `8|7`:\n"
         "            A[f // 2 * 7 + f % 2 * 4 + s] = T.Cast('float32', s)"},
        // Unrolled stores divide neighbouring numbers.
        {RULE_THREAD_RACE, "", FLOATS(A, 400000000),
         "bx = T.launch_thread('blockIdx.x', 100000)\n"
         "ty = T.launch_thread('threadIdx.y', 16)\n"
         "tx = T.launch_thread('threadIdx.x', 8)\n"
         "A[(bx * 16 + tx * 2) // 49 * 784 + ty * 49 + (bx * 16 + tx * 2) % 49] = 1.0\n"
         "A[(bx * 16 + tx * 2 + `2|1`) // 49 * 784 + ty * 49 + (bx * 16 + tx * 2 + `2|1`) % 49] = 2.0"},
        {RULE_THREAD_RACE, "n=1", SCALAR(n) "A: T.Buffer((4, n, 24), 'float32'), ",
         "bx = T.launch_thread('blockIdx.x', n)\n"
         "tx = T.launch_thread('threadIdx.x', 96)\n"
         "f = T.bind(bx * 96 + tx)\n"
         "A[f // (n * 24), f % (n * 24) // 24, f % `12|24`] = T.Cast('float32', tx)"},
        {RULE_OUT_OF_BOUNDS, "n=1", SCALAR(n) "A: T.Buffer((2, n, n), 'float32'), ",
         "bx = T.launch_thread('blockIdx.x', (n * n * 2 + 31) // 32)\n"
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "f = T.bind(bx * 32 + tx)\n"
         "if f `<=|<` n * n * 2:\n"
         "    A[f // (n * n), f % (n * n) // n, f % n] = T.Cast('float32', tx)"},
        // A block's threads fill a tile through a fused index, and read it transposed.
        {RULE_UNINITIALIZED_READ, "", SCALAR(n) "A: T.Buffer((n, 8, 16), 'float32'), ",
         "bx = T.launch_thread('blockIdx.x', n)\n"
         "S = T.alloc_buffer((n, 16, 8), 'float32', scope='shared')\n"
         "ty = T.launch_thread('threadIdx.y', 8)\n"
         "tx = T.launch_thread('threadIdx.x', 16)\n"
         "S[bx, (ty * 16 + tx) // 8, (ty * 16 + tx) % `4|8`] = 1.0\n"
         "A[bx, ty, tx] = S[bx, tx, ty]"},
        // A resize computes its indices in floats.
        {RULE_OUT_OF_BOUNDS, UNPROVED, MATRIX(A, 100000, 513) MATRIX(B, 100000, 1024),
         "for i, j in T.grid(100000, 1024):\n"
         "    B[i, j] = A[i, T.Cast('int32', T.floor(T.Cast('float32', j) * 0.5)) + `2|1`]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(full_size, unwritten_values) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, "i=0 j=0 k=0", MATRIX(A, 8192, 8192) MATRIX(C, 8192, 8192),
         "D = T.alloc_buffer((8192, 8192), 'float32')\n"
         "for i, j, k in T.grid(8192, 8192, 8192):\n"
         "    if k == `1|0`:\n"
         "        D[i, j] = `D[i, j] * 2.0|0.0`\n"
         "    D[i, j] = D[i, j] + A[i, k]\n"
         "for i, j in T.grid(8192, 8192):\n"
         "    C[i, j] = T.max(D[i, j], 0.0)"},
        {RULE_UNINITIALIZED_READ, "i=99999999", FLOATS(A, 100000000),
         "D = T.alloc_buffer((100000000,), 'float32')\n"
         "for i in range(`99999999|100000000`):\n"
         "    D[i] = 1.0\n"
         "for i in range(100000000):\n"
         "    A[i] = D[i]"},
        // A clean store hides the unwritten value before anything reads it.
        {RULE_UNINITIALIZED_READ, NULL, FLOATS(A, 100000000),
         "D = T.alloc_buffer((100000000,), 'float32')\n"
         "for i in range(100000000):\n"
         "    D[i] = D[i] + 1.0\n"
         "for i in range(100000000):\n"
         "    D[i] = 0.0\n"
         "for i in range(100000000):\n"
         "    A[i] = D[i]",
         .hard = true},
        // Lanes that wrote nothing take part in a shuffle.
        {RULE_UNINITIALIZED_READ, "n=1", SCALAR(n) MATRIX(A, n, 32) FLOATS(B, n),
         "bx = T.launch_thread('blockIdx.x', n)\n"
         "r = T.alloc_buffer((1,), 'float32', scope='local')\n"
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "if tx < `3|4`:\n"
         "    r[0] = A[bx, tx]\n"
         "r[0] = r[0] + T.tvm_warp_shuffle_down(T.uint32(4294967295), r[0], 2, 32, 32)\n"
         "r[0] = r[0] + T.tvm_warp_shuffle_down(T.uint32(4294967295), r[0], 1, 32, 32)\n"
         "if tx == 0:\n"
         "    B[bx] = r[0]"},
        // Lanes 8 to 11 exist, but don't take part.
        {RULE_UNINITIALIZED_READ, "n=1", SCALAR(n) MATRIX(A, n, 32) MATRIX(B, n, 32),
         "bx = T.launch_thread('blockIdx.x', n)\n"
         "tx = T.launch_thread('threadIdx.x', 32)\n"
         "if tx < 8:\n"
         "    B[bx, tx] = T.tvm_warp_shuffle_down(T.uint32(255), A[bx, tx], 4, `32|8`, 32)"},
        // Only a chosen pointer reads it.
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(B, 2),
         "U = T.alloc_buffer((1,), 'float32')\n"
         "V = T.alloc_buffer((1,), 'float32')\n"
         "U[0] = 1.0\n"
         "`T.evaluate(0)|V[0] = 2.0`\n"
         "for i in range(2):\n"
         "    p = T.bind(T.if_then_else(i == 0, U.data, V.data))\n"
         "    W = T.decl_buffer((1,), 'float32', data=p)\n"
         "    B[i] = W[0]",
         .hard = true},
        // Lane 24 does not exist.
        {RULE_UNINITIALIZED_READ, "n=1", SCALAR(n) MATRIX(A, n, 24) MATRIX(B, n, 24),
         "bx = T.launch_thread('blockIdx.x', n)\n"
         "tx = T.launch_thread('threadIdx.x', 24)\n"
         "other = T.bind(T.tvm_warp_shuffle_down(T.uint32(4294967295), A[bx, tx], 16, 32, 32))\n"
         "if tx + 16 `<=|<` 24:\n"
         "    B[bx, tx] = other"},
    };
    EXPECT_VERDICTS(cases);
}

Test(full_size, idioms_of_tvm) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "i=7", FLOATS(A, 100) INTS(Ids, 8) FLOATS(B, 8),
         "for k in range(`7|8`):\n"
         "    assert 0 <= Ids[k] and Ids[k] < 100, 'a valid id'\n"
         "for i in range(8):\n"
         "    B[i] = A[Ids[i]]"},
        // A shape is an extent too.
        {RULE_INDEX_OVERFLOW, "n=134217728", SCALAR(n) "A: T.Buffer((n * `16|8`,), 'float32'), ",
         "A[0] = 0.0",
         .assumption = "n <= 200000000"},
        // Flattening adds a parameter's offset to the indices of a view that has none.
        {RULE_OUT_OF_BOUNDS, "", "a: T.handle",
         "offset = T.int32()\n"
         "A = T.match_buffer(a, (96,), 'float32', elem_offset=offset)\n"
         "V = T.decl_buffer((96,), 'float32', data=A.data)\n"
         "for i in range(`97|96`):\n"
         "    V[i + offset] = 0.0"},
        {RULE_BLOCK_REGION, "", FLOATS(A, 8) FLOATS(B, 8),
         "for i in range(8):\n"
         "    with T.sblock('copy'):\n"
         "        v = T.axis.spatial(8, i)\n"
         "        T.reads()\n"
         "        T.writes(`B[v]|`)\n"
         "        B[v] = A[v]"},
        {RULE_BLOCK_REGION, "", FLOATS(A, 256) "Ids: T.Buffer((2,), 'uint8'), " FLOATS(B, 1),
         "with T.sblock('root'):\n"
         "    with T.sblock('look up'):\n"
         "        T.reads(A[T.Cast('int32', Ids[0])])\n"
         "        T.writes(B[0])\n"
         "        B[0] = A[T.Cast('int32', Ids[0])] + T.Cast('float32', Ids[`1|0`])"},
        {RULE_VECTOR_DEPENDENCE, "", FLOATS(A, 5),
         "for i in T.vectorized(4):\n"
         "    A[`i|0`] = 1.0\n"
         "    A[`i + 1|0`] = 2.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(full_size, a_public_callee_lists_its_callers_as_an_assumption) {
    Arena *arena = test_arena();
    IrRef module = test_module(
        "from tvm.script import ir as I, tirx as T\n@I.ir_module\nclass M:\n"
        "    @T.prim_func(s_tir=True)\n"
        "    def clear(V: T.Buffer((4,), 'float32'), i: T.int32):\n"
        "        V[i] = 0.0\n"
        "    @T.prim_func(s_tir=True)\n"
        "    def main(A: T.Buffer((4,), 'float32')):\n"
        "        M.clear(A.data, 3)\n");
    CheckResult result = check_module(arena, ir_prepare(arena, module), &(CheckOptions){.function = "clear"});
    const Verdicts *callee = &result.functions.items[0];
    cr_assert(callee->counts[RULE_OUT_OF_BOUNDS][VERDICT_PROVED] == 1 && callee->assumes.count == 1);
    cr_expect_str_eq(callee->assumes.items[0], "only this module calls it");
}
