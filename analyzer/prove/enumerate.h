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

// It has no application, and no variable outside the set.
bool has_only_variables(Terms *terms, Term term, const TermSet *allowed);

// The conjuncts of the path that speak only of the term's own variables.
Term conjuncts_on(Terms *terms, Term term, Term path);
