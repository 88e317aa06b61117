// Takes a reduction apart: loops, unrolled updates and trees of threads all become pieces.
#include "analyzer/compare/proof/match.h"

enum { MOST_PIECES = 4096, MOST_VISITS = 1 << 16, DEEPEST_CHAIN = 2000 };

// A factor or a divisor around a sum.
typedef struct Scaling {
    const struct Scaling *outer;
    IrOp op;
    Val by;
} Scaling;

// What stands around a part of the reduction.
typedef struct {
    const VarSet *vars;
    Term guard;
    const Valuation *at; // gives each loop a counter of its own
    const Scaling *scaling;
} Surround;

typedef struct {
    Vals *vals;
    Indices *ix;
    IrOp op;
    Liberty liberty;
    Term known, clock;
    Pieces *pieces;
    const VarSet *carries; // of the loops that are taken apart
    size_t visits;
} PieceGathering;

// IR_OP_MAX for a < b ? b : a, and so on; else IR_OP_UNMODELLED.
static IrOp extreme_in(Val select) {
    Val test = select->args[0];
    if (test->kind != VAL_APPLY || (test->op != IR_OP_LT && test->op != IR_OP_LE))
        return IR_OP_UNMODELLED;
    if (test->args[0] == select->args[1] && test->args[1] == select->args[2])
        return IR_OP_MIN;
    return test->args[0] == select->args[2] && test->args[1] == select->args[1] ? IR_OP_MAX
                                                                                : IR_OP_UNMODELLED;
}

// The reduction that the node itself is a step of, or IR_OP_UNMODELLED.
static IrOp own_operation(Val value) {
    if (value->kind == VAL_SELECT)
        return extreme_in(value);
    if (value->kind != VAL_APPLY)
        return IR_OP_UNMODELLED;
    return value->op == IR_OP_SUB || value->op == IR_OP_FMA ? IR_OP_ADD
           : val_is_reduction(value->op)                    ? value->op
                                                            : IR_OP_UNMODELLED;
}

static IrOp operation_on(Val step, Val carry) {
    while (step != carry && val_mentions(step, carry)) {
        if (own_operation(step) || step->kind == VAL_LOOP)
            return step->kind == VAL_LOOP ? operation_on(step->args[1], step->args[2])
                                          : own_operation(step);
        size_t first = step->kind == VAL_SELECT;
        if (val_is_rounding(step))
            step = step->args[0];
        else if (step->kind == VAL_CASE || step->kind == VAL_SELECT)
            step = step->args[first + (step->args[first] == carry ||
                                       !val_mentions(step->args[first], carry))];
        else
            break;
    }
    return IR_OP_UNMODELLED;
}

static IrOp reduction_within(Val value, size_t *visits) {
    if (!value->has_loop || ++*visits > MOST_VISITS)
        return IR_OP_UNMODELLED;
    if (value->kind == VAL_LOOP)
        return operation_on(value->args[1], value->args[2]);
    IrOp own = own_operation(value);
    bool scales = value->kind == VAL_APPLY && (value->op == IR_OP_MUL || value->op == IR_OP_DIV);
    bool passes = value->kind == VAL_CASE || val_is_rounding(value);
    size_t count = scales && value->op == IR_OP_DIV ? 1 : value->count;
    for (size_t i = 0; (own || scales || passes) && i < count; i++) {
        IrOp inner = reduction_within(value->args[i], visits);
        if (inner && (passes || inner == own || (scales && inner == IR_OP_ADD)))
            return inner;
    }
    return IR_OP_UNMODELLED;
}

IrOp reduction_in(Val value) {
    return reduction_within(value, &(size_t){0});
}

// Over the reals all floats are of one type.
static Val widened(const PieceGathering *g, Val value) {
    return g->liberty && ir_type_is_float(value->type) ? val_cast(g->vals, IR_FLOAT64, value)
                                                       : value;
}

static bool is_zero(Val value) {
    value = val_without_rounding(value);
    if (value->kind == VAL_APPLY && value->op == IR_OP_MUL && value->depth < 8)
        return is_zero(value->args[0]) || is_zero(value->args[1]);
    return val_is_number(value, 0);
}

