// Operators and casts on machine values.
#include "analyzer/check/facts/decided.h"
#include "analyzer/check/facts/walk.h"
#include "analyzer/prove/comparisons.h"
#include "ir/gpu_scalar.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

enum { MOST_OPERANDS = 3, NARROWEST_UNDEFINED = 32 };

Term machine_value(Walk *w, IrRef node, Term exact, bool wraps) {
    IrType type = ir_type_element(node->type);
    Interval range = interval_of_type(type);
    doubt_webgpu_integer(w, node, exact);
    if (interval_within(exact->range, range))
        return exact;
    if (type.bits < NARROWEST_UNDEFINED || (wraps && term_is_constant(exact)))
        return term_wrap(w->terms, exact, range);
    Term value = symbol_apply(w->terms, (Symbol){SYMBOL_MACHINE, wraps, .result = type}, NULL,
                              ORIGIN_UNSETTLED, &exact, 1);
    Site site = site_of(w, node);
    map_put(w->arena, &w->arithmetic, value, arena_copy(w->arena, &site, sizeof site));
    return value;
}

bool is_exact_as(Walk *w, IrRef node, Term value) {
    value = settle(w, value, false);
    return settle(w, machine_value(w, node, value, true), false) == value;
}

// LLVM wraps arithmetic on fewer than 32 bits, and C computes it as int until it is stored or cast.
typedef struct {
    Term exact, wrapped;
} Promoted;

static Term unwrapped(const Walk *w, Term value) {
    const Promoted *promoted = map_get(&w->promoted, value);
    return promoted ? promoted->exact : value;
}

Term narrowed_value(const Walk *w, Term value) {
    const Promoted *promoted = map_get(&w->promoted, value);
    return promoted ? promoted->wrapped : value;
}

static Term promoted_value(Walk *w, Term promotes, Promoted promoted) {
    Term either = term_choice(w->terms, promotes, promoted.exact, promoted.wrapped);
    map_put(w->arena, &w->promoted, either, arena_copy(w->arena, &promoted, sizeof promoted));
    return either;
}

Term named_value(Walk *w, Term value) {
    Term narrowed = narrowed_value(w, value);
    if (narrowed == value)
        return value;
    Term inlined = facts_disagreement(
        w->facts, "C wraps a narrow integer where it is bound, unless TVM has inlined it");
    return term_choice(w->terms, inlined, value, narrowed);
}

// Wrapping the operands first would make no difference to the low bits of `exact`.
static Term ring_value(Walk *w, IrRef expr, Term exact, bool wraps) {
    Term wrapped = machine_value(w, expr, exact, wraps);
    if (wrapped == exact || !ir_may_promote(w->place.function, expr->type))
        return wrapped;
    if (expr->type.code == IR_BOOL) // which a store in C does not wrap either
        wrapped = term_choice(w->terms, w->promotes, term_truth(w->terms, exact), wrapped);
    return promoted_value(w, w->promotes, (Promoted){exact, wrapped});
}

// Folded if it can be, and otherwise a function that the prover knows nothing about.
static Term uninterpreted(Walk *w, Symbol symbol, const Term *args, size_t count) {
    Wide operands[MOST_OPERANDS] = {0}, result = 0;
    bool constant = true;
    for (size_t i = 0; i < count; i++) {
        constant &= term_is_constant(args[i]);
        operands[i] = args[i]->constant;
    }
    if (constant && symbol_evaluate(symbol, operands, count, &result))
        return term_constant(w->terms, result);
    return symbol_apply(w->terms, symbol, NULL, ORIGIN_OPAQUE, args, count);
}

Term gpu_scalar_value(Walk *w, IrRef call) {
    IrList args = call->call.args;
    Term operands[MOST_OPERANDS];
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        operands[i] = i + 1 < args.count ? value_of(w, args.items[i + 1]) : w->terms->zero;
    IrGpuForm form = ir_gpu_form((uint32_t)args.items[0]->int_value);
    if ((form.op == IR_GPU_ADD || form.op == IR_GPU_SUB) && !form.flags &&
        ir_type_is_integer(ir_gpu_format(form.to)->type))
        return machine_value(
            w, call,
            (form.op == IR_GPU_ADD ? term_add : term_sub)(w->terms, operands[0], operands[1]),
            true);
    Symbol symbol = {SYMBOL_GPU, (uint32_t)args.items[0]->int_value, IR_INT64, call->type};
    return uninterpreted(w, symbol, operands, MOST_OPERANDS);
}

