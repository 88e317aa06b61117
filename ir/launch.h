// What a kernel is launched with.
#pragma once

#include "ir/query.h"

// What the host asks for when it calls a device kernel. Each expression may be NULL.
typedef struct {
    bool listed; // the kernel says what the values after its arguments mean, and there are some
    IrRef extents[IR_THREAD_Z + 1];
    IrRef shared_bytes;
    IrVec others;
} IrLaunch;

// `callee` and `arguments` are as ir_callee gives them.
IrLaunch ir_launch(Arena *arena, IrRef callee, IrList arguments);

// The bytes of dynamic shared memory that an attribute states, or NULL. `kernel` is the outermost
// thread binding around the allocation, or NULL.
IrRef ir_dynamic_shared_bytes(Arena *scratch, IrRef function, IrRef kernel);

// The blocks of a cluster along x, y and z, which count in that order. One each if there is none.
typedef struct {
    bool is_known; // its extents are small constants
    uint32_t extents[IR_BLOCK_Z + 1];
} IrClusterShape;

// From the bindings of clusterCtaIdx in `kernel` (TVM), or the function's cluster_dims (TileLang).
IrClusterShape ir_cluster_shape(Arena *scratch, IrRef function, IrRef kernel);

// The axis of blockIdx whose remainder a binding of clusterCtaIdx names; else IR_NO_THREAD.
IrThread ir_cluster_axis(IrRef loop);
