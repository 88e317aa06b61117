// Instructions that only compute, each by the formula in its row. The table is in computing.c.
//
//     formula      [modifiers "="] alternative {";" alternative}
//     alternative  {modifier ":"} term {"," term}
//     term         operand | number | "W" | word "(" term {"," term} ")"
//
// The first alternative applies whose modifiers the call has, and it has a term for each
// destination. The operands after those are a, b, c and so on, and W is the width of the
// instruction's type. A helper's row states the modifiers that an instruction's call would.
// Integers of 32 bits or fewer are computed in 64, and the destination keeps the low bits.
#pragma once

#include "ir/intrinsics/instructions.h"

// The expansions of an instruction, and of a helper that yields its result.
void x_compute_into(IrExpansion *x);
IrRef x_computed(IrExpansion *x);

// A formula of one term, with its own modifiers, on other values than a call's operands.
IrRef x_formula(IrExpansion *x, const char *formula, IrType type, IrList operands);
