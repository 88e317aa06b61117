// The methods of buffers and expressions.
#include "ir/read/script/builtin.h"

#include <string.h>

static IrRef self_buffer(ScriptCall *call) {
    return script_buffer(call->t, script_node(call->self));
}

// A scalar index is where a vector of `type` starts.
static IrList vector_indices(ScriptCall *call, IrType type) {
    Translator *t = call->t;
    IrRef buffer = self_buffer(call);
    IrList indices = script_exprs(t, script_arg(call, 0, "begin"));
    unsigned factor = buffer->type.lanes ? type.lanes / buffer->type.lanes : 1;
    if (!indices.count || factor < 2 || ir_type_is_vector(indices.items[indices.count - 1]->type))
        return indices;
    IrRef *last = (IrRef *)&indices.items[indices.count - 1];
    *last = ir_ramp(t->arena, *last, script_constant(t, (*last)->type, 1), factor);
    return indices;
}

static ScriptValue vload(ScriptCall *call) {
    IrRef buffer = self_buffer(call);
    IrList indices = vector_indices(call, script_type_arg(call, 1, "dtype", buffer->type));
    return script_node(
        IR_MAKE(call->t->arena, .kind = IR_LOAD, .type = ir_access_type(buffer, indices),
                .access = {buffer, indices, script_optional_arg(call, 2, "predicate")}));
}

static ScriptValue vstore(ScriptCall *call) {
    IrRef value = script_expr_arg(call, 1, "value");
    return script_node(script_store(call->t, self_buffer(call), vector_indices(call, value->type),
                                    value, script_optional_arg(call, 2, "predicate")));
}

// The elements from the buffer's first to the end of its storage.
static IrRef span_of(Translator *t, IrRef buffer) {
    IrList shape = buffer->buffer.shape, strides = buffer->buffer.strides;
    if (shape.count && strides.count == shape.count)
        return script_operate(t, IR_OP_MUL, strides.items[0], shape.items[0]);
    IrRef size = script_constant(t, IR_INT32, 1);
    IR_EACH (extent, shape)
        size = script_operate(t, IR_OP_MUL, size, extent);
    return size;
}

static ScriptValue access_ptr(ScriptCall *call) {
    Translator *t = call->t;
    IrRef buffer = self_buffer(call), lanes = script_optional_arg(call, 2, "content_lanes");
    ScriptValue mask = script_arg(call, 0, "access_mask");
    if (mask.kind == VALUE_STRING)
        mask = script_int((strchr(mask.text, 'r') ? 1 : 0) | (strchr(mask.text, 'w') ? 2 : 0));
    script_arg(call, 1, "ptr_type");
    if (lanes && !ir_is_int(lanes, 1))
        script_give_up(t, "an access_ptr with content_lanes");
    IrRef offset = script_optional_arg(call, 3, "offset");
    IrRef extent = script_optional_arg(call, 4, "extent");
    offset = offset ? offset : script_constant(t, IR_INT32, 0);
    extent = extent ? extent : script_operate(t, IR_OP_SUB, span_of(t, buffer), offset);
    if (buffer->buffer.elem_offset)
        offset = script_operate(t, IR_OP_ADD, buffer->buffer.elem_offset, offset);
    IrRef type = ir_call(t->arena, IR_OP_TYPE_ANNOTATION, buffer->type, (IrList){0});
    return script_node(ir_call(
        t->arena, IR_OP_ACCESS_PTR, IR_HANDLE_TYPE,
        IR_LIST(t->arena, type, buffer->buffer.data, offset, extent, script_expr(t, mask))));
}

static ScriptValue ptr_to(ScriptCall *call) {
    Translator *t = call->t;
    IrRef load =
        ir_load(t->arena, self_buffer(call), script_exprs(t, script_arg(call, 0, "indices")));
    return script_node(ir_call(t->arena, IR_OP_ADDRESS_OF, IR_HANDLE_TYPE,
                               IR_LIST(t->arena, script_placed(t, load))));
}

static ScriptValue scope(ScriptCall *call) {
    const char *name = self_buffer(call)->buffer.data->var.scope;
    return (ScriptValue){VALUE_STRING, name ? name : "global"};
}

static ScriptValue astype(ScriptCall *call) {
    Translator *t = call->t;
    return script_node(script_cast(t, script_type(t, script_arg(call, 0, "dtype")),
                                   script_expr(t, script_node(call->self))));
}

const Builtin script_methods[] = {
    {"vload", vload},
    {"vstore", vstore},
    {"access_ptr", access_ptr},
    {"ptr_to", ptr_to},
    {"scope", scope},
    {"astype", astype},
    {0},
};
