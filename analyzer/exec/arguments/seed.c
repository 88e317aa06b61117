#include "analyzer/exec/arguments/seed.h"

#include "analyzer/exec/arguments/contract/keeper.h"
#include "analyzer/exec/arguments/needs.h"
#include "analyzer/exec/arguments/random.h"
#include "ir/make.h"
#include "ir/scalar_inline.h"
#include "ir/walk.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ATTEMPTS = 200,
    LARGEST_TABLE = 1 << 22, // for a caller who leaves zeros, and so tries many sizes
    TRIAL_STEPS = 1 << 22,   // for all attempts together
    SMALL_COUNT = 9,         // how many values an index or divisor takes when nothing tells
    PERIOD = 262139,         // of sparing values; a prime, so that no stride of a tile meets it
    CLAMP_MARGIN = 2,        // how far a clamped index strays, so that the clamp has work to do
};

static uint64_t stream_of(uint64_t seed, size_t parameter, unsigned attempt) {
    uint64_t state = next_random(&seed) ^ (uint64_t)parameter << 16 ^ attempt;
    return next_random(&state);
}

typedef struct {
    double low, high; // inclusive
} SeedRange;

static void fill_floats(Array *array, SeedRange range, uint64_t *random) {
    if (array->type.code == IR_FLOAT8_E8M0FNU) // it has no sign and no zero
        range.low = fmax(range.low, 0x1p-8);
    for (size_t i = 0; i < array->count; i++) {
        double value = range.low + (range.high - range.low) * next_fraction(random);
        array_set(array, i, (IrScalar){.f = value});
    }
}

static void fill_freely(Array *array, uint64_t *random) {
    if (ir_type_is_float(array->type)) {
        fill_floats(array, (SeedRange){-1, 1}, random);
        return;
    }
    for (size_t i = 0; i < array->count; i++)
        array_set_bits(array, i, next_random(random) >> (64 - array->type.bits));
}

// A short run reads little of a large array, so only its start is drawn, and the rest repeats that.
static void fill_sparingly(Array *array, uint64_t *random) {
    Array start = *array;
    start.count = array->count < PERIOD ? array->count : PERIOD;
    fill_freely(&start, random);
    size_t item = array_item_size(array->type);
    for (size_t at = PERIOD; at < array->count; at += PERIOD)
        memcpy(array->data + at * item, array->data,
               (array->count - at < PERIOD ? array->count - at : PERIOD) * item);
}

static double clamp(double value, double low, double high) {
    return fmax(low, fmin(value, high));
}

// The part of `usual` within the stated bounds, or a stretch as long beside the nearer bound.
static SeedRange within_bounds(SeedRange usual, const Need *need) {
    double length = usual.high - usual.low;
    if (need->lowest > usual.high)
        usual = (SeedRange){need->lowest, need->lowest + length};
    if (need->highest < usual.low)
        usual = (SeedRange){need->highest - length, need->highest};
    return (SeedRange){fmax(usual.low, need->lowest), fmin(usual.high, need->highest)};
}

static SeedRange integer_range(IrType type, const Need *need, unsigned attempt) {
    SeedRange range = {need->flags & NEED_DIVISOR ? 1 : 0, SMALL_COUNT - 1};
    if (isfinite(need->limit))
        range.high = need->flags & NEED_EXTENT ? floor(need->limit) : ceil(need->limit) - 1;
    else if (isfinite(need->highest))
        range.high = need->highest;
    if (need->flags == NEED_ASSUMED && isfinite(need->lowest))
        range.low = need->lowest;
    range.high = fmax(range.low, range.high);
    if ((need->flags & NEED_CLAMPED) && !(need->flags & NEED_DIVISOR) && !attempt)
        range = (SeedRange){range.low - CLAMP_MARGIN, range.high + CLAMP_MARGIN};
    range = within_bounds(range, need);
    double top = fmin(ldexp(1, type.bits - (type.code == IR_INT)), 0x1p52);
    double low = ceil(clamp(range.low, type.code == IR_INT ? -top : 0, top - 1));
    return (SeedRange){low, floor(clamp(range.high, low, top - 1))};
}

