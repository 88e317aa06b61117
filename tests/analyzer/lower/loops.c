// Vectorizing and unrolling.
#include "tests/analyzer/lower/stages.h"

Test(loops, lanes_become_ramps) {
    const char *script =
        KERNEL "def main(A: T.Buffer((2, 4), 'float32'), B: T.Buffer((2, 4), 'float32')):\n"
               "  for i in range(2):\n"
               "    for j in T.vectorized(4):\n"
               "      x: T.float32 = A[i, 3 - j]\n"
               "      if i == 1:\n"
               "        B[i, j] = T.exp(x) + A[i, 0]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "Ramp(i * 4, 1, 4)");
    assert_contains(text, "Ramp(i * 4 + 3, -1, 4)");
    assert_lacks(text, "for j");
}

Test(loops, a_branch_that_differs_by_lane_makes_it_serial) {
    const char *script =
        KERNEL "def main(A: T.Buffer((3,), 'float32'), B: T.Buffer((3,), 'float32')):\n"
               "  for j in T.vectorized(4):\n"
               "    if j < 3:\n"
               "      B[j] = A[j]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "for j in range(4)");
}

Test(loops, a_guard_that_always_holds_does_not) {
    const char *script =
        KERNEL "def main(A: T.Buffer((4,), 'float32'), B: T.Buffer((4,), 'float32')):\n"
               "  for j in T.vectorized(4):\n"
               "    if j < 4:\n"
               "      B[j] = A[j]\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "Ramp(0, 1, 4)");
}

Test(loops, each_copy_has_variables_of_its_own) {
    const char *script =
        KERNEL "def main(A: T.Buffer((6,), 'float32'), B: T.Buffer((6,), 'float32')):\n"
               "  for i in T.unroll(2, 4):\n"
               "    x: T.float32 = A[i]\n"
               "    for j in range(2):\n"
               "      B[i + j] = x\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "A[2]");
    assert_contains(text, "A[3]");
    assert_contains(text, "j_1");
    assert_lacks(text, "for i");
}

Test(loops, unrolling_has_a_limit) {
    const char *script =
        KERNEL "def main(A: T.Buffer((1,), 'float32'), B: T.Buffer((1,), 'float32')):\n"
               "  for i in T.unroll(1000):\n"
               "    for j in T.unroll(1000):\n"
               "      B[0] = B[0] + A[0] * (i + j)\n";
    const char *text = refusal(script);
    assert_contains(text, "iterations of i passes the limit");
}
