// Ranges, regions, axes, reducers, and the values of attributes.
#include "ir/read/tvm/convert.h"

#include <stdlib.h>
#include <string.h>

static IrRef convert_range(Converter *converter, TvmNode *node) {
    IrRef min = tvm_field(converter, node, "min", tvm_expr);
    return TVM_MAKE(converter, node, .kind = IR_RANGE,
                    .range = {min, tvm_field(converter, node, "extent", tvm_expr)});
}

static IrRef convert_region(Converter *converter, TvmNode *node) {
    IrRef buffer = tvm_accessed(converter, node, IR_VOID_TYPE, 0);
    return TVM_MAKE(converter, node, .kind = IR_REGION,
                    .region = {buffer, tvm_list(converter, node, "region", tvm_range)});
}

static IrRef convert_axis(Converter *converter, TvmNode *node) {
    IrNode fields = {.kind = IR_AXIS};
    fields.axis.kind = (IrAxisKind)tvm_bounded(converter, node, "iter_type", IR_AXIS_TENSORIZED);
    fields.axis.domain = tvm_optional_field(converter, node, "dom", tvm_range);
    fields.axis.var = tvm_field(converter, node, "var", tvm_var);
    return tvm_make(converter, node, &fields);
}

static IrRef convert_reducer(Converter *converter, TvmNode *node) {
    IrNode fields = {.kind = IR_REDUCER};
    fields.reducer.lhs = tvm_list(converter, node, "lhs", tvm_var);
    fields.reducer.rhs = tvm_list(converter, node, "rhs", tvm_var);
    fields.reducer.results = tvm_list(converter, node, "result", tvm_expr);
    fields.reducer.identities = tvm_list(converter, node, "identity_element", tvm_expr);
    return tvm_make(converter, node, &fields);
}

static IrRef part(Converter *converter, TvmNode *node, TvmClass class, const char *expected,
                  TvmConvert convert) {
    if (!tvm_is(node, class))
        tvm_misplaced(converter, node, expected);
    return tvm_once(converter, node, convert);
}

IrRef tvm_range(Converter *converter, TvmNode *node) {
    return part(converter, node, TVM_RANGE, "a range", convert_range);
}

IrRef tvm_region(Converter *converter, TvmNode *node) {
    return part(converter, node, TVM_REGION, "a region", convert_region);
}

IrRef tvm_axis(Converter *converter, TvmNode *node) {
    return part(converter, node, TVM_ITER_VAR, "an IterVar", convert_axis);
}

IrRef tvm_reducer(Converter *converter, TvmNode *node) {
    return part(converter, node, TVM_REDUCER, "a reducer", convert_reducer);
}

TvmEntries tvm_entries(Converter *converter, const TvmNode *map) {
    TvmEntries entries = {0};
    tvm_spend(converter, map, map->count);
    for (size_t i = 0; i < map->count; i++) {
        TvmEntry entry = {0};
        if (map->fields[i].name) {
            entry.key = arena_strdup(converter->arena, map->fields[i].name);
        } else {
            entry.key_node = tvm_item(converter->graph, map, i++);
            if (tvm_is(entry.key_node, TVM_TEXT) || tvm_is(entry.key_node, TVM_STRING_IMM))
                entry.key = tvm_text_of(converter, entry.key_node);
        }
        entry.value = tvm_item(converter->graph, map, i);
        if (entry.value)
            VEC_PUSH(converter->scratch, entries, entry);
    }
    return entries;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp((*(const IrRef *)a)->pair.key, (*(const IrRef *)b)->pair.key);
}

static const char *plain_key(const char *key) {
    return strncmp(key, "tir", strlen("tir")) == 0 ? tvm_unprefixed(key) : key;
}

static void add_pairs(Converter *converter, const TvmNode *node, const char *name, IrVec *pairs) {
    const TvmNode *map = tvm_optional(converter->graph, node, name);
    if (!map)
        return;
    if (tvm_is(map, TVM_DICT_ATTRS))
        node = map, name = "__dict__";
    TvmEntries entries =
        tvm_entries(converter, tvm_child_of(converter->graph, node, name, TVM_MAP));
    VEC_EACH (entry, entries) {
        if (entry->key)
            VEC_PUSH(converter->arena, *pairs,
                     ir_pair(converter->arena, plain_key(entry->key),
                             tvm_value(converter, entry->value)));
    }
}

