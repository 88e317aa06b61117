// Expressions that make the vectoriser run their statement lane by lane. It sees them only once
// they are simplified, so an operand must really differ between lanes, and stand in an arm that is
// live.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

void note_by_lanes(Walk *w, Term control) {
    Terms *terms = w->terms;
    bool is_dead = ranges_prove(w->facts->prover, facts_at(w->facts, &w->place),
                                term_not(terms, w->place.soft)) ||
                   w->place.path == terms->zero;
    control = is_dead ? terms->zero : control;
    if (!w->by_lanes || w->by_lanes == terms->zero || control == terms->one)
        w->by_lanes = control;
}

// A load differs by its indices, whatever the loop does to its memory.
static IrWalk stop_at_difference(IrRef node, void *context) {
    Walk *w = context;
    if (!ir_is_expr(node) || !differs_by_lane(w, node))
        return IR_WALK_PRUNE;
    if (ir_contains_kind(w->arena, node, IR_LOAD))
        return IR_WALK_INTO;
    w->quiet++;
    Term term = node->type.code == IR_HANDLE ? pointer_of(w, node).offset : declared_value(w, node);
    w->quiet--;
    return counter_feeds(w->terms, &vectorized_loop(w)->counter, term) ? IR_WALK_STOP
                                                                       : IR_WALK_PRUNE;
}

void note_operands_in_lanes(Walk *w, IrList operands) {
    bool differs = false;
    IR_EACH (operand, operands)
        differs = differs || !ir_walk(w->arena, operand, stop_at_difference, w);
    note_by_lanes(w, differs ? w->terms->one : w->terms->zero);
}

bool stores_since(const Walk *w, size_t first) {
    for (size_t i = first; i < w->facts->accesses.count; i++) {
        if (w->facts->accesses.items[i].writes)
            return true;
    }
    return false;
}

void doubt_repeated_operand(Walk *w, size_t first_access) {
    if (stores_since(w, first_access))
        doubt(w, w->statement, ACT_ANY,
              "a back end may repeat this call for each lane of a vector");
}

void note_call_in_lanes(Walk *w, IrRef call, size_t first_access) {
    if (!vectorized_loop(w) || w->place.scalarized || w->expansion || w->quiet ||
        ir_is_vectorizable(call))
        return;
    IrRef written = ir_as_written(call);
    if (written->kind == IR_CALL && differs_by_lane(w, written))
        note_operands_in_lanes(w, written->call.args);
    if (w->by_lanes != w->terms->one && stores_since(w, first_access))
        doubt(w, call, ACT_STORE,
              "the vectoriser may make this call once, and not once for each lane");
}

void doubt_mask_bounds(Walk *w, IrRef node, Term base, Term limit) {
    Terms *terms = w->terms;
    Term natural = term_and(terms, term_le(terms, terms->zero, settle(w, base, false)),
                            term_le(terms, terms->zero, settle(w, limit, false)));
    if (prover_prove(w->facts->prover, facts_at(w->facts, &w->place), natural).kind !=
        SOLUTION_NONE)
        doubt(w, node, ACT_ANY, "a mask of lanes reads a negative base or limit as unsigned");
}

static void doubt_inner_mask(Walk *w) {
    if (w->place.scalarized && may_mask(w))
        doubt(w, w->statement, ACT_ACCESS,
              "TVM may replace this mask by that of the guard around it");
}

static bool may_be_shifted(Walk *w, IrRef loop) {
    return !counts_from_zero_by_one(loop) || w->survey.has_likely;
}

// TVM's passes don't enter the predicate of a load or a store.
void doubt_predicate(Walk *w, IrRef access) {
    IrRef predicate = access->access.predicate;
    if (ir_is_lowered(w->place.function) || w->expansion)
        return;
    doubt_inner_mask(w);
    bool is_stale = false;
    for (const Loop *loop = w->place.loop; loop; loop = loop->parent)
        is_stale |= loop->node->kind == IR_FOR &&
                    ir_mentions(w->arena, predicate, loop->node->loop.var) &&
                    may_be_shifted(w, loop->node);
    IrList loads = ir_collect(w->arena, predicate, IR_LOAD);
    IR_EACH (load, loads)
        is_stale |= pointer_of(w, load->access.buffer).storage->allocation != NULL;
    if (is_stale)
        doubt(w, access, ACT_ACCESS,
              "TVM may rewrite a loop or an allocation, and not its use in this predicate");
}

void doubt_mask(Walk *w, IrRef condition) {
    if (!may_mask(w) || !differs_by_lane(w, condition))
        return;
    doubt_inner_mask(w);
    IrList operations = ir_collect(w->arena, condition, IR_BINARY);
    IR_EACH (test, operations) {
        IrOp op = test->binary.op;
        bool orders = op == IR_OP_LT || op == IR_OP_LE || op == IR_OP_GT || op == IR_OP_GE;
        if (orders && is_integral(test->binary.a->type) && differs_by_lane(w, test))
            doubt_mask_bounds(w, w->statement, declared_value(w, test->binary.a),
                              declared_value(w, test->binary.b));
    }
}
