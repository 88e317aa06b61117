// Evaluates integer expressions at a few points of a function's iteration space. Two points that
// differ show that an extent is no constant, however TVM simplifies it.
#pragma once

#include "analyzer/report/verdicts.h"

enum { SAMPLE_COUNT = 12 };

// What is known at a statement.
typedef struct {
    Arena *arena;
    IrRef function;
    NamedValues settings; // of its parameters; only sample_peak reads them
    Map definers;         // from each variable to its loop, binding or axis
    IrVec loops;          // those around it that are no threads
    IrVec guards;         // conditions that hold
    Map consulted;        // the variables whose definers some answer has used
    const void *epoch;    // changes when one of those gets another definer
} Surroundings;

Surroundings surroundings_of(Arena *arena, IrRef function);

void surroundings_define(Surroundings *surroundings, IrRef var, IrRef definer);

// True if the expression is one constant once bindings are substituted and outer loops unrolled.
// `value` is the one in their first iteration.
bool sample_constant(Surroundings *surroundings, IrRef expression, int64_t *value);

// False if the value is not known at this point, or the point fails a guard.
bool sample_at(Surroundings *surroundings, unsigned point, IrRef expression, int64_t *value);

// True if it takes two values, so that no simplifier can make it a constant.
bool sample_varies(Surroundings *surroundings, IrRef expression);

// The expression with bindings and block axes substituted, as far as that keeps it shallow.
IrRef surroundings_inline(Surroundings *surroundings, IrRef expression);

typedef struct {
    Verdict verdict;     // unknown if the caller or memory has a say, or the loops are too long
    int64_t value;       // if refuted: the first one above the limit
    NamedValues witness; // and the settings and loops that give it, in the surroundings' arena
} Peak;

// Whether the expression is at most `limit`, by trying each iteration that it depends on.
Peak sample_peak(Surroundings *surroundings, IrRef expression, int64_t limit);
