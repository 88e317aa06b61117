// Allocations, and the room that TVM gives them.
#include "analyzer/check/facts/walk.h"
#include "ir/launch.h"
#include "ir/layout.h"
#include "ir/make.h"
#include "ir/walk.h"

enum { BYTE = 8 };

// One of TVM's pipelines makes such an allocation compact, and the other gives it the first
// dimension's extent times its stride.
static void doubt_strides(Walk *w, IrRef statement, const Storage *storage) {
    const View *view = storage->view;
    if (!view->buffer->buffer.strides.count || !storage->bits)
        return;
    Term rows = term_scale(w->terms, term_mul(w->terms, view->shape[0], view->strides[0]),
                           stored_bits(view->buffer->type));
    if (!storage->fills_view || !ranges_prove(w->facts->prover, facts_at(w->facts, &w->place),
                                              term_le(w->terms, storage->bits, rows)))
        doubt(w, statement, ACT_ACCESS,
              "TVM's pipelines give an allocation with these strides different sizes");
}

// TVM multiplies the extents in their own type, and reads the product as unsigned.
static void doubt_size(Walk *w, IrRef statement, const Storage *storage) {
    IrRef buffer = statement->alloc.buffer;
    if (storage->bits && buffer->buffer.shape.count > 1 && stored_bits(buffer->type) &&
        ir_flat_index_type(buffer, (IrList){0}).bits < 64) {
        Term cells =
            term_div(w->terms, storage->bits, term_constant(w->terms, stored_bits(buffer->type)));
        if (!is_exact_as(w, ir_int(w->arena, IR_INT32, 0),
                         term_max(w->terms, cells, w->terms->zero)))
            doubt(w, statement, ACT_ACCESS, "the size of this allocation may overflow int32");
    }
    for (size_t i = 0; i < buffer->buffer.shape.count; i++) {
        Term extent = storage->view->shape[i];
        if (extent && extent->range.lo < 0 && bounds_here(w, extent).lo < 0)
            facts_assume(w->facts, &w->place,
                         arena_format(w->arena, "no extent of %s is negative", ir_name(buffer)));
    }
}

