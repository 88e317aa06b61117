#include "analyzer/check/syntax/demands.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/make.h"

typedef struct {
    Typing *typing;
    const DemandJudge *judge;
} Demands;

void refute_difference(Typing *typing, const char *role, IrType found, IrType needed) {
    IrTypeName is = ir_type_name(found), should = ir_type_name(needed);
    if (role)
        typing_refute(typing, "has %s of type %s, where %s is needed", role, is.text, should.text);
    else
        typing_refute(typing, "mixes %s and %s", is.text, should.text);
}

static void demand_type(const Demands *demands, const char *role, IrType found, IrType needed) {
    if (!is_opaque(found) || !is_opaque(needed))
        demands->judge->same(demands->typing, role, found, needed);
}

static void demand_scalar(const Demands *demands, const char *role, IrRef value) {
    if (demands->judge->scalar)
        demands->judge->scalar(demands->typing, role, value);
}

static void demand_integral(const Demands *demands, const char *role, IrRef value) {
    if (demands->judge->integral)
        demands->judge->integral(demands->typing, role, value);
}

static void demand_index(const Demands *demands, const char *role, IrRef value) {
    demand_integral(demands, role, value);
    demand_scalar(demands, role, value);
}

static IrType bool_like(IrType shape) {
    return ir_type_with_lanes_of(IR_BOOL_TYPE, shape);
}

static void demand_of_binary(const Demands *demands, IrRef node) {
    IrRef a = node->binary.a, b = node->binary.b;
    if (a->kind == IR_ANY || b->kind == IR_ANY)
        return;
    demand_type(demands, NULL, a->type, b->type);
    IrOpClass op_class = ir_op_info(node->binary.op)->op_class;
    if (op_class == IR_CLASS_LOGIC)
        demand_type(demands, "operands", a->type, bool_like(a->type));
    demand_type(demands, "a result", node->type,
                op_class == IR_CLASS_ARITHMETIC ? a->type : bool_like(a->type));
}

static void demand_of_select(const Demands *demands, IrRef node) {
    IrType condition = node->branch.condition->type, arm = node->branch.then->type;
    demand_type(demands, "a second arm", node->branch.otherwise->type, arm);
    demand_type(demands, "a condition", condition,
                ir_type_is_vector(condition) ? bool_like(arm) : IR_BOOL_TYPE);
    demand_type(demands, "a result", node->type, arm);
}

// A ramp or a broadcast.
static void demand_of_vector(const Demands *demands, IrRef node, IrRef scalar) {
    demand_scalar(demands, "an operand", scalar);
    if (node->kind == IR_RAMP)
        demand_type(demands, "a stride", node->ramp.stride->type, scalar->type);
    demand_type(demands, "a result", node->type, ir_type_with_lanes_of(scalar->type, node->type));
}

static void demand_of_shuffle(const Demands *demands, IrRef node) {
    IR_EACH (vector, node->shuffle.vectors)
        demand_type(demands, "an operand", vector->type,
                    ir_type_with_lanes_of(node->type, vector->type));
    IR_EACH (index, node->shuffle.indices)
        demand_index(demands, "an index", index);
}

static void demand_of_access(const Demands *demands, IrRef node) {
    IrList indices = node->access.indices;
    for (size_t i = 0; i < indices.count; i++) {
        demand_integral(demands, "an index", indices.items[i]);
        if (i + 1 < indices.count)
            demand_scalar(demands, "an index before the last", indices.items[i]);
    }
    IrType type = ir_access_type(node->access.buffer, indices);
    if (node->kind == IR_STORE)
        demand_type(demands, "a value", node->access.value->type, type);
    else
        demand_type(demands, "a result", node->type, type);
    if (node->access.predicate) // TVM takes a mask of uint1 too
        demand_type(demands, "a predicate", ir_type_uint1_as_bool(node->access.predicate->type),
                    bool_like(type));
}

