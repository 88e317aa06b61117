#include "analyzer/run/run.h"

#include "analyzer/exec/arguments/needs.h"
#include "analyzer/run/pairing.h"
#include "analyzer/run/probe/probe.h"

#include <string.h>

enum { FURTHER_STEPS = 6 << 20, STEPS_A_TRIAL = 1 << 20 };

static bool has_value_named(Arena *arena, const Runnable *kernel, const char *name) {
    IrList sizes = ir_size_vars(arena, kernel->function);
    IR_EACH (size, sizes) {
        if (strcmp(ir_name(size), name) == 0)
            return true;
    }
    IR_EACH (param, kernel->function->function.params) {
        if (ir_is_scalar_var(param) && strcmp(ir_name(param), name) == 0)
            return true;
    }
    return false;
}

static const char *check_settings(Arena *arena, const RunRequest *request) {
    VEC_EACH (setting, request->options.settings) {
        if (!has_value_named(arena, &request->kernel, setting->name) &&
            !(request->reference && has_value_named(arena, request->reference, setting->name)))
            return arena_format(arena, "%s has no size or scalar parameter '%s'",
                                ir_name(request->kernel.function), setting->name);
    }
    return NULL;
}

static const char *place_arrays(Arena *arena, const RunRequest *request, bool expected,
                                Given *given) {
    const KeyedArrays *arrays = expected ? &request->expected : &request->inputs;
    VEC_EACH (keyed, *arrays) {
        size_t index;
        const char *error = kernel_parameter(arena, &request->kernel, keyed->key, &index);
        if (error)
            return error;
        IrRef param = request->kernel.function->function.params.items[index];
        if (expected && ir_is_scalar_var(param))
            return arena_format(arena, "parameter %s is a scalar, not a result", ir_name(param));
        if (!expected && given[index].array)
            return arena_format(arena, "parameter %s has two inputs", ir_name(param));
        if (!given[index].array)
            given[index] = (Given){&keyed->array, keyed->origin, .shape_only = expected,
                                   .other_stage = request->reference != NULL};
    }
    return NULL;
}

static void compare_with_reference(Arena *arena, Run *run, const RunOptions *options) {
    const Execution *reference = run->reference;
    IrRef function = run->own.kernel.function;
    const size_t *partners = pair_parameters(arena, function, reference->kernel.function);
    for (size_t i = 0; i < function->function.params.count; i++) {
        if (partners[i] == SIZE_MAX ||
            (!execution_writes(&run->own, i) && !execution_writes(reference, partners[i])))
            continue;
        VEC_PUSH(arena, run->comparisons,
                 compare_with_result(arena, (ResultOf){&run->own, i},
                                     (ResultOf){reference, partners[i]}, options));
    }
}

// An expected array that was not what chose the parameter's shape has yet to be fitted to it.
static const char *fit_expected(Arena *arena, const RunRequest *request, const Arguments *arguments,
                                const KeyedArray *keyed, size_t *index, Array *array) {
    kernel_parameter(arena, &request->kernel, keyed->key, index);
    const Array *wanted = &arguments->parameters[*index].values;
    *array = keyed->array;
    bool floats = ir_type_is_float(array->type) && ir_type_is_float(wanted->type);
    bool flat = request->reference && (array->shape.rank == 1 || wanted->shape.rank == 1);
    if ((flat ? array->count == wanted->count : shape_equal(array->shape, wanted->shape)) &&
        (floats || array_adopt_type(arena, array, wanted->type)))
        return NULL;
    return arena_format(arena, "parameter %s is %s, but %s is %s",
                        ir_name(arguments->function->function.params.items[*index]),
                        array_type_text(arena, wanted->type, wanted->shape), keyed->origin,
                        array_type_text(arena, array->type, array->shape));
}

static const char *prepare(Arena *arena, const RunRequest *request, Arguments *own,
                           Arguments *other) {
    const Runnable *kernel = &request->kernel;
    Given *given = ARENA_ARRAY(arena, Given, kernel->function->function.params.count);
    const char *error = check_settings(arena, request);
    error = error ? error : place_arrays(arena, request, false, given);
    error = error ? error : place_arrays(arena, request, true, given);
    if (error)
        return kernel_error(arena, kernel, error);
    if (request->reference)
        return arguments_for_both(arena, kernel, request->reference, given, &request->options, own,
                                  other);
    *own = kernel_arguments(arena, kernel, given, (NamedValues){0}, &request->options);
    return kernel_error(arena, kernel, own->error);
}

