#include "analyzer/report/json.h"

#include "analyzer/report/printable.h"

#include <inttypes.h>
#include <math.h>

static void add_quoted(Text *text, const char *value) {
    text_add(text, "\"");
    const char *clean = value; // not yet copied
    for (const char *at = value; *at;) {
        unsigned char byte = (unsigned char)*at;
        size_t length = utf8_length(at);
        bool c1 = length && byte == 0xc2 && (unsigned char)at[1] < 0xa0;
        if (length && !c1 && byte >= ' ' && byte != 0x7f && byte != '"' && byte != '\\') {
            at += length;
            continue;
        }
        text_add_bytes(text, clean, (size_t)(at - clean));
        if (byte == '"' || byte == '\\')
            text_format(text, "\\%c", byte);
        else
            text_format(text, "\\u%04x", length ? (unsigned char)at[length - 1] : 0xfffd);
        at += length ? length : 1;
        clean = at;
    }
    text_add(text, clean);
    text_add(text, "\"");
}

static Text *begin_value(Json *json, const char *key) {
    if (json->needs_comma)
        text_add(&json->text, ", ");
    json->needs_comma = true;
    if (key) {
        add_quoted(&json->text, key);
        text_add(&json->text, ": ");
    }
    return &json->text;
}

void json_open(Json *json, const char *key, char bracket) {
    text_add_bytes(begin_value(json, key), &bracket, 1);
    json->needs_comma = false;
}

void json_close(Json *json, char bracket) {
    text_add_bytes(&json->text, &bracket, 1);
    json->needs_comma = true;
}

void json_string(Json *json, const char *key, const char *value) {
    if (value)
        add_quoted(begin_value(json, key), value);
    else
        text_add(begin_value(json, key), "null");
}

void json_strings(Json *json, const char *key, const char *const *values, size_t count) {
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_string(json, NULL, values[i]);
    json_close(json, ']');
}

void json_int(Json *json, const char *key, int64_t value) {
    text_format(begin_value(json, key), "%" PRId64, value);
}

void json_bool(Json *json, const char *key, bool value) {
    text_add(begin_value(json, key), value ? "true" : "false");
}

void json_real(Json *json, const char *key, double value) {
    if (isfinite(value))
        text_format(begin_value(json, key), "%.17g", value);
    else
        json_string(json, key, NULL);
}

const char *json_finish(Json *json) {
    text_add(&json->text, "\n");
    return text_string(&json->text);
}
