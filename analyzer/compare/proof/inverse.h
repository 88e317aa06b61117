// Solves addresses for loop variables. The solution is a guess by division, and what may be
// concluded from it is proved once, for all cells.
#pragma once

#include "analyzer/compare/proof/indices.h"

typedef struct {
    const VarSet *unknowns;
    Term sides; // a tuple
    Term guard; // with the ranges of the unknowns, it says which of their values count
    // What follows is found by inverse_new.
    const VarSet *owned; // the unknowns in which all solutions agree with the guess
    const Valuation *pinned;
    bool borrows;     // a constant in a side may carry from one digit into the next
    bool is_complete; // if the guess is no solution, there is none
} Inverse;

typedef struct {
    const Valuation *at; // the guess
    Term hit;            // it is a solution
    Term may;            // holds if there is any
} Preimage;

const Inverse *inverse_new(Indices *ix, const VarSet *unknowns, Term sides, Term guard, Term known);

static inline bool inverse_is_unique(const Inverse *inverse) {
    return inverse->owned->count == inverse->unknowns->count;
}

// Where the sides equal the tuple `targets`. `outer` has values for their other variables.
Preimage inverse_apply(Indices *ix, const Inverse *inverse, Term targets, const Valuation *outer,
                       Term known);
