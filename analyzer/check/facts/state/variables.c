// Which allocations are variables: small numbers that steer, and that only their own loads and
// stores can reach.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

enum { MOST_ELEMENTS = 32 };

typedef struct {
    Arena *arena;
    IrVec allocated, pending; // pointers, and expressions that steer
    Map sources;              // of a variable or a pointer: an IrVec of the values that it gets
    Map small, exposed, steering;
    IrRef parent;
} VariableSearch;

static IrRef pointer_under(IrRef node) {
    IrRef buffer = node->kind == IR_LOAD     ? node->access.buffer
                   : node->kind == IR_REGION ? node->region.buffer
                                             : node;
    return buffer->kind == IR_BUFFER ? buffer->buffer.data : buffer;
}

static IrWalk expose(IrRef node, void *context) {
    VariableSearch *search = context;
    if (node->kind == IR_VAR)
        map_add(search->arena, &search->exposed, node);
    return IR_WALK_INTO;
}

static bool may_take_address(IrRef node) {
    if (node->kind != IR_CALL)
        return node->kind == IR_MATCH;
    IrOpClass op_class = ir_op_info(node->call.op)->op_class;
    return (op_class < IR_CLASS_MATH || op_class > IR_CLASS_VALUE) &&
           node->call.op != IR_OP_THREAD_INVARIANT && node->call.op != IR_OP_ASSUME;
}

static bool names_buffers(IrKind kind) {
    return kind == IR_LOAD || kind == IR_STORE || kind == IR_ALLOC || kind == IR_DECL ||
           kind == IR_REGION || kind == IR_BLOCK;
}

static void note_child(IrRef child, void *context) {
    VariableSearch *search = context;
    IrKind parent = search->parent->kind;
    if ((child->kind == IR_VAR && child->type.code == IR_HANDLE && parent != IR_BUFFER) ||
        (child->kind == IR_BUFFER && !names_buffers(parent)) ||
        (child->kind != IR_VAR && may_take_address(search->parent)))
        map_add(search->arena, &search->exposed, pointer_under(child));
}

static void note_source(VariableSearch *search, IrRef target, IrRef value) {
    IrVec *values = map_get(&search->sources, target);
    if (!values) {
        values = ARENA_NEW(search->arena, IrVec);
        map_put(search->arena, &search->sources, target, values);
    }
    VEC_PUSH(search->arena, *values, value);
}

static void steers(VariableSearch *search, IrRef expr) {
    if (expr && expr->kind != IR_INT_IMM && map_add(search->arena, &search->steering, expr))
        VEC_PUSH(search->arena, search->pending, expr);
}

static void note_allocation(VariableSearch *search, IrRef buffer) {
    int64_t elements = 1, extent = 0;
    IR_EACH (written, buffer->buffer.shape) {
        if (!ir_as_int(written, &extent) || extent < 1 || extent > MOST_ELEMENTS / elements)
            return;
        elements *= extent;
    }
    VEC_PUSH(search->arena, search->allocated, buffer->buffer.data);
    map_add(search->arena, &search->small, buffer->buffer.data);
}

static void note_access(VariableSearch *search, IrRef access) {
    IR_EACH (index, access->access.indices)
        steers(search, index);
    if (access->kind == IR_STORE && map_get(&search->small, access->access.buffer->buffer.data))
        note_source(search, access->access.buffer->buffer.data, access->access.value);
}

// The offset of a pointer, and the counts and parities of synchronisation.
static void note_call(VariableSearch *search, IrRef call) {
    IrOp op = call->call.op;
    if (op != IR_OP_HANDLE_ADD_BYTE_OFFSET && op != IR_OP_ACCESS_PTR && op < IR_OP_PEER)
        return;
    IR_EACH (operand, call->call.args)
        steers(search, operand);
}

static IrWalk note_node(IrRef node, void *context) {
    VariableSearch *search = context;
    if (ir_expanded_statement(node)) { // the call as it was written takes no address
        ir_walk(search->arena, node->attr.body, note_node, search);
        return IR_WALK_PRUNE;
    }
    search->parent = node;
    ir_each_child(node, note_child, search);
    switch (node->kind) {
    case IR_LOAD:
    case IR_STORE: note_access(search, node); break;
    case IR_BIND:
    case IR_LET: note_source(search, node->let.var, node->let.value); break;
    case IR_ALLOC: note_allocation(search, node->alloc.buffer); break;
    case IR_CALL: note_call(search, node); break;
    case IR_AXIS: steers(search, node->axis.value); break;
    case IR_IF: steers(search, node->branch.condition); break;
    case IR_WHILE: steers(search, node->repeat.condition); break;
    case IR_ASSERT: steers(search, node->assertion.condition); break;
    case IR_FOR:
        steers(search, node->loop.min);
        steers(search, node->loop.extent);
        break;
    case IR_BLOCK:
        IR_EACH (buffer, node->block.buffers)
            note_allocation(search, buffer);
        break;
    case IR_UNKNOWN_EXPR:
    case IR_UNKNOWN_STMT: ir_walk(search->arena, node, expose, search); break;
    default: break;
    }
    return IR_WALK_INTO;
}

static void child_steers(IrRef child, void *context) {
    steers(context, child);
}

static void find_variables(Walk *w) {
    VariableSearch search = {arena_new(w->arena)};
    ir_walk(search.arena, w->place.function, note_node, &search);
    while (search.pending.count) {
        IrRef expr = search.pending.items[--search.pending.count];
        const IrVec *values = map_get(&search.sources, expr);
        for (size_t i = 0; values && i < values->count; i++)
            steers(&search, values->items[i]);
        ir_each_child(expr, child_steers, &search);
    }
    IR_EACH (pointer, search.allocated) {
        if (map_get(&search.steering, pointer) && !map_get(&search.exposed, pointer) &&
            map_add(w->arena, &w->state.is_variable, pointer))
            VEC_PUSH(w->arena, w->state.variables, pointer);
    }
    arena_free(search.arena);
}

bool is_variable(Walk *w, const Storage *storage) {
    if (map_add(w->arena, &w->state.searched, w->place.function))
        find_variables(w);
    return map_get(&w->state.is_variable, storage->pointer);
}

bool bears_on_variables(Walk *w, IrRef statement) {
    const Effects *effects = survey_effects(&w->survey, statement);
    if (ir_defines(statement) || effects->breaks || effects->continues || effects->returns)
        return true;
    IR_EACH (pointer, w->state.variables) {
        if (survey_writes(&w->survey, statement, pointer))
            return true;
    }
    return false;
}
