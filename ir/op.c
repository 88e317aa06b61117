#include "ir/op.h"

#include <string.h>

static const IrOpInfo ops[] = {
#define X(identifier, name, class, fewest, most) {name, IR_CLASS_##class, fewest, most},
    IR_OPS(X)
#undef X
};

const IrOpInfo *ir_op_info(IrOp op) {
    return &ops[op];
}

IrOp ir_op_named(const char *name) {
    for (IrOp op = 0; op < IR_OP_COUNT; op++) {
        if (strcmp(ops[op].name, name) == 0)
            return op;
    }
    return IR_OP_UNMODELLED;
}

IrOp ir_atomic_op(const char *name) {
    static const struct {
        const char *cuda, *opencl;
        IrOp op;
    } atomics[] = {
        {"atomicAdd", "atomic_add", IR_OP_ADD},         {"atomicSub", "atomic_sub", IR_OP_SUB},
        {"atomicMin", "atomic_min", IR_OP_MIN},         {"atomicMax", "atomic_max", IR_OP_MAX},
        {"atomicAnd", "atomic_and", IR_OP_BITWISE_AND}, {"atomicOr", "atomic_or", IR_OP_BITWISE_OR},
        {"atomicXor", "atomic_xor", IR_OP_BITWISE_XOR}};
    for (size_t i = 0; i < sizeof atomics / sizeof *atomics; i++) {
        if (strcmp(name, atomics[i].cuda) == 0 || strcmp(name, atomics[i].opencl) == 0)
            return atomics[i].op;
    }
    return IR_OP_UNMODELLED;
}
