// What the lanes of a warp do together: shuffles, votes, ldmatrix and mma.
#include "tests/analyzer/check/soundness.h"

#define THREADS(count) "tx = T.launch_thread('threadIdx.x', " #count ")\n"
#define WARPS(count) "ty = T.launch_thread('threadIdx.y', " #count ")\n" THREADS(32)
#define HALVES(name, shape) #name ": T.Buffer((" #shape ",), 'float16'), "
#define ARRAY(name, size, type, scope)                                                             \
#name " = T.alloc_buffer((" size ",), '" type "', scope='" scope "')\n"
#define SYNC "T.tvm_storage_sync('shared')\n"
#define ALL "T.uint32(4294967295)"
#define ON_DEVICE .barriers = BARRIERS_EXPLICIT

// clang-format off
#define TILE(threads)                                                                              \
    THREADS(threads) ARRAY(S, "512", "float16", "shared") ARRAY(L, "8", "float16", "local")        \
    "for i in range(512 // " #threads "):\n"                                                       \
    "    S[i * " #threads " + tx] = A[tx]\n"
#define LDMATRIX(count, to, row)                                                                   \
    "T.ptx_ldmatrix('float16', False, " count ", '.b16', L.data, " to ", S.data, " row ")\n"
#define FRAGMENTS(a)                                                                               \
    ARRAY(a_, "8", "float16", "local") ARRAY(b_, "4", "float16", "local")                          \
    ARRAY(c_, "4", "float32", "local")                                                             \
    "for i in range(" a "):\n"                                                                     \
    "    a_[i] = A[i]\n"                                                                           \
    "for i in range(4):\n"                                                                         \
    "    b_[i] = A[i]\n"                                                                           \
    "T.mma_fill('float32', 4, c_.data, 0)\n"
#define MMA(c)                                                                                     \
    "T.ptx_mma('float32', 'm16n8k16', 'row', 'col', 'fp16', 'fp16', 'fp32', a_.data, 0, b_.data, " \
    "0, c_.data, " c ", False)\n"