// Processors convert a float to 32 bits, and a compiler may take it that the result fits.
static Term truncated_float(Walk *w, Term value, IrType from, IrType to) {
    Term own = with_tried_range(w, uninterpreted(w, (Symbol){SYMBOL_CAST, 0, from, to}, &value, 1));
    if (to.bits >= NARROWEST_UNDEFINED || to.code == IR_BOOL || own->kind != TERM_APPLY)
        return own;
    Term wide = truncated_float(w, value, from, ir_type_with_lanes_of(IR_INT32, to));
    if (interval_within(wide->range, interval_of_type(to)))
        return own;
    return promoted_value(w, w->promotes, (Promoted){wide, own});
}

// C has no type of such a width, and prints a wider one or bool.
static Term cast_to_odd_width(Walk *w, Term value, Term wrapped, IrType to) {
    Term fits = term_in(w->terms, value, interval_of_type(to));
    Term cut = term_or(w->terms, fits, term_not(w->terms, w->promotes));
    return term_choice(w->terms, cut, wrapped,
                       unknown_value(w, ir_type_with_lanes_of(IR_INT32, to)));
}

static bool loads_by_lane(Walk *w, IrRef expr) {
    IrList loads = ir_collect(w->arena, expr, IR_LOAD);
    IR_EACH (load, loads) {
        if (becomes_vector(w, load))
            return true;
    }
    return false;
}

// TVM takes a cast to keep the order of values: it casts only the ends of an interval, and only the
// base and stride of a ramp.
static Term wrapping_cast(Walk *w, IrRef cast, Term value, Term wrapped) {
    note_misbounded(w, wrapped, value, term_in(w->terms, value, interval_of_type(cast->type)));
    if (!becomes_vector(w, cast) || loads_by_lane(w, cast) || ir_is_lowered(w->place.function))
        return wrapped;
    Term runs_on = facts_disagreement(w->facts, "TVM may wrap only the first lane of this cast");
    Term any = unknown_value(w, ir_type_with_lanes_of(IR_INT32, cast->type));
    return term_choice(w->terms, runs_on, any, wrapped);
}

static Term converted(Walk *w, IrRef cast, Term value) {
    IrType from = cast->operand->type, to = cast->type;
    if (from.lanes != to.lanes || from.code == IR_HANDLE || to.code == IR_HANDLE)
        return unknown_value(w, to);
    if (!is_integral(to))
        return uninterpreted(w, (Symbol){SYMBOL_CAST, 0, from, to}, &value, 1);
    if (!is_integral(from))
        return truncated_float(w, value, from, to);
    if (to.code == IR_BOOL)
        return term_truth(w->terms, value);
    Term wrapped =
        machine_value(w, cast, to.bits <= from.bits ? narrowed_value(w, value) : value, true);
    bool is_odd = to.bits != 8 && to.bits != 16 && ir_may_promote(w->place.function, to);
    if (wrapped == value || (to.bits >= NARROWEST_UNDEFINED && !is_odd))
        return wrapped;
    return is_odd ? cast_to_odd_width(w, value, wrapped, to)
                  : wrapping_cast(w, cast, value, wrapped);
}

Term cast_value(Walk *w, IrRef cast) {
    Term value = value_of(w, cast->operand);
    if (cast->operand->type.code == IR_BOOL && ir_target(w->place.function) == IR_TARGET_OPENCL &&
        becomes_vector(w, cast))
        doubt_meaning(w, w->statement, "a true lane of a vector is -1 on OpenCL");
    return believed_cast(w, cast, value, converted(w, cast, value));
}

// The least value by -1, which traps as a division by zero does.
static Term quotient_overflows(Walk *w, IrType type, Term dividend, Term divisor) {
    Terms *terms = w->terms;
    Term negates = term_eq(terms, divisor, term_constant(terms, -1));
    if (type.code != IR_INT || negates == terms->zero)
        return terms->zero;
    Term least = term_constant(terms, interval_of_type(type).lo);
    return term_and(terms, negates, term_eq(terms, settle(w, dividend, false), least));
}

static bool may_fail_on(Walk *w, Term given, Term path, Term nonzero) {
    return path && path != w->place.path &&
           prover_prove(w->facts->prover, term_and(w->terms, given, path), nonzero).kind !=
               SOLUTION_NONE;
}

