// The inner loop. Each handler does the common case inline and leaves the rest to a cold path.
#include "analyzer/exec/machine/machine.h"
#include "ir/gpu_scalar.h"
#include "ir/scalar_inline.h"

#define COLD static __attribute__((noinline))

// The register that a field of the instruction `in` names, in the file `r`.
#define REG(field) (*(Value *)((char *)r + in->bytes.field))

// Where a quick address points when only the checked access can tell what is wrong with it.
static const Memory nowhere;

static Machine *at(Machine *m, const Instr *in) {
    m->at = in;
    return m;
}

// Narrow integers wrap by definition, but C computes them as int, so the result is arbitrary.
COLD Taint wrapped(const Instr *in, Taint taint) {
    return !taint && ir_may_promote(in->context->function, in->type) ? TAINT_INPUT : taint;
}

// The first overflow in an expression is the one to name.
COLD Taint overflowed(Machine *m, const Instr *in, Taint taint) {
    if (m->request->jitter && in->type.code == IR_INT && in->type.bits >= 32)
        taint |= TAINT_UNDEFINED;
    if (in->type.bits < 32 || is_poison(taint))
        return wrapped(in, taint);
    return taint | poison(at(m, in), TAINT_OVERFLOW);
}

Value after_rounding(const Machine *m, IrType type, Value value) {
    if (ir_type_equal(type, m->request->doubted_type))
        value.taint |= TAINT_UNDEFINED;
    return value;
}

// Whether an operation's result is other than it would be in float64.
static bool was_rounded(const Instr *in, const IrScalar *operands, IrScalar result) {
    IrScalar wide;
    ir_scalar_apply(in->op, IR_FLOAT64, operands, &wide);
    return wide.u != result.u;
}

// Another back end might take another path, so no result is certain.
static Value on_back_end(Machine *m, const Instr *in, const IrScalar *operands, Value llvm) {
    m->met_nan = true;
    IrScalar own = ir_scalar_with_nan(in->nan_rules, in->op, operands[0], operands[1]);
    return (Value){own, {llvm.taint | (own.u == llvm.scalar.u ? TAINT_INPUT : TAINT_UNDEFINED)}};
}

// The run goes on, and proves nothing.
static bool may_trap_by_minus_one(const Instr *in, Value dividend, Value divisor) {
    return in->op >= IR_OP_DIV && in->op <= IR_OP_FLOORMOD && in->type.code == IR_INT &&
           divisor.scalar.i == -1 &&
           (dividend.taint ||
            dividend.scalar.i == ir_scalar_wrap(in->type, UINT64_C(1) << (in->type.bits - 1)).i);
}

COLD void run_apply(Machine *m, Value *r, const Instr *in) {
    IrScalar operands[] = {REG(a).scalar, REG(b).scalar, REG(c).scalar}, result;
    Taint taint = taint_merge(taint_merge(REG(a).taint, REG(b).taint), REG(c).taint);
    if (m->request->jitter) {
        operands[0] = jitter_operand(m, in->op, in->type, REG(a));
        operands[1] = jitter_operand(m, in->op, in->type, REG(b));
    }
    IrEval status = ir_scalar_apply(in->op, in->type, operands, &result);
    if (REG(b).taint && in->op >= IR_OP_DIV && in->op <= IR_OP_FLOORMOD &&
        !ir_type_is_float(in->type))
        note_steering(m, REG(b).taint);
    m->result.steered |= may_trap_by_minus_one(in, REG(a), REG(b));
    if (status == IR_EVAL_DIVISION_BY_ZERO)
        report_division(at(m, in), REG(b).taint);
    if (status == IR_EVAL_UNSUPPORTED)
        halt(m, EXEC_UNSUPPORTED,
             arena_format(m->arena, "%s of %s is not modelled", ir_op_info(in->op)->name,
                          ir_type_name(in->type).text));
    if (status == IR_EVAL_WRAPPED && in->op != IR_OP_SHIFT_LEFT)
        taint = overflowed(m, in, taint);
    else if (status == IR_EVAL_WRAPPED ||
             may_promote_complement(in->context->function, in->op, in->type))
        taint = wrapped(in, taint);
    else if (status == IR_EVAL_UNDEFINED || status == IR_EVAL_DIVISION_BY_ZERO)
        taint |= TAINT_UNDEFINED;
    Value value = {result, {taint}};
    if (status == IR_EVAL_BACK_END)
        value = on_back_end(m, in, operands, value);
    else if (m->request->doubted_type.code && was_rounded(in, operands, result))
        value = after_rounding(m, in->type, value);
    REG(result) = m->request->jitter ? jitter_result(m, in->op, in->type, operands, value) : value;
}

