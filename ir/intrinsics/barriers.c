// mbarriers, named barriers and fences.
#include "ir/intrinsics/row.h"

// (mbarrier, arrivals)
static void initialise(IrExpansion *x) {
    X_SYNC(x, IR_OP_MBARRIER_INIT, x_mbarrier(x, 0), x_index(x, 1));
}

// (mbarrier[, bytes to expect], three modifiers, flags for further operands). The variant counts
// the operands before the modifiers, which are all that a script need give.
static void arrive(IrExpansion *x) {
    size_t plain = (size_t)x->row->variant;
    x->declined = x->count != plain && x->count != 7;
    X_SYNC(x, IR_OP_MBARRIER_ARRIVE, x_mbarrier(x, 0), x_int(x, 1),
           plain == 2 ? x_index(x, 1) : x_int(x, 0), x_int(x, IR_ENGINE_NONE));
}

// (mbarrier, parity)
static void wait_parity(IrExpansion *x) {
    X_SYNC(x, IR_OP_MBARRIER_WAIT, x_mbarrier(x, 0), x_index(x, 1));
}

// (number, threads). The variant is an IR_MEET_*.
static void named_barrier(IrExpansion *x) {
    X_SYNC(x, IR_OP_MEET, x_int(x, IR_MEETING_NAMED), x_index(x, 0), x_index(x, 1),
           x_int(x, x->row->variant));
}

static void proxy_fence(IrExpansion *x) {
    X_SYNC(x, IR_OP_FENCE, x_int(x, IR_FENCE_PROXY));
}

// clang-format off
static const IrOpInfo rows[] = {
    {"ptx.mbarrier_init", {"ptx.mbarrier.init"}, TAKES(POINTER, INTEGER), .statement = initialise},
    {"ptx.mbarrier_arrive", {"ptx.mbarrier.arrive"}, TAKES_MORE(POINTER), .statement = arrive,
     .variant = 1},
    {"ptx.mbarrier_arrive_expect_tx", {"ptx.mbarrier.arrive.expect_tx"},
     TAKES_MORE(POINTER, INTEGER), .statement = arrive, .variant = 2},
    {"ptx.mbarrier_try_wait", {"ptx.mbarrier.try_wait"}, TAKES(POINTER, INTEGER),
     .statement = wait_parity},
    {"ptx.bar_sync", {"ptx.bar.sync"}, TAKES(INTEGER, INTEGER), .statement = named_barrier,
     .variant = IR_MEET_BOTH},
    {"ptx.bar_arrive", {"ptx.bar.arrive"}, TAKES(INTEGER, INTEGER), .statement = named_barrier,
     .variant = IR_MEET_ARRIVES},
    {"ptx.fence_proxy_async", {"ptx.fence.proxy_async"}, TAKES_FROM(0, NAME),
     .statement = proxy_fence},
};
// clang-format on

FAMILY(barriers, rows);
