// Integer expressions that TVM's own analysis takes for something else.
//
// It bounds a cast or a left shift as if nothing wrapped or was rounded. With those bounds it
// decides comparisons, removes clamps, and lowers a floor division to one that truncates.
//
// It also takes arithmetic on floats that were cast from integers for arithmetic on integers.
//
// LLVM forwards a store to a load, and then takes the arithmetic that was stored to have fitted.
#include "analyzer/check/facts/walk.h"
#include "analyzer/prove/comparisons.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/support/wide.h"
#include "ir/walk.h"

// The value that TVM takes a term to have, and when that is right.
typedef struct {
    Term value, is_right;
} Belief;

static Belief belief_in(const Walk *w, Term term) {
    const Belief *belief = map_get(&w->beliefs, term);
    return belief ? *belief : (Belief){term, w->terms->one};
}

static Term believed(Walk *w, Term term, Belief belief) {
    if (belief.is_right != w->terms->one && belief.value != term && !term_is_constant(term))
        map_put(w->arena, &w->beliefs, term, arena_copy(w->arena, &belief, sizeof belief));
    return term;
}

// The integers that the type holds without a gap.
static Interval exact_range(IrType type) {
    enum { OF_DOUBLE = 53, OF_FLOAT = 24, OF_OTHERS = 1 };
    if (is_integral(type))
        return interval_of_type(type);
    Wide most = (Wide)1 << (type.bits == 64 ? OF_DOUBLE : type.bits == 32 ? OF_FLOAT : OF_OTHERS);
    return (Interval){-most, most};
}

static Belief within(Walk *w, Belief belief, IrType type) {
    Term fits = term_in(w->terms, belief.value, exact_range(ir_type_element(type)));
    return (Belief){belief.value, term_and(w->terms, belief.is_right, fits)};
}

// What TVM holds of a float. It knows nothing of a literal, a load or a call.
typedef struct {
    bool is_bounded, is_quotient; // and then bounded as if that were truncated
    bool may_be_negative;
    bool has_step; // a common factor of the differences between its values
    bool is_wrong;
} FloatBelief;

static bool has_step(Term integer) {
    Wide step = 0;
    for (size_t i = 0; i < term_parts(integer); i++)
        step = wide_gcd(step, term_factor(integer, i));
    return step != 1;
}

static FloatBelief float_belief(Walk *w, Term value, unsigned depth) {
    enum { DEEPEST = 8 };
    if (value->kind != TERM_APPLY && value->kind != TERM_CHOICE)
        return (FloatBelief){0};
    if (depth == DEEPEST)
        return (FloatBelief){.is_wrong = true};
    Symbol symbol =
        value->kind == TERM_APPLY ? symbol_of(value) : (Symbol){SYMBOL_OPERATION, IR_OP_MIN};
    if (symbol.kind == SYMBOL_CAST && is_integral(symbol.operand))
        return (FloatBelief){true, .may_be_negative = value->args[0]->range.lo < 0,
                             .has_step = has_step(settle(w, value->args[0], false))};
    if (symbol.kind == SYMBOL_CAST)
        return float_belief(w, value->args[0], depth + 1);
    IrOp op = (IrOp)symbol.detail;
    bool chooses = op == IR_OP_MIN || op == IR_OP_MAX;
    if (symbol.kind != SYMBOL_OPERATION ||
        !(chooses || op == IR_OP_ADD || op == IR_OP_SUB || op == IR_OP_MUL || op == IR_OP_DIV))
        return (FloatBelief){0};
    FloatBelief a = float_belief(w, value->args[value->count - 2], depth + 1),
                b = float_belief(w, value->args[value->count - 1], depth + 1);
    bool is_bounded = a.is_bounded && b.is_bounded, has_quotient = a.is_quotient || b.is_quotient;
    bool scales = op == IR_OP_MUL && (a.has_step || b.has_step);
    // It divides the ends of intervals, of which a literal's are infinite.
    bool misdivides = op == IR_OP_DIV && a.is_bounded && (!b.is_bounded || b.may_be_negative);
    return (FloatBelief){is_bounded, is_bounded && (op == IR_OP_DIV || has_quotient),
                         a.may_be_negative || b.may_be_negative || op == IR_OP_SUB,
                         scales || (op != IR_OP_DIV && a.has_step && b.has_step),
                         a.is_wrong || b.is_wrong || misdivides ||
                             (is_bounded ? has_quotient && !chooses : scales)};
}

