// What an allocation means to TileLang, at any stage.
#include "ir/intrinsics/tilelang/tilelang.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Map done;
    Map in_scope; // a pointer to the statement that has allocated it
} Allocations;

// The code generator gives a variable a first value. NULL for any other allocation.
static IrRef first_store(Arena *arena, IrRef alloc) {
    IrRef buffer = alloc->alloc.buffer;
    const char *scope = buffer->buffer.data->var.scope;
    if (!scope || strcmp(scope, "local.var") != 0 || buffer->buffer.shape.count != 1)
        return NULL;
    IrRef stated = ir_lookup(alloc->alloc.annotations, TILE_FIRST_VALUE);
    IrRef value = stated && ir_is_expr(stated) ? ir_cast(arena, buffer->type, stated)
                                               : ir_constant(arena, buffer->type, 0);
    return IR_MAKE(arena, .kind = IR_STORE, .span = alloc->span,
                   .access = {buffer, IR_LIST(arena, ir_int(arena, IR_INT32, 0)), .value = value});
}

static IrRef settle(IrRef node, void *context);

// From PlanAndUpdateBufferAllocationLocation until StorageRewrite, each view of a fragment has an
// allocation of its own, and all name one pointer.
static IrRef settled_sequence(Allocations *all, IrRef sequence) {
    Arena *arena = all->arena;
    IrVec items = {0}, pointers = {0};
    bool changed = false;
    IR_EACH (item, sequence->items) {
        IrRef pointer = item->kind == IR_ALLOC ? item->alloc.buffer->buffer.data : NULL;
        IrRef first = pointer ? map_get(&all->in_scope, pointer) : NULL;
        bool is_view = first && first->alloc.buffer != item->alloc.buffer;
        IrRef statement =
            is_view
                ? tile_standing_for(arena, (IrNode){IR_DECL, .alloc = {item->alloc.buffer}}, item)
                : settle(item, all);
        IrRef store = pointer && !is_view ? first_store(arena, item) : NULL;
        VEC_PUSH(arena, items, statement);
        if (store)
            VEC_PUSH(arena, items, store);
        changed |= statement != item || store;
        if (pointer && !first) {
            map_put(arena, &all->in_scope, pointer, item);
            VEC_PUSH(arena, pointers, pointer);
        }
    }
    IR_EACH (pointer, pointers)
        map_put(arena, &all->in_scope, pointer, NULL);
    return changed
               ? tile_standing_for(arena, (IrNode){IR_SEQ, .items = ir_list_of(items)}, sequence)
               : sequence;
}

static IrRef settle(IrRef node, void *context) {
    Allocations *all = context;
    IrRef result = ir_is_stmt(node) || node->kind == IR_FUNCTION ? map_get(&all->done, node) : node;
    if (!result) {
        result = node->kind == IR_SEQ ? settled_sequence(all, node)
                                      : tile_map(all->arena, node, settle, all);
        map_put(all->arena, &all->done, node, result);
    }
    return result;
}

IrRef tile_settle_allocations(Arena *arena, IrRef node) {
    return settle(node, &(Allocations){arena});
}
