// Finds the function that a call names, and hands it its arguments.
#include "ir/read/script/builtin.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/read/script/host.h"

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

bool script_has_keyword(const ScriptCall *call, const char *name) {
    VEC_EACH (keyword, call->keywords) {
        if (strcmp(keyword->name, name) == 0)
            return true;
    }
    return false;
}

ScriptValue script_other_keywords(ScriptCall *call) {
    ScriptValue dictionary = {VALUE_DICT, .items = {0}};
    VEC_EACH (keyword, call->keywords) {
        if (!keyword->taken) {
            VEC_PUSH(call->t->scratch, dictionary.items, script_string(keyword->name));
            VEC_PUSH(call->t->scratch, dictionary.items, keyword->value);
        }
        keyword->taken = true;
    }
    return dictionary;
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

static const Builtin constructor = {"", construct}, intrinsic = {"", script_call_intrinsic},
                     primitive = {"", script_call_tile_primitive};

static const Builtin *find_in_script(const char *name) {
    static const Builtin *const tables[] = {script_buffer_builtins, script_scope_builtins,
                                            script_value_builtins,  script_intrinsic_builtins,
                                            script_layout_builtins, script_tile_builtins};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const Builtin *found = find_in(tables[i], name);
        if (found)
            return found;
    }
    if (script_is_tile_primitive(name))
        return &primitive;
    return script_type_named(DIALECT_TIR, name, &(IrType){0}) ? &constructor : &intrinsic;
}

static const Builtin *find_in_hybrid(const char *name) {
    const Builtin *found = find_in(script_hybrid_builtins, name);
    return found || !script_type_named(DIALECT_HYBRID, name, &(IrType){0}) ? found : &constructor;
}

// Parts of TVM's ordinary API that mean the same as their namesakes in TVMScript.
static const Builtin *find_in_tvm(const char *path, const char *name) {
    static const char *const namesakes[] = {
        "const",     "IntImm",      "FloatImm", "StringImm",  "meta_var",      "call_tir",
        "Cast",      "Select",      "floordiv", "floormod",   "ceildiv",       "if_then_else",
        "min_value", "max_value",   "Ramp",     "Broadcast",  "Target",        "all",
        "any",       "Var",         "SizeVar",  "TileLayout", "ComposeLayout", "wg_local_layout",
        "IterVar",   "PointerType", "PrimType"};
    for (size_t i = 0; i < COUNT_OF(namesakes); i++) {
        if (strcmp(name, namesakes[i]) == 0)
            return find_in_script(name);
    }
    bool is_operator =
        script_after(path, "tvm.tirx.") == name || script_after(path, "tvm.tir.") == name;
    return is_operator && (find_in(script_intrinsic_builtins, name) || ir_intrinsic_named(name))
               ? find_in_script(name)
               : NULL;
}

static const Builtin *find(const char *path, const char **name) {
    if ((*name = script_member(path)))
        return find_in_script(*name);
    if ((*name = script_after(path, "tvm.hybrid.")) ||
        (*name = script_after(path, "tvm.te.hybrid.")))
        return find_in_hybrid(*name);
    *name = script_after(path, "builtins.");
    *name = *name ? *name : path;
    const Builtin *found = find_in(script_python_builtins, *name);
    if (found || !script_after(path, "tvm.") || strstr(path, "relax") || strstr(path, "relay"))
        return found;
    *name = strrchr(path, '.') + 1;
    return find_in_tvm(path, *name);
}

bool script_is_builtin(const char *path) {
    return find(path, &(const char *){NULL});
}

static bool is_double_starred(PyRef argument) {
    return argument->kind == PY_UNARY && strcmp(argument->text, "**") == 0;
}

static void add_keywords(ScriptCall *call, ScriptValue dictionary) {
    Translator *t = call->t;
    ScriptValues keys;
    if (dictionary.kind != VALUE_DICT || !script_iterate(t, dictionary, &keys))
        script_reject(t, dictionary, "a dictionary");
    for (size_t i = 0; i < keys.count; i++) {
        Keyword keyword = {script_text(t, keys.items[i]), dictionary.items.items[2 * i + 1]};
        VEC_PUSH(t->scratch, call->keywords, keyword);
    }
}