// TVM takes it to lie from 0 to 63, as that of an integer does.
static bool is_log_of_any_float(IrRef expr) {
    IrRef log =
        ir_is_call(expr, IR_OP_CEIL) && expr->call.args.count ? expr->call.args.items[0] : NULL;
    IrRef number =
        log && ir_is_call(log, IR_OP_LOG2) && log->call.args.count ? log->call.args.items[0] : NULL;
    return number && number->kind != IR_FLOAT_IMM &&
           !(number->kind == IR_CAST && is_integral(number->operand->type));
}

// Whatever TVM makes of an operation, it is the same wherever the operands are.
static Term some_function_of(Walk *w, IrType type, Term a, Term b) {
    Symbol symbol = {SYMBOL_UNKNOWN, ++w->symbol_count, .result = type};
    return symbol_apply(w->terms, symbol, NULL, ORIGIN_OPAQUE, (Term[]){a, b}, 2);
}

static Term misbounded(Walk *w, Term term, IrType type) {
    return believed(w, term, (Belief){unknown_value(w, type), w->terms->zero});
}

bool is_surely_misbounded(const Walk *w, Term term) {
    return belief_in(w, term).is_right == w->terms->zero;
}

// It gives 32 bits to an int64 that it takes to fit them.
static Term narrowed_by_belief(Walk *w, IrType type, Term real) {
    if (type.bits < 64 || type.code != IR_INT || w->expansion || w->formulas ||
        ir_is_lowered(w->place.function) ||
        interval_within(real->range, interval_of_type(IR_INT32)))
        return real;
    Term narrows =
        facts_disagreement(w->facts, "TVM may take this int64 to fit 32 bits, and narrow it");
    return term_choice(w->terms, narrows, some_function_of(w, type, real, real), real);
}

Term believed_cast(Walk *w, IrRef cast, Term operand, Term result) {
    if (cast->operand->type.code == IR_UINT && map_get(&w->beliefs, operand) &&
        !ranges_prove(w->facts->prover, facts_at(w->facts, &w->place),
                      settle(w, belief_in(w, operand).is_right, false)))
        result = narrowed_by_belief(w, cast->type, result);
    if (ir_type_is_float(cast->operand->type) && is_integral(cast->type) &&
        (float_belief(w, operand, 0).is_wrong || is_log_of_any_float(cast->operand)))
        misbounded(w, result, cast->type);
    else if (cast->type.code == IR_BOOL && is_integral(cast->operand->type))
        believed(w, result,
                 (Belief){term_lt(w->terms, w->terms->zero, operand),
                          term_le(w->terms, w->terms->zero, operand)});
    else if (result != operand && cast->type.code != IR_BOOL && cast->type.code != IR_HANDLE &&
             (is_integral(cast->operand->type) || map_get(&w->beliefs, operand)))
        believed(w, result, within(w, belief_in(w, operand), cast->type));
    return result;
}

bool may_have_overflowed(Walk *w, Term value) {
    TermSet parts = {0};
    if (value->origins & ORIGIN_UNSETTLED)
        term_gather(w->arena, &parts, value);
    VEC_EACH (part, parts.list) {
        Symbol symbol = (*part)->kind == TERM_APPLY ? symbol_of(*part) : (Symbol){SYMBOL_UNKNOWN};
        if (symbol.kind == SYMBOL_MACHINE && !symbol.detail &&
            !interval_within(bounds_here(w, term_exact(w->terms, *part)),
                             interval_of_type(symbol.result)))
            return true;
    }
    return is_surely_misbounded(w, value);
}

void note_stored_integer(Walk *w, const Access *store, IrType type, Term value) {
    Storage *storage = store->storage;
    if (!value || !is_integral(type) || !may_have_overflowed(w, value))
        return;
    Interval bits = {store->address->range.lo, store->address->range.hi + store->width};
    if (storage->overflowed.lo < storage->overflowed.hi)
        bits = (Interval){wide_min(bits.lo, storage->overflowed.lo),
                          wide_max(bits.hi, storage->overflowed.hi)};
    storage->overflowed = bits;
}

void note_loaded_integer(Walk *w, const Access *load, IrType type, Term value) {
    Interval stored = load->storage->overflowed, start = load->address->range;
    if (stored.lo < stored.hi && start.lo < stored.hi && stored.lo < start.hi + load->width &&
        !load->forwarded && is_integral(type))
        misbounded(w, value, type);
}

