#include "analyzer/compare/algebra/algebra.h"
#include "analyzer/exec/arguments/random.h"
#include "ir/gpu_scalar.h"
#include "ir/support/map.h"
#include "tests/support/support.h"

#include <float.h>
#include <math.h>

#define START(type)                                                                                \
    Algebra *g = algebra_new(test_arena());                                                        \
    AlgRef x = alg_atom(g, type, g, 0), y = alg_atom(g, type, g, 1), z = alg_atom(g, type, g, 2);  \
    (void)y, (void)z
#define OP(name, a, b) alg_binary(g, IR_OP_##name, a, b)
#define CALL(name, a) alg_apply(g, IR_OP_##name, (AlgRef[]){a})
#define REAL(value) alg_constant(g, x->type, (IrScalar){.f = (value)})
#define WHOLE(value) alg_constant(g, x->type, (IrScalar){.i = (value)})
#define IF(condition, a, b) alg_select(g, condition, a, b)
#define EXPECT(claim, a, b) cr_assert_eq(alg_compare(g, a, b, NULL).sameness, SAME_##claim)

Test(algebra, only_what_keeps_every_bit_is_exact) {
    START(IR_FLOAT32);
    EXPECT(BIT_FOR_BIT, OP(ADD, x, y), OP(ADD, y, x));
    EXPECT(BIT_FOR_BIT, OP(DIV, x, REAL(4)), OP(MUL, REAL(0.25), x));
    EXPECT(BIT_FOR_BIT, alg_cast(g, IR_FLOAT32, alg_cast(g, IR_FLOAT64, x)), x);
    EXPECT(OVER_REALS, OP(ADD, x, REAL(0)), x);
    EXPECT(OVER_REALS, OP(MAX, x, y), OP(MAX, y, x));
    EXPECT(OVER_REALS, OP(ADD, OP(ADD, x, y), z), OP(ADD, x, OP(ADD, y, z)));
    EXPECT(OVER_REALS, alg_cast(g, IR_FLOAT32, alg_cast(g, IR_TYPE(IR_FLOAT, 16), x)), x);
    EXPECT(UNPROVED, alg_cast(g, IR_FLOAT32, alg_cast(g, IR_TYPE(IR_FLOAT8_E5M2, 8), x)), x);
    AlgRef test = alg_atom(g, IR_BOOL_TYPE, g, 3);
    EXPECT(OVER_REALS, IF(test, REAL(0), x), IF(test, REAL(-0.0), x));
}

Test(algebra, folded_constants_and_lowered_functions_are_understood) {
    START(IR_FLOAT32);
    const double divisors[] = {3, 49, 4095, 0.3, 1e-6, M_SQRT2};
    for (size_t i = 0; i < COUNT_OF(divisors); i++)
        EXPECT(OVER_REALS, OP(DIV, x, REAL(divisors[i])), OP(MUL, x, REAL(1 / divisors[i])));
    EXPECT(UNPROVED, OP(DIV, x, REAL(4095)), OP(DIV, x, REAL(4096)));
    EXPECT(UNPROVED, OP(ADD, x, REAL(1e-5)), OP(ADD, x, REAL(1e-6)));
    EXPECT(OVER_REALS, OP(MUL, x, CALL(RSQRT, y)), OP(DIV, x, CALL(SQRT, y)));
    EXPECT(OVER_REALS, CALL(SIGMOID, x), OP(DIV, CALL(EXP, x), OP(ADD, CALL(EXP, x), REAL(1))));
    EXPECT(OVER_REALS, CALL(EXP, OP(DIV, x, REAL(8))), CALL(EXP2, OP(MUL, x, REAL(M_LOG2E / 8))));
    EXPECT(UNPROVED, CALL(EXP, x), CALL(EXP2, OP(MUL, x, REAL(1.4427))));
    AlgRef twice = CALL(EXP, OP(MUL, x, REAL(2)));
    EXPECT(OVER_REALS, CALL(TANH, x), OP(DIV, OP(SUB, twice, REAL(1)), OP(ADD, twice, REAL(1))));
    EXPECT(OVER_REALS, alg_apply(g, IR_OP_FMA, (AlgRef[]){x, y, z}), OP(ADD, z, OP(MUL, y, x)));
}

