// The back end chooses the order in which a reduction across threads takes its values, and each
// method follows just one. That speaks for all if the reducer is commutative and associative.
#pragma once

#include "analyzer/run/execution.h"

// From the best to the worst.
typedef enum {
    REDUCERS_PLAIN,    // sums, maxima and the like, or none at all
    REDUCERS_PRESUMED, // no values were found on which the order matters
    REDUCERS_ORDER_BOUND
} ReducerKind;

// The worst of a kernel without errors.
ReducerKind reducers_of(Arena *arena, const Runnable *kernel);
