// TVMScript's functions that make buffers.
#include "ir/read/script/builtin.h"

#include <string.h>

// The variant of the functions with which flattening is printed.
enum { VIEW = 1 };

static IrList shape_of(Translator *t, ScriptValue shape) {
    ScriptValues sizes = script_items(&shape);
    IrRef *items = ARENA_ARRAY(t->arena, IrRef, sizes.count);
    for (size_t i = 0; i < sizes.count; i++) {
        ScriptValue size = sizes.items[i];
        items[i] =
            size.kind == VALUE_STRING ? script_shape_size(t, size.text) : script_expr(t, size);
    }
    return (IrList){items, sizes.count};
}

// A stride that is written as a string is a new variable.
static IrList strides_of(Translator *t, ScriptValue strides, IrType type) {
    if (strides.kind == VALUE_NONE)
        return (IrList){0};
    if (strides.kind != VALUE_LIST)
        script_reject(t, strides, "a list of strides");
    IrVec items = {0};
    VEC_EACH (stride, strides.items) {
        IrRef node = stride->kind == VALUE_STRING ? ir_var(t->arena, script_text(t, *stride), type)
                                                  : script_expr(t, *stride);
        VEC_PUSH(t->arena, items, node);
    }
    return ir_list_of(items);
}

static int32_t small_arg(ScriptCall *call, size_t position, const char *name) {
    IrRef node = script_optional_arg(call, position, name);
    int64_t value = 0;
    if (node && (!ir_as_int(node, &value) || value > INT32_MAX))
        script_give_up(call->t, "the argument %s of %s", name, call->name);
    return value > 0 ? (int32_t)value : 0;
}

static const char *scope_arg(ScriptCall *call, size_t position, const char *otherwise) {
    ScriptValue scope = script_arg(call, position, "scope");
    return scope.kind == VALUE_NONE ? otherwise : script_text(call->t, scope);
}

// A pointer that is computed gets a variable, since storage is known by its variable.
static IrRef data_var(Translator *t, IrRef pointer, IrType pointee, const char *scope) {
    if (pointer && pointer->kind == IR_VAR)
        return pointer;
    IrRef var = script_placed(t, ir_pointer_var(t->arena, "", pointee, scope));
    if (pointer)
        script_emit(t, ir_bind(t->arena, var, pointer));
    return var;
}

static IrRef offset_of(ScriptCall *call, size_t position, const IrNode *buffer) {
    Translator *t = call->t;
    IrRef offset = script_optional_arg(call, position, "elem_offset");
    IrRef bytes = script_optional_arg(call, BY_NAME, "byte_offset");
    if (bytes) {
        IrRef bits = script_operate(t, IR_OP_MUL, bytes, script_constant(t, IR_INT32, 8));
        IrRef width = script_constant(t, IR_INT32, ir_type_storage_bits(buffer->type));
        offset = script_operate(t, IR_OP_FLOORDIV, bits, width);
    }
    if (!offset && buffer->buffer.offset_factor)
        return script_placed(t, ir_var(t->arena, "elem_offset", script_index_type(buffer)));
    return ir_is_int(offset, 0) ? NULL : offset;
}

static ScriptPlacement placement_of(ScriptCall *call) {
    ScriptValue layout = script_arg(call, BY_NAME, "layout");
    ScriptValue kind = script_arg(call, BY_NAME, "buffer_type");
    ScriptValue stated = script_arg(call, BY_NAME, "allocated_addr");
    IrList address = stated.kind == VALUE_NONE ? (IrList){0} : script_exprs(call->t, stated);
    script_arg(call, BY_NAME, "axis_separators");
    bool is_known = layout.kind == VALUE_NONE || layout.kind == VALUE_LAYOUT ||
                    script_same(layout, script_string("default")) == TRUTH_YES;
    return (ScriptPlacement){
        layout.kind == VALUE_LAYOUT ? layout.layout : NULL, address.count ? address.items[0] : NULL,
        !is_known || address.count > 1 || script_same(kind, script_string("auto")) != TRUTH_NO,
        layout.kind == VALUE_NONE && script_has_keyword(call, "layout")};
}

static bool may_be_flattened(const ScriptCall *call, const IrNode *buffer) {
    return call->variant == VIEW && !call->t->in_signature && call->t->dialect == DIALECT_TIR &&
           buffer->buffer.shape.count == 1 && !buffer->buffer.strides.count &&
           buffer->buffer.elem_offset;
}

IrRef script_address_var(Translator *t, IrRef address, IrType pointee) {
    IrRef pointer =
        ir_call(t->arena, IR_OP_REINTERPRET, IR_HANDLE_TYPE, IR_LIST(t->arena, address));
    return data_var(t, script_placed(t, pointer), pointee, "tmem");
}

static bool lies_in_tensor_memory(ScriptCall *call) {
    return strcmp(call->name, "decl_buffer") == 0 && script_has_keyword(call, "allocated_addr") &&
           strcmp(scope_arg(call, BY_NAME, ""), "tmem") == 0;
}

