// What a function with the packed API can read of its arguments, and what its opening asserts and
// bindings say that each such read yields.
#pragma once

#include "ir/node.h"
#include "ir/support/map.h"

enum { PACKED_MOST_ARGUMENTS = 4096, PACKED_MOST_DIMENSIONS = 32 };

typedef enum {
    // The function's own parameters.
    SLOT_ARGUMENTS,
    SLOT_TYPE_CODES,
    SLOT_COUNT,
    // Of any argument.
    SLOT_TYPE_CODE,
    SLOT_VALUE,
    // Of a tensor.
    SLOT_DATA,
    SLOT_SHAPE,
    SLOT_STRIDES,
    SLOT_RANK,
    SLOT_DTYPE_CODE,
    SLOT_DTYPE_BITS,
    SLOT_DTYPE_LANES,
    SLOT_BYTE_OFFSET,
    SLOT_DEVICE_ID,
    SLOT_DEVICE_TYPE,
    SLOT_ELEM_OFFSET, // the byte offset over the size of an element
    SLOT_EXTENT,
    SLOT_STRIDE,
} SlotKind;

typedef struct Argument Argument;

typedef struct {
    SlotKind kind;
    Argument *argument;
    IrRef value; // NULL until it is known
} Slot;

struct Argument {
    Slot slots[SLOT_EXTENT];
    Slot extents[PACKED_MOST_DIMENSIONS], strides[PACKED_MOST_DIMENSIONS];
    bool is_tensor, has_strides;
    int64_t element_size; // what its byte offset is divided by, if it is
    IrRef declared;       // the first buffer declared over its data
};

typedef struct {
    Arena *arena;
    bool has_tagged_values; // from TVM v0.21
    Slot own[SLOT_TYPE_CODE], device_id, device_type;
    VEC(Argument *) arguments; // NULL until it is read
    Map aliases;               // from a variable to the slot that it was bound to
    Map null_tests;            // the variables that say whether an argument is null
    Map inputs;                // the variables that are values of slots
    Map inlined;               // from any other variable of the opening to its value
} Packed;

// False unless the parameters are those of the packed API.
bool packed_study(Packed *packed, IrRef function);

// False if the opening leaves a parameter in doubt.
bool packed_signature(Packed *packed, IrVec *params);

__attribute__((returns_nonnull)) Argument *packed_argument(Packed *packed, size_t position);

// The slot that an expression reads, perhaps through a cast; NULL if there is none.
Slot *packed_slot(Packed *packed, IrRef expr);

// Whether it asks if a tensor is null, or is the False that stands for that where none may be.
bool packed_is_null_test(const Packed *packed, IrRef condition);
