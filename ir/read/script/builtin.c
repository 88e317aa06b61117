// Finds the function that a call names, and hands it its arguments.
#include "ir/read/script/builtin.h"

#include <string.h>

ScriptValue script_arg(ScriptCall *call, size_t position, const char *name) {
    if (position < call->args.count)
        return call->args.items[position];
    VEC_EACH (keyword, call->keywords) {
        if (strcmp(keyword->name, name) == 0) {
            keyword->taken = true;
            return keyword->value;
        }
    }
    return (ScriptValue){VALUE_NONE};
}

IrRef script_optional_arg(ScriptCall *call, size_t position, const char *name) {
    ScriptValue value = script_arg(call, position, name);
    return value.kind == VALUE_NONE ? NULL : script_expr(call->t, value);
}

IrRef script_expr_arg(ScriptCall *call, size_t position, const char *name) {
    IrRef node = script_optional_arg(call, position, name);
    if (!node)
        script_give_up(call->t, "a call of %s without its argument %s", call->name, name);
    return node;
}

IrType script_type_arg(ScriptCall *call, size_t position, const char *name, IrType otherwise) {
    ScriptValue value = script_arg(call, position, name);
    return value.kind == VALUE_NONE ? otherwise : script_type(call->t, value);
}

static const Builtin *find_in(const Builtin *table, const char *name) {
    for (; table->name; table++) {
        if (*table->name == *name && strcmp(table->name, name) == 0)
            return table;
    }
    return NULL;
}

static ScriptValue construct(ScriptCall *call) {
    IrType type;
    script_type_named(call->t->dialect, call->name, &type);
    return script_call_type(call, type);
}

static const Builtin constructor = {"", construct}, intrinsic = {"", script_call_intrinsic};

static const Builtin *find_in_script(const char *name) {
    static const Builtin *const tables[] = {script_buffer_builtins, script_scope_builtins,
                                            script_value_builtins, script_intrinsic_builtins};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const Builtin *found = find_in(tables[i], name);
        if (found)
            return found;
    }
    return script_type_named(DIALECT_TIR, name, &(IrType){0}) ? &constructor : &intrinsic;
}

static const Builtin *find_in_hybrid(const char *name) {
    const Builtin *found = find_in(script_hybrid_builtins, name);
    return found || !script_type_named(DIALECT_HYBRID, name, &(IrType){0}) ? found : &constructor;
}

// Parts of TVM's ordinary API that mean the same as their namesakes in TVMScript.
static const Builtin *find_in_tvm(const char *name) {
    static const char *const namesakes[] = {
        "const",  "IntImm",    "FloatImm", "StringImm", "meta_var",     "call_tir",  "Cast",
        "Select", "floordiv",  "floormod", "ceildiv",   "if_then_else", "min_value", "max_value",
        "Ramp",   "Broadcast", "Target",   "all",       "any"};
    for (size_t i = 0; i < COUNT_OF(namesakes); i++) {
        if (strcmp(name, namesakes[i]) == 0)
            return find_in_script(name);
    }
    return NULL;
}

static const Builtin *find(const char *path, const char **name) {
    if ((*name = script_member(path)))
        return find_in_script(*name);
    if ((*name = script_after(path, "tvm.hybrid.")) ||
        (*name = script_after(path, "tvm.te.hybrid.")))
        return find_in_hybrid(*name);
    if (script_after(path, "tvm.") && !strstr(path, "relax") && !strstr(path, "relay")) {
        *name = strrchr(path, '.') + 1;
        return find_in_tvm(*name);
    }
    *name = script_after(path, "builtins.");
    *name = *name ? *name : path;
    return find_in(script_python_builtins, *name);
}

bool script_is_builtin(const char *path) {
    return find(path, &(const char *){NULL});
}

static void evaluate_arguments(ScriptCall *call, PyList arguments) {
    Translator *t = call->t;
    PyList positional = {0};
    VEC_EACH (argument, arguments) {
        if ((*argument)->kind != PY_NAMED)
            VEC_PUSH(t->scratch, positional, *argument);
    }
    call->args = script_evaluate_all(t, positional);
    VEC_EACH (argument, arguments) {
        if ((*argument)->kind == PY_NAMED) {
            Keyword keyword = {(*argument)->text, script_evaluate(t, (*argument)->a)};
            VEC_PUSH(t->scratch, call->keywords, keyword);
        }
    }
}

static ScriptValue unknown_call(Translator *t, PyRef callee) {
    bool is_named = callee->kind == PY_NAME || callee->kind == PY_ATTRIBUTE;
    return (ScriptValue){VALUE_OPAQUE, arena_format(t->scratch, "the call of %s",
                                                    is_named ? callee->text : "a Python function")};
}

static ScriptValue run(Translator *t, ScriptValue callee, PyRef node) {
    ScriptCall call = {t, callee.text, .self = callee.kind == VALUE_METHOD ? callee.node : NULL,
                       .is_statement = node == t->discarded};
    const Builtin *builtin = callee.kind == VALUE_PATH     ? find(callee.text, &call.name)
                             : callee.kind == VALUE_METHOD ? find_in(script_methods, callee.text)
                                                           : NULL;
    if (!builtin && callee.kind != VALUE_FUNCTION)
        return unknown_call(t, node->a);
    if (builtin && call.is_statement && strcmp(call.name, "evaluate") == 0 && node->items.count)
        t->discarded = node->items.items[0];
    evaluate_arguments(&call, node->items);
    call.variant = builtin ? builtin->variant : 0;
    call.name = builtin ? call.name : callee.kernel->name;
    ScriptValue result = builtin ? builtin->run(&call) : script_call_function(&call, callee.kernel);
    VEC_EACH (keyword, call.keywords) {
        if (!keyword->taken && result.kind != VALUE_OPAQUE)
            script_give_up(t, "the argument %s of %s", keyword->name, call.name);
    }
    return result;
}

ScriptValue script_call(Translator *t, PyRef node) {
    return run(t, script_evaluate(t, node->a), node);
}

// T.Buffer[shape, dtype] is an old spelling of T.Buffer(shape, dtype).
ScriptValue script_subscript_builtin(Translator *t, ScriptValue builtin, PyRef index) {
    const char *member = script_member(builtin.text);
    if (!member || strcmp(member, "Buffer") != 0)
        return (ScriptValue){VALUE_OPAQUE,
                             arena_format(t->scratch, "an index into %s", builtin.text)};
    PyList arguments = index->kind == PY_TUPLE ? index->items : (PyList){&index, 1, 1};
    return run(t, builtin, &(PyNode){.kind = PY_CALL, .a = index, .items = arguments});
}
