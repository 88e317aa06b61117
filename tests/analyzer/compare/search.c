// What the search for a difference finds, and what it must not call one.
#include "analyzer/compare/search/search.h"
#include "analyzer/run/run.h"
#include "ir/print.h"
#include "tests/analyzer/compare/kernels.h"

#include <math.h>

#define BUFFER(name, shape, type) name ": T.Buffer((" shape ",), '" type "')"
#define BOTH(count, type) BUFFER("A", count, type) ", " BUFFER("B", count, type)
#define FLOATS BOTH("16", "float32")
#define INTS BOTH("16", "int32")
#define EACH(value) " for i in range(16): B[i] = " value "\n"
#define SIZED "a: T.handle, b: T.handle"
#define OF_SIZE_N                                                                                  \
    " n = T.int32()\n A = T.match_buffer(a, (n,), 'float32')\n"                                    \
    " B = T.match_buffer(b, (n,), 'float32')\n"
#define DOUBLED OF_SIZE_N " for i in range(n): B[i] = A[i] * 2.0\n"

static KernelPair pair_of(const char *params, const char *before, const char *after) {
    return test_pair(test_kernel("kernel.py", params, before),
                     test_kernel("kernel.py", params, after), (RunOptions){0});
}

static const Counterexample *searched(const char *params, const char *before, const char *after) {
    KernelPair pair = pair_of(params, before, after);
    return search_difference(test_arena(), &pair, (Partings){0});
}

static Array input(const Counterexample *found, size_t parameter) {
    return found->input(test_arena(), found->context, parameter);
}

// A plain run on its inputs must fail too.
static const Counterexample *difference(const char *params, const char *before, const char *after) {
    KernelPair pair = pair_of(params, before, after);
    const Counterexample *found = search_difference(test_arena(), &pair, (Partings){0});
    cr_assert_not_null(found, "%s", after);
    RunRequest request = {pair.after, &pair.before};
    for (size_t i = 0; i < pair.before.function->function.params.count; i++)
        VEC_PUSH(test_arena(), request.inputs,
                 (KeyedArray){arena_format(test_arena(), "%zu", i), "", input(found, i)});
    Run run = run_kernel(test_arena(), &request);
    cr_assert(!run.error && run_mismatch(&run), "%s", after);
    return found;
}

// The input that the cell is made of, in a kernel that works element by element.
static IrScalar cause(const Counterexample *found) {
    Array values = input(found, 0);
    return array_get(&values, (size_t)found->parting.cell.items[0]);
}

static void no_difference(const char *params, const char *before, const char *after) {
    const Counterexample *found = searched(params, before, after);
    cr_expect_null(found, "%s%s", after, found ? found->parting.reason : "");
}

static const char *statement(Site site) {
    return ir_brief(test_arena(), site.statement, 200);
}

Test(search, finds_one_value_in_four_billion) {
    const char *copy = EACH("A[i]");
    cr_expect_eq(cause(difference(INTS, copy, EACH("T.Select(A[i] == 123456789, 0, A[i])"))).i,
                 123456789);
    cr_expect_eq(
        cause(difference(INTS, copy, EACH("T.Select((A[i] ^ 85) - 7 == 1000000, 0, A[i])"))).i,
        1000007 ^ 85);
    cr_expect_eq(cause(difference(INTS, copy, EACH("T.max(A[i], -2147483647)"))).i, INT32_MIN);
    const Counterexample *hashed = difference(
        BOTH("16", "uint32"), copy,
        EACH("T.Select(A[i] * T.uint32(2654435761) == T.uint32(77), T.uint32(0), A[i])"));
    cr_expect_eq((uint32_t)(cause(hashed).u * 2654435761U), 77);
}

Test(search, finds_the_float_at_the_edge_of_a_comparison) {
    const Counterexample *found = difference(FLOATS, EACH("T.Select(A[i] > 0.1, 1.0, 0.0)"),
                                             EACH("T.Select(A[i] >= 0.1, 1.0, 0.0)"));
    cr_expect_eq(cause(found).f, (double)0.1F);
    cr_expect(found->before.f == 0 && found->after.f == 1);
}

