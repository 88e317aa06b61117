// One result of an execution against the values that it should have.
#pragma once

#include "analyzer/run/execution.h"

typedef struct {
    size_t parameter;
    const char *origin; // of the expected values
    bool is_kernel;     // they came from the reference kernel, not from an array
    IrType type, expected_type;
    Shape shape; // of the side that has more dimensions
    Tolerance tolerance;
    Difference difference;
    bool loses_definedness; // some element is undefined, and the expected one is not
    LastWriter writer;      // of the worst element, if any differs
} Comparison;

typedef struct {
    const Execution *execution;
    size_t parameter;
} ResultOf;

// Leaves out what is undefined. Floats get the tolerance of the type that they are computed in,
// and more where only a reference's own rounding errors set them apart.
Comparison compare_with_array(Arena *arena, ResultOf own, const Array *expected, const char *origin,
                              const RunOptions *options);
Comparison compare_with_result(Arena *arena, ResultOf own, ResultOf reference,
                               const RunOptions *options);
