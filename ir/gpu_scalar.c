#include "ir/gpu_scalar.h"

#include "ir/scalar_inline.h"

#include <float.h>

#define WHOLE(name, code, bits)                                                                    \
    { name, {code, false, bits, 1}, bits }
#define REAL(name, code, width, ...)                                                               \
    { name, {code, false, width, 1}, __VA_ARGS__ }

// clang-format off
static const IrGpuFormat formats[] = {
    WHOLE("u8", IR_UINT, 8), WHOLE("u16", IR_UINT, 16), WHOLE("u32", IR_UINT, 32), WHOLE("u64", IR_UINT, 64),
    WHOLE("b8", IR_UINT, 8), WHOLE("b16", IR_UINT, 16), WHOLE("b32", IR_UINT, 32), WHOLE("b64", IR_UINT, 64),
    WHOLE("s8", IR_INT, 8), WHOLE("s16", IR_INT, 16), WHOLE("s32", IR_INT, 32), WHOLE("s64", IR_INT, 64),
    WHOLE("pred", IR_UINT, 32),
    REAL("f16", IR_FLOAT, 16, 16, 10, -14, 65504),
    REAL("bf16", IR_BFLOAT, 16, 16, 7, -126, 0x1.fep127),
    REAL("tf32", IR_FLOAT, 32, 32, 10, -126, 0x1.ffcp127),
    REAL("f32", IR_FLOAT, 32, 32, 23, -126, FLT_MAX),
    REAL("f64", IR_FLOAT, 64, 64, 52, -1022, DBL_MAX),
    REAL("e4m3", IR_FLOAT8_E4M3FN, 8, 8, 3, -6, 448),
    REAL("e5m2", IR_FLOAT8_E5M2, 8, 8, 2, -14, 57344),
    REAL("e2m3", IR_FLOAT6_E2M3FN, 6, 8, 3, 0, 7.5),
    REAL("e3m2", IR_FLOAT6_E3M2FN, 6, 8, 2, -2, 28),
    REAL("e2m1", IR_FLOAT4_E2M1FN, 4, 4, 1, 0, 6),
    REAL("ue8m0", IR_FLOAT8_E8M0FNU, 8, 8, 0, -127, 0x1p127),
};
// clang-format on

const IrGpuFormat *ir_gpu_format(unsigned number) {
    return number < COUNT_OF(formats) ? &formats[number] : NULL;
}

