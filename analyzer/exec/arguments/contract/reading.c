#include "analyzer/exec/arguments/contract/reading.h"

#include "ir/query.h"
#include "ir/support/text.h"

#include <inttypes.h>

enum { MOST_CASES = 200000000, MOST_OPERANDS = 3 };

static void bind(InputReading *reading, IrRef var, int64_t value) {
    int64_t *slot = map_get(&reading->values, var);
    if (!slot) {
        slot = ARENA_NEW(reading->arena, int64_t);
        map_put(reading->arena, &reading->values, var, slot);
    }
    *slot = value;
}

InputReading reading_open(Arena *arena, const Arguments *arguments) {
    InputReading reading = {arena, arguments};
    VEC_EACH (size, arguments->sizes)
        bind(&reading, size->var, size->value);
    Parameter *parameter = arguments->parameters;
    IR_EACH (param, arguments->function->function.params)
        map_put(arena, &reading.parameters, param->kind == IR_BUFFER ? param->buffer.data : param,
                parameter++);
    return reading;
}

Parameter *reading_parameter(const InputReading *reading, IrRef node) {
    return map_get(&reading->parameters,
                   node->kind == IR_LOAD ? node->access.buffer->buffer.data : node);
}

bool reading_element(const InputReading *reading, IrRef node, InputElement *element) {
    *element = (InputElement){reading_parameter(reading, node)};
    if (!element->parameter || node->kind != IR_LOAD)
        return element->parameter;
    const Array *array = &element->parameter->values;
    IrList indices = node->access.indices;
    if (indices.count != 1 && indices.count != array->shape.rank)
        return false;
    for (size_t i = 0; i < indices.count; i++) {
        // A pointer is flat, whatever shape its array has.
        int64_t extent = indices.count == 1 ? (int64_t)array->count : array->shape.extents[i];
        IrScalar index;
        if (!reading_value(reading, indices.items[i], &index) || index.i < -extent ||
            index.i >= extent)
            return false;
        element->position =
            element->position * (size_t)extent + (size_t)(index.i < 0 ? index.i + extent : index.i);
    }
    return true;
}

static bool read_named(const InputReading *reading, IrRef node, IrScalar *value) {
    const int64_t *known = map_get(&reading->values, node);
    InputElement element;
    if (known)
        value->i = *known;
    else if (reading_element(reading, node, &element))
        *value = array_get(&element.parameter->values, element.position);
    else
        return false;
    return true;
}

static bool apply(const InputReading *reading, IrOp op, IrList operands, IrScalar *value) {
    IrScalar values[MOST_OPERANDS] = {0};
    if (!operands.count || operands.count > MOST_OPERANDS)
        return false;
    for (size_t i = 0; i < operands.count; i++) {
        if (!reading_value(reading, operands.items[i], &values[i]))
            return false;
        if ((op == IR_OP_AND && !values[i].i) || (op == IR_OP_OR && values[i].i)) {
            *value = values[i];
            return true;
        }
    }
    return ir_scalar_apply(op, operands.items[0]->type, values, value) == IR_EVAL_OK;
}

static bool choose(const InputReading *reading, const IrRef *parts, IrScalar *value) {
    return reading_value(reading, parts[0], value) &&
           reading_value(reading, parts[value->i ? 1 : 2], value);
}

bool reading_value(const InputReading *reading, IrRef node, IrScalar *value) {
    switch (node->kind) {
    case IR_INT_IMM: value->i = node->int_value; return true;
    case IR_FLOAT_IMM: value->f = ir_scalar_round(node->type, node->float_value); return true;
    case IR_VAR:
    case IR_LOAD: return read_named(reading, node, value);
    case IR_CAST:
        return reading_value(reading, node->operand, value) &&
               ir_scalar_cast(node->operand->type, node->type, *value, value) == IR_EVAL_OK;
    case IR_NOT:
        if (!reading_value(reading, node->operand, value))
            return false;
        value->i = !value->i;
        return true;
    case IR_SELECT:
        return choose(reading,
                      (IrRef[]){node->branch.condition, node->branch.then, node->branch.otherwise},
                      value);
    case IR_BINARY:
        return apply(reading, node->binary.op,
                     (IrList){(IrRef[]){node->binary.a, node->binary.b}, 2}, value);
    case IR_CALL:
        if (node->call.op == IR_OP_IF_THEN_ELSE && node->call.args.count == 3)
            return choose(reading, node->call.args.items, value);
        return apply(reading, node->call.op, node->call.args, value);
    default: return false;
    }
}

bool reading_is(const InputReading *reading, IrRef condition, bool truth) {
    IrScalar value;
    return reading_value(reading, condition, &value) && (value.i != 0) == truth;
}

bool reading_case_holds(const InputReading *reading, const IrClause *clause) {
    IrScalar passes = {1};
    return (!clause->filter || reading_value(reading, clause->filter, &passes)) &&
           (!passes.i || reading_is(reading, clause->condition, true));
}

static bool each_case_from(InputReading *reading, const IrClause *clause, size_t depth,
                           CaseVisitor *visit, void *context) {
    if (++reading->cases > MOST_CASES)
        return false;
    if (depth == clause->ranges.count)
        return visit(clause, context);
    const IrQuantifier *range = &clause->ranges.items[depth];
    IrScalar start, stop;
    if (!reading_value(reading, range->start, &start) ||
        !reading_value(reading, range->stop, &stop))
        return false;
    for (int64_t value = start.i; value < stop.i; value++) {
        bind(reading, range->var, value);
        if (!each_case_from(reading, clause, depth + 1, visit, context))
            return false;
    }
    return true;
}

bool reading_each_case(InputReading *reading, const IrClause *clause, CaseVisitor *visit,
                       void *context) {
    return each_case_from(reading, clause, 0, visit, context);
}

static bool holds(const IrClause *clause, void *context) {
    return reading_case_holds(context, clause);
}

const char *contract_breach(Arena *arena, const Arguments *arguments, IrClauses contract) {
    InputReading reading = reading_open(arena, arguments);
    VEC_EACH (clause, contract) {
        if (reading_each_case(&reading, clause, holds, &reading))
            continue;
        if (reading.cases > MOST_CASES)
            return arena_format(arena, "'%s' has too many cases to check", clause->text);
        Text text = {.arena = arena};
        text_format(&text, "'%s' is false", clause->text);
        VEC_EACH (range, clause->ranges) {
            const int64_t *value = map_get(&reading.values, range->var);
            if (value)
                text_format(&text, "%s%s = %" PRId64,
                            range == clause->ranges.items ? " when " : ", ", ir_name(range->var),
                            *value);
        }
        return text_string(&text);
    }
    return NULL;
}
