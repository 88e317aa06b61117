#include "analyzer/run/compare.h"

#include <math.h>

// The distance from 1 to the next value of the type.
static double epsilon_of(IrType type) {
    double step = 1;
    while (ir_scalar_round(type, 1 + step / 2) == 1 + step / 2)
        step /= 2;
    return step;
}

Tolerance tolerance_for(IrType type) {
    double tolerance = 0;
    if (type.code == IR_FLOAT)
        tolerance = type.bits == 64 ? 1e-9 : type.bits == 32 ? 1e-4 : 1e-2;
    else if (type.code == IR_BFLOAT)
        tolerance = 5e-2;
    else if (ir_type_is_float(type))
        tolerance = epsilon_of(type);
    return (Tolerance){tolerance, tolerance};
}

static double distance(bool is_signed, IrScalar a, IrScalar b) {
    bool less = is_signed ? a.i < b.i : a.u < b.u;
    return (double)(less ? b.u - a.u : a.u - b.u);
}

// Where a float stands among the values of its type, counted from zero.
static IrScalar ordinal(IrType type, double value) {
    IrScalar size = {
        .u = ir_scalar_encode(type, (IrScalar){.f = ir_scalar_round(type, fabs(value))})};
    return (IrScalar){.i = value < 0 ? -size.i : size.i};
}

static void measure_worst(Difference *difference, IrType type) {
    IrScalar a = difference->actual, b = difference->expected;
    double size = type.code == IR_INT ? fabs((double)b.i) : (double)b.u;
    if (ir_type_is_float(type)) {
        size = fabs(b.f);
        difference->absolute = a.f == b.f ? 0 : fabs(a.f - b.f);
        difference->ulps = isfinite(a.f) && isfinite(b.f)
                               ? distance(true, ordinal(type, a.f), ordinal(type, b.f))
                               : difference->absolute;
    } else {
        difference->absolute = difference->ulps = distance(type.code == IR_INT, a, b);
    }
    difference->relative = difference->absolute == 0 ? 0 : difference->absolute / size;
}

// By how much the error passes what is allowed: positive for a mismatch.
static double float_excess(double a, double b, Tolerance tolerance) {
    if (a == b)
        return -INFINITY;
    if (!isfinite(a) || !isfinite(b))
        return INFINITY;
    return fabs(a - b) - (tolerance.absolute + tolerance.relative * fabs(b));
}

Difference arrays_compare(const Array *actual, const Array *expected, Tolerance tolerance,
                          const bool *undefined) {
    Difference difference = {.count = actual->count};
    bool floats = ir_type_is_float(actual->type);
    double worst = -INFINITY;
    for (size_t i = 0; i < actual->count; i++) {
        if (undefined && undefined[i]) {
            difference.undefined++;
            continue;
        }
        IrScalar a = array_get(actual, i), b = array_get(expected, i);
        if (floats && isnan(a.f) && isnan(b.f)) {
            difference.both_nan++;
            continue;
        }
        double excess = floats ? float_excess(a.f, b.f, tolerance)
                               : distance(actual->type.code == IR_INT, a, b);
        difference.mismatches += excess > 0;
        if (excess > worst || i == difference.both_nan + difference.undefined) {
            worst = excess;
            difference.worst = i;
            difference.actual = a;
            difference.expected = b;
        }
    }
    measure_worst(&difference, actual->type);
    return difference;
}
