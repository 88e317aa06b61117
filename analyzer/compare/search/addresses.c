// Integers, pointers and addresses as gauges.
#include "analyzer/compare/search/planner.h"
#include "ir/make.h"
#include "ir/walk.h"

#define MOST_UNITS (INT64_C(1) << 31)

// In elements of the buffer's type.
typedef struct {
    Gauge *offset;
    Gauge **strides;
} PlanLayout;

static Gauge *constant(PlanWalk *walk, int64_t value) {
    return gauge_fixed(walk->arena, (IrInterval){value, value});
}

static Gauge *sum(PlanWalk *walk, Gauge *base, Gauge *count, Gauge *stride) {
    return gauge_binary(walk->arena, IR_OP_ADD, base,
                        gauge_binary(walk->arena, IR_OP_MUL, count, stride));
}

static Gauge *operation(PlanWalk *walk, IrRef node, IrOp op, IrList operands) {
    Gauge *gauges[3] = {0};
    for (size_t i = 0; i < operands.count; i++) {
        if (!is_integral(operands.items[i]->type))
            return gauge_unknown(walk->arena, node->type);
        gauges[i] = planner_gauge(walk, operands.items[i]);
    }
    return gauge_operation(walk->arena, op, node->type, operands.items[0]->type, gauges[0],
                           gauges[1], gauges[2]);
}

static Gauge *new_gauge(PlanWalk *walk, IrRef node) {
    Arena *arena = walk->arena;
    switch (is_integral(node->type) && !node->type.scalable ? node->kind : IR_ANY) {
    case IR_INT_IMM: return constant(walk, node->int_value);
    case IR_BROADCAST: return planner_gauge(walk, node->operand);
    case IR_CAST: return operation(walk, node, IR_OP_LIKELY, (IrList){&node->operand, 1});
    case IR_NOT:
        return gauge_binary(arena, IR_OP_EQ, planner_gauge(walk, node->operand), constant(walk, 0));
    case IR_BINARY:
        return operation(walk, node, node->binary.op,
                         IR_LIST(arena, node->binary.a, node->binary.b));
    case IR_SELECT:
        return operation(
            walk, node, IR_OP_IF_THEN_ELSE,
            IR_LIST(arena, node->branch.condition, node->branch.then, node->branch.otherwise));
    case IR_RAMP:
        return gauge_operation(arena, IR_OP_LIKELY, node->type, IR_INT64,
                               sum(walk, planner_gauge(walk, node->ramp.base),
                                   planner_gauge(walk, node->ramp.stride),
                                   gauge_fixed(arena, (IrInterval){0, node->type.lanes - 1})),
                               NULL, NULL);
    case IR_LET:
        planner_bind(walk, node->let.var, node->let.value);
        return planner_gauge(walk, node->let.body);
    case IR_CALL: {
        const IrOpInfo *info = ir_op_info(node->call.op);
        if ((info->op_class == IR_CLASS_BITS || node->call.op == IR_OP_LIKELY ||
             node->call.op == IR_OP_IF_THEN_ELSE) &&
            node->call.args.count == info->fewest)
            return operation(walk, node, node->call.op, node->call.args);
        return gauge_unknown(arena, node->type);
    }
    default: return gauge_unknown(arena, node->type);
    }
}

Gauge *planner_gauge(PlanWalk *walk, IrRef expression) {
    Gauge *gauge = map_get(expression->kind == IR_VAR ? &walk->values : &walk->gauges, expression);
    if (gauge)
        return gauge;
    gauge = new_gauge(walk, expression);
    if (expression->kind != IR_VAR)
        map_put(walk->arena, &walk->gauges, expression, gauge);
    return gauge;
}

void planner_define(PlanWalk *walk, IrRef var, Gauge *value) {
    if (map_get(&walk->values, var))
        walk->gauges = (Map){0};
    map_put(walk->arena, &walk->values, var, value);
}

