// Allocations that TVM's lowering shrinks, shifts or gives another type. It goes by its own bounds
// of the indices, rewrites the loads and stores, and leaves the pointers as they are.
#include "analyzer/check/facts/walk.h"
#include "ir/launch.h"
#include "ir/walk.h"

static bool is_whole(Terms *terms, const Region *region) {
    for (size_t i = 0; region->mins && i < region->view->buffer->buffer.shape.count; i++) {
        if (region->mins[i] != terms->zero ||
            term_plus(terms, region->lasts[i], 1) != region->view->shape[i])
            return false;
    }
    return true;
}

// A bare pointer stands for the regions that the innermost block declares, and a match for its own.
static bool is_declared_in_part(Walk *w, const Storage *storage) {
    for (const Block *block = w->place.block; block; block = block->parent) {
        bool declared = false;
        IR_EACH (match, block->node->block.matches) {
            if (pointer_of(w, match->match.buffer).storage == storage)
                return false;
        }
        VEC_EACH (region, block->regions) {
            if (region->view->base.storage == storage && is_whole(w->terms, region))
                return false;
            declared |= region->view->base.storage == storage;
        }
        if (declared)
            return true;
    }
    return false;
}

bool may_become_float32(IrType type) {
    return ir_type_is_float(type) && type.code != IR_FLOAT;
}

// TVM can bound only a ramp that rises.
static bool has_irregular_lanes(IrRef node) {
    IrList indices = ir_is_access(node) ? node->access.indices : (IrList){0};
    IrRef last = indices.count ? indices.items[indices.count - 1] : NULL;
    int64_t stride = 0;
    return last && last->kind == IR_RAMP && !(ir_as_int(last->ramp.stride, &stride) && stride > 0);
}

// Its extent is the largest index plus 1, in the index's type.
static bool fills_narrow_type(Walk *w, const Access *access) {
    IrList indices = ir_is_access(access->site.node) && access->indices
                         ? access->site.node->access.indices
                         : (IrList){0};
    for (size_t i = 0; i < indices.count; i++) {
        IrType type = indices.items[i]->type;
        if (type.bits < 32 && bounds_here(w, access->indices[i]).hi >= interval_of_type(type).hi)
            return true;
    }
    return false;
}

void note_misbounded(Walk *w, Term result, Term operand, Term is_plain) {
    if (is_plain == w->terms->one || !ir_awaits_lowering(w->place.function))
        return;
    TermSet parts = {0};
    term_gather(w->arena, &parts, settle(w, operand, false));
    size_t first = parts.list.count;
    term_gather(w->arena, &parts, settle(w, result, false));
    for (size_t i = first; i < parts.list.count; i++) {
        if (parts.list.items[i]->kind == TERM_MOD)
            map_put(w->arena, &w->plain_if, parts.list.items[i], settle(w, is_plain, false));
    }
}

static bool is_misbounded(Walk *w, const Access *access) {
    if (!w->plain_if.count || !access->address)
        return false;
    TermSet parts = {0};
    term_gather(w->arena, &parts, access->address);
    VEC_EACH (part, parts.list) {
        Term is_plain = map_get(&w->plain_if, *part);
        if (is_plain &&
            prover_prove(w->facts->prover, facts_at(w->facts, &w->place), is_plain).kind !=
                SOLUTION_NONE)
            return true;
    }
    return false;
}

static IrWalk stop_at_fixed(IrRef node, void *w) {
    const Meaning *meaning = node->kind == IR_VAR ? look_up(w, node) : NULL;
    return meaning && meaning->seems_fixed ? IR_WALK_STOP
           : node->kind == IR_LOAD         ? IR_WALK_PRUNE
                                           : IR_WALK_INTO;
}

static IrWalk stop_at_called(IrRef node, void *w) {
    const Meaning *meaning = node->kind == IR_VAR ? look_up(w, node) : NULL;
    return meaning && meaning->is_called ? IR_WALK_STOP : IR_WALK_INTO;
}

void note_fixed_binding(Walk *w, IrRef var, IrRef value) {
    Meaning meaning = *look_up(w, var);
    if (!ir_awaits_lowering(w->place.function))
        return;
    meaning.seems_fixed =
        meaning.term->origins & ORIGIN_LOOP && (var->type.code != IR_INT || var->type.bits < 32 ||
                                                !ir_walk(w->arena, value, stop_at_fixed, w));
    meaning.is_called = !w->expansion && (has_effects(w->arena, value) ||
                                          !ir_walk(w->arena, value, stop_at_called, w));
    if (meaning.seems_fixed || meaning.is_called)
        give_meaning(w, var, meaning);
}

static bool has_index_with(Walk *w, const Access *access, IrWalk (*stop)(IrRef, void *)) {
    IrList indices =
        ir_is_access(access->site.node) ? access->site.node->access.indices : (IrList){0};
    IR_EACH (index, indices) {
        if (!ir_walk(w->arena, index, stop, w))
            return true;
    }
    return false;
}

