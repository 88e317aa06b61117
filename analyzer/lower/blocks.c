// Removes blocks: axes give way to their values, and the predicate becomes an if.
#include "analyzer/lower/pass.h"

static IrRef remove_block(IrRef node, void *context) {
    Lowering *lowering = context;
    Arena *arena = lowering->arena;
    if (node->kind != IR_BLOCK)
        return node;
    IrVec statements = {0};
    Map values = {0};
    IR_EACH (axis, node->block.axes) {
        IrRef var = axis->axis.var;
        if (!axis->axis.value)
            return lower_fail(lowering, node, "the axis %s has no value", ir_name(var));
        IrRef value = ir_cast(arena, var->type, axis->axis.value);
        map_put(arena, &values, var, lower_pinned(lowering, ir_name(var), value, &statements));
    }
    IR_EACH (match, node->block.matches)
        VEC_PUSH(arena, statements, ir_rewrite(arena, match, &values, NULL, NULL));
    VEC_PUSH(arena, statements, ir_rewrite(arena, node->block.body, &values, NULL, NULL));
    return lower_guarded(lowering, node->block.predicate, lower_seq(lowering, statements));
}

IrRef lower_blocks(Lowering *lowering, IrRef body) {
    return lower_rewrite(lowering, body, remove_block, lowering);
}
