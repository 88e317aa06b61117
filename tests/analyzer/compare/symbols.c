// Each case is a kernel, a right rewrite and a wrong one.
#include "analyzer/compare/symbols/symbols.h"
#include "ir/print.h"
#include "tests/analyzer/compare/kernels.h"

#define F32(shape) "T.Buffer((" shape ",), 'float32')"
#define I32(shape) "T.Buffer((" shape ",), 'int32')"
#define FLOATS(in, out) "A: " F32(in) ", B: " F32(out)
#define INTEGERS(in, out) "A: " I32(in) ", B: " I32(out)
#define SCRATCH(name, size, type) " " name " = T.alloc_buffer((" size ",), '" type "')\n"
#define THREADS(count) " for t in T.thread_binding(" count ", thread='threadIdx.x'):\n"

static EqualityProof proof_of(Runnable before, Runnable after, NamedValues settings) {
    KernelPair pair = test_pair(before, after, (RunOptions){.settings = settings});
    return prove_on_symbols(test_arena(), &pair);
}

static EqualityProof prove(const char *signature, const char *before, const char *after) {
    return proof_of(test_kernel("before", signature, before),
                    test_kernel("after", signature, after), (NamedValues){0});
}

// `after` has one %s, for the right or the wrong text.
static Parting expect(Sameness sameness, const char *signature, const char *before,
                      const char *after, const char *right, const char *wrong) {
    EqualityProof proof = prove(signature, before, arena_format(test_arena(), after, right));
    cr_assert_eq(proof.sameness, sameness, "%d with %s: %s", proof.sameness, right,
                 reason_of(proof));
    proof = prove(signature, before, arena_format(test_arena(), after, wrong));
    cr_assert_eq(proof.sameness, SAME_UNPROVED, "with %s", wrong);
    cr_assert(proof.partings.items[0].parameter, "with %s: %s", wrong, reason_of(proof));
    return proof.partings.items[0];
}

Test(symbols, online_softmax_from_minus_infinity) {
    expect(
        SAME_OVER_REALS, FLOATS("12", "12"),
        SCRATCH("S", "1", "float32") " S[0] = 0.0\n"
                                     " for j in range(12): S[0] = S[0] + T.exp(A[j])\n"
                                     " for j in range(12): B[j] = T.exp(A[j]) / S[0]",
        SCRATCH("S", "3",
                "float32") " S[0] = 0.0\n S[1] = T.float32('-inf')\n"
                           " for j in range(12):\n"
                           "  S[2] = T.max(S[1], A[j])\n"
                           "  S[0] = S[0] * %s + T.exp(A[j] - S[2])\n"
                           "  S[1] = S[2]\n"
                           " for j in range(12): B[j] = T.exp2((A[j] - S[1]) * 1.44269504) / S[0]",
        "T.exp(S[1] - S[2])", "T.exp(T.max(S[1] - S[2], -9.0))");
}

Test(symbols, welfords_variance) {
    expect(
        SAME_OVER_REALS, FLOATS("24", "1"),
        SCRATCH(
            "S", "2",
            "float32") " S[0] = 0.0\n S[1] = 0.0\n"
                       " for j in range(24):\n  S[0] = S[0] + A[j]\n  S[1] = S[1] + A[j] * A[j]\n"
                       " B[0] = T.rsqrt(S[1] / 24.0 - S[0] / 24.0 * (S[0] / 24.0) + 1e-5)",
        SCRATCH("S", "3", "float32") " S[0] = 0.0\n S[1] = 0.0\n"
                                     " for j in range(24):\n"
                                     "  S[2] = A[j] - S[0]\n"
                                     "  S[0] = S[0] + S[2] / T.Cast('float32', j + 1)\n"
                                     "  S[1] = S[1] + S[2] * (A[j] - S[0])\n"
                                     " B[0] = 1.0 / T.sqrt(S[1] / %s + 1e-5)",
        "24.0", "23.0");
}

Test(symbols, a_scan_across_threads) {
    expect(SAME_BIT_FOR_BIT, INTEGERS("32", "32"),
           " B[0] = A[0]\n for j in range(1, 32): B[j] = B[j - 1] + A[j]",
           THREADS(
               "32") "  V = T.alloc_buffer((2,), 'int32', scope='local')\n  V[0] = A[t]\n"
                     "  for k in range(5):\n"
                     "   V[1] = T.tvm_warp_shuffle_up(T.uint32(4294967295), V[0], 1 << k, 32, 32)\n"
                     "   if t %s 1 << k: V[0] = V[0] + V[1]\n"
                     "  B[t] = V[0]",
           ">=", ">");
}

