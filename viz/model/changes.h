// What differs between two versions of a function, up to the names of variables and buffers.
#pragma once

#include "viz/model/lines.h"

typedef struct {
    LineTree tree; // the later version, with the removed lines put back in
    size_t added, removed, changed;
} Changes;

// Either function may be NULL, if the other was added or removed whole.
Changes find_changes(Arena *arena, IrRef before, IrRef after);

static inline bool changes_any(const Changes *changes) {
    return changes->added || changes->removed || changes->changed;
}

// "1 line added, 0 removed, 2 changed"
const char *changes_summary(Arena *arena, const Changes *changes);
