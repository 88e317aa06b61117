// Buffers, from TVM's Buffer nodes, variables of a buffer type, tensors and bare pointers.
#include "ir/read/tvm/convert.h"

#include <string.h>

// A buffer that the file has no node for: one of several over a pointer or an operation.
typedef struct TvmView {
    struct TvmView *next;
    int32_t value_index;
    IrRef buffer;
} TvmView;

static void add_view(Converter *converter, const void *key, int32_t value_index, IrRef buffer) {
    TvmView *view = ARENA_NEW(converter->scratch, TvmView);
    *view = (TvmView){map_get(&converter->views, key), value_index, buffer};
    map_put(converter->scratch, &converter->views, key, view);
}

bool tvm_is_buffer(const Converter *converter, const TvmNode *node) {
    if (tvm_is(node, TVM_VAR))
        return tvm_is(tvm_optional(converter->graph, node, "ty"), TVM_BUFFER_TYPE);
    return tvm_is(node, TVM_BUFFER) || tvm_is(node, TVM_TENSOR);
}

const char *tvm_scope(Converter *converter, TvmNode *text) {
    const char *scope = tvm_is(text, TVM_BUFFER) ? tvm_text(converter, text, "scope")
                                                 : tvm_text_of(converter, text);
    return *scope && strcmp(scope, "global") != 0 ? scope : NULL;
}

static IrList unknown_shape(Converter *converter, size_t rank) {
    IrVec shape = {0};
    while (shape.count < rank)
        VEC_PUSH(converter->arena, shape,
                 IR_MAKE(converter->arena, .kind = IR_ANY, .type = IR_INT32));
    return ir_list_of(shape);
}

// From v0.26 it is a node of its own.
static IrType element_type(Converter *converter, const TvmNode *tensor) {
    const TvmField *field = tvm_find(tensor, "dtype");
    return field && !field->text ? tvm_type(converter, tvm_child(converter->graph, tensor, "dtype"))
                                 : tvm_dtype(converter, tensor);
}

// A tensor is one result of an operation. Only a Tensor node and a placeholder state a shape.
static IrRef tensor_buffer(Converter *converter, const TvmNode *tensor, const char *op_field,
                           IrType type, size_t rank) {
    TvmNode *op = tvm_child(converter->graph, tensor, op_field);
    int32_t value_index = tvm_bounded(converter, tensor, "value_index", INT32_MAX);
    for (const TvmView *view = map_get(&converter->views, op); view; view = view->next) {
        tvm_spend(converter, tensor, 1);
        if (view->value_index == value_index)
            return view->buffer;
    }
    const TvmNode *described = tvm_is(tensor, TVM_TENSOR) ? tensor : op;
    bool has_shape = tvm_find(described, "shape");
    IrList shape = has_shape ? tvm_list(converter, described, "shape", tvm_expr)
                             : unknown_shape(converter, rank);
    // An operation's name stayed inline for as long as every value was a string.
    const TvmField *name = tvm_find(op, "name");
    const char *text = name && name->text ? name->text : tvm_text(converter, op, "name");
    if (value_index)
        text = arena_format(converter->scratch, "%s.v%d", text, value_index);
    IrRef buffer = ir_buffer(converter->arena, arena_strdup(converter->arena, text),
                             has_shape ? element_type(converter, described) : type, shape,
                             tvm_scope(converter, op->related));
    add_view(converter, op, value_index, buffer);
    return buffer;
}

