// Expressions, a register for each lane. A node that a statement shares is compiled once.
#include "analyzer/exec/compile/compiler.h"
#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"

// Below this depth, compiling a shared node in both arms of a choice costs less than finding it.
enum { SHALLOW_ARM = 6 };

static bool is_division(IrOp op) {
    return op >= IR_OP_DIV && op <= IR_OP_FLOORMOD;
}

static Opcode quickest(IrOp op, IrType type) {
    if (ir_type_equal(type, IR_FLOAT32))
        return op == IR_OP_ADD ? OP_ADD_F32 : op == IR_OP_MUL ? OP_MUL_F32 : OP_APPLY;
    if (!ir_type_is_integer(type))
        return OP_APPLY;
    switch (op) {
    case IR_OP_ADD: return ir_type_equal(type, IR_INT32) ? OP_ADD_I32 : OP_ADD;
    case IR_OP_SUB: return OP_SUB;
    case IR_OP_MUL: return ir_type_equal(type, IR_INT32) ? OP_MUL_I32 : OP_MUL;
    case IR_OP_LT: return type.code == IR_INT ? OP_LESS : OP_APPLY;
    default: return OP_APPLY;
    }
}

// Outside its kernels, a function for a GPU is compiled for the target's host.
static IrNanRules nan_rules(const Compiler *c) {
    IrRef target = ir_lookup(c->nest.context.function->function.attrs, "target");
    if (!target || target->kind != IR_TUPLE)
        return IR_NANS_AS_LLVM;
    IrRef host = c->nest.kernel ? NULL : ir_lookup(target->items, "host");
    IrRef kind = ir_lookup((host && host->kind == IR_TUPLE ? host : target)->items, "kind");
    return kind && kind->kind == IR_STRING ? ir_nan_rules(kind->string) : IR_NANS_AS_LLVM;
}

static Reg apply_to_three(Compiler *c, IrOp op, IrType type, Reg a, Reg b, Reg third) {
    IrScalar known[3], folded;
    bool constant_b = constant_of(c, b, &known[1].i);
    bool jitters = c->request->jitter && ir_type_is_float(type);
    if (constant_b && !jitters && !may_promote_complement(c->nest.context.function, op, type) &&
        constant_of(c, a, &known[0].i) && constant_of(c, third, &known[2].i) &&
        ir_scalar_apply(op, type, known, &folded) == IR_EVAL_OK)
        return integer(c, folded.i);
    Instr instr = {
        (uint8_t)quickest(op, type), (uint8_t)op, .type = type, .a = a, .b = b, .c = third};
    if (ir_type_is_float(type))
        instr.nan_rules = (uint8_t)nan_rules(c);
    if (jitters || ir_type_equal(type, c->request->doubted_type))
        instr.opcode = OP_APPLY;
    if (!is_division(op) || ir_type_is_float(type))
        return emit_pure(c, instr);
    if (!constant_b || known[1].i <= 0)
        return emit_value(c, instr);
    instr.opcode = type.code == IR_INT ? OP_DIVIDE : OP_APPLY;
    return emit_pure(c, instr);
}

Reg apply(Compiler *c, IrOp op, IrType type, Reg a, Reg b) {
    Reg neutral = op == IR_OP_MUL ? REG_ONE : REG_ZERO;
    if ((op == IR_OP_ADD || op == IR_OP_MUL) && ir_type_is_integer(type) &&
        (a == neutral || b == neutral))
        return a == neutral ? b : a;
    return apply_to_three(c, op, type, a, b, REG_ZERO);
}

static bool keeps_every_value(IrType from, IrType to) {
    if (ir_type_equal(from, to))
        return true;
    return ir_type_is_integer(to) && to.bits > from.bits &&
           (from.code == to.code || from.code == IR_UINT || from.code == IR_BOOL);
}

