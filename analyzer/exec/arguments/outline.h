// What choosing arguments needs to know of a function and those it calls: where each value comes
// from, what the code assumes, and what an expression comes to once the sizes are chosen.
#pragma once

#include "ir/node.h"
#include "ir/support/map.h"

typedef struct {
    Arena *arena;
    IrVec nodes;      // each node once, callees included
    IrVec conditions; // of assume calls and assertions, split at each `and`
    Map sources;      // variable -> IrVec: its bindings, its loop, or what is stored through it
    Map values;       // variable -> int64_t: the sizes and scalar arguments chosen so far
} Outline;

Outline outline_function(Arena *arena, IrRef module, IrRef function);

// Adds to the conditions.
void outline_assume(Outline *outline, IrRef condition);

IrList outline_sources(const Outline *outline, IrRef var);

void outline_set(Outline *outline, IrRef var, int64_t value);

// False unless the expression is an integer that the values chosen so far decide.
bool outline_value(const Outline *outline, IrRef expression, int64_t *value);