Test(search, varies_a_scalar_and_an_index) {
    const Counterexample *found =
        difference(FLOATS ", k: T.int32", EACH("A[i]"), EACH("T.Select(k == -77, 0.0, A[i])"));
    cr_expect_eq(found->parting.sizes.items[0].value, -77);
    found = difference(BUFFER("A", "16", "int32") ", " BUFFER("W", "1000", "float32") ", " BUFFER(
                           "B", "16", "float32"),
                       EACH("W[A[i]]"), EACH("W[T.Select(A[i] == 777, 0, A[i])]"));
    cr_expect_eq(cause(found).i, 777);
}

Test(search, gives_the_smallest_size) {
    const char *faults[] = {
        " for i in range(T.min(n, 5000)): B[i] = A[i] * 2.0\n",
        " for i in range(n - T.Select(n % 32 == 17 and n > 100, 1, 0)): B[i] = A[i] * 2.0\n",
        " for o, i in T.grid(24, 50):\n  if o * 50 + i < n: B[o * 50 + i] = A[o * 50 + i] * 2.0\n",
        " for i in range(n): B[i] = A[T.Cast('int32', T.Cast('uint8', i))] * 2.0\n",
        " for i in range(T.min(n, 4000000)): B[i] = A[i] * 2.0\n"};
    int64_t sizes[] = {5001, 113, 1201, 257, 4000001};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const Counterexample *found =
            searched(SIZED, DOUBLED, arena_format(test_arena(), OF_SIZE_N "%s", faults[i]));
        cr_assert_not_null(found, "%s", faults[i]);
        cr_expect_eq(found->parting.sizes.items[0].value, sizes[i], "%s%ld", faults[i],
                     (long)found->parting.sizes.items[0].value);
        cr_expect_eq(found->parting.cell.items[0], sizes[i] - 1);
    }
}

#define MEAN(count)                                                                                \
    " S = T.alloc_buffer((1,), 'float32')\n S[0] = 0.0\n"                                          \
    " for k in range(" count "): S[0] = S[0] + T.Cast('float32', A[k])\n"                          \
    " B[0] = T.Cast('float16', S[0] / 4096.0)\n"

Test(search, amplifies_a_faint_difference_and_names_its_statements) {
    const Counterexample *found =
        difference(BUFFER("A", "4096", "float16") ", " BUFFER("B", "1", "float16"), MEAN("4096"),
                   MEAN("4095"));
    Array values = input(found, 0);
    for (size_t i = 0; i < values.count; i++)
        cr_assert_eq(array_get(&values, i).f != 0, i == 4095);
    assert_contains(statement(found->parting.before), "S[0] = S[0] + ");
    assert_contains(statement(found->parting.after), "S[0] = S[0] + ");
}

#define STAGED(first)                                                                              \
    " P = T.alloc_buffer((16,), 'float32')\n Q = T.alloc_buffer((16,), 'float32')\n"               \
    " for i in range(16): P[i] = " first                                                           \
    "\n for i in range(16): Q[i] = T.exp(P[i])\n" EACH("Q[i] + A[i]")

Test(search, goes_back_to_the_stage_that_differs) {
    const Counterexample *found = difference(FLOATS, STAGED("A[i] * 2.0"), STAGED("A[i] * 3.0"));
    cr_expect_str_eq(statement(found->parting.before), "P[i] = A[i] * 2.0");
    cr_expect_str_eq(statement(found->parting.after), "P[i] = A[i] * 3.0");
    cr_expect_str_eq(found->parting.reason, "with A[0] = 1, and any other elements 0");
}

Test(search, reports_a_division_by_zero_that_any_input_meets) {
    const Counterexample *found = difference(FLOATS, EACH("A[i]"), EACH("A[i] / (A[i] - A[i])"));
    cr_expect(isfinite(found->before.f) && isinf(found->after.f));
}

Test(search, keeps_the_contract) {
#define CONTRACT(line) " T.func_attr({'tirlint.assume': ['" line "']})\n"
    no_difference(FLOATS, CONTRACT("all(A[i] >= 0 for i in range(16))") EACH("T.abs(A[i])"),
                  EACH("A[i]"));
    no_difference(SIZED, CONTRACT("n % 4 == 0") DOUBLED,
                  OF_SIZE_N " for i in range(n // 4 * 4): B[i] = A[i] * 2.0\n");
    const Counterexample *found =
        difference(INTS, CONTRACT("all(0 <= A[i] <= 900 for i in range(16))") EACH("A[i]"),
                   EACH("T.Select(A[i] == 700 or A[i] < 0, 0, A[i])"));
    cr_expect_eq(cause(found).i, 700);
}

