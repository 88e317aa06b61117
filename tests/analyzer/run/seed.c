// The sizes and values that a run chooses by itself.
#include "analyzer/run/run.h"
#include "tests/support/support.h"

#include <math.h>

#define KERNEL(params, body)                                                                       \
    "from tvm.script import tirx as T\n@T.prim_func\ndef main(" params "):\n" body
#define F32(name, extent) name ": T.Buffer((" extent ",), 'float32'), "
#define I32(name, extent) name ": T.Buffer((" extent ",), 'int32'), "

static Execution seeded(const char *script, uint64_t seed) {
    IrRef module = test_module(script);
    RunRequest request = {
        kernel_prepare(test_arena(), "kernel.py", module, module->module.functions.items[0]),
        .options.seed = seed};
    Run run = run_kernel(test_arena(), &request);
    cr_assert_null(run.error, "%s", run.error);
    return run.own;
}

typedef struct {
    double low, high;
} Span;

// Of a parameter's first values, in a run that must succeed.
static Span span_of(const char *script, uint64_t seed, size_t parameter) {
    Execution execution = seeded(script, seed);
    cr_assert(execution_succeeded(&execution), "seed %d", (int)seed);
    const Array *values = &execution.arguments.parameters[parameter].values;
    Span span = {INFINITY, -INFINITY};
    for (size_t i = 0; i < values->count; i++) {
        IrScalar value = array_get(values, i);
        double number = ir_type_is_float(values->type) ? value.f : (double)value.i;
        span = (Span){fmin(span.low, number), fmax(span.high, number)};
    }
    return span;
}

Test(seed, free_values_span_their_range) {
    const char *script = KERNEL(F32("A", "999") I32("B", "999"), " A[0] = T.float32(B[0])\n");
    Span floats = span_of(script, 0, 0), integers = span_of(script, 0, 1);
    cr_expect(floats.low >= -1 && floats.low < -0.9 && floats.high > 0.9 && floats.high <= 1);
    cr_expect(integers.low < -2e9 && integers.high > 2e9);
}

Test(seed, indices_are_valid_and_reach_both_ends) {
    const char *gather = KERNEL(F32("A", "50") I32("Ids", "8") F32("B", "8"),
                                " for i in range(8):\n  B[i] = A[Ids[i]]\n");
    for (uint64_t seed = 0; seed < 5; seed++) {
        Span span = span_of(gather, seed, 1);
        cr_expect(span.low == 0 && span.high == 49);
    }
}

Test(seed, a_scatter_gets_distinct_indices) {
    const char *scatter = KERNEL(F32("A", "32") I32("Ids", "32") F32("B", "32"),
                                 " for i in T.parallel(32):\n  B[Ids[i]] = A[i]\n");
    Execution execution = seeded(scatter, 1);
    cr_assert(execution_succeeded(&execution));
    cr_expect_eq(execution_unwritten(&execution, 2), 0);
}

Test(seed, row_starts_ascend_and_divisors_are_not_zero) {
    const char *rows = KERNEL(I32("Starts", "9") I32("A", "40") I32("D", "40"),
                              " for i in range(8):\n"
                              "  for j in range(Starts[i], Starts[i + 1]):\n"
                              "   A[j] = A[j] // D[j]\n");
    Execution execution = seeded(rows, 2);
    cr_assert(execution_succeeded(&execution));
    cr_expect_eq(execution_unwritten(&execution, 1), 0);
}

Test(seed, sizes_and_values_obey_assumptions) {
    const char *script = KERNEL("a: T.handle", " n = T.int32()\n"
                                               " A = T.match_buffer(a, (n,), 'int32')\n"
                                               " T.assume(n % 16 == 0)\n"
                                               " for i in range(n):\n"
                                               "  T.assume(100 <= A[i] and A[i] < 200)\n");
    Span span = span_of(script, 0, 0);
    cr_expect(span.low == 100 && span.high == 199);
    cr_expect_eq(seeded(script, 0).arguments.sizes.items[0].value, 32);
}

Test(seed, a_fault_that_no_input_avoids_is_shown) {
    Execution execution = seeded(
        KERNEL(F32("A", "8") I32("Ids", "8"), " for i in range(8):\n  A[i] = A[Ids[i + 1]]\n"), 0);
    cr_assert_not_null(execution_error(&execution));
    assert_contains(execution_error(&execution)->finding.message, "element 8 of Ids");
}
