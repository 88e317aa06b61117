// Tells a difference from rounding. Each side runs again in float64 and with its roundings moved,
// which gives a range for each result. A difference must dwarf both ranges.
#include "analyzer/run/probe/probe.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MOST_SUSPECTS = 1 << 15,
    MARGIN = 2, // the gap between the ranges, in their two widths together
    // Random roundings: the most that are run, and the fewest once they have taken these steps.
    MOST_JITTERS = 16,
    JITTER_STEPS = 1 << 22,
    FEWEST_JITTERS = 1,
    FEWEST_AT_JUMPS = 6,
};

typedef struct {
    RigCell cell;
    IrScalar values[PROBE_SIDES];
    double low[PROBE_SIDES], high[PROBE_SIDES]; // of floats
    double excess;                              // in tolerances
} Suspect;

typedef VEC(Suspect) Suspects;

typedef struct {
    Arena *arena;
    Rig *rig;
    RigRun runs[PROBE_SIDES];
    Suspects clear, faint;
} Viewing;

static bool is_finite(const Rig *rig, const Suspect *suspect) {
    return !ir_type_is_float(rig_type(rig, suspect->cell.parameter)) ||
           (isfinite(suspect->values[PROBE_BEFORE].f) && isfinite(suspect->values[PROBE_AFTER].f));
}

// At least what `tirlint run` allows, which may go by a narrower type than the result's.
static double allowed_error(const Rig *rig, const Suspect *suspect) {
    const Probe *probe = rig->probe;
    Tolerance own = run_tolerance(&probe->options, rig_type(rig, suspect->cell.parameter));
    Tolerance coarse = run_tolerance(&probe->options, probe->coarsest);
    double size = fabs(suspect->values[PROBE_BEFORE].f);
    return fmax(DBL_MIN,
                fmax(own.absolute + own.relative * size, coarse.absolute + coarse.relative * size));
}

// False if the values agree or mean nothing.
static bool suspect_at(const Viewing *viewing, RigCell cell, Suspect *suspect) {
    const Rig *rig = viewing->rig;
    *suspect = (Suspect){cell, .excess = DBL_MAX};
    for (int side = 0; side < PROBE_SIDES; side++) {
        if (!rig_result(rig, side, &viewing->runs[side], cell, &suspect->values[side]))
            return false;
        suspect->low[side] = suspect->high[side] = suspect->values[side].f;
    }
    IrScalar before = suspect->values[PROBE_BEFORE], after = suspect->values[PROBE_AFTER];
    if (before.u == after.u || !ir_type_is_float(rig_type(rig, cell.parameter)))
        return before.u != after.u;
    if (is_finite(rig, suspect))
        suspect->excess = fabs(before.f - after.f) / allowed_error(rig, suspect);
    return before.f != after.f && (isfinite(before.f) || isfinite(after.f));
}

static void note_cell(Viewing *viewing, RigCell cell, bool takes_infinite) {
    Suspect suspect;
    if (!suspect_at(viewing, cell, &suspect) ||
        !(takes_infinite || is_finite(viewing->rig, &suspect)))
        return;
    Suspects *list = suspect.excess > 1 ? &viewing->clear : &viewing->faint;
    if (list->count < MOST_SUSPECTS)
        VEC_PUSH(viewing->arena, *list, suspect);
}

static bool ends_alike(const Viewing *viewing, size_t parameter) {
    size_t partner = viewing->rig->probe->partners[parameter];
    const Parameter *a = &viewing->rig->sides[PROBE_BEFORE].parameters[parameter];
    const Parameter *b = &viewing->rig->sides[PROBE_AFTER].parameters[partner];
    ExecArgument left = viewing->runs[PROBE_BEFORE].request.arguments[parameter];
    ExecArgument right = viewing->runs[PROBE_AFTER].request.arguments[partner];
    return !a->strides && !b->strides && a->offset == b->offset && left.bytes == right.bytes &&
           memcmp(left.data, right.data, left.bytes) == 0;
}

// `only` is optional.
static bool view(Viewing *viewing, const RigCell *only, bool takes_infinite) {
    Rig *rig = viewing->rig;
    const Arguments *before = &rig->sides[PROBE_BEFORE];
    for (int side = 0; side < PROBE_SIDES; side++) {
        if (!rig_run(viewing->arena, rig, side, (ExecRequest){0}, &viewing->runs[side]))
            return false;
    }
    if (only)
        note_cell(viewing, *only, takes_infinite);
    for (size_t i = 0; !only && i < before->function->function.params.count; i++) {
        if (!before->parameters[i].has_storage || ends_alike(viewing, i))
            continue;
        for (size_t at = 0; at < before->parameters[i].values.count; at++)
            note_cell(viewing, (RigCell){i, at}, takes_infinite);
        rig->probe->budget -= (int64_t)(4 * before->parameters[i].values.count);
    }
    return true;
}

// Widens a side's range by another run's value. False if the difference is then in doubt.
static bool withstands(const Rig *rig, Suspect *suspect, int side, IrScalar value) {
    IrScalar usual = suspect->values[side];
    if (!ir_type_is_float(rig_type(rig, suspect->cell.parameter)))
        return value.u == usual.u;
    if (!isfinite(usual.f) || !isfinite(value.f))
        return value.f == usual.f || (isnan(value.f) && isnan(usual.f));
    double *low = suspect->low, *high = suspect->high;
    low[side] = fmin(low[side], value.f);
    high[side] = fmax(high[side], value.f);
    if (!is_finite(rig, suspect))
        return true;
    double gap = fmax(low[0] - high[1], low[1] - high[0]);
    return gap > MARGIN * (high[0] - low[0] + high[1] - low[1]) &&
           (suspect->excess <= 1 || gap > allowed_error(rig, suspect));
}

