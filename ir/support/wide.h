// Arithmetic on integers of 128 bits.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Wide enough for a product of two machine words to be compared with a third.
__extension__ typedef __int128 Wide;

#define WIDE_INFINITY ((Wide)1 << 120)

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

static inline bool wide_is_power_of_two(Wide a) {
    return a > 0 && !(a & (a - 1));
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
