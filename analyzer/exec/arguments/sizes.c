#include "analyzer/exec/arguments/sizes.h"

#include "ir/make.h"
#include "ir/scalar_inline.h"
#include "ir/walk.h"

#include <inttypes.h>

enum { SEARCH_RADIUS = 1100, SEARCH_ROUNDS = 4, SEARCH_EVALUATIONS = 200000 };

// A dimension of a parameter, and the extent that a given array has there.
typedef struct {
    IrRef expression;
    int64_t extent;
} SizeEquation;

typedef struct {
    Arena *arena;
    Outline *outline;
    const ArgumentsRequest *request;
    IrVec vars; // all that need a value
    VEC(SizeEquation) equations;
    IrVec conditions; // those that sizes decide
    int64_t evaluations;
} SizeChooser;

const NamedValue *setting_named(NamedValues settings, const char *name) {
    for (size_t i = settings.count; i--;) {
        if (strcmp(settings.items[i].name, name) == 0)
            return &settings.items[i];
    }
    return NULL;
}

static bool is_set(const SizeChooser *chooser, IrRef var) {
    return map_get(&chooser->outline->values, var);
}

static bool fits(IrType type, int64_t value) {
    return ir_scalar_wrap(type, (uint64_t)value).i == value && (value >= 0 || type.code == IR_INT);
}

static void collect_vars(SizeChooser *chooser) {
    IrRef function = chooser->request->function;
    IrList sizes = ir_size_vars(chooser->arena, function);
    Map seen = {0};
    IR_EACH (var, sizes) {
        map_add(chooser->arena, &seen, var);
        VEC_PUSH(chooser->arena, chooser->vars, var);
    }
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_VAR && ir_type_is_integer(param->type) && !map_get(&seen, param))
            VEC_PUSH(chooser->arena, chooser->vars, param);
    }
}

static const char *apply_settings(SizeChooser *chooser, NamedValues settings) {
    IR_EACH (var, chooser->vars) {
        const NamedValue *setting = setting_named(settings, ir_name(var));
        if (!setting || is_set(chooser, var))
            continue;
        if (!fits(var->type, setting->value))
            return arena_format(chooser->arena, "%s is %s, which cannot hold %" PRId64,
                                setting->name, ir_type_name(var->type).text, setting->value);
        outline_set(chooser->outline, var, setting->value);
    }
    return NULL;
}

static void add_equation(SizeChooser *chooser, IrRef expression, int64_t extent) {
    VEC_PUSH(chooser->arena, chooser->equations, (SizeEquation){expression, extent});
}

// The dimensions of a buffer multiply up to the elements of an array of another rank.
static void equate_counts(SizeChooser *chooser, IrRef buffer, const Array *array) {
    Arena *arena = chooser->arena;
    IrRef product = ir_int(arena, IR_INT64, buffer->type.lanes);
    IR_EACH (extent, buffer->buffer.shape)
        product = ir_binary(arena, IR_OP_MUL, product, ir_cast(arena, IR_INT64, extent));
    add_equation(chooser, product, (int64_t)array->count);
}

static void equate(SizeChooser *chooser, IrRef param, const Given *given) {
    const Array *array = given->array;
    if (param->kind == IR_VAR) {
        if (ir_type_equal(param->type, array->type) && array->count == 1 && !given->shape_only)
            add_equation(chooser, param, array_get(array, 0).i);
        return;
    }
    IrList shape = param->buffer.shape;
    if (array->shape.rank == shape.count + (param->type.lanes > 1)) {
        for (size_t i = 0; i < shape.count; i++)
            add_equation(chooser, shape.items[i], array->shape.extents[i]);
    } else if (given->other_stage) {
        equate_counts(chooser, param, array);
    }
}

// How many variables of the expression have no value yet. `open` gets the first.
static size_t open_vars(const SizeChooser *chooser, IrRef expression, IrRef *open) {
    IrList vars = ir_collect(chooser->arena, expression, IR_VAR);
    size_t count = 0;
    IR_EACH (var, vars) {
        if (ir_type_is_integer(var->type) && !is_set(chooser, var) && !count++)
            *open = var;
    }
    return count;
}

// Extents grow with sizes, so bisection finds the smallest size that reaches the extent.
static void solve_for(SizeChooser *chooser, IrRef var, const SizeEquation *equation) {
    int64_t low = 0, high = INT64_C(1) << 40;
    while (low < high) {
        int64_t middle = low + (high - low) / 2, extent;
        outline_set(chooser->outline, var, middle);
        if (!fits(var->type, middle) ||
            !outline_value(chooser->outline, equation->expression, &extent) ||
            extent >= equation->extent)
            high = middle;
        else
            low = middle + 1;
    }
    outline_set(chooser->outline, var, low);
}

