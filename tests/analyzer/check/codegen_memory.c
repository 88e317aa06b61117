// How much storage generated code has, how it addresses it, and for how long.
#include "tests/analyzer/check/codegen.h"

// clang-format off
#define NIBBLES ARRAY(A, "32", int4) ARRAY(B, "32", int4)
#define PART_OF_A_BYTE .because = "part of a byte"

Test(codegen_memory, back_ends_disagree_on_part_of_a_byte) {
    static const Case cases[] = {
        {RULE_PARALLEL_RACE, UNPROVED, ARRAY(A, "32", `int4|int8`) ARRAY(B, "32", `int4|int8`),
         "for i in T.parallel(32):\n    B[i] = A[i]", PART_OF_A_BYTE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, NIBBLES, "B[T.Ramp(`4|8`, 1, 8)] = A[T.Ramp(0, 1, 8)]", PART_OF_A_BYTE},
        {RULE_OUT_OF_BOUNDS, UNPROVED, NIBBLES,
         TARGET("`llvm|cuda`") "B[T.Ramp(8, 1, 8)] = A[T.Ramp(0, 1, 8)]", PART_OF_A_BYTE},
        {RULE_THREAD_RACE, NULL, FLOATS(A, 32) ARRAY(B, "32", bool), THREADS("32") "B[tx] = A[tx] > 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

#define SCRATCH(layout) "W = T.alloc_buffer((4, 8), 'float32', " layout ")\n"
#define COPY(rows) "for i, j in T.grid(" rows ", 8):\n    W[i, j] = A[i, j]\n    A[i, j] = W[i, j] + 1.0"

Test(codegen_memory, an_allocation_has_room_for_its_shape_alone) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "i=3 j=6", MATRIX(A, 4, 8), SCRATCH("elem_offset=2") COPY("`4|3`"), .is_tirx = true},
        {RULE_OUT_OF_BOUNDS, UNPROVED, MATRIX(A, 4, 8), SCRATCH("strides=(`1, 4|10, 1`)") COPY("4"),
         .because = "different sizes"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, MATRIX(A, 4, 8), SCRATCH("strides=(10, 1)`, elem_offset=2|`") COPY("4"),
         .because = "different sizes"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         SCRATCH("`strides=(10, 1)|scope='global'`") "V = T.decl_buffer((32,), 'float32', data=W.data)\nV[31] = A[0]",
         .because = "drop the padding"},
    };
    EXPECT_VERDICTS(cases);
}

#define POOL(extent, bytes)                                                                        \
    "    P = T.alloc_buffer((" extent ",), 'float32', scope='shared.dyn')\n"                       \
    "    with T.attr(0, 'tirx.dyn_smem_bytes', " bytes "):\n"                                      \
    "        P[tx] = A[tx]\n"
#define KERNEL "with T.launch_thread('threadIdx.x', 64) as tx:\n"

Test(codegen_memory, dynamic_shared_memory_has_the_stated_bytes) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "tx=32", FLOATS(A, 64), KERNEL POOL("64", "`128|256`")},
        {RULE_OUT_OF_BOUNDS, "tx=63", FLOATS(A, 64), KERNEL POOL("0", "`252|256`")},
        // Each kernel has its own.
        {RULE_OUT_OF_BOUNDS, "tx=32", FLOATS(A, 64), KERNEL POOL("0", "`128|256`") KERNEL POOL("0", "256")},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64),
         THREADS("64") "P = T.alloc_buffer((`0|64`,), 'float32', scope='shared.dyn')\nP[tx] = A[tx]"},
    };
    EXPECT_VERDICTS(cases);
}

#define DEVICE_KERNEL                                                                              \
    .helper = "def helper():\n"                                                                    \
              "    T.func_attr({'calling_conv': 2, 'tirx.kernel_launch_params':\n"                 \
              "                 ['threadIdx.x', 'tirx.use_dyn_shared_memory']})\n"                 \
              "    P = T.alloc_buffer((32,), 'int32', scope='shared.dyn')\n"                       \
              "    " THREADS("32") "    P[tx] = tx"

