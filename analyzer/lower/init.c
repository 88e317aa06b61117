// Makes a block's init the first statement of its body, run where every reduction axis starts.
#include "analyzer/lower/pass.h"

static IrRef inline_init(IrRef node, void *context) {
    Lowering *lowering = context;
    Arena *arena = lowering->arena;
    if (node->kind != IR_BLOCK || !node->block.init)
        return node;
    IrRef at_start = NULL;
    IR_EACH (axis, node->block.axes) {
        if (axis->axis.kind != IR_AXIS_REDUCE)
            continue;
        IrRef var = axis->axis.var, domain = axis->axis.domain;
        IrRef start =
            domain ? ir_cast(arena, var->type, domain->range.min) : ir_int(arena, var->type, 0);
        at_start = lower_and(lowering, at_start, ir_binary(arena, IR_OP_EQ, var, start));
    }
    IrNode fields = *node;
    fields.block.init = NULL;
    fields.block.body =
        ir_seq(arena, IR_LIST(arena, lower_guarded(lowering, at_start, node->block.init),
                              node->block.body));
    return ir_make(arena, &fields);
}

IrRef lower_init(Lowering *lowering, IrRef body) {
    return lower_rewrite(lowering, body, inline_init, lowering);
}
