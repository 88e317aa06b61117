// The part of a kernel that one cell depends on, as a kernel that the executor runs.
#pragma once

#include "analyzer/compare/search/plan.h"

typedef struct {
    IrRef module, function; // NULL if the search for the slice ran out of effort
    double steps;
} KernelSlice;

enum { SLICE_TRUSTS_NOTHING = DEEPEST_PLAN };

// A scratch buffer is taken to carry nothing from one iteration of the innermost loop around its
// uses to the next, or of the loop `caution` levels further out. It is allocated there anew, so a
// run reads an unwritten value if that is wrong. At the greatest caution a run also finds the races
// of parallel and vectorized loops. The work is taken from `*budget`, in steps.
KernelSlice slice_kernel(Arena *arena, KernelPlan *plan, size_t parameter, size_t position,
                         size_t caution, int64_t *budget);

// The elements of a parameter that the latest slice reads, or its cell: a bit for each.
const uint64_t *slice_reads(const KernelPlan *plan, size_t parameter);
