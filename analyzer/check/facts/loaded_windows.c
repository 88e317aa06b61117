// TVM shrinks an allocation to a window of its cells, and puts the window's start into each use.
// The loads in that start are made again there.
#include "analyzer/check/facts/reread.h"
#include "ir/walk.h"

static const Reread *merged(Walk *w, const Reread *list, const Reread *more) {
    for (; more; more = more->next)
        list = rereads_touch(list, more->storage) ? list : with_reread(w, list, more);
    return list;
}

static const Reread *with_bound_loads(Walk *w, const Reread *list, IrRef expr) {
    IrList vars = ir_collect(w->arena, expr, IR_VAR);
    IR_EACH (var, vars) {
        const Meaning *meaning = look_up(w, var);
        list = merged(w, list, meaning ? meaning->loads : NULL);
    }
    return list;
}

// The list, with one load that `expr` makes or has from a binding, for each storage.
static const Reread *with_sources(Walk *w, const Reread *list, IrRef expr) {
    return merged(w, with_bound_loads(w, list, expr), note_rereads(w, NULL, expr));
}

void note_guard_loads(Walk *w, IrRef condition) {
    if (ir_awaits_lowering(w->place.function))
        w->guards.loads = with_bound_loads(w, w->guards.loads, condition);
}

bool loads_behind(Walk *w, IrRef expr) {
    return with_sources(w, NULL, expr) != NULL;
}

void attach_loads(Walk *w, IrRef var, IrRef value) {
    if (!is_integral(var->type) || !ir_awaits_lowering(w->place.function))
        return;
    Meaning meaning = *look_up(w, var);
    meaning.loads = with_sources(w, NULL, value);
    if (meaning.loads)
        give_meaning(w, var, meaning);
}

// One dimension of an allocation. If all its indices load from one storage, TVM may take those
// loads for a constant, and keep only the cells around it.
struct LoadedWindow {
    const Reread *loads; // of the first index, from the storages that all later ones load too
    Doubt moved;         // has a reason once one of them may have changed
};

static void narrow_window(Walk *w, LoadedWindow *window, IrRef node, const Reread *loads) {
    const Reread *common = NULL;
    for (const Reread *load = window->loads; load; load = load->next) {
        if (!rereads_touch(loads, load->storage))
            continue;
        common = with_reread(w, common, load);
        if (!window->moved.reason && reread_may_differ(w, load))
            window->moved = (Doubt){w->place.function, site_of(w, node), ACT_ACCESS,
                                    "TVM may shrink this allocation to the cells around a loaded "
                                    "index, as if that never changed"};
    }
    window->loads = common;
}

// The first index stands for those of later rounds too.
static const Reread *since_allocation(Walk *w, const Reread *loads, const Storage *allocation) {
    const Reread *list = NULL;
    for (; loads; loads = loads->next) {
        Reread load = *loads;
        load.loop = loop_encloses(load.loop, allocation->loop) ? load.loop : allocation->loop;
        list = with_reread(w, list, &load);
    }
    return list;
}

typedef struct {
    Walk *w;
    const Storage *storage;
} Indexed;

// A loop within the allocation's life, or a thread that shares it.
static IrWalk stop_at_range(IrRef node, void *context) {
    const Indexed *indexed = context;
    Walk *w = indexed->w;
    const Meaning *meaning = node->kind == IR_VAR ? look_up(w, node) : NULL;
    if (!meaning || !meaning->term || meaning->loads)
        return node->kind == IR_LOAD ? IR_WALK_PRUNE : IR_WALK_INTO;
    bool ranges = indexed->storage->scope == IR_SCOPE_SHARED && w->place.kernel &&
                  kernel_thread_feeds(w->terms, w->place.kernel, meaning->term);
    for (const Loop *loop = w->place.loop; loop && loop != indexed->storage->loop;
         loop = loop->parent)
        ranges |= counter_feeds(w->terms, &loop->counter, meaning->term);
    return ranges ? IR_WALK_STOP : IR_WALK_INTO;
}

// For `(load + range) % constant` TVM keeps every remainder. It doesn't once the load is scaled.
static bool wraps_a_range(Walk *w, const Storage *storage, IrRef index) {
    if (index->kind != IR_BINARY || index->binary.op != IR_OP_FLOORMOD ||
        index->binary.b->kind != IR_INT_IMM)
        return false;
    IrRef sum = index->binary.a;
    return sum->kind == IR_BINARY && sum->binary.op == IR_OP_ADD &&
           (sum->binary.a->kind == IR_LOAD || sum->binary.b->kind == IR_LOAD) &&
           !ir_walk(w->arena, sum, stop_at_range, &(Indexed){w, storage});
}

void note_window(Walk *w, const Access *access) {
    IrRef node = access->site.node;
    const Storage *storage = access->storage;
    if (w->quiet || !ir_is_access(node) || node->access.buffer != storage->view->buffer ||
        node->access.indices.count != node->access.buffer->buffer.shape.count)
        return;
    IrList indices = node->access.indices;
    LoadedWindow *windows = (LoadedWindow *)map_get(&w->window_of, storage);
    bool is_first = !windows;
    if (is_first && indices.count) {
        windows = ARENA_ARRAY(w->arena, LoadedWindow, indices.count);
        map_put(w->arena, &w->window_of, storage, windows);
    }
    for (size_t i = 0; i < indices.count; i++) {
        if (!is_first && !windows[i].loads)
            continue;
        const Reread *guards = indices.items[i]->kind == IR_INT_IMM ? NULL : w->guards.loads;
        const Reread *loads = with_sources(w, guards, indices.items[i]);
        if (loads && wraps_a_range(w, storage, indices.items[i]))
            loads = NULL;
        if (is_first && loads) {
            windows[i].loads = since_allocation(w, loads, storage);
            VEC_PUSH(w->arena, w->windows, &windows[i]);
        }
        narrow_window(w, &windows[i], node, loads);
    }
}

void doubt_windows(Walk *w) {
    VEC_EACH (window, w->windows) {
        if ((*window)->loads && (*window)->moved.reason)
            RECORD(w, doubts, (*window)->moved);
    }
}
