// Looks for inputs on which two kernels give results that rounding does not set apart.
//
// A rig holds the arguments of both at some sizes. A recipe fills its inputs, and a difference
// counts once it has survived other roundings. Every run is paid from the probe's budget.
#pragma once

#include "analyzer/run/execution.h"
#include "analyzer/run/probe/landmarks.h"

enum { PROBE_BEFORE, PROBE_AFTER, PROBE_SIDES };

typedef struct Probe Probe;

// An element of a parameter of the kernel before, in row-major order.
typedef struct {
    size_t parameter, position;
} RigCell;

// A parameter that recipes may fill. Both sides see the same array.
typedef struct {
    size_t parameter;
    Array *values;
    const Positions *live; // as in a Parameter
    unsigned needs;        // of either side
    const uint8_t *seeded; // with needs: the values that meet them
    Scalars landmarks;
} RigInput;

typedef struct {
    Arena *arena;
    Arena *whole; // of the rig that this one is a slice of, else its own
    Probe *probe;
    Arguments sides[PROBE_SIDES];
    VEC(RigInput) inputs;
    const RigCell *only; // optional: the one result that the sides compute
    uint64_t step_limit; // for each run
    uint64_t cost;       // of the latest plain runs of both
    bool is_filled;      // by some recipe
    bool is_too_large;   // it met that limit, or holds too many elements
} Rig;

// Recipes are numbered. The first is the seed's own distribution.
typedef struct {
    unsigned number;
    // Which inputs it fills: those without needs, all that have some, or one element of each.
    enum { RECIPE_FREE, RECIPE_NEEDY, RECIPE_ONE_NEEDY, RECIPE_NONE } target;
} Recipe;

// For inputs that the caller has set.
#define RECIPE_OF_CALLER ((Recipe){1, RECIPE_NONE})

// The rig holds the inputs that show it.
typedef struct {
    Rig *rig;
    Recipe recipe;
    RigCell cell;
    IrScalar values[PROBE_SIDES];
} Sighting;

struct Probe {
    Arena *arena;
    Runnable kernels[PROBE_SIDES];
    RunOptions options;
    const Given *given;  // optional: for each parameter of the kernel after
    int64_t budget;      // in steps; a compilation and a copy count as the steps that take as long
    uint64_t step_limit; // of a run
    unsigned kept_needs; // NeedFlag: inputs with any of these keep their seeded values
    // Optional: takes over a rig that is too large to run.
    bool (*examine_large)(Rig *rig, unsigned recipes, Sighting *sighting);
    void *context;
    // Set by probe_start.
    const size_t *partners;
    IrClauses contracts[PROBE_SIDES];
    size_t nodes[PROBE_SIDES];
    unsigned paces[PROBE_SIDES]; // how many plain steps one of its steps takes
    Landmarks landmarks;
    Strings open_sizes; // and integer scalars
    IrType coarsest;    // of the floats that either rounds to; void if there is none
    bool has_jumps;     // either compares a float, or makes a whole number of one
    size_t trials;      // that both sides finished
};

// ---- probe.c
// False if the two have no arguments in common, or the order of threads may decide a result.
bool probe_start(Probe *probe);

// Tries the first recipes at some sizes. Those that are not named are chosen as for a run.
bool probe_at(Probe *probe, NamedValues sizes, unsigned recipes, Sighting *sighting);
bool rig_try_recipes(Rig *rig, unsigned recipes, Sighting *sighting);

// Tries all recipes, and then other sizes.
bool probe_search(Probe *probe, Sighting *sighting);

// Moves to the smallest sizes at which its recipe shows a difference.
void sighting_shrink_sizes(Sighting *sighting);

// ---- rig.c
// NULL if there are no arguments at those sizes. It has an arena of its own, and zeros for inputs.
Rig *rig_open(Probe *probe, NamedValues sizes);

static inline size_t input_count(const RigInput *input) {
    return input->live ? input->live->count : input->values->count;
}

static inline size_t input_position(const RigInput *input, size_t number) {
    return input->live ? input->live->items[number] : number;
}

static inline IrType rig_type(const Rig *rig, size_t parameter) {
    return rig->sides[PROBE_BEFORE].parameters[parameter].values.type;
}

bool rig_keeps_contracts(const Rig *rig);

typedef struct {
    ExecRequest request;
    ExecResult result;
} RigRun;

// `manner` gives the run's `in_float64`, `jitter` and hook on accesses. False unless it ends
// without a finding and without following an undefined value.
bool rig_run(Arena *arena, Rig *rig, int side, ExecRequest manner, RigRun *run);

// False if the value is undefined.
bool rig_result(const Rig *rig, int side, const RigRun *run, RigCell cell, IrScalar *value);

// ---- recipes.c
unsigned rig_recipe_count(const Rig *rig);
void rig_fill(Rig *rig, Recipe recipe);
// Its values are drawn from a continuum, so that they don't fall on a pole by design.
bool recipe_is_generic(Recipe recipe);
// Its values suit the search for a difference that is within the tolerance.
bool recipe_shows_faint(Recipe recipe);
// "negative values"
const char *recipe_text(Recipe recipe);

// ---- judge.c
// From the least to the most telling.
typedef enum { SIGHT_FAILED, SIGHT_NOTHING, SIGHT_FAINT, SIGHT_CLEAR } Sight;

// Runs both sides on the inputs as they are. A faint difference is no rounding, but is within the
// tolerance. For either kind it sets the sighting's cell and values.
Sight rig_look(Rig *rig, Recipe recipe, Sighting *sighting);

// The cell whose values are furthest apart in one plain run, if any is past the tolerance.
bool rig_glance(Rig *rig, RigCell *cell);

// How many tolerances apart the cell's values are in a plain run; 0 unless both are finite.
double rig_measure(Rig *rig, RigCell cell);

// Whether the sighting's cell differs clearly on the inputs as they are. It updates the values.
bool sighting_confirm(Sighting *sighting);

// ---- refine.c
// rig_look, and then other inputs on which a faint difference is clear.
Sight rig_examine(Rig *rig, Recipe recipe, Sighting *sighting);

// Turns as many inputs as it can into zeros, and the rest into ones or other short numbers.
void sighting_simplify(Sighting *sighting);
