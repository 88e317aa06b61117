// The order in which values and sizes are tried.
#include "analyzer/run/probe/probe.h"

#include "analyzer/exec/arguments/sizes.h"
#include "analyzer/run/pairing.h"
#include "ir/walk.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum {
    LANE_PACE = 2,
    THREAD_PACE = 6,
    RECIPES_A_SIZE = 2,
    FIRST_RECIPES = 8, // if all of these fault, it is the sizes that a kernel refuses
    MOST_SIZE_TRIALS = 240,
    MOST_FAINT_SIGHTS = 3, // that could not be made clear
    EVERY_SMALL_SIZE = 64, // below which none is passed over in the search for the smallest
};

// The records that races need make a step slower.
static unsigned pace_of(const Outline *outline) {
    unsigned pace = 1;
    IR_EACH (node, outline->nodes) {
        if (node->kind == IR_FOR && ir_loop_thread(node) != IR_NO_THREAD)
            return THREAD_PACE;
        if (node->kind == IR_FOR &&
            (node->loop.kind == IR_LOOP_PARALLEL || node->loop.kind == IR_LOOP_VECTORIZED))
            pace = LANE_PACE;
    }
    return pace;
}

static bool is_jump(IrRef node) {
    if (node->kind == IR_CAST)
        return ir_type_is_float(node->operand->type) && !ir_type_is_float(node->type);
    if (node->kind == IR_BINARY)
        return node->binary.op > IR_OP_DIV && node->binary.op != IR_OP_MIN &&
               node->binary.op != IR_OP_MAX && ir_type_is_float(node->binary.a->type);
    IrOp op = node->kind == IR_CALL ? node->call.op : IR_OP_UNMODELLED;
    return (op >= IR_OP_FLOOR && op <= IR_OP_NEARBYINT) ||
           (op >= IR_OP_ROUND && op <= IR_OP_FMOD) || op == IR_OP_REINTERPRET;
}

static void note_roundings(Probe *probe, const Outline *outline) {
    IR_EACH (node, outline->nodes) {
        IrType type = ir_type_element(node->type);
        bool rounds = node->kind == IR_CAST || node->kind == IR_CALL ||
                      (node->kind == IR_BINARY && node->binary.op < IR_OP_MIN);
        probe->has_jumps |= is_jump(node);
        if (rounds && ir_type_is_float(type) &&
            tolerance_for(type).relative > tolerance_for(probe->coarsest).relative)
            probe->coarsest = type;
    }
}

static bool is_in_layout(Arena *arena, IrRef function, IrRef var) {
    bool in_layout = false;
    IR_EACH (param, function->function.params) {
        IrList shape = param->kind == IR_BUFFER ? param->buffer.shape : (IrList){0};
        IR_EACH (extent, shape) {
            if (ir_mentions(arena, extent, var))
                return false;
        }
        in_layout |= param->kind == IR_BUFFER && ir_mentions(arena, param, var);
    }
    return in_layout;
}

// The sizes, then the other integer scalars.
static IrVec named_vars(Arena *arena, IrRef function) {
    IrList sizes = ir_size_vars(arena, function);
    IrVec vars = {0};
    Map seen = {0};
    IR_EACH (size, sizes) {
        map_add(arena, &seen, size);
        VEC_PUSH(arena, vars, size);
    }
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_VAR && ir_type_is_integer(param->type) && !map_get(&seen, param))
            VEC_PUSH(arena, vars, param);
    }
    return vars;
}

static bool has_namesake(IrVec vars, IrRef var) {
    IR_EACH (other, vars) {
        if (strcmp(ir_name(other), ir_name(var)) == 0)
            return true;
    }
    return false;
}

// Whether a scalar that only this side takes could differ from what it stands for on the other.
static bool has_stray_scalar(Probe *probe, int side) {
    Arena *arena = probe->arena;
    IrRef function = probe->kernels[side].function, other = probe->kernels[!side].function;
    const size_t *partners = pair_parameters(arena, function, other);
    IrList params = function->function.params, sizes = ir_size_vars(arena, function);
    for (size_t i = 0; i < params.count; i++) {
        IrRef param = params.items[i];
        if (partners[i] == SIZE_MAX && ir_mentions(arena, function->function.body, param) &&
            !has_namesake((IrVec){(IrRef *)sizes.items, sizes.count}, param) &&
            !has_namesake(named_vars(arena, other), param) &&
            !setting_named(probe->options.settings, ir_name(param)))
            return true;
    }
    return false;
}

