// Spells out the intrinsics that C's math library lacks, and drops branch hints.
#include "analyzer/lower/pass.h"

static IrRef expand(IrRef node, void *context) {
    Lowering *lowering = context;
    Arena *arena = lowering->arena;
    if (ir_is_call(node, IR_OP_LIKELY))
        return node->call.args.items[0];
    if (!ir_is_call(node, IR_OP_RSQRT) && !ir_is_call(node, IR_OP_SIGMOID))
        return node;
    IrRef one = lower_constant(lowering, node->type, 1), divisor;
    if (node->call.op == IR_OP_RSQRT) {
        divisor = ir_call(arena, IR_OP_SQRT, node->type, node->call.args);
    } else {
        IrRef negated = ir_binary(arena, IR_OP_SUB, lower_constant(lowering, node->type, 0),
                                  node->call.args.items[0]);
        divisor = ir_binary(arena, IR_OP_ADD, one,
                            ir_call(arena, IR_OP_EXP, node->type, IR_LIST(arena, negated)));
    }
    return lower_with_span(lowering, ir_binary(arena, IR_OP_DIV, one, divisor), node->span);
}

IrRef lower_intrinsics(Lowering *lowering, IrRef body) {
    return lower_rewrite(lowering, body, expand, lowering);
}
