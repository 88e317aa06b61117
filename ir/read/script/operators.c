// Python's operators, on plain values and on expressions.
#include "ir/read/script/translate.h"
#include "ir/scalar.h"
#include "ir/support/text.h"

#include <math.h>
#include <string.h>

enum { LONGEST_STRING = 4096 };

static IrOp operator_named(const char *symbol) {
    static const struct {
        const char *symbol;
        IrOp op;
    } others[] = {{"&", IR_OP_BITWISE_AND}, {"|", IR_OP_BITWISE_OR},   {"^", IR_OP_BITWISE_XOR},
                  {"<<", IR_OP_SHIFT_LEFT}, {">>", IR_OP_SHIFT_RIGHT}, {"**", IR_OP_POW}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strcmp(symbol, others[i].symbol) == 0)
            return others[i].op;
    }
    return ir_op_named(symbol);
}

static ScriptValue unsupported(Translator *t, const char *symbol) {
    return (ScriptValue){VALUE_OPAQUE,
                         arena_format(t->scratch, "this use of the operator %s", symbol)};
}

static bool integer_power(int64_t base, int64_t exponent, int64_t *result) {
    *result = 1;
    for (int64_t i = 0; i < exponent && i < 64; i++) {
        if (__builtin_mul_overflow(*result, base, result))
            return false;
    }
    return exponent < 64;
}

static bool apply_to_integers(IrOp op, int64_t a, int64_t b, int64_t *result) {
    if (op == IR_OP_POW)
        return integer_power(a, b, result);
    if (op == IR_OP_SHIFT_LEFT)
        return b >= 0 && b < 63 && !__builtin_mul_overflow(a, INT64_C(1) << b, result);
    IrScalar scalar;
    IrEval status = ir_scalar_apply(op, IR_INT64, (IrScalar[]){{.i = a}, {.i = b}}, &scalar);
    *result = scalar.i;
    return status == IR_EVAL_OK;
}

static double as_real(ScriptValue value) {
    return value.kind == VALUE_FLOAT ? value.real : (double)value.integer;
}

static ScriptValue on_numbers(Translator *t, const char *symbol, IrOp op, ScriptValue a,
                              ScriptValue b) {
    bool compares = ir_op_info(op)->op_class == IR_CLASS_COMPARISON;
    if (a.kind != VALUE_FLOAT && b.kind != VALUE_FLOAT && op != IR_OP_DIV &&
        (op != IR_OP_POW || b.integer >= 0)) {
        int64_t result = 0;
        if (!apply_to_integers(op, a.integer, b.integer, &result))
            return unsupported(t, symbol);
        bool logical = a.kind == VALUE_BOOL && b.kind == VALUE_BOOL && op >= IR_OP_BITWISE_AND &&
                       op <= IR_OP_BITWISE_XOR;
        return compares || logical ? script_bool(result) : script_int(result);
    }
    IrScalar operands[] = {{.f = as_real(a)}, {.f = as_real(b)}}, result;
    if (isnan(operands[0].f) || isnan(operands[1].f) || (op == IR_OP_DIV && operands[1].f == 0) ||
        ir_scalar_apply(op, IR_FLOAT64, operands, &result) != IR_EVAL_OK)
        return unsupported(t, symbol);
    return compares ? script_bool(result.i) : (ScriptValue){VALUE_FLOAT, .real = result.f};
}

static ScriptValue on_string(Translator *t, const char *symbol, IrOp op, ScriptValue a,
                             ScriptValue b) {
    bool joins = op == IR_OP_ADD && b.kind == VALUE_STRING;
    if (!joins && (op != IR_OP_MUL || b.kind != VALUE_INT || b.integer > LONGEST_STRING))
        return unsupported(t, symbol);
    Text text = {.arena = t->scratch};
    for (int64_t i = 0; i < (joins ? 2 : b.integer) && text.length <= LONGEST_STRING; i++)
        text_add(&text, joins && i ? b.text : a.text);
    return text.length > LONGEST_STRING ? unsupported(t, symbol)
                                        : script_string(text_string(&text));
}

static ScriptValue on_list(Translator *t, const char *symbol, IrOp op, ScriptValue a,
                           ScriptValue b) {
    bool joins = op == IR_OP_ADD && b.kind == VALUE_LIST;
    bool repeats = op == IR_OP_MUL && b.kind == VALUE_INT;
    ScriptValue list = {VALUE_LIST, a.text, .items = {0}};
    if (!joins && !repeats)
        return unsupported(t, symbol);
    for (int64_t i = 0; i < (joins ? 2 : b.integer); i++) {
        ScriptValues part = joins && i ? b.items : a.items;
        script_count_copies(t, part.count + 1);
        VEC_EACH (item, part)
            VEC_PUSH(t->scratch, list.items, *item);
    }
    return list;
}

