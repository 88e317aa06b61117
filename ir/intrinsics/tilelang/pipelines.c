// The loops of T.Pipelined that may not compute what the serial loop does. The pipeliner runs some
// statements rounds ahead of the others, and gives each round a version of the tiles between them.
// It never looks for what one round hands to the next, or to the code after the loop.
#include "ir/equal.h"
#include "ir/intrinsics/tilelang/tilelang.h"

enum { MOST_STEPS = 512, MOST_VISITS = 1 << 16 };

// ---- What a statement does to each storage.

typedef struct {
    Arena *arena;
    IrVec storages; // their pointers
    Map read, written;
} StepUses;

static void note_use(StepUses *uses, IrRef storage, bool reads, bool writes) {
    if (!map_get(&uses->read, storage) && !map_get(&uses->written, storage))
        VEC_PUSH(uses->arena, uses->storages, storage);
    if (reads)
        map_add(uses->arena, &uses->read, storage);
    if (writes)
        map_add(uses->arena, &uses->written, storage);
}

static bool is_region(IrRef node) {
    return tile_is_call(node, "tl.region") && node->call.args.count > 1 &&
           node->call.args.items[0]->kind == IR_LOAD;
}

// The tile whose old contents an operation ignores, or NULL.
static IrRef overwritten_by(IrRef call) {
    enum { GEMM_RESULT = 2, GEMM_CLEARS = 9, REDUCE_CLEARS = 4 };
    IrList args = call->kind == IR_CALL ? call->call.args : (IrList){0};
    size_t at = args.count;
    if (tile_is_call(call, "tl.tileop.fill"))
        at = 0;
    else if (tile_is_call(call, "tl.tileop.reduce"))
        at = args.count > REDUCE_CLEARS && ir_is_int(args.items[REDUCE_CLEARS], 1) ? 1 : at;
    else if (tile_is_call(call, "tl.tileop.gemm") || tile_is_call(call, "tl.tileop.wgmma_gemm"))
        at = args.count > GEMM_CLEARS && ir_is_int(args.items[GEMM_CLEARS], 1) ? GEMM_RESULT : at;
    else if (tile_is_call(call, "tl.tileop.*") && !tile_is_call(call, "tl.tileop.atomic*"))
        at = 1;
    return at < args.count && is_region(args.items[at]) && tile_may_write(args.items[at])
               ? args.items[at]
               : NULL;
}

static IrWalk gather_uses(IrRef node, void *context) {
    StepUses *uses = context;
    IrRef result = overwritten_by(node), written = tile_may_write(node);
    if (result) {
        note_use(uses, tile_may_write(result), false, true);
        IR_EACH (operand, node->call.args) {
            IrList parts = operand == result ? result->call.args.items[0]->access.indices
                                             : (IrList){&operand, 1};
            IR_EACH (part, parts)
                ir_walk(uses->arena, part, gather_uses, uses);
        }
        return IR_WALK_PRUNE;
    }
    if (node->kind == IR_LOAD)
        note_use(uses, node->access.buffer->buffer.data, true, false);
    if (written)
        note_use(uses, written, node->kind != IR_STORE, !tile_only_reads(node));
    return node->kind == IR_BUFFER ? IR_WALK_PRUNE : IR_WALK_INTO;
}

static StepUses uses_of(Arena *arena, IrRef node) {
    StepUses uses = {arena};
    ir_walk(arena, node, gather_uses, &uses);
    return uses;
}

static bool touches(const StepUses *uses, IrRef storage) {
    return map_get(&uses->read, storage) || map_get(&uses->written, storage);
}

// ---- The stages.

typedef struct {
    IrRef statement;
    IrList conditions; // of the branches around it, which TileLang repeats for each statement
    StepUses uses;
    int64_t stage, order;
} PipelineStep;

// The statements that run after some point, innermost first.
typedef struct Sequel {
    IrList statements;
    bool may_be_skipped; // the next round of a loop
    const struct Sequel *outer;
} Sequel;

typedef struct {
    Arena *arena, *scratch;
    IrRef kernel, loop;
    const Sequel *sequel;
    VEC(PipelineStep) steps;
    int visits;
    Map done;
} TilePipeline;

