// Sweeps and shares give what a plain run gives.
#include "analyzer/run/execution.h"
#include "analyzer/run/proof.h"
#include "ir/query.h"
#include "ir/read/read.h"
#include "tests/analyzer/exec/harness.h"
#include "tests/analyzer/property/dice.h"
#include "tests/support/paces.h"

#include <glob.h>
#include <string.h>

static Arguments seeded(Arena *arena, IrRef module) {
    Runnable kernel = kernel_prepare(arena, "", module, ir_entry_points(arena, module).items[0]);
    Arguments arguments =
        kernel_arguments(arena, &kernel, NULL, (NamedValues){0}, &(RunOptions){0});
    cr_assert_null(arguments.error, "%s", arguments.error);
    return arguments;
}

static PaceTrial agree(const char *script, ExecPace pace, bool proves, uint64_t step_limit) {
    Arguments arguments = seeded(test_arena(), test_module(script));
    ExecRequest request = arguments_request(test_arena(), &arguments, false);
    request.pace = pace;
    request.step_limit = step_limit;
    request.proof = proves ? prove_run(test_arena(), &arguments, (IrAssumptions){0}) : NULL;
    cr_assert(request.proof || !proves, "not proved:\n%s", script);
    PaceTrial trial = try_paces(test_arena(), &request);
    cr_assert_null(trial.difference, "%s\n%s", trial.difference, script);
    return trial;
}

#define SQUARES F32("A", "160, 160") ", " F32("B", "160, 160") ", " F32("C", "160, 160")
#define VECTORS F32("A", "1000") ", " F32("B", "1000")

static const char matmul[] = SCRIPT(SQUARES, " for i, j in T.grid(160, 160):\n"
                                             "  C[i, j] = T.float32(0)\n"
                                             "  for k in range(160):\n"
                                             "   C[i, j] = C[i, j] + A[i, k] * B[k, j]\n");

Test(sweeps, a_matmul_is_swept_and_once_proved_is_shared) {
    ExecResult checked = agree(matmul, EXEC_FAST, false, 0).fast;
    cr_assert(checked.swept == UINT64_C(160) * 160 && checked.shares == 0);
    ExecResult proved = agree(matmul, EXEC_FAST, true, 0).fast;
    cr_assert(proved.swept == UINT64_C(160) * 160 && proved.shares >= 2);
}

Test(sweeps, the_step_limit_holds) {
    cr_assert_eq(agree(matmul, EXEC_FAST, false, 100000).fast.status, EXEC_STEP_LIMIT);
    Arguments arguments = seeded(test_arena(), test_module(matmul));
    ExecRequest request = arguments_request(test_arena(), &arguments, false);
    request.proof = prove_run(test_arena(), &arguments, (IrAssumptions){0});
    request.step_limit = 1000000;
    request.jobs = 3;
    ExecResult result = exec_run(test_arena(), &request);
    cr_assert(result.status == EXEC_STEP_LIMIT && result.steps == 1000001);
}

Test(sweeps, a_sum_keeps_its_order) {
    const char *sum = SCRIPT(VECTORS, " for i in range(1000):\n"
                                      "  if i == 0:\n"
                                      "   B[0] = T.float32(0)\n"
                                      "  B[0] = B[0] + A[i] * A[i]\n");
    cr_assert_eq(agree(sum, EXEC_FAST, false, 0).fast.swept, 999);
}

Test(sweeps, rounds_that_depend_on_each_other_are_undone) {
    static const char *const bodies[] = {
        "B[i + 1] = B[i] + A[i]",
        "A[i] = A[i] * A[i]; B[i] = A[i + 1]",
        "B[i * 2] = A[i]; B[i * 2 + 2] = A[i + 1]",
        "B[0] = B[0] + A[i]; A[i] = B[0]",
        "B[i // 2] = B[i // 2] + A[i]",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        const char *script =
            arena_format(test_arena(), SCRIPT(VECTORS, " for i in range(400):\n  %s\n"), bodies[i]);
        cr_assert_eq(agree(script, EXEC_EAGER, false, 0).fast.swept, 0, "%s", script);
    }
}

Test(sweeps, a_fault_is_found_at_its_first_round) {
    const char *past = SCRIPT(VECTORS, " for i in range(1000):\n"
                                       "  B[i] = B[i] * A[i]\n"
                                       "  B[i] = B[i] + A[i + 200]\n");
    ExecResult result = agree(past, EXEC_FAST, false, 0).fast;
    cr_assert_eq(result.swept, 500);
    cr_assert_str_eq(values_text(result.findings.items[0].finding.witness), "i=800");
}