static bool add_piece(PieceGathering *g, Val value, const VarSet *vars, Term guard) {
    Indices *ix = g->ix;
    Term known = term_and(ix->terms, g->known, guard);
    if (g->liberty && g->op == IR_OP_ADD && is_zero(value))
        return true;
    Val split = g->liberty == GATHER_BY_CASES ? first_case(value, vars, ix) : NULL;
    if (!split) {
        VEC_PUSH(ix->arena, *g->pieces, (Piece){vars, guard, value, g->clock});
        return g->pieces->count <= MOST_PIECES;
    }
    Term condition = index_decide(ix, known, split->term);
    for (size_t arm = 0; arm < 2; arm++) {
        Term taken = arm ? term_not(ix->terms, condition) : condition;
        Replacement chosen = {NULL, split, split->args[arm], true};
        if (taken != ix->terms->zero &&
            (++g->visits > MOST_VISITS ||
             !add_piece(g, val_replace(g->vals, value, chosen, term_and(ix->terms, known, taken)),
                        vars, term_and(ix->terms, guard, taken))))
            return false;
    }
    return true;
}

static bool gather_leaf(PieceGathering *g, Val value, Surround around) {
    Terms *terms = g->ix->terms;
    value = widened(g, value);
    for (const Scaling *scaling = around.scaling; scaling; scaling = scaling->outer)
        value = val_binary(g->vals, scaling->op, value, widened(g, scaling->by));
    if (vars_meet(value->vars, g->carries))
        return false;
    bool added = around.guard == terms->zero ||
                 add_piece(g,
                           val_replace(g->vals, value, (Replacement){around.at},
                                       term_and(terms, g->known, around.guard)),
                           around.vars, around.guard);
    g->clock = term_plus(terms, g->clock, 1);
    return added;
}

// Adds pieces that make `value` of `total`, or of nothing if that is NULL. False if none do.
static bool gather(PieceGathering *g, Val value, Val total, Surround around);

static bool gather_operand(PieceGathering *g, Val value, Surround around) {
    return g->liberty ? gather(g, value, NULL, around) : gather_leaf(g, value, around);
}

static Surround guarded(const PieceGathering *g, Surround around, Term condition) {
    Terms *terms = g->ix->terms;
    Term known = term_and(terms, g->known, around.guard);
    if (around.guard != terms->zero)
        around.guard =
            term_and(terms, around.guard,
                     index_decide(g->ix, known, index_at(g->ix, condition, around.at, known)));
    return around;
}

static bool gather_loop(PieceGathering *g, Val loop, Val total, Surround around) {
    Indices *ix = g->ix;
    Terms *terms = ix->terms;
    if (!gather(g, loop->args[0], total, around))
        return false;
    Term limit = index_at(ix, loop->term, around.at, term_and(terms, g->known, around.guard));
    Term counter = index_counter(ix, loop->counter->name, limit), start = g->clock;
    Surround inner = {vars_union(ix, around.vars, vars_of(ix, counter)),
                      term_and(terms, around.guard, term_lt(terms, counter, limit)),
                      valuation_with(ix, around.at, loop->counter, counter), around.scaling};
    size_t first = g->pieces->count;
    g->carries = vars_union(ix, g->carries, loop->args[2]->vars);
    g->clock = terms->zero;
    if (!gather(g, loop->args[1], loop->args[2], inner))
        return false;
    // Iterations of unequal length would overlap in time.
    Term length = g->clock;
    if (!g->liberty && vars_meet(vars_of(ix, length), inner.vars))
        return false;
    Term begins = term_add(terms, start, term_mul(terms, counter, length));
    for (size_t i = first; i < g->pieces->count; i++)
        g->pieces->items[i].time = term_add(terms, g->pieces->items[i].time, begins);
    g->clock = term_add(terms, start, term_mul(terms, term_max(terms, limit, terms->zero), length));
    return true;
}

static bool is_chain(const PieceGathering *g, Val value) {
    return own_operation(value) == g->op || value->kind == VAL_NOTHING ||
           reduction_in(value) == g->op || (value->kind == VAL_CASE && is_chain(g, value->args[0]));
}

// The operands of a float's minimum or maximum may not be swapped, bit for bit.
static bool may_swap(const PieceGathering *g, IrType type) {
    return g->liberty || is_integral(type) || (g->op != IR_OP_MIN && g->op != IR_OP_MAX);
}

// What `updated` takes in beside `old`, or NULL.
static Val update_of(const PieceGathering *g, Val updated, Val old) {
    if (updated->kind != VAL_APPLY || updated->op != g->op)
        return NULL;
    if (updated->args[0] == old)
        return updated->args[1];
    return updated->args[1] == old && may_swap(g, old->type) ? updated->args[0] : NULL;
}

