// Folds constants, puts signed arithmetic in linear form, and removes the tests and loops that
// ranges settle. Every value stays what the machine computes, wrapping and rounding included.
#include "analyzer/lower/pass.h"

#include "ir/scalar.h"

typedef struct {
    Lowering *lowering;
    IrRanges ranges;
    Map memo;
} Simplifier;

static bool as_scalar(IrRef node, IrScalar *value) {
    if (node->kind == IR_FLOAT_IMM && ir_type_is_float(node->type))
        value->f = ir_scalar_round(node->type, node->float_value);
    else if (node->kind == IR_INT_IMM)
        value->i = node->int_value;
    else
        return false;
    return true;
}

// NULL unless the operands are constants and the operation is defined on them.
static IrRef folded(Simplifier *simplifier, IrRef node, IrOp op, IrList operands) {
    IrScalar values[3] = {0}, result;
    if (!operands.count || operands.count > COUNT_OF(values))
        return NULL;
    for (size_t i = 0; i < operands.count; i++) {
        if (!as_scalar(operands.items[i], &values[i]))
            return NULL;
    }
    IrType type = operands.items[0]->type;
    IrEval status = node->kind == IR_CAST ? ir_scalar_cast(type, node->type, values[0], &result)
                                          : ir_scalar_apply(op, type, values, &result);
    if (status != IR_EVAL_OK)
        return NULL;
    Arena *arena = simplifier->lowering->arena;
    return ir_type_is_float(node->type) ? ir_float(arena, node->type, result.f)
                                        : ir_int(arena, node->type, result.i);
}

static bool is_signed(IrRef node) {
    return node->type.code == IR_INT && !ir_type_is_vector(node->type);
}

// NULL unless the ranges of the operands settle the comparison.
static IrRef compared(Simplifier *simplifier, IrRef node) {
    IrRanges *ranges = &simplifier->ranges;
    IrLinear difference = ir_linear(ranges, node->binary.a);
    if (!ir_linear_add(ranges, &difference, ir_linear(ranges, node->binary.b), -1))
        return NULL;
    IrInterval span = ir_linear_interval(ranges, difference);
    IrScalar answers[3];
    int64_t samples[] = {span.low, span.high, span.low <= 0 && span.high >= 0 ? 0 : span.low};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        ir_scalar_apply(node->binary.op, IR_INT64, (IrScalar[]){{.i = samples[i]}, {.i = 0}},
                        &answers[i]);
    if (answers[0].i != answers[1].i || answers[0].i != answers[2].i)
        return NULL;
    return ir_int(ranges->arena, node->type, answers[0].i);
}

static IrRef simplify_logic(IrRef node) {
    IrRef a = node->binary.a, b = node->binary.b;
    int64_t decisive = node->binary.op == IR_OP_OR;
    if (ir_is_int(a, decisive) || ir_is_int(b, !decisive))
        return a;
    return ir_is_int(b, decisive) || ir_is_int(a, !decisive) ? b : node;
}

static IrRef simplify_binary(Simplifier *simplifier, IrRef node) {
    IrOp op = node->binary.op;
    IrOpClass op_class = ir_op_info(op)->op_class;
    IrRef operands[] = {node->binary.a, node->binary.b};
    IrRef result = folded(simplifier, node, op, (IrList){operands, 2});
    if (!result && op_class == IR_CLASS_LOGIC)
        return simplify_logic(node);
    if (!result && op_class == IR_CLASS_COMPARISON && is_signed(operands[0]))
        result = compared(simplifier, node);
    return result ? result : lower_binary(simplifier->lowering, op, operands[0], operands[1]);
}

// The arm that a constant condition picks, else `node`.
static IrRef chosen(IrRef node, IrRef condition, IrRef then, IrRef otherwise) {
    return condition->kind != IR_INT_IMM ? node : condition->int_value ? then : otherwise;
}

static IrRef simplify_call(Simplifier *simplifier, IrRef node) {
    IrOp op = node->call.op;
    IrOpClass op_class = ir_op_info(op)->op_class;
    IrList args = node->call.args;
    if (op == IR_OP_IF_THEN_ELSE)
        return chosen(node, args.items[0], args.items[1], args.items[2]);
    if (op == IR_OP_LIKELY && args.items[0]->kind == IR_INT_IMM)
        return args.items[0];
    if (op_class == IR_CLASS_MATH || op_class == IR_CLASS_BITS)
        return folded(simplifier, node, op, args);
    return node;
}

// NULL or the node itself if no rule applies.
static IrRef apply_rules(Simplifier *simplifier, IrRef node) {
    switch (node->kind) {
    case IR_BINARY: return simplify_binary(simplifier, node);
    case IR_CAST: return folded(simplifier, node, IR_OP_UNMODELLED, (IrList){&node->operand, 1});
    case IR_NOT:
        return node->operand->kind != IR_INT_IMM
                   ? node
                   : ir_int(simplifier->lowering->arena, node->type, !node->operand->int_value);
    case IR_SELECT:
        return chosen(node, node->branch.condition, node->branch.then, node->branch.otherwise);
    case IR_CALL: return simplify_call(simplifier, node);
    default: return node;
    }
}

