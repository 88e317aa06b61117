// Values that travel as bits: packed into words, or through the GPU's own instructions.
#include "analyzer/compare/algebra/algebra.h"
#include "ir/gpu_scalar.h"

enum { MOST_LOOKS = 200 };

// Some bits of a value.
typedef struct {
    AlgRef value; // NULL if they are all zero
    unsigned offset;
} BitSource;

static IrType word(unsigned width) {
    return IR_TYPE(IR_UINT, (uint16_t)width);
}

static uint64_t ones(unsigned count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static uint64_t constant_bits(AlgRef constant, unsigned offset, unsigned width) {
    return ir_scalar_encode(constant->type, constant->constant) >> offset & ones(width);
}

static BitSource source_of(BitSource at, unsigned width, int *looks);

// These return `at` where they can't follow the bits.
static BitSource through_constant(BitSource at, unsigned width) {
    AlgRef value = at.value, inner = value->operands[0], constant = value->operands[1];
    uint64_t by = constant->number, end = at.offset + width, bits = value->type.bits;
    if (value->op == IR_OP_BITWISE_AND) {
        uint64_t mask = constant_bits(constant, at.offset, width);
        return mask == ones(width) ? (BitSource){inner, at.offset} : mask ? at : (BitSource){0};
    }
    if (value->op == IR_OP_SHIFT_LEFT && by < bits && (at.offset >= by || end <= by))
        return end <= by ? (BitSource){0} : (BitSource){inner, at.offset - (unsigned)by};
    if (value->op == IR_OP_SHIFT_RIGHT && by < bits && end + by <= bits)
        return (BitSource){inner, at.offset + (unsigned)by};
    bool is_past_top = value->op == IR_OP_SHIFT_RIGHT && by < bits && at.offset + by >= bits;
    return is_past_top && value->type.code == IR_UINT ? (BitSource){0} : at;
}

static BitSource one_step(BitSource at, unsigned width, int *looks) {
    AlgRef value = at.value, inner = value->count ? value->operands[0] : value;
    if (value->kind == ALG_CONSTANT)
        return constant_bits(value, at.offset, width) ? at : (BitSource){0};
    if (value->kind == ALG_REINTERPRET)
        return (BitSource){inner, at.offset};
    if (!ir_type_is_integer(value->type) || !ir_type_is_integer(inner->type))
        return at;
    if (value->kind == ALG_CAST && at.offset + width <= inner->type.bits)
        return (BitSource){inner, at.offset};
    if (value->kind == ALG_CAST && at.offset >= inner->type.bits && inner->type.code == IR_UINT)
        return (BitSource){0};
    if (value->op == IR_OP_BITWISE_OR) {
        BitSource a = source_of((BitSource){inner, at.offset}, width, looks);
        BitSource b = source_of((BitSource){value->operands[1], at.offset}, width, looks);
        return !a.value ? b : !b.value ? a : at;
    }
    bool has_constant =
        value->kind == ALG_APPLY && value->count == 2 && value->operands[1]->kind == ALG_CONSTANT;
    return has_constant ? through_constant(at, width) : at;
}

static BitSource source_of(BitSource at, unsigned width, int *looks) {
    while (at.value && (*looks)-- > 0) {
        BitSource next = one_step(at, width, looks);
        if (next.value == at.value)
            break;
        at = next;
    }
    return at;
}

// A value that was copied in parts is whole again if each byte is where it was.
static BitSource source_of_bytes(BitSource at, unsigned width) {
    BitSource first = source_of(at, 8, &(int){MOST_LOOKS});
    for (unsigned done = 8; done < width; done += 8) {
        BitSource byte = source_of((BitSource){at.value, at.offset + done}, 8, &(int){MOST_LOOKS});
        if (byte.value != first.value || (byte.value && byte.offset != first.offset + done))
            return at;
    }
    return first;
}

static AlgRef shifted(Algebra *algebra, IrOp op, AlgRef value, unsigned by) {
    return alg_binary(algebra, op, value, alg_constant(algebra, value->type, (IrScalar){.u = by}));
}

AlgRef alg_slice(Algebra *algebra, IrType to, AlgRef value, unsigned offset) {
    BitSource at = source_of((BitSource){value, offset}, to.bits, &(int){MOST_LOOKS});
    if (at.value && at.value->op == IR_OP_BITWISE_OR && to.bits % 8 == 0)
        at = source_of_bytes(at, to.bits);
    if (!at.value)
        return alg_constant(algebra, to, ir_scalar_decode(to, 0));
    if (at.value->type.bits == to.bits)
        return alg_reinterpret(algebra, to, at.value);
    AlgRef bits = alg_reinterpret(algebra, word(at.value->type.bits), at.value);
    bits = shifted(algebra, IR_OP_SHIFT_RIGHT, bits, at.offset);
    return alg_reinterpret(algebra, to, alg_cast(algebra, word(to.bits), bits));
}

AlgRef alg_placed(Algebra *algebra, unsigned width, AlgRef value, unsigned offset) {
    AlgRef bits = alg_reinterpret(algebra, word(value->type.bits), value);
    return shifted(algebra, IR_OP_SHIFT_LEFT, alg_cast(algebra, word(width), bits), offset);
}

static AlgRef real_result(Algebra *algebra, IrGpuOp op, const AlgRef *x) {
    static const uint8_t core[IR_GPU_ORDER] = {
        [IR_GPU_ADD] = IR_OP_ADD,  [IR_GPU_SUB] = IR_OP_SUB,  [IR_GPU_MUL] = IR_OP_MUL,
        [IR_GPU_FMA] = IR_OP_FMA,  [IR_GPU_DIV] = IR_OP_DIV,  [IR_GPU_MIN] = IR_OP_MIN,
        [IR_GPU_MAX] = IR_OP_MAX,  [IR_GPU_ABS] = IR_OP_FABS, [IR_GPU_SQRT] = IR_OP_SQRT,
        [IR_GPU_EX2] = IR_OP_EXP2, [IR_GPU_LG2] = IR_OP_LOG2, [IR_GPU_RSQRT] = IR_OP_RSQRT,
        [IR_GPU_SIN] = IR_OP_SIN,  [IR_GPU_COS] = IR_OP_COS,  [IR_GPU_TANH] = IR_OP_TANH};
    if (op == IR_GPU_CONVERT)
        return x[0];
    if (op == IR_GPU_NEG || op == IR_GPU_RCP) {
        AlgRef unit = alg_constant(algebra, x[0]->type, (IrScalar){.f = op == IR_GPU_NEG ? -1 : 1});
        return alg_binary(algebra, op == IR_GPU_NEG ? IR_OP_MUL : IR_OP_DIV, unit, x[0]);
    }
    return op < IR_GPU_ORDER ? alg_apply(algebra, core[op], x) : NULL;
}

static bool is_wide_float(const IrGpuFormat *format) {
    return ir_type_is_float(format->type) && format->type.bits >= 16;
}

AlgRef alg_gpu_over_reals(Algebra *algebra, uint32_t code, IrType type, const AlgRef operands[3]) {
    IrGpuForm form = ir_gpu_form(code);
    const IrGpuFormat *from = ir_gpu_format(form.from), *to = ir_gpu_format(form.to);
    unsigned width = from->type.bits, halves = form.flags & IR_GPU_TO_PAIR ? 2 : 1;
    bool packs = form.op == IR_GPU_PACK && ir_type_is_integer(from->type) && !form.flags;
    bool only_rounds =
        is_wide_float(from) && is_wide_float(to) &&
        !(form.flags & ~(IR_GPU_FLUSHES | IR_GPU_KEEPS_NAN | IR_GPU_FROM_PAIR | IR_GPU_TO_PAIR));
    if (!packs && !(only_rounds && halves * width <= 64 && halves * to->type.bits <= 64))
        return NULL;
    AlgRef result = alg_constant(algebra, word(64), (IrScalar){0});
    for (unsigned half = 0; half < (packs ? 2 : halves); half++) {
        AlgRef x[3];
        bool is_split = halves == 2 && !(form.flags & IR_GPU_FROM_PAIR);
        for (size_t i = 0; i < 3; i++)
            x[i] = packs      ? alg_slice(algebra, word(width / 2), operands[half], 0)
                   : is_split ? alg_slice(algebra, from->type, operands[!half], 0)
                              : alg_slice(algebra, from->type, operands[i], half * width);
        AlgRef part = packs ? x[0] : real_result(algebra, form.op, x);
        if (!part)
            return NULL;
        part = packs ? part : alg_cast(algebra, to->type, part);
        result = alg_binary(algebra, IR_OP_BITWISE_OR, result,
                            alg_placed(algebra, 64, part, half * part->type.bits));
    }
    return alg_cast(algebra, type, result);
}
