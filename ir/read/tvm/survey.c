// One pass over the whole table for what a variable or buffer needs to know before it is built.
#include "ir/read/tvm/convert.h"

#include <stdlib.h>
#include <string.h>

bool tvm_is_attribute(Converter *converter, const TvmNode *node, const char *key) {
    return tvm_is(node, TVM_ATTR) && strcmp(tvm_text(converter, node, "attr_key"), key) == 0;
}

bool tvm_states_scope(Converter *converter, const TvmNode *node) {
    return tvm_is_attribute(converter, node, "storage_scope") ||
           tvm_is_attribute(converter, node, "realize_scope");
}

static void note_scope(Converter *converter, TvmNode *storage, TvmNode *scope) {
    if (tvm_is(storage, TVM_BUFFER))
        storage = tvm_child(converter->graph, storage, "data");
    else if (tvm_is(storage, TVM_TENSOR))
        storage = tvm_child(converter->graph, storage, "op");
    if (storage && !tvm_is_buffer(converter, storage) && tvm_scope(converter, scope))
        storage->related = scope;
}

// The variable or buffer whose pointer an expression just names, or NULL.
static TvmNode *named_storage(Converter *converter, TvmNode *pointer) {
    if (strcmp(tvm_op_name(converter, pointer), "buffer_data") == 0) {
        const TvmNode *args = tvm_child_of(converter->graph, pointer, "args", TVM_ARRAY);
        pointer = args->count == 1 ? tvm_item(converter->graph, args, 0) : NULL;
    }
    return tvm_is(pointer, TVM_VAR) ? pointer : NULL;
}

static void note_view(Converter *converter, const TvmNode *declaration) {
    TvmNode *pointer = tvm_optional(converter->graph, declaration, "data");
    if (!pointer)
        return;
    TvmNode *buffer = tvm_child(converter->graph, declaration, "buffer");
    TvmNode *storage = named_storage(converter, pointer);
    if (storage == buffer || !tvm_is_buffer(converter, buffer))
        return;
    buffer->owns_pointer |= !storage || (buffer->related && buffer->related != storage);
    buffer->related = storage;
}

static void note_owners(Converter *converter, const TvmNode *node, const char *field) {
    const TvmNode *buffers = tvm_child_of(converter->graph, node, field, TVM_ARRAY);
    tvm_spend(converter, node, buffers->count);
    for (size_t i = 0; i < buffers->count; i++) {
        TvmNode *buffer = tvm_item(converter->graph, buffers, i);
        if (buffer)
            buffer->owns_pointer = true;
    }
}

static void survey_node(Converter *converter, TvmNode *node) {
    const TvmGraph *graph = converter->graph;
    switch (node->key->class) {
    case TVM_DECL_BUFFER: note_view(converter, node); break;
    case TVM_PRIM_FUNC: note_owners(converter, node, "params"); break;
    case TVM_BLOCK: note_owners(converter, node, "alloc_buffers"); break;
    case TVM_MATCH:
    case TVM_ALLOC_BUFFER: tvm_child(graph, node, "buffer")->owns_pointer = true; break;
    case TVM_ATTR:
        if (tvm_is_attribute(converter, node, "buffer_bind_scope"))
            converter->binds_views = true;
        if (tvm_states_scope(converter, node))
            note_scope(converter, tvm_nullable(graph, node, "node"),
                       tvm_child(graph, node, "value"));
        break;
    case TVM_BUFFER:
        if (tvm_find(node, "scope"))
            note_scope(converter, node, node);
        break;
    case TVM_REALIZE:
        if (tvm_find(node, "storage_scope"))
            note_scope(converter, tvm_child(graph, node, "producer"),
                       tvm_nullable(graph, node, "storage_scope"));
        break;
    default: break;
    }
}

// Expressions got their "tir." prefix, and text its own nodes, in v0.7. The "tirx." prefix came
// with v0.24, and so did the new meaning of `round`.
static void note_release(Converter *converter) {
    converter->has_inline_text = true;
    VEC_EACH (node, converter->graph->nodes) {
        const char *key = (*node)->key->key;
        converter->has_inline_text &= tvm_unprefixed(key) == key;
        converter->rounds_to_even = strncmp(key, "tirx.", strlen("tirx.")) == 0;
        if (converter->rounds_to_even)
            return;
    }
}

typedef enum { RELEASE_BEFORE, RELEASE_UNCLEAR, RELEASE_SINCE } ReleaseOrder;

// A development build bears the number of the release that it leads up to.
static ReleaseOrder compare_release(const TvmGraph *graph, long minor) {
    if (!graph->version || strncmp(graph->version, "0.", 2) != 0)
        return RELEASE_UNCLEAR;
    long release = strtol(graph->version + 2, NULL, 10);
    if (release == minor && strstr(graph->version, "dev"))
        return RELEASE_UNCLEAR;
    return release >= minor ? RELEASE_SINCE : RELEASE_BEFORE;
}

// The two spellings look alike. A release says which it is; for a build from between releases,
// or a file without a version, it is whether every value points back to an integer.
static bool boxes_integers(const TvmGraph *graph) {
    ReleaseOrder order = compare_release(graph, 27);
    if (order != RELEASE_UNCLEAR)
        return order == RELEASE_SINCE;
    VEC_EACH (node, graph->nodes) {
        if (!tvm_is(*node, TVM_INT_IMM))
            continue;
        const TvmNode *value = tvm_peek(graph, tvm_find(*node, "value"));
        if (!tvm_is(value, TVM_PLAIN_INT) || value->index > (*node)->index)
            return false;
    }
    return true;
}

void tvm_survey(Converter *converter) {
    note_release(converter);
    converter->has_uint1 =
        converter->rounds_to_even || compare_release(converter->graph, 23) == RELEASE_SINCE;
    converter->boxes_integers = boxes_integers(converter->graph);
    for (size_t i = 0; i < converter->graph->nodes.count; i++) {
        TvmNode *node = converter->graph->nodes.items[i];
        converter->parent = node;
        survey_node(converter, node);
    }
}
