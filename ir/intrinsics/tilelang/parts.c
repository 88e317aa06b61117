// Small pieces that the steps share.
#include "ir/intrinsics/tilelang/tilelang.h"

#include <string.h>

bool tile_is_call(IrRef node, const char *name) {
    size_t fixed = strcspn(name, "*");
    return node->kind == IR_CALL && strncmp(node->call.name, name, fixed + !name[fixed]) == 0;
}

IrRef tile_standing_for(Arena *arena, IrNode copy, IrRef original) {
    copy.written = ir_as_written(original);
    copy.span = original->span;
    return ir_make(arena, &copy);
}

IrRef tile_map(Arena *arena, IrRef node, IrRef (*map)(IrRef, void *), void *context) {
    IrRef result = ir_map_children(arena, node, map, context);
    // A buffer that stands for something is an expansion's view of a pointer.
    if (result != node && node->kind != IR_BUFFER)
        ((IrNode *)result)->written = ir_as_written(node);
    return result;
}

typedef struct {
    Arena *arena;
    Map done;
} TileSubstitution;

static IrRef substitute(IrRef node, void *context) {
    TileSubstitution *with = context;
    IrRef result = map_get(&with->done, node);
    if (!result)
        map_put(with->arena, &with->done, node,
                result = tile_map(with->arena, node, substitute, with));
    return result;
}

IrRef tile_substitute(Arena *arena, IrRef root, IrRef from, IrRef to) {
    TileSubstitution with = {arena};
    map_put(arena, &with.done, from, to);
    return substitute(root, &with);
}

typedef struct {
    Arena *arena;
    Map own; // pointers that it defines itself
    IrVec uses;
} TileUses;

static IrWalk note_use(IrRef node, void *context) {
    TileUses *found = context;
    IrRef pointer = node->kind == IR_BUFFER ? node->buffer.data : node;
    if (node->kind == IR_ALLOC || node->kind == IR_BIND)
        map_add(found->arena, &found->own,
                node->kind == IR_BIND ? node->let.var : node->alloc.buffer->buffer.data);
    if (pointer->kind != IR_VAR)
        return IR_WALK_INTO;
    if (pointer->type.code == IR_HANDLE && !map_get(&found->own, pointer))
        VEC_PUSH(found->arena, found->uses, node);
    return IR_WALK_PRUNE;
}

IrRef tile_unmodelled(Arena *arena, IrRef statement, const char *what) {
    TileUses found = {arena};
    ir_walk(arena, statement, note_use, &found);
    return tile_standing_for(
        arena, (IrNode){IR_UNKNOWN_STMT, .unknown = {what, ir_list_of(found.uses)}}, statement);
}

IrRef tile_annotation(IrList blocks, const char *key, IrRef buffer) {
    IR_EACH (block, blocks) {
        IrRef entries = ir_lookup(block->block.annotations, key);
        IrList list = entries && entries->kind == IR_TUPLE ? entries->items : (IrList){0};
        IR_EACH (entry, list) {
            if (entry->kind == IR_TUPLE && entry->items.count == 2 &&
                entry->items.items[0] == buffer->buffer.data)
                return entry->items.items[1];
        }
    }
    return NULL;
}

typedef struct {
    Arena *arena;
    IrVec definitions;
    Map defined, twice;
} TileDefinitions;

static IrRef defined_by(IrRef node) {
    return node->kind == IR_FOR ? node->loop.var : node->kind == IR_BIND ? node->let.var : NULL;
}

static IrWalk note_definition(IrRef node, void *context) {
    TileDefinitions *all = context;
    if (defined_by(node)) {
        VEC_PUSH(all->arena, all->definitions, node);
        if (!map_add(all->arena, &all->defined, defined_by(node)))
            map_add(all->arena, &all->twice, defined_by(node));
    }
    return ir_is_expr(node) ? IR_WALK_PRUNE : IR_WALK_INTO;
}

IrRanges tile_ranges(Arena *arena, IrRef function) {
    TileDefinitions all = {arena};
    IrRanges ranges = {arena};
    ir_walk(arena, function, note_definition, &all);
    IR_EACH (node, all.definitions) {
        if (!map_get(&all.twice, defined_by(node)))
            ir_ranges_define(&ranges, node);
    }
    return ranges;
}

IrRef tile_addressed(IrRef node) {
    if (node->kind == IR_VAR)
        return node->type.code == IR_HANDLE ? node : NULL;
    bool takes_element = ir_is_call(node, IR_OP_ADDRESS_OF) || tile_is_call(node, "tl.access_ptr");
    if (takes_element && node->call.args.count && node->call.args.items[0]->kind == IR_LOAD)
        return node->call.args.items[0]->access.buffer->buffer.data;
    if (ir_is_call(node, IR_OP_ACCESS_PTR) && node->call.args.count > 1)
        return tile_addressed(node->call.args.items[1]);
    return NULL;
}

enum { READS_ONLY = 1 };

IrRef tile_may_write(IrRef node) {
    IrList parts = tile_is_call(node, "tl.region") ? node->call.args : (IrList){0};
    if (parts.count > 1 && parts.items[0]->kind == IR_LOAD &&
        !ir_is_int(parts.items[1], READS_ONLY))
        return parts.items[0]->access.buffer->buffer.data;
    return node->kind == IR_STORE ? node->access.buffer->buffer.data : tile_addressed(node);
}

bool tile_only_reads(IrRef node) {
    return (tile_is_call(node, "tl.access_ptr") || ir_is_call(node, IR_OP_ACCESS_PTR)) &&
           node->call.args.count &&
           ir_is_int(node->call.args.items[node->call.args.count - 1], READS_ONLY);
}

static IrWalk stop_at_exit(IrRef node, void *or_round) {
    if (node->kind == IR_BREAK || (node->kind == IR_CONTINUE && *(bool *)or_round))
        return IR_WALK_STOP;
    bool is_other_loop =
        node->kind == IR_WHILE || (node->kind == IR_FOR && node->loop.kind != IR_LOOP_PARALLEL);
    return is_other_loop ? IR_WALK_PRUNE : IR_WALK_INTO;
}

bool tile_leaves_loop(Arena *scratch, IrRef loop, bool or_round) {
    return !ir_walk(scratch, loop->loop.body, stop_at_exit, &or_round);
}

bool tile_is_fragment(IrRef storage) {
    return ir_scope(storage) == IR_SCOPE_SHARED && ir_is_in_registers(storage);
}
