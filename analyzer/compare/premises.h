// A comparison presumes both kernels free of faults. This is what the checker says of that.
#pragma once

#include "analyzer/check/check.h"
#include "analyzer/run/execution.h"

typedef struct {
    Runnable kernel;
    // Of the function, and of those that it calls.
    VEC(ExecFinding) errors, warnings;
    const Unknown *unknown; // the first, or NULL
    bool may_race;          // one of the warnings or unknowns is a race
    Strings assumes;
} CheckedKernel;

// `checked` covers at least the function and those that it calls.
CheckedKernel kernel_with_verdicts(Arena *arena, const Runnable *kernel,
                                   const CheckResult *checked);

// Checks just those. Returns why it could not, or NULL.
const char *kernel_check(Arena *arena, const Runnable *kernel, const RunOptions *options,
                         CheckedKernel *checked);

// Why a proof of equality would not hold, or NULL. Neither kernel has an error.
const char *premise_missing(Arena *arena, const CheckedKernel *before, const CheckedKernel *after,
                            const size_t *partners);

// Adds what the two checks took for granted, and the faults that the caller must avoid.
void premises_assume(Arena *arena, const CheckedKernel *before, const CheckedKernel *after,
                     Strings *assumes);

// Adds what `--set` fixed, since the proof says nothing of other values.
void premises_assume_settings(Arena *arena, NamedValues settings, Strings *assumes);
