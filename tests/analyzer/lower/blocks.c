// Removing init, blocks and match buffers.
#include "tests/analyzer/lower/stages.h"

Test(blocks, init_runs_where_the_reduction_starts_and_under_the_predicate) {
    const char *script =
        KERNEL "def main(A: T.Buffer((4, 6), 'float32'), B: T.Buffer((4,), 'float32')):\n"
               "  for i, k in T.grid(4, 8):\n"
               "    with T.sblock('sum'):\n"
               "      vi = T.axis.spatial(4, i)\n"
               "      vk = T.axis.reduce(6, k)\n"
               "      T.where(k < 6)\n"
               "      with T.init():\n"
               "        B[vi] = 0.0\n"
               "      B[vi] = B[vi] + A[vi, vk]\n";
    const char *text = lowered(script, "blocks");
    assert_contains(text, "if k < 6:");
    assert_contains(text, "if k == 0:");
    assert_contains(text, "B[i] = B[i] + A[i, k]");
    assert_lacks(text, "sblock");
}

Test(blocks, an_axis_that_reads_memory_is_read_once) {
    const char *script =
        KERNEL "def main(A: T.Buffer((4,), 'int32'), B: T.Buffer((4,), 'int32')):\n"
               "  for i in range(4):\n"
               "    with T.sblock('clear'):\n"
               "      v = T.axis.spatial(4, A[i] % 4)\n"
               "      A[i] = A[i] // 4\n"
               "      B[v] = i\n";
    const char *text = lowered(script, "blocks");
    assert_contains(text, "B[v] = i");
}

Test(blocks, nested_views_reach_their_source) {
    const char *script =
        KERNEL "def main(A: T.Buffer((2, 8, 8), 'float32'), B: T.Buffer((8,), 'float32')):\n"
               "  for i in range(2):\n"
               "    with T.sblock('tile'):\n"
               "      V = T.match_buffer(A[1, i * 4:i * 4 + 4, 2:6], (4, 4), offset_factor=1)\n"
               "      for j in range(4):\n"
               "        with T.sblock('row'):\n"
               "          W = T.match_buffer(V[j, 1:3], (2,), offset_factor=1)\n"
               "          B[i * 4 + j] = W[1]\n";
    const char *text = lowered(script, "match-buffers");
    assert_contains(text, "A[1, i * 4 + j, 4]");
    assert_lacks(text, "match_buffer");
}

Test(blocks, a_view_learns_its_strides_and_offset) {
    const char *script = KERNEL
        "def main(A: T.Buffer((8, 8), 'int32'), B: T.Buffer((2,), 'int32')):\n"
        "  with T.sblock('tile'):\n"
        "    s = T.int32()\n"
        "    V = T.match_buffer(A[2:4, 3:5], (2, 2), 'int32', strides=(s, 1), offset_factor=1)\n"
        "    B[0] = s\n"
        "    B[1] = V.elem_offset\n";
    const char *text = lowered(script, "simplify");
    assert_contains(text, "B[0] = 8");
    assert_contains(text, "B[1] = 19");
}
