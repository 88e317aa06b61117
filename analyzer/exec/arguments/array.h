// Dense row-major arrays of scalars: what goes into a run and what comes out of it.
#pragma once

#include "ir/scalar.h"

typedef struct {
    const int64_t *extents; // none is negative
    size_t rank;
} Shape;

typedef struct {
    IrType type; // one lane; IR_CUSTOM for bytes whose type the source did not state
    Shape shape;
    size_t count;
    uint8_t *data; // little-endian; a scalar of any width takes 1, 2, 4 or 8 whole bytes
} Array;

// False if the product of the extents does not fit.
bool shape_count(Shape shape, size_t *count);
bool shape_equal(Shape a, Shape b);

// "[3, 4]"
const char *shape_text(Arena *arena, Shape shape);

// The index of a row-major position, as one extent for each dimension.
Shape shape_index(Arena *arena, Shape shape, size_t position);

size_t array_item_size(IrType type);

// All zeros.
Array array_new(Arena *arena, IrType type, Shape shape);

uint64_t array_bits(const Array *array, size_t position);
void array_set_bits(Array *array, size_t position, uint64_t bits);
IrScalar array_get(const Array *array, size_t position);
void array_set(Array *array, size_t position, IrScalar value);

// The same floats in another float type, rounded.
Array array_convert(Arena *arena, const Array *array, IrType type);

// Whether NumPy has the type built in.
bool array_type_is_native(IrType type);

// Gives the array the wanted type, if it has it or is a usual stand-in for a type that NumPy
// lacks: raw bytes, unsigned integers that hold the bits, or float32 and float64 values.
bool array_adopt_type(Arena *arena, Array *array, IrType wanted);

// "float32[3, 4]"
const char *array_type_text(Arena *arena, IrType type, Shape shape);

// The shortest text that reads back as the value.
const char *scalar_text(Arena *arena, IrType type, IrScalar value);
