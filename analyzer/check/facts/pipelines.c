// Loops that TVM turns into software pipelines, by giving each statement a stage and a place, and
// the copies that it rewrites for them.
#include "analyzer/check/facts/walk.h"
#include "ir/make.h"
#include "ir/walk.h"

static IrList statements_of(IrRef body) {
    if (body->kind == IR_BLOCK)
        body = body->block.body;
    IrList steps = body->kind == IR_SEQ ? body->items : (IrList){0};
    while (steps.count && ir_defines(steps.items[0]) && steps.items[0]->kind != IR_BIND)
        steps = (IrList){steps.items + 1, steps.count - 1};
    return steps.count == 1 ? statements_of(steps.items[0]) : steps;
}

static bool has_predicate(IrRef block) {
    return block->block.predicate && !ir_is_int(block->block.predicate, 1);
}

// The statements of a block that has no predicate are steps of their own.
static IrList pipeline_steps(Arena *arena, IrRef loop) {
    IrVec steps = {0};
    IrList statements = statements_of(loop->loop.body);
    IR_EACH (statement, statements) {
        bool is_split = statement->kind == IR_BLOCK && !has_predicate(statement);
        IrList parts = is_split ? statements_of(statement) : (IrList){0};
        IR_EACH (part, parts)
            VEC_PUSH(arena, steps, part);
        if (!parts.count)
            VEC_PUSH(arena, steps, statement);
    }
    return ir_list_of(steps);
}

// Each iteration gets its own version of what the loop allocates, and of nothing else. That helps
// only where one step writes it and a later one reads it.
static bool is_versioned(const Walk *w, IrRef buffer) {
    const Meaning *meaning = look_up(w, buffer->buffer.data);
    return !meaning || !meaning->pointer.storage;
}

// As TVM sees it: by a store, a declared region or the mask of a pointer.
static IrWalk stop_at_write(IrRef node, void *data) {
    IrList regions = node->kind == IR_BLOCK ? node->block.writes : (IrList){0};
    IR_EACH (region, regions) {
        if (region->region.buffer->buffer.data == data)
            return IR_WALK_STOP;
    }
    bool announces = ir_is_call(node, IR_OP_ACCESS_PTR) && node->call.args.count == 5 &&
                     node->call.args.items[1] == data &&
                     !ir_is_int(node->call.args.items[4], MASK_READ);
    return announces || (node->kind == IR_STORE && node->access.buffer->buffer.data == data)
               ? IR_WALK_STOP
               : IR_WALK_INTO;
}

static bool writes_openly(Walk *w, IrRef step, IrRef buffer) {
    return !ir_walk(w->arena, step, stop_at_write, (void *)buffer->buffer.data);
}

static bool names(IrList regions, IrRef buffer) {
    IR_EACH (region, regions) {
        if (region->region.buffer->buffer.data == buffer->buffer.data)
            return true;
    }
    return false;
}

static void note_undeclared(Walk *w, IrRef block, const Map *allocated, Map *undeclared) {
    IrList buffers = block->block.infers_reads || block->block.infers_writes
                         ? (IrList){0}
                         : ir_collect(w->arena, block, IR_BUFFER);
    IR_EACH (buffer, buffers) {
        if (map_get(allocated, buffer) && !names(block->block.reads, buffer) &&
            !names(block->block.writes, buffer))
            map_add(w->arena, undeclared, buffer);
    }
}

// The loop's allocations that a block uses in silence. TVM counts versions by the declared regions.
static Map undeclared_buffers(Walk *w, IrRef loop, IrList steps) {
    Map allocated = {0}, undeclared = {0};
    IrList allocations = ir_collect(w->arena, loop, IR_ALLOC);
    IR_EACH (allocation, allocations)
        map_add(w->arena, &allocated, allocation->alloc.buffer);
    IR_EACH (step, steps) {
        IrList blocks = ir_collect(w->arena, step, IR_BLOCK);
        IR_EACH (block, blocks)
            note_undeclared(w, block, &allocated, &undeclared);
    }
    return undeclared;
}

static bool steps_share(Walk *w, IrList steps, size_t writer, size_t other, bool apart,
                        const Map *undeclared) {
    IrList buffers = ir_collect(w->arena, steps.items[other], IR_BUFFER);
    IR_EACH (buffer, buffers) {
        if (!survey_writes(&w->survey, steps.items[writer], buffer->buffer.data))
            continue;
        if (!apart || !is_versioned(w, buffer) ||
            (writer > other && writes_openly(w, steps.items[writer], buffer)) ||
            map_get(undeclared, buffer))
            return true;
    }
    return false;
}

// Where earlier passes split the steps further, any part may get a stage of its own. A sum of
// floats survives that.
static bool writes_outer_integers(Walk *w, IrRef loop) {
    IrList stores = ir_collect(w->arena, loop, IR_STORE);
    IR_EACH (store, stores) {
        IrRef buffer = store->access.buffer;
        if (is_integral(buffer->type) && !is_versioned(w, buffer))
            return true;
    }
    return false;
}

