// The values of a term whose variables have few, by trying them all.
#pragma once

#include "analyzer/prove/prover.h"

typedef struct {
    int64_t *items; // ascending, each once
    size_t count;
    bool complete; // false, and empty, if there were too many cases or too large numbers
} Values;

// The values that `term` takes where `condition` holds.
const Values *enumerate(Prover *prover, Term term, Term condition);