Test(algebra, a_shift_of_the_exponents_cancels) {
    START(IR_FLOAT32);
    AlgRef top = OP(MAX, x, y), plain = OP(ADD, CALL(EXP, x), CALL(EXP, y));
    AlgRef shifted = OP(ADD, CALL(EXP, OP(SUB, x, top)), CALL(EXP, OP(SUB, y, top)));
    cr_assert_eq(alg_assumes(g).count, 0);
    EXPECT(OVER_REALS, OP(DIV, CALL(EXP, x), plain), OP(DIV, CALL(EXP, OP(SUB, x, top)), shifted));
    cr_assert_eq(alg_assumes(g).count, 2);
    EXPECT(OVER_REALS, CALL(LOG, OP(DIV, CALL(EXP, x), plain)), OP(SUB, x, CALL(LOG, plain)));
    AlgRef huge_x = CALL(EXP, OP(SUB, x, REAL(-FLT_MAX))),
           huge_y = CALL(EXP, OP(SUB, y, REAL(-FLT_MAX)));
    EXPECT(UNPROVED, OP(DIV, CALL(EXP, x), plain), OP(DIV, huge_x, OP(ADD, huge_x, huge_y)));
    EXPECT(UNPROVED, CALL(LOG, OP(MUL, x, y)), OP(ADD, CALL(LOG, x), CALL(LOG, y)));
    EXPECT(OVER_REALS, CALL(LOG, plain), OP(ADD, top, CALL(LOG, shifted)));
    EXPECT(OVER_REALS, OP(ADD, OP(DIV, CALL(EXP, x), plain), OP(DIV, CALL(EXP, y), plain)),
           REAL(1));
}

Test(algebra, infinities_are_identities_and_never_cancel) {
    START(IR_FLOAT32);
    AlgRef low = REAL(-INFINITY), masked = IF(OP(LT, x, y), low, z);
    EXPECT(OVER_REALS, OP(MAX, low, x), x);
    EXPECT(OVER_REALS, OP(MAX, REAL(-FLT_MAX), x), x);
    EXPECT(UNPROVED, OP(MAX, REAL(-1e30), x), x);
    EXPECT(UNPROVED, OP(MAX, REAL(-FLT_MAX), masked), masked);
    EXPECT(OVER_REALS, CALL(EXP, OP(SUB, low, x)), REAL(0));
    EXPECT(OVER_REALS, CALL(EXP2, OP(MUL, OP(ADD, low, x), REAL(M_LOG2E))), REAL(0));
    EXPECT(UNPROVED, CALL(EXP, OP(MUL, low, x)), REAL(0));
    EXPECT(OVER_REALS, OP(ADD, OP(ADD, masked, x), y), OP(ADD, masked, OP(ADD, x, y)));
    EXPECT(UNPROVED, OP(SUB, masked, masked), REAL(0));
    EXPECT(UNPROVED, OP(MUL, masked, REAL(0)), REAL(0));
    EXPECT(UNPROVED, OP(DIV, masked, masked), REAL(1));
    EXPECT(UNPROVED, CALL(EXP, OP(SUB, OP(ADD, low, x), low)), CALL(EXP, x));
}

Test(algebra, a_test_for_nan_or_zero_is_not_dropped) {
    START(IR_FLOAT32);
    EXPECT(UNPROVED, IF(CALL(ISNAN, x), REAL(0), x), x);
    EXPECT(UNPROVED, IF(OP(EQ, x, x), x, REAL(0)), x);
    EXPECT(UNPROVED, IF(OP(LT, x, REAL(INFINITY)), x, REAL(0)), x);
    EXPECT(UNPROVED, IF(OP(EQ, y, REAL(0)), REAL(0), OP(DIV, x, y)), OP(DIV, x, y));
    AlgRef test = OP(LT, x, y), guarded = IF(test, OP(DIV, x, IF(test, z, REAL(0))), REAL(0));
    EXPECT(UNPROVED, guarded, OP(DIV, x, z));
    EXPECT(UNPROVED, OP(COPYSIGN, y, OP(MUL, x, REAL(0))), OP(COPYSIGN, y, REAL(0)));
}