// LowerTIRx moves a view's layout into its indices, and leaves it the extent of its shape.
static bool has_lost_layout(const Translator *t, const IrNode *view, ScriptPlacement placement) {
    return placement.is_none && t->kernel && !t->kernel->is_s_tir && !t->has_device_entry &&
           view->buffer.shape.count == 1 && ir_scope(view) != IR_SCOPE_GLOBAL;
}

// All these functions take the same arguments, from position `first` on.
static IrRef make_buffer(ScriptCall *call, size_t first, IrList shape, const char *scope) {
    Translator *t = call->t;
    IrNode node = {.kind = IR_BUFFER, .span = script_span(t), .buffer = {"", .shape = shape}};
    // Later releases put other arguments in between, so only names can be trusted from there on.
    if (call->args.count > first + (t->dialect == DIALECT_TIR ? 8 : 5))
        script_give_up(t, "a call of %s with so many unnamed arguments", call->name);
    node.type = script_type_arg(call, first + 1, "dtype", IR_FLOAT32);
    node.buffer.strides =
        strides_of(t, script_arg(call, first + 3, "strides"), script_index_type(&node));
    node.buffer.alignment = small_arg(call, first + 6, "align");
    node.buffer.offset_factor = small_arg(call, first + 7, "offset_factor");
    node.buffer.elem_offset = offset_of(call, first + 4, &node);
    node.buffer.layout =
        may_be_flattened(call, &node) ? IR_LAYOUT_OFFSET_AMBIGUOUS : IR_LAYOUT_STRIDED;
    ScriptPlacement placement = placement_of(call);
    IrRef data = script_optional_arg(call, first + 2, "data");
    node.buffer.data = placement.address && lies_in_tensor_memory(call)
                           ? script_address_var(t, placement.address, node.type)
                           : data_var(t, data, node.type, scope_arg(call, first + 5, scope));
    if (data && has_lost_layout(t, &node, placement))
        node.buffer.shape = IR_LIST(t->arena, IR_MAKE(t->arena, .kind = IR_ANY, .type = IR_INT32));
    return script_lay_out(t, &node, placement, data);
}

static IrRef plain_buffer(ScriptCall *call, const char *scope) {
    return make_buffer(call, 0, shape_of(call->t, script_arg(call, 0, "shape")), scope);
}

static ScriptValue buffer(ScriptCall *call) {
    return script_node(plain_buffer(call, "global"));
}

static IrRef allocation(ScriptCall *call, IrRef buffer, IrRef condition) {
    IrVec annotations = {0};
    script_add_pairs(call->t, script_arg(call, BY_NAME, "annotations"), &annotations);
    return script_placed(call->t,
                         IR_MAKE(call->t->arena, .kind = IR_ALLOC,
                                 .alloc = {buffer, ir_is_int(condition, 1) ? NULL : condition,
                                           .annotations = ir_list_of(annotations)}));
}

static ScriptValue block_buffer(ScriptCall *call) {
    IrRef made = plain_buffer(call, "global");
    ScriptFrame *block = script_block(call->t);
    VEC_PUSH(call->t->arena, block->buffers, made);
    return script_node(made);
}

static const char *scope_in_name(const char *name) {
    if (strstr(name, "local"))
        return "local";
    if (strcmp(name, "tmem") == 0)
        return "tmem";
    return strstr(name, "shared") || strcmp(name, "smem") == 0 ? "shared" : "global";
}

static ScriptValue alloc_buffer(ScriptCall *call) {
    if (call->t->dialect == DIALECT_TIR)
        return block_buffer(call);
    IrRef made = plain_buffer(call, scope_in_name(call->name));
    script_emit(call->t, allocation(call, made, NULL));
    return script_node(made);
}

static ScriptValue alloc_scalar(ScriptCall *call) {
    Translator *t = call->t;
    IrList shape = IR_LIST(t->arena, script_constant(t, IR_INT32, 1));
    IrRef made = ir_buffer(t->arena, "", script_type_arg(call, 0, "dtype", IR_FLOAT32), shape,
                           scope_arg(call, 1, scope_in_name(call->name)));
    script_emit(t, allocation(call, script_placed(t, made), NULL));
    return (ScriptValue){VALUE_SCALAR, .node = made};
}

static ScriptValue decl_buffer(ScriptCall *call) {
    Translator *t = call->t;
    IrRef made = plain_buffer(call, "global");
    IrRef statement = script_arg(call, 2, "data").kind == VALUE_NONE && !lies_in_tensor_memory(call)
                          ? allocation(call, made, NULL)
                          : IR_MAKE(t->arena, .kind = IR_DECL, .alloc.buffer = made);
    if (t->dialect == DIALECT_TIR)
        return script_frame_after(t, statement, script_node(made));
    script_emit(t, statement);
    return script_node(made);
}

// The result is the pointer; the buffer that stands for the storage later takes its name.
static ScriptValue allocate(ScriptCall *call) {
    Translator *t = call->t;
    IrRef made =
        ir_buffer(t->arena, "", script_type_arg(call, 1, "dtype", IR_FLOAT32),
                  script_exprs(t, script_arg(call, 0, "extents")), scope_arg(call, 2, "global"));
    map_put(t->scratch, &t->allocations, made->buffer.data, script_placed(t, made));
    return script_frame_after(t, allocation(call, made, script_optional_arg(call, 3, "condition")),
                              script_node(made->buffer.data));
}