Test(symbols, branches_on_data_in_threads_that_share_memory) {
    expect(SAME_BIT_FOR_BIT, FLOATS("8", "8"),
           " for i in range(8): B[i] = T.Select(A[0] < 0.0, A[7 - i] * 2.0, B[i])",
           THREADS("8") "  S = T.alloc_buffer((8,), 'float32', scope='shared')\n"
                        "  if A[0] < 0.0:\n   S[t] = A[t] * 2.0\n   B[t] = S[%s]",
           "7 - t", "t");
}

Test(symbols, a_search_that_breaks) {
    expect(SAME_BIT_FOR_BIT, INTEGERS("6", "1"),
           " B[0] = -1\n for i in range(6):\n  if A[5 - i] == 7: B[0] = 5 - i",
           " B[0] = -1\n for i in range(6):\n  if A[i] == 7:\n   B[0] = i\n   %s", "break",
           "continue");
}

Test(symbols, a_while_loop_that_its_data_ends) {
    expect(SAME_BIT_FOR_BIT, INTEGERS("1", "1"),
           " B[0] = (A[0] & 1) + (A[0] >> 1 & 1) + (A[0] >> 2 & 1)",
           SCRATCH("S", "1",
                   "int32") " S[0] = A[0] & %s\n B[0] = 0\n"
                            " while S[0] != 0:\n  S[0] = S[0] & (S[0] - 1)\n  B[0] = B[0] + 1",
           "7", "15");
    const char *endless = " for i in range(A[0]): B[0] = B[0] + 1";
    assert_contains(reason_of(prove(INTEGERS("1", "1"), endless, endless)), "how long a loop runs");
}

Test(symbols, a_clamped_gather_inside_a_long_sum) {
    expect(SAME_OVER_REALS, "W: " F32("500") ", I: " I32("200") ", B: " F32("1"),
           " B[0] = 0.0\n for i in range(200): B[0] = B[0] + W[T.max(T.min(I[i], 499), 0)] * W[i]",
           " B[0] = 0.0\n for k in range(200):\n  i = 199 - k\n"
           "  B[0] = B[0] + W[i] * W[T.Cast('int64', T.Select(I[i] < 0, 0, T.min(I[i], %s)))]",
           "499", "498");
}

Test(symbols, a_histogram) {
    expect(SAME_BIT_FOR_BIT, INTEGERS("3", "4"),
           " for i in range(3): B[A[i] & 3] = B[A[i] & 3] + 1",
           " for b, i in T.grid(4, 3):\n  if A[i] & %s == b: B[b] = B[b] + 1", "3", "7");
}

Test(symbols, a_maximum_by_branches) {
    expect(SAME_OVER_REALS, FLOATS("100", "1"),
           " B[0] = A[0]\n for i in range(100): B[0] = T.max(B[0], A[i])",
           " B[0] = T.min_value('float32')\n for i in range(%s):\n  if A[99 - i] > B[0]: B[0] = "
           "A[99 - i]",
           "100", "99");
}

Test(symbols, argmax_in_any_order_that_settles_ties_alike) {
    expect(SAME_OVER_REALS, "A: " F32("64") ", B: " I32("1"),
           SCRATCH(
               "M", "1",
               "float32") " M[0] = A[0]\n B[0] = 0\n"
                          " for i in range(1, 64):\n  if A[i] > M[0]:\n   M[0] = A[i]\n   B[0] = i",
           SCRATCH("M", "64", "float32") SCRATCH(
               "P", "64",
               "int32") " for i in range(64):\n  M[i] = A[i]\n  P[i] = i\n"
                        " for k in range(6):\n  for i in range(32 >> k):\n   j = i + (32 >> k)\n"
                        "   P[i] = T.Select(M[i] > M[j] or M[i] == M[j] and %s, P[i], P[j])\n"
                        "   M[i] = T.max(M[i], M[j])\n"
                        " B[0] = P[0]",
           "P[i] < P[j]", "i < j");
}

Test(symbols, values_survive_a_copy_in_another_type) {
    expect(SAME_BIT_FOR_BIT, "A: T.Buffer((8,), 'float16'), B: T.Buffer((8,), 'float16')",
           " for i in range(8): B[i] = A[i] * A[i]",
           SCRATCH("S", "16", "uint8") " W = T.decl_buffer((4,), 'uint32', data=A.data)\n"
                                       " H = T.decl_buffer((8,), 'float16', data=S.data)\n"
                                       " for i, k in T.grid(4, 4): S[i * 4 + %s] = T.Cast('uint8', "
                                       "W[i] >> T.Cast('uint32', k * 8))\n"
                                       " for i in range(8): B[i] = H[i] * A[i]",
           "k", "(k ^ 1)");
}

