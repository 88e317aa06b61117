#include "viz/model/narrow.h"

#include "ir/make.h"
#include "ir/query.h"
#include "ir/support/text.h"
#include "ir/walk.h"

#include <inttypes.h>
#include <string.h>

enum { ITERATIONS = 1 << 16, WIDEST_SPAN = 512 };

typedef struct {
    const char *name;
    int64_t first, count;
} NarrowSpan;

typedef struct {
    Arena *arena;
    VEC(NarrowSpan) spans;
} Narrower;

// The threads of a block wait for each other, so all of them have to run. So does a call.
static bool stays_whole(IrRef loop) {
    IrThread thread = ir_loop_thread(loop);
    return (thread >= IR_THREAD_X && thread <= IR_THREAD_Z) ||
           ir_as_written(loop)->kind != IR_FOR || !ir_type_is_integer(loop->loop.var->type) ||
           (loop->loop.step && !ir_is_int(loop->loop.step, 1));
}

// The part of the loop that lies in the span.
static IrRef restrict_loop(Arena *arena, IrRef loop, IrRef first, IrRef end) {
    IrNode fields = *loop;
    IrRef own_end = ir_binary(arena, IR_OP_ADD, loop->loop.min, loop->loop.extent);
    fields.loop.min = ir_binary(arena, IR_OP_MAX, loop->loop.min, first);
    fields.loop.extent =
        ir_binary(arena, IR_OP_SUB, ir_binary(arena, IR_OP_MIN, own_end, end), fields.loop.min);
    return ir_make(arena, &fields);
}

static IrRef narrow_loop(IrRef loop, void *context) {
    const Narrower *narrower = context;
    Arena *arena = narrower->arena;
    if (loop->kind != IR_FOR || stays_whole(loop))
        return loop;
    IrType type = loop->loop.var->type;
    VEC_EACH (span, narrower->spans) {
        if (strcmp(span->name, ir_name(loop->loop.var)) == 0)
            return span->count ? restrict_loop(arena, loop, ir_int(arena, type, span->first),
                                               ir_int(arena, type, span->first + span->count))
                               : loop;
    }
    int64_t extent;
    if (ir_as_int(loop->loop.extent, &extent) && extent <= NARROW_OTHERS)
        return loop;
    return restrict_loop(
        arena, loop, loop->loop.min,
        ir_binary(arena, IR_OP_ADD, loop->loop.min, ir_int(arena, type, NARROW_OTHERS)));
}

static IrRef loop_named(IrList loops, const char *name) {
    IR_EACH (loop, loops) {
        if (strcmp(ir_name(loop->loop.var), name) == 0)
            return loop;
    }
    return NULL;
}

// A count of 0 leaves the loop as it is. `room` is shared out from the innermost loop.
static NarrowSpan choose_span(IrRef loop, NamedValue value, int64_t *room) {
    int64_t min = 0, extent = INT32_MAX;
    bool constant = ir_as_int(loop->loop.min, &min) && ir_as_int(loop->loop.extent, &extent);
    int64_t count = *room < 2 ? 2 : *room > WIDEST_SPAN ? WIDEST_SPAN : *room;
    bool whole = stays_whole(loop) || (constant && extent <= count) ||
                 value.value > INT64_MAX / 2 || value.value < INT64_MIN / 2;
    *room /= whole && extent > 0 ? extent : count;
    if (whole)
        return (NarrowSpan){value.name};
    int64_t first = value.value - count / 2, end;
    if (constant && !__builtin_add_overflow(min, extent, &end) && first + count > end)
        first = end - count;
    return (NarrowSpan){value.name, first < min && value.value >= min ? min : first, count};
}

Narrowed narrow_loops(Arena *arena, IrRef module, const Finding *finding) {
    Narrower narrower = {arena};
    IrList loops = ir_collect(arena, module, IR_FOR);
    int64_t room = ITERATIONS;
    for (size_t i = finding ? finding->witness.count : 0; i--;) {
        IrRef loop = loop_named(loops, finding->witness.items[i].name);
        if (loop)
            VEC_PUSH(arena, narrower.spans, choose_span(loop, finding->witness.items[i], &room));
    }
    Text ranges = {.arena = arena};
    for (size_t i = narrower.spans.count; i--;) {
        const NarrowSpan *span = &narrower.spans.items[i];
        if (span->count)
            text_format(&ranges, "%s%s within %" PRId64 "..%" PRId64, ranges.length ? ", " : "",
                        span->name, span->first, span->first + span->count - 1);
    }
    return (Narrowed){ir_rewrite(arena, module, NULL, narrow_loop, &narrower),
                      text_string(&ranges)};
}
