// The inner loop. Each handler does the common case inline and leaves the rest to a cold path.
#include "analyzer/exec/machine/machine.h"
#include "ir/scalar_inline.h"

#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum { STEPS_BETWEEN_LOOKS = 1 << 17 };

// Where a quick address points when only the checked access can tell what is wrong with it.
static const Storage nowhere;

COLD void refuel(Machine *m) {
    const ExecRequest *request = m->request;
    m->result.steps += (uint64_t)(m->granted - m->fuel);
    m->granted = m->fuel = 0;
    uint64_t limit = request->step_limit ? request->step_limit : UINT64_MAX;
    if (m->result.steps > limit)
        halt(m, EXEC_STEP_LIMIT,
             arena_format(m->arena, "it did not end within %llu steps", (unsigned long long)limit));
    uint64_t left = limit - m->result.steps;
    m->granted = m->fuel = left < STEPS_BETWEEN_LOOKS ? (int64_t)left : STEPS_BETWEEN_LOOKS;
    if (request->on_progress && !m->replaying)
        request->on_progress(m->result.steps, request->context);
}

void spend(Machine *m, uint64_t steps) {
    m->fuel -= (int64_t)steps;
    if (RARELY(m->fuel < 0))
        refuel(m);
}

static Machine *at(Machine *m, const Instr *in) {
    m->at = in;
    return m;
}

// Narrower integers wrap by definition. The first overflow in an expression is the one to name.
COLD Taint overflowed(Machine *m, const Instr *in, Taint taint) {
    if (in->type.bits < 32 || taint > TAINT_INPUT)
        return taint;
    return taint | poison(at(m, in), TAINT_OVERFLOW);
}

COLD void run_apply(Machine *m, Value *r, const Instr *in) {
    IrScalar operands[] = {r[in->a].scalar, r[in->b].scalar, r[in->c].scalar}, result;
    Taint taint = taint_merge(taint_merge(r[in->a].taint, r[in->b].taint), r[in->c].taint);
    IrEval status = ir_scalar_apply(in->op, in->type, operands, &result);
    if (r[in->b].taint && in->op >= IR_OP_DIV && in->op <= IR_OP_FLOORMOD &&
        !ir_type_is_float(in->type))
        m->result.steered = true;
    if (status == IR_EVAL_DIVISION_BY_ZERO)
        report_division(at(m, in), r[in->b].taint);
    if (status == IR_EVAL_UNSUPPORTED)
        halt(m, EXEC_UNSUPPORTED,
             arena_format(m->arena, "%s of %s is not modelled", ir_op_info(in->op)->name,
                          ir_type_name(in->type).text));
    if (status == IR_EVAL_WRAPPED && in->op != IR_OP_SHIFT_LEFT)
        taint = overflowed(m, in, taint);
    else if (status == IR_EVAL_UNDEFINED || status == IR_EVAL_DIVISION_BY_ZERO)
        taint |= TAINT_INPUT;
    r[in->result] = (Value){result, {taint}};
}

COLD void run_cast(Machine *m, Value *r, const Instr *in) {
    Value value = r[in->a];
    IrEval status = ir_scalar_cast(in->type, in->other_type, value.scalar, &value.scalar);
    if (status == IR_EVAL_UNSUPPORTED)
        halt(m, EXEC_UNSUPPORTED,
             arena_format(m->arena, "a cast from %s to %s is not modelled",
                          ir_type_name(in->type).text, ir_type_name(in->other_type).text));
    value.taint |= status == IR_EVAL_UNDEFINED;
    r[in->result] = value;
}

COLD void run_reinterpret(Value *r, const Instr *in) {
    uint64_t bits = ir_scalar_encode(in->type, r[in->a].scalar);
    r[in->result] = (Value){ir_scalar_decode(in->other_type, bits), {r[in->a].taint}};
}

COLD void run_advance(Value *r, const Instr *in) {
    const int64_t far = INT64_C(1) << (OFFSET_BITS - 2);
    int64_t by = r[in->b].scalar.i, offset = pointer_offset(r[in->a].scalar);
    offset = by < -far || by > far || offset <= -far || offset >= far ? far : offset + by;
    r[in->result] = (Value){pointer_to(r[in->a].scalar.u >> OFFSET_BITS, offset),
                            {taint_merge(r[in->a].taint, r[in->b].taint)}};
}

HOT void run_ring(Machine *m, Value *r, const Instr *in, IrOp op) {
    Taint taint = taint_merge(r[in->a].taint, r[in->b].taint);
    IrScalar result;
    if (RARELY(ir_scalar_ring(op, in->type, r[in->a].scalar, r[in->b].scalar, &result)))
        taint = overflowed(m, in, taint);
    r[in->result].scalar = result;
    r[in->result].taint = taint;
}

