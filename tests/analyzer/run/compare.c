// Tolerances, and the measures of a difference.
#include "analyzer/run/compare.h"
#include "tests/support/support.h"

#include <math.h>

static Difference compared(IrType type, IrScalar actual, IrScalar expected) {
    Array a = array_new(test_arena(), type, (Shape){0}), b = array_new(test_arena(), type, a.shape);
    array_set(&a, 0, actual);
    array_set(&b, 0, expected);
    return arrays_compare(&a, &b, tolerance_for(type), NULL);
}

static bool agree(double actual, double expected) {
    return !compared(IR_FLOAT32, (IrScalar){.f = actual}, (IrScalar){.f = expected}).mismatches;
}

Test(compare, each_float_type_has_its_tolerance) {
    cr_expect_eq(tolerance_for(IR_FLOAT64).relative, 1e-9);
    cr_expect_eq(tolerance_for(IR_FLOAT32).absolute, 1e-4);
    cr_expect_eq(tolerance_for(IR_TYPE(IR_FLOAT, 16)).relative, 1e-2);
    cr_expect_eq(tolerance_for(IR_TYPE(IR_BFLOAT, 16)).relative, 5e-2);
    cr_expect_eq(tolerance_for(IR_TYPE(IR_FLOAT8_E5M2, 8)).relative, 0.25);
    cr_expect(agree(1000.09375, 1000) && !agree(1000.125, 1000));
    cr_expect(agree(0x1p-14, 0) && !agree(0x1p-13, 0));
}

Test(compare, what_is_not_finite_agrees_only_with_itself) {
    cr_expect(agree(INFINITY, INFINITY) && agree(NAN, NAN));
    cr_expect(!agree(1, INFINITY) && !agree(-INFINITY, INFINITY));
    cr_expect(!agree(NAN, 1) && !agree(1, NAN));
}

Test(compare, ulps_count_across_zero) {
    IrType half = IR_TYPE(IR_FLOAT, 16);
    cr_expect_eq(compared(half, (IrScalar){.f = -0x1p-24}, (IrScalar){.f = 0x1p-23}).ulps, 3);
}

Test(compare, large_integers_do_not_pass_through_a_double) {
    Difference difference =
        compared(IR_INT64, (IrScalar){.i = INT64_MAX}, (IrScalar){.i = INT64_MAX - 1});
    cr_expect(difference.mismatches == 1 && difference.absolute == 1);
}
