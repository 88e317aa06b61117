// A block that reduces over threadIdx: each thread gathers its own part in a register, an
// allreduce joins the parts, and one thread stores the result.
#include "analyzer/lower/pass.h"
#include "analyzer/lower/reducer.h"

// The statements from the outermost loop that feeds a reduction axis down to the block.
typedef struct {
    Lowering *lowering;
    IrList path;
    IrRef block;
    Map feeding;     // the variables in the values of the reduction axes
    Map outside;     // variable on the path -> what stands for it around the nest
    IrVec threads;   // copies of the thread bindings on the path
    IrVec reduced;   // the variables of those that are reduced over
    IrRef condition; // optional: whether the block has a result to store
    Reduction reduction;
} ReductionNest;

static Map feeding_variables(Lowering *lowering, IrRef block) {
    Map feeding = {0};
    IR_EACH (axis, block->block.axes) {
        if (axis->axis.kind != IR_AXIS_REDUCE || !axis->axis.value)
            continue;
        IrList vars = ir_collect(lowering->arena, axis->axis.value, IR_VAR);
        IR_EACH (var, vars)
            map_add(lowering->arena, &feeding, var);
    }
    return feeding;
}

static void add_condition(ReductionNest *nest, IrRef condition) {
    if (!lower_mentions_any(nest->lowering, condition, &nest->feeding)) {
        nest->condition = lower_and(nest->lowering, nest->condition, condition);
    } else if (ir_is_call(condition, IR_OP_LIKELY)) {
        add_condition(nest, condition->call.args.items[0]);
    } else if (condition->kind == IR_BINARY && condition->binary.op == IR_OP_AND) {
        add_condition(nest, condition->binary.a);
        if (condition->binary.b != condition->binary.a)
            add_condition(nest, condition->binary.b);
    }
}

static void survey_path(ReductionNest *nest) {
    Arena *arena = nest->lowering->arena;
    for (size_t i = 0; i + 1 < nest->path.count; i++) {
        IrRef node = nest->path.items[i];
        if (node->kind == IR_IF) {
            IrRef test = node->branch.condition;
            add_condition(nest, nest->path.items[i + 1] == node->branch.then ? test
                                                                             : ir_not(arena, test));
        } else if (lower_is_hardware_loop(node)) {
            IrNode fields = *node;
            fields.loop.var = ir_make(arena, node->loop.var);
            fields.loop.annotations = (IrList){0};
            VEC_PUSH(arena, nest->threads, ir_make(arena, &fields));
            map_put(arena, &nest->outside, node->loop.var, fields.loop.var);
            if (lower_is_thread_index(node) && map_get(&nest->feeding, node->loop.var))
                VEC_PUSH(arena, nest->reduced, fields.loop.var);
        } else if (node->kind == IR_FOR && ir_is_int(node->loop.extent, 1)) {
            map_put(arena, &nest->outside, node->loop.var, node->loop.min);
        }
    }
    if (nest->block->block.predicate)
        add_condition(nest, nest->block->block.predicate);
}

// The nest as it was, with the block accumulating in `parts`.
static IrRef gathering(ReductionNest *nest, IrList parts) {
    Lowering *lowering = nest->lowering;
    IrVec update = {0};
    lower_combine(lowering, nest->reduction.reducer, parts, parts, nest->reduction.sources,
                  &update);
    IrNode fields = *nest->block;
    fields.block.init = NULL;
    fields.block.reads = fields.block.writes = (IrList){0};
    fields.block.infers_reads = fields.block.infers_writes = true;
    fields.block.body = lower_seq(lowering, update);
    return lower_replace(lowering, nest->path.items[0], nest->block,
                         ir_make(lowering->arena, &fields));
}

static IrRef allreduce(ReductionNest *nest, IrList parts, IrList totals) {
    Arena *arena = nest->lowering->arena;
    IrVec args = {0};
    VEC_PUSH(arena, args, ir_int(arena, IR_TYPE(IR_UINT, 32), (int64_t)parts.count));
    IR_EACH (part, parts)
        VEC_PUSH(arena, args, part);
    VEC_PUSH(arena, args, ir_int(arena, IR_BOOL_TYPE, 1));
    IR_EACH (total, totals)
        VEC_PUSH(arena, args, total);
    IR_EACH (thread, nest->reduced)
        VEC_PUSH(arena, args, thread);
    IrRef call = ir_call(arena, IR_OP_THREAD_ALLREDUCE, IR_VOID_TYPE, ir_list_of(args));
    call = lower_with_span(nest->lowering, call, nest->block->span);
    return IR_MAKE(arena, .kind = IR_ATTR, .span = nest->block->span,
                   .attr = {"reduce_scope", nest->reduction.reducer, ir_int(arena, IR_INT32, 0),
                            ir_evaluate(arena, call)});
}

