// CUDA's own spellings of barriers and shuffles, and its votes.
#include "ir/intrinsics/registers.h"

enum { VOTE_BALLOT, VOTE_ANY, VOTE_ALL };

static IrRef barrier(IrExpansion *x, const char *scope) {
    return X_CALL(x, IR_OP_STORAGE_SYNC, x->call->type, ir_string(x->arena, scope));
}

static IrRef block_barrier(IrExpansion *x) {
    return barrier(x, "shared");
}

static IrRef grid_barrier(IrExpansion *x) {
    return barrier(x, "global");
}

static IrRef thread_rank(IrExpansion *x) {
    return ir_type_is_integer(x->call->type) ? x_convert(x, x->call->type, x_thread_rank(x)) : NULL;
}

// ([mask]); only the whole warp is modelled.
static void warp_barrier(IrExpansion *x) {
    x->declined |= x_instruction(x, "warp") && (uint32_t)x_immediate(x, 0) != UINT32_MAX;
    x_meet_warp(x);
}

// (mask, value, lane or distance[, width]). The variant is the IrOp.
static IrRef shuffle(IrExpansion *x) {
    IrRef size = ir_int(x->arena, IR_INT32, WARP_LANES);
    return X_CALL(x, (IrOp)x->row->variant, x->call->type, x_take(x, 0), x_take(x, 1), x_take(x, 2),
                  x->count > 3 ? x_take(x, 3) : size, size);
}

// (mask, condition); only the whole warp is modelled.
static IrRef vote(IrExpansion *x) {
    IrRef mask = x->args[0];
    IrType word = IR_TYPE(IR_UINT, 32), type = ir_is_opaque(x->call) ? word : x->call->type;
    if (!(mask->kind == IR_INT_IMM ? (uint32_t)mask->int_value == UINT32_MAX
                                   : ir_is_call(mask, IR_OP_WARP_ACTIVEMASK)) ||
        ir_type_is_vector(type))
        return NULL;
    x_lane(x, false);
    IrRef holds = x_convert(x, IR_BOOL_TYPE, x_convert(x, IR_INT32, x_take(x, 1)));
    IrRef own = x_bind(x, "vote", x_convert(x, word, holds));
    IrRef lane = ir_var(x->arena, "lane", IR_INT64), none = ir_constant(x->arena, word, 0);
    IrRef bit =
        X_CALL(x, IR_OP_SHIFT_LEFT, word, x_from_lane(x, own, lane), x_convert(x, word, lane));
    IrRef votes = x_sum(x, none, lane, WARP_LANES, bit);
    if (x->row->variant == VOTE_ANY)
        votes = ir_binary(x->arena, IR_OP_NE, votes, none);
    if (x->row->variant == VOTE_ALL)
        votes = ir_binary(x->arena, IR_OP_EQ, votes, ir_constant(x->arena, word, UINT32_MAX));
    return x_convert(x, type, votes);
}

#define VOTES(kind)                                                                                \
    TAKES(INTEGER, INTEGER), .traits = COLLECTIVE, .value = vote, .variant = VOTE_##kind
#define SHUFFLES(op)                                                                               \
    TAKES_FROM(3, INTEGER, SAME, INTEGER, INTEGER), GIVES(SECOND),                                 \
        .traits = COLLECTIVE, .value = shuffle, .variant = IR_OP_##op

// clang-format off
static const IrOpInfo rows[] = {
    {"cuda.cta_sync", .symbols = {"__syncthreads"}, .traits = BARRIER, .value = block_barrier},
    {"cuda.grid_sync", {"tl.sync_grid"}, .traits = BARRIER, .value = grid_barrier},
    {"cuda.thread_rank", GIVES(INT), .value = thread_rank},
    {"cuda.warp_sync", {"ptx.bar_warp_sync", "tl.sync_warp"}, {"__syncwarp"}, TAKES_ANYTHING,
     .statement = warp_barrier},
    {"cuda.__shfl_sync", .symbols = {"__shfl_sync"}, SHUFFLES(WARP_SHUFFLE)},
    {"cuda.__shfl_up_sync", .symbols = {"__shfl_up_sync"}, SHUFFLES(WARP_SHUFFLE_UP)},
    {"cuda.__shfl_down_sync", .symbols = {"__shfl_down_sync"}, SHUFFLES(WARP_SHUFFLE_DOWN)},
    {"cuda.__shfl_xor_sync", .symbols = {"__shfl_xor_sync"}, SHUFFLES(WARP_SHUFFLE_XOR)},
    {"cuda.ballot_sync", .symbols = {"__ballot_sync"}, GIVES(UINT), VOTES(BALLOT)},
    {"cuda.any_sync", {"ptx.any_sync"}, {"__any_sync"}, GIVES(INT), VOTES(ANY)},
    {.symbols = {"__all_sync"}, VOTES(ALL)},
};
// clang-format on

FAMILY(threads, rows);