Test(sweeps, a_proof_needs_every_rule) {
    static const char *const scripts[] = {
        SCRIPT(VECTORS, " for i in T.parallel(999):\n  B[i + 1] = B[i]\n"),
        SCRIPT(VECTORS, " S = T.alloc_buffer((9,), 'float32')\n B[0] = S[0]\n"),
        SCRIPT(VECTORS ", " I32("I", "9"), " for i in T.parallel(9):\n  B[I[i]] = A[i]\n"),
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        Arguments arguments = seeded(test_arena(), test_module(scripts[i]));
        cr_assert_null(prove_run(test_arena(), &arguments, (IrAssumptions){0}), "%s", scripts[i]);
    }
}

Test(sweeps, a_false_proof_does_not_reach_outside_a_storage) {
    static const char *const scripts[] = {
        SCRIPT(VECTORS, " for i in T.parallel(1000):\n  B[i * 4096] = A[i]\n"),
        SCRIPT(VECTORS, " for i in T.parallel(1000):\n  B[i] = A[998 - i]\n"),
        DEVICE(VECTORS, "4", "64",
               " L = T.alloc_buffer((4,), 'float32', scope='local')\n L[tx % 5] = A[tx]\n"),
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        Arguments arguments = seeded(test_arena(), test_module(scripts[i]));
        ExecRequest request = arguments_request(test_arena(), &arguments, false);
        request.proof = &(ExecProof){0};
        request.pace = EXEC_EAGER;
        PaceTrial trial = try_paces(test_arena(), &request);
        cr_assert_null(trial.difference, "%s", trial.difference);
        cr_assert_eq(trial.fast.findings.items[0].finding.rule, RULE_OUT_OF_BOUNDS);
    }
}

Test(sweeps, the_last_writer_of_an_element_is_found_in_its_lane) {
    static const struct {
        const char *script, *writer;
    } cases[] = {
        {matmul, "i=3 j=7 k=159"},
        {DEVICE(SQUARES, "160", "160",
                " for k in range(50):\n  if k <= tx:\n   C[tx, bx] = C[tx, bx] + A[bx, k]\n"),
         "bx=7 tx=3 k=3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arguments arguments = seeded(test_arena(), test_module(cases[i].script));
        Runnable kernel = {.module = arguments.module, .function = arguments.function};
        Execution execution = execute(test_arena(), &kernel, &arguments, &(RunOptions){0});
        cr_assert(execution.request.proof && execution.result.swept);
        for (int pass = 0; pass < 2; pass++, execution.request.proof = NULL) {
            LastWriter writer = execution_last_writer(test_arena(), &execution, 2, 3 * 160 + 7);
            cr_assert_str_eq(values_text(writer.position), cases[i].writer);
        }
    }
}

static const char *const number_types[] = {"float32", "float32", "float64", "float16", "bfloat16",
                                           "int32",   "int64",   "uint32",  "int8",    "uint64"};

static const char *random_number(Dice *dice, const char *type, int depth) {
    static const char *const leaves[] = {"A[i]", "B[i]", "A[69 - i]", "B[3]", "B[i // 3]"};
    static const char *const any[] = {"+", "-", "*", "+", "*"}, *const tests[] = {"<", ">",
                                                                                  "<=", "=="};
    static const char *const wholes[] = {"//", "%", ">>", "&", "^"};
    Arena *arena = test_arena();
    bool is_float = strstr(type, "float");
    int kind = dice_between(dice, 0, depth ? 9 : 2), small = dice_between(dice, 1, 7);
    if (kind < 2)
        return DICE_PICK(dice, leaves);
    if (kind == 2)
        return arena_format(arena, "T.Cast('%s', %s%d)", type, small % 2 ? "i * " : "", small);
    const char *a = random_number(dice, type, depth - 1), *b = random_number(dice, type, depth - 1);
    switch (kind) {
    case 3: return arena_format(arena, "T.%s(%s, %s)", small % 2 ? "min" : "max", a, b);
    case 4:
        return arena_format(arena, "T.%s(A[i] %s B[i], %s, %s)",
                            small % 2 ? "Select" : "if_then_else", DICE_PICK(dice, tests), a, b);
    case 5:
        return is_float ? arena_format(arena, "(%s / %s)", a, b)
                        : arena_format(arena, "(%s %s T.%s(%d))", a, DICE_PICK(dice, wholes), type,
                                       small);
    case 6:
        return arena_format(arena, "T.Cast('%s', T.Cast('%s', %s))", type,
                            number_types[(is_float ? 0 : 5) + small % 5], a);
    default: return arena_format(arena, "(%s %s %s)", a, DICE_PICK(dice, any), b);
    }
}

// Any bits, with zeros, infinities, the least and the most of each type, and NaNs.
static void scramble(Dice *dice, ExecArgument *argument, size_t size) {
    static const uint64_t edges[] = {0,
                                     1,
                                     UINT64_C(1) << 63,
                                     UINT64_MAX,
                                     INT64_MAX,
                                     UINT64_C(0x7ff) << 52,
                                     UINT64_C(0x7f8) << 52,
                                     UINT64_C(0x7c) << 56};
    for (size_t at = 0; at < argument->bytes; at += size) {
        uint64_t bits = dice_chance(dice, 50) ? DICE_PICK(dice, edges) : dice_bits(dice);
        bits = bits == 1 ? 1 : bits >> (64 - 8 * size);
        if (dice_chance(dice, 40))
            memcpy(argument->data + at, &bits, size);
    }
}

Test(sweeps, random_arithmetic_agrees_bit_for_bit) {
    Seeds seeds = dice_seeds(1500);
    unsigned swept = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        Dice dice = {seed};
        Arena *arena = arena_new(test_arena());
        const char *type = DICE_PICK(&dice, number_types), *value = random_number(&dice, type, 3);
        const char *target = seed % 4 ? "C[i] = " : seed % 8 ? "C[0] += " : "C[0] *= ";
        const char *script = arena_format(
            arena,
            SCRIPT("A: T.Buffer((70,), '%s'), B: T.Buffer((70,), '%s'), C: T.Buffer((70,), '%s')",
                   " for i in range(70):\n  if i %% %u != 5:\n   %s%s\n"),
            type, type, type, seed % 3 ? 2 : 7, target, value);
        Arguments arguments = seeded(arena, test_module(script));
        ExecRequest request = arguments_request(arena, &arguments, false);
        for (size_t i = 0; i < 3 && seed % 5 < 3; i++)
            scramble(&dice, &request.arguments[i], request.arguments[i].bytes / 70);
        request.pace = EXEC_EAGER;
        PaceTrial trial = try_paces(arena, &request);
        cr_assert_null(trial.difference, "seed %u: %s\n%s", seed, trial.difference, script);
        swept += trial.fast.swept > 0;
        arena_free(arena);
    }
    cr_assert_gt(swept * 10, (seeds.end - seeds.first) * 9);
}

