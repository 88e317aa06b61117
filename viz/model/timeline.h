// A run of a pipeline as boxes in lanes. No box stands above its sources.
#pragma once

#include "analyzer/exec/arguments/arguments.h"

typedef enum {
    BOX_WORK,   // a thread's own accesses
    BOX_ISSUE,  // with the commit that follows, if any
    BOX_FLIGHT, // the engine's accesses
    BOX_AWAIT,
    BOX_FENCE,
    BOX_ARRIVE,
    BOX_WAIT,
    BOX_MEET,    // arrives and waits
    BOX_CLASH,   // the access that comes too early
    BOX_MISSING, // what a deadlock waits for
} BoxKind;

typedef struct {
    IrRef buffer;
    bool writes;
    int64_t first, last; // row-major
} CellSpan;

typedef struct TimeLane TimeLane;
typedef struct TimeBox TimeBox;
typedef VEC(TimeBox *) TimeBoxes;

struct TimeBox {
    BoxKind kind;
    TimeLane *lane;
    size_t row;
    Site site;
    NamedValues round; // the values of the loops around it
    uint32_t thread;   // the first to get here, in its block
    bool is_shared;    // others make its accesses too
    uint64_t last_time;
    IrEngine engine;
    VEC(CellSpan) cells;
    const char *barrier;        // optional; for BOX_MISSING, what it lacks
    uint64_t phase, last_phase; // arrivals may fall in several
    uint64_t group; // that it commits or belongs to, or the last that it awaits; from 1, or 0
    bool issues, is_stuck;
    TimeBoxes sources; // ordered before it, other than by the order of its lane
    TimeBox *missing;  // what ought to be
};

struct TimeLane {
    const char *name;
    uint32_t leader;
    IrEngine engine;
    TimeBoxes boxes;
    bool is_plural; // it has several threads
};

typedef struct {
    ExecResult result;
    VEC(TimeLane *) lanes; // each role, followed by its engines
    size_t rows;
    size_t teams;     // blocks or clusters that the run started
    bool hides_warps; // the run passed a warp's own barrier, which gets no box
} Timeline;

// Of the block or cluster at fault, or else of the first.
Timeline timeline_record(Arena *arena, const Arguments *arguments, bool marks_faults);
