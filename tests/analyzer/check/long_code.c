// Long kernels, at sizes that no run could settle: one fault among many statements is still found.
#include "ir/support/text.h"
#include "tests/analyzer/check/soundness.h"

// `line` has its number for each #, and `last` follows them.
static const char *repeated(const char *head, const char *line, int count, const char *last) {
    Text text = {.arena = test_arena()};
    text_add(&text, head);
    for (int i = 0; i < count; i++) {
        for (const char *c = line; *c; c++) {
            if (*c == '#')
                text_format(&text, "%d", i);
            else
                text_add_bytes(&text, c, 1);
        }
    }
    text_add(&text, last);
    return text_string(&text);
}

// clang-format off
Test(long_code, accesses_under_many_guards_and_loops) {
    const Case cases[] = {
        {RULE_PARALLEL_RACE, "", SCALAR(n) FLOATS(B, n),
         repeated("for i in T.parallel(n // 700):\n",
                  "    if i * 700 + # < n - 5: B[i * 700 + #] = T.float32(#)\n", 700,
                  "    if i * 700 + 700 < n: B[i * 700 + `700|699`] = T.float32(-1)")},
        {RULE_PARALLEL_RACE, "", FLOATS(B, 80000001),
         repeated("for i in T.parallel(10000000):\n",
                  "    for j in range(8): B[i * 8 + j] = T.float32(#)\n", 700,
                  "    for j in range(`9|8`): B[i * 8 + j] = T.float32(-1)")},
        // Each row is swept apart from the others, and the last read straddles two.
        {RULE_PARALLEL_RACE, "", MATRIX(B, 41, 10000000) FLOATS(C, 10000000),
         repeated("for i in T.parallel(10000000):\n",
                  "    for j in range(2): B[#, i] = T.float32(#)\n", 40,
                  "    C[i] = B[`39|40`, 9999999 - i]")},
        // A wide store reaches into the next iteration's cells.
        {RULE_PARALLEL_RACE, "", FLOATS(B, 80000004),
         repeated("for i in T.parallel(10000000):\n",
                  "    for j in range(8): B[i * 8 + j] = T.float32(#)\n", 40,
                  "    B[T.Ramp(i * 8 + `5|4`, 1, 4)] = T.Broadcast(T.float32(-1), 4)")},
    };
    EXPECT_VERDICTS(cases);
}

Test(long_code, an_elif_chain_keeps_its_last_failed_test) {
    const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "i=200", FLOATS(A, 100000000) FLOATS(B, 100000000),
         repeated("for i in T.parallel(100000000):\n    if i < 0: B[i] = A[0]\n",
                  "    elif i < # + 1: B[i] = A[i - #]\n", 200, "    else: B[i] = A[i - `201|200`]")},
        // The later test says less, so the earlier one must stay.
        {RULE_OUT_OF_BOUNDS, "i=9", FLOATS(A, 100000000) FLOATS(B, 100000000),
         "for i in range(100000000):\n"
         "    if i < 9: B[i] = A[0]\n"
         "    elif i < 4: B[i] = A[1]\n"
         "    else: B[i] = A[i - `10|9`]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(long_code, a_read_finds_its_writer_among_many) {
    const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(B, 1000000),
         repeated("R = T.alloc_buffer((101, 1000000), 'float32')\n",
                  "for j in range(1000000): R[#, j] = T.float32(#)\n", 100,
                  "for j in range(1000000): B[j] = R[`100|99`, j]")},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on
