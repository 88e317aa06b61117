// Loops that TVM turns into software pipelines, by giving each statement a stage and a place.
#include "analyzer/check/facts/walk.h"
#include "ir/walk.h"

static IrList pipeline_steps(IrRef body) {
    if (body->kind == IR_BLOCK)
        body = body->block.body;
    IrList steps = body->kind == IR_SEQ ? body->items : (IrList){0};
    while (steps.count && ir_defines(steps.items[0]))
        steps = (IrList){steps.items + 1, steps.count - 1};
    return steps.count == 1 ? pipeline_steps(steps.items[0]) : steps;
}

// Each stage gets its own version of what the loop allocates, and of nothing else.
static bool is_versioned(const Walk *w, IrRef buffer) {
    const Meaning *meaning = look_up(w, buffer->buffer.data);
    return !meaning || !meaning->pointer.storage;
}

static bool steps_share(Walk *w, IrRef writer, IrRef other, bool versions_help) {
    IrList buffers = ir_collect(w->arena, other, IR_BUFFER);
    IR_EACH (buffer, buffers) {
        if (survey_writes(&w->survey, writer, buffer->buffer.data) &&
            !(versions_help && is_versioned(w, buffer)))
            return true;
    }
    return false;
}

// The number that the annotation gives a step, or -1 if they can't be paired.
static int64_t number_of(IrRef annotation, IrList steps, size_t step) {
    int64_t number = -1;
    if (annotation && annotation->kind == IR_TUPLE && annotation->items.count == steps.count)
        ir_as_int(annotation->items.items[step], &number);
    return number;
}

void doubt_pipeline(Walk *w, IrRef loop) {
    IrRef stages = ir_lookup(loop->loop.annotations, "software_pipeline_stage");
    IrRef orders = ir_lookup(loop->loop.annotations, "software_pipeline_order");
    if (!stages)
        return;
    IrList steps = pipeline_steps(loop->loop.body);
    bool moves = false, swaps = false, shares = false;
    for (size_t i = 0; i < steps.count; i++) {
        for (size_t j = 0; j < steps.count; j++) {
            int64_t stage = number_of(stages, steps, i);
            bool apart = i != j && (stage < 0 || stage != number_of(stages, steps, j));
            bool swapped = i != j && number_of(orders, steps, i) >= 0 &&
                           (i < j) != (number_of(orders, steps, i) < number_of(orders, steps, j));
            moves |= apart || swapped;
            if ((apart || swapped) && steps_share(w, steps.items[i], steps.items[j], apart))
                *(apart ? &shares : &swaps) = true;
        }
    }
    if (swaps || (moves && ir_contains_call(w->arena, loop, IR_OP_STORAGE_SYNC)))
        doubt_meaning(w, loop,
                      "its software pipeline reorders statements that depend on each other");
    else if (shares)
        doubt(w, loop, ACT_ACCESS,
              "two stages of its software pipeline share a buffer that gets no versions");
}
