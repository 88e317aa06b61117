// Each instruction comes here first. One that is not listed ends the run without a proof.
#include "analyzer/compare/symbols/trace.h"
#include "ir/gpu_scalar.h"

static const char outside[] = "an access may leave its buffer";

static bool has_no_taint(const Value *r, const Instr *in) {
    return !(r[in->a].taint | r[in->b].taint | r[in->c].taint | r[in->d].taint);
}

static const Instr *give(SymbolTrace *t, const Instr *in, AlgRef value) {
    if (!value)
        trace_refuse(t, "an operation is not modelled for its type");
    t->m->regs[in->result] = register_of(value);
    return in + 1;
}

static void note_float_operation(SymbolTrace *t, const Instr *in) {
    t->has_floats = true;
    t->is_inexact |=
        !is_operation_as_written(in->context->site.node, in->op) || in->context->by_team;
    if (in->op == IR_OP_MIN || in->op == IR_OP_MAX || in->op == IR_OP_NE)
        t->nan_rules |= 1U << in->nan_rules;
}

static const Instr *apply(SymbolTrace *t, const Instr *in) {
    Value *r = t->m->regs, given[] = {r[in->a], r[in->b], r[in->c]};
    IrScalar numbers[] = {given[0].scalar, given[1].scalar, given[2].scalar}, result;
    if (ir_type_is_float(in->type))
        note_float_operation(t, in);
    if (is_number(given[0]) && is_number(given[1]) && is_number(given[2]) &&
        ir_scalar_apply(in->op, in->type, numbers, &result) <= IR_EVAL_WRAPPED) {
        r[in->result] = (Value){result};
        return in + 1;
    }
    AlgRef operands[3] = {0}, count = register_symbol(given[1]);
    bool shifts = in->op == IR_OP_SHIFT_LEFT || in->op == IR_OP_SHIFT_RIGHT;
    for (size_t i = 0; i < ir_op_info(in->op)->fewest && i < 3; i++)
        operands[i] =
            i && shifts && count
                ? count
                : register_as(t, given[i], i && in->op == IR_OP_LDEXP ? IR_INT64 : in->type);
    // A Not is a comparison with zero, of any type.
    if (in->op == IR_OP_EQ && in->b == REG_ZERO && is_integral(in->type))
        return give(t, in, alg_not(t->algebra, register_as(t, given[0], IR_BOOL_TYPE)));
    return give(t, in, alg_apply(t->algebra, in->op, operands));
}

static const Instr *cast(SymbolTrace *t, const Instr *in) {
    IrType from = in->type, to = in->other_type;
    Value *r = t->m->regs;
    IrScalar result;
    if (is_number(r[in->a]) &&
        ir_scalar_cast(from, to, r[in->a].scalar, &result) <= IR_EVAL_WRAPPED) {
        r[in->result] = (Value){result};
        return in + 1;
    }
    if (ir_scalar_cast(from, to, (IrScalar){0}, &result) == IR_EVAL_UNSUPPORTED)
        return give(t, in, NULL);
    AlgRef value = register_as(t, r[in->a], from);
    bool narrows = ir_type_is_integer(from) && ir_type_is_integer(to) && to.bits < from.bits;
    return give(t, in,
                narrows ? alg_slice(t->algebra, to, value, 0) : alg_cast(t->algebra, to, value));
}

static const Instr *reinterpret(SymbolTrace *t, const Instr *in) {
    IrType to = in->other_type;
    if (in->type.code == IR_BOOL || to.code == IR_BOOL)
        return give(t, in, NULL);
    AlgRef value = register_as(t, t->m->regs[in->a], in->type);
    if (to.bits > in->type.bits)
        value = alg_placed(t->algebra, to.bits, value, 0);
    return give(t, in, alg_slice(t->algebra, to, value, 0));
}

