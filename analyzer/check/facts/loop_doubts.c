// Loops that may not run as they are written.
#include "analyzer/check/facts/decided.h"
#include "analyzer/check/facts/walk.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

#include <string.h>

static bool reads_what_it_writes(Walk *w, IrRef loop, IrRef bound) {
    IrList loads = bound && bound->depth > 1 ? ir_collect(w->arena, bound, IR_LOAD) : (IrList){0};
    IR_EACH (load, loads) {
        if (survey_writes(&w->survey, loop->loop.body, load->access.buffer->buffer.data))
            return true;
    }
    return false;
}

static bool end_may_move(Walk *w, IrRef loop) {
    return !ir_target_is_llvm(ir_target(w->place.function)) &&
           (reads_what_it_writes(w, loop, loop->loop.extent) ||
            reads_what_it_writes(w, loop, loop->loop.min) ||
            reads_what_it_writes(w, loop, loop->loop.step));
}

// TVM counts the rounds as (extent + step - 1) / step, and a back end adds the step once too often.
static bool step_may_overflow(Walk *w, IrRef loop) {
    IrRef var = loop->loop.var;
    if (!loop->loop.step || ir_is_int(loop->loop.step, 1) || !is_integral(var->type))
        return false;
    Terms *terms = w->terms;
    Term span =
        term_add(terms, declared_value(w, loop->loop.extent), declared_value(w, loop->loop.step));
    Term start = term_max(terms, declared_value(w, loop->loop.min), terms->zero);
    Term last = term_plus(terms, term_add(terms, start, span), -1);
    return !is_exact_as(w, var, last);
}

// The end must fit the variable's type, and TVM gives 32 bits to one whose own values fit them.
static bool end_may_overflow(Walk *w, IrRef loop) {
    IrType type = loop->loop.var->type;
    bool may_narrow = type.bits > 32 && !ir_is_lowered(w->place.function);
    if (!is_integral(type) || (!may_narrow && ir_is_int(loop->loop.min, 0)))
        return false;
    Terms *terms = w->terms;
    Term end =
        term_add(terms, declared_value(w, loop->loop.min), declared_value(w, loop->loop.extent));
    Wide step = loop->loop.step ? declared_value(w, loop->loop.step)->range.hi : 1;
    if (end->range.hi + step - 1 <= INT32_MAX)
        return false;
    Wide most = bounds_here(w, end).hi;
    if (may_narrow && most - 1 <= INT32_MAX && most + step - 1 > INT32_MAX)
        return true;
    return !(end->origins & ~ORIGIN_LOOP) && most > interval_of_type(type).hi;
}

// The vectoriser and the unroller remove the loop, and leave its exits to the next one out. Virtual
// threads share one loop, so the exit of one ends it for all.
static bool may_lose_exits(Walk *w, IrRef loop, Term count) {
    const Effects *effects = survey_effects(&w->survey, loop);
    if (!effects->breaks && !effects->continues)
        return effects->returns &&
               (loop->loop.kind == IR_LOOP_VECTORIZED || ir_loop_thread(loop) == IR_VIRTUAL_THREAD);
    for (const Loop *outer = w->place.loop; outer; outer = outer->parent) {
        if (loop_is_virtual(outer))
            return true;
    }
    return loop->loop.kind == IR_LOOP_VECTORIZED || may_be_unrolled(w, loop, count);
}

static bool is_nested_by_call(const Walk *w, IrRef loop) {
    const Loop *outer = w->place.loop ? w->place.loop->concurrent : NULL;
    return loop->loop.kind == IR_LOOP_PARALLEL && outer &&
           outer->node->loop.kind == IR_LOOP_PARALLEL && outer->function != w->place.function;
}

static bool repeats_virtual_thread(const Walk *w, IrRef loop) {
    if (loop->loop.kind != IR_LOOP_THREAD || ir_loop_thread(loop) != IR_VIRTUAL_THREAD)
        return false;
    VEC_EACH (at, w->facts->loops) {
        IrRef other = (*at)->node;
        if ((*at)->kernel == w->place.kernel && other != loop && other->kind == IR_FOR &&
            other->loop.kind == IR_LOOP_THREAD &&
            strcmp(other->loop.thread, loop->loop.thread) == 0)
            return true;
    }
    return false;
}

// LLVM's back end shares a parallel loop out as (extent + tasks - 1) / tasks, in the loop's type.
static bool share_may_overflow(Walk *w, IrRef loop, Term count) {
    enum { MOST_TASKS = 256, MOST_TASKS_IN_A_BYTE = 64 };
    IrType type = loop->loop.var->type;
    if (loop->loop.kind != IR_LOOP_PARALLEL || !is_integral(type))
        return false;
    if (type.bits > 32 && count->range.hi <= INT32_MAX && !ir_is_lowered(w->place.function))
        type = IR_INT32;
    Wide room = interval_of_type(type).hi - (type.bits > 8 ? MOST_TASKS : MOST_TASKS_IN_A_BYTE);
    if (type.bits < 32 || term_is_constant(count))
        return count->range.hi > room;
    if (type.bits == 32 && bounds_here(w, count).hi > room)
        facts_assume(w->facts, &w->place,
                     "the extent of each parallel loop plus its threads fits its type");
    return false;
}

