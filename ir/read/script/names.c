// The names in a kernel: its own, then the constants and imports around it.
#include "ir/read/script/builtin.h"

#include <string.h>

// Variables and buffers are made before the assignment that names them is seen.
static void adopt_name(Translator *t, IrRef node, const char *name) {
    IrNode *fresh = (IrNode *)node;
    if (node->kind == IR_VAR && !*node->var.name) {
        fresh->var.name = name;
        IrRef storage = map_get(&t->allocations, node);
        if (storage)
            adopt_name(t, storage, name);
    }
    if (node->kind == IR_BUFFER && !*node->buffer.name) {
        fresh->buffer.name = name;
        adopt_name(t, node->buffer.data, name);
    }
}

void script_bind_name(Translator *t, const char *name, ScriptValue value) {
    if (value.kind == VALUE_NODE || value.kind == VALUE_SCALAR)
        adopt_name(t, value.node, name);
    NameBinding *binding = ARENA_NEW(t->scratch, NameBinding);
    *binding = (NameBinding){name, value, map_get(&t->names, name)};
    map_put(t->scratch, &t->names, name, binding);
    VEC_PUSH(t->scratch, t->bindings, binding);
}

void script_bind_target(Translator *t, PyRef target, ScriptValue value) {
    if (target->kind == PY_NAME) {
        for (size_t i = 0; value.kind == VALUE_LIST && i < value.items.count; i++) {
            if (value.items.items[i].kind == VALUE_NODE)
                adopt_name(t, value.items.items[i].node,
                           arena_format(t->arena, "%s_%zu", target->text, i));
        }
        script_bind_name(t, target->text, value);
        return;
    }
    ScriptValues values = script_unpack(t, target, value);
    for (size_t i = 0; i < values.count; i++)
        script_bind_target(t, target->items.items[i], values.items[i]);
}

ScriptValues script_unpack(Translator *t, PyRef target, ScriptValue value) {
    if (target->kind != PY_TUPLE)
        script_give_up(t, "this kind of assignment");
    if (value.kind != VALUE_LIST && target->items.count == 1)
        return (ScriptValues){arena_copy(t->scratch, &value, sizeof value), 1, 1};
    if (value.kind != VALUE_LIST || value.items.count != target->items.count)
        script_reject(t, value, "a list with an item for each name");
    return value.items;
}

void script_unbind(Translator *t, size_t count) {
    while (t->bindings.count > count) {
        const NameBinding *binding = t->bindings.items[--t->bindings.count];
        map_put(t->scratch, &t->names, binding->name, binding->shadowed);
        map_put(t->scratch, &t->departed, binding->name, binding);
    }
}

static ScriptValue python_value(Translator *t, const char *name) {
    return (ScriptValue){VALUE_OPAQUE, arena_format(t->scratch, "the Python value %s", name)};
}

static ScriptValue evaluate_constant(Translator *t, const ImportOrigin *origin, const char *name) {
    const ImportOrigin *outer = t->outside;
    t->outside = origin;
    ScriptValue value = script_evaluate(t, origin->value);
    t->outside = outer;
    if (origin->position && (value.kind != VALUE_LIST || origin->position > value.items.count))
        return python_value(t, name);
    if (origin->position)
        value = value.items.items[origin->position - 1];
    bool is_container = value.kind == VALUE_LIST || value.kind == VALUE_DICT;
    if (value.kind == VALUE_OPAQUE || value.kind == VALUE_LAMBDA ||
        (is_container && map_get(&t->outline->mutated, name)))
        return python_value(t, name);
    if (value.kind == VALUE_NODE)
        adopt_name(t, value.node, name);
    return value;
}

static ScriptValue value_of(Translator *t, const ImportOrigin *origin, const char *name) {
    if (origin->path)
        return (ScriptValue){VALUE_PATH, origin->path};
    if (!origin->value)
        return python_value(t, name);
    if (origin->value->kind == PY_CLASS)
        return (ScriptValue){VALUE_CLASS, .syntax = origin->value};
    ScriptValue *known = map_get(&t->constants, origin);
    if (!known) {
        // Opaque meanwhile, for a constant that is defined through itself.
        known = ARENA_NEW(t->scratch, ScriptValue);
        *known = python_value(t, name);
        map_put(t->scratch, &t->constants, origin, known);
        *known = evaluate_constant(t, origin, name);
    }
    return *known;
}

static ScriptValue unbound(Translator *t, const char *name) {
    const char *path = t->kernel ? outline_implied_path(t->outline, name) : NULL;
    if (path)
        return (ScriptValue){VALUE_PATH, path};
    bool is_hybrid = t->dialect == DIALECT_HYBRID && !t->outside;
    path = arena_format(t->scratch, "%s.%s", is_hybrid ? "tvm.hybrid" : "builtins", name);
    if (script_is_builtin(path))
        return (ScriptValue){VALUE_PATH, path};
    if (!t->kernel) {
        t->unknown_name = name;
        script_give_up(t, "the name %s", name);
    }
    // A use after the end of its scope is a fault that the scope rules report.
    const NameBinding *departed = map_get(&t->departed, name);
    if (departed && !t->outside && !t->outline->star_imports.count && !is_hybrid &&
        (script_is(departed->value, IR_VAR) || script_is(departed->value, IR_BUFFER)))
        return departed->value;
    return (ScriptValue){
        VALUE_OPAQUE,
        arena_format(t->scratch, "the name %s, which this file does not define", name)};
}

ScriptValue script_look_up(Translator *t, const char *name) {
    if (t->outside) {
        const ImportOrigin *origin =
            outline_find(t->outline, t->outside->scope, t->outside->line, name);
        return origin ? value_of(t, origin, name) : unbound(t, name);
    }
    const NameBinding *binding = map_get(&t->names, name);
    if (binding)
        return binding->value;
    // TVM lets a module's functions name the module, which Python itself would not yet know.
    PyRef owner = t->kernel ? t->kernel->scope->node : NULL;
    if (owner && owner->kind == PY_CLASS && owner->text == name)
        return (ScriptValue){VALUE_CLASS, .syntax = owner};
    const ImportOrigin *origin =
        t->kernel ? outline_find(t->outline, t->kernel->scope, t->kernel->def->span.line, name)
                  : NULL;
    if (origin)
        return value_of(t, origin, name);
    bool may_be_size = t->in_signature && !outline_implied_path(t->outline, name);
    IrRef size = may_be_size ? script_early_size(t, name) : NULL;
    return size ? script_node(size) : unbound(t, name);
}
