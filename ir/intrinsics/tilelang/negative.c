// LegalizeNegativeIndex: an index that is negative wherever it is used counts from the end.
#include "ir/intrinsics/tilelang/tilelang.h"

enum { MOST_ARMS = 1 << 12, DEEPEST_CONDITION = 16 };

// What the branches around a place say.
typedef struct Shortfall {
    IrLinear form; // is at most 0
    const struct Shortfall *outer;
} Shortfall;

typedef struct {
    Arena *arena;
    IrRanges *ranges;
    int *arms; // that have got a memo of their own
    const Shortfall *known;
    Map *done;
} IndexWrapper;

static bool is_plain_integer(IrRef expr) {
    return expr->type.code == IR_INT && !ir_type_is_vector(expr->type);
}

// a + gap <= b
static void learn_order(IndexWrapper *wrapper, IrRef a, int64_t gap, IrRef b) {
    Shortfall fact = {{.constant = gap}, wrapper->known};
    if (ir_linear_add(wrapper->ranges, &fact.form, ir_linear(wrapper->ranges, a), 1) &&
        ir_linear_add(wrapper->ranges, &fact.form, ir_linear(wrapper->ranges, b), -1))
        wrapper->known = arena_copy(wrapper->arena, &fact, sizeof fact);
}

static void learn(IndexWrapper *wrapper, IrRef condition, bool holds) {
    if (condition->kind == IR_NOT)
        learn(wrapper, condition->operand, !holds);
    if (condition->kind != IR_BINARY)
        return;
    IrOp op = condition->binary.op;
    IrRef a = condition->binary.a, b = condition->binary.b;
    if (op == (holds ? IR_OP_AND : IR_OP_OR) && condition->depth < DEEPEST_CONDITION) {
        learn(wrapper, a, holds);
        learn(wrapper, b, holds);
    }
    if (!is_plain_integer(a) || !is_plain_integer(b))
        return;
    if (op == (holds ? IR_OP_EQ : IR_OP_NE)) {
        learn_order(wrapper, a, 0, b);
        learn_order(wrapper, b, 0, a);
    }
    bool is_less = op == IR_OP_LT || op == IR_OP_LE, is_strict = op == IR_OP_LT || op == IR_OP_GT;
    if (is_less || op == IR_OP_GT || op == IR_OP_GE)
        learn_order(wrapper, is_less == holds ? a : b, is_strict == holds,
                    is_less == holds ? b : a);
}

static bool is_negative(const IndexWrapper *wrapper, IrRef index) {
    IrInterval values = ir_interval(wrapper->ranges, index);
    if (values.high < 0 || values.low >= 0 || !is_plain_integer(index))
        return values.high < 0;
    for (const Shortfall *fact = wrapper->known; fact; fact = fact->outer) {
        IrLinear rest = ir_linear(wrapper->ranges, index);
        if (ir_linear_add(wrapper->ranges, &rest, fact->form, -1) &&
            ir_linear_interval(wrapper->ranges, rest).high < 0)
            return true;
    }
    return false;
}

static IrRef from_end(const IndexWrapper *wrapper, IrRef index, IrRef extent) {
    Arena *arena = wrapper->arena;
    bool is_run = index->kind == IR_RAMP && index->type.lanes > 1 &&
                  ir_is_int(index->ramp.stride, 1) && is_plain_integer(index->ramp.base);
    IrRef first = is_run ? index->ramp.base : index;
    if (extent->kind == IR_ANY ||
        (is_run ? ir_interval(wrapper->ranges, first).high > -(int64_t)index->type.lanes
                : !is_negative(wrapper, index)))
        return index;
    first = ir_binary(arena, IR_OP_ADD, ir_cast(arena, first->type, extent), first);
    return is_run ? ir_ramp(arena, first, index->ramp.stride, index->type.lanes) : first;
}

static IrRef counted_from_end(const IndexWrapper *wrapper, IrRef access) {
    IrList indices = access->access.indices, shape = access->access.buffer->buffer.shape;
    for (size_t i = 0; indices.count == shape.count && i < indices.count; i++) {
        IrRef index = from_end(wrapper, indices.items[i], shape.items[i]);
        if (index == indices.items[i])
            continue;
        IrRef *moved = arena_copy(wrapper->arena, indices.items, indices.count * sizeof *moved);
        moved[i] = index;
        IrNode copy = *access;
        indices = copy.access.indices = (IrList){moved, indices.count};
        access = tile_standing_for(wrapper->arena, copy, access);
    }
    return access;
}

static IrRef wrap(IrRef node, void *context);

static IrRef wrap_arm(IndexWrapper wrapper, IrRef condition, bool holds, IrRef arm) {
    const Shortfall *outer = wrapper.known;
    Map own = {0};
    if (*wrapper.arms < MOST_ARMS)
        learn(&wrapper, condition, holds);
    if (wrapper.known != outer) {
        ++*wrapper.arms;
        wrapper.done = &own;
    }
    return arm ? wrap(arm, &wrapper) : NULL;
}

static IrRef wrap_choice(IndexWrapper *wrapper, IrRef node, const IrRef *parts) {
    IrRef wrapped[] = {wrap(parts[0], wrapper), wrap_arm(*wrapper, parts[0], true, parts[1]),
                       wrap_arm(*wrapper, parts[0], false, parts[2])};
    if (wrapped[0] == parts[0] && wrapped[1] == parts[1] && wrapped[2] == parts[2])
        return node;
    IrNode copy = *node;
    if (node->kind == IR_CALL) {
        copy.call.args = ir_list(wrapper->arena, wrapped, COUNT_OF(wrapped));
    } else {
        copy.branch.condition = wrapped[0];
        copy.branch.then = wrapped[1];
        copy.branch.otherwise = wrapped[2];
    }
    return tile_standing_for(wrapper->arena, copy, node);
}

static IrRef wrap(IrRef node, void *context) {
    IndexWrapper *wrapper = context;
    if (node->kind <= IR_ANY || node->kind == IR_BUFFER || node->kind == IR_PAIR)
        return node;
    IrRef result = map_get(wrapper->done, node);
    if (result)
        return result;
    if (node->kind == IR_IF)
        result = wrap_choice(
            wrapper, node,
            (IrRef[]){node->branch.condition, node->branch.then, node->branch.otherwise});
    else if (ir_is_call(node, IR_OP_IF_THEN_ELSE) && node->call.args.count == 3)
        result = wrap_choice(wrapper, node, node->call.args.items);
    else
        result = tile_map(wrapper->arena, node, wrap, wrapper);
    if (node->kind == IR_LOAD || node->kind == IR_STORE)
        result = counted_from_end(wrapper, result);
    map_put(wrapper->arena, wrapper->done, node, result);
    return result;
}

IrRef tile_wrap_negative_indices(Arena *arena, IrRef body) {
    IrRanges ranges = tile_ranges(arena, body);
    return wrap(body, &(IndexWrapper){arena, &ranges, &(int){0}, .done = &(Map){0}});
}
