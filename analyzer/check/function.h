// Checks one function with the prover, and with it the functions that it calls.
#pragma once

#include "analyzer/check/check.h"

typedef struct {
    const char *error;
    VEC(Verdicts *) verdicts; // of the function, then of those that it reached
    bool hindered;
} Proofs;

Proofs prove_function(Arena *arena, IrRef module, IrRef function, const CheckOptions *options);

// ---- Its steps. The facts last until their arena is freed.
typedef struct Facts Facts;
Facts *function_open(Arena *arena, IrRef module, IrRef function, const CheckOptions *options);
void function_apply_rule(Facts *facts, Rule rule);
// Counts as unknown each doubt, what is still open, and what a rule has left unclaimed.
void function_close(Facts *facts);
