// What an access must meet to be in bounds, and how to say that it doesn't.
#include "analyzer/check/facts/walk.h"

typedef struct {
    Access access;
    const View *view; // NULL for the storage itself
    size_t dimension;
    Term index, extent;
} Bound;

static const char *verb_of(const Access *access) {
    return access->vague ? "points at" : access->writes ? "writes" : "reads";
}

static const char *describe_dimension(Arena *arena, const void *subject, Model *model) {
    const Bound *bound = subject;
    IrRef buffer = bound->view->buffer;
    WideText index = wide_text(model_value(model, bound->index));
    WideText extent = wide_text(model_value(model, bound->extent));
    const char *start =
        arena_format(arena, "%s %s", access_text(arena, &bound->access), verb_of(&bound->access));
    if (buffer->buffer.shape.count == 1)
        return arena_format(arena, "%s element %s of %s, which has %s", start, index.text,
                            ir_name(buffer), extent.text);
    return arena_format(arena, "%s index %s in dimension %zu of %s, which has %s", start,
                        index.text, bound->dimension, ir_name(buffer), extent.text);
}

static const char *require_dimension(Arena *arena, const void *subject) {
    const Bound *bound = subject;
    IrRef node = bound->access.site.node;
    const char *index = bound->view == bound->access.view
                            ? facts_brief(arena, node->access.indices.items[bound->dimension])
                            : term_show(arena, bound->index);
    return arena_format(arena, "0 <= %s < %s", index, term_show(arena, bound->extent));
}

static const char *describe_storage(Arena *arena, const void *subject, Model *model) {
    const Access *access = &((const Bound *)subject)->access;
    const Storage *storage = access->storage;
    const char *start = arena_format(
        arena, "%s %s element %s of the storage of %s", access_text(arena, access), verb_of(access),
        wide_text(wide_div(model_value(model, access->address), access->width)).text,
        storage_name(storage));
    if (!storage->bits)
        return start;
    return arena_format(arena, "%s, which has %s", start,
                        wide_text(wide_div(model_value(model, storage->bits), access->width)).text);
}

// TVM adds an offset to a flat view's indices without growing its shape: when it flattens a
// parameter that has one, and when it merges a kernel's shared allocations into one of bytes.
static bool is_shifted(const Walk *w, const View *view) {
    const Storage *storage = view->base.storage;
    const View *whole = storage->view;
    if (!storage->bits || !whole || whole->buffer == view->buffer || view->source ||
        view->buffer->buffer.shape.count != 1)
        return false;
    return (whole->offset != w->terms->zero && view->offset == w->terms->zero) ||
           (storage->scope == IR_SCOPE_SHARED &&
            ir_type_equal(whole->buffer->type, IR_TYPE(IR_UINT, 8)));
}

static void demand_index(Walk *w, Claim *claim, const Bound *bound) {
    Term goal = term_below(w->terms, bound->index, bound->extent);
    if (goal == w->terms->one)
        return;
    IrRef node = bound->access.site.node;
    bool direct = bound->view == bound->access.view && bound->view->included == w->terms->zero &&
                  bound->view->buffer->type.lanes == 1;
    add_demand(w, claim,
               (Demand){goal, describe_dimension, arena_copy(w->arena, bound, sizeof *bound),
                        direct ? node->access.indices.items[bound->dimension] : NULL, bound->index,
                        bound->access.lane, require_dimension});
}

// False if some extent is not known.
static bool demand_view(Walk *w, Claim *claim, const Access *access, const View *view,
                        const Term *indices) {
    if (is_shifted(w, view))
        return false;
    bool known = true;
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        Term index = term_sub(w->terms, indices[i], view->included);
        if (view->shape[i])
            demand_index(w, claim, &(Bound){*access, view, i, index, view->shape[i]});
        known &= view->shape[i] != NULL;
    }
    if (!view->source)
        return known;
    return demand_view(w, claim, access, view->source, source_indices(w, view, indices));
}

static const View *root_of(const View *view) {
    while (view && view->source)
        view = view->source;
    return view;
}

void demand_inside(Walk *w, Claim *claim, const Access *access) {
    Terms *terms = w->terms;
    const Storage *storage = access->storage;
    bool shaped = access->view && demand_view(w, claim, access, access->view, access->indices);
    if (shaped && (!storage->bits || root_of(access->view) == storage->view))
        return;
    Term goal = storage->escaped && !storage->bits ? terms->one
                                                   : term_le(terms, terms->zero, access->address);
    if (storage->bits)
        goal = term_and(
            terms, goal,
            term_le(terms, term_plus(terms, access->address, access->width), storage->bits));
    else
        claim->doubt = arena_format(w->arena, "the size of %s is not known", storage_name(storage));
    if (goal != terms->one)
        add_demand(w, claim,
                   (Demand){goal, describe_storage,
                            arena_copy(w->arena, &(Bound){*access}, sizeof(Bound))});
}
