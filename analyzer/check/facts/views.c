// Buffers, as views of a storage.
#include "analyzer/check/facts/walk.h"
#include "ir/layout.h"
#include "ir/make.h"

static bool is_bound(IrRef var, void *walk) {
    return look_up(walk, var) != NULL;
}

Term stated_extent(Walk *w, IrRef extent, bool steers) {
    if (!ir_is_stated(w->arena, extent, is_bound, w))
        return NULL;
    return settle(w, value_of(w, extent), steers);
}

static Term unknown_count(Walk *w) {
    return term_opaque(w->terms, (Interval){0, INT64_MAX});
}

static void lay_out(Walk *w, View *view) {
    IrList shape = view->buffer->buffer.shape, strides = view->buffer->buffer.strides;
    Term row = w->terms->one;
    for (size_t i = shape.count; i-- > 0;) {
        Term stated =
            strides.count == shape.count ? stated_extent(w, strides.items[i], false) : NULL;
        view->strides[i] = !strides.count ? row : stated ? stated : unknown_count(w);
        if (i)
            row = view->shape[i] ? term_mul(w->terms, row, view->shape[i]) : unknown_count(w);
    }
}

// Whether a flat buffer's indices hold its offset is one open question for a whole function.
static void place_view(Walk *w, View *view) {
    IrRef offset = view->buffer->buffer.elem_offset;
    view->offset = view->included = w->terms->zero;
    if (offset) {
        Term stated = stated_extent(w, offset, true);
        view->offset = stated ? stated : unknown_count(w);
    }
    if (view->buffer->buffer.layout == IR_LAYOUT_OFFSET_AMBIGUOUS)
        view->included = term_choice(w->terms, w->offset_reading, view->offset, w->terms->zero);
}

// The first extent is part of no address.
static const Reread *layout_rereads(Walk *w, IrRef buffer) {
    const Reread *rereads = note_rereads(w, NULL, buffer->buffer.elem_offset);
    for (size_t i = 1; i < buffer->buffer.shape.count; i++)
        rereads = note_rereads(w, rereads, buffer->buffer.shape.items[i]);
    IR_EACH (stride, buffer->buffer.strides)
        rereads = note_rereads(w, rereads, stride);
    return rereads;
}

// The packed API reads a tensor's strides through a view of extent 0, and flattening wraps the
// product of a parameter's extents.
static bool states_no_size(Walk *w, const Storage *storage, Term extent) {
    bool is_flattened = !storage->allocation && !storage->bits && ir_is_lowered(w->place.function);
    return term_is_constant(extent) && extent->constant <= 0 &&
           (is_flattened || (storage->escaped && !extent->constant));
}

static View *new_view(Walk *w, IrRef buffer, Pointer base) {
    size_t rank = buffer->buffer.shape.count;
    View *view = ARENA_NEW(w->arena, View);
    *view =
        (View){buffer, base, ARENA_ARRAY(w->arena, Term, rank), ARENA_ARRAY(w->arena, Term, rank)};
    for (size_t i = 0; i < rank; i++) {
        view->shape[i] = stated_extent(w, buffer->buffer.shape.items[i], true);
        if (view->shape[i] && states_no_size(w, base.storage, view->shape[i]))
            view->shape[i] = NULL;
    }
    base.storage->viewed = true;
    view->kernel = w->place.kernel;
    lay_out(w, view);
    place_view(w, view);
    give_meaning(w, buffer, (Meaning){.view = view, .rereads = layout_rereads(w, buffer)});
    return view;
}

const View *view_of(Walk *w, IrRef buffer) {
    Pointer base = pointer_of(w, buffer->buffer.data);
    const Meaning *meaning = look_up(w, buffer);
    if (!meaning || meaning->view->base.storage != base.storage ||
        meaning->view->base.offset != base.offset)
        return new_view(w, buffer, base);
    if (meaning->rereads)
        doubt_rereads(w, meaning->rereads);
    return meaning->view;
}

// Up to the last element, or to the end of the padded last row if that is further.
static Term elements_in(Walk *w, const View *view, Term offset) {
    Terms *terms = w->terms;
    size_t rank = view->buffer->buffer.shape.count;
    Term end = term_plus(terms, offset, 1);
    for (size_t i = 0; i < rank; i++) {
        if (!view->shape[i] || view->strides[i]->origins & ORIGIN_OPAQUE)
            return NULL;
        end = term_add(terms, end,
                       term_mul(terms, term_plus(terms, view->shape[i], -1), view->strides[i]));
    }
    return rank ? term_max(terms, end, term_mul(terms, view->shape[0], view->strides[0])) : end;
}

Term vouched_bits(Walk *w, const View *view) {
    const Storage *storage = view->base.storage;
    if (storage->bits || storage->allocation || storage->unfollowed || storage->view ||
        view->source || view->base.offset != w->terms->zero || view->included != w->terms->zero)
        return view->base.vouched;
    Term elements = elements_in(w, view, view->offset);
    return elements ? term_scale(w->terms, elements, stored_bits(view->buffer->type)) : NULL;
}

void size_storage(Walk *w, Storage *storage, IrRef buffer) {
    Pointer base = {storage, w->terms->zero};
    give_meaning(w, buffer->buffer.data, (Meaning){.pointer = base});
    storage->view = new_view(w, buffer, base);
    bool modelled = buffer->buffer.layout != IR_LAYOUT_UNMODELLED && !buffer->type.scalable;
    // An allocation gets no room for its offset. One that nothing binds is 0 once it is lowered.
    Term offset = storage->view->offset;
    storage->fills_view =
        !storage->allocation || offset == w->terms->zero || offset->own_origin == ORIGIN_OPAQUE;
    Term elements =
        modelled ? elements_in(w, storage->view, storage->fills_view ? offset : w->terms->zero)
                 : NULL;
    storage->bits = elements ? term_scale(w->terms, elements, stored_bits(buffer->type)) : NULL;
}

void note_alignment(Walk *w, IrRef statement, const View *view) {
    if (view->buffer->buffer.offset_factor > 1)
        RECORD(w, alignments, (Alignment){site_of(w, statement), here(w), view});
}

// A view may be declared before its storage is allocated; then its first access makes it.
void walk_decl(Walk *w, IrRef statement) {
    IrRef buffer = statement->alloc.buffer;
    if (!look_up(w, buffer->buffer.data))
        return;
    const View *view = new_view(w, buffer, pointer_of(w, buffer));
    const Storage *storage = view->base.storage;
    note_alignment(w, statement, view);
    if (storage->allocation && storage->view && storage->view->buffer != buffer &&
        storage->view->buffer->buffer.strides.count && !buffer->buffer.strides.count)
        doubt(w, statement, ACT_ACCESS, "TVM may drop the padding of the allocation that it views");
}
