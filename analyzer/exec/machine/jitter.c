// Other roundings than the nearest, which show how much a result owes to rounding.
#include "analyzer/exec/arguments/random.h"
#include "analyzer/exec/machine/machine.h"

#include <math.h>

static bool is_exact_sum(double a, double b, double sum) {
    return fabs(a) < fabs(b) ? sum - b == a : sum - a == b;
}

static bool is_exact_product(double a, double b, double product) {
    return product == 0 ? a == 0 || b == 0 : fma(a, b, -product) == 0;
}

static bool is_exact(IrOp op, double a, double b, double result) {
    switch (op) {
    case IR_OP_ADD: return is_exact_sum(a, b, result);
    case IR_OP_SUB: return is_exact_sum(a, -b, result);
    case IR_OP_MUL: return is_exact_product(a, b, result);
    case IR_OP_DIV: return is_exact_product(result, b, a);
    case IR_OP_SQRT: return is_exact_product(result, result, a);
    case IR_OP_MIN:
    case IR_OP_MAX:
    case IR_OP_FABS ... IR_OP_NEARBYINT:
    case IR_OP_ROUND:
    case IR_OP_COPYSIGN ... IR_OP_FMOD: return true;
    default: return false;
    }
}

static bool has_pole(IrOp op, double a, double b) {
    if (op == IR_OP_DIV)
        return b == 0;
    return a == 0 && (op == IR_OP_RSQRT || (op >= IR_OP_LOG && op <= IR_OP_LOG10));
}

// Two units cover a constant's own rounding, and a library's less careful functions. Equal results
// move alike, so that a value still equals itself where it is computed twice.
static Value moved(const Machine *m, IrType type, Value value) {
    uint64_t jitter = m->request->jitter, state = value.scalar.u ^ jitter << 8;
    int64_t reach = type.bits < 32 ? 1 : 2;
    int64_t units = jitter == EXEC_JITTER_OUTWARD ? reach : -reach;
    if (jitter >= EXEC_JITTER_RANDOM)
        units += (int64_t)(next_random(&state) % (uint64_t)(2 * reach + 1));
    double size = fabs(value.scalar.f);
    int64_t bits = (int64_t)ir_scalar_encode(type, (IrScalar){.f = size}) + units;
    double other = ir_scalar_decode(type, bits < 0 ? 0 : (uint64_t)bits).f;
    if (isfinite(other) && (other > size) == (units > 0))
        value.scalar.f = copysign(other, value.scalar.f);
    return value;
}

// A constant with many digits stands for a number that it only comes near, such as a third.
IrScalar jitter_operand(const Machine *m, IrOp op, IrType type, Value operand) {
    bool computes = op <= IR_OP_DIV || op == IR_OP_FMA;
    if (!computes || operand.taint || !ir_type_is_float(type) || !isfinite(operand.scalar.f))
        return operand.scalar;
    double digits = ldexp(frexp(operand.scalar.f, &(int){0}), type.bits * 3 / 8);
    return digits == floor(digits) ? operand.scalar : moved(m, type, operand).scalar;
}

static Value undefined(Value value) {
    value.taint |= TAINT_UNDEFINED;
    return value;
}

Value jitter_result(const Machine *m, IrOp op, IrType type, const IrScalar *operands,
                    Value result) {
    if (!ir_type_is_float(type) || op == IR_OP_ISNAN)
        return result;
    double a = operands[0].f, b = op == IR_OP_LDEXP ? 0 : operands[1].f, value = result.scalar.f;
    bool compares = ir_op_info(op)->op_class == IR_CLASS_COMPARISON;
    // Which operand a NaN lets through depends on their order.
    if (compares || op == IR_OP_MIN || op == IR_OP_MAX)
        return isnan(a) || isnan(b) ? undefined(result) : result;
    if (!isfinite(a) || !isfinite(b) || isnan(value))
        return result;
    if (isinf(value))
        return has_pole(op, a, b) ? result : undefined(result);
    return is_exact(op, a, b, value) ? result : moved(m, type, result);
}

Value jitter_cast(const Machine *m, IrType from, IrType to, IrScalar operand, Value result) {
    IrScalar wide;
    ir_scalar_cast(from, IR_FLOAT64, operand, &wide);
    if (!ir_type_is_float(to) || isnan(wide.f) || wide.f == result.scalar.f)
        return result;
    return isfinite(result.scalar.f) ? moved(m, to, result) : undefined(result);
}
