#include "ir/read/tvm/graph.h"

#include "ir/read/json.h"
#include "ir/support/text.h"

#include <string.h>

// A few dozen type keys and field names make up most of a dump, so each is kept once. This is a
// cache: a collision only costs another copy.
enum { NAME_SLOTS = 1024 };

typedef struct {
    TvmGraph *graph;
    Arena *arena;
    TvmKey *names[NAME_SLOTS];
    bool has_type_keys;
} Loader;

static const TvmKey *intern(Loader *loader, const char *name) {
    uint32_t hash = 0;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    TvmKey **pair = &loader->names[(hash >> 8) % NAME_SLOTS & ~3U], **slot = pair;
    for (; slot < pair + 3 && *slot && strcmp((*slot)->key, name) != 0; slot++) {
    }
    if (!*slot || (slot == pair + 3 && strcmp((*slot)->key, name) != 0)) {
        *slot = ARENA_NEW(loader->arena, TvmKey);
        **slot = tvm_classify(arena_strdup(loader->arena, name));
    }
    return *slot;
}

const unsigned char *tvm_base64(Arena *arena, const char *text, size_t *size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned char *bytes = arena_array(arena, strlen(text) + 1, 1);
    unsigned pending = 0, bits = 0;
    *size = 0;
    for (const char *digit = NULL; *text && (digit = strchr(digits, *text)) != NULL; text++) {
        pending = pending << 6 | (unsigned)(digit - digits);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            bytes[(*size)++] = (unsigned char)(pending >> bits);
        }
    }
    return bytes;
}

static TvmField field_from(Loader *loader, const char *name, const JsonValue *value) {
    const char *text = json_text(value);
    return (TvmField){name, text ? arena_strdup(loader->arena, text) : NULL, json_number(value)};
}

// `keys` names the items of a map of strings in the two older forms.
static void load_fields(Loader *loader, TvmNode *node, const JsonValue *data,
                        const JsonValue *keys) {
    node->fields = ARENA_ARRAY(loader->arena, TvmField, json_length(data));
    const JsonValue *key = json_first(keys);
    JSON_EACH (item, data) {
        const char *name = key ? json_text(key) : json_key(item);
        node->fields[node->count++] =
            field_from(loader, name ? intern(loader, name)->key : NULL, item);
        key = key ? json_next(keys, key) : NULL;
    }
}

static void load_value(Loader *loader, TvmNode *node, const JsonValue *value) {
    enum { LENGTH_BYTES = 8 };
    node->fields = ARENA_NEW(loader->arena, TvmField);
    node->fields[node->count++] = field_from(loader, "value", value);
    if (json_text(value) && strcmp(json_key(value), "repr_b64") == 0) {
        size_t size = 0;
        const char *bytes = (const char *)tvm_base64(loader->arena, json_text(value), &size);
        node->fields[0].text = size >= LENGTH_BYTES ? bytes + LENGTH_BYTES : NULL;
    }
}

static bool is_plain(const TvmNode *node) {
    return node->key->class >= TVM_TEXT && node->key->class <= TVM_PLAIN_FLOAT;
}

static void load_node(const JsonValue *json, void *context) {
    static const TvmKey no_key = {"no type", TVM_UNKNOWN};
    Loader *loader = context;
    const JsonValue *type = NULL, *data = NULL, *keys = NULL;
    const JsonValue *object = json_is(json, JSON_OBJECT) ? json : NULL;
    JSON_EACH (item, object) {
        const char *name = json_key(item);
        if (*name == 't' && (strcmp(name, "type") == 0 || strcmp(name, "type_key") == 0))
            type = item;
        else if (*name == 'k' && strcmp(name, "keys") == 0)
            keys = item;
        else if (strcmp(name, "data") == 0 || strcmp(name, "attrs") == 0 ||
                 strncmp(name, "repr_", strlen("repr_")) == 0 || strcmp(name, "global_key") == 0)
            data = item;
    }
    bool is_typed = json_text(type) != NULL;
    loader->has_type_keys |= is_typed && json_key(type)[strlen("type")] != '\0';
    if (loader->graph->untyped) // all that is left to learn is whether the file is a dump
        return;
    TvmNode *node = ARENA_NEW(loader->arena, TvmNode);
    node->index = (uint32_t)loader->graph->nodes.count;
    VEC_PUSH(loader->arena, loader->graph->nodes, node);
    if (!is_typed) {
        node->key = &no_key;
        loader->graph->untyped = node;
        return;
    }
    node->key = intern(loader, json_text(type));
    if (json_first(data) && is_plain(node) && json_is(data, JSON_OBJECT))
        load_value(loader, node, json_first(data)); // v0.21's v_int64, v_float64 and v_type
    else if (json_is(data, JSON_OBJECT) || json_is(data, JSON_ARRAY))
        load_fields(loader, node, data, keys);
    else if (data)
        load_value(loader, node, data);
}

static const JsonValue *either(const JsonValue *object, const char *name, const char *older_name) {
    const JsonValue *item = json_member(object, name);
    return item ? item : json_member(object, older_name);
}

