// Questions and constructors that several passes need.
#include "analyzer/lower/pass.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/scalar.h"
#include "ir/support/text.h"

#include <string.h>

IrRef lower_fail(Lowering *lowering, IrRef node, const char *format, ...) {
    if (lowering->error)
        return node;
    Text text = {.arena = lowering->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    lowering->error = text_string(&text);
    lowering->span = node->span;
    return node;
}

bool lower_is_barrier(IrRef node) {
    if (node->kind != IR_EVALUATE || node->operand->kind != IR_CALL)
        return false;
    if (node->operand->call.op != IR_OP_STORAGE_SYNC)
        return ir_call_traits(node->operand) & IR_TRAIT_BARRIER;
    IrList args = node->operand->call.args;
    return args.count && args.items[0]->kind == IR_STRING &&
           strcmp(args.items[0]->string, "warp") != 0;
}

bool lower_is_hardware_loop(IrRef node) {
    return node->kind == IR_FOR && ir_loop_thread(node) <= IR_THREAD_Z;
}

bool lower_is_thread_index(IrRef node) {
    return lower_is_hardware_loop(node) && ir_loop_thread(node) >= IR_THREAD_X;
}

static unsigned operation_traits(IrOp op, IrRef last) {
    if ((op >= IR_OP_DIV && op <= IR_OP_FLOORMOD) || op == IR_OP_SHIFT_LEFT ||
        op == IR_OP_SHIFT_RIGHT)
        return last && ir_type_is_integer(last->type) && last->kind != IR_INT_IMM ? LOWER_TRAPS : 0;
    if (op == IR_OP_THREAD_ALLREDUCE)
        return LOWER_EFFECT | LOWER_ALLREDUCES;
    return ir_op_info(op)->op_class == IR_CLASS_EFFECT ? LOWER_EFFECT : 0;
}

static unsigned own_traits(IrRef node) {
    switch (node->kind) {
    case IR_LOAD: return LOWER_READS;
    case IR_BINARY: return operation_traits(node->binary.op, node->binary.b);
    case IR_CALL: {
        IrList args = node->call.args;
        return operation_traits(node->call.op, args.count ? args.items[args.count - 1] : NULL);
    }
    case IR_REDUCE: return LOWER_REDUCES;
    case IR_BREAK:
    case IR_CONTINUE:
    case IR_RETURN: return LOWER_JUMPS;
    default:
        return (lower_is_barrier(node) ? LOWER_BARRIER : 0) |
               (lower_is_hardware_loop(node) ? LOWER_LAUNCHES : 0);
    }
}

typedef struct {
    Lowering *lowering;
    unsigned traits;
} TraitSum;

static void add_traits(IrRef node, void *context) {
    TraitSum *sum = context;
    Lowering *lowering = sum->lowering;
    const unsigned *known = map_get(&lowering->traits, node);
    if (!known) {
        TraitSum below = {lowering, own_traits(node)};
        ir_each_child(node, add_traits, &below);
        known = arena_copy(lowering->scratch, &below.traits, sizeof below.traits);
        map_put(lowering->scratch, &lowering->traits, node, known);
    }
    sum->traits |= *known;
}

bool lower_has(Lowering *lowering, IrRef node, LowerTraits any) {
    TraitSum sum = {lowering, 0};
    add_traits(node, &sum);
    return sum.traits & any;
}

IrRef lower_rewrite(Lowering *lowering, IrRef root, IrRef (*after)(IrRef, void *), void *context) {
    return ir_rewrite(lowering->arena, root, NULL, after, context);
}

IrRef lower_replace(Lowering *lowering, IrRef root, IrRef from, IrRef to) {
    return ir_substitute(lowering->arena, root, (IrList){&from, 1}, (IrList){&to, 1});
}

static IrWalk stop_at_member(IrRef node, void *nodes) {
    return map_get(nodes, node) ? IR_WALK_STOP : IR_WALK_INTO;
}

bool lower_mentions_any(Lowering *lowering, IrRef root, const Map *nodes) {
    return !ir_walk(lowering->arena, root, stop_at_member, (void *)nodes);
}

IrList lower_items(Lowering *lowering, IrRef statement) {
    return statement->kind == IR_SEQ ? statement->items : IR_LIST(lowering->arena, statement);
}

IrRef lower_seq(Lowering *lowering, IrVec statements) {
    return ir_seq(lowering->arena, ir_list_of(statements));
}

IrRef lower_with_body(Lowering *lowering, IrRef loop, IrRef body) {
    IrNode fields = *loop;
    fields.loop.body = body;
    return body == loop->loop.body ? loop : ir_make(lowering->arena, &fields);
}

IrRef lower_as_serial(Lowering *lowering, IrRef loop) {
    IrNode fields = *loop;
    fields.loop.kind = IR_LOOP_SERIAL;
    fields.loop.thread = NULL;
    return ir_make(lowering->arena, &fields);
}

IrRef lower_with_span(Lowering *lowering, IrRef node, const IrSpan *span) {
    if (node->span || !span || node->kind == IR_VAR)
        return node;
    IrNode fields = *node;
    fields.span = span;
    return ir_make(lowering->arena, &fields);
}

IrRef lower_barrier(Lowering *lowering) {
    Arena *arena = lowering->arena;
    IrList scope = IR_LIST(arena, ir_string(arena, "shared"));
    return ir_evaluate(arena, ir_call(arena, IR_OP_STORAGE_SYNC, IR_INT32, scope));
}

static bool is_progression(IrRef node) {
    return node->kind == IR_RAMP || node->kind == IR_BROADCAST;
}

static IrRef first_lane(IrRef node) {
    return node->kind == IR_RAMP ? node->ramp.base : node->operand;
}

static IrRef lane_step(Lowering *lowering, IrRef node) {
    return node->kind == IR_RAMP ? node->ramp.stride
                                 : ir_constant(lowering->arena, node->operand->type, 0);
}

// NULL unless the result is a ramp or a broadcast too.
static IrRef join_progressions(Lowering *lowering, IrOp op, IrRef a, IrRef b) {
    IrRef base = lower_binary(lowering, op, first_lane(a), first_lane(b)), step;
    IrType type = ir_type_with_lanes_of(base->type, a->type);
    if (a->kind == IR_BROADCAST && b->kind == IR_BROADCAST)
        return IR_MAKE(lowering->arena, .kind = IR_BROADCAST, .type = type, .operand = base);
    if (a->type.code != IR_INT || lower_has(lowering, base, LOWER_EFFECT))
        return NULL;
    if (op == IR_OP_ADD || op == IR_OP_SUB)
        step = lower_binary(lowering, op, lane_step(lowering, a), lane_step(lowering, b));
    else if (op == IR_OP_MUL && a->kind != b->kind)
        step = a->kind == IR_RAMP ? lower_binary(lowering, op, a->ramp.stride, b->operand)
                                  : lower_binary(lowering, op, a->operand, b->ramp.stride);
    else
        return NULL;
    return IR_MAKE(lowering->arena, .kind = IR_RAMP, .type = type, .ramp = {base, step});
}

// NULL unless a constant operand settles the integer operation.
static IrRef without_neutral(Lowering *lowering, IrOp op, IrRef a, IrRef b) {
    IrScalar operands[2], result;
    if (ir_as_int(a, &operands[0].i) && ir_as_int(b, &operands[1].i) &&
        ir_op_info(op)->op_class == IR_CLASS_ARITHMETIC &&
        ir_scalar_apply(op, a->type, operands, &result) == IR_EVAL_OK)
        return ir_int(lowering->arena, a->type, result.i);
    if (ir_is_int(b, 0) && (op == IR_OP_ADD || op == IR_OP_SUB))
        return a;
    if (ir_is_int(b, 1) && (op == IR_OP_MUL || op == IR_OP_DIV || op == IR_OP_FLOORDIV))
        return a;
    if ((ir_is_int(a, 0) && op == IR_OP_ADD) || (ir_is_int(a, 1) && op == IR_OP_MUL))
        return b;
    if (op != IR_OP_MUL || lower_has(lowering, a, LOWER_EFFECT) ||
        lower_has(lowering, b, LOWER_EFFECT))
        return NULL;
    return ir_is_int(a, 0) ? a : ir_is_int(b, 0) ? b : NULL;
}

IrRef lower_binary(Lowering *lowering, IrOp op, IrRef a, IrRef b) {
    IrRef result = NULL;
    if (is_progression(a) && is_progression(b))
        result = join_progressions(lowering, op, a, b);
    else if (ir_type_is_integer(a->type))
        result = without_neutral(lowering, op, a, b);
    return result ? result : ir_binary(lowering->arena, op, a, b);
}

IrRef lower_and(Lowering *lowering, IrRef a, IrRef b) {
    return a && b ? ir_binary(lowering->arena, IR_OP_AND, a, b) : a ? a : b;
}

IrRef lower_guarded(Lowering *lowering, IrRef condition, IrRef statement) {
    if (!condition || ir_is_int(condition, 1))
        return statement;
    return lower_with_span(lowering, ir_if(lowering->arena, condition, statement, NULL),
                           condition->span ? condition->span : statement->span);
}

IrRef lower_pinned(Lowering *lowering, const char *name, IrRef value, IrVec *statements) {
    if (!lower_has(lowering, value, LOWER_UNSTABLE))
        return value;
    IrRef var = ir_var(lowering->arena, name, value->type);
    VEC_PUSH(lowering->arena, *statements,
             lower_with_span(lowering, ir_bind(lowering->arena, var, value), value->span));
    return var;
}

IrRef lower_register(Lowering *lowering, const char *name, IrType type, IrVec *statements) {
    Arena *arena = lowering->arena;
    IrRef buffer =
        ir_buffer(arena, name, type, IR_LIST(arena, ir_int(arena, IR_INT32, 1)), "local");
    VEC_PUSH(arena, *statements, ir_alloc(arena, buffer));
    return ir_load(arena, buffer, IR_LIST(arena, ir_int(arena, IR_INT32, 0)));
}

IrRef lower_assign(Lowering *lowering, IrRef load, IrRef value) {
    IrRef store = ir_store(lowering->arena, load->access.buffer, load->access.indices, value);
    return lower_with_span(lowering, store, load->span ? load->span : value->span);
}

void lower_combine(Lowering *lowering, IrRef reducer, IrList targets, IrList left, IrList right,
                   IrVec *statements) {
    Arena *arena = lowering->arena;
    Map operands = {0};
    for (size_t i = 0; i < targets.count; i++) {
        map_put(arena, &operands, reducer->reducer.lhs.items[i], left.items[i]);
        map_put(arena, &operands, reducer->reducer.rhs.items[i], right.items[i]);
    }
    IrRef *values = ARENA_ARRAY(arena, IrRef, targets.count);
    for (size_t i = 0; i < targets.count; i++) {
        values[i] = ir_rewrite(arena, reducer->reducer.results.items[i], &operands, NULL, NULL);
        if (targets.count > 1) // each result must see the old value of every target
            values[i] = lower_pinned(lowering, "combined", values[i], statements);
    }
    for (size_t i = 0; i < targets.count; i++)
        VEC_PUSH(arena, *statements, lower_assign(lowering, targets.items[i], values[i]));
}
