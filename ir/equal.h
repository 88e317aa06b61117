// Structural equality. Spans never count, and floats are compared by their bits.
#pragma once

#include "ir/node.h"

// The same structure over the very same variables.
bool ir_equal(Arena *scratch, IrRef a, IrRef b);

// The same structure and names, over variables that correspond one to one.
bool ir_isomorphic(Arena *scratch, IrRef a, IrRef b);
