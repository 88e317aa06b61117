// The whole job of `tirlint run`: execute a kernel, and compare it with arrays or another kernel.
#pragma once

#include "analyzer/run/comparison.h"

typedef struct {
    const char *key;    // a parameter's name or position
    const char *origin; // for messages
    Array array;
} KeyedArray;

typedef VEC(KeyedArray) KeyedArrays;

typedef struct {
    Runnable kernel;
    const Runnable *reference; // optional
    KeyedArrays inputs, expected;
    RunOptions options;
    bool tries_more; // values and sizes, if the kernel agrees with the reference on the seed's
} RunRequest;

typedef struct {
    const char *error; // why nothing was run, or NULL; it starts with a kernel's path
    Execution own;
    const Execution *reference;      // if there is one and `own` succeeded
    VEC(Comparison) comparisons;     // none of a side that did not succeed
    const char *precision_unchecked; // why, or NULL
    size_t trials;                   // on further values and sizes
    const char *trial;               // the values of the last, if this is that run; else NULL
} Run;

Run run_kernel(Arena *arena, const RunRequest *request);

// Runs a kernel on the arguments of an execution that succeeded, and compares the two.
Run run_beside(Arena *arena, const Runnable *kernel, const Execution *reference,
               const RunOptions *options);

// The first comparison with a mismatch, or NULL.
const Comparison *run_mismatch(const Run *run);

// The side that met the step limit or something that is not modelled, or NULL.
const Execution *run_unfinished(const Run *run);

// A fault on either side, or a mismatch.
bool run_failed(const Run *run);