Test(sweeps, every_16_bit_float_agrees) {
    static const char *const types[] = {"float16", "bfloat16"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *script = arena_format(
            test_arena(),
            SCRIPT("A: T.Buffer((65536,), '%s'), B: T.Buffer((3, 65536), '%s')",
                   " for i in range(65536):\n  B[0, i] = A[i]\n  B[1, i] = A[i] * B[1, i]\n"
                   "  B[2, i] = A[i] + A[i] * T.%s(0.5)\n"),
            types[i], types[i], types[i]);
        Arguments arguments = seeded(test_arena(), test_module(script));
        for (size_t bits = 0; bits <= UINT16_MAX; bits++)
            array_set_bits(&arguments.parameters[0].values, bits, bits);
        ExecRequest request = arguments_request(test_arena(), &arguments, false);
        PaceTrial trial = try_paces(test_arena(), &request);
        cr_assert_null(trial.difference, "%s: %s", types[i], trial.difference);
        cr_assert_eq(trial.fast.swept, 65536);
    }
}

Test(sweeps, a_load_is_repeated_after_a_store_or_a_branch) {
    const char *script =
        DEVICE(VECTORS, "2", "64",
               " S = T.alloc_buffer((64,), 'float32', scope='shared')\n"
               " V = T.decl_buffer((64,), 'float32', data=S.data, scope='shared')\n"
               " i = bx * 64 + tx\n S[tx] = A[i]\n B[i] = S[tx] * S[tx]\n"
               " V[tx] = A[i + 1]\n B[i + 200] = S[tx] * S[tx]\n"
               " if tx % 2 == 0:\n  B[i + 400] = A[i + 2]\n B[i + 600] = A[i + 2]\n");
    cr_assert_eq(agree(script, EXEC_FAST, true, 0).fast.swept, 128);
}

// Returns how many of the files were proved, and then ran otherwise than plainly.
static size_t agree_on_files(const char *pattern, size_t *count) {
    glob_t files;
    cr_assert_eq(glob(corpus_path(pattern), 0, NULL, &files), 0);
    size_t fast = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Arena *arena = arena_new(test_arena());
        Arguments arguments = seeded(arena, ir_read_file(arena, files.gl_pathv[i], NULL).module);
        ExecRequest request = arguments_request(arena, &arguments, i % 2);
        request.proof = prove_run(arena, &arguments, (IrAssumptions){0});
        request.pace = EXEC_EAGER;
        PaceTrial trial = try_paces(arena, &request);
        cr_expect_null(trial.difference, "%s: %s", files.gl_pathv[i], trial.difference);
        fast += request.proof && (trial.fast.swept || trial.fast.steps != trial.plain.steps);
        arena_free(arena);
    }
    *count = files.gl_pathc;
    globfree(&files);
    return fast;
}

Test(sweeps, the_operators_of_the_corpus_agree) {
    size_t count, fast = agree_on_files("v0.26/operators/*.json", &count);
    cr_expect_gt(fast * 10, count * 9);
}

Test(sweeps, a_proved_pipeline_agrees) {
    size_t count;
    cr_expect_eq(agree_on_files("sync/roles.json", &count), 1);
    cr_expect_eq(agree_on_files("sync/ring.json", &count), 1);
}
