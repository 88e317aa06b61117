#include "ir/sync.h"

#include "ir/make.h"

// Told by its address, which no file can spell.
static const char operation_key[] = "tirlint.operation";

static const IrEngineInfo engines[IR_ENGINE_COUNT] = {
    [IR_ENGINE_NONE] = {"thread", "barrier", 1, true},
    [IR_ENGINE_COPY] = {"asynchronous copy", "cp.async.wait_group", 1},
    [IR_ENGINE_BULK] = {"bulk copy", "cp.async.bulk.wait_group", 1},
    [IR_ENGINE_WGMMA] = {"wgmma", "wgmma.wait_group", IR_WARPGROUP, true},
    [IR_ENGINE_TCGEN] = {"tcgen05 operation", "tcgen05.commit", 1, true},
    [IR_ENGINE_TENSOR_LOAD] = {"tcgen05.ld", "tcgen05.wait::ld", 1},
    [IR_ENGINE_TENSOR_STORE] = {"tcgen05.st", "tcgen05.wait::st", 1},
};

const IrEngineInfo *ir_engine_info(IrEngine engine) {
    return &engines[engine];
}

bool ir_engine_makes(IrEngine engine, IrScope scope, bool writes) {
    switch (engine) {
    case IR_ENGINE_COPY: return scope == (writes ? IR_SCOPE_SHARED : IR_SCOPE_GLOBAL);
    case IR_ENGINE_WGMMA:
    case IR_ENGINE_TENSOR_LOAD: return true;
    default: return engine != IR_ENGINE_NONE && scope != IR_SCOPE_LOCAL;
    }
}

IrFence ir_engine_fence(IrEngine engine, IrScope scope) {
    if (engine == IR_ENGINE_WGMMA && scope == IR_SCOPE_LOCAL)
        return IR_FENCE_REGISTERS;
    bool is_async_proxy = engine >= IR_ENGINE_BULK && engine <= IR_ENGINE_TCGEN;
    return is_async_proxy && scope == IR_SCOPE_SHARED ? IR_FENCE_PROXY : IR_FENCE_NONE;
}

const char *ir_fence_name(IrFence fence) {
    return fence == IR_FENCE_PROXY ? "fence.proxy.async" : "wgmma.fence";
}

IrRef ir_operation(Arena *arena, IrEngine engine, IrRef body) {
    return IR_MAKE(arena, .kind = IR_ATTR,
                   .attr = {operation_key, NULL, ir_int(arena, IR_INT32, engine), body});
}

IrEngine ir_operation_engine(IrRef node) {
    return node->kind == IR_ATTR && node->attr.key == operation_key
               ? (IrEngine)node->attr.value->int_value
               : IR_ENGINE_NONE;
}