COLD void run_cast(Machine *m, Value *r, const Instr *in) {
    Value value = REG(a);
    IrEval status = ir_scalar_cast(in->type, in->other_type, value.scalar, &value.scalar);
    if (status == IR_EVAL_UNSUPPORTED)
        halt(m, EXEC_UNSUPPORTED,
             arena_format(m->arena, "a cast from %s to %s is not modelled",
                          ir_type_name(in->type).text, ir_type_name(in->other_type).text));
    if (status == IR_EVAL_UNDEFINED)
        value.taint |= TAINT_UNDEFINED;
    // Back ends round differently, so what floats make of a counter is arbitrary.
    if (m->request->track_inputs && !value.taint &&
        ir_type_is_float(in->type) != ir_type_is_float(in->other_type))
        value.taint = TAINT_INPUT;
    if (m->request->doubted_type.code) {
        IrScalar wide;
        ir_scalar_cast(in->type, IR_FLOAT64, REG(a).scalar, &wide);
        value = wide.u == value.scalar.u ? value : after_rounding(m, in->other_type, value);
    }
    if (m->request->jitter)
        value = jitter_cast(m, in->type, in->other_type, REG(a).scalar, value);
    REG(result) = value;
}

COLD void run_reinterpret(Value *r, const Instr *in) {
    uint64_t bits = ir_scalar_encode(in->type, REG(a).scalar);
    REG(result) = (Value){ir_scalar_decode(in->other_type, bits), {REG(a).taint}};
}

COLD void run_gpu_scalar(Machine *m, Value *r, const Instr *in) {
    IrScalar operands[] = {REG(a).scalar, REG(b).scalar, REG(c).scalar}, result;
    Taint taint = taint_merge(taint_merge(REG(a).taint, REG(b).taint), REG(c).taint);
    IrGpuForm form = ir_gpu_form((uint32_t)REG(d).scalar.u);
    IrEval status = ir_gpu_apply(form, in->type, operands, &result);
    if (status == IR_EVAL_UNSUPPORTED)
        halt(m, EXEC_UNSUPPORTED, arena_strdup(m->arena, in->reason));
    // Taints don't tell the parts of a register apart, and only the written one may be used.
    if (ir_gpu_packs(form) && (REG(a).taint ^ REG(b).taint) & TAINT_UNWRITTEN) {
        taint = TAINT_UNDEFINED;
        m->result.steered = true;
    }
    // The hardware's approximation may be another.
    if (m->request->track_inputs && !taint && form.rounding == IR_GPU_APPROXIMATE)
        taint = TAINT_INPUT;
    if (m->request->jitter && form.op < IR_GPU_ORDER &&
        (ir_type_is_float(ir_gpu_format(form.from)->type) ||
         ir_type_is_float(ir_gpu_format(form.to)->type)))
        taint |= TAINT_UNDEFINED;
    REG(result) = (Value){result, {status == IR_EVAL_OK ? taint : taint | TAINT_UNDEFINED}};
}

COLD void run_advance(Value *r, const Instr *in) {
    const int64_t far = INT64_C(1) << (OFFSET_BITS - 2);
    int64_t by = REG(b).scalar.i, offset = pointer_offset(REG(a).scalar);
    offset = by < -far || by > far || offset <= -far || offset >= far ? far : offset + by;
    REG(result) = (Value){pointer_to(REG(a).scalar.u >> OFFSET_BITS, offset),
                          {taint_merge(REG(a).taint, REG(b).taint)}};
}

// In two halves, as they were stored: one wide load would have to wait for both stores.
HOT void run_move(Value *r, const Instr *in) {
    REG(result).scalar = REG(a).scalar;
    REG(result).taint = *(volatile Taint *)&REG(a).taint;
}

HOT void run_ring(Machine *m, Value *r, const Instr *in, IrOp op, IrType type) {
    Taint taint = taint_merge(REG(a).taint, REG(b).taint);
    IrScalar result;
    if (RARELY(ir_scalar_ring(op, type, REG(a).scalar, REG(b).scalar, &result)))
        taint = overflowed(m, in, taint);
    REG(result).scalar = result;
    REG(result).taint = taint;
}

