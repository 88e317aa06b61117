#include "analyzer/run/run.h"

#include "analyzer/run/pairing.h"

#include <string.h>

static const char *located(Arena *arena, const Runnable *kernel, const char *error) {
    return error ? arena_format(arena, "%s: %s", kernel->path, error) : NULL;
}

static bool has_value_named(Arena *arena, const Runnable *kernel, const char *name) {
    IrList sizes = ir_size_vars(arena, kernel->function);
    IR_EACH (size, sizes) {
        if (strcmp(ir_name(size), name) == 0)
            return true;
    }
    IR_EACH (param, kernel->function->function.params) {
        if (param->kind == IR_VAR && param->type.code != IR_HANDLE &&
            strcmp(ir_name(param), name) == 0)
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
        if (expected && param->kind == IR_VAR && param->type.code != IR_HANDLE)
            return arena_format(arena, "parameter %s is a scalar, not a result", ir_name(param));
        if (!expected && given[index].array)
            return arena_format(arena, "parameter %s has two inputs", ir_name(param));
        if (!given[index].array)
            given[index] = (Given){&keyed->array, keyed->origin, .shape_only = expected,
                                   .other_stage = request->reference != NULL};
    }
    return NULL;
}

static size_t stated_dimensions(IrRef function) {
    size_t count = 0;
    IR_EACH (param, function->function.params) {
        IrList shape = param->kind == IR_BUFFER ? param->buffer.shape : (IrList){0};
        IR_EACH (extent, shape)
            count += extent->kind != IR_ANY;
    }
    return count;
}

// The side that states more of the contract chooses the arguments, else the one that states more
// of its shapes. On a tie it is the reference, so that seeded indices are not trimmed to suit a
// fault of the kernel under test.
static bool reference_leads(Arena *arena, const RunRequest *request) {
    IrRef own = request->kernel.function, other = request->reference->function;
    size_t own_lines = ir_contract(arena, own, request->options.assumptions).clauses.count;
    size_t other_lines = ir_contract(arena, other, request->options.assumptions).clauses.count;
    if (own_lines != other_lines)
        return other_lines > own_lines;
    return stated_dimensions(other) >= stated_dimensions(own);
}

// What is given for the kernel, by the reference's parameters. NULL if some of it has no place.
static const Given *given_to_reference(Arena *arena, const RunRequest *request,
                                       const Given *given) {
    IrRef own = request->kernel.function, other = request->reference->function;
    const size_t *partners = pair_parameters(arena, own, other);
    Given *moved = ARENA_ARRAY(arena, Given, other->function.params.count);
    for (size_t i = 0; partners && i < own->function.params.count; i++) {
        if (partners[i] != SIZE_MAX)
            moved[partners[i]] = given[i];
        else if (given[i].array)
            return NULL;
    }
    return partners ? moved : NULL;
}

static const char *choose_for_both(Arena *arena, const RunRequest *request, const Given *given,
                                   Arguments *own, Arguments *other) {
    const Runnable *leader = &request->kernel, *follower = request->reference;
    const Given *moved = given_to_reference(arena, request, given);
    Arguments *lead = own, *follow = other;
    if (moved && reference_leads(arena, request)) {
        leader = request->reference, follower = &request->kernel;
        lead = other, follow = own;
        given = moved;
    }
    *lead = kernel_arguments(arena, leader, given, (NamedValues){0}, &request->options);
    if (lead->error)
        return located(arena, leader, lead->error);
    *follow = arguments_like(arena, follower, leader, lead, &request->options);
    return located(arena, follower, follow->error);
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
        return located(arena, kernel, error);
    if (request->reference)
        return choose_for_both(arena, request, given, own, other);
    *own = kernel_arguments(arena, kernel, given, (NamedValues){0}, &request->options);
    return located(arena, kernel, own->error);
}

Run run_kernel(Arena *arena, const RunRequest *request) {
    const RunOptions *options = &request->options;
    Arguments own = {0}, other = {0};
    Run run = {.error = prepare(arena, request, &own, &other)};
    size_t count = request->expected.count, *indices = ARENA_ARRAY(arena, size_t, count);
    Array *expected = ARENA_ARRAY(arena, Array, count);
    for (size_t i = 0; own.parameters && i < count && !run.error; i++)
        run.error = located(arena, &request->kernel,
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
    return run;
}

Run run_beside(Arena *arena, const Runnable *kernel, const Execution *reference,
               const RunOptions *options) {
    Arguments own =
        arguments_like(arena, kernel, &reference->kernel, &reference->arguments, options);
    if (own.error)
        return (Run){.error = located(arena, kernel, own.error)};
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
