// cJSON for files that it cannot take as they are: large ones, and ones with numbers that are no
// doubles. Bare Infinity and NaN, and integers of more than 15 digits, arrive as strings.
#pragma once

#include "ir/read/reading.h"

#include <cJSON.h>

typedef void (*JsonItemReader)(const cJSON *item, void *context);

// The tree lives as long as the reading. If `read_node` is given, the items of the top-level array
// "nodes" go to it one at a time and are left out, since their tree is ten times their text.
const cJSON *json_parse(Reading *reading, const char *bytes, size_t size, JsonItemReader read_node,
                        void *context);

// The same from a number or from a string that spells one. False if there is no such value.
// Integers from 2^63 up come as their bits.
bool json_as_int(const char *text, double number, int64_t *value);
bool json_as_double(const char *text, double number, double *value);