// Later attempts draw from a part of the range: mostly its low end, which suits sums of indices.
static SeedRange narrowed(SeedRange range, unsigned attempt, uint64_t *random) {
    if (!attempt)
        return range;
    static const double shares[] = {1, 0.75, 0.5, 0, 0.25, 1, 0.125, 0, 1.0 / 64, 1.0 / 1024};
    size_t choices = attempt + 1 < COUNT_OF(shares) ? attempt + 1 : COUNT_OF(shares);
    double length = (range.high - range.low) * shares[next_random(random) % choices];
    if (attempt > COUNT_OF(shares) && next_random(random) % 3 == 0)
        return (SeedRange){range.high - length, range.high};
    return (SeedRange){range.low, range.low + length};
}

static int ascending(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void shuffle(int64_t *values, size_t count, uint64_t *random) {
    for (size_t i = count; i > 1; i--) {
        size_t other = next_random(random) % i;
        int64_t moved = values[other];
        values[other] = values[i - 1];
        values[i - 1] = moved;
    }
}

// Both ends of the range occur, since that is where faults are.
static void fill_integers(Arena *scratch, Array *array, SeedRange range, unsigned flags,
                          uint64_t *random) {
    int64_t low = (int64_t)ceil(range.low), high = (int64_t)fmax(floor(range.high), (double)low);
    uint64_t width = (uint64_t)(high - low) + 1;
    size_t count = array->count;
    // Distinct values come one from each of `count` stretches, so that a scatter has one result
    // in whatever order it runs.
    bool distinct = (flags & NEED_DISTINCT) && !(flags & NEED_EXTENT) && count && count <= width;
    uint64_t stretch = distinct ? width / count : width;
    int64_t *values = ARENA_ARRAY(scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        values[i] = low + (int64_t)((distinct ? i * stretch : 0) + next_random(random) % stretch);
    if (count > 1) {
        values[0] = low;
        values[count - 1] = high;
    }
    if (flags & NEED_ASCENDING)
        qsort(values, count, sizeof *values, ascending);
    else
        shuffle(values, count, random);
    for (size_t i = 0; i < count; i++)
        array_set(array, i, (IrScalar){.i = values[i]});
}

static void fill(Arena *scratch, Parameter *parameter, const Need *need, unsigned attempt,
                 uint64_t random, bool is_sparing) {
    Array *array = &parameter->values;
    bool is_scalar_integer = !parameter->has_storage && ir_type_is_integer(array->type);
    if (is_scalar_integer && (!attempt || !need->flags))
        return;
    if (!need->flags) {
        (is_sparing ? fill_sparingly : fill_freely)(array, &random);
    } else if (ir_type_is_float(array->type)) {
        SeedRange range = within_bounds((SeedRange){attempt ? 0 : -1, 1}, need);
        fill_floats(array, attempt % 2 ? range : narrowed(range, attempt, &random), &random);
    } else {
        SeedRange range = narrowed(integer_range(array->type, need, attempt), attempt, &random);
        fill_integers(scratch, array, range, need->flags, &random);
    }
}

static uint64_t steps_to_copy(const Arguments *arguments) {
    uint64_t steps = 0;
    for (size_t i = 0; i < arguments->function->function.params.count; i++) {
        const Parameter *parameter = &arguments->parameters[i];
        if (parameter->has_storage)
            steps += (parameter->span * ir_type_storage_bits(parameter->values.type) + 7) / 64;
    }
    return steps;
}

// Whether other values might avoid a fault that these run into.
static bool is_rejected(Arena *scratch, const Arguments *arguments, uint64_t limit,
                        uint64_t *steps) {
    ExecRequest request = arguments_request(scratch, arguments, false);
    request.step_limit = limit;
    request.track_inputs = true;
    ExecResult result = exec_run(scratch, &request);
    *steps += result.steps + steps_to_copy(arguments);
    if (result.status != EXEC_FAULT || !result.findings.count)
        return false;
    return result.findings.items[result.findings.count - 1].steered;
}

// Fills the parameters that have a need, or else the others. True if there is one.
static bool fill_all(Arena *scratch, Arguments *arguments, const Need *needs, bool needy,
                     const ArgumentsRequest *request, unsigned attempt) {
    bool any = false;
    for (size_t i = 0; i < arguments->function->function.params.count; i++) {
        Parameter *parameter = &arguments->parameters[i];
        if (request->leaves_zeros && !needy && parameter->has_storage)
            continue;
        if (parameter->seeded && (parameter->needs != 0) == needy) {
            fill(scratch, parameter, &needs[i], attempt, stream_of(request->seed, i, attempt),
                 request->trial_steps != 0);
            any = true;
        }
    }
    return any;
}

static void restore_scalars(const Outline *outline, Arguments *arguments) {
    IrList params = arguments->function->function.params;
    for (size_t i = 0; i < params.count; i++) {
        IrScalar value;
        if (params.items[i]->kind == IR_VAR && outline_value(outline, params.items[i], &value.i))
            array_set(&arguments->parameters[i].values, 0, value);
    }
}

// What a contract speaks of starts from small values, as under an assumption.
static void note_contract(Arena *arena, const Arguments *arguments, IrClauses contract,
                          Need *needs) {
    InputReading reading = reading_open(arena, arguments);
    IrVec parts = {0};
    VEC_EACH (clause, contract) {
        VEC_PUSH(arena, parts, clause->condition);
        if (clause->filter)
            VEC_PUSH(arena, parts, clause->filter);
        VEC_EACH (range, clause->ranges) {
            VEC_PUSH(arena, parts, range->start);
            VEC_PUSH(arena, parts, range->stop);
        }
    }
    IrList vars =
        ir_collect(arena, IR_MAKE(arena, .kind = IR_TUPLE, .items = ir_list_of(parts)), IR_VAR);
    IR_EACH (var, vars) {
        const Parameter *parameter = reading_parameter(&reading, var);
        if (parameter)
            needs[parameter - arguments->parameters].flags |= NEED_ASSUMED;
    }
}

void seed_parameters(const Outline *outline, Arguments *arguments,
                     const ArgumentsRequest *request) {
    IrClauses contract = request->contract;
    uint64_t seed = request->seed, limit = TRIAL_STEPS;
    if (request->trial_steps && request->trial_steps < limit)
        limit = request->trial_steps;
    Need *needs = needs_of_parameters(outline, arguments->function);
    note_contract(outline->arena, arguments, contract, needs);
    for (size_t i = 0; i < arguments->function->function.params.count; i++) {
        Parameter *parameter = &arguments->parameters[i];
        parameter->needs = needs[i].flags;
        if (request->leaves_zeros && parameter->needs && parameter->values.count > LARGEST_TABLE) {
            arguments->error = "a table is too large to seed in passing";
            return;
        }
    }
    fill_all(outline->arena, arguments, needs, false, request, 0);
    // Every attempt draws alike within the contract, so trials hide no fault that it allows.
    uint64_t *steps = &arguments->effort,
             drawn = stream_of(seed, arguments->function->function.params.count, 0);
    // A trial is of no use if it leaves nothing for a second.
    unsigned attempts = steps_to_copy(arguments) < limit ? MOST_ATTEMPTS : 0;
    for (unsigned attempt = 0; attempt < attempts && *steps < limit; attempt++) {
        Arena *scratch = arena_new(outline->arena);
        bool filled = fill_all(scratch, arguments, needs, true, request, attempt);
        bool kept = filled && contract_keep(scratch, arguments, contract, drawn, steps);
        bool rejected = kept ? is_rejected(scratch, arguments, limit, steps) : attempt > 0;
        arena_free(scratch);
        if (!rejected)
            return;
    }
    // Nothing helped, so the fault is shown on the most ordinary values.
    restore_scalars(outline, arguments);
    fill_all(outline->arena, arguments, needs, true, request, 0);
    contract_keep(outline->arena, arguments, contract, drawn, steps);
}
