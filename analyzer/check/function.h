// Checks one function with the prover, and with it the functions that it calls.
#pragma once

#include "analyzer/check/check.h"

typedef struct {
    const char *error;
    VEC(Verdicts *) verdicts; // of the function, then of those that it reached
    bool hindered;
} Proofs;

Proofs prove_function(Arena *arena, IrRef module, IrRef function, const CheckOptions *options);
