#include "ir/support/wide.h"

#include <stddef.h>

static bool fits_word(Wide a) {
    return a == (int64_t)a && a != INT64_MIN;
}

Wide wide_mul_large(Wide a, Wide b) {
    Wide product = 0;
    if (a == 0 || b == 0)
        return 0;
    if (__builtin_mul_overflow(a, b, &product) || !wide_is_finite(product))
        return (a < 0) == (b < 0) ? WIDE_INFINITY : -WIDE_INFINITY;
    return product;
}

Wide wide_div(Wide a, Wide b) {
    if (b == 0)
        return 0;
    // Dividing words is several times faster.
    Wide quotient = fits_word(a) && fits_word(b) ? (int64_t)a / (int64_t)b : a / b;
    return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

Wide wide_mod(Wide a, Wide b) {
    if (wide_is_power_of_two(b))
        return a & (b - 1);
    return a - wide_div(a, b) * b;
}

Wide wide_gcd(Wide a, Wide b) {
    for (a = wide_abs(a), b = wide_abs(b); b;) {
        Wide remainder = wide_mod(a, b);
        a = b;
        b = remainder;
    }
    return a;
}

WideText wide_text(Wide value) {
    WideText result = {"-"};
    size_t end = value < 0;
    for (Wide rest = value / 10; rest; rest /= 10)
        end++;
    do {
        result.text[end--] = (char)('0' + (int)wide_abs(value % 10));
        value /= 10;
    } while (value);
    return result;
}
