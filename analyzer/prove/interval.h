// Intervals of mathematical integers. Ends at or past WIDE_INFINITY mean "unbounded".
#pragma once

#include "ir/type.h"

// Wide enough for a product of two machine words to be compared with a third.
__extension__ typedef __int128 Wide;

#define WIDE_INFINITY ((Wide)1 << 120)

typedef struct {
    Wide lo, hi;
} Interval;

static inline Wide wide_min(Wide a, Wide b) {
    return a < b ? a : b;
}

static inline Wide wide_max(Wide a, Wide b) {
    return a > b ? a : b;
}

static inline Wide wide_abs(Wide a) {
    return a < 0 ? -a : a;
}

static inline bool wide_is_finite(Wide a) {
    return a > -WIDE_INFINITY && a < WIDE_INFINITY;
}

Wide wide_mul_large(Wide a, Wide b);

// Saturates at the infinities, which absorb everything but zero.
static inline Wide wide_mul(Wide a, Wide b) {
    int64_t product = 0;
    bool is_small = a == (int64_t)a && b == (int64_t)b &&
                    !__builtin_mul_overflow((int64_t)a, (int64_t)b, &product);
    return is_small ? product : wide_mul_large(a, b);
}

Wide wide_gcd(Wide a, Wide b);

// Rounds down. As with terms, x / 0 is 0 and x mod 0 is x.
Wide wide_div(Wide a, Wide b);
Wide wide_mod(Wide a, Wide b);

typedef struct {
    char text[44];
} WideText;
WideText wide_text(Wide value);

static inline bool interval_within(Interval inner, Interval outer) {
    return inner.lo >= outer.lo && inner.hi <= outer.hi;
}

static inline Interval interval_hull(Interval a, Interval b) {
    return (Interval){wide_min(a.lo, b.lo), wide_max(a.hi, b.hi)};
}

static inline Interval interval_meet(Interval a, Interval b) {
    return (Interval){wide_max(a.lo, b.lo), wide_min(a.hi, b.hi)};
}

Interval interval_add(Interval a, Interval b);
Interval interval_scale(Interval a, Wide factor);
Interval interval_mul(Interval a, Interval b);
Interval interval_div(Interval a, Interval b);
Interval interval_mod(Interval a, Interval b);

// The values of an integer or bool type; for any other type, its bit patterns.
Interval interval_of_type(IrType type);