static void evaluate_arguments(ScriptCall *call, PyList arguments) {
    Translator *t = call->t;
    PyList positional = {0};
    VEC_EACH (argument, arguments) {
        if ((*argument)->kind != PY_NAMED && !is_double_starred(*argument))
            VEC_PUSH(t->scratch, positional, *argument);
    }
    call->args = script_evaluate_all(t, positional);
    VEC_EACH (argument, arguments) {
        if ((*argument)->kind == PY_NAMED) {
            Keyword keyword = {(*argument)->text, script_evaluate(t, (*argument)->a)};
            VEC_PUSH(t->scratch, call->keywords, keyword);
        } else if (is_double_starred(*argument)) {
            add_keywords(call, script_evaluate(t, (*argument)->a));
        }
    }
}

static const char *callee_name(PyRef callee) {
    bool is_named = callee->kind == PY_NAME || callee->kind == PY_ATTRIBUTE;
    return is_named ? callee->text : "a Python function";
}

// Libraries that leave the lists which they are given as they are.
static bool keeps_arguments(ScriptValue callee) {
    static const char *const packages[] = {"builtins.", "math.",  "numpy.",
                                           "pytest.",   "torch.", "tvm."};
    for (size_t i = 0; callee.kind == VALUE_PATH && i < COUNT_OF(packages); i++) {
        if (script_after(callee.text, packages[i]))
            return !strstr(callee.text, "shuffle") && !strstr(callee.text, "list.") &&
                   !strstr(callee.text, "dict.");
    }
    return false;
}

static void hand_over(Translator *t, ScriptValue argument, bool is_kept) {
    if (is_kept && argument.kind != VALUE_CLOSURE)
        script_escape_items(t, argument);
    else
        script_escape(t, argument);
}

// The arguments went to code that is not followed.
static void hand_over_arguments(const ScriptCall *call, bool are_kept) {
    VEC_EACH (argument, call->args)
        hand_over(call->t, *argument, are_kept);
    VEC_EACH (keyword, call->keywords)
        hand_over(call->t, keyword->value, are_kept);
}

static ScriptValue unknown_call(ScriptCall *call, ScriptValue callee, PyRef node) {
    Translator *t = call->t;
    if (!t->kernel && t->host) { // an argument may build a kernel
        evaluate_arguments(call, node->items);
        hand_over_arguments(call, keeps_arguments(callee));
        script_escape(t, call->object);
        if (strcmp(callee_name(node->a), "setattr") == 0) {
            ScriptValue name = script_arg(call, 1, "name");
            script_replace(t, script_arg(call, 0, "target"),
                           name.kind == VALUE_STRING ? name.text : NULL);
        }
    }
    return script_opaque(arena_format(t->scratch, "the call of %s", callee_name(node->a)));
}

static const Builtin *find_method(ScriptCall *call, ScriptValue callee) {
    call->name = callee.text;
    call->self = callee.node;
    if (!callee.node)
        return find_in(script_python_methods, callee.text);
    const Builtin *found = find_in(script_methods, callee.text);
    return found ? found : find_in(script_view_methods, callee.text);
}

// Outside TVMScript nothing takes a statement that a call gives, so the builder has added it.
static ScriptValue in_python(ScriptCall *call, ScriptValue result) {
    if (result.kind != VALUE_NODE || !ir_is_stmt(result.node))
        return result;
    if (strcmp(call->name, "evaluate") != 0 && strcmp(call->name, "buffer_store") != 0)
        script_give_up(call->t, "the call of %s outside TVMScript", call->name);
    script_emit(call->t, result.node);
    return (ScriptValue){VALUE_NONE};
}

static ScriptValue run_builtin(ScriptCall *call, const Builtin *builtin, ScriptValue callee) {
    Translator *t = call->t;
    if (!t->kernel && t->host && callee.kind == VALUE_PATH)
        t->dialect = strstr(callee.text, ".tirx.") ? DIALECT_TIRX : DIALECT_TIR;
    call->variant = builtin->variant;
    ScriptValue result = builtin->run(call);
    if (result.kind == VALUE_OPAQUE) {
        hand_over_arguments(call, true);
        script_escape_items(t, call->object);
    }
    return script_in_python(t) ? in_python(call, result) : result;
}

