// Whether a buffer's strides and offset say where its elements lie.
#include "ir/read/tvm/convert.h"

#include "ir/equal.h"

#include <string.h>

enum { BUFFER_BROADCASTS = 2, MOST_FACTORS = 32 };

typedef struct {
    uint64_t constant;
    IrRef factors[MOST_FACTORS];
    size_t count, steps;
} Product;

// False if the product is too long to follow.
static bool multiply(Product *product, IrRef factor) {
    int64_t value = 0;
    if (++product->steps > (size_t)4 * MOST_FACTORS || product->count == MOST_FACTORS)
        return false;
    if (ir_as_int(factor, &value))
        return !__builtin_mul_overflow(product->constant, value, &product->constant);
    if (factor->kind == IR_BINARY && factor->binary.op == IR_OP_MUL)
        return multiply(product, factor->binary.a) && multiply(product, factor->binary.b);
    if (factor->kind == IR_CAST && ir_type_is_integer(factor->operand->type) &&
        factor->type.bits > factor->operand->type.bits)
        return multiply(product, factor->operand);
    product->factors[product->count++] = factor;
    return true;
}

static bool product_equals(Arena *scratch, const Product *product, IrRef value) {
    Product other = {.constant = 1};
    if (!multiply(&other, value) || other.constant != product->constant ||
        other.count != product->count)
        return false;
    for (size_t i = 0; i < product->count; i++) {
        size_t j = 0;
        while (j < other.count && !ir_equal(scratch, product->factors[i], other.factors[j]))
            j++;
        if (j == other.count)
            return false;
        other.factors[j] = other.factors[--other.count];
    }
    return true;
}

static bool is_empty(const Converter *converter, const TvmNode *node, const char *name) {
    const TvmNode *container = tvm_optional(converter->graph, node, name);
    return !container || !container->count;
}

// A tile layout splits the row-major position over its shards. It changes nothing if they all lie
// in memory, each with the product of the later extents as its stride.
static bool is_row_major(Converter *converter, const TvmNode *layout) {
    const TvmGraph *graph = converter->graph;
    if (!tvm_is(layout, TVM_TILE_LAYOUT) || !is_empty(converter, layout, "replica") ||
        !is_empty(converter, layout, "offset"))
        return false;
    const TvmNode *shards = tvm_child_of(graph, layout, "shard", TVM_ARRAY);
    Product later = {.constant = 1};
    for (size_t i = shards->count; i-- > 0;) {
        const TvmNode *shard = tvm_item(graph, shards, i);
        if (!shard || strcmp(tvm_text(converter, shard, "axis"), "m") != 0)
            return false;
        IrRef extent = tvm_field(converter, shard, "extent", tvm_expr);
        IrRef stride = tvm_field(converter, shard, "stride", tvm_expr);
        if (!ir_is_int(extent, 1) && !product_equals(converter->scratch, &later, stride))
            return false;
        if (!multiply(&later, extent))
            return false;
    }
    return true;
}

static IrRef tuple(Converter *converter, IrList items) {
    return IR_MAKE(converter->arena, .kind = IR_TUPLE, .items = items);
}

static IrRef iterator_of(Converter *converter, TvmNode *node) {
    IrRef extent = tvm_field(converter, node, "extent", tvm_expr);
    IrRef stride = tvm_field(converter, node, "stride", tvm_expr);
    IrRef axis = ir_string(converter->arena, tvm_text(converter, node, "axis"));
    return tuple(converter, IR_LIST(converter->arena, extent, stride, axis));
}

// The places that the shards on one axis cover from 0 on, up to their first gap.
static int64_t dense_span(IrList iterators, const char *axis) {
    int64_t span = 1;
    for (size_t round = 0; round < iterators.count; round++) {
        IR_EACH (iterator, iterators) {
            const IrRef *fields = iterator->items.items;
            int64_t extent = 0;
            if (strcmp(fields[2]->string, axis) == 0 && ir_is_int(fields[1], span) &&
                ir_as_int(fields[0], &extent) && extent > 0 && extent <= INT32_MAX / span)
                span *= extent;
        }
    }
    return span;
}

