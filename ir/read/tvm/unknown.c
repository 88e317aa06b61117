// A node that is not modelled: all that is kept is the variables and buffers that it reaches.
#include "ir/read/tvm/convert.h"

#include <string.h>

typedef VEC(TvmNode *) Nodes;

static bool is_storage(const TvmNode *node) {
    return tvm_is(node, TVM_VAR) || tvm_is(node, TVM_SIZE_VAR) || tvm_is(node, TVM_BUFFER) ||
           tvm_is(node, TVM_TENSOR);
}

static bool is_leaf(const TvmNode *node) {
    TvmClass class = node->key->class;
    return (class >= TVM_NULL && class <= TVM_STRING_IMM) ||
           (class >= TVM_PRIM_TYPE && class <= TVM_TARGET) || class >= TVM_TEXT;
}

// Nothing says which fields of an unknown node are indices, so any that could be counts as one.
static bool may_be_index(const TvmField *field) {
    static const char *const values[] = {"span",      "ty",        "kind",     "scope",
                                         "iter_type", "call_type", "for_type", "value_index"};
    for (size_t i = 0; field->name && i < COUNT_OF(values); i++) {
        if (strcmp(field->name, values[i]) == 0)
            return false;
    }
    return true;
}

static Nodes reached_storage(Converter *converter, TvmNode *start) {
    Arena *scratch = converter->scratch;
    Nodes queue = {0}, found = {0};
    uint32_t mark = start->mark = ++converter->marks;
    VEC_PUSH(scratch, queue, start);
    for (size_t at = 0; at < queue.count; at++) {
        const TvmNode *node = queue.items[at];
        tvm_spend(converter, start, node->count);
        for (size_t i = 0; i < node->count; i++) {
            TvmNode *child = tvm_peek(converter->graph, &node->fields[i]);
            if (!child || child->mark == mark || is_leaf(child) || !may_be_index(&node->fields[i]))
                continue;
            child->mark = mark;
            if (is_storage(child))
                VEC_PUSH(scratch, found, child);
            else
                VEC_PUSH(scratch, queue, child);
        }
    }
    return found;
}

static bool is_known(const Converter *converter, const TvmNode *storage) {
    if (tvm_is(storage, TVM_BUFFER))
        storage = tvm_child(converter->graph, storage, "data");
    return tvm_result(converter, storage);
}

IrRef tvm_unknown(Converter *converter, TvmNode *node, IrKind kind) {
    Arena *arena = converter->arena;
    Nodes reached = reached_storage(converter, node);
    // What has not been met before may be defined in there.
    bool *is_new = ARENA_ARRAY(converter->scratch, bool, reached.count);
    for (size_t i = 0; i < reached.count; i++)
        is_new[i] = !is_known(converter, reached.items[i]);
    IrVec uses = {0}, defines = {0};
    Map defined = {0};
    for (size_t i = 0; i < reached.count; i++) {
        IrRef use = tvm_value(converter, reached.items[i]);
        IrRef var = use->kind == IR_BUFFER ? use->buffer.data : use;
        VEC_PUSH(arena, uses, use);
        if (is_new[i] && map_add(converter->scratch, &defined, var))
            VEC_PUSH(arena, defines, var);
    }
    IrNode fields = {.kind = kind,
                     .unknown = {arena_format(arena, "the node %.80s", node->key->key),
                                 ir_list_of(uses), ir_list_of(defines)}};
    if (kind == IR_UNKNOWN_EXPR && (tvm_find(node, "dtype") || tvm_find(node, "ty")))
        fields.type = tvm_expr_type(converter, node);
    return tvm_make(converter, node, &fields);
}
