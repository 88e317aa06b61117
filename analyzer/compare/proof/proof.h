// A proof that two kernels compute the same, at a cost that follows their text and not their
// extents. Each output cell is traced back to the inputs, and the two values are matched.
#pragma once

#include "analyzer/compare/question.h"

EqualityProof prove_equal(Arena *arena, const KernelPair *pair);
