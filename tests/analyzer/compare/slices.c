// A slice gives its cell the value that the whole kernel does, from the inputs that it names.
#include "analyzer/compare/search/edges.h"
#include "analyzer/compare/search/slice.h"
#include "ir/prepare.h"
#include "ir/query.h"
#include "ir/read/read.h"
#include "tests/support/support.h"

#include <glob.h>

typedef struct {
    size_t kernels, planned, cells, smaller, failed;
} SliceTally;

// What the slice does not name becomes another value.
static void spoil_unread(const KernelPlan *plan, const Arguments *arguments, ExecRequest *request) {
    for (size_t i = 0; i < arguments->function->function.params.count; i++) {
        const Parameter *parameter = &arguments->parameters[i];
        for (size_t at = 0; parameter->has_storage && parameter->values.type.bits >= 8 &&
                            at < parameter->values.count;
             at++) {
            if (!(slice_reads(plan, i)[at / 64] >> at % 64 & 1))
                request->arguments[i].data[parameter_byte(parameter, at)] ^= 0x55;
        }
    }
}

// Sets the steps that it took. False if it does not run clean, and so says nothing.
static bool check_slice(Arena *arena, KernelPlan *plan, const Arguments *arguments, RigCell cell,
                        size_t caution, IrScalar expected, uint64_t *steps, const char *name) {
    int64_t budget = 1 << 26;
    KernelSlice slice = slice_kernel(arena, plan, cell.parameter, cell.position, caution, &budget);
    cr_assert_not_null(slice.function, "%s", name);
    ExecRequest request = arguments_request(arena, arguments, false);
    request.module = slice.module;
    request.function = slice.function;
    spoil_unread(plan, arguments, &request);
    ExecResult result = exec_run(arena, &request);
    if (result.status != EXEC_FINISHED || result.findings.count)
        return false;
    cr_assert_eq(arguments_element(arguments, &request, cell.parameter, cell.position).u,
                 expected.u, "%s at %zu", name, cell.position);
    *steps = result.steps;
    return true;
}

static void check_kernel(Arena *arena, IrRef written, const char *name, SliceTally *tally) {
    IrRef module = ir_prepare(arena, written);
    Arguments arguments =
        arguments_choose(arena, &(ArgumentsRequest){module, ir_entry_points(arena, module).items[0],
                                                    .byte_limit = 1 << 20});
    if (arguments.error)
        return;
    ExecRequest whole = arguments_request(arena, &arguments, false);
    whole.step_limit = 400000;
    ExecResult result = exec_run(arena, &whole);
    if (result.status != EXEC_FINISHED || result.findings.count)
        return;
    KernelPlan *plan = plan_kernel(arena, &arguments);
    tally->kernels++;
    tally->planned += plan != NULL;
    RigCells cells = plan ? cells_of_stores(plan, ITERATION_RANDOM, 2, 1) : (RigCells){0};
    RigCells edges = plan ? cells_at_edges(plan, 1, 1) : (RigCells){0};
    VEC_EACH (cell, edges)
        cells_add(arena, &cells, *cell);
    VEC_EACH (cell, cells) {
        IrScalar expected = arguments_element(&arguments, &whole, cell->parameter, cell->position);
        uint64_t steps = 0;
        bool ran = check_slice(arena, plan, &arguments, *cell, 0, expected, &steps, name) ||
                   check_slice(arena, plan, &arguments, *cell, SLICE_TRUSTS_NOTHING, expected,
                               &steps, name);
        tally->cells += ran;
        tally->failed += !ran;
        tally->smaller += ran && 2 * steps < result.steps;
    }
}

static SliceTally check_files(const char *pattern) {
    SliceTally tally = {0};
    glob_t files;
    cr_assert_eq(glob(pattern, GLOB_BRACE, NULL, &files), 0, "%s", pattern);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Arena *arena = arena_new(test_arena());
        IrRead read = ir_read_file(arena, files.gl_pathv[i], NULL);
        if (read.status == IR_READ_OK)
            check_kernel(arena, read.module, files.gl_pathv[i], &tally);
        arena_free(arena);
    }
    globfree(&files);
    return tally;
}

