// Whether two functions compute the same, for all inputs and sizes.
#pragma once

#include "analyzer/compare/premises.h"
#include "analyzer/compare/question.h"
#include "analyzer/run/run.h"

// From the best to the worst.
typedef enum { COMPARE_EQUAL, COMPARE_UNKNOWN, COMPARE_DIFFERS } CompareVerdict;

typedef struct {
    const char *error; // why the job could not be done, or NULL
    CheckedKernel before, after;
    CompareVerdict verdict;
    bool is_exact;                        // equal bit for bit, not only over the reals
    Strings assumes;                      // of a proof
    Parting parting;                      // unless they are equal
    const Counterexample *counterexample; // if they differ
    uint64_t solver_operations;
} Equivalence;

// Checks both first. An error in either leaves the verdict unknown.
Equivalence compare_kernels(Arena *arena, const Runnable *before, const Runnable *after,
                            const RunOptions *options);

Equivalence compare_checked(Arena *arena, const CheckedKernel *before, const CheckedKernel *after,
                            const RunOptions *options);

// The inputs that show a difference, by the positions of `after`'s parameters.
KeyedArrays counterexample_inputs(Arena *arena, const Equivalence *equivalence);

const char *compare_verdict_name(CompareVerdict verdict);
