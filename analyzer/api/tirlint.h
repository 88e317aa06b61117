// tirlint's C API: build tensor IR, then check, lower and run it. Link with -ltirlint.
//
//     TirContext *c = tir_context_new();
//     TirNode n = tir_size(c, "n", "int32"), i = tir_var(c, "i", "int32");
//     TirNode a = tir_buffer(c, "A", "float32", TIR_LIST(n));
//     TirNode twice = tir_binary(c, TIR_MUL, tir_load(c, a, TIR_LIST(i)), tir_int(c, "int32", 2));
//     TirNode store = tir_store(c, a, TIR_LIST(i), twice);
//     TirNode loop = tir_for(c, TIR_PARALLEL, i, NULL, n, NULL, store);
//     puts(tir_check(c, tir_function(c, "main", TIR_LIST(a), NULL, loop)).text);
//     tir_context_free(c);
//
// Memory: a context owns every node and text that it returns, until it is freed. Arguments are
// copied. A context is for one thread at a time; separate contexts are independent.
//
// Errors: nothing aborts, prints or returns a NULL node. Misuse and lack of memory give an error
// node, and whatever is given an error node returns it, so one tir_error at the end is enough.
// NULL is for the arguments marked optional.
//
// Types are spelled as in TVM: "int32", "uint8", "bool", "float16", "float32x4", "handle".
#ifndef TIRLINT_H
#define TIRLINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct TirContext TirContext;

// An expression, a statement, a part of one, a function, a module, or an error. Immutable.
typedef const struct TirNodeData *TirNode;

typedef struct {
    const TirNode *items;
    size_t count;
} TirList;

#define TIR_LIST(...)                                                                              \
    ((TirList){(const TirNode[]){__VA_ARGS__},                                                     \
               sizeof((const TirNode[]){__VA_ARGS__}) / sizeof(TirNode)})
#define TIR_EMPTY ((TirList){NULL, 0})

// NULL if there is no memory.
TirContext *tir_context_new(void);
void tir_context_free(TirContext *context);

// The message of an error node, or NULL for any other node.
const char *tir_error(TirNode node);

// ---- Expressions

// IntImm and UIntImm. The value must fit the type, which is any integer type or bool.
TirNode tir_int(TirContext *context, const char *type, int64_t value);
TirNode tir_uint(TirContext *context, const char *type, uint64_t value);
TirNode tir_float(TirContext *context, const char *type, double value);
TirNode tir_string(TirContext *context, const char *text);

// Each call makes a new variable, whatever its name. A size is an integer that is never negative.
TirNode tir_var(TirContext *context, const char *name, const char *type);
TirNode tir_size(TirContext *context, const char *name, const char *type);

// An extent that is not stated.
TirNode tir_any(TirContext *context);

// A scalar is broadcast if the type is a vector.
TirNode tir_cast(TirContext *context, const char *type, TirNode value);

typedef enum {
    TIR_ADD,
    TIR_SUB,
    TIR_MUL,
    TIR_DIV, // integers round toward zero
    TIR_MOD,
    TIR_FLOORDIV,
    TIR_FLOORMOD,
    TIR_MIN,
    TIR_MAX,
    TIR_EQ,
    TIR_NE,
    TIR_LT,
    TIR_LE,
    TIR_GT,
    TIR_GE,
    TIR_AND,
    TIR_OR,
} TirOp;

// Matches the operands' types first. Pointers are refused. A scalar is broadcast to the other
// side's lanes. An integer that meets a float takes the float's type; two floats, or two unsigned
// integers, take the wider type; any other two integers become signed at the greater width.
TirNode tir_binary(TirContext *context, TirOp op, TirNode a, TirNode b);
TirNode tir_not(TirContext *context, TirNode value);

// Both arms may be evaluated. Their types are matched as in tir_binary.
TirNode tir_select(TirContext *context, TirNode condition, TirNode then, TirNode otherwise);

TirNode tir_ramp(TirContext *context, TirNode base, TirNode stride, unsigned lanes);
TirNode tir_broadcast(TirContext *context, TirNode value, unsigned lanes);

// Joins the lanes of `vectors` and picks from them by constant `indices`.
TirNode tir_shuffle(TirContext *context, TirList vectors, TirList indices);
TirNode tir_let(TirContext *context, TirNode var, TirNode value, TirNode body);

