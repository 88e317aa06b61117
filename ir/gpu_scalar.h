// The arithmetic of NVIDIA's processors where the core IR has none like it: floats with a rounding
// mode, flushing or saturation, packed pairs, and the rarer operations on bits. It works on the
// bits that registers hold, as the PTX manual defines it.
#pragma once

#include "ir/scalar.h"

// clang-format off
typedef enum {
    IR_GPU_UNKNOWN, // some function of its operands, which can't be run
    IR_GPU_CONVERT, IR_GPU_ADD, IR_GPU_SUB, IR_GPU_MUL, IR_GPU_FMA, IR_GPU_DIV, IR_GPU_MIN, IR_GPU_MAX,
    IR_GPU_ABS, IR_GPU_NEG, IR_GPU_COPYSIGN, IR_GPU_RCP, IR_GPU_SQRT, IR_GPU_RSQRT, IR_GPU_EX2,
    IR_GPU_LG2, IR_GPU_SIN, IR_GPU_COS, IR_GPU_TANH,
    IR_GPU_ORDER, // one of the bits below
    // Of integers only.
    IR_GPU_REM, IR_GPU_HIGH_PRODUCT, IR_GPU_LENGTH, IR_GPU_REVERSE, IR_GPU_PERMUTE, IR_GPU_NTH_BIT,
    IR_GPU_PACK, // two halves of the result, the low one first
} IrGpuOp;

enum { IR_GPU_LESS = 1, IR_GPU_EQUAL = 2, IR_GPU_GREATER = 4, IR_GPU_UNORDERED = 8 };

// IR_GPU_APPROXIMATE gives the nearest result too, which lies within every bound of the manual.
typedef enum {
    IR_GPU_NEAREST, IR_GPU_TO_ZERO, IR_GPU_DOWN, IR_GPU_UP, IR_GPU_TIES_AWAY, IR_GPU_APPROXIMATE,
} IrGpuRounding;
// clang-format on

enum {
    IR_GPU_WHOLE = 1 << 0,     // rounds to an integer
    IR_GPU_FLUSHES = 1 << 1,   // .ftz
    IR_GPU_SATURATES = 1 << 2, // .sat
    IR_GPU_FINITE = 1 << 3,    // .satfinite
    IR_GPU_RELU = 1 << 4,
    IR_GPU_KEEPS_NAN = 1 << 5, // of min and max
    IR_GPU_MAGNITUDE = 1 << 6, // likewise, .abs
    IR_GPU_FROM_PAIR = 1 << 7,
    IR_GPU_TO_PAIR =
        1 << 8, // without a pair to start from, the first operand goes to the high half
};

typedef struct {
    const char *name; // PTX's
    IrType type;
    int bits; // that it takes in a register
    int precision, least_exponent;
    double largest;
} IrGpuFormat;

// The formats are numbered from 0, and past the last there is NULL.
const IrGpuFormat *ir_gpu_format(unsigned number);

typedef struct {
    IrGpuOp op;
    unsigned from, to; // formats
    IrGpuRounding rounding;
    unsigned flags;
} IrGpuForm;

// As the constant operand of IR_OP_GPU_SCALAR.
static inline uint32_t ir_gpu_code(IrGpuForm form) {
    return form.op | form.from << 6 | form.to << 11 | form.rounding << 16 | form.flags << 19;
}

static inline IrGpuForm ir_gpu_form(uint32_t code) {
    return (IrGpuForm){code & 63, code >> 6 & 31, code >> 11 & 31, code >> 16 & 7, code >> 19};
}

// Whether its first two operands go to different parts of the result, so that a kernel may leave
// one undefined and use only the other.
static inline bool ir_gpu_packs(IrGpuForm form) {
    return form.op == IR_GPU_PACK ||
           (form.flags & IR_GPU_TO_PAIR && !(form.flags & IR_GPU_FROM_PAIR));
}

// There are three operands, with any bits above their format's. The result is of that integer type.
IrEval ir_gpu_apply(IrGpuForm form, IrType type, const IrScalar *operands, IrScalar *result);
