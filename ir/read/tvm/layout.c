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

static IrLayout layout_of(Converter *converter, const TvmNode *node, const IrNode *buffer) {
    const TvmNode *layout = tvm_optional(converter->graph, node, "layout");
    // With both a layout and strides, TVM's two pipelines each follow another one.
    if ((layout && (buffer->buffer.strides.count || !is_row_major(converter, layout))) ||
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

static IrRef tuple(Converter *converter, IrList items) {
    return IR_MAKE(converter->arena, .kind = IR_TUPLE, .items = items);
}

static IrRef iterator_of(Converter *converter, TvmNode *node) {
    IrRef extent = tvm_field(converter, node, "extent", tvm_expr);
    IrRef stride = tvm_field(converter, node, "stride", tvm_expr);
    IrRef axis = ir_string(converter->arena, tvm_text(converter, node, "axis"));
    return tuple(converter, IR_LIST(converter->arena, extent, stride, axis));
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

void tvm_lay_out(Converter *converter, const TvmNode *node, IrNode *buffer) {
    const TvmNode *layout = tvm_optional(converter->graph, node, "layout");
    buffer->buffer.layout = layout_of(converter, node, buffer);
    if (layout && buffer->buffer.layout == IR_LAYOUT_UNMODELLED)
        buffer->buffer.arrangement = arrangement_of(converter, layout);
}
