// What TVM's releases call things, for the readers of dumps and of scripts alike.
#pragma once

#include "ir/node.h"

// The fields of a call of TVM's op `name`, which has no prefix, in the IR's own spelling.
IrNode spelled_call(Arena *arena, const char *name, IrType type, IrList args);

// TVM wraps these attributes around a fragment's allocation and uses it after them. They repeat
// what the wmma calls state, so the readers drop them.
bool describes_fragment(const char *attribute_key);
