// The names in a kernel: its own, then those of the Python around it.
#include "ir/read/script/host.h"

#include <string.h>

enum { LONGEST_LABEL = 40 };

// Variables and buffers are made before the assignment that names them is seen.
static void adopt_name(Translator *t, IrRef node, const char *name) {
    IrNode *fresh = (IrNode *)node;
    if (t->kernel && script_in_python(t))
        return; // the kernel's own assignment will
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

static ScriptValue python_value(Translator *t, const char *name) {
    return script_opaque(arena_format(t->scratch, "the Python value %s", name));
}

// An iterator is used up by its first reader, and a buffer or a frame belongs to one kernel.
static bool can_be_kept(const Translator *t, ScriptValue value) {
    if (value.kind == VALUE_LIST)
        return !value.text || strcmp(value.text, "iterator") != 0;
    return t->kernel || (value.kind != VALUE_FRAME && !script_is(value, IR_BUFFER));
}

void script_bind_name(Translator *t, const char *name, ScriptValue value) {
    ScriptScope *scope = t->scope;
    if (!scope->is_script) {
        bool is_unstable = scope->written && map_get(&t->outline->unstable, name);
        is_unstable |= !scope->parent && t->outline->source->is_dynamic && value.kind <= VALUE_DICT;
        if (map_get(&scope->pinned, name) || is_unstable || !can_be_kept(t, value)) {
            script_escape(t, value);
            value = script_unsettled(t, scope, name);
        }
        value = value.kind == VALUE_OPAQUE ? python_value(t, name) : value;
    }
    if (value.kind == VALUE_NODE || value.kind == VALUE_SCALAR)
        adopt_name(t, value.node, name);
    NameBinding *binding = ARENA_NEW(t->scratch, NameBinding);
    *binding = (NameBinding){name,
                             value,
                             map_get(&scope->names, name),
                             t->host ? ++t->host->moment : 0,
                             scope->depth,
                             !t->kernel && (scope->is_case || t->loops)};
    map_put(t->scratch, &scope->names, name, binding);
    if (scope->is_script)
        VEC_PUSH(t->scratch, scope->bindings, binding);
}

void script_bind_target(Translator *t, PyRef target, ScriptValue value) {
    if (target->kind == PY_STARRED)
        target = target->a;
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

// a, *b, c = items
static ScriptValues with_rest(Translator *t, PyRef target, ScriptValues items, size_t star) {
    size_t rest = items.count + 1 - target->items.count;
    ScriptValues values = {0};
    for (size_t i = 0; i < target->items.count; i++) {
        ScriptValue value =
            i == star
                ? script_sequence("list", script_copy(t, (ScriptValues){items.items + i, rest}))
                : items.items[i < star ? i : i + rest - 1];
        value = script_current(t, value, target);
        VEC_PUSH(t->scratch, values, value);
    }
    return values;
}

ScriptValues script_unpack(Translator *t, PyRef target, ScriptValue value) {
    if (target->kind != PY_TUPLE)
        script_give_up(t, "this kind of assignment");
    PyList names = target->items;
    if (value.kind != VALUE_LIST && names.count == 1 && !script_in_python(t))
        return (ScriptValues){arena_copy(t->scratch, &value, sizeof value), 1, 1};
    for (size_t i = 0; value.kind == VALUE_LIST && value.items.count && i < names.count; i++) {
        if (names.items[i]->kind == PY_STARRED && value.items.count + 1 >= names.count)
            return with_rest(t, target, value.items, i);
    }
    if (value.kind != VALUE_LIST || value.items.count != names.count)
        script_reject(t, value, "a list with an item for each name");
    return value.items;
}

void script_unbind(Translator *t, size_t count) {
    ScriptScope *scope = t->scope;
    while (scope->bindings.count > count) {
        const NameBinding *binding = scope->bindings.items[--scope->bindings.count];
        map_put(t->scratch, &scope->names, binding->name, binding->shadowed);
        map_put(t->scratch, &scope->departed, binding->name, binding);
    }
}

ScriptScope *script_python_scope(Translator *t, ScriptScope *parent, PyRef node) {
    ScriptScope *scope = ARENA_NEW(t->scratch, ScriptScope);
    *scope = (ScriptScope){parent,
                           .written = map_get(&t->outline->scopes, node),
                           .root = t->kernel ? NULL : t->host->root,
                           .is_case = parent && parent->is_case,
                           .branch = t->branch,
                           .result = {VALUE_NONE}};
    return scope;
}

// Imports that fall back on one another count as the first; any other choice is Python's.
ScriptValue script_unsettled(Translator *t, const ScriptScope *scope, const char *name) {
    const ImportOrigin *origin = scope->written && map_get(&scope->written->origins, name)
                                     ? outline_find(t->outline, scope->written, 0, name)
                                     : NULL;
    return origin && origin->path ? (ScriptValue){VALUE_PATH, origin->path} : python_value(t, name);
}

void script_replace(Translator *t, ScriptValue module, const char *name) {
    if (module.kind != VALUE_PATH)
        return;
    PySource *source = t->outline->source;
    const char *path = name ? arena_format(t->scratch, "%s.%s", module.text, name) : module.text;
    t->host->must_repeat |=
        map_add(source->scratch, &source->replaced, py_intern(source, path, strlen(path)));
}

ScriptValue script_unless_replaced(Translator *t, ScriptValue value) {
    if (value.kind != VALUE_PATH || !t->host || !t->outline->source->replaced.count)
        return value;
    PySource *source = t->outline->source;
    return map_get(&source->replaced, py_intern(source, value.text, strlen(value.text)))
               ? script_opaque(arena_format(t->scratch, "%s, which this file changes", value.text))
               : value;
}

static ScriptValue unbound(Translator *t, const char *name) {
    const char *path = t->host ? outline_implied_path(t->outline, name) : NULL;
    if (path)
        return (ScriptValue){VALUE_PATH, path};
    bool is_hybrid = t->dialect == DIALECT_HYBRID && !script_in_python(t);
    path = arena_format(t->scratch, "%s.%s", is_hybrid ? "tvm.hybrid" : "builtins", name);
    if (script_is_builtin(path))
        return (ScriptValue){VALUE_PATH, path};
    if (!t->host) {
        t->unknown_name = name;
        script_give_up(t, "the name %s", name);
    }
    // A use after the end of its scope is a fault that the scope rules report.
    const NameBinding *departed = map_get(&t->scope->departed, name);
    if (departed && !t->outline->star_imports.count && !is_hybrid &&
        (script_is(departed->value, IR_VAR) || script_is(departed->value, IR_BUFFER)))
        return departed->value;
    return script_opaque(
        arena_format(t->scratch, "the name %s, which this file does not define", name));
}

static void note_varying(Translator *t, const NameBinding *binding) {
    ScriptValue value = binding->value;
    const char *text = value.kind == VALUE_FLOAT ? arena_format(t->scratch, "%g", value.real)
                       : script_is(value, IR_INT_IMM)
                           ? script_str(t, script_int(value.node->int_value))
                       : value.kind == VALUE_PATH ? NULL
                                                  : script_str(t, script_current(t, value, NULL));
    if (!text)
        return;
    text = arena_format(t->scratch, "%s=%.*s%s", binding->name, LONGEST_LABEL, text,
                        strlen(text) > LONGEST_LABEL ? "..." : "");
    VEC_EACH (earlier, t->varying) {
        if (strcmp(*earlier, text) == 0)
            return;
    }
    VEC_PUSH(t->scratch, t->varying, text);
}

static bool is_data(ScriptValue value) {
    return value.kind <= VALUE_NODE || value.kind == VALUE_LAYOUT;
}

// `moment` is that of the macro whose body asks, which took the values of its definition; or 0.
static ScriptValue value_in(Translator *t, ScriptScope *scope, const char *name, uint64_t moment) {
    const NameBinding *binding = map_get(&scope->names, name);
    const ImportOrigin *origin = scope->written ? map_get(&scope->written->origins, name) : NULL;
    while (moment && binding && binding->moment > moment)
        binding = binding->shadowed;
    // Another run may start at any time, so it knows only what is bound once.
    bool is_other_run = scope->root && scope->root != t->host->root && !moment;
    bool varies = binding && binding->varies && is_data(binding->value);
    if (!binding || (varies && binding->moment <= scope->screened) ||
        (is_other_run && (binding->shadowed || (origin && origin->earlier)))) {
        if (binding && script_in_python(t))
            script_escape_name(t, name);
        return script_unsettled(t, scope, name);
    }
    scope->has_told |= varies;
    if (t->kernel && binding->varies)
        note_varying(t, binding);
    return binding->value;
}

static bool is_class(const ScriptScope *scope) {
    return scope->written && scope->written->node->kind == PY_CLASS;
}

// A macro sees what the blocks around its definition have bound by now.
static const NameBinding *binding_within(const ScriptScope *scope, const char *name,
                                         const ScriptClosure *macro) {
    const NameBinding *binding = map_get(&scope->names, name);
    while (macro && macro->scope == scope && binding && binding->depth > macro->depth)
        binding = binding->shadowed;
    return binding;
}

static const ScriptClosure *hygienic_macro(const ScriptScope *scope) {
    return scope->macro && scope->macro->kind == CLOSURE_MACRO ? scope->macro : NULL;
}

const NameBinding *script_binding(const Translator *t, const char *name) {
    const NameBinding *binding = NULL;
    const ScriptClosure *macro = NULL;
    for (const ScriptScope *scope = t->scope; !binding && scope && scope->is_script;
         macro = hygienic_macro(scope), scope = scope->parent)
        binding = binding_within(scope, name, macro);
    return binding;
}

static bool binds(const ScriptScope *scope, const char *name) {
    return map_get(&scope->names, name) ||
           (scope->written && map_get(&scope->written->origins, name));
}

// TVM sees a name of the kernel's class in some places, and the one around the class in others.
static bool is_ambiguous(const Translator *t, const ScriptScope *scope, const char *name) {
    for (const ScriptScope *outer = scope->parent; t->kernel && is_class(scope) && outer;
         outer = outer->parent) {
        if (binds(outer, name))
            return true;
    }
    return false;
}

ScriptValue script_look_up(Translator *t, const char *name) {
    bool is_in_signature = !script_in_python(t) && t->in_signature;
    const ScriptClosure *macro = NULL; // the last one on the way
    for (ScriptScope *scope = t->scope; scope; scope = scope->parent) {
        if (scope->is_script) {
            const NameBinding *binding = binding_within(scope, name, macro);
            if (binding)
                return binding->value;
            macro = hygienic_macro(scope);
        } else if (t->kernel && is_class(scope) && scope->written->node->text == name) {
            // TVM lets a module's functions name the module, which Python would not yet know.
            return (ScriptValue){VALUE_CLASS, .syntax = scope->written->node};
        } else if (binds(scope, name)) {
            return is_ambiguous(t, scope, name)
                       ? python_value(t, name)
                       : value_in(t, scope, name, macro ? macro->moment : 0);
        }
    }
    bool may_be_size = is_in_signature && !outline_implied_path(t->outline, name);
    IrRef size = may_be_size ? script_early_size(t, name) : NULL;
    return size ? script_node(size) : unbound(t, name);
}
