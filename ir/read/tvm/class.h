// TVM's type keys, without the prefixes that change from release to release.
#pragma once

#include "ir/op.h"

typedef enum {
    TVM_UNKNOWN,
    TVM_NULL,
    // Expressions.
    TVM_INT_IMM,
    TVM_FLOAT_IMM,
    TVM_STRING_IMM,
    TVM_VAR,
    TVM_SIZE_VAR,
    TVM_ANY,
    TVM_CAST,
    TVM_OPERATOR, // its operands are `a` and perhaps `b`
    TVM_NOT,
    TVM_SELECT,
    TVM_RAMP,
    TVM_BROADCAST,
    TVM_SHUFFLE,
    TVM_LET,
    TVM_LOAD,
    TVM_BUFFER_LOAD,
    TVM_CALL,
    TVM_REDUCE,
    // Statements.
    TVM_SEQ,
    TVM_BIND,
    TVM_ATTR,
    TVM_ASSERT,
    TVM_STORE,
    TVM_BUFFER_STORE,
    TVM_ALLOCATE,
    TVM_ALLOC_BUFFER,
    TVM_DECL_BUFFER,
    TVM_FOR,
    TVM_WHILE,
    TVM_IF,
    TVM_EVALUATE,
    TVM_BREAK,
    TVM_CONTINUE,
    TVM_RETURN,
    TVM_BLOCK,
    TVM_BLOCK_REALIZE,
    TVM_REALIZE,
    TVM_PRODUCER_CONSUMER,
    TVM_FREE,
    TVM_SCOPE_ID,
    TVM_TILE_CALL,
    TVM_PREFETCH,
    // Parts.
    TVM_BUFFER,
    TVM_TENSOR,
    TVM_RANGE,
    TVM_REGION,
    TVM_MATCH,
    TVM_ITER_VAR,
    TVM_REDUCER,
    TVM_TILE_LAYOUT,
    TVM_COMPOSE_LAYOUT,
    TVM_PRIM_TYPE,
    TVM_POINTER_TYPE,
    TVM_BUFFER_TYPE,
    TVM_NO_TYPE,
    TVM_OP,
    TVM_GLOBAL_VAR,
    TVM_SPAN,
    TVM_TARGET,
    TVM_DICT_ATTRS,
    TVM_ARRAY,
    TVM_MAP,
    TVM_TEXT,
    TVM_PLAIN_INT,
    TVM_PLAIN_BOOL,
    TVM_PLAIN_FLOAT,
    // Roots.
    TVM_PRIM_FUNC,
    TVM_LOWERED_FUNC,
    TVM_HYBRID_OP,
    TVM_MODULE,
} TvmClass;

typedef struct {
    const char *key;
    TvmClass class;
    IrOp op; // of an operator
} TvmKey;

// The result points to `key`.
TvmKey tvm_classify(const char *key);

// A type key or the name of an op, without its namespace.
const char *tvm_unprefixed(const char *name);
