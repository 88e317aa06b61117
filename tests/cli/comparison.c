// What `run --against` leaves out or allows for, and what it still reports.
#include "tests/cli/kernels.h"

// Writes a kernel over A and B with this body.
static void kernel(const char *path, const char *input, const char *output, const char *body) {
    scratch_file(path, arena_format(test_arena(),
                                    PRELUDE "@T.prim_func\n"
                                            "def main(A: T.Buffer((16,), '%s'), "
                                            "B: T.Buffer((4,), '%s')):\n%s",
                                    input, output, body));
}

// B[0] is a sum over A by this index, computed in `type`.
static void sum(const char *path, const char *type, const char *output, const char *index,
                const char *rest) {
    kernel(path, "float16", output,
           arena_format(test_arena(),
                        " S = T.alloc_buffer((1,), '%s')\n S[0] = 0\n"
                        " for k in range(16): S[0] = S[0] + T.Cast('%s', A[%s]) * T.%s(0.7)\n"
                        " B[0] = T.Cast('%s', S[0])\n%s",
                        type, type, index, type, output, rest));
}

static Outcome against(void) {
    return TIRLINT("run", "--no-db", "d/2.py", "--against", "d/1.py");
}

Test(comparison, a_sum_has_the_tolerance_of_its_own_type) {
    sum("d/1.py", "float16", "float32", "k", "");
    sum("d/2.py", "float16", "float32", "15 - k", "");
    assert_status(against(), 0);
    assert_contains(against().out, "(rtol 0.01, atol 0.01)");
    assert_status(TIRLINT("bisect", "--no-db", "d"), 0);
    assert_status(TIRLINT("run", "d/2.py", "--against=d/1.py", "--rtol=1e-5", "--atol=1e-5"), 1);
    sum("d/2.py", "float16", "float32", "k // 2", "");
    assert_status(against(), 1);
    sum("d/1.py", "float32", "float64", "k", "");
    sum("d/2.py", "float32", "float64", "k * 7 % 16", "");
    assert_contains(against().out, "agrees with d/1.py in 4 elements (rtol 0.0001, atol 0.0001)");
}

Test(comparison, what_is_not_rounded_to_the_narrow_type_keeps_its_tolerance) {
    sum("d/1.py", "float32", "float32", "k", "");
    sum("d/2.py", "float32", "float32", "k", " B[0] = B[0] + 0.002\n");
    assert_status(against(), 1);
    sum("d/1.py", "float16", "float32", "k", " B[1] = 0.0\n");
    sum("d/2.py", "float16", "float32", "k", " B[1] = 0.002\n");
    assert_status(against(), 1);
}

static void long_sum(const char *path, const char *type, const char *index, const char *rest) {
    scratch_file(
        path,
        arena_format(test_arena(),
                     PRELUDE
                     "@T.prim_func\n"
                     "def main(A: T.Buffer((8, 4096), 'float16'), B: T.Buffer((8,), 'float32')):\n"
                     " S = T.alloc_buffer((1,), '%s')\n"
                     " for i in range(8):\n"
                     "  S[0] = 0\n"
                     "  for k in range(4096): S[0] = S[0] + T.Cast('%s', A[i, %s])\n"
                     "  B[i] = T.Cast('float32', S[0])%s\n",
                     type, type, index, rest));
}

Test(comparison, a_kernel_need_not_be_nearer_than_the_reference_is_to_its_exact_value) {
    long_sum("d/1.py", "float16", "k", "");
    long_sum("d/2.py", "float16", "4095 - k", "");
    assert_status(against(), 0);
    assert_contains(against().out, "warning[precision-loss]");
    assert_status(TIRLINT("run", "d/2.py", "--against=d/1.py", "--rtol=1e-2"), 1);
    long_sum("d/2.py", "float16", "4095 - k", " + 0.05");
    assert_status(against(), 1);
    long_sum("d/1.py", "float32", "k", "");
    long_sum("d/2.py", "float16", "k", "");
    assert_status(against(), 1);
}

Test(comparison, a_pass_that_narrows_a_sum_is_blamed) {
    sum("d/1.py", "float32", "float32", "k", " B[0] = B[0] * 8.0\n");
    sum("d/2.py", "float16", "float32", "k", " B[0] = B[0] * 8.0\n");
    assert_contains(TIRLINT("bisect", "--no-db", "d").out, "d/2.py computes something else");
    assert_status(run_shell("mv d/1.py d/3.py && tirlint bisect --no-db d"), 0);
}