static void add_steps(TilePipeline *pipeline, IrRef node, IrList conditions) {
    Arena *arena = pipeline->scratch;
    if (++pipeline->visits > MOST_STEPS || node->kind == IR_ALLOC || node->kind == IR_DECL)
        return;
    if (node->kind == IR_SEQ) {
        IR_EACH (item, node->items)
            add_steps(pipeline, item, conditions);
    } else if (node->kind == IR_IF && !node->branch.otherwise) {
        IrVec inner = {0};
        IR_EACH (condition, conditions)
            VEC_PUSH(arena, inner, condition);
        VEC_PUSH(arena, inner, node->branch.condition);
        add_steps(pipeline, node->branch.then, ir_list_of(inner));
    } else {
        PipelineStep step = {node, conditions, uses_of(arena, node)};
        IR_EACH (condition, conditions)
            ir_walk(arena, condition, gather_uses, &step.uses);
        VEC_PUSH(arena, pipeline->steps, step);
    }
}

static IrWalk stop_at_computation(IrRef node, void *context) {
    (void)context;
    IrRef value = node->kind == IR_STORE ? node->access.value : NULL;
    while (value && value->kind == IR_CAST)
        value = value->operand;
    if (value)
        return value->kind == IR_LOAD && ir_scope(value->access.buffer) == IR_SCOPE_GLOBAL
                   ? IR_WALK_PRUNE
                   : IR_WALK_STOP;
    bool copies = tile_is_call(node, "tl.tileop.copy") || tile_is_call(node, "tl.tileop.im2col") ||
                  tile_is_call(node, "tl.tileop.async_copy");
    return tile_is_call(node, "tl.tileop.*") && !copies ? IR_WALK_STOP : IR_WALK_INTO;
}

// It only copies, from global to shared memory.
static bool is_fetch(Arena *arena, const PipelineStep *step) {
    bool from_global = false, to_shared = false;
    IR_EACH (storage, step->uses.storages) {
        from_global |= ir_scope(storage) == IR_SCOPE_GLOBAL && map_get(&step->uses.read, storage);
        to_shared |= ir_scope(storage) == IR_SCOPE_SHARED && !tile_is_fragment(storage) &&
                     map_get(&step->uses.written, storage);
    }
    return from_global && to_shared && ir_walk(arena, step->statement, stop_at_computation, NULL);
}

static bool feeds(Arena *arena, const PipelineStep *step, const PipelineStep *later) {
    IR_EACH (storage, step->uses.storages) {
        if (map_get(&step->uses.written, storage) && map_get(&later->uses.read, storage))
            return true;
    }
    if (step->statement->kind != IR_BIND)
        return false;
    IR_EACH (condition, later->conditions) {
        if (ir_mentions(arena, condition, step->statement->let.var))
            return true;
    }
    return ir_mentions(arena, later->statement, step->statement->let.var);
}

// A fetch that something reads runs ahead, and so does all that it needs from its own round.
static void plan_stages(TilePipeline *pipeline) {
    PipelineStep *steps = pipeline->steps.items;
    for (size_t i = pipeline->steps.count; i-- > 0;) {
        bool fetches = is_fetch(pipeline->scratch, &steps[i]);
        steps[i].order = (int64_t)i;
        steps[i].stage = 1;
        for (size_t j = i + 1; steps[i].stage && j < pipeline->steps.count; j++) {
            if ((fetches || !steps[j].stage) && feeds(pipeline->scratch, &steps[i], &steps[j]))
                steps[i].stage = 0;
        }
    }
}

// A binding that reads nothing of the loop's is made anew for each use, and has no stage.
static bool is_replayed(const TilePipeline *pipeline, const PipelineStep *step) {
    if (step->statement->kind != IR_BIND)
        return false;
    VEC_EACH (other, pipeline->steps) {
        IR_EACH (storage, step->uses.storages) {
            if (map_get(&other->uses.written, storage))
                return false;
        }
    }
    return true;
}

// False if the lists can't be paired with the statements.
static bool assign_stages(TilePipeline *pipeline, IrRef stages, IrRef orders) {
    if (stages->kind != IR_TUPLE || orders->kind != IR_TUPLE ||
        stages->items.count != orders->items.count)
        return false;
    bool lists_all = stages->items.count == pipeline->steps.count;
    size_t next = 0;
    VEC_EACH (step, pipeline->steps) {
        if (!lists_all && is_replayed(pipeline, step))
            continue;
        if (next == stages->items.count || !ir_as_int(stages->items.items[next], &step->stage) ||
            !ir_as_int(orders->items.items[next], &step->order))
            return false;
        next++;
    }
    return next == stages->items.count;
}

// ---- Whether each round can do with a version of its own.

