// Writes the JSON of reports: `Json json = {.text = {arena}};`. cJSON would round 64-bit integers
// and pass invalid UTF-8 through. `key` is NULL for the root and inside an array.
#pragma once

#include "ir/support/text.h"

typedef struct {
    Text text;
    bool needs_comma;
} Json;

// `bracket` is one of { [ to open, and one of } ] to close.
void json_open(Json *json, const char *key, char bracket);
void json_close(Json *json, char bracket);

// NULL is written as null, and bytes that are not UTF-8 as U+FFFD.
void json_string(Json *json, const char *key, const char *value);
void json_strings(Json *json, const char *key, const char *const *values, size_t count);
void json_int(Json *json, const char *key, int64_t value);
void json_bool(Json *json, const char *key, bool value);

// null unless it is finite.
void json_real(Json *json, const char *key, double value);

// The document, with a line break at its end.
const char *json_finish(Json *json);