HOT void run_divide(Value *r, const Instr *in) {
    IrScalar a = REG(a).scalar, b = REG(b).scalar;
    if (a.i < 0 || b.u & (b.u - 1))
        REG(result).scalar.i = ir_scalar_divide(in->op, a.i, b.i);
    else if (in->op == IR_OP_DIV || in->op == IR_OP_FLOORDIV)
        REG(result).scalar.u = a.u >> __builtin_ctzll(b.u);
    else
        REG(result).scalar.u = a.u & (b.u - 1);
    REG(result).taint = REG(a).taint;
}

HOT void run_less(Value *r, const Instr *in) {
    REG(result).scalar.u = REG(a).scalar.i < REG(b).scalar.i;
    REG(result).taint = taint_merge(REG(a).taint, REG(b).taint);
}

HOT void run_f32(Value *r, const Instr *in, IrOp op) {
    const Value *a = &REG(a), *b = &REG(b);
    Taint taint = taint_merge(a->taint, b->taint);
    REG(result).scalar.f = ir_scalar_round32(ir_scalar_real(op, a->scalar.f, b->scalar.f));
    REG(result).taint = taint;
}

HOT void run_select(Machine *m, Value *r, const Instr *in) {
    const Value *test = &REG(a), *chosen = &r[test->scalar.u ? in->b : in->c];
    const Value *other = &r[test->scalar.u ? in->c : in->b];
    if (RARELY(test->taint && is_poison(other->taint | chosen->taint)))
        note_steering(m, test->taint & TAINT_INPUT ? test->taint : 0);
    REG(result).taint = taint_merge(test->taint, chosen->taint);
    REG(result).scalar = chosen->scalar;
}

HOT void run_base(Machine *m, Value *r, const Instr *in) {
    const Memory *storage = storage_at(m, REG(a).scalar);
    int64_t offset = pointer_offset(REG(a).scalar);
    unsigned size = ir_type_storage_bits(in->type) / 8;
    if (RARELY(!storage || (REG(a).taint | REG(b).taint) > m->harmless || (offset & (size - 1)) ||
               !ir_type_equal(storage->type, in->other_type)))
        storage = &nowhere;
    REG(result).scalar.u = (uint64_t)(offset >> __builtin_ctz(size)) + REG(b).scalar.u;
    REG(result).storage = storage;
}

HOT uint64_t position_of(Value *r, const Instr *in) {
    return REG(a).scalar.u + REG(b).scalar.u * REG(d).scalar.u;
}

HOT void run_index(const Machine *m, Value *r, const Instr *in) {
    int64_t index = REG(b).scalar.i;
    bool plain = (REG(b).taint | REG(c).taint | REG(d).taint) <= m->harmless && index >= 0 &&
                 index < REG(c).scalar.i;
    REG(result).scalar.u = position_of(r, in);
    REG(result).storage = plain ? REG(a).storage : &nowhere;
}

HOT bool is_quick(const Machine *m, Value *r, const Instr *in, uint64_t position) {
    return REG(b).taint <= m->harmless && REG(b).scalar.u < REG(c).scalar.u &&
           position < REG(a).storage->quick_count;
}

// False if the region keeps records, which the checked access makes. `stored` is optional.
COLD bool stamp_quickly(Machine *m, const Instr *in, const Memory *storage, uint64_t position,
                        const Value *stored) {
    if (!m->stamps_since)
        return false;
    unsigned width = 1U << storage->shift;
    bool changes =
        stored && (read_bits(storage->data, position * width, width) !=
                       ir_scalar_encode(in->type, stored->scalar) ||
                   (storage->marks && is_poison(storage->marks[position] ^ storage->generation)));
    stamp_access(at(m, in), storage, position, 1, stored ? TOUCH_WRITE : TOUCH_READ, changes);
    return true;
}

HOT void run_load(Machine *m, Value *r, const Instr *in, bool f32) {
    const Memory *storage = REG(a).storage;
    uint64_t position = position_of(r, in);
    Taint taint = TAINT_INPUT;
    if (RARELY(!is_quick(m, r, in, position) ||
               (storage->marks &&
                (taint = storage->marks[position] ^ storage->generation) > MARK_TAINT) ||
               (in->is_watched && !stamp_quickly(m, in, storage, position, NULL)))) {
        run_access(at(m, in), TOUCH_READ);
        return;
    }
    if (f32) {
        uint32_t bits;
        memcpy(&bits, storage->data + position * sizeof bits, sizeof bits);
        REG(result).scalar = ir_scalar_decode32(bits);
    } else {
        unsigned width = ir_type_storage_bits(in->type);
        REG(result).scalar =
            ir_scalar_decode(in->type, read_bits(storage->data, position * width, width));
    }
    REG(result).taint = taint;
}

