// The values of a term whose variables have few, by trying them all.
#pragma once

#include "analyzer/prove/prover.h"

typedef struct {
    int64_t *items; // ascending, each once
    size_t count;
    bool complete; // false, and empty, if the cases are too many or one can't be computed
} Values;

// Computes an application from its arguments. False if it can't.
typedef bool (*Interpreter)(Term application, const Wide *arguments, Wide *value);

// The values that `term` takes where `condition` holds.
typedef struct {
    Term term, condition;
    size_t most_steps;     // cases times terms; 0 for the default, which takes some milliseconds
    Interpreter interpret; // optional
} Enumeration;

const Values *enumerate(Prover *prover, Enumeration request);