static bool is_whole(Arena *arena, IrRef region) {
    IrRef first = region->call.args.items[0];
    IrList shape = first->access.buffer->buffer.shape;
    bool whole = region->call.args.count == shape.count + 2;
    for (size_t i = 0; whole && i < shape.count; i++)
        whole = ir_equal(arena, region->call.args.items[i + 2], shape.items[i]);
    return whole;
}

// In the nest of loops that the statement is, with each counter as the index of one axis.
static bool stores_everywhere(Arena *arena, IrRef node, IrRef storage) {
    IrVec loops = {0};
    for (; node->kind == IR_FOR; node = node->loop.body)
        VEC_PUSH(arena, loops, node);
    IrList stores = ir_collect(arena, node, IR_STORE);
    IR_EACH (store, stores) {
        IrList shape = store->access.buffer->buffer.shape, indices = store->access.indices;
        bool covers = store->access.buffer->buffer.data == storage && shape.count == indices.count;
        for (size_t i = 0; covers && i < shape.count; i++) {
            covers = ir_is_int(shape.items[i], 1);
            IR_EACH (loop, loops)
                covers |= indices.items[i] == loop->loop.var &&
                          ir_equal(arena, loop->loop.extent, shape.items[i]);
        }
        if (covers)
            return true;
    }
    return false;
}

static bool writes_all(Arena *arena, IrRef statement, IrRef storage) {
    IrRef region = statement->kind == IR_EVALUATE ? overwritten_by(statement->operand) : NULL;
    return region ? is_whole(arena, region) : stores_everywhere(arena, statement, storage);
}

// What a statement does first. Each says more than the one before.
typedef enum { NOT_USED, PARTLY_WRITTEN, OVERWRITTEN, USED } NextUse;

static NextUse next_use(TilePipeline *pipeline, IrRef node, IrRef storage);

static NextUse next_use_in_branch(TilePipeline *pipeline, IrRef branch, IrRef storage) {
    NextUse first = next_use(pipeline, branch->branch.then, storage);
    NextUse second = next_use(pipeline, branch->branch.otherwise, storage);
    if (first == USED || second == USED ||
        ir_mentions(pipeline->scratch, branch->branch.condition, storage))
        return USED;
    return first == second ? first : PARTLY_WRITTEN;
}

static NextUse next_use(TilePipeline *pipeline, IrRef node, IrRef storage) {
    Arena *arena = pipeline->scratch;
    if (!node || node->kind == IR_ALLOC || node->kind == IR_DECL ||
        !ir_mentions(arena, node, storage))
        return NOT_USED;
    if (++pipeline->visits > MOST_VISITS)
        return USED;
    NextUse use = NOT_USED;
    switch (node->kind) {
    case IR_SEQ:
        for (size_t i = 0; i < node->items.count && use < OVERWRITTEN; i++) {
            NextUse own = next_use(pipeline, node->items.items[i], storage);
            use = own > use ? own : use;
        }
        return use;
    case IR_IF: return next_use_in_branch(pipeline, node, storage);
    case IR_WHILE: return next_use(pipeline, node->repeat.body, storage);
    case IR_ATTR: return next_use(pipeline, node->attr.body, storage);
    case IR_FOR: use = next_use(pipeline, node->loop.body, storage); break;
    default: {
        StepUses uses = uses_of(arena, node);
        use = map_get(&uses.read, storage) ? USED : PARTLY_WRITTEN;
    }
    }
    return use == PARTLY_WRITTEN && writes_all(arena, node, storage) ? OVERWRITTEN : use;
}

static bool is_used_afterwards(TilePipeline *pipeline, IrRef storage) {
    for (const Sequel *sequel = pipeline->sequel; sequel; sequel = sequel->outer) {
        NextUse use = next_use(pipeline, &(IrNode){IR_SEQ, .items = sequel->statements}, storage);
        if (use == USED || (use == OVERWRITTEN && !sequel->may_be_skipped))
            return use == USED;
    }
    return false;
}

static bool happens_with(Arena *arena, const PipelineStep *writer, const PipelineStep *user) {
    IR_EACH (condition, writer->conditions) {
        bool is_common = false;
        IR_EACH (own, user->conditions)
            is_common |= ir_equal(arena, condition, own);
        if (!is_common)
            return false;
    }
    return true;
}

typedef struct {
    TilePipeline *pipeline;
    IrRef storage;
} TileSought;

static IrWalk stop_at_other_writer(IrRef node, void *context) {
    const TileSought *sought = context;
    if (node == sought->pipeline->loop || node->kind == IR_BUFFER)
        return IR_WALK_PRUNE;
    return tile_may_write(node) == sought->storage && !tile_only_reads(node) ? IR_WALK_STOP
                                                                             : IR_WALK_INTO;
}

