// Definitions of variables: finding them, copying them, and making each the only one.
#include "analyzer/lower/pass.h"

static IrRef defined_by(IrRef node) {
    switch (node->kind) {
    case IR_LET:
    case IR_BIND: return node->let.var;
    case IR_FOR: return node->loop.var;
    case IR_AXIS: return node->axis.var;
    case IR_ALLOC: return node->alloc.buffer->buffer.data;
    case IR_MATCH: return node->match.buffer->buffer.data;
    default: return NULL;
    }
}

typedef struct {
    Lowering *lowering;
    IrVec list;
    Map set;
} Definitions;

static IrWalk note_definition(IrRef node, void *context) {
    Definitions *found = context;
    IrRef var = defined_by(node);
    if (var && map_add(found->lowering->arena, &found->set, var))
        VEC_PUSH(found->lowering->arena, found->list, var);
    return IR_WALK_INTO;
}

IrList lower_defined(Lowering *lowering, IrRef statement) {
    Definitions found = {.lowering = lowering};
    ir_walk(lowering->arena, statement, note_definition, &found);
    return ir_list_of(found.list);
}

Map lower_set(Lowering *lowering, IrList nodes) {
    Map set = {0};
    IR_EACH (node, nodes)
        map_add(lowering->arena, &set, node);
    return set;
}

IrRef lower_copy(Lowering *lowering, IrRef statement, IrRef var, IrRef value) {
    Arena *arena = lowering->arena;
    Map memo = {0};
    IrList defined = lower_defined(lowering, statement);
    IR_EACH (old, defined)
        map_put(arena, &memo, old, ir_make(arena, old));
    if (var)
        map_put(arena, &memo, var, value);
    return ir_rewrite(arena, statement, &memo, NULL, NULL);
}

// A new variable for a definition that is not the first, else NULL.
static IrRef replacement(Definitions *seen, IrRef statement) {
    IrRef var = defined_by(statement);
    Arena *arena = seen->lowering->arena;
    if (!var || map_add(arena, &seen->set, var))
        return NULL;
    IrRef fresh = ir_make(arena, var);
    map_add(arena, &seen->set, fresh);
    return fresh;
}

static IrRef rename_again(IrRef node, void *context) {
    Definitions *seen = context;
    Lowering *lowering = seen->lowering;
    if (!ir_is_stmt(node))
        return node;
    if (node->kind == IR_SEQ) {
        Map renamed = {0};
        IR_EACH (item, node->items) {
            IrRef fresh = ir_defines(item) ? replacement(seen, item) : NULL;
            if (fresh)
                map_put(lowering->arena, &renamed, defined_by(item), fresh);
        }
        if (renamed.count)
            node = ir_rewrite(lowering->arena, node, &renamed, NULL, NULL);
    } else if (node->kind == IR_FOR) {
        IrRef fresh = replacement(seen, node);
        if (fresh)
            node = lower_replace(lowering, node, node->loop.var, fresh);
    }
    return ir_map_children(lowering->arena, node, rename_again, seen);
}

IrRef lower_rename(Lowering *lowering, IrRef body) {
    return rename_again(body, &(Definitions){.lowering = lowering});
}

static IrWalk note_range(IrRef node, void *ranges) {
    if (node->kind == IR_FOR || node->kind == IR_BIND)
        ir_ranges_define(ranges, node);
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

IrRanges lower_ranges(Lowering *lowering, IrRef body, bool of_indices) {
    IrRanges ranges = {.arena = lowering->arena, .never_wraps = of_indices};
    ir_walk(lowering->arena, body, note_range, &ranges);
    return ranges;
}

static bool depends(Definitions *found, IrRef expr) {
    return expr && (lower_has(found->lowering, expr, LOWER_EFFECT) ||
                    lower_mentions_any(found->lowering, expr, &found->set));
}

static IrWalk note_dependent(IrRef node, void *context) {
    Definitions *found = context;
    bool dependent = false;
    if (node->kind == IR_FOR)
        dependent = lower_is_thread_index(node) || depends(found, node->loop.min) ||
                    depends(found, node->loop.step);
    else if (node->kind == IR_BIND)
        dependent = depends(found, node->let.value);
    else if (node->kind == IR_ALLOC)
        dependent = ir_scope(node->alloc.buffer) != IR_SCOPE_SHARED;
    if (dependent)
        map_add(found->lowering->arena, &found->set, defined_by(node));
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

static IrWalk note_kernel(IrRef node, void *context) {
    Definitions *found = context;
    if (!lower_is_hardware_loop(node))
        return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
    ir_walk(found->lowering->arena, node, note_dependent, found);
    return IR_WALK_PRUNE;
}

Map lower_thread_dependent(Lowering *lowering, IrRef body) {
    Definitions found = {.lowering = lowering};
    ir_walk(lowering->arena, body,
            ir_is_device_kernel(lowering->function) ? note_dependent : note_kernel, &found);
    return found.set;
}