Reg convert(Compiler *c, IrType from, IrType to, Reg value) {
    from = lane_type(c->request, from);
    to = lane_type(c->request, to);
    IrScalar known;
    if (keeps_every_value(from, to))
        return value;
    if (constant_of(c, value, &known.i) && ir_scalar_cast(from, to, known, &known) == IR_EVAL_OK)
        return integer(c, known.i);
    return emit_pure(c, (Instr){OP_CAST, .type = from, .other_type = to, .a = value});
}

Reg choose(Compiler *c, Reg condition, Reg then, Reg otherwise) {
    int64_t known;
    if (constant_of(c, condition, &known))
        return known ? then : otherwise;
    return emit_pure(c, (Instr){OP_SELECT, .a = condition, .b = then, .c = otherwise});
}

static Lanes ill_typed(Compiler *c) {
    return emit_unsupported(c, "an expression is ill-typed");
}

Lanes compile_lanewise(Compiler *c, IrOp op, IrList operands, size_t count) {
    Lanes x[3];
    IrType type = lane_type(c->request, operands.items[0]->type);
    for (size_t i = 0; i < COUNT_OF(x); i++) {
        x[i] = i < operands.count ? compile_expr(c, operands.items[i]) : one_lane(c, REG_ZERO);
        if (i < operands.count && ir_type_is_float(operands.items[i]->type) !=
                                      (ir_type_is_float(type) && !(op == IR_OP_LDEXP && i)))
            return op == IR_OP_LDEXP && i ? emit_unsupported(c, "ldexp by a float is not modelled")
                                          : ill_typed(c);
    }
    Reg *regs = ARENA_ARRAY(c->arena, Reg, count);
    for (size_t i = 0; i < count; i++) {
        regs[i] = operands.count == 2
                      ? apply(c, op, type, lane(x[0], i), lane(x[1], i))
                      : apply_to_three(c, op, type, lane(x[0], i), lane(x[1], i), lane(x[2], i));
    }
    return (Lanes){regs, count};
}

static const Compiled *compiled_already(const Compiler *c, IrRef node) {
    const Compiled *meaning = meaning_of(c, node);
    return meaning && (node->kind == IR_VAR || meaning->statement == c->statement) ? meaning : NULL;
}

typedef struct {
    Compiler *c;
    Arena *scratch;
    Map seen;
    const Map *other_arm;
} CommonSearch;

// Walks what an arm is certain to evaluate, and compiles what the other arm evaluates too.
static void find_common(IrRef node, void *context) {
    CommonSearch *search = context;
    if (!ir_is_expr(node) || node->kind <= IR_ANY || node->kind == IR_LET ||
        node->kind == IR_REDUCE || compiled_already(search->c, node) ||
        (node->kind == IR_CALL && ir_op_info(node->call.op)->op_class >= IR_CLASS_POINTER) ||
        !map_add(search->scratch, &search->seen, node))
        return;
    if (search->other_arm && map_get(search->other_arm, node))
        compile_expr(search->c, node);
    else if (node->kind == IR_SELECT)
        find_common(node->branch.condition, search);
    else if (node->kind == IR_BINARY && ir_op_info(node->binary.op)->op_class == IR_CLASS_LOGIC)
        find_common(node->binary.a, search);
    else if (ir_is_call(node, IR_OP_IF_THEN_ELSE) && node->call.args.count)
        find_common(node->call.args.items[0], search);
    else
        ir_each_child(node, find_common, search);
}

static void compile_common(Compiler *c, IrRef then, IrRef otherwise) {
    if (!then || !otherwise || then->depth + otherwise->depth < 2 * SHALLOW_ARM)
        return;
    CommonSearch first = {c, arena_new(c->arena)};
    CommonSearch second = {c, first.scratch, .other_arm = &first.seen};
    find_common(then, &first);
    find_common(otherwise, &second);
    c->work += (first.seen.count + second.seen.count) / 16;
    arena_free(first.scratch);
}

