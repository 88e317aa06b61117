// What a function needs of the values in its parameters. These are estimates, made by following
// each index, divisor and assumption back to the parameters that feed it; a trial run decides.
#pragma once

#include "analyzer/exec/arguments/outline.h"

typedef enum {
    NEED_INDEX = 1 << 0,     // not negative, and below the limit
    NEED_CLAMPED = 1 << 1,   // an index that passes through a min or max
    NEED_DISTINCT = 1 << 2,  // the index of a store
    NEED_EXTENT = 1 << 3,    // bounds a loop
    NEED_ASCENDING = 1 << 4, // row starts: a loop runs from one element to another
    NEED_DIVISOR = 1 << 5,
    NEED_ASSUMED = 1 << 6, // an assumption or assertion speaks of it
} NeedFlag;

typedef struct {
    unsigned flags;         // none if any value will do
    double limit;           // of an index; infinite if nothing tells
    double lowest, highest; // inclusive bounds that assumptions state, else infinite
} Need;

// One for each parameter.
Need *needs_of_parameters(const Outline *outline, IrRef function);
