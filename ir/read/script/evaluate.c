// Evaluates a Python expression.
#include "ir/read/script/builtin.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static ScriptValue opaque(const char *what) {
    return (ScriptValue){VALUE_OPAQUE, what};
}

static ScriptValue number(Translator *t, const char *text) {
    char *digits = arena_strdup(t->scratch, text), *end = digits;
    for (const char *at = text; *at; at++) {
        if (*at != '_')
            *end++ = *at;
    }
    *end = '\0';
    int base = strpbrk(text, "xX") ? 16 : strpbrk(text, "oO") ? 8 : strpbrk(text, "bB") ? 2 : 10;
    errno = 0;
    ScriptValue value = {VALUE_FLOAT};
    if (base == 10 && strpbrk(text, ".eE")) {
        value.real = strtod(digits, &end);
    } else {
        value = script_int((int64_t)strtoull(digits + (base == 10 ? 0 : 2), &end, base));
        value.kind = errno ? VALUE_OPAQUE : value.integer < 0 ? VALUE_HUGE : VALUE_INT;
    }
    return *end || value.kind == VALUE_OPAQUE
               ? opaque(arena_format(t->scratch, "the number %s", text))
               : value;
}

ScriptValues script_evaluate_all(Translator *t, PyList nodes) {
    ScriptValues values = {0};
    VEC_EACH (node, nodes) {
        bool starred = (*node)->kind == PY_STARRED;
        ScriptValue value = script_evaluate(t, starred ? (*node)->a : *node);
        if (!starred) {
            VEC_PUSH(t->scratch, values, value);
            continue;
        }
        if (value.kind != VALUE_LIST)
            script_reject(t, value, "a list");
        script_count_copies(t, value.items.count);
        VEC_EACH (item, value.items)
            VEC_PUSH(t->scratch, values, *item);
    }
    return values;
}

static ScriptValue type_text(Translator *t, IrType type) {
    return (ScriptValue){VALUE_STRING, arena_strdup(t->scratch, ir_type_name(type).text)};
}

static ScriptValue node_attribute(Translator *t, IrRef node, const char *name) {
    if (strcmp(name, "dtype") == 0)
        return type_text(t, node->type);
    if (strcmp(name, "ty") == 0)
        return node->kind == IR_BUFFER ? script_node(node) : type_text(t, node->type);
    if (node->kind == IR_BUFFER) {
        IrRef offset = node->buffer.elem_offset;
        if (strcmp(name, "data") == 0)
            return script_node(node->buffer.data);
        if (strcmp(name, "shape") == 0)
            return script_list(t, node->buffer.shape);
        if (strcmp(name, "strides") == 0)
            return script_list(t, node->buffer.strides);
        if (strcmp(name, "elem_offset") == 0)
            return script_node(offset ? offset : script_constant(t, script_index_type(node), 0));
    }
    return (ScriptValue){VALUE_METHOD, name, .node = node};
}

static ScriptValue path_attribute(Translator *t, const char *package, const char *name) {
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"e", M_E}, {"inf", INFINITY}};
    bool is_math = strcmp(package, "math") == 0 || strcmp(package, "numpy") == 0;
    for (size_t i = 0; is_math && i < COUNT_OF(constants); i++) {
        if (strcmp(name, constants[i].name) == 0)
            return (ScriptValue){VALUE_FLOAT, .real = constants[i].value};
    }
    return (ScriptValue){VALUE_PATH, arena_format(t->scratch, "%s.%s", package, name)};
}

static ScriptValue attribute(Translator *t, PyRef node) {
    ScriptValue object = script_evaluate(t, node->a);
    if (object.kind == VALUE_OPAQUE)
        return object;
    if (object.kind == VALUE_PATH)
        return path_attribute(t, object.text, node->text);
    if (object.kind == VALUE_NODE)
        return node_attribute(t, object.node, node->text);
    const ScriptKernel *kernel =
        object.kind == VALUE_CLASS ? outline_method(t->outline, object.syntax, node->text) : NULL;
    return kernel ? (ScriptValue){VALUE_FUNCTION, .kernel = kernel}
                  : opaque(arena_format(t->scratch, "the attribute %s", node->text));
}

static ScriptValue list_item(ScriptValue list, ScriptValue index) {
    int64_t at = index.integer, count = (int64_t)list.items.count;
    if (index.kind != VALUE_INT && !(index.kind == VALUE_NODE && ir_as_int(index.node, &at)))
        return opaque("an index into a Python list that is not a constant");
    return at >= -count && at < count ? list.items.items[at < 0 ? at + count : at]
                                      : opaque("an index outside a Python list");
}

static ScriptValue dictionary_item(ScriptValue dictionary, ScriptValue key) {
    for (size_t i = dictionary.items.count; i && key.kind == VALUE_STRING; i -= 2) {
        const ScriptValue *entry = &dictionary.items.items[i - 2];
        if (entry->kind != VALUE_STRING)
            break;
        if (strcmp(entry->text, key.text) == 0)
            return entry[1];
    }
    return opaque("an item of a Python dictionary");
}

static ScriptValue subscript(Translator *t, PyRef node) {
    ScriptValue object = script_evaluate(t, node->a);
    if (object.kind == VALUE_OPAQUE)
        return object;
    if (object.kind == VALUE_PATH)
        return script_subscript_builtin(t, object, node->b);
    ScriptValue index = script_evaluate(t, node->b);
    if (object.kind == VALUE_LIST)
        return list_item(object, index);
    if (object.kind == VALUE_DICT)
        return dictionary_item(object, index);
    if (!script_is(object, IR_BUFFER))
        return opaque("an index into something that is no buffer");
    return script_subscript(t, object.node, index);
}

