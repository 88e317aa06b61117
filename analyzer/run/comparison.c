#include "analyzer/run/comparison.h"

#include "ir/walk.h"

#include <math.h>
#include <string.h>

// Two orders of one sum may differ by the rounding errors of both, and one may be the worse by far.
enum { REFERENCE_ERRORS = 4 };

// There is one float type to a code, but for float32 and float64.
typedef struct {
    IrType items[IR_CUSTOM + 2];
    size_t count;
} FloatTypes;

typedef struct {
    Arena *arena;
    const RunOptions *options;
    ResultOf own, reference; // an array has no execution
    Array values, expected;
} Sides;

static bool has_type(const FloatTypes *types, IrType type) {
    for (size_t i = 0; i < types->count; i++) {
        if (ir_type_equal(types->items[i], type))
            return true;
    }
    return false;
}

static IrWalk note_float_type(IrRef node, void *context) {
    FloatTypes *types = context;
    IrType type = ir_type_element(node->type);
    if (ir_type_is_float(type) && !has_type(types, type))
        types->items[types->count++] = type;
    return IR_WALK_INTO;
}

static bool is_looser(Tolerance a, Tolerance b) {
    return a.relative > b.relative || a.absolute > b.absolute;
}

// Whether every element that differs depends on a rounding to the type.
static bool rounding_explains(const Sides *sides, IrType type, Tolerance tolerance) {
    Arena *scratch = arena_new(sides->arena);
    bool *rounded = ARENA_ARRAY(scratch, bool, sides->values.count);
    if (!sides->options->keeps_precision)
        execution_flag_rounded(scratch, sides->own.execution, sides->own.parameter, type, rounded);
    if (sides->reference.execution)
        execution_flag_rounded(scratch, sides->reference.execution, sides->reference.parameter,
                               type, rounded);
    bool explains =
        !arrays_compare(&sides->values, &sides->expected, tolerance, rounded).mismatches;
    arena_free(scratch);
    return explains;
}

// Finding out what a value is computed in takes more runs, so only a mismatch asks.
static void allow_for_narrower_types(const Sides *sides, const bool *undefined,
                                     Comparison *comparison) {
    FloatTypes types = {0};
    ir_walk(sides->arena, sides->own.execution->kernel.module, note_float_type, &types);
    if (sides->reference.execution)
        ir_walk(sides->arena, sides->reference.execution->kernel.module, note_float_type, &types);
    for (size_t i = 0; i < types.count && comparison->difference.mismatches; i++) {
        Tolerance tolerance = run_tolerance(sides->options, types.items[i]);
        if (!is_looser(tolerance, comparison->tolerance) ||
            !rounding_explains(sides, types.items[i], comparison->tolerance))
            continue;
        comparison->tolerance = tolerance;
        comparison->difference =
            arrays_compare(&sides->values, &sides->expected, tolerance, undefined);
    }
}

// False if that run does not finish.
static bool values_in_float64(Arena *arena, ResultOf result, bool keeps_constants, Array *values) {
    ExecRequest wide = execution_again(arena, result.execution, true);
    wide.keeps_constants = keeps_constants;
    if (exec_run(arena, &wide).status != EXEC_FINISHED)
        return false;
    *values = arguments_result(arena, &result.execution->arguments, &wide, result.parameter);
    return true;
}

static double largest_error(const Array *values, const Array *exact, const bool *undefined) {
    double largest = 0;
    for (size_t i = 0; i < values->count; i++) {
        double error = fabs(array_get(values, i).f - array_get(exact, i).f);
        if (!undefined[i] && isfinite(error))
            largest = fmax(largest, error);
    }
    return largest;
}

// A reference may also be far from its run in float64 since an input equals a constant only here.
static bool rounds_at_all(Arena *arena, const Sides *sides, const bool *undefined) {
    Array exact;
    return !values_in_float64(arena, sides->reference, true, &exact) ||
           largest_error(&sides->expected, &exact, undefined) > 0;
}

// A long sum in a narrow type is far from its own exact value. A kernel that computes the same in
// float64 need not be nearer to such a reference than that.
static void allow_for_reference_error(const Sides *sides, const bool *undefined,
                                      Comparison *comparison) {
    Arena *scratch = arena_new(sides->arena);
    Array exact, own;
    Tolerance tolerance = comparison->tolerance;
    if (values_in_float64(scratch, sides->reference, false, &exact))
        tolerance.absolute =
            fmax(tolerance.absolute,
                 REFERENCE_ERRORS * largest_error(&sides->expected, &exact, undefined));
    Difference difference = arrays_compare(&sides->values, &sides->expected, tolerance, undefined);
    if (!difference.mismatches && values_in_float64(scratch, sides->own, false, &own) &&
        !arrays_compare(&own, &exact, tolerance_for(comparison->type), undefined).mismatches &&
        rounds_at_all(scratch, sides, undefined)) {
        comparison->tolerance = tolerance;
        comparison->difference = difference;
    }
    arena_free(scratch);
}

// Sets the flags of what is undefined on either side. True if `own` adds any.
static bool flag_undefined(const Sides *sides, bool *flags) {
    size_t count = sides->values.count;
    if (sides->reference.execution)
        execution_flag_undefined(sides->reference.execution, sides->reference.parameter, flags);
    Arena *scratch = arena_new(sides->arena);
    const bool *expected = arena_copy(scratch, flags, count * sizeof *flags);
    execution_flag_undefined(sides->own.execution, sides->own.parameter, flags);
    bool adds = memcmp(expected, flags, count * sizeof *flags) != 0;
    arena_free(scratch);
    return adds;
}

static Comparison compare(Sides *sides, const char *origin) {
    ResultOf own = sides->own;
    sides->values = execution_values(sides->arena, own.execution, own.parameter);
    const Array *values = &sides->values, *expected = &sides->expected;
    bool *undefined = ARENA_ARRAY(sides->arena, bool, values->count);
    Comparison comparison = {.parameter = own.parameter,
                             .origin = origin,
                             .is_kernel = sides->reference.execution != NULL,
                             .type = values->type,
                             .expected_type = expected->type,
                             .shape = expected->shape.rank > values->shape.rank ? expected->shape
                                                                                : values->shape,
                             .tolerance = run_tolerance(sides->options, values->type),
                             .loses_definedness = flag_undefined(sides, undefined)};
    comparison.difference = arrays_compare(values, expected, comparison.tolerance, undefined);
    bool floats = ir_type_is_float(values->type);
    bool by_default = !sides->options->relative && !sides->options->absolute;
    if (comparison.difference.mismatches && floats)
        allow_for_narrower_types(sides, undefined, &comparison);
    if (comparison.difference.mismatches && floats && by_default && comparison.is_kernel)
        allow_for_reference_error(sides, undefined, &comparison);
    if (comparison.difference.mismatches)
        comparison.writer = execution_last_writer(sides->arena, own.execution, own.parameter,
                                                  comparison.difference.worst);
    return comparison;
}

Comparison compare_with_array(Arena *arena, ResultOf own, const Array *expected, const char *origin,
                              const RunOptions *options) {
    return compare(&(Sides){arena, options, own, .expected = *expected}, origin);
}

Comparison compare_with_result(Arena *arena, ResultOf own, ResultOf reference,
                               const RunOptions *options) {
    Array expected = execution_values(arena, reference.execution, reference.parameter);
    return compare(&(Sides){arena, options, own, reference, .expected = expected},
                   reference.execution->kernel.path);
}
