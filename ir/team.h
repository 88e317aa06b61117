// The threads that do a statement together, in a language that deals out the work and inserts the
// barriers itself. Preparation writes these marks, and the checker and the executor read them.
#pragma once

#include "ir/node.h"

// Consecutive values of threadIdx.x.
typedef struct {
    int64_t first, count;
} IrThreadRange;

// The threads that get here, of which `first` is the lowest, do the body once among them. Which
// thread does which part is not known.
IrRef ir_team_statement(Arena *arena, int64_t first, IrRef body);
bool ir_as_team_statement(IrRef node, int64_t *first);

// An arm of a branch on which the threads that get there may disagree.
typedef struct {
    IrRef branch; // a node that tells it from other branches
    bool is_else;
    // If whole warps take it by their number alone, they have barriers of their own. Else empty.
    IrThreadRange role;
} IrArm;

IrRef ir_arm(Arena *arena, IrArm arm, IrRef body);
bool ir_as_arm(IrRef node, IrArm *arm);

bool ir_is_team_mark(IrRef node); // either of the two

// The attribute of a function whose compiler will put a barrier between any two statements of one
// role that share a cell of shared memory, and the fences that an engine needs.
IrRef ir_promise_of_barriers(Arena *arena, bool is_waived);
bool ir_promises_barriers(IrRef function);
// The author has turned those barriers off. The marks and the fences remain.
bool ir_waives_barriers(IrRef function);