static uint64_t low_bits(uint64_t bits, int count) {
    return count < 64 ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

// ---- Rounding.

static double whole_number(double value, IrGpuRounding rounding) {
    switch (rounding) {
    case IR_GPU_TO_ZERO: return trunc(value);
    case IR_GPU_DOWN: return floor(value);
    case IR_GPU_UP: return ceil(value);
    case IR_GPU_TIES_AWAY: return round(value);
    default: return nearbyint(value);
    }
}

static double rounded(const IrGpuFormat *to, double value, IrGpuRounding rounding) {
    if (!isfinite(value) || value == 0 || to->bits == 64)
        return value;
    int exponent = ilogb(value) < to->least_exponent ? to->least_exponent : ilogb(value);
    int step = exponent - to->precision;
    double near = ldexp(whole_number(ldexp(value, -step), rounding), step);
    bool goes_inward =
        rounding == IR_GPU_TO_ZERO || rounding == (value > 0 ? IR_GPU_DOWN : IR_GPU_UP);
    return fabs(near) <= to->largest ? near : copysign(goes_inward ? to->largest : INFINITY, value);
}

// Of the two doubles around `value + rest`, the odd one: a narrower format rounds both alike.
static double with_rest(double value, double rest) {
    bool is_odd = (IrScalar){.f = value}.u & 1;
    return rest == 0 || is_odd || !isfinite(value) || isnan(rest)
               ? value
               : nextafter(value, copysign(INFINITY, rest));
}

static double sum_of(double a, double b, IrGpuRounding rounding) {
    double sum = a + b, part = sum - a;
    if (sum == 0 && rounding == IR_GPU_DOWN)
        return -(-a - b);
    return with_rest(sum, (a - (sum - part)) + (b - part));
}

static double quotient_of(double a, double b) {
    double quotient = a / b;
    return with_rest(quotient, fma(-quotient, b, a) / b);
}

// ---- Floats.

static double flushed(IrGpuForm form, const IrGpuFormat *format, double value) {
    bool flushes = form.flags & IR_GPU_FLUSHES && (form.op != IR_GPU_CONVERT || format->bits == 32);
    return flushes && fabs(value) < ldexp(1, format->least_exponent) ? copysign(0, value) : value;
}

static double decoded(IrGpuForm form, uint64_t bits) {
    const IrGpuFormat *from = &formats[form.from];
    return flushed(form, from, ir_scalar_decode(from->type, low_bits(bits, from->type.bits)).f);
}

static IrEval encode(IrGpuForm form, double value, uint64_t *result) {
    const IrGpuFormat *to = &formats[form.to];
    bool is_scale = to->type.code == IR_FLOAT8_E8M0FNU;
    if (is_scale && value < 0)
        return IR_EVAL_UNSUPPORTED;
    value = flushed(form, to, rounded(to, value, form.rounding));
    if (form.flags & IR_GPU_FINITE && fabs(value) > to->largest)
        value = copysign(to->largest, value);
    if (form.flags & IR_GPU_SATURATES)
        value = value > 0 ? fmin(value, 1) : 0;
    if (form.flags & IR_GPU_RELU && value <= 0)
        value = 0;
    if (isnan(value)) // in a format without one, these bits are its largest number
        *result = low_bits(UINT64_MAX, to->type.bits - !is_scale);
    else
        *result = is_scale && value == 0 ? 0 : ir_scalar_encode(to->type, (IrScalar){.f = value});
    return IR_EVAL_OK;
}

static double extreme(IrGpuForm form, double a, double b) {
    if (form.flags & IR_GPU_MAGNITUDE) {
        a = fabs(a);
        b = fabs(b);
    }
    if (isunordered(a, b))
        return form.flags & IR_GPU_KEEPS_NAN ? NAN : isnan(a) ? b : a;
    bool is_less = a < b || (a == b && signbit(a));
    return is_less == (form.op == IR_GPU_MIN) ? a : b;
}

// Each is the nearest double, and a format of 32 bits or fewer rounds it as it would the true value
// to the nearest.
static double nearest_result(IrGpuForm form, const double *x) {
    switch (form.op) {
    case IR_GPU_ADD: return x[0] + x[1];
    case IR_GPU_SUB: return x[0] - x[1];
    case IR_GPU_MUL: return x[0] * x[1];
    case IR_GPU_FMA: return fma(x[0], x[1], x[2]);
    case IR_GPU_DIV: return x[0] / x[1];
    case IR_GPU_MIN:
    case IR_GPU_MAX: return extreme(form, x[0], x[1]);
    case IR_GPU_ABS: return fabs(x[0]);
    case IR_GPU_NEG: return -x[0];
    case IR_GPU_COPYSIGN: return copysign(x[1], x[0]);
    case IR_GPU_RCP: return 1 / x[0];
    case IR_GPU_SQRT: return sqrt(x[0]);
    case IR_GPU_RSQRT: return 1 / sqrt(x[0]);
    case IR_GPU_EX2: return exp2(x[0]);
    case IR_GPU_LG2: return log2(x[0]);
    case IR_GPU_SIN: return sin(x[0]);
    case IR_GPU_COS: return cos(x[0]);
    case IR_GPU_TANH: return tanh(x[0]);
    default: return form.flags & IR_GPU_WHOLE ? whole_number(x[0], form.rounding) : x[0];
    }
}

// For operands of 32 bits or fewer, whose product a double holds.
static double unrounded_result(IrGpuForm form, const double *x) {
    switch (form.op) {
    case IR_GPU_ADD: return sum_of(x[0], x[1], form.rounding);
    case IR_GPU_SUB: return sum_of(x[0], -x[1], form.rounding);
    case IR_GPU_FMA: return sum_of(x[0] * x[1], x[2], form.rounding);
    case IR_GPU_RCP: return quotient_of(1, x[0]);
    case IR_GPU_SQRT: return with_rest(sqrt(x[0]), fma(-sqrt(x[0]), sqrt(x[0]), x[0]));
    case IR_GPU_DIV: // div.approx multiplies by a reciprocal, which may be too small for a float
        return form.rounding == IR_GPU_APPROXIMATE && fabs(x[1]) > 0x1p126
                   ? x[0] * copysign(0, x[1])
                   : quotient_of(x[0], x[1]);
    default: return nearest_result(form, x);
    }
}

static uint64_t clamped(IrGpuForm form, double value) {
    IrType to = formats[form.to].type;
    bool is_signed = to.code == IR_INT;
    double limit = ldexp(1, to.bits - is_signed);
    if (isnan(value))
        return to.bits == 64 || formats[form.from].bits == 64 ? UINT64_C(1) << (to.bits - 1) : 0;
    if (value >= limit)
        return low_bits(UINT64_MAX, to.bits - is_signed);
    return is_signed ? (uint64_t)(int64_t)fmax(value, -limit) : (uint64_t)fmax(value, 0);
}

static bool is_directed(IrGpuForm form) {
    return form.rounding != IR_GPU_NEAREST && form.rounding != IR_GPU_APPROXIMATE;
}

static IrEval apply_to_floats(IrGpuForm form, const uint64_t *operands, uint64_t *result) {
    double x[] = {decoded(form, operands[0]), decoded(form, operands[1]),
                  decoded(form, operands[2])};
    bool is_double = formats[form.from].bits == 64;
    if (form.op > IR_GPU_ORDER || (is_double && is_directed(form) && form.op != IR_GPU_CONVERT))
        return IR_EVAL_UNSUPPORTED;
    double value = is_double ? nearest_result(form, x) : unrounded_result(form, x);
    if (form.op == IR_GPU_ORDER)
        *result = x[0] < x[1]    ? IR_GPU_LESS
                  : x[0] == x[1] ? IR_GPU_EQUAL
                  : x[0] > x[1]  ? IR_GPU_GREATER
                                 : IR_GPU_UNORDERED;
    else if (ir_type_is_integer(formats[form.to].type))
        *result = clamped(form, value);
    else
        return encode(form, value, result);
    return IR_EVAL_OK;
}

// ---- Integers.

__extension__ typedef __int128 Long;
__extension__ typedef unsigned __int128 UnsignedLong;

static IrEval convert_integer(IrGpuForm form, Long value, uint64_t *result) {
    IrType to = formats[form.to].type;
    if (ir_type_is_integer(to)) {
        Long most = ((Long)1 << (to.bits - (to.code == IR_INT))) - 1;
        Long least = to.code == IR_INT ? -most - 1 : 0;
        *result = (uint64_t)(value > most ? most : value < least ? least : value);
        return form.flags & IR_GPU_SATURATES ? IR_EVAL_OK : IR_EVAL_UNSUPPORTED;
    }
    double near = (double)value, rest = (double)(value - (Long)near);
    if (to.bits == 64 && rest != 0 && is_directed(form))
        return IR_EVAL_UNSUPPORTED;
    return encode(form, to.bits == 64 ? near : with_rest(near, rest), result);
}

static uint64_t permuted(const uint64_t *x) {
    uint64_t bytes = x[1] << 32 | (uint32_t)x[0], result = 0;
    for (int i = 0; i < 4; i++) {
        uint64_t choice = x[2] >> 4 * i, byte = bytes >> 8 * (choice & 7) & 0xff;
        result |= (choice & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

// The place of the nth set bit from `start` on, downwards if n is negative.
static uint64_t nth_bit(uint64_t mask, uint32_t start, int64_t n) {
    int64_t step = n < 0 ? -1 : 1, left = n * step;
    for (int64_t at = start; at >= 0 && at < 32; at += step) {
        if (mask >> at & 1 && left-- <= 1)
            return (uint64_t)at;
        if (!n)
            break;
    }
    return UINT32_MAX;
}

static IrEval apply_to_integers(IrGpuForm form, const uint64_t *x, uint64_t *result) {
    IrType type = formats[form.from].type;
    IrScalar own[] = {ir_scalar_wrap(type, x[0]), ir_scalar_wrap(type, x[1])};
    Long a = type.code == IR_INT ? own[0].i : (Long)own[0].u;
    Long b = type.code == IR_INT ? own[1].i : (Long)own[1].u;
    if (form.op == IR_GPU_CONVERT)
        return convert_integer(form, a, result);
    if (form.flags)
        return IR_EVAL_UNSUPPORTED;
    switch (form.op) {
    case IR_GPU_ADD: *result = x[0] + x[1]; break;
    case IR_GPU_SUB: *result = x[0] - x[1]; break;
    case IR_GPU_MUL: *result = x[0] * x[1]; break;
    case IR_GPU_DIV:
    case IR_GPU_REM:
        if (!b)
            return IR_EVAL_UNDEFINED;
        *result = (uint64_t)(form.op == IR_GPU_DIV ? a / b : a % b);
        break;
    case IR_GPU_HIGH_PRODUCT:
        *result = (uint64_t)((UnsignedLong)a * (UnsignedLong)b >> type.bits);
        break;
    case IR_GPU_LENGTH: // without the copies of its sign
        for (a = a < 0 ? ~a : a; a; a >>= 1)
            ++*result;
        break;
    case IR_GPU_REVERSE:
        for (int i = 0; i < type.bits; i++)
            *result = *result << 1 | (x[0] >> i & 1);
        break;
    case IR_GPU_PACK: *result = x[1] << type.bits / 2 | low_bits(x[0], type.bits / 2); break;
    case IR_GPU_PERMUTE: *result = permuted(x); break;
    case IR_GPU_NTH_BIT: *result = nth_bit(x[0], (uint32_t)x[1], (int32_t)x[2]); break;
    default: return IR_EVAL_UNSUPPORTED;
    }
    return IR_EVAL_OK;
}

static IrEval apply_once(IrGpuForm form, const uint64_t *operands, uint64_t *result) {
    *result = 0;
    if (form.op == IR_GPU_UNKNOWN)
        return IR_EVAL_UNSUPPORTED;
    return ir_type_is_integer(formats[form.from].type) ? apply_to_integers(form, operands, result)
                                                       : apply_to_floats(form, operands, result);
}

static IrEval apply_twice(IrGpuForm form, const uint64_t *operands, uint64_t *result) {
    int from = formats[form.from].bits, to = formats[form.to].bits;
    uint64_t low[3], high[3], halves[2] = {0};
    for (size_t i = 0; i < COUNT_OF(low); i++) {
        low[i] = operands[form.flags & IR_GPU_FROM_PAIR ? i : 1];
        high[i] = form.flags & IR_GPU_FROM_PAIR ? operands[i] >> from : operands[0];
    }
    IrEval status = apply_once(form, low, &halves[0]);
    status = status == IR_EVAL_OK ? apply_once(form, high, &halves[1]) : status;
    *result = halves[1] << to | low_bits(halves[0], to);
    return status;
}

IrEval ir_gpu_apply(IrGpuForm form, IrType type, const IrScalar *operands, IrScalar *result) {
    uint64_t bits = 0, own[] = {operands[0].u, operands[1].u, operands[2].u};
    IrEval status = (form.flags & IR_GPU_TO_PAIR ? apply_twice : apply_once)(form, own, &bits);
    *result = ir_scalar_wrap(type, bits);
    return status;
}
