// Conditions on a parameter's elements.
#include "tests/analyzer/check/soundness.h"

#define RAGGED_PARAMS "p: T.handle, x: T.handle, y: T.handle, "
#define RAGGED                                                                                     \
    "n, nnz, at = T.int32(), T.int32(), T.int32()\n"                                               \
    "P = T.match_buffer(p, (n + 1,), 'int32', elem_offset=at)\n"                                   \
    "X = T.match_buffer(x, (nnz,), 'float32')\n"                                                   \
    "Y = T.match_buffer(y, (n,), 'float32')\n"
#define SORTED "all(P[b] <= P[b + 1] for b in range(n))"
#define OFFSETS "P[0] == 0 and " SORTED " and P[n] <= nnz"
#define DISTINCT "all(I[i] != I[j] for i in range(64) for j in range(i)"

Test(soundness_contracts, ranges_of_elements) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "i=0 I[0]=8", INTS(I, 4) FLOATS(A, 8),
         "for i in range(4):\n  A[I[i]] = 0",
         .assumption = "all(0 <= I[i] `<=|<` 8 for i in range(4))"},
        {RULE_UNCHECKED_INPUT, "i=3", INTS(I, 4) FLOATS(A, 8), "for i in range(4):\n  A[I[i]] = 0",
         .assumption = "all(0 <= I[i] < len(A) for i in range(`3|4`))"},
        {RULE_UNCHECKED_INPUT, "i=0 I[0]=-1", INTS(I, 4) FLOATS(A, 8),
         "for i in range(4):\n  if I[i] != `-2|-1`:\n    A[I[i]] = 0",
         .assumption = "all(-1 <= I[i] < 8 for i in range(4))"},
        {RULE_UNCHECKED_INPUT, "i=0 j=0", "I: T.Buffer((3, 5), 'uint8'), " FLOATS(A, 8),
         "for i, j in T.grid(3, 5):\n  A[I[i, j]] = 0",
         .assumption = "all(I[r, c] < 8 for r in range(3) for c in range(`1|0`, 5))"},
        {RULE_UNCHECKED_INPUT, "i=0", INTS(I, 4) INTS(J, 6) FLOATS(A, 8),
         "for i in range(4):\n  A[J[I[i]]] = 0",
         .assumption = "all(0 <= I[i] < 6 for i in range(4)) and "
                       "all(0 <= J[i] < 8 for i in range(`5|6`))"},
        {RULE_UNCHECKED_INPUT, "i=0", INTS(I, 4) INTS(L, 4) FLOATS(A, 8),
         "for i in range(4):\n  for j in range(L[i]):\n    A[I[i] + j] = 0",
         .assumption = "all(0 <= I[i] and I[i] + L[i] <= `9|8` for i in range(4))"},
        {RULE_UNCHECKED_INPUT, "", "I: T.Buffer((2, 3), 'int32'), " FLOATS(A, 8), "A[I[1, 2]] = 0",
         .assumption = "all(0 <= I[1, c - 1] < 8 for c in range(`1|0`, 3))"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_contracts, sorted_tables) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "nnz=1 n=1 at=0 b=0 k=1 P[0]=0 P[1]=1", RAGGED_PARAMS,
         RAGGED "for b in range(n):\n  for k in range(P[b], P[b + 1]` + 1|`):\n    Y[b] = X[k]",
         .assumption = OFFSETS},
        {RULE_UNCHECKED_INPUT, "nnz=1 n=2", RAGGED_PARAMS,
         RAGGED "for b in range(n):\n  if P[b] < P[b + 1]:\n    Y[b] = X[P[b]]",
         .assumption = "P[0] == 0 and `|" SORTED " and `P[n] <= nnz"},
        {RULE_UNCHECKED_INPUT, "", RAGGED_PARAMS,
         RAGGED "for b in T.parallel(n):\n  for k in range(P[b], P[b + 1]):\n    X[k] = Y[b]",
         .assumption = "all(0 <= P[b] <= nnz for b in range(n + 1))`| and " SORTED "`"},
        {RULE_UNCHECKED_INPUT, "", INTS(P, 100) FLOATS(A, 397), "A[P[99]] = 0",
         .assumption = "P[0] == `1|0` and all(0 <= P[b + 1] - P[b] <= 4 for b in range(99))"},
        {RULE_UNCHECKED_INPUT, "", INTS(P, 100) FLOATS(A, 100), "A[P[60] - P[10] - `51|50`] = 0",
         .assumption = "all(P[b - 1] < P[b] for b in range(1, 100)) and 0 <= P[0] and P[-1] < 120"},
        {RULE_UNCHECKED_INPUT, "", INTS(P, 5) INTS(C, 32) FLOATS(A, 8),
         "for b in range(4):\n  for k in range(P[b], P[b + 1]):\n    A[C[k]] = 0",
         .assumption = "all(0 <= P[b] <= 32 for b in range(5)) and "
                       "all(0 <= C[k] < 8 for b in range(`3|4`) for k in range(P[b], P[b + 1]))"},
        // The filter leaves a gap in the order.
        {RULE_UNCHECKED_INPUT, "", INTS(P, 9) FLOATS(A, 8), "A[P[2]] = 0",
         .assumption = "all(P[b] <= P[b + 1] for b in range(8)` if b != 5|`) and P[0] == 0 and "
                       "P[8] < 8"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_contracts, distinct_slots) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "", INTS(I, 64) FLOATS(A, 64) FLOATS(B, 64),
         "for i in T.parallel(64):\n  B[I[i]] = A[i]",
         .assumption = "all(0 <= I[i] < 64 for i in range(64))`| and " DISTINCT ")`"},
        {RULE_UNCHECKED_INPUT, "", INTS(I, 64) FLOATS(A, 64) FLOATS(B, 64),
         "for i in T.parallel(64):\n  if I[i] >= 0:\n    B[I[i]] = A[i]",
         .assumption = "all(I[i] < 64 for i in range(64)) and " DISTINCT " if I[i] `>|>=` 0)"},
        {RULE_UNCHECKED_INPUT, "", INTS(I, 64) FLOATS(A, 64) FLOATS(B, 64),
         "for i in T.parallel(64):\n  B[I[i]` // 2|`] = A[i]",
         .assumption = "all(0 <= I[i] < 64 for i in range(64)) and " DISTINCT ")"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_contracts, it_holds_on_entry_only) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(I, 4) INTS(J, 4) FLOATS(A, 8),
         "for i in range(4):\n  A[I[i]] = 0\n  `I|J`[3] = 8",
         .assumption = "all(0 <= I[i] < 8 for i in range(4))"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_contracts, a_witness_keeps_every_line) {
    static const Case cases[] = {
        // Only the elements between the two make the fault impossible.
        {RULE_UNCHECKED_INPUT, "", INTS(I, 4) FLOATS(A, 8), "A[I[3]] = 0",
         .assumption = "0 <= I[0] <= `1|0` and all(I[i + 1] == 2 * I[i] for i in range(3))"},
        // The sizes at which it fails have no such table.
        {RULE_OUT_OF_BOUNDS, "nnz=1 n=3", RAGGED_PARAMS, RAGGED "if n > 2:\n  Y[n] = 0",
         .assumption = "P[0] == 0 and all(P[b] < P[b + 1] for b in range(n)) and P[n] <= `3|2`"},
        {RULE_OUT_OF_BOUNDS, "i=8", FLOATS(A, 8) FLOATS(B, 9),
         "for i in range(`9|8`):\n  B[i] = A[i]",
         .assumption = "all(0.0 < A[i] <= 1.0 for i in range(8))"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(I, 4) FLOATS(A, 8),
         "V = T.decl_buffer((4,), 'uint32', data=I.data)\nA[`V|I`[0]] = 0",
         .assumption = "0 <= I[0] < 8", .because = "keep the contract"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_contracts, arithmetic_on_what_sizes_bound_is_arithmetic_on_sizes) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "", RAGGED_PARAMS,
         RAGGED "for b in range(n):\n  for k in range(P[b] * 16):\n    Y[b] = 0",
         .assumption = "P[0] == 0 and " SORTED "`| and P[n] <= nnz`"},
        {RULE_UNCHECKED_INPUT, "", RAGGED_PARAMS,
         RAGGED "for b in range(n):\n  for k in range(P[b] * 16):\n    Y[b] = 0",
         .assumption = OFFSETS " and nnz <= 2 ** `27|26`"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness_contracts, a_scalar_of_few_values_divides) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "", SCALAR(k) MATRIX(A, 4, 16) FLOATS(B, 64),
         "for i in T.parallel(4 * k):\n  A[i // k, i % k] = B[i % 64]",
         .assumption = "1 <= k <= `17|16`"},
    };
    EXPECT_VERDICTS(cases);
}
