// Python values, and their conversion to IR.
#include "ir/read/script/host.h"
#include "ir/support/text.h"

#include <string.h>

// A list built from other lists can be exponentially larger than its text.
enum { MAX_COPIED_ITEMS = 100 * 1000 };

void script_give_up(Translator *t, const char *format, ...) {
    Text text = {.arena = t->host && !t->kernel ? t->scratch : t->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    t->failure = text_string(&text);
    longjmp(t->escape, 1);
}

void script_reject(Translator *t, ScriptValue value, const char *wanted) {
    if (value.kind == VALUE_OPAQUE || value.kind == VALUE_PATH)
        script_give_up(t, "%s", value.text);
    script_give_up(t, "a value that is not %s", wanted);
}

void script_check_depth(Translator *t, size_t depth) {
    t->too_deep = depth > IR_MAX_DEPTH;
    if (t->too_deep)
        script_give_up(t, "nesting is deeper than the limit of %d", IR_MAX_DEPTH);
}

void script_count_copies(Translator *t, size_t items) {
    t->copied_items += items;
    host_spend(t, items);
    if (t->copied_items > MAX_COPIED_ITEMS)
        script_give_up(t, "computed lists of more than %d items", MAX_COPIED_ITEMS);
}

ScriptValue script_node(IrRef node) {
    return (ScriptValue){VALUE_NODE, .node = node};
}

ScriptValue script_int(int64_t integer) {
    return (ScriptValue){VALUE_INT, .integer = integer};
}

ScriptValue script_bool(bool truth) {
    return (ScriptValue){VALUE_BOOL, .integer = truth};
}

ScriptValue script_opaque(const char *what) {
    return (ScriptValue){VALUE_OPAQUE, what};
}

ScriptValue script_string(const char *text) {
    return (ScriptValue){VALUE_STRING, text};
}

ScriptValue script_sequence(const char *kind, ScriptValues items) {
    return (ScriptValue){VALUE_LIST, kind, .items = items};
}

ScriptValue script_list(Translator *t, IrList nodes) {
    ScriptValue list = {VALUE_LIST, .items = {0}};
    IR_EACH (node, nodes)
        VEC_PUSH(t->scratch, list.items, script_node(node));
    return list;
}

ScriptValues script_items(ScriptValue *value) {
    return value->kind == VALUE_LIST ? value->items : (ScriptValues){value, 1, 1};
}

bool script_is_number(ScriptValue value) {
    return value.kind == VALUE_BOOL || value.kind == VALUE_INT || value.kind == VALUE_FLOAT;
}

bool script_is(ScriptValue value, IrKind kind) {
    return value.kind == VALUE_NODE && value.node->kind == kind;
}

const IrSpan *script_span(Translator *t) {
    return t->kernel ? arena_copy(t->arena, &t->span, sizeof t->span) : NULL;
}

IrRef script_placed(Translator *t, IrRef fresh) {
    script_check_depth(t, fresh->depth);
    if (!fresh->span && t->kernel)
        ((IrNode *)fresh)->span = script_span(t);
    return fresh;
}

IrRef script_expr(Translator *t, ScriptValue value) {
    switch (value.kind) {
    case VALUE_BOOL: return ir_int(t->arena, IR_BOOL_TYPE, value.integer);
    case VALUE_INT:
        return ir_int(t->arena, value.integer == (int32_t)value.integer ? IR_INT32 : IR_INT64,
                      value.integer);
    case VALUE_HUGE: return ir_int(t->arena, IR_TYPE(IR_UINT, 64), value.integer);
    case VALUE_FLOAT: return ir_float(t->arena, IR_FLOAT32, value.real);
    case VALUE_STRING: return ir_string(t->arena, arena_strdup(t->arena, value.text));
    case VALUE_SCALAR: return script_load_scalar(t, value.node);
    case VALUE_META: return script_expr(t, value.items.items[0]);
    default: break;
    }
    if (script_is(value, IR_REGION))
        return script_placed(t, script_region_load(t, value.node));
    if (value.kind != VALUE_NODE || !ir_is_expr(value.node))
        script_reject(t, value, "an expression");
    return value.node;
}

IrList script_exprs(Translator *t, ScriptValue value) {
    ScriptValues values = script_items(&value);
    IrRef *items = ARENA_ARRAY(t->arena, IrRef, values.count);
    for (size_t i = 0; i < values.count; i++)
        items[i] = script_expr(t, values.items[i]);
    return (IrList){items, values.count};
}

const char *script_text(Translator *t, ScriptValue value) {
    if (script_is(value, IR_STRING))
        return value.node->string;
    if (value.kind != VALUE_STRING)
        script_reject(t, value, "a string");
    return arena_strdup(t->arena, value.text);
}

bool script_type_named(Dialect dialect, const char *name, IrType *type) {
    static const char *const aliases[][2] = {
        {"boolean", "bool"},  {"f16", "float16"}, {"f32", "float32"}, {"f64", "float64"},
        {"bf16", "bfloat16"}, {"i8", "int8"},     {"i16", "int16"},   {"i32", "int32"},
        {"i64", "int64"},     {"u8", "uint8"},    {"u16", "uint16"},  {"u32", "uint32"},
        {"u64", "uint64"},    {"int", "int32"},   {"uint", "uint32"}, {"float", "float32"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (strcmp(name, aliases[i][0]) == 0)
            name = aliases[i][1];
    }
    if (!ir_type_parse(name, type))
        return false;
    if (dialect != DIALECT_TIRX)
        *type = ir_type_uint1_as_bool(*type);
    return true;
}

bool script_as_type(const Translator *t, ScriptValue value, IrType *type) {
    const char *name = value.kind == VALUE_STRING ? value.text
                       : value.kind == VALUE_PATH ? script_member(value.text)
                                                  : NULL;
    return name && script_type_named(t->dialect, name, type);
}

IrType script_type(Translator *t, ScriptValue value) {
    IrType type;
    if (script_is(value, IR_VAR))
        return value.node->type;
    if (!script_as_type(t, value, &type))
        script_reject(t, value, "a data type");
    return type;
}

IrRef script_buffer(Translator *t, ScriptValue value) {
    if (!script_is(value, IR_BUFFER))
        script_reject(t, value, "a buffer");
    return value.node;
}

const char *script_key(const char *key) {
    const char *rest = script_after(key, "tir.");
    rest = rest ? rest : script_after(key, "tirx.");
    return rest ? rest : key;
}

IrRef script_attribute(Translator *t, ScriptValue value) {
    if (value.kind == VALUE_NODE)
        return value.node;
    if (value.kind >= VALUE_BOOL && value.kind <= VALUE_STRING)
        return script_expr(t, value);
    if (value.kind != VALUE_LIST && value.kind != VALUE_DICT)
        return NULL;
    script_check_depth(t, ++t->depth);
    script_count_copies(t, value.items.count);
    IrVec items = {0};
    if (value.kind == VALUE_DICT)
        script_add_pairs(t, value, &items);
    for (size_t i = 0; value.kind == VALUE_LIST && i < value.items.count; i++) {
        IrRef item = script_attribute(t, value.items.items[i]);
        if (item)
            VEC_PUSH(t->arena, items, item);
    }
    t->depth--;
    return IR_MAKE(t->arena, .kind = IR_TUPLE, .items = ir_list_of(items));
}

// Attributes are hints, so one whose value needs Python is left out, unless verdicts depend on it.
void script_add_pairs(Translator *t, ScriptValue dictionary, IrVec *pairs) {
    if (dictionary.kind == VALUE_NONE)
        return;
    if (dictionary.kind != VALUE_DICT)
        script_reject(t, dictionary, "a dictionary");
    for (size_t i = 0; i < dictionary.items.count; i += 2) {
        const char *key = script_key(script_text(t, dictionary.items.items[i]));
        ScriptValue value = dictionary.items.items[i + 1];
        IrRef node = script_attribute(t, value);
        if (node)
            VEC_PUSH(t->arena, *pairs, ir_pair(t->arena, key, node));
        else if (strcmp(key, "calling_conv") == 0 || strcmp(key, "is_global_func") == 0)
            script_reject(t, value, "a number");
    }
}

IrRef script_var_for(Translator *t, IrRef value) {
    if (value->kind == IR_VAR && value->type.code == IR_HANDLE)
        return ir_pointer_var(t->arena, "", value->var.pointee, value->var.scope);
    return ir_var(t->arena, "", value->type);
}
