// Whether two functions compute the same, for all inputs and sizes.
#pragma once

#include "analyzer/compare/question.h"

// From the best to the worst.
typedef enum { COMPARE_EQUAL, COMPARE_UNKNOWN, COMPARE_DIFFERS } CompareVerdict;

typedef struct {
    CompareVerdict verdict;
    bool is_exact;                        // equal bit for bit, not only over the reals
    Strings assumes;                      // of a proof
    Parting parting;                      // unless they are equal
    const Counterexample *counterexample; // if they differ
    uint64_t solver_operations;
} Equivalence;

Equivalence compare_kernels(Arena *arena, const Runnable *before, const Runnable *after,
                            const RunOptions *options);

const char *compare_verdict_name(CompareVerdict verdict);
