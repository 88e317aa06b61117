// Constructors of buffers, of accesses to them, and of the statements that give them storage.
#include "analyzer/api/call.h"

#include "ir/query.h"

static void require_rank(Call *call, IrRef buffer, IrList list, const char *what) {
    if (list.count != buffer->buffer.shape.count)
        call_refuse(call, "%s has %zu dimensions, but there are %zu %s", ir_name(buffer),
                    buffer->buffer.shape.count, list.count, what);
}

// The IR counts offsets and their alignment in elements.
static void set_offset(Call *call, const TirBufferSpec *spec, IrNode *buffer) {
    IrRef offset = take_optional(call, spec->offset, WANT_INTEGER, "the offset");
    int64_t bits = (int64_t)ir_type_storage_bits(buffer->type) * buffer->type.lanes;
    int64_t unit = spec->offset_in_bytes ? bits / 8 : 1, factor = spec->offset_alignment, constant;
    if (spec->offset_in_bytes && bits % 8)
        call_refuse(call, "an offset in bytes needs elements of whole bytes");
    if (ir_as_int(offset, &constant) && (constant < 0 || constant % unit))
        call_refuse(call, "the offset must be a whole number of elements, and not negative");
    if (factor % unit && unit % factor)
        call_refuse(call, "the offset's alignment must suit the size of an element");
    if (ir_as_int(offset, &constant))
        offset = ir_int(call->arena, offset->type, constant / unit);
    else if (offset && unit > 1)
        offset = matched_binary(call, IR_OP_FLOORDIV, offset, ir_int(call->arena, IR_INT32, unit));
    buffer->buffer.elem_offset = offset;
    buffer->buffer.offset_factor = (int32_t)(factor / unit);
}

static IrRef storage_of(Call *call, const TirBufferSpec *spec, const IrNode *buffer) {
    IrRef data = take_optional(call, spec->data, IR_VAR, "the data");
    if (!data)
        return ir_pointer_var(call->arena, buffer->buffer.name, buffer->type,
                              spec->scope ? take_text(call, spec->scope, "the scope") : NULL);
    require_type(call, data, IR_HANDLE_TYPE, "the data");
    if (spec->scope)
        call_refuse(call, "a view has the scope of its storage, and no other");
    return data;
}

static IrRef make_buffer(Call *call) {
    const TirBufferSpec *spec = call->spec;
    if (!spec)
        call_refuse(call, "the spec is NULL");
    if (spec->data_alignment > INT32_MAX || spec->offset_alignment > INT32_MAX)
        call_refuse(call, "the alignment is too large");
    IrNode buffer = {.kind = IR_BUFFER, .type = take_type(call, spec->type)};
    buffer.buffer.name = take_text(call, spec->name, "the name");
    buffer.buffer.shape = take_list(call, spec->shape, WANT_INTEGER, "an extent");
    buffer.buffer.strides = take_list(call, spec->strides, WANT_INTEGER, "a stride");
    buffer.buffer.alignment = (int32_t)spec->data_alignment;
    buffer.buffer.data = storage_of(call, spec, &buffer);
    if (spec->strides.count)
        require_rank(call, &buffer, buffer.buffer.strides, "strides");
    IR_EACH (extent, buffer.buffer.shape) {
        if (extent->kind == IR_INT_IMM && extent->int_value < 0)
            call_refuse(call, "an extent is negative");
    }
    set_offset(call, spec, &buffer);
    return ir_make(call->arena, &buffer);
}

TirNode tir_buffer_from(TirContext *context, const TirBufferSpec *spec) {
    return MAKE(make_buffer, .spec = spec);
}

TirNode tir_buffer(TirContext *context, const char *name, const char *type, TirList shape) {
    const TirBufferSpec spec = {name, type, shape};
    return MAKE(make_buffer, .spec = &spec);
}

static IrRef take_buffer(Call *call) {
    return take(call, call->nodes[0], IR_BUFFER, "the buffer");
}

static IrRef make_data(Call *call) {
    return take_buffer(call)->buffer.data;
}

TirNode tir_buffer_data(TirContext *context, TirNode buffer) {
    return MAKE(make_data, .nodes = {buffer});
}

// Either may be NULL, which is nothing to add or to multiply by.
static IrRef combined(Call *call, IrOp op, IrRef a, IrRef b) {
    return a && b ? matched_binary(call, op, a, b) : a ? a : b;
}