// The run on inputs that showed a difference, if a plain comparison sees it too.
static void show_sighting(Arena *arena, const RunRequest *request, const Sighting *sighting,
                          Run *run) {
    const RunOptions *options = &request->options;
    const Arguments *sides = sighting->rig->sides;
    Execution reference = execute(arena, request->reference, &sides[PROBE_BEFORE], options);
    Run trial = {.own = execute(arena, &request->kernel, &sides[PROBE_AFTER], options),
                 .reference = arena_copy(arena, &reference, sizeof reference),
                 .trials = run->trials,
                 .trial = recipe_text(sighting->recipe)};
    if (execution_succeeded(&trial.own) && execution_succeeded(&reference))
        compare_with_reference(arena, &trial, options);
    if (run_mismatch(&trial))
        *run = trial;
}

// Tables of row starts and a scatter's indices stay as seeded: kernels take their order for
// granted.
static void try_more(Arena *arena, const RunRequest *request, Run *run) {
    Given *given = ARENA_ARRAY(arena, Given, request->kernel.function->function.params.count);
    place_arrays(arena, request, false, given);
    Probe *probe = ARENA_NEW(arena, Probe);
    *probe = (Probe){arena,
                     {*request->reference, request->kernel},
                     request->options,
                     given,
                     FURTHER_STEPS,
                     STEPS_A_TRIAL,
                     NEED_DISTINCT | NEED_EXTENT | NEED_ASCENDING};
    Sighting sighting;
    bool found = probe_start(probe) && probe_search(probe, &sighting);
    run->trials = probe->trials;
    if (!found)
        return;
    probe->budget = FURTHER_STEPS;
    sighting_shrink_sizes(&sighting);
    show_sighting(arena, request, &sighting, run);
}

Run run_kernel(Arena *arena, const RunRequest *request) {
    const RunOptions *options = &request->options;
    Arguments own = {0}, other = {0};
    Run run = {.error = prepare(arena, request, &own, &other)};
    size_t count = request->expected.count, *indices = ARENA_ARRAY(arena, size_t, count);
    Array *expected = ARENA_ARRAY(arena, Array, count);
    for (size_t i = 0; own.parameters && i < count && !run.error; i++)
        run.error = kernel_error(arena, &request->kernel,
                                 fit_expected(arena, request, &own, &request->expected.items[i],
                                              &indices[i], &expected[i]));
    if (run.error)
        return run;
    run.own = execute(arena, &request->kernel, &own, options);
    if (!execution_succeeded(&run.own))
        return run;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(arena, run.comparisons,
                 compare_with_array(arena, (ResultOf){&run.own, indices[i]}, &expected[i],
                                    request->expected.items[i].origin, options));
    if (request->reference) {
        Execution reference = execute(arena, request->reference, &other, options);
        run.reference = arena_copy(arena, &reference, sizeof reference);
        if (execution_succeeded(&reference))
            compare_with_reference(arena, &run, options);
    }
    if (options->checks_precision)
        run.precision_unchecked = execution_check_precision(arena, &run.own, options);
    if (request->tries_more && request->reference && run.comparisons.count && !run_failed(&run))
        try_more(arena, request, &run);
    return run;
}

Run run_beside(Arena *arena, const Runnable *kernel, const Execution *reference,
               const RunOptions *options) {
    Arguments own =
        arguments_like(arena, kernel, &reference->kernel, &reference->arguments, options);
    if (own.error)
        return (Run){.error = kernel_error(arena, kernel, own.error)};
    Run run = {.own = execute(arena, kernel, &own, options)};
    if (execution_succeeded(&run.own)) {
        run.reference = reference;
        compare_with_reference(arena, &run, options);
    }
    return run;
}

const Comparison *run_mismatch(const Run *run) {
    VEC_EACH (comparison, run->comparisons) {
        if (comparison->difference.mismatches)
            return comparison;
    }
    return NULL;
}

const Execution *run_unfinished(const Run *run) {
    const Execution *last = run->reference ? run->reference : &run->own;
    ExecStatus status = last->result.status;
    return status == EXEC_STEP_LIMIT || status == EXEC_UNSUPPORTED ? last : NULL;
}

bool run_failed(const Run *run) {
    const Execution *last = run->reference ? run->reference : &run->own;
    return last->result.status == EXEC_FAULT || execution_error(last) || run_mismatch(run);
}