Test(slices, of_the_fixtures_compute_their_cells) {
    SliceTally tally = check_files(
        SOURCE_DIR
        "/fixtures/{dumps,explain,lowered,scripts,tensor_cores,tilelang,tirx}/*.{py,json}");
    cr_expect(tally.planned >= 60 && tally.smaller >= 50 && !tally.failed);
}

Test(slices, of_the_operators_compute_their_cells) {
    SliceTally tally =
        check_files(arena_format(test_arena(), "%s/*.json", corpus_path("v0.26/operators")));
    cr_expect(tally.kernels >= 100 && tally.planned == tally.kernels && !tally.failed &&
              2 * tally.smaller > tally.cells);
}

Test(slices, keep_what_passes_between_iterations) {
    const char *bodies[] = {
        // Scratch that looks private to the loop.
        " S = T.alloc_buffer((1,), 'float32')\n for i in range(64):\n  if i == 0: S[0] = 0.0\n  "
        "S[0] = S[0] + A[i]\n  B[i] = S[0]\n",
        " for i in range(1, 64): B[i] = B[i - 1] + A[i]\n",
        " for i in range(64):\n  if A[i] > 0.5: break\n  B[63 - i] = A[i]\n",
        " for i in range(64):\n  if A[i] > 0.5: return 0\n for i in range(64): B[i] = A[i]\n",
        " for i in range(64): B[T.Cast('int32', T.abs(A[i]) * 63.0)] = A[i]\n",
        " for i in range(64): B[T.Cast('int32', T.Cast('uint8', i * 37)) % 64] = A[i]\n",
        " for i in range(64):\n  for j in range(i, T.min(i + 3, 64)): B[j] = B[j] * 2.0 + A[i]\n",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        SliceTally tally = {0};
        IrRef module = test_module(arena_format(
            test_arena(),
            "from tvm.script import tirx as T\n@T.prim_func\n"
            "def main(A: T.Buffer((64,), 'float32'), B: T.Buffer((64,), 'float32')):\n%s",
            bodies[i]));
        check_kernel(test_arena(), module, bodies[i], &tally);
        cr_expect_gt(tally.cells, 0, "%s", bodies[i]);
    }
}

static Arguments arguments_of(const char *body) {
    IrRef module =
        ir_prepare(test_arena(),
                   test_module(arena_format(
                       test_arena(),
                       "from tvm.script import tirx as T\n@T.prim_func\n"
                       "def main(A: T.Buffer((64,), 'int32'), B: T.Buffer((64,), 'int32')):\n%s\n",
                       body)));
    return arguments_choose(test_arena(),
                            &(ArgumentsRequest){module, module->module.functions.items[0]});
}

Test(slices, keep_what_rejects_inputs) {
    const char *demands[] = {"assert A[i] != 7, 'seven'", "T.assume(A[i] != 7)",
                             "\n  with T.attr(A[i] != 7, 'tl.assume', ''): T.evaluate(0)"};
    for (size_t i = 0; i < COUNT_OF(demands); i++) {
        Arguments arguments = arguments_of(
            arena_format(test_arena(), " for i in range(64): %s\n B[0] = A[0]", demands[i]));
        KernelPlan *plan = plan_kernel(test_arena(), &arguments);
        slice_kernel(test_arena(), plan, 1, 0, 0, &(int64_t){1 << 20});
        cr_expect_eq(slice_reads(plan, 0)[0], UINT64_MAX, "%s", demands[i]);
    }
}

#define COUNT "T.call_extern('int32', 'atomicAdd', T.address_of(B[b]), 1)"
#define BLOCKS " for b in T.thread_binding(8, thread='blockIdx.x'):\n"
#define ROWS "  for y in T.thread_binding(8, thread='blockIdx.y'):\n   A[b * 8 + y] = 0\n"

Test(slices, do_not_shrink_a_launch_whose_blocks_are_counted) {
    Arguments first = arguments_of(BLOCKS "  " COUNT "\n" ROWS);
    Arguments last = arguments_of(BLOCKS ROWS "  " COUNT);
    Arguments inside = arguments_of(BLOCKS ROWS "   " COUNT);
    cr_expect_null(plan_kernel(test_arena(), &first));
    cr_expect_null(plan_kernel(test_arena(), &last));
    cr_expect_not_null(plan_kernel(test_arena(), &inside));
}
