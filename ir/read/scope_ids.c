#include "ir/read/scope_ids.h"

#include "ir/equal.h"
#include "ir/make.h"
#include "ir/query.h"
#include "ir/sync.h"
#include "ir/target.h"

#include <stdlib.h>
#include <string.h>

enum { AXES = 3, WARPS_IN_GROUP = IR_WARPGROUP / IR_CUDA_WARP_SIZE };

typedef struct {
    Arena *arena, *scratch;
    ScopeIds ids;
    IrList extents[BINDING_COUNT];
    IrRef indices[BINDING_COUNT][AXES]; // the variables of the launch
    const IrSpan *spans[BINDING_COUNT];
    const char *problem;
} ScopeLaunch;

static IrRef number(const ScopeLaunch *launch, int64_t value) {
    return ir_int(launch->arena, IR_INT32, value);
}

static bool is_small(IrRef node) {
    return node->kind == IR_INT_IMM && node->int_value == (int32_t)node->int_value;
}

static IrRef as_int32(const ScopeLaunch *launch, IrRef value) {
    return is_small(value) ? number(launch, value->int_value)
                           : ir_cast(launch->arena, IR_INT32, value);
}

static IrRef product(const ScopeLaunch *launch, IrRef a, IrRef b) {
    if (is_small(a) && is_small(b) && llabs(a->int_value * b->int_value) <= INT32_MAX)
        return number(launch, a->int_value * b->int_value);
    return ir_is_int(a, 1) ? b : ir_is_int(b, 1) ? a : ir_binary(launch->arena, IR_OP_MUL, a, b);
}

static IrRef quotient(const ScopeLaunch *launch, IrRef a, IrRef b) {
    if (is_small(a) && is_small(b) && a->int_value >= 0 && b->int_value > 0)
        return number(launch, a->int_value / b->int_value);
    return ir_is_int(b, 1) ? a : ir_binary(launch->arena, IR_OP_FLOORDIV, a, b);
}

static IrRef remainder_of(const ScopeLaunch *launch, IrRef a, int64_t b) {
    return ir_binary(launch->arena, IR_OP_FLOORMOD, a, number(launch, b));
}

// NULL if there are none.
static IrRef fused(const ScopeLaunch *launch, IrList extents) {
    IrRef total = NULL;
    IR_EACH (extent, extents)
        total = product(launch, total ? total : number(launch, 1), as_int32(launch, extent));
    return total;
}

// The first to state a scope's extents counts, and the others must agree.
static void state_extents(ScopeLaunch *launch, ScopeBinding binding, IrList extents) {
    IrRef before = fused(launch, launch->extents[binding]), now = fused(launch, extents);
    if (!before)
        launch->extents[binding] = extents;
    else if (now && is_small(before) && is_small(now) && before->int_value != now->int_value)
        launch->problem = "scope identifiers whose extents disagree";
}

static void infer_extents(ScopeLaunch *launch) {
    static const struct {
        ScopeBinding outer, inner, both;
    } nests[] = {{CLUSTER_IN_GRID, BLOCK_IN_CLUSTER, BLOCK_IN_GRID},
                 {GROUP_IN_BLOCK, WARP_IN_GROUP, WARP_IN_BLOCK},
                 {WARP_IN_BLOCK, THREAD_IN_WARP, THREAD_IN_BLOCK},
                 {GROUP_IN_BLOCK, THREAD_IN_GROUP, THREAD_IN_BLOCK},
                 {WARP_IN_GROUP, THREAD_IN_WARP, THREAD_IN_GROUP}};
    for (size_t i = 0; i < COUNT_OF(nests) * COUNT_OF(nests); i++) {
        size_t at = i % COUNT_OF(nests);
        IrRef outer = fused(launch, launch->extents[nests[at].outer]);
        IrRef inner = fused(launch, launch->extents[nests[at].inner]);
        IrRef both = fused(launch, launch->extents[nests[at].both]);
        if (outer && inner)
            state_extents(launch, nests[at].both,
                          IR_LIST(launch->arena, product(launch, outer, inner)));
        else if (both && (outer || inner))
            state_extents(launch, outer ? nests[at].inner : nests[at].outer,
                          IR_LIST(launch->arena, quotient(launch, both, outer ? outer : inner)));
    }
}

