// A function's contract: what its caller guarantees on entry.
#pragma once

#include "ir/read/script/condition.h"

// A line from the command line or the config file.
typedef struct {
    const char *text;
    const char *function; // optional: it is only for the function of this name
} IrAssumption;

typedef VEC(IrAssumption) IrAssumptions;

typedef struct {
    IrClauses clauses;
    const char *error; // or NULL
} IrContract;

// The lines that are meant for the function and use only its names, and then those of its
// attribute `tirlint.assume`, which must use only its names. The function comes from ir_prepare or
// ir_arrange. A typed pointer among the parameters is read as a flat buffer of unknown extent.
IrContract ir_contract(Arena *arena, IrRef function, IrAssumptions assumptions);

// The sizes, scalars and buffers that a line can name.
IrList ir_contract_names(Arena *arena, IrRef function);