// NULL where TVM knows no more of the result than its type.
static Term exact_result(Terms *terms, IrOp op, IrType type, Term a, Term b) {
    switch (op) {
    case IR_OP_ADD: return term_add(terms, a, b);
    case IR_OP_SUB: return term_sub(terms, a, b);
    case IR_OP_MUL: return term_mul(terms, a, b);
    case IR_OP_MIN: return term_min(terms, a, b);
    case IR_OP_MAX: return term_max(terms, a, b);
    case IR_OP_DIV: return term_trunc_div(terms, a, b);
    case IR_OP_MOD: return term_trunc_mod(terms, a, b);
    case IR_OP_FLOORDIV: return term_div(terms, a, b);
    case IR_OP_FLOORMOD: return term_mod(terms, a, b);
    case IR_OP_BITWISE_AND: return term_bitwise(terms, TERM_BIT_AND, a, b);
    case IR_OP_SHIFT_LEFT:
    case IR_OP_SHIFT_RIGHT:
        return interval_within(b->range, (Interval){0, (Wide)type.bits - 1})
                   ? term_shift(terms, a, b, op == IR_OP_SHIFT_LEFT, type.bits)
                   : NULL;
    default: return NULL;
    }
}

typedef struct {
    IrOp op;
    IrType type;     // of the operands
    Term a, b, real; // the operands and the result
    Term x, y;       // the operands as TVM takes them, and
    Term known;      // all that it may know
} Misread;

static Term folded_division(Walk *w, const Misread *m) {
    Terms *terms = w->terms;
    Prover *prover = w->facts->prover;
    Interval result =
        ranges_bounds(prover, m->known, exact_result(terms, m->op, m->type, m->x, m->y));
    if (result.lo == result.hi)
        return term_constant(terms, result.lo);
    Interval quotient = ranges_bounds(prover, m->known, term_div(terms, m->x, m->y));
    return (m->op == IR_OP_MOD || m->op == IR_OP_FLOORMOD) && quotient.lo == quotient.hi
               ? term_combine(terms, m->a, 1, m->b, -quotient.lo)
               : m->real;
}

// That an operand has a sign which TVM has ruled out. A shift or a mask is right for either sign.
static Term has_other_sign(Walk *w, const Misread *m) {
    Terms *terms = w->terms;
    Prover *prover = w->facts->prover;
    bool floors = m->op == IR_OP_FLOORDIV || m->op == IR_OP_FLOORMOD;
    if (floors ? term_is_constant(m->b) && wide_is_power_of_two(m->b->constant)
               : ir_is_lowered(w->place.function))
        return terms->zero;
    Term differs = terms->zero;
    Wide least = bounds_here(w, m->x).lo;
    if (least > interval_of_type(m->type).lo)
        differs = term_lt(terms, m->a, term_constant(terms, wide_min(least, 0)));
    if (m->y != m->b && ranges_bounds(prover, m->known, m->y).lo >= 0)
        differs = term_or(terms, differs, term_lt(terms, m->b, terms->zero));
    return differs;
}

static Term rewritten_division(Walk *w, const Misread *m) {
    Term differs = has_other_sign(w, m), folded = folded_division(w, m);
    return differs == w->terms->zero
               ? folded
               : term_choice(w->terms, differs, unknown_value(w, m->type), folded);
}

// What is left of a comparison, a clamp or a division once TVM has used its bounds.
static Term rewritten(Walk *w, const Misread *m) {
    Terms *terms = w->terms;
    Prover *prover = w->facts->prover;
    if (m->op <= IR_OP_FLOORMOD)
        return rewritten_division(w, m);
    if (m->op == IR_OP_MIN || m->op == IR_OP_MAX) {
        if (ranges_prove(prover, m->known, term_le(terms, m->x, m->y)))
            return m->op == IR_OP_MIN ? m->a : m->b;
        if (ranges_prove(prover, m->known, term_le(terms, m->y, m->x)))
            return m->op == IR_OP_MIN ? m->b : m->a;
        return m->real;
    }
    Term holds = term_compare(terms, m->op, m->x, m->y);
    if (ranges_prove(prover, m->known, holds))
        return terms->one;
    return ranges_prove(prover, m->known, term_not(terms, holds)) ? terms->zero : m->real;
}

