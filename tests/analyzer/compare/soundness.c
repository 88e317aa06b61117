// Pairs that come close to being equal, through all the methods together.
#include "analyzer/compare/compare.h"
#include "tests/analyzer/compare/kernels.h"

#include <string.h>

#define BUFFER(name, type) name ": T.Buffer((8,), '" type "')"
#define FLOATS BUFFER("A", "float32") ", " BUFFER("C", "float32") ", " BUFFER("B", "float32")
#define INDEXED BUFFER("A", "float32") ", " BUFFER("X", "int32") ", " BUFFER("B", "float32")
#define EACH(value) " for i in range(8): B[i] = " value
#define FOLD(start, step) " B[0] = " start "\n for i in range(8):\n  " step
#define THROUGH(type, value) "T.Cast('float32', T.Cast('" type "', " value "))"

static Equivalence compare_with(Runnable before, Runnable after, RunOptions options) {
    Equivalence result = compare_kernels(test_arena(), &before, &after, &options);
    cr_assert(!result.error && !result.before.errors.count && !result.after.errors.count);
    return result;
}

static Equivalence compare(const char *signature, const char *before, const char *after) {
    return compare_with(test_kernel("kernel", signature, before),
                        test_kernel("kernel", signature, after), (RunOptions){0});
}

static void assert_not_equal(const char *signature, const char *before, const char *after) {
    cr_assert_neq(compare(signature, before, after).verdict, COMPARE_EQUAL, "%s", after);
}

static void assert_assumes(Equivalence result, const char *words) {
    cr_assert_eq(result.verdict, COMPARE_EQUAL, "%s", result.parting.reason);
    bool is_listed = false;
    VEC_EACH (assumption, result.assumes)
        is_listed |= strstr(*assumption, words) != NULL;
    cr_assert(is_listed, "%s", words);
}

Test(soundness, a_bounds_warning_does_not_hide_a_race_of_the_same_access) {
    const char *loops[] = {"T.parallel(8)", "T.vectorized(8)",
                           "T.thread_binding(8, thread='blockIdx.x')"};
    const char *histogram = " for i in %s: B[X[i]] = B[X[i]] + A[i]";
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        assert_not_equal(INDEXED, arena_format(test_arena(), histogram, "range(8)"),
                         arena_format(test_arena(), histogram, loops[i]));
}

Test(soundness, a_warning_about_one_parameter_does_not_excuse_one_about_another) {
    const char *scatters = " for i in T.parallel(8): A[X[i] %% 8] = T.Cast('float32', i)\n"
                           " for i in %s(8): B[X[i] %% 8] = B[X[i] %% 8] + 1.0";
    const char *serial = arena_format(test_arena(), scatters, "range");
    assert_not_equal(INDEXED, serial, arena_format(test_arena(), scatters, "T.parallel"));
    assert_not_equal(INDEXED, " B[0] = A[X[0]]", " B[0] = A[X[0]]\n B[X[1]] = B[X[1]]");
    assert_assumes(compare(INDEXED, " B[0] = A[X[0]]", " B[0] = A[X[0]]"), "the caller avoids");
}

Test(soundness, results_that_the_order_of_blocks_decides_do_not_differ) {
    const char *body = " for b in T.thread_binding(8, thread='blockIdx.x'):\n"
                       "  T.call_extern('int32', 'atomicAdd', T.address_of(B[0]), A[%s])\n"
                       "  T.call_extern('int32', 'atomicMax', T.address_of(B[0]), 0)";
    Equivalence result =
        compare(BUFFER("A", "int32") ", " BUFFER("B", "int32"),
                arena_format(test_arena(), body, "b"), arena_format(test_arena(), body, "7 - b"));
    cr_assert_eq(result.verdict, COMPARE_UNKNOWN);
}

