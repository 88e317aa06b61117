// Nodes and counts in words, the same in every view.
#pragma once

#include "analyzer/report/verdicts.h"

// Short enough for a label; the tooltip has the rest.
const char *phrase_code(Arena *arena, IrRef node);
const char *phrase_fully(Arena *arena, IrRef node);

// The full text and the source line. `statement` is optional, and lends its line.
const char *phrase_tooltip(Arena *arena, IrRef node, IrRef statement);

// "reads A[i]", "writes B[i]"
const char *phrase_access(Arena *arena, IrRef node);

// "float32[4, n]"
const char *phrase_shape(Arena *arena, IrRef buffer);

// "256 bytes", or "n × 16 bytes"
const char *phrase_bytes(Arena *arena, IrRef buffer);

// "threadIdx.x: tx in range(64)"
const char *phrase_loop(Arena *arena, IrRef loop);

// Of a buffer or pointer: "global", "shared.dyn"
const char *phrase_scope(IrRef storage);

// "kernel", "function"
const char *phrase_role(IrRef function);

// "i = 3, j = 0"
const char *phrase_values(Arena *arena, NamedValues values);

// "1 error", "2 errors"
const char *phrase_count(Arena *arena, size_t count, const char *noun);