static Term either_reading(Walk *w, Misread m, Term is_right) {
    Terms *terms = w->terms;
    Term facts = facts_at(w->facts, &w->place);
    is_right = settle(w, is_right, false);
    if (ranges_prove(w->facts->prover, facts, is_right))
        return m.real;
    m.known = term_and(terms, facts, is_right);
    m.x = settle(w, m.x, false);
    m.y = settle(w, m.y, false);
    Term other = m.known == terms->zero
                     ? some_function_of(w, m.op >= IR_OP_EQ ? IR_BOOL_TYPE : m.type, m.a, m.b)
                     : rewritten(w, &m);
    if (other == m.real || (settle(w, m.a, false) == m.x && settle(w, m.b, false) == m.y))
        return m.real;
    Term trusts = facts_disagreement(
        w->facts, "TVM may bound a cast, a shift or a stored sum as if it did not wrap or round");
    return term_choice(terms, trusts, other, m.real);
}

static IrWalk stop_at_difference(IrRef node, void *context) {
    (void)context;
    bool subtracts = node->kind == IR_BINARY && node->binary.op == IR_OP_SUB &&
                     node->binary.a->kind != IR_INT_IMM && node->binary.b->kind != IR_INT_IMM;
    return subtracts ? IR_WALK_STOP : node->kind == IR_LOAD ? IR_WALK_PRUNE : IR_WALK_INTO;
}

// It shifts by the ends of the count's interval, even where they are no legal counts. It knows no
// relations between variables.
static bool has_misbounded_count(Walk *w, IrRef expr, Term count) {
    bool shifts = ir_is_call(expr, IR_OP_SHIFT_LEFT) || ir_is_call(expr, IR_OP_SHIFT_RIGHT);
    return shifts && !w->expansion && !w->formulas && !term_is_constant(count) &&
           (!interval_within(settle(w, count, false)->range, (Interval){0, 63}) ||
            !ir_walk(w->arena, expr->call.args.items[1], stop_at_difference, NULL));
}

Term misbounded_value(Walk *w, IrRef expr, IrOp op, IrType type, const Term *operands, Term real) {
    Terms *terms = w->terms;
    Belief a = belief_in(w, operands[0]), b = belief_in(w, operands[1]);
    Belief belief = {NULL, term_and(terms, a.is_right, b.is_right)};
    if (has_misbounded_count(w, expr, operands[1]))
        return misbounded(w, real, type);
    if (belief.is_right == terms->one && op != IR_OP_SHIFT_LEFT)
        return real;
    if (belief.is_right == terms->zero && op <= IR_OP_MUL)
        real = narrowed_by_belief(w, type, real);
    if (op >= IR_OP_DIV && op <= IR_OP_GE)
        real =
            either_reading(w, (Misread){op, type, operands[0], operands[1], real, a.value, b.value},
                           belief.is_right);
    belief.value = exact_result(terms, op, type, a.value, b.value);
    bool confines = op == IR_OP_MOD || op == IR_OP_FLOORMOD || op == IR_OP_BITWISE_AND;
    if (!belief.value || (confines && interval_within(real->range, belief.value->range)))
        return real;
    if (op != IR_OP_SHIFT_LEFT)
        return believed(w, real, belief);
    return a.value->range.lo < 0 && belief.is_right == terms->one && bounds_here(w, a.value).lo < 0
               ? real
               : believed(w, real, within(w, belief, type));
}

Term believed_choice(Walk *w, Term condition, Term first, Term second) {
    Terms *terms = w->terms;
    Term real = term_choice(terms, condition, first, second);
    Belief a = belief_in(w, first), b = belief_in(w, second);
    Term is_right = term_and(terms, a.is_right, b.is_right);
    return is_right == terms->one
               ? real
               : believed(w, real,
                          (Belief){term_choice(terms, condition, a.value, b.value), is_right});
}

// The simplifier divides only the base of a ramp, which is right where all lanes have one sign.
Term truncated_lanes(Walk *w, IrRef division, Term dividend, Term real) {
    if (dividend->range.lo >= 0 || ir_is_lowered(w->place.function) || !becomes_vector(w, division))
        return real;
    dividend = settle(w, dividend, false);
    Interval bounds = bounds_here(w, dividend);
    if (bounds.lo >= 0 || bounds.hi <= 0)
        return real;
    Term trusts = facts_disagreement(
        w->facts, "TVM may round all lanes of this division as it does the first");
    return term_choice(w->terms, trusts, unknown_value(w, division->type), real);
}
