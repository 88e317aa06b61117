// One step of evaluating an expression, for walks that know the values of its leaves.
#pragma once

#include "ir/node.h"
#include "ir/scalar.h"

enum { IR_MOST_COMPUTED = 2 };

// Lists the operands of a cast, a not, a binary node or a call on two sets of bits. Any other node
// has none.
size_t ir_computed_from(IrRef expr, IrRef operands[IR_MOST_COMPUTED]);

// The value of such a node, given those of its operands.
IrEval ir_compute(IrRef expr, const IrScalar *operands, IrScalar *result);