// In a comparison, a Python number takes the type of the other side, and nothing is promoted.
static IrRef compared(Translator *t, ScriptValue value, IrType other) {
    IrRef node = script_expr(t, value);
    bool adopts = value.kind == VALUE_FLOAT
                      ? ir_type_is_float(other)
                      : script_is_number(value) && other.code != IR_HANDLE && other.code != IR_VOID;
    return script_spread(t, adopts ? script_cast(t, ir_type_element(other), node) : node, other);
}

static IrRef on_expressions(Translator *t, IrOp op, ScriptValue a, ScriptValue b) {
    IrRef left = script_expr(t, a), right = script_expr(t, b);
    IrOpClass op_class = ir_op_info(op)->op_class;
    if (op == IR_OP_DIV && ir_type_is_integer(left->type) && ir_type_is_integer(right->type))
        script_give_up(t, "the operator / on integers, which TVM refuses as ambiguous");
    if (op_class == IR_CLASS_LOGIC) {
        if (!ir_type_is_vector(left->type) && !ir_type_is_vector(right->type))
            return ir_binary(t->arena, op, left, right);
        op = op == IR_OP_AND ? IR_OP_BITWISE_AND : IR_OP_BITWISE_OR;
    }
    if (op_class == IR_CLASS_COMPARISON && t->dialect != DIALECT_HYBRID && !script_in_python(t))
        return ir_binary(t->arena, op, compared(t, a, right->type), compared(t, b, left->type));
    return script_operate(t, op, left, right);
}

// "not" is `not in`.
static Truth holds(const char *symbol, ScriptValue a, ScriptValue b) {
    Truth truth = TRUTH_UNKNOWN;
    if (strcmp(symbol, "in") == 0 || strcmp(symbol, "not") == 0)
        truth = script_contains(b, a);
    else if (strcmp(symbol, "==") == 0 || strcmp(symbol, "!=") == 0)
        truth = script_same(a, b);
    else if (script_after(symbol, "is") && b.kind <= VALUE_BOOL && a.kind != VALUE_PATH &&
             a.kind != VALUE_METHOD)
        truth = a.kind == b.kind ? script_same(a, b) : TRUTH_NO;
    bool negates = *symbol == '!' || strstr(symbol, "not");
    return negates && truth != TRUTH_UNKNOWN ? !truth : truth;
}

ScriptValue script_binary(Translator *t, const char *symbol, ScriptValue a, ScriptValue b) {
    if (a.kind == VALUE_OPAQUE || b.kind == VALUE_OPAQUE)
        return a.kind == VALUE_OPAQUE ? a : b;
    Truth truth = holds(symbol, a, b);
    if (truth != TRUTH_UNKNOWN)
        return script_bool(truth);
    if (*symbol == '@' || a.kind == VALUE_LAYOUT || b.kind == VALUE_LAYOUT)
        return script_layout_operator(t, symbol, a, b);
    IrOp op = operator_named(symbol);
    if (op == IR_OP_UNMODELLED)
        return unsupported(t, symbol);
    if (script_is_number(a) && script_is_number(b))
        return on_numbers(t, symbol, op, a, b);
    if (a.kind == VALUE_STRING)
        return on_string(t, symbol, op, a, b);
    if (a.kind == VALUE_LIST)
        return on_list(t, symbol, op, a, b);
    if (op == IR_OP_POW || a.kind == VALUE_HUGE || b.kind == VALUE_HUGE)
        return unsupported(t, symbol);
    return script_node(script_placed(t, on_expressions(t, op, a, b)));
}

static ScriptValue unary_on_number(Translator *t, const char *symbol, ScriptValue operand) {
    switch (*symbol) {
    case '~': return script_binary(t, "^", operand, script_int(-1));
    default: return script_binary(t, "*", operand, script_int(*symbol == '-' ? -1 : 1));
    }
}

ScriptValue script_unary(Translator *t, const char *symbol, ScriptValue operand) {
    if (operand.kind == VALUE_OPAQUE)
        return operand;
    if (*symbol == '-' && operand.kind == VALUE_HUGE && operand.integer == INT64_MIN)
        return script_int(INT64_MIN);
    if (!strchr("n~-+", *symbol) || operand.kind == VALUE_HUGE)
        return unsupported(t, symbol);
    if (*symbol == 'n' && (script_in_python(t) || operand.kind != VALUE_NODE)) {
        Truth truth = script_truth(operand);
        return truth == TRUTH_UNKNOWN ? unsupported(t, symbol) : script_bool(!truth);
    }
    if (script_is_number(operand))
        return unary_on_number(t, symbol, operand);
    IrRef node = script_expr(t, operand);
    switch (*symbol) {
    case 'n': return script_node(ir_not(t->arena, node));
    case '~':
        return script_node(
            ir_call(t->arena, IR_OP_BITWISE_NOT, node->type, IR_LIST(t->arena, node)));
    case '-':
        return script_node(script_operate(t, IR_OP_MUL, node, script_constant(t, node->type, -1)));
    default: return script_node(node);
    }
}
