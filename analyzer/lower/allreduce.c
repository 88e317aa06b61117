// Expands tvm_thread_allreduce into a tree of pairwise steps through shared memory.
#include "analyzer/lower/pass.h"
#include "ir/intrinsics/intrinsics.h"

#include <string.h>

typedef struct {
    Lowering *lowering;
    IrRef threads[3]; // the enclosing launches of threadIdx.x to .z, each optional
    IrRef reducer;    // of the enclosing reduce_scope
} ReduceScope;

// A thread's place among `count`.
typedef struct {
    IrRef index;
    int64_t count;
} GroupPlace;

typedef struct {
    Lowering *lowering;
    IrRef reducer;
    GroupPlace member, group; // in the group that is reduced over, and of that group
    IrVec parts, slots; // for each value: a register, and a shared buffer with a cell a thread
    IrVec statements;
} Tree;

static IrRef number(const Tree *tree, int64_t value) {
    return ir_int(tree->lowering->arena, IR_INT32, value);
}

static void emit(Tree *tree, IrRef statement) {
    VEC_PUSH(tree->lowering->arena, tree->statements, statement);
}

// Written out, since a device kernel gets none from the barrier pass.
static void emit_barrier(Tree *tree) {
    emit(tree, lower_barrier(tree->lowering));
}

static bool place_threads(Tree *tree, const ReduceScope *scope, IrList reduced) {
    Lowering *lowering = tree->lowering;
    tree->member = tree->group = (GroupPlace){number(tree, 0), 1};
    for (size_t i = 0; i < COUNT_OF(scope->threads); i++) {
        IrRef launch = scope->threads[i];
        int64_t extent;
        if (!launch)
            continue;
        if (!ir_as_int(launch->loop.extent, &extent) || extent < 1 ||
            extent > INT32_MAX / (tree->member.count * tree->group.count))
            return false;
        GroupPlace *place = &tree->group;
        IR_EACH (thread, reduced) {
            if (ir_mentions(lowering->arena, thread, launch->loop.var))
                place = &tree->member;
        }
        IrRef term =
            lower_binary(lowering, IR_OP_MUL, ir_cast(lowering->arena, IR_INT32, launch->loop.var),
                         number(tree, place->count));
        *place = (GroupPlace){lower_binary(lowering, IR_OP_ADD, term, place->index),
                              place->count * extent};
    }
    return true;
}

// The shared cells of a member of this thread's group.
static IrList cells(const Tree *tree, IrRef member) {
    Arena *arena = tree->lowering->arena;
    IrVec loads = {0};
    IR_EACH (slot, tree->slots)
        VEC_PUSH(arena, loads, ir_load(arena, slot, IR_LIST(arena, tree->group.index, member)));
    return ir_list_of(loads);
}

static IrRef copy_all(Lowering *lowering, IrList targets, IrList values) {
    IrVec stores = {0};
    for (size_t i = 0; i < targets.count && i < values.count; i++)
        VEC_PUSH(lowering->arena, stores,
                 lower_assign(lowering, targets.items[i], values.items[i]));
    return lower_seq(lowering, stores);
}

// The members from `first` up to `end` put their parts in shared memory.
static void publish(Tree *tree, int64_t first, int64_t end) {
    Lowering *lowering = tree->lowering;
    IrRef member = tree->member.index;
    IrRef from = first ? ir_binary(lowering->arena, IR_OP_GE, member, number(tree, first)) : NULL;
    IrRef below = ir_binary(lowering->arena, IR_OP_LT, member, number(tree, end));
    emit(tree, lower_guarded(lowering, lower_and(lowering, from, below),
                             copy_all(lowering, cells(tree, member), ir_list_of(tree->parts))));
    emit_barrier(tree);
}

// Folds the upper half of the members onto the lower until one is left.
static void fold(Tree *tree) {
    Lowering *lowering = tree->lowering;
    IrList parts = ir_list_of(tree->parts);
    IrRef member = tree->member.index;
    for (int64_t live = tree->member.count; live > 1; live = (live + 1) / 2) {
        int64_t half = (live + 1) / 2;
        publish(tree, half, live);
        IrVec step = {0};
        IrRef partner = lower_binary(lowering, IR_OP_ADD, member, number(tree, half));
        lower_combine(lowering, tree->reducer, parts, parts, cells(tree, partner), &step);
        IrRef active = ir_binary(lowering->arena, IR_OP_LT, member, number(tree, live - half));
        emit(tree, lower_guarded(lowering, active, lower_seq(lowering, step)));
    }
    publish(tree, 0, 1);
}