Test(algebra, choices_are_decided) {
    START(IR_FLOAT32);
    AlgRef test = OP(LT, x, y);
    EXPECT(OVER_REALS, IF(test, OP(ADD, z, x), z), OP(ADD, z, IF(test, x, REAL(0))));
    for (int i = 0; i < 100; i++) {
        AlgRef cell = alg_atom(g, IR_FLOAT32, NULL, i);
        EXPECT(OVER_REALS, OP(MIN, OP(MAX, cell, REAL(0)), REAL(6)),
               OP(MAX, OP(MIN, cell, REAL(6)), REAL(0)));
    }
    cr_assert_leq(alg_solver_operations(g), 10);
    EXPECT(OVER_REALS, OP(MAX, x, OP(MUL, x, REAL(0.1))),
           IF(OP(GE, x, REAL(0)), x, OP(MUL, x, REAL(0.1))));
    EXPECT(OVER_REALS, IF(OP(GT, x, REAL(0)), x, OP(MUL, x, y)),
           OP(ADD, OP(MAX, x, REAL(0)), OP(MUL, y, OP(MIN, x, REAL(0)))));
    EXPECT(UNPROVED, OP(MAX, x, y), y);
    cr_assert_eq(alg_compare(g, OP(MAX, x, y), y, test).sameness, SAME_OVER_REALS);
}

Test(algebra, integers_wrap_around) {
    START(IR_INT32);
    EXPECT(BIT_FOR_BIT, OP(MUL, OP(ADD, x, y), z), OP(ADD, OP(MUL, z, y), OP(MUL, x, z)));
    EXPECT(BIT_FOR_BIT, OP(MUL, OP(MUL, x, WHOLE(65536)), WHOLE(65536)), WHOLE(0));
    EXPECT(BIT_FOR_BIT, OP(FLOORDIV, x, WHOLE(7)),
           OP(ADD, OP(DIV, x, WHOLE(7)), OP(SHIFT_RIGHT, OP(MOD, x, WHOLE(7)), WHOLE(31))));
    EXPECT(UNPROVED, OP(DIV, OP(MUL, x, WHOLE(2)), WHOLE(2)), x);
    EXPECT(UNPROVED, OP(SHIFT_RIGHT, WHOLE(0), x), WHOLE(0));
    EXPECT(BIT_FOR_BIT, OP(FLOORDIV, x, WHOLE(12)),
           OP(FLOORDIV, OP(FLOORDIV, x, WHOLE(4)), WHOLE(3)));
    AlgVerdict verdict = alg_compare(g, OP(LT, x, OP(ADD, x, WHOLE(1))), alg_bool(g, true), NULL);
    cr_assert_eq(verdict.sameness, SAME_UNPROVED);
    cr_assert_eq(verdict.model.count, 1);
    cr_assert_eq(verdict.model.items[0].atom, x);
    cr_assert_eq(verdict.model.items[0].value.i, INT32_MAX);
}

Test(algebra, packed_pairs_come_apart_again) {
    const IrType half = IR_TYPE(IR_FLOAT, 16), word = IR_TYPE(IR_UINT, 32);
    START(half);
    AlgRef pair = OP(BITWISE_OR, alg_placed(g, 32, x, 0), alg_placed(g, 32, y, 16));
    cr_assert_eq(alg_slice(g, half, pair, 16), y);
    unsigned format = 0;
    while (!ir_type_equal(ir_gpu_format(format)->type, half))
        format++;
    IrGpuForm form = {IR_GPU_MUL, format, format, .flags = IR_GPU_FROM_PAIR | IR_GPU_TO_PAIR};
    AlgRef squares = alg_gpu_over_reals(g, ir_gpu_code(form), word, (AlgRef[]){pair, pair, pair});
    cr_assert_eq(alg_slice(g, half, squares, 0), OP(MUL, x, x));
    cr_assert_eq(alg_slice(g, half, squares, 16), OP(MUL, y, y));
    form.flags |= IR_GPU_SATURATES;
    cr_assert_null(alg_gpu_over_reals(g, ir_gpu_code(form), word, (AlgRef[]){pair, pair, pair}));
}

Test(algebra, a_long_sum_is_normalised_once) {
    START(IR_FLOAT32);
    enum { LENGTH = 100000 };
    AlgRef up = x, down = x;
    for (int i = 0; i < LENGTH; i++) {
        up = OP(ADD, up, alg_atom(g, IR_FLOAT32, NULL, i));
        down = OP(ADD, down, alg_atom(g, IR_FLOAT32, NULL, LENGTH - 1 - i));
    }
    EXPECT(OVER_REALS, up, down);
}

