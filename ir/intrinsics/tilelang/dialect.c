// The core nodes that TileLang, at any stage, reads otherwise than TVM does.
#include "ir/intrinsics/tilelang/tilelang.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Map done;
    Map in_scope; // a pointer to the statement that has allocated it
} Dialect;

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
static IrRef settled_sequence(Dialect *dialect, IrRef sequence) {
    Arena *arena = dialect->arena;
    IrVec items = {0}, pointers = {0};
    bool changed = false;
    IR_EACH (item, sequence->items) {
        IrRef pointer = item->kind == IR_ALLOC ? item->alloc.buffer->buffer.data : NULL;
        IrRef first = pointer ? map_get(&dialect->in_scope, pointer) : NULL;
        bool is_view = first && first->alloc.buffer != item->alloc.buffer;
        IrRef statement =
            is_view
                ? tile_standing_for(arena, (IrNode){IR_DECL, .alloc = {item->alloc.buffer}}, item)
                : settle(item, dialect);
        IrRef store = pointer && !is_view ? first_store(arena, item) : NULL;
        VEC_PUSH(arena, items, statement);
        if (store)
            VEC_PUSH(arena, items, store);
        changed |= statement != item || store;
        if (pointer && !first) {
            map_put(arena, &dialect->in_scope, pointer, item);
            VEC_PUSH(arena, pointers, pointer);
        }
    }
    IR_EACH (pointer, pointers)
        map_put(arena, &dialect->in_scope, pointer, NULL);
    return changed
               ? tile_standing_for(arena, (IrNode){IR_SEQ, .items = ir_list_of(items)}, sequence)
               : sequence;
}

// It unrolls by a pragma, which takes any extent.
static IrRef settled_loop(Arena *arena, IrRef loop) {
    if (loop->loop.kind != IR_LOOP_UNROLLED || loop->loop.extent->kind == IR_INT_IMM)
        return loop;
    IrNode serial = *loop;
    serial.loop.kind = IR_LOOP_SERIAL;
    return tile_standing_for(arena, serial, loop);
}

// The later operands of a math function may be floats of another width.
static IrRef settled_call(Arena *arena, IrRef call) {
    IrList args = call->call.args;
    if (ir_op_info(call->call.op)->op_class != IR_CLASS_MATH || args.count != 2 ||
        !ir_type_is_float(args.items[1]->type) || args.items[1]->type.lanes != call->type.lanes ||
        ir_type_equal(args.items[1]->type, call->type))
        return call;
    IrNode converted = *call;
    converted.call.args = IR_LIST(arena, args.items[0], ir_cast(arena, call->type, args.items[1]));
    return tile_standing_for(arena, converted, call);
}

static IrRef settle(IrRef node, void *context) {
    Dialect *dialect = context;
    IrRef result = node->kind <= IR_ANY || node->kind == IR_BUFFER || node->kind == IR_PAIR
                       ? node
                       : map_get(&dialect->done, node);
    if (!result) {
        result = node->kind == IR_SEQ ? settled_sequence(dialect, node)
                                      : tile_map(dialect->arena, node, settle, dialect);
        if (node->kind == IR_FOR)
            result = settled_loop(dialect->arena, result);
        if (node->kind == IR_CALL)
            result = settled_call(dialect->arena, result);
        map_put(dialect->arena, &dialect->done, node, result);
    }
    return result;
}

IrRef tile_read_dialect(Arena *arena, IrRef node) {
    return settle(node, &(Dialect){arena});
}