HOT void run_store(Machine *m, Value *r, const Instr *in, bool f32) {
    const Memory *storage = REG(a).storage;
    uint64_t position = position_of(r, in);
    const Value *value = &REG(result);
    if (RARELY(!is_quick(m, r, in, position) || value->taint > TAINT_INPUT ||
               (in->is_watched && !stamp_quickly(m, in, storage, position, value)))) {
        run_access(at(m, in), TOUCH_WRITE);
        return;
    }
    unsigned size = f32 ? sizeof(float) : ir_type_storage_bits(in->type) / 8;
    uint8_t *data = storage->data, *written = storage->written;
    if (storage->marks)
        storage->marks[position] = storage->generation | value->taint;
    if (f32)
        memcpy(data + position * size, &(uint32_t){ir_scalar_encode32(value->scalar)}, size);
    else
        write_bits(data, position * size * 8, size * 8, ir_scalar_encode(in->type, value->scalar));
    if (written)
        memset(written + position * size, EXEC_WRITTEN, size);
}

// False if anything is unusual. Otherwise the cell's taint is added to `taint`.
HOT bool peek_f32(const Machine *m, Value *r, const Instr *in, float *value, Taint *taint) {
    const Memory *storage = REG(a).storage;
    uint64_t position = position_of(r, in);
    if (RARELY(!is_quick(m, r, in, position)))
        return false;
    *taint |= storage->marks ? storage->marks[position] ^ storage->generation : TAINT_INPUT;
    memcpy(value, storage->data + position * sizeof *value, sizeof *value);
    return true;
}

HOT bool accumulate(const Machine *m, Value *r, const Instr *in, double addend, Taint taint) {
    const Memory *storage = REG(a).storage;
    uint64_t position = position_of(r, in);
    float total;
    if (RARELY(!peek_f32(m, r, in, &total, &taint) || taint > TAINT_INPUT))
        return false;
    uint8_t *data = storage->data, *written = storage->written;
    if (storage->marks)
        storage->marks[position] |= taint;
    total = (float)ir_scalar_round32(ir_scalar_real(IR_OP_ADD, total, addend));
    memcpy(data + position * sizeof total, &total, sizeof total);
    if (written)
        memset(written + position * sizeof total, EXEC_WRITTEN, sizeof total);
    return true;
}

HOT const Instr *run_accumulate(const Machine *m, Value *r, const Instr *in) {
    return accumulate(m, r, in, REG(result).scalar.f, REG(result).taint) ? in->target : in + 1;
}

HOT const Instr *run_dot(const Machine *m, Value *r, const Instr *in) {
    float left, right;
    Taint taint = 0;
    bool done =
        peek_f32(m, r, in + 1, &left, &taint) && peek_f32(m, r, in + 2, &right, &taint) &&
        accumulate(m, r, in, ir_scalar_round32(ir_scalar_real(IR_OP_MUL, left, right)), taint);
    return RARELY(!done) ? in + 3 : in->target;
}

// NULL unless so many float32 from the pointer on have been stored. Adds their taint.
static const uint8_t *stored_line(const Machine *m, Value pointer, uint64_t count, Taint *taint) {
    const Memory *storage = storage_at(m, pointer.scalar);
    uint64_t first = (uint64_t)pointer_offset(pointer.scalar) / sizeof(float);
    if (pointer.taint || !storage || !storage->marks || first > storage->quick_count ||
        count > storage->quick_count - first)
        return NULL;
    for (uint64_t i = first; i < first + count; i++)
        *taint = taint_merge(*taint, storage->marks[i] ^ storage->generation);
    return *taint <= MARK_TAINT ? storage->data + first * sizeof(float) : NULL;
}

HOT double float_at(const uint8_t *line, uint64_t i) {
    uint32_t bits;
    memcpy(&bits, line + i * sizeof bits, sizeof bits);
    return ir_scalar_decode32(bits).f;
}

