// Intrinsics that are spelled out.
#include "tests/analyzer/lower/stages.h"

Test(intrinsics, sigmoid_and_rsqrt_use_the_math_library) {
    const char *script =
        KERNEL "def main(A: T.Buffer((4,), 'float32'), B: T.Buffer((4,), 'float32')):\n"
               "  for i in T.vectorized(4):\n"
               "    B[i] = T.rsqrt(T.sigmoid(A[i]))\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "T.sqrt(");
    assert_contains(text, "T.exp(");
    assert_lacks(text, "sigmoid");
    assert_lacks(text, "rsqrt");
}
