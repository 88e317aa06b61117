// Evaluates integer expressions at a few points of a function's iteration space. Two points that
// differ show that an extent is no constant, however TVM simplifies it.
#pragma once

#include "ir/node.h"
#include "ir/support/map.h"

enum { SAMPLE_COUNT = 12 };

// What is known at a statement.
typedef struct {
    Arena *arena;
    Map definers; // from each variable to its loop, binding or axis
    IrVec guards; // conditions that hold
} Surroundings;

void surroundings_define(Surroundings *surroundings, IrRef var, IrRef definer);

// True if the expression is one constant once bindings are substituted and outer loops unrolled.
// `value` is the one in their first iteration.
bool sample_constant(Surroundings *surroundings, IrRef expression, int64_t *value);

// False if the value is not known at this point, or the point fails a guard.
bool sample_at(Surroundings *surroundings, unsigned point, IrRef expression, int64_t *value);
