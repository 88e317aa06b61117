#include "ir/prepare.h"

#include "ir/walk.h"

static IrRef prepare_function(IrRef function, void *arena) {
    return ir_place_allocations(arena, ir_unpack_arguments(arena, function));
}

IrRef ir_prepare(Arena *arena, IrRef module) {
    return ir_map_children(arena, module, prepare_function, arena);
}
