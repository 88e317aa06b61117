// Exact fractions of bounded size, and the real number that a float constant stands for.
#pragma once

#include "ir/scalar.h"

// top / bottom * 2^shift, in lowest terms and both odd unless it is 0. What does not fit has a
// bottom of 0, and so has all that is made of it.
typedef struct {
    int64_t top;
    uint32_t bottom;
    int32_t shift;
} Ratio;

#define RATIO_ONE ((Ratio){1, 1, 0})
#define RATIO_MINUS_ONE ((Ratio){-1, 1, 0})

Ratio ratio_of(int64_t whole);
Ratio ratio_add(Ratio a, Ratio b);
Ratio ratio_multiply(Ratio a, Ratio b);
Ratio ratio_invert(Ratio a);
bool ratio_less(Ratio a, Ratio b); // false also where the difference does not fit
double ratio_value(Ratio a);

// Its value if it is a whole number up to `limit` either way; else 0.
int ratio_small_whole(Ratio a, int limit);

static inline Ratio ratio_negate(Ratio a) {
    return (Ratio){-a.top, a.bottom, a.shift};
}

static inline bool ratio_is_one(Ratio a) {
    return a.top == 1 && a.bottom == 1 && a.shift == 0;
}

// ratio * log(base)^power, where power is -1, 0 or 1.
typedef struct {
    Ratio ratio;
    int base, power;
    bool is_plain; // the constant is short, or the rounding of something that is
} RealConstant;

// A number that rounds to the finite `value` in `type`: a simple fraction if there is one, such as
// 1/3 or 1/1000000, or a simple multiple of log 2, of log 10 or of a reciprocal of these; else
// `value` itself. Two constants of one type are never the same number.
RealConstant real_constant(IrType type, double value);