static void gather(Tree *tree, IrRef value, IrRef condition, IrRef identity) {
    Lowering *lowering = tree->lowering;
    Arena *arena = lowering->arena;
    IrList shape =
        IR_LIST(arena, number(tree, tree->group.count), number(tree, tree->member.count));
    IrRef slot = ir_buffer(arena, "parts", value->type, shape, "shared");
    VEC_PUSH(arena, tree->slots, slot);
    emit(tree, ir_alloc(arena, slot));
    IrRef part = lower_register(lowering, "folded", value->type, &tree->statements);
    VEC_PUSH(arena, tree->parts, part);
    if (!ir_is_int(condition, 1))
        value = ir_call(arena, IR_OP_IF_THEN_ELSE, value->type,
                        IR_LIST(arena, condition, value, identity));
    emit(tree, lower_assign(lowering, part, value));
}

// Before TVM v0.9 a destination is a pointer.
static IrRef destination(const Tree *tree, IrRef argument, IrType type) {
    Arena *arena = tree->lowering->arena;
    if (argument->kind == IR_LOAD)
        return argument;
    if (argument->kind != IR_VAR)
        return NULL;
    IrRef view = IR_MAKE(arena, .kind = IR_BUFFER, .type = type,
                         .buffer = {ir_name(argument), argument, IR_LIST(arena, number(tree, 1))});
    return ir_load(arena, view, IR_LIST(arena, number(tree, 0)));
}

static IrRef expand_call(const ReduceScope *scope, IrRef call) {
    Lowering *lowering = scope->lowering;
    Tree tree = {lowering, scope->reducer};
    IrList args = call->call.args;
    size_t count = scope->reducer ? scope->reducer->reducer.identities.count : 0;
    if (!count || args.count < 2 * count + 2 || !ir_is_int(args.items[0], (int64_t)count))
        return lower_fail(lowering, call, "an allreduce does not match its reduce_scope");
    IrList reduced = {args.items + 2 * count + 2, args.count - 2 * count - 2};
    if (!place_threads(&tree, scope, reduced))
        return lower_fail(lowering, call, "an allreduce needs constant thread extents");
    IrVec targets = {0};
    for (size_t i = 0; i < count; i++) {
        IrRef value = args.items[1 + i];
        IrRef target = destination(&tree, args.items[count + 2 + i], value->type);
        if (!target)
            return lower_fail(lowering, call, "an allreduce has no buffer for its result");
        VEC_PUSH(lowering->arena, targets, target);
        gather(&tree, value, args.items[count + 1], scope->reducer->reducer.identities.items[i]);
    }
    fold(&tree);
    emit(&tree, copy_all(lowering, ir_list_of(targets), cells(&tree, number(&tree, 0))));
    emit_barrier(&tree); // before the next round overwrites the result
    return lower_seq(lowering, tree.statements);
}

static IrRef expand(IrRef node, void *context) {
    ReduceScope scope = *(const ReduceScope *)context;
    if (!ir_is_stmt(node) || !lower_has(scope.lowering, node, LOWER_ALLREDUCES))
        return node;
    if (node->kind == IR_EVALUATE && ir_is_call(node->operand, IR_OP_THREAD_ALLREDUCE))
        return expand_call(&scope, node->operand);
    if (node->kind == IR_ATTR && ir_attribute_meaning(node) == IR_ATTRIBUTE_REDUCER &&
        node->attr.node && node->attr.node->kind == IR_REDUCER) {
        scope.reducer = node->attr.node;
        return expand(node->attr.body, &scope);
    }
    if (lower_is_thread_index(node))
        scope.threads[ir_loop_thread(node) - IR_THREAD_X] = node;
    return ir_map_children(scope.lowering->arena, node, expand, &scope);
}

IrRef lower_allreduce(Lowering *lowering, IrRef body) {
    return expand(body, &(ReduceScope){lowering});
}
