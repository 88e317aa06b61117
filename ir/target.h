// What a function's target says about the code that TVM will generate for it.
#pragma once

#include "ir/node.h"

typedef enum {
    IR_TARGET_NONE,
    IR_TARGET_LLVM,
    IR_TARGET_C,
    IR_TARGET_CUDA,
    IR_TARGET_NVPTX,
    IR_TARGET_ROCM,
    IR_TARGET_OPENCL,
    IR_TARGET_METAL,
    IR_TARGET_VULKAN,
    IR_TARGET_WEBGPU,
    IR_TARGET_OTHER,
} IrTarget;

IrTarget ir_target(IrRef function);

// Whether its code goes through LLVM, and so keeps each type's width and reads a loop's end once.
bool ir_target_is_llvm(IrTarget target);

// The lanes of a warp: the target's own number, else 32.
unsigned ir_warp_size(IrRef function);

// Whether the vectoriser may turn a branch that differs by lane into masks.
bool ir_target_may_mask(IrRef function);

// What a barrier of this scope does on the target.
typedef enum {
    IR_BARRIER_NOTHING, // on some back end at least
    IR_BARRIER_WARP,    // orders a warp at most
    IR_BARRIER_BLOCK,
    IR_BARRIER_GRID,
} IrBarrier;

IrBarrier ir_barrier_of(IrRef function, IrRef scope);

static inline bool ir_warp_barrier_may_stop_block(IrTarget target) {
    return target >= IR_TARGET_OPENCL && target != IR_TARGET_METAL;
}

// Whether a block's barrier orders global memory too, and a thread that has returned counts as
// having arrived.
static inline bool ir_target_is_nvidia(IrTarget target) {
    return target == IR_TARGET_CUDA || target == IR_TARGET_NVPTX;
}

// Whether an all-reduce of `count` neighbouring threads over values of this type surely becomes
// shuffles alone, with no barrier.
bool ir_reduces_in_warp(IrRef function, int64_t count, IrType type);
