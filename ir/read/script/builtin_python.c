// The few functions of Python itself that constants and kernels use.
#include "ir/read/script/builtin.h"

#include <math.h>
#include <stdlib.h>

static ScriptValue unknown(ScriptCall *call) {
    return (ScriptValue){VALUE_OPAQUE,
                         arena_format(call->t->scratch, "this call of %s", call->name)};
}

// The variant is the first letter of the comparison that picks the later argument.
static ScriptValue extreme(ScriptCall *call) {
    ScriptValue best = script_arg(call, 0, "");
    VEC_EACH (arg, call->args) {
        if (!script_is_number(*arg))
            return unknown(call);
        ScriptValue wins = script_binary(call->t, call->variant == '<' ? "<" : ">", *arg, best);
        best = wins.kind == VALUE_BOOL && wins.integer ? *arg : best;
    }
    return call->args.count > 1 ? best : unknown(call);
}

static ScriptValue length(ScriptCall *call) {
    ScriptValue list = script_arg(call, 0, "");
    return list.kind == VALUE_LIST ? script_int((int64_t)list.items.count) : unknown(call);
}

static ScriptValue list(ScriptCall *call) {
    ScriptValue items = script_arg(call, 0, "");
    return items.kind == VALUE_LIST ? items : unknown(call);
}

static ScriptValue to_float(ScriptCall *call) {
    ScriptValue value = script_arg(call, 0, "");
    char *end = NULL;
    if (value.kind == VALUE_STRING) {
        double real = strtod(value.text, &end);
        return *end ? unknown(call) : (ScriptValue){VALUE_FLOAT, .real = real};
    }
    return script_is_number(value) ? script_binary(call->t, "/", value, script_int(1))
                                   : unknown(call);
}

static ScriptValue to_int(ScriptCall *call) {
    ScriptValue value = script_arg(call, 0, "");
    if (script_is(value, IR_INT_IMM))
        return script_int(value.node->int_value);
    if (value.kind == VALUE_FLOAT && fabs(value.real) < 0x1p63)
        return script_int((int64_t)value.real);
    return value.kind == VALUE_INT || value.kind == VALUE_BOOL ? script_int(value.integer)
                                                               : unknown(call);
}

static ScriptValue square_root(ScriptCall *call) {
    ScriptValue value = to_float(call);
    return value.kind == VALUE_FLOAT ? (ScriptValue){VALUE_FLOAT, .real = sqrt(value.real)} : value;
}

// From TVM 0.27 a type variable is a size.
static ScriptValue type_var(ScriptCall *call) {
    return script_node(ir_var(call->t->arena, "", IR_INT64));
}

static ScriptValue range(ScriptCall *call) {
    return call->t->outside ? unknown(call) : script_call_range(call);
}

const Builtin script_python_builtins[] = {
    {"range", range, IR_LOOP_SERIAL},
    {"min", extreme, '<'},
    {"max", extreme, '>'},
    {"len", length},
    {"list", list},
    {"tuple", list},
    {"float", to_float},
    {"int", to_int},
    {"math.sqrt", square_root},
    {"typing.TypeVar", type_var},
    {"TypeVar", type_var},
    {0},
};