Test(symbols, an_order_that_the_hardware_chooses_is_not_bit_for_bit) {
    const char *reduction = "%s  with T.sblock('sum'):\n   k = T.axis.reduce(8, t)\n"
                            "   with T.init(): B[0] = 0.0\n   B[0] = B[0] + A[k]";
    const char *serial = arena_format(test_arena(), reduction, " for t in range(8):\n");
    const char *across = arena_format(test_arena(), reduction, THREADS("8"));
    cr_assert_eq(prove(FLOATS("8", "1"), serial, serial).sameness, SAME_BIT_FOR_BIT);
    cr_assert_eq(prove(FLOATS("8", "1"), serial, across).sameness, SAME_OVER_REALS);
}

Test(symbols, a_parting_names_the_cell_the_statements_and_an_input) {
    Parting parting =
        expect(SAME_BIT_FOR_BIT, INTEGERS("2, 3", "2, 3"),
               SCRATCH("S", "1", "int32") " for i, j in T.grid(2, 3):\n"
                                          "  S[0] = A[i, j] // 4\n  B[i, j] = S[0] * 3",
               SCRATCH("U", "1", "int32") " for i, j in T.grid(2, 3):\n"
                                          "  U[0] = T.Select(i == 1 and j == 2 and A[i, j] == "
                                          "123456789, %s, A[i, j] >> 2)\n"
                                          "  B[i, j] = U[0] * 3",
               "30864197", "0");
    cr_assert(parting.cell.count == 2 && parting.cell.items[0] == 1 && parting.cell.items[1] == 2);
    cr_assert_str_eq(ir_name(parting.before.statement->access.buffer), "S");
    cr_assert_str_eq(ir_name(parting.after.statement->access.buffer), "U");
    cr_assert_eq(parting.inputs.count, 1);
    cr_assert_eq(parting.inputs.items[0].position, 5);
    cr_assert_eq(parting.inputs.items[0].value.i, 123456789);
}

Test(symbols, a_scalar_is_a_symbol_and_a_size_must_be_fixed) {
    expect(SAME_BIT_FOR_BIT, FLOATS("1", "1") ", k: T.int32, x: T.float32",
           " if k < 5: B[0] = A[0] * x", " if %s: B[0] = x * A[0]", "k <= 4", "k <= 5");
    const char *body =
        " n = T.int32()\n A = T.match_buffer(a, (n,), 'int32')\n for i in range(%s): A[i] = 0";
    Runnable all = test_kernel("all", "a: T.handle", arena_format(test_arena(), body, "n"));
    Runnable some =
        test_kernel("some", "a: T.handle", arena_format(test_arena(), body, "T.min(n, 64)"));
    assert_contains(reason_of(proof_of(all, some, (NamedValues){0})), "the size n is not fixed");
    cr_assert_eq(proof_of(all, some, (NamedValues){&(NamedValue){"n", 64}, 1}).sameness,
                 SAME_BIT_FOR_BIT);
    cr_assert_eq(proof_of(all, some, (NamedValues){&(NamedValue){"n", 65}, 1}).sameness,
                 SAME_UNPROVED);
}

Test(symbols, only_the_first_kernel_may_rule_inputs_out) {
    const char *plain = " B[0] = T.max(A[0], 0)",
               *picky = " assert A[0] >= 0, 'sign'\n B[0] = A[0]";
    cr_assert_eq(prove(INTEGERS("1", "1"), picky, plain).sameness, SAME_BIT_FOR_BIT);
    assert_contains(reason_of(prove(INTEGERS("1", "1"), plain, picky)), "asserts more");
}

Test(symbols, what_is_not_modelled_is_not_proved_even_against_itself) {
    const char *bodies[] = {
        " B[0] = T.call_extern('float32', 'mine', A[0])",
        " B[0] = T.Cast('float32', T.vscale())",
        SCRATCH("S", "1", "float32") " B[0] = S[0] * (A[0] - A[0])",
        " B[0] = A[4]",
        " T.ret(1)",
        " for t in T.thread_binding(T.Cast('int32', A[0]), thread='threadIdx.x'): B[0] = 1.0",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        cr_assert_eq(prove(FLOATS("4", "1"), bodies[i], bodies[i]).sameness, SAME_UNPROVED, "%s",
                     bodies[i]);
}