static IrRef write_back(ReductionNest *nest, IrList totals) {
    Lowering *lowering = nest->lowering;
    Arena *arena = lowering->arena;
    const Reduction *reduction = &nest->reduction;
    IrVec stores = {0};
    if (reduction->starts.count)
        lower_combine(lowering, reduction->reducer, reduction->targets, reduction->starts, totals,
                      &stores);
    for (size_t i = 0; i < totals.count && !reduction->starts.count; i++)
        VEC_PUSH(arena, stores,
                 lower_assign(lowering, reduction->targets.items[i], totals.items[i]));
    IrRef condition = nest->condition;
    IR_EACH (thread, nest->reduced) {
        if (ir_scope(reduction->targets.items[0]->access.buffer) != IR_SCOPE_LOCAL)
            condition =
                lower_and(lowering, condition,
                          ir_binary(arena, IR_OP_EQ, thread, ir_int(arena, thread->type, 0)));
    }
    Map values = {0};
    IR_EACH (axis, nest->block->block.axes)
        map_put(arena, &values, axis->axis.var,
                ir_cast(arena, axis->axis.var->type, axis->axis.value));
    IrRef result = lower_guarded(lowering, condition, lower_seq(lowering, stores));
    result = ir_rewrite(arena, ir_rewrite(arena, result, &values, NULL, NULL), &nest->outside, NULL,
                        NULL);
    Map inside = lower_set(lowering, lower_defined(lowering, nest->path.items[0]));
    if (lower_mentions_any(lowering, result, &inside))
        lower_fail(lowering, nest->block,
                   "the block %s reduces across threads, so its reduction loops must be innermost",
                   nest->block->block.name);
    return result;
}

static IrRef rebuild_nest(ReductionNest *nest) {
    Lowering *lowering = nest->lowering;
    Arena *arena = lowering->arena;
    if (!recognise_reduction(lowering, nest->block, &nest->reduction))
        return lower_fail(lowering, nest->block,
                          "the block %s reduces across threads, but not with a known reducer",
                          nest->block->block.name);
    survey_path(nest);
    IrVec statements = {0}, parts = {0}, totals = {0};
    IR_EACH (identity, nest->reduction.reducer->reducer.identities) {
        IrRef part = lower_register(lowering, "part", identity->type, &statements);
        VEC_PUSH(arena, parts, part);
        VEC_PUSH(arena, totals, lower_register(lowering, "total", identity->type, &statements));
        VEC_PUSH(arena, statements, lower_assign(lowering, part, identity));
    }
    VEC_PUSH(arena, statements, gathering(nest, ir_list_of(parts)));
    VEC_PUSH(arena, statements, allreduce(nest, ir_list_of(parts), ir_list_of(totals)));
    VEC_PUSH(arena, statements, write_back(nest, ir_list_of(totals)));
    IrRef result = lower_seq(lowering, statements);
    for (size_t i = nest->threads.count; i--;)
        result = lower_with_body(lowering, nest->threads.items[i], result);
    return result;
}

// A block that only gathers in a register, or calls the allreduce, has been through this pass.
static bool is_lowered(Lowering *lowering, IrRef block) {
    IrList stores = ir_collect(lowering->arena, block, IR_STORE);
    bool is_private = !block->block.init;
    IR_EACH (store, stores)
        is_private = is_private && ir_scope(store->access.buffer) == IR_SCOPE_LOCAL;
    return is_private || lower_has(lowering, block, LOWER_ALLREDUCES);
}

typedef struct {
    Lowering *lowering;
    IrVec path;
    ReductionNest found;
} ReductionSearch;

static void consider_block(ReductionSearch *search, IrRef block) {
    Map feeding = feeding_variables(search->lowering, block);
    IrRef first = search->path.items[0];
    bool crosses = false;
    IR_EACH (node, search->path)
        crosses = crosses || (lower_is_thread_index(node) && map_get(&feeding, node->loop.var) &&
                              !ir_is_int(node->loop.extent, 1));
    if (crosses && map_get(&feeding, first->loop.var) && !is_lowered(search->lowering, block))
        search->found = (ReductionNest){
            search->lowering,
            ir_list(search->lowering->arena, search->path.items, search->path.count), block,
            feeding};
}

static void find_nest(IrRef node, void *context) {
    ReductionSearch *search = context;
    if (!ir_is_stmt(node) || search->found.block)
        return;
    VEC_PUSH(search->lowering->arena, search->path, node);
    if (node->kind == IR_BLOCK)
        consider_block(search, node);
    ir_each_child(node, find_nest, search);
    search->path.count--;
}

static IrRef lower_nests(IrRef node, void *context) {
    Lowering *lowering = context;
    if (!ir_is_stmt(node) || lowering->error || !lower_has(lowering, node, LOWER_LAUNCHES))
        return node;
    ReductionSearch search = {lowering};
    if (node->kind == IR_FOR)
        find_nest(node, &search);
    if (search.found.block)
        return lower_nests(rebuild_nest(&search.found), lowering);
    return ir_map_children(lowering->arena, node, lower_nests, lowering);
}

IrRef lower_cross_thread(Lowering *lowering, IrRef body) {
    return lower_nests(body, lowering);
}
