#include "analyzer/compare/search/gauge.h"

#include "ir/scalar_inline.h"

typedef struct {
    __int128 low, high;
} WideRange;

// Beyond every type, so that it ends as all of the result's.
static const WideRange UNBOUNDED = {-((__int128)1 << 100), (__int128)1 << 100};

static IrInterval all_of(IrType type) {
    return ir_type_interval(ir_type_element(type));
}

Gauge *gauge_fixed(Arena *arena, IrInterval value) {
    return arena_copy(arena, &(Gauge){GAUGE_FIXED, .value = value}, sizeof(Gauge));
}

Gauge *gauge_unknown(Arena *arena, IrType type) {
    return gauge_fixed(arena, all_of(type));
}

Gauge *gauge_counter(Arena *arena, const IrInterval *range, size_t depth) {
    Gauge gauge = {GAUGE_COUNTER, .counter = range, .depths = UINT64_C(1) << depth};
    return arena_copy(arena, &gauge, sizeof gauge);
}

Gauge *gauge_operation(Arena *arena, IrOp op, IrType type, IrType operand_type, Gauge *a, Gauge *b,
                       Gauge *c) {
    Gauge gauge = {GAUGE_OPERATION,
                   op,
                   ir_type_element(type),
                   ir_type_element(operand_type),
                   {a, b ? b : a, c ? c : a}};
    gauge.depths = a->depths | (b ? b->depths : 0) | (c ? c->depths : 0);
    return gauge.depths ? arena_copy(arena, &gauge, sizeof gauge)
                        : gauge_fixed(arena, gauge_value(&gauge, 1));
}

Gauge *gauge_binary(Arena *arena, IrOp op, Gauge *a, Gauge *b) {
    return gauge_operation(arena, op, IR_INT64, IR_INT64, a, b, NULL);
}

static WideRange hull(const __int128 *values, size_t count) {
    WideRange range = {values[0], values[0]};
    for (size_t i = 1; i < count; i++) {
        range.low = values[i] < range.low ? values[i] : range.low;
        range.high = values[i] > range.high ? values[i] : range.high;
    }
    return range;
}

static WideRange product(IrInterval a, IrInterval b) {
    __int128 low = a.low, high = a.high;
    return hull((__int128[]){low * b.low, low * b.high, high * b.low, high * b.high}, 4);
}

static WideRange divided(IrOp op, IrInterval a, IrInterval b) {
    if (b.low <= 0)
        return UNBOUNDED;
    bool floors = op == IR_OP_FLOORDIV || op == IR_OP_FLOORMOD;
    IrOp divide = floors ? IR_OP_FLOORDIV : IR_OP_DIV;
    WideRange quotient = hull((__int128[]){ir_scalar_divide(divide, a.low, b.low),
                                           ir_scalar_divide(divide, a.low, b.high),
                                           ir_scalar_divide(divide, a.high, b.low),
                                           ir_scalar_divide(divide, a.high, b.high)},
                              4);
    if (op == divide)
        return quotient;
    if (is_point(b) && quotient.low == quotient.high)
        return (WideRange){a.low - quotient.low * b.low, a.high - quotient.low * b.low};
    return (WideRange){floors || a.low >= 0 ? 0 : 1 - b.high, b.high - 1};
}

static WideRange compared(IrOp op, IrInterval a, IrInterval b) {
    bool cases[] = {a.low < b.high, a.low <= b.high && b.low <= a.high, a.high > b.low};
    WideRange truth = {1, 0};
    for (int i = 0; i < 3; i++) {
        if (cases[i] && ir_scalar_order(op, i == 0, i == 1, i == 2))
            truth.high = 1;
        else if (cases[i])
            truth.low = 0;
    }
    return truth;
}

static WideRange of_bits(IrOp op, IrInterval a, IrInterval b, unsigned bits) {
    bool shifts = op == IR_OP_SHIFT_LEFT || op == IR_OP_SHIFT_RIGHT;
    if (shifts && is_point(b) && b.low >= 0 && b.low < bits && b.low < 62) {
        IrInterval power = {INT64_C(1) << b.low, INT64_C(1) << b.low};
        return op == IR_OP_SHIFT_LEFT ? product(a, power) : divided(IR_OP_FLOORDIV, a, power);
    }
    if (shifts || a.low < 0 || b.low < 0)
        return UNBOUNDED;
    if (op == IR_OP_BITWISE_AND && is_point(b) && b.low < INT64_MAX && !(b.low & (b.low + 1)))
        return divided(IR_OP_FLOORMOD, a, (IrInterval){b.low + 1, b.low + 1});
    if (op == IR_OP_BITWISE_AND)
        return (WideRange){0, a.high < b.high ? a.high : b.high};
    return (WideRange){0, (__int128)a.high + b.high};
}

static WideRange applied(const Gauge *gauge, IrInterval a, IrInterval b) {
    switch (gauge->op) {
    case IR_OP_LIKELY: return (WideRange){a.low, a.high};
    case IR_OP_ADD: return (WideRange){(__int128)a.low + b.low, (__int128)a.high + b.high};
    case IR_OP_SUB: return (WideRange){(__int128)a.low - b.high, (__int128)a.high - b.low};
    case IR_OP_MUL: return product(a, b);
    case IR_OP_DIV ... IR_OP_FLOORMOD: return divided(gauge->op, a, b);
    case IR_OP_MIN:
    case IR_OP_AND:
        return (WideRange){a.low < b.low ? a.low : b.low, a.high < b.high ? a.high : b.high};
    case IR_OP_MAX:
    case IR_OP_OR:
        return (WideRange){a.low > b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
    case IR_OP_EQ ... IR_OP_GE: return compared(gauge->op, a, b);
    case IR_OP_BITWISE_AND ... IR_OP_SHIFT_RIGHT:
        if (is_point(a) && is_point(b) && gauge->op <= IR_OP_BITWISE_XOR) {
            IrScalar exact;
            ir_scalar_apply(gauge->op, gauge->type, (IrScalar[]){{.i = a.low}, {.i = b.low}},
                            &exact);
            return (WideRange){exact.i, exact.i};
        }
        return of_bits(gauge->op, a, b, gauge->type.bits);
    default: return UNBOUNDED;
    }
}

static IrInterval chosen(Gauge *gauge, IrInterval test, uint64_t moment) {
    IrInterval value = gauge_value(gauge->operands[test.high || test.low ? 1 : 2], moment);
    if (is_point(test))
        return value;
    return intervals_joined(value, gauge_value(gauge->operands[2], moment));
}

// What wraps may be anything, and so may what is made of a uint64 past the greatest int64.
static IrInterval operated(Gauge *gauge, uint64_t moment) {
    IrInterval a = gauge_value(gauge->operands[0], moment), all = all_of(gauge->type);
    if (gauge->op == IR_OP_IF_THEN_ELSE)
        return chosen(gauge, a, moment);
    IrInterval b = gauge_value(gauge->operands[1], moment);
    if (gauge->operand_type.code == IR_UINT && (a.low < 0 || b.low < 0))
        return all;
    WideRange range = applied(gauge, a, b);
    if (range.low < all.low || range.high > all.high ||
        (gauge->type.code == IR_UINT && range.low < 0))
        return all;
    return (IrInterval){(int64_t)range.low, (int64_t)range.high};
}

IrInterval gauge_value(Gauge *gauge, uint64_t moment) {
    if (gauge->kind == GAUGE_COUNTER)
        return *gauge->counter;
    if (gauge->kind == GAUGE_OPERATION && gauge->moment != moment) {
        gauge->value = operated(gauge, moment);
        gauge->moment = moment;
    }
    return gauge->value;
}
