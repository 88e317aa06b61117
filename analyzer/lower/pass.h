// The passes, and what they share. A pass maps the body of one function to its new body.
#pragma once

#include "ir/linear.h"
#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"

enum { LOWER_MOST_GROWTH = 500000 };

typedef struct {
    Arena *arena;
    Arena *scratch;         // for memos: freed after each function
    IrRef module, function; // as the pass found them
    IrVec kernels;          // the functions that the pass has added
    size_t kernel_names;    // that it has tried for those of this function
    Map traits;
    size_t growth;     // nodes that the pass has copied in this function
    const char *error; // the first failure, after which the pass's result is discarded
    const IrSpan *span;
} Lowering;

IrRef lower_reduce(Lowering *lowering, IrRef body);
IrRef lower_cross_thread(Lowering *lowering, IrRef body);
IrRef lower_init(Lowering *lowering, IrRef body);
IrRef lower_blocks(Lowering *lowering, IrRef body);
IrRef lower_match_buffers(Lowering *lowering, IrRef body);
IrRef lower_thread_bindings(Lowering *lowering, IrRef body);
IrRef lower_allreduce(Lowering *lowering, IrRef body);
IrRef lower_shrink(Lowering *lowering, IrRef body);
IrRef lower_virtual_threads(Lowering *lowering, IrRef body);
IrRef lower_flatten(Lowering *lowering, IrRef body);
IrRef lower_simplify(Lowering *lowering, IrRef body);
IrRef lower_barriers(Lowering *lowering, IrRef body);
IrRef lower_vectorize(Lowering *lowering, IrRef body);
IrRef lower_unroll(Lowering *lowering, IrRef body);
IrRef lower_intrinsics(Lowering *lowering, IrRef body);
IrRef lower_split(Lowering *lowering, IrRef body);

// Returns `node`, so that a pass can give up with `return lower_fail(...)`.
__attribute__((format(printf, 3, 4))) IrRef lower_fail(Lowering *lowering, IrRef node,
                                                       const char *format, ...);

// What a node, or anything below it, may do.
typedef enum {
    LOWER_READS = 1 << 0,
    LOWER_TRAPS = 1 << 1, // divides or shifts by what is no constant
    LOWER_EFFECT = 1 << 2,
    LOWER_JUMPS = 1 << 3,
    LOWER_BARRIER = 1 << 4,
    LOWER_LAUNCHES = 1 << 5, // binds a hardware thread
    LOWER_REDUCES = 1 << 6,
    LOWER_ALLREDUCES = 1 << 7,
    LOWER_UNSTABLE = LOWER_READS | LOWER_EFFECT, // may give another value if evaluated later
    LOWER_UNSAFE = LOWER_UNSTABLE | LOWER_TRAPS, // may not leave the condition that guards it
} LowerTraits;

bool lower_has(Lowering *lowering, IrRef node, LowerTraits any);
bool lower_is_barrier(IrRef node);
bool lower_is_hardware_loop(IrRef node);
bool lower_is_thread_index(IrRef node); // a loop over threadIdx

// ir_rewrite with a memo of its own.
IrRef lower_rewrite(Lowering *lowering, IrRef root, IrRef (*after)(IrRef, void *), void *context);
IrRef lower_replace(Lowering *lowering, IrRef root, IrRef from, IrRef to);
bool lower_mentions_any(Lowering *lowering, IrRef root, const Map *nodes);

// A sequence's items, or the one statement.
IrList lower_items(Lowering *lowering, IrRef statement);
IrRef lower_seq(Lowering *lowering, IrVec statements);
IrRef lower_with_body(Lowering *lowering, IrRef loop, IrRef body);
IrRef lower_as_serial(Lowering *lowering, IrRef loop);
IrRef lower_with_span(Lowering *lowering, IrRef node, const IrSpan *span);

IrRef lower_barrier(Lowering *lowering);

// A number of any scalar or vector type.
// ir_binary, except that neutral integers vanish and ramps stay ramps.
IrRef lower_binary(Lowering *lowering, IrOp op, IrRef a, IrRef b);
// Either may be NULL, for true.
IrRef lower_and(Lowering *lowering, IrRef a, IrRef b);
IrRef lower_guarded(Lowering *lowering, IrRef condition, IrRef statement);
// The value, or if it is unstable a variable that a new statement binds to it.
IrRef lower_pinned(Lowering *lowering, const char *name, IrRef value, IrVec *statements);

// A load of a new one-element local buffer, which a new statement allocates.
IrRef lower_register(Lowering *lowering, const char *name, IrType type, IrVec *statements);
IrRef lower_assign(Lowering *lowering, IrRef load, IrRef value);
// Appends `targets = reducer(left, right)`, where the targets are loads.
void lower_combine(Lowering *lowering, IrRef reducer, IrList targets, IrList left, IrList right,
                   IrVec *statements);

// Distances between neighbours in each dimension, in `type`; and an element's place in storage.
IrList lower_strides(Lowering *lowering, IrRef buffer, IrType type);
IrRef lower_position(Lowering *lowering, IrRef buffer, IrList indices);

// Variables: variables.c.

// Those that the statement defines, in order.
IrList lower_defined(Lowering *lowering, IrRef statement);
Map lower_set(Lowering *lowering, IrList nodes);
// The statement with new variables for those it defines, and `value` for the free `var`.
IrRef lower_copy(Lowering *lowering, IrRef statement, IrRef var, IrRef value);
// Gives each further definition of a variable a variable of its own. The passes after it in the
// list rely on that, and so do the two functions below.
IrRef lower_rename(Lowering *lowering, IrRef body);

// Arithmetic in indices is taken not to wrap, since that would be a fault.
IrRanges lower_ranges(Lowering *lowering, IrRef body, bool of_indices);

// The variables and private storage whose values may differ between the threads of a block.
Map lower_thread_dependent(Lowering *lowering, IrRef body);

// Moves the barriers in an if or a loop out from under its thread-dependent condition.
IrRef lower_converge(Lowering *lowering, IrRanges *ranges, IrRef statement);
