// Which integers are addresses in shared memory, and in which storage, as far as the function's
// text shows. The bits of one hold the offset in that storage, and above it the rank of a block.
#pragma once

#include "ir/intrinsics/instructions.h"

enum { RANK_WEIGHT = 1 << 24 };

typedef struct {
    IrRef storage; // NULL if the integer may be anything else
    bool may_be_remote;
} AddressBits;

AddressBits x_address_bits(IrExpansion *x, IrRef bits);

// Whether the function computes with the addresses of two storages, whose distance nothing says.
bool x_mixes_addresses(IrExpansion *x);

// Whether it clears a bit of the rank in an address. Otherwise a block's own hold no rank.
bool x_masks_ranks(IrExpansion *x);
