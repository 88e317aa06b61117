// Integers that floats compute, as in a resize. Back ends fuse products into sums, divide
// approximately and print literals with seven digits, so each result is tried a little off.
#include "analyzer/check/facts/walk.h"
#include "analyzer/prove/enumerate.h"

#include <math.h>
#include <stdlib.h>

static const double RELATIVE_ERROR = 0x1p-20;
static const double PRINTING_ERROR = 5e-7; // of seven digits, which leaves room for a rounding

static Term float_constant(Walk *w, IrType type, double value) {
    return term_constant(w->terms,
                         symbol_from_scalar(type, (IrScalar){.f = ir_scalar_round(type, value)}));
}

// CUDA prints a float64 with 15 decimals, and every digit of the others.
static double as_printed(const Walk *w, IrRef literal) {
    IrTarget target = ir_target(w->place.function);
    bool is_cuda = target == IR_TARGET_CUDA || target == IR_TARGET_NONE;
    if (!prints_source(w) || (is_cuda && literal->type.bits < 64))
        return literal->float_value;
    return strtod(arena_format(w->arena, is_cuda ? "%.15f" : "%e", literal->float_value), NULL);
}

Term literal_value(Walk *w, IrRef literal, bool is_in_arithmetic) {
    double value = literal->float_value, printed = as_printed(w, literal);
    Term exact = float_constant(w, literal->type, value),
         other = float_constant(w, literal->type, printed);
    if (other == exact ||
        (is_in_arithmetic && fabs(printed - value) <= fabs(value) * PRINTING_ERROR))
        return exact;
    return term_choice(
        w->terms,
        facts_disagreement(w->facts, "this back end does not print all digits of a literal"), other,
        exact);
}

static double magnitude(IrType type, Wide value) {
    return fabs(symbol_to_scalar(type, value).f);
}

// What the error of an operation is relative to; 0 if it is exact on every back end.
static double error_scale(Symbol symbol, const Wide *operands, Wide result) {
    switch (symbol.kind == SYMBOL_CAST ? IR_OP_MIN : (IrOp)symbol.detail) {
    case IR_OP_MIN:
    case IR_OP_MAX:
    case IR_OP_FLOOR:
    case IR_OP_CEIL:
    case IR_OP_TRUNC:
    case IR_OP_ROUND:
    case IR_OP_NEARBYINT: return 0;
    case IR_OP_ADD:
    case IR_OP_SUB:
        return magnitude(symbol.operand, operands[0]) + magnitude(symbol.operand, operands[1]);
    default: return magnitude(symbol.result, result);
    }
}

// Some back ends compute the types below 32 bits in float32, and some don't.
static bool interpret_off(Term application, const Wide *operands, Wide *value, double direction) {
    Symbol symbol = symbol_of(application);
    if (!symbol_evaluate(symbol, operands, application->count, value))
        return false;
    if (!ir_type_is_float(symbol.result))
        return true;
    double off = symbol_to_scalar(symbol.result, *value).f +
                 direction * RELATIVE_ERROR * error_scale(symbol, operands, *value);
    *value =
        symbol_from_scalar(symbol.result, (IrScalar){.f = ir_scalar_round(symbol.result, off)});
    return symbol.result.bits >= 32;
}

static bool interpret_low(Term application, const Wide *operands, Wide *value) {
    return interpret_off(application, operands, value, -1);
}

static bool interpret_high(Term application, const Wide *operands, Wide *value) {
    return interpret_off(application, operands, value, 1);
}

// Empty if the cases can't be tried.
static Interval tried_range(Walk *w, Term term) {
    const Interpreter interpreters[] = {interpret_low, interpret_high};
    Interval range = {WIDE_INFINITY, -WIDE_INFINITY};
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        const Values *values = enumerate(
            w->facts->prover, (Enumeration){term, w->terms->one, .interpret = interpreters[i]});
        if (!values->count)
            return (Interval){1, 0};
        range.lo = wide_min(range.lo, values->items[0]);
        range.hi = wide_max(range.hi, values->items[values->count - 1]);
    }
    return range;
}

// Where `moved` is 1 and the other variables are 0.
static Wide value_at(Walk *w, Term cast, TermVec vars, Term moved) {
    VEC_EACH (var, vars)
        cast = term_substitute(w->terms, cast, *var, term_constant(w->terms, *var == moved));
    return tried_range(w, cast).lo;
}

// The linear function that agrees with it at the origin and one step along each variable.
static Term linear_guess(Walk *w, Term cast) {
    TermVec vars = term_variables(w->terms, cast);
    Wide start = value_at(w, cast, vars, NULL);
    Term line = term_constant(w->terms, start);
    VEC_EACH (var, vars)
        line = term_combine(w->terms, line, 1, *var, value_at(w, cast, vars, *var) - start);
    return line;
}

// A resize by a whole factor has an exact index, and any other has a range.
static Term try_cases(Walk *w, Term cast) {
    Interval range = tried_range(w, cast);
    if (range.lo > range.hi)
        return cast;
    Term line = linear_guess(w, cast);
    if (interval_within(line->range, range)) {
        Interval off = tried_range(w, term_sub(w->terms, cast, line));
        if (off.lo == 0 && off.hi == 0)
            return line;
    }
    return term_apply(w->terms, cast->constant, NULL, ORIGIN_OPAQUE, range, cast->args,
                      cast->count);
}

Term with_tried_range(Walk *w, Term cast) {
    if (cast->kind != TERM_APPLY || cast->origins != (ORIGIN_LOOP | ORIGIN_OPAQUE))
        return cast;
    Term narrowed = map_get(&w->tried, cast);
    if (!narrowed) {
        narrowed = try_cases(w, cast);
        map_put(w->arena, &w->tried, cast, narrowed);
    }
    return narrowed;
}
