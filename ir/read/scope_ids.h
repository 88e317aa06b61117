// TIRx's kernels. The scope identifiers under a device_entry become its launch, as in LowerTIRx.
#pragma once

#include "ir/node.h"

// TVM's ScopeBinding, with the same numbers.
typedef enum {
    CLUSTER_IN_GRID,
    BLOCK_IN_GRID,
    BLOCK_IN_CLUSTER,
    GROUP_IN_BLOCK,
    WARP_IN_BLOCK,
    WARP_IN_GROUP,
    THREAD_IN_WARP,
    THREAD_IN_BLOCK,
    THREAD_IN_GROUP,
    BLOCK_IN_PAIR,
    BINDING_COUNT
} ScopeBinding;

typedef struct {
    const IrSpan *span; // optional
    ScopeBinding binding;
    IrList vars, extents, preferred; // without extents they follow from the other scopes
} ScopeId;

typedef VEC(ScopeId) ScopeIds;

// `body` within the launch that its identifiers describe.
IrRef scope_ids_launch(Arena *arena, Arena *scratch, ScopeIds ids, IrRef body);
