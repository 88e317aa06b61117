// What differs between two versions of a function, up to the names of variables and buffers.
#pragma once

#include "viz/model/lines.h"

typedef struct {
    LineTree tree; // the later version, with the removed lines put back in
    size_t added, removed, changed;
} Changes;

// Either function may be NULL, if the other was added or removed whole.
Changes find_changes(Arena *arena, IrRef before, IrRef after);
