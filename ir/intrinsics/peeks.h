// A single try_wait that only saves a later wait:
//
//     done = try_wait(mbarrier, parity)
//     ...
//     if done == 0: wait(mbarrier, parity)
//
// If the thread does nothing in between that another can see, the try may as well always fail.
#pragma once

#include "ir/intrinsics/instructions.h"

typedef enum {
    PEEK_DECIDES_MORE, // its result may have another use
    PEEK_SAVES_A_WAIT,
    PEEK_PASSES_A_WAIT, // likewise, but a wait for another mbarrier may lie in between
} PeekUse;

// Of the call that is being expanded, whose operands start with (result, mbarrier, parity).
PeekUse x_peek_use(IrExpansion *x);

// ---- mbarriers.c

// The cell for which the condition holds exactly if it is 0; else NULL.
IrRef tested_for_zero(IrRef condition);

// The operands (mbarrier, parity, ...) of a call that blocks until that phase is over; else none.
IrList awaited_phase(IrRef call);
