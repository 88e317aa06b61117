// The loops that TVM may write anew: from 0, in pieces, or once for each round.
#include "analyzer/check/facts/walk.h"
#include "ir/walk.h"

#include <string.h>

static IrWalk stop_at_unroll_pragma(IrRef node, void *context) {
    (void)context;
    const char *key = node->kind == IR_ATTR   ? node->attr.key
                      : node->kind == IR_PAIR ? node->pair.key
                                              : "";
    return strcmp(key, "pragma_auto_unroll_max_step") == 0 ? IR_WALK_STOP : IR_WALK_INTO;
}

static bool may_be_unrolled_by_pragma(Walk *w) {
    IrRef function = w->place.function;
    if (w->unrolling.function != function) {
        w->unrolling.function = function;
        w->unrolling.has_pragma = !ir_walk(w->arena, function, stop_at_unroll_pragma, NULL);
    }
    return w->unrolling.has_pragma;
}

bool counts_from_zero_by_one(IrRef loop) {
    return ir_is_int(loop->loop.min, 0) && (!loop->loop.step || ir_is_int(loop->loop.step, 1));
}

bool may_be_unrolled(Walk *w, IrRef loop, Term count) {
    return loop->loop.kind == IR_LOOP_UNROLLED || ir_loop_thread(loop) == IR_VIRTUAL_THREAD ||
           (term_is_constant(count) && may_be_unrolled_by_pragma(w));
}

static const char hint[] = "pragma_loop_partition_hint";

void note_partition_hint(Walk *w, IrRef attribute) {
    if (strcmp(attribute->attr.key, hint) == 0)
        w->has_partition_hint = true;
}

bool has_partition_hint(const Walk *w, IrRef loop) {
    return w->has_partition_hint || ir_lookup(loop->loop.annotations, hint);
}

bool may_peel_rounds(Walk *w, IrRef loop) {
    return ir_awaits_lowering(w->place.function) &&
           (pipeline_stages(loop) || has_partition_hint(w, loop));
}

Term path_before_unrolling(Walk *w) {
    Term path = NULL;
    for (const Loop *loop = w->place.loop; loop; loop = loop->parent) {
        if (loop->node->kind == IR_FOR && !ir_is_lowered(loop->function) &&
            may_be_unrolled(w, loop->node, loop->counter.extent))
            path = loop->entered;
    }
    return path;
}