static bool varies_by_round(const TilePipeline *pipeline, IrRef index) {
    VEC_EACH (step, pipeline->steps) {
        if (step->statement->kind == IR_BIND &&
            ir_mentions(pipeline->scratch, index, step->statement->let.var))
            return true;
    }
    return ir_mentions(pipeline->scratch, index, pipeline->loop->loop.var) ||
           ir_contains_kind(pipeline->scratch, index, IR_LOAD);
}

// Which cells it writes may differ between rounds.
static IrWalk stop_at_varying_write(IrRef node, void *context) {
    const TileSought *sought = context;
    TilePipeline *pipeline = sought->pipeline;
    if (node->kind == IR_IF && next_use(pipeline, node->branch.then, sought->storage) !=
                                   next_use(pipeline, node->branch.otherwise, sought->storage))
        return IR_WALK_STOP;
    if (tile_may_write(node) != sought->storage || (node->kind != IR_STORE && !is_region(node)))
        return IR_WALK_INTO;
    IrList operands = node->kind == IR_STORE ? (IrList){&node, 1} : node->call.args;
    bool varies = false;
    IR_EACH (index, operands.items[0]->access.indices)
        varies |= varies_by_round(pipeline, index);
    for (size_t i = 1; i < operands.count; i++)
        varies |= varies_by_round(pipeline, operands.items[i]);
    return varies ? IR_WALK_STOP : IR_WALK_PRUNE;
}

// Whether the rounds read only what they wrote, given that they read nothing unwritten: each writes
// all of it, or the same cells of a tile that nothing else writes.
static bool is_renewed_by(TilePipeline *pipeline, const PipelineStep *first, IrRef storage) {
    Arena *arena = pipeline->scratch;
    TileSought sought = {pipeline, storage};
    NextUse use = next_use(pipeline, first->statement, storage);
    return use != USED && ir_walk(arena, first->statement, stop_at_varying_write, &sought) &&
           (use == OVERWRITTEN || ir_walk(arena, pipeline->kernel, stop_at_other_writer, &sought));
}

// The step alone writes it, in every round or never, so no round finds what another left.
static bool is_written_always_or_never(TilePipeline *pipeline, const PipelineStep *writer,
                                       IrRef storage) {
    for (const Sequel *sequel = pipeline->sequel; sequel; sequel = sequel->outer) {
        if (sequel->may_be_skipped)
            return false;
    }
    IR_EACH (condition, writer->conditions) {
        if (varies_by_round(pipeline, condition))
            return false;
    }
    VEC_EACH (step, pipeline->steps) {
        if (step != writer && map_get(&step->uses.written, storage))
            return false;
    }
    return ir_walk(pipeline->scratch, pipeline->kernel, stop_at_other_writer,
                   &(TileSought){pipeline, storage});
}

// Those through which the loop reaches it.
static IrList buffers_of(const TilePipeline *pipeline, IrRef storage) {
    IrList buffers = ir_collect(pipeline->scratch, pipeline->loop, IR_BUFFER);
    IrVec own = {0};
    IR_EACH (buffer, buffers) {
        if (buffer->buffer.data == storage)
            VEC_PUSH(pipeline->scratch, own, buffer);
    }
    return ir_list_of(own);
}

static const char *name_of(const TilePipeline *pipeline, IrRef storage) {
    IrList buffers = buffers_of(pipeline, storage);
    return ir_name(buffers.count ? buffers.items[0] : storage);
}

// `first` is the first step that touches it. NULL if the schedule does it no harm.
static const char *harm_to(TilePipeline *pipeline, const PipelineStep *first, IrRef storage) {
    const PipelineStep *end = pipeline->steps.items + pipeline->steps.count;
    bool spans_stages = false, is_always_written = true;
    for (const PipelineStep *a = first; a < end; a++) {
        for (const PipelineStep *b = a + 1; touches(&a->uses, storage) && b < end; b++) {
            if (!touches(&b->uses, storage) ||
                !(map_get(&a->uses.written, storage) || map_get(&b->uses.written, storage)))
                continue;
            if (a->stage > b->stage || (a->stage == b->stage && a->order > b->order))
                return "reorders the uses of";
            // A fetch is asynchronous, and leaves a barrier before it behind.
            spans_stages |= a->stage != b->stage || (ir_scope(storage) == IR_SCOPE_GLOBAL &&
                                                     is_fetch(pipeline->scratch, b));
            is_always_written &= happens_with(pipeline->scratch, first, b);
        }
    }
    if (!spans_stages)
        return NULL;
    if (ir_scope(storage) == IR_SCOPE_GLOBAL || !map_get(&first->uses.written, storage))
        return "reads ahead of its own stores to";
    if (buffers_of(pipeline, storage).count > 1)
        return "uses two views of";
    if (!(is_always_written || is_written_always_or_never(pipeline, first, storage)) ||
        !is_renewed_by(pipeline, first, storage))
        return "may need the earlier contents of";
    return is_used_afterwards(pipeline, storage) ? "is followed by a read of" : NULL;
}