Test(soundness, of_ldmatrix) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "tx=31", HALVES(A, 64), TILE(32) SYNC
         LDMATRIX("4", "0", "tx * 16 + `16|8`"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", HALVES(A, 64), TILE(32) SYNC
         LDMATRIX("2", "`6|4`", "tx * 8"), ON_DEVICE},
        // Only the first lanes name rows.
        {RULE_OUT_OF_BOUNDS, "tx=8", HALVES(A, 64), TILE(32) SYNC
         LDMATRIX("`2|1`", "0", "tx * 64"), ON_DEVICE},
        {RULE_UNINITIALIZED_READ, "", HALVES(A, 64) HALVES(B, 32), TILE(32) SYNC
         LDMATRIX("`2|4`", "0", "tx * 8")
         "B[tx] = L[4]", ON_DEVICE},
        {RULE_THREAD_RACE, "", HALVES(A, 64), TILE(64) "`|" SYNC "`"
         LDMATRIX("4", "0", "tx * 8"), ON_DEVICE},
        // Without its type, TVM would gather bytes.
        {RULE_OUT_OF_BOUNDS, UNPROVED, HALVES(A, 64), TILE(32) SYNC
         "T.ptx_legacy.ldmatrix(True, 4, '.b16', L.data, 0, S.data, tx * 8`|, dtype='float16'`)",
         ON_DEVICE, .because = "not modelled"},
        // PTX promises no order within the warp either, though its lanes wait for each other.
        {RULE_THREAD_RACE, UNPROVED, HALVES(A, 64), TILE(32) "`|" SYNC "`"
         LDMATRIX("4", "0", "tx * 8"), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_mma) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", HALVES(A, 8), THREADS(32) FRAGMENTS("8") MMA("`1|0`"), ON_DEVICE},
        {RULE_UNINITIALIZED_READ, "", HALVES(A, 8) FLOATS(C, 32),
         THREADS(32) FRAGMENTS("`6|8`") MMA("0") "C[tx] = c_[3]", ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", FLOATS(C, 256), THREADS(32) ARRAY(c_, "8", "float32", "local")
         "T.mma_fill('float32', 8, c_.data, 0)\n"
         "T.mma_store('float32', 16, 16, C.data, c_.data, 0, `17|16`)", ON_DEVICE},
        {RULE_THREAD_RACE, "", FLOATS(C, 512), WARPS(2) ARRAY(c_, "8", "float32", "local")
         "for i in range(8):\n"
         "    c_[i] = T.Cast('float32', ty)\n"
         "T.mma_store('float32', 16, 16, T.address_of(C[ty * `8|16`]), c_.data, 0, 32)", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

#define APART ON_DEVICE, .because = "may not make this call together"

Test(soundness, of_a_warp_that_may_not_be_together) {
    static const Case cases[] = {
        {RULE_DIVERGENT_BARRIER, UNPROVED, HALVES(A, 8), THREADS(64) FRAGMENTS("8")
         "if tx < `48|32`:\n"
         "    " MMA("0"), APART},
        {RULE_DIVERGENT_BARRIER, UNPROVED, HALVES(A, 8),
         "tx = T.launch_thread('threadIdx.x', `48|64`)\n" FRAGMENTS("8") MMA("0"), APART},
        {RULE_DIVERGENT_BARRIER, UNPROVED, HALVES(A, 8) INTS(N, 64), THREADS(64) FRAGMENTS("8")
         "for k in range(N[`tx|0`]):\n"
         "    " MMA("0"), APART},
        {RULE_DIVERGENT_BARRIER, UNPROVED, HALVES(A, 8), THREADS(32) FRAGMENTS("8")
         "for k in range(4):\n"
         "    " MMA("0")
         "    if tx == `3|32`:\n"
         "        break", APART, .hard = true},
        // TVM prints threadIdx.x for the lane.
        {RULE_DIVERGENT_BARRIER, UNPROVED, FLOATS(C, 1024),
         "tx = T.launch_thread('threadIdx.x', `64|32`)\n" ARRAY(c_, "8", "float32", "local")
         "T.mma_fill('float32', 8, c_.data, 0)\n"
         "T.mma_store('float32', 16, 16, C.data, c_.data, 0, 16)", ON_DEVICE,
         .because = "takes threadIdx.x for the lane"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_warp_memory) {
    static const Case cases[] = {
        // An offset names a lane, and TVM puts the thread's own in its place.
        {RULE_UNINITIALIZED_READ, "", FLOATS(C, 256), THREADS(32) ARRAY(W, "512", "float32", "warp")
         "T.mma_fill('float32', 8, W.data, `256|8`)\n"
         "T.mma_store('float32', 16, 16, C.data, W.data, 0, 16)", ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", FLOATS(C, 256), THREADS(32) ARRAY(W, "256", "float32", "warp")
         "T.mma_fill('float32', 8, W.data, `4|248`)", ON_DEVICE},
        // Each warp has its own.
        {RULE_UNINITIALIZED_READ, "", FLOATS(C, 64), WARPS(2) ARRAY(W, "64", "float32", "warp")
         "W[ty * 32 + tx] = 1.0\n"
         "C[ty * 32 + tx] = W[`0|ty` * 32 + 31 - tx]", ON_DEVICE},
        {RULE_THREAD_RACE, NULL, FLOATS(C, 64), WARPS(2) ARRAY(W, "32", "float32", "warp")
         "W[tx] = T.Cast('float32', ty)\n"
         "C[ty * 32 + tx] = W[31 - tx]", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_votes_and_exchanges) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "tx=31", INTS(A, 32) INTS(B, 32), THREADS(32)
         "B[tx] = T.cuda.any_sync(" ALL ", A[tx + `1|0`])", ON_DEVICE},
        {RULE_DIVERGENT_BARRIER, UNPROVED, INTS(A, 64) INTS(B, 64), THREADS(64)
         "if tx < `40|32`:\n"
         "    B[tx] = T.call_extern('int32', '__all_sync', " ALL ", A[tx])", APART},
        {RULE_OUT_OF_BOUNDS, "tx=31", INTS(A, 32) INTS(B, 1), THREADS(32)
         "T.cuda.atomic_cas(B.data, A[tx + `1|0`], tx)", ON_DEVICE},
        {RULE_THREAD_RACE, "", INTS(A, 2) INTS(B, 32), THREADS(32)
         "B[tx] = T.call_extern('int32', 'atomicExch', A.data, tx) + A[`0|1`]", ON_DEVICE},
        // Any thread may be the last.
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(A, 8) INTS(B, 32),
         THREADS(32) ARRAY(S, "1", "int32", "shared")
         "if tx == 0:\n"
         "    S[0] = 0\n" SYNC
         "T.call_extern('int32', 'atomicExch', S.data, 31 - tx)\n" SYNC
         "B[tx] = A[S[0]` + 0| % 8`]", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_packed_nibbles) {
#define NIBBLES "A: T.Buffer((64,), 'int4'), B: T.Buffer((64,), 'int4')"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", NIBBLES,
         "for i in T.vectorized(8):\n"
         "    B[i] = A[i + `64|56`]"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, NIBBLES,
         "for i in T.vectorized(8):\n"
         "    B[i] = A[i + `3|8`]"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, NIBBLES,
         "for i in T.`serial|vectorized`(8):\n"
         "    B[i] = A[i]"},
    };
    EXPECT_VERDICTS(cases);
}

// More writes come first than a solver is asked about, and the free size rules out a run.
#define OTHER(n) "L[" #n "] = 0.0\n"
#define PIPELINE(first, ahead)                                                                     \
    "B = T.match_buffer(b, (n,), 'float32')\n" ARRAY(L, "16", "float32", "local")                  \
    OTHER(4) OTHER(5) OTHER(6) OTHER(7) OTHER(8) OTHER(9) OTHER(10) OTHER(11) OTHER(12) OTHER(13)  \
    OTHER(14) OTHER(15)                                                                            \
    "L[" first "] = 1.0\n"                                                                         \
    "for k in range(n):\n"                                                                         \
    "    B[k] = L[k % 2]\n"                                                                        \
    "    " ahead

Test(soundness, of_double_buffers) {
#define FREE_SIZE "n: T.int32, b: T.handle"
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FREE_SIZE, PIPELINE("`1|0`", "L[(k + 1) % 2] = 2.0")},
        {RULE_UNINITIALIZED_READ, UNPROVED, FREE_SIZE, PIPELINE("0", "L[(k + `0|1`) % 2] = 2.0")},
        {RULE_UNINITIALIZED_READ, UNPROVED, FREE_SIZE,
         PIPELINE("0", "if k + `2|1` < n:\n        L[(k + 1) % 2] = 2.0")},
        {RULE_UNINITIALIZED_READ, UNPROVED, FREE_SIZE,
         PIPELINE("0", "if `B[k] > 0.0|k >= 0`:\n        L[(k + 1) % 2] = 2.0")},
    };
    EXPECT_VERDICTS(cases);
}

