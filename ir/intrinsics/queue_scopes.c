// The attributes with which TVM's software pipeline marks copies, commits and waits. They mean what
// InjectPTXAsyncCopy and the CUDA generator make of them: only a plain copy of 4, 8 or 16 bytes
// from global to shared memory is asynchronous, and only queue 0 exists.
#include "ir/intrinsics/expansion.h"
#include "ir/walk.h"

#include <string.h>

static bool has_key(IrRef node, const char *key) {
    return node->kind == IR_ATTR && strcmp(node->attr.key, key) == 0;
}

static bool is_float_zero(IrRef value) {
    value = value->kind == IR_BROADCAST ? value->operand : value;
    return value->kind == IR_FLOAT_IMM && value->float_value == 0;
}

// `lanes` are those of the vectorized loop around it.
static bool is_copy(IrRef store, int64_t lanes) {
    IrType type = store->access.value->type;
    int64_t bits = (int64_t)ir_type_storage_bits(type) * type.lanes * lanes;
    if (bits != 32 && bits != 64 && bits != 128)
        return false;
    IrRef value = store->access.value;
    if (ir_is_call(value, IR_OP_IF_THEN_ELSE) && value->call.args.count == 3 &&
        is_float_zero(value->call.args.items[2]))
        value = value->call.args.items[1];
    return ir_scope(store->access.buffer) == IR_SCOPE_SHARED && value->kind == IR_LOAD &&
           ir_scope(value->access.buffer) == IR_SCOPE_GLOBAL;
}

static IrRef standing_for(IrRef made, IrRef original) {
    ((IrNode *)made)->written = ir_as_written(original);
    ((IrNode *)made)->span = original->span;
    return made;
}

typedef struct {
    Arena *arena;
    int64_t lanes;
    Map done;
} CopyMarker;

static IrRef mark_copies(IrRef node, void *context) {
    CopyMarker *marker = context;
    if (!ir_is_stmt(node) || ir_expanded_statement(node) || ir_operation_engine(node))
        return node;
    IrRef marked = map_get(&marker->done, node);
    if (marked)
        return marked;
    CopyMarker in_vector = {marker->arena};
    bool is_vector = node->kind == IR_FOR && node->loop.kind == IR_LOOP_VECTORIZED &&
                     marker->lanes == 1 && ir_as_int(node->loop.extent, &in_vector.lanes) &&
                     in_vector.lanes > 1 && in_vector.lanes <= INT16_MAX;
    marked =
        node->kind == IR_STORE && is_copy(node, marker->lanes)
            ? ir_operation(marker->arena, IR_ENGINE_COPY, node)
            : ir_map_children(marker->arena, node, mark_copies, is_vector ? &in_vector : marker);
    map_put(marker->arena, &marker->done, node, marked == node ? node : standing_for(marked, node));
    return marked;
}

static IrRef event(Arena *arena, IrRef attr, IrOp op, IrList operands) {
    IrRef call = standing_for(ir_call(arena, op, IR_VOID_TYPE, operands), attr);
    return standing_for(ir_evaluate(arena, call), attr);
}

static IrWalk stop_at_operation(IrRef node, void *context) {
    (void)context;
    return ir_operation_engine(node) ? IR_WALK_STOP
           : ir_is_stmt(node)        ? IR_WALK_INTO
                                     : IR_WALK_PRUNE;
}

IrRef ir_expand_queue_scope(Arena *arena, IrRef attr) {
    IrNode made = *attr;
    IrRef body = attr->attr.body, engine = ir_int(arena, IR_INT32, IR_ENGINE_COPY);
    bool is_first_queue = attr->attr.value && ir_is_int(attr->attr.value, 0);
    if (has_key(attr, "async_scope")) {
        made.attr.body = mark_copies(body, &(CopyMarker){arena, 1});
    } else if (has_key(attr, "async_commit_queue_scope") && is_first_queue) {
        IrRef commit = event(arena, attr, IR_OP_COMMIT, IR_LIST(arena, engine));
        made.attr.body = standing_for(ir_seq(arena, IR_LIST(arena, body, commit)), attr);
    } else if (has_key(attr, "async_commit_queue_scope") &&
               !ir_walk(arena, body, stop_at_operation, NULL)) {
        made.attr.key = "async_commit_queue_scope of another queue than 0";
    } else if (has_key(attr, "async_wait_queue_scope") && is_first_queue &&
               has_key(body, "async_wait_inflight_count") && body->attr.value &&
               ir_type_is_integer(body->attr.value->type)) {
        IrRef kind = ir_int(arena, IR_INT32, IR_AWAIT_THEN_BLOCK);
        IrRef wait =
            event(arena, body, IR_OP_AWAIT, IR_LIST(arena, engine, body->attr.value, kind));
        made.attr.body = standing_for(ir_seq(arena, IR_LIST(arena, wait, body)), attr);
    } else {
        return NULL;
    }
    return standing_for(ir_make(arena, &made), attr);
}
