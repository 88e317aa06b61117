// Finds the first of a series of dumps that has a new error or computes something else.
#pragma once

#include "analyzer/run/run.h"

typedef struct {
    const char *path;
    const char *reason;
} Uncompared;

// All zeros but `arena` and `options` at the start. Feed it the dumps in order.
typedef struct {
    Arena *arena;
    RunOptions options;
    size_t dumps, compared;
    bool inherited[RULE_COUNT];  // errors that the first dump has, for which no pass is to blame
    const Execution *reference;  // the first dump that ran to the end
    VEC(Uncompared) uncompared;  // checked, but their results could not be compared
    const Runnable *culprit;     // the first bad dump, or NULL
    VEC(ExecFinding) new_errors; // of the culprit
    const Run *mismatch;         // of the culprit, if it has no new error
    const char *previous;        // the dump before this one, as JSON
    Arena *previous_arena;
} Bisection;

// Checks and runs the next dump; stop at a culprit. Takes over `scratch`, a child of the
// bisection's arena that holds the kernel, and frees it if nothing in it is needed any more.
// Returns why the job cannot go on, or NULL.
const char *bisect_next(Bisection *bisection, Arena *scratch, const Runnable *kernel);
