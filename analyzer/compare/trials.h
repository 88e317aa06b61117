// Runs that can withdraw a proof, though never make one. Each returns why it does, or NULL.
#pragma once

#include "analyzer/compare/question.h"

// Kernels past either limit are not tried.
typedef struct {
    size_t bytes;   // of one side's arguments
    uint64_t steps; // of one run
} TrialLimits;

// A proof over the reals would mislead if floats can't follow it even on ordinary inputs.
const char *trial_in_floats(Arena *arena, const KernelPair *pair, TrialLimits limits);

// A proof says nothing of an access whose value is not used, so a guard may have been dropped.
// This looks for inputs on which only `after` has a fault.
const char *trial_of_faults(Arena *arena, const KernelPair *pair);
