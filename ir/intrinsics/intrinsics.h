// What the rows say about a call, and what the attributes mean.
#pragma once

#include "ir/node.h"

// The row of TVM's op `name` in any of its spellings, or NULL.
const IrOpInfo *ir_intrinsic_named(const char *name);

// The row with IR_TRAIT_PUBLISHED whose own name this is, or NULL.
const IrOpInfo *ir_intrinsic_published(const char *name);

// The fields of a call of TVM's op `name`, which has no prefix, in the IR's own spelling.
IrNode ir_spelled_call(const char *name, IrType type, IrList args, bool rounds_to_even);

typedef struct {
    const IrOpInfo *row; // NULL if there is none
    IrList operands;     // without the symbol of an external call
    bool by_symbol;      // a function of the module with that name takes precedence
} IrIntrinsic;

IrIntrinsic ir_intrinsic_of(IrRef call);
bool ir_takes_count(const IrOpInfo *row, size_t operands);

// 0 if no row covers the call. One that is handed a pointer is pure only if it is a pointer op.
// Ask ir_callee first: a function of the module may have the name of an external one.
unsigned ir_call_traits(IrRef call);

// Whether TVM's vectoriser keeps the call when an operand differs by lane; if not, it runs the
// statement one lane after another. The condition of an if_then_else must never differ.
// A call that stands for an expanded one answers for that.
bool ir_is_vectorizable(IrRef call);

// ---- expand.c

// Replaces each call that a row covers by its meaning in the core IR. Each node that this makes or
// rebuilds has `written` set. A function without such calls is returned as it is.
IrRef ir_expand_intrinsics(Arena *arena, IrRef module);

// A call that was a statement becomes an attribute, whose node is that statement and whose body is
// the expansion. The body's leading binds evaluate the operands. NULL for any other node.
IrRef ir_expanded_statement(IrRef node);
IrRef ir_expanded_call(IrRef expansion); // which that statement evaluates or stores

// The threads of a warp run the body together, once.
bool ir_expansion_is_collective(IrRef node);

// A buffer through which an expansion sees a pointer. It has the name of the storage, but its
// indices mean nothing to the user, and only the storage bounds it.
static inline bool ir_is_pointer_view(IrRef buffer) {
    return buffer->kind == IR_BUFFER && buffer->written;
}

// ---- runtime.c: operands of a packed call.

// Of a call (list, index), which hands over one of the runtime's objects.
bool ir_is_list_item(IrRef node);

// A compact DLTensor.
typedef struct {
    IrRef data;
    IrRef shape;   // a call whose operands are the extents
    IrRef element; // only its type counts
    IrRef offset;  // in elements
} IrTensor;

bool ir_as_tensor(IrRef node, IrTensor *tensor);

// A buffer that an expansion allocates for itself, or its pointer.
bool ir_is_scratch(IrRef storage);
// Their name, and that of an expansion's counters which a witness leaves out.
const char *ir_unshown_name(void);

// ---- tilelang/

bool ir_is_tilelangs(IrRef function); // at any stage, once it has been prepared

bool ir_has_tiles(Arena *scratch, IrRef function); // that TileLang has yet to deal out
bool ir_is_tile_operation(const char *name);
// For a message: a tile operation under its name in a script, with its tiles as slices and without
// its options. Any other call is returned as it is.
IrRef ir_tile_shorthand(Arena *arena, IrRef call);
bool ir_is_tile_hint(const char *key); // an annotation of one that only steers its lowering

// For a function that TileLang is still compiling; any other is returned as it is.
// Before expansion: writes out its launch and allocations, and the marks of ir/team.h.
IrRef ir_open_tiles(Arena *arena, IrRef function);
// After it: keeps each access to global memory inside its buffer.
IrRef ir_guard_tiles(Arena *arena, IrRef function);

// ---- attributes.c

typedef enum {
    IR_ATTRIBUTE_UNMODELLED,    // unknown, or it changes what the body does
    IR_ATTRIBUTE_HINT,          // run the body
    IR_ATTRIBUTE_ASSUMPTION,    // its node is a condition that holds in the body
    IR_ATTRIBUTE_REDUCER,       // its node is the reducer of the all-reduces in the body
    IR_ATTRIBUTE_ASYNC,         // TVM's queues; once expanded, the body says all
    IR_ATTRIBUTE_OPERATION,     // see ir_operation
    IR_ATTRIBUTE_HAND_THREADED, // TVM inserts no barriers in the body
    IR_ATTRIBUTE_DEVICE,        // the body becomes one kernel
    IR_ATTRIBUTE_OUTLINED,      // LLVM's back end makes a function of the body
    IR_ATTRIBUTE_EXPANSION,
    IR_ATTRIBUTE_PREMISE, // its value is the text of what an expansion takes for granted
} IrAttributeMeaning;

IrAttributeMeaning ir_attribute_meaning(IrRef attr);

// Known to make the body compute something else than it does when it is simply run.
bool ir_key_changes_body(const char *key);
bool ir_annotations_change_body(IrList annotations); // of a loop or a block

// TVM wraps these attributes around a fragment's allocation and uses it after them. They repeat
// what the wmma calls state, so the readers drop them.
bool ir_describes_fragment(const char *attribute_key);
