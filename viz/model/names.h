// Keeps buffers that TVM gave one name apart in a picture.
#pragma once

#include "ir/node.h"

// In each function, a buffer named like an earlier one over other storage gets a suffix: A_1.
IrRef number_namesakes(Arena *arena, IrRef module);
