// What TVM's simplifier removes from an expression because the guards around it decide it: a clamp,
// a comparison, a quotient or a remainder. That matters where the code then runs without them.
#include "analyzer/check/facts/decided.h"
#include "analyzer/prove/comparisons.h"
#include "ir/support/wide.h"
#include "ir/walk.h"

typedef struct {
    Walk *w;
    Term known; // optional
    Term found;
    Map seen; // variables
    Term (*condition_of)(Walk *w, IrRef binary, Term known);
} DecisionSearch;

static Term operand_value(Walk *w, IrRef operand) {
    return settle(w, declared_value(w, operand), false);
}

// The simplifier writes out a binding or an axis that loads nothing.
static IrRef definition_of(const Walk *w, IrRef var) {
    for (const Trail *step = w->place.trail; step; step = step->before) {
        if (step->var == var)
            return step->expr && !ir_contains_kind(w->arena, step->expr, IR_LOAD) ? step->expr
                                                                                  : NULL;
    }
    return NULL;
}

static IrWalk search_node(IrRef node, void *context) {
    DecisionSearch *search = context;
    Walk *w = search->w;
    if (!ir_is_expr(node) || node->kind == IR_LOAD)
        return IR_WALK_PRUNE;
    if (node->kind == IR_VAR && !map_get(&search->seen, node)) {
        map_put(w->arena, &search->seen, node, search);
        IrRef definition = definition_of(w, node);
        if (definition && may_visit(w)) {
            w->depth++;
            ir_walk(w->arena, definition, search_node, search);
            w->depth--;
        }
    } else if (node->kind == IR_BINARY && node->binary.op >= IR_OP_DIV &&
               node->binary.op <= IR_OP_GE && is_integral(node->binary.a->type)) {
        search->found =
            term_and(w->terms, search->found, search->condition_of(w, node, search->known));
    }
    return IR_WALK_INTO;
}

// A floor division is lowered to one that truncates, from the least dividend that is known.
static Term dividend_bound(Walk *w, IrRef binary, Term known) {
    int64_t divisor = 0;
    if ((binary->binary.op != IR_OP_FLOORDIV && binary->binary.op != IR_OP_FLOORMOD) ||
        (ir_as_int(binary->binary.b, &divisor) && wide_is_power_of_two(divisor)))
        return w->terms->one;
    Term dividend = operand_value(w, binary->binary.a);
    Wide least = wide_min(ranges_bounds(w->facts->prover, known, dividend).lo, 0);
    return term_le(w->terms, term_constant(w->terms, least), dividend);
}

static Term simplification(Walk *w, IrRef binary, Term known) {
    Terms *terms = w->terms;
    Prover *prover = w->facts->prover;
    IrOp op = binary->binary.op;
    Term a = operand_value(w, binary->binary.a), b = operand_value(w, binary->binary.b);
    if (op <= IR_OP_FLOORMOD) {
        if (b->range.lo < 1)
            return terms->one;
        Term quotient = term_div(terms, a, b);
        Interval bounds = ranges_bounds(prover, known, quotient);
        return bounds.lo == bounds.hi ? term_in(terms, quotient, bounds) : terms->one;
    }
    bool clamps = op == IR_OP_MIN || op == IR_OP_MAX;
    Term one_way = clamps ? term_le(terms, a, b) : term_compare(terms, op, a, b);
    Term other_way = clamps ? term_le(terms, b, a) : term_not(terms, one_way);
    return ranges_prove(prover, known, one_way)     ? one_way
           : ranges_prove(prover, known, other_way) ? other_way
                                                    : terms->one;
}

static Term decision(Walk *w, IrRef binary, Term known) {
    Term bound = dividend_bound(w, binary, known);
    return ir_is_lowered(w->place.function)
               ? bound
               : term_and(w->terms, bound, simplification(w, binary, known));
}

Term decided_in(Walk *w, IrRef expr, Term known) {
    DecisionSearch search = {w, known, w->terms->one, .condition_of = decision};
    ir_walk(w->arena, expr, search_node, &search);
    return search.found;
}

static Term remainder_is_plain(Walk *w, IrRef binary, Term known) {
    (void)known;
    return binary->binary.op == IR_OP_MOD
               ? term_le(w->terms, w->terms->zero, operand_value(w, binary->binary.a))
               : w->terms->one;
}

bool may_truncate_below_zero(Walk *w, IrRef expr) {
    DecisionSearch search = {w, NULL, w->terms->one, .condition_of = remainder_is_plain};
    if (!ir_is_lowered(w->place.function))
        ir_walk(w->arena, expr, search_node, &search);
    return search.found != w->terms->one &&
           !ranges_prove(w->facts->prover, facts_at(w->facts, &w->place), search.found);
}

static bool is_negative_constant(Walk *w, IrRef expr) {
    return (expr->kind == IR_INT_IMM || expr->kind == IR_VAR || expr->kind == IR_BROADCAST) &&
           operand_value(w, expr)->range.hi < 0;
}

// `is_negative` says that of the outer divisor.
static Term has_same_sign(Walk *w, IrRef binary, Term is_negative) {
    bool differs = binary->binary.op == IR_OP_FLOORMOD &&
                   is_negative_constant(w, binary->binary.b) != (is_negative == w->terms->one);
    return differs ? w->terms->zero : w->terms->one;
}

bool divides_remainder_of_other_sign(Walk *w, IrRef division) {
    if (w->quiet || division->kind != IR_BINARY || !w->has_negative_divisor ||
        !ir_awaits_lowering(w->place.function))
        return false;
    DecisionSearch search = {
        w, is_negative_constant(w, division->binary.b) ? w->terms->one : w->terms->zero,
        w->terms->one, .condition_of = has_same_sign};
    ir_walk(w->arena, division->binary.a, search_node, &search);
    return search.found == w->terms->zero;
}
