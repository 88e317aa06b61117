// Records accesses, whatever node makes them.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

// TVM takes an extent of 1 for an index, which it compares with those of the buffer's elements.
static bool is_other_than_announced(const Access *access) {
    Pointer base = access->view->base;
    const View *whole = access->storage->view;
    return base.single && (access->address != base.offset || !whole ||
                           access->width != stored_bits(whole->buffer->type));
}

// In a text that has a call, once the axes of this block and of those around it are written out.
static bool names_innermost(const Walk *w, const Block *block, IrRef expr, bool has_call) {
    has_call |= ir_contains_kind(w->arena, expr, IR_CALL);
    IrList vars = ir_collect(w->arena, expr, IR_VAR);
    IR_EACH (var, vars) {
        const Meaning *meaning = look_up(w, var);
        if (has_call && meaning && meaning->term &&
            kernel_innermost_feeds(w->terms, w->place.kernel, meaning->term))
            return true;
    }
    for (; block; block = block->parent) {
        IR_EACH (axis, block->node->block.axes) {
            if (axis->axis.value && ir_mentions(w->arena, expr, axis->axis.var) &&
                names_innermost(w, block->parent, axis->axis.value, has_call))
                return true;
        }
    }
    return false;
}

// As `S[tx >> 6]` does for 64 threads. TVM's simplifier leaves a call, and its pass goes by the
// text.
static bool only_looks_private(const Walk *w, const Access *access) {
    IrRef node = access->site.node;
    if (!w->place.kernel || w->place.kernel->explicit_barriers || !ir_is_access(node) ||
        access->storage->scope != IR_SCOPE_SHARED ||
        kernel_innermost_feeds(w->terms, w->place.kernel, access->address))
        return false;
    IR_EACH (index, node->access.indices) {
        if (names_innermost(w, w->place.block, index, false))
            return true;
    }
    return false;
}

// TVM's pass sees loads and stores of a buffer, and what a tvm_access_ptr says of a call. It does
// not look into another function.
static bool is_hidden(const Walk *w, const Access *access) {
    if (w->place.kernel && (w->place.kernel->function != w->place.function ||
                            ir_has_tagged_scope(access->storage->pointer)))
        return true;
    if (w->place.hand_threaded || !access->view)
        return w->place.hand_threaded || !ir_is_call(access->site.node, IR_OP_ACCESS_PTR);
    Pointer base = access->view->base;
    if (ir_is_pointer_view(access->buffer))
        return !(base.mask & (access->writes ? MASK_WRITE : MASK_READ)) ||
               is_other_than_announced(access);
    bool is_renamed = view_root(access->view)->buffer->buffer.data != access->storage->pointer;
    return base.derived || is_renamed || access->atomic || only_looks_private(w, access);
}

// An expansion's view of a pointer means nothing to the user, and only the storage bounds it.
static void see_through_view(Access *access) {
    access->buffer = NULL;
    access->view = NULL;
}

void touch(Walk *w, Access access) {
    access.place = here(w);
    access.hidden = is_hidden(w, &access);
    bool is_expanded = access.buffer && ir_is_pointer_view(access.buffer);
    access.collective = is_expanded && w->expansion && ir_expansion_is_collective(w->expansion);
    doubt_threads(w, &access, is_expanded);
    doubt_warp_memory(w, &access);
    doubt_allocation(w, &access, is_expanded);
    doubt_webgpu_access(w, &access);
    if (is_expanded)
        see_through_view(&access);
    access.phase = w->phase;
    access.rank = w->rank++;
    access.events = w->place.kernel ? w->place.kernel->events.count : 0;
    if (w->operation && !ir_is_scratch(access.storage->pointer) &&
        ir_engine_makes(w->operation->engine, access.storage->scope, access.writes))
        access.operation = w->operation;
    access.statement = w->statement_count;
    access.scalarized = w->place.scalarized;
    if (!w->quiet)
        VEC_PUSH(w->arena, access.storage->accesses, w->facts->accesses.count);
    RECORD(w, accesses, access);
}

void touch_within(Walk *w, Access access, Term bits) {
    Term within = term_opaque(w->terms, (Interval){0, wide_max(bits->range.hi - 1, 0)});
    access.address = term_add(w->terms, access.address,
                              term_min(w->terms, within, term_plus(w->terms, bits, -1)));
    access.width = 1;
    access.lane = w->terms->zero;
    touch(w, access);
    if (access.writes && !w->quiet)
        note_store(w, &access, IR_VOID_TYPE);
}

void touch_anywhere(Walk *w, Access access) {
    doubt(w, access.site.node, ACT_ACCESS, access.vague);
    access.address = term_opaque(w->terms, (Interval){0, WIDE_INFINITY});
    touch_within(w, access, w->terms->one);
}
