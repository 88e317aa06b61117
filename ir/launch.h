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
