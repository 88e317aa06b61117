// CUDA's own spellings of barriers and shuffles.
#include "ir/intrinsics/row.h"

enum { CUDA_WARP_SIZE = 32 };

static IrRef barrier(IrExpansion *x, const char *scope) {
    return X_CALL(x, IR_OP_STORAGE_SYNC, x->call->type, ir_string(x->arena, scope));
}

static IrRef block_barrier(IrExpansion *x) {
    return barrier(x, "shared");
}

// ([mask]); only the whole warp is modelled.
static IrRef warp_barrier(IrExpansion *x) {
    return x->count && (uint32_t)x->args[0]->int_value != UINT32_MAX ? NULL : barrier(x, "warp");
}

// (mask, value, lane or distance[, width]). The variant is the IrOp.
static IrRef shuffle(IrExpansion *x) {
    IrRef size = ir_int(x->arena, IR_INT32, CUDA_WARP_SIZE);
    return X_CALL(x, (IrOp)x->row->variant, x->call->type, x_take(x, 0), x_take(x, 1), x_take(x, 2),
                  x->count > 3 ? x_take(x, 3) : size, size);
}

#define SHUFFLES(op)                                                                               \
    TAKES_FROM(3, INTEGER, SAME, INTEGER, INTEGER), GIVES(SECOND),                                 \
        .traits = COLLECTIVE, .value = shuffle, .variant = IR_OP_##op

// clang-format off
static const IrOpInfo rows[] = {
    {"cuda.cta_sync", .symbols = {"__syncthreads"}, .traits = BARRIER, .value = block_barrier},
    {"cuda.warp_sync", .symbols = {"__syncwarp"}, TAKES_FROM(0, CONSTANT), .traits = COLLECTIVE,
     .value = warp_barrier},
    {"cuda.__shfl_sync", .symbols = {"__shfl_sync"}, SHUFFLES(WARP_SHUFFLE)},
    {"cuda.__shfl_up_sync", .symbols = {"__shfl_up_sync"}, SHUFFLES(WARP_SHUFFLE_UP)},
    {"cuda.__shfl_down_sync", .symbols = {"__shfl_down_sync"}, SHUFFLES(WARP_SHUFFLE_DOWN)},
    {"cuda.__shfl_xor_sync", .symbols = {"__shfl_xor_sync"}, SHUFFLES(WARP_SHUFFLE_XOR)},
};
// clang-format on

FAMILY(threads, rows);