// Whether Trainium's partitions and free axis give each cell a place of its own, and leave none
// over. Only a view could then tell the order from row-major.
static bool fills_partitions(Converter *converter, const TvmNode *layout, IrList shape) {
    enum { PARTITIONS = 128 };
    if (!tvm_is(layout, TVM_TILE_LAYOUT) || !is_empty(converter, layout, "replica") ||
        !is_empty(converter, layout, "offset"))
        return false;
    IrList iterators = tvm_list(converter, layout, "shard", iterator_of);
    Product cells = {.constant = 1}, digits = {.constant = 1};
    bool is_known = true;
    IR_EACH (extent, shape)
        is_known = is_known && multiply(&cells, extent);
    IR_EACH (iterator, iterators)
        is_known = is_known && multiply(&digits, iterator->items.items[0]);
    if (!is_known || cells.count || digits.count || cells.constant != digits.constant)
        return false;
    int64_t partitions = dense_span(iterators, "P");
    return partitions <= PARTITIONS &&
           (uint64_t)(partitions * dense_span(iterators, "F")) == cells.constant;
}

static bool is_in_trainium(const IrNode *buffer) {
    const char *scope = buffer->buffer.data->var.scope;
    return scope && strncmp(scope, "trn.", strlen("trn.")) == 0;
}

static IrLayout layout_of(Converter *converter, const TvmNode *node, const IrNode *buffer) {
    const TvmNode *layout = tvm_optional(converter->graph, node, "layout");
    bool is_plain =
        !layout || is_row_major(converter, layout) ||
        (is_in_trainium(buffer) && fills_partitions(converter, layout, buffer->buffer.shape));
    // With both a layout and strides, TVM's two pipelines each follow another one.
    if (!is_plain || (layout && buffer->buffer.strides.count) ||
        !is_empty(converter, node, "allocated_addr") ||
        (tvm_find(node, "buffer_type") &&
         tvm_int(converter->graph, node, "buffer_type") == BUFFER_BROADCASTS))
        return IR_LAYOUT_UNMODELLED;
    // The field marks v0.9 to v0.25. Buffers are flattened only after blocks are gone.
    bool may_be_flattened = tvm_find(node, "axis_separators") && buffer->buffer.shape.count == 1 &&
                            !tvm_is(converter->body, TVM_BLOCK_REALIZE) && !converter->binds_views;
    return may_be_flattened && buffer->buffer.elem_offset ? IR_LAYOUT_OFFSET_AMBIGUOUS
                                                          : IR_LAYOUT_STRIDED;
}

static void add_part(Converter *converter, IrVec *parts, const char *key, IrList items) {
    if (items.count)
        VEC_PUSH(converter->arena, *parts, ir_pair(converter->arena, key, tuple(converter, items)));
}

// NULL for a kind of layout that is not known.
static IrRef arrangement_of(Converter *converter, const TvmNode *layout) {
    static const char *const fields[] = {"per_element", "swizzle_len", "atom_len", "swizzle_inner"};
    const TvmGraph *graph = converter->graph;
    Arena *arena = converter->arena;
    IrVec parts = {0}, offsets = {0}, swizzle = {0};
    bool is_swizzled = tvm_is(layout, TVM_COMPOSE_LAYOUT) && tvm_find(layout, fields[0]);
    for (size_t i = 0; is_swizzled && i < COUNT_OF(fields); i++)
        VEC_PUSH(arena, swizzle, ir_int(arena, IR_INT64, tvm_int(graph, layout, fields[i])));
    const TvmNode *tile = is_swizzled ? tvm_child(graph, layout, "tile_layout") : layout;
    if (!tvm_is(tile, TVM_TILE_LAYOUT))
        return NULL;
    TvmEntries entries = tvm_entries(converter, tvm_child_of(graph, tile, "offset", TVM_MAP));
    VEC_EACH (entry, entries) {
        const char *axis = entry->key ? entry->key : tvm_text_of(converter, entry->key_node);
        VEC_PUSH(arena, offsets, ir_pair(arena, axis, tvm_expr(converter, entry->value)));
    }
    add_part(converter, &parts, "shard", tvm_list(converter, tile, "shard", iterator_of));
    add_part(converter, &parts, "replica", tvm_list(converter, tile, "replica", iterator_of));
    add_part(converter, &parts, "offset", ir_list_of(offsets));
    add_part(converter, &parts, "swizzle", ir_list_of(swizzle));
    return tuple(converter, ir_list_of(parts));
}

void tvm_lay_out(Converter *converter, const TvmNode *node, bool is_view, IrNode *buffer) {
    const TvmNode *layout = tvm_optional(converter->graph, node, "layout");
    bool may_alias =
        is_in_trainium(buffer) && (is_view || !is_empty(converter, node, "allocated_addr"));
    buffer->buffer.layout = may_alias ? IR_LAYOUT_UNMODELLED : layout_of(converter, node, buffer);
    if (layout && !may_alias && buffer->buffer.layout == IR_LAYOUT_UNMODELLED)
        buffer->buffer.arrangement = arrangement_of(converter, layout);
}