static bool follows_fixed_binding(Walk *w, const Access *access) {
    const Storage *storage = access->storage;
    return (w->place.loop != storage->loop || storage->scope == IR_SCOPE_SHARED) &&
           has_index_with(w, access, stop_at_fixed);
}

static bool shares_pool(const Walk *w, const Storage *storage) {
    return ir_is_dynamic_shared(storage->view->buffer) && w->survey.pooled_buffers > 1;
}

// The vectoriser doesn't widen what its loop allocates, and each lane has been left one cell.
static bool shares_cell_among_lanes(Walk *w, const Access *access) {
    const Loop *loop = vectorized_loop(w);
    return loop && access->storage->loop && loop_encloses(loop, access->storage->loop) &&
           access->writes && counter_feeds(w->terms, &loop->counter, access->address);
}

// Why a pointer into the allocation may be left behind, or NULL.
static const char *why_pointer_strays(Walk *w, const Access *access, bool is_expanded) {
    const Storage *storage = access->storage;
    IrType type = storage->view->buffer->type;
    bool taken = access->view && access->view->base.taken;
    if (taken && may_become_float32(type))
        return "TVM may widen the elements of this allocation to float32";
    if (taken && access->address != access->view->base.offset &&
        !term_is(storage->bits, stored_bits(type)))
        return "TVM may shrink an allocation to the cells that are named, and this goes past one";
    if ((taken || (access->atomic && access->view && !access->view->base.mask)) &&
        shares_pool(w, storage))
        return "TVM does not count address_of as a use when it merges shared memory";
    if (!taken && (is_expanded || access->vague) && is_declared_in_part(w, storage))
        return "TVM may shrink an allocation to the regions that are declared, and not move a "
               "pointer";
    return NULL;
}

// Why TVM's bounds of the indices may be wrong, or NULL.
static const char *why_shrunk_wrongly(Walk *w, const Access *access) {
    Term offset = access->storage->view->offset;
    if (offset != w->terms->zero && offset->own_origin != ORIGIN_OPAQUE)
        return "TVM may shrink this allocation, and keep its offset";
    if (has_irregular_lanes(access->site.node))
        return "TVM may shrink an allocation as if this ramp had no lanes";
    if (shares_cell_among_lanes(w, access))
        return "TVM shrinks this allocation to the cells of one lane, which all lanes then share";
    if (is_misbounded(w, access))
        return "TVM may shrink an allocation as if no cast wrapped and no remainder were negative";
    if (fills_narrow_type(w, access))
        return "TVM counts the cells of an allocation in the type of this index, which is too "
               "narrow";
    if (has_misread_digits(w, access))
        return "TVM may shrink an allocation wrongly, since a dividend does not count up from 0 or "
               "has one value";
    if (follows_fixed_binding(w, access))
        return "TVM may shrink an allocation as if a binding that is no int32 or int64 never "
               "changed";
    if (access->address->origins & ORIGIN_OPAQUE && has_index_with(w, access, stop_at_called))
        return "TVM may shrink an allocation around a call's result, and repeat the call";
    return NULL;
}

static bool may_be_shrunk(const Walk *w, const Storage *storage) {
    return storage->allocation && storage->allocation->kind == IR_ALLOC && storage->view &&
           storage->bits && ir_awaits_lowering(storage->function) &&
           !(w->place.kernel && w->place.kernel->explicit_barriers);
}

void doubt_index_bounds(Walk *w, IrRef access, const Storage *storage, Term index) {
    if (is_surely_misbounded(w, index) && may_be_shrunk(w, storage))
        doubt(w, access, ACT_ACCESS, "TVM may shrink an allocation to wrong bounds of this index");
}

void doubt_allocation(Walk *w, const Access *access, bool is_expanded) {
    if (!may_be_shrunk(w, access->storage))
        return;
    note_window(w, access);
    const char *reason = why_pointer_strays(w, access, is_expanded);
    reason = reason ? reason : why_shrunk_wrongly(w, access);
    if (reason)
        doubt(w, access->site.node, ACT_ACCESS, reason);
}

static bool is_only_viewed_narrower(const Facts *facts, const Storage *storage) {
    VEC_EACH (index, storage->accesses) {
        IrRef buffer = facts->accesses.items[*index].buffer;
        if (!buffer || stored_bits(buffer->type) >= stored_bits(storage->view->buffer->type))
            return false;
    }
    return storage->accesses.count > 0;
}

void doubt_retyped_allocations(Walk *w) {
    VEC_EACH (at, w->facts->storages) {
        const Storage *storage = *at;
        if (storage->allocation && storage->view && ir_awaits_lowering(storage->function) &&
            is_only_viewed_narrower(w->facts, storage))
            RECORD(
                w, doubts,
                (Doubt){storage->function,
                        {storage->allocation, storage->allocation},
                        ACT_ACCESS,
                        "TVM gives this allocation the type of its views, and no more elements"});
    }
}