// TVM gives a loop 32 bits if its variable never exceeds them, and casts the extent.
static bool extent_may_wrap(Walk *w, IrRef loop) {
    if (loop->loop.var->type.bits <= 32 || ir_is_lowered(w->place.function))
        return false;
    Term extent = settle(w, declared_value(w, loop->loop.extent), false);
    Term fits = term_le(w->terms, term_constant(w->terms, INT32_MIN), extent);
    return extent->range.hi <= INT32_MAX && fits != w->terms->one &&
           prover_prove(w->facts->prover, facts_at(w->facts, &w->place), fits).kind !=
               SOLUTION_NONE;
}

typedef struct {
    Arena *arena;
    IrRef var;
} Sought;

static IrWalk stop_at_dependent_bounds(IrRef node, void *context) {
    const Sought *sought = context;
    if (node->kind == IR_FOR && !counts_from_zero_by_one(node) &&
        (ir_mentions(sought->arena, node->loop.min, sought->var) ||
         ir_mentions(sought->arena, node->loop.extent, sought->var) ||
         (node->loop.step && ir_mentions(sought->arena, node->loop.step, sought->var))))
        return IR_WALK_STOP;
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

// CanonicalizeLoop makes each loop count from 0 by 1. It rewrites the variable's uses, but not
// those in the bounds of another loop that it changes.
static void doubt_inner_bounds(Walk *w, IrRef loop) {
    if (!counts_from_zero_by_one(loop) &&
        !ir_walk(w->arena, loop->loop.body, stop_at_dependent_bounds,
                 &(Sought){w->arena, loop->loop.var}))
        doubt(w, loop, ACT_ANY,
              "TVM makes this loop count from 0, and does not adjust the bounds of one inside it");
}

// The pipeline for TIRx neither makes a loop count from 0 by 1 nor marks one that has exits, though
// its later passes count on both.
static void doubt_irregular_loop(Walk *w, IrRef loop) {
    IrLoopKind kind = loop->loop.kind;
    bool steps = loop->loop.step && !ir_is_int(loop->loop.step, 1);
    const Effects *effects = survey_effects(&w->survey, loop);
    bool has_exits = effects->breaks || effects->continues;
    if ((counts_from_zero_by_one(loop) && !has_exits) || !may_be_built_as_tirx(w->place.function))
        return;
    Term extent = declared_value(w, loop->loop.extent);
    if (kind == IR_LOOP_THREAD && !counts_from_zero_by_one(loop))
        doubt_meaning(w, loop, "the pipeline for TIRx drops the start of a thread binding");
    else if (steps && (kind == IR_LOOP_VECTORIZED || may_be_unrolled(w, loop, extent)))
        doubt_meaning(w, loop,
                      "the pipeline for TIRx drops the step when it unrolls or vectorizes");
    else if (has_exits && extent == w->terms->one && !loop->loop.annotations.count)
        doubt_meaning(w, loop,
                      "the pipeline for TIRx removes a loop of one round, and keeps its break or "
                      "continue");
}

void doubt_loop_or_binding(Walk *w, IrRef loop) {
    if (ir_annotations_change_body(loop->loop.annotations))
        doubt_meaning(w, loop, "a pragma that changes what the loop does is not modelled");
    doubt_inner_bounds(w, loop);
    doubt_irregular_loop(w, loop);
}

void doubt_loop(Walk *w, IrRef loop, Term *count) {
    if (ir_loop_thread(loop) == IR_OTHER_THREAD)
        doubt(w, loop, ACT_ACCESS | ACT_BARRIER, "this kind of thread is not modelled");
    if (is_nested_by_call(w, loop))
        doubt(w, loop, ACT_ANY,
              "a caller's parallel loop is around this one, and TVM's runtime can't nest them");
    if (step_may_overflow(w, loop) || end_may_overflow(w, loop))
        doubt(w, loop, ACT_ANY, "its last step may overflow the loop's variable");
    if (share_may_overflow(w, loop, *count))
        doubt(w, loop, ACT_ANY, "sharing it out among threads may overflow the loop's variable");
    if (may_truncate_below_zero(w, loop->loop.extent))
        doubt(w, loop, ACT_ANY, "TVM may remove it as empty, taking no remainder to be negative");
    if (extent_may_wrap(w, loop))
        doubt(w, loop, ACT_ANY, "TVM may cut its extent to 32 bits, and make a negative one large");
    if (may_lose_exits(w, loop, *count))
        doubt(w, loop, ACT_ANY,
              "a return, break or continue in a vectorized, unrolled or virtual loop is not "
              "modelled");
    if (repeats_virtual_thread(w, loop))
        doubt_meaning(w, loop, "TVM makes one loop of all that bind this virtual thread");
    if (ir_loop_thread(loop) == IR_VIRTUAL_THREAD) {
        doubt_device_region(w, loop->loop.body);
        if ((*count)->range.lo < 1)
            doubt(w, loop, ACT_ANY,
                  "TVM runs some of this once even if there is no virtual thread");
    }
    doubt_pipeline(w, loop, *count);
    if (end_may_move(w, loop)) {
        doubt(w, loop, ACT_ANY,
              "C and CUDA read a loop's end on every round, and its body may change it");
        *count = term_min(w->terms, *count, term_opaque(w->terms, (Interval){1, INT64_MAX}));
    }
}
