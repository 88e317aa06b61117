// Races are found whichever of the two accesses the executor happens to run first.
#include "tests/analyzer/exec/harness.h"

enum { AGENTS = 3 };

static const char *const accesses[] = {"B[t] = A[0]", "A[0] = B[t] + T.float32(10)"};

// Agents `first` and `second` each touch A[0] once, with `between` between them.
static void expect_race(const char *loop, const char *between, Rule rule, bool is_ordered) {
    for (int i = 0; i < AGENTS * AGENTS * 4; i++) {
        int first = i % AGENTS, second = i / AGENTS % AGENTS, writes = i / (AGENTS * AGENTS);
        const char *script =
            arena_format(test_arena(),
                         SCRIPT(F32("A", "1") "," F32("B", "3"),
                                " T.func_attr({'calling_conv': 2})\n"
                                " %s:\n  if t == %d:\n   %s\n  %s\n  if t == %d:\n   %s\n"),
                         loop, first, accesses[writes & 1], between, second, accesses[writes >> 1]);
        if (first != second && writes && !is_ordered)
            run_faulty(script, rule);
        else
            run_clean(script);
    }
}

Test(orders, of_threads) {
    const char *loop = "with T.launch_thread('threadIdx.x', 3) as t";
    expect_race(loop, "pass", RULE_THREAD_RACE, false);
    expect_race(loop, "T.tvm_storage_sync('shared')", RULE_THREAD_RACE, true);
}

Test(orders, of_blocks) {
    const char *loop = "with T.launch_thread('blockIdx.x', 3) as t";
    expect_race(loop, "T.tvm_storage_sync('shared')", RULE_THREAD_RACE, false);
}

Test(orders, of_parallel_iterations) {
    expect_race("for t in T.parallel(3)", "pass", RULE_PARALLEL_RACE, false);
}
