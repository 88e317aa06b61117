// Subscripts of buffers: loads, stores, vectors and regions.
#include "ir/read/script/translate.h"

IrType script_index_type(IrRef buffer) {
    return buffer->buffer.shape.count ? buffer->buffer.shape.items[0]->type : IR_INT32;
}

static bool is_vscale(IrRef node) {
    return ir_is_call(node, IR_OP_VSCALE);
}

IrType script_with_lanes(Translator *t, IrType type, IrRef lanes) {
    bool scalable = lanes->kind == IR_BINARY && lanes->binary.op == IR_OP_MUL &&
                    (is_vscale(lanes->binary.a) || is_vscale(lanes->binary.b));
    if (scalable)
        lanes = is_vscale(lanes->binary.a) ? lanes->binary.b : lanes->binary.a;
    int64_t count = 0;
    if (!ir_as_int(lanes, &count) || count < 1 || count > UINT16_MAX)
        script_give_up(t, "a number of lanes that is not a small positive constant");
    type.lanes = (uint16_t)count;
    type.scalable = scalable;
    return type;
}

IrRef script_ramp(Translator *t, IrRef base, IrRef stride, IrRef lanes) {
    if (!ir_type_is_vector(base->type) && !ir_type_is_vector(stride->type))
        stride = script_cast(t, base->type, stride);
    return script_placed(t, IR_MAKE(t->arena, .kind = IR_RAMP, .ramp = {base, stride},
                                    .type = script_with_lanes(t, base->type, lanes)));
}

static IrRef point_range(Translator *t, IrRef index) {
    if (index->kind != IR_RAMP || index->type.scalable)
        return ir_range(t->arena, index, script_constant(t, ir_type_element(index->type), 1));
    IrRef lanes = script_constant(t, index->ramp.base->type, index->type.lanes);
    return ir_range(t->arena, index->ramp.base,
                    script_operate(t, IR_OP_MUL, index->ramp.stride, lanes));
}

static IrRef slice_range(Translator *t, IrRef buffer, size_t dimension, ScriptValue slice) {
    const ScriptValue *parts = slice.items.items;
    if (parts[1].kind == VALUE_NONE && dimension >= buffer->buffer.shape.count)
        script_give_up(t, "a slice of a dimension that %s does not have", buffer->buffer.name);
    IrRef start = script_expr(t, parts[0].kind == VALUE_NONE ? script_int(0) : parts[0]);
    IrRef stop = parts[1].kind == VALUE_NONE ? buffer->buffer.shape.items[dimension]
                                             : script_expr(t, parts[1]);
    return ir_range(t->arena, start, script_extent(t, start, stop));
}

static IrRef range_index(Translator *t, IrRef range, IrRef step) {
    IrRef one = script_constant(t, IR_INT32, 1), lanes = range->range.extent;
    if (step) {
        lanes = script_operate(t, IR_OP_ADD, lanes, script_operate(t, IR_OP_SUB, step, one));
        lanes = script_operate(t, IR_OP_FLOORDIV, lanes, step);
    }
    return ir_is_int(lanes, 1) ? range->range.min
                               : script_ramp(t, range->range.min, step ? step : one, lanes);
}

IrList script_indices(Translator *t, IrRef buffer, ScriptValue index) {
    ScriptValues parts = script_items(&index);
    IrRef *indices = ARENA_ARRAY(t->arena, IrRef, parts.count);
    for (size_t i = 0; i < parts.count; i++) {
        ScriptValue part = parts.items[i];
        if (part.kind != VALUE_SLICE) {
            indices[i] = script_expr(t, part);
            continue;
        }
        ScriptValue step = part.items.items[2];
        indices[i] = range_index(t, slice_range(t, buffer, i, part),
                                 step.kind == VALUE_NONE ? NULL : script_expr(t, step));
    }
    return (IrList){indices, parts.count};
}

static IrRef make_region(Translator *t, IrRef buffer, IrVec ranges) {
    return script_placed(
        t, IR_MAKE(t->arena, .kind = IR_REGION, .region = {buffer, ir_list_of(ranges)}));
}

static bool is_region(ScriptValues parts) {
    bool sliced = false;
    VEC_EACH (part, parts) {
        if (part->kind == VALUE_SLICE && part->items.items[2].kind != VALUE_NONE)
            return false;
        sliced |= part->kind == VALUE_SLICE;
    }
    return sliced;
}

ScriptValue script_subscript(Translator *t, IrRef buffer, ScriptValue index) {
    ScriptValues parts = script_items(&index);
    bool is_partial = t->dialect == DIALECT_TIRX && parts.count < buffer->buffer.shape.count;
    if (!is_region(parts) && !is_partial)
        return script_node(ir_load(t->arena, buffer, script_indices(t, buffer, index)));
    IrVec ranges = {0};
    for (size_t i = 0; i < parts.count; i++) {
        IrRef range = parts.items[i].kind == VALUE_SLICE
                          ? slice_range(t, buffer, i, parts.items[i])
                          : point_range(t, script_expr(t, parts.items[i]));
        VEC_PUSH(t->arena, ranges, range);
    }
    return script_node(make_region(t, buffer, ranges));
}

// Where a value is wanted, a slice is a vector.
IrRef script_region_load(Translator *t, IrRef region) {
    IrVec indices = {0};
    IR_EACH (range, region->region.ranges) {
        IrRef index = range_index(t, range, NULL);
        VEC_PUSH(t->arena, indices, index);
    }
    IrNode load = *ir_load(t->arena, region->region.buffer, ir_list_of(indices));
    load.span = region->span;
    return ir_make(t->arena, &load);
}

IrRef script_region(Translator *t, ScriptValue value) {
    IrVec ranges = {0};
    IrRef buffer = NULL;
    if (script_is(value, IR_BUFFER) && t->dialect == DIALECT_TIRX) {
        buffer = value.node;
    } else if (script_is(value, IR_REGION)) {
        buffer = value.node->region.buffer;
        IR_EACH (range, value.node->region.ranges)
            VEC_PUSH(t->arena, ranges, range);
    } else if (script_is(value, IR_LOAD)) {
        buffer = value.node->access.buffer;
        IR_EACH (index, value.node->access.indices)
            VEC_PUSH(t->arena, ranges, point_range(t, index));
    } else {
        script_reject(t, value, "a region of a buffer");
    }
    // In tirx, the dimensions that a subscript leaves out are taken whole.
    while (t->dialect == DIALECT_TIRX && ranges.count < buffer->buffer.shape.count) {
        IrRef extent = buffer->buffer.shape.items[ranges.count];
        VEC_PUSH(t->arena, ranges, ir_range(t->arena, script_constant(t, extent->type, 0), extent));
    }
    return script_placed(t, IR_MAKE(t->arena, .kind = IR_REGION,
                                    .span = buffer == value.node ? NULL : value.node->span,
                                    .region = {buffer, ir_list_of(ranges)}));
}

// The value is cast to the buffer's type, but never to another number of lanes.
IrRef script_store(Translator *t, IrRef buffer, IrList indices, IrRef value, IrRef predicate) {
    IrType type = ir_access_type(buffer, indices);
    if (type.lanes == value->type.lanes && type.scalable == value->type.scalable)
        value = script_cast(t, type, value);
    return script_placed(
        t, IR_MAKE(t->arena, .kind = IR_STORE, .access = {buffer, indices, predicate, value}));
}

IrRef script_load_scalar(Translator *t, IrRef buffer) {
    return script_placed(
        t, ir_load(t->arena, buffer, IR_LIST(t->arena, script_constant(t, IR_INT32, 0))));
}