// A bare variable goes first: (n + 3) // 4 leaves n open within four.
static void bind_bare_vars(SizeChooser *chooser) {
    VEC_EACH (equation, chooser->equations) {
        IrRef var = equation->expression;
        if (var->kind == IR_VAR && ir_type_is_integer(var->type) && !is_set(chooser, var))
            outline_set(chooser->outline, var,
                        ir_scalar_wrap(var->type, (uint64_t)equation->extent).i);
    }
}

// Returns a variable that shares a dimension with another open one, or NULL.
static IrRef solve_equations(SizeChooser *chooser) {
    for (;;) {
        IrRef stuck = NULL;
        bool progress = false;
        VEC_EACH (equation, chooser->equations) {
            IrRef var = NULL;
            size_t count = open_vars(chooser, equation->expression, &var);
            if (count == 1)
                solve_for(chooser, var, equation);
            else if (count)
                stuck = var;
            progress |= count == 1;
        }
        if (!progress)
            return stuck;
    }
}

// Variables that stand alone for a stride or an offset: they follow from the shape.
static Map layout_vars(const SizeChooser *chooser) {
    Map vars = {0}, extents = {0};
    IrList params = chooser->request->function->function.params;
    IR_EACH (param, params) {
        IrList shape = param->kind == IR_BUFFER ? param->buffer.shape : (IrList){0};
        IR_EACH (extent, shape)
            map_add(chooser->arena, &extents, extent);
    }
    IR_EACH (param, params) {
        if (param->kind != IR_BUFFER)
            continue;
        IR_EACH (stride, param->buffer.strides) {
            if (!map_get(&extents, stride))
                map_add(chooser->arena, &vars, stride);
        }
        if (param->buffer.elem_offset && !map_get(&extents, param->buffer.elem_offset))
            map_add(chooser->arena, &vars, param->buffer.elem_offset);
    }
    return vars;
}

static void set_if_open(SizeChooser *chooser, IrRef node, int64_t value) {
    if (node && node->kind == IR_VAR && !is_set(chooser, node))
        outline_set(chooser->outline, node, value);
}

static void choose_compact_layout(SizeChooser *chooser, IrRef buffer) {
    IrList shape = buffer->buffer.shape, strides = buffer->buffer.strides;
    set_if_open(chooser, buffer->buffer.elem_offset, 0);
    int64_t stride = 1, extent = 1;
    for (size_t i = strides.count; i--;) {
        set_if_open(chooser, strides.items[i], stride);
        if (i >= shape.count || !outline_value(chooser->outline, strides.items[i], &stride) ||
            !outline_value(chooser->outline, shape.items[i], &extent) ||
            __builtin_mul_overflow(stride, extent, &stride))
            stride = 1;
    }
}

// Distinct primes, so that no tile divides them and swapped sizes show. The first is past a warp.
// In the last variant they are all alike.
static IrVec pick_awkward_values(SizeChooser *chooser, unsigned variant, Map *picked) {
    static const int64_t awkward[] = {37, 7, 11, 5, 13, 3};
    Map layout = layout_vars(chooser);
    IrVec open = {0};
    IR_EACH (var, chooser->vars) {
        if (is_set(chooser, var) || map_get(&layout, var))
            continue;
        size_t place = (open.count + variant) % COUNT_OF(awkward);
        int64_t value = open.count < COUNT_OF(awkward) ? awkward[place] : 3;
        if (variant == SIZE_VARIANTS - 1)
            value = awkward[1];
        outline_set(chooser->outline, var, fits(var->type, value) ? value : 0);
        map_add(chooser->arena, picked, var);
        VEC_PUSH(chooser->arena, open, var);
    }
    return open;
}

static void collect_conditions(SizeChooser *chooser) {
    Arena *arena = chooser->arena;
    IR_EACH (condition, chooser->outline->conditions) {
        if (outline_value(chooser->outline, condition, &(int64_t){0}))
            VEC_PUSH(arena, chooser->conditions, condition);
    }
    IR_EACH (param, chooser->request->function->function.params) {
        IrList shape = param->kind == IR_BUFFER ? param->buffer.shape : (IrList){0};
        IR_EACH (extent, shape) {
            if (extent->kind != IR_INT_IMM &&
                outline_value(chooser->outline, extent, &(int64_t){0}))
                VEC_PUSH(arena, chooser->conditions,
                         ir_binary(arena, IR_OP_GT, extent, ir_int(arena, extent->type, 0)));
        }
    }
}

static bool holds(SizeChooser *chooser, IrRef condition) {
    int64_t value = 0;
    chooser->evaluations++;
    return outline_value(chooser->outline, condition, &value) && value;
}

static size_t broken_conditions(SizeChooser *chooser) {
    size_t count = 0;
    IR_EACH (condition, chooser->conditions)
        count += !holds(chooser, condition);
    return count;
}

typedef struct {
    IrRef var;
    int64_t value;
    size_t broken;
} Best;

