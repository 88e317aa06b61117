#include "analyzer/check/syntax/samples.h"

#include "ir/query.h"
#include "ir/scalar.h"
#include "ir/walk.h"

#include <string.h>

enum { MOST_ITERATIONS = 4096, DEEPEST_INLINING = 64 };

typedef struct {
    bool known;
    IrScalar value;
} Sample;

// An odometer with a wheel for each loop, in the order in which an evaluation asks for them.
typedef struct {
    int64_t at, count;
} Wheel;

typedef struct {
    VEC(Wheel) wheels;
    size_t turned; // in this evaluation
    NamedValues witness;
} Odometer;

typedef struct {
    Surroundings *surroundings;
    Arena *arena;
    Map memo;
    unsigned point, depth;
    Odometer *odometer; // if set, it chooses the iteration, and no value is made up
    bool varies;        // something was evaluated that is no constant
} Sampler;

static Sample evaluate(Sampler *sampler, IrRef node);

void surroundings_define(Surroundings *surroundings, IrRef var, IrRef definer) {
    if (map_get(&surroundings->consulted, var) && map_get(&surroundings->definers, var) != definer)
        surroundings->epoch = ARENA_NEW(surroundings->arena, char);
    map_put(surroundings->arena, &surroundings->definers, var, definer);
}

Surroundings surroundings_of(Arena *arena, IrRef function) {
    Surroundings surroundings = {arena, function, .epoch = function};
    IR_EACH (param, function->function.params) {
        IrList vars = ir_collect(arena, param, IR_VAR);
        IR_EACH (var, vars)
            surroundings_define(&surroundings, var, function);
    }
    return surroundings;
}

static IrRef definer_of(Surroundings *surroundings, IrRef var) {
    map_add(surroundings->arena, &surroundings->consulted, var);
    return map_get(&surroundings->definers, var);
}

static Sample integer(int64_t value) {
    return (Sample){true, {.i = value}};
}

// A size, a scalar argument or a value in memory.
static Sample free_value(Sampler *sampler, IrType type) {
    static const int64_t values[SAMPLE_COUNT / 2] = {1, 2, 7, 64, 127, 4096};
    int64_t value = values[sampler->point / 2];
    sampler->varies = true;
    bool fits = ir_type_is_integer(type) && type.bits >= (value > 127 ? 16 : 8);
    return fits && !sampler->odometer ? integer(value) : (Sample){0};
}

static Sample witnessed(Sampler *sampler, IrRef var, int64_t value) {
    VEC_PUSH(sampler->surroundings->arena, sampler->odometer->witness,
             (NamedValue){ir_name(var), value});
    sampler->varies = true;
    return integer(value);
}

static Sample parameter_value(Sampler *sampler, IrRef var) {
    VEC_EACH (setting, sampler->surroundings->settings) {
        if (sampler->odometer && ir_type_is_integer(var->type) &&
            strcmp(setting->name, ir_name(var)) == 0)
            return witnessed(sampler, var, setting->value);
    }
    return free_value(sampler, var->type);
}

static Sample wheel_value(Sampler *sampler, IrRef loop, int64_t min, int64_t extent) {
    Odometer *odometer = sampler->odometer;
    int64_t value;
    if (loop->loop.step || __builtin_add_overflow(min, extent, &value))
        return (Sample){0};
    if (odometer->turned == odometer->wheels.count)
        VEC_PUSH(sampler->surroundings->arena, odometer->wheels, (Wheel){0, extent});
    return witnessed(sampler, loop->loop.var, min + odometer->wheels.items[odometer->turned++].at);
}

// False once each iteration has had its turn.
static bool advance(Odometer *odometer) {
    for (; odometer->wheels.count; odometer->wheels.count--) {
        Wheel *last = &odometer->wheels.items[odometer->wheels.count - 1];
        if (++last->at < last->count)
            return true;
    }
    return false;
}

// Points alternate between the first and the last iteration.
static Sample loop_value(Sampler *sampler, IrRef loop) {
    Sample min = evaluate(sampler, loop->loop.min), extent = evaluate(sampler, loop->loop.extent);
    if (!min.known || !extent.known || extent.value.i < 1)
        return (Sample){0};
    if (sampler->odometer)
        return wheel_value(sampler, loop, min.value.i, extent.value.i);
    if (loop->loop.kind == IR_LOOP_UNROLLED || extent.value.i == 1)
        return min;
    sampler->varies = true;
    if (sampler->point % 2 && !loop->loop.step)
        min.known = !__builtin_add_overflow(min.value.i, extent.value.i - 1, &min.value.i);
    return min;
}

