// Integer expressions over loop counters, for evaluation on a range of each counter. The result
// holds every value that any lane can take there.
#pragma once

#include "ir/linear.h"

typedef struct Gauge {
    enum { GAUGE_FIXED, GAUGE_COUNTER, GAUGE_OPERATION } kind;
    IrOp op; // as of ir_scalar_apply; IR_OP_LIKELY is a cast
    IrType type, operand_type;
    struct Gauge *operands[3];
    const IrInterval *counter;
    uint64_t depths; // a bit for the depth of each loop whose counter it depends on
    IrInterval value;
    uint64_t moment; // of that value
} Gauge;

Gauge *gauge_fixed(Arena *arena, IrInterval value);
Gauge *gauge_unknown(Arena *arena, IrType type);
Gauge *gauge_counter(Arena *arena, const IrInterval *range, size_t depth);
// Operands that it lacks are NULL.
Gauge *gauge_operation(Arena *arena, IrOp op, IrType type, IrType operand_type, Gauge *a, Gauge *b,
                       Gauge *c);
// In int64.
Gauge *gauge_binary(Arena *arena, IrOp op, Gauge *a, Gauge *b);

// `moment` is another number, not 0, whenever a counter's range has changed.
IrInterval gauge_value(Gauge *gauge, uint64_t moment);

static inline bool is_point(IrInterval interval) {
    return interval.low == interval.high;
}

static inline IrInterval intervals_joined(IrInterval a, IrInterval b) {
    return (IrInterval){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}
