// What a cell holds at a point of an outline. It is found backwards, from a read to the store that
// it sees, so copies, caches, layouts and threads leave no trace in the value.
#pragma once

#include "analyzer/compare/proof/inverse.h"
#include "analyzer/compare/proof/outline.h"

// A loop whose step is being worked out, for one cell.
typedef struct OpenFold {
    const struct OpenFold *outer;
    const FlowLine *loop;
    const Plane *plane;
    Term cell, counter;
    const Valuation *at;
    Val carry;
} OpenFold;

typedef struct {
    Vals *vals;
    Indices *ix;
    KernelOutline *outline;
    int side;
    Map inverses, stored, loops;
    const OpenFold *folds;
    size_t steps, depth; // left to spend
    size_t tries;        // of a store for a cell, so far
} Dataflow;

// A cell, and what is known of the variables in it.
typedef struct {
    const Plane *plane;
    Term cell, known;
} FlowQuery;

Dataflow *dataflow_new(Vals *vals, KernelOutline *outline, int side);

// In the iteration `at` of `loop`, just before the store of that number.
Val flow_before(Dataflow *flow, FlowQuery sought, const FlowLine *loop, size_t store,
                const Valuation *at);
Val flow_at_end(Dataflow *flow, FlowQuery sought);

// The counters of `outermost` and of the loops in it around the store, with its threads and lanes.
const VarSet *flow_unknowns(Dataflow *flow, const FlowLine *store, const FlowLine *outermost);
