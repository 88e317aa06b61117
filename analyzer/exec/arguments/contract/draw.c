// Random values within each element's leeway: sorted where they ascend, apart where they differ.
#include "analyzer/exec/arguments/contract/keeper.h"
#include "analyzer/exec/arguments/random.h"

#include <math.h>
#include <stdlib.h>

enum {
    WIDEST = 1 << 16, // a wider range only keeps a value from overflowing
    NEAR = 8,         // how far a value strays where no range tells
    END_ODDS = 16,    // against each end of a range, which is where faults are
};

static bool is_float(InputElement element) {
    return ir_type_is_float(element.parameter->values.type);
}

// Without a range of its own, it lies around the value that the element has.
static Leeway range_of(Keeper *keeper, InputElement element) {
    Leeway range = *leeway_of(keeper, element);
    if (range.high - range.low <= WIDEST)
        return range;
    double centre = fmin(fmax(element_value(element), range.low), range.high);
    double reach = is_float(element) ? 1 : NEAR;
    range.low = fmax(range.low, centre - reach);
    range.high = fmin(range.high, centre + reach);
    return range;
}

static double draw_within(Keeper *keeper, InputElement element, Leeway range, double share) {
    double length = (range.high - range.low) * share, fraction = next_fraction(&keeper->random);
    if (is_float(element))
        return range.low + length * fraction;
    uint64_t end = next_random(&keeper->random) % END_ODDS;
    return range.low + floor(end < 2 ? length * (double)end : (floor(length) + 1) * fraction);
}

void draw_again(Keeper *keeper, InputElement element) {
    element_set(element, draw_within(keeper, element, range_of(keeper, element), 1));
}

// The next value that is not taken, going round. The lowest if all are: that may mean "none".
static double untaken(Keeper *keeper, Map *taken, Leeway range, double value) {
    double end = range.high - range.low <= WIDEST ? range.high : fmin(range.high, 0x1p52);
    for (size_t tries = 0; tries <= taken->count; tries++) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the map is a set of odd numbers.
        if (map_add(keeper->reading.arena, taken, (void *)((uintptr_t)(int64_t)value << 1 | 1)))
            return value;
        value = value < end ? value + 1 : range.low;
    }
    return range.low;
}

static int by_value(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void draw_parameter(Keeper *keeper, Parameter *parameter, double share) {
    size_t count = parameter->values.count, first = 0;
    double *values = ARENA_ARRAY(keeper->reading.arena, double, count);
    Map taken = {0};
    for (size_t i = 0; i < count; i++) {
        InputElement element = {parameter, i};
        Leeway leeway = *leeway_of(keeper, element);
        values[i] = element_value(element);
        if (leeway.high - leeway.low <= WIDEST || values[i] < leeway.low || values[i] > leeway.high)
            values[i] = draw_within(keeper, element, range_of(keeper, element), share);
        if (leeway.distinct && !is_float(element) && fabs(values[i]) < 0x1p52)
            values[i] = untaken(keeper, &taken, leeway, values[i]);
        if (!leeway.ascends || i + 1 == count) {
            qsort(values + first, i + 1 - first, sizeof *values, by_value);
            first = i + 1;
        }
    }
    for (size_t i = 0; i < count; i++)
        element_set((InputElement){parameter, i}, values[i]);
}

void draw_all(Keeper *keeper, double share) {
    const Arguments *arguments = keeper->reading.arguments;
    for (size_t i = 0; i < arguments->function->function.params.count; i++) {
        if (map_get(&keeper->leeways, &arguments->parameters[i]))
            draw_parameter(keeper, &arguments->parameters[i], share);
    }
}
