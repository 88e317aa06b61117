// precision-loss: results that are far from those of the same kernel in float64.
#include "analyzer/run/execution.h"

#include "ir/walk.h"

#include <math.h>

static IrWalk keep_coarsest(IrRef node, void *context) {
    IrType *coarsest = context, type = ir_type_element(node->type);
    if (ir_type_is_float(type) && !ir_type_equal(type, *coarsest) &&
        tolerance_for(type).relative > tolerance_for(*coarsest).relative)
        *coarsest = type;
    return IR_WALK_INTO;
}

// A kernel that chose float16 for some of its values is not held to float32's tolerance.
static IrType coarsest_float(Arena *arena, const Runnable *kernel) {
    IrType coarsest = IR_FLOAT64;
    ir_walk(arena, kernel->function, keep_coarsest, &coarsest);
    return coarsest;
}

static void warn(Arena *arena, Execution *execution, size_t parameter, const Array *values,
                 const Difference *difference) {
    IrRef function = execution->kernel.function, param = function->function.params.items[parameter];
    LastWriter writer = execution_last_writer(arena, execution, parameter, difference->worst);
    Finding finding = {
        .rule = RULE_PRECISION_LOSS, .site = writer.site, .witness = writer.position};
    if (!finding.site.statement)
        finding.site = (Site){function->function.body, function->function.body};
    finding.message =
        arena_format(arena, "%s%s is %s, but %.6g when the kernel runs in float64", ir_name(param),
                     shape_text(arena, shape_index(arena, values->shape, difference->worst)),
                     scalar_text(arena, values->type, difference->actual), difference->expected.f);
    VEC_PUSH(arena, finding.notes,
             arena_format(arena, "%zu of %zu elements are past the tolerance; this is the worst",
                          difference->mismatches, difference->count));
    VEC_PUSH(arena, finding.notes, "compute in a wider type, and cast once at the end");
    VEC_PUSH(arena, execution->result.findings, (ExecFinding){writer.function, finding});
}

static bool writes_floats(const Execution *execution, size_t parameter) {
    return ir_type_is_float(execution->arguments.parameters[parameter].values.type) &&
           execution_writes(execution, parameter);
}

static void compare_results(Arena *arena, Arena *scratch, Execution *execution,
                            const ExecRequest *wide, Tolerance tolerance) {
    for (size_t i = 0; i < execution->kernel.function->function.params.count; i++) {
        if (!writes_floats(execution, i))
            continue;
        Array values = execution_values(scratch, execution, i);
        Array exact = arguments_result(scratch, &execution->arguments, wide, i);
        bool *undefined = ARENA_ARRAY(scratch, bool, values.count);
        execution_flag_undefined(execution, i, undefined);
        Difference difference = arrays_compare(&values, &exact, tolerance, undefined);
        if (difference.mismatches)
            warn(arena, execution, i, &values, &difference);
    }
}

typedef struct {
    Arena *arena, *scratch;
    Execution *execution;
    Tolerance tolerance;
    const char *obstacle;
} WideRun;

static void run_in_float64(void *context) {
    WideRun *run = context;
    ExecRequest wide = execution_again(run->scratch, run->execution, true);
    ExecResult result = exec_run(run->scratch, &wide);
    if (result.status == EXEC_FINISHED)
        compare_results(run->arena, run->scratch, run->execution, &wide, run->tolerance);
    else
        run->obstacle = result.status == EXEC_FAULT ? "in float64 it takes another path and faults"
                                                    : arena_strdup(run->arena, result.reason);
}

const char *execution_check_precision(Arena *arena, Execution *execution,
                                      const RunOptions *options) {
    IrType coarsest = coarsest_float(arena, &execution->kernel);
    bool has_result = false;
    for (size_t i = 0; i < execution->kernel.function->function.params.count; i++)
        has_result = has_result || writes_floats(execution, i);
    if (!has_result || ir_type_equal(coarsest, IR_FLOAT64))
        return NULL;
    // Asking for an exact comparison with a reference is no demand for exact arithmetic.
    Tolerance own = tolerance_for(coarsest), asked = run_tolerance(options, coarsest);
    WideRun run = {arena,
                   arena_new(arena),
                   execution,
                   {fmax(own.relative, asked.relative), fmax(own.absolute, asked.absolute)}};
    // The run's own result stands if only this one takes too much memory.
    bool had_room = arena_guard(arena, run_in_float64, &run);
    arena_free(run.scratch);
    return had_room ? run.obstacle : "in float64 it takes too much memory";
}