// ---- Random expressions. The test computes each one's values itself, at several points.

enum { POINTS = 24, ATOMS = 3 };

typedef struct {
    AlgRef value;
    IrScalar at[POINTS];
    bool is_defined[POINTS];
} Specimen;

static Specimen leaf(Algebra *g, IrType type, uint64_t *seed) {
    static const double reals[] = {0, 1, -1, 2, 0.5, 3, -INFINITY};
    static const int64_t wholes[] = {0, 1, -1, 2, 3, 7, 127, -128};
    uint64_t pick = next_random(seed), atom = pick >> 8 & 3, points = atom;
    bool is_float = ir_type_is_float(type);
    IrScalar number = is_float ? (IrScalar){.f = reals[pick % COUNT_OF(reals)]}
                               : (IrScalar){.i = wholes[pick % COUNT_OF(wholes)]};
    Specimen s = {atom < ATOMS ? alg_atom(g, type, g, atom) : alg_constant(g, type, number)};
    for (size_t i = 0; i < POINTS; i++) {
        uint64_t bits = next_random(&points);
        s.is_defined[i] = true;
        s.at[i] = atom == ATOMS ? s.value->constant
                  : is_float    ? (IrScalar){.f = (double)(bits % 17) / 4 - 2}
                                : ir_scalar_decode(type, i % 2 ? bits : bits % 4);
    }
    return s;
}

static Specimen combined(Algebra *g, IrOp op, const Specimen *x) {
    IrType type = x[0].value->type;
    Specimen s = {alg_apply(g, op, (AlgRef[]){x[0].value, x[1].value, x[2].value})};
    for (size_t i = 0; i < POINTS; i++) {
        IrScalar operands[] = {x[0].at[i], x[1].at[i], x[2].at[i]};
        s.is_defined[i] = ir_scalar_apply(op, type, operands, &s.at[i]) <= IR_EVAL_WRAPPED;
        bool was_finite = true;
        for (size_t k = 0; k < ir_op_info(op)->fewest; k++) {
            bool is_left_out = op == IR_OP_IF_THEN_ELSE && k == (operands[0].u ? 2 : 1);
            s.is_defined[i] &= x[k].is_defined[i] || is_left_out;
            was_finite &= isfinite(operands[k].f);
        }
        if (ir_type_is_float(type) && ir_type_is_float(s.value->type) && was_finite)
            s.is_defined[i] &= fabs(s.at[i].f) < 1e4 && (!s.at[i].f || fabs(s.at[i].f) > 1e-4);
    }
    return s;
}

static Specimen specimen(Algebra *g, IrType type, int depth, uint64_t *seed) {
    static const IrOp reals[] = {IR_OP_ADD, IR_OP_SUB, IR_OP_MUL,     IR_OP_DIV,  IR_OP_MIN,
                                 IR_OP_MAX, IR_OP_EXP, IR_OP_LOG,     IR_OP_EXP2, IR_OP_RSQRT,
                                 IR_OP_FMA, IR_OP_POW, IR_OP_SIGMOID, IR_OP_FABS, IR_OP_TANH};
    static const IrOp wholes[] = {IR_OP_ADD,         IR_OP_SUB,         IR_OP_MUL,
                                  IR_OP_DIV,         IR_OP_MIN,         IR_OP_MAX,
                                  IR_OP_MOD,         IR_OP_FLOORDIV,    IR_OP_FLOORMOD,
                                  IR_OP_SHIFT_LEFT,  IR_OP_BITWISE_OR,  IR_OP_BITWISE_AND,
                                  IR_OP_BITWISE_XOR, IR_OP_BITWISE_NOT, IR_OP_SHIFT_RIGHT};
    uint64_t pick = next_random(seed);
    if (!depth || pick % 8 == 0)
        return leaf(g, type, seed);
    Specimen x[3];
    for (size_t i = 0; i < 3; i++)
        x[i] = specimen(g, type, depth - 1, seed);
    if (pick % 8 > 1)
        return combined(g, (ir_type_is_float(type) ? reals : wholes)[(pick >> 8) % 15], x);
    // Leaves, so that rounding does not decide the choice.
    Specimen sides[] = {leaf(g, type, seed), leaf(g, type, seed), x[0]};
    x[0] = combined(g, IR_OP_EQ + (pick >> 8) % 6, sides);
    return combined(g, IR_OP_IF_THEN_ELSE, x);
}

