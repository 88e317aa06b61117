// Scalars as the bits that memory holds, and rounding to each float format.
#include "ir/scalar_inline.h"

typedef enum {
    SPECIALS_IEEE,     // the top exponent holds infinities and NaNs
    SPECIALS_TOP_NAN,  // "fn": no infinity, and all ones is NaN
    SPECIALS_ZERO_NAN, // "fnuz": no infinity, and what would be -0 is NaN
    SPECIALS_NONE,     // too large saturates
} Specials;

typedef struct {
    int exponent_bits, mantissa_bits, bias;
    Specials specials;
} FloatFormat;

// IR_FLOAT stands for float16.
static const FloatFormat formats[IR_CUSTOM] = {
    [IR_FLOAT] = {5, 10, 15, SPECIALS_IEEE},
    [IR_BFLOAT] = {8, 7, 127, SPECIALS_IEEE},
    [IR_FLOAT8_E3M4] = {3, 4, 3, SPECIALS_IEEE},
    [IR_FLOAT8_E4M3] = {4, 3, 7, SPECIALS_IEEE},
    [IR_FLOAT8_E4M3B11FNUZ] = {4, 3, 11, SPECIALS_ZERO_NAN},
    [IR_FLOAT8_E4M3FN] = {4, 3, 7, SPECIALS_TOP_NAN},
    [IR_FLOAT8_E4M3FNUZ] = {4, 3, 8, SPECIALS_ZERO_NAN},
    [IR_FLOAT8_E5M2] = {5, 2, 15, SPECIALS_IEEE},
    [IR_FLOAT8_E5M2FNUZ] = {5, 2, 16, SPECIALS_ZERO_NAN},
    [IR_FLOAT6_E2M3FN] = {2, 3, 1, SPECIALS_NONE},
    [IR_FLOAT6_E3M2FN] = {3, 2, 3, SPECIALS_NONE},
    [IR_FLOAT4_E2M1FN] = {2, 1, 1, SPECIALS_NONE},
};

enum { DOUBLE_MANTISSA = 52, DOUBLE_BIAS = 1023, SCALE_BIAS = 127, SCALE_NAN = 255 };

static uint64_t ones(int count) {
    return (UINT64_C(1) << count) - 1;
}

static double power_of_two(int exponent) {
    return (IrScalar){.u = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_MANTISSA}.f;
}

static uint64_t sign_bit(const FloatFormat *format) {
    return UINT64_C(1) << (format->exponent_bits + format->mantissa_bits);
}

static uint64_t largest_finite(const FloatFormat *format) {
    uint64_t all = sign_bit(format) - 1;
    if (format->specials == SPECIALS_IEEE)
        return all - ones(format->mantissa_bits) - 1;
    return all - (format->specials == SPECIALS_TOP_NAN);
}

// The bits of a magnitude, as if the exponent had no upper limit.
static uint64_t nearest(const FloatFormat *format, double magnitude) {
    int exponent = (int)((IrScalar){.f = magnitude}.u >> DOUBLE_MANTISSA) - DOUBLE_BIAS;
    if (exponent >= 1 << format->exponent_bits)
        return UINT64_MAX;
    if (exponent < 1 - format->bias)
        exponent = 1 - format->bias;
    // Adding 2^52 leaves the nearest integer in the low bits, ties to even.
    IrScalar units = {.f = magnitude * power_of_two(format->mantissa_bits - exponent) + 0x1p52};
    return ((uint64_t)(exponent + format->bias - 1) << format->mantissa_bits) +
           (units.u & ones(DOUBLE_MANTISSA));
}

static uint64_t encode_nan(const FloatFormat *format, IrScalar value, uint64_t sign) {
    if (format->specials == SPECIALS_ZERO_NAN || format->specials == SPECIALS_NONE)
        return sign_bit(format);
    uint64_t top = sign | (largest_finite(format) + 1);
    if (format->specials == SPECIALS_TOP_NAN)
        return top;
    uint64_t payload =
        value.u >> (DOUBLE_MANTISSA - format->mantissa_bits) & ones(format->mantissa_bits);
    return top | (payload ? payload : UINT64_C(1) << (format->mantissa_bits - 1));
}

static uint64_t encode_small(const FloatFormat *format, IrScalar value) {
    uint64_t sign = value.u >> 63 ? sign_bit(format) : 0;
    if (isnan(value.f))
        return encode_nan(format, value, sign);
    uint64_t bits = nearest(format, fabs(value.f)), largest = largest_finite(format);
    if (bits > largest)
        return sign | (largest + (format->specials != SPECIALS_NONE));
    return !bits && format->specials == SPECIALS_ZERO_NAN ? 0 : sign | bits;
}

static IrScalar decode_small(const FloatFormat *format, uint64_t bits) {
    uint64_t sign = bits & sign_bit(format) ? UINT64_C(1) << 63 : 0;
    uint64_t magnitude = bits & (sign_bit(format) - 1);
    uint64_t mantissa = bits & ones(format->mantissa_bits);
    if (sign && !magnitude && format->specials == SPECIALS_ZERO_NAN)
        return (IrScalar){.f = NAN};
    IrScalar value = {.f = INFINITY};
    if (magnitude > largest_finite(format)) {
        value.u |= mantissa << (DOUBLE_MANTISSA - format->mantissa_bits);
    } else {
        int exponent = (int)(magnitude >> format->mantissa_bits);
        uint64_t units = exponent ? mantissa + ones(format->mantissa_bits) + 1 : mantissa;
        value.f = (double)units *
                  power_of_two((exponent ? exponent : 1) - format->bias - format->mantissa_bits);
    }
    value.u |= sign;
    return value;
}

// float8_e8m0fnu is a bare exponent: no sign, no zero, and ties go up.
static uint64_t encode_scale(IrScalar value) {
    if (!(value.f > 0))
        return SCALE_NAN;
    int64_t exponent = (int64_t)((value.u + (UINT64_C(1) << 51)) >> DOUBLE_MANTISSA);
    exponent += SCALE_BIAS - DOUBLE_BIAS;
    return exponent < 0 ? 0 : exponent > SCALE_NAN ? SCALE_NAN : (uint64_t)exponent;
}

uint64_t ir_scalar_encode(IrType type, IrScalar value) {
    if (type.bits >= 64)
        return value.u;
    if (!ir_type_is_float(type))
        return value.u & ones(type.bits);
    if (type.bits == 32)
        return ir_scalar_encode32(value);
    if (type.code == IR_FLOAT8_E8M0FNU)
        return encode_scale(value);
    return encode_small(&formats[type.code], value);
}

IrScalar ir_scalar_decode(IrType type, uint64_t bits) {
    if (type.bits >= 64)
        return (IrScalar){.u = bits};
    if (type.code == IR_BOOL)
        return (IrScalar){.u = (uint8_t)bits != 0};
    if (!ir_type_is_float(type))
        return ir_scalar_wrap(type, bits);
    if (type.bits == 32)
        return ir_scalar_decode32((uint32_t)bits);
    if (type.code != IR_FLOAT8_E8M0FNU)
        return decode_small(&formats[type.code], bits);
    int exponent = (uint8_t)bits;
    return (IrScalar){.f = exponent == SCALE_NAN ? NAN : power_of_two(exponent - SCALE_BIAS)};
}

double ir_scalar_round(IrType type, double value) {
    if (!ir_type_is_float(type) || type.bits == 64)
        return value;
    if (type.bits == 32)
        return ir_scalar_round32(value);
    return ir_scalar_decode(type, ir_scalar_encode(type, (IrScalar){.f = value})).f;
}