Test(codegen_memory, a_kernel_gets_the_threads_and_bytes_that_its_host_asks_for) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, "", "T.call_packed('helper', `64|32`, 128)", DEVICE_KERNEL,
         .because = "other extents"},
        {RULE_OUT_OF_BOUNDS, "tx=31", "", "T.call_packed('helper', 32, `124|128`)", DEVICE_KERNEL},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, a_vector_may_run_on_into_the_next_row) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", MATRIX(A, 4, 4) FLOATS(B, 8), "B[0:8] = A.vload([2, `1|0`], 'float32x8')"},
        {RULE_OUT_OF_BOUNDS, "", MATRIX(A, 4, 4) FLOATS(B, 8), "B[0:8] = A.vload([0, `4|3`], 'float32x8')"},
        {RULE_OUT_OF_BOUNDS, "", "a: T.handle, " FLOATS(B, 8),
         "A = T.match_buffer(a, (4, 4), 'float32'`, strides=(5, 1)|`)\nB[0:8] = A.vload([0, 0], 'float32x8')"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, the_address_just_past_the_end_may_be_formed) {
    static const Case cases[] = {
        // What the callee does with it is not known.
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 8),
         "T.call_extern('int32', 'sort', T.address_of(A[0]), T.address_of(A[`9|8`]))", .hard = true},
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 8), ATOMIC_ADD("T.address_of(A[`8|7`])", "1.0")},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, a_store_of_a_cell_to_itself_is_unknown_beside_a_change) {
    static const Case cases[] = {
        {RULE_PARALLEL_RACE, "", FLOATS(A, 8) FLOATS(B, 8),
         "for i in T.parallel(8):\n    A[0] = A[`i|0`]\n    B[i] = A[i]"},
        {RULE_PARALLEL_RACE, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         "for i in T.parallel(8):\n    A[0] = A[0]\n    `A|B`[i] = B[i] + 1.0",
         .because = "TVM may remove a store of a cell to itself"},
    };
    EXPECT_VERDICTS(cases);
}

#define WORKSPACE                                                                                  \
    "p = T.bind(T.TVMBackendAllocWorkspace(1, 0, T.uint64(32), 2, 32))\n"                          \
    "W = T.decl_buffer((8,), 'float32', data=p)\n"
#define FREE(pointer) "T.TVMBackendFreeWorkspace(1, 0, " pointer ")\n"

