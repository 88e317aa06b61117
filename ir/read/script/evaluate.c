// Evaluates a Python expression.
#include "ir/read/script/host.h"
#include "ir/support/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 4096, BYTES_IN_A_STEP = 32 };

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
               ? script_opaque(arena_format(t->scratch, "the number %s", text))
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
        ScriptValues items;
        if (!script_iterate(t, value, &items))
            script_reject(t, value, "a list");
        script_count_copies(t, items.count);
        VEC_EACH (item, items)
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
        if (strcmp(name, "layout") == 0)
            return script_layout_of(t, node);
        if (strcmp(name, "shape") == 0)
            return script_list(t, node->buffer.shape);
        if (strcmp(name, "strides") == 0)
            return script_list(t, node->buffer.strides);
        if (strcmp(name, "elem_offset") == 0)
            return script_node(offset ? offset : script_constant(t, script_index_type(node), 0));
    }
    if (node->kind == IR_INT_IMM && strcmp(name, "value") == 0 && node->type.code == IR_INT)
        return script_int(node->int_value);
    return (ScriptValue){VALUE_METHOD, name, .node = node};
}

static ScriptValue path_attribute(Translator *t, const char *package, const char *name) {
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"e", M_E}, {"inf", INFINITY}};
    if (strlen(package) > LONGEST_TEXT)
        return script_opaque("a name of too many parts");
    ScriptValue path = script_unless_replaced(
        t, (ScriptValue){VALUE_PATH, arena_format(t->scratch, "%s.%s", package, name)});
    bool is_math = strcmp(package, "math") == 0 || strcmp(package, "numpy") == 0;
    for (size_t i = 0; is_math && path.kind == VALUE_PATH && i < COUNT_OF(constants); i++) {
        if (strcmp(name, constants[i].name) == 0)
            return (ScriptValue){VALUE_FLOAT, .real = constants[i].value};
    }
    return path;
}

// A DataType is held as its name.
static ScriptValue type_attribute(Translator *t, ScriptValue object, const char *name) {
    IrType type;
    bool is_type = script_as_type(t, object, &type) && !type.scalable && type.bits > 1;
    if (is_type && strcmp(name, "bits") == 0)
        return script_int(type.bits);
    if (is_type && strcmp(name, "lanes") == 0)
        return script_int(type.lanes);
    return script_opaque(arena_format(t->scratch, "the attribute %s", name));
}

ScriptValue script_attribute_of(Translator *t, ScriptValue object, const char *name) {
    if (object.kind == VALUE_OPAQUE)
        return object;
    if (object.kind == VALUE_PATH)
        return path_attribute(t, object.text, name);
    if (object.kind == VALUE_NODE)
        return node_attribute(t, object.node, name);
    const ScriptKernel *kernel =
        object.kind == VALUE_CLASS ? outline_method(t->outline, object.syntax, name) : NULL;
    script_escape(t, object);
    return kernel ? (ScriptValue){VALUE_FUNCTION, .kernel = kernel}
                  : type_attribute(t, object, name);
}

