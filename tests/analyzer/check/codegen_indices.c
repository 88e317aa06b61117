// The types in which generated code computes an address, and how often it reads a bound.
#include "tests/analyzer/check/codegen.h"

// clang-format off
#define FILL "for i, j in T.grid(4, 4):\n    A[i, j] = T.int8(0)"

Test(codegen_indices, the_flat_index_has_the_widest_type_of_its_parts) {
    static const Case cases[] = {
        {RULE_INDEX_OVERFLOW, "i=32768 j=0", ARRAY(A, "`32769|32768`, 65536", int8),
         "for i, j in T.grid(`32769|32768`, 65536):\n    A[i, j] = T.int8(0)"},
        {RULE_INDEX_OVERFLOW, "i=32768", ARRAY(A, "65536, `65536|T.int64(65536)`", int8),
         "for i in range(65536):\n    A[i, 0] = A[0, 1]"},
        {RULE_INDEX_OVERFLOW, "i=32768", ARRAY(A, "65536, 65536", int8),
         "for i in range(65536):\n    A[i, `0|T.int64(0)`] = A[0, 1]"},
        {RULE_INDEX_OVERFLOW, "i=2 j=0", "a: T.handle",
         "A = T.match_buffer(a, (4, 4), 'int8', strides=(`1073741824|536870912`, 1))\n" FILL},
        {RULE_INDEX_OVERFLOW, "i=3 j=3", "a: T.handle",
         "A = T.match_buffer(a, (4, 4), 'int8', elem_offset=`2147483633|2147483632`)\n" FILL},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, a_flat_index_overflows_once_its_size_is_bounded) {
    static const Case cases[] = {
        {RULE_INDEX_OVERFLOW, NULL, SCALAR(n) ARRAY(A, "n, 65536", int8),
         "for i, j in T.grid(n, 65536):\n    A[i, j] = T.int8(0)"},
        {RULE_INDEX_OVERFLOW, "n=40000 i=32768", SCALAR(n) ARRAY(A, "n, `65536|32768`", int8),
         "for i, j in T.grid(n, `65536|32768`):\n    A[i, j] = T.int8(0)", .setting = {"n", 40000}},
        {RULE_INDEX_OVERFLOW, "n=32769 i=32768", SCALAR(n) ARRAY(A, "n, `65536|32768`", int8),
         "for i, j in T.grid(n, `65536|32768`):\n    A[i, j] = T.int8(0)", .assumption = "n <= 40000"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, llvm_reads_an_unsigned_index_as_signed) {
    static const Case cases[] = {
        {RULE_INDEX_OVERFLOW, UNPROVED, ARRAY(A, "`65536|32768`, 65536", int8),
         "for i in range(`65536|32768`):\n    A[T.Cast('uint32', i), 0] = A[0, 1]"},
        {RULE_OUT_OF_BOUNDS, NULL, ARRAY(X, "1", uint8) FLOATS(A, 256) FLOATS(B, 1), "B[0] = A[X[0]]"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, ARRAY(X, "1", uint8) FLOATS(A, 256),
         ATOMIC_ADD("T.tvm_access_ptr(T.type_annotation('float32'), A.data, `X[0]|T.Cast('int32', X[0])`, 1, 3)", "1.0"),
         .because = "unsigned offset"},
    };
    EXPECT_VERDICTS(cases);
}

#define BYTES ARRAY(X, "2", uint8) FLOATS(A, 256) FLOATS(B, 1)
#define PROMOTED .because = "16-bit arithmetic as int"

Test(codegen_indices, c_computes_narrow_arithmetic_as_int) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         TARGET("`cuda|llvm`") "B[0] = A[T.Cast('int32', X[0] + X[1])]", PROMOTED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         "B[0] = A[T.Cast('int32', X[0] * X[1])`| % 256`]", PROMOTED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         TARGET("`c|llvm`") "B[0] = A[T.Cast('int32', T.bitwise_not(X[0]))]", PROMOTED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         "B[0] = A[T.Cast('int32', T.shift_`left|right`(X[0], T.uint8(1)))]", PROMOTED},
        // A store narrows the sum everywhere.
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         LOCAL(Y, uint8) "Y[0] = X[0] + X[1]\nB[0] = A[T.Cast('int32', `X[0] + X[1]|Y[0]`)]", PROMOTED},
        // No run settles it, although no input takes part.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 256),
         "for i in range(`200|128`):\n"
         "    A[T.Cast('int32', T.Cast('uint8', i) * T.uint8(2))] = A[0]", PROMOTED},
    };
    EXPECT_VERDICTS(cases);
}

#define COUNTED LOCAL(N, int32) "N[0] = 8\nfor i in range(N[0]):\n    A[i] = A[0]\n"

Test(codegen_indices, c_reads_the_end_of_a_loop_on_every_round) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8), COUNTED "`    |`N[0] = 9", .because = "every round"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8), TARGET("`c|llvm`") COUNTED "    N[0] = 9",
         .because = "every round"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, only_what_sizes_a_parameter_is_positive) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "k=0", SCALAR(k) ARRAY(A, "`1|k`", float32),
         "W = T.alloc_buffer((k,), 'float32')\nW[0] = A[0]\nA[0] = W[0]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, vscale_is_a_power_of_two) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", ARRAY(A, "`96|128`", float32),
         "for o in range((`96|128` + 4 * T.vscale() - 1) // (4 * T.vscale())):\n"
         "    for v in range(4 * T.vscale()):\n"
         "        A[o * 4 * T.vscale() + v] = A[0]"},
    };
    EXPECT_VERDICTS(cases);
}
