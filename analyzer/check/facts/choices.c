// Selects, if_then_else, And and Or: what guards an operand, and how surely.
#include "analyzer/check/facts/decided.h"
#include "analyzer/check/facts/walk.h"
#include "ir/make.h"
#include "ir/walk.h"

// C skips the call that makes them and LLVM doesn't, so their cells may hold either value.
static void doubt_skipped_stores(Walk *w, Term condition, size_t first_access) {
    if (condition == w->terms->one || ir_target_is_llvm(ir_target(w->place.function)) ||
        !stores_since(w, first_access))
        return;
    doubt(w, w->statement, ACT_ANY,
          "a call that stores may or may not run in a Select, an And or an Or");
    w->facts->runs_otherwise = true;
    for (size_t i = first_access; i < w->facts->accesses.count; i++) {
        Access store = w->facts->accesses.items[i];
        store.value = NULL;
        if (store.writes)
            note_store(w, &store, IR_VOID_TYPE);
    }
}

// An arm that is not `lazy` may be evaluated even when it is not chosen.
static Term value_under(Walk *w, IrRef test, Term tested, Term condition, IrRef arm, bool lazy) {
    if (arm->kind <= IR_ANY)
        return value_of(w, arm);
    Scope scope = scope_open(w);
    note_value(w, test, tested);
    if (lazy) {
        guard(w, condition);
        note_guard(w, test);
    } else {
        w->place.soft = term_and(w->terms, w->place.soft, condition);
    }
    size_t accesses = w->facts->accesses.count;
    w->arms += lazy;
    Term value = value_of(w, arm);
    w->arms -= lazy;
    scope_close(w, &scope);
    if (!lazy)
        doubt_skipped_stores(w, condition, accesses);
    return value;
}

static bool divides(IrRef node) {
    return node->kind == IR_BINARY && node->binary.op >= IR_OP_DIV &&
           node->binary.op <= IR_OP_FLOORMOD;
}

static IrWalk stop_at_trap(IrRef node, void *context) {
    (void)context;
    bool traps = node->kind == IR_LOAD || (divides(node) && node->binary.b->kind != IR_INT_IMM);
    return traps ? IR_WALK_STOP : IR_WALK_INTO;
}

// At what C may print as a statement of its own, ahead of the expression.
static IrWalk stop_at_temporary(IrRef node, void *context) {
    (void)context;
    bool is_inline = node->kind == IR_BINARY
                         ? node->binary.op != IR_OP_MIN && node->binary.op != IR_OP_MAX &&
                               (!divides(node) || node->binary.b->kind == IR_INT_IMM)
                         : node->kind != IR_CALL && node->kind != IR_SELECT && node->kind != IR_LET;
    return !ir_is_expr(node) ? IR_WALK_PRUNE : is_inline ? IR_WALK_INTO : IR_WALK_STOP;
}

// Whether it matters that the test stands right of an And: only C skips it, and only what is
// inline.
static bool may_trap_after_and(Walk *w, IrRef test) {
    IrTarget target = ir_target(w->place.function);
    bool skips = target != IR_TARGET_NONE && !ir_target_is_llvm(target) &&
                 ir_walk(w->arena, test, stop_at_temporary, NULL);
    return !skips && !ir_walk(w->arena, test, stop_at_trap, NULL);
}

static bool are_one_constant(Walk *w, IrRef a, IrRef b) {
    if (ir_contains_kind(w->arena, a, IR_LOAD))
        return false;
    Term value = declared_value(w, a);
    return (term_is_constant(value) || !ir_contains_kind(w->arena, a, IR_VAR)) &&
           value == declared_value(w, b);
}

typedef struct {
    Walk *w;
    Term outside, inside; // what is known around an arm, and in it
} SimplifiedArm;

static bool loses_protection(const SimplifiedArm *arm, IrRef operand) {
    Walk *w = arm->w;
    Term decided = decided_in(w, operand, arm->inside);
    return decided != w->terms->one && !ranges_prove(w->facts->prover, arm->outside, decided);
}