static bool is_paired(IrRef annotation, IrList steps) {
    return annotation && annotation->kind == IR_TUPLE && annotation->items.count == steps.count;
}

// The number that the annotation gives a step, or -1 if they can't be paired.
static int64_t number_of(IrRef annotation, IrList steps, size_t step) {
    int64_t number = -1;
    if (is_paired(annotation, steps))
        ir_as_int(annotation->items.items[step], &number);
    return number;
}

// No proof rests on the barrier of a warp, such as the one within ldmatrix, so that may move.
static IrWalk stop_at_synchronisation(IrRef node, void *function) {
    IrOp op = node->kind == IR_CALL ? node->call.op : IR_OP_UNMODELLED;
    bool is_barrier = op == IR_OP_STORAGE_SYNC && node->call.args.count &&
                      ir_barrier_of(function, node->call.args.items[0]) != IR_BARRIER_WARP;
    return is_barrier || (op >= IR_OP_COMMIT && op <= IR_OP_MBARRIER_WAIT) ? IR_WALK_STOP
                                                                           : IR_WALK_INTO;
}

void doubt_queue_barrier(Walk *w, IrRef node, Term count) {
    const Kernel *kernel = w->place.kernel;
    w->queue_barriers++;
    if (awaits_barriers(kernel) &&
        (differs_by_thread(w, count) ||
         differs_by_thread(w, term_without(w->terms, w->place.path, kernel->launched))))
        doubt(w, node, ACT_BARRIER,
              "TVM puts a barrier after a wait for a queue, and some threads may skip it");
}

static bool has_negative_stage(IrRef stages) {
    IrList numbers = stages->kind == IR_TUPLE ? stages->items : (IrList){0};
    IR_EACH (number, numbers) {
        if (number->kind != IR_INT_IMM || number->int_value < 0)
            return true;
    }
    return false;
}

// Why no order of its steps would be right, or NULL.
static const char *flaw_of(Walk *w, IrRef loop, IrRef stages) {
    const Effects *effects = survey_effects(&w->survey, loop);
    if (loop->loop.body->kind == IR_BLOCK && has_predicate(loop->loop.body))
        return "its software pipeline drops the predicate of its body";
    if (loop->loop.kind == IR_LOOP_PARALLEL || loop->loop.kind == IR_LOOP_VECTORIZED)
        return "its software pipeline makes its iterations depend on each other";
    if (effects->breaks || effects->continues || effects->returns ||
        ir_contains_call(w->arena, loop, IR_OP_TRAP))
        return "its software pipeline runs ahead of an exit";
    return has_negative_stage(stages) ? "its software pipeline skips rounds of a negative stage"
                                      : NULL;
}

// Thread bindings, loops of one round and branches that are decided are gone before the steps are
// counted. So may a binding be, and if it stays it gets no versions.
static bool may_dissolve(IrRef step) {
    IrRef inner = step;
    while (inner->kind == IR_FOR && !inner->loop.annotations.count &&
           (inner->loop.kind == IR_LOOP_THREAD || ir_is_int(inner->loop.extent, 1)))
        inner = inner->loop.body;
    return inner->kind == IR_IF || ir_defines(inner) ||
           (inner != step && statements_of(inner).count > 1);
}