Test(codegen_memory, a_release_ends_every_way_to_its_storage) {
    static const Case cases[] = {
        {RULE_USE_AFTER_FREE, "", FLOATS(A, 8), WORKSPACE "`" FREE("p") "|`W[0] = A[0]\n`|" FREE("p") "`"},
        {RULE_USE_AFTER_FREE, "", FLOATS(A, 8),
         WORKSPACE "q = T.bind(p)\n`" FREE("q") "|`W[0] = A[0]\n`|" FREE("q") "`"},
        {RULE_USE_AFTER_FREE, "", FLOATS(A, 8),
         WORKSPACE "q = T.bind(T.address_of(W[4]))\nV = T.decl_buffer((4,), 'float32', data=q)\n"
         "`" FREE("p") "|`V[0] = A[0]\n`|" FREE("p") "`"},
        {RULE_USE_AFTER_FREE, "", FLOATS(A, 8), WORKSPACE "W[0] = A[0]\n" FREE("p") "`" FREE("p") "|`"},
        {RULE_USE_AFTER_FREE, "i=1", FLOATS(A, 8),
         WORKSPACE "for i in range(4):\n    W[i] = A[i]\n`    |`" FREE("p")},
        // In which rounds a guard lets a release through is not followed.
        {RULE_USE_AFTER_FREE, UNPROVED, FLOATS(A, 8),
         WORKSPACE "for i in range(4):\n    W[i] = A[i]\n    if i == `2|3`:\n        " FREE("p"),
         .hard = true},
        // Each round has a new one.
        {RULE_USE_AFTER_FREE, NULL, FLOATS(A, 8),
         "for i in range(4):\n"
         "    p = T.bind(T.TVMBackendAllocWorkspace(1, 0, T.uint64(32), 2, 32))\n"
         "    W = T.decl_buffer((8,), 'float32', data=p)\n"
         "    W[i] = A[i]\n    " FREE("p")},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, back_ends_disagree_on_some_sizes) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, "A: T.Buffer((4,), 'float32x`3|4`')",
         "for i in range(4):\n    A[i] = T.Broadcast(T.float32(0), `3|4`)", .because = "different sizes"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, ARRAY(A, "4", bool) FLOATS(X, 4),
         TARGET("cuda") THREADS("1") "for i in T.`vectorized|serial`(4):\n    A[i] = X[i] > 0.0",
         .because = "different sizes"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 1),
         "W = T.alloc_buffer((65536, `65536|256`), 'float32')\nW[0, 0] = 1.0\nB[0] = W[0, 0]",
         .because = "may overflow int32"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, an_address_alone_is_no_error_and_a_returned_value_is_a_use) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in range(`8|5`):\n    p = T.bind(T.address_of(A[i]))", .because = "only if it is used"},
        {RULE_UNINITIALIZED_READ, UNPROVED, INTS(A, 1), LOCAL(L, int32) "`A|L`[0] = 1\nreturn L[0]"},
        {RULE_PARALLEL_RACE, UNPROVED, FLOATS(A, 4) FLOATS(B, 4),
         TARGET("c") "for i in T.parallel(4):\n    B[`0|i`] = A[i]", .because = "in order"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, lowering_repeats_narrows_and_restricts) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(C, 1) INTS(B, 1),
         "B[0] = T.`floormod|truncmod`(T.call_extern('int32', 'atomicAdd', T.address_of(C[0]), 1), 3)", .because = "repeat"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "A: T.Buffer((T.int64(`65536|256`), T.int64(65536)), 'uint8')",
         "for r in range(T.int64(`65536|256`)):\n    with T.sblock('b'):\n        T.reads()\n        T.writes()\n"
         "        V = T.match_buffer(A[r, 0:16], (16,), 'uint8', offset_factor=1)\n        V[0] = T.uint8(0)",
         .because = "may not fit"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(A, 1) INTS(B, 1),
         "V = T.decl_buffer((1,), 'int32', data=A.data)\n" THREADS("1") "V[0] = 1\nB[0] = `A|V`[0]", .because = "two views"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 127),
         "for i in T.parallel(T.int8(`127|32`)):\n    A[T.Cast('int32', i)] = 0.0", .because = "sharing it out"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "X: T.Buffer((1,), '`uint8|bool`'), " FLOATS(A, 2),
         "V = T.decl_buffer((1,), 'bool', data=X.data)\nA[T.Cast('int32', V[0])] = 0.0", .because = "neither 0 nor 1"},
    };
    EXPECT_VERDICTS(cases);
}

#define TICKET "T.call_extern('int32', 'atomicAdd', T.address_of(C[0]), 1)"
#define GUARDED(cell, dividend) "if d != 0:\n    B[" cell "] = T.truncdiv(" dividend ", d)\n"

Test(codegen_memory, lowering_moves_allocations_divisions_and_atomics) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 32),
         "`" LOCAL(L, float32) THREADS("32") "|" THREADS("32") LOCAL(L, float32) "`L[0] = A[tx]\nB[tx] = L[0]",
         .because = "on the host"},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(B, 2) SCALAR(d), GUARDED("0", "64") GUARDED("1", "`64|32`"), .because = "lift"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(C, 1) INTS(D, 1) INTS(B, 1), "B[0] = `C|D`[0] ^ " TICKET, .because = "which order"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(C, 1),
         THREADS("1") "for v in `T.thread_binding(2, thread='vthread.x')|range(2)`:\n    " TICKET, .because = "once for all"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, "A: T.Buffer((`600000000|600`,), 'float32x4')",
         "T.call_extern('void', 'memset', A.access_ptr('w', offset=`599999999|599`, extent=1), 0, 16)", .because = "in scalars"},
    };
    EXPECT_VERDICTS(cases);
}

#define COPY_OF(type) "A: T.Buffer((16,), '" type "'), B: T.Buffer((16,), '" type "')"
#define MISADDRESSED .because = "another address"

