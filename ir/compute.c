#include "ir/compute.h"

size_t ir_computed_from(IrRef expr, IrRef operands[IR_MOST_COMPUTED]) {
    if (expr->kind == IR_CAST || expr->kind == IR_NOT) {
        operands[0] = expr->operand;
        return 1;
    }
    bool on_bits = expr->kind == IR_CALL && expr->call.args.count == 2 &&
                   ir_op_info(expr->call.op)->op_class == IR_CLASS_BITS;
    if (!on_bits && expr->kind != IR_BINARY)
        return 0;
    operands[0] = on_bits ? expr->call.args.items[0] : expr->binary.a;
    operands[1] = on_bits ? expr->call.args.items[1] : expr->binary.b;
    return 2;
}

IrEval ir_compute(IrRef expr, const IrScalar *operands, IrScalar *result) {
    switch (expr->kind) {
    case IR_NOT: result->i = !operands[0].i; return IR_EVAL_OK;
    case IR_CAST: return ir_scalar_cast(expr->operand->type, expr->type, operands[0], result);
    case IR_BINARY: return ir_scalar_apply(expr->binary.op, expr->binary.a->type, operands, result);
    default:
        return ir_scalar_apply(expr->call.op, expr->call.args.items[0]->type, operands, result);
    }
}
