#include "analyzer/check/syntax/launch.h"

#include "ir/make.h"
#include "ir/target.h"
#include "ir/walk.h"

KernelLaunch launch_of_kernel(const LoopNest *nest) {
    KernelLaunch launch = {nest->targeted};
    IR_EACH (loop, nest->bindings) {
        IrThread thread = ir_loop_thread(loop);
        if (thread <= IR_THREAD_Z) {
            launch.extents[thread] = loop->loop.extent;
            launch.statements[thread] = loop;
        }
    }
    return launch;
}

typedef struct {
    Surroundings around;
    IrRef *extents;
} ExtentSearch;

static IrWalk find_extents(IrRef node, void *context) {
    ExtentSearch *search = context;
    IrThread thread = node->kind == IR_FOR ? ir_loop_thread(node) : IR_NO_THREAD;
    if (node->kind == IR_BIND)
        surroundings_define(&search->around, node->let.var, node);
    if (thread <= IR_THREAD_Z && !search->extents[thread])
        search->extents[thread] = surroundings_inline(&search->around, node->loop.extent);
    return ir_is_stmt(node) && node->kind != IR_STORE ? IR_WALK_INTO : IR_WALK_PRUNE;
}

static IrRef with_arguments(Arena *arena, IrRef extent, IrList params, IrList arguments) {
    Map memo = {0};
    for (size_t i = 0; i < params.count; i++) {
        IrRef param = params.items[i];
        if (param->kind == IR_VAR && ir_type_is_integer(param->type))
            map_put(arena, &memo, param, ir_cast(arena, param->type, arguments.items[i]));
    }
    return ir_rewrite(arena, extent, &memo, NULL, NULL);
}

bool launch_of_call(LoopNest *nest, IrRef statement, KernelLaunch *launch) {
    Arena *arena = nest->around.arena;
    IrRef call = statement->operand;
    IrList arguments = {0};
    IrRef callee = call->kind == IR_CALL ? ir_callee(nest->module, call, &arguments) : NULL;
    if (!callee || !ir_is_device_kernel(callee))
        return false;
    bool knows_more = ir_target(callee) == IR_TARGET_NONE;
    *launch = (KernelLaunch){knows_more ? nest->targeted : callee};
    ir_walk_to(arena, callee->function.body, IR_KINDS(IR_FOR) | IR_KINDS(IR_BIND), find_extents,
               &(ExtentSearch){{arena, callee}, launch->extents});
    for (IrThread thread = IR_BLOCK_X; thread <= IR_THREAD_Z; thread++) {
        IrRef extent = launch->extents[thread];
        if (!extent)
            continue;
        launch->extents[thread] = with_arguments(arena, extent, callee->function.params, arguments);
        launch->statements[thread] = statement;
        knows_more |= extent->kind != IR_INT_IMM;
    }
    return knows_more;
}

LaunchSize launch_size(Arena *arena, const KernelLaunch *launch, unsigned axes) {
    LaunchSize size = {1};
    for (IrThread thread = IR_BLOCK_X; thread <= IR_THREAD_Z; thread++) {
        IrRef extent = launch->extents[thread];
        int64_t count;
        if (!(axes >> thread & 1) || !extent)
            continue;
        size.statement = launch->statements[thread];
        if (!ir_as_int(extent, &count))
            size.rest = size.rest ? ir_binary(arena, IR_OP_MUL, ir_cast(arena, IR_INT64, size.rest),
                                              ir_cast(arena, IR_INT64, extent))
                                  : extent;
        else if (count > 0 && __builtin_mul_overflow(size.factor, count, &size.factor))
            size.factor = INT64_MAX;
    }
    return size;
}

static IrWalk find_local(IrRef node, void *context) {
    const Surroundings *around = context;
    bool local = node->kind == IR_VAR ? map_get(&around->definers, node) != around->function
                                      : node->kind == IR_LOAD || node->kind == IR_UNKNOWN_EXPR ||
                                            ir_is_call(node, IR_OP_UNMODELLED);
    return local ? IR_WALK_STOP : IR_WALK_INTO;
}

bool is_up_to_caller(LoopNest *nest, IrRef expression) {
    return ir_walk(nest->around.arena, expression, find_local, &nest->around);
}
