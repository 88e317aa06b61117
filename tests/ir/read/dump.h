// Writes small TVM dumps by hand, in any of the three container forms.
#pragma once

#include "ir/read/read.h"
#include "tests/support/support.h"

// `release` is TVM's minor version, which picks the form and the prefixes of the helpers below.
void dump_begin(int release);

// Each adds a node and gives its index. Node 0 is null. Fields are "name=value", with spaces
// between them; a type key that starts with a dot gets the release's prefix for TIR.
__attribute__((format(printf, 2, 3))) int dump_node(const char *key, const char *fields, ...);
int dump_value(const char *key, const char *json);
int dump_items(const char *key, const int *items, size_t count);
#define DUMP_ARRAY(...) dump_items("Array", (int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__})))
#define DUMP_MAP(...) dump_items("Map", (int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__})))
#define DUMP_EMPTY dump_items("Array", NULL, 0)

// The index that the next node will get.
int dump_next(void);

// What a field of text holds: the text itself up to v0.6, then an index.
const char *dump_text(const char *text);

// Up to v0.25.
int dump_int(long long value);
int dump_true(void);
int dump_var(const char *name, const char *dtype);
int dump_string(const char *text);
int dump_buffer(const char *name, int shape, int elem_offset);
int dump_call(const char *op, const char *dtype, int args);
int dump_evaluate(int value);

const char *dump_json(int root);
IrRead read_json(const char *json);

// The only function, which must be readable.
IrRef dump_function(int root);
const char *dump_listing(int root);

// The file must be refused as broken, with this in the message.
void assert_broken(const char *json, const char *part);