// At what an earlier pass splits into several steps.
static IrWalk stop_at_split_step(IrRef node, void *context) {
    (void)context;
    bool is_split = node->kind == IR_FOR ? pipeline_stages(node) != NULL
                                         : node->kind == IR_BLOCK &&
                                               (node->block.annotations.count || node->block.init);
    return is_split ? IR_WALK_STOP : ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

static bool knows_steps(Walk *w, IrRef loop, IrRef stages, IrList steps) {
    IR_EACH (step, steps) {
        if (may_dissolve(step))
            return false;
    }
    return steps.count > 1 && (is_paired(stages, steps) ||
                               !ir_walk(w->arena, loop->loop.body, stop_at_split_step, NULL));
}

static void doubt_steps(Walk *w, IrRef loop, IrRef stages) {
    IrRef orders = ir_lookup(loop->loop.annotations, "software_pipeline_order");
    IrList steps = pipeline_steps(w->arena, loop);
    Map undeclared = undeclared_buffers(w, loop, steps);
    bool moves = false, swaps = false;
    if (!knows_steps(w, loop, stages, steps))
        doubt(w, loop, ACT_ANY,
              "TVM may count other steps in its software pipeline than are written");
    bool shares = !is_paired(stages, steps) && writes_outer_integers(w, loop);
    for (size_t i = 0; i < steps.count; i++) {
        for (size_t j = 0; j < steps.count; j++) {
            int64_t stage = number_of(stages, steps, i);
            bool apart = i != j && (stage < 0 || stage != number_of(stages, steps, j));
            bool swapped = i != j && number_of(orders, steps, i) >= 0 &&
                           (i < j) != (number_of(orders, steps, i) < number_of(orders, steps, j));
            moves |= apart || swapped;
            if ((apart || swapped) && steps_share(w, steps, i, j, apart, &undeclared))
                *(apart ? &shares : &swaps) = true;
        }
    }
    if (swaps ||
        (moves && !ir_walk(w->arena, loop, stop_at_synchronisation, (void *)w->place.function)))
        doubt_meaning(w, loop,
                      "its software pipeline reorders statements that depend on each other");
    else if (shares)
        doubt(w, loop, ACT_ACCESS,
              "two stages of its software pipeline share a buffer that gets no versions");
}

void doubt_pipeline(Walk *w, IrRef loop, Term count) {
    IrRef stages = pipeline_stages(loop);
    if (!stages)
        return;
    const char *flaw = flaw_of(w, loop, stages);
    if (flaw)
        doubt(w, loop, ACT_ANY, flaw);
    if (count->range.lo < INT32_MIN / 2 && bounds_here(w, count).lo < INT32_MIN / 2)
        doubt(w, loop, ACT_ANY, "its software pipeline may overflow an extent that is far below 0");
    if (ir_lookup(loop->loop.annotations, "software_pipeline_async_stages"))
        doubt_queue_barrier(w, loop, count);
    doubt_steps(w, loop, stages);
}

// Whether some thread reads a cell that it has itself stored.
static bool may_read_own_store(Walk *w, const Access *read, const Access *write) {
    Terms *terms = w->terms;
    Term both = term_and(terms, facts_at(w->facts, read->place), write->place->path);
    Term same = term_eq(terms, read->address, write->address);
    return !ranges_prove(w->facts->prover, both, term_not(terms, same)) &&
           prover_solve(w->facts->prover,
                        &(Query){term_and(terms, both, same), .seeks_proof = true})
                   .kind != SOLUTION_NONE;
}

// TVM saves a version where it finds the regions of one thread's write and read apart.
void doubt_saved_versions(Walk *w, const Loop *loop) {
    if (!pipeline_stages(loop->node))
        return;
    Map writes = {0};
    for (size_t i = loop->first; i < loop->end; i++) {
        const Access *access = &w->facts->accesses.items[i],
                     *write = map_get(&writes, access->storage);
        if (access->storage->scope != IR_SCOPE_SHARED || !access->storage->loop ||
            !loop_encloses(loop, access->storage->loop) || !access->view)
            continue;
        if (access->writes && !write)
            map_put(w->arena, &writes, access->storage, access);
        else if (!access->writes && write && !may_read_own_store(w, access, write))
            doubt(w, loop->node, ACT_ACCESS,
                  "its software pipeline may give a tile that threads exchange no versions");
    }
}

typedef struct {
    Arena *arena;
    IrRef block;
} BranchSought;

static IrWalk stop_at_branch_around(IrRef node, void *context) {
    const BranchSought *sought = context;
    if (node->kind == IR_IF || node->kind == IR_WHILE)
        return ir_mentions(sought->arena, node, sought->block) ? IR_WALK_STOP : IR_WALK_PRUNE;
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

static bool binds_threads(Walk *w, IrRef block) {
    IrList loops = ir_collect(w->arena, block, IR_FOR);
    IR_EACH (loop, loops) {
        if (ir_loop_thread(loop) == IR_THREAD_X)
            return true;
    }
    return false;
}

// A local stage loads all before it stores any, and does so outside the branches around it. An
// automatic copy is shared out among the threads, so each must reach it and mean the same.
void doubt_staged_copy(Walk *w, IrRef block, size_t first_access) {
    IrList annotations = block->block.annotations;
    const Kernel *kernel = w->place.kernel;
    bool is_shared_out = ir_lookup(annotations, "auto_copy") != NULL;
    if (!kernel ||
        (!is_shared_out && !ir_lookup(annotations, "manifest_shared_memory_local_stage")))
        return;
    is_shared_out &= !binds_threads(w, block);
    bool is_plain =
        ir_walk(w->arena, kernel->node, stop_at_branch_around, &(BranchSought){w->arena, block});
    for (size_t i = first_access; i < w->facts->accesses.count; i++) {
        const Access *access = &w->facts->accesses.items[i];
        const Counter *lane = &kernel->indices[IR_THREAD_X];
        is_plain &= access->writes || !survey_writes(&w->survey, block, access->storage->pointer);
        is_plain &= !is_shared_out ||
                    (!counter_feeds(w->terms, lane, access->address) &&
                     !counter_feeds(w->terms, lane,
                                    term_without(w->terms, access->place->path, kernel->launched)));
    }
    if (!is_plain)
        doubt(w, block, ACT_ANY, "TVM rewrites this copy, and it is not a plain one");
}