Test(soundness, a_rewrite_may_not_reject_more_inputs) {
    const char *copy = EACH("A[i]"), *strict = EACH("A[i]") "\n assert X[0] > 3, 'small'";
    assert_not_equal(INDEXED, copy, strict);
    assert_not_equal(INDEXED, copy, EACH("A[i]") "\n if X[0] > 3: assert False, 'large'");
    assert_assumes(compare(INDEXED, strict, strict), "X[0] > 3");
}

static void assert_unknown(Equivalence result, const char *words) {
    cr_assert_eq(result.verdict, COMPARE_UNKNOWN, "%s", words);
    cr_assert(strstr(result.parting.reason, words), "%s", result.parting.reason);
}

#define ANY_LENGTH "a: T.handle, b: T.handle"
#define OF_LENGTH_N                                                                                \
    " n = T.int32()\n A = T.match_buffer(a, (n,), 'float32')\n"                                    \
    " B = T.match_buffer(b, (n,), 'float32')\n"
#define COPY_N " for i in range(n): B[i] = A[i]\n"

static CompareVerdict with_assertions(const char *before, const char *after) {
    return compare(ANY_LENGTH, arena_format(test_arena(), OF_LENGTH_N COPY_N "%s", before),
                   arena_format(test_arena(), OF_LENGTH_N COPY_N "%s", after))
        .verdict;
}

Test(soundness, an_assertion_must_follow_from_those_before) {
    const char *some = " for i in range(n - 1): assert A[i] > 0.0, 'sign'";
    const char *all = " for i in range(n): assert A[i] > 0.0, 'sign'";
    const char *by_4 = " assert n % 4 == 0, 'tiles'", *by_8 = " assert n % 8 == 0, 'tiles'";
    cr_assert_eq(with_assertions("", by_4), COMPARE_UNKNOWN);
    cr_assert_eq(with_assertions(by_4, by_8), COMPARE_UNKNOWN);
    cr_assert_eq(with_assertions(by_8, by_4), COMPARE_EQUAL);
    cr_assert_eq(with_assertions(" with T.attr(n % 8 == 0, 'tl.assume', ''): T.evaluate(0)", by_8),
                 COMPARE_EQUAL);
    cr_assert_eq(with_assertions(some, all), COMPARE_UNKNOWN);
    cr_assert_eq(with_assertions(all, some), COMPARE_EQUAL);
    cr_assert_eq(with_assertions(all, " assert A[0] < 9.0, 'large'"), COMPARE_UNKNOWN);
}

Test(soundness, a_guard_may_not_be_dropped_where_a_warning_stays) {
    const char *guarded = " for i in range(8):\n  if X[i] %s: B[i] = A[X[i]]";
    const char *hoisted = " for i in range(8):\n  x = A[X[i]]\n  if X[i] %s: B[i] = x";
    const char *guards[] = {">= 0", "< 8", "!= 77"};
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        const char *careful = arena_format(test_arena(), guarded, guards[i]);
        const char *careless = arena_format(test_arena(), hoisted, guards[i]);
        assert_unknown(compare(INDEXED, careful, careless), "has a fault");
        assert_assumes(compare(INDEXED, careless, careful), "a fault only where");
    }
}

#define MAXIMUM(of)                                                                                \
    OF_LENGTH_N " M = T.alloc_buffer((1,), 'float32')\n M[0] = T.float32('-inf')\n"                \
                " for i in range(n): M[0] = T.max(M[0], " of ")\n B[0] = A[0] + (M[0] - M[0])"

Test(soundness, a_maximum_that_may_be_fully_masked_does_not_cancel) {
    const char *plain = OF_LENGTH_N " B[0] = A[0]";
    assert_not_equal(ANY_LENGTH, plain, MAXIMUM("T.Select(A[i] < 99.0, A[i], T.float32('-inf'))"));
    assert_not_equal(ANY_LENGTH, plain, MAXIMUM("T.Select(i > 0, A[i], T.float32('-inf'))"));
    cr_assert_eq(compare(ANY_LENGTH, plain, MAXIMUM("A[i]")).verdict, COMPARE_EQUAL);
}

