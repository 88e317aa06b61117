// Lowering: from blocks and tensor statements to flat loops over flat memory.
#pragma once

#include "ir/node.h"

typedef struct {
    const char *pass;
    IrRef module; // what the pass left
} LowerStage;

typedef struct {
    VEC(LowerStage) stages; // one for each pass that finished
    const char *error;      // why the next one could not, or NULL
    const IrSpan *span;     // optional: where
} LowerResult;

// The passes in the order they run; NULL past the last.
const char *lower_pass_name(size_t index);

// `module` is as it was read, and has no lint error. `until` is the last pass to run, or NULL.
LowerResult lower_module(Arena *arena, IrRef module, const char *until);