static ScriptValue slice(Translator *t, PyRef node) {
    ScriptValue value = {VALUE_SLICE, .items = {0}};
    PyRef parts[] = {node->a, node->b, node->c};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ScriptValue part = parts[i] ? script_evaluate(t, parts[i]) : (ScriptValue){VALUE_NONE};
        VEC_PUSH(t->scratch, value.items, part);
    }
    return value;
}

static ScriptValue binary(Translator *t, PyRef node) {
    ScriptValue left = script_evaluate(t, node->a);
    bool is_and = strcmp(node->text, "and") == 0;
    if (left.kind == VALUE_BOOL && (is_and || strcmp(node->text, "or") == 0))
        return left.integer == is_and ? script_evaluate(t, node->b) : left;
    return script_binary(t, node->text, left, script_evaluate(t, node->b));
}

static ScriptValue comparisons(Translator *t, PyList links) {
    ScriptValue left = script_evaluate(t, links.items[0]->a), all = {VALUE_NONE};
    VEC_EACH (link, links) {
        ScriptValue right = script_evaluate(t, (*link)->b);
        IrSpan whole = t->span;
        t->span = (*link)->span;
        ScriptValue one = script_binary(t, (*link)->text, left, right);
        t->span = whole;
        if (all.kind == VALUE_BOOL)
            all = all.integer ? one : all;
        else
            all = all.kind == VALUE_NONE ? one : script_binary(t, "and", all, one);
        left = right;
    }
    return all;
}

static ScriptValue choice(Translator *t, PyRef node) {
    ScriptValue test = script_evaluate(t, node->a);
    if (test.kind == VALUE_OPAQUE)
        return test;
    if (test.kind == VALUE_BOOL || test.kind == VALUE_INT)
        return script_evaluate(t, test.integer ? node->b : node->c);
    IrRef condition = script_expr(t, test), then = script_expr(t, script_evaluate(t, node->b));
    IrRef otherwise = script_expr(t, script_evaluate(t, node->c));
    if (t->dialect != DIALECT_HYBRID || !t->kernel)
        return script_node(script_choose(t, condition, then, otherwise));
    return script_node(ir_select(t->arena, condition, then, otherwise));
}

// [ITEM for NAME in range(COUNT)], as an instruction's registers are listed. Any other is opaque.
static ScriptValue comprehension(Translator *t, PyRef node) {
    PyRef clause = t->kernel && node->a && node->items.count == 1 ? node->items.items[0] : NULL;
    PyRef source = clause ? clause->b : NULL;
    if (!source || clause->a->kind != PY_NAME || source->kind != PY_CALL ||
        source->a->kind != PY_NAME || strcmp(source->a->text, "range") != 0 ||
        source->items.count != 1 || t->outside)
        return opaque(node->text);
    ScriptValue count = script_evaluate(t, source->items.items[0]);
    if (count.kind != VALUE_INT || count.integer < 0 || count.integer > INT32_MAX)
        return opaque(node->text);
    script_count_copies(t, (size_t)count.integer);
    ScriptValue list = {VALUE_LIST, .items = {0}};
    for (int64_t i = 0; i < count.integer; i++) {
        size_t bound = t->bindings.count;
        script_bind_name(t, clause->a->text, script_int(i));
        ScriptValue item = script_evaluate(t, node->a);
        script_unbind(t, bound);
        VEC_PUSH(t->scratch, list.items, item);
    }
    return list;
}

static ScriptValue evaluate(Translator *t, PyRef node) {
    switch (node->kind) {
    case PY_NAME: return script_look_up(t, node->text);
    case PY_NUMBER: return number(t, node->text);
    case PY_STRING: return (ScriptValue){VALUE_STRING, node->text};
    case PY_KEYWORD:
        return *node->text == 'N' ? (ScriptValue){VALUE_NONE} : script_bool(*node->text == 'T');
    case PY_TUPLE: return (ScriptValue){VALUE_LIST, .items = script_evaluate_all(t, node->items)};
    case PY_DICT: return (ScriptValue){VALUE_DICT, .items = script_evaluate_all(t, node->items)};
    case PY_ATTRIBUTE: return attribute(t, node);
    case PY_SUBSCRIPT: return subscript(t, node);
    case PY_SLICE: return slice(t, node);
    case PY_CALL: return script_call(t, node);
    case PY_UNARY: return script_unary(t, node->text, script_evaluate(t, node->a));
    case PY_BINARY: return binary(t, node);
    case PY_COMPARE: return comparisons(t, node->items);
    case PY_CHOICE: return choice(t, node);
    case PY_LAMBDA: return (ScriptValue){VALUE_LAMBDA, .syntax = node};
    case PY_OTHER: return comprehension(t, node);
    default: return opaque("this expression");
    }
}

// A condition speaks of numbers, whatever type holds them.
static IrRef widened(Translator *t, IrRef node) {
    bool narrow = ir_is_expr(node) && ir_type_is_integer(node->type) && node->type.bits < 64;
    return narrow && !ir_type_is_vector(node->type) ? script_cast(t, IR_INT64, node) : node;
}

ScriptValue script_evaluate(Translator *t, PyRef node) {
    IrSpan outer = t->span;
    if (!t->outside && !t->in_quotes)
        t->span = node->span;
    script_check_depth(t, ++t->depth);
    ScriptValue value = evaluate(t, node);
    if (value.kind == VALUE_DICT && value.items.count % 2)
        value = opaque("this dictionary");
    if (value.kind == VALUE_SCALAR && node->kind == PY_NAME)
        value = script_node(script_load_scalar(t, value.node));
    if (value.kind == VALUE_NODE)
        value.node = script_placed(t, t->kernel ? value.node : widened(t, value.node));
    t->depth--;
    t->span = outer;
    return value;
}
