// Pieces of kernels with PTX instructions, for the tests that expand, check and run them. Each line
// starts at the margin, and a test indents the whole.
#pragma once

// clang-format off
#define ALLOC(name, count, type, scope) #name " = T.alloc_buffer((" #count ",), '" type "', scope='" scope "')\n"
#define LAUNCH(count) "tx = T.launch_thread('threadIdx.x', " #count ")\n"
#define BLOCK_BARRIER "T.cuda.cta_sync()\n"
#define AT(element) "T.address_of(" element ")"

// An mbarrier M for so many arrivals.
#define MBARRIER AT("M[0]")
#define NEW_MBARRIER(arrivals) ALLOC(M, 1, "uint64", "shared") \
    "if tx == 0:\n" \
    "    T.ptx.mbarrier.init(" MBARRIER ", " #arrivals ")\n" \
    BLOCK_BARRIER
#define FIRST_PHASE "T.ptx.mbarrier.try_wait(" MBARRIER ", 0)\n"
#define EXPECT(bytes) "T.ptx.mbarrier.arrive.expect_tx(" MBARRIER ", " bytes ")\n"

// A map of the float32 matrix, with rows of 32 or fewer in the box. Innermost first.
#define TENSOR_MAP(matrix, sizes, stride, box, swizzle) \
    "map: T.let[T.TensorMap()] = T.tvm_stack_alloca('tensormap', 1)\n" \
    "T.call_packed('runtime.cuTensorMapEncodeTiled', map, 'float32', 2, " matrix ".data, " sizes \
    ", " stride ", " box ", 1, 1, 0, " swizzle ", 0, 0)\n"
#define LOAD_BOX(to, corner) \
    "T.ptx.cp_async.bulk.tensor.g2s_cta(2, " AT(to) ", " MBARRIER ", " AT("map") ", 1, '', " corner ")\n"
#define STORE_BOX(from, corner) \
    "T.ptx.cp_async.bulk.tensor.s2g(2, " AT(from) ", " AT("map") ", '', " corner ")\n"
#define AWAIT_STORES \
    "T.ptx.cp_async.bulk.commit_group()\n" \
    "T.ptx.cp_async.bulk.wait_group(0)\n"

// 128 threads fill S, and the descriptors D[0] and D[1] name unswizzled matrices in it.
#define PLAIN_MATRICES(engine) ALLOC(S, 2048, "float16", "shared") ALLOC(D, 2, "uint64", "local") \
    "for i in range(16):\n" \
    "    S[i * 128 + tx] = T.float16(1)\n" \
    "T.ptx.fence.proxy_async()\n" \
    BLOCK_BARRIER \
    "T.ptx." engine ".encode_matrix_descriptor(" AT("D[0]") ", " AT("S[0]") ", 8, 16, 0)\n" \
    "T.ptx." engine ".encode_matrix_descriptor(" AT("D[1]") ", " AT("S[1024]") ", 8, 16, 0)\n"
#define WGMMA_KEYWORDS(n, transposed, keeps) \
    "M=64, N=" n ", K=16, in_dtype='float16', out_dtype='float32', transA=" transposed \
    ", transB=" transposed ", scaleA=1.0, scaleB=1.0, scaleD=" keeps
#define SMALL_WGMMA(b, keeps) "T.ptx.wgmma.mma_async.ss(D[0], " b ", R[0], R[1], R[2], R[3], " \
    WGMMA_KEYWORDS("8", "False", keeps) ")\n"
#define AWAIT_WGMMA \
    "T.ptx.wgmma.commit_group()\n" \
    "T.ptx.wgmma.wait_group(0)\n"

// 32 columns of tensor memory at P[0].
#define TENSOR_MEMORY ALLOC(P, 1, "uint32", "shared") \
    "if tx < 32:\n" \
    "    T.ptx.tcgen05.alloc(" AT("P[0]") ", 32)\n" \
    BLOCK_BARRIER
#define INSTRUCTION(m, n, transposed) ALLOC(I, 1, "uint32", "local") \
    "T.ptx.tcgen05.encode_instr_descriptor(" AT("I[0]") ", d_dtype='float32', a_dtype='float16'," \
    " b_dtype='float16', M=" m ", N=" n ", K=16, trans_a=" transposed ", trans_b=" transposed ")\n"
#define TCGEN_MMA(d, a, in_tensor_memory, keeps) \
    "T.ptx.tcgen05.mma(" d ", " a ", D[1], I[0], d_dtype='float32', a_dtype='float16'," \
    " b_dtype='float16', use_a_tmem=" in_tensor_memory ", cta_group=1, enable_input_d=" keeps ")\n"
#define TCGEN_COMMIT "T.ptx.tcgen05.commit(" MBARRIER ")\n"
#define LOAD_COLUMN(column) \
    "T.ptx.tcgen05.ld(P[0], R[0], shape='32x32b', num=1, col=" column ")\n" \
    "T.ptx.tcgen05.wait.ld()\n"
// clang-format on
