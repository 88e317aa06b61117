// Nodes and counts in words, the same in every view.
#pragma once

#include "analyzer/report/verdicts.h"

// Short enough for a label; the tooltip has the rest.
const char *describe_code(Arena *arena, IrRef node);
const char *describe_fully(Arena *arena, IrRef node);

// The full text and the source line. `statement` is optional, and lends its line.
const char *describe_tooltip(Arena *arena, IrRef node, IrRef statement);

// "reads A[i]", "writes B[i]"
const char *describe_access(Arena *arena, IrRef node);

// "float32[4, n]"
const char *describe_shape(Arena *arena, IrRef buffer);

// "256 bytes", or "n × 16 bytes"
const char *describe_bytes(Arena *arena, IrRef buffer);

// "threadIdx.x: tx in range(64)"
const char *describe_loop(Arena *arena, IrRef loop);

// "kernel", "function"
const char *describe_role(IrRef function);

// "i = 3, j = 0"
const char *describe_values(Arena *arena, NamedValues values);

// "1 error", "2 errors"
const char *describe_count(Arena *arena, size_t count, const char *noun);