Test(comparison, undefined_results_are_left_out) {
    static const char *const values[] = {"T.undef()", "T.clz(A[0] ^ A[0])", "A[0] << (A[1] | 32)",
                                         "T.Cast('int32', T.Cast('float32', A[0] | 1) * 1e30)"};
    kernel("d/1.py", "int32", "int32", " B[0] = 7\n B[1] = 8\n B[2] = 9\n");
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const char *body = arena_format(test_arena(), " B[0] = %s\n B[1] = B[0] + 1\n", values[i]);
        kernel("d/2.py", "int32", "int32", arena_format(test_arena(), "%s B[2] = 9\n", body));
        assert_contains(against().out, "in 2 elements (compared exactly); 2 more are undefined");
        assert_status(TIRLINT("run", "d/1.py", "--against", "d/2.py"), 0);
        Outcome bisection = TIRLINT("bisect", "--no-db", "d");
        assert_status(bisection, 2);
        assert_contains(bisection.out, "some of its results are undefined");
        kernel("d/2.py", "int32", "int32", arena_format(test_arena(), "%s B[0] = 6\n", body));
        assert_contains(against().out, "differs from d/1.py in 2 of 4");
    }
}

Test(comparison, a_branch_on_an_undefined_value_leaves_nothing_to_compare) {
    kernel("d/1.py", "int32", "int32", " B[0] = 7\n");
    kernel("d/2.py", "int32", "int32", " if T.clz(A[0] ^ A[0]) == 32: B[0] = 7\n");
    assert_contains(against().out, "nothing was compared with d/1.py: every element is undefined");
}

Test(comparison, a_nan_is_treated_as_the_target_treats_it) {
    static const char *const cases[][3] = {
        {"llvm", "0", "1"}, {"nvptx", "0", "1"}, {"c", "1", "1"}, {"cuda", "1", "0"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        kernel("k.py", "float32", "int32",
               arena_format(test_arena(),
                            " T.func_attr({'target': T.target('%s')})\n"
                            " nan = T.sqrt(A[0] - 2.0)\n"
                            " B[0] = T.Cast('int32', nan != A[0])\n"
                            " B[1] = T.Cast('int32', T.isnan(T.max(A[0], nan)))\n",
                            cases[i][0]));
        Outcome outcome = run_shell("tirlint run k.py --output B=b.npy > /dev/null && "
                                    "tail -c 16 b.npy | od -An -td4 -N8 | xargs");
        cr_expect_str_eq(outcome.out,
                         arena_format(test_arena(), "%s %s\n", cases[i][1], cases[i][2]), "%s",
                         cases[i][0]);
    }
}

Test(comparison, what_back_ends_disagree_on_is_neither_proved_nor_refuted) {
    static const char *const indices[] = {"T.Select(nan != nan, 4, 0)",
                                          "T.Select(nan != nan, 0, 4)",
                                          "T.Select(T.isnan(T.min(T.float32(1), nan)), 0, 4)"};
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        kernel(
            "k.py", "float32", "int32",
            arena_format(test_arena(), " nan = T.sqrt(T.float32(-1))\n B[%s] = 0\n", indices[i]));
        Outcome outcome = TIRLINT("--no-db", "k.py");
        assert_status(outcome, 0);
        assert_contains(outcome.out, "0 refuted, 1 unknown");
    }
}

Test(comparison, tries_other_values_once_the_seeds_agree) {
    kernel("d/1.py", "int32", "int32", " for i in range(4): B[i] = T.min(A[i], 127)\n");
    kernel("d/2.py", "int32", "int32",
           " for i in range(4): B[i] = T.Select(A[i] < 126, A[i], 127)\n");
    Outcome outcome = against();
    assert_status(outcome, 1);
    assert_contains(outcome.out, "] is 127, expected 126\n");
    assert_contains(outcome.out, "the seed's values agree; this is trial ");
    cr_expect_str_eq(against().out, outcome.out);
    // A saved result is that of the seed's values.
    outcome = TIRLINT("run", "--no-db", "d/2.py", "--against", "d/1.py", "--output", "B=b.npy");
    assert_status(outcome, 0);
    assert_lacks(outcome.out, "trial");
    kernel("d/2.py", "int32", "int32",
           " for i in range(4): B[i] = T.Select(A[i] < 127, A[i], 127)\n");
    outcome = against();
    assert_status(outcome, 0);
    assert_contains(outcome.out, "no difference in ");
}

Test(comparison, tries_the_sizes_beside_a_tile_unless_they_are_set) {
    const char *sized =
        PRELUDE "@T.prim_func\ndef main(a: T.handle):\n n = T.int32()\n"
                " A = T.match_buffer(a, (n,), 'float32')\n for i in range(%s): A[i] = 2.0\n";
    scratch_file("d/1.py", arena_format(test_arena(), sized, "n"));
    scratch_file("d/2.py", arena_format(test_arena(), sized, "n // 32 * 32 + T.min(n % 32, 30)"));
    Outcome outcome = TIRLINT("run", "--no-db", "d/2.py", "--against", "d/1.py", "--format=json");
    assert_status(outcome, 1);
    cr_expect_eq(json_at(outcome.out, "sizes/n")->valueint, 31);
    cr_expect_str_eq(json_at(outcome.out, "trial")->valuestring, "other random values");
    assert_status(TIRLINT("run", "--no-db", "d/2.py", "--against", "d/1.py", "--set", "n=62"), 0);
}
