// The bounds that a contract's linear comparisons leave to each seeded element.
#include "analyzer/exec/arguments/contract/keeper.h"

#include <math.h>

// A round runs through the limits both ways, which settles a table that ascends.
enum { ROUNDS = 4, MOST_LIMITS = 1 << 18 };

typedef struct {
    Leeway *leeway;
    double factor;
    bool whole;
} LimitPart;

// Σ factor * element <= most
typedef struct {
    const LimitPart *parts;
    size_t count;
    double most;
} Limit;

typedef struct {
    Keeper *keeper;
    VEC(Limit) limits; // of several elements
    bool binding;      // no seeded value decides whether the case is asked for
    bool has_room;
} Narrowing;

Leeway *leeway_of(Keeper *keeper, InputElement element) {
    Leeway *leeways = map_get(&keeper->leeways, element.parameter);
    if (!leeways) {
        size_t count = element.parameter->values.count;
        leeways = ARENA_ARRAY(keeper->reading.arena, Leeway, count);
        for (size_t i = 0; i < count; i++)
            leeways[i] = (Leeway){-INFINITY, INFINITY};
        map_put(keeper->reading.arena, &keeper->leeways, element.parameter, leeways);
    }
    return &leeways[element.position];
}

static void narrow(Narrowing *narrowing, const Limit *limit) {
    const LimitPart *end = limit->parts + limit->count;
    for (const LimitPart *part = limit->parts; part < end; part++) {
        double room = limit->most;
        for (const LimitPart *other = limit->parts; other < end; other++) {
            if (other != part)
                room -=
                    other->factor * (other->factor > 0 ? other->leeway->low : other->leeway->high);
        }
        Leeway *leeway = part->leeway;
        double bound = room / part->factor;
        if (part->factor > 0)
            leeway->high = fmin(leeway->high, part->whole ? floor(bound) : bound);
        else
            leeway->low = fmax(leeway->low, part->whole ? ceil(bound) : bound);
        narrowing->has_room &= leeway->low <= leeway->high;
    }
}

// That sign * gap + margin <= 0.
static void add_limit(Narrowing *narrowing, const Gap *gap, double sign, double margin) {
    Arena *arena = narrowing->keeper->reading.arena;
    LimitPart parts[MOST_SLOPES];
    Limit limit = {parts, .most = -sign * gap->gap - margin};
    for (size_t i = 0; i < gap->count; i++) {
        InputElement element = gap->slopes[i].element;
        double factor = sign * gap->slopes[i].slope;
        limit.most += factor * element_value(element);
        if (factor != 0)
            parts[limit.count++] = (LimitPart){leeway_of(narrowing->keeper, element), factor,
                                               !ir_type_is_float(element.parameter->values.type)};
    }
    narrow(narrowing, &limit);
    if (limit.count == 2 && parts[0].factor == -parts[1].factor) {
        const LimitPart *small = &parts[parts[0].factor < 0], *large = &parts[parts[0].factor > 0];
        small->leeway->ascends |= small->leeway + 1 == large->leeway;
    }
    if (limit.count > 1 && narrowing->limits.count < MOST_LIMITS) {
        limit.parts = arena_copy(arena, parts, limit.count * sizeof *parts);
        VEC_PUSH(arena, narrowing->limits, limit);
    }
}

static void learn(Narrowing *narrowing, IrRef condition) {
    if (condition->kind == IR_BINARY && condition->binary.op == IR_OP_AND) {
        learn(narrowing, condition->binary.a);
        learn(narrowing, condition->binary.b);
        return;
    }
    Gap gap = gap_of(&narrowing->keeper->reading, condition, true);
    bool sets_apart = gap.linear && gap.op == IR_OP_NE && gap.count == 2 &&
                      gap.slopes[0].element.parameter == gap.slopes[1].element.parameter;
    for (size_t i = 0; i < gap.count; i++)
        leeway_of(narrowing->keeper, gap.slopes[i].element)->distinct |= sets_apart;
    if (!gap.linear || !narrowing->binding)
        return;
    if (gap.op == IR_OP_LT || gap.op == IR_OP_LE || gap.op == IR_OP_EQ)
        add_limit(narrowing, &gap, 1, gap.op == IR_OP_LT ? gap.unit : 0);
    if (gap.op == IR_OP_GT || gap.op == IR_OP_GE || gap.op == IR_OP_EQ)
        add_limit(narrowing, &gap, -1, gap.op == IR_OP_GT ? gap.unit : 0);
}

static bool is_seeded(const InputReading *reading, IrRef expression) {
    return gap_of(reading, expression, true).count;
}

static bool learn_case(const IrClause *clause, void *context) {
    Narrowing *narrowing = context;
    const InputReading *reading = &narrowing->keeper->reading;
    narrowing->binding = !clause->filter || !is_seeded(reading, clause->filter);
    if (clause->filter && narrowing->binding && !reading_is(reading, clause->filter, true))
        return true;
    learn(narrowing, clause->condition);
    return true;
}

static bool has_seeded_range(const InputReading *reading, const IrClause *clause) {
    VEC_EACH (range, clause->ranges) {
        if (is_seeded(reading, range->start) || is_seeded(reading, range->stop))
            return true;
    }
    return false;
}

// A range that reads a table at an outer counter shows that only once the counter has a value.
static bool learn_fixed_case(const IrClause *clause, void *context) {
    const Narrowing *narrowing = context;
    return !has_seeded_range(&narrowing->keeper->reading, clause) && learn_case(clause, context);
}

bool leeways_find(Keeper *keeper) {
    Narrowing narrowing = {keeper, .has_room = true};
    VEC_EACH (clause, keeper->contract)
        reading_each_case(&keeper->reading, clause, learn_fixed_case, &narrowing);
    size_t count = narrowing.limits.count;
    for (size_t turn = 0; turn < 2 * count * ROUNDS && narrowing.has_room; turn++) {
        size_t at = turn % (2 * count);
        narrow(&narrowing, &narrowing.limits.items[at < count ? at : 2 * count - 1 - at]);
    }
    return narrowing.has_room;
}
