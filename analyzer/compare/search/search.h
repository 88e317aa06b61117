// Looks for inputs on which two kernels differ.
#pragma once

#include "analyzer/compare/question.h"

// Tries the hints' sizes, cells and inputs, and then its own. NULL if it finds no difference that
// rounding can't explain.
const Counterexample *search_difference(Arena *arena, const KernelPair *pair, Partings hints);

// The same for the hints alone, after a search that found nothing.
const Counterexample *search_hints(Arena *arena, const KernelPair *pair, Partings hints);