HOT void run_divide(Value *r, const Instr *in) {
    r[in->result].scalar.i = ir_scalar_divide(in->op, r[in->a].scalar.i, r[in->b].scalar.i);
    r[in->result].taint = r[in->a].taint;
}

HOT void run_less(Value *r, const Instr *in) {
    r[in->result].scalar.u = r[in->a].scalar.i < r[in->b].scalar.i;
    r[in->result].taint = taint_merge(r[in->a].taint, r[in->b].taint);
}

HOT void run_f32(Value *r, const Instr *in, IrOp op) {
    const Value *a = &r[in->a], *b = &r[in->b];
    Taint taint = taint_merge(a->taint, b->taint);
    r[in->result].scalar.f = ir_scalar_round32(ir_scalar_real(op, a->scalar.f, b->scalar.f));
    r[in->result].taint = taint;
}

HOT void run_select(Machine *m, Value *r, const Instr *in) {
    const Value *test = &r[in->a], *chosen = &r[test->scalar.u ? in->b : in->c];
    const Value *other = &r[test->scalar.u ? in->c : in->b];
    if (RARELY(test->taint && (other->taint | chosen->taint) > TAINT_INPUT))
        m->result.steered |= test->taint & TAINT_INPUT;
    r[in->result].taint = taint_merge(test->taint, chosen->taint);
    r[in->result].scalar = chosen->scalar;
}

HOT void run_base(Machine *m, Value *r, const Instr *in) {
    const Storage *storage = storage_at(m, r[in->a].scalar);
    int64_t offset = pointer_offset(r[in->a].scalar);
    unsigned size = ir_type_storage_bits(in->type) / 8;
    if (RARELY(!storage || r[in->a].taint || r[in->b].taint || (offset & (size - 1)) ||
               !ir_type_equal(storage->type, in->other_type)))
        storage = &nowhere;
    r[in->result].scalar.u = (uint64_t)(offset >> __builtin_ctz(size)) + r[in->b].scalar.u;
    r[in->result].storage = storage;
}

HOT uint64_t position_of(const Value *r, const Instr *in) {
    return r[in->a].scalar.u + r[in->b].scalar.u * r[in->d].scalar.u;
}

HOT void run_index(Value *r, const Instr *in) {
    int64_t index = r[in->b].scalar.i;
    bool plain = !(r[in->b].taint | r[in->c].taint | r[in->d].taint) && index >= 0 &&
                 index < r[in->c].scalar.i;
    r[in->result].scalar.u = position_of(r, in);
    r[in->result].storage = plain ? r[in->a].storage : &nowhere;
}

HOT bool is_quick(const Value *r, const Instr *in, uint64_t position) {
    return !r[in->b].taint && r[in->b].scalar.u < r[in->c].scalar.u &&
           position < r[in->a].storage->quick_count;
}

HOT void run_load(Machine *m, Value *r, const Instr *in, bool f32) {
    const Storage *storage = r[in->a].storage;
    uint64_t position = position_of(r, in);
    Taint taint = TAINT_INPUT;
    if (RARELY(!is_quick(r, in, position) ||
               (storage->marks &&
                (taint = storage->marks[position] ^ storage->generation) > MARK_TAINT))) {
        run_access(at(m, in), TOUCH_READ);
        return;
    }
    if (f32) {
        uint32_t bits;
        memcpy(&bits, storage->data + position * sizeof bits, sizeof bits);
        r[in->result].scalar = ir_scalar_decode32(bits);
    } else {
        unsigned width = ir_type_storage_bits(in->type);
        r[in->result].scalar =
            ir_scalar_decode(in->type, read_bits(storage->data, position * width, width));
    }
    r[in->result].taint = taint;
}