static Sample variable_value(Sampler *sampler, IrRef var) {
    IrRef definer = definer_of(sampler->surroundings, var);
    if (!definer)
        return (Sample){0};
    switch (definer->kind) {
    case IR_FUNCTION: return parameter_value(sampler, var);
    case IR_FOR: return loop_value(sampler, definer);
    case IR_BIND: return evaluate(sampler, definer->let.value);
    default: return definer->axis.value ? evaluate(sampler, definer->axis.value) : (Sample){0};
    }
}

// `b` is NULL if there is one operand.
static Sample apply(Sampler *sampler, IrOp op, IrRef a, IrRef b) {
    Sample left = evaluate(sampler, a), right = b ? evaluate(sampler, b) : integer(0);
    IrScalar operands[] = {left.value, right.value}, result = {0};
    bool alike = !b || ir_type_is_float(a->type) == ir_type_is_float(b->type);
    bool known = alike && left.known && right.known &&
                 ir_scalar_apply(op, a->type, operands, &result) == IR_EVAL_OK;
    return (Sample){known, result};
}

static Sample choose(Sampler *sampler, IrRef condition, IrRef then, IrRef otherwise) {
    Sample chosen = evaluate(sampler, condition);
    return chosen.known ? evaluate(sampler, chosen.value.i ? then : otherwise) : chosen;
}

static Sample call_value(Sampler *sampler, IrRef call) {
    IrList args = call->call.args;
    if (call->call.op == IR_OP_VSCALE)
        return sampler->odometer ? (Sample){0} : integer(1);
    if (call->call.op == IR_OP_LIKELY && args.count == 1)
        return evaluate(sampler, args.items[0]);
    if (call->call.op == IR_OP_IF_THEN_ELSE && args.count == 3)
        return choose(sampler, args.items[0], args.items[1], args.items[2]);
    if (ir_op_info(call->call.op)->op_class == IR_CLASS_BITS && args.count == 2)
        return apply(sampler, call->call.op, args.items[0], args.items[1]);
    if ((call->call.op == IR_OP_CEIL || call->call.op == IR_OP_LOG2) && args.count == 1)
        return apply(sampler, call->call.op, args.items[0], NULL); // how sorts count their rounds
    return (Sample){0};
}

static Sample cast_value(Sampler *sampler, IrRef cast) {
    Sample operand = evaluate(sampler, cast->operand);
    if (operand.known)
        operand.known = ir_scalar_cast(cast->operand->type, cast->type, operand.value,
                                       &operand.value) <= IR_EVAL_WRAPPED;
    return operand;
}