static ScriptValue subscript(Translator *t, PyRef node) {
    ScriptValue object = script_evaluate(t, node->a);
    if (object.kind == VALUE_OPAQUE) {
        if (script_in_python(t))
            script_escape_items(t, script_evaluate(t, node->b));
        return object;
    }
    if (object.kind == VALUE_PATH)
        return script_subscript_builtin(t, object, node->b);
    ScriptValue index = script_evaluate(t, node->b);
    object = script_current(t, object, node->a);
    if (object.kind == VALUE_LIST || object.kind == VALUE_DICT) {
        ScriptValue item = script_item(t, object, index);
        if (item.kind == VALUE_OPAQUE)
            script_escape_items(t, object);
        return item;
    }
    if (object.kind == VALUE_METHOD && strcmp(object.text, "sub") == 0)
        return script_sub_view(t, object.node, index);
    if (!script_is(object, IR_BUFFER))
        return script_opaque("an index into something that is no buffer");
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

// TVMScript asks for the truth only of a bool, and Python of anything.
static Truth decided(const Translator *t, ScriptValue value) {
    return value.kind == VALUE_BOOL || value.kind == VALUE_INT || script_in_python(t)
               ? script_truth(value)
               : TRUTH_UNKNOWN;
}

// Python alone can tell which of its parts are evaluated.
static ScriptValue undecided(Translator *t, PyRef node, ScriptValue test) {
    if (t->kernel && script_in_python(t))
        script_reject(t, test, "true or false for Python");
    script_abandon(t, node);
    return test.kind == VALUE_OPAQUE ? test : script_opaque("a choice that only Python can make");
}

static ScriptValue binary(Translator *t, PyRef node) {
    ScriptValue left = script_evaluate(t, node->a);
    bool is_and = strcmp(node->text, "and") == 0;
    bool is_logical = is_and || strcmp(node->text, "or") == 0;
    if (is_logical) {
        Truth truth =
            left.kind == VALUE_INT && !script_in_python(t) ? TRUTH_UNKNOWN : decided(t, left);
        if (truth != TRUTH_UNKNOWN)
            return truth == is_and ? script_evaluate(t, node->b) : left;
        if (script_in_python(t))
            return undecided(t, node, left);
    }
    ScriptValue right = script_evaluate(t, node->b);
    // TVMScript leaves two numbers to Python, whose result is one of them.
    if (is_logical && script_is_number(left) && script_is_number(right) &&
        t->dialect != DIALECT_HYBRID)
        return script_truth(left) == is_and ? right : left;
    ScriptValue result = script_binary(t, node->text, script_current(t, left, node->a), right);
    if (result.kind == VALUE_OPAQUE) {
        script_escape_items(t, left);
        script_escape_items(t, right);
    }
    return result;
}

static ScriptValue comparisons(Translator *t, PyList links) {
    ScriptValue left = script_evaluate(t, links.items[0]->a), all = {VALUE_NONE};
    VEC_EACH (link, links) {
        if (all.kind == VALUE_BOOL && !all.integer && script_in_python(t))
            break;
        ScriptValue right = script_evaluate(t, (*link)->b);
        IrSpan whole = t->span;
        t->span = (*link)->span;
        ScriptValue one = script_binary(t, (*link)->text, left, right);
        t->span = whole;
        if (all.kind == VALUE_BOOL)
            all = all.integer ? one : all;
        else if (all.kind != VALUE_NONE && script_in_python(t))
            all = script_opaque("a chain of comparisons that only Python can decide");
        else
            all = all.kind == VALUE_NONE ? one : script_binary(t, "and", all, one);
        left = right;
    }
    return all;
}

static ScriptValue choice(Translator *t, PyRef node) {
    ScriptValue test = script_evaluate(t, node->a);
    Truth truth = decided(t, test);
    if (truth != TRUTH_UNKNOWN)
        return script_evaluate(t, truth ? node->b : node->c);
    if (test.kind == VALUE_OPAQUE || script_in_python(t))
        return undecided(t, node, test);
    IrRef condition = script_expr(t, test), then = script_expr(t, script_evaluate(t, node->b));
    IrRef otherwise = script_expr(t, script_evaluate(t, node->c));
    if (t->dialect != DIALECT_HYBRID || !t->kernel)
        return script_node(script_choose(t, condition, then, otherwise));
    return script_node(ir_select(t->arena, condition, then, otherwise));
}

// Adds the items from the clause at `at` on.
static void comprehend(Translator *t, PyRef node, size_t at, ScriptValues *items) {
    PyRef clause = at < node->items.count ? node->items.items[at] : NULL;
    ScriptValue value = script_evaluate(t, !clause                     ? node->a
                                           : clause->kind == PY_CLAUSE ? clause->b
                                                                       : clause);
    ScriptValues source = {0};
    if (host_is_spent(t))
        script_give_up(t, "a comprehension that takes too long");
    script_check_depth(t, ++t->depth);
    if (!clause)
        VEC_PUSH(t->scratch, *items, value);
    else if (clause->kind == PY_CLAUSE ? !script_iterate(t, value, &source)
                                       : script_truth(value) == TRUTH_UNKNOWN)
        script_reject(t, value, "known to a comprehension");
    else if (clause->kind != PY_CLAUSE && script_truth(value))
        comprehend(t, node, at + 1, items);
    VEC_EACH (item, source) {
        script_bind_target(t, clause->a, *item);
        comprehend(t, node, at + 1, items);
        if (!script_is_unchanged(t, value))
            script_give_up(t, "a comprehension that changes its own list");
    }
    t->depth--;
}

// Python evaluates it, even in TVMScript.
static ScriptValue comprehension(Translator *t, PyRef node) {
    if (!t->host)
        return undecided(t, node, script_opaque(node->text));
    ScriptScope *outer = t->scope;
    ScriptValues items = {0};
    uint64_t branch = t->branch;
    t->scope = script_python_scope(t, outer, NULL);
    if (node->form != PY_FORM_LIST)
        t->branch = ++t->host->moment; // a generator runs only as far as it is read
    comprehend(t, node, 0, &items);
    t->branch = branch;
    t->scope = outer;
    return script_sequence(node->form == PY_FORM_LIST ? "list" : "iterator", items);
}

// A field with a conversion or a format does not parse as an expression.
static ScriptValue formatted(Translator *t, PyRef node) {
    static const char mark[] = {PY_FIELD_MARK, '\0'};
    Text text = {.arena = t->scratch};
    char *rest = arena_strdup(t->scratch, node->text);
    for (bool is_field = false; rest; is_field = !is_field) {
        const char *part = strsep(&rest, mark);
        bool is_decoded = !is_field || *part;
        PyRef parsed = is_field && t->host ? py_parse_arguments(t->outline->source, part) : NULL;
        if (parsed && parsed->items.count == 1 && !strpbrk(part, ",\n#")) {
            bool in_quotes = t->in_quotes;
            t->in_quotes = true;
            part = script_str(t, script_evaluate(t, parsed->items.items[0]));
            t->in_quotes = in_quotes;
        } else if (is_field) {
            part = NULL;
        }
        if (!part || text.length > LONGEST_TEXT) {
            script_abandon(t, node);
            return script_opaque(is_decoded ? "an f-string" : "bytes, or an escape in a string");
        }
        text_add(&text, part);
    }
    return script_string(text_string(&text));
}

static ScriptValue evaluate(Translator *t, PyRef node) {
    switch (node->kind) {
    case PY_NAME: return script_unless_replaced(t, script_look_up(t, node->text));
    case PY_NUMBER: return number(t, node->text);
    case PY_STRING: return (ScriptValue){VALUE_STRING, node->text};
    case PY_FORMATTED: return formatted(t, node);
    case PY_KEYWORD:
        return *node->text == 'N' ? (ScriptValue){VALUE_NONE} : script_bool(*node->text == 'T');
    case PY_TUPLE:
        return script_sequence(node->form == PY_FORM_LIST ? "list" : NULL,
                               script_evaluate_all(t, node->items));
    case PY_DICT: return (ScriptValue){VALUE_DICT, .items = script_evaluate_all(t, node->items)};
    case PY_ATTRIBUTE: return script_attribute_of(t, script_evaluate(t, node->a), node->text);
    case PY_SUBSCRIPT: return subscript(t, node);
    case PY_SLICE: return slice(t, node);
    case PY_CALL: return script_call(t, node);
    case PY_UNARY: return script_unary(t, node->text, script_evaluate(t, node->a));
    case PY_BINARY: return binary(t, node);
    case PY_COMPARE: return comparisons(t, node->items);
    case PY_CHOICE: return choice(t, node);
    case PY_LAMBDA:
        return t->host ? closure_make(t, node, CLOSURE_PYTHON) : script_opaque("a lambda");
    case PY_COMPREHENSION: return comprehension(t, node);
    case PY_OTHER: return undecided(t, node, script_opaque(node->text));
    default: return script_opaque("this expression");
    }
}

// A condition speaks of numbers, whatever type holds them.
static IrRef widened(Translator *t, IrRef node) {
    bool narrow = ir_is_expr(node) && ir_type_is_integer(node->type) && node->type.bits < 64;
    return narrow && !ir_type_is_vector(node->type) ? script_cast(t, IR_INT64, node) : node;
}

static ScriptValue evaluate_in_place(Translator *t, const void *subject) {
    PyRef node = subject;
    IrSpan outer = t->span;
    if (!t->in_quotes)
        t->span = node->span;
    script_check_depth(t, ++t->depth);
    ScriptValue value = evaluate(t, node);
    host_spend(t, 1 + (value.kind == VALUE_STRING ? strlen(value.text) / BYTES_IN_A_STEP : 0));
    if (value.kind == VALUE_DICT && value.items.count % 2)
        value = script_opaque("this dictionary");
    if (value.kind == VALUE_SCALAR && node->kind == PY_NAME)
        value = script_node(script_load_scalar(t, value.node));
    if (value.kind == VALUE_NODE)
        value.node = script_placed(t, t->host ? value.node : widened(t, value.node));
    t->depth--;
    t->span = outer;
    return script_current(t, value, node);
}

// What giving up must put back.
typedef struct {
    ScriptScope *scope;
    unsigned depth, calls;
    bool in_quotes;
    uint64_t branch;
    jmp_buf escape;
} Checkpoint;

ScriptValue script_try(Translator *t, ScriptValue (*job)(Translator *, const void *),
                       const void *subject) {
    if (t->kernel || !t->host)
        return job(t, subject);
    Checkpoint before = {t->scope, t->depth, t->calls, t->in_quotes, t->branch};
    memcpy(before.escape, t->escape, sizeof before.escape);
    if (!setjmp(t->escape)) {
        ScriptValue value = job(t, subject);
        memcpy(t->escape, before.escape, sizeof before.escape);
        return value;
    }
    memcpy(t->escape, before.escape, sizeof before.escape);
    t->scope = before.scope;
    t->depth = before.depth;
    t->calls = before.calls;
    t->in_quotes = before.in_quotes;
    t->branch = before.branch;
    return script_opaque(NULL);
}

ScriptValue script_evaluate(Translator *t, PyRef node) {
    ScriptValue value = script_try(t, evaluate_in_place, node);
    if (value.kind != VALUE_OPAQUE || value.text)
        return value;
    script_abandon(t, node);
    return script_opaque("an expression that only Python can evaluate");
}
