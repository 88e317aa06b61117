// Writes the project's own JSON. A node stands in place unless it is shared, is a variable or a
// buffer, or would nest too deep: those go to "defs" and are named by their key there.
#include "ir/intrinsics/intrinsics.h"
#include "ir/query.h"
#include "ir/read/own/format.h"
#include "ir/support/text.h"
#include "ir/walk.h"

#include <cJSON.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// In nodes. Each takes up to two levels of JSON, and common parsers stop at 100 or so.
enum { DEEPEST_IN_PLACE = 40 };

typedef struct {
    Arena *scratch;
    Text *text;
    Map seen, shared, keys;
    IrVec defs;
    int depth, indent;
    bool has_uint1;
} JsonWriter;

static void write_node(JsonWriter *writer, IrRef node, IrKinds accepted);

static void note_use(IrRef node, void *context) {
    JsonWriter *writer = context;
    writer->has_uint1 |= ir_type_is_uint1(node->type) ||
                         (node->kind == IR_VAR && ir_type_is_uint1(node->var.pointee));
    if (map_add(writer->scratch, &writer->seen, node))
        ir_each_child(node, note_use, writer);
    else
        map_add(writer->scratch, &writer->shared, node);
}

static void write_text(JsonWriter *writer, const char *text) {
    size_t room = strlen(text) * strlen("\\u0000") + sizeof "\"\"" + 8; // cJSON asks for some spare
    char *quoted = arena_array(writer->scratch, room, 1);
    cJSON item = {.type = cJSON_String, .valuestring = (char *)text};
    if (room > INT32_MAX || !cJSON_PrintPreallocated(&item, quoted, (int)room, false))
        arena_exhausted(writer->scratch);
    text_add(writer->text, quoted);
}

static void new_line(JsonWriter *writer) {
    text_format(writer->text, "\n%*s", 2 * writer->indent, "");
}

// Many readers of JSON hold every number in a double.
static void write_int(JsonWriter *writer, IrRef node) {
    const int64_t exact = INT64_C(1) << 53;
    int64_t value = node->int_value;
    if (value < 0 && node->type.code == IR_UINT && node->type.bits == 64)
        text_format(writer->text, "\"%" PRIu64 "\"", (uint64_t)value);
    else
        text_format(writer->text, value < -exact || value > exact ? "\"%" PRId64 "\"" : "%" PRId64,
                    value);
}

static void write_double(JsonWriter *writer, double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value)) {
        text_format(writer->text, "\"" OWN_BITS_PREFIX "%016" PRIx64 "\"", bits);
        return;
    }
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value)
        snprintf(digits, sizeof digits, "%.17g", value);
    text_format(writer->text, isinf(value) ? "\"%s\"" : "%s", digits);
}

static bool is_plain_constant(IrRef node) {
    return !node->span && ((node->kind == IR_INT_IMM && !ir_type_is_float(node->type)) ||
                           (node->kind == IR_FLOAT_IMM && ir_type_is_float(node->type)));
}

static void write_constant(JsonWriter *writer, IrRef node) {
    int64_t value = node->int_value;
    if (ir_type_equal(node->type, IR_INT32) && value == (int32_t)value) {
        write_int(writer, node);
    } else if (ir_type_equal(node->type, IR_BOOL_TYPE) && (uint64_t)value <= 1) {
        text_add(writer->text, value ? "true" : "false");
    } else {
        text_format(writer->text, "{\"%s\": ", ir_type_name(node->type).text);
        if (node->kind == IR_INT_IMM)
            write_int(writer, node);
        else
            write_double(writer, node->float_value);
        text_add(writer->text, "}");
    }
}

static void write_list(JsonWriter *writer, IrList list, IrKinds accepted) {
    bool on_lines = list.count && (ir_is_stmt(list.items[0]) || list.items[0]->kind == IR_FUNCTION);
    text_add(writer->text, "[");
    writer->indent += on_lines;
    for (size_t i = 0; i < list.count; i++) {
        text_add(writer->text, !i ? "" : on_lines ? "," : ", ");
        if (on_lines)
            new_line(writer);
        write_node(writer, list.items[i], accepted);
    }
    writer->indent -= on_lines;
    text_add(writer->text, "]");
}

static void write_child(JsonWriter *writer, IrRef child, IrKinds accepted) {
    bool on_line = ir_is_stmt(child) && child->kind != IR_SEQ;
    writer->indent += on_line;
    if (on_line) {
        writer->text->length--; // the space after the colon
        new_line(writer);
    }
    write_node(writer, child, accepted);
    writer->indent -= on_line;
}

static void write_value(JsonWriter *writer, IrRef node, const IrField *field) {
    const void *value = ir_field(node, field);
    switch (field->type) {
    case IR_FIELD_NODE: write_child(writer, *(const IrRef *)value, field->accepts); break;
    case IR_FIELD_LIST: write_list(writer, *(const IrList *)value, field->accepts); break;
    case IR_FIELD_TEXT: write_text(writer, *(const char *const *)value); break;
    case IR_FIELD_BOOL: text_add(writer->text, "true"); break;
    case IR_FIELD_INT32: text_format(writer->text, "%d", *(const int32_t *)value); break;
    case IR_FIELD_INT64: write_int(writer, node); break;
    case IR_FIELD_DOUBLE: write_double(writer, *(const double *)value); break;
    case IR_FIELD_TYPE: write_text(writer, ir_type_name(*(const IrType *)value).text); break;
    case IR_FIELD_OP: write_text(writer, own_op_name(node)); break;
    case IR_FIELD_ENUM: write_text(writer, field->choices[*(const int32_t *)value]); break;
    }
}