#define SHIFTED(by) "T.exp(A[0] + " by ") * A[i] / T.exp(A[0] + " by ")"

Test(soundness, what_floats_never_follow_is_not_equal_over_the_reals) {
    const char *any = OF_LENGTH_N COPY_N, *each = OF_LENGTH_N " for i in range(n): B[i] = %s";
    cr_assert_eq(compare(ANY_LENGTH, any, arena_format(test_arena(), each, SHIFTED("9.0"))).verdict,
                 COMPARE_EQUAL);
    assert_not_equal(ANY_LENGTH, any, arena_format(test_arena(), each, SHIFTED("99.0")));
    assert_unknown(compare(ANY_LENGTH, any, arena_format(test_arena(), each, "A[i] + 1e9 - 1e9")),
                   "ruins B");
    // Only the proof on symbols follows a break.
    const char *stops = " for i in range(9):\n  if i == 8: break\n  B[i] = A[i] + %s - %s";
    assert_not_equal(FLOATS, EACH("A[i]"), arena_format(test_arena(), stops, "1e9", "1e9"));
    cr_assert_eq(
        compare(FLOATS, EACH("A[i]"), arena_format(test_arena(), stops, "1.0", "1.0")).verdict,
        COMPARE_EQUAL);
}

#define ALL_REDUCE                                                                                 \
    " for t in T.thread_binding(8, thread='threadIdx.x'):\n"                                       \
    "  R = T.alloc_buffer((1,), 'int32', scope='local')\n"                                         \
    "  with T.attr(T.comm_reducer(lambda a, b: %s, [0]), 'reduce_scope', 0):\n"                    \
    "   T.tvm_thread_allreduce(T.uint32(1), X[t], True, R[0], t)\n"                                \
    "  if t == 0: B[0] = T.Cast('float32', R[0])"
#define ARGMAX                                                                                     \
    " for b in T.thread_binding(1, thread='blockIdx.x'):\n  for t in %s:\n"                        \
    "   with T.sblock('argmax'):\n    k = T.axis.reduce(8, t)\n"                                   \
    "    with T.init():\n     X[0] = -1\n     B[0] = T.float32('-inf')\n"                          \
    "    at = T.Select(%s, X[0], k)\n    top = T.Select(B[0] >= A[k], B[0], A[k])\n"               \
    "    X[0] = at\n    B[0] = top"

static Equivalence all_reduce_with_itself(const char *reducer) {
    const char *body = arena_format(test_arena(), ALL_REDUCE, reducer);
    return compare(INDEXED, body, body);
}

static Equivalence argmax_across_threads(const char *keeps) {
    const char *threads = "T.thread_binding(8, thread='threadIdx.x')";
    return compare(INDEXED, arena_format(test_arena(), ARGMAX, "range(8)", keeps),
                   arena_format(test_arena(), ARGMAX, threads, keeps));
}

Test(soundness, a_reduction_across_threads_has_no_fixed_order) {
    assert_unknown(all_reduce_with_itself("T.Select(a != 0, a, b)"), "the order");
    assert_unknown(all_reduce_with_itself("a * b + 1"), "the order");
    assert_assumes(all_reduce_with_itself("a + b + a * b"), "commutative");
    Equivalence sum = all_reduce_with_itself("a + b");
    cr_assert(sum.verdict == COMPARE_EQUAL && !sum.assumes.count);
    assert_unknown(argmax_across_threads("B[0] >= A[k]"), "the order");
    assert_assumes(argmax_across_threads("B[0] > A[k] or (B[0] == A[k] and X[0] < k)"),
                   "commutative");
}

