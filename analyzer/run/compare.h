// Compares a result with a reference, element by element.
#pragma once

#include "analyzer/exec/arguments/array.h"

// Floats agree when |a - b| <= absolute + relative * |b|.
typedef struct {
    double relative, absolute;
} Tolerance;

Tolerance tolerance_for(IrType type);

typedef struct {
    size_t count, mismatches;
    size_t both_nan;  // these agree, but say nothing
    size_t undefined; // these were left out
    // The element that is furthest outside the tolerance, or nearest to leaving it.
    size_t worst;
    IrScalar actual, expected;
    double absolute, relative, ulps; // its error; not finite beside a NaN or an infinity
} Difference;

// The arrays have one count. They are both floats, or else are compared exactly. A unit in the
// last place is that of `actual`'s type. `undefined` is optional: a flag for each element.
Difference arrays_compare(const Array *actual, const Array *expected, Tolerance tolerance,
                          const bool *undefined);

static inline size_t difference_compared(const Difference *difference) {
    return difference->count - difference->both_nan - difference->undefined;
}
