// Shuffles and all-reduces, where the lanes are a block's threads.
#include "analyzer/exec/sweep/sweep.h"

static void query_warps(Sweeper *s, const BlockRun *block, IrScalar *out) {
    EACH_ACTIVE (lane, s)
        out[lane] = query_warp(block, (uint32_t)lane).scalar;
}

// What comes from a thread that is absent is unwritten, and proved to go nowhere.
static void shuffle(Sweeper *s, const BlockRun *block, const Instr *in, IrScalar *out) {
    require_plain(s, s->regs[in->b].taint | s->regs[in->c].taint);
    LaneValues values = lane_values(s, in->a, 0), distances = lane_values(s, in->b, 1);
    LaneValues widths = lane_values(s, in->c, 2);
    EACH_ACTIVE (lane, s) {
        int64_t source =
            shuffle_source(block, (uint32_t)lane, lane_of(distances, lane), lane_of(widths, lane));
        out[lane] = source < 0 ? (IrScalar){0} : lane_of(values, (size_t)source);
    }
}

static void meet_partners(Sweeper *s, const BlockRun *block, const Instr *in, IrScalar *out) {
    LaneValues values = lane_values(s, in->a, 0);
    LaneColumn *found = claim(s, COLUMN_FOUND, false);
    EACH_ACTIVE (lane, s) {
        bool has_partner;
        uint32_t partner = allreduce_partner(s->m, (uint32_t)lane, &has_partner);
        if (block->at[partner] != in)
            give_up(s->m);
        out[lane] = lane_of(values, partner);
        found->scalars[lane].u = has_partner;
    }
    set_register(s, in->d, 0, found, 0);
}

void sweep_exchange(Sweeper *s, const BlockRun *block, const Instr *in) {
    s->m->at = in;
    for (size_t lane = 0; lane < s->lanes; lane++)
        block->at[lane] = s->waits_at[lane] == ACTIVE ? in : NULL;
    LaneColumn *column = claim(s, s->step->column, false);
    if (in->opcode == OP_PARTNER)
        meet_partners(s, block, in, column->scalars);
    else if (is_warp_query(in))
        query_warps(s, block, column->scalars);
    else
        shuffle(s, block, in, column->scalars);
    set_register(s, in->result, 0, column, s->regs[in->a].taint);
}