// A vector Select computes both arms on every back end, so only a scalar one guards them.
static Lanes compile_arm(Compiler *c, Lanes condition, bool expected, IrRef arm) {
    if (!arm)
        return one_lane(c, expected ? REG_ONE : REG_ZERO);
    if (condition.count > 1)
        return compile_expr(c, arm);
    SavedNest scope = open_scope(c);
    Guard guard = {c->nest.context.guard, lane(condition, 0), expected};
    c->nest.context.guard = arena_copy(c->arena, &guard, sizeof guard);
    Lanes value = compile_expr(c, arm);
    close_scope(c, &scope);
    return value;
}

// A missing arm has the value of the condition, which makes And and Or.
Lanes compile_select(Compiler *c, IrRef condition, IrRef then, IrRef otherwise, size_t count) {
    Lanes test = compile_expr(c, condition);
    compile_common(c, then, otherwise);
    Lanes a = compile_arm(c, test, true, then), b = compile_arm(c, test, false, otherwise);
    Reg *regs = ARENA_ARRAY(c->arena, Reg, count);
    for (size_t i = 0; i < count; i++)
        regs[i] = choose(c, lane(test, i), lane(a, i), lane(b, i));
    return (Lanes){regs, count};
}

static void compile_into(Compiler *c, Lanes result, IrRef arm) {
    SavedNest scope = open_scope(c);
    Lanes value = compile_expr(c, arm);
    for (size_t i = 0; i < result.count; i++)
        emit_move(c, lane(result, i), lane(value, i));
    close_scope(c, &scope);
}

Lanes compile_if_then_else(Compiler *c, IrRef call) {
    const IrRef *args = call->call.args.items;
    size_t count = lane_count(call->type);
    if (ir_type_is_vector(args[0]->type))
        return compile_select(c, args[0], args[1], args[2], count);
    Reg condition = compile_scalar(c, args[0]), *regs = ARENA_ARRAY(c->arena, Reg, count);
    compile_common(c, args[1], args[2]);
    c->branched |= info(c, condition)->varies;
    for (size_t i = 0; i < count; i++)
        regs[i] = new_register(c, info(c, condition)->varies);
    CodeLine *otherwise = emit_skip_unless(c, condition), *end = new_label(c);
    compile_into(c, (Lanes){regs, count}, args[1]);
    emit_jump(c, (Instr){OP_JUMP}, end);
    place(c, otherwise);
    compile_into(c, (Lanes){regs, count}, args[2]);
    place(c, end);
    return (Lanes){regs, count};
}

static Lanes compile_binary(Compiler *c, IrRef node, size_t count) {
    IrRef a = node->binary.a, b = node->binary.b;
    if (node->binary.op == IR_OP_AND)
        return compile_select(c, a, b, NULL, count);
    if (node->binary.op == IR_OP_OR)
        return compile_select(c, a, NULL, b, count);
    return compile_lanewise(c, node->binary.op, (IrList){(IrRef[]){a, b}, 2}, count);
}

static Lanes compile_unary(Compiler *c, IrRef node, size_t count) {
    Lanes operand = compile_expr(c, node->operand);
    Reg *regs = ARENA_ARRAY(c->arena, Reg, count);
    for (size_t i = 0; i < count; i++) {
        regs[i] = lane(operand, i);
        if (node->kind == IR_CAST)
            regs[i] = convert(c, node->operand->type, node->type, regs[i]);
        else if (node->kind == IR_NOT)
            regs[i] = apply(c, IR_OP_EQ, IR_INT64, regs[i], REG_ZERO);
    }
    return (Lanes){regs, count};
}

static Lanes compile_ramp(Compiler *c, IrRef node, size_t count) {
    IrType type = lane_type(c->request, node->type);
    Reg base = compile_scalar(c, node->ramp.base), stride = compile_scalar(c, node->ramp.stride);
    Reg *regs = ARENA_ARRAY(c->arena, Reg, count);
    for (size_t i = 0; i < count; i++)
        regs[i] = i ? apply(c, IR_OP_ADD, type, regs[i - 1], stride) : base;
    return (Lanes){regs, count};
}