void planner_bind(PlanWalk *walk, IrRef var, IrRef value) {
    if (var->type.code == IR_HANDLE)
        map_put(walk->arena, &walk->pointers, var, planner_pointer(walk, value));
    else if (is_integral(var->type))
        planner_define(walk, var, planner_gauge(walk, ir_cast(walk->arena, var->type, value)));
}

static int64_t element_bits(IrType type) {
    return (int64_t)ir_type_storage_bits(type) * type.lanes;
}

static PlanPointer *new_storage(PlanWalk *walk, IrType type, int64_t scalars) {
    PlanStorage *storage = ARENA_NEW(walk->arena, PlanStorage);
    *storage = (PlanStorage){.parameter = SIZE_MAX,
                             .unit = ir_type_storage_bits(type),
                             .units = scalars > 0 ? scalars : 0,
                             .home = walk->loop};
    walk->has_failed |= scalars > MOST_UNITS || !storage->unit || type.scalable;
    VEC_PUSH(walk->arena, walk->plan->storages, storage);
    return arena_copy(walk->arena, &(PlanPointer){storage, constant(walk, 0)}, sizeof(PlanPointer));
}

PlanStorage *planner_storage(PlanWalk *walk, IrRef source, IrType type, int64_t scalars) {
    PlanPointer *pointer = new_storage(walk, type, scalars);
    map_put(walk->arena, &walk->pointers, source->kind == IR_BUFFER ? source->buffer.data : source,
            pointer);
    return pointer->storage;
}

static PlanLayout layout_of(PlanWalk *walk, IrRef buffer) {
    const PlanLayout *matched = map_get(&walk->matched, buffer);
    if (matched)
        return *matched;
    IrList shape = buffer->buffer.shape, strides = buffer->buffer.strides;
    IrRef offset = buffer->buffer.elem_offset;
    PlanLayout layout = {offset ? planner_gauge(walk, offset) : constant(walk, 0),
                         ARENA_ARRAY(walk->arena, Gauge *, shape.count)};
    walk->has_failed |= buffer->buffer.layout == IR_LAYOUT_UNMODELLED || buffer->type.scalable ||
                        (strides.count && strides.count != shape.count);
    for (size_t i = shape.count; i--;) {
        if (strides.count == shape.count)
            layout.strides[i] = planner_gauge(walk, strides.items[i]);
        else if (i + 1 == shape.count)
            layout.strides[i] = constant(walk, 1);
        else
            layout.strides[i] = gauge_binary(walk->arena, IR_OP_MUL, layout.strides[i + 1],
                                             planner_gauge(walk, shape.items[i + 1]));
    }
    return layout;
}

// A pool of dynamic shared memory may declare no elements, and is then smaller than this.
enum { POOL_SCALARS = 1 << 20 };

void planner_allocate(PlanWalk *walk, IrRef allocation) {
    IrRef buffer = allocation->alloc.buffer;
    PlanLayout layout = layout_of(walk, buffer);
    Gauge *end = constant(walk, 1);
    for (size_t i = 0; i < buffer->buffer.shape.count; i++)
        end = sum(walk, end, planner_gauge(walk, buffer->buffer.shape.items[i]), layout.strides[i]);
    end = gauge_binary(walk->arena, IR_OP_MUL, end, constant(walk, buffer->type.lanes));
    int64_t scalars = plan_value(walk->plan, end).high;
    if (ir_is_dynamic_shared(buffer) && scalars < POOL_SCALARS)
        scalars = POOL_SCALARS;
    PlanStorage *storage = planner_storage(walk, buffer, buffer->type, scalars);
    if (!allocation->alloc.contents.count && !ir_contains_kind(walk->arena, allocation, IR_LOAD))
        storage->allocation = allocation;
}

static void define_if_free(PlanWalk *walk, IrRef node, Gauge *value) {
    if (node && node->kind == IR_VAR && !map_get(&walk->values, node))
        planner_define(walk, node, value);
}