static bool has_own_pointer(const JsonWriter *writer, IrRef buffer) {
    IrRef data = buffer->buffer.data;
    return !map_get(&writer->shared, data) && !data->span && !data->var.scope &&
           !data->var.is_size && ir_type_equal(data->type, IR_HANDLE_TYPE) &&
           ir_type_equal(data->var.pointee, buffer->type) &&
           strcmp(data->var.name, buffer->buffer.name) == 0;
}

// Whether the reader would work out the same from the other fields, or from the node's key.
static bool is_implied(const JsonWriter *writer, IrRef node, const void *value) {
    switch (node->kind) {
    case IR_VAR: return value == &node->var.name;
    case IR_BUFFER:
        return value == &node->buffer.name ||
               (value == &node->buffer.data && has_own_pointer(writer, node));
    case IR_CALL:
        return value == &node->call.name && ir_intrinsic_published(node->call.name) &&
               strcmp(node->call.name, own_op_name(node)) == 0;
    case IR_FOR:
        return value == &node->loop.min && ir_is_int(node->loop.min, 0) && !node->loop.min->span &&
               ir_type_equal(node->loop.min->type, node->loop.var->type);
    default: return false;
    }
}

static bool is_default(const JsonWriter *writer, IrRef node, const IrField *field) {
    const void *value = ir_field(node, field);
    if (is_implied(writer, node, value))
        return true;
    switch (field->type) {
    case IR_FIELD_NODE:
    case IR_FIELD_LIST: return !ir_field_children(node, field).count;
    case IR_FIELD_TEXT: return !*(const char *const *)value;
    case IR_FIELD_BOOL: return !*(const bool *)value;
    case IR_FIELD_TYPE: return ir_type_equal(*(const IrType *)value, IR_VOID_TYPE);
    case IR_FIELD_INT32:
    case IR_FIELD_ENUM: return !*(const int32_t *)value;
    default: return false;
    }
}

static void write_key(JsonWriter *writer, const char *key) {
    bool is_first = writer->text->data[writer->text->length - 1] == '{';
    text_format(writer->text, "%s\"%s\": ", is_first ? "" : ", ", key);
}

static void write_fields(JsonWriter *writer, IrRef node) {
    IrType implied;
    if (!own_default_type(node, &implied) || !ir_type_equal(implied, node->type)) {
        write_key(writer, "type");
        write_text(writer, ir_type_name(node->type).text);
    }
    if (node->span) {
        write_key(writer, "span");
        text_add(writer->text, "[");
        write_text(writer, node->span->file);
        text_format(writer->text, ", %u, %u, %u, %u]", node->span->line, node->span->column,
                    node->span->end_line, node->span->end_column);
    }
    const IrSchema *schema = ir_schema(node->kind);
    for (const IrField *field = schema->fields;
         schema->count && field < schema->fields + schema->count; field++) {
        if (!is_default(writer, node, field)) {
            write_key(writer, field->name);
            write_value(writer, node, field);
        }
    }
}

static void write_in_place(JsonWriter *writer, IrRef node, IrKinds accepted) {
    writer->depth++;
    if (node->kind == IR_SEQ && !node->span) {
        write_list(writer, node->items, ir_schema(IR_SEQ)->fields->accepts);
    } else {
        text_add(writer->text, "{");
        if (own_default_kind(accepted) != node->kind)
            text_format(writer->text, "\"kind\": \"%s\"", ir_schema(node->kind)->name);
        write_fields(writer, node);
        text_add(writer->text, "}");
    }
    writer->depth--;
}

static bool is_named(IrRef node) {
    return node->kind == IR_VAR || node->kind == IR_BUFFER;
}

static const char *key_of(JsonWriter *writer, IrRef node) {
    const char *key = map_get(&writer->keys, node);
    if (key)
        return key;
    VEC_PUSH(writer->scratch, writer->defs, node);
    key = arena_format(writer->scratch, "%s#%zu", is_named(node) ? ir_name(node) : "",
                       writer->defs.count);
    map_put(writer->scratch, &writer->keys, node, key);
    return key;
}

static void write_node(JsonWriter *writer, IrRef node, IrKinds accepted) {
    if (is_plain_constant(node))
        write_constant(writer, node);
    else if (is_named(node) || map_get(&writer->shared, node) || writer->depth == DEEPEST_IN_PLACE)
        write_text(writer, key_of(writer, node));
    else
        write_in_place(writer, node, accepted);
}

const char *ir_write_json(Arena *arena, IrRef module) {
    Text text = {.arena = arena};
    JsonWriter writer = {.scratch = arena_new(arena), .text = &text};
    note_use(module, &writer);
    text_format(&text, "{\"" OWN_FORMAT_KEY "\": %d",
                writer.has_uint1 ? OWN_UINT1_VERSION : OWN_FIRST_VERSION);
    write_fields(&writer, module);
    text_add(&text, ",\n\"defs\": {");
    writer.indent = 1;
    for (size_t i = 0; i < writer.defs.count; i++) { // the list grows meanwhile
        text_add(&text, i ? ",\n  " : "\n  ");
        write_text(&writer, key_of(&writer, writer.defs.items[i]));
        text_add(&text, ": ");
        write_in_place(&writer, writer.defs.items[i], 0);
    }
    text_add(&text, "}}\n");
    arena_free(writer.scratch);
    return text_string(&text);
}
