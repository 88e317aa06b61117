// PTX's copies, barriers and tensor cores, each with one fault and without it.
#include "tests/analyzer/check/soundness.h"
#include "tests/support/instructions.h"

#define ON_DEVICE .barriers = BARRIERS_EXPLICIT
#define PAIR FLOATS(A, 256) FLOATS(B, 256)
#define TILE ALLOC(S, 256, "float32", "shared")
#define REGISTERS ALLOC(R, 4, "float32", "local")

// clang-format off
Test(soundness, of_small_copies) {
#define COPY LAUNCH(32) TILE "T.ptx.cp_async(" AT("S[tx * 4]") ", " AT("A[tx * 4]") ", 16)\n"
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "", PAIR, COPY
         "`T.ptx.cp_async.wait_group(0)|T.ptx.cp_async_wait_all('async', 'wait_all', '')`\n"
         "B[tx] = S[tx * 4]", ON_DEVICE},
        {RULE_ASYNC_HAZARD, UNPROVED, PAIR, COPY NEW_MBARRIER(32)
         "T.ptx.`mbarrier.arrive|cp_async.mbarrier.arrive.noinc`(" MBARRIER ")\n" FIRST_PHASE
         "B[tx] = S[127 - tx]", ON_DEVICE},
        {RULE_DEADLOCK, UNPROVED, PAIR, COPY NEW_MBARRIER(32)
         "T.ptx.cp_async.mbarrier.arrive(" MBARRIER ")\n"
         "`|T.ptx.mbarrier.arrive(" MBARRIER ")\n`" FIRST_PHASE
         "B[tx] = S[127 - tx]", ON_DEVICE, .hard = true},
        // The phase may end before the copy has raised its count.
        {RULE_ASYNC_HAZARD, UNPROVED, PAIR, COPY NEW_MBARRIER(32)
         "`T.ptx.mbarrier.arrive(" MBARRIER ")\n|`T.ptx.cp_async.mbarrier.arrive(" MBARRIER ")\n"
         "`|T.ptx.mbarrier.arrive(" MBARRIER ")\n`" FIRST_PHASE
         "B[tx] = S[127 - tx]", ON_DEVICE},
        // A phase needs no arrival from a copy that never raised its count.
        {RULE_DEADLOCK, NULL, PAIR, LAUNCH(32) NEW_MBARRIER(32)
         "for k in range(2):\n"
         "    if k < 1:\n"
         "        T.ptx.cp_async.mbarrier.arrive(" MBARRIER ")\n"
         "    T.ptx.mbarrier.arrive(" MBARRIER ")\n"
         "    T.ptx.mbarrier.try_wait(" MBARRIER ", k)", ON_DEVICE},
        // A swizzled tile, whose address is a variable.
        {RULE_ASYNC_HAZARD, "", FLOATS(A, 512) FLOATS(B, 128), LAUNCH(128)
         ALLOC(S, 512, "float32", "shared") ALLOC(V, 1, "int32", "local")
         "V[0] = tx // 8 * 32 + (tx % 64 // 32 + tx % 8 // 4) % 2 * 16 + (tx % 32 // 16 + tx % 4 // 2) % 2 * 8"
         " + (tx % 16 // 8 + tx % `1|2`) % 2 * 4\n"
         "T.ptx.cp_async(" AT("S[V[0]]") ", " AT("A[tx * 4]") ", 16)\n"
         "T.ptx.cp_async_wait_all('async', 'wait_all', '')\n" BLOCK_BARRIER "B[tx] = S[V[0]]", ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "", PAIR, LAUNCH(32) TILE
         "T.tl.ptx_cp_async(" AT("S[tx * 4]") ", " AT("A[tx * `3|4`]") ", 2, tx < 9)\n"
         "T.ptx_wait_group(0)", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_barriers) {
#define SWAP(threads, between) LAUNCH(threads) TILE "S[tx] = A[tx]\n" between "B[tx] = S[" #threads " - 1 - tx]"
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", PAIR, SWAP(32, "`|T.cuda.warp_sync()\n`"), ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, SWAP(64, "T.cuda.`warp|cta`_sync()\n"), ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, SWAP(64, "T.`ptx.fence('sc', 'cta')|cuda.cluster_sync()`\n"), ON_DEVICE},
        {RULE_THREAD_RACE, UNPROVED, PAIR, SWAP(256, "`T.cuda.warpgroup_sync(1 + tx // 128)|T.ptx.bar.sync(1, 256)`\n"),
         ON_DEVICE},
        {RULE_DEADLOCK, "", PAIR,
         SWAP(32, NEW_MBARRIER(4) "T.ptx.mbarrier.arrive(" MBARRIER ", count=2, pred=tx < `1|2`)\n" FIRST_PHASE),
         ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, LAUNCH(64)
         "if T.ptx.elect_sync() != 0:\n"
         "    B[`0|tx // 32`] = A[tx]", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_matrix_rows) {
#define HALVES LAUNCH(32) ALLOC(S, 512, "float16", "shared") ALLOC(R, 2, "float16", "local")
    static const Case cases[] = {
        // Only the first 8 lanes name a row.
        {RULE_MISALIGNED_ACCESS, "", "", HALVES
         "for i in range(16):\n"
         "    S[tx * 16 + i] = T.float16(0)\n" BLOCK_BARRIER
         "T.tl.ptx_ldmatrix(0, 1, " AT("S[tx * 8 + tx // `7|8`]") ", R.data)", ON_DEVICE},
        // The lanes may meet in the call, so that the first one's arrival speaks for all.
        {RULE_THREAD_RACE, UNPROVED, "", LAUNCH(64) ALLOC(S, 64, "float16", "shared")
         ALLOC(R, 2, "float16", "local") "S[tx] = T.float16(0)\n" NEW_MBARRIER(`1|32`)
         "if tx < 32:\n"
         "    T.tl.ptx_ldmatrix(0, 1, " AT("S[tx % 8 * 8]") ", R.data)\n"
         "    T.ptx.mbarrier.arrive(" MBARRIER "`, pred=tx == 0|`)\n"
         "if tx == 32:\n"
         "    " FIRST_PHASE
         "    S[60] = T.float16(1)", ON_DEVICE, .because = "threads of one warp"},
        {RULE_OUT_OF_BOUNDS, "", "", HALVES
         "R[0] = T.float16(0)\nR[1] = T.float16(0)\n"
         "T.ptx.stmatrix(False, 1, '.b16', " AT("S[`456|448` + tx % 8 * 8]") ", R.data)", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_plain_loads) {
    static const Case cases[] = {
        {RULE_MISALIGNED_ACCESS, "", PAIR, LAUNCH(32) REGISTERS
         "T.ptx.ld(R.data, " AT("A[tx * `2|4`]") ", 0, 'uint32', 0, 'global', '', 'v4', 'u32', 0, 1, '', '', '')\n"
         "B[tx] = R[3]", ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, LAUNCH(32)
         "T.ptx.st_vec(" AT("B[tx // `2|1` * 2]") ", A[tx], A[tx], '', '', 'global', '', '', '', 'v2', 'f32', '')",
         ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_tensor_copies) {
#define LOADED(rows, bytes, to, wait) TENSOR_MAP("A", "32, " rows, "128", "32, 4", "3") LAUNCH(32) TILE \
    NEW_MBARRIER(1) "if tx == 0:\n    " EXPECT(bytes) "    " LOAD_BOX("S[" to "]", "0, 6") wait \
    "B[tx] = S[" to " + tx]"
#define STORED(fence, corner, after) TENSOR_MAP("B", "32, 8", "128", "32, 4", "3") \
    "bx = T.launch_thread('blockIdx.x', 2)\n" LAUNCH(128) TILE \
    "S[tx] = A[bx * 128 + tx]\n" fence BLOCK_BARRIER "if tx == 0:\n    " STORE_BOX("S[0]", corner) \
    "    T.ptx.cp_async.bulk.commit_group()\n" after "    T.ptx.cp_async.bulk.wait_group(0)\n"
#define FENCE "T.ptx.fence.proxy_async()\n"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", PAIR, LOADED("`9|8`", "512", "0", FIRST_PHASE), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", PAIR, LOADED("8", "512", "`160|128`", FIRST_PHASE), ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "", PAIR, LOADED("8", "512", "`16|32`", FIRST_PHASE), ON_DEVICE},
        {RULE_DEADLOCK, "", PAIR, LOADED("8", "`1024|512`", "0", FIRST_PHASE), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", PAIR, LOADED("8", "512", "0", "`|" FIRST_PHASE "`"), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", PAIR, STORED("`|" FENCE "`", "0, bx * 4", ""), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", PAIR, STORED(FENCE, "0, bx * 4", "    S[`0|128`] = 0.0\n"), ON_DEVICE},
        {RULE_THREAD_RACE, UNPROVED, PAIR, STORED(FENCE, "0, bx * `3|4`", ""), ON_DEVICE},
        {RULE_UNWRITTEN_OUTPUT, "", PAIR, STORED(FENCE, "0, bx * `5|4`", ""), ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "", PAIR, LAUNCH(1) TILE NEW_MBARRIER(1) EXPECT("`24|32`")
         "T.ptx.cp_async_bulk_g2s_cta(S.data, A.data, `24|32`, " MBARRIER ")\n" FIRST_PHASE, ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_wgmma) {
#define MULTIPLIED(before, b, keeps, after) LAUNCH(128) PLAIN_MATRICES("wgmma") REGISTERS before \
    SMALL_WGMMA(b, keeps) after "B[tx] = R[3]"
#define FENCED "T.ptx.wgmma.fence()\n"
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "", PAIR, MULTIPLIED(FENCED, "D[1]", "False", "`|" AWAIT_WGMMA "`"), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", PAIR,
         MULTIPLIED("for i in range(4):\n    R[i] = 0.0\n`|" FENCED "`", "D[1]", "True", AWAIT_WGMMA), ON_DEVICE},
        {RULE_UNINITIALIZED_READ, "", PAIR, MULTIPLIED(FENCED, "D[1]", "`True|False`", AWAIT_WGMMA), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", PAIR,
         MULTIPLIED(FENCED, "D[1] + T.uint64(`113|112`)", "False", AWAIT_WGMMA), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_tcgen05) {
#define ACCUMULATED(d, keeps, wait, column, before_release) LAUNCH(128) NEW_MBARRIER(1) \
    PLAIN_MATRICES("tcgen05") TENSOR_MEMORY REGISTERS INSTRUCTION("128", "16", "False") \
    "if tx == 0:\n    " TCGEN_MMA(d, "D[0]", "False", keeps) "    " TCGEN_COMMIT wait \
    LOAD_COLUMN(column) "B[tx] = R[0]\n" before_release \
    "if tx < 32:\n    T.ptx.tcgen05.dealloc(P[0], 32)"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", PAIR,
         ACCUMULATED("P[0] + T.uint32(`17|16`)", "0", FIRST_PHASE, "20", BLOCK_BARRIER), ON_DEVICE},
        {RULE_UNINITIALIZED_READ, "", PAIR, ACCUMULATED("P[0]", "`1|0`", FIRST_PHASE, "0", BLOCK_BARRIER), ON_DEVICE},
        {RULE_UNINITIALIZED_READ, "", PAIR, ACCUMULATED("P[0]", "0", FIRST_PHASE, "`16|15`", BLOCK_BARRIER), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", PAIR, ACCUMULATED("P[0]", "0", "`|" FIRST_PHASE "`", "0", BLOCK_BARRIER), ON_DEVICE},
        {RULE_ASYNC_HAZARD, UNPROVED, PAIR, ACCUMULATED("P[0]", "0", FIRST_PHASE, "0", "`|" BLOCK_BARRIER "`"), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_joined_descriptors) {
#define JOINED(constant, start) LAUNCH(128) NEW_MBARRIER(1) PLAIN_MATRICES("tcgen05") TENSOR_MEMORY \
    INSTRUCTION("128", "16", "False") "if tx == 0:\n    " \
    TCGEN_MMA("P[0]", "T.uint64(" constant ") | T.Cast('uint64', (T.cuda.cvta_generic_to_shared(" \
              AT("S[" start "]") ") & 0x3ffff) >> 4)", "False", "0") "    " TCGEN_COMMIT FIRST_PHASE
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", PAIR, JOINED("0x401000080000", "`8|0`"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", PAIR, JOINED("0x40`11|10`00080000", "0"), ON_DEVICE},
        // A base offset, no version, and bits of the start.
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, JOINED("0x`2|0`401000080000", "0"), ON_DEVICE, .because = "not modelled"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, JOINED("0x`0|4`01000080000", "0"), ON_DEVICE, .because = "not modelled"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, JOINED("0x40100008000`1|0`", "0"), ON_DEVICE, .because = "not modelled"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_descriptors_in_two_words) {
#define IN_WORDS(steps) LAUNCH(128) NEW_MBARRIER(1) PLAIN_MATRICES("tcgen05") TENSOR_MEMORY \
    INSTRUCTION("128", "16", "False") ALLOC(L, 1, "uint32", "local") ALLOC(H, 1, "uint32", "local") \
    ALLOC(E, 1, "uint64", "local") ALLOC(Q, 1, "uint32", "local") \
    "T.ptx.ld(Q[0], " AT("P[0]") ", 'volatile', 'shared', 'b32', '')\n" steps \
    "if tx == 0:\n    " TCGEN_MMA("Q[0]", "E[0]", "False", "0") "    " TCGEN_COMMIT FIRST_PHASE
#define REPACKED(word, offset, order) "T.ptx.mov_unpack_b32x2(L[0], H[0], D[0], 'b64', '')\n" \
    "T.ptx.add_int(" word "[0], " word "[0], " offset ", 'u32', '')\nT.ptx.mov_pack_b32x2(E[0], " order ", 'b64', '')\n"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", PAIR, IN_WORDS(REPACKED("L", "`1|0`", "L[0], H[0]")), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", PAIR, IN_WORDS("L[0] = T.Cast('uint32', D[0])\nH[0] = T.Cast('uint32', D[0] >> 32)\n"
         "E[0] = T.bitwise_or(T.Cast('uint64', H[0]) << 32, T.Cast('uint64', L[0] + T.uint32(`1|0`)))\n"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, IN_WORDS(REPACKED("`H|L`", "`1|0`", "L[0], H[0]")), ON_DEVICE, .because = "not modelled"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, IN_WORDS(REPACKED("L", "`65536|0`", "L[0], H[0]")), ON_DEVICE, .because = "not modelled"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, IN_WORDS(REPACKED("L", "0", "`H[0], L[0]|L[0], H[0]`")), ON_DEVICE, .because = "not modelled"},
    };
    EXPECT_VERDICTS(cases);
}

// The input steers, so only the text can say what the allocation has left in P.
Test(soundness, of_an_allocation_through_a_variable) {
#define ALLOCATED(address, column) LAUNCH(32) ALLOC(P, 2, "uint32", "shared") ALLOC(Q, 1, "uint32", "local") \
    ALLOC(W, 1, "uint32", "local") REGISTERS "P[1] = T.Cast('uint32', Ids[0])\n" \
    "Q[0] = T.cuda.cvta_generic_to_shared(" AT("P[0]") ") + " address "\n" \
    "T.ptx.tcgen05_alloc(Q[0], 32, 'alloc', 'b32', '')\n" BLOCK_BARRIER "T.ptx.ld(W[0], Q[0], 'shared', 'b32', '')\n" \
    "R[0] = 1.0\nif Ids[0] > 0:\n    T.ptx.tcgen05.st(W[0], R[0], shape='32x32b', num=1, col=" column ")"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(Ids, 1), ALLOCATED("T.uint32(0)", "`32|31`"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(Ids, 1), ALLOCATED("T.Cast('uint32', `tx // 31 * 4|0`)", "31"), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_loads_from_tensor_memory_without_a_wait) {
#define UNAWAITED(use) LAUNCH(128) TENSOR_MEMORY REGISTERS "R[0] = A[tx]\n" \
    "T.ptx.tcgen05.st(P[0], R[0], shape='32x32b', num=1)\nT.ptx.tcgen05.wait.st()\n" \
    "T.ptx.tcgen05_ld(R[0], P[0], 'ld', 'sync', 'aligned', '32x32b', 'x1', '', 'b32', '')\n" use \
    "if tx < 32:\n    T.ptx.tcgen05.dealloc(P[0], 32)"
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "", PAIR, UNAWAITED("R[1] = R[0] * 2\n`" BLOCK_BARRIER "|`B[tx] = R[1]\n" BLOCK_BARRIER), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", PAIR, UNAWAITED(ALLOC(W, 1, "uint64", "local") "at = T.bind(tx)\nR[1] = A[tx]\n"
         "T.ptx.mov(W[0], T.cuda.make_float2(R[1], R[`1|0`]), 'b64', '')\nB[at] = T.Cast('float32', W[0])\n" BLOCK_BARRIER), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", PAIR, UNAWAITED("R[1] = R[0]\nR[`1|2`] = A[tx]\nB[tx] = R[1]\n" BLOCK_BARRIER), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_a_single_try) {
#define TRY(flag, parity) "T.ptx.mbarrier_try_wait_parity_no_hint(" flag ", " MBARRIER ", " parity \
    ", 'try_wait', 'parity', 'shared', 'b64', '')\n"
#define TRIED(arrivals, between, retry) LAUNCH(64) ALLOC(S, 64, "float32", "shared") NEW_MBARRIER(arrivals) \
    ALLOC(F, 1, "uint32", "local") ALLOC(Q, 1, "int32", "local") "Q[0] = 0\nS[tx] = A[tx]\n" \
    "T.ptx.mbarrier.arrive(" MBARRIER ")\n" TRY("F[0]", "Q[0]") between retry "B[tx] = S[63 - tx]"
#define RETRY(parity) "if F[0] == 0:\n    T.cuda.mbarrier_wait(" MBARRIER ", " parity ")\n"
#define NOT_FOLLOWED ON_DEVICE, .because = "not modelled"
    static const Case cases[] = {
        {RULE_DEADLOCK, "", PAIR, TRIED(`65|64`, "", RETRY("Q[0]")), ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, TRIED(64, "", "`|" RETRY("Q[0]") "`"), ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, TRIED(64, "", "`|while F[0] == 0:\n    " TRY("F[0]", "Q[0]") "`"), ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, TRIED(64, "`F[0] = T.uint32(1)\n|`", "if F[0] == 0:\n    " ALLOC(G, 1, "uint32", "local")
         "    G[0] = T.uint32(0)\n    while G[0] == 0:\n        " TRY("G[0]", "Q[0]")), ON_DEVICE},
        // Each of these would be proved if the try were taken to fail.
        {RULE_THREAD_RACE, UNPROVED, PAIR, TRIED(64, "", RETRY("`0|Q[0]`")), NOT_FOLLOWED},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TRIED(64, "`Q[0] = Q[0] * 2\n|`", RETRY("Q[0]")), NOT_FOLLOWED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TRIED(64, "`B[tx + F[0] * 999] = A[0]\n|`", RETRY("Q[0]")), NOT_FOLLOWED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TRIED(64, "", RETRY("Q[0]") "`else:\n    B[999] = A[0]\n|`"), NOT_FOLLOWED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TRIED(64, "", RETRY("Q[0]") "`B[tx + F[0] * 999] = A[0]\n|`"), NOT_FOLLOWED},
    };
    EXPECT_VERDICTS(cases);
}

// The size keeps a run from proving it.
Test(soundness, of_a_stage_that_goes_on_across_while_loops) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR SCALAR(n), LAUNCH(1) ALLOC(S, 3, "float32", "shared")
         ALLOC(I, 1, "int32", "local") ALLOC(J, 1, "int32", "local") ALLOC(Q, 1, "int32", "local")
         "Q[0] = 0\nI[0] = 0\nwhile I[0] < n:\n    J[0] = 0\n    while J[0] < 4:\n"
         "        T.ptx.cp_async(" AT("S[Q[0]]") ", " AT("A[0]") ", 4)\n"
         "        T.ptx.cp_async.commit_group()\n        T.ptx.cp_async.wait_group(0)\n"
         "        Q[0] = Q[0] + 1\n        if Q[0] == `4|3`:\n            Q[0] = 0\n"
         "        J[0] = J[0] + 1\n    I[0] = I[0] + 1", ON_DEVICE, .hard = true},
    };
    EXPECT_VERDICTS(cases);
    Verdicts verdicts = case_verdicts(&cases[0], false);
    VEC_EACH (unknown, verdicts.unknowns)
        cr_expect_neq(unknown->rule, RULE_OUT_OF_BOUNDS, "%s", unknown->reason);
}

Test(soundness, of_barriers_that_count) {
#define VOTERS LAUNCH(64) ALLOC(S, 64, "float32", "shared") ALLOC(V, 1, "int32", "local") "S[tx] = A[tx]\n"
#define ANY_POSITIVE "V[0] = T.cuda.syncthreads_or(T.Cast('int32', A[tx] > 0))\n"
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", PAIR, VOTERS "`|" ANY_POSITIVE "`B[tx] = S[63 - tx]", ON_DEVICE},
        {RULE_DIVERGENT_BARRIER, "", PAIR, VOTERS "if tx < `40|64`:\n    " ANY_POSITIVE, ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, VOTERS ANY_POSITIVE "B[tx] = A[V[0] * `256|255`]", ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", PAIR, VOTERS "V[0] = T.tl.syncthreads_count(tx % 2)\nB[tx] = S[V[0] + `32|31`]", ON_DEVICE},
        {RULE_THREAD_RACE, UNPROVED, PAIR, VOTERS "T.ptx.bar_red_pred_count(V[0], `1 + tx // 32, 32|1, 64`, tx < 3, 'red', 'or', 'pred', 'p3')\n"
         "B[tx] = S[tx ^ 32]", NOT_FOLLOWED},
        {RULE_THREAD_RACE, UNPROVED, PAIR, VOTERS "`if tx < 32:\n    T.thread_return()\n|`" ANY_POSITIVE, NOT_FOLLOWED},
        {RULE_THREAD_RACE, NULL, PAIR, VOTERS ANY_POSITIVE "if V[0] != 0:\n    " BLOCK_BARRIER "    B[tx] = S[0]", ON_DEVICE, .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_scaled_products) {
#define SCALED(instruction, factors) LAUNCH(128) NEW_MBARRIER(1) PLAIN_MATRICES("tcgen05") TENSOR_MEMORY REGISTERS \
    "for i in range(4):\n    R[i] = A[tx]\n" \
    "T.ptx.tcgen05.st(P[0], R[0], R[1], R[2], R[3], shape='32x32b', num=4, col=16)\n" \
    "T.ptx.tcgen05.wait.st()\n" BLOCK_BARRIER "if tx == 0:\n" \
    "    T.ptx.tcgen05_mma_block_scale_ss(P[0], D[0], D[1], T.uint32(" instruction "), P[0] + T.uint32(" factors \
    "), P[0] + T.uint32(19), 0, 'mma', 'cta_group::1', 'kind::mxf8f6f4', 'block_scale', 'scale_vec::1X', 'p6')\n" \
    "    " TCGEN_COMMIT FIRST_PHASE LOAD_COLUMN("0") "B[tx] = R[0]"
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, "", PAIR, SCALED("0x08840000", "`17|16`"), ON_DEVICE},
        // Elements of 4 bits, and another format of the factors.
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, SCALED("0x08840`28|00`0", "16"), NOT_FOLLOWED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, SCALED("0x08`0|8`40000", "16"), NOT_FOLLOWED},
    };
    EXPECT_VERDICTS(cases);
}

// The inputs steer, so no run can prove the correct kernels.
Test(soundness, of_loads_from_tables) {
#define LOOKED_UP(cell) LAUNCH(4) ALLOC(I, 1, "int32", "local") ALLOC(W, 1, "uint32", "local") REGISTERS "I[0] = tx\n" \
    "T.ptx.ld(W[0], " AT("Ids[I[0]]") ", 'global', 'b32', '')\nI[0] = T.reinterpret('int32', W[0])\n" \
    "T.ptx.ld(R[0], " AT(cell) ", 'global', 'f32', '')\nB[tx] = R[0]"
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "", INTS(Ids, 4) FLOATS(A, 8) FLOATS(B, 4), LOOKED_UP("A[I[0]]"), ON_DEVICE,
         .assumption = "all(0 <= Ids[i] < `9|8` for i in range(4))"},
        {RULE_UNCHECKED_INPUT, "", INTS(Ids, 4) MATRIX(A, 2, 4) FLOATS(B, 4), LOOKED_UP("A[0, I[0]]"), ON_DEVICE,
         .assumption = "all(0 <= Ids[i] < `9|8` for i in range(4))"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(Ids, 4) MATRIX(A, 3, 4) FLOATS(B, 4), LOOKED_UP("A[`1|0`, I[0]]"), ON_DEVICE,
         .assumption = "all(0 <= Ids[i] < 8 for i in range(4))"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_strong_stores) {
#define RELEASED(cell, after) LAUNCH(64) ALLOC(S, 64, "float32", "shared") REGISTERS "R[0] = A[tx]\n" \
    "T.ptx.st(" AT(cell) ", R[0], 'release', 'gpu', 'f32', '')\n" after
#define ACQUIRE(cell) "T.ptx.ld(R[1], " AT(cell) ", 'acquire', 'gpu', 'f32', '')\n"
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", PAIR, RELEASED("S[0]", "`|" BLOCK_BARRIER "`B[tx] = S[0]"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, "", PAIR, RELEASED("B[tx + `193|192`]", ACQUIRE("A[0]") "R[2] = B[0]"), ON_DEVICE},
        {RULE_THREAD_RACE, UNPROVED, PAIR, RELEASED("B[tx]", ACQUIRE("`B|A`[0]") "R[2] = B[64]"), NOT_FOLLOWED},
        {RULE_THREAD_RACE, UNPROVED, PAIR, RELEASED("S[tx]", "R[1] = 0.0\n`while|if` R[1] == 0.0:\n    " ACQUIRE("A[0]")),
         NOT_FOLLOWED},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_strong_loads) {
#define STRONGLY(before, word) LAUNCH(64) ALLOC(S, 64, "float32", "shared") REGISTERS "S[tx] = A[tx]\n" before \
    "T.ptx.ld(R[0], " AT("S[63 - tx]") ", '" word "', 'shared', 'f32', '')\nB[tx] = R[0]"
    static const Case cases[] = {
        {RULE_THREAD_RACE, "", PAIR, STRONGLY("`|" BLOCK_BARRIER "`", "volatile"), ON_DEVICE},
        {RULE_THREAD_RACE, "", PAIR, STRONGLY("`|" BLOCK_BARRIER "`", "acquire', 'cta"), ON_DEVICE},
        {RULE_THREAD_RACE, UNPROVED, PAIR, STRONGLY(BLOCK_BARRIER "`T.cuda.atomic_add(" AT("S[0]") ", 1.0)\n|`",
                                                    "relaxed', 'cta"), NOT_FOLLOWED},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_what_the_hardware_demands) {
#define DOUBTED(reason) ON_DEVICE, .because = reason
#define KEPT(row, column) LAUNCH(128) TENSOR_MEMORY REGISTERS "R[0] = A[tx]\n" \
    "T.ptx.tcgen05.st(P[0], R[0], shape='32x32b', num=1, row=" row ", col=" column ")\nT.ptx.tcgen05.wait.st()"
#define BY_SOME(call) LAUNCH(128) "if tx < `1|128`:\n    T.ptx." call "\nB[tx] = A[tx]"
#define SENT(stride, corner) TENSOR_MAP("B", "32, 4", stride, "32, 4", "0") LAUNCH(128) TILE "S[tx] = A[tx]\n" \
    FENCE BLOCK_BARRIER "if tx == 0:\n    " STORE_BOX("S[0]", corner) AWAIT_STORES
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, KEPT("0", "tx // `16|32`"), DOUBTED("one address")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, KEPT("`96 - |`tx // 32 * 32", "0"), DOUBTED("own quarter")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR,
         MULTIPLIED(FENCED, "D[1] + T.Cast('uint64', tx // `32|128`)", "False", AWAIT_WGMMA), DOUBTED("same descriptors")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, SENT("128", "0, `-1|1`"), DOUBTED("negative coordinate")},
        // No square is twice another, which the solvers can't show.
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR SCALAR(n) SCALAR(m) MATRIX(C, n, m),
         SENT("128", "0, `T.Select(n * n == m * m * 2, -1, 0)|0`"), DOUBTED("negative coordinate")},
        {RULE_THREAD_RACE, UNPROVED, PAIR, SENT("`112|128`", "0, 0"), DOUBTED("do not overlap")},
        {RULE_DIVERGENT_BARRIER, UNPROVED, PAIR, BY_SOME("wgmma.fence()"), DOUBTED("whole warp")},
        {RULE_DIVERGENT_BARRIER, UNPROVED, PAIR, BY_SOME("wgmma.commit_group()"), DOUBTED("whole warp")},
        {RULE_DIVERGENT_BARRIER, UNPROVED, PAIR, BY_SOME("setmaxnreg(False, 40)"), DOUBTED("whole warp")},
        {RULE_DIVERGENT_BARRIER, UNPROVED, PAIR, BY_SOME("tcgen05.relinquish_alloc_permit()"), DOUBTED("whole warp")},
        {RULE_MISALIGNED_ACCESS, "", PAIR, LAUNCH(128) "T.ptx.cp_async_bulk_prefetch(T.address_of(A[`1|4`]), 4096, '')", ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "", PAIR, LAUNCH(128) "T.ptx.cp_async_bulk_prefetch(T.address_of(A[0]), `8|16`, '')", ON_DEVICE},
        // Releases differ on a predicate that is neither 0 nor 1.
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, LAUNCH(32) TILE
         "T.ptx_cp_async('float32', S.data, tx * 4, A.data, tx * 16, 16, `tx // 8 + 1|tx < 8`)\nT.ptx_wait_group(0)", NOT_FOLLOWED},
    };
    EXPECT_VERDICTS(cases);
}

