// Edits the inputs that show a difference, so that it is larger or they are simpler. Plain runs
// guide the edits, and the result is judged anew.
#include "analyzer/run/probe/probe.h"

#include <math.h>

enum {
    ENOUGH = 8, // tolerances
    MOST_EDITS = 400,
    FEWEST_EDITS = 8, // that make it worth judging again
    AMPLIFYING_ROUNDS = 3,
    SHORT_BITS = 3,
};

typedef struct {
    Rig *rig;
    RigCell cell;
    double excess;
    int edits;
    bool has_changed;
    int64_t least_budget;
} Refiner;

// Some elements of an input, by their numbers.
typedef struct {
    const RigInput *input;
    size_t first, end;
} InputPart;

typedef IrScalar Edit(IrType type, IrScalar value, int amount);

static IrScalar to_zero(IrType type, IrScalar value, int amount) {
    (void)amount;
    return type.code == IR_FLOAT8_E8M0FNU ? value : (IrScalar){0};
}

static IrScalar to_one(IrType type, IrScalar value, int sign) {
    if (ir_type_is_float(type))
        return (IrScalar){.f = value.f == 0 ? 0 : sign};
    return (IrScalar){.i = !value.u ? 0 : type.code == IR_INT ? sign : 1};
}

static IrScalar to_few_bits(IrType type, IrScalar value, int bits) {
    int exponent;
    if (!ir_type_is_float(type))
        return value;
    double digits = nearbyint(ldexp(frexp(value.f, &exponent), bits));
    return (IrScalar){.f = ldexp(digits, exponent - bits)};
}

static IrScalar scaled(IrType type, IrScalar value, int exponent) {
    return ir_type_is_float(type) ? (IrScalar){.f = ldexp(value.f, exponent)} : value;
}

// Returns what the elements were.
static IrScalar *values_of(Arena *arena, InputPart part) {
    IrScalar *values = ARENA_ARRAY(arena, IrScalar, part.end - part.first);
    for (size_t i = part.first; i < part.end; i++)
        values[i - part.first] = array_get(part.input->values, input_position(part.input, i));
    return values;
}

static void restore(InputPart part, const IrScalar *values) {
    for (size_t i = part.first; i < part.end; i++)
        array_set(part.input->values, input_position(part.input, i), values[i - part.first]);
}

// Inputs stay finite. False if nothing changed.
static bool apply_edit(InputPart part, Edit *edit, int amount) {
    Array *values = part.input->values;
    bool changed = false;
    for (size_t i = part.first; i < part.end; i++) {
        size_t position = input_position(part.input, i);
        IrScalar old = array_get(values, position), value = edit(values->type, old, amount);
        if (ir_type_is_float(values->type) &&
            !isfinite(value.f = ir_scalar_round(values->type, value.f)))
            continue;
        array_set(values, position, value);
        changed |= value.u != old.u;
    }
    return changed;
}

typedef VEC(InputPart) InputParts;

static InputParts free_inputs(Arena *arena, const Rig *rig) {
    InputParts parts = {0};
    VEC_EACH (input, rig->inputs) {
        if (!input->needs)
            VEC_PUSH(arena, parts, (InputPart){input, 0, input_count(input)});
    }
    return parts;
}

static bool is_spent(const Refiner *refiner) {
    return refiner->edits >= MOST_EDITS || refiner->rig->probe->budget < refiner->least_budget;
}

// Keeps the edit if it changes nothing, or the difference is then at least `least`.
static bool try_edit(Refiner *refiner, InputParts parts, Edit *edit, int amount, double least) {
    if (is_spent(refiner))
        return false;
    Arena *scratch = arena_new(refiner->rig->arena);
    IrScalar **saved = ARENA_ARRAY(scratch, IrScalar *, parts.count);
    bool changed = false;
    for (size_t i = 0; i < parts.count; i++) {
        saved[i] = values_of(scratch, parts.items[i]);
        changed |= apply_edit(parts.items[i], edit, amount);
        refiner->rig->probe->budget -= (int64_t)(2 * (parts.items[i].end - parts.items[i].first));
    }
    refiner->edits += changed;
    double excess = changed ? rig_measure(refiner->rig, refiner->cell) : refiner->excess;
    bool keeps = excess >= least;
    refiner->has_changed |= keeps && changed;
    refiner->excess = keeps ? excess : refiner->excess;
    for (size_t i = 0; !keeps && i < parts.count; i++)
        restore(parts.items[i], saved[i]);
    arena_free(scratch);
    return keeps;
}