static ScriptValue allocate_const(ScriptCall *call) {
    Translator *t = call->t;
    IrType type = script_type_arg(call, 1, "dtype", IR_FLOAT32);
    IrRef made =
        ir_buffer(t->arena, "", type, script_exprs(t, script_arg(call, 2, "extents")), NULL);
    IrList data = script_exprs(t, script_arg(call, 0, "data"));
    IrVec contents = {0};
    IR_EACH (item, data) {
        IrRef constant = script_cast(t, type, item);
        if (constant->kind > IR_FLOAT_IMM)
            script_give_up(t, "a constant allocation whose contents are no numbers");
        VEC_PUSH(t->arena, contents, constant);
    }
    map_put(t->scratch, &t->allocations, made->buffer.data, script_placed(t, made));
    IrNode node = *allocation(call, made, NULL);
    node.alloc.contents = ir_list_of(contents);
    return script_frame_after(t, ir_make(t->arena, &node), script_node(made->buffer.data));
}

static ScriptValue match_parameter(ScriptCall *call, IrRef handle) {
    Translator *t = call->t;
    IrRef made = make_buffer(call, 1, shape_of(t, script_arg(call, 1, "shape")), "global");
    VEC_EACH (param, t->params) {
        if (*param == handle) {
            *param = made;
            map_put(t->arena, &t->handles, handle, made->buffer.data);
            return script_node(made);
        }
    }
    script_give_up(t, "a match_buffer of %s, which is no free parameter", handle->var.name);
}

// Without a shape, a view takes its source's type too, whatever the call states.
static IrRef view_like(ScriptCall *call, IrRef region) {
    Arena *arena = call->t->arena;
    IrVec extents = {0};
    IR_EACH (range, region->region.ranges)
        VEC_PUSH(arena, extents, range->range.extent);
    IrNode view = *make_buffer(call, 1, ir_list_of(extents), "global");
    IrRef data = view.buffer.data;
    view.type = region->region.buffer->type;
    if (!*data->var.name)
        view.buffer.data = ir_pointer_var(arena, "", view.type, data->var.scope);
    return ir_make(arena, &view);
}

static ScriptValue match_buffer(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue source = script_arg(call, 0, "param"), shape = script_arg(call, 1, "shape");
    if (script_is(source, IR_VAR))
        return match_parameter(call, source.node);
    IrRef region = script_region(t, source);
    IrRef made = shape.kind == VALUE_NONE ? view_like(call, region)
                                          : make_buffer(call, 1, shape_of(t, shape), "global");
    ScriptFrame *block = script_block(t);
    VEC_PUSH(t->arena, block->matches,
             script_placed(t, IR_MAKE(t->arena, .kind = IR_MATCH, .match = {made, region})));
    return script_node(made);
}

// A realize of a parameter only marks the region in use.
static ScriptValue realize(ScriptCall *call) {
    Translator *t = call->t;
    IrRef region = script_region(t, script_arg(call, 0, "buffer_slice"));
    IrRef condition = script_optional_arg(call, 2, "condition");
    script_arg(call, 1, "storage_scope");
    if (condition && !ir_is_int(condition, 1))
        script_give_up(t, "a realize under a condition");
    ScriptValue frame = script_frame(t, FRAME_REALIZE, (ScriptValue){VALUE_NONE});
    frame.frame->node = *region;
    VEC_EACH (param, t->params) {
        if (*param == region->region.buffer)
            frame.frame->kind = FRAME_BODY;
    }
    return frame;
}

static ScriptValue buffer_store(ScriptCall *call) {
    Translator *t = call->t;
    IrRef target = script_buffer(t, script_arg(call, 0, "buffer"));
    IrList indices = script_indices(t, target, script_arg(call, 2, "indices"));
    return script_node(script_store(t, target, indices, script_expr_arg(call, 1, "value"),
                                    script_optional_arg(call, 3, "predicate")));
}

static ScriptValue buffer_data(ScriptCall *call) {
    return script_node(script_buffer(call->t, script_arg(call, 0, "buffer"))->buffer.data);
}

const Builtin script_buffer_builtins[] = {
    {"Buffer", buffer, VIEW},       {"buffer", buffer, VIEW},
    {"buffer_decl", buffer, VIEW},  {"decl_buffer", decl_buffer, VIEW},
    {"match_buffer", match_buffer}, {"sblock_alloc_buffer", block_buffer},
    {"alloc_buffer", alloc_buffer}, {"alloc_local", alloc_buffer},
    {"alloc_shared", alloc_buffer}, {"smem", alloc_buffer},
    {"tmem", alloc_buffer},         {"alloc_scalar", alloc_scalar},
    {"local_scalar", alloc_scalar}, {"shared_scalar", alloc_scalar},
    {"allocate", allocate},         {"allocate_const", allocate_const},
    {"realize", realize},           {"buffer_store", buffer_store},
    {"buffer_data", buffer_data},   {0},
};