Test(soundness, a_slice_keeps_the_races_that_inputs_decide) {
    const char *signature = "A: T.Buffer((1200000,), 'int8'), " BUFFER(
        "X", "int32") ", B: T.Buffer((1200000,), 'int8')";
    const char *body = " for o in range(300000):\n  for i in T.parallel(4):\n"
                       "   B[o * 4 + X[%s] %% 2] = A[o * 4 + %s]";
    cr_assert_eq(compare(signature, arena_format(test_arena(), body, "i", "i"),
                         arena_format(test_arena(), body, "3 - i", "3 - i"))
                     .verdict,
                 COMPARE_UNKNOWN);
}

Test(soundness, a_cast_to_a_small_float_is_more_than_rounding) {
    const char *sum = FOLD("0.0", "B[0] = B[0] + A[i]");
    assert_not_equal(FLOATS, EACH("A[i]"), EACH(THROUGH("float8_e4m3fn", "A[i]")));
    assert_not_equal(FLOATS, sum, FOLD("0.0", "B[0] = " THROUGH("float8_e5m2", "B[0] + A[i]")));
    cr_assert_eq(
        compare(FLOATS, sum, FOLD("0.0", "B[0] = " THROUGH("float16", "B[0] + A[i]"))).verdict,
        COMPARE_EQUAL);
}

Test(soundness, the_sign_of_a_zero_counts_where_it_is_looked_at) {
    assert_not_equal(FLOATS, EACH("T.copysign(C[i], A[i] - C[i])"),
                     EACH("T.copysign(C[i], (C[i] - A[i]) * -1.0)"));
    assert_not_equal(FLOATS, EACH("T.atan2(A[i] - C[i], T.float32(-1))"),
                     EACH("T.atan2((C[i] - A[i]) * -1.0, T.float32(-1))"));
}

#define MIX "B[0] = T.Cast('float32', T.reinterpret('int32', B[0]) & 255) + A[i]"

Test(soundness, a_loop_that_reads_the_bits_of_its_total_needs_the_same_start) {
    assert_not_equal(FLOATS, FOLD("C[0]", MIX), FOLD(THROUGH("float16", "C[0]"), MIX));
}

Test(soundness, a_guarded_maximum_with_its_operands_swapped_is_not_exact) {
    Equivalence result = compare(FLOATS, FOLD("C[0]", "if i % 3 == 0: B[0] = T.max(B[0], A[i])"),
                                 FOLD("C[0]", "if i % 3 == 0: B[0] = T.max(A[i], B[0])"));
    cr_assert(result.verdict == COMPARE_EQUAL && !result.is_exact);
}

Test(soundness, a_narrow_scalar_does_not_hold_every_size) {
    const char *body = " for i in range(T.min(T.Cast('int32', x), 8)): B[i] = 1";
    Equivalence result = compare_with(
        test_kernel("kernel", BUFFER("B", "int32") ", x: T.uint8", body),
        test_kernel("kernel", BUFFER("B", "int32") ", x: T.int8", body), (RunOptions){0});
    cr_assert_neq(result.verdict, COMPARE_EQUAL);
}

Test(soundness, what_narrows_the_inputs_is_listed) {
    assert_assumes(compare(FLOATS, EACH("T.if_then_else(A[i] > -9.0, T.log(A[i] + 9.0), 0.0)"),
                           EACH("T.Cast('float32', A[i] > -9.0) * T.log(A[i] + 9.0)")),
                   "outside its domain");
    const char *widen = EACH("T.Cast('int32', A[i])");
    assert_assumes(
        compare_with(test_kernel("kernel", BUFFER("A", "int8") ", " BUFFER("B", "int32"), widen),
                     test_kernel("kernel", BUFFER("A", "bool") ", " BUFFER("B", "int32"), widen),
                     (RunOptions){0}),
        "A holds only 0 and 1");
    RunOptions options = {0};
    VEC_PUSH(test_arena(), options.settings, (NamedValue){"x", 3});
    const char *signature = BUFFER("B", "int32") ", x: T.int32";
    assert_assumes(compare_with(test_kernel("kernel", signature, EACH("x")),
                                test_kernel("kernel", signature, EACH("3")), options),
                   "x == 3");
}
