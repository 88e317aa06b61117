// How far down TileLang's pipeline a function is. Each promise holds until a pass leaves a trace
// which shows that it has been kept, so the stages between take the lenient reading.
#include "ir/intrinsics/tilelang/tilelang.h"
#include "ir/team.h"

#include <string.h>

// LowerOpaqueBlock removes it soon after the guards are in.
bool tile_is_root(IrRef node) {
    return node->kind == IR_BLOCK && strcmp(node->block.name, "tilelang_root") == 0;
}

static IrWalk stop_at_root(IrRef node, void *context) {
    (void)context;
    if (tile_is_root(node))
        return IR_WALK_STOP;
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

bool ir_is_tilelangs(IrRef function) {
    IR_EACH (pair, function->function.attrs) {
        if (strncmp(pair->pair.key, "tl.", strlen("tl.")) == 0)
            return true;
    }
    return ir_promises_barriers(function);
}

static bool has_option(IrRef function, const char *key) {
    IrRef configs = ir_lookup(function->function.attrs, "tilelang_pass_configs");
    return configs && configs->kind == IR_TUPLE && ir_is_int(ir_lookup(configs->items, key), 1);
}

TileStage tile_stage_of(Arena *scratch, IrRef function) {
    IrList attrs = function->function.attrs;
    bool has_root =
        !ir_walk_to(scratch, function->function.body, IR_KINDS(IR_BLOCK), stop_at_root, NULL);
    bool is_tilelangs = has_root || ir_is_tilelangs(function);
    // LowerTileOp says whether it has used TMA. The calling conventions come after ThreadSync.
    return (TileStage){has_root && !ir_lookup(attrs, "tl.has_tma"),
                       has_root && !has_option(function, "tl.disable_safe_memory_legalize"),
                       is_tilelangs && !ir_lookup(attrs, "calling_conv"), is_tilelangs,
                       .waives_barriers = has_option(function, "tl.disable_thread_storage_sync")};
}

bool ir_has_tiles(Arena *scratch, IrRef function) {
    return tile_stage_of(scratch, function).has_tiles;
}
