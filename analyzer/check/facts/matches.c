// The buffers that a block matches to regions of others.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

// TVM binds the variable even if it has a value, and for the rest of the function.
static void bind_matched(Walk *w, IrRef expr, Term term) {
    if (!expr || expr->kind != IR_VAR)
        return;
    if (!look_up(w, expr))
        define_value(w, expr, NULL, term, false);
    else if (look_up(w, expr)->term != term)
        doubt(w, w->statement, ACT_ANY,
              "TVM may give a variable of this match another value from here on");
}

// TVM casts the offset of a match to the type of the variable that takes it.
static void doubt_narrow_offset(Walk *w, const View *view) {
    IrRef var = view->buffer->buffer.elem_offset;
    Term bits = view->base.storage->bits;
    bool is_small = bits && bits->range.hi <= (Wide)INT32_MAX * stored_bits(view->buffer->type);
    if (var && var->kind == IR_VAR && var->type.bits < 64 && !is_small &&
        !is_exact_as(w, var, view->offset))
        doubt(w, w->statement, ACT_ACCESS, "the offset of this match may not fit its variable");
}

static View *matched_view(Walk *w, IrRef buffer, const View *source, IrList ranges) {
    IrList shape = buffer->buffer.shape, strides = buffer->buffer.strides;
    size_t surplus = ranges.count - shape.count;
    View *view = ARENA_NEW(w->arena, View);
    *view = (View){buffer,
                   source->base,
                   ARENA_ARRAY(w->arena, Term, shape.count),
                   source->strides + surplus,
                   .included = w->terms->zero,
                   .source = source,
                   .mins = ARENA_ARRAY(w->arena, Term, ranges.count)};
    for (size_t i = 0; i < ranges.count; i++) {
        view->mins[i] = steering_value(w, ranges.items[i]->range.min);
        if (i < surplus)
            steering_value(w, ranges.items[i]->range.extent);
    }
    for (size_t i = 0; i < shape.count; i++) {
        bind_matched(w, shape.items[i], steering_value(w, ranges.items[surplus + i]->range.extent));
        bind_matched(w, i < strides.count ? strides.items[i] : NULL, view->strides[i]);
        view->shape[i] = stated_extent(w, shape.items[i], false);
    }
    view->offset = view_position(w->terms, source, view->mins);
    doubt_narrow_offset(w, view);
    bind_matched(w, buffer->buffer.elem_offset, view->offset);
    return view;
}

void walk_match(Walk *w, IrRef statement) {
    IrRef buffer = statement->match.buffer, whole = statement->match.source->region.buffer;
    IrList ranges = statement->match.source->region.ranges;
    const View *source = view_of(w, whole);
    if (ranges.count != whole->buffer.shape.count || buffer->buffer.shape.count > ranges.count ||
        !ir_type_equal(buffer->type, whole->type) || whole->buffer.layout == IR_LAYOUT_UNMODELLED) {
        source->base.storage->escaped = true;
        give_meaning(w, buffer->buffer.data,
                     (Meaning){.pointer = stray_pointer(w, buffer->buffer.data)});
        doubt(w, statement, ACT_ACCESS | ACT_VIEW, "this matched buffer is not modelled");
        return;
    }
    const View *view = matched_view(w, buffer, source, ranges);
    const Reread *rereads = look_up(w, whole)->rereads;
    IR_EACH (range, ranges)
        rereads = note_rereads(w, rereads, range->range.min);
    give_meaning(w, buffer->buffer.data, (Meaning){.pointer = source->base});
    give_meaning(w, buffer, (Meaning){.view = view, .rereads = rereads});
    note_alignment(w, statement, view);
}

static IrWalk stop_at_use_beside_calls(IrRef node, void *var) {
    if (node->kind == IR_EVALUATE || node->kind == IR_BUFFER || ir_expanded_statement(node))
        return IR_WALK_PRUNE;
    return node == var ? IR_WALK_STOP : IR_WALK_INTO;
}

static bool is_used_beside_calls(Walk *w, IrRef body, IrRef expr) {
    return expr && expr->kind == IR_VAR &&
           !ir_walk(w->arena, body, stop_at_use_beside_calls, (void *)expr);
}

// An intrinsic uses them on the allocation itself, which stays right.
void doubt_moved_layout(Walk *w, IrRef match, IrRef body) {
    IrRef buffer = match->match.buffer;
    if (!pointer_of(w, buffer).storage->allocation || !ir_awaits_lowering(w->place.function))
        return;
    bool is_used = is_used_beside_calls(w, body, buffer->buffer.elem_offset);
    IR_EACH (stride, buffer->buffer.strides)
        is_used |= is_used_beside_calls(w, body, stride);
    if (is_used)
        doubt(w, match, ACT_ANY,
              "this match's offset and strides change when TVM shrinks the allocation");
}
