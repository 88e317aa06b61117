// The state of the walk that makes a plan.
#pragma once

#include "analyzer/compare/search/plan.h"
#include "ir/query.h"

typedef struct {
    PlanStorage *storage;
    Gauge *bits;
} PlanPointer;

typedef struct {
    KernelPlan *plan;
    Arena *arena;
    Map values, pointers; // a variable -> its Gauge or PlanPointer
    Map gauges;           // an expression -> its Gauge, until some variable is defined again
    Map matched;          // a buffer -> the layout that a match gives it
    PlanLoop *loop;
    const PlanStep *header;
    const PlanGuard *guard;
    PlanLoop *blocks[IR_BLOCK_Z + 1]; // of the kernel that the walk is in
    // Likewise, with a bit for each hardware index: those that it binds, and those that some step
    // which counts its threads stands outside of.
    unsigned bound, escaped;
    IrRef function;
    bool has_failed;
} PlanWalk;

// ---- addresses.c
Gauge *planner_gauge(PlanWalk *walk, IrRef expression);

// Defines a scalar or a pointer.
void planner_bind(PlanWalk *walk, IrRef var, IrRef value);
void planner_define(PlanWalk *walk, IrRef var, Gauge *value);

// `source` is a buffer or a pointer variable.
PlanStorage *planner_storage(PlanWalk *walk, IrRef source, IrType type, int64_t scalars);
void planner_allocate(PlanWalk *walk, IrRef allocation);
void planner_match(PlanWalk *walk, IrRef match);

// NULL if it is not known. Otherwise it counts as a use of the storage.
const PlanPointer *planner_pointer(PlanWalk *walk, IrRef expression);

// Of a load or a store. Without a storage, the walk has failed.
PlanAccess planner_access(PlanWalk *walk, IrRef access);
