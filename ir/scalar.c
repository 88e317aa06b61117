// Operations and casts on scalars.
#include "ir/scalar_inline.h"

static bool is_whole(IrType type) {
    return is_integral(type) || type.code == IR_HANDLE;
}

static bool whole_less(IrType type, IrScalar a, IrScalar b) {
    return type.code == IR_INT ? a.i < b.i : a.u < b.u;
}

static IrEval ring(IrOp op, IrType type, IrScalar a, IrScalar b, IrScalar *result) {
    return ir_scalar_ring(op, type, a, b, result) ? IR_EVAL_WRAPPED : IR_EVAL_OK;
}

static IrEval divide(IrOp op, IrType type, IrScalar a, IrScalar b, IrScalar *result) {
    bool quotient = op == IR_OP_DIV || op == IR_OP_FLOORDIV;
    if (!b.u)
        return IR_EVAL_DIVISION_BY_ZERO;
    if (type.code != IR_INT)
        result->u = quotient ? a.u / b.u : a.u % b.u;
    else if (b.i != -1)
        result->i = ir_scalar_divide(op, a.i, b.i);
    else if (quotient)
        return ring(IR_OP_MUL, type, a, b, result);
    return IR_EVAL_OK;
}

static IrScalar shifted_right(IrType type, IrScalar a, uint64_t count) {
    return type.code == IR_INT ? (IrScalar){.i = a.i >> count} : (IrScalar){.u = a.u >> count};
}

static IrEval shift(IrOp op, IrType type, IrScalar a, uint64_t count, IrScalar *result) {
    if (count >= type.bits || count >= 64)
        return IR_EVAL_UNDEFINED;
    if (op == IR_OP_SHIFT_RIGHT) {
        *result = shifted_right(type, a, count);
        return IR_EVAL_OK;
    }
    *result = ir_scalar_wrap(type, a.u << count);
    return shifted_right(type, *result, count).u == a.u ? IR_EVAL_OK : IR_EVAL_WRAPPED;
}

static IrEval apply_whole(IrOp op, IrType type, IrScalar a, IrScalar b, IrScalar *result) {
    switch (op) {
    case IR_OP_ADD:
    case IR_OP_SUB:
    case IR_OP_MUL: return ring(op, type, a, b, result);
    case IR_OP_DIV:
    case IR_OP_MOD:
    case IR_OP_FLOORDIV:
    case IR_OP_FLOORMOD: return divide(op, type, a, b, result);
    case IR_OP_SHIFT_LEFT:
    case IR_OP_SHIFT_RIGHT: return shift(op, type, a, b.u, result);
    case IR_OP_MIN: *result = whole_less(type, a, b) ? a : b; break;
    case IR_OP_MAX: *result = whole_less(type, b, a) ? a : b; break;
    case IR_OP_AND: result->u = a.u && b.u; break;
    case IR_OP_OR: result->u = a.u || b.u; break;
    case IR_OP_BITWISE_AND: result->u = a.u & b.u; break;
    case IR_OP_BITWISE_OR: result->u = a.u | b.u; break;
    case IR_OP_BITWISE_XOR: result->u = a.u ^ b.u; break;
    case IR_OP_BITWISE_NOT: *result = ir_scalar_wrap(type, ~a.u); break;
    case IR_OP_POPCOUNT:
        *result = ir_scalar_wrap(type, (uint64_t)__builtin_popcountll(ir_scalar_encode(type, a)));
        break;
    case IR_OP_CLZ:
        if (!a.u)
            return IR_EVAL_UNDEFINED;
        result->i = __builtin_clzll(ir_scalar_encode(type, a)) - (64 - type.bits);
        break;
    case IR_OP_ISNAN: break;
    default: return IR_EVAL_UNSUPPORTED;
    }
    return IR_EVAL_OK;
}

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double (*const unary_math[IR_OP_COUNT])(double) = {
    [IR_OP_EXP] = exp,         [IR_OP_EXP2] = exp2,
    [IR_OP_EXP10] = exp10,     [IR_OP_LOG] = log,
    [IR_OP_LOG2] = log2,       [IR_OP_LOG10] = log10,
    [IR_OP_LOG1P] = log1p,     [IR_OP_SQRT] = sqrt,
    [IR_OP_SIGMOID] = sigmoid, [IR_OP_RSQRT] = reciprocal_root,
    [IR_OP_ERF] = erf,         [IR_OP_FABS] = fabs,
    [IR_OP_FLOOR] = floor,     [IR_OP_CEIL] = ceil,
    [IR_OP_TRUNC] = trunc,     [IR_OP_NEARBYINT] = nearbyint,
    [IR_OP_SIN] = sin,         [IR_OP_COS] = cos,
    [IR_OP_TAN] = tan,         [IR_OP_ASIN] = asin,
    [IR_OP_ACOS] = acos,       [IR_OP_ATAN] = atan,
    [IR_OP_SINH] = sinh,       [IR_OP_COSH] = cosh,
    [IR_OP_TANH] = tanh,       [IR_OP_ASINH] = asinh,
    [IR_OP_ACOSH] = acosh,     [IR_OP_ATANH] = atanh,
    [IR_OP_ROUND] = round,
};