// NULL if it computes what the serial loop does.
static const char *why_not_serial(TilePipeline *pipeline) {
    IrList annotations = pipeline->loop->loop.annotations;
    IrRef stages = ir_lookup(annotations, "tl_pipeline_stage");
    IrRef orders = ir_lookup(annotations, "tl_pipeline_order");
    if (!(stages && orders) && !ir_lookup(annotations, "num_stages"))
        return NULL;
    pipeline->steps.count = 0;
    pipeline->visits = 0;
    add_steps(pipeline, pipeline->loop->loop.body, (IrList){0});
    if (pipeline->visits > MOST_STEPS)
        return "a T.Pipelined of so many statements";
    if (!(stages && orders))
        plan_stages(pipeline);
    else if (!assign_stages(pipeline, stages, orders))
        return "a T.Pipelined whose order and stage are not those of its statements";
    Map judged = {0};
    VEC_EACH (step, pipeline->steps) {
        if (step->stage != pipeline->steps.items[0].stage &&
            tile_leaves_loop(pipeline->scratch, pipeline->loop, true))
            return "a break or continue in T.Pipelined";
        IR_EACH (storage, step->uses.storages) {
            const char *harm = map_add(pipeline->scratch, &judged, storage)
                                   ? harm_to(pipeline, step, storage)
                                   : NULL;
            if (harm)
                return arena_format(pipeline->arena, "a T.Pipelined that %s %s", harm,
                                    name_of(pipeline, storage));
        }
    }
    return NULL;
}

// ---- The walk, which knows what follows each statement.

static IrRef review(IrRef node, void *context);

static IrRef review_sequence(TilePipeline *pipeline, IrRef sequence) {
    const Sequel *outer = pipeline->sequel;
    IrList items = sequence->items;
    IrRef *reviewed = ARENA_ARRAY(pipeline->arena, IrRef, items.count);
    bool changed = false;
    for (size_t i = 0; i < items.count; i++) {
        Sequel sequel = {{items.items + i + 1, items.count - i - 1}, false, outer};
        pipeline->sequel = &sequel;
        reviewed[i] = review(items.items[i], pipeline);
        changed |= reviewed[i] != items.items[i];
    }
    pipeline->sequel = outer;
    return changed ? tile_standing_for(pipeline->arena,
                                       (IrNode){IR_SEQ, .items = {reviewed, items.count}}, sequence)
                   : sequence;
}

static IrRef review_loop(TilePipeline *pipeline, IrRef loop) {
    pipeline->loop = loop;
    const char *obstacle = loop->kind == IR_FOR ? why_not_serial(pipeline) : NULL;
    if (obstacle)
        return tile_unmodelled(pipeline->arena, loop, obstacle);
    Sequel again = {{&loop, 1}, true, pipeline->sequel};
    if (loop->kind == IR_WHILE || ir_loop_thread(loop) == IR_NO_THREAD)
        pipeline->sequel = &again;
    IrRef result = tile_map(pipeline->arena, loop, review, pipeline);
    pipeline->sequel = again.outer;
    return result;
}

static IrRef review(IrRef node, void *context) {
    TilePipeline *pipeline = context;
    if (!ir_is_stmt(node))
        return node;
    IrRef result = map_get(&pipeline->done, node);
    if (result)
        return result;
    if (node->kind == IR_SEQ)
        result = review_sequence(pipeline, node);
    else if (node->kind == IR_FOR || node->kind == IR_WHILE)
        result = review_loop(pipeline, node);
    else
        result = tile_map(pipeline->arena, node, review, pipeline);
    map_put(pipeline->scratch, &pipeline->done, node, result);
    return result;
}

IrRef tile_review_pipelines(Arena *arena, IrRef kernel) {
    TilePipeline pipeline = {arena, arena_new(arena), kernel};
    IrRef reviewed = review(kernel, &pipeline);
    arena_free(pipeline.scratch);
    return reviewed;
}
