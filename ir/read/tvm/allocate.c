// Allocations, with the contents of constant ones.
#include "ir/read/tvm/convert.h"

#include "ir/scalar.h"

#include <string.h>

// Weights are not worth a node each.
enum { MOST_CONSTANTS = 1 << 16 };

static uint64_t little_endian(const unsigned char *bytes, size_t count) {
    uint64_t value = 0;
    while (count--)
        value = value << 8 | bytes[count];
    return value;
}

static IrRef scalar_from_bits(Arena *arena, IrType type, uint64_t bits) {
    IrScalar value = ir_scalar_decode(type, bits);
    return ir_type_is_float(type) ? ir_float(arena, type, value.f) : ir_int(arena, type, value.i);
}

// A tensor's blob is a header, its shape, the size of its data, and the data.
static IrList contents_of(Converter *converter, const TvmNode *tensor, IrType type) {
    enum { RANK_AT = 24, SHAPE_AT = 32, WORD = 8 };
    size_t width = ir_type_storage_bits(type) / 8, size = 0;
    if (type.code == IR_CUSTOM || type.code == IR_HANDLE || !width ||
        ir_type_storage_bits(type) % 8 || !tensor)
        return (IrList){0};
    const char *text = tvm_inline_text(converter->graph, tensor, "value");
    tvm_spend(converter, tensor, strlen(text) / width / 16);
    const unsigned char *blob = tvm_base64(converter->scratch, text, &size);
    size_t data_at =
        size < SHAPE_AT ? SIZE_MAX : SHAPE_AT + WORD * (little_endian(blob + RANK_AT, 4) + 1);
    if (data_at > size || little_endian(blob + data_at - WORD, WORD) != size - data_at)
        tvm_fail(converter->graph, tensor, "its data is truncated");
    size_t count = (size - data_at) / width;
    if (count > MOST_CONSTANTS)
        return (IrList){0};
    IrRef *items = ARENA_ARRAY(converter->arena, IrRef, count);
    for (size_t i = 0; i < count; i++)
        items[i] = scalar_from_bits(converter->arena, ir_type_element(type),
                                    little_endian(blob + data_at + i * width, width));
    return (IrList){items, count};
}

static IrRef allocated_buffer(Converter *converter, const TvmNode *node) {
    if (tvm_is(node, TVM_ALLOC_BUFFER))
        return tvm_field(converter, node, "buffer", tvm_buffer);
    IrList shape = tvm_list(converter, node, "extents", tvm_expr);
    IrRef data = tvm_field(converter, node, "buffer_var", tvm_var);
    return TVM_MAKE(converter, node, .kind = IR_BUFFER, .type = tvm_dtype(converter, node),
                    .buffer = {.name = data->var.name, .data = data, .shape = shape});
}

IrList tvm_allocate(Converter *converter, TvmNode *node) {
    Arena *arena = converter->arena;
    IrNode fields = {.kind = IR_ALLOC};
    fields.alloc.condition = tvm_condition(converter, node, "condition");
    IrRef buffer = fields.alloc.buffer = allocated_buffer(converter, node);
    fields.alloc.annotations = tvm_pairs(converter, node, "annotations");
    bool is_constant = strcmp(tvm_unprefixed(node->key->key), "AllocateConst") == 0;
    if (is_constant)
        fields.alloc.contents =
            contents_of(converter, tvm_optional(converter->graph, node, "data"), buffer->type);
    IrRef alloc = tvm_make(converter, node, &fields);
    if (!is_constant || fields.alloc.contents.count)
        return IR_LIST(arena, alloc);
    return IR_LIST(
        arena, alloc,
        TVM_MAKE(converter, node, .kind = IR_UNKNOWN_STMT,
                 .unknown = {"a constant whose contents are not read", IR_LIST(arena, buffer)}));
}
