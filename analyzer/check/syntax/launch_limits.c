#include "analyzer/check/syntax/launch_limits.h"

#include "ir/query.h"
#include "ir/target.h"

// TVM writes this into a target that says nothing of its threads, except for CUDA.
enum { DEFAULT_THREADS = 256 };

// clang-format off
#define EXACTLY(limit) {limit, limit}
#define AT_LEAST(limit) {limit, 0}
#define CUDA_LIMITS \
    {{EXACTLY(INT32_MAX), EXACTLY(65535), EXACTLY(65535), EXACTLY(1024), EXACTLY(1024), EXACTLY(64)}, \
     EXACTLY(1024)}

// Vulkan and WebGPU set minimums that a device may exceed. TVM's WebGPU runtime spreads a long
// blockIdx.x over z. Metal and OpenCL document no limit on the grid.
static const LaunchLimits kinds[IR_TARGET_OTHER + 1] = {
    [IR_TARGET_CUDA] = CUDA_LIMITS,
    [IR_TARGET_NVPTX] = CUDA_LIMITS,
    [IR_TARGET_ROCM] = {{[IR_BLOCK_Y] = AT_LEAST(65535), [IR_BLOCK_Z] = AT_LEAST(65535)},
        EXACTLY(1024), EXACTLY(UINT32_MAX)},
    [IR_TARGET_VULKAN] = {
        {AT_LEAST(65535), AT_LEAST(65535), AT_LEAST(65535), [IR_THREAD_Z] = AT_LEAST(64)},
        AT_LEAST(DEFAULT_THREADS), .has_constant_block = true},
    [IR_TARGET_WEBGPU] = {{AT_LEAST(INT32_MAX), AT_LEAST(65535), [IR_THREAD_Z] = AT_LEAST(64)},
        AT_LEAST(DEFAULT_THREADS), .has_no_block_z = true, .has_constant_block = true},
    [IR_TARGET_METAL] = {.block = {DEFAULT_THREADS, 1024}},
    [IR_TARGET_OPENCL] = {.block = AT_LEAST(DEFAULT_THREADS)},
};
// clang-format on

// 0 if the target doesn't state it.
static int64_t stated(IrRef function, const char *key) {
    int64_t value;
    return ir_target_int(function, key, &value) && value > 0 ? value : 0;
}

// The smaller of the two attributes that limit a block, or 0.
static int64_t stated_threads(IrRef function, bool has_default) {
    static const char *const keys[] = {"max_num_threads", "max_threads_per_block"};
    int64_t least = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        int64_t value = stated(function, keys[i]);
        if (value && !(has_default && value == DEFAULT_THREADS) && (!least || value < least))
            least = value;
    }
    return least;
}

static bool replace(LaunchLimit *limit, int64_t value) {
    if (value)
        *limit = (LaunchLimit){value, value};
    return value != 0;
}

bool launch_limits_of(IrRef function, LaunchLimits *limits) {
    static const char *const keys[] = {"max_block_size_x", "max_block_size_y", "max_block_size_z"};
    IrTarget target = ir_target(function);
    if (target == IR_TARGET_NONE && ir_writes_barriers(function) && !ir_is_device_kernel(function))
        target = IR_TARGET_CUDA; // a TIRx kernel gets its target only when it is built
    *limits = kinds[target];
    bool known = limits->block.sure != 0;
    known |=
        replace(&limits->block, stated_threads(function, known && !ir_target_is_nvidia(target)));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        known |= replace(&limits->axes[IR_THREAD_X + i], stated(function, keys[i]));
    return known;
}
