#include "ir/prepare.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

static IrRef arrange_function(IrRef function, void *arena) {
    return ir_place_allocations(arena, ir_unpack_arguments(arena, function));
}

IrRef ir_arrange(Arena *arena, IrRef module) {
    return ir_map_children(arena, module, arrange_function, arena);
}

static IrRef open_tiles(IrRef function, void *arena) {
    return ir_open_tiles(arena, function);
}

static IrRef guard_tiles(IrRef function, void *arena) {
    return ir_guard_tiles(arena, function);
}

IrRef ir_prepare(Arena *arena, IrRef module) {
    module = ir_arrange(arena, ir_map_children(arena, module, open_tiles, arena));
    return ir_map_children(arena, ir_expand_intrinsics(arena, module), guard_tiles, arena);
}