static IrWalk stop_at_unprotected(IrRef node, void *context) {
    const SimplifiedArm *arm = context;
    bool loses = false;
    if (node->kind == IR_LOAD) {
        IR_EACH (index, node->access.indices)
            loses = loses || loses_protection(arm, index);
    } else if (divides(node) && is_integral(node->type)) {
        loses = loses_protection(arm, node->binary.b);
    } else if (ir_is_call(node, IR_OP_IF_THEN_ELSE) && node->call.args.count == 3) {
        loses = !ir_walk(arm->w->arena, node, stop_at_trap, NULL) &&
                loses_protection(arm, node->call.args.items[0]);
    }
    return loses ? IR_WALK_STOP : ir_is_expr(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

// The simplifier takes `condition` to hold in `code`, which also runs where it does not.
static void doubt_lost_clamps(Walk *w, Term condition, IrRef code) {
    if (w->quiet || ir_walk(w->arena, code, stop_at_trap, NULL))
        return;
    Term outside = facts_at(w->facts, &w->place);
    SimplifiedArm arm = {w, outside,
                         term_and(w->terms, outside, term_and(w->terms, w->place.soft, condition))};
    if (!ir_walk(w->arena, code, stop_at_unprotected, &arm))
        doubt(w, w->statement ? w->statement : code, ACT_LOAD | ACT_DIVISION,
              "TVM may drop a clamp that a condition decides, and evaluate the rest regardless");
}

// The pipeline for s_tir makes an if_then_else of a scalar Select that plainly loads.
static bool becomes_lazy(Walk *w, IrRef condition, IrRef arm) {
    return ir_awaits_lowering(w->place.function) && !vectorized_loop(w) &&
           !ir_type_is_vector(condition->type) && ir_contains_kind(w->arena, arm, IR_LOAD) &&
           !ir_contains_kind(w->arena, arm, IR_SELECT) &&
           !ir_contains_call(w->arena, arm, IR_OP_IF_THEN_ELSE);
}

// The simplifier joins the tests of nested if_then_else by And, if their last operands are one
// constant. The inner tests may then be evaluated where the outer one fails.
static void evaluate_joined_tests(Walk *w, Term fails, IrRef then, IrRef otherwise) {
    if (w->quiet || ir_is_lowered(w->place.function))
        return;
    for (; ir_is_call(then, IR_OP_IF_THEN_ELSE) && then->call.args.count == 3 &&
           are_one_constant(w, otherwise, then->call.args.items[2]);
         then = then->call.args.items[1]) {
        IrRef test = then->call.args.items[0];
        if (!may_trap_after_and(w, test))
            continue;
        doubt_lost_clamps(w, term_not(w->terms, fails), test);
        Term joins = facts_disagreement(
            w->facts, "TVM may join the tests of nested if_then_else, and evaluate both");
        Scope scope = scope_open(w);
        guard(w, term_and(w->terms, joins, fails));
        value_of(w, test);
        scope_close(w, &scope);
    }
}

Term branch_value(Walk *w, IrRef condition, IrRef then, IrRef otherwise, bool lazy) {
    Term raw = value_of(w, condition);
    if (lazy)
        use_value(w, raw);
    if (then == otherwise)
        return value_of(w, then);
    // Arithmetic on data is no fault, even where it picks a value.
    Term tested = settle(w, raw, lazy && !(raw->origins & (ORIGIN_INPUT | ORIGIN_OPAQUE)));
    Term holds = term_truth(w->terms, tested);

    Term first = value_under(w, condition, tested, holds, then, lazy);
    Term second = value_under(w, condition, tested, term_not(w->terms, holds), otherwise, lazy);
    if (lazy)
        evaluate_joined_tests(w, term_not(w->terms, holds), then, otherwise);
    if (!lazy && !becomes_lazy(w, condition, then))
        doubt_lost_clamps(w, holds, then);
    if (!lazy && !becomes_lazy(w, condition, otherwise))
        doubt_lost_clamps(w, term_not(w->terms, holds), otherwise);
    if (lazy && differs_by_lane(w, condition))
        note_by_lanes(w, first == second ? w->terms->zero : lane_control(w, condition, holds));
    return believed_choice(w, lazy ? holds : term_truth(w->terms, raw), first, second);
}

// The negation, moved into the comparisons. NULL if none of them is of floats. On LLVM even `!=`
// fails for NaN.
static IrRef negated_inwards(Walk *w, IrRef condition) {
    Arena *arena = w->arena;
    IrOp op = condition->kind == IR_BINARY ? condition->binary.op : IR_OP_UNMODELLED;
    if (op < IR_OP_EQ || op > IR_OP_OR || !may_visit(w))
        return NULL;
    IrRef a = condition->binary.a, b = condition->binary.b;
    if (op <= IR_OP_GE) {
        static const IrOp opposites[] = {IR_OP_NE, IR_OP_EQ, IR_OP_GE,
                                         IR_OP_GT, IR_OP_LE, IR_OP_LT};
        return ir_type_is_float(a->type) ? ir_binary(arena, opposites[op - IR_OP_EQ], a, b) : NULL;
    }
    IrRef first = negated_inwards(w, a), second = negated_inwards(w, b);
    if (!first && !second)
        return NULL;
    return ir_binary(arena, op == IR_OP_AND ? IR_OP_OR : IR_OP_AND,
                     first ? first : ir_not(arena, a), second ? second : ir_not(arena, b));
}

Term negated_value(Walk *w, IrRef condition, Term holds) {
    Terms *terms = w->terms;
    IrRef negated = negated_inwards(w, condition);
    if (!negated)
        return term_not(terms, holds);
    Term rewrites = facts_disagreement(
        w->facts, "TVM may negate a comparison of floats as if neither could be NaN");
    return term_choice(terms, rewrites, term_truth(terms, declared_value(w, negated)),
                       term_not(terms, holds));
}

Term logic_value(Walk *w, IrRef expr) {
    Terms *terms = w->terms;
    bool both = expr->binary.op == IR_OP_AND;
    Term raw = value_of(w, expr->binary.a);
    Term tested = settle(w, raw, false);
    Term needed = both ? term_truth(terms, tested) : term_not(terms, term_truth(terms, tested));
    Term right = value_under(w, expr->binary.a, tested, needed, expr->binary.b, false);
    return (both ? term_and : term_or)(terms, term_truth(terms, raw), term_truth(terms, right));
}
