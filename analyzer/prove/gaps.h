// Whether some footprints together cover another, and if not, the first address that they miss.
#pragma once

#include "analyzer/prove/footprint.h"

typedef struct {
    Footprint wanted;
    Footprints touched;
    Term given;    // about the sizes
    TermVec sizes; // the first matters most
    // Whether a gap is one to report. Those that isl finds row by row may not be real.
    bool (*accept)(void *context, Model *sizes, Wide address);
    void *context;
} GapSearch;

// SOLUTION_NONE proves that nothing is missed at any sizes, and SOLUTION_FOUND says that a gap was
// accepted. Where sizes multiply each other, only small values of all but the last may be tried.
// It never asks Z3, and counts its calls of isl in `prover->spent`.
Solution gaps_find(Prover *prover, const GapSearch *search);
