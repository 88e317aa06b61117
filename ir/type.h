// Data types of expressions and buffer elements.
#pragma once

#include "ir/support/arena.h"

typedef enum {
    IR_VOID,
    IR_BOOL, // one byte in memory, whichever way the TVM release spells it
    IR_INT,
    IR_UINT,
    IR_HANDLE,
    IR_FLOAT,
    IR_BFLOAT,
    IR_FLOAT8_E3M4,
    IR_FLOAT8_E4M3,
    IR_FLOAT8_E4M3B11FNUZ,
    IR_FLOAT8_E4M3FN,
    IR_FLOAT8_E4M3FNUZ,
    IR_FLOAT8_E5M2,
    IR_FLOAT8_E5M2FNUZ,
    IR_FLOAT8_E8M0FNU,
    IR_FLOAT6_E2M3FN,
    IR_FLOAT6_E3M2FN,
    IR_FLOAT4_E2M1FN,
    IR_CUSTOM, // a user-defined type, or an integer of 128 bits: only its width is known
} IrTypeCode;

typedef struct {
    uint8_t code;  // IrTypeCode
    bool scalable; // there are `lanes` times vscale() lanes
    uint16_t bits, lanes;
} IrType;

#define IR_TYPE(code_, bits_) ((IrType){.code = (code_), .bits = (bits_), .lanes = 1})
#define IR_VOID_TYPE ((IrType){0})
#define IR_BOOL_TYPE IR_TYPE(IR_BOOL, 1)
#define IR_INT32 IR_TYPE(IR_INT, 32)
#define IR_INT64 IR_TYPE(IR_INT, 64)
#define IR_FLOAT32 IR_TYPE(IR_FLOAT, 32)
#define IR_FLOAT64 IR_TYPE(IR_FLOAT, 64)
#define IR_HANDLE_TYPE IR_TYPE(IR_HANDLE, 64)

static inline bool ir_type_equal(IrType a, IrType b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes && a.scalable == b.scalable;
}

// Signed or unsigned, not bool.
static inline bool ir_type_is_integer(IrType type) {
    return type.code == IR_INT || type.code == IR_UINT;
}

static inline bool is_integral(IrType type) {
    return ir_type_is_integer(type) || type.code == IR_BOOL;
}

static inline bool ir_type_is_float(IrType type) {
    return type.code >= IR_FLOAT && type.code < IR_CUSTOM;
}

static inline bool ir_type_is_vector(IrType type) {
    return type.lanes > 1 || type.scalable;
}

static inline IrType ir_type_with_lanes(IrType type, unsigned lanes) {
    return (IrType){.code = type.code, .bits = type.bits, .lanes = (uint16_t)lanes};
}

static inline IrType ir_type_element(IrType type) {
    return ir_type_with_lanes(type, 1);
}

// The element type of `type` with the lanes of `shape`.
static inline IrType ir_type_with_lanes_of(IrType type, IrType shape) {
    return (IrType){
        .code = type.code, .scalable = shape.scalable, .bits = type.bits, .lanes = shape.lanes};
}

// From TVM v0.23 an integer like any other: a cast to it keeps the low bit.
static inline bool ir_type_is_uint1(IrType type) {
    return type.code == IR_UINT && type.bits == 1;
}

// What the type meant up to TVM v0.22, where uint1 was bool.
static inline IrType ir_type_uint1_as_bool(IrType type) {
    return ir_type_is_uint1(type) ? ir_type_with_lanes_of(IR_BOOL_TYPE, type) : type;
}

// Bits that one lane takes in memory. TVM's tensors give a bool or a uint1 a whole byte.
static inline unsigned ir_type_storage_bits(IrType type) {
    return type.code == IR_BOOL || ir_type_is_uint1(type) ? 8 : type.bits;
}

// Accepts the spellings of every TVM release. Integers are 1 to 64 bits wide.
bool ir_type_parse(const char *text, IrType *type);

// Today's spelling, by value so that `ir_type_name(type).text` can be a printf argument.
typedef struct {
    char text[48];
} IrTypeName;
IrTypeName ir_type_name(IrType type);