// Sums and maxima do not commute with each other, so a run shows only one of many results.
static bool mixes_atomics(Arena *arena, const Outline *outline) {
    Map first = {0};
    IR_EACH (node, outline->nodes) {
        if (!ir_is_call(node, IR_OP_ATOMIC))
            continue;
        IrRef data = node->call.args.items[0]->access.buffer->buffer.data;
        IrRef op = node->call.args.items[2], earlier = map_get(&first, data);
        if (earlier && earlier->int_value != op->int_value)
            return true;
        map_put(arena, &first, data, op);
    }
    return false;
}

bool probe_start(Probe *probe) {
    Arena *arena = probe->arena;
    IrRef functions[] = {probe->kernels[PROBE_BEFORE].function,
                         probe->kernels[PROBE_AFTER].function};
    Outline outlines[PROBE_SIDES];
    probe->partners = pair_parameters(arena, functions[PROBE_BEFORE], functions[PROBE_AFTER]);
    for (int side = 0; side < PROBE_SIDES; side++) {
        if (!probe->partners || has_stray_scalar(probe, side))
            return false;
        outlines[side] = outline_function(arena, probe->kernels[side].module, functions[side]);
        if (mixes_atomics(arena, &outlines[side]))
            return false;
        probe->contracts[side] =
            ir_contract(arena, functions[side], probe->options.assumptions).clauses;
        probe->nodes[side] = outlines[side].nodes.count;
        probe->paces[side] = pace_of(&outlines[side]);
        note_roundings(probe, &outlines[side]);
    }
    probe->landmarks = landmarks_of(arena, outlines, functions);
    IrVec vars = named_vars(arena, functions[PROBE_BEFORE]);
    IR_EACH (var, vars) {
        if (!setting_named(probe->options.settings, ir_name(var)) &&
            !is_in_layout(arena, functions[PROBE_BEFORE], var))
            VEC_PUSH(arena, probe->open_sizes, ir_name(var));
    }
    return true;
}

static bool may_vary_needy(const Rig *rig) {
    VEC_EACH (input, rig->inputs) {
        // A slice does not show whether such values are a fault elsewhere.
        if (input->needs && !(input->needs & rig->probe->kept_needs) && !rig->only)
            return true;
    }
    return false;
}

static Sight try_recipe(Rig *rig, Recipe recipe, Sighting *sighting) {
    rig_fill(rig, recipe);
    return rig_examine(rig, recipe, sighting);
}

bool rig_try_recipes(Rig *rig, unsigned recipes, Sighting *sighting) {
    unsigned count = rig_recipe_count(rig), faint = 0;
    size_t trials = rig->probe->trials;
    int last = recipes > RECIPES_A_SIZE && may_vary_needy(rig) ? RECIPE_ONE_NEEDY : RECIPE_FREE;
    for (unsigned number = 0; number < count && number < recipes; number++) {
        for (int target = RECIPE_FREE; target <= last; target++) {
            Recipe recipe = {number, target};
            if (rig->is_too_large || rig->probe->budget <= 0 ||
                (number == FIRST_RECIPES && rig->probe->trials == trials))
                return false;
            if (faint >= MOST_FAINT_SIGHTS && recipe_shows_faint(recipe))
                continue;
            Sight sight = try_recipe(rig, recipe, sighting);
            if (sight == SIGHT_CLEAR)
                return true;
            faint += sight == SIGHT_FAINT;
        }
        // Other values may steer a loop for ever.
        if (!number && rig->cost && 16 * rig->cost < rig->step_limit)
            rig->step_limit = 16 * rig->cost;
    }
    return false;
}

// Frees the rig unless it shows a difference.
static bool conclude(Rig *rig, bool found, unsigned recipes, Sighting *sighting) {
    const Probe *probe = rig->probe;
    if (!found && rig->is_too_large && probe->examine_large)
        found = probe->examine_large(rig, recipes, sighting);
    if (!found)
        arena_free(rig->arena);
    return found;
}

bool probe_at(Probe *probe, NamedValues sizes, unsigned recipes, Sighting *sighting) {
    Rig *rig = rig_open(probe, sizes);
    return rig && conclude(rig, rig_try_recipes(rig, recipes, sighting), recipes, sighting);
}

