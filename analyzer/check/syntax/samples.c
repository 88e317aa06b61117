#include "analyzer/check/syntax/samples.h"

#include "ir/query.h"
#include "ir/scalar.h"

typedef struct {
    bool known;
    int64_t value;
} Sample;

typedef struct {
    const Surroundings *surroundings;
    Arena *arena;
    Map memo;
    unsigned point, depth;
    bool varies; // something was evaluated that is no constant
} Sampler;

static Sample evaluate(Sampler *sampler, IrRef node);

void surroundings_define(Surroundings *surroundings, IrRef var, IrRef definer) {
    map_put(surroundings->arena, &surroundings->definers, var, definer);
}

// A size, a scalar argument or a value in memory.
static Sample free_value(Sampler *sampler, IrType type) {
    static const int64_t values[SAMPLE_COUNT / 2] = {1, 2, 7, 64, 127, 4096};
    int64_t value = values[sampler->point / 2];
    sampler->varies = true;
    return (Sample){ir_type_is_integer(type) && type.bits >= (value > 127 ? 16 : 8), value};
}

// Points alternate between the first and the last iteration.
static Sample loop_value(Sampler *sampler, IrRef loop) {
    Sample min = evaluate(sampler, loop->loop.min), extent = evaluate(sampler, loop->loop.extent);
    if (!min.known || !extent.known || extent.value < 1)
        return (Sample){0};
    if (loop->loop.kind == IR_LOOP_UNROLLED || extent.value == 1)
        return min;
    sampler->varies = true;
    if (sampler->point % 2 && !loop->loop.step)
        min.known = !__builtin_add_overflow(min.value, extent.value - 1, &min.value);
    return min;
}

static Sample variable_value(Sampler *sampler, IrRef var) {
    IrRef definer = map_get(&sampler->surroundings->definers, var);
    if (!definer)
        return (Sample){0};
    switch (definer->kind) {
    case IR_FUNCTION: return free_value(sampler, var->type);
    case IR_FOR: return loop_value(sampler, definer);
    case IR_BIND: return evaluate(sampler, definer->let.value);
    default: return definer->axis.value ? evaluate(sampler, definer->axis.value) : (Sample){0};
    }
}

static Sample apply(Sampler *sampler, IrOp op, IrRef a, IrRef b) {
    Sample left = evaluate(sampler, a), right = evaluate(sampler, b);
    IrScalar operands[] = {{.i = left.value}, {.i = right.value}}, result = {0};
    bool known =
        left.known && right.known && ir_scalar_apply(op, a->type, operands, &result) == IR_EVAL_OK;
    return (Sample){known, result.i};
}

static Sample choose(Sampler *sampler, IrRef condition, IrRef then, IrRef otherwise) {
    Sample chosen = evaluate(sampler, condition);
    return chosen.known ? evaluate(sampler, chosen.value ? then : otherwise) : chosen;
}

static Sample call_value(Sampler *sampler, IrRef call) {
    IrList args = call->call.args;
    if (call->call.op == IR_OP_VSCALE)
        return (Sample){true, 1};
    if (call->call.op == IR_OP_LIKELY && args.count == 1)
        return evaluate(sampler, args.items[0]);
    if (call->call.op == IR_OP_IF_THEN_ELSE && args.count == 3)
        return choose(sampler, args.items[0], args.items[1], args.items[2]);
    if (ir_op_info(call->call.op)->op_class == IR_CLASS_BITS && args.count == 2)
        return apply(sampler, call->call.op, args.items[0], args.items[1]);
    return (Sample){0};
}

static Sample compute(Sampler *sampler, IrRef node) {
    switch (node->kind) {
    case IR_INT_IMM: return (Sample){true, node->int_value};
    case IR_VAR: return variable_value(sampler, node);
    case IR_LOAD: {
        IrRef owner = map_get(&sampler->surroundings->definers, node->access.buffer->buffer.data);
        return owner && owner->kind == IR_FUNCTION ? free_value(sampler, node->type) : (Sample){0};
    }
    case IR_BINARY: return apply(sampler, node->binary.op, node->binary.a, node->binary.b);
    case IR_SELECT:
        return choose(sampler, node->branch.condition, node->branch.then, node->branch.otherwise);
    case IR_CALL: return call_value(sampler, node);
    case IR_NOT: {
        Sample operand = evaluate(sampler, node->operand);
        return (Sample){operand.known, !operand.value};
    }
    case IR_CAST: {
        Sample operand = evaluate(sampler, node->operand);
        IrScalar result = {0};
        if (operand.known)
            ir_scalar_cast(node->operand->type, node->type, (IrScalar){.i = operand.value},
                           &result);
        return (Sample){operand.known, result.i};
    }
    default: return (Sample){0};
    }
}

// A variable that is bound in terms of itself finds its own unfinished entry, which is unknown.
static Sample evaluate(Sampler *sampler, IrRef node) {
    Sample *value = map_get(&sampler->memo, node);
    if (value)
        return *value;
    value = ARENA_NEW(sampler->arena, Sample);
    map_put(sampler->arena, &sampler->memo, node, value);
    bool integral = ir_type_is_integer(node->type) || node->type.code == IR_BOOL;
    if (integral && !ir_type_is_vector(node->type) && sampler->depth < IR_MAX_DEPTH) {
        sampler->depth++;
        *value = compute(sampler, node);
        sampler->depth--;
    }
    return *value;
}

bool sample_constant(Surroundings *surroundings, IrRef expression, int64_t *value) {
    if (ir_as_int(expression, value))
        return true;
    Sampler sampler = {surroundings, arena_new(surroundings->arena)};
    Sample result = evaluate(&sampler, expression);
    arena_free(sampler.arena);
    *value = result.value;
    return result.known && !sampler.varies;
}

bool sample_at(Surroundings *surroundings, unsigned point, IrRef expression, int64_t *value) {
    Sampler sampler = {surroundings, arena_new(surroundings->arena), .point = point};
    Sample result = evaluate(&sampler, expression);
    IR_EACH (guard, surroundings->guards) {
        Sample holds = evaluate(&sampler, guard);
        result.known &= !holds.known || holds.value;
    }
    arena_free(sampler.arena);
    *value = result.value;
    return result.known;
}