// An intrinsic by TVM's name without its prefix ("exp", "if_then_else", "assume", "call_extern"),
// or else a function of the module. `type` is the result's; optional: none.
TirNode tir_call(TirContext *context, const char *type, const char *name, TirList arguments);

// `extent` values from `min` on. `min` is optional: 0.
TirNode tir_range(TirContext *context, TirNode min, TirNode extent);

typedef enum { TIR_SPATIAL_AXIS, TIR_REDUCE_AXIS, TIR_OPAQUE_AXIS } TirAxisKind;

// An axis of a block, bound to `value`, or of a reduction, where `value` is NULL.
TirNode tir_axis(TirContext *context, TirAxisKind kind, TirNode var, TirNode range, TirNode value);

// How a reduction combines two tuples: `results` over the variables `lhs` and `rhs`.
TirNode tir_reducer(TirContext *context, TirList lhs, TirList rhs, TirList results,
                    TirList identities);

// Reduce: item `value_index` of the tuple `sources`, reduced over `axes` where the optional
// `condition` holds. `init` replaces the identities unless it is empty.
TirNode tir_reduce(TirContext *context, TirNode reducer, TirList sources, TirList axes,
                   TirNode condition, TirList init, unsigned value_index);

// ---- Buffers

// Only `name`, `type` and `shape` are needed; zero is the default of the rest.
typedef struct {
    const char *name, *type;
    TirList shape;
    TirList strides;           // in elements; empty: row-major
    TirNode offset;            // of the first element
    bool offset_in_bytes;      // else in elements; bytes must make whole elements
    unsigned offset_alignment; // the offset is a multiple of this, in the same unit
    unsigned data_alignment;   // in bytes
    const char *scope;         // "shared", "local", ...; NULL: global
    TirNode data;              // from tir_buffer_data: makes this a view of that storage
} TirBufferSpec;

TirNode tir_buffer_from(TirContext *context, const TirBufferSpec *spec);

// Row-major, global, and with storage of its own.
TirNode tir_buffer(TirContext *context, const char *name, const char *type, TirList shape);

// The handle that points at a buffer's storage.
TirNode tir_buffer_data(TirContext *context, TirNode buffer);

// One index for each dimension; the last may be a vector. The value has the access's type.
TirNode tir_load(TirContext *context, TirNode buffer, TirList indices);
TirNode tir_store(TirContext *context, TirNode buffer, TirList indices, TirNode value);

// The same element, by one flat index into the storage: the offset plus each index times its
// stride.
TirNode tir_flat_load(TirContext *context, TirNode buffer, TirList indices);
TirNode tir_flat_store(TirContext *context, TirNode buffer, TirList indices, TirNode value);

// A copy of a load or store that touches only the lanes where `predicate` holds.
TirNode tir_predicated(TirContext *context, TirNode access, TirNode predicate);

// A range for each dimension.
TirNode tir_region(TirContext *context, TirNode buffer, TirList ranges);

// ---- Statements

// What a bind, allocate, constant, declare or match defines lasts to the end of its sequence.
TirNode tir_seq(TirContext *context, TirList statements);
TirNode tir_bind(TirContext *context, TirNode var, TirNode value);

// The memory is uninitialised. `condition` is optional.
TirNode tir_allocate(TirContext *context, TirNode buffer, TirNode condition);

// An allocation that holds an immediate in each element.
TirNode tir_constant(TirContext *context, TirNode buffer, TirList values);

// Introduces a view of existing storage.
TirNode tir_declare(TirContext *context, TirNode buffer);

// Makes `buffer` a view of a region of another.
TirNode tir_match(TirContext *context, TirNode buffer, TirNode region);

TirNode tir_evaluate(TirContext *context, TirNode value);
TirNode tir_assert(TirContext *context, TirNode condition, const char *message);

// `otherwise` is optional.
TirNode tir_if(TirContext *context, TirNode condition, TirNode then, TirNode otherwise);

typedef enum { TIR_SERIAL, TIR_PARALLEL, TIR_VECTORIZED, TIR_UNROLLED } TirLoopKind;

// `min` (0) and `step` (1) are optional. The bounds are cast to the variable's type.
TirNode tir_for(TirContext *context, TirLoopKind kind, TirNode var, TirNode min, TirNode extent,
                TirNode step, TirNode body);

// A loop bound to a thread such as "threadIdx.x" or "vthread", and the launch that it lowers to.
TirNode tir_thread_binding(TirContext *context, const char *thread, TirNode var, TirNode extent,
                           TirNode body);