static ScriptValue run(Translator *t, ScriptValue object, ScriptValue callee, PyRef node) {
    ScriptCall call = {t, callee_name(node->a), .object = object,
                       .is_statement = node == t->discarded, .is_header = node == t->header};
    const Builtin *builtin = callee.kind == VALUE_PATH     ? find(callee.text, &call.name)
                             : callee.kind == VALUE_METHOD ? find_method(&call, callee)
                                                           : NULL;
    bool specializes = object.kind == VALUE_CLOSURE && strcmp(call.name, "specialize") == 0;
    if (!builtin && !specializes && callee.kind != VALUE_CLOSURE &&
        (callee.kind != VALUE_FUNCTION || !t->kernel))
        return unknown_call(&call, callee, node);
    if (builtin && call.is_statement && strcmp(call.name, "evaluate") == 0 && node->items.count)
        t->discarded = node->items.items[0];
    evaluate_arguments(&call, node->items);
    bool is_fresh = script_is_unchanged(t, object);
    VEC_EACH (argument, call.args)
        is_fresh &= script_is_unchanged(t, *argument);
    if (builtin && !is_fresh)
        script_give_up(t, "a call of %s whose arguments change one another", call.name);
    ScriptValue result = builtin       ? run_builtin(&call, builtin, callee)
                         : specializes ? closure_specialize(&call, object.closure)
                         : callee.kind == VALUE_CLOSURE
                             ? closure_call(&call, callee.closure)
                             : script_call_function(&call, callee.kernel);
    VEC_EACH (keyword, call.keywords) {
        if (!keyword->taken && result.kind != VALUE_OPAQUE)
            script_give_up(t, "the argument %s of %s", keyword->name, call.name);
    }
    return result;
}

ScriptValue script_call(Translator *t, PyRef node) {
    bool is_method = node->a->kind == PY_ATTRIBUTE;
    ScriptValue object = is_method ? script_evaluate(t, node->a->a) : (ScriptValue){VALUE_NONE};
    bool is_python = is_method && (object.kind <= VALUE_DICT || object.kind == VALUE_CLOSURE);
    ScriptValue callee = is_python   ? (ScriptValue){VALUE_METHOD, node->a->text, .node = NULL}
                         : is_method ? script_attribute_of(t, object, node->a->text)
                                     : script_evaluate(t, node->a);
    ScriptValue result = run(t, object, callee, node);
    // In a function that a kernel calls, it may have added to the kernel.
    if (result.kind == VALUE_OPAQUE && t->kernel && script_in_python(t))
        script_reject(t, result, "known");
    return result;
}

// T.Buffer[shape, dtype] is an old spelling of T.Buffer(shape, dtype).
ScriptValue script_subscript_builtin(Translator *t, ScriptValue builtin, PyRef index) {
    const char *member = script_member(builtin.text);
    const char *in_layouts = member ? member : script_after(builtin.text, "tvm.tirx.layout.");
    if (in_layouts && (strcmp(in_layouts, "S") == 0 || strcmp(in_layouts, "R") == 0))
        return script_layout_spec(t, *in_layouts == 'S', script_evaluate(t, index));
    // T.ptx["a.b"] is T.ptx.a.b, for words that Python can't spell.
    if (member && (strcmp(member, "ptx") == 0 || script_after(member, "ptx.")))
        return script_attribute_of(t, builtin, script_text(t, script_evaluate(t, index)));
    if (!member || strcmp(member, "Buffer") != 0) {
        script_abandon(t, index);
        return script_opaque(arena_format(t->scratch, "an index into %s", builtin.text));
    }
    PyList arguments = index->kind == PY_TUPLE ? index->items : (PyList){&index, 1, 1};
    return run(t, (ScriptValue){VALUE_NONE}, builtin,
               &(PyNode){.kind = PY_CALL, .a = index, .items = arguments});
}
