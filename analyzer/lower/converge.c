// Every thread must reach a barrier, so a condition that differs between threads is cut in
// pieces around it: `if c { a; barrier; b }` becomes `if c { a }; barrier; if c { b }`.
#include "analyzer/lower/pass.h"

static IrRef distribute(Lowering *lowering, IrRef guard, IrRef node);

// A definition leaves the guard, as statements on both sides of a barrier may use it.
static IrRef unguarded(Lowering *lowering, IrRef guard, IrRef node) {
    if (!lower_has(lowering, node, LOWER_UNSAFE))
        return node;
    if (node->kind != IR_BIND || node->let.var->type.code == IR_HANDLE)
        return lower_fail(lowering, node, "a definition cannot leave a condition around a barrier");
    IrType type = node->let.var->type;
    IrNode fields = *node;
    fields.let.value = ir_call(
        lowering->arena, IR_OP_IF_THEN_ELSE, type,
        IR_LIST(lowering->arena, guard, node->let.value, ir_constant(lowering->arena, type, 0)));
    return ir_make(lowering->arena, &fields);
}

static IrRef distribute_seq(Lowering *lowering, IrRef guard, IrList items) {
    Arena *arena = lowering->arena;
    size_t end = items.count; // of the items up to the last barrier
    while (!lower_has(lowering, items.items[end - 1], LOWER_BARRIER))
        end--;
    IrVec statements = {0};
    for (size_t i = 0; i < end; i++) {
        IrRef item = items.items[i];
        VEC_PUSH(arena, statements,
                 ir_defines(item) ? unguarded(lowering, guard, item)
                                  : distribute(lowering, guard, item));
    }
    if (end < items.count) {
        IrRef rest = ir_seq(arena, (IrList){items.items + end, items.count - end});
        VEC_PUSH(arena, statements, lower_guarded(lowering, guard, rest));
    }
    return lower_seq(lowering, statements);
}

typedef struct {
    Lowering *lowering;
    IrRef guard;
} SunkGuard;

// The header of an inner statement is the same for all threads, and now runs without the guard.
static IrRef distribute_child(IrRef child, void *context) {
    const SunkGuard *guard = context;
    if (ir_is_stmt(child))
        return distribute(guard->lowering, guard->guard, child);
    if (lower_has(guard->lowering, child, LOWER_UNSAFE))
        lower_fail(guard->lowering, child,
                   "a barrier is needed under a thread-dependent condition and a test of memory");
    return child;
}

static IrRef distribute(Lowering *lowering, IrRef guard, IrRef node) {
    if (!lower_has(lowering, node, LOWER_BARRIER))
        return lower_guarded(lowering, guard, node);
    if (node->kind == IR_SEQ)
        return distribute_seq(lowering, guard, node->items);
    return lower_is_barrier(node) ? node
                                  : ir_map_children(lowering->arena, node, distribute_child,
                                                    &(SunkGuard){lowering, guard});
}

static IrRef converge_if(Lowering *lowering, IrRef node) {
    Arena *arena = lowering->arena;
    IrVec statements = {0};
    IrRef guard = lower_pinned(lowering, "taken",
                               ir_cast(arena, IR_BOOL_TYPE, node->branch.condition), &statements);
    VEC_PUSH(arena, statements, distribute(lowering, guard, node->branch.then));
    if (node->branch.otherwise)
        VEC_PUSH(arena, statements,
                 distribute(lowering, ir_not(arena, guard), node->branch.otherwise));
    return lower_seq(lowering, statements);
}

// All threads make as many rounds as any of them could need.
static IrRef converge_loop(Lowering *lowering, IrRanges *ranges, IrRef node) {
    enum { MOST_ROUNDS = 1 << 20 };
    Arena *arena = lowering->arena;
    int64_t rounds = node->kind == IR_FOR ? ir_interval(ranges, node->loop.extent).high : INT64_MAX;
    if (rounds > MOST_ROUNDS || node->loop.step)
        return lower_fail(lowering, node,
                          "a barrier is needed in a loop whose length differs between threads");
    IrType type = node->loop.var->type;
    IrVec statements = {0};
    IrRef min = lower_pinned(lowering, "start", node->loop.min, &statements);
    IrRef extent = lower_pinned(lowering, "extent", node->loop.extent, &statements);
    IrRef round = ir_make(arena, node->loop.var);
    IrRef body = lower_replace(lowering, node->loop.body, node->loop.var,
                               lower_binary(lowering, IR_OP_ADD, min, round));
    body = distribute(lowering, ir_binary(arena, IR_OP_LT, round, extent), body);
    IrRef loop = ir_for(arena, IR_LOOP_SERIAL, round, ir_int(arena, type, 0),
                        ir_int(arena, type, rounds), body);
    VEC_PUSH(arena, statements, lower_with_span(lowering, loop, node->span));
    return lower_seq(lowering, statements);
}

IrRef lower_converge(Lowering *lowering, IrRanges *ranges, IrRef statement) {
    if (!lower_has(lowering, statement, LOWER_BARRIER))
        return statement;
    return statement->kind == IR_IF ? converge_if(lowering, statement)
                                    : converge_loop(lowering, ranges, statement);
}