void tvm_parse(TvmGraph *graph, const char *bytes, size_t size) {
    Reading *reading = graph->reading;
    Loader *loader = ARENA_NEW(reading->scratch, Loader);
    loader->graph = graph;
    loader->arena = reading->scratch;
    const JsonValue *file = json_parse(reading, bytes, size, load_node, loader);
    const JsonValue *root = either(file, "root_index", "root");
    if (!loader->has_type_keys && !json_member(file, "root_index"))
        reading_stop(reading, IR_READ_FOREIGN, "holds no TIR: it is no dump of TVM's");
    if (!graph->nodes.count)
        reading_stop(reading, IR_READ_BROKEN, "the table \"nodes\" is missing or empty");
    if (graph->untyped)
        tvm_fail(graph, graph->untyped, "a node must be an object with a type key");
    TvmField index = field_from(loader, NULL, root);
    graph->root = tvm_peek(graph, &index);
    if (!graph->root)
        reading_stop(reading, IR_READ_BROKEN,
                     "the root's index is missing or is none of the %zu nodes", graph->nodes.count);
    graph->version = json_text(json_member(either(file, "metadata", "attrs"), "tvm_version"));
}

void tvm_fail(const TvmGraph *graph, const TvmNode *node, const char *format, ...) {
    Text cause = {.arena = graph->reading->scratch};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&cause, format, arguments);
    va_end(arguments);
    reading_stop(graph->reading, IR_READ_BROKEN, "node %u (%.80s): %s", node->index, node->key->key,
                 text_string(&cause));
}

const TvmField *tvm_find(const TvmNode *node, const char *name) {
    for (size_t i = 0; i < node->count; i++) {
        const char *own = node->fields[i].name;
        if (own && own[0] == name[0] && strcmp(own, name) == 0)
            return &node->fields[i];
    }
    return NULL;
}

static const TvmField *require(const TvmGraph *graph, const TvmNode *node, const char *name) {
    const TvmField *field = tvm_find(node, name);
    if (!field)
        tvm_fail(graph, node, "the field \"%s\" is missing", name);
    return field;
}

TvmNode *tvm_peek(const TvmGraph *graph, const TvmField *field) {
    int64_t index = 0;
    bool valid = field && json_as_int(field->text, field->number, &index) &&
                 (uint64_t)index < graph->nodes.count;
    return valid ? graph->nodes.items[index] : NULL;
}

static TvmNode *follow(const TvmGraph *graph, const TvmNode *node, const TvmField *field) {
    TvmNode *child = tvm_peek(graph, field);
    if (child)
        return tvm_is(child, TVM_NULL) ? NULL : child;
    if (field->text && strcmp(field->text, "null") == 0)
        return NULL;
    Arena *scratch = graph->reading->scratch;
    const char *place = field->name ? arena_format(scratch, "the field \"%.80s\"", field->name)
                                    : arena_format(scratch, "item %td", field - node->fields);
    int64_t index = 0;
    if (!json_as_int(field->text, field->number, &index))
        tvm_fail(graph, node, "%s is not the index of a node", place);
    tvm_fail(graph, node, "%s is a dangling index: %lld is none of the %zu nodes", place,
             (long long)index, graph->nodes.count);
}

TvmNode *tvm_optional(const TvmGraph *graph, const TvmNode *node, const char *name) {
    const TvmField *field = tvm_find(node, name);
    return field ? follow(graph, node, field) : NULL;
}

TvmNode *tvm_nullable(const TvmGraph *graph, const TvmNode *node, const char *name) {
    return follow(graph, node, require(graph, node, name));
}

TvmNode *tvm_child(const TvmGraph *graph, const TvmNode *node, const char *name) {
    TvmNode *child = tvm_nullable(graph, node, name);
    if (!child)
        tvm_fail(graph, node, "the field \"%s\" is null", name);
    return child;
}

TvmNode *tvm_child_of(const TvmGraph *graph, const TvmNode *node, const char *name,
                      TvmClass class) {
    if ((class == TVM_ARRAY || class == TVM_MAP) && !tvm_nullable(graph, node, name)) {
        TvmNode *empty = ARENA_NEW(graph->reading->scratch, TvmNode);
        *empty = (TvmNode){.key = node->key, .index = node->index};
        return empty;
    }
    TvmNode *child = tvm_child(graph, node, name);
    if (!tvm_is(child, class))
        tvm_fail(graph, node, "the field \"%s\" cannot hold node %u, which is %.80s", name,
                 child->index, child->key->key);
    return child;
}

TvmNode *tvm_item(const TvmGraph *graph, const TvmNode *node, size_t position) {
    if (position >= node->count)
        tvm_fail(graph, node, "item %zu is missing", position);
    return follow(graph, node, &node->fields[position]);
}

int64_t tvm_int(const TvmGraph *graph, const TvmNode *node, const char *name) {
    const TvmField *field = require(graph, node, name);
    int64_t value = 0;
    if (json_as_int(field->text, field->number, &value))
        return value;
    if (field->text && (strcmp(field->text, "true") == 0 || strcmp(field->text, "false") == 0))
        return *field->text == 't';
    tvm_fail(graph, node, "the field \"%s\" is not a 64-bit integer", name);
}

double tvm_double(const TvmGraph *graph, const TvmNode *node, const char *name) {
    const TvmField *field = require(graph, node, name);
    double value = 0;
    if (!json_as_double(field->text, field->number, &value))
        tvm_fail(graph, node, "the field \"%s\" is not a number", name);
    return value;
}

const char *tvm_inline_text(const TvmGraph *graph, const TvmNode *node, const char *name) {
    const TvmField *field = require(graph, node, name);
    if (!field->text)
        tvm_fail(graph, node, "the field \"%s\" is not text", name);
    return field->text;
}
