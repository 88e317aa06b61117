// The launch of a kernel, in the terms of the function that is being judged.
#pragma once

#include "analyzer/check/syntax/nest.h"
#include "ir/query.h"

typedef struct {
    IrRef targeted;                    // the function whose target counts
    IrRef extents[IR_THREAD_Z + 1];    // NULL for an axis that is not bound
    IrRef statements[IR_THREAD_Z + 1]; // where each is bound or passed
} KernelLaunch;

// Of the kernel that the walk is in.
KernelLaunch launch_of_kernel(const LoopNest *nest);

// Of the device kernel that a statement calls. False if there is none, or if the call knows no more
// than the kernel itself: neither the target nor an extent.
bool launch_of_call(LoopNest *nest, IrRef statement, KernelLaunch *launch);

// The product of the extents of some axes, as `factor` times an expression.
typedef struct {
    int64_t factor;  // the literals; INT64_MAX stands for more
    IrRef rest;      // optional
    IrRef statement; // of the last axis; NULL if none is bound
} LaunchSize;

// Bit t of `axes` stands for IrThread t.
LaunchSize launch_size(Arena *arena, const KernelLaunch *launch, unsigned axes);

// True if it mentions nothing but the function's parameters.
bool is_up_to_caller(LoopNest *nest, IrRef expression);
