// The planner's state, shared by the files that plan.
#pragma once

#include "analyzer/exec/sweep/plan.h"

typedef struct {
    const Instr *first_write, *last_read;
    uint32_t writes, reads;
    Reg original; // optional: the first that is computed alike from equal values
    Reg repeated; // optional: one that holds this value already when a sweep gets here
    // Within the body in hand: how much it grows from lane to lane, or NaN if not evenly.
    double slope;
    const Instr *needed_until; // likewise: its column
    uint32_t column;
} RegUse;

typedef struct {
    Arena *arena;
    const ExecRequest *request;
    Program *program;
    RegUse *uses;
} SweepPlanner;

static inline bool is_loop(const Instr *in) {
    return in->opcode == OP_LOOP || in->opcode == OP_PLANNED_LOOP;
}

static inline bool is_quick_load(const Instr *in) {
    return in->opcode == OP_LOAD || in->opcode == OP_LOAD_F32;
}

static inline bool is_quick_store(const Instr *in) {
    return in->opcode == OP_STORE || in->opcode == OP_STORE_F32;
}

static inline bool writes_result(const Instr *in) {
    return in->result && !is_quick_store(in) && in->opcode != OP_CHECKED_STORE &&
           in->opcode != OP_STORE_COPIES && in->opcode != OP_ACCUMULATE_F32 &&
           in->opcode != OP_NEXT && in->opcode != OP_END_OF_ROUND;
}

static inline bool is_shortcut(const Instr *in) {
    return in->opcode == OP_ACCUMULATE_F32 || in->opcode == OP_DOT_F32;
}

// A sweep takes the general code for an accumulation, and so passes over the loads of its shortcut.
static inline const Instr *next_in_sweep(const Instr *in) {
    return in + (in->opcode == OP_DOT_F32 ? 3 : 1);
}

// repeats.c
void find_repeats(SweepPlanner *p);

// columns.c
void assign_columns(SweepPlanner *p, SweepPlan *plan, SweepStep *steps);