Test(codegen_memory, c_finds_only_some_elements_of_less_than_a_byte) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, COPY_OF("`float4_e2m1fn|int4`"),
         THREADS("2") "B[T.Ramp(tx * 8, 1, 8)] = A[T.Ramp(tx * 8, 1, 8)]", MISADDRESSED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, COPY_OF("`uint1|int1`"),
         THREADS("2") "B[T.Ramp(tx * 8, 1, 8)] = A[T.Ramp(tx * 8, 1, 8)]", MISADDRESSED},
        {RULE_THREAD_RACE, UNPROVED, COPY_OF("`int4x8|int8x4`"), THREADS("16") "B[tx] = A[tx]", MISADDRESSED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, COPY_OF("float32x2"),
         TARGET("`cuda|nvptx`") THREADS("1") "B[T.Ramp(2, 1, 2)] = A[T.Ramp(2, 1, 2)]", MISADDRESSED},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, operands_are_evaluated_early_or_more_than_once) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(A, 4) INTS(B, 8),
         "for i in range(8):\n    B[i] = T.if_then_else(i < 4, `T.call_packed(|T.call_extern('int32', `'f', A[i]), 0)",
         .because = "packed call"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) FLOATS(N, 1),
         THREADS("1") "A[`T.Ramp(0, 1, 4)|0`] = `T.Broadcast(|`" ATOMIC_ADD("T.address_of(N[0])", "1.0") "`, 4)|`",
         .because = "repeat this call"},
    };
    EXPECT_VERDICTS(cases);
}

#define MERGED(scope, index)                                                                       \
    "W = T.alloc_buffer((16,), 'float32', scope='" scope "')\n"                                    \
    "V = T.decl_buffer((8,), 'float32', data=W.data, scope='" scope "')\n"                         \
    "V[" index "] = A[0]"

Test(codegen_memory, merged_buffers_of_a_tagged_scope_keep_their_shapes) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1), MERGED("local.L0A", "`8|7`"), .because = "moved the view's offset"},
        {RULE_OUT_OF_BOUNDS, "", FLOATS(A, 1), MERGED("local", "`8|7`")},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, a_flattened_view_keeps_its_shape_and_loses_its_offset) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8),
         "T.func_attr({'tirx.is_entry_func': True})\nV = T.decl_buffer((`4|8`,), 'float32', data=A.data)\n"
         "for i in range(4):\n    V[i + 4] = 0.0", .because = "offset"},
        {RULE_OUT_OF_BOUNDS, "i=3", FLOATS(A, 8),
         "T.func_attr({'tirx.is_entry_func': True})\nV = T.decl_buffer((4,), 'float32', data=A.data)\n"
         "for i in range(4):\n    V[i`+ 5|`] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, lowering_shrinks_and_lifts_allocations_and_drops_pure_calls) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "W = T.alloc_buffer((16,), 'float32')\nW[T.Ramp(`12, -2|6, 2`, 4)] = A[T.Ramp(0, 1, 4)]", .because = "ramp"},
        {RULE_DIVISION_BY_ZERO, UNPROVED, FLOATS(A, 4) SCALAR(n),
         "if 0 < n and n < 50:\n    W = T.alloc_buffer((`100 // |`n,), 'float32')\n    W[0] = 0.0", .because = "lift"},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 4),
         "W = T.alloc_buffer((1,), 'float32')\nT.evaluate(T.call`_pure|`_extern('int32', 'memset', W.data, 0, 4))\nA[0] = W[0]",
         .because = "pure"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64),
         THREADS("64") SHARED(S) "S[tx] = 0.0\nT.evaluate(T.call`_pure|`_extern('int32', '__syncthreads'))\nS[63 - tx] = A[tx]",
         .because = "pure"},
    };
    EXPECT_VERDICTS(cases);
}

#define EIGHT "W = T.alloc_buffer((8,), 'float32')\n"
#define AROUND_A_LOAD .because = "around a loaded index"

