// The one walker and the one rewriter. Both meet a shared node once.
#pragma once

#include "ir/node.h"
#include "ir/support/map.h"

typedef enum { IR_WALK_INTO, IR_WALK_PRUNE, IR_WALK_STOP } IrWalk;

// Visits parents before children, in program order. False if the visitor stopped it.
// `scratch` is the parent of the memo's arena; nothing stays allocated.
bool ir_walk(Arena *scratch, IrRef root, IrWalk (*visit)(IrRef node, void *context), void *context);

// The same, but it passes over what holds no node of these kinds.
bool ir_walk_to(Arena *scratch, IrRef root, IrKinds kinds,
                IrWalk (*visit)(IrRef node, void *context), void *context);

// Calls `visit` on each direct child, for walks that keep their own scope and memo.
void ir_each_child(IrRef node, void (*visit)(IrRef child, void *context), void *context);

// The node with each direct child replaced by map(child); the same node if none changed.
// Nothing else is updated, not even the type.
IrRef ir_map_children(Arena *arena, IrRef node, IrRef (*map)(IrRef child, void *context),
                      void *context);

// Rewrites bottom-up. `after` (optional) gets each node with its children already rewritten and
// returns its replacement. A node that is a key of `memo` is replaced by its value unvisited.
// Without a `memo` it keeps one of its own.
IrRef ir_rewrite(Arena *arena, IrRef root, Map *memo, IrRef (*after)(IrRef node, void *context),
                 void *context);

// Replaces each node of `from` by its partner in `to`.
IrRef ir_substitute(Arena *arena, IrRef root, IrList from, IrList to);

bool ir_mentions(Arena *scratch, IrRef root, IrRef node);
bool ir_contains_kind(Arena *scratch, IrRef root, IrKind kind);
bool ir_contains_call(Arena *scratch, IrRef root, IrOp op);

// The distinct nodes of a kind, in the order of the walk.
IrList ir_collect(Arena *arena, IrRef root, IrKind kind);