// At what makes TVM's merged pool larger than one allocation: another, its copies, its versions or
// its padding.
static IrWalk stop_at_pool_growth(IrRef node, void *allocation) {
    bool grows = false;
    if (node->kind == IR_ALLOC)
        grows = ir_is_dynamic_shared(node->alloc.buffer) &&
                (node != allocation || may_become_float32(node->alloc.buffer->type));
    else if (node->kind == IR_FOR)
        grows = ir_loop_thread(node) == IR_VIRTUAL_THREAD || pipeline_stages(node);
    else if (node->kind == IR_BLOCK)
        grows = node->block.annotations.count > 0;
    return grows ? IR_WALK_STOP : ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

// The host computes the pool's size, with the bindings written out.
static void doubt_guarded_size(Walk *w, const Storage *storage) {
    const Kernel *kernel = w->place.kernel;
    if (kernel && storage->bits && !term_is_constant(storage->bits) &&
        w->place.path != kernel->launched && !ir_is_lowered(w->place.function) &&
        ir_contains_kind(w->arena, kernel->node, IR_BIND))
        doubt(w, storage->allocation, ACT_DIVISION | ACT_ACCESS,
              "the host computes this size before the launch, outside its guards");
}

// The pool of dynamic shared memory has the bytes that the launch asks for, whatever it declares.
static void size_pool(Walk *w, Storage *storage) {
    const View *view = storage->view;
    IrRef stated = ir_dynamic_shared_bytes(w->arena, w->place.function,
                                           w->place.kernel ? w->place.kernel->node : NULL);
    if (stated && w->place.kernel && !ir_is_lowered(w->place.function) &&
        !ir_walk(w->arena, w->place.kernel->node, stop_at_pool_growth, (void *)storage->allocation))
        doubt(w, storage->allocation, ACT_ACCESS,
              "the pool that TVM lays out may need more bytes than are stated");
    doubt_guarded_size(w, storage);
    Term bytes = w->launch && w->launch->shared_bytes ? w->launch->shared_bytes
                 : stated                             ? declared_value(w, stated)
                                                      : NULL;
    bool is_empty = storage->bits == w->terms->zero;
    if (!bytes && !is_empty)
        return;
    Term bits = bytes ? term_scale(w->terms, bytes, BYTE) : NULL;
    storage->bits = is_empty || !storage->bits ? bits : term_min(w->terms, storage->bits, bits);
    storage->fills_view = false;
    for (size_t i = 0; is_empty && i < view->buffer->buffer.shape.count; i++)
        view->shape[i] = NULL;
}

// Why it may be the same memory as another allocation of the kernel, or none at all; or NULL.
static const char *why_not_its_own(Walk *w, const Storage *storage) {
    Kernel *kernel = w->place.kernel;
    IrRef function = w->place.function;
    if (storage->scope != IR_SCOPE_SHARED || w->quiet)
        return NULL;
    bool is_pooled = ir_is_dynamic_shared(storage->view->buffer);
    if (kernel && kernel->function != function &&
        (is_pooled || w->place.loop != kernel->loop ||
         !map_add(w->arena, &kernel->called_allocations, storage->allocation)))
        return "all calls of a function share its shared memory, and the launch sizes none that is "
               "dynamic";
    if (!is_pooled || !ir_is_device_kernel(function))
        return NULL;
    IrRef pool = map_get(&w->pools, function);
    if (pool && pool != storage->allocation)
        return "the dynamic shared buffers of a device kernel overlap, unless TVM is yet to merge "
               "them";
    map_put(w->arena, &w->pools, function, storage->allocation);
    return w->launch && !w->launch->shared_bytes ? "the launch asks for no dynamic shared memory"
                                                 : NULL;
}

// TVM lifts an allocation to the start of its function or kernel, with the text of its size.
static void doubt_lifted_loads(Walk *w, IrRef statement, size_t first_access) {
    for (size_t i = first_access; i < w->facts->accesses.count; i++) {
        if (ir_awaits_lowering(w->place.function) &&
            (w->facts->accesses.items[i].storage->writes || w->place.path != w->terms->one)) {
            doubt(w, statement, ACT_ACCESS,
                  "TVM may lift this allocation above the stores and guards that its size needs");
            return;
        }
    }
}

void walk_alloc(Walk *w, IrRef statement) {
    IrRef buffer = statement->alloc.buffer;
    Storage *storage = allocate(w, buffer->buffer.data, statement).storage;
    size_t divisors = w->facts->divisors.count, accesses = w->facts->accesses.count;
    size_storage(w, storage, buffer);
    doubt_lifted_loads(w, statement, accesses);
    if (w->facts->divisors.count > divisors && w->place.path != w->terms->one)
        doubt(w, statement, ACT_DIVISION,
              "TVM may lift this allocation, and its division, out of its guards");
    doubt_name(w, buffer->buffer.data);
    doubt_strides(w, statement, storage);
    doubt_size(w, statement, storage);
    const char *reason = why_not_its_own(w, storage);
    if (reason)
        doubt(w, statement, ACT_ACCESS, reason);
    if (ir_is_dynamic_shared(buffer))
        size_pool(w, storage);
    if (ir_is_dynamic_shared(buffer) && ir_target(w->place.function) >= IR_TARGET_OPENCL)
        doubt(w, statement, ACT_ACCESS, "this back end may not share dynamic shared memory");
    Term exists = statement->alloc.condition
                      ? term_truth(w->terms, steering_value(w, statement->alloc.condition))
                      : w->terms->one;
    if (exists != w->terms->one && storage->bits) {
        storage->bits = term_choice(w->terms, exists, storage->bits, w->terms->zero);
        storage->fills_view = false;
    }
}
