// Cuts a module's loops down to the neighbourhood of a witness, for a kernel too long to run.
#pragma once

#include "analyzer/report/verdicts.h"

typedef struct {
    IrRef module;
    const char *ranges; // in words: "i within 96..127"; empty if no loop of the witness was cut
} Narrowed;

// Loops that the witness does not name keep their first NARROW_OTHERS iterations.
enum { NARROW_OTHERS = 32 };

// Functions keep their order, and buffers their identity.
Narrowed narrow_loops(Arena *arena, IrRef module, const Finding *finding);