Test(search, tries_values_at_sizes_that_both_kernels_accept) {
    const Counterexample *found = difference(
        SIZED, DOUBLED,
        OF_SIZE_N " assert n % 32 == 0\n for i in range(n): B[i] = T.min(A[i], 77.0) * 2.0\n");
    cr_expect(found->parting.sizes.items[0].value == 32 && cause(found).f > 77);
}

Test(search, evaluates_a_model) {
    KernelPair pair =
        pair_of(INTS, EACH("A[i]"), EACH("T.Select(A[i] // 1009 - A[i] % 1013 == 99000, 0, A[i])"));
    int64_t value = 99000 * INT64_C(1009);
    while (value / 1009 - value % 1013 != 99000)
        value++;
    Parting hint = {0};
    VEC_PUSH(test_arena(), hint.inputs, (InputValue){0, 5, {.i = value + 1}});
    cr_expect_null(search_hints(test_arena(), &pair, (Partings){&hint, 1}));
    hint.inputs.items[0].value.i = value;
    const Counterexample *found = search_hints(test_arena(), &pair, (Partings){&hint, 1});
    cr_assert(found && found->before.i == value && found->parting.cell.items[0] == 5);
}

#define SUM(type, count, index)                                                                    \
    " B[0] = T." type "(0)\n for k in range(" count "): B[0] = B[0] + A[" index "]\n"
#define TWO_SUMS(index)                                                                            \
    " S = T.alloc_buffer((2,), 'float32')\n S[0] = 0.0\n S[1] = 0.0\n for k in range(16):\n"       \
    "  S[0] = S[0] + A[k]\n  S[1] = S[1] + A[" index "]\n"

Test(search, the_order_of_a_sum_is_no_difference) {
    no_difference(FLOATS, SUM("float32", "16", "k"), SUM("float32", "16", "15 - k"));
    no_difference(BOTH("16", "float64"), SUM("float64", "16", "k"),
                  SUM("float64", "16", "k * 5 % 16"));
    no_difference(BOTH("4096", "float16"), SUM("float16", "4096", "k"),
                  " S = T.alloc_buffer((1,), 'float32')\n S[0] = 0.0\n"
                  " for k in range(4096): S[0] = S[0] + T.Cast('float32', A[k])\n B[0] = "
                  "T.Cast('float16', S[0])\n");
    no_difference(FLOATS, TWO_SUMS("k") " B[0] = T.Select(S[0] < S[1], 1.0, 0.0)\n",
                  TWO_SUMS("15 - k") " B[0] = T.Select(S[0] < S[1], 1.0, 0.0)\n");
}

Test(search, rounding_is_no_difference) {
    no_difference(FLOATS, EACH("A[i]"), EACH("(A[i] + A[15 - i]) - A[15 - i]"));
    no_difference(FLOATS, EACH("T.floor(A[i] / 3.0)"), EACH("T.floor(A[i] * 0.33333333)"));
    no_difference(FLOATS, EACH("T.floor(A[i] / 49.0 * 49.0)"), EACH("T.floor(A[i])"));
    no_difference(FLOATS, EACH("A[i] * 0.3 - A[15 - i]"), EACH("A[i] * 0.30000002 - A[15 - i]"));
    no_difference(FLOATS, EACH("A[i]"), EACH("T.Cast('float32', T.Cast('float16', A[i]))"));
    no_difference(FLOATS, EACH("A[i]"), EACH("T.Cast('float32', T.Cast('float8_e4m3fn', A[i]))"));
    no_difference(FLOATS, EACH("T.exp(A[i])"), EACH("T.exp2(A[i] * 1.4426950408889634)"));
    no_difference(FLOATS, EACH("T.tanh(A[i])"), EACH("2.0 * T.sigmoid(2.0 * A[i]) - 1.0"));
    no_difference(FLOATS, EACH("T.sin(A[i] * 3.0)"), EACH("T.sin(A[i] + A[i] * 0.5 + A[i] * 1.5)"));
}