// Q[0] gets the address of a cell in the block of that rank.
#define IN_CLUSTER(blocks, threads) "rank = T.launch_thread('clusterCtaIdx.x', " #blocks ")\n" \
    "bx = T.launch_thread('blockIdx.x', " #blocks ")\n" LAUNCH(threads) ALLOC(Q, 1, "uint32", "local")
#define CLUSTER_BARRIER "T.cuda.cluster_sync()\n"
#define MAPPED(cell, rank) "T.ptx.mapa_u32(Q[0], T.cuda.cvta_generic_to_shared(" AT(cell) "), " rank \
    ", 'shared::cluster', 'u32', '')\n"

Test(soundness, of_addresses_in_other_blocks) {
#define PAID(blocks, group, rank, bytes) TENSOR_MAP("A", "32, 8", "128", "32, 1", "0") IN_CLUSTER(blocks, 1) TILE \
    NEW_MBARRIER(1) CLUSTER_BARRIER MAPPED("M[0]", rank) \
    "T.ptx.cp_async_bulk_tensor_g2s_cluster(" AT("S[0]") ", " AT("map") ", 0, 0, Q[0], '2d', " group ", '')\n" \
    EXPECT(bytes) FIRST_PHASE CLUSTER_BARRIER "B[bx] = S[0]"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, PAID(2, "`''|'cta_group::2'`", "1 - rank", "128"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, PAID(4, "'cta_group::2'", "rank ^ `2|1`", "128"), ON_DEVICE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, IN_CLUSTER(2, 1) NEW_MBARRIER(1) CLUSTER_BARRIER MAPPED("M[0]", "1 - rank")
         "T.ptx.mbarrier_arrive_nocount(Q[0], 'arrive', 'shared::`cta|cluster`', 'b64', '')\n" FIRST_PHASE CLUSTER_BARRIER,
         DOUBTED("own block")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, IN_CLUSTER(2, 1) TILE CLUSTER_BARRIER MAPPED("S[0]", "`1 - |`rank")
         "T.ptx.st_bulk(Q[0], 16, 'weak', 'shared::cta', '')\n" CLUSTER_BARRIER "B[bx] = S[3]", DOUBTED("own block")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, IN_CLUSTER(2, 1) TILE NEW_MBARRIER(1) CLUSTER_BARRIER EXPECT("16")
         "if rank == 0:\n    T.ptx.cp_async_bulk_g2s_cluster(S.data, A.data, 16, " MBARRIER
         ", multicast=True, cta_mask=`7|3` + bx)\n" FIRST_PHASE CLUSTER_BARRIER, DOUBTED("only blocks of its cluster")},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_updates_that_are_not_atomic_with_each_other) {
#define STRONG(address, words) "T.ptx.st(" address ", T.float32(bx), 'relaxed', " words ", 'f32', '')\n"
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, PAIR, IN_CLUSTER(2, 1) STRONG(AT("B[0]"), "'`cta|gpu`', 'global'"), NOT_FOLLOWED},
        {RULE_THREAD_RACE, UNPROVED, PAIR, IN_CLUSTER(2, 1) TILE CLUSTER_BARRIER MAPPED("S[0]", "1 - rank")
         STRONG(AT("S[0]"), "'`cta|cluster`', 'shared'") STRONG("Q[0]", "'cluster', 'shared::cluster'") CLUSTER_BARRIER,
         NOT_FOLLOWED},
        {RULE_THREAD_RACE, UNPROVED, PAIR, IN_CLUSTER(2, 1) TILE "S[0] = A[0]\n" CLUSTER_BARRIER MAPPED("S[0]", "1 - rank")
         "T.ptx.red(" AT("S[0]") ", A[0], 'relaxed', '`cta|cluster`', 'shared', 'add', 'f32', '')\n"
         "T.ptx.red(Q[0], A[0], 'relaxed', 'cluster', 'shared::cluster', 'add', 'f32', '')\n" CLUSTER_BARRIER, NOT_FOLLOWED},
        {RULE_THREAD_RACE, UNPROVED, PAIR, IN_CLUSTER(2, 1) STRONG(AT("B[`1|2`]"), "'gpu', 'global'")
         "T.ptx.st(" AT("B[0]") ", T.uint64(1), 'relaxed', 'gpu', 'global', 'b64', '')", DOUBTED("two widths")},
        {RULE_ASYNC_HAZARD, UNPROVED, PAIR, IN_CLUSTER(1, 1) TILE "for i in range(4):\n    S[i] = A[i]\n" FENCE
         "T.ptx.cp_reduce_async_bulk_s2g(" AT("B[0]") ", " AT("S[0]") ", 16, 'add', 'f32', '')\n"
         STRONG(AT("B[`3|4`]"), "'gpu', 'global'") AWAIT_STORES, DOUBTED("bulk reduction")},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_places_in_tensor_memory) {
#define TWO_ALLOCATIONS(second) LAUNCH(128) ALLOC(P, 2, "uint32", "shared") REGISTERS "R[0] = A[tx]\n" \
    "if tx < 32:\n    T.ptx.tcgen05.alloc(" AT("P[0]") ", 32)\n" second "    T.ptx.tcgen05.alloc(" AT("P[1]") ", 32)\n" BLOCK_BARRIER
#define PUT(row, column) "T.ptx.tcgen05.st(P[0], R[0], shape='32x32b', num=1, row=" row ", col=" column ")\n"
#define FREED BLOCK_BARRIER "if tx < 32:\n    T.ptx.tcgen05.dealloc(P[0], 32)\n" BLOCK_BARRIER
#define OF_64_ROWS(d) LAUNCH(128) NEW_MBARRIER(1) PLAIN_MATRICES("tcgen05") TENSOR_MEMORY INSTRUCTION("64", "16", "False") \
    "if tx == 0:\n    " TCGEN_MMA(d, "D[0]", "False", "0") "    " TCGEN_COMMIT FIRST_PHASE
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TWO_ALLOCATIONS("") PUT("0", "`32|31`"), DOUBTED("within its allocation")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TWO_ALLOCATIONS("`else|if tx < 32`:\n") PUT("0", "0"), NOT_FOLLOWED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, LAUNCH(128) TENSOR_MEMORY REGISTERS "R[0] = A[tx]\n`" FREED "|`"
         PUT("0", "0") "T.ptx.tcgen05.wait.st()\n`|" FREED "`", NOT_FOLLOWED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, LAUNCH(32) TENSOR_MEMORY REGISTERS "R[0] = A[tx]\n" PUT("`16|0`", "0"),
         DOUBTED("own quarter")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, OF_64_ROWS("P[0] + T.uint32(`8|16` * 65536)"), DOUBTED("lane 16")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, SCALED("0x088`6|4`0000", "16"), DOUBTED("apart from its accumulator")},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_shared_memory_that_may_have_been_written) {
    static const Case cases[] = {
        // Of each word only the factor that is used.
        {RULE_UNINITIALIZED_READ, "", PAIR, LAUNCH(128) NEW_MBARRIER(1) ALLOC(F, 512, "uint8", "shared")
         "F[tx * 4`+ 1|`] = T.uint8(127)\n" PLAIN_MATRICES("tcgen05") TENSOR_MEMORY REGISTERS ALLOC(E, 1, "uint64", "local")
         "if tx == 0:\n    T.ptx.tcgen05.encode_matrix_descriptor(" AT("E[0]") ", " AT("F[0]") ", 8, 8, 0)\n"
         "    T.ptx.tcgen05_cp(P[0] + T.uint32(16), E[0], 'cp', '32x128b', 'warpx4', '')\n"
         "    T.ptx.tcgen05_mma_block_scale_ss(P[0], D[0], D[1], T.uint32(0x08840000), P[0] + T.uint32(16),"
         " P[0] + T.uint32(16), 0, 'mma', 'kind::mxf8f6f4', 'block_scale', 'scale_vec::1X', 'p6')\n"
         "    " TCGEN_COMMIT FIRST_PHASE LOAD_COLUMN("0") "B[tx] = R[0]", ON_DEVICE},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR, LAUNCH(1) TILE
         "T.ptx.st_bulk(T.cuda.cvta_generic_to_shared(" AT("S[0]") "), 16, '`other|weak`', 'shared::cta', '')\nB[0] = S[0]",
         NOT_FOLLOWED},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_misaligned_rows_of_wmma) {
#define FETCHED(start, stride) LAUNCH(32) ALLOC(F, 256, "float32", "wmma.accumulator") \
    "T.tvm_load_matrix_sync(F.data, 16, 16, 16, 0, " AT("A[" start "]") ", " stride ", 'row_major')"
    static const Case cases[] = {
        {RULE_MISALIGNED_ACCESS, UNPROVED, FLOATS(A, 512), FETCHED("`1|8`", "16"), NOT_FOLLOWED},
        {RULE_MISALIGNED_ACCESS, UNPROVED, FLOATS(A, 512), FETCHED("0", "`17|24`"), NOT_FOLLOWED},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_operands_that_are_found_in_the_text) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, "", PAIR, LAUNCH(128) NEW_MBARRIER(1) PLAIN_MATRICES("tcgen05") TENSOR_MEMORY
         ALLOC(I, 1, "uint32", "local") "if tx == `32|0`:\n    I[0] = T.uint32(0x08040010)\n"
         "if tx == 0:\n    " TCGEN_MMA("P[0]", "D[0]", "False", "0") "    " TCGEN_COMMIT FIRST_PHASE, ON_DEVICE},
        {RULE_UNINITIALIZED_READ, "", PAIR, LAUNCH(128) TENSOR_MEMORY REGISTERS ALLOC(Q, 1, "uint32", "local")
         "if tx < `32|128`:\n    Q[0] = P[0]\nR[0] = A[tx]\n"
         "T.ptx.tcgen05.st(Q[0], R[0], shape='32x32b', num=1)\nT.ptx.tcgen05.wait.st()", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_registers_in_memory) {
#define HALF_ROWS LAUNCH(32) ALLOC(S, 512, "float16", "shared") REGISTERS \
    "for i in range(16):\n    S[i * 32 + tx] = T.float16(0)\n" BLOCK_BARRIER
    static const Case cases[] = {
        {RULE_MISALIGNED_ACCESS, "", PAIR, HALF_ROWS "T.mma_fill('float32', 4, R.data, 0)\n"
         "T.ptx_mma('float32', 'm16n8k16', 'row', 'col', 'fp16', 'fp16', 'fp32', S.data, tx * 8 + `1|2`, S.data, 0, "
         "R.data, 0, False)", ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "", PAIR, HALF_ROWS
         "T.ptx.ldmatrix(False, 1, '.b16', " AT("S[tx * 8]") ", " AT("S[`257|256` + tx * 2]") ")", ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "", PAIR, HALF_ROWS
         "T.ptx.ld(" AT("S[tx * 4 + `1|2`]") ", " AT("A[tx * 2]") ", 0, 'uint32', 0, 'global', '', 'v2', 'u32', 0, 1, '', '', '')", ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "", PAIR, HALF_ROWS "T.ptx.tcgen05.alloc(" AT("S[`1|2`]") ", 32)", ON_DEVICE, .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_a_result_that_a_predicate_skips) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, "", PAIR, LAUNCH(32) REGISTERS "R[0] = 0.0\n"
         "T.ptx.ld(R[0], " AT("A[tx]") ", tx < 9, 'global', 'f32', 'pred`|,keep`')\nB[tx] = R[0]", ON_DEVICE},
        {RULE_UNINITIALIZED_READ, "", PAIR, LAUNCH(32) REGISTERS
         "T.ptx.ld(R[0], " AT("A[tx]") ", tx < 9, 'global', 'f32', 'pred')\nif tx < `10|9`:\n    B[tx] = R[0]", ON_DEVICE},
        // The size keeps a run from proving it.
        {RULE_UNINITIALIZED_READ, NULL, "a: T.handle", "n = T.int32()\nA = T.match_buffer(a, (n,), 'float32')\n" LAUNCH(32) REGISTERS
         "T.ptx.ld(R[0], " AT("A[tx]") ", tx < n, 'global', 'f32', 'pred')\nif tx < n:\n    A[tx] = R[0] * 2.0", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on
