// The distributions that inputs are drawn from. An element's value depends on the seed, the recipe,
// its parameter and its position alone, so a part of an array gets the values of the whole.
#include "analyzer/exec/arguments/random.h"
#include "analyzer/run/probe/probe.h"
#include "ir/scalar_inline.h"

enum { MIXED_RECIPES = 48, SPARSE_ODDS = 16 };

typedef enum {
    SPRAY_UNIFORM,   // from `low` to `high`; integers up to `reach`, or of their whole type
    SPRAY_WHOLE,     // floats too are integers, so that sums and products are exact
    SPRAY_SPARSE,    // mostly zeros
    SPRAY_WIDE,      // the exponent is uniform
    SPRAY_SORTED,    // from `low` to `high`, along the array
    SPRAY_LANDMARKS, // any of the first `reach`
    SPRAY_LANDMARK,  // number `reach` everywhere
} SprayKind;

typedef struct {
    const char *text;
    SprayKind kind;
    float low, high;
    bool shows_faint;
    uint64_t reach;
} Spray;

static const Spray sprays[] = {
    {"other random values", SPRAY_UNIFORM, -1, 1, true, 0},
    {"small whole numbers", SPRAY_WHOLE, -1, 1, true, 3},
    {"the kernels' constants, their neighbours and extremes", SPRAY_LANDMARKS, .reach = UINT64_MAX},
    {"negative values", SPRAY_UNIFORM, -1, 0, false, 100},
    {"small values", SPRAY_UNIFORM, -0x1p-10F, 0x1p-10F, true, 1024},
    {"large values", SPRAY_UNIFORM, -16, 16, true, 8},
    {"positive values", SPRAY_UNIFORM, 0, 1, true, 100},
    {"tiny values", SPRAY_UNIFORM, -0x1p-20F, 0x1p-20F, false, 1 << 21},
    {"large values", SPRAY_UNIFORM, -256, 256, false, 64},
    {"values of all magnitudes", SPRAY_WIDE},
    {"ascending values", SPRAY_SORTED, -64, 64, false, 2},
    {"descending values", SPRAY_SORTED, 64, -64, false, 2},
    {"mostly zeros", SPRAY_SPARSE, -64, 64, true, 2},
    {"small whole numbers", SPRAY_WHOLE, 0, 1, false, 2},
    {"large negative values", SPRAY_UNIFORM, -0x1p15F, -0x1p14F, false, 1 << 15},
    {"large positive values", SPRAY_UNIFORM, 0x1p6F, 0x1p8F, false, 1 << 16},
    {"values up to 4", SPRAY_UNIFORM, -4, 4, false, 4},
    {"the kernels' constants and their neighbours", SPRAY_LANDMARKS, .reach = 6},
    {"tiny values", SPRAY_UNIFORM, -0x1p-40F, 0x1p-40F, false, UINT64_C(1) << 41},
    {"huge values", SPRAY_UNIFORM, -0x1p40F, 0x1p40F, false, 1},
};

// After those come, in turn, two landmarks and one recipe in which each input has its own spray.
static bool is_mixed(Recipe recipe) {
    return recipe.number >= COUNT_OF(sprays) && (recipe.number - COUNT_OF(sprays)) % 3 == 2;
}

unsigned rig_recipe_count(const Rig *rig) {
    size_t rounds = MIXED_RECIPES;
    VEC_EACH (input, rig->inputs)
        rounds = input->landmarks.count > 2 * rounds ? (input->landmarks.count + 1) / 2 : rounds;
    return (unsigned)(COUNT_OF(sprays) + 3 * rounds);
}

static Spray spray_of(Recipe recipe, uint64_t random) {
    if (recipe.number < COUNT_OF(sprays))
        return sprays[recipe.number];
    uint64_t later = recipe.number - COUNT_OF(sprays);
    if (!is_mixed(recipe))
        return (Spray){"one constant or extreme", SPRAY_LANDMARK, .reach = later - later / 3};
    switch (next_random(&random) % 4) {
    case 0: return sprays[0];
    case 1: return (Spray){.kind = SPRAY_LANDMARK, .reach = next_random(&random) % (later + 1)};
    default: return sprays[next_random(&random) % COUNT_OF(sprays)];
    }
}

