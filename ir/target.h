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

// Whether some back end of the function computes arithmetic of this type as int. LLVM wraps it.
bool ir_may_promote(IrRef function, IrType type);

enum { IR_CUDA_WARP_SIZE = 32 };

// The lanes of a warp: the target's own number, else 32.
unsigned ir_warp_size(IrRef function);

// Whether the vectoriser may turn a branch that differs by lane into masks.
bool ir_target_may_mask(IrRef function);

// Whether the returns of its kernels are yet to be removed, when they get their launches.
bool ir_may_drop_returns(IrRef function);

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

// A function that names no target is taken to be for CUDA.
static inline bool ir_barriers_order_global(IrTarget target) {
    return target == IR_TARGET_NONE || ir_target_is_nvidia(target);
}

// Where TVM stores the total of a block that reduces across threads, it keeps only those parts of
// the predicate that are operands of an `and`.
static inline bool ir_total_keeps_predicate(IrRef block) {
    IrRef predicate = block->block.predicate;
    return !predicate || (predicate->kind == IR_BINARY && predicate->binary.op == IR_OP_AND);
}

// What TVM makes of an all-reduce.
typedef enum {
    IR_ALLREDUCE_BARRIERS, // which need every thread of the block
    IR_ALLREDUCE_EITHER,
    IR_ALLREDUCE_SHUFFLES, // alone, so each group needs only its own threads
} IrAllreduce;

// The threads that one all-reduce combines.
typedef struct {
    int64_t least; // of them
    bool exact;
    bool neighbours; // no axis that is kept lies below one that is reduced
} IrReduceGroup;

IrAllreduce ir_allreduce_of(IrRef function, IrReduceGroup group, IrList values);
