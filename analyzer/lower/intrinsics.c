// Spells out the intrinsics that C's math library lacks, uses C's division where it rounds the same
// way, and drops branch hints.
#include "analyzer/lower/pass.h"

typedef struct {
    Lowering *lowering;
    IrRanges ranges;
} Expander;

static IrRef truncating_if_equal(Expander *expander, IrRef node) {
    IrOp op = node->binary.op;
    if ((op != IR_OP_FLOORDIV && op != IR_OP_FLOORMOD) ||
        ir_interval(&expander->ranges, node->binary.a).low < 0 ||
        ir_interval(&expander->ranges, node->binary.b).low < 1)
        return node;
    IrNode fields = *node;
    fields.binary.op = op == IR_OP_FLOORDIV ? IR_OP_DIV : IR_OP_MOD;
    return ir_make(expander->lowering->arena, &fields);
}

static IrRef expand(IrRef node, void *context) {
    Expander *expander = context;
    Lowering *lowering = expander->lowering;
    Arena *arena = lowering->arena;
    if (node->kind == IR_BINARY)
        return truncating_if_equal(expander, node);
    if (ir_is_call(node, IR_OP_LIKELY))
        return node->call.args.items[0];
    if (!ir_is_call(node, IR_OP_RSQRT) && !ir_is_call(node, IR_OP_SIGMOID))
        return node;
    IrRef one = ir_constant(lowering->arena, node->type, 1), divisor;
    if (node->call.op == IR_OP_RSQRT) {
        divisor = ir_call(arena, IR_OP_SQRT, node->type, node->call.args);
    } else {
        IrRef negated = ir_binary(arena, IR_OP_SUB, ir_constant(lowering->arena, node->type, 0),
                                  node->call.args.items[0]);
        divisor = ir_binary(arena, IR_OP_ADD, one,
                            ir_call(arena, IR_OP_EXP, node->type, IR_LIST(arena, negated)));
    }
    return lower_with_span(lowering, ir_binary(arena, IR_OP_DIV, one, divisor), node->span);
}

IrRef lower_intrinsics(Lowering *lowering, IrRef body) {
    Expander expander = {lowering, lower_ranges(lowering, body, false)};
    return lower_rewrite(lowering, body, expand, &expander);
}
