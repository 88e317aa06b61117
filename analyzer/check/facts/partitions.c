// Loops that LoopPartition cuts where a condition changes. It doesn't keep the cut within the loop,
// so a piece may run rounds that the loop never had.
#include "analyzer/check/facts/walk.h"
#include "analyzer/prove/comparisons.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

static bool may_be_cut(const Walk *w, const Loop *loop, bool is_likely) {
    IrRef node = loop->node;
    if (node->kind != IR_FOR || node->loop.kind == IR_LOOP_THREAD ||
        !ir_awaits_lowering(loop->function) || ir_is_tilelangs(loop->function))
        return false;
    return has_partition_hint(w, node) || (is_likely && !term_is_constant(loop->counter.extent));
}

static bool depends_on_outside(Terms *terms, const Loop *loop, Term term) {
    for (const Loop *outer = loop->parent; outer; outer = outer->parent) {
        if (counter_feeds(terms, &outer->counter, term))
            return true;
    }
    return term->origins & ~ORIGIN_LOOP;
}

// Where no round keeps the condition in all rounds of the loops within, TVM cuts where it fails in
// all of them, and doesn't end the piece before that with the loop.
static bool fails_from_the_start(Walk *w, const Loop *loop, IrOp op, Term start) {
    Terms *terms = w->terms;
    Term worst = start;
    for (size_t i = 0; i < term_parts(start); i++) {
        Term part = term_part(start, i);
        Wide factor = term_factor(start, i);
        Wide end =
            (factor > 0) == (op == IR_OP_LT || op == IR_OP_LE) ? part->range.hi : part->range.lo;
        bool is_relaxed = part->newest >= loop->own_from ||
                          (loop->kernel && kernel_thread_feeds(terms, loop->kernel, part));
        if (is_relaxed && wide_is_finite(end))
            worst = term_combine(terms, worst, 1, term_plus(terms, part, -end), -factor);
    }
    return term_compare(terms, op, worst, terms->zero) == terms->zero;
}

// A linear condition changes within the loop if it holds just before the start or at the end. TVM
// knows no guards here, and sees for itself where a constant cut lies.
static bool cut_stays_inside(Walk *w, const Loop *loop, IrOp op, Term gap) {
    Terms *terms = w->terms;
    const Counter *counter = &loop->counter;
    if (term_is_constant(counter->extent) && !depends_on_outside(terms, loop, gap))
        return true;
    Term slope = term_coefficient(terms, gap, counter->digits.items[counter->digits.count - 1]);
    Term start = term_sub(terms, gap, term_mul(terms, slope, counter->value));
    if (op == IR_OP_EQ || op == IR_OP_NE || !term_is_constant(slope) ||
        counter_feeds(terms, counter, start))
        return false;
    bool holds_first = (slope->constant > 0) == (op == IR_OP_LT || op == IR_OP_LE);
    if (holds_first && fails_from_the_start(w, loop, op, start))
        return false;
    Term round = holds_first ? term_constant(terms, -1) : counter->extent;
    Term there = term_add(terms, start, term_mul(terms, slope, round));
    return ranges_prove(w->facts->prover, term_and(terms, w->facts->given, w->place.given),
                        term_compare(terms, op, there, terms->zero));
}

static IrWalk stop_at_division(IrRef node, void *context) {
    (void)context;
    return node->kind == IR_BINARY && node->binary.op >= IR_OP_DIV &&
                   node->binary.op <= IR_OP_FLOORMOD && node->binary.b->kind != IR_INT_IMM
               ? IR_WALK_STOP
               : IR_WALK_INTO;
}

// The cut is computed once, ahead of the loop and its guards, and by each thread for itself.
static bool may_be_computed_ahead(Walk *w, IrRef test) {
    return !loads_behind(w, test) && ir_walk(w->arena, test, stop_at_division, NULL);
}

// A thread binding is cut into the arms of a branch, each with the barriers, and the condition is
// made true even in the arm where it fails.
static bool may_cut_binding(Walk *w, IrRef test, bool is_likely) {
    const Kernel *kernel = w->place.kernel;
    if (!kernel || !ir_awaits_lowering(w->place.function) || ir_is_tilelangs(w->place.function) ||
        !(is_likely || w->has_partition_hint))
        return false;
    Term gap =
        term_sub(w->terms, declared_value(w, test->binary.a), declared_value(w, test->binary.b));
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++) {
        const Counter *counter = &kernel->indices[index];
        if (counter_feeds(w->terms, counter, gap) &&
            (w->has_partition_hint || !term_is_constant(counter->extent)))
            return true;
    }
    return false;
}

static void doubt_cut(Walk *w, IrRef test, bool is_likely) {
    IrOp op = test->binary.op;
    if (w->quiet || op < IR_OP_EQ || op > IR_OP_GE || !is_integral(test->binary.a->type))
        return;
    if (may_cut_binding(w, test, is_likely))
        doubt(w, w->statement, ACT_ANY,
              "TVM may partition a thread binding at this test, and get the pieces wrong");
    Term gap = NULL;
    for (const Loop *loop = w->place.loop; loop; loop = loop->parent) {
        if (!may_be_cut(w, loop, is_likely))
            continue;
        if (!gap)
            gap = term_sub(w->terms, declared_value(w, test->binary.a),
                           declared_value(w, test->binary.b));
        if (counter_feeds(w->terms, &loop->counter, gap) &&
            !(may_be_computed_ahead(w, test) && cut_stays_inside(w, loop, op, gap)))
            doubt(
                w, loop->node, ACT_ANY,
                "TVM may partition this loop at a point that is outside it, loaded or a quotient");
    }
}

void doubt_hinted_cut(Walk *w, IrRef expr) {
    doubt_cut(w, expr, false);
}

void doubt_likely_cuts(Walk *w, IrRef condition) {
    IrList tests = ir_collect(w->arena, condition, IR_BINARY);
    IR_EACH (test, tests)
        doubt_cut(w, test, true);
}
