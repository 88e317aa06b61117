// A look ahead over the syntax: what the walk must know of a loop before it enters it.
#pragma once

#include "ir/node.h"
#include "ir/support/map.h"

typedef struct {
    const uint64_t *writes; // optional: a bit for each family of pointers; families may share one
    uint64_t *own_writes;   // the same, if no other node has that set
    bool breaks, continues, returns;
    bool launches;   // a kernel, or calls a function
    bool signals;    // it commits, waits, arrives or fences, other than at a barrier
    bool hands_over; // at an mbarrier or a named barrier, or by a function that may
    bool doubles;    // by a left shift whose count is no constant
} Effects;

// `divisor` times `scale` divides a loop's variable somewhere.
typedef struct {
    IrRef divisor;
    int64_t scale;
} Radix;
typedef VEC(Radix) Radices;

typedef struct {
    Arena *arena;
    IrRef module;
    Map families; // pointers that may reach one storage
    Map effects, radices, bindings;
    Map in_shapes; // the variables that size what a caller passes
    unsigned family_count;
    size_t node_count;
    size_t warp_buffers, pooled_buffers; // allocations of `warp` and of `shared.dyn`
    bool has_likely;
} Survey;

// Covers the function and all that it calls.
Survey survey_function(Arena *arena, IrRef module, IrRef function);

const Effects *survey_effects(Survey *survey, IrRef node);
bool has_effects(Arena *arena, IrRef expr); // by a call
bool survey_writes(Survey *survey, IrRef statement, IrRef pointer);