static IrRef flat_position(Call *call, IrRef buffer, IrList indices) {
    IrList strides = buffer->buffer.strides;
    IrRef position = NULL;
    for (size_t i = 0; i < indices.count; i++) {
        IrRef term = indices.items[i];
        if (strides.count)
            term = matched_binary(call, IR_OP_MUL, term, strides.items[i]);
        else if (position)
            position = matched_binary(call, IR_OP_MUL, position, buffer->buffer.shape.items[i]);
        position = combined(call, IR_OP_ADD, position, term);
    }
    position = combined(call, IR_OP_ADD, position, buffer->buffer.elem_offset);
    return position ? position : ir_int(call->arena, IR_INT32, 0);
}

// From the start of the storage to the end of the buffer's last element.
static IrRef flat_extent(Call *call, IrRef buffer) {
    IrRef one = ir_int(call->arena, IR_INT32, 1), count = NULL;
    IrVec last = {0};
    IR_EACH (extent, buffer->buffer.shape) {
        if (extent->kind == IR_ANY)
            return extent;
        count = combined(call, IR_OP_MUL, count, extent);
        IrRef index = matched_binary(call, IR_OP_SUB, extent, one);
        VEC_PUSH(call->arena, last, index);
    }
    if (!buffer->buffer.strides.count)
        return combined(call, IR_OP_ADD, count ? count : one, buffer->buffer.elem_offset);
    return matched_binary(call, IR_OP_ADD, flat_position(call, buffer, ir_list_of(last)), one);
}

static IrRef flat_view(Call *call, IrRef buffer) {
    IrRef view = map_get(&call->context->flat_views, buffer);
    if (view)
        return view;
    IrRef extent = flat_extent(call, buffer);
    view = IR_MAKE(call->arena, .kind = IR_BUFFER, .type = buffer->type,
                   .buffer = {buffer->buffer.name, buffer->buffer.data,
                              ir_list(call->arena, &extent, 1),
                              .alignment = buffer->buffer.alignment});
    map_put(call->arena, &call->context->flat_views, buffer, view);
    return view;
}

static IrRef make_load(Call *call) {
    IrRef buffer = take_buffer(call);
    IrList indices = take_list(call, call->lists[0], WANT_EXPR, "an index");
    require_rank(call, buffer, indices, "indices");
    for (size_t i = 0; i < indices.count; i++) {
        IrType type = indices.items[i]->type;
        if (!ir_type_is_integer(type) || (ir_type_is_vector(type) && i + 1 < indices.count))
            call_refuse(call, "index %zu cannot be %s", i, ir_type_name(type).text);
        if ((unsigned)type.lanes * buffer->type.lanes > UINT16_MAX)
            call_refuse(call, "the access has too many lanes");
    }
    if (!call->numbers[0])
        return ir_load(call->arena, buffer, indices);
    IrRef position = flat_position(call, buffer, indices);
    return ir_load(call->arena, flat_view(call, buffer), ir_list(call->arena, &position, 1));
}

static IrRef make_store(Call *call) {
    IrRef target = make_load(call), value = take(call, call->nodes[1], WANT_EXPR, "the value");
    require_type(call, value, target->type, "the value");
    return ir_store(call->arena, target->access.buffer, target->access.indices, value);
}

TirNode tir_load(TirContext *context, TirNode buffer, TirList indices) {
    return MAKE(make_load, .nodes = {buffer}, .lists = {indices});
}

TirNode tir_store(TirContext *context, TirNode buffer, TirList indices, TirNode value) {
    return MAKE(make_store, .nodes = {buffer, value}, .lists = {indices});
}

TirNode tir_flat_load(TirContext *context, TirNode buffer, TirList indices) {
    return MAKE(make_load, .nodes = {buffer}, .lists = {indices}, .numbers = {true});
}

TirNode tir_flat_store(TirContext *context, TirNode buffer, TirList indices, TirNode value) {
    return MAKE(make_store, .nodes = {buffer, value}, .lists = {indices}, .numbers = {true});
}

TirNode tir_provide(TirContext *context, TirNode tensor, TirList indices, TirNode value) {
    return MAKE(make_store, .nodes = {tensor, value}, .lists = {indices});
}

static IrRef make_predicated(Call *call) {
    IrNode access = *take(call, call->nodes[0], WANT_ANY, "the access");
    if (access.kind != IR_LOAD && access.kind != IR_STORE)
        call_refuse(call, "the access must be a load or a store");
    access.access.predicate = take(call, call->nodes[1], WANT_EXPR, "the predicate");
    IrType type = ir_access_type(access.access.buffer, access.access.indices);
    require_type(call, access.access.predicate, ir_type_with_lanes_of(IR_BOOL_TYPE, type),
                 "the predicate");
    return ir_make(call->arena, &access);
}

