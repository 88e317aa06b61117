#include "ir/walk.h"

#include "ir/make.h"
#include "ir/schema.h"

void ir_each_child(IrRef node, void (*visit)(IrRef child, void *context), void *context) {
    const IrSchema *schema = ir_schema(node->kind);
    for (size_t i = 0; i < schema->count; i++) {
        IrList children = ir_field_children(node, &schema->fields[i]);
        IR_EACH (child, children)
            visit(child, context);
    }
}

// Most walks are of a small expression, for which a list is quicker than an arena and a map.
enum { FEW_NODES = 24 };

typedef struct {
    Arena *parent, *arena;
    IrRef few[FEW_NODES];
    size_t count;
    Map seen; // once the list is full
    IrKinds kinds;
    IrWalk (*visit)(IrRef, void *);
    void *context;
    bool stopped;
} Walker;

static bool is_new(Walker *walker, IrRef node) {
    if (walker->arena)
        return map_add(walker->arena, &walker->seen, node);
    for (size_t i = 0; i < walker->count; i++) {
        if (walker->few[i] == node)
            return false;
    }
    walker->few[walker->count++] = node;
    if (walker->count == FEW_NODES) {
        walker->arena = arena_new(walker->parent);
        for (size_t i = 0; i < FEW_NODES; i++)
            map_add(walker->arena, &walker->seen, walker->few[i]);
    }
    return true;
}

static void walk(IrRef node, void *context) {
    Walker *walker = context;
    // The root may be a changed copy, whose summary is stale.
    bool is_idle = walker->count && !(walker->kinds & ~node->lacks);
    if (walker->stopped || is_idle || !is_new(walker, node))
        return;
    IrWalk next = walker->visit(node, walker->context);
    walker->stopped = next == IR_WALK_STOP;
    if (next == IR_WALK_INTO)
        ir_each_child(node, walk, walker);
}

bool ir_walk_to(Arena *scratch, IrRef root, IrKinds kinds,
                IrWalk (*visit)(IrRef node, void *context), void *context) {
    Walker walker = {.parent = scratch, .kinds = kinds, .visit = visit, .context = context};
    walk(root, &walker);
    arena_free(walker.arena);
    return !walker.stopped;
}

bool ir_walk(Arena *scratch, IrRef root, IrWalk (*visit)(IrRef node, void *context),
             void *context) {
    return ir_walk_to(scratch, root, ~(IrKinds)0, visit, context);
}

// The same items if none changed.
static IrList map_list(Arena *arena, IrList list, IrRef (*map)(IrRef, void *), void *context) {
    IrRef *copy = NULL;
    for (size_t i = 0; i < list.count; i++) {
        IrRef mapped = map(list.items[i], context);
        if (mapped != list.items[i] && !copy)
            copy = arena_copy(arena, list.items, list.count * sizeof *copy);
        if (copy)
            copy[i] = mapped;
    }
    return copy ? (IrList){copy, list.count} : list;
}

IrRef ir_map_children(Arena *arena, IrRef node, IrRef (*map)(IrRef child, void *context),
                      void *context) {
    const IrSchema *schema = ir_schema(node->kind);
    IrNode fields = *node;
    bool changed = false;
    for (size_t i = 0; i < schema->count; i++) {
        const IrField *field = &schema->fields[i];
        IrList children = ir_field_children(node, field);
        IrList mapped = map_list(arena, children, map, context);
        if (mapped.items == children.items)
            continue;
        changed = true;
        if (field->type == IR_FIELD_LIST)
            *(IrList *)ir_field(&fields, field) = mapped;
        else
            *(IrRef *)ir_field(&fields, field) = mapped.items[0];
    }
    return changed ? ir_make(arena, &fields) : node;
}

typedef struct {
    Arena *arena, *memo_arena;
    Map *memo;
    IrRef (*after)(IrRef, void *);
    void *context;
} Rewriter;

static IrRef rewrite(IrRef node, void *context) {
    Rewriter *rewriter = context;
    IrRef result = map_get(rewriter->memo, node);
    if (result)
        return result;
    result = ir_map_children(rewriter->arena, node, rewrite, rewriter);
    if (rewriter->after)
        result = rewriter->after(result, rewriter->context);
    map_put(rewriter->memo_arena, rewriter->memo, node, result);
    return result;
}

IrRef ir_rewrite(Arena *arena, IrRef root, Map *memo, IrRef (*after)(IrRef node, void *context),
                 void *context) {
    if (memo)
        return rewrite(root, &(Rewriter){arena, arena, memo, after, context});
    Arena *scratch = arena_new(arena);
    root = rewrite(root, &(Rewriter){arena, scratch, &(Map){0}, after, context});
    arena_free(scratch);
    return root;
}

IrRef ir_substitute(Arena *arena, IrRef root, IrList from, IrList to) {
    Arena *scratch = arena_new(arena);
    Map memo = {0};
    for (size_t i = 0; i < from.count; i++)
        map_put(scratch, &memo, from.items[i], to.items[i]);
    root = rewrite(root, &(Rewriter){arena, scratch, &memo});
    arena_free(scratch);
    return root;
}

static IrWalk stop_at_node(IrRef node, void *wanted) {
    return node == wanted ? IR_WALK_STOP : IR_WALK_INTO;
}

bool ir_mentions(Arena *scratch, IrRef root, IrRef node) {
    return node && !ir_walk_to(scratch, root, IR_KINDS(node->kind), stop_at_node, (void *)node);
}

static IrWalk stop_at_kind(IrRef node, void *kind) {
    return node->kind == *(IrKind *)kind ? IR_WALK_STOP : IR_WALK_INTO;
}

bool ir_contains_kind(Arena *scratch, IrRef root, IrKind kind) {
    return !ir_walk_to(scratch, root, IR_KINDS(kind), stop_at_kind, &kind);
}

typedef struct {
    Arena *arena;
    IrKind kind;
    IrVec found;
} Collector;

static IrWalk collect(IrRef node, void *context) {
    Collector *collector = context;
    if (node->kind == collector->kind)
        VEC_PUSH(collector->arena, collector->found, node);
    return IR_WALK_INTO;
}

IrList ir_collect(Arena *arena, IrRef root, IrKind kind) {
    Collector collector = {.arena = arena, .kind = kind};
    ir_walk_to(arena, root, IR_KINDS(kind), collect, &collector);
    return ir_list_of(collector.found);
}

static IrWalk stop_at_call(IrRef node, void *op) {
    return node->kind == IR_CALL && node->call.op == *(const IrOp *)op ? IR_WALK_STOP
                                                                       : IR_WALK_INTO;
}

bool ir_contains_call(Arena *scratch, IrRef root, IrOp op) {
    return !ir_walk_to(scratch, root, IR_KINDS(IR_CALL), stop_at_call, &op);
}
