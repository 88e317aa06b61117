// A pair of float32 in one register. A kernel may leave one half unwritten and use only the other,
// so the halves are kept apart wherever nothing needs the whole.
#pragma once

#include "ir/intrinsics/instructions.h"

// Two integers of one width as one of twice that, the low half first.
IrRef x_packed(IrExpansion *x, IrRef low, IrRef high);

// Half 0 or 1 of a value of 64 bits.
IrRef x_half(IrExpansion *x, IrRef pair, int half);

// As x_value and x_assign_bits, for a row with a formula.
IrRef x_register(IrExpansion *x, size_t operand);
void x_assign_register(IrExpansion *x, size_t operand, IrRef value);
