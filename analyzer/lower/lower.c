// The list of passes, and the driver that runs each on every function.
#include "analyzer/lower/lower.h"

#include "analyzer/lower/pass.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/intrinsics/tirx/operands.h"
#include "ir/prepare.h"

#include <string.h>

static const struct {
    const char *name;
    IrRef (*run)(Lowering *lowering, IrRef body);
} passes[] = {
    {"place-allocations", NULL}, // ir_arrange, which fixes the meaning that the rest must keep
    {"reduce", lower_reduce},
    {"cross-thread", lower_cross_thread},
    {"init", lower_init},
    {"blocks", lower_blocks},
    {"match-buffers", lower_match_buffers},
    {"thread-bindings", lower_thread_bindings},
    {"rename", lower_rename},
    {"allreduce", lower_allreduce},
    {"shrink-allocations", lower_shrink},
    {"virtual-threads", lower_virtual_threads},
    {"flatten", lower_flatten},
    {"presimplify", lower_simplify},
    {"barriers", lower_barriers},
    {"vectorize", lower_vectorize},
    {"unroll", lower_unroll},
    {"simplify", lower_simplify},
    {"intrinsics", lower_intrinsics},
    {"split-host-device", lower_split},
};

// Passes give each occurrence of a shared statement its own copy.
enum { MOST_STATEMENTS = 1000000 };

const char *lower_pass_name(size_t index) {
    return index < COUNT_OF(passes) ? passes[index].name : NULL;
}

static void count_statements(IrRef node, void *context) {
    size_t *count = context;
    if (ir_is_stmt(node) && ++*count <= MOST_STATEMENTS)
        ir_each_child(node, count_statements, count);
}

static IrWalk refuse_unknown(IrRef node, void *lowering) {
    if (ir_as_tile_primitive(node)) {
        lower_fail(lowering, node, "it has a tile primitive, which only TVM lowers");
        return IR_WALK_STOP;
    }
    if (node->kind != IR_UNKNOWN_EXPR && node->kind != IR_UNKNOWN_STMT)
        return IR_WALK_INTO;
    lower_fail(lowering, node, "it has a part that is not modelled: %s", node->unknown.reason);
    return IR_WALK_STOP;
}

static void refuse_if_unfit(Lowering *lowering, IrRef body) {
    size_t count = 0;
    count_statements(body, &count);
    if (count > MOST_STATEMENTS)
        lower_fail(lowering, body, "it has more than %d statements", MOST_STATEMENTS);
    if (ir_has_tiles(lowering->arena, lowering->function))
        lower_fail(lowering, body, "its tiles are for TileLang to lower");
    ir_walk(lowering->arena, body, refuse_unknown, lowering);
}

static IrRef run_on_function(Lowering *lowering, size_t pass, IrRef function) {
    lowering->function = function;
    lowering->growth = lowering->kernel_names = 0;
    lowering->scratch = arena_new(lowering->arena);
    lowering->traits = (Map){0};
    IrNode fields = *function;
    if (passes[pass].run)
        fields.function.body = passes[pass].run(lowering, function->function.body);
    else
        refuse_if_unfit(lowering, function->function.body);
    arena_free(lowering->scratch);
    function = ir_make(lowering->arena, &fields);
    if (function->depth >= IR_MAX_DEPTH)
        lower_fail(lowering, function, "the result nests deeper than %d", IR_MAX_DEPTH);
    return function;
}

static IrRef run_on_module(Lowering *lowering, size_t pass) {
    IrVec functions = {0};
    IR_EACH (function, lowering->module->module.functions) {
        if (!lowering->error)
            VEC_PUSH(lowering->arena, functions, run_on_function(lowering, pass, function));
    }
    IR_EACH (kernel, lowering->kernels)
        VEC_PUSH(lowering->arena, functions, kernel);
    return IR_MAKE(lowering->arena, .kind = IR_MODULE, .module.functions = ir_list_of(functions));
}

LowerResult lower_module(Arena *arena, IrRef module, const char *until) {
    LowerResult result = {0};
    module = ir_arrange(arena, module);
    for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
        Lowering lowering = {.arena = arena, .module = module};
        module = run_on_module(&lowering, pass);
        if (lowering.error) {
            result.error =
                arena_format(arena, "cannot lower %s (pass %s): %s", ir_name(lowering.function),
                             passes[pass].name, lowering.error);
            result.span = lowering.span;
            break;
        }
        VEC_PUSH(arena, result.stages, (LowerStage){passes[pass].name, module});
        if (until && strcmp(until, passes[pass].name) == 0)
            break;
    }
    return result;
}