IrUnaryMath *ir_scalar_unary_math(IrOp op) {
    return unary_math[op];
}

static double (*const binary_math[IR_OP_COUNT])(double, double) = {
    [IR_OP_POW] = pow,           [IR_OP_ATAN2] = atan2, [IR_OP_HYPOT] = hypot,
    [IR_OP_COPYSIGN] = copysign, [IR_OP_FMOD] = fmod,   [IR_OP_MOD] = fmod,
};

// Neighbours in a format are neighbours in its bits, on either side of zero.
static double next_after(IrType type, double from, double to) {
    if (isnan(from) || isnan(to))
        return NAN;
    if (from == to)
        return to;
    if (from == 0)
        return copysign(ir_scalar_decode(type, 1).f, to);
    uint64_t bits = ir_scalar_encode(type, (IrScalar){.f = fabs(from)});
    bool away = (to > from) == (from > 0);
    return copysign(ir_scalar_decode(type, away ? bits + 1 : bits - 1).f, from);
}

static IrEval apply_float(IrOp op, IrType type, const IrScalar *x, IrScalar *result) {
    double value;
    if ((op >= IR_OP_ADD && op <= IR_OP_DIV) || op == IR_OP_MIN || op == IR_OP_MAX)
        value = ir_scalar_real(op, x[0].f, x[1].f);
    else if (unary_math[op])
        value = unary_math[op](x[0].f);
    else if (binary_math[op])
        value = binary_math[op](x[0].f, x[1].f);
    else if (op == IR_OP_FMA && type.bits == 32)
        value = fmaf((float)x[0].f, (float)x[1].f, (float)x[2].f);
    else if (op == IR_OP_FMA)
        value = fma(x[0].f, x[1].f, x[2].f);
    else if (op == IR_OP_NEXTAFTER) // TVM computes the narrow formats in float32
        value = next_after(type.code == IR_FLOAT ? type : IR_FLOAT32, x[0].f, x[1].f);
    else if (op == IR_OP_LDEXP)
        value = scalbln(x[0].f, x[1].i);
    else
        return IR_EVAL_UNSUPPORTED;
    result->f = ir_scalar_round(type, value);
    return IR_EVAL_OK;
}

static bool compare(IrOp op, IrType type, IrScalar a, IrScalar b) {
    if (ir_type_is_float(type))
        return ir_scalar_order(op, isless(a.f, b.f), a.f == b.f, isgreater(a.f, b.f));
    return ir_scalar_order(op, whole_less(type, a, b), a.u == b.u, whole_less(type, b, a));
}

IrNanRules ir_nan_rules(const char *kind) {
    static const struct {
        const char *kind;
        IrNanRules rules;
    } targets[] = {{"c", IR_NANS_AS_C},
                   {"opencl", IR_NANS_AS_C},
                   {"metal", IR_NANS_AS_C},
                   {"cuda", IR_NANS_AS_CUDA}};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(kind, targets[i].kind) == 0)
            return targets[i].rules;
    }
    return IR_NANS_AS_LLVM;
}

