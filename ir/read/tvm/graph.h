// A dump as a table of nodes, the same for all three of TVM's container forms. Whoever asks a
// node for what it does not have ends the reading with an error that names the node.
#pragma once

#include "ir/read/reading.h"
#include "ir/read/tvm/class.h"

// Whether it is a value or the index of a node is for the reader of the field to know.
typedef struct {
    const char *name; // NULL in an array, and in a map that alternates keys and values
    const char *text; // NULL if it is a number
    double number;    // NaN if it is neither
} TvmField;

typedef struct TvmNode TvmNode;
struct TvmNode {
    const TvmKey *key;
    TvmField *fields; // a node that is just a value has it as its field "value"
    uint32_t count, index;

    // The rest is the converter's.
    uint32_t function;  // `result` and `opens` hold within this one
    uint32_t mark;      // of the last traversal that came by
    bool is_active;     // it is being converted
    bool opens;         // what this statement defines is visible after it
    bool owns_pointer;  // a buffer that is no plain view
    TvmNode *related;   // see tvm_survey
    const void *cached; // the span, text or type that it is, in every function
    IrRef result;
};

typedef struct {
    Reading *reading;
    VEC(TvmNode *) nodes;
    TvmNode *root;
    const char *version;    // optional, and only a hint
    const TvmNode *untyped; // the first that lacks a type key
} TvmGraph;

void tvm_parse(TvmGraph *graph, const char *bytes, size_t size);

__attribute__((format(printf, 3, 4))) _Noreturn void
tvm_fail(const TvmGraph *graph, const TvmNode *node, const char *format, ...);

static inline bool tvm_is(const TvmNode *node, TvmClass class) {
    return node && node->key->class == class;
}

// NULL if the node has no such field.
const TvmField *tvm_find(const TvmNode *node, const char *name);

// The node that a field would point to if it were an index; NULL if it cannot be one.
TvmNode *tvm_peek(const TvmGraph *graph, const TvmField *field);

// NULL if the field is absent or null.
TvmNode *tvm_optional(const TvmGraph *graph, const TvmNode *node, const char *name);
// The field must be there, but may be null.
TvmNode *tvm_nullable(const TvmGraph *graph, const TvmNode *node, const char *name);
__attribute__((returns_nonnull)) TvmNode *tvm_child(const TvmGraph *graph, const TvmNode *node,
                                                    const char *name);
// The same, of a class. A null array or map comes as an empty one.
__attribute__((returns_nonnull)) TvmNode *tvm_child_of(const TvmGraph *graph, const TvmNode *node,
                                                       const char *name, TvmClass class);

// Of an array or a map; NULL if it is null.
TvmNode *tvm_item(const TvmGraph *graph, const TvmNode *node, size_t position);

// Values that stand in the node itself. Text lives as long as the reading.
int64_t tvm_int(const TvmGraph *graph, const TvmNode *node, const char *name);
double tvm_double(const TvmGraph *graph, const TvmNode *node, const char *name);
const char *tvm_inline_text(const TvmGraph *graph, const TvmNode *node, const char *name);

// The bytes have a NUL after them.
const unsigned char *tvm_base64(Arena *arena, const char *text, size_t *size);