static const Instr *gpu_scalar(SymbolTrace *t, const Instr *in) {
    const Value *r = t->m->regs;
    const Reg given[] = {in->a, in->b, in->c};
    AlgRef operands[3];
    uint32_t code = (uint32_t)r[in->d].scalar.u;
    for (size_t i = 0; i < 3; i++)
        operands[i] = register_as(t, r[given[i]], IR_TYPE(IR_UINT, 64));
    bool has_floats = ir_type_is_float(ir_gpu_format(ir_gpu_form(code).from)->type);
    t->has_floats |= has_floats;
    t->is_inexact |= has_floats;
    AlgRef value = alg_gpu_over_reals(t->algebra, code, in->type, operands);
    return give(t, in, value ? value : alg_gpu(t->algebra, code, in->type, operands));
}

static const Instr *jump_if(SymbolTrace *t, const Instr *in) {
    const Value *r = t->m->regs;
    AlgRef equal;
    if (in->b == REG_ZERO) {
        equal = alg_not(t->algebra, register_as(t, r[in->a], IR_BOOL_TYPE));
    } else {
        AlgRef a = register_as(t, r[in->a], IR_INT64);
        equal = alg_binary(t->algebra, IR_OP_EQ, a, register_as(t, r[in->b], IR_INT64));
    }
    return in->opcode == OP_JUMP_IF_EQUAL ? path_branch(t, equal, in->target, in + 1)
                                          : path_branch(t, equal, in + 1, in->target);
}

// A loop whose end is a symbol.
static const Instr *count_on(SymbolTrace *t, const Instr *in) {
    Value *r = t->m->regs, *counter = &r[in->result];
    bool starts = in->opcode == OP_LOOP;
    const Instr *instead = starts ? NULL : path_repeat(t);
    if (instead)
        return instead;
    Value from = starts ? r[in->a] : *counter;
    if (!is_number(from) || !is_number(r[in->c]) || r[in->c].scalar.i <= 0 ||
        __builtin_add_overflow(from.scalar.i, starts ? 0 : r[in->c].scalar.i, &from.scalar.i))
        trace_refuse(t, "its inputs decide where a loop starts or how it steps");
    *counter = from;
    spend(t->m, in->steps);
    AlgRef at = register_as(t, from, IR_INT64);
    AlgRef goes_on = alg_binary(t->algebra, IR_OP_LT, at, register_as(t, r[in->b], IR_INT64));
    return path_branch(t, goes_on, starts ? in + 1 : in->target, starts ? in->target : in + 1);
}

static const Instr *note_assertion(SymbolTrace *t, const Instr *in) {
    AlgRef holds = register_as(t, t->m->regs[in->a], IR_BOOL_TYPE);
    holds = alg_binary(t->algebra, IR_OP_OR, holds, alg_not(t->algebra, path_condition(t)));
    if (holds->kind == ALG_CONSTANT)
        return holds->number ? in + 1 : path_abandon(t, "an assertion fails");
    VEC_PUSH(t->arena, t->assertions, holds);
    return in + 1;
}

// What the machine has noticed by itself.
static void heed_doubts(SymbolTrace *t) {
    const Machine *m = t->m;
    if (m->order_matters)
        trace_refuse(t, "the order of its threads may matter");
    if (m->inputs_steered)
        trace_refuse(t, "its inputs steer a launch, an allocation or the synchronisation");
    if (m->result.steered || m->raced || m->result.findings.count)
        trace_refuse(t, "back ends may run it differently");
}

