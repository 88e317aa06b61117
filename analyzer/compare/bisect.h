// Finds the first of a series of dumps that has a new error or computes something else.
#pragma once

#include "analyzer/compare/compare.h"

// How a dump was found to compute what the one before it does.
typedef enum {
    BISECT_UNCHANGED,
    BISECT_PROVED_EXACT,
    BISECT_PROVED_OVER_REALS,
    BISECT_RAN,
    BISECT_UNCOMPARED,
    BISECT_METHOD_COUNT
} BisectMethod;

typedef struct {
    const char *path;
    BisectMethod method;
    const char *reason; // why it was not proved, or not compared
} BisectStep;

// All zeros but `arena` and `options` at the start. Feed it the dumps in order.
typedef struct {
    Arena *arena;
    RunOptions options;
    size_t dumps;
    bool inherited[RULE_COUNT]; // errors that the first dump has, for which no pass is to blame
    VEC(BisectStep) steps;      // before the culprit; the first dump has one only if it can't run

    const Runnable *culprit;       // the first bad dump, or NULL
    VEC(ExecFinding) new_errors;   // of the culprit
    const Equivalence *difference; // optional: from the dump before it
    const Run *mismatch;           // optional: in a run

    const Runnable *first;      // until it has been run
    const Execution *reference; // the first dump that ran to the end
    bool is_adrift;             // since a dump that was not compared, none has been run
    CheckedKernel previous;
    Arena *previous_arena; // NULL if it must be kept
} Bisection;

// Checks and compares the next dump; stop at a culprit. Takes over `scratch`, a child of the
// bisection's arena that holds the kernel, and frees it once nothing in it is needed any more.
// Returns why the job cannot go on, or NULL.
const char *bisect_next(Bisection *bisection, Arena *scratch, const Runnable *kernel);

size_t bisection_count(const Bisection *bisection, BisectMethod method);

// The rules of the errors that the first dump has.
Strings bisection_inherited(Arena *arena, const Bisection *bisection);