bool recipe_is_generic(Recipe recipe) {
    const Spray spray = spray_of(recipe, 0);
    return !is_mixed(recipe) && spray.kind == SPRAY_UNIFORM && spray.high - spray.low >= 1 &&
           spray.high - spray.low <= 2;
}

bool recipe_shows_faint(Recipe recipe) {
    return !is_mixed(recipe) && spray_of(recipe, 0).shows_faint;
}

const char *recipe_text(Recipe recipe) {
    return is_mixed(recipe) ? "another kind of values for each parameter"
                            : spray_of(recipe, 0).text;
}

static IrScalar scalar_near(IrType type, double value) {
    if (!ir_type_is_float(type)) {
        int64_t whole = (int64_t)fmax(-0x1p62F, fmin(nearbyint(value), 0x1p62));
        return ir_scalar_wrap(type, (uint64_t)(type.code == IR_INT || whole >= 0 ? whole : -whole));
    }
    // A narrow type gets the nearest magnitude that it has.
    for (int step = 0; step < 64 && !isfinite(ir_scalar_round(type, value)); step++)
        value = type.code == IR_FLOAT8_E8M0FNU && value <= 0 ? 1 - value : value / 4;
    return (IrScalar){.f = ir_scalar_round(type, value)};
}

static IrScalar draw_wide(IrType type, uint64_t *random) {
    if (!ir_type_is_float(type)) {
        unsigned shift = 64 - type.bits + (unsigned)(next_random(random) % type.bits);
        return ir_scalar_wrap(type, (uint64_t)((int64_t)next_random(random) >> shift));
    }
    int exponent = (int)(next_random(random) % 25) - 12;
    return scalar_near(type, ldexp(2 * next_fraction(random) - 1, exponent));
}

static IrScalar draw(const RigInput *input, const Spray *spray, size_t position, uint64_t random) {
    IrType type = input->values->type;
    size_t known = input->landmarks.count;
    bool is_float = ir_type_is_float(type);
    double share = next_fraction(&random);
    switch (spray->kind) {
    case SPRAY_LANDMARK: return input->landmarks.items[spray->reach % known];
    case SPRAY_LANDMARKS:
        known = spray->reach < known ? spray->reach : known;
        return input->landmarks.items[next_random(&random) % known];
    case SPRAY_WIDE: return draw_wide(type, &random);
    case SPRAY_SORTED: share = ((double)position + share) / (double)input->values->count; break;
    case SPRAY_SPARSE: share = next_random(&random) % SPARSE_ODDS ? 0.5 : share; break;
    default: break;
    }
    if (!is_float && !spray->reach)
        return ir_scalar_wrap(type, next_random(&random));
    double value = spray->low + (spray->high - spray->low) * share;
    if (!is_float || spray->kind == SPRAY_WHOLE)
        value = nearbyint(value * (double)spray->reach) + 0.0;
    return scalar_near(type, value);
}

static uint64_t mixed(uint64_t state, uint64_t more) {
    state ^= more;
    return next_random(&state);
}

static void fill_input(const Rig *rig, const RigInput *input, Recipe recipe) {
    Array *values = input->values;
    size_t first = 0, end = input_count(input);
    uint64_t random =
        mixed(mixed(mixed(rig->probe->options.seed, 0), recipe.number), input->parameter);
    Spray spray = spray_of(recipe, random);
    if (input->needs) {
        memcpy(values->data, input->seeded, values->count * array_item_size(values->type));
        if (recipe.target == RECIPE_FREE || input->needs & rig->probe->kept_needs || !end)
            return;
        if (recipe.target == RECIPE_ONE_NEEDY) {
            first = random % end;
            end = first + 1;
        }
    } else if (recipe.target != RECIPE_FREE) {
        spray = sprays[ir_type_is_float(values->type) ? 0 : 1];
    }
    for (size_t i = first; i < end; i++) {
        size_t position = input_position(input, i);
        array_set(values, position, draw(input, &spray, position, mixed(random, position)));
    }
    rig->probe->budget -= (int64_t)(2 * (end - first));
}

void rig_fill(Rig *rig, Recipe recipe) {
    rig->is_filled = true;
    VEC_EACH (input, rig->inputs)
        fill_input(rig, input, recipe);
}
