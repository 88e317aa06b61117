// The commonest scalar operations, for inner loops. ir_scalar_apply computes through these too,
// so each still has one definition; with a constant `op` they compile to a few instructions.
#pragma once

#include "ir/scalar.h"

#include <math.h>
#include <string.h>

// The low bits of `bits` as a value of an integer type, or of bool.
static inline IrScalar ir_scalar_wrap(IrType type, uint64_t bits) {
    unsigned spare = (64U - type.bits) & 63U;
    if (type.code == IR_INT)
        return (IrScalar){.i = (int64_t)(bits << spare) >> spare};
    return (IrScalar){.u = bits << spare >> spare};
}

// Add, sub or mul. True if the exact result does not fit.
static inline bool ir_scalar_ring(IrOp op, IrType type, IrScalar a, IrScalar b, IrScalar *result) {
    IrScalar exact;
    bool overflows;
    if (type.code == IR_INT)
        overflows = op == IR_OP_ADD   ? __builtin_add_overflow(a.i, b.i, &exact.i)
                    : op == IR_OP_SUB ? __builtin_sub_overflow(a.i, b.i, &exact.i)
                                      : __builtin_mul_overflow(a.i, b.i, &exact.i);
    else
        overflows = op == IR_OP_ADD   ? __builtin_add_overflow(a.u, b.u, &exact.u)
                    : op == IR_OP_SUB ? __builtin_sub_overflow(a.u, b.u, &exact.u)
                                      : __builtin_mul_overflow(a.u, b.u, &exact.u);
    *result = ir_scalar_wrap(type, exact.u);
    return overflows || result->u != exact.u;
}

// Div, mod, floordiv or floormod of signed integers. The divisor is neither 0 nor -1.
static inline int64_t ir_scalar_divide(IrOp op, int64_t a, int64_t b) {
    int64_t quotient = a / b, remainder = a % b;
    bool down =
        (op == IR_OP_FLOORDIV || op == IR_OP_FLOORMOD) && remainder && (remainder < 0) != (b < 0);
    if (op == IR_OP_DIV || op == IR_OP_FLOORDIV)
        return quotient - down;
    return down ? remainder + b : remainder;
}

// Add, sub, mul, div, min or max, before rounding to the type. A double is wide enough that
// rounding twice gives the correctly rounded result in every narrower format. Of two NaNs the first
// stays, in whichever order the C compiler puts the operands.
static inline double ir_scalar_real(IrOp op, double a, double b) {
    switch (op) {
    case IR_OP_ADD: return a + (isnan(a) ? a : b);
    case IR_OP_SUB: return a - b;
    case IR_OP_MUL: return a * (isnan(a) ? a : b);
    case IR_OP_DIV: return a / b;
    case IR_OP_MIN: return a < b ? a : b;
    default: return a > b ? a : b;
    }
}

// What computes a function of one float, before rounding to the type. NULL for any other operation.
typedef double IrUnaryMath(double);
IrUnaryMath *ir_scalar_unary_math(IrOp op);

// A comparison, given how the operands stand. With a NaN all three are false.
static inline bool ir_scalar_order(IrOp op, bool less, bool equal, bool greater) {
    switch (op) {
    case IR_OP_EQ: return equal;
    case IR_OP_NE: return less || greater;
    case IR_OP_LT: return less;
    case IR_OP_LE: return less || equal;
    case IR_OP_GT: return greater;
    default: return greater || equal;
    }
}

static inline double ir_scalar_round32(double value) {
    return (float)value;
}

// The hardware's conversions would quieten a signalling NaN, and so change copied bits.
static inline IrScalar ir_scalar_decode32(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    if (__builtin_expect(isnan(value), 0))
        return (IrScalar){.u = (uint64_t)(bits >> 31) << 63 | UINT64_C(0x7ff) << 52 |
                               (uint64_t)(bits & 0x7fffff) << 29};
    return (IrScalar){.f = value};
}

static inline uint32_t ir_scalar_encode32(IrScalar value) {
    uint32_t bits = (uint32_t)(value.u >> 29) & 0x7fffff;
    if (__builtin_expect(isnan(value.f) && bits, 0))
        return (uint32_t)(value.u >> 63) << 31 | 0x7f800000 | bits;
    float narrow = (float)value.f;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}