static void demand_of_loop(const Demands *demands, IrRef loop) {
    IrRef var = loop->loop.var;
    IrRef bounds[] = {loop->loop.min, loop->loop.extent, loop->loop.step};
    demand_index(demands, "a variable", var);
    for (size_t i = 0; i < COUNT_OF(bounds) && bounds[i]; i++) {
        demand_index(demands, "a bound", bounds[i]);
        // TVM converts literals, and never compares a launch's extent with its variable.
        if (bounds[i]->kind != IR_INT_IMM && bounds[i]->kind != IR_ANY &&
            loop->loop.kind != IR_LOOP_LAUNCH)
            demand_type(demands, "a bound", bounds[i]->type, var->type);
    }
}

static void demand_of_buffer(const Demands *demands, IrRef buffer) {
    IR_EACH (extent, buffer->buffer.shape)
        demand_index(demands, "an extent", extent);
    IR_EACH (stride, buffer->buffer.strides)
        demand_index(demands, "a stride", stride);
}

static void demand_of_allocation(const Demands *demands, IrRef alloc) {
    IrRef buffer = alloc->alloc.buffer;
    IrType pointee = buffer->buffer.data->var.pointee;
    bool stands_for_bool = buffer->type.code == IR_BOOL || pointee.code == IR_BOOL;
    // TileLang may allocate a view of another type in the place of its buffer.
    if (pointee.code != IR_VOID && !stands_for_bool &&
        !ir_is_tilelangs(demands->typing->verdicts->function))
        demand_type(demands, "a pointer to elements", ir_type_element(pointee),
                    ir_type_element(buffer->type));
    if (alloc->alloc.condition)
        demand_type(demands, "a condition", alloc->alloc.condition->type, IR_BOOL_TYPE);
}

static void demand_of_expression(const Demands *demands, IrRef node) {
    switch (node->kind) {
    case IR_BINARY: demand_of_binary(demands, node); break;
    case IR_NOT:
        demand_type(demands, "an operand", node->operand->type, bool_like(node->operand->type));
        demand_type(demands, "a result", node->type, node->operand->type);
        break;
    case IR_SELECT: demand_of_select(demands, node); break;
    case IR_RAMP: demand_of_vector(demands, node, node->ramp.base); break;
    case IR_BROADCAST: demand_of_vector(demands, node, node->operand); break;
    case IR_SHUFFLE: demand_of_shuffle(demands, node); break;
    case IR_LET:
        demand_type(demands, "a value", node->let.value->type, node->let.var->type);
        demand_type(demands, "a result", node->type, node->let.body->type);
        break;
    case IR_LOAD: demand_of_access(demands, node); break;
    default: break;
    }
}

static void demand_of_statement_or_part(const Demands *demands, IrRef node) {
    switch (node->kind) {
    case IR_BIND:
        demand_type(demands, "a value", node->let.value->type, node->let.var->type);
        break;
    case IR_ALLOC: demand_of_allocation(demands, node); break;
    case IR_MATCH:
        demand_type(demands, "a view", node->match.buffer->type,
                    node->match.source->region.buffer->type);
        break;
    case IR_STORE: demand_of_access(demands, node); break;
    case IR_ASSERT: demand_index(demands, "a condition", node->assertion.condition); break;
    case IR_IF: demand_integral(demands, "a condition", node->branch.condition); break;
    case IR_WHILE: demand_index(demands, "a condition", node->repeat.condition); break;
    case IR_FOR: demand_of_loop(demands, node); break;
    case IR_BLOCK:
        if (node->block.predicate)
            demand_type(demands, "a predicate", node->block.predicate->type, IR_BOOL_TYPE);
        break;
    case IR_BUFFER: demand_of_buffer(demands, node); break;
    case IR_AXIS:
        demand_index(demands, "a variable", node->axis.var);
        if (node->axis.value)
            demand_index(demands, "a value", node->axis.value);
        break;
    default: break;
    }
}

void judge_demands(Typing *typing, IrRef node, const DemandJudge *judge) {
    (ir_is_expr(node) ? demand_of_expression
                      : demand_of_statement_or_part)(&(Demands){typing, judge}, node);
}