static void try_around(SizeChooser *chooser, Best *best, int64_t centre) {
    for (int64_t step = 0; step < INT64_C(2) * SEARCH_RADIUS; step++) {
        if (!best->broken || chooser->evaluations > SEARCH_EVALUATIONS)
            return;
        int64_t value = step % 2 ? centre + (step + 1) / 2 : centre - step / 2;
        if (value < 0 || !fits(best->var->type, value))
            continue;
        outline_set(chooser->outline, best->var, value);
        size_t broken = broken_conditions(chooser);
        if (broken < best->broken)
            *best = (Best){best->var, value, broken};
    }
}

// Moves one variable to the nearest value that breaks the fewest conditions. Far values are
// found from the constants that the conditions mention.
static size_t improve(SizeChooser *chooser, IrRef var, IrList constants) {
    Best best = {.var = var, .broken = broken_conditions(chooser)};
    outline_value(chooser->outline, var, &best.value);
    try_around(chooser, &best, best.value);
    IR_EACH (constant, constants) {
        if (constant->int_value > SEARCH_RADIUS && constant->int_value < INT32_MAX)
            try_around(chooser, &best, constant->int_value);
    }
    outline_set(chooser->outline, var, best.value);
    return best.broken;
}

static bool holds_at(SizeChooser *chooser, IrRef condition, IrRef var, int64_t value) {
    outline_set(chooser->outline, var, value);
    return fits(var->type, value) && holds(chooser, condition);
}

// The next value at which the condition holds, or else `from`. A far one is found by bisection.
static int64_t next_that_holds(SizeChooser *chooser, IrRef condition, IrRef var, int64_t from) {
    int64_t low = from - 1, high = from;
    while (!holds_at(chooser, condition, var, high)) {
        if (high > INT32_MAX)
            return from;
        low = high;
        high += high - from < SEARCH_RADIUS ? 1 : high - from;
    }
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(holds_at(chooser, condition, var, middle) ? &high : &low) = middle;
    }
    return high;
}

// Where conditions are many, trying each value on all of them gets nowhere. Here each in turn
// raises the variable as far as it needs. Returns how many stay broken.
static size_t climb(SizeChooser *chooser, IrRef var) {
    Best best = {.var = var, .broken = broken_conditions(chooser)};
    outline_value(chooser->outline, var, &best.value);
    int64_t budget = chooser->evaluations + SEARCH_EVALUATIONS +
                     INT64_C(2) * SEARCH_RADIUS * (int64_t)best.broken;
    for (int64_t value = 1, before = 0;
         best.broken && value != before && chooser->evaluations < budget;) {
        before = value;
        IR_EACH (condition, chooser->conditions)
            value = next_that_holds(chooser, condition, var, value);
        outline_set(chooser->outline, var, value);
        size_t broken = broken_conditions(chooser);
        if (broken < best.broken)
            best = (Best){var, value, broken};
    }
    outline_set(chooser->outline, var, best.value);
    return best.broken;
}

static void satisfy_conditions(SizeChooser *chooser, IrVec open) {
    collect_conditions(chooser);
    IrRef all = IR_MAKE(chooser->arena, .kind = IR_TUPLE, .items = ir_list_of(chooser->conditions));
    IrList constants = ir_collect(chooser->arena, all, IR_INT_IMM);
    for (size_t turn = 0; turn < SEARCH_ROUNDS * open.count; turn++) {
        if (!improve(chooser, open.items[turn % open.count], constants))
            return;
    }
    for (size_t i = 0; i < open.count && chooser->evaluations > SEARCH_EVALUATIONS; i++) {
        if (!climb(chooser, open.items[i]))
            return;
    }
}

static const char *fit_given_shapes(SizeChooser *chooser) {
    const ArgumentsRequest *request = chooser->request;
    IrList params = request->function->function.params;
    for (size_t i = 0; request->given && i < params.count; i++) {
        if (request->given[i].array)
            equate(chooser, params.items[i], &request->given[i]);
    }
    bind_bare_vars(chooser);
    const char *error = apply_settings(chooser, request->suggestions);
    IrRef stuck = solve_equations(chooser);
    if (error || !stuck)
        return error;
    return arena_format(chooser->arena, "the shapes given do not tell the size %s: set it",
                        ir_name(stuck));
}

const char *sizes_choose(Outline *outline, const ArgumentsRequest *request, unsigned variant,
                         Map *picked) {
    SizeChooser chooser = {.arena = outline->arena, .outline = outline, .request = request};
    collect_vars(&chooser);
    const char *error = apply_settings(&chooser, request->settings);
    if (error || (error = fit_given_shapes(&chooser)))
        return error;
    satisfy_conditions(&chooser, pick_awkward_values(&chooser, variant, picked));
    IR_EACH (param, request->function->function.params) {
        if (param->kind == IR_BUFFER)
            choose_compact_layout(&chooser, param);
    }
    return NULL;
}
