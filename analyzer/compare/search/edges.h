// The results that a kernel computes at the edges of its guards, where a schedule's faults are.
#pragma once

#include "analyzer/compare/search/plan.h"
#include "analyzer/run/probe/probe.h"

typedef VEC(RigCell) RigCells;

// Unless it is there.
void cells_add(Arena *arena, RigCells *cells, RigCell cell);

// At most `most`, by the plan's own parameters. Those behind an equation come first, since it
// singles out few iterations.
RigCells cells_at_edges(KernelPlan *plan, size_t most, uint64_t seed);

// What some iteration of each store ends up in, for the first, the last or a random iteration.
typedef enum { ITERATION_FIRST, ITERATION_LAST, ITERATION_RANDOM } IterationChoice;
RigCells cells_of_stores(KernelPlan *plan, IterationChoice choice, size_t most, uint64_t seed);