IrScalar ir_scalar_with_nan(IrNanRules rules, IrOp op, IrScalar a, IrScalar b) {
    if (op == IR_OP_NE)
        return (IrScalar){.u = rules != IR_NANS_AS_LLVM};
    return rules == IR_NANS_AS_CUDA && isnan(b.f) ? a : b;
}

static bool depends_on_back_end(IrOp op, IrType type, const IrScalar *x) {
    return (op == IR_OP_NE || op == IR_OP_MIN || op == IR_OP_MAX) && ir_type_is_float(type) &&
           isunordered(x[0].f, x[1].f);
}

IrEval ir_scalar_apply(IrOp op, IrType type, const IrScalar *operands, IrScalar *result) {
    if (depends_on_back_end(op, type, operands)) {
        *result = ir_scalar_with_nan(IR_NANS_AS_LLVM, op, operands[0], operands[1]);
        return IR_EVAL_BACK_END;
    }
    const IrOpInfo *info = ir_op_info(op);
    IrScalar value = {0}; // `result` may be one of the operands
    IrEval status = IR_EVAL_OK;
    if (info->op_class > IR_CLASS_VALUE || !info->fewest ||
        !(is_whole(type) || ir_type_is_float(type)))
        status = IR_EVAL_UNSUPPORTED;
    else if (info->op_class == IR_CLASS_COMPARISON)
        value.u = compare(op, type, operands[0], operands[1]);
    else if (op == IR_OP_LIKELY)
        value = operands[0];
    else if (op == IR_OP_IF_THEN_ELSE)
        value = operands[operands[0].u ? 1 : 2];
    else if (is_whole(type))
        status = apply_whole(op, type, operands[0], operands[info->fewest > 1], &value);
    else if (op == IR_OP_ISNAN)
        value.u = isnan(operands[0].f) != 0;
    else
        status = apply_float(op, type, operands, &value);
    *result = value;
    return status;
}

static double whole_to_float(IrType from, IrType to, IrScalar value) {
    bool negative = from.code == IR_INT && value.i < 0;
    uint64_t magnitude = negative ? -value.u : value.u;
    // Bits that a double can't hold become one sticky bit, so that nothing is rounded twice.
    if (to.bits < 64 && magnitude >> 53 && (magnitude & 0x7ff))
        magnitude = (magnitude & ~UINT64_C(0x7ff)) | 0x800;
    return ir_scalar_round(to, negative ? -(double)magnitude : (double)magnitude);
}

static IrEval float_to_whole(IrType to, double value, IrScalar *result) {
    bool is_signed = to.code == IR_INT;
    double whole = trunc(value), limit = ldexp(1, to.bits - is_signed);
    if (!(whole < limit && whole >= (is_signed ? -limit : 0)))
        return IR_EVAL_UNDEFINED;
    *result = is_signed ? (IrScalar){.i = (int64_t)whole} : (IrScalar){.u = (uint64_t)whole};
    return IR_EVAL_OK;
}

IrEval ir_scalar_cast(IrType from, IrType to, IrScalar value, IrScalar *result) {
    bool from_float = ir_type_is_float(from);
    *result = (IrScalar){0};
    if (!(from_float || is_whole(from)) || !(ir_type_is_float(to) || is_whole(to)))
        return IR_EVAL_UNSUPPORTED;
    if (to.code == IR_BOOL) {
        result->u = from_float ? value.f != 0 : value.u != 0;
    } else if (ir_type_is_float(to)) {
        result->f = from_float ? ir_scalar_round(to, value.f) : whole_to_float(from, to, value);
    } else if (from_float) {
        return float_to_whole(to, value.f, result);
    } else {
        *result = ir_scalar_wrap(to, value.u);
        bool changes_sign = (from.code == IR_INT) != (to.code == IR_INT) && value.i < 0;
        if (result->u != value.u || changes_sign)
            return IR_EVAL_WRAPPED;
    }
    return IR_EVAL_OK;
}