static IrList sorted(IrVec pairs) {
    if (pairs.count)
        qsort((void *)pairs.items, pairs.count, sizeof *pairs.items, compare_keys);
    return ir_list_of(pairs);
}

IrList tvm_pairs(Converter *converter, const TvmNode *node, const char *name) {
    IrVec pairs = {0};
    add_pairs(converter, node, name, &pairs);
    return sorted(pairs);
}

static IrList target_pairs(Converter *converter, const TvmNode *target) {
    Arena *arena = converter->arena;
    IrVec pairs = {0};
    TvmNode *kind = tvm_child(converter->graph, target, "kind");
    const char *name =
        tvm_find(kind, "name") ? tvm_text(converter, kind, "name") : tvm_text_of(converter, kind);
    VEC_PUSH(arena, pairs, ir_pair(arena, "kind", ir_string(arena, name)));
    IrRef host = tvm_optional_field(converter, target, "host", tvm_value);
    if (host)
        VEC_PUSH(arena, pairs, ir_pair(arena, "host", host));
    add_pairs(converter, target, "attrs", &pairs);
    return sorted(pairs);
}

// TileLang says things of buffers in maps from their pointers. Each entry is a list of two.
static IrList entries_by_variable(Converter *converter, TvmEntries entries) {
    Arena *arena = converter->arena;
    IrVec items = {0};
    VEC_EACH (entry, entries) {
        if (!tvm_is(entry->key_node, TVM_VAR))
            continue;
        IrRef key = tvm_value(converter, entry->key_node);
        VEC_PUSH(arena, items,
                 IR_MAKE(arena, .kind = IR_TUPLE,
                         .items = IR_LIST(arena, key, tvm_value(converter, entry->value))));
    }
    return ir_list_of(items);
}

static IrList container_items(Converter *converter, const TvmNode *node) {
    if (tvm_is(node, TVM_TARGET))
        return target_pairs(converter, node);
    IrVec items = {0};
    if (tvm_is(node, TVM_MAP)) {
        TvmEntries entries = tvm_entries(converter, node);
        VEC_EACH (entry, entries) {
            if (entry->key)
                VEC_PUSH(converter->arena, items,
                         ir_pair(converter->arena, entry->key, tvm_value(converter, entry->value)));
        }
        return items.count ? sorted(items) : entries_by_variable(converter, entries);
    }
    tvm_spend(converter, node, node->count);
    for (size_t i = 0; i < node->count; i++) {
        TvmNode *item = tvm_item(converter->graph, node, i);
        VEC_PUSH(converter->arena, items,
                 item ? tvm_value(converter, item) : ir_string(converter->arena, "None"));
    }
    return ir_list_of(items);
}

static IrRef convert_container(Converter *converter, TvmNode *node) {
    return IR_MAKE(converter->arena, .kind = IR_TUPLE, .items = container_items(converter, node));
}

static IrRef plain_int(Converter *converter, const TvmNode *node) {
    int64_t value = tvm_int(converter->graph, node, "value");
    IrType type = value == (int32_t)value ? IR_INT32 : IR_INT64;
    return ir_int(converter->arena, tvm_is(node, TVM_PLAIN_BOOL) ? IR_BOOL_TYPE : type, value);
}

IrRef tvm_value(Converter *converter, TvmNode *node) {
    Arena *arena = converter->arena;
    if (tvm_is_buffer(converter, node))
        return tvm_buffer(converter, node);
    if (node->key->class >= TVM_INT_IMM && node->key->class <= TVM_REDUCE)
        return tvm_expr(converter, node);
    switch (node->key->class) {
    case TVM_RANGE: return tvm_range(converter, node);
    case TVM_REGION: return tvm_region(converter, node);
    case TVM_ITER_VAR: return tvm_axis(converter, node);
    case TVM_REDUCER: return tvm_reducer(converter, node);
    case TVM_TARGET:
    case TVM_ARRAY:
    case TVM_MAP: return tvm_once(converter, node, convert_container);
    case TVM_TEXT: return ir_string(arena, tvm_text_of(converter, node));
    case TVM_PLAIN_INT:
    case TVM_PLAIN_BOOL: return plain_int(converter, node);
    case TVM_PLAIN_FLOAT:
        return ir_float(arena, IR_FLOAT64, tvm_double(converter->graph, node, "value"));
    default: return ir_string(arena, arena_format(arena, "<%.80s>", node->key->key));
    }
}
