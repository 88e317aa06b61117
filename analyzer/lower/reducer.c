#include "analyzer/lower/reducer.h"

#include "ir/equal.h"

#include <math.h>

// The stores of a body that has only binds before them, with the binds inlined. Empty otherwise.
static IrList plain_stores(Lowering *lowering, IrRef body) {
    Arena *arena = lowering->arena;
    IrList items = lower_items(lowering, body);
    IrVec stores = {0};
    Map values = {0};
    IR_EACH (item, items) {
        if (item->kind == IR_BIND && !stores.count)
            map_put(arena, &values, item->let.var,
                    ir_rewrite(arena, item->let.value, &values, NULL, NULL));
        else if (item->kind == IR_STORE && !item->access.predicate)
            VEC_PUSH(arena, stores, ir_rewrite(arena, item, &values, NULL, NULL));
        else
            return (IrList){0};
    }
    return ir_list_of(stores);
}

static IrRef target_of(Lowering *lowering, IrRef store) {
    return lower_with_span(lowering,
                           ir_load(lowering->arena, store->access.buffer, store->access.indices),
                           store->span);
}

// The operation at the top of an update: a select counts as if_then_else.
static IrOp operation(IrRef value) {
    if (value->kind == IR_BINARY)
        return value->binary.op;
    if (value->kind == IR_CALL)
        return value->call.op;
    return value->kind == IR_SELECT ? IR_OP_IF_THEN_ELSE : IR_OP_UNMODELLED;
}

// The operand beside the target, or NULL.
static IrRef source_of(Lowering *lowering, IrRef value, IrRef target) {
    IrRef a, b;
    if (value->kind == IR_BINARY) {
        a = value->binary.a, b = value->binary.b;
    } else if (value->kind == IR_SELECT) {
        a = value->branch.then, b = value->branch.otherwise;
    } else if (value->kind == IR_CALL && value->call.args.count >= 2) {
        IrList args = value->call.args;
        a = args.items[args.count - 2], b = args.items[args.count - 1];
    } else {
        return NULL;
    }
    if (ir_equal(lowering->arena, a, target))
        return b;
    return ir_equal(lowering->arena, b, target) ? a : NULL;
}

static IrRef extreme(Lowering *lowering, IrType type, bool largest) {
    if (ir_type_is_float(type))
        return ir_float(lowering->arena, type, largest ? INFINITY : -INFINITY);
    uint64_t ones = UINT64_MAX >> (64 - type.bits);
    if (type.code != IR_INT)
        return ir_int(lowering->arena, type, largest ? (int64_t)ones : 0);
    return ir_int(lowering->arena, type, (int64_t)(largest ? ones >> 1 : ~(ones >> 1)));
}

// NULL if the operation is no reducer. `start` is optional.
static IrRef identity_of(Lowering *lowering, IrOp op, IrType type, IrRef start) {
    bool constant = start && (start->kind == IR_INT_IMM || start->kind == IR_FLOAT_IMM);
    switch (op) {
    case IR_OP_ADD:
    case IR_OP_OR:
    case IR_OP_BITWISE_OR:
    case IR_OP_BITWISE_XOR: return ir_constant(lowering->arena, type, 0);
    case IR_OP_MUL:
    case IR_OP_AND: return ir_constant(lowering->arena, type, 1);
    case IR_OP_BITWISE_AND:
        return type.code == IR_INT ? ir_constant(lowering->arena, type, -1)
                                   : extreme(lowering, type, true);
    // Where one operand is picked, the start may be met any number of times.
    case IR_OP_MIN:
    case IR_OP_MAX: return constant ? start : extreme(lowering, type, op == IR_OP_MIN);
    case IR_OP_IF_THEN_ELSE: return constant ? start : NULL;
    default: return NULL;
    }
}

typedef struct {
    Lowering *lowering;
    IrVec values, vars; // each operand of the reducer, and the variable for it
    Map memo;
    bool open; // something else varies
} Abstraction;

static IrRef abstract(IrRef node, void *context) {
    Abstraction *state = context;
    Arena *arena = state->lowering->arena;
    IrRef result = map_get(&state->memo, node);
    for (size_t i = 0; i < state->values.count && !result; i++) {
        if (ir_equal(arena, node, state->values.items[i]))
            result = state->vars.items[i];
    }
    if (!result) {
        state->open |= node->kind == IR_VAR;
        result = ir_map_children(arena, node, abstract, state);
    }
    map_put(arena, &state->memo, node, result);
    return result;
}

static IrList operands(Abstraction *state, IrList values, const char *name) {
    Arena *arena = state->lowering->arena;
    IrVec vars = {0};
    IR_EACH (value, values) {
        IrRef var = ir_var(arena, name, value->type);
        VEC_PUSH(arena, vars, var);
        VEC_PUSH(arena, state->vars, var);
        VEC_PUSH(arena, state->values, value);
    }
    return ir_list_of(vars);
}

static IrRef make_reducer(Lowering *lowering, const Reduction *reduction, IrList stores,
                          IrList identities) {
    Abstraction state = {lowering};
    IrList lhs = operands(&state, reduction->targets, "x");
    IrList rhs = operands(&state, reduction->sources, "y");
    IrVec results = {0};
    IR_EACH (store, stores) {
        IR_EACH (source, reduction->sources)
            state.open |= ir_mentions(lowering->arena, source, store->access.buffer->buffer.data);
        VEC_PUSH(lowering->arena, results, abstract(store->access.value, &state));
    }
    return state.open ? NULL
                      : IR_MAKE(lowering->arena, .kind = IR_REDUCER,
                                .reducer = {lhs, rhs, ir_list_of(results), identities});
}

static IrRef start_of(Lowering *lowering, IrList inits, IrRef target) {
    IR_EACH (init, inits) {
        if (ir_equal(lowering->arena, target_of(lowering, init), target))
            return init->access.value;
    }
    return NULL;
}

bool recognise_reduction(Lowering *lowering, IrRef block, Reduction *reduction) {
    Arena *arena = lowering->arena;
    IrList stores = plain_stores(lowering, block->block.body);
    IrList inits = block->block.init ? plain_stores(lowering, block->block.init) : (IrList){0};
    if (!stores.count || (block->block.init && inits.count != stores.count))
        return false;
    IrVec targets = {0}, sources = {0}, starts = {0}, identities = {0};
    bool starts_at_identity = true;
    IR_EACH (store, stores) {
        IrRef target = target_of(lowering, store), value = store->access.value;
        IrRef start = inits.count ? start_of(lowering, inits, target) : target;
        IrRef source = source_of(lowering, value, target);
        if (!start || !source || ir_type_is_vector(target->type))
            return false;
        IrRef identity = identity_of(lowering, operation(value), target->type, start);
        if (!identity)
            return false;
        starts_at_identity = starts_at_identity && ir_equal(arena, start, identity);
        VEC_PUSH(arena, targets, target);
        VEC_PUSH(arena, sources, source);
        VEC_PUSH(arena, starts, start);
        VEC_PUSH(arena, identities, identity);
    }
    *reduction = (Reduction){NULL, ir_list_of(targets), ir_list_of(sources),
                             starts_at_identity ? (IrList){0} : ir_list_of(starts)};
    reduction->reducer = make_reducer(lowering, reduction, stores, ir_list_of(identities));
    return reduction->reducer != NULL;
}