COLD const Instr *run_sum_of_products(Machine *m, Value *r, const Instr *in) {
    uint64_t count = REG(c).scalar.u;
    Taint taint = 0;
    const uint8_t *left = stored_line(m, REG(a), count, &taint);
    const uint8_t *right = left ? stored_line(m, REG(b), count, &taint) : NULL;
    Value total = REG(result) = REG(d);
    if (!right)
        return in + 1;
    double sum = total.scalar.f;
    for (uint64_t i = 0; i < count; i++) {
        double product = ir_scalar_real(IR_OP_MUL, float_at(left, i), float_at(right, i));
        sum = ir_scalar_round32(ir_scalar_real(IR_OP_ADD, sum, ir_scalar_round32(product)));
    }
    REG(result) = (Value){{.f = sum}, {taint_merge(total.taint, taint)}};
    // A search pays what the loop would cost, since it would spend the savings on dearer steps.
    m->fuel -= (int64_t)(m->request->expects_no_fault ? count / 8 : count * 2);
    return in->target;
}

HOT const Instr *run_branch(Machine *m, Value *r, const Instr *in, bool if_equal) {
    if (RARELY(REG(a).taint | REG(b).taint))
        observe(at(m, in), taint_merge(REG(a).taint, REG(b).taint), USE_BRANCH);
    return (REG(a).scalar.u == REG(b).scalar.u) == if_equal ? in->target : in + 1;
}

HOT const Instr *run_loop(Machine *m, Value *r, const Instr *in) {
    Taint taint = taint_merge(REG(b).taint, REG(c).taint);
    REG(result) = (Value){REG(a).scalar};
    if (RARELY(taint) && !observe(at(m, in), taint, USE_EXTENT))
        return in->target;
    if (RARELY(REG(c).scalar.i <= 0))
        halt(m, EXEC_UNSUPPORTED, "a loop's step is not positive");
    return REG(a).scalar.i < REG(b).scalar.i ? in + 1 : in->target;
}

HOT const Instr *go_back(Machine *m, const Instr *in) {
    m->fuel -= in->steps;
    if (RARELY(m->fuel < 0))
        refuel(m);
    return in->target;
}

HOT const Instr *run_repeat(Machine *m, Value *r, const Instr *in) {
    if (REG(a).scalar.u >= UNWATCHED_ROUNDS)
        watch_while(m, in);
    return go_back(m, in);
}

HOT const Instr *run_next(Machine *m, Value *r, const Instr *in) {
    const Instr *top = go_back(m, in);
    int64_t next;
    if (__builtin_add_overflow(REG(result).scalar.i, REG(c).scalar.i, &next) ||
        next >= REG(b).scalar.i)
        return in + 1;
    REG(result).scalar.i = next;
    return top;
}

// What is assumed of an undefined value, as of padding, holds for some choice of it.
COLD void run_assert(Machine *m, Value condition) {
    if (condition.taint == TAINT_UNDEFINED)
        m->result.steered = true;
    else if ((!condition.taint || observe(m, condition.taint, USE_BRANCH)) && !condition.scalar.u)
        report_assertion(m);
}

// The other threads of the warp might race with what it does for them.
static bool leads_warp(Machine *m) {
    m->result.races_inconclusive |= m->launch->warp > 1;
    return m->launch->thread % m->launch->warp == 0;
}

COLD const Instr *run_uncommon(Machine *m, Value *r, const Instr *in) {
    m->at = in;
    switch (in->opcode) {
    case OP_CHECKED_LOAD: run_access(m, TOUCH_READ); break;
    case OP_CHECKED_STORE: run_access(m, TOUCH_WRITE); break;
    case OP_STORE_COPIES: run_store_copies(m); break;
    case OP_ATOMIC: run_atomic(m); break;
    case OP_ALLOC: run_alloc(m, 0); break;
    case OP_FREE: run_free(m); break;
    case OP_ASSERT: run_assert(m, REG(a)); break;
    case OP_ENTER: enter_region(m); break;
    case OP_LEAVE: leave_region(m); break;
    case OP_JUMP_UNLESS_LEADER: return leads_warp(m) ? in + 1 : in->target;
    case OP_MAY_RACE: m->result.races_inconclusive = true; break;
    case OP_INEXACT: m->result.steered = true; break;
    case OP_ALIGNED: run_aligned(m); break;
    case OP_PEER ... OP_PAY: run_in_team(m); break;
    case OP_PLANNED_LOOP:
        if (run_loop(m, r, in) != in->target)
            run_planned_loop(m, in);
        return in->target;
    case OP_LAUNCH: run_launch(m); return in->target;
    default: halt(m, EXEC_UNSUPPORTED, arena_strdup(m->arena, in->reason));
    }
    return in + 1;
}