TirNode tir_predicated(TirContext *context, TirNode access, TirNode predicate) {
    return MAKE(make_predicated, .nodes = {access, predicate});
}

static IrRef make_region(Call *call) {
    IrRef buffer = take_buffer(call);
    IrList ranges = take_list(call, call->lists[0], IR_RANGE, "a range");
    require_rank(call, buffer, ranges, "ranges");
    return IR_MAKE(call->arena, .kind = IR_REGION, .region = {buffer, ranges});
}

TirNode tir_region(TirContext *context, TirNode buffer, TirList ranges) {
    return MAKE(make_region, .nodes = {buffer}, .lists = {ranges});
}

static IrRef make_realize(Call *call) {
    IrRef region = make_region(call);
    IrRef condition = take_optional(call, call->nodes[1], WANT_CONDITION, "the condition");
    IrRef body = take(call, call->nodes[2], WANT_STMT, "the body");
    if (map_get(&call->context->flat_views, region->region.buffer))
        call_refuse(call, "a tensor with flat accesses cannot be realized: allocate it");
    return ir_realize(call->arena, region->region.buffer, region->region.ranges, condition, body);
}

TirNode tir_realize(TirContext *context, TirNode tensor, TirList bounds, TirNode condition,
                    TirNode body) {
    return MAKE(make_realize, .nodes = {tensor, condition, body}, .lists = {bounds});
}

static IrRef make_producer_consumer(Call *call) {
    take_buffer(call);
    return take(call, call->nodes[1], WANT_STMT, "the body");
}

TirNode tir_producer_consumer(TirContext *context, TirNode tensor, bool is_producer, TirNode body) {
    return MAKE(make_producer_consumer, .nodes = {tensor, body}, .numbers = {is_producer});
}

static IrRef make_allocate(Call *call) {
    IrRef buffer = take_buffer(call);
    IrRef condition = take_optional(call, call->nodes[1], WANT_CONDITION, "the condition");
    return IR_MAKE(call->arena, .kind = IR_ALLOC, .alloc = {buffer, condition});
}

TirNode tir_allocate(TirContext *context, TirNode buffer, TirNode condition) {
    return MAKE(make_allocate, .nodes = {buffer, condition});
}

static IrRef make_constant(Call *call) {
    IrRef buffer = take_buffer(call);
    int kind = ir_type_is_float(buffer->type) ? IR_FLOAT_IMM : IR_INT_IMM;
    IrList values = take_list(call, call->lists[0], kind, "a value");
    double count = buffer->type.lanes;
    IR_EACH (extent, buffer->buffer.shape)
        count *= extent->kind == IR_INT_IMM ? (double)extent->int_value : 0;
    if (count != (double)values.count || !values.count)
        call_refuse(call, "%s needs a constant shape, and a value for each element",
                    ir_name(buffer));
    IR_EACH (value, values)
        require_type(call, value, ir_type_element(buffer->type), "a value");
    return IR_MAKE(call->arena, .kind = IR_ALLOC, .alloc = {buffer, .contents = values});
}

TirNode tir_constant(TirContext *context, TirNode buffer, TirList values) {
    return MAKE(make_constant, .nodes = {buffer}, .lists = {values});
}

static IrRef make_declare(Call *call) {
    return IR_MAKE(call->arena, .kind = IR_DECL, .alloc.buffer = take_buffer(call));
}

TirNode tir_declare(TirContext *context, TirNode buffer) {
    return MAKE(make_declare, .nodes = {buffer});
}

static IrRef make_match(Call *call) {
    IrRef buffer = take_buffer(call), source = take(call, call->nodes[1], IR_REGION, "the region");
    require_type(call, buffer, source->region.buffer->type, "the buffer");
    if (buffer->buffer.shape.count > source->region.ranges.count)
        call_refuse(call, "%s has more dimensions than the region", ir_name(buffer));
    return IR_MAKE(call->arena, .kind = IR_MATCH, .match = {buffer, source});
}

TirNode tir_match(TirContext *context, TirNode buffer, TirNode region) {
    return MAKE(make_match, .nodes = {buffer, region});
}

static IrRef make_free(Call *call) {
    return IR_MAKE(call->arena, .kind = IR_FREE, .operand = make_data(call));
}

TirNode tir_free(TirContext *context, TirNode buffer) {
    return MAKE(make_free, .nodes = {buffer});
}