static const Instr *perform(SymbolTrace *t, const Instr *in) {
    Value *r = t->m->regs;
    switch (in->opcode) {
    case OP_ADD ... OP_MUL_I32:
        return has_no_taint(r, in) && in->type.bits >= 32 ? NULL : apply(t, in);
    case OP_APPLY:
    case OP_ADD_F32:
    case OP_MUL_F32: return apply(t, in);
    case OP_CAST: return cast(t, in);
    case OP_REINTERPRET: return has_no_taint(r, in) ? NULL : reinterpret(t, in);
    case OP_GPU_SCALAR: return gpu_scalar(t, in);
    case OP_SELECT:
        r[in->result] =
            is_number(r[in->a])
                ? r[r[in->a].scalar.u ? in->b : in->c]
                : register_choice(t, register_as(t, r[in->a], IR_BOOL_TYPE), r[in->b], r[in->c]);
        return in + 1;
    case OP_ADVANCE:
        if (!is_number(r[in->a]) || !is_number(r[in->b]))
            trace_refuse(t, "its inputs decide where a pointer points");
        return NULL;
    case OP_CHECKED_LOAD: return trace_access(t, TOUCH_READ) ? in + 1 : path_abandon(t, outside);
    case OP_CHECKED_STORE: return trace_access(t, TOUCH_WRITE) ? in + 1 : path_abandon(t, outside);
    case OP_ATOMIC: return trace_access(t, TOUCH_ATOMIC) ? in + 1 : path_abandon(t, outside);
    case OP_JUMP_IF_EQUAL:
    case OP_JUMP_IF_DIFFERENT: return has_no_taint(r, in) ? NULL : jump_if(t, in);
    case OP_LOOP:
    case OP_NEXT: return has_no_taint(r, in) && is_number(r[in->result]) ? NULL : count_on(t, in);
    case OP_REPEAT: return path_repeat(t);
    case OP_ASSERT: return note_assertion(t, in);
    case OP_UNSUPPORTED: return path_abandon(t, arena_strdup(t->arena, in->reason));
    case OP_TICK: return in + 1; // it serves to find races
    case OP_MOVE:
    case OP_JUMP:
    case OP_STORE_COPIES:
    case OP_ALLOC:
    case OP_ENTER:
    case OP_LEAVE:
    case OP_JUMP_UNLESS_LEADER:
    case OP_MAY_RACE:
    case OP_INEXACT:
    case OP_ALIGNED:
    case OP_YIELD ... OP_DOUBTFUL_BARRIER: return NULL;
    case OP_FREE:
    case OP_LAUNCH:
    case OP_PEER ... OP_PAY:
    case OP_GRID_BARRIER ... OP_EXIT:
        if (current_path(t))
            return path_abandon(t, "its inputs steer a launch or the synchronisation");
        t->is_inexact |= in->opcode == OP_PARTNER;
        heed_doubts(t);
        return NULL;
    default: trace_refuse(t, "it has an instruction that is not executed on symbols");
    }
}

// An argument that is fixed came as a symbol too.
static void start(SymbolTrace *t, Machine *m) {
    t->m = m;
    for (Value *value = m->regs; value < m->regs + m->program->register_count; value++) {
        if (register_symbol(*value))
            *value = register_of(register_symbol(*value));
    }
}

static const Instr *step(Machine *m, const Instr *in) {
    SymbolTrace *t = m->request->context;
    if (!t->m)
        start(t, m);
    if (t->m != m)
        halt(m, EXEC_UNSUPPORTED, "a run on symbols is not repeated");
    if (alg_count(t->algebra) > MOST_VALUES)
        halt(m, EXEC_STEP_LIMIT, NULL);
    m->at = in;
    const Instr *next = t->waiting || t->thread ? path_arrive(t, in) : in;
    return next == in ? perform(t, in) : next;
}

static void access_for_machine(Machine *m, bool writes) {
    SymbolTrace *t = m->request->context;
    if (!trace_access(t, writes ? TOUCH_WRITE : TOUCH_READ))
        trace_refuse(t, outside);
}

ExecResult trace_run(SymbolTrace *t, ExecRequest request) {
    static const ExecStandIn stand_in = {step, access_for_machine};
    request.stand_in = &stand_in;
    request.context = t;
    request.skips_replay = true;
    request.step_limit = MOST_STEPS;
    ExecResult result = exec_run(t->arena, &request);
    t->m = NULL;
    t->thread = NULL;
    return result;
}
