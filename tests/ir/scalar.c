// Scalar operations, casts and float formats.
#include "ir/scalar.h"

#include <criterion/criterion.h>
#include <math.h>

#define HALF IR_TYPE(IR_FLOAT, 16)
#define WHOLE(value) ((IrScalar){.i = (value)})
#define REAL(value) ((IrScalar){.f = (value)})

static double half_by_definition(unsigned bits) {
    int exponent = (int)(bits >> 10 & 31), mantissa = (int)(bits & 1023);
    double magnitude = exponent == 31 ? (mantissa ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + mantissa, exponent - 25)
                                      : ldexp(mantissa, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

Test(scalar, every_float16_converts_both_ways) {
    unsigned wrong = 0;
    for (unsigned bits = 0; bits < 65536; bits++) {
        IrScalar value = ir_scalar_decode(HALF, bits), expected = REAL(half_by_definition(bits));
        wrong += isnan(expected.f) ? !isnan(value.f) : value.u != expected.u;
        wrong += ir_scalar_encode(HALF, value) != bits;
    }
    cr_assert_eq(wrong, 0);
}

Test(scalar, every_float16_tie_goes_to_even) {
    unsigned wrong = 0;
    for (unsigned bits = 0; bits < 65536; bits++) {
        if ((bits & 0x7fff) >= 0x7c00)
            continue;
        double low = half_by_definition(bits), high = half_by_definition(bits + 1);
        double tie = (low + (isinf(high) ? copysign(65536, high) : high)) / 2;
        wrong += ir_scalar_encode(HALF, REAL(tie)) != bits + (bits & 1);
        wrong += ir_scalar_encode(HALF, REAL(nextafter(tie, low))) != bits;
        wrong += ir_scalar_encode(HALF, REAL(nextafter(tie, high))) != bits + 1;
    }
    cr_assert_eq(wrong, 0);
}

// The expected values are those of ml_dtypes.
Test(scalar, small_formats_have_their_ranges) {
    static const struct {
        const char *name;
        double smallest, largest, too_large;
    } cases[] = {
        {"bfloat16", 0x1p-133, 0x1.fep127, INFINITY},
        {"float8_e3m4", 0x1p-6, 15.5, INFINITY},
        {"float8_e4m3", 0x1p-9, 240, INFINITY},
        {"float8_e4m3b11fnuz", 0x1p-13, 30, NAN},
        {"float8_e4m3fn", 0x1p-9, 448, NAN},
        {"float8_e4m3fnuz", 0x1p-10, 240, NAN},
        {"float8_e5m2", 0x1p-16, 57344, INFINITY},
        {"float8_e5m2fnuz", 0x1p-17, 57344, NAN},
        {"float8_e8m0fnu", 0x1p-127, 0x1p127, NAN},
        {"float6_e2m3fn", 0.125, 7.5, 7.5},
        {"float6_e3m2fn", 0.0625, 28, 28},
        {"float4_e2m1fn", 0.5, 6, 6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        IrType type;
        cr_assert(ir_type_parse(cases[i].name, &type));
        cr_expect_eq(ir_scalar_round(type, cases[i].smallest * 0.8), cases[i].smallest);
        cr_expect_eq(ir_scalar_round(type, cases[i].largest), cases[i].largest);
        double over = ir_scalar_round(type, cases[i].largest * 2);
        cr_expect(isnan(cases[i].too_large) ? isnan(over) : over == cases[i].too_large);
        unsigned wrong = 0;
        for (uint64_t bits = 0; bits < UINT64_C(1) << type.bits; bits++)
            wrong += ir_scalar_encode(type, ir_scalar_decode(type, bits)) != bits;
        cr_expect_eq(wrong, 0, "%s", cases[i].name);
    }
}

Test(scalar, float32_keeps_a_signalling_nan) {
    cr_assert_eq(ir_scalar_encode(IR_FLOAT32, ir_scalar_decode(IR_FLOAT32, 0xff800001)),
                 0xff800001);
}

Test(scalar, integers_have_exact_widths) {
    const IrType int8 = IR_TYPE(IR_INT, 8), uint32 = IR_TYPE(IR_UINT, 32);
    const IrType uint64 = IR_TYPE(IR_UINT, 64);
    const struct {
        IrOp op;
        IrEval status;
        IrType type;
        int64_t a, b, result;
    } cases[] = {
        {IR_OP_ADD, IR_EVAL_WRAPPED, int8, 127, 1, -128},
        {IR_OP_SUB, IR_EVAL_WRAPPED, uint32, 0, 1, UINT32_MAX},
        {IR_OP_MUL, IR_EVAL_WRAPPED, IR_INT64, INT64_MAX, 2, -2},
        {IR_OP_DIV, IR_EVAL_OK, IR_INT32, -7, 2, -3},
        {IR_OP_MOD, IR_EVAL_OK, IR_INT32, -7, 2, -1},
        {IR_OP_FLOORDIV, IR_EVAL_OK, IR_INT32, -7, 2, -4},
        {IR_OP_FLOORMOD, IR_EVAL_OK, IR_INT32, 7, -2, -1},
        {IR_OP_DIV, IR_EVAL_WRAPPED, IR_INT64, INT64_MIN, -1, INT64_MIN},
        {IR_OP_MOD, IR_EVAL_OK, IR_INT64, INT64_MIN, -1, 0},
        {IR_OP_DIV, IR_EVAL_OK, uint64, -1, 2, INT64_MAX},
        {IR_OP_FLOORMOD, IR_EVAL_DIVISION_BY_ZERO, IR_INT32, 1, 0, 0},
        {IR_OP_LT, IR_EVAL_OK, uint64, -1, 1, 0},
        {IR_OP_MAX, IR_EVAL_OK, int8, -1, 1, 1},
        {IR_OP_SHIFT_RIGHT, IR_EVAL_OK, int8, -8, 1, -4},
        {IR_OP_SHIFT_LEFT, IR_EVAL_WRAPPED, int8, 64, 1, -128},
        {IR_OP_SHIFT_LEFT, IR_EVAL_UNDEFINED, IR_INT32, 1, 32, 0},
        {IR_OP_BITWISE_NOT, IR_EVAL_OK, IR_BOOL_TYPE, 1, 0, 0},
        {IR_OP_POPCOUNT, IR_EVAL_OK, int8, -1, 0, 8},
        {IR_OP_CLZ, IR_EVAL_OK, uint32, 1, 0, 31},
        {IR_OP_EXP, IR_EVAL_UNSUPPORTED, IR_INT32, 1, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        IrScalar result, operands[] = {WHOLE(cases[i].a), WHOLE(cases[i].b)};
        IrEval status = ir_scalar_apply(cases[i].op, cases[i].type, operands, &result);
        cr_expect(status == cases[i].status && result.i == cases[i].result, "case %zu", i);
    }
}

static IrScalar apply(IrOp op, IrType type, double a, double b) {
    IrScalar result;
    cr_assert_eq(ir_scalar_apply(op, type, (IrScalar[]){REAL(a), REAL(b)}, &result), IR_EVAL_OK);
    return result;
}

Test(scalar, floats_round_after_every_operation) {
    cr_expect_eq(apply(IR_OP_ADD, HALF, 2048, 1).f, 2048);
    cr_expect_eq(apply(IR_OP_ADD, IR_TYPE(IR_BFLOAT, 16), 256, 3).f, 260);
    cr_expect_eq(apply(IR_OP_DIV, IR_FLOAT32, 1, 3).f, 1.0F / 3);
    cr_expect_eq(apply(IR_OP_NEXTAFTER, HALF, -1, 0).f, -1 + 0x1p-11);
    cr_expect_eq(apply(IR_OP_ROUND, HALF, 2.5, 0).f, 3);
    cr_expect_eq(apply(IR_OP_NEARBYINT, HALF, 2.5, 0).f, 2);
    cr_expect_eq(apply(IR_OP_GE, IR_FLOAT32, NAN, 1).u, 0);
}

Test(scalar, casts_say_what_they_lose) {
    IrScalar result;
    cr_expect_eq(ir_scalar_cast(IR_INT32, IR_TYPE(IR_UINT, 64), WHOLE(-1), &result),
                 IR_EVAL_WRAPPED);
    cr_expect_eq(result.u, UINT64_MAX);
    cr_expect_eq(ir_scalar_cast(IR_FLOAT32, IR_INT32, REAL(-2.9), &result), IR_EVAL_OK);
    cr_expect_eq(result.i, -2);
    cr_expect_eq(ir_scalar_cast(IR_FLOAT32, IR_INT32, REAL(0x1p31), &result), IR_EVAL_UNDEFINED);
    cr_expect_eq(ir_scalar_cast(IR_INT32, IR_BOOL_TYPE, WHOLE(2), &result), IR_EVAL_OK);
    cr_expect_eq(result.u, 1);
    int64_t just_over_a_tie = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1;
    cr_expect_eq(ir_scalar_cast(IR_INT64, IR_FLOAT32, WHOLE(just_over_a_tie), &result), IR_EVAL_OK);
    cr_expect_eq(result.f, 0x1p60 + 0x1p37);
}

Test(scalar, a_nan_that_back_ends_disagree_on_gives_llvms_result_and_says_so) {
    IrScalar operands[] = {REAL(NAN), REAL(1)}, result;
    cr_expect_eq(ir_scalar_apply(IR_OP_MAX, IR_FLOAT32, operands, &result), IR_EVAL_BACK_END);
    cr_expect_eq(result.f, 1);
    cr_expect_eq(ir_scalar_apply(IR_OP_NE, IR_FLOAT32, operands, &result), IR_EVAL_BACK_END);
    cr_expect_eq(result.u, 0);
}