// The value of a binding counts, since the simplifier may write it into a condition.
static IrRef test_of(IrRef statement) {
    switch (statement->kind) {
    case IR_IF: return statement->branch.condition;
    case IR_BLOCK: return statement->block.predicate;
    case IR_BIND: return statement->let.value;
    default: return NULL;
    }
}

// TVM moves a test that loads nothing out of the loops that it doesn't vary in, and so out of the
// guards within them. The path to where it lands; NULL if the division is in no such test.
static Term path_once_hoisted(Walk *w, IrRef division, Term dividend, Term divisor) {
    Terms *terms = w->terms;
    IrRef test = w->statement && !ir_is_lowered(w->place.function) ? test_of(w->statement) : NULL;
    if (!test || !ir_mentions(w->arena, test, division) ||
        ir_contains_kind(w->arena, test, IR_LOAD))
        return NULL;
    Term path = NULL;
    for (const Loop *loop = w->place.loop; loop && loop->function == w->place.function;
         loop = loop->parent) {
        if (loop->node->kind != IR_FOR || term_is_constant(loop->counter.value))
            continue;
        if (ir_mentions(w->arena, test, loop->node->loop.var) ||
            counter_feeds(terms, &loop->counter, dividend) ||
            counter_feeds(terms, &loop->counter, divisor))
            break;
        path = term_without(terms, loop->entered,
                            conjuncts_with(terms, loop->counter.value, loop->entered));
    }
    return path;
}

// TVM computes a division that stands twice, and loads nothing, where the two ways to it part.
static bool may_be_lifted(Walk *w, IrRef division, Term dividend, Term divisor) {
    Terms *terms = w->terms;
    Term given = term_and(terms, w->facts->given, w->place.given);
    if (w->quiet || ir_contains_kind(w->arena, division, IR_LOAD))
        return false;
    Term nonzero = term_ne(terms, divisor, terms->zero);
    // By then the guards have removed the clamps that they decide.
    if (division->kind == IR_BINARY)
        nonzero = term_and(terms, nonzero,
                           decided_in(w, division->binary.b, facts_at(w->facts, &w->place)));
    if (ranges_prove(w->facts->prover, given, nonzero))
        return false;
    if (may_fail_on(w, given, path_before_unrolling(w), nonzero) ||
        may_fail_on(w, given, path_once_hoisted(w, division, dividend, divisor), nonzero))
        return true;
    VEC_EACH (earlier, w->divisions) {
        if (earlier->dividend == dividend && earlier->divisor == divisor)
            return may_fail_on(w, given, earlier->around, nonzero);
    }
    VEC_PUSH(w->arena, w->divisions, (GuardedDivision){dividend, divisor, w->place.path});
    return false;
}

// Nothing after a division by zero has a meaning, so what follows may rely on there being none.
static Term checked_divisor(Walk *w, IrRef division, IrRef operand, Term dividend, Term divisor) {
    if (operand->kind == IR_INT_IMM && divisor != w->terms->zero)
        return divisor;
    use_value(w, divisor);
    divisor = settle(w, divisor, false);
    Term nonzero = term_ne(w->terms, divisor, w->terms->zero);
    RECORD(w, divisors,
           (Operand){site_of(w, division), here(w), divisor, lane_of(w, operand->type),
                     quotient_overflows(w, operand->type, dividend, divisor)});
    if (may_be_lifted(w, division, dividend, divisor))
        doubt(w, division, ACT_DIVISION, "TVM may lift this division out of its guards");
    if (w->place.scalarized && nonzero != w->terms->one && may_mask(w))
        doubt(w, division, ACT_DIVISION, "a guard that becomes a mask does not stop a division");
    if (!w->quiet)
        w->place.given =
            term_and(w->terms, w->place.given, term_implies(w->terms, w->place.soft, nonzero));
    return divisor;
}

static Term division_value(Walk *w, IrRef expr, IrOp op, Term a, Term b) {
    Terms *terms = w->terms;
    if (op == IR_OP_MOD || op == IR_OP_FLOORMOD)
        doubt_narrowed_remainder(w, expr, a, b);
    if (op == IR_OP_FLOORDIV || op == IR_OP_FLOORMOD)
        note_split(w, expr, a, b);
    w->has_negative_divisor |= b->range.hi < 0;
    if (op == IR_OP_FLOORDIV && divides_remainder_of_other_sign(w, expr))
        doubt(w, expr, ACT_ANY,
              "TVM swaps a remainder and a quotient, even if their divisors differ in sign");
    if (op == IR_OP_FLOORMOD)
        return term_mod(terms, a, b);
    if (op == IR_OP_MOD) {
        // TVM takes no remainder to be negative.
        Term remainder = term_trunc_mod(terms, a, b);
        note_misbounded(w, remainder, a, term_le(terms, terms->zero, a));
        return truncated_lanes(w, expr, a, remainder);
    }
    Term quotient = op == IR_OP_FLOORDIV ? term_div(terms, a, b)
                                         : truncated_lanes(w, expr, a, term_trunc_div(terms, a, b));
    return b->range.lo >= 0 ? quotient : machine_value(w, expr, quotient, false);
}

