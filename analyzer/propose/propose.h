// The whole job of `tirlint contract`: what a function's caller must guarantee.
#pragma once

#include "analyzer/check/check.h"

enum { PROPOSAL_MOST_LINES = 16 };

typedef struct {
    const char *error; // why the job could not be done, or NULL
    Strings lines;     // beyond the contract that the function has already
    size_t left_out;   // lines past the limit
    // What a check of the function and its callees leaves under exactly those lines.
    size_t errors, warnings, unknowns;
} Proposal;

// `module` comes from ir_prepare, and `function` is one of its.
Proposal propose_contract(Arena *arena, IrRef module, IrRef function, const CheckOptions *options);