static bool agree(const Specimen *a, const Specimen *b, size_t points) {
    for (size_t i = 0; i < points; i++) {
        IrScalar p = a->at[i], q = b->at[i];
        bool is_near = ir_type_is_float(a->value->type) &&
                       (fabs(p.f - q.f) < 1e-6 || (isnan(p.f) && isnan(q.f)));
        if (a->is_defined[i] && b->is_defined[i] && p.u != q.u && !is_near)
            return false;
    }
    return true;
}

static void try_specimens(IrType type) {
    Arena *arena = test_arena();
    Algebra *g = algebra_new(arena);
    Map firsts = {0};
    uint64_t seed = type.code;
    size_t matches = 0;
    for (int i = 0; i < 6000; i++) {
        Specimen s = specimen(g, type, 1 + i % 3, &seed);
        AlgRef key = alg_representative(g, s.value);
        const Specimen *first = map_get(&firsts, key);
        if (!first) {
            map_put(arena, &firsts, key, arena_copy(arena, &s, sizeof s));
            continue;
        }
        cr_assert(agree(first, &s, POINTS), "specimen %d has the normal form of another value", i);
        matches += first->value != s.value;
    }
    cr_assert_gt(matches, 30, "%zu", matches);
}

Test(algebra, equal_forms_of_floats_have_equal_values) {
    try_specimens(IR_FLOAT64);
}

Test(algebra, equal_forms_of_integers_have_equal_values) {
    try_specimens(IR_TYPE(IR_INT, 8));
    try_specimens(IR_TYPE(IR_UINT, 8));
}

// With the atoms pinned, Z3 must find the value that the test computed, and no other.
static void try_solver(IrType type) {
    Algebra *g = algebra_new(test_arena());
    uint64_t seed = type.code;
    for (int i = 0; i < 60; i++) {
        Specimen s = specimen(g, type, 2, &seed);
        size_t point = i % POINTS;
        AlgRef given = alg_bool(g, true);
        for (int k = 0; k < 30; k++) {
            Specimen atom = leaf(g, type, &seed);
            given = OP(AND, given, OP(EQ, atom.value, alg_constant(g, type, atom.at[point])));
        }
        if (!s.is_defined[point])
            continue;
        AlgVerdict verdict = alg_compare(g, s.value, alg_constant(g, type, s.at[point]), given);
        cr_assert_eq(verdict.sameness, SAME_BIT_FOR_BIT, "specimen %d", i);
        AlgRef other = alg_constant(g, type, (IrScalar){.i = s.at[point].i + 1});
        cr_assert(i % 8 || !alg_compare(g, s.value, other, given).sameness, "specimen %d", i);
    }
}

Test(algebra, the_solver_computes_as_the_executor_does) {
    try_solver(IR_TYPE(IR_INT, 8));
    try_solver(IR_TYPE(IR_UINT, 8));
}

// Pairs that agree at the first few points are the likeliest to be proved by mistake.
static void try_near_misses(IrType type) {
    Algebra *g = algebra_new(test_arena());
    uint64_t seed = 7;
    size_t proved = 0, refused = 0;
    for (int i = 0; i < 20000 && alg_solver_operations(g) < 40; i++) {
        Specimen a = specimen(g, type, 2, &seed), b = specimen(g, type, 1, &seed);
        if (a.value == b.value || !a.is_defined[0] || !b.is_defined[0] ||
            !agree(&a, &b, i % 8 ? POINTS : 3))
            continue;
        bool is_proved = alg_compare(g, a.value, b.value, NULL).sameness;
        cr_assert(!is_proved || agree(&a, &b, POINTS), "pair %d", i);
        proved += is_proved;
        refused += !agree(&a, &b, POINTS);
    }
    cr_assert(proved && refused, "%zu proved, %zu refused", proved, refused);
}

Test(algebra, near_misses_are_not_proved) {
    try_near_misses(IR_FLOAT64);
    try_near_misses(IR_TYPE(IR_INT, 8));
}