// `chosen` is the number of the one size that gets the value; past the last, all do.
static NamedValues sizes_with(const Probe *probe, size_t chosen, int64_t value) {
    NamedValues sizes = {0};
    for (size_t i = 0; i < probe->open_sizes.count; i++) {
        if (i == chosen || chosen == probe->open_sizes.count)
            VEC_PUSH(probe->arena, sizes, (NamedValue){probe->open_sizes.items[i], value});
    }
    return sizes;
}

// Each takes at most a quarter of what is left, so that a large one leaves room for the rest.
// The first that both kernels accept gets all recipes, if none has yet.
static bool try_sizes(Probe *probe, Sighting *sighting) {
    Numbers values = landmark_sizes(probe->arena, &probe->landmarks);
    size_t count = probe->open_sizes.count, choices = count + (count > 1);
    for (size_t i = 0; i < values.count * choices && i < MOST_SIZE_TRIALS && probe->budget > 0;
         i++) {
        int64_t kept = probe->budget - probe->budget / 4;
        NamedValues sizes = sizes_with(probe, i % choices, (int64_t)values.items[i / choices]);
        probe->budget -= kept;
        bool found = probe_at(probe, sizes, probe->trials ? RECIPES_A_SIZE : UINT_MAX, sighting);
        probe->budget += kept;
        if (found)
            return true;
    }
    return false;
}

bool probe_search(Probe *probe, Sighting *sighting) {
    int64_t for_sizes = probe->open_sizes.count ? probe->budget / 2 : 0;
    probe->budget -= for_sizes;
    bool found = probe_at(probe, (NamedValues){0}, UINT_MAX, sighting);
    probe->budget = (probe->budget > 0 ? probe->budget : 0) + for_sizes;
    return found || try_sizes(probe, sighting);
}

static int64_t size_of(const Sighting *sighting, const char *name) {
    const Rig *rig = sighting->rig;
    return setting_named(arguments_named_values(rig->arena, &rig->sides[PROBE_BEFORE]), name)
        ->value;
}

// Moves the sighting there if its recipe shows a difference with that one size changed.
static bool shows_at(Sighting *sighting, const char *name, int64_t value) {
    Probe *probe = sighting->rig->probe;
    NamedValues sizes = {0};
    VEC_EACH (open, probe->open_sizes)
        VEC_PUSH(sighting->rig->arena, sizes,
                 (NamedValue){*open, *open == name ? value : size_of(sighting, *open)});
    Rig *rig = probe->budget > 0 ? rig_open(probe, sizes) : NULL;
    Sighting smaller;
    bool found =
        rig && !rig->is_too_large && try_recipe(rig, sighting->recipe, &smaller) == SIGHT_CLEAR;
    if (!rig || !conclude(rig, found, sighting->recipe.number + 1, &smaller))
        return false;
    arena_free(sighting->rig->whole);
    *sighting = smaller;
    return true;
}

// The next size worth trying after one that showed nothing.
static int64_t next_size(Numbers marks, int64_t failed) {
    long double next = failed < EVERY_SMALL_SIZE ? (long double)failed + 1 : INT32_MAX;
    VEC_EACH (mark, marks)
        next = *mark > failed ? fminl(next, *mark) : next;
    return (int64_t)next;
}

static void shrink_size(Sighting *sighting, const char *name, Numbers marks) {
    int64_t failed = 0;
    for (int64_t next; (next = next_size(marks, failed)) < size_of(sighting, name) &&
                       next > failed && !shows_at(sighting, name, next);)
        failed = next;
    while (size_of(sighting, name) > failed + 1) {
        int64_t middle = failed + (size_of(sighting, name) - failed) / 2;
        failed = shows_at(sighting, name, middle) ? failed : middle;
    }
}

void sighting_shrink_sizes(Sighting *sighting) {
    const Probe *probe = sighting->rig->probe;
    if (sighting->recipe.target == RECIPE_NONE)
        return;
    Numbers marks = landmark_sizes(probe->arena, &probe->landmarks);
    // Those that don't matter go first, which makes the search for the others cheap.
    VEC_EACH (name, probe->open_sizes) {
        if (size_of(sighting, *name) > 1)
            shows_at(sighting, *name, 1);
    }
    VEC_EACH (name, probe->open_sizes)
        shrink_size(sighting, *name, marks);
}
