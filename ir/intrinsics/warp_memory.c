// How `warp` memory is shared out among the lanes. TVM's LowerWarpMemory takes a lane's run from
// the count of a fill, or from what threadIdx.x is multiplied by in the offset of an ldmatrix.
#include "ir/intrinsics/registers.h"
#include "ir/linear.h"
#include "ir/walk.h"

typedef struct {
    IrExpansion *x;
    IrRef storage;
    const IrOpInfo *fill, *load;
    Map factors; // a variable that differs by lane, to an immediate: by how much, or -1
    int64_t run; // -1 once it is in doubt
} RunSearch;

static bool differs_by_lane(RunSearch *search, IrRef node) {
    IrList vars = ir_collect(search->x->arena, node, IR_VAR);
    IR_EACH (var, vars) {
        if (map_get(&search->factors, var))
            return true;
    }
    return false;
}

// What a node grows by from one lane to the next; -1 if that is no small constant.
static int64_t lane_factor(RunSearch *search, IrRef node) {
    if (!differs_by_lane(search, node))
        return 0;
    if (!ir_is_expr(node) || node->type.code != IR_INT || ir_type_is_vector(node->type))
        return -1;
    IrLinear form = ir_linear(&(IrRanges){search->x->arena, .never_wraps = true}, node);
    int64_t total = 0;
    for (const IrTerm *term = form.terms; term < form.terms + form.count; term++) {
        IrRef factor = map_get(&search->factors, term->atom);
        if (!differs_by_lane(search, term->atom))
            continue;
        if (!factor || factor->int_value < 0 || term->factor < 0 || term->factor > LONGEST_RUN)
            return -1;
        total += factor->int_value * term->factor;
    }
    return total <= LONGEST_RUN ? total : -1;
}

static void note_run(RunSearch *search, IrRef call) {
    IrIntrinsic found = ir_intrinsic_of(call);
    bool fills = found.row == search->fill;
    bool loads = found.row == search->load;
    const IrRef *args = found.operands.items;
    if ((!fills && !loads) || !ir_takes_count(found.row, found.operands.count) ||
        x_storage(search->x, args[fills ? 1 : 3]) != search->storage)
        return;
    int64_t run = -1;
    if (fills)
        ir_as_int(args[0], &run);
    else
        run = lane_factor(search, args[4]);
    search->run = run < 1 || run > LONGEST_RUN || (search->run && search->run != run) ? -1 : run;
}

static void note_factor(RunSearch *search, IrRef var, int64_t factor) {
    if (var && var->kind == IR_VAR && factor)
        map_put(search->x->arena, &search->factors, var, x_int(search->x, factor));
}

static IrWalk find_run(IrRef node, void *context) {
    RunSearch *search = context;
    if (node->kind == IR_FOR && ir_loop_thread(node) == IR_THREAD_X)
        note_factor(search, node->loop.var, 1);
    else if (node->kind == IR_BIND)
        note_factor(search, node->let.var, lane_factor(search, node->let.value));
    else if (node->kind == IR_AXIS && node->axis.value)
        note_factor(search, node->axis.var, lane_factor(search, node->axis.value));
    else if (node->kind == IR_MATCH)
        note_factor(search, node->match.buffer->buffer.elem_offset,
                    lane_factor(search, node->match.source));
    else if (node->kind == IR_CALL)
        note_run(search, node);
    return IR_WALK_INTO;
}

int64_t warp_memory_run(IrExpansion *x, IrRef storage) {
    IrRef run = map_get(&x->around->runs, storage);
    if (!run) {
        RunSearch search = {x, storage, ir_intrinsic_named("mma_fill"),
                            ir_intrinsic_named("ptx_ldmatrix")};
        ir_walk(x->arena, x->around->function, find_run, &search);
        run = x_int(x, search.run < 0 ? 0 : search.run);
        map_put(x->arena, &x->around->runs, storage, run);
    }
    return run->int_value;
}
