// Accesses that TVM or the hardware may not give to each thread as they are written.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/query.h"
#include "ir/walk.h"

// Code that binds no threadIdx.x is not lowered yet, and its threads are the warps.
bool differs_in_warp(Walk *w, Term term) {
    const Kernel *kernel = w->place.kernel;
    if (!kernel || !kernel->names[IR_THREAD_X])
        return false;
    Term thread = kernel_thread(w->terms, kernel);
    for (size_t i = 0; i < term_parts(thread); i++) {
        if (term_factor(thread, i) % kernel->warp_size &&
            term_mentions(w->terms, term, term_part(thread, i)))
            return true;
    }
    return false;
}

// A schedule may leave threadIdx.x for a later step to bind, and a device kernel may not.
static bool lacks_lanes(Walk *w) {
    const Kernel *kernel = w->place.kernel;
    if (kernel->names[IR_THREAD_X])
        return !kernel_has_full_warps(w->terms, kernel);
    if (ir_is_device_kernel(kernel->function))
        return true;
    facts_assume(w->facts, &w->place, "threadIdx.x is yet to be bound to the lanes of a warp");
    return false;
}

static bool is_made_alike(Walk *w, const Access *access) {
    Term guards = term_without(w->terms, w->place.path, w->place.kernel->launched);

    return !lacks_lanes(w) && !differs_in_warp(w, access->address) && !differs_in_warp(w, guards);
}

// TVM gives each virtual thread a copy of an allocation only if it sees them write it differently.
static bool may_lack_copies(const Walk *w, const Access *access) {
    for (const Loop *loop = w->place.loop; loop; loop = loop->parent) {
        if (loop_is_virtual(loop))
            return access->storage->allocation &&
                   (access->writes ? !(access->view->base.mask & MASK_WRITE)
                                   : !access->view->base.derived && access->storage->loop &&
                                         loop_encloses(loop, access->storage->loop));
    }
    return false;
}

void doubt_lane_operand(Walk *w, Term value) {
    if (w->expansion && ir_expansion_is_collective(w->expansion) && differs_in_warp(w, value))
        doubt(w, w->expansion, ACT_ACCESS | ACT_BARRIER,
              "the threads of a warp may not make this call alike");
}

// TVM repeats for each virtual thread only the statements that mention it, or what it wrote.
static void doubt_virtual_atomic(Walk *w, const Access *access) {
    for (const Loop *loop = w->place.loop; access->atomic && loop; loop = loop->parent) {
        if (loop_is_virtual(loop) && !counter_feeds(w->terms, &loop->counter, access->address) &&
            !ir_mentions(w->arena, w->statement, loop->node->loop.var))
            doubt(w, access->site.node, ACT_ACCESS,
                  "TVM may make this atomic once for all virtual threads");
    }
}

