// How TVM lays a buffer out, where that is not what its declaration suggests.
#pragma once

#include "ir/node.h"

// A device kernel's view may have an extent, stride or offset that nothing binds.
bool ir_is_stated(Arena *scratch, IrRef expr, bool (*is_bound)(IrRef var, void *context),
                  void *context);

// Without the last dimension of a view that ir_prepare made for a layout, which holds the place of
// the cell that the others name.
IrList ir_named_shape(IrRef buffer);

bool ir_has_offset(IrRef buffer);

// TVM shifts a flat view's indices and leaves its shape as it was, when it flattens a parameter
// with an offset and when it merges shared allocations. Only `whole` bounds such a view of it.
bool ir_is_shifted_view(IrRef view, IrRef whole);

// Of a load or store: its last index is a ramp of stride 1.
bool ir_is_contiguous(IrRef access);

// The rows of a compact buffer lie end to end, and TVM's own tensor intrinsics load across them.
// That does not hold for a matched buffer, which the caller must rule out.
bool ir_may_span_rows(IrRef access);

// The type of a flat index after `operand` has joined it: the wider one, and unsigned on a tie.
IrType ir_widen_index(IrType sum, IrRef operand);

// The type in which these indices become one position in the buffer. It is at least int32.
IrType ir_flat_index_type(IrRef buffer, IrList indices);