Test(codegen_memory, a_load_in_the_window_or_the_size_of_an_allocation_is_made_elsewhere) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(X, 1) INTS(Y, 1) FLOATS(B, 1),
         EIGHT "k = T.bind(X[0] % 8)\nW[k] = 1.0\n`X|Y`[0] = k + 1\nB[0] = W[k]", AROUND_A_LOAD},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(X, 1) FLOATS(B, 4),
         EIGHT "for i in range(4):\n    k = T.bind(X[0] % 8)\n    X[0] = k + 1\n    W[k] = 1.0\n    B[i] = W[k]\n"
         "`|for i in range(8):\n    W[i] = 0.0`", AROUND_A_LOAD},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(X, 1),
         EIGHT "for i in range(2):\n    X[0] = i\n    for j in range(4):\n        W[(X[0]` * 4|` + j) % 8] = 1.0", AROUND_A_LOAD},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) FLOATS(B, 1),
         "J[0] = 8\nW = T.alloc_buffer((`J[0]|8`,), 'float32')\nW[7] = 1.0\nB[0] = W[7]", .because = "its size needs"},
    };
    EXPECT_VERDICTS(cases);
}

#define OF_THE_ROOT "W = T.sblock_alloc_buffer((8,), 'float32')\nfor i in range(8):\n"