void planner_match(PlanWalk *walk, IrRef match) {
    IrRef buffer = match->match.buffer, whole = match->match.source->region.buffer;
    IrList ranges = match->match.source->region.ranges, shape = buffer->buffer.shape;
    // A second match might have to define the buffer's variables anew.
    walk->has_failed |= ranges.count != whole->buffer.shape.count || shape.count > ranges.count ||
                        !ir_type_equal(buffer->type, whole->type) ||
                        map_get(&walk->matched, buffer);
    if (walk->has_failed)
        return;
    PlanLayout layout = layout_of(walk, whole);
    for (size_t i = 0; i < ranges.count; i++)
        layout.offset = sum(walk, layout.offset, planner_gauge(walk, ranges.items[i]->range.min),
                            layout.strides[i]);
    layout.strides += ranges.count - shape.count;
    for (size_t i = 0; i < shape.count && i < buffer->buffer.strides.count; i++)
        define_if_free(walk, buffer->buffer.strides.items[i], layout.strides[i]);
    define_if_free(walk, buffer->buffer.elem_offset, layout.offset);
    planner_bind(walk, buffer->buffer.data, whole->buffer.data);
    map_put(walk->arena, &walk->matched, buffer, arena_copy(walk->arena, &layout, sizeof layout));
}

static const PlanPointer *advanced(PlanWalk *walk, const PlanPointer *base, Gauge *count,
                                   int64_t bits) {
    if (!base)
        return NULL;
    PlanPointer moved = {base->storage, sum(walk, base->bits, count, constant(walk, bits))};
    return arena_copy(walk->arena, &moved, sizeof moved);
}

static const PlanPointer *element_pointer(PlanWalk *walk, IrRef access) {
    IrRef buffer = access->access.buffer;
    IrList indices = access->access.indices;
    if (indices.count != buffer->buffer.shape.count)
        return NULL;
    PlanLayout layout = layout_of(walk, buffer);
    for (size_t i = 0; i < indices.count; i++)
        layout.offset =
            sum(walk, layout.offset, planner_gauge(walk, indices.items[i]), layout.strides[i]);
    return advanced(walk, planner_pointer(walk, buffer->buffer.data), layout.offset,
                    element_bits(buffer->type));
}

static const PlanPointer *pointer_from_call(PlanWalk *walk, IrRef call) {
    IrList args = call->call.args;
    if (args.count < ir_op_info(call->call.op)->fewest)
        return NULL;
    switch (call->call.op) {
    case IR_OP_REINTERPRET: return planner_pointer(walk, args.items[0]);
    case IR_OP_ADDRESS_OF:
        return args.items[0]->kind == IR_LOAD ? element_pointer(walk, args.items[0]) : NULL;
    case IR_OP_HANDLE_ADD_BYTE_OFFSET:
        return advanced(walk, planner_pointer(walk, args.items[0]),
                        planner_gauge(walk, args.items[1]), 8);
    case IR_OP_ACCESS_PTR:
        return advanced(walk, planner_pointer(walk, args.items[1]),
                        planner_gauge(walk, args.items[2]), element_bits(args.items[0]->type));
    case IR_OP_ALLOCATE:
        return new_storage(walk, IR_TYPE(IR_UINT, 8),
                           plan_value(walk->plan, planner_gauge(walk, args.items[0])).high);
    default: return NULL;
    }
}

const PlanPointer *planner_pointer(PlanWalk *walk, IrRef expression) {
    if (expression->kind == IR_CALL)
        return pointer_from_call(walk, expression);
    if (expression->kind == IR_CAST)
        return planner_pointer(walk, expression->operand);
    const PlanPointer *pointer = map_get(&walk->pointers, expression);
    if (!pointer)
        return NULL;
    PlanStorage *storage = pointer->storage;
    if (!storage->is_used)
        storage->shelter = walk->loop;
    while (!is_within(walk->loop, storage->shelter))
        storage->shelter = storage->shelter->outer;
    storage->is_used = true;
    return pointer;
}

PlanAccess planner_access(PlanWalk *walk, IrRef access) {
    const PlanPointer *pointer = element_pointer(walk, access);
    walk->has_failed |= !pointer;
    return pointer ? (PlanAccess){pointer->storage, pointer->bits,
                                  element_bits(access->access.buffer->type)}
                   : (PlanAccess){0};
}
