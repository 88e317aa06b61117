// What checking and execution both do to a module first, so that they agree on its meaning.
// Statements that need no change keep their identity, and all keep their spans.
#pragma once

#include "ir/node.h"

// A function with the packed API as a plain one: its parameters are the tensors and scalars that
// its body unpacks, and each read of an argument's fields is replaced by what it yields. Any
// other function, and one whose unpacking is not recognised, is returned as it is.
IrRef ir_unpack_arguments(Arena *arena, IrRef function);

// Turns each of a block's `buffers` into an alloc statement at the place where TVM's lowering
// would put it, at full size.
IrRef ir_place_allocations(Arena *arena, IrRef function);
// Whether that moved it into a serial loop, though a branch stores to it.
bool ir_was_moved_into_loop(IrRef allocation);
// Whether it moved it out of a loop over blocks. TVM does so only if the function has another grid.
bool ir_was_moved_out_of_grid(IrRef allocation);

// Both, on every function. Lowering starts from this, since it keeps the calls as they are.
IrRef ir_arrange(Arena *arena, IrRef module);

// That, and then ir_expand_intrinsics, with what TileLang's passes have yet to do.
IrRef ir_prepare(Arena *arena, IrRef module);