static const char *tag_of(ScopeBinding binding, size_t axis) {
    static const char *const tags[BINDING_COUNT][AXES] = {
        [BLOCK_IN_GRID] = {"blockIdx.x", "blockIdx.y", "blockIdx.z"},
        [BLOCK_IN_CLUSTER] = {"clusterCtaIdx.x", "clusterCtaIdx.y", "clusterCtaIdx.z"},
        [THREAD_IN_BLOCK] = {"threadIdx.x", "threadIdx.y", "threadIdx.z"}};
    return tags[binding][axis];
}

// The launch binds the author's own variables where there are some.
static void name_indices(ScopeLaunch *launch, ScopeBinding binding) {
    for (size_t axis = 0; axis < launch->extents[binding].count && axis < AXES; axis++) {
        IrRef *index = &launch->indices[binding][axis];
        VEC_EACH (id, launch->ids) {
            IrRef var = axis < id->vars.count ? id->vars.items[axis] : NULL;
            if (!*index && id->binding == binding && var && ir_type_equal(var->type, IR_INT32) &&
                strcmp(ir_name(var), "_") != 0) {
                *index = var;
                launch->spans[binding] = id->span;
            }
        }
        *index = *index ? *index : ir_var(launch->arena, tag_of(binding, axis), IR_INT32);
    }
}

static IrRef index_of(const ScopeLaunch *launch, ScopeBinding binding, size_t axis) {
    return launch->indices[binding][axis] ? launch->indices[binding][axis] : number(launch, 0);
}

static IrRef extent_of(const ScopeLaunch *launch, ScopeBinding binding, size_t axis) {
    IrList extents = launch->extents[binding];
    return axis < extents.count ? as_int32(launch, extents.items[axis]) : number(launch, 1);
}

static IrRef rank_of(const ScopeLaunch *launch, ScopeBinding binding) {
    IrRef rank = index_of(launch, binding, 0), stride = extent_of(launch, binding, 0);
    for (size_t axis = 1; axis < AXES && launch->indices[binding][axis]; axis++) {
        rank = ir_binary(launch->arena, IR_OP_ADD, rank,
                         product(launch, launch->indices[binding][axis], stride));
        stride = product(launch, stride, extent_of(launch, binding, axis));
    }
    return rank;
}

static IrRef value_of_id(const ScopeLaunch *launch, ScopeBinding binding, size_t axis) {
    IrRef thread = rank_of(launch, THREAD_IN_BLOCK);
    IrRef warp = quotient(launch, thread, number(launch, IR_CUDA_WARP_SIZE));
    switch (binding) {
    case CLUSTER_IN_GRID:
        return quotient(launch, index_of(launch, BLOCK_IN_GRID, axis),
                        extent_of(launch, BLOCK_IN_CLUSTER, axis));
    case GROUP_IN_BLOCK: return quotient(launch, thread, number(launch, IR_WARPGROUP));
    case WARP_IN_BLOCK: return warp;
    case WARP_IN_GROUP: return remainder_of(launch, warp, WARPS_IN_GROUP);
    case THREAD_IN_WARP: return remainder_of(launch, thread, IR_CUDA_WARP_SIZE);
    case THREAD_IN_GROUP: return remainder_of(launch, thread, IR_WARPGROUP);
    case BLOCK_IN_PAIR: return remainder_of(launch, rank_of(launch, BLOCK_IN_CLUSTER), 2);
    default: return index_of(launch, binding, axis);
    }
}

static void check_id(ScopeLaunch *launch, const ScopeId *id) {
    size_t most = tag_of(id->binding, 0)           ? launch->extents[id->binding].count
                  : id->binding == CLUSTER_IN_GRID ? AXES
                                                   : 1;
    if (!launch->extents[id->binding].count || !launch->extents[THREAD_IN_BLOCK].count)
        launch->problem = "scope identifiers that leave the size of the launch open";
    else if (id->vars.count > most || id->vars.count > AXES || id->extents.count > AXES)
        launch->problem = "a scope identifier with more axes than its scope";
    for (size_t i = 0; i < id->preferred.count; i++) {
        if (i >= id->extents.count ||
            !ir_equal(launch->scratch, id->preferred.items[i], id->extents.items[i]))
            launch->problem = "a cluster whose size the hardware chooses";
    }
}