static Lanes compile_shuffle(Compiler *c, IrRef node) {
    VEC(Reg) joined = {0}, picked = {0};
    IR_EACH (vector, node->shuffle.vectors) {
        Lanes lanes = compile_expr(c, vector);
        for (size_t i = 0; i < lanes.count && joined.count <= UINT16_MAX; i++)
            VEC_PUSH(c->arena, joined, lane(lanes, i));
    }
    IR_EACH (index, node->shuffle.indices) {
        int64_t at;
        if (!constant_of(c, compile_scalar(c, index), &at) || (uint64_t)at >= joined.count)
            return emit_unsupported(c, "a shuffle's index is not the constant number of a lane");
        VEC_PUSH(c->arena, picked, joined.items[at]);
    }
    return picked.count ? (Lanes){picked.items, picked.count} : ill_typed(c);
}

static Lanes compile_let(Compiler *c, IrRef node) {
    Lanes value = compile_expr(c, node->let.value);
    SavedNest scope = open_scope(c);
    if (meaning_of(c, node->let.var))
        c->statement++; // what was compiled with the old value no longer holds
    define(c, node->let.var, (Compiled){.lanes = value});
    Lanes body = compile_expr(c, node->let.body);
    close_scope(c, &scope);
    return body;
}

static Lanes compile_unbound(Compiler *c, IrRef var) {
    IrRef value = c->nest.later_binds ? map_get(c->nest.later_binds, var) : NULL;
    if (value)
        return compile_expr(c, value);
    return emit_unsupported(c, arena_format(c->arena, "%s has no value here", ir_name(var)));
}

static Lanes compile_float(Compiler *c, IrRef node) {
    IrType type = c->request->keeps_constants ? node->type : lane_type(c->request, node->type);
    IrScalar value = {.f = ir_scalar_round(type, node->float_value)};
    return one_lane(c, integer(c, value.i));
}

static Lanes compile_kind(Compiler *c, IrRef node, size_t count) {
    switch (node->kind) {
    case IR_INT_IMM: return one_lane(c, integer(c, node->int_value));
    case IR_FLOAT_IMM: return compile_float(c, node);
    case IR_STRING: return one_lane(c, REG_ARBITRARY);
    case IR_VAR: return compile_unbound(c, node);
    case IR_CAST:
    case IR_NOT:
    case IR_BROADCAST: return compile_unary(c, node, count);
    case IR_BINARY: return compile_binary(c, node, count);
    case IR_SELECT:
        return compile_select(c, node->branch.condition, node->branch.then, node->branch.otherwise,
                              count);
    case IR_RAMP: return compile_ramp(c, node, count);
    case IR_SHUFFLE: return compile_shuffle(c, node);
    case IR_LET: return compile_let(c, node);
    case IR_LOAD: return compile_load(c, node);
    case IR_CALL: return compile_call(c, node);
    case IR_REDUCE: return compile_reduce(c, node);
    case IR_UNKNOWN_EXPR:
        return emit_unsupported(c,
                                arena_format(c->arena, "%s is not modelled", node->unknown.reason));
    default: return emit_unsupported(c, "an extent is not stated");
    }
}

Lanes compile_expr(Compiler *c, IrRef node) {
    if (node->kind == IR_BUFFER)
        node = node->buffer.data;
    const Compiled *known = compiled_already(c, node);
    if (known)
        return known->lanes;
    if (!descend(c))
        return one_lane(c, REG_ARBITRARY);
    IrRef outer = c->nest.context.site.node;
    size_t statement = c->statement;
    c->nest.context.site.node = ir_as_written(node);
    Lanes lanes = compile_kind(c, node, lane_count(node->type));
    if (lanes.count > 1 && lanes.count != lane_count(node->type))
        lanes = ill_typed(c);
    c->nest.context.site.node = outer;
    c->work += lanes.count / 4;
    c->depth--;
    // An effect within starts a new statement, so that it happens again at the next use.
    if (node->kind > IR_ANY)
        define(c, node, (Compiled){.lanes = lanes, .statement = statement});
    return lanes;
}

Reg compile_scalar(Compiler *c, IrRef node) {
    Lanes lanes = compile_expr(c, node);
    return lane(lanes.count == 1 ? lanes : ill_typed(c), 0);
}