// The size is free, so no run settles these.
#define SHUFFLED(call) "B[bx * 64 + tx] = A[T.cuda." call "]"
#define SIZED(size) "n: T.int32, " FLOATS(A, size) "b: T.handle"
#define BLOCKS                                                                                     \
    "B = T.match_buffer(b, (n * 64,), 'float32')\n"                                                \
    "bx = T.launch_thread('blockIdx.x', n)\n" THREADS(64)

Test(soundness, of_shuffled_indices) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "n=1 bx=0 tx=32", SIZED(36), BLOCKS
         SHUFFLED("__shfl_sync(" ALL ", tx, `4|35`, 32)"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "n=1 bx=0 tx=63", SIZED(61), BLOCKS
         SHUFFLED("__shfl_up_sync(" ALL ", tx, `2|3`, 32)"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "n=1 bx=0 tx=0", SIZED(61), BLOCKS
         SHUFFLED("__shfl_down_sync(" ALL ", tx, `2|3`, 8) - 3"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "n=1 bx=0 tx=0", SIZED(16), BLOCKS
         SHUFFLED("__shfl_xor_sync(" ALL ", tx, `16|8`, 32) - tx // 16 * 16"), ON_DEVICE},
        // A lane that the mask leaves out gives nothing certain.
        {RULE_OUT_OF_BOUNDS, UNPROVED, SIZED(64), BLOCKS
         SHUFFLED("__shfl_sync(T.uint32(`65535|4294967295`), tx, 20, 32)"), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on
