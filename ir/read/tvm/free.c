// The parameters of a bare statement.
#include "ir/read/tvm/convert.h"

#include "ir/walk.h"

typedef struct {
    Arena *arena;
    Map defined, seen;
    Map buffers; // from a pointer to the first buffer over it that has a shape
    IrVec used;
} Variables;

static void define(Variables *variables, IrRef node) {
    if (node && (node->kind == IR_VAR || node->kind == IR_BUFFER))
        map_add(variables->arena, &variables->defined,
                node->kind == IR_BUFFER ? node->buffer.data : node);
}

static void define_all(Variables *variables, IrList nodes) {
    IR_EACH (node, nodes)
        define(variables, node);
}

static void define_layout(Variables *variables, IrRef buffer) {
    define_all(variables, buffer->buffer.shape);
    define_all(variables, buffer->buffer.strides);
    define(variables, buffer->buffer.elem_offset);
}

static void note_definitions(Variables *variables, IrRef node) {
    switch (node->kind) {
    case IR_LET:
    case IR_BIND: define(variables, node->let.var); break;
    case IR_FOR: define(variables, node->loop.var); break;
    case IR_AXIS: define(variables, node->axis.var); break;
    case IR_ALLOC: define(variables, node->alloc.buffer); break;
    case IR_BLOCK: define_all(variables, node->block.buffers); break;
    case IR_UNKNOWN_EXPR:
    case IR_UNKNOWN_STMT: define_all(variables, node->unknown.defines); break;
    case IR_REDUCER:
        define_all(variables, node->reducer.lhs);
        define_all(variables, node->reducer.rhs);
        break;
    default: break;
    }
}

static void visit(IrRef node, void *context) {
    Variables *variables = context;
    if (!map_add(variables->arena, &variables->seen, node))
        return;
    note_definitions(variables, node);
    if (node->kind == IR_VAR)
        VEC_PUSH(variables->arena, variables->used, node);
    if (node->kind == IR_BUFFER && !map_get(&variables->buffers, node->buffer.data) &&
        !(node->buffer.shape.count && node->buffer.shape.items[0]->kind == IR_ANY))
        map_put(variables->arena, &variables->buffers, node->buffer.data, node);
    if (node->kind == IR_ATTR) {
        visit(node->attr.value, variables);
        visit(node->attr.body, variables);
    } else if (node->kind == IR_MATCH) {
        visit(node->match.source, variables);
        IrRef view = node->match.buffer;
        IrList parts[] = {view->buffer.shape,
                          view->buffer.strides,
                          {&view->buffer.elem_offset, view->buffer.elem_offset != NULL},
                          {&view->buffer.data, 1}};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            IR_EACH (part, parts[i]) {
                if (!map_get(&variables->seen, part))
                    define(variables, part);
            }
        }
        visit(view, variables);
    } else {
        ir_each_child(node, visit, variables);
    }
}

IrList tvm_free_variables(Converter *converter, IrRef statement) {
    Variables variables = {.arena = converter->scratch};
    visit(statement, &variables);
    VEC_EACH (var, variables.used) {
        IrRef buffer = map_get(&variables.buffers, *var);
        if (buffer && !map_get(&variables.defined, *var))
            define_layout(&variables, buffer); // its sizes come with it
    }
    IrVec params = {0};
    VEC_EACH (var, variables.used) {
        IrRef buffer = map_get(&variables.buffers, *var);
        if (!map_get(&variables.defined, *var))
            VEC_PUSH(converter->arena, params, buffer ? buffer : *var);
    }
    return ir_list_of(params);
}