// X(opcode, an expression that runs it and gives the next instruction)
// clang-format off
#define PURE_HANDLERS(X) \
    X(MOVE, (run_move(r, in), in + 1)) \
    X(APPLY, (run_apply(m, r, in), in + 1)) \
    X(ADD, (run_ring(m, r, in, IR_OP_ADD, in->type), in + 1)) \
    X(SUB, (run_ring(m, r, in, IR_OP_SUB, in->type), in + 1)) \
    X(MUL, (run_ring(m, r, in, IR_OP_MUL, in->type), in + 1)) \
    X(DIVIDE, (run_divide(r, in), in + 1)) \
    X(LESS, (run_less(r, in), in + 1)) \
    X(ADD_I32, (run_ring(m, r, in, IR_OP_ADD, IR_INT32), in + 1)) \
    X(MUL_I32, (run_ring(m, r, in, IR_OP_MUL, IR_INT32), in + 1)) \
    X(ADD_F32, (run_f32(r, in, IR_OP_ADD), in + 1)) \
    X(MUL_F32, (run_f32(r, in, IR_OP_MUL), in + 1)) \
    X(CAST, (run_cast(m, r, in), in + 1)) \
    X(REINTERPRET, (run_reinterpret(r, in), in + 1)) \
    X(GPU_SCALAR, (run_gpu_scalar(m, r, in), in + 1)) \
    X(SELECT, (run_select(m, r, in), in + 1)) \
    X(ADVANCE, (run_advance(r, in), in + 1))
#define HANDLERS(X) \
    PURE_HANDLERS(X) \
    X(BASE, (run_base(m, r, in), in + 1)) \
    X(INDEX, (run_index(m, r, in), in + 1)) \
    X(LOAD, (run_load(m, r, in, false), in + 1)) \
    X(LOAD_F32, (run_load(m, r, in, true), in + 1)) \
    X(STORE, (run_store(m, r, in, false), in + 1)) \
    X(STORE_F32, (run_store(m, r, in, true), in + 1)) \
    X(TICK, (REG(result).scalar.u++, in + 1)) \
    X(ACCUMULATE_F32, run_accumulate(m, r, in)) \
    X(DOT_F32, run_dot(m, r, in)) \
    X(SUM_OF_PRODUCTS, run_sum_of_products(m, r, in)) \
    X(JUMP, in->target) \
    X(JUMP_IF_EQUAL, run_branch(m, r, in, true)) \
    X(JUMP_IF_DIFFERENT, run_branch(m, r, in, false)) \
    X(LOOP, run_loop(m, r, in)) \
    X(NEXT, run_next(m, r, in)) \
    X(REPEAT, run_repeat(m, r, in))
// clang-format on

void run_pure(Machine *m, const Instr *in) {
    Value *r = m->regs;
    switch (in->opcode) {
#define X(name, next)                                                                              \
    case OP_##name: (void)(next); break;
        PURE_HANDLERS(X)
#undef X
    default: break;
    }
}

// Each handler ends in its own indirect jump, which the processor predicts better than one switch.
const Instr *interpret(Machine *m, Value *regs, const Instr *from) {
    static const void *const handlers[] = {[OP_CHECKED_LOAD... OP_EXIT] = &&uncommon,
#define X(name, next) [OP_##name] = &&on_##name,
                                           HANDLERS(X)
#undef X
    };
    static const void *const detours[] = {[0 ... OP_EXIT] = &&stand_in};
    const void *const *table = m->request->stand_in ? detours : handlers;
    Value *r = m->regs = regs;
    const Instr *in = from;
    goto *table[in->opcode];
#define X(name, next)                                                                              \
    on_##name : in = (next);                                                                       \
    goto *table[in->opcode];
    HANDLERS(X)
#undef X
stand_in:
    for (const Instr *next; (next = m->request->stand_in->step(m, in));)
        in = next;
    goto *handlers[in->opcode];
uncommon:
    if (in->opcode >= OP_YIELD)
        return in;
    in = run_uncommon(m, r, in);
    goto *table[in->opcode];
}
