// Random indices would nearly always leave a buffer. Faults of one element are the hard ones.
#include "tests/analyzer/property/generator.h"
#include "tests/analyzer/property/oracle.h"

typedef struct {
    Span at[FITTED_SIZES + 1][MAX_BUFFERS][2];
} Spans;

static void measure(Arena *parent, const Kernel *kernel, Spans *spans) {
    Arena *arena = arena_new(parent);
    Run run = {0};
    for (int size = 1; size <= FITTED_SIZES; size++) {
        if (size == 1 || kernel->symbolic)
            run = oracle_run(arena, kernel, size, 1);
        for (int i = 0; i < kernel->buffer_count * 2; i++)
            spans->at[size][i / 2][i % 2] = run.spans[i / 2][i % 2];
    }
    arena_free(arena);
}

static void move_indices(Arena *arena, Kernel *kernel, const Spans *spans, int buffer, int axis,
                         int shortfall) {
    int64_t lo = 0;
    for (int size = 1; size <= FITTED_SIZES; size++)
        lo = spans->at[size][buffer][axis].lo < lo ? spans->at[size][buffer][axis].lo : lo;
    VEC_EACH (cell, kernel->cells) {
        if (lo && (*cell)->value == buffer)
            (*cell)->args[axis] = expr_plus(arena, (*cell)->args[axis], -lo - shortfall);
    }
}

static Extent fitted_extent(const Spans *spans, int buffer, int axis, int shortfall) {
    int64_t growth =
        spans->at[FITTED_SIZES][buffer][axis].hi - spans->at[FITTED_SIZES - 2][buffer][axis].hi;
    Extent extent = {growth > 0 ? (int)(growth + 1) / 2 : 0, INT16_MIN};
    for (int size = 1; size <= FITTED_SIZES; size++) {
        int needed = (int)spans->at[size][buffer][axis].hi + 1 - extent.per_n * size - shortfall;
        extent.fixed = needed > extent.fixed ? needed : extent.fixed;
    }
    if (extent.per_n + extent.fixed < 1)
        extent.fixed = 1 - extent.per_n;
    return extent;
}

void kernel_fit(Arena *arena, Kernel *kernel, Dice *dice) {
    int percent =
        kernel->features < WITH_SCRATCH || (kernel->features & (WITH_VIEWS | WITH_CONTROL)) ? 10
                                                                                            : 3;
    Spans spans;
    measure(arena, kernel, &spans);
    for (int buffer = 0; buffer < kernel->buffer_count; buffer++) {
        for (int axis = 0; axis < kernel->buffers[buffer].rank; axis++)
            move_indices(arena, kernel, &spans, buffer, axis, dice_chance(dice, percent));
    }
    measure(arena, kernel, &spans);
    for (int buffer = 0; buffer < kernel->buffer_count; buffer++) {
        for (int axis = 0; axis < kernel->buffers[buffer].rank; axis++)
            kernel->buffers[buffer].shape[axis] =
                fitted_extent(&spans, buffer, axis, dice_chance(dice, percent));
    }
}
