// The listing: IR as text that a TVM user reads at a glance.
#pragma once

#include "ir/node.h"

// An expression or part as one line, or a statement's first line without its indentation. For
// messages and labels: past `limit` characters it is cut with "...", at a cost bounded by that.
const char *ir_brief(Arena *arena, IrRef node, size_t limit);

// A module, function or statement in full. Its size is linear in the number of nodes.
const char *ir_listing(Arena *arena, IrRef root);