Test(codegen_memory, an_allocation_that_is_moved_into_a_loop_may_keep_what_one_round_wrote) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 8) FLOATS(B, 8),
         OF_THE_ROOT "    if i `==|>=` 0:\n        for j in range(8):\n            W[j] = A[j]\n    B[i] = W[i]",
         .because = "earlier round"},
        // Here it is shrunk to a window that moves with the loop.
        {RULE_UNINITIALIZED_READ, "i=1", FLOATS(A, 8) FLOATS(B, 8),
         OF_THE_ROOT "    if i == 0:\n        W[i] = A[i]\n    else:\n        W[i] = `W|A`[i - 1] + A[i]\n    B[i] = W[i]"},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(codegen_memory, a_match_changes_the_variables_that_it_binds) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, SCALAR(n) FLOATS(A, n) FLOATS(B, 8),
         "if n == 8:\n    with T.sblock('m'):\n        V = T.match_buffer(`B[0:8]|A[0:n]`, (n,), "
         "'float32')\n        V[0] = 1.0\nfor i in range(n):\n    A[i] = 2.0",
         .because = "another value"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 4),
         "e = T.int32()\nS = T.sblock_alloc_buffer((16,), 'float32')\nwith T.sblock('m'):\n    "
         "T.reads()\n    T.writes()\n"
         "    V = T.match_buffer(S[8:12], (4,), 'float32', elem_offset=e)\n    V[0] = 1.0\n    "
         "B[`e - 8|0`] = V[0]",
         .because = "offset and strides change"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, warp_memory_that_gets_no_shuffle_is_private) {
#define WARP(name) #name " = T.alloc_buffer((32,), 'float32', scope='warp')\n"
#define NO_SHUFFLE .because = "make no shuffle"
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32),
         THREADS("32") WARP(W)
             WARP(V) "W[tx] = A[tx]\nV[tx] = 2.0\nA[tx] = W[tx] + V[`31 - tx|tx`]",
         NO_SHUFFLE},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32),
         TARGET("`opencl|cuda`") THREADS("32") WARP(W) "W[tx] = A[tx]\nA[tx] = W[31 - tx]",
         NO_SHUFFLE},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 64),
         THREADS("32")
             WARP(W) "W[tx] = A[tx]\nfor j in `T.vectorized|range`(2):\n    B[tx * 2 + j] = W[j]",
         NO_SHUFFLE},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, a_stated_pool_must_hold_all_that_is_merged_into_it) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64),
        THREADS("64") "with T.attr(0, 'tirx.dyn_smem_bytes', 256):\n    S = T.alloc_buffer((64,), "
                      "'float32', scope='shared.dyn')\n"
                      "    U = T.alloc_buffer((64,), 'float32', scope='shared`.dyn|`')\n    S[tx] "
                      "= A[tx]\n    U[tx] = 2.0\n    A[tx] = S[tx] + U[tx]",
        .because = "more bytes"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_memory, a_global_buffer_of_each_block_is_no_race) {
#define IN_EACH_BLOCK(before, within)                                                              \
    before "for b in T.thread_binding(2, thread='blockIdx.x'):\n    with T.sblock('o'):\n" within  \
           "        W[0] = A[b]\n        A[b] = W[0] + 1.0"
#define GLOBAL "W = T.sblock_alloc_buffer((1,), 'float32')\n"
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2), IN_EACH_BLOCK("", "        " GLOBAL),
         .because = "each block allocates"},
        {RULE_THREAD_RACE, "b=0", FLOATS(A, 2), IN_EACH_BLOCK(GLOBAL, "")},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, an_allocation_takes_the_type_of_its_views) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(A, 1),
         "t = T.alloc_buffer((4,), 'int32')\nv = T.decl_buffer((8,), 'int16', data=t.data)\nfor i "
         "in range(8):\n    v[i] = T.int16(1)\n"
         "A[0] = `T.Cast('int32', v[7])|t[3]`",
         .because = "type of its views"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(A, 1),
         TARGET("llvm") "t = T.alloc_buffer((200,), '`bool|int8`x4')\nfor i in range(200):\n    "
                        "t[i] = T.Broadcast(T.`bool|int8`(1), 4)",
         .because = "different sizes"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, a_shuffle_of_warp_memory_needs_every_lane_and_one_register) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32),
         THREADS("32") WARP(W) "W[tx] = A[tx]\nA[tx] = T.Select(tx < `16|32`, W[31 - tx], 0.0)",
         NO_SHUFFLE},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32),
         THREADS("32") "W = T.alloc_buffer((64,), 'float32', scope='warp')\n" LOCAL(
             J, int32) "W[tx] = A[tx]\nW[tx + 32] = 0.0\nJ[0] = `tx * 2|31 - tx`\nA[tx] = W[J[0]]",
         NO_SHUFFLE},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, the_host_sizes_the_pool) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64),
         THREADS("64") "with T.attr(0, 'tirx.dyn_smem_bytes', 64):\n    S = T.alloc_buffer((64,), "
                       "'`float8_e4m3fn|int8`', scope='shared.dyn')\n"
                       "    S[tx] = T.Cast('`float8_e4m3fn|int8`', A[tx])\n    A[tx] = "
                       "T.Cast('float32', S[tx])",
         .because = "more bytes"},
        {RULE_DIVISION_BY_ZERO, UNPROVED, FLOATS(A, 1) SCALAR(n),
         THREADS("1") "if n > 0:\n    m = T.bind(`63 // n + 1|8`)\n    S = T.alloc_buffer((m,), "
                      "'float32', scope='shared.dyn')\n    S[0] = A[0]\n    A[0] = S[0] + 1.0",
         .is_tirx = true, .because = "host computes this size"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_memory, a_lanes_share_of_warp_memory_is_read_from_the_text) {
    static const Case kernel = {
        RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32),
        THREADS("32") "W = T.alloc_buffer((64,), 'float32', scope='warp')\n" LOCAL(
            r, int32) "r[0] = tx\nW[tx + `r[0]|tx`] = A[tx]\nA[tx] = W[(tx + 2) % 32 * 2]",
        .because = "another holds"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_memory, address_of_keeps_no_merged_buffer_alive) {
    static const Case kernel = {
        RULE_THREAD_RACE, UNPROVED, INTS(B, 32),
        THREADS(
            "32") "S = T.alloc_buffer((32,), 'int32', scope='shared.dyn')\nU = "
                  "T.alloc_buffer((32,), 'int32', scope='shared`.dyn|`')\nS[tx] = 0\nU[tx] = tx\n"
                  "B[tx] = T.cuda.atomic_add(T.address_of(S[tx]), 1) + U[tx]",
        .because = "merges shared memory"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_memory, shrunk_rows_of_warp_memory_move_to_other_lanes) {
    static const Case kernel = {
        RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32),
        THREADS("32") "W = T.alloc_buffer((2, 64), 'float32', scope='warp')\nfor r in range(2):\n  "
                      "  W[r, tx * 2] = A[tx]\nA[tx] = W[1, `0|tx * 2`]",
        NO_SHUFFLE};
    expect_verdicts(&kernel, 1);
}

Test(codegen_memory, warp_memory_that_starts_late_moves_to_other_lanes) {
    static const Case kernel = {
        RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32),
        THREADS("32") "W = T.alloc_buffer((64,), 'float32', scope='warp')\nW[tx * 2` + 1|`] = "
                      "A[tx]\nA[tx] = W[2` + 1|`]",
        NO_SHUFFLE};
    expect_verdicts(&kernel, 1);
}