static bool same_scope(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

// From v0.26 a buffer names no pointer: a plain view takes that of its storage.
static IrRef pointer_of(Converter *converter, TvmNode *node, TvmNode *type, const IrNode *buffer) {
    const char *scope = tvm_scope(converter, tvm_nullable(converter->graph, type, "storage_scope"));
    if (node->related && !node->owns_pointer) {
        IrRef pointer = tvm_expr(converter, node->related);
        if (pointer->kind == IR_VAR && same_scope(pointer->var.scope, scope))
            return pointer;
    }
    return TVM_MAKE(converter, node, .kind = IR_VAR, .type = IR_HANDLE_TYPE,
                    .var = {.name = buffer->buffer.name, .pointee = buffer->type, .scope = scope});
}

static int32_t stated(Converter *converter, const TvmNode *node, const char *name) {
    int64_t value = tvm_int(converter->graph, node, name);
    return value > 0 && value <= INT32_MAX ? (int32_t)value : 0;
}

static IrRef convert_buffer(Converter *converter, TvmNode *node) {
    if (tvm_is(node, TVM_TENSOR))
        return tensor_buffer(converter, node, "op", IR_VOID_TYPE, 0);
    IrNode fields = {.kind = IR_BUFFER};
    fields.buffer.name = tvm_name(converter, node);
    TvmNode *described = node;
    if (tvm_is(node, TVM_VAR)) {
        described = tvm_child(converter->graph, node, "ty");
        fields.type = tvm_type(converter, tvm_child(converter->graph, described, "dtype"));
        fields.buffer.data = pointer_of(converter, node, described, &fields);
        if (strcmp(fields.buffer.name, "_") == 0 && ir_scope(&fields) == IR_SCOPE_LOCAL)
            fields.buffer.name = ir_name(fields.buffer.data); // a view within an expression
    } else {
        fields.type = tvm_dtype(converter, node);
        fields.buffer.data = tvm_field(converter, node, "data", tvm_var);
        // A view that is used where it is made has no name of its own.
        if (strcmp(fields.buffer.name, "_") == 0)
            fields.buffer.name = ir_name(fields.buffer.data);
    }
    fields.buffer.shape = tvm_list(converter, described, "shape", tvm_expr);
    // LowerTIRx moves a view's layout into its indices, and leaves it the extent of its shape.
    // The first view of a parameter is the parameter's own. Without a kernel, the only sign of the
    // pass is a view that has no layout.
    bool is_view = node->related && !node->owns_pointer;
    bool is_later = !map_add(converter->scratch, &converter->viewed, fields.buffer.data);
    bool has_lost_layout = converter->may_be_bare && described != node &&
                           fields.buffer.data->var.scope &&
                           !tvm_optional(converter->graph, described, "layout");
    if ((converter->is_dispatched || has_lost_layout) && is_view &&
        fields.buffer.shape.count == 1 && (fields.buffer.data->var.scope || is_later))
        fields.buffer.shape = unknown_shape(converter, 1);
    fields.buffer.strides = tvm_list(converter, described, "strides", tvm_expr);
    TvmNode *offset = tvm_nullable(converter->graph, described, "elem_offset");
    fields.buffer.elem_offset = offset ? tvm_expr(converter, offset) : NULL;
    if (ir_is_int(fields.buffer.elem_offset, 0))
        fields.buffer.elem_offset = NULL;
    fields.buffer.alignment = stated(converter, described, "data_alignment");
    fields.buffer.offset_factor = stated(converter, described, "offset_factor");
    tvm_lay_out(converter, described, is_view, &fields);
    return tvm_make(converter, node, &fields);
}

IrRef tvm_buffer(Converter *converter, TvmNode *node) {
    if (!tvm_is_buffer(converter, node))
        tvm_misplaced(converter, node, "a buffer");
    return tvm_once(converter, node, convert_buffer);
}

IrRef tvm_accessed(Converter *converter, const TvmNode *node, IrType type, size_t rank) {
    if (tvm_find(node, "func"))
        return tensor_buffer(converter, node, "func", type, rank);
    const char *field = tvm_find(node, "source")     ? "source"
                        : tvm_find(node, "producer") ? "producer"
                                                     : "buffer";
    return tvm_field(converter, node, field, tvm_buffer);
}

IrRef tvm_flat_view(Converter *converter, const TvmNode *node, IrType type) {
    IrRef pointer = tvm_field(converter, node, "buffer_var", tvm_var);
    IrRef index = tvm_field(converter, node, "index", tvm_expr);
    // v0.8 can index a pointer to vectors by whole vectors.
    bool by_vectors = ir_type_is_vector(pointer->var.pointee) &&
                      type.lanes == pointer->var.pointee.lanes * index->type.lanes;
    IrType element = ir_type_with_lanes(type, by_vectors ? pointer->var.pointee.lanes : 1);
    for (const TvmView *view = map_get(&converter->views, pointer); view; view = view->next) {
        tvm_spend(converter, node, 1);
        if (ir_type_equal(view->buffer->type, element))
            return view->buffer;
    }
    IrRef buffer = IR_MAKE(converter->arena, .kind = IR_BUFFER, .type = element,
                           .buffer = {.name = pointer->var.name,
                                      .data = pointer,
                                      .shape = unknown_shape(converter, 1)});
    add_view(converter, pointer, 0, buffer);
    return buffer;
}
