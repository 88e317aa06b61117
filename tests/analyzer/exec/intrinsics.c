// Each mathematical and bitwise intrinsic, from its name in a script to its value. The operands
// come from memory, so that nothing is folded: A[i] is i + 1.
#include "tests/analyzer/exec/harness.h"

#include <math.h>

typedef struct {
    const char *call;
    double value;
} Case;

static void expect_values(const char *type, const Case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Run run = run_clean(arena_format(test_arena(),
                                         SCRIPT("A: T.Buffer((8,), '%s')", " A[0] = T.%s\n"), type,
                                         cases[i].call));
        cr_expect_float_eq(element(&run, 0, 0), cases[i].value, 1e-6 * fabs(cases[i].value),
                           "%s is %.9g", cases[i].call, element(&run, 0, 0));
    }
}

Test(intrinsics, of_floats) {
    static const Case cases[] = {
        {"exp(A[1])", 7.3890561},
        {"exp2(A[2])", 8},
        {"exp10(A[1])", 100},
        {"log(A[1])", 0.69314718},
        {"log2(A[7])", 3},
        {"log10(A[1])", 0.30103},
        {"log1p(A[1])", 1.0986123},
        {"sqrt(A[1])", 1.4142136},
        {"rsqrt(A[3])", 0.5},
        {"pow(A[1], A[4])", 32},
        {"erf(A[0])", 0.84270079},
        {"sigmoid(A[0])", 0.73105858},
        {"fabs(-A[2])", 3},
        {"floor(-A[2] / 2)", -2},
        {"ceil(A[2] / 2)", 2},
        {"trunc(-A[2] / 2)", -1},
        {"nearbyint(A[4] / 2)", 2},
        {"sin(A[0])", 0.84147098},
        {"cos(A[0])", 0.54030231},
        {"tan(A[0])", 1.5574077},
        {"asin(A[0] / 2)", M_PI / 6},
        {"acos(A[0] / 2)", M_PI / 3},
        {"atan(A[0])", M_PI / 4},
        {"atan2(A[0], -A[0])", 3 * M_PI / 4},
        {"sinh(A[0])", 1.1752012},
        {"cosh(A[0])", 1.5430806},
        {"tanh(A[0])", 0.76159416},
        {"asinh(A[0])", 0.88137359},
        {"acosh(A[1])", 1.3169579},
        {"atanh(A[0] / 2)", 0.54930614},
        {"hypot(A[2], A[3])", 5},
        {"copysign(A[2], -A[0])", -3},
        {"nextafter(A[0], A[1]) - A[0]", 0x1p-23},
        {"ldexp(A[2], T.Cast('int32', A[1]))", 12},
        {"fmod(-A[6], A[3])", -3},
        {"fma(A[1], A[2], A[3])", 10},
        {"Cast('float32', T.isnan(T.sqrt(-A[0])))", 1},
    };
    expect_values("float32", cases, COUNT_OF(cases));
}

Test(intrinsics, of_integers) {
    static const Case cases[] = {
        {"bitwise_and(A[5], A[2])", 2},
        {"bitwise_or(A[5], A[2])", 7},
        {"bitwise_xor(A[5], A[2])", 5},
        {"bitwise_not(A[5])", -7},
        {"shift_left(A[2], A[3])", 48},
        {"shift_right(-A[6], A[0])", -4},
        {"shift_right(T.Cast('uint32', -A[0]), T.uint32(28))", 15},
        {"popcount(-A[1])", 31},
        {"clz(A[3])", 29},
    };
    expect_values("int32", cases, COUNT_OF(cases));
}
