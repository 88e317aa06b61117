// The operands of an all-reduce.
#pragma once

#include "ir/make.h"
#include "ir/query.h"

// The element that gets a total. Up to TVM v0.8 a destination is a pointer.
static inline IrRef ir_allreduce_destination(Arena *arena, IrRef destination, IrType type) {
    if (destination->kind != IR_VAR)
        return destination;
    IrRef buffer = IR_MAKE(arena, .kind = IR_BUFFER, .type = type,
                           .buffer = {.name = ir_name(destination), .data = destination});
    return ir_load(arena, buffer, (IrList){0});
}