static Term shift_value(Walk *w, IrRef expr, bool left, Term a, Term count) {
    unsigned bits = expr->type.bits;
    if (left && bits == 32)
        doubt_long_literal(w, expr);
    count = settle(w, count, false);
    Term shifted =
        left ? ring_value(w, expr, term_shift(w->terms, unwrapped(w, a), count, true, bits), true)
             : narrowed_shift(w, expr, a, count, term_shift(w->terms, a, count, false, bits));
    Term defined = term_in(w->terms, count, (Interval){0, (Wide)bits - 1});
    if (defined == w->terms->one)
        return shifted;
    // Whatever the instruction makes of such a count, it does so in every thread.
    Symbol symbol = {SYMBOL_UNKNOWN, ++w->symbol_count, .result = expr->type};
    Term operands[] = {a, count, w->place.loop ? w->place.loop->instance : w->terms->zero};
    return term_choice(
        w->terms, defined, shifted,
        symbol_apply(w->terms, symbol, NULL, ORIGIN_OPAQUE, operands, COUNT_OF(operands)));
}

static Term complement(Walk *w, IrRef expr, Term a) {
    IrType type = expr->type;
    if (type.code != IR_INT && type.bits < NARROWEST_UNDEFINED)
        return ring_value(w, expr, term_sub(w->terms, term_constant(w->terms, -1), unwrapped(w, a)),
                          true);
    Wide all_ones = type.code == IR_INT ? -1 : interval_of_type(type).hi;
    return term_sub(w->terms, term_constant(w->terms, all_ones), a);
}

// A back end computes a ramp's lanes as its base plus a multiple of its stride, which may leave the
// type where the lanes lie on both sides of 0.
static void doubt_ramp_span(Walk *w, IrRef product, Term a, Term b) {
    const Loop *loop = vectorized_loop(w);
    if (!loop || product->type.bits != 32)
        return;
    bool a_varies = counter_feeds(w->terms, &loop->counter, a);
    if (a_varies == counter_feeds(w->terms, &loop->counter, b))
        return;
    Term lanes = a_varies ? a : b, scale = a_varies ? b : a;
    if (lanes->origins == ORIGIN_LOOP && lanes->range.lo < 0 && lanes->range.hi > 0 &&
        !is_exact_as(w, product, term_scale(w->terms, scale, lanes->range.hi - lanes->range.lo)))
        doubt(w, product, ACT_ACCESS,
              "the distance between the lanes of this product may overflow");
}

// NULL for an operation that the prover does not interpret.
static Term integer_value(Walk *w, IrRef expr, IrOp op, Term a, Term b) {
    Terms *terms = w->terms;
    bool boolean = expr->type.code == IR_BOOL;
    switch (op) {
    case IR_OP_ADD:
        return ring_value(w, expr, term_add(terms, unwrapped(w, a), unwrapped(w, b)), false);
    case IR_OP_SUB:
        return ring_value(w, expr, term_sub(terms, unwrapped(w, a), unwrapped(w, b)), false);
    case IR_OP_MUL:
        doubt_ramp_span(w, expr, a, b);
        return ring_value(w, expr, term_mul(terms, unwrapped(w, a), unwrapped(w, b)), false);
    case IR_OP_MIN: return term_min(terms, a, b);
    case IR_OP_MAX: return term_max(terms, a, b);
    case IR_OP_BITWISE_AND:
        return boolean ? term_and(terms, term_truth(terms, a), term_truth(terms, b))
                       : term_bitwise(terms, TERM_BIT_AND, a, b);
    case IR_OP_BITWISE_OR:
        return boolean ? term_or(terms, term_truth(terms, a), term_truth(terms, b))
                       : term_bitwise(terms, TERM_BIT_OR, a, b);
    case IR_OP_BITWISE_XOR: return term_bitwise(terms, TERM_BIT_XOR, a, b);
    case IR_OP_BITWISE_NOT: return complement(w, expr, a);
    case IR_OP_SHIFT_LEFT:
    case IR_OP_SHIFT_RIGHT: return shift_value(w, expr, op == IR_OP_SHIFT_LEFT, a, b);
    default: return NULL;
    }
}

