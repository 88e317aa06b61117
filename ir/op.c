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