static bool try_simpler(Refiner *refiner, InputPart part, Edit *edit, int amount) {
    double least = refiner->excess > 1 ? fmin(refiner->excess, ENOUGH) : refiner->excess * 0.75;
    return try_edit(refiner, (InputParts){&part, 1}, edit, amount, least);
}

// Large parts go first, so that little is left undone when the edits run out.
static void thin_out(Arena *arena, Refiner *refiner) {
    InputParts queue = free_inputs(arena, refiner->rig);
    // What the result held before is the least telling input.
    VEC_EACH (part, queue) {
        if (part->input->parameter == refiner->cell.parameter)
            try_simpler(refiner, *part, to_zero, 0);
    }
    for (size_t next = 0; next < queue.count && !is_spent(refiner); next++) {
        InputPart part = queue.items[next];
        size_t middle = part.first + (part.end - part.first) / 2;
        if (try_simpler(refiner, part, to_zero, 0) || middle == part.first)
            continue;
        VEC_PUSH(arena, queue, (InputPart){part.input, middle, part.end});
        VEC_PUSH(arena, queue, (InputPart){part.input, part.first, middle});
    }
}

static void try_scales(Refiner *refiner, InputParts parts) {
    static const int exponents[] = {8, 3, 1, -8, -3, -1};
    for (size_t i = 0; i < COUNT_OF(exponents); i++) {
        while (refiner->excess < ENOUGH &&
               try_edit(refiner, parts, scaled, exponents[i], refiner->excess * 1.1))
            continue;
    }
}

static void rescale(Arena *arena, Refiner *refiner) {
    InputParts all = free_inputs(arena, refiner->rig);
    try_scales(refiner, all);
    for (size_t i = 0; all.count > 1 && i < all.count; i++)
        try_scales(refiner, (InputParts){&all.items[i], 1});
}

// It may spend half of what is left.
static Refiner refiner_for(const Sighting *sighting) {
    Rig *rig = sighting->rig;
    return (Refiner){rig, sighting->cell, rig_measure(rig, sighting->cell),
                     .least_budget = rig->probe->budget > 0 ? rig->probe->budget / 2 : 0};
}

// A larger result escapes the absolute tolerance, and fewer terms escape the relative one.
static bool amplify(Sighting *sighting) {
    Arena *scratch = arena_new(sighting->rig->arena);
    Refiner refiner = refiner_for(sighting);
    double before = 0;
    for (int round = 0; round < AMPLIFYING_ROUNDS && refiner.excess > 2 * before; round++) {
        before = refiner.excess;
        rescale(scratch, &refiner);
        if (refiner.excess < ENOUGH)
            thin_out(scratch, &refiner);
    }
    arena_free(scratch);
    return refiner.excess > 1 && sighting_confirm(sighting);
}

Sight rig_examine(Rig *rig, Recipe recipe, Sighting *sighting) {
    Sight sight = rig_look(rig, recipe, sighting);
    return sight == SIGHT_FAINT && amplify(sighting) ? SIGHT_CLEAR : sight;
}

static IrScalar toward_one(IrType type, IrScalar value, int exponent) {
    if (!ir_type_is_float(type) || fabs(log2(fabs(value.f))) < exponent)
        return value;
    return scaled(type, value, fabs(value.f) > 1 ? -exponent : exponent);
}

static void shorten(Refiner *refiner, InputPart part) {
    if (try_simpler(refiner, part, to_one, 1) || try_simpler(refiner, part, to_one, -1))
        return;
    if (!try_simpler(refiner, part, to_few_bits, 1))
        try_simpler(refiner, part, to_few_bits, SHORT_BITS);
    for (int exponent = 64; exponent; exponent /= 2)
        try_simpler(refiner, part, toward_one, exponent);
}

void sighting_simplify(Sighting *sighting) {
    if (sighting->rig->probe->budget < (int64_t)(FEWEST_EDITS * sighting->rig->cost))
        return;
    Arena *scratch = arena_new(sighting->rig->arena);
    Refiner refiner = refiner_for(sighting);
    InputParts all = free_inputs(scratch, sighting->rig);
    IrScalar **saved = ARENA_ARRAY(scratch, IrScalar *, all.count);
    for (size_t i = 0; i < all.count; i++)
        saved[i] = values_of(scratch, all.items[i]);
    if (refiner.excess > 1) {
        thin_out(scratch, &refiner);
        refiner.edits = 0;
        refiner.least_budget /= 2;
        VEC_EACH (part, all)
            shorten(&refiner, *part);
        bool holds = !refiner.has_changed || sighting_confirm(sighting);
        for (size_t i = 0; !holds && i < all.count; i++)
            restore(all.items[i], saved[i]);
    }
    arena_free(scratch);
}
