// NumPy's .npy format.
#pragma once

#include "analyzer/exec/arguments/array.h"
#include "ir/support/text.h"

// Reads versions 1.0 to 3.0, in C or Fortran order and either byte order. Returns why it could
// not, or NULL. The array keeps no pointer into `bytes`.
const char *npy_read(Arena *arena, const uint8_t *bytes, size_t size, Array *array);

// The bytes that numpy.save writes. A type that NumPy lacks is written as raw items.
Text npy_write(Arena *arena, const Array *array);