static void sift_by(Rig *rig, Suspects *suspects, ExecRequest manner) {
    for (int side = 0; side < PROBE_SIDES && suspects->count; side++) {
        Arena *scratch = arena_new(rig->arena);
        RigRun run;
        bool ran = rig_run(scratch, rig, side, manner, &run);
        // Storage that is viewed as two types can't be widened.
        bool is_moot = manner.in_float64 && run.result.status == EXEC_UNSUPPORTED;
        size_t kept = 0;
        VEC_EACH (suspect, *suspects) {
            IrScalar value;
            if (is_moot || (ran && rig_result(rig, side, &run, suspect->cell, &value) &&
                            withstands(rig, suspect, side, value)))
                suspects->items[kept++] = *suspect;
        }
        suspects->count = kept;
        arena_free(scratch);
    }
}

static void sift_roughly(Rig *rig, Suspects *suspects) {
    sift_by(rig, suspects, (ExecRequest){.jitter = EXEC_JITTER_OUTWARD});
    if (rig->probe->coarsest.code != IR_VOID)
        sift_by(rig, suspects, (ExecRequest){.jitter = EXEC_JITTER_INWARD});
}

static void sift(Rig *rig, Suspects *suspects) {
    sift_roughly(rig, suspects);
    if (rig->probe->coarsest.code == IR_VOID)
        return;
    sift_by(rig, suspects, (ExecRequest){.in_float64 = true, .jitter = EXEC_JITTER_RANDOM});
    uint32_t fewest = rig->probe->has_jumps ? FEWEST_AT_JUMPS : FEWEST_JITTERS;
    for (uint32_t i = 0; i < fewest || (i < MOST_JITTERS && i * rig->cost < JITTER_STEPS); i++)
        sift_by(rig, suspects, (ExecRequest){.jitter = EXEC_JITTER_RANDOM + i});
}

static const Suspect *widest(Suspects suspects) {
    const Suspect *best = suspects.items;
    VEC_EACH (suspect, suspects)
        best = suspect->excess > best->excess ? suspect : best;
    return best;
}

// Numbers say more than a NaN or an infinity.
static const Suspect *first_finite(const Rig *rig, Suspects suspects) {
    VEC_EACH (suspect, suspects) {
        if (is_finite(rig, suspect))
            return suspect;
    }
    return suspects.items;
}

static void adopt(Sighting *sighting, const Suspect *suspect) {
    sighting->cell = suspect->cell;
    memcpy(sighting->values, suspect->values, sizeof sighting->values);
}

static Sight judge(Viewing *viewing, Recipe recipe, Sighting *sighting) {
    Rig *rig = viewing->rig;
    if (!view(viewing, rig->only, recipe_is_generic(recipe))) {
        rig->is_too_large |= !recipe.number && recipe.target == RECIPE_FREE &&
                             (viewing->runs[PROBE_BEFORE].result.status == EXEC_STEP_LIMIT ||
                              viewing->runs[PROBE_AFTER].result.status == EXEC_STEP_LIMIT);
        return SIGHT_FAILED;
    }
    rig->probe->trials++;
    sift(rig, &viewing->clear);
    if (!viewing->clear.count && recipe_shows_faint(recipe))
        sift_roughly(rig, &viewing->faint);
    if (!viewing->clear.count && !(viewing->faint.count && recipe_shows_faint(recipe)))
        return SIGHT_NOTHING;
    *sighting = (Sighting){rig, recipe};
    adopt(sighting,
          viewing->clear.count ? first_finite(rig, viewing->clear) : widest(viewing->faint));
    return viewing->clear.count ? SIGHT_CLEAR : SIGHT_FAINT;
}

Sight rig_look(Rig *rig, Recipe recipe, Sighting *sighting) {
    // Whatever a contract speaks of has needs, and its seeded values keep it.
    if (recipe.target != RECIPE_FREE && !rig_keeps_contracts(rig))
        return SIGHT_FAILED;
    Viewing viewing = {arena_new(rig->arena), rig};
    Sight sight = judge(&viewing, recipe, sighting);
    arena_free(viewing.arena);
    return sight;
}

bool rig_glance(Rig *rig, RigCell *cell) {
    Viewing viewing = {arena_new(rig->arena), rig};
    bool differs = view(&viewing, NULL, false) && viewing.clear.count;
    if (differs)
        *cell = widest(viewing.clear)->cell;
    arena_free(viewing.arena);
    return differs;
}

double rig_measure(Rig *rig, RigCell cell) {
    Viewing viewing = {arena_new(rig->arena), rig};
    view(&viewing, &cell, false);
    const Suspect *suspect = viewing.clear.count ? viewing.clear.items : viewing.faint.items;
    double excess = suspect ? suspect->excess : 0;
    arena_free(viewing.arena);
    return excess;
}

bool sighting_confirm(Sighting *sighting) {
    Viewing viewing = {arena_new(sighting->rig->arena), sighting->rig};
    if (view(&viewing, &sighting->cell, false))
        sift(sighting->rig, &viewing.clear);
    bool differs = viewing.clear.count;
    if (differs)
        adopt(sighting, viewing.clear.items);
    arena_free(viewing.arena);
    return differs;
}
