// Evaluates values at a few points, to suggest which of them may be equal. It proves nothing.
#include "analyzer/compare/algebra/forms.h"
#include "analyzer/exec/arguments/random.h"
#include "analyzer/exec/program.h"
#include "ir/scalar_inline.h"

enum { POINTS = 6, IGNORED_BITS = 32 };

// Floats are computed as float64.
typedef struct {
    IrScalar at[POINTS];
    uint64_t atoms; // a bit for each, by its id
} ValueSample;

static IrType computed_as(IrType type) {
    return ir_type_is_float(type) ? IR_FLOAT64 : type;
}

static uint64_t mixed(uint64_t hash, IrType type, IrScalar value) {
    if (ir_type_is_float(type))
        value.u =
            value.f == 0 ? 0 : (value.u + (UINT64_C(1) << (IGNORED_BITS - 1))) >> IGNORED_BITS;
    hash ^= value.u;
    return next_random(&hash);
}

// Small numbers at some points, and large ones at the others.
static IrScalar drawn(IrType type, uint64_t seed, size_t point) {
    seed = seed * POINTS + point;
    if (ir_type_is_float(type))
        return (IrScalar){.f = (next_fraction(&seed) * 2 - 1) * (point % 2 ? 1 : 10)};
    uint64_t bits = next_random(&seed), range = point % 3 ? 24 : 1200;
    return ir_scalar_wrap(type, point < 2 ? bits : bits % range - range / 4);
}

static IrScalar evaluated(AlgRef value, const IrScalar *x) {
    IrType from = value->operands[0]->type;
    IrScalar result;
    if (value->kind == ALG_SELECT)
        return x[x[0].u ? 1 : 2];
    if (value->kind == ALG_REINTERPRET)
        return ir_scalar_decode(value->type, ir_scalar_encode(from, x[0]));
    if (value->kind == ALG_CAST)
        ir_scalar_cast(from, computed_as(value->type), x[0], &result);
    else
        ir_scalar_apply(value->op, computed_as(from), x, &result);
    return result;
}

static const ValueSample *sample_of(Algebra *algebra, AlgRef value) {
    ValueSample *sample = ARENA_NEW(algebra->arena, ValueSample);
    bool is_opaque = value->kind == ALG_ATOM || value->kind == ALG_GPU;
    IrScalar x[POINTS][3] = {0};
    uint64_t seeds[POINTS] = {0};
    for (size_t i = 0; i < value->count; i++) {
        const ValueSample *operand = map_get(&algebra->samples, value->operands[i]);
        sample->atoms |= operand->atoms;
        for (size_t point = 0; point < POINTS; point++) {
            x[point][i % 3] = operand->at[point];
            if (is_opaque)
                seeds[point] = mixed(seeds[point], value->operands[i]->type, operand->at[point]);
        }
    }
    if (is_opaque && !value->count)
        sample->atoms = UINT64_C(1) << value->id % 64;
    for (size_t point = 0; point < POINTS; point++) {
        uint64_t seed = value->count ? seeds[point] + value->number : value->id;
        sample->at[point] = is_opaque      ? drawn(value->type, seed, point)
                            : value->count ? evaluated(value, x[point])
                                           : value->constant;
    }
    algebra->work += POINTS;
    return sample;
}

const void *alg_sample(Algebra *algebra, AlgRef value) {
    const ValueSample *sample = map_get(&algebra->samples, value);
    if (!sample) {
        sample = sample_of(algebra, value);
        map_put(algebra->arena, &algebra->samples, value, sample);
    }
    uint64_t hash = mixed(sample->atoms, IR_INT64,
                          (IrScalar){.u = (uint64_t)value->type.bits << 8 | value->type.code});
    for (size_t point = 0; point < POINTS; point++)
        hash = mixed(hash, value->type, sample->at[point]);
    return map_integer(hash | 1);
}
