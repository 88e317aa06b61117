// Thread bindings, virtual threads, and splitting kernels off their host.
#include "tests/analyzer/lower/stages.h"

Test(threads, bindings_of_one_tag_are_one_launch) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  L = T.sblock_alloc_buffer((1,), scope='local')\n"
               "  for b in T.thread_binding(1, thread='blockIdx.x'):\n"
               "    for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "      L[0] = A[t]\n"
               "    for u in T.thread_binding(8, thread='threadIdx.x'):\n"
               "      B[u] = L[0]\n";
    const char *text = lowered(script, "thread-bindings");
    assert_contains(text, "B[t] = L[0]");
    cr_assert_eq(occurrences(text, "threadIdx.x"), 1, "%s", text);
}

Test(threads, virtual_threads_share_what_does_not_depend_on_them) {
    const char *script =
        KERNEL "def main(A: T.Buffer((4,), 'float32'), B: T.Buffer((12,), 'float32')):\n"
               "  for v in T.thread_binding(3, thread='vthread.x'):\n"
               "    for t in T.thread_binding(4, thread='threadIdx.x'):\n"
               "      S = T.alloc_buffer((4,), scope='shared')\n"
               "      L = T.alloc_buffer((1,), scope='local')\n"
               "      L[0] = 1.0\n"
               "      S[t] = A[t]\n"
               "      L[0] = L[0] + S[3 - t] * v\n"
               "      B[v * 4 + t] = L[0]\n";
    const char *text = lowered(script, "virtual-threads");
    assert_contains(text, "(3, 1)");
    assert_contains(text, "S[t] = A[t]");
    assert_lacks(text, "vthread");
    cr_assert_eq(occurrences(text, "T.unroll"), 3, "%s", text);
}

Test(threads, a_dependent_binding_keeps_its_uses_together) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(4, thread='threadIdx.x'):\n"
               "    for v in T.thread_binding(2, thread='vthread'):\n"
               "      L = T.alloc_buffer((1,), scope='local')\n"
               "      L[0] = 2.0\n"
               "      x: T.float32 = A[v * 4 + t]\n"
               "      L[0] = L[0] * x\n"
               "      B[v * 4 + t] = L[0]\n";
    const char *text = lowered(script, "virtual-threads");
    cr_assert_eq(occurrences(text, "T.unroll"), 2, "%s", text);
}

Test(threads, each_kernel_becomes_a_function) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  C = T.sblock_alloc_buffer((8,))\n"
               "  for t in T.thread_binding(8, thread='blockIdx.x'):\n"
               "    C[t] = A[t]\n"
               "  for step in range(2):\n"
               "    for t in T.thread_binding(4, thread='threadIdx.x'):\n"
               "      B[step * 4 + t] = C[7 - t]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "def main_kernel(");
    assert_contains(text, "def main_kernel_1(");
    assert_contains(text, "step, 4)");
    cr_assert_eq(occurrences(text, "calling_conv"), 2, "%s", text);
}