// The type rules report the rest.
static bool well_typed(IrRef expr, IrOp op, const IrRef *operands, size_t count) {
    IrType type = operands[0]->type;
    bool own_type = op == IR_OP_SHIFT_LEFT || op == IR_OP_SHIFT_RIGHT || op == IR_OP_LDEXP;
    for (size_t i = 1; i < count; i++) {
        IrType other = operands[i]->type;
        if (own_type ? other.lanes != type.lanes || !is_integral(other)
                     : !ir_type_equal(other, type))
            return false;
    }
    bool tests = ir_op_info(op)->op_class == IR_CLASS_COMPARISON || op == IR_OP_ISNAN;
    bool counts = op == IR_OP_CLZ && !ir_type_equal(expr->type, type);
    IrType result = tests ? IR_BOOL_TYPE : counts ? IR_INT32 : type;
    return type.code != IR_HANDLE && ir_type_equal(expr->type, ir_type_with_lanes_of(result, type));
}

// Whether the accesses before `middle` and those from it on share a storage that one of them
// writes.
static bool operands_interfere(const Walk *w, size_t first, size_t middle) {
    const Access *accesses = w->facts->accesses.items;
    if (ir_target_is_llvm(ir_target(w->place.function)))
        return false;
    for (size_t i = first; i < middle; i++) {
        for (size_t j = middle; j < w->facts->accesses.count; j++) {
            const Access *a = &accesses[i], *b = &accesses[j];
            bool apart = a->address->range.hi + a->width <= b->address->range.lo ||
                         b->address->range.hi + b->width <= a->address->range.lo;
            if (a->storage == b->storage && (a->writes || b->writes) && !apart)
                return true;
        }
    }
    return false;
}

void doubt_operand_order(Walk *w, size_t moment, size_t first, size_t middle) {
    if (w->moment != moment && operands_interfere(w, first, middle))
        doubt(w, w->statement, ACT_ANY, "C does not say in which order operands are evaluated");
}

static Term operand_or_literal(Walk *w, IrOp op, IrRef operand) {
    return op <= IR_OP_DIV && operand->kind == IR_FLOAT_IMM && ir_type_is_float(operand->type)
               ? literal_value(w, operand, true)
               : value_of(w, operand);
}

Term operation_value(Walk *w, IrRef expr, IrOp op, const IrRef *operands, size_t count) {
    Term args[MOST_OPERANDS] = {w->terms->zero, w->terms->zero, w->terms->zero};
    size_t moment = w->moment, first = w->facts->accesses.count;
    args[0] = operand_or_literal(w, op, operands[0]);
    size_t second = w->facts->accesses.count;
    for (size_t i = 1; i < count; i++)
        args[i] = operand_or_literal(w, op, operands[i]);
    doubt_operand_order(w, moment, first, second);
    if ((op == IR_OP_FLOORDIV || op == IR_OP_FLOORMOD) && w->moment != moment &&
        has_effects(w->arena, expr))
        doubt(w, w->statement, ACT_ANY, "TVM may repeat a call in the operand of a floor division");
    IrType type = operands[0]->type;
    if (!well_typed(expr, op, operands, count) || op == IR_OP_LDEXP)
        return unknown_value(w, expr->type);
    if (op == IR_OP_CLZ)
        doubt_narrowed_count(w, expr, type, args[0]);
    Term value = NULL;
    if (is_integral(type) && ir_op_info(op)->op_class == IR_CLASS_COMPARISON)
        value = term_compare(w->terms, op, args[0], args[1]);
    else if (is_integral(type) && op >= IR_OP_DIV && op <= IR_OP_FLOORMOD)
        value = division_value(w, expr, op, args[0],
                               checked_divisor(w, expr, operands[count - 1], args[0], args[1]));
    else if (is_integral(type))
        value = integer_value(w, expr, op, args[0], args[1]);
    if (value && count == 2)
        doubt_narrowed_operands(w, expr, operands, value);
    return value ? misbounded_value(w, expr, op, type, args, value)
                 : uninterpreted(w, (Symbol){SYMBOL_OPERATION, op, type, expr->type}, args, count);
}
