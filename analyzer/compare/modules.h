// Compares two modules, function by function.
#pragma once

#include "analyzer/compare/compare.h"

typedef struct {
    const char *path;
    IrRef written;
} ModuleFile;

typedef struct {
    const char *error; // why the job could not be done, or NULL
    const char *before, *after;
    CompareVerdict verdict; // the worst
    // A function that only one module has is unknown, and has no `function` on the other side.
    VEC(Equivalence) functions;
} ModuleComparison;

// Takes the function of that name, or else each one that no other calls.
ModuleComparison compare_modules(Arena *arena, ModuleFile before, ModuleFile after,
                                 const char *function, const RunOptions *options);

const char *equivalence_name(const Equivalence *equivalence);
