#include "ir/prepare.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

typedef struct {
    Arena *arena;
    IrRef module;
} Preparation;

static IrRef arrange_function(IrRef function, void *arena) {
    return ir_place_allocations(arena, ir_unpack_arguments(arena, function));
}

IrRef ir_arrange(Arena *arena, IrRef module) {
    return ir_map_children(arena, module, arrange_function, arena);
}

static IrRef expand_function(IrRef function, void *context) {
    const Preparation *preparation = context;
    return ir_expand_intrinsics(preparation->arena, preparation->module, function);
}

IrRef ir_prepare(Arena *arena, IrRef module) {
    module = ir_arrange(arena, module);
    return ir_map_children(arena, module, expand_function, &(Preparation){arena, module});
}
