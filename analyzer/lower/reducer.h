// Reads a reduction block as `targets = reducer(targets, sources)`.
#pragma once

#include "analyzer/lower/pass.h"

typedef struct {
    IrRef reducer;
    IrList targets; // loads of the cells that accumulate
    IrList sources;
    IrList starts; // what the cells hold first; empty if that is the reducer's identity
} Reduction;

bool recognise_reduction(Lowering *lowering, IrRef block, Reduction *reduction);
