// Replaces each unrolled loop by a copy of its body for every iteration.
#include "analyzer/lower/pass.h"

#include <inttypes.h>

static IrWalk count_node(IrRef node, void *count) {
    (void)node;
    ++*(size_t *)count;
    return IR_WALK_INTO;
}

static IrRef unroll(IrRef node, void *context) {
    Lowering *lowering = context;
    Arena *arena = lowering->arena;
    if (node->kind != IR_FOR || node->loop.kind != IR_LOOP_UNROLLED || lowering->error)
        return node;
    int64_t extent, step = 1;
    if (!ir_as_int(node->loop.extent, &extent) ||
        (node->loop.step && (!ir_as_int(node->loop.step, &step) || step < 1)) ||
        lower_has(lowering, node, LOWER_JUMPS))
        return lower_as_serial(lowering, node);
    int64_t copies = extent > 0 ? (extent - 1) / step + 1 : 0;
    size_t size = 0;
    ir_walk(arena, node->loop.body, count_node, &size);
    if (copies > LOWER_MOST_GROWTH || (lowering->growth += size * copies) > LOWER_MOST_GROWTH)
        return lower_fail(lowering, node,
                          "unrolling the %" PRId64 " iterations of %s passes the limit of %d "
                          "copied nodes; make the loop serial, or split it",
                          copies, ir_name(node->loop.var), LOWER_MOST_GROWTH);
    IrVec statements = {0};
    IrType type = node->loop.var->type;
    IrRef min = lower_pinned(lowering, "start", ir_cast(arena, type, node->loop.min), &statements);
    for (int64_t i = 0; i < copies; i++) {
        IrRef value = lower_binary(lowering, IR_OP_ADD, min, ir_int(arena, type, i * step));
        VEC_PUSH(arena, statements, lower_copy(lowering, node->loop.body, node->loop.var, value));
    }
    return lower_seq(lowering, statements);
}

IrRef lower_unroll(Lowering *lowering, IrRef body) {
    return lower_rewrite(lowering, body, unroll, lowering);
}