TirNode tir_launch(TirContext *context, const char *thread, TirNode var, TirNode extent,
                   TirNode body);

TirNode tir_while(TirContext *context, TirNode condition, TirNode body);
TirNode tir_break(TirContext *context);
TirNode tir_continue(TirContext *context);

// `value` is optional.
TirNode tir_return(TirContext *context, TirNode value);

// AttrStmt. `node` is optional.
TirNode tir_attr(TirContext *context, const char *key, TirNode node, TirNode value, TirNode body);

// TVM's BlockRealize and Block in one. Only `name` and `body` are needed.
typedef struct {
    const char *name;
    TirList axes;
    TirNode predicate;
    TirList reads, writes; // regions; if both are empty, the block declares what it accesses
    TirList buffers;       // alloc_buffers
    TirList matches;       // from tir_match
    TirNode init, body;
} TirBlockSpec;

TirNode tir_block(TirContext *context, const TirBlockSpec *spec);

// ---- Statements of early TVM. A tensor is a buffer, and reading one is tir_load.

// The two-part Block: a sequence of two.
TirNode tir_block_pair(TirContext *context, TirNode first, TirNode rest);

// Provide: a store to a tensor.
TirNode tir_provide(TirContext *context, TirNode tensor, TirList indices, TirNode value);

// Realize: allocates `bounds` (ranges) of the tensor for `body`, whose indices stay absolute.
// `condition` is optional.
TirNode tir_realize(TirContext *context, TirNode tensor, TirList bounds, TirNode condition,
                    TirNode body);

// ProducerConsumer marks a body and changes nothing, so the result is the body.
TirNode tir_producer_consumer(TirContext *context, TirNode tensor, bool is_producer, TirNode body);

// Free: ends the life of a buffer's storage.
TirNode tir_free(TirContext *context, TirNode buffer);

// ---- Functions and modules

// Parameters are variables or buffers. A buffer is passed as its handle, tir_buffer_data, and binds
// the variables in its shape, strides and offset. `return_type` is optional: none.
TirNode tir_function(TirContext *context, const char *name, TirList parameters,
                     const char *return_type, TirNode body);

// A copy of a function with an attribute set, or of a loop, block or allocation with an annotation.
TirNode tir_with_attr(TirContext *context, TirNode node, const char *key, TirNode value);

// For attribute values: a list, which is a dictionary if its items are pairs.
TirNode tir_tuple(TirContext *context, TirList items);
TirNode tir_pair(TirContext *context, const char *key, TirNode value);

TirNode tir_module(TirContext *context, TirList functions);

// ---- Using what was built. `code` is a module, or a function that stands for a module of one.

// The exit codes of the command line.
typedef enum { TIR_OK, TIR_FAULT, TIR_ERROR } TirStatus;

typedef struct {
    TirStatus status;
    const char *text;                  // never NULL; under TIR_ERROR, why the job was not done
    const char *json;                  // as the command line writes it; NULL if there is none
    size_t errors, warnings, unknowns; // findings, and obligations that stayed unknown
} TirResult;

// A module from a dump of TVM's, a script, or tirlint's own JSON.
TirNode tir_read(TirContext *context, const char *path);

// Writes tirlint's own JSON, replacing the file whole or not at all. The result has the JSON too.
TirResult tir_save(TirContext *context, TirNode code, const char *path);

// The listing of any node, as `text`.
TirResult tir_print(TirContext *context, TirNode node);

// TIR_FAULT if there is an error.
TirResult tir_check(TirContext *context, TirNode code);

// The module after the pass `until` (optional: the last). Code with a lint error is refused.
TirNode tir_lower(TirContext *context, TirNode code, const char *until);

// With `data`, a dense row-major array for the parameter `name`; a scalar has rank 0. Without,
// `value` fixes the size or integer scalar `name`.
typedef struct {
    const char *name, *type;
    const int64_t *shape;
    size_t rank;
    void *data;
    int64_t value;
} TirArgument;

// Executes `function` (optional: main, else the only one that no other calls) with every access
// checked. What is not given is chosen as by `tirlint run`. Under TIR_OK the arrays that the
// function writes hold its results; otherwise no array is changed.
TirResult tir_run(TirContext *context, TirNode code, const char *function,
                  const TirArgument *arguments, size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