HOT void run_store(Machine *m, Value *r, const Instr *in, bool f32) {
    const Storage *storage = r[in->a].storage;
    uint64_t position = position_of(r, in);
    const Value *value = &r[in->result];
    if (RARELY(!is_quick(r, in, position) || value->taint > TAINT_INPUT)) {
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
        memset(written + position * size, 1, size);
}

HOT const Instr *run_branch(Machine *m, const Value *r, const Instr *in, bool if_equal) {
    if (RARELY(r[in->a].taint | r[in->b].taint))
        observe(at(m, in), taint_merge(r[in->a].taint, r[in->b].taint), USE_BRANCH);
    return (r[in->a].scalar.u == r[in->b].scalar.u) == if_equal ? in->target : in + 1;
}

HOT const Instr *run_loop(Machine *m, Value *r, const Instr *in) {
    Taint taint = taint_merge(r[in->b].taint, r[in->c].taint);
    r[in->result] = (Value){r[in->a].scalar};
    if (RARELY(taint) && !observe(at(m, in), taint, USE_EXTENT))
        return in->target;
    if (RARELY(r[in->c].scalar.i <= 0))
        halt(m, EXEC_UNSUPPORTED, "a loop's step is not positive");
    return r[in->a].scalar.i < r[in->b].scalar.i ? in + 1 : in->target;
}

HOT const Instr *run_repeat(Machine *m, const Instr *in) {
    m->fuel -= in->steps;
    if (RARELY(m->fuel < 0))
        refuel(m);
    return in->target;
}

HOT const Instr *run_next(Machine *m, Value *r, const Instr *in) {
    const Instr *top = run_repeat(m, in);
    int64_t next;
    if (__builtin_add_overflow(r[in->result].scalar.i, r[in->c].scalar.i, &next) ||
        next >= r[in->b].scalar.i)
        return in + 1;
    r[in->result].scalar.i = next;
    return top;
}

COLD void run_assert(Machine *m, Value condition) {
    if ((!condition.taint || observe(m, condition.taint, USE_BRANCH)) && !condition.scalar.u)
        report_assertion(m);
}

COLD void run_enter(Machine *m, Value *r, const Instr *in) {
    pass_time(m, NULL);
    r[in->result] = (Value){.scalar.u = m->time};
    // Threads that take turns within one parallel loop overwrite each other's records.
    if (m->launch && in->context->region->kind == REGION_PARALLEL)
        m->result.races_inconclusive = true;
}

COLD const Instr *run_uncommon(Machine *m, Value *r, const Instr *in) {
    m->at = in;
    switch (in->opcode) {
    case OP_CHECKED_LOAD: run_access(m, TOUCH_READ); break;
    case OP_CHECKED_STORE: run_access(m, TOUCH_WRITE); break;
    case OP_ATOMIC: run_atomic(m); break;
    case OP_ALLOC: run_alloc(m); break;
    case OP_FREE: run_free(m); break;
    case OP_ASSERT: run_assert(m, r[in->a]); break;
    case OP_ENTER: run_enter(m, r, in); break;
    case OP_LEAVE: leave_region(m); break;
    case OP_MATRIX: run_matrix(m); break;
    case OP_COPY: run_copy(m); break;
    case OP_INEXACT: m->result.steered = true; break;
    case OP_LAUNCH: run_launch(m); return in->target;
    default: halt(m, EXEC_UNSUPPORTED, arena_strdup(m->arena, in->reason));
    }
    return in + 1;
}

const Instr *interpret(Machine *m, Value *regs, const Instr *from) {
    Value *r = m->regs = regs;
    for (const Instr *in = from;;) {
        switch (in->opcode) {
        case OP_MOVE: r[in->result] = r[in->a]; break;
        case OP_APPLY: run_apply(m, r, in); break;
        case OP_ADD: run_ring(m, r, in, IR_OP_ADD); break;
        case OP_SUB: run_ring(m, r, in, IR_OP_SUB); break;
        case OP_MUL: run_ring(m, r, in, IR_OP_MUL); break;
        case OP_DIVIDE: run_divide(r, in); break;
        case OP_LESS: run_less(r, in); break;
        case OP_ADD_F32: run_f32(r, in, IR_OP_ADD); break;
        case OP_MUL_F32: run_f32(r, in, IR_OP_MUL); break;
        case OP_CAST: run_cast(m, r, in); break;
        case OP_REINTERPRET: run_reinterpret(r, in); break;
        case OP_SELECT: run_select(m, r, in); break;
        case OP_ADVANCE: run_advance(r, in); break;
        case OP_BASE: run_base(m, r, in); break;
        case OP_INDEX: run_index(r, in); break;
        case OP_LOAD: run_load(m, r, in, false); break;
        case OP_LOAD_F32: run_load(m, r, in, true); break;
        case OP_STORE: run_store(m, r, in, false); break;
        case OP_STORE_F32: run_store(m, r, in, true); break;
        case OP_TICK: r[in->result].scalar.u++; break;
        case OP_JUMP: in = in->target; continue;
        case OP_JUMP_IF_EQUAL: in = run_branch(m, r, in, true); continue;
        case OP_JUMP_IF_DIFFERENT: in = run_branch(m, r, in, false); continue;
        case OP_LOOP: in = run_loop(m, r, in); continue;
        case OP_NEXT: in = run_next(m, r, in); continue;
        case OP_REPEAT: in = run_repeat(m, in); continue;
        default:
            if (in->opcode >= OP_YIELD)
                return in;
            in = run_uncommon(m, r, in);
            continue;
        }
        in++;
    }
}