static IrWalk stop_at_grid(IrRef node, void *context) {
    (void)context;
    if (node->kind == IR_FOR && ir_loop_thread(node) <= IR_BLOCK_Z)
        return IR_WALK_STOP;
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

// Until a kernel is split off, what is allocated before its launch stays on the host, as a
// parameter does. TVM also lifts a block's global buffer out of every grid in the function.
static bool is_on_host(Walk *w, const Storage *storage) {
    if (storage->scope == IR_SCOPE_GLOBAL)
        return storage->kernel && storage->block && ir_awaits_lowering(w->place.function) &&
               ir_walk(w->arena, storage->kernel->node, stop_at_grid, NULL) &&
               !ir_walk(w->arena, w->place.function->function.body, stop_at_grid, NULL);
    return !storage->kernel && !storage->unfollowed &&
           (storage->scope == IR_SCOPE_LOCAL || storage->scope == IR_SCOPE_SHARED);
}

static void doubt_host_allocation(Walk *w, const Access *access) {
    const Storage *storage = access->storage;
    const Kernel *kernel = w->place.kernel;
    if (kernel && access->writes && !kernel->explicit_barriers && is_on_host(w, storage))
        doubt(w, storage->allocation ? storage->allocation : access->site.node, ACT_ACCESS,
              "it is allocated on the host, so all threads share it");
}

// Each buffer from outside becomes a restrict parameter of the kernel.
static void doubt_second_parameter(Walk *w, const Access *access) {
    Kernel *kernel = w->place.kernel;
    const View *view = view_root(access->view);
    if (!kernel || !view || view->kernel || access->storage->scope != IR_SCOPE_GLOBAL)
        return;
    IrRef first = map_get(&kernel->passed, access->storage);
    if (!first)
        map_put(w->arena, &kernel->passed, access->storage, view->buffer);
    else if (first != view->buffer &&
             survey_writes(&w->survey, kernel->node, view->buffer->buffer.data))
        doubt(w, access->site.node, ACT_ACCESS,
              "TVM passes the kernel two views of this memory, and says that they don't overlap");
}

typedef struct {
    Walk *w;
    const Loop *loop;
} RoundSought;

static IrWalk stop_at_round(IrRef node, void *context) {
    const RoundSought *sought = context;
    const Meaning *meaning = node->kind == IR_VAR ? look_up(sought->w, node) : NULL;
    return meaning && meaning->term &&
                   counter_feeds(sought->w->terms, &sought->loop->counter, meaning->term)
               ? IR_WALK_STOP
               : IR_WALK_INTO;
}

// Unrolling leaves a statement that doesn't mention the round as one node. If one round loses its
// guard and needs a barrier before that node, every round gets it.
static void doubt_unrolled_barrier(Walk *w, const Access *access) {
    Terms *terms = w->terms;
    if (access->storage->scope != IR_SCOPE_SHARED || !awaits_barriers(w->place.kernel) ||
        (w->place.block && w->place.block->across_threads) ||
        w->unrolled_statement == w->statement_count)
        return;
    w->unrolled_statement = w->statement_count;
    for (const Loop *loop = w->place.loop; loop && loop->kernel; loop = loop->parent) {
        Term guards =
            loop->may_write_out ? term_without(terms, w->place.path, loop->entered) : terms->one;
        if (counter_feeds(terms, &loop->counter, guards) && differs_by_thread(w, guards) &&
            ir_walk(w->arena, w->statement, stop_at_round, &(RoundSought){w, loop}))
            doubt(w, access->site.node, ACT_BARRIER,
                  "TVM may copy a barrier into this branch when it unrolls the loop");
    }
}

void doubt_threads(Walk *w, const Access *access, bool is_expanded) {
    if (is_expanded && may_lack_copies(w, access))
        doubt(w, access->site.node, ACT_ACCESS,
              "virtual threads may share what an intrinsic reaches through a bare pointer");
    if (access->collective && w->place.kernel && !is_made_alike(w, access))
        doubt(w, access->site.node, ACT_ACCESS | ACT_BARRIER,
              "the threads of a warp may not make this call alike");
    if (!is_expanded)
        doubt_second_parameter(w, access);
    doubt_virtual_atomic(w, access);
    doubt_unrolled_barrier(w, access);
    doubt_host_allocation(w, access);
}

typedef struct {
    Walk *w;
    IrRef body;
    unsigned launches;
    bool acts; // outside them
} DeviceRegion;

// Every thread evaluates it, while others may already store.
static bool may_meet_threads(const DeviceRegion *region, IrRef expr) {
    Walk *w = region->w;
    IrList loads = expr ? ir_collect(w->arena, expr, IR_LOAD) : (IrList){0};
    IR_EACH (load, loads) {
        if (survey_writes(&w->survey, region->body, load->access.buffer->buffer.data))
            return true;
    }
    return expr &&
           (has_effects(w->arena, expr) || ir_contains_call(w->arena, expr, IR_OP_FUNCTION));
}

static IrWalk survey_region(IrRef node, void *context) {
    DeviceRegion *region = context;
    IrThread thread = node->kind == IR_FOR ? ir_loop_thread(node) : IR_NO_THREAD;
    region->launches += thread <= IR_THREAD_Z;
    region->acts |= node->kind == IR_STORE || node->kind == IR_WHILE ||
                    (node->kind == IR_FOR && thread == IR_NO_THREAD) ||
                    (node->kind == IR_EVALUATE && node->operand->kind == IR_CALL &&
                     !ir_is_call(node->operand, IR_OP_ASSUME));
    region->acts |= may_meet_threads(
        region, node->kind == IR_BIND && node->let.var->type.code != IR_HANDLE ? node->let.value
                : node->kind == IR_IF ? node->branch.condition
                                      : NULL);
    return thread > IR_THREAD_Z && ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

void doubt_device_region(Walk *w, IrRef body) {
    DeviceRegion region = {w, body};
    if (w->place.kernel)
        return;
    ir_walk(w->arena, body, survey_region, &region);
    if (region.launches + (region.launches && region.acts) > 1)
        doubt(
            w, body, ACT_ANY,
            "TVM makes one kernel of this code and its launches, and every thread runs all of it");
}
