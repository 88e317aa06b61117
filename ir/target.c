#include "ir/target.h"

#include "ir/query.h"

#include <string.h>

enum { DEFAULT_WARP_SIZE = 32, LARGEST_WARP = 64 };

static const char *target_text(IrRef function, const char *key) {
    IrRef target = ir_lookup(function->function.attrs, "target");
    IrRef value = target && target->kind == IR_TUPLE ? ir_lookup(target->items, key) : NULL;
    return value && value->kind == IR_STRING ? value->string : NULL;
}

IrTarget ir_target(IrRef function) {
    static const char *const kinds[] = {
        [IR_TARGET_LLVM] = "llvm",   [IR_TARGET_C] = "c",           [IR_TARGET_CUDA] = "cuda",
        [IR_TARGET_NVPTX] = "nvptx", [IR_TARGET_ROCM] = "rocm",     [IR_TARGET_OPENCL] = "opencl",
        [IR_TARGET_METAL] = "metal", [IR_TARGET_VULKAN] = "vulkan", [IR_TARGET_WEBGPU] = "webgpu"};
    const char *kind = target_text(function, "kind");
    for (IrTarget target = IR_TARGET_LLVM; kind && target < IR_TARGET_OTHER; target++) {
        if (kind[0] == kinds[target][0] && strcmp(kind, kinds[target]) == 0)
            return target;
    }
    return kind ? IR_TARGET_OTHER : IR_TARGET_NONE;
}

bool ir_target_is_llvm(IrTarget target) {
    return target == IR_TARGET_LLVM || target == IR_TARGET_NVPTX || target == IR_TARGET_ROCM;
}

bool ir_may_promote(IrRef function, IrType type) {
    return is_integral(type) && type.bits < 32 && !ir_target_is_llvm(ir_target(function));
}

unsigned ir_warp_size(IrRef function) {
    int64_t size = 0;
    if (ir_target_int(function, "thread_warp_size", &size) && size > 0 && size <= LARGEST_WARP)
        return (unsigned)size;
    return ir_target(function) == IR_TARGET_ROCM ? LARGEST_WARP : DEFAULT_WARP_SIZE;
}

bool ir_target_may_mask(IrRef function) {
    const char *triple = target_text(function, "mtriple");
    return triple &&
           (strstr(triple, "aarch64") || strstr(triple, "arm64") || strstr(triple, "riscv"));
}

bool ir_may_drop_returns(IrRef function) {
    IrTarget target = ir_target(function);
    return target > IR_TARGET_CUDA && !ir_lookup(function->function.attrs, "calling_conv");
}

IrBarrier ir_barrier_of(IrRef function, IrRef scope) {
    const char *name = scope->kind == IR_STRING ? scope->string : "";
    IrTarget target = ir_target(function);
    if (strcmp(name, "shared.dyn") == 0)
        return target == IR_TARGET_NONE || ir_target_is_nvidia(target) ? IR_BARRIER_BLOCK
                                                                       : IR_BARRIER_NOTHING;
    return strcmp(name, "shared") == 0   ? IR_BARRIER_BLOCK
           : strcmp(name, "global") == 0 ? IR_BARRIER_GRID
           : strcmp(name, "warp") == 0   ? IR_BARRIER_WARP
                                         : IR_BARRIER_NOTHING;
}

static bool reduces_in_warp(IrRef function, int64_t count, IrType type) {
    IrTarget target = ir_target(function);
    int64_t warp = ir_warp_size(function);
    bool half = type.code == IR_FLOAT && type.bits == 16 && type.lanes <= 2;
    if (target == IR_TARGET_ROCM)
        return count == warp && type.bits == 32 && type.lanes == 1;
    bool states_warp =
        target == IR_TARGET_CUDA || ir_target_int(function, "thread_warp_size", &warp);
    bool shuffles =
        target == IR_TARGET_CUDA || target == IR_TARGET_METAL || target == IR_TARGET_WEBGPU;
    return count == 1 || (shuffles && states_warp && count > 0 && warp > 1 && warp % count == 0 &&
                          (half || (type.bits >= 32 && type.lanes == 1)));
}

IrAllreduce ir_allreduce_of(IrRef function, IrReduceGroup group, IrList values) {
    bool in_warp = group.neighbours && group.exact;
    IR_EACH (value, values)
        in_warp &= reduces_in_warp(function, group.least, value->type);
    if (in_warp)
        return IR_ALLREDUCE_SHUFFLES;
    IrTarget target = ir_target(function);
    bool may_shuffle = group.neighbours && group.least <= LARGEST_WARP &&
                       target != IR_TARGET_OPENCL && target != IR_TARGET_VULKAN;
    return may_shuffle ? IR_ALLREDUCE_EITHER : IR_ALLREDUCE_BARRIERS;
}