// The children are simplified already.
static IrRef simplify_expr(Simplifier *simplifier, IrRef node) {
    Lowering *lowering = simplifier->lowering;
    if (lower_has(lowering, node, LOWER_EFFECT))
        return node;
    IrRef result = apply_rules(simplifier, node), linear = NULL;
    result = result ? result : node;
    if (is_signed(result) &&
        (result->kind == IR_BINARY || result->kind == IR_CAST || result->kind == IR_VAR))
        linear = ir_linear_expr(&simplifier->ranges, ir_linear(&simplifier->ranges, result),
                                result->type);
    return lower_with_span(lowering, linear ? linear : result,
                           node->kind == IR_VAR ? NULL : node->span);
}

static IrRef simplify(IrRef node, void *context);

static IrRef nothing(const Simplifier *simplifier) {
    return ir_seq(simplifier->lowering->arena, (IrList){0});
}

static bool is_nothing(IrRef statement) {
    return !statement || (statement->kind == IR_SEQ && !statement->items.count);
}

static IrRef simplify_loop(Simplifier *simplifier, IrRef node) {
    Lowering *lowering = simplifier->lowering;
    IrNode fields = *node;
    fields.loop.min = simplify(node->loop.min, simplifier);
    fields.loop.extent = simplify(node->loop.extent, simplifier);
    fields.loop.step = node->loop.step ? simplify(node->loop.step, simplifier) : NULL;
    bool removable = ir_loop_thread(node) == IR_NO_THREAD &&
                     !lower_has(lowering, fields.loop.min, LOWER_UNSTABLE) &&
                     !lower_has(lowering, fields.loop.extent, LOWER_EFFECT);
    int64_t extent;
    if (removable && ir_as_int(fields.loop.extent, &extent) && extent <= 0 &&
        fields.loop.extent->type.code == IR_INT)
        return nothing(simplifier);
    if (removable && ir_is_int(fields.loop.extent, 1) && !lower_has(lowering, node, LOWER_JUMPS)) {
        map_put(lowering->arena, &simplifier->memo, node->loop.var,
                ir_cast(lowering->arena, node->loop.var->type, fields.loop.min));
        return simplify(node->loop.body, simplifier);
    }
    ir_ranges_define(&simplifier->ranges, &fields);
    fields.loop.body = simplify(node->loop.body, simplifier);
    return removable && is_nothing(fields.loop.body) ? nothing(simplifier)
                                                     : ir_make(lowering->arena, &fields);
}

static IrRef simplify_bind(Simplifier *simplifier, IrRef node) {
    Lowering *lowering = simplifier->lowering;
    IrNode fields = *node;
    IrRef value = fields.let.value = simplify(node->let.value, simplifier);
    if (value->kind == IR_INT_IMM || (value->kind == IR_VAR && value->type.code != IR_HANDLE)) {
        map_put(lowering->arena, &simplifier->memo, node->let.var, value);
        return nothing(simplifier);
    }
    ir_ranges_define(&simplifier->ranges, &fields);
    return ir_make(lowering->arena, &fields);
}

static IrRef simplify_if(Simplifier *simplifier, IrRef node) {
    IrRef condition = simplify(node->branch.condition, simplifier);
    if (condition->kind == IR_INT_IMM) {
        IrRef taken = condition->int_value ? node->branch.then : node->branch.otherwise;
        return taken ? simplify(taken, simplifier) : nothing(simplifier);
    }
    node = ir_map_children(simplifier->lowering->arena, node, simplify, simplifier);
    bool idle = is_nothing(node->branch.then) && is_nothing(node->branch.otherwise) &&
                !lower_has(simplifier->lowering, condition, LOWER_EFFECT);
    return idle ? nothing(simplifier) : node;
}

static IrRef simplify_once(Simplifier *simplifier, IrRef node) {
    if (node->kind == IR_FOR)
        return simplify_loop(simplifier, node);
    if (node->kind == IR_BIND)
        return simplify_bind(simplifier, node);
    if (node->kind == IR_IF)
        return simplify_if(simplifier, node);
    Arena *arena = simplifier->lowering->arena;
    if (node->kind == IR_ATTR) { // its subject may be a variable that is defined only later
        IrNode fields = *node;
        fields.attr.value = simplify(node->attr.value, simplifier);
        fields.attr.body = simplify(node->attr.body, simplifier);
        return ir_make(arena, &fields);
    }
    node = ir_map_children(arena, node, simplify, simplifier);
    if (node->kind == IR_SEQ)
        return ir_seq(arena, node->items);
    if ((node->kind == IR_EVALUATE && node->operand->kind == IR_INT_IMM) ||
        (node->kind == IR_ASSERT && ir_is_int(node->assertion.condition, 1)))
        return nothing(simplifier);
    return ir_is_expr(node) ? simplify_expr(simplifier, node) : node;
}

// One memo serves the whole function, because a variable's range holds wherever it is in scope.
static IrRef simplify(IrRef node, void *context) {
    Simplifier *simplifier = context;
    IrRef result = map_get(&simplifier->memo, node);
    if (!result) {
        result = simplify_once(simplifier, node);
        map_put(simplifier->lowering->scratch, &simplifier->memo, node, result);
    }
    return result;
}

IrRef lower_simplify(Lowering *lowering, IrRef body) {
    Simplifier simplifier = {lowering, {.arena = lowering->arena}};
    IR_EACH (param, lowering->function->function.params)
        map_put(lowering->scratch, &simplifier.memo, param, param);
    return simplify(body, &simplifier);
}
