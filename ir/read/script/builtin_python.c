// The few functions of Python itself that constants and kernels use.
#include "ir/read/script/builtin.h"

#include <math.h>
#include <stdlib.h>

static Value unknown(Call *call) {
    return (Value){VALUE_OPAQUE, arena_format(call->t->scratch, "this call of %s", call->name)};
}

// The variant is the first letter of the comparison that picks the later argument.
static Value extreme(Call *call) {
    Value best = script_arg(call, 0, "");
    VEC_EACH (arg, call->args) {
        if (!script_is_number(*arg))
            return unknown(call);
        Value wins = script_binary(call->t, call->variant == '<' ? "<" : ">", *arg, best);
        best = wins.kind == VALUE_BOOL && wins.integer ? *arg : best;
    }
    return call->args.count > 1 ? best : unknown(call);
}

static Value length(Call *call) {
    Value list = script_arg(call, 0, "");
    return list.kind == VALUE_LIST ? script_int((int64_t)list.items.count) : unknown(call);
}

static Value list(Call *call) {
    Value items = script_arg(call, 0, "");
    return items.kind == VALUE_LIST ? items : unknown(call);
}

static Value to_float(Call *call) {
    Value value = script_arg(call, 0, "");
    char *end = NULL;
    if (value.kind == VALUE_STRING) {
        double real = strtod(value.text, &end);
        return *end ? unknown(call) : (Value){VALUE_FLOAT, .real = real};
    }
    return script_is_number(value) ? script_binary(call->t, "/", value, script_int(1))
                                   : unknown(call);
}

static Value to_int(Call *call) {
    Value value = script_arg(call, 0, "");
    if (script_is(value, IR_INT_IMM))
        return script_int(value.node->int_value);
    if (value.kind == VALUE_FLOAT && fabs(value.real) < 0x1p63)
        return script_int((int64_t)value.real);
    return value.kind == VALUE_INT || value.kind == VALUE_BOOL ? script_int(value.integer)
                                                               : unknown(call);
}

static Value square_root(Call *call) {
    Value value = to_float(call);
    return value.kind == VALUE_FLOAT ? (Value){VALUE_FLOAT, .real = sqrt(value.real)} : value;
}

// From TVM 0.27 a type variable is a size.
static Value type_var(Call *call) {
    return script_node(ir_var(call->t->arena, "", IR_INT64));
}

static Value range(Call *call) {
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
