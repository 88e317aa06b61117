// Whether a kernel's barriers are written out, or TVM's to insert later.
#pragma once

#include "ir/query.h"
#include "ir/team.h"

typedef enum { BARRIERS_AUTO, BARRIERS_EXPLICIT, BARRIERS_IMPLICIT } BarrierMode;

// No option overrides TileLang's promise, without which its tiles have no meaning.
static inline bool barriers_are_explicit(BarrierMode mode, IrRef function) {
    return !ir_promises_barriers(function) &&
           (mode == BARRIERS_AUTO ? ir_writes_barriers(function) : mode == BARRIERS_EXPLICIT);
}
