// Solves a formula by halving the ranges of its variables. It shares nothing with the solvers, so
// it can vouch for their answers. It is quick where strides nest, however long the loops are.
#pragma once

#include "analyzer/prove/prover.h"

// Each range that is tried takes one from `budget`. The formula must have no applications.
Solution halving_solve(Terms *terms, Term formula, size_t *budget);
