// Seeded inputs keep the contract. The kernels do nothing, so that only the contract shapes them.
#include "analyzer/run/run.h"
#include "tests/support/support.h"

#include <math.h>

#define TABLE(name, shape) name ": T.Buffer((" shape ",), 'int32'), "
#define LINES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { SEEDS = 12 };

static Run run_under(const char *params, const char *const *lines, uint64_t seed) {
    Arena *arena = test_arena();
    IrRef module = test_module(arena_format(arena,
                                            "from tvm.script import tirx as T\n"
                                            "n, m = T.int32(), T.int32()\n"
                                            "@T.prim_func\ndef main(%s):\n T.evaluate(0)\n",
                                            params));
    RunRequest request = {
        kernel_prepare(arena, "kernel.py", module, module->module.functions.items[0]),
        .options.seed = seed};
    for (; *lines; lines++)
        VEC_PUSH(arena, request.options.assumptions, (IrAssumption){*lines});
    return run_kernel(arena, &request);
}

static const Parameter *drawn(const char *params, const char *const *lines, uint64_t seed) {
    Run run = run_under(params, lines, seed);
    cr_assert_null(run.error, "seed %d: %s", (int)seed, run.error);
    return run.own.arguments.parameters;
}

static int64_t at(const Parameter *parameter, size_t position) {
    return array_get(&parameter->values, position).i;
}

Test(contracts, each_row_fills_its_own_range) {
    const Parameter *table = drawn(TABLE("L", "2, 200"),
                                   LINES("all(-1 <= L[0, i] < 16 for i in range(200))",
                                         "all(100 < L[1, i] <= 110 for i in range(200))"),
                                   0);
    int64_t low[] = {INT64_MAX, INT64_MAX}, high[] = {INT64_MIN, INT64_MIN};
    for (size_t i = 0; i < 400; i++) {
        low[i / 200] = at(table, i) < low[i / 200] ? at(table, i) : low[i / 200];
        high[i / 200] = at(table, i) > high[i / 200] ? at(table, i) : high[i / 200];
    }
    cr_expect(low[0] == -1 && high[0] == 15 && low[1] == 101 && high[1] == 110);
}

Test(contracts, offsets_ascend_and_spread_over_their_range) {
    const Parameter *table =
        drawn(TABLE("P", "2001"),
              LINES("P[0] == 0", "all(P[b] < P[b + 1] for b in range(2000))", "P[-1] == 50000"), 0);
    cr_expect(at(table, 0) == 0 && at(table, 2000) == 50000);
    cr_expect(at(table, 1000) > 20000 && at(table, 1000) < 30000);
    for (size_t b = 0; b < 2000; b++)
        cr_assert_lt(at(table, b), at(table, b + 1));
}

Test(contracts, distinct_slots_may_have_to_be_a_permutation) {
    const Parameter *table = drawn(TABLE("S", "300"),
                                   LINES("all(0 <= S[i] < 300 for i in range(300))",
                                         "all(S[i] != S[j] for i in range(300) for j in range(i))"),
                                   0);
    bool seen[300] = {0};
    for (size_t i = 0; i < 300; i++) {
        cr_assert(at(table, i) >= 0 && at(table, i) < 300 && !seen[at(table, i)]);
        seen[at(table, i)] = true;
    }
}

Test(contracts, slots_that_run_out_are_left_empty) {
    const Parameter *table =
        drawn(TABLE("S", "20"),
              LINES("all(-1 <= S[i] < 5 for i in range(20))",
                    "all(S[i] != S[j] for i in range(20) for j in range(i) if S[i] >= 0)"),
              0);
    int counts[6] = {0};
    for (size_t i = 0; i < 20; i++)
        counts[at(table, i) + 1]++;
    cr_expect_arr_eq(counts, ((int[]){15, 1, 1, 1, 1, 1}), sizeof counts);
}

Test(contracts, relations_between_tables_hold_without_emptying_them) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const Parameter *q = drawn(TABLE("Q", "21") TABLE("K", "21"),
                                   LINES("Q[0] == 0 and K[0] == 0 and Q[20] <= 90 and K[20] <= 120",
                                         "all(0 <= Q[b + 1] - Q[b] <= K[b + 1] - K[b] "
                                         "for b in range(20))",
                                         "all(K[b] <= K[b + 1] for b in range(20))"),
                                   seed);
        const Parameter *k = q + 1;
        cr_expect(at(q, 20) > 20 && at(q, 20) <= 90 && at(k, 20) <= 120 && !at(q, 0) && !at(k, 0));
        for (size_t b = 0; b < 20; b++)
            cr_assert(at(q, b) <= at(q, b + 1) &&
                      at(q, b + 1) - at(q, b) <= at(k, b + 1) - at(k, b));
    }
}

Test(contracts, one_table_may_index_another_or_bound_a_range) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const Parameter *ids =
            drawn(TABLE("I", "4") TABLE("V", "30"),
                  LINES("all(0 <= I[i] < 30 and V[I[i]] % 4 == 3 for i in range(4))",
                        "all(V[j] > 50 for j in range(I[0]))"),
                  seed);
        for (size_t i = 0; i < 4; i++)
            cr_assert_eq(at(ids + 1, (size_t)at(ids, i)) & 3, 3);
        for (size_t j = 0; j < (size_t)at(ids, 0); j++)
            cr_assert_gt(at(ids + 1, j), 50);
    }
}

Test(contracts, scalars_and_floats_keep_it_too) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const Parameter *a = drawn("a: T.int32, b: T.int32, F: T.Buffer((50,), 'float16')",
                                   LINES("0 <= a < 2 and 0 <= b < 2", "a != b",
                                         "all(2.0 < F[i] < 3.0 for i in range(50))"),
                                   seed);
        cr_assert(at(a, 0) + at(a + 1, 0) == 1 && at(a, 0) * at(a + 1, 0) == 0);
        for (size_t i = 0; i < 50; i++)
            cr_assert_lt(fabs(array_get(&a[2].values, i).f - 2.5), 0.5);
    }
}

Test(contracts, open_sizes_make_room_for_it) {
    const Parameter *table = drawn(TABLE("S", "n") TABLE("A", "m"),
                                   LINES("n >= 2", "all(0 <= S[i] < m for i in range(n))",
                                         "all(S[i] != S[j] for i in range(n) for j in range(i))"),
                                   0);
    cr_expect(table[0].values.count >= 2 && table[0].values.count <= table[1].values.count);
    cr_expect_eq(drawn(TABLE("S", "n"), LINES("n % 64 == 0"), 0)->values.count, 64);
}

Test(contracts, one_that_nothing_keeps_is_an_error) {
    static const char *const lines[] = {"all(3 < S[i] < 4 for i in range(4))", "S[4] == 0",
                                        "S[0] < S[1] < S[0]"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        Run run = run_under(TABLE("S", "4"), LINES(lines[i]), 0);
        cr_assert_not_null(run.error, "%s", lines[i]);
        assert_contains(run.error, "found no inputs that keep the contract");
        assert_contains(run.error, lines[i]);
    }
}
