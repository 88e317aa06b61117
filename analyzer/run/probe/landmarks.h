// The numbers at which a pair of kernels may change what they do: their constants, and the values
// of inputs and sizes that bring a comparison to its edge.
#pragma once

#include "analyzer/exec/arguments/outline.h"
#include "ir/scalar.h"

typedef VEC(long double) Numbers; // which hold every integer and every float

// In each list, those that only one of the kernels has come first.
typedef struct {
    Numbers values, sizes;
} Landmarks;

Landmarks landmarks_of(Arena *arena, const Outline outlines[2], const IrRef functions[2]);

typedef VEC(IrScalar) Scalars;

// Inputs of a type: the landmarks, their neighbours and the type's extremes. All are finite.
Scalars landmark_values(Arena *arena, const Landmarks *landmarks, IrType type);

// Sizes on both sides of each landmark and of its multiples, and the smallest ones.
Numbers landmark_sizes(Arena *arena, const Landmarks *landmarks);
