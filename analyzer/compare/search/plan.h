// A kernel at fixed sizes as its loops and the memory that each statement may touch in them.
// Calls are followed, and addresses count bits from the start of a storage.
#pragma once

#include "analyzer/compare/search/gauge.h"
#include "analyzer/exec/arguments/arguments.h"

enum { DEEPEST_PLAN = 64 };

typedef struct PlanLoop {
    IrRef node;
    struct PlanLoop *outer;
    size_t depth;     // the loops around it
    IrInterval whole; // the counter's values; empty if low > high
    IrInterval now;   // on which gauges are evaluated
    bool is_pinned;   // all of it runs whenever the loop around it does
    // ---- For slice.c.
    bool is_kept;
    IrInterval kept;
} PlanLoop;

typedef struct {
    IrRef allocation; // optional: a statement that can be repeated further in
    size_t parameter; // of the entry function, or SIZE_MAX
    int64_t unit;     // the bits of a scalar
    int64_t units;
    PlanLoop *home;    // optional: the loop that it is allocated in
    PlanLoop *shelter; // optional: the innermost loop around all its uses
    bool is_used, is_written;
    // ---- For slice.c.
    PlanLoop *owner;  // optional: no value passes from one of its iterations to another
    uint64_t *wanted; // a bit for each unit
    IrInterval reach; // of those
    uint64_t changes;
} PlanStorage;

typedef struct {
    PlanStorage *storage;
    Gauge *address;
    int64_t width;
    uint64_t handled; // for slice.c: the state in which it was last looked at
} PlanAccess;

// A condition that is not 0 wherever a statement runs.
typedef struct PlanGuard {
    const struct PlanGuard *outer;
    Gauge *holds;
} PlanGuard;

// The two sides of a comparison, a min or a max.
typedef struct {
    Gauge *difference;
    bool is_equation;
} PlanEdge;

// A simple statement, or the header of a compound one.
typedef struct PlanStep {
    IrRef node;
    PlanLoop *loop;                // optional: the innermost
    const struct PlanStep *header; // optional: of the statement around it
    const PlanGuard *guard;
    VEC(PlanAccess) reads, writes;
    VEC(PlanEdge) edges;
    bool is_plain_store; // it does nothing else, so it can be left out
    bool is_kept;        // for slice.c
} PlanStep;

typedef struct {
    Arena *arena;
    IrRef module;
    IrVec functions;       // the entry, and those that it calls
    VEC(PlanLoop *) loops; // outer ones first
    VEC(PlanStorage *) storages;
    PlanStorage **parameters; // NULL for a scalar
    VEC(PlanStep *) steps;
    Map places;      // a loop or a store -> its PlanLoop or PlanStep
    uint64_t moment; // counts evaluations
} KernelPlan;

// NULL if the kernel has a pointer or a form that this can't follow.
KernelPlan *plan_kernel(Arena *arena, const Arguments *arguments);

// About how many steps a whole run takes.
double plan_steps(const KernelPlan *plan);

// ---- boxes.c: a box is the range `now` of each loop around a step.
IrInterval plan_value(KernelPlan *plan, Gauge *gauge);

// False if a guard of the step is false all over the box.
bool plan_may_run(KernelPlan *plan, const PlanStep *step);

// The units that an access may touch in the box; empty if low > high.
IrInterval plan_units(KernelPlan *plan, const PlanAccess *access);

typedef struct {
    PlanLoop *items[DEEPEST_PLAN];
    size_t count;
} LoopOrder;

// The loops around a step that a gauge depends on, first those that move it most.
LoopOrder plan_order(KernelPlan *plan, const PlanStep *step, Gauge *gauge);

// The first of them whose range can be halved, or NULL.
PlanLoop *first_divisible(const LoopOrder *order);

static inline IrInterval half_of(IrInterval range, bool upper) {
    int64_t middle = range.low + (range.high - range.low) / 2;
    return upper ? (IrInterval){middle + 1, range.high} : (IrInterval){range.low, middle};
}

static inline double size_of_range(IrInterval range) {
    return range.low > range.high ? 0 : (double)range.high - (double)range.low + 1;
}

static inline bool is_within(const PlanLoop *loop, const PlanLoop *outer) {
    while (loop && loop != outer)
        loop = loop->outer;
    return loop == outer;
}