static bool gather_case(PieceGathering *g, Val value, Val total, Surround around) {
    Surround then = guarded(g, around, value->term);
    Val update = update_of(g, value->args[0], value->args[1]);
    if (update)
        return gather(g, value->args[1], total, around) && gather_operand(g, update, then);
    if (!total && !is_chain(g, value->args[0]) && !is_chain(g, value->args[1]))
        return gather_leaf(g, value, around);
    Surround otherwise = guarded(g, around, term_not(g->ix->terms, value->term));
    Term never = g->ix->terms->zero;
    return (then.guard == never || gather(g, value->args[0], total, then)) &&
           (otherwise.guard == never || gather(g, value->args[1], total, otherwise));
}

static bool gather_operands(PieceGathering *g, Val a, Val b, Val total, Surround around) {
    bool swaps = may_swap(g, a->type) &&
                 (total ? !val_mentions(a, total) : !is_chain(g, a) && is_chain(g, b));
    return gather(g, swaps ? b : a, total, around) && gather_operand(g, swaps ? a : b, around);
}

static bool gather_scaled(PieceGathering *g, Val value, IrOp op, Val by, Surround around) {
    Scaling scaling = {around.scaling, op, by};
    around.scaling = &scaling;
    return gather(g, value, NULL, around);
}

// The steps that are a reduction's only over the reals.
static bool gather_loosely(PieceGathering *g, Val value, Val total, Surround around) {
    const Val *args = value->args;
    bool adds = g->op == IR_OP_ADD;
    IrOp op = value->kind == VAL_APPLY ? value->op : IR_OP_UNMODELLED;
    if (val_is_rounding(value))
        return gather(g, args[0], total, around);
    if (value->kind == VAL_SELECT && extreme_in(value) == g->op)
        return gather_operands(g, args[1], args[2], total, around);
    if (value->kind == VAL_SELECT && adds && update_of(g, args[1], args[2]))
        return gather(g, args[2], total, around) &&
               gather_leaf(g,
                           val_select(g->vals, args[0], update_of(g, args[1], args[2]),
                                      val_number(g->vals, value->type, 0)),
                           around);
    if (adds && op == IR_OP_FMA)
        return gather_operands(g, args[2], val_binary(g->vals, IR_OP_MUL, args[0], args[1]), total,
                               around);
    if (adds && op == IR_OP_SUB && value->type.code != IR_UINT && value->type.code != IR_BOOL)
        return gather(g, args[0], total, around) &&
               gather_scaled(g, args[1], IR_OP_MUL, val_number(g->vals, value->type, -1), around);
    bool distributes = g->liberty == GATHER_DISTRIBUTED && adds && !total &&
                       (op == IR_OP_MUL || (op == IR_OP_DIV && ir_type_is_float(value->type)));
    for (size_t i = 0; distributes && i < (op == IR_OP_MUL ? 2U : 1U); i++) {
        if (reduction_in(args[i]) == IR_OP_ADD)
            return gather_scaled(g, args[i], op, args[!i], around);
    }
    return !total && gather_leaf(g, value, around);
}

static bool gather_node(PieceGathering *g, Val value, Val total, Surround around) {
    if (value->kind == VAL_NOTHING && value->op == g->op)
        return true;
    if (value->kind == VAL_CASE)
        return gather_case(g, value, total, around);
    if (value->kind == VAL_APPLY && value->op == g->op)
        return gather_operands(g, value->args[0], value->args[1], total, around);
    if (value->kind == VAL_LOOP && reduction_in(value) == g->op) {
        PieceGathering before = *g;
        size_t count = g->pieces->count;
        bool is_gathered = gather_loop(g, value, total, around);
        g->carries = before.carries;
        if (is_gathered)
            return true;
        g->pieces->count = count;
        g->clock = before.clock;
    }
    return g->liberty ? gather_loosely(g, value, total, around)
                      : !total && gather_leaf(g, value, around);
}

static bool gather(PieceGathering *g, Val value, Val total, Surround around) {
    if (value == total)
        return true;
    if (++g->visits > MOST_VISITS || value->depth > DEEPEST_CHAIN ||
        (total && !val_mentions(value, total)))
        return false;
    return gather_node(g, value, total, around);
}

bool gather_pieces(Vals *vals, Val value, IrOp op, Liberty liberty, Term known, Pieces *pieces) {
    Indices *ix = vals->ix;
    PieceGathering g = {vals, ix, op, liberty, known, ix->terms->zero, pieces, ix->none};
    return gather(&g, value, NULL, (Surround){ix->none, ix->terms->one});
}
