// A swizzle splits a thread's number into as many as ten digits, which most questions don't tell
// apart. Each variable costs the solvers dearly.
#pragma once

#include "analyzer/prove/prover.h"

// A variable that stands for some digits, the lowest first.
typedef struct {
    Term whole;
    TermVec digits;
} FusedDigits;

typedef VEC(FusedDigits) Fusion;

// Gives the query one variable in place of each run of digits that only ever stand together.
Fusion fuse_digits(Terms *terms, Query *query);

// Adds the values of the digits to a model of that query.
void unfuse_digits(Fusion fusion, Model *model);
