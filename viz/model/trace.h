// Runs a function on seeded arguments and records who touches the cells in a window.
#pragma once

#include "analyzer/exec/barriers.h"
#include "viz/model/cells.h"

typedef VEC(const Finding *) Findings;

typedef struct {
    IrRef module, buffer;
    Findings findings; // on the buffer; the window is around the first
    NamedValues settings;
    BarrierMode barriers;
    bool marks_faults; // that the run meets
} TraceRequest;

typedef struct {
    const char *error; // why there is not even a window, or NULL
    Window window;
    bool complete;
    Strings notes; // what was traced
} Trace;

// Whether it is a buffer that the user wrote. It may be NULL.
bool trace_can_show(IrRef buffer);

Trace trace_buffer(Arena *arena, const TraceRequest *request);

// With no run: the row of cells that holds a finding's witness, if its buffer has a constant shape.
Trace trace_witness(Arena *arena, const Finding *finding);

// The function whose run gets to a node. A kernel is run through its host, which knows the real
// sizes.
IrRef trace_entry(Arena *arena, IrRef module, IrRef node);

// The sizes of a finding's witness, unless the user has set others. `finding` may be NULL.
NamedValues trace_settings(Arena *arena, const Finding *finding, NamedValues set);
