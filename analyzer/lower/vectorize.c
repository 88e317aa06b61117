// Turns a vectorized loop into statements on vectors. A loop with anything that has no vector
// form, such as a branch that differs by lane, becomes serial, which computes the same.
#include "analyzer/lower/pass.h"
#include "ir/intrinsics/intrinsics.h"

enum { MOST_LANES = 64 };

typedef struct {
    Lowering *lowering;
    unsigned lanes;
    Map memo; // a node that is not its own value here differs by lane
    bool failed;
} Vectorizer;

static IrRef vectorize(IrRef node, void *context);

static IrRef give_up(Vectorizer *state, IrRef node) {
    state->failed = true;
    return node;
}

static bool varies(Vectorizer *state, IrRef node) {
    return node && vectorize(node, state) != node;
}

static IrRef widened(IrRef node, void *context) {
    Vectorizer *state = context;
    if (ir_type_is_vector(node->type) || node->type.code == IR_HANDLE)
        return give_up(state, node);
    return varies(state, node) ? vectorize(node, state)
                               : ir_broadcast(state->lowering->arena, node, state->lanes);
}

// The same operation on a vector for each operand.
static IrRef lane_by_lane(Vectorizer *state, IrRef node) {
    IrNode fields = *ir_map_children(state->lowering->arena, node, widened, state);
    fields.type = ir_type_with_lanes(node->type, state->lanes);
    return ir_make(state->lowering->arena, &fields);
}

static IrRef vectorize_access(Vectorizer *state, IrRef node) {
    Arena *arena = state->lowering->arena;
    IrRef index = node->access.indices.items[0];
    if (node->access.predicate || ir_type_is_vector(node->access.buffer->type) ||
        !varies(state, index) || varies(state, node->access.buffer))
        return give_up(state, node);
    IrNode fields = *node;
    fields.access.indices = IR_LIST(arena, widened(index, state));
    if (node->kind == IR_STORE)
        fields.access.value = widened(node->access.value, state);
    else
        fields.type = ir_type_with_lanes(node->type, state->lanes);
    return ir_make(arena, &fields);
}

static IrRef vectorize_call(Vectorizer *state, IrRef node) {
    IrOp op = node->call.op;
    IrList args = node->call.args;
    if (!ir_is_vectorizable(node) || (op == IR_OP_IF_THEN_ELSE && varies(state, args.items[0])))
        return give_up(state, node);
    if (op != IR_OP_IF_THEN_ELSE)
        return lane_by_lane(state, node);
    Arena *arena = state->lowering->arena;
    IrRef then = widened(args.items[1], state), otherwise = widened(args.items[2], state);
    return ir_call(arena, op, then->type, IR_LIST(arena, args.items[0], then, otherwise));
}

static IrRef vectorize_binary(Vectorizer *state, IrRef node) {
    Lowering *lowering = state->lowering;
    IrRef a = widened(node->binary.a, state), b = widened(node->binary.b, state);
    bool guards = ir_op_info(node->binary.op)->op_class == IR_CLASS_LOGIC &&
                  lower_has(lowering, node->binary.b, LOWER_UNSAFE);
    if (state->failed || guards)
        return give_up(state, node);
    return lower_with_span(lowering, lower_binary(lowering, node->binary.op, a, b), node->span);
}

// A wider ramp has the same lanes if the narrow one cannot wrap, as when it counts from 0.
static IrRef vectorize_cast(Vectorizer *state, IrRef node) {
    Arena *arena = state->lowering->arena;
    IrRef ramp = vectorize(node->operand, state);
    if (node->operand->kind != IR_VAR || ramp->kind != IR_RAMP || node->type.code != IR_INT ||
        node->type.bits < 8 || !ir_is_int(ramp->ramp.base, 0))
        return lane_by_lane(state, node);
    return ir_ramp(arena, ir_int(arena, node->type, 0), ir_int(arena, node->type, 1), state->lanes);
}

static IrRef vectorize_let(Vectorizer *state, IrRef node) {
    Arena *arena = state->lowering->arena;
    IrNode fields = *node;
    if (varies(state, node->let.value)) {
        if (map_get(&state->memo, node->let.var))
            return give_up(state, node);
        fields.let.value = widened(node->let.value, state);
        fields.let.var = ir_var(arena, ir_name(node->let.var), fields.let.value->type);
        map_put(arena, &state->memo, node->let.var, fields.let.var);
    }
    if (node->kind == IR_LET) {
        fields.let.body = widened(node->let.body, state);
        fields.type = fields.let.body->type;
    }
    return ir_make(arena, &fields);
}

// The node has a part that differs by lane. `mapped` has its children vectorized.
static IrRef vectorize_varying(Vectorizer *state, IrRef node, IrRef mapped) {
    Lowering *lowering = state->lowering;
    switch (node->kind) {
    case IR_BINARY: return vectorize_binary(state, node);
    case IR_CAST: return vectorize_cast(state, node);
    case IR_NOT: return lane_by_lane(state, node);
    case IR_SELECT:
        return lower_has(lowering, node->branch.then, LOWER_UNSAFE) ||
                       lower_has(lowering, node->branch.otherwise, LOWER_UNSAFE)
                   ? give_up(state, node)
                   : lane_by_lane(state, node);
    case IR_CALL: return vectorize_call(state, node);
    case IR_LOAD:
    case IR_STORE: return vectorize_access(state, node);
    case IR_IF: return varies(state, node->branch.condition) ? give_up(state, node) : mapped;
    case IR_FOR:
        return varies(state, node->loop.min) || varies(state, node->loop.extent) ||
                       varies(state, node->loop.step)
                   ? give_up(state, node)
                   : mapped;
    case IR_SEQ: return mapped;
    default: return give_up(state, node);
    }
}

static IrRef vectorize(IrRef node, void *context) {
    Vectorizer *state = context;
    IrRef result = map_get(&state->memo, node);
    if (result || state->failed)
        return result ? result : node;
    if (node->kind == IR_BIND || (node->kind == IR_LET && varies(state, node->let.value))) {
        result = vectorize_let(state, node);
    } else {
        result = ir_map_children(state->lowering->arena, node, vectorize, state);
        if (result != node && !state->failed)
            result = vectorize_varying(state, node, result);
        else if (node->kind == IR_STORE || node->kind == IR_ALLOC)
            give_up(state, node); // it must still happen once for each lane
    }
    map_put(state->lowering->arena, &state->memo, node, result);
    return result;
}

static IrRef vectorize_loop(IrRef node, void *context) {
    Lowering *lowering = context;
    Arena *arena = lowering->arena;
    if (node->kind != IR_FOR || node->loop.kind != IR_LOOP_VECTORIZED)
        return node;
    int64_t lanes;
    if (!ir_as_int(node->loop.extent, &lanes) || lanes < 2 || lanes > MOST_LANES ||
        !ir_is_int(node->loop.min, 0) || (node->loop.step && !ir_is_int(node->loop.step, 1)) ||
        lower_has(lowering, node, LOWER_EFFECT | LOWER_JUMPS))
        return lower_as_serial(lowering, node);
    Vectorizer state = {lowering, (unsigned)lanes};
    IrType type = node->loop.var->type;
    map_put(arena, &state.memo, node->loop.var,
            ir_ramp(arena, ir_int(arena, type, 0), ir_int(arena, type, 1), state.lanes));
    IrRef body = vectorize(node->loop.body, &state);
    return state.failed ? lower_as_serial(lowering, node) : body;
}

IrRef lower_vectorize(Lowering *lowering, IrRef body) {
    return lower_rewrite(lowering, body, vectorize_loop, lowering);
}
