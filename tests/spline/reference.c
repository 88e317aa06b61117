#include "tests/spline/reference.h"

#include <math.h>

int spline_count(const Splines *splines) {
    return (int)lround(pow(splines->degree + 1, DIMS));
}

// float16 has 11 significant bits, and no step below 2^-24.
double rounded(const Splines *splines, double value) {
    if (!splines->is_half)
        return (float)value;
    int exponent;
    frexp(value, &exponent);
    double step = fmax(ldexp(1, exponent - 11), 0x1p-24);
    return nearbyint(value / step) * step;
}

// The recurrence of Cox and de Boor, for knots at 0, 1, 2 and so on.
static double b_spline(int degree, double x) {
    if (!degree)
        return x >= 0 && x < 1;
    return (x * b_spline(degree - 1, x) + (degree + 1 - x) * b_spline(degree - 1, x - 1)) / degree;
}

Item reference_item(const Splines *splines, const double pseudo[DIMS], int s) {
    Item item = {.basis = 1};
    int p = splines->degree, stride = 1;
    for (int d = 0; d < DIMS; d++, s /= p + 1) {
        int k = s % (p + 1), size = splines->kernel_size[d];
        double v = rounded(splines, pseudo[d] * (size - p * splines->is_open_spline[d]));
        item.weight_index += ((int)v + k) % size * stride;
        item.basis *= b_spline(p, v - floor(v) + p - k);
        stride *= size;
    }
    return item;
}
