// CUDA's own spellings of barriers and shuffles, and its votes.
#include "ir/intrinsics/registers.h"

enum { VOTE_BALLOT, VOTE_ANY, VOTE_ALL, VOTE_MATCH_ANY, VOTE_MATCH_ALL };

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

static IrRef active_lanes(IrExpansion *x) {
    IrRef mask = ir_call(x->arena, IR_OP_WARP_ACTIVEMASK, WORD, (IrList){0});
    return ir_type_is_integer(x->call->type) ? x_convert(x, x->call->type, mask) : NULL;
}

// ([lanes of a warp[, warps of a group]]). The variant is the IrOp that is applied to the thread's
// number and their product.
static IrRef place_in_block(IrExpansion *x) {
    static const int64_t defaults[] = {WARP_LANES, IR_WARPGROUP / WARP_LANES};
    int64_t threads = 1;
    for (size_t i = 0; i < x->row->most && i < COUNT_OF(defaults); i++) {
        int64_t stated = i < x->count ? x_immediate(x, i) : 0;
        threads *= stated > 0 && stated < LONGEST_RUN ? stated : defaults[i];
        x->declined |= stated >= LONGEST_RUN;
    }
    IrRef place = ir_binary(x->arena, (IrOp)x->row->variant, x_thread_rank(x), x_int(x, threads));
    return ir_type_is_integer(x->call->type) ? x_convert(x, x->call->type, place) : NULL;
}

// Of a lane: whether its condition holds, or for a match whether its value is this lane's.
static IrRef vote_of(IrExpansion *x, int kind, size_t operand, IrRef lane) {
    if (kind >= VOTE_MATCH_ANY) {
        IrRef own = x_value(x, operand);
        return x_convert(x, WORD, ir_binary(x->arena, IR_OP_EQ, x_from_lane(x, own, lane), own));
    }
    IrRef holds = x_convert(x, IR_BOOL_TYPE, x_convert(x, IR_INT32, x_take(x, operand)));
    return x_from_lane(x, x_bind(x, "vote", x_convert(x, WORD, holds)), lane);
}

static IrRef votes_on(IrExpansion *x, int kind, size_t operand) {
    x_lane(x, false);
    IrRef lane = ir_var(x->arena, "lane", IR_INT64);
    IrRef none = ir_constant(x->arena, WORD, 0), all = ir_constant(x->arena, WORD, UINT32_MAX);
    IrRef bit = X_CALL(x, IR_OP_SHIFT_LEFT, WORD, vote_of(x, kind, operand, lane),
                       x_convert(x, WORD, lane));
    IrRef votes = x_sum(x, none, lane, WARP_LANES, bit);
    switch (kind) {
    case VOTE_ANY: return ir_binary(x->arena, IR_OP_NE, votes, none);
    case VOTE_ALL: return ir_binary(x->arena, IR_OP_EQ, votes, all);
    case VOTE_MATCH_ALL:
        return ir_select(x->arena, ir_binary(x->arena, IR_OP_EQ, votes, all), all, none);
    default: return votes;
    }
}

// ([mask, ]condition or value); only the whole warp is modelled.
static IrRef vote(IrExpansion *x) {
    IrType type = ir_is_opaque(x->call) ? WORD : x->call->type;
    if ((x->count > 1 && !x_names_whole_warp(x, 0)) || ir_type_is_vector(type))
        return NULL;
    return x_convert(x, type, votes_on(x, x->row->variant, x->count - 1));
}

// PTX's (destination, condition or value, mask). A match has its kind as the variant.
static void vote_into(IrExpansion *x) {
    int kind = x->row->variant        ? x->row->variant
               : x_has_word(x, "any") ? VOTE_ANY
               : x_has_word(x, "all") ? VOTE_ALL
                                      : VOTE_BALLOT;
    x->declined |= x_instruction(x, "any all ballot pred") != 3 || !x_ends_in_words(x) ||
                   !x_names_whole_warp(x, 2) || !is_integral(x->args[1]->type);
    if (!x->declined)
        x_assign_bits(x, 0, votes_on(x, kind, 1));
    x_spoil_if_skipped(x, 1);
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
    {"cuda.__shfl_sync", {"tl.shfl_sync"}, {"__shfl_sync"}, SHUFFLES(WARP_SHUFFLE)},
    {"cuda.__shfl_up_sync", {"tl.shfl_up_sync"}, {"__shfl_up_sync"}, SHUFFLES(WARP_SHUFFLE_UP)},
    {"cuda.__shfl_down_sync", {"tl.shfl_down_sync"}, {"__shfl_down_sync"},
     SHUFFLES(WARP_SHUFFLE_DOWN)},
    {"cuda.__shfl_xor_sync", {"tl.shfl_xor_sync"}, {"__shfl_xor_sync"}, SHUFFLES(WARP_SHUFFLE_XOR)},
    {"cuda.ballot_sync", {"tl.ballot_sync"}, {"__ballot_sync"}, GIVES(UINT), VOTES(BALLOT)},
    {"cuda.any_sync", {"ptx.any_sync", "tl.any_sync"}, {"__any_sync"}, GIVES(INT), VOTES(ANY)},
    {"tl.all_sync", .symbols = {"__all_sync"}, GIVES(INT), VOTES(ALL)},
    {"tl.ballot", TAKES(INTEGER), GIVES(UINT), .traits = COLLECTIVE, .value = vote,
     .variant = VOTE_BALLOT},
    {"tl.match_any_sync", GIVES(UINT), VOTES(MATCH_ANY)},
    {"tl.match_all_sync", GIVES(UINT), VOTES(MATCH_ALL)},
    {"ptx.vote_sync", {"ptx.vote_sync_ballot"}, INTO(1, vote_into)},
    {"ptx.match_any_sync", INTO(1, vote_into), .variant = VOTE_MATCH_ANY},
    {"ptx.match_all_sync", INTO(1, vote_into), .variant = VOTE_MATCH_ALL},
    {"tl.activemask", GIVES(UINT), .value = active_lanes},
    {"tl.get_lane_idx", TAKES_FROM(0, CONSTANT), GIVES(INT), .value = place_in_block,
     .variant = IR_OP_FLOORMOD},
    {"tl.get_warp_idx", {"tl.get_warp_idx_sync"}, TAKES_FROM(0, CONSTANT), GIVES(INT),
     .value = place_in_block, .variant = IR_OP_FLOORDIV},
    {"tl.get_warp_group_idx", TAKES_FROM(0, CONSTANT, CONSTANT), GIVES(INT),
     .value = place_in_block, .variant = IR_OP_FLOORDIV},
};
// clang-format on

FAMILY(threads, rows);