static Sample compute(Sampler *sampler, IrRef node) {
    switch (node->kind) {
    case IR_INT_IMM: return integer(node->int_value);
    case IR_FLOAT_IMM: return (Sample){true, {.f = ir_scalar_round(node->type, node->float_value)}};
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
        return (Sample){operand.known, {.i = !operand.value.i}};
    }
    case IR_CAST: return cast_value(sampler, node);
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
    bool integral = is_integral(node->type);
    bool real = ir_type_is_float(node->type) && sampler->odometer; // TVM folds few floats
    if ((integral || real) && !ir_type_is_vector(node->type) && sampler->depth < IR_MAX_DEPTH) {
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
    *value = result.value.i;
    return result.known && !sampler.varies;
}

bool sample_at(Surroundings *surroundings, unsigned point, IrRef expression, int64_t *value) {
    Sampler sampler = {surroundings, arena_new(surroundings->arena), .point = point};
    Sample result = evaluate(&sampler, expression);
    IR_EACH (guard, surroundings->guards) {
        Sample holds = evaluate(&sampler, guard);
        result.known &= !holds.known || holds.value.i;
    }
    arena_free(sampler.arena);
    *value = result.value.i;
    return result.known;
}

bool sample_varies(Surroundings *surroundings, IrRef expression) {
    bool any = false;
    int64_t first = 0, value;
    for (unsigned point = 0; point < SAMPLE_COUNT; point++) {
        if (!sample_at(surroundings, point, expression, &value))
            continue;
        if (any && value != first)
            return true;
        any = true;
        first = value;
    }
    return false;
}

// Stops at a jump that may skip something: any but the function's last statement.
static IrWalk find_jump(IrRef node, void *last) {
    bool jumps = node->kind == IR_RETURN || node->kind == IR_BREAK || node->kind == IR_CONTINUE ||
                 node->kind == IR_UNKNOWN_STMT;
    return jumps && node != last ? IR_WALK_STOP : IR_WALK_INTO;
}

static bool has_jumps(const Sampler *sampler) {
    IrRef body = sampler->surroundings->function->function.body, last = body;
    while (last->kind == IR_ATTR || (last->kind == IR_SEQ && last->items.count))
        last = last->kind == IR_ATTR ? last->attr.body : last->items.items[last->items.count - 1];
    return !ir_walk(sampler->arena, body, find_jump, (void *)last);
}

// Whether the statement is skipped at the sampler's point. Refuted means that it surely runs.
static Verdict is_skipped(Sampler *sampler) {
    bool sure = true;
    IR_EACH (loop, sampler->surroundings->loops) {
        Sample extent = evaluate(sampler, loop->loop.extent);
        if (extent.known && extent.value.i < 1)
            return VERDICT_PROVED;
        sure &= extent.known;
    }
    IR_EACH (guard, sampler->surroundings->guards) {
        Sample holds = evaluate(sampler, guard);
        if (holds.known && !holds.value.i)
            return VERDICT_PROVED;
        sure &= holds.known;
    }
    return sure && !has_jumps(sampler) ? VERDICT_REFUTED : VERDICT_UNKNOWN;
}

// A constant is wrong wherever it stands.
static Peak peak_at(Surroundings *surroundings, Odometer *odometer, IrRef expression,
                    int64_t limit) {
    Sampler sampler = {surroundings, arena_new(surroundings->arena), .odometer = odometer};
    odometer->turned = odometer->witness.count = 0;
    Sample result = evaluate(&sampler, expression);
    Peak peak = {VERDICT_PROVED, result.value.i};
    if (!result.known || (expression->type.code == IR_UINT && peak.value < 0))
        peak.verdict = is_skipped(&sampler) == VERDICT_PROVED ? VERDICT_PROVED : VERDICT_UNKNOWN;
    else if (peak.value > limit)
        peak.verdict = sampler.varies ? is_skipped(&sampler) : VERDICT_REFUTED;
    peak.witness = odometer->witness;
    arena_free(sampler.arena);
    return peak;
}

Peak sample_peak(Surroundings *surroundings, IrRef expression, int64_t limit) {
    Odometer odometer = {0};
    for (unsigned i = 0; i < MOST_ITERATIONS && ir_type_is_integer(expression->type); i++) {
        Peak peak = peak_at(surroundings, &odometer, expression, limit);
        if (peak.verdict != VERDICT_PROVED || !advance(&odometer))
            return peak;
    }
    return (Peak){VERDICT_UNKNOWN};
}

typedef struct {
    Surroundings *surroundings;
    Map memo;
    unsigned depth;
} Inliner;

static IrRef inline_variable(IrRef node, void *context) {
    Inliner *inliner = context;
    Surroundings *around = inliner->surroundings;
    IrRef definer = node->kind == IR_VAR ? definer_of(around, node) : NULL, value = NULL;
    if (definer && (definer->kind == IR_BIND || definer->kind == IR_AXIS))
        value = definer->kind == IR_BIND ? definer->let.value : definer->axis.value;
    if (!value || inliner->depth + value->depth > DEEPEST_INLINING)
        return node;
    map_put(around->arena, &inliner->memo, node, node); // it may be bound in terms of itself
    inliner->depth += value->depth + 1;
    IrRef inlined = ir_rewrite(around->arena, value, &inliner->memo, inline_variable, inliner);
    inliner->depth -= value->depth + 1;
    return inlined->depth > DEEPEST_INLINING ? node : inlined;
}

IrRef surroundings_inline(Surroundings *surroundings, IrRef expression) {
    Inliner inliner = {surroundings};
    return ir_rewrite(surroundings->arena, expression, &inliner.memo, inline_variable, &inliner);
}
