// Where barriers go.
#include "tests/analyzer/lower/stages.h"

Test(barriers, none_between_accesses_to_a_threads_own_cells) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    S = T.alloc_buffer((32,), scope='shared')\n"
               "    for i in range(4):\n"
               "      S[t * 4 + i] = A[i]\n"
               "    B[t] = S[t * 4 + 3]\n";
    const char *text = lowered(script, NULL);
    cr_assert_eq(occurrences(text, "tvm_storage_sync"), 0, "%s", text);
}

Test(barriers, one_before_a_loop_that_only_reads) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    S = T.alloc_buffer((32,), scope='shared')\n"
               "    S[t] = A[t]\n"
               "    for i in range(8):\n"
               "      B[t] = B[t] + S[i]\n";
    const char *text = lowered(script, NULL);
    cr_assert_eq(occurrences(text, "tvm_storage_sync"), 1, "%s", text);
}

Test(barriers, one_more_between_iterations) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    S = T.alloc_buffer((32,), scope='shared')\n"
               "    for i in range(3):\n"
               "      S[t] = A[t] + B[t]\n"
               "      B[t] = S[7 - t]\n";
    const char *text = lowered(script, NULL);
    cr_assert_eq(occurrences(text, "tvm_storage_sync"), 2, "%s", text);
}

Test(barriers, a_thread_dependent_condition_is_cut_around_it) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    S = T.alloc_buffer((32,), scope='shared')\n"
               "    if t < 6:\n"
               "      x: T.float32 = A[t + 2]\n"
               "      S[t] = x\n"
               "      B[t] = S[5 - t] + x\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "if_then_else(t < 6");
    cr_assert_eq(occurrences(text, "tvm_storage_sync"), 1, "%s", text);
    cr_assert_eq(occurrences(text, "if t < 6:"), 2, "%s", text);
}

Test(barriers, a_condition_on_memory_is_tested_once) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    S = T.alloc_buffer((32,), scope='shared')\n"
               "    S[t] = 0.0\n"
               "    if B[t] > 0.0:\n"
               "      B[t] = -1.0\n"
               "      S[t] = A[t]\n"
               "      B[t] = S[7 - t]\n";
    const char *text = lowered(script, NULL);
    cr_assert_eq(occurrences(text, "tvm_storage_sync"), 1, "%s", text);
    cr_assert_eq(occurrences(text, " > "), 1, "%s", text);
}

Test(barriers, a_loop_of_uneven_length_is_evened_out) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    S = T.alloc_buffer((32,), scope='shared')\n"
               "    S[t] = 0.0\n"
               "    for i in range(t):\n"
               "      S[t] = S[t] + A[i]\n"
               "      B[t] = B[t] + S[7 - t]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "range(7)");
    assert_contains(text, "if i < t:");
}

Test(barriers, a_thread_dependent_while_is_refused) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    S = T.alloc_buffer((32,), scope='shared')\n"
               "    while B[t] < 1.0:\n"
               "      S[t] = 1.0\n"
               "      B[t] = B[t] + S[7 - t]\n";
    const char *text = refusal(script);
    assert_contains(text, "length differs between threads");
}
