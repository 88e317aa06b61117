// Floats narrower than a double, for all lanes: rounding, and the bits that memory holds. Finite
// values of the two 16-bit formats take vector instructions, and the rest go through ir/scalar.h.
#include "analyzer/exec/sweep/sweep.h"

enum { MANTISSA = 52, BIAS = 1023, SIGN_SHIFT = 48, HALF_SIGN = 0x8000 };

#define SIGN (UINT64_C(1) << 63)

typedef struct {
    unsigned cut;          // the low bits of a double's mantissa that it lacks
    uint64_t least_normal; // as the bits of a double
    uint64_t infinity;     // in its own bits
    double down, up;       // between a value, and the double with the same exponent field
} HalfFormat;

static IrScalar power_of_two(int exponent) {
    return (IrScalar){.u = (uint64_t)(exponent + BIAS) << MANTISSA};
}

static HalfFormat format_of(IrType type) {
    unsigned mantissa = type.code == IR_FLOAT ? 10 : 7;
    int bias = type.code == IR_FLOAT ? 15 : 127;
    return (HalfFormat){MANTISSA - mantissa, power_of_two(1 - bias).u,
                        (uint64_t)(2 * bias + 1) << mantissa, power_of_two(bias - BIAS).f,
                        power_of_two(BIAS - bias).f};
}

// Adding a power of two whose last place is the format's rounds to that place.
VECTORIZED static bool round_halves(const Sweeper *s, IrType type, IrScalar *restrict values) {
    HalfFormat format = format_of(type);
    int64_t limit =
        (IrScalar){.f = (IrScalar){.u = (format.infinity - 1) << format.cut}.f * format.up}.i;
    int64_t beyond = 0, least = (int64_t)format.least_normal;
    EACH_LANE (lane, s)
        beyond |= (int64_t)(values[lane].u & ~SIGN) > limit;
    if (beyond)
        return false;
    EACH_LANE (lane, s) {
        IrScalar size = {.u = values[lane].u & ~SIGN};
        uint64_t binade = (uint64_t)(size.i < least ? least : size.i) >> MANTISSA;
        IrScalar large = {.u = (binade + format.cut) << MANTISSA};
        values[lane].u = (IrScalar){.f = size.f + large.f - large.f}.u | (values[lane].u & SIGN);
    }
    return true;
}

void round_lanes(const Sweeper *s, IrType type, IrScalar *values) {
    if (type.bits == 64 || (type.bits == 16 && round_halves(s, type, values)))
        return;
    EACH_ACTIVE (lane, s)
        values[lane].f = type.bits == 32 ? ir_scalar_round32(values[lane].f)
                                         : ir_scalar_round(type, values[lane].f);
}

VECTORIZED static bool decode_halves(const Sweeper *s, IrType type, IrScalar *restrict values) {
    HalfFormat format = format_of(type);
    int64_t special = 0;
    EACH_LANE (lane, s)
        special |= (values[lane].u & format.infinity) == format.infinity;
    if (special)
        return false;
    EACH_LANE (lane, s) {
        IrScalar small = {.u = (values[lane].u & (HALF_SIGN - 1)) << format.cut};
        values[lane].u = (IrScalar){.f = small.f * format.up}.u | (values[lane].u & HALF_SIGN)
                                                                      << SIGN_SHIFT;
    }
    return true;
}

void decode_lanes(const Sweeper *s, IrType type, IrScalar *values) {
    if (type.bits == 64 ||
        (type.bits == 16 && ir_type_is_float(type) && decode_halves(s, type, values)))
        return;
    bool is_integer = ir_type_is_integer(type);
    EACH_ACTIVE (lane, s)
        values[lane] = is_integer ? ir_scalar_wrap(type, values[lane].u)
                                  : ir_scalar_decode(type, values[lane].u);
}

// False unless every value is a finite one of the format.
VECTORIZED static bool encode_halves(const Sweeper *s, IrType type, LaneValues values,
                                     IrScalar *restrict bits) {
    HalfFormat format = format_of(type);
    int64_t other = 0;
    EACH_LANE (lane, s) {
        IrScalar value = lane_of(values, lane), size = {.u = value.u & ~SIGN};
        int64_t own = (int64_t)((IrScalar){.f = size.f * format.down}.u >> format.cut);
        double back = (IrScalar){.u = (uint64_t)own << format.cut}.f * format.up;
        other |= (own >= (int64_t)format.infinity) | (back != size.f);
        bits[lane].u = (uint64_t)own | (value.u & SIGN) >> SIGN_SHIFT;
    }
    return !other;
}

void encode_lanes(const Sweeper *s, IrType type, LaneValues values, IrScalar *bits) {
    if (type.bits == 16 && ir_type_is_float(type) && encode_halves(s, type, values, bits))
        return;
    EACH_ACTIVE (lane, s)
        bits[lane].u = ir_scalar_encode(type, lane_of(values, lane));
}