Test(search, overflow_and_poles_are_no_difference) {
    no_difference(FLOATS, EACH("T.exp(A[i]) / (T.exp(A[i]) + T.exp(A[15 - i]))"),
                  EACH("1.0 / (1.0 + T.exp(A[15 - i] - A[i]))"));
    no_difference(BOTH("16", "float64"), EACH("T.exp(A[i]) * T.exp(A[15 - i])"),
                  EACH("T.exp(A[i] + A[15 - i])"));
    no_difference(FLOATS, EACH("T.abs(A[i])"), EACH("T.sqrt(A[i] * A[i])"));
    no_difference(FLOATS, EACH("A[i]"), EACH("A[i] * A[15 - i] / A[15 - i]"));
    no_difference(FLOATS, EACH("T.max(T.log(A[i]), A[15 - i])"),
                  EACH("T.max(A[15 - i], T.log(A[i]))"));
}

Test(search, what_is_undefined_or_a_fault_is_no_difference) {
    no_difference(INTS, EACH("A[i]"), EACH("A[i] * 4 // 4"));
    no_difference(INTS, EACH("1"), EACH("T.Select(A[i] + 1 > A[i], 1, 0)"));
    no_difference(INTS, EACH("1"), EACH("A[i] // A[i]"));
    no_difference(FLOATS, EACH("T.trunc(A[i])"), EACH("T.Cast('float32', T.Cast('int32', A[i]))"));
    no_difference(FLOATS, EACH("T.Select(i < 8, A[i], T.undef('float32'))"), EACH("A[i]"));
    no_difference(INTS, EACH("A[T.min(T.max(A[i], 0), 15)]"), EACH("A[A[i]]"));
}

Test(search, unsigned_overflow_is_a_difference) {
    cr_expect_geq(cause(difference(BOTH("16", "uint32"), EACH("A[i]"),
                                   EACH("A[i] * T.uint32(4) // T.uint32(4)")))
                      .u,
                  1U << 30);
}

#define MATRICES                                                                                   \
    BUFFER("A", "4096, 4096", "float32")                                                           \
    ", " BUFFER("B", "4096, 4096", "float32") ", " BUFFER("C", "4096, 4096", "float32")
#define PLAIN_PRODUCT                                                                              \
    " for i, j in T.grid(4096, 4096):\n  C[i, j] = 0.0\n"                                          \
    "  for k in range(4096): C[i, j] = C[i, j] + A[i, k] * B[k, j]\n"
#define TILED_PRODUCT(steps, row)                                                                  \
    " L = T.alloc_buffer((16, 16), 'float32')\n for io, jo in T.grid(256, 256):\n"                 \
    "  for i, j in T.grid(16, 16): L[i, j] = 0.0\n"                                                \
    "  for k, i, j in T.grid(" steps ", 16, 16):\n"                                                \
    "   L[i, j] = L[i, j] + A[" row ", k] * B[k, jo * 16 + j]\n"                                   \
    "  for i, j in T.grid(16, 16): C[io * 16 + i, jo * 16 + j] = L[i, j]\n"

Test(search, finds_one_tile_of_a_product_too_large_to_run) {
    const Counterexample *found =
        searched(MATRICES, PLAIN_PRODUCT,
                 TILED_PRODUCT("T.Select(io == 77 and jo == 130, 4095, 4096)", "io * 16 + i"));
    cr_assert_not_null(found);
    int64_t row = found->parting.cell.items[0], column = found->parting.cell.items[1];
    cr_expect(row / 16 == 77 && column / 16 == 130);
    Array a = input(found, 0), b = input(found, 1);
    double all = 0, last = 0;
    for (int64_t k = 0; k < 4096; k++)
        all += last = array_get(&a, (size_t)(row * 4096 + k)).f *
                      array_get(&b, (size_t)(k * 4096 + column)).f;
    cr_expect(last != 0 && found->before.f == all && found->after.f == all - last);
    no_difference(MATRICES, PLAIN_PRODUCT, TILED_PRODUCT("4096", "io * 16 + i"));
}

Test(search, evaluates_the_cell_of_a_hint) {
    KernelPair pair = pair_of(
        MATRICES, PLAIN_PRODUCT,
        TILED_PRODUCT("4096", "io * 16 + i + (io * 16 + i + 1) // 1000 - (io * 16 + i) // 1000"));
    Parting hint = {.parameter = pair.before.function->function.params.items[2]};
    VEC_PUSH(test_arena(), hint.cell, 1999);
    VEC_PUSH(test_arena(), hint.cell, 5);
    const Counterexample *found = search_difference(test_arena(), &pair, (Partings){&hint, 1});
    cr_assert_not_null(found);
    cr_expect(found->parting.cell.items[0] == 1999 && found->parting.cell.items[1] == 5);
}
