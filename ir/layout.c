#include "ir/layout.h"

#include "ir/query.h"
#include "ir/walk.h"

typedef struct {
    bool (*is_bound)(IrRef var, void *context);
    void *context;
} BindingTest;

static IrWalk stop_at_unbound(IrRef node, void *context) {
    const BindingTest *test = context;
    if (node->kind == IR_ANY || (node->kind == IR_VAR && !test->is_bound(node, test->context)))
        return IR_WALK_STOP;
    return node->kind == IR_BUFFER ? IR_WALK_PRUNE : IR_WALK_INTO;
}

bool ir_is_stated(Arena *scratch, IrRef expr, bool (*is_bound)(IrRef var, void *context),
                  void *context) {
    return expr->kind == IR_INT_IMM ||
           ir_walk(scratch, expr, stop_at_unbound, &(BindingTest){is_bound, context});
}

IrList ir_named_shape(IrRef buffer) {
    IrList shape = buffer->buffer.shape, strides = buffer->buffer.strides;
    bool has_place = shape.count > 1 && shape.items[shape.count - 1]->kind == IR_ANY &&
                     strides.count == shape.count && ir_is_int(strides.items[0], 0);
    return (IrList){shape.items, shape.count - has_place};
}

bool ir_has_offset(IrRef buffer) {
    return buffer->buffer.elem_offset && !ir_is_int(buffer->buffer.elem_offset, 0);
}

bool ir_is_shifted_view(IrRef view, IrRef whole) {
    if (whole == view || view->buffer.shape.count != 1)
        return false;
    return (ir_has_offset(whole) && !ir_has_offset(view)) ||
           (ir_scope(whole) == IR_SCOPE_SHARED && ir_type_equal(whole->type, IR_TYPE(IR_UINT, 8)));
}

bool ir_is_contiguous(IrRef access) {
    IrList indices = access->access.indices;
    IrRef last = indices.count ? indices.items[indices.count - 1] : NULL;
    return last && last->kind == IR_RAMP && ir_is_int(last->ramp.stride, 1);
}

bool ir_may_span_rows(IrRef access) {
    IrRef buffer = access->access.buffer;
    return access->access.indices.count > 1 && ir_is_contiguous(access) &&
           !buffer->buffer.strides.count && buffer->type.lanes == 1;
}

IrType ir_widen_index(IrType sum, IrRef operand) {
    bool wider = operand->type.bits > sum.bits ||
                 (operand->type.bits == sum.bits && operand->type.code == IR_UINT);
    return wider ? ir_type_element(operand->type) : sum;
}

IrType ir_flat_index_type(IrRef buffer, IrList indices) {
    IrType type = IR_INT32;
    IR_EACH (index, indices)
        type = ir_widen_index(type, index);
    IrList factors = buffer->buffer.strides.count ? buffer->buffer.strides : buffer->buffer.shape;
    IR_EACH (factor, factors)
        type = ir_widen_index(type, factor);
    return ir_has_offset(buffer) ? ir_widen_index(type, buffer->buffer.elem_offset) : type;
}
