// Solves an address for loop variables by division. The result is only a guess: `valid` says when
// it is right, and is for the caller to prove.
#pragma once

#include "analyzer/prove/prover.h"

typedef struct {
    TermRewriter rewriter; // puts the guessed values for the variables
    Prover *prover;
    Term known;      // where the wanted address stands
    uint32_t oldest; // of the variables that are replaced
    Term valid;
} Guess;

Guess *guess_new(Prover *prover, Term known);
void guess_assign(Guess *guess, Term counter, Term value);

// Assigns the counters in `address` so that it is `wanted`, or falls short of it by up to `slack`.
void guess_solve(Guess *guess, TermVec counters, Term address, Term wanted, Wide slack);

// Assigns 0 to those that have no value yet.
void guess_complete(Guess *guess, TermVec counters);