static IrRef bind_ids(const ScopeLaunch *launch, IrRef body) {
    IrVec statements = {0};
    VEC_EACH (id, launch->ids) {
        for (size_t axis = 0; axis < id->vars.count; axis++) {
            IrRef var = id->vars.items[axis], value = value_of_id(launch, id->binding, axis);
            if (var != value)
                VEC_PUSH(launch->arena, statements,
                         IR_MAKE(launch->arena, .span = id->span, .kind = IR_BIND,
                                 .let = {var, ir_cast(launch->arena, var->type, value)}));
        }
    }
    IrList items = body->kind == IR_SEQ ? body->items : (IrList){&body, 1};
    IR_EACH (item, items)
        VEC_PUSH(launch->arena, statements, item);
    return ir_seq(launch->arena, ir_list_of(statements));
}

static IrRef launched(const ScopeLaunch *launch, ScopeBinding binding, IrRef body) {
    const IrSpan *span = launch->spans[binding];
    for (size_t axis = AXES; axis-- > 0;) {
        if (launch->indices[binding][axis])
            body = IR_MAKE(launch->arena, .span = span ? span : launch->ids.items[0].span,
                           .kind = IR_FOR,
                           .loop = {IR_LOOP_LAUNCH, launch->indices[binding][axis],
                                    number(launch, 0), extent_of(launch, binding, axis),
                                    .thread = tag_of(binding, axis), .body = body});
    }
    return body;
}

static bool names_threads(ScopeIds ids) {
    VEC_EACH (id, ids) {
        if (id->binding >= GROUP_IN_BLOCK && id->binding <= THREAD_IN_GROUP)
            return true;
    }
    return false;
}

// TVM asks for the size, and a launch that leaves it out has one thread.
static IrRef in_one_thread(ScopeLaunch *launch, IrRef body) {
    Arena *arena = launch->arena;
    state_extents(launch, THREAD_IN_BLOCK, IR_LIST(arena, number(launch, 1)));
    IrRef premise = ir_string(arena, "a block has one thread, since no identifier counts them");
    return IR_MAKE(arena, .kind = IR_ATTR, .attr = {"tirlint.premise", NULL, premise, body});
}

static IrRef without_launch(const ScopeLaunch *launch, IrRef body) {
    IrVec vars = {0};
    VEC_EACH (id, launch->ids) {
        IR_EACH (var, id->vars)
            VEC_PUSH(launch->arena, vars, var);
    }
    IrRef unknown =
        IR_MAKE(launch->arena, .span = launch->ids.items[0].span, .kind = IR_UNKNOWN_STMT,
                .unknown = {launch->problem, ir_list_of(vars), ir_list_of(vars)});
    return ir_seq(launch->arena, IR_LIST(launch->arena, unknown, body));
}

IrRef scope_ids_launch(Arena *arena, Arena *scratch, ScopeIds ids, IrRef body) {
    if (!ids.count)
        return body;
    ScopeLaunch launch = {arena, scratch, ids};
    VEC_EACH (id, ids)
        state_extents(&launch, id->binding, id->extents);
    if (!names_threads(ids))
        body = in_one_thread(&launch, body);
    infer_extents(&launch);
    VEC_EACH (id, ids)
        check_id(&launch, id);
    if (launch.problem)
        return without_launch(&launch, body);
    IrRef cluster = fused(&launch, launch.extents[BLOCK_IN_CLUSTER]);
    name_indices(&launch, BLOCK_IN_GRID);
    name_indices(&launch, THREAD_IN_BLOCK);
    if (!ir_is_int(cluster, 1))
        name_indices(&launch, BLOCK_IN_CLUSTER);
    body = launched(&launch, THREAD_IN_BLOCK, bind_ids(&launch, body));
    return launched(&launch, BLOCK_IN_GRID, launched(&launch, BLOCK_IN_CLUSTER, body));
}
