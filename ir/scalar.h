// The one definition of each scalar operation. Execution, constant folding and the confirmation
// of witnesses all compute through it.
#pragma once

#include "ir/op.h"
#include "ir/type.h"

// Integers are sign- or zero-extended from their width, and bool is 0 or 1. A float of any
// width is held as the double of the same value.
typedef union {
    int64_t i;
    uint64_t u;
    double f;
} IrScalar;

typedef enum {
    IR_EVAL_OK,
    IR_EVAL_WRAPPED, // the exact integer does not fit; the result is the wrapped one
    IR_EVAL_DIVISION_BY_ZERO,
    IR_EVAL_UNDEFINED,   // a shift count outside the width, a float too large for the integer
    IR_EVAL_BACK_END,    // TVM's back ends treat this NaN differently; the result is LLVM's
    IR_EVAL_UNSUPPORTED, // no such scalar operation on this type
} IrEval;

// `type` is the element type of the operands (of the first, where they differ). `result` is
// always set, to zero where there is no value.
IrEval ir_scalar_apply(IrOp op, IrType type, const IrScalar *operands, IrScalar *result);
IrEval ir_scalar_cast(IrType from, IrType to, IrScalar value, IrScalar *result);

// Back ends that depart from LLVM where an operand is a NaN.
typedef enum {
    IR_NANS_AS_LLVM, // != is false, and min and max give their second operand
    IR_NANS_AS_C,    // != is true
    IR_NANS_AS_CUDA, // so too, and min and max give the operand that is a number
} IrNanRules;

// `kind` is that of a TVM target.
IrNanRules ir_nan_rules(const char *kind);

// The result under those rules of an operation that gave IR_EVAL_BACK_END.
IrScalar ir_scalar_with_nan(IrNanRules rules, IrOp op, IrScalar a, IrScalar b);

// The nearest value of a float type, ties to even.
double ir_scalar_round(IrType type, double value);

// To and from the bits that memory holds.
uint64_t ir_scalar_encode(IrType type, IrScalar value);
IrScalar ir_scalar_decode(IrType type, uint64_t bits);
