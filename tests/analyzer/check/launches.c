// The limits that bad-thread-binding puts on a launch.
#include "analyzer/check/check.h"
#include "tests/support/support.h"

#include <inttypes.h>

// Of the module's first function: "proved" and the assumptions, "unknown", or the error and its
// witness. `n` is set unless it is 0.
static const char *outcome_of(const char *script, int64_t n) {
    Arena *arena = test_arena();
    CheckOptions options = {0};
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        options.ignored[rule] = rule != RULE_BAD_THREAD_BINDING;
    if (n)
        VEC_PUSH(arena, options.settings, (NamedValue){"n", n});
    Verdicts verdicts = check_module(arena, test_module(script), &options).functions.items[0];
    const char *text = verdicts.unknowns.count ? "unknown" : "proved";
    VEC_EACH (assumption, verdicts.assumes)
        text = arena_format(arena, "%s; %s", text, *assumption);
    cr_assert_leq(verdicts.findings.count, 1);
    VEC_EACH (finding, verdicts.findings) {
        text = finding->message;
        VEC_EACH (value, finding->witness)
            text = arena_format(arena, "%s; %s=%" PRId64, text, value->name, value->value);
    }
    return text;
}

#define WITH(tag, extent) "with T.launch_thread('" tag "', " #extent "): A[0] = 0\n"

typedef struct {
    const char *target, *body, *outcome;
    int64_t n;
} LaunchCase;

static void expect_outcomes(const LaunchCase *cases, size_t count) {
    for (const LaunchCase *it = cases; it < cases + count; it++) {
        const char *script = arena_format(test_arena(),
                                          "@T.prim_func\n"
                                          "def main(A: T.Buffer((1,), 'int32'), n: T.int32):\n"
                                          "    T.func_attr({'target': T.target('%s')})\n"
                                          "%s    A[0] = 0\n",
                                          it->target, it->body);
        const char *outcome = outcome_of(script, it->n);
        cr_expect_str_eq(outcome, it->outcome, "%s\n%s", script, outcome);
    }
}

#define BIND(name, tag, extent) "    " #name " = T.launch_thread('" tag "', " #extent ")\n"
#define BLOCKS(axis, extent) BIND(b##axis, "blockIdx." #axis, extent)
#define THREADS(axis, extent) BIND(t##axis, "threadIdx." #axis, extent)
#define TOO_MANY(what, limit) "the launch has " what ", but the target allows " #limit

