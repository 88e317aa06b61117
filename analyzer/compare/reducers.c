#include "analyzer/compare/reducers.h"

#include "analyzer/exec/arguments/random.h"
#include "analyzer/lower/lower.h"
#include "ir/compute.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/query.h"
#include "ir/walk.h"

#include <math.h>

// Few values, so that ties are common.
enum { MOST_PARTS = 8, SAMPLE_VALUES = 3, SAMPLE_ROUNDS = 64, DEEPEST_RESULT = 12 };

typedef struct {
    IrScalar parts[MOST_PARTS];
} ReducedTuple;

typedef struct {
    IrRef reducer;
    ReducedTuple left, right;
    bool has_failed;
} Combination;

static IrScalar evaluate(Combination *c, IrRef node) {
    for (size_t i = 0; i < c->reducer->reducer.lhs.count; i++) {
        if (node == c->reducer->reducer.lhs.items[i])
            return c->left.parts[i];
        if (node == c->reducer->reducer.rhs.items[i])
            return c->right.parts[i];
    }
    if (node->kind == IR_INT_IMM)
        return (IrScalar){.i = node->int_value};
    if (node->kind == IR_FLOAT_IMM)
        return (IrScalar){.f = node->float_value};
    if (node->kind == IR_SELECT)
        return evaluate(c, evaluate(c, node->branch.condition).u ? node->branch.then
                                                                 : node->branch.otherwise);
    if (ir_is_call(node, IR_OP_IF_THEN_ELSE))
        return evaluate(c, node->call.args.items[evaluate(c, node->call.args.items[0]).u ? 1 : 2]);
    IrRef operands[IR_MOST_COMPUTED];
    IrScalar values[IR_MOST_COMPUTED], result = {0};
    size_t count = ir_computed_from(node, operands);
    for (size_t i = 0; i < count; i++)
        values[i] = evaluate(c, operands[i]);
    c->has_failed |= !count || ir_compute(node, values, &result) > IR_EVAL_WRAPPED;
    return result;
}

static ReducedTuple combine(Combination *c, ReducedTuple left, ReducedTuple right) {
    ReducedTuple total = {0};
    c->left = left;
    c->right = right;
    for (size_t i = 0; i < c->reducer->reducer.results.count; i++)
        total.parts[i] = evaluate(c, c->reducer->reducer.results.items[i]);
    return total;
}

static ReducedTuple sample(Combination *c, uint64_t *random) {
    ReducedTuple operand = {0};
    for (size_t i = 0; i < c->reducer->reducer.lhs.count; i++) {
        IrType type = ir_type_element(c->reducer->reducer.lhs.items[i]->type);
        IrScalar number = {.u = next_random(random) % SAMPLE_VALUES + ir_type_is_float(type)};
        c->has_failed |=
            ir_scalar_cast(IR_INT64, type, number, &operand.parts[i]) > IR_EVAL_WRAPPED;
    }
    return operand;
}

static bool are_apart(IrRef reducer, ReducedTuple a, ReducedTuple b) {
    const double rounding = 0.05;
    bool apart = false;
    for (size_t i = 0; i < reducer->reducer.results.count; i++) {
        IrScalar x = a.parts[i], y = b.parts[i];
        apart |= ir_type_is_float(reducer->reducer.results.items[i]->type)
                     ? fabs(x.f - y.f) > rounding * (1 + fabs(x.f))
                     : x.u != y.u;
    }
    return apart;
}

static ReducerKind kind_of(IrRef reducer) {
    size_t count = reducer->reducer.results.count;
    if (count > MOST_PARTS || reducer->reducer.lhs.count != count ||
        reducer->reducer.rhs.count != count || reducer->depth > DEEPEST_RESULT)
        return REDUCERS_PRESUMED;
    bool is_plain = true;
    IR_EACH (result, reducer->reducer.results) {
        IrRef operands[IR_MOST_COMPUTED];
        is_plain &= ir_computed_from(result, operands) == 2 && operands[0]->kind == IR_VAR &&
                    operands[1]->kind == IR_VAR;
    }
    uint64_t random = 0;
    for (int round = 0; round < SAMPLE_ROUNDS; round++) {
        Combination c = {reducer};
        ReducedTuple x = sample(&c, &random), y = sample(&c, &random), z = sample(&c, &random);
        ReducedTuple xy = combine(&c, x, y), yx = combine(&c, y, x), yz = combine(&c, y, z);
        ReducedTuple xy_z = combine(&c, xy, z), x_yz = combine(&c, x, yz);
        if (!c.has_failed && (are_apart(reducer, xy, yx) || are_apart(reducer, xy_z, x_yz)))
            return REDUCERS_ORDER_BOUND;
        is_plain &= !c.has_failed;
    }
    return is_plain ? REDUCERS_PLAIN : REDUCERS_PRESUMED;
}

static ReducerKind worst_in(Arena *arena, IrRef root, ReducerKind worst) {
    IrList attributes = ir_collect(arena, root, IR_ATTR);
    IR_EACH (attribute, attributes) {
        if (ir_attribute_meaning(attribute) != IR_ATTRIBUTE_REDUCER ||
            attribute->attr.node->kind != IR_REDUCER)
            continue;
        ReducerKind kind = kind_of(attribute->attr.node);
        worst = kind > worst ? kind : worst;
    }
    return worst;
}

// A block that reduces one value can do so only by a plain operation.
static bool reduces_tuples(Arena *arena, IrRef function) {
    IrList blocks = ir_collect(arena, function, IR_BLOCK);
    IR_EACH (block, blocks) {
        if (block->block.init && ir_collect(arena, block->block.init, IR_STORE).count > 1)
            return true;
    }
    return false;
}

ReducerKind reducers_of(Arena *arena, const Runnable *kernel) {
    Arena *scratch = arena_new(arena);
    IrRef prepared = ir_module_reached(scratch, kernel->module, kernel->function);
    ReducerKind worst = worst_in(scratch, prepared, REDUCERS_PLAIN);
    IrRef written = ir_find_function(kernel->written, ir_name(kernel->function));
    // Lowering gives a block whose reduction is bound to threads its all-reduce.
    if (written && reduces_tuples(scratch, prepared)) {
        LowerResult lowered = lower_module(
            scratch, ir_module_reached(scratch, kernel->written, written), "cross-thread");
        if (!lowered.error)
            worst = worst_in(scratch, lowered.stages.items[lowered.stages.count - 1].module, worst);
    }
    arena_free(scratch);
    return worst;
}
