// Shrinking allocations and flattening accesses.
#include "tests/analyzer/lower/stages.h"

Test(memory, a_stencil_keeps_only_its_window) {
    const char *script =
        KERNEL "def main(A: T.Buffer((18,), 'float32'), B: T.Buffer((16,), 'float32')):\n"
               "  C = T.sblock_alloc_buffer((18,))\n"
               "  for i in range(4):\n"
               "    for j in range(6):\n"
               "      C[i * 4 + j] = A[i * 4 + j]\n"
               "    for j in range(4):\n"
               "      B[i * 4 + j] = C[i * 4 + j] + C[i * 4 + j + 2]\n";
    const char *text = lowered(script, "shrink-allocations");
    assert_contains(text, "(6,)");
    assert_contains(text, "C[j_1] + C[j_1 + 2]");
}

Test(memory, windows_with_different_starts_keep_the_buffer) {
    const char *script =
        KERNEL "def main(A: T.Buffer((4,), 'float32'), B: T.Buffer((4,), 'float32')):\n"
               "  C = T.sblock_alloc_buffer((16,))\n"
               "  for i in range(4):\n"
               "    C[i] = A[i]\n"
               "    C[i * 2] = 1.0\n"
               "    B[i] = C[i]\n";
    const char *text = lowered(script, "shrink-allocations");
    assert_contains(text, "(16,)");
    assert_contains(text, "C[i * 2]");
}

Test(memory, shared_memory_spans_the_threads_and_local_does_not) {
    const char *script =
        KERNEL "def main(A: T.Buffer((32,), 'float32'), B: T.Buffer((32,), 'float32')):\n"
               "  S = T.sblock_alloc_buffer((32,), scope='shared')\n"
               "  L = T.sblock_alloc_buffer((32,), scope='local')\n"
               "  for b in T.thread_binding(4, thread='blockIdx.x'):\n"
               "    for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "      S[b * 8 + t] = A[b * 8 + t]\n"
               "      L[b * 8 + t] = S[b * 8 + 7 - t]\n"
               "      B[b * 8 + t] = L[b * 8 + t]\n";
    const char *text = lowered(script, "shrink-allocations");
    assert_contains(text, "L[0] = S[7 - t]");
    assert_contains(text, "(8,)");
}

Test(memory, parameters_keep_their_shape) {
    const char *script =
        KERNEL "def main(A: T.Buffer((3, 5), 'float32'), B: T.Buffer((5, 3), 'float32')):\n"
               "  for f in range(15):\n"
               "    B[f % 5, f // 5] = A[f // 5, f % 5]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "(3, 5)");
    assert_contains(text, "(15,)");
    assert_contains(text, "[f]");
}

Test(memory, strides_and_offsets_go_into_the_index) {
    const char *script = KERNEL "def main(a: T.handle, B: T.Buffer((), 'float32')):\n"
                                "  A = T.match_buffer(a, (3, 2), strides=(10, 3), elem_offset=4)\n"
                                "  B[()] = A[2, 1]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "(28,)");
    assert_contains(text, "[27]");
}

Test(memory, sizes_may_be_symbolic) {
    const char *script = KERNEL "def main(a: T.handle, b: T.handle):\n"
                                "  n, m = T.int32(), T.int32()\n"
                                "  A = T.match_buffer(a, (n, m))\n"
                                "  B = T.match_buffer(b, (m, n))\n"
                                "  for i, j in T.grid(n, m):\n"
                                "    B[j, i] = A[i, j]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "[i * m + j]");
    assert_contains(text, "[j * n + i]");
}
