// Whether what an instruction loads into registers reaches memory before its thread synchronises.
#pragma once

#include "ir/intrinsics/instructions.h"

// Whether that holds for each call of the row in the function, as far as straight code shows. The
// operands of such a call are its registers and then at most two more.
bool x_results_are_stored(IrExpansion *x);
