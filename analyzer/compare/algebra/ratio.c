#include "analyzer/compare/algebra/ratio.h"
#include "analyzer/prove/interval.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SHIFT = 2000 };

static const Ratio unfit = {1, 0, 0};

static Ratio reduced(Wide top, uint64_t bottom, int shift) {
    if (!bottom)
        return unfit;
    if (!top)
        return (Ratio){0, 1, 0};
    for (; !(top & 1); top /= 2)
        shift++;
    for (; !(bottom & 1); bottom /= 2)
        shift--;
    if (bottom > 1) {
        uint64_t divisor = (uint64_t)wide_gcd(top, bottom);
        top /= divisor;
        bottom /= divisor;
    }
    if (wide_abs(top) > INT64_MAX || bottom > UINT32_MAX || abs(shift) > MOST_SHIFT)
        return unfit;
    return (Ratio){(int64_t)top, (uint32_t)bottom, shift};
}

Ratio ratio_of(int64_t whole) {
    return reduced(whole, 1, 0);
}

Ratio ratio_add(Ratio a, Ratio b) {
    if (!a.top || !b.top)
        return a.top ? a : b;
    Ratio high = a.shift > b.shift ? a : b, low = a.shift > b.shift ? b : a;
    Wide top = (Wide)high.top * low.bottom;
    int gap = high.shift - low.shift;
    if (gap > 120 || wide_abs(top) >= WIDE_INFINITY >> gap)
        return unfit;
    return reduced(top * ((Wide)1 << gap) + (Wide)low.top * high.bottom,
                   (uint64_t)a.bottom * b.bottom, low.shift);
}

Ratio ratio_multiply(Ratio a, Ratio b) {
    return reduced((Wide)a.top * b.top, (uint64_t)a.bottom * b.bottom, a.shift + b.shift);
}

Ratio ratio_invert(Ratio a) {
    if (!a.bottom)
        return unfit;
    return reduced(a.top < 0 ? -(Wide)a.bottom : (Wide)a.bottom, (uint64_t)llabs(a.top), -a.shift);
}

bool ratio_less(Ratio a, Ratio b) {
    Ratio difference = ratio_add(a, ratio_negate(b));
    return difference.bottom && difference.top < 0;
}

double ratio_value(Ratio a) {
    return ldexp((double)a.top / a.bottom, a.shift);
}

int ratio_small_whole(Ratio a, int limit) {
    return a.bottom == 1 && a.shift >= 0 && fabs(ratio_value(a)) <= limit ? (int)ratio_value(a) : 0;
}

static Ratio exactly(double value) {
    int exponent;
    double fraction = frexp(value, &exponent);
    return reduced((int64_t)ldexp(fraction, 53), 1, exponent - 53);
}

static int precision_of(IrType type) {
    return type.bits == 64 ? 53 : type.bits == 32 ? 24 : type.code == IR_FLOAT ? 11 : 8;
}

// The first convergent p / q of value / unit for which p / q * unit rounds to the value, if
// p * q is at most `limit`, or p is 1 and q at most `unit_limit`.
static Ratio convergent(IrType type, double value, double unit, double limit, double unit_limit) {
    double rest = fabs(value) / unit, p = 1, q = 0, older_p = 0, older_q = 1;
    for (;;) {
        double whole = floor(rest), next_p = whole * p + older_p, next_q = whole * q + older_q;
        if (!(next_p * next_q <= (next_p == 1 ? unit_limit : limit)))
            return unfit;
        older_p = p, older_q = q, p = next_p, q = next_q;
        if (ir_scalar_round(type, p / q * unit) == fabs(value))
            return reduced((int64_t)copysign(p, value), (uint64_t)q, 0);
        if (rest == whole)
            return unfit;
        rest = 1 / (rest - whole);
    }
}

RealConstant real_constant(IrType type, double value) {
    Ratio exact = exactly(value);
    int precision = precision_of(type);
    if (type.bits < 16 || exact.shift >= 0 || llabs(exact.top) < INT64_C(1) << precision / 2)
        return (RealConstant){exact, .is_plain = true};
    // The limits keep it rare that a constant is near such a number by chance.
    double limit = ldexp(1, precision * 2 / 3), log_limit = ldexp(1, precision / 2 - 3);
    Ratio simple = convergent(type, value, 1, limit, ldexp(1, precision));
    if (simple.bottom)
        return (RealConstant){simple, .is_plain = true};
    for (int base = 2; base <= 10; base += 8) {
        for (int power = -1; power <= 1; power += 2) {
            Ratio multiple = convergent(type, value, pow(log(base), power), log_limit, log_limit);
            if (multiple.bottom)
                return (RealConstant){multiple, base, power, true};
        }
    }
    return (RealConstant){exact};
}
