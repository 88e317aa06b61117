// How large a launch may be on a target.
#pragma once

#include "ir/query.h"

// Each device of the target takes `sure`, and none takes more than `most`. 0 is no limit.
typedef struct {
    int64_t sure, most;
} LaunchLimit;

typedef struct {
    LaunchLimit axes[IR_THREAD_Z + 1];
    LaunchLimit block;       // on the threads of a block
    LaunchLimit threads_x;   // on the threads along x, in all blocks
    bool has_no_block_z;     // TVM's back end keeps that axis for itself
    bool has_constant_block; // the size of a block is part of the compiled kernel
} LaunchLimits;

// False if nothing is known of the limits of the function's target.
bool launch_limits_of(IrRef function, LaunchLimits *limits);
