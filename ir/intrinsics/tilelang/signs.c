// A search for values at which an index is reached and is not negative. If there are any, no
// simplifier can prove it negative, whatever rules it has.
#include "ir/equal.h"
#include "ir/intrinsics/tilelang/tilelang.h"
#include "ir/scalar.h"

enum { MOST_VISITS = 1 << 16, DEEPEST = 256, MOST_OPERANDS = 3, WIDEST_DRAW = 32 };

// What chooses the value of a counter, a parameter, a load or the like.
typedef struct {
    IrRef atom;
    uint64_t lot;
} SignDraw;

typedef struct {
    Arena *arena;
    IrRanges *ranges;
    const Map *definitions;
    VEC(SignDraw) draws;
    VEC(size_t) used; // by the demand at hand
    uint64_t state;
    int visits, depth;
    bool has_failed; // the demand at hand has no value
} SignSearch;

// Marsaglia's xorshift, so that a kernel always gets the same answer.
static uint64_t next_lot(SignSearch *search) {
    enum { FIRST = 13, SECOND = 7, THIRD = 17 };
    search->state ^= search->state << FIRST;
    search->state ^= search->state >> SECOND;
    return search->state ^= search->state << THIRD;
}

static uint64_t lot_of(SignSearch *search, IrRef atom) {
    size_t at = 0;
    while (at < search->draws.count && !ir_equal(search->arena, search->draws.items[at].atom, atom))
        at++;
    if (at == search->draws.count)
        VEC_PUSH(search->arena, search->draws, (SignDraw){atom, next_lot(search)});
    VEC_PUSH(search->arena, search->used, at);
    return search->draws.items[at].lot;
}

// Half of the draws are an end of the range.
static int64_t below(uint64_t lot, int64_t count) {
    return lot % 4 == 0 ? 0 : lot % 4 == 1 ? count - 1 : (int64_t)(lot / 4 % (uint64_t)count);
}

// Of any magnitude that 32 bits hold, and mostly not negative.
static int64_t free_value(SignSearch *search, IrRef atom) {
    uint64_t lot = lot_of(search, atom), rest = lot / 4 / WIDEST_DRAW;
    int64_t value = (int64_t)(rest % (1U << (lot / 4 % WIDEST_DRAW)));
    IrInterval range = ir_interval(search->ranges, atom);
    value = lot % 4 ? value : ~value;
    return value < range.low ? range.low : value > range.high ? range.high : value;
}

static int64_t value_of(SignSearch *search, IrRef expr);

static int64_t counter_value(SignSearch *search, IrRef loop) {
    int64_t min = value_of(search, loop->loop.min), extent = value_of(search, loop->loop.extent);
    int64_t value = 0;
    search->has_failed |=
        extent <= 0 ||
        __builtin_add_overflow(min, below(lot_of(search, loop->loop.var), extent), &value);
    return value;
}

static int64_t applied(SignSearch *search, IrRef expr, IrOp op, const IrRef *parts, size_t count) {
    IrScalar operands[MOST_OPERANDS] = {0}, result = {0};
    for (size_t i = 0; i < count; i++) {
        if (!is_integral(parts[i]->type) || ir_type_is_vector(parts[i]->type))
            return free_value(search, expr);
        operands[i].i = value_of(search, parts[i]);
    }
    IrEval outcome = expr->kind == IR_CAST
                         ? ir_scalar_cast(parts[0]->type, expr->type, operands[0], &result)
                         : ir_scalar_apply(op, parts[0]->type, operands, &result);
    if (outcome == IR_EVAL_UNSUPPORTED)
        return free_value(search, expr);
    search->has_failed |=
        outcome != IR_EVAL_OK && (outcome != IR_EVAL_WRAPPED || expr->type.code == IR_INT);
    return result.i;
}

static int64_t value_anew(SignSearch *search, IrRef expr) {
    int64_t constant = 0;
    IrRef definition = map_get(search->definitions, expr);
    IrList args = expr->kind == IR_CALL ? expr->call.args : (IrList){0};
    if (ir_as_int(expr, &constant))
        return constant;
    if (definition)
        return definition->kind == IR_FOR ? counter_value(search, definition)
                                          : value_of(search, definition->let.value);
    if (ir_is_call(expr, IR_OP_IF_THEN_ELSE) && args.count == 3)
        return value_of(search, args.items[value_of(search, args.items[0]) ? 1 : 2]);
    if (args.count && args.count <= MOST_OPERANDS)
        return applied(search, expr, expr->call.op, args.items, args.count);
    switch (expr->kind) {
    case IR_NOT: return !value_of(search, expr->operand);
    case IR_LET: return value_of(search, expr->let.body);
    case IR_CAST: return applied(search, expr, IR_OP_UNMODELLED, &expr->operand, 1);
    case IR_BINARY:
        return applied(search, expr, expr->binary.op, (IrRef[]){expr->binary.a, expr->binary.b}, 2);
    case IR_SELECT:
        return value_of(search, value_of(search, expr->branch.condition) ? expr->branch.then
                                                                         : expr->branch.otherwise);
    default: return free_value(search, expr);
    }
}

static int64_t value_of(SignSearch *search, IrRef expr) {
    search->has_failed |= ++search->visits > MOST_VISITS || search->depth > DEEPEST;
    search->depth++;
    int64_t value = search->has_failed ? 0 : value_anew(search, expr);
    search->depth--;
    return value;
}

// If it is not met, one of the values that it depends on is drawn again.
static bool meets(SignSearch *search, const TileDemand *demand) {
    search->used.count = 0;
    search->has_failed = false;
    int64_t value = value_of(search, demand->expr);
    if (!search->has_failed && value >= demand->low && value <= demand->high)
        return true;
    if (search->used.count) {
        size_t at = search->used.items[next_lot(search) % search->used.count];
        search->draws.items[at].lot = next_lot(search);
    } else {
        search->visits = MOST_VISITS;
    }
    return false;
}

bool tile_can_meet(IrRanges *ranges, const Map *definitions, const TileDemand *demands) {
    SignSearch search = {arena_new(ranges->arena), ranges, definitions, .state = UINT32_MAX};
    const TileDemand *unmet = demands;
    while (unmet && search.visits < MOST_VISITS)
        unmet = meets(&search, unmet) ? unmet->outer : demands;
    arena_free(search.arena);
    return !unmet;
}
