// Scripts that several suites draw.
#pragma once

#include "tests/viz/drawing.h"

#define OFF_BY_ONE                                                                                 \
    KERNEL "def main(A: T.Buffer((128,), 'float32'), B: T.Buffer((128,), 'float32')):\n"           \
           "    for i in range(128):\n"                                                            \
           "        B[i] = A[i]\n"                                                                 \
           "        B[i] = A[i + 1]\n"

#define REVERSE(barrier)                                                                           \
    KERNEL "def main(A: T.Buffer((64,), 'float32'), B: T.Buffer((64,), 'float32')):\n"             \
           "    T.func_attr({'calling_conv': 2})\n"                                                \
           "    bx = T.launch_thread('blockIdx.x', 1)\n"                                           \
           "    S = T.alloc_buffer((64,), 'float32', scope='shared')\n"                            \
           "    tx = T.launch_thread('threadIdx.x', 64)\n"                                         \
           "    S[tx] = A[tx]\n" barrier "    B[tx] = S[63 - tx]\n"
#define MISSING_BARRIER REVERSE("")
#define WITH_BARRIER REVERSE("    T.tvm_storage_sync('shared')\n")

// A host function that launches a kernel, which copies A to B.
VizInput host_and_kernel(void);
