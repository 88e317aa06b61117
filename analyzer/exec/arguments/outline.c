#include "analyzer/exec/arguments/outline.h"

#include "ir/query.h"
#include "ir/scalar.h"
#include "ir/walk.h"

// Nodes that one evaluation may visit. It bounds both time and depth, even on a cycle of bindings.
enum { EVALUATION_FUEL = 400 };

typedef struct {
    Outline *outline;
    IrRef module;
    IrVec functions;
    Map seen_functions, seen_conditions;
} Outlining;

static void add_source(Outline *outline, IrRef var, IrRef source) {
    if (var->kind == IR_BUFFER)
        var = var->buffer.data;
    IrVec *sources = map_get(&outline->sources, var);
    if (!sources) {
        sources = ARENA_NEW(outline->arena, IrVec);
        map_put(outline->arena, &outline->sources, var, sources);
    }
    VEC_PUSH(outline->arena, *sources, source);
}

static void add_condition(Outlining *survey, IrRef condition) {
    Outline *outline = survey->outline;
    if (!map_add(outline->arena, &survey->seen_conditions, condition))
        return;
    if (condition->kind == IR_BINARY && condition->binary.op == IR_OP_AND) {
        add_condition(survey, condition->binary.a);
        add_condition(survey, condition->binary.b);
    } else {
        VEC_PUSH(outline->arena, outline->conditions, condition);
    }
}

static void add_function(Outlining *survey, IrRef function) {
    if (map_add(survey->outline->arena, &survey->seen_functions, function))
        VEC_PUSH(survey->outline->arena, survey->functions, function);
}

static void survey_call(Outlining *survey, IrRef call) {
    if (call->call.op == IR_OP_ASSUME && call->call.args.count == 1)
        add_condition(survey, call->call.args.items[0]);
    IrList arguments;
    IrRef callee = ir_callee(survey->module, call, &arguments);
    if (!callee)
        return;
    add_function(survey, callee);
    for (size_t i = 0; i < callee->function.params.count; i++)
        add_source(survey->outline, callee->function.params.items[i], arguments.items[i]);
}

static IrWalk survey_node(IrRef node, void *context) {
    Outlining *survey = context;
    Outline *outline = survey->outline;
    VEC_PUSH(outline->arena, outline->nodes, node);
    switch (node->kind) {
    case IR_LET:
    case IR_BIND: add_source(outline, node->let.var, node->let.value); break;
    case IR_FOR: add_source(outline, node->loop.var, node); break;
    case IR_STORE: add_source(outline, node->access.buffer, node->access.value); break;
    case IR_MATCH:
        add_source(outline, node->match.buffer, node->match.source->region.buffer);
        break;
    case IR_AXIS:
        if (node->axis.value)
            add_source(outline, node->axis.var, node->axis.value);
        break;
    case IR_ASSERT: add_condition(survey, node->assertion.condition); break;
    case IR_CALL: survey_call(survey, node); break;
    default: break;
    }
    return IR_WALK_INTO;
}

Outline outline_function(Arena *arena, IrRef module, IrRef function) {
    Outline outline = {.arena = arena};
    Outlining survey = {.outline = &outline, .module = module};
    add_function(&survey, function);
    for (size_t i = 0; i < survey.functions.count; i++)
        ir_walk(arena, survey.functions.items[i], survey_node, &survey);
    return outline;
}

void outline_assume(Outline *outline, IrRef condition) {
    add_condition(&(Outlining){outline}, condition);
}

IrList outline_sources(const Outline *outline, IrRef var) {
    const IrVec *sources = map_get(&outline->sources, var);
    return sources ? (IrList){sources->items, sources->count} : (IrList){0};
}

void outline_set(Outline *outline, IrRef var, int64_t value) {
    int64_t *slot = map_get(&outline->values, var);
    if (!slot) {
        slot = ARENA_NEW(outline->arena, int64_t);
        map_put(outline->arena, &outline->values, var, slot);
    }
    *slot = value;
}

typedef struct {
    const Outline *outline;
    int fuel;
} Evaluation;

static bool evaluate(Evaluation *evaluation, IrRef node, IrScalar *result);

static bool evaluate_var(Evaluation *evaluation, IrRef var, IrScalar *result) {
    const int64_t *value = map_get(&evaluation->outline->values, var);
    if (value) {
        result->i = *value;
        return true;
    }
    IrList sources = outline_sources(evaluation->outline, var);
    return sources.count == 1 && evaluate(evaluation, sources.items[0], result);
}

static bool apply(Evaluation *evaluation, IrOp op, IrList operands, IrScalar *result) {
    IrScalar values[2] = {0};
    if (!operands.count || operands.count > COUNT_OF(values) ||
        operands.count != ir_op_info(op)->fewest)
        return false;
    for (size_t i = 0; i < operands.count; i++) {
        if (!evaluate(evaluation, operands.items[i], &values[i]))
            return false;
    }
    return ir_scalar_apply(op, operands.items[0]->type, values, result) == IR_EVAL_OK;
}

static bool evaluate(Evaluation *evaluation, IrRef node, IrScalar *result) {
    if (--evaluation->fuel < 0 || ir_type_is_vector(node->type) ||
        (!ir_type_is_integer(node->type) && node->type.code != IR_BOOL))
        return false;
    IrScalar operand = {0};
    switch (node->kind) {
    case IR_INT_IMM: result->i = node->int_value; return true;
    case IR_VAR: return evaluate_var(evaluation, node, result);
    case IR_CAST:
        return evaluate(evaluation, node->operand, &operand) &&
               ir_scalar_cast(node->operand->type, node->type, operand, result) == IR_EVAL_OK;
    case IR_NOT:
        if (!evaluate(evaluation, node->operand, &operand))
            return false;
        result->i = !operand.i;
        return true;
    case IR_SELECT:
        return evaluate(evaluation, node->branch.condition, &operand) &&
               evaluate(evaluation, operand.i ? node->branch.then : node->branch.otherwise, result);
    case IR_BINARY:
        return apply(evaluation, node->binary.op,
                     (IrList){(IrRef[]){node->binary.a, node->binary.b}, 2}, result);
    case IR_CALL: return apply(evaluation, node->call.op, node->call.args, result);
    default: return false;
    }
}

bool outline_value(const Outline *outline, IrRef expression, int64_t *value) {
    IrScalar result = {0};
    if (!evaluate(&(Evaluation){outline, EVALUATION_FUEL}, expression, &result))
        return false;
    *value = result.i;
    return true;
}
