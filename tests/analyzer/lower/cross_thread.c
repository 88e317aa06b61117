// Reductions over threadIdx, and the allreduce that they become.
#include "analyzer/lower/lower.h"
#include "ir/print.h"
#include "tests/analyzer/lower/stages.h"

Test(cross_thread, a_sum_becomes_an_allreduce) {
    const char *script =
        KERNEL "def main(A: T.Buffer((3, 20), 'float32'), B: T.Buffer((3,), 'float32')):\n"
               "  for i in T.thread_binding(3, thread='threadIdx.y'):\n"
               "    for k in range(2):\n"
               "      for t in T.thread_binding(12, thread='threadIdx.x'):\n"
               "        with T.sblock('fold'):\n"
               "          vi = T.axis.spatial(3, i)\n"
               "          vk = T.axis.reduce(20, k * 12 + t)\n"
               "          T.where(k * 12 + t < 20)\n"
               "          with T.init():\n"
               "            B[vi] = 0.0\n"
               "          B[vi] = B[vi] + A[vi, vk]\n";
    const char *text = lowered(script, "cross-thread");
    assert_contains(text, "tvm_thread_allreduce");
    assert_lacks(text, "T.init");
}

Test(cross_thread, a_start_that_is_no_identity_counts_once) {
    const char *script =
        KERNEL "def main(A: T.Buffer((3, 20), 'float32'), B: T.Buffer((3,), 'float32')):\n"
               "  for i in T.thread_binding(3, thread='threadIdx.y'):\n"
               "    for k in range(2):\n"
               "      for t in T.thread_binding(12, thread='threadIdx.x'):\n"
               "        with T.sblock('fold'):\n"
               "          vi = T.axis.spatial(3, i)\n"
               "          vk = T.axis.reduce(20, k * 12 + t)\n"
               "          T.where(k * 12 + t < 20)\n"
               "          with T.init():\n"
               "            B[vi] = 5.0\n"
               "          B[vi] = A[vi, vk] + B[vi]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "tvm_storage_sync");
    assert_lacks(text, "allreduce");
}

Test(cross_thread, without_init_the_old_value_takes_part) {
    const char *script =
        KERNEL "def main(A: T.Buffer((3, 20), 'int32'), B: T.Buffer((3,), 'int32')):\n"
               "  for i in T.thread_binding(3, thread='threadIdx.y'):\n"
               "    for k in range(2):\n"
               "      for t in T.thread_binding(11, thread='threadIdx.x'):\n"
               "        with T.sblock('fold'):\n"
               "          vi = T.axis.spatial(3, i)\n"
               "          vk = T.axis.reduce(20, k * 11 + t)\n"
               "          T.where(k * 11 + t < 20)\n"
               "          B[vi] = T.min(B[vi], A[vi, vk])\n";
    // As written its threads race, so there is no run to compare the stages with.
    LowerResult result = lower_module(test_arena(), test_module(script), NULL);
    cr_assert_null(result.error);
    assert_contains(ir_listing(test_arena(), result.stages.items[result.stages.count - 1].module),
                    "2147483647");
}

Test(cross_thread, an_unknown_reducer_is_refused) {
    const char *script =
        KERNEL "def main(A: T.Buffer((3, 20), 'float32'), B: T.Buffer((3,), 'float32')):\n"
               "  for i in T.thread_binding(3, thread='threadIdx.y'):\n"
               "    for k in range(2):\n"
               "      for t in T.thread_binding(12, thread='threadIdx.x'):\n"
               "        with T.sblock('fold'):\n"
               "          vi = T.axis.spatial(3, i)\n"
               "          vk = T.axis.reduce(20, k * 12 + t)\n"
               "          T.where(k * 12 + t < 20)\n"
               "          with T.init():\n"
               "            B[vi] = 0.0\n"
               "          B[vi] = B[vi] * 0.5 + A[vi, vk]\n";
    const char *text = refusal(script);
    assert_contains(text, "not with a known reducer");
}

Test(cross_thread, argmax_keeps_its_pair_together) {
    const char *script =
        KERNEL "def main(A: T.Buffer((13,), 'float32'), I: T.Buffer((1,), 'int32'),\n"
               "         M: T.Buffer((1,), 'float32')):\n"
               "  for t in T.thread_binding(13, thread='threadIdx.x'):\n"
               "    with T.sblock('argmax'):\n"
               "      k = T.axis.reduce(13, t)\n"
               "      with T.init():\n"
               "        I[0] = -1\n"
               "        M[0] = -9.0\n"
               "      index: T.int32 = T.Select(M[0] >= A[k], I[0], k)\n"
               "      value: T.float32 = T.Select(M[0] >= A[k], M[0], A[k])\n"
               "      I[0] = index\n"
               "      M[0] = value\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "tvm_storage_sync");
    assert_lacks(text, "allreduce");
}

Test(cross_thread, a_spatial_loop_inside_is_refused) {
    const char *script =
        KERNEL "def main(A: T.Buffer((3, 8), 'float32'), B: T.Buffer((3,), 'float32')):\n"
               "  for t in T.thread_binding(8, thread='threadIdx.x'):\n"
               "    for i in range(3):\n"
               "      with T.sblock('sum'):\n"
               "        vi, vk = T.axis.remap('SR', [i, t])\n"
               "        with T.init():\n"
               "          B[vi] = 0.0\n"
               "        B[vi] = B[vi] + A[vi, vk]\n";
    const char *text = refusal(script);
    assert_contains(text, "must be innermost");
}
