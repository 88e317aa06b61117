// Loops that may not run as they are written.
#include "analyzer/check/facts/walk.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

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

static IrList pipeline_steps(IrRef body) {
    if (body->kind == IR_BLOCK)
        body = body->block.body;
    IrList steps = body->kind == IR_SEQ ? body->items : (IrList){0};
    while (steps.count && ir_defines(steps.items[0]))
        steps = (IrList){steps.items + 1, steps.count - 1};
    return steps.count == 1 ? pipeline_steps(steps.items[0]) : steps;
}

// TVM gives each stage its own version of the loop's own buffers, and of no others.
static bool stages_share(Walk *w, IrRef writer, IrRef other) {
    IrList buffers = ir_collect(w->arena, other, IR_BUFFER);
    IR_EACH (buffer, buffers) {
        const Meaning *meaning = look_up(w, buffer->buffer.data);
        const Storage *storage = meaning ? meaning->pointer.storage : NULL;
        bool is_versioned = !storage || (storage->allocation && !storage->accesses.count);
        if (!is_versioned && survey_writes(&w->survey, writer, buffer->buffer.data))
            return true;
    }
    return false;
}

static bool pipeline_breaks_dependence(Walk *w, IrRef loop) {
    IrRef stages = ir_lookup(loop->loop.annotations, "software_pipeline_stage");
    if (!stages || stages->kind != IR_TUPLE)
        return false;
    IrList steps = pipeline_steps(loop->loop.body);
    bool paired = steps.count == stages->items.count;
    for (size_t i = 0; i < steps.count; i++) {
        for (size_t j = 0; j < steps.count; j++) {
            int64_t stage = 0;
            bool together = i == j || (paired && ir_as_int(stages->items.items[i], &stage) &&
                                       ir_is_int(stages->items.items[j], stage));
            if (!together && stages_share(w, steps.items[i], steps.items[j]))
                return true;
        }
    }
    return false;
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
    return settle(w, machine_value(w, var, last, true), false) != last;
}

static bool leaves_vector_loop(Walk *w, IrRef loop) {
    const Effects *effects = survey_effects(&w->survey, loop);
    return loop->loop.kind == IR_LOOP_VECTORIZED && (effects->breaks || effects->continues);
}

void doubt_loop(Walk *w, IrRef loop, Term *count) {
    if (ir_loop_thread(loop) == IR_OTHER_THREAD)
        doubt(w, loop, ACT_ACCESS | ACT_BARRIER, "this kind of thread is not modelled");
    if (ir_pragma_changes_loop(loop))
        doubt(w, loop, ACT_ANY, "a pragma that changes what the loop does is not modelled");
    if (step_may_overflow(w, loop))
        doubt(w, loop, ACT_ANY, "its last step may overflow the loop's variable");
    if (leaves_vector_loop(w, loop))
        doubt(w, loop, ACT_ANY, "a break or continue in a vectorized loop is not modelled");
    if (pipeline_breaks_dependence(w, loop))
        doubt(w, loop, ACT_ACCESS,
              "two stages of its software pipeline share a buffer that gets no versions");
    if (end_may_move(w, loop)) {
        doubt(w, loop, ACT_ANY,
              "C and CUDA read a loop's end on every round, and its body may change it");
        *count = term_min(w->terms, *count, term_opaque(w->terms, (Interval){1, INT64_MAX}));
    }
}
