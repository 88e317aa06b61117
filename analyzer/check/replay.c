// Evaluates the IR itself at a witness, with the machine's own arithmetic, as a check on the terms.
#include "analyzer/check/decide.h"
#include "analyzer/check/facts/symbols.h"
#include "ir/query.h"

typedef struct {
    Arena *arena;
    Map vars, memo; // to a Wide; a node whose value is not known maps to the replay itself
    Wide lane;
} Replay;

static bool evaluate(Replay *replay, IrRef expr, Wide *value);

static bool evaluate_operation(Replay *replay, IrRef expr, IrOp op, const IrRef *operands,
                               size_t count, Wide *value) {
    IrScalar scalars[2] = {0}, result = {0};
    for (size_t i = 0; i < count; i++) {
        if (i >= COUNT_OF(scalars) || !evaluate(replay, operands[i], value))
            return false;
        scalars[i] = symbol_to_scalar(operands[i]->type, *value);
    }
    IrType type = ir_type_element(operands[0]->type), to = ir_type_element(expr->type);
    IrEval status = expr->kind == IR_CAST ? ir_scalar_cast(type, to, scalars[0], &result)
                                          : ir_scalar_apply(op, type, scalars, &result);
    *value = symbol_from_scalar(to, result);
    return status == IR_EVAL_OK || status == IR_EVAL_WRAPPED;
}

static bool evaluate_choice(Replay *replay, const IrRef *parts, Wide *value) {
    return evaluate(replay, parts[0], value) && evaluate(replay, parts[*value ? 1 : 2], value);
}

static bool evaluate_call(Replay *replay, IrRef call, Wide *value) {
    IrList args = call->call.args;
    if (call->call.op == IR_OP_IF_THEN_ELSE && args.count == 3)
        return evaluate_choice(replay, args.items, value);
    if (call->call.op == IR_OP_LIKELY && args.count == 1)
        return evaluate(replay, args.items[0], value);
    return ir_op_info(call->call.op)->op_class == IR_CLASS_BITS && args.count &&
           evaluate_operation(replay, call, call->call.op, args.items, args.count, value);
}

static bool evaluate_ramp(Replay *replay, IrRef ramp, Wide *value) {
    Wide base = 0, stride = 0;
    if (!evaluate(replay, ramp->ramp.base, &base) || !evaluate(replay, ramp->ramp.stride, &stride))
        return false;
    IrType type = ir_type_element(ramp->type);
    *value =
        symbol_from_scalar(type, ir_scalar_decode(type, (uint64_t)(base + stride * replay->lane)));
    return interval_within((Interval){base + stride * replay->lane, base + stride * replay->lane},
                           interval_of_type(type));
}

static bool compute(Replay *replay, IrRef expr, Wide *value) {
    switch (expr->kind) {
    case IR_INT_IMM:
        *value = symbol_from_scalar(expr->type, (IrScalar){.i = expr->int_value});
        return true;
    case IR_CAST:
        return evaluate_operation(replay, expr, IR_OP_UNMODELLED, &expr->operand, 1, value);
    case IR_BINARY:
        return evaluate_operation(replay, expr, expr->binary.op,
                                  (IrRef[]){expr->binary.a, expr->binary.b}, 2, value);
    case IR_NOT: {
        bool known = evaluate(replay, expr->operand, value);
        *value = !*value;
        return known;
    }
    case IR_SELECT:
        return evaluate_choice(
            replay, (IrRef[]){expr->branch.condition, expr->branch.then, expr->branch.otherwise},
            value);
    case IR_RAMP: return evaluate_ramp(replay, expr, value);
    case IR_BROADCAST: return evaluate(replay, expr->operand, value);
    case IR_CALL: return evaluate_call(replay, expr, value);
    default: return false;
    }
}

// False for what takes memory or floats to know.
static bool evaluate(Replay *replay, IrRef expr, Wide *value) {
    *value = 0;
    if (!ir_is_expr(expr) || !is_integral(expr->type))
        return false;
    const void *known = map_get(expr->kind == IR_VAR ? &replay->vars : &replay->memo, expr);
    if (!known && expr->kind != IR_VAR) {
        known =
            compute(replay, expr, value) ? arena_copy(replay->arena, value, sizeof *value) : replay;
        map_put(replay->arena, &replay->memo, expr, known);
    }
    if (!known || known == replay)
        return false;
    *value = *(const Wide *)known;
    return true;
}

static bool follow(Replay *replay, Model *model, const Instance *instance, const Trail *step) {
    Term term = instance_term(instance, step->term);
    bool modelled = !(term->origins & (ORIGIN_OPAQUE | ORIGIN_UNSETTLED));
    Wide value = 0, expected = modelled ? model_value(model, term) : 0;
    replay->memo = (Map){0};
    replay->lane = step->lane ? model_value(model, instance_term(instance, step->lane)) : 0;
    bool evaluated = step->expr && evaluate(replay, step->expr, &value);
    if (step->var) {
        bool known = (evaluated || modelled) && !ir_type_is_vector(step->var->type);
        map_put(replay->arena, &replay->vars, step->var,
                known ? arena_copy(replay->arena, evaluated ? &value : &expected, sizeof value)
                      : NULL);
    }
    return !evaluated || !modelled || value == expected;
}

bool replay_agrees(Facts *facts, Model *model, const Instance *instance, const Trail *last) {
    Replay replay = {arena_new(facts->arena)};
    VEC(const Trail *) steps = {0};
    for (const Trail *step = instance->place->trail; step; step = step->before)
        VEC_PUSH(replay.arena, steps, step);
    bool agrees = true;
    for (size_t i = steps.count; agrees && i-- > 0;)
        agrees = follow(&replay, model, instance, steps.items[i]);
    if (agrees && last && last->expr)
        agrees = follow(&replay, model, instance, last);
    arena_free(replay.arena);
    return agrees && !model->overflowed;
}
