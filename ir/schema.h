// The fields of each kind of node, as data. Walking, rewriting, comparing and the project's own
// JSON are all driven by this one table.
#pragma once

#include "ir/node.h"

typedef enum {
    IR_FIELD_NODE, // IrRef
    IR_FIELD_LIST, // IrList
    IR_FIELD_TEXT, // const char *
    IR_FIELD_BOOL,
    IR_FIELD_INT32,
    IR_FIELD_INT64,
    IR_FIELD_DOUBLE,
    IR_FIELD_TYPE, // IrType
    IR_FIELD_OP,   // IrOp
    IR_FIELD_ENUM, // an enum whose values are named by `choices`
} IrFieldType;

typedef struct {
    const char *name;
    IrFieldType type;
    size_t offset;
    IrKinds accepts;            // for nodes and lists
    bool optional;              // for nodes and text
    const char *const *choices; // NULL-terminated
} IrField;

typedef struct {
    const char *name;
    const IrField *fields; // children come in the order of evaluation
    size_t count;
} IrSchema;

const IrSchema *ir_schema(IrKind kind);

// Where a field lies in a node. As with strchr, the caller restores the const.
static inline void *ir_field(IrRef node, const IrField *field) {
    return (char *)node + field->offset;
}

// The children in a field: none unless it is a node or a list.
static inline IrList ir_field_children(IrRef node, const IrField *field) {
    if (field->type == IR_FIELD_LIST)
        return *(const IrList *)ir_field(node, field);
    if (field->type != IR_FIELD_NODE)
        return (IrList){0};
    const IrRef *child = ir_field(node, field);
    return (IrList){child, *child != NULL};
}

// The first field that is missing or holds the wrong kind of node, or NULL if there is none.
// Whoever builds nodes from outside input asks this before ir_make.
const IrField *ir_malformed_field(const IrNode *fields);