Test(launches, each_kind_of_target_has_its_limits) {
    static const LaunchCase cases[] = {
        {"cuda", BLOCKS(x, 2147483647) BLOCKS(y, 65535) BLOCKS(z, 65535) THREADS(z, 64), "proved"},
        {"cuda", BLOCKS(x, T.int64(2147483648)), TOO_MANY("2147483648 blocks along x", 2147483647)},
        {"cuda", BLOCKS(y, 65536), TOO_MANY("65536 blocks along y", 65535)},
        {"nvptx", BLOCKS(z, 65536), TOO_MANY("65536 blocks along z", 65535)},
        {"cuda", THREADS(y, 1025), TOO_MANY("1025 threads along y", 1024)},
        {"cuda", THREADS(z, 65), TOO_MANY("65 threads along z", 64)},
        {"cuda", THREADS(x, 33) THREADS(y, 32), TOO_MANY("1056 threads in a block", 1024)},
        {"rocm", BLOCKS(x, 4194303) THREADS(x, 1024), "proved"},
        {"rocm", BLOCKS(x, 4194304) THREADS(x, 1024),
         TOO_MANY("4294967296 threads along x in all blocks", 4294967295)},
        {"vulkan", BLOCKS(x, 65535) THREADS(x, 256), "proved"},
        {"vulkan", BLOCKS(x, 65536), "unknown"},
        {"vulkan", THREADS(x, n), "threadIdx.x has the extent n, but the target needs a constant"},
        {"webgpu", BLOCKS(x, 1000000), "proved"},
        {"webgpu", BLOCKS(y, 65536), "unknown"},
        {"webgpu", BLOCKS(z, 2), "the kernel binds blockIdx.z, which the target does not have"},
        {"metal", BLOCKS(y, 1000000) THREADS(x, 1024), "unknown"},
        {"metal", THREADS(x, 1025), TOO_MANY("1025 threads in a block", 1024)},
        {"opencl", THREADS(x, 4096), "unknown"},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

Test(launches, a_stated_limit_wins_unless_it_is_tvms_default) {
    static const LaunchCase cases[] = {
        {"cuda -max_num_threads=256", THREADS(x, 257), TOO_MANY("257 threads in a block", 256)},
        {"rocm -max_num_threads=256", THREADS(x, 1024), "proved"},
        {"metal -max_num_threads=256 -max_threads_per_block=1024", THREADS(x, 1024), "proved"},
        {"opencl -max_num_threads=512", THREADS(x, 513), TOO_MANY("513 threads in a block", 512)},
        {"vulkan -max_block_size_z=128", THREADS(z, 128), "proved"},
        {"vulkan -max_block_size_z=128", THREADS(z, 129), TOO_MANY("129 threads along z", 128)},
        {"llvm",
         "    with T.attr(T.target('cuda'), 'target', 0):\n        " WITH("blockIdx.y", 65536),
         TOO_MANY("65536 blocks along y", 65535)},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

Test(launches, a_symbolic_extent_is_the_callers_to_keep) {
    static const LaunchCase cases[] = {
        {"cuda", BLOCKS(x, n) THREADS(x, T.min(n, 1024)), "proved"},
        {"cuda", BLOCKS(y, n), "proved; n <= 65535"},
        {"cuda", "    m: T.int32 = n // 2\n" BLOCKS(y, m), "proved; n // 2 <= 65535"},
        {"cuda", THREADS(x, 32) THREADS(z, n), "proved; n <= 64; n <= 32"},
        {"cuda", BLOCKS(y, A[0]), "unknown"},
        {"cuda", BLOCKS(y, n), "proved", 65535},
        {"cuda", BLOCKS(y, n), TOO_MANY("65536 blocks along y", 65535) "; n=65536", 65536},
        {"cuda", "    if n < 100:\n        " WITH("blockIdx.y", n), "proved", 65536},
        {"cuda", "    if n > 100:\n        T.ret(0)\n" BLOCKS(y, n), "proved; n <= 65535", 65536},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

#define ROUNDS(count) "    for i in range(" #count "):\n        "

Test(launches, each_round_of_a_host_loop_is_tried) {
    static const LaunchCase cases[] = {
        {"cuda", ROUNDS(9) WITH("threadIdx.z", 4 * i * (8 - i)), "proved"},
        {"cuda", ROUNDS(9) WITH("threadIdx.z", 5 * i * (8 - i)),
         TOO_MANY("75 threads along z", 64) "; i=3"},
        {"cuda", ROUNDS(99) "if i < 65:\n            " WITH("threadIdx.z", i), "proved"},
        {"cuda", ROUNDS(99) "if i < A[0]:\n            " WITH("threadIdx.z", i), "unknown"},
        {"cuda", ROUNDS(n) WITH("threadIdx.z", i), "unknown"},
        {"cuda", ROUNDS(70000) WITH("blockIdx.y", i), "unknown"},
        {"cuda", BLOCKS(y, T.Cast('int32', T.ceil(T.log2(T.float64(100)))) * 10000),
         TOO_MANY("70000 blocks along y", 65535)},
    };
    expect_outcomes(cases, COUNT_OF(cases));
}

static const char *host_outcome(const char *kernel_target, const char *extent, int argument) {
    return outcome_of(arena_format(test_arena(),
                                   "@I.ir_module\nclass M:\n"
                                   "    @T.prim_func\n"
                                   "    def host():\n"
                                   "        T.func_attr({'target': T.target('cuda')})\n"
                                   "        T.call_packed('kernel', %d)\n"
                                   "    @T.prim_func\n"
                                   "    def kernel(n: T.int32):\n"
                                   "        T.func_attr({'calling_conv': 2%s})\n"
                                   "        b = T.launch_thread('blockIdx.y', %s)\n"
                                   "        T.evaluate(b)\n",
                                   argument, kernel_target, extent),
                      0);
}

Test(launches, a_host_supplies_the_sizes_and_the_target) {
    const char *cuda = ", 'target': T.target('cuda')";
    cr_assert_str_eq(host_outcome(cuda, "n * 2", 32767), "proved");
    cr_assert_str_eq(host_outcome(cuda, "n * 2", 32768), TOO_MANY("65536 blocks along y", 65535));
    cr_assert_str_eq(host_outcome("", "65536", 0), TOO_MANY("65536 blocks along y", 65535));
    cr_assert_str_eq(host_outcome(cuda, "65536", 0), "proved"); // the kernel has the error
}
