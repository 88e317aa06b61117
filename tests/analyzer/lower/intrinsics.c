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

Test(intrinsics, floor_division_stays_only_where_an_operand_may_be_negative) {
    const char *script =
        KERNEL "def main(A: T.Buffer((8,), 'int32'), B: T.Buffer((8,), 'int32')):\n"
               "  for i in range(8):\n"
               "    B[i] = (i % 3) ^ (i // 5) ^ (A[i] % 7) ^ ((i * 1000000000) // 9)\n";
    const char *text = lowered(script, NULL);
    assert_contains(text, "T.truncmod(i, 3)");
    assert_contains(text, "T.truncdiv(i, 5)");
    assert_contains(text, "A[i] % 7");
    assert_contains(text, " // 9");
}
