#include "ir/prepare.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

static IrRef arrange_function(IrRef function, void *arena) {
    return ir_place_allocations(arena, ir_unpack_arguments(arena, function));
}

IrRef ir_arrange(Arena *arena, IrRef module) {
    return ir_map_children(arena, module, arrange_function, arena);
}

IrRef ir_prepare(Arena *arena, IrRef module) {
    return ir_expand_intrinsics(arena, ir_arrange(arena, module));
}
