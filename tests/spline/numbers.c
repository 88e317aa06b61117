// The spline kernels against the reference, as built and as lowered.
#include "analyzer/exec/arguments/array.h"
#include "fixtures/spline/spline.h"
#include "tests/spline/reference.h"
#include "tests/support/support.h"

#include <math.h>

enum { EDGES = 24, EDGE_OFFSET = 1000, ROWS = 4 };

typedef struct {
    TirContext *c;
    Splines splines;
    SplineVariant variant;
    double pseudo[EDGES][DIMS];
    size_t count; // splines of an edge
} Case;

typedef struct {
    Array basis, weight_index;
    TirResult result;
} Outputs;

// The ends, then each knot between its two neighbours in the float type, then scattered values.
static double coordinate(const Splines *splines, int e, int d) {
    int cells = splines->kernel_size[d] - splines->degree * splines->is_open_spline[d];
    int knot = (e + 1) / 3, side = (e + 1) % 3 - 1, exponent;
    if (e < 2)
        return e;
    if (knot >= cells)
        return rounded(splines, fmod((e * DIMS + d) * 0.618034, 1));
    double nearest = rounded(splines, (double)knot / cells);
    frexp(nextafter(nearest, side), &exponent);
    return nearest + side * ldexp(1, exponent - (splines->is_half ? 11 : 24));
}

static void free_context(void *context) {
    tir_context_free(context);
}

static Case case_of(bool is_half, int degree) {
    Case test = {tir_context_new(),
                 {is_half, degree, {7, 5, 6}, {1, 0, 1}},
                 {is_half ? "float16" : "float32", degree}};
    arena_defer(test_arena(), free_context, test.c);
    test.count = (size_t)spline_count(&test.splines);
    for (int i = 0; i < EDGES * DIMS; i++)
        test.pseudo[i / DIMS][i % DIMS] = coordinate(&test.splines, i / DIMS, i % DIMS);
    return test;
}

static Array flat(IrType type, size_t count) {
    int64_t *extent = arena_copy(test_arena(), &(int64_t){(int64_t)count}, sizeof *extent);
    return array_new(test_arena(), type, (Shape){extent, 1});
}

// `more` holds the arguments that only the vertex form has, whose buffers are flat.
static Outputs run(Case *test, TirNode kernel, const TirArgument *more, size_t more_count) {
    const char *name = test->variant.type;
    IrType type = IR_TYPE(IR_FLOAT, test->splines.is_half ? 16 : 32);
    Array pseudo = flat(type, (size_t)EDGES * DIMS);
    for (size_t i = 0; i < pseudo.count; i++)
        array_set(&pseudo, i, (IrScalar){.f = test->pseudo[i / DIMS][i % DIMS]});
    Outputs outputs = {flat(type, EDGES * test->count), flat(IR_INT32, EDGES * test->count)};
    const int64_t in[] = {EDGES, DIMS}, out[] = {EDGES, (int64_t)test->count};
    Shape input = more ? pseudo.shape : (Shape){in, 2};
    Shape output = more ? outputs.basis.shape : (Shape){out, 2};
    const TirArgument common[] = {
        {"pseudo", name, input.extents, input.rank, pseudo.data},
        {"kernel_size", "int32", &in[1], 1, test->splines.kernel_size},
        {"is_open_spline", "uint8", &in[1], 1, test->splines.is_open_spline},
        {"basis", name, output.extents, output.rank, outputs.basis.data},
        {"weight_index", "int32", output.extents, output.rank, outputs.weight_index.data}};
    VEC(TirArgument) all = {0};
    for (size_t i = 0; i < COUNT_OF(common) + more_count; i++)
        VEC_PUSH(test_arena(), all, i < COUNT_OF(common) ? common[i] : more[i - COUNT_OF(common)]);
    outputs.result = tir_run(test->c, kernel, NULL, all.items, all.count);
    return outputs;
}

static Outputs run_whole(Case *test, TirNode kernel) {
    Outputs outputs = run(test, kernel, NULL, 0);
    cr_assert_eq(outputs.result.status, TIR_OK, "%s", outputs.result.text);
    return outputs;
}

// Rows of unequal length, one of them empty, that hold the items rotated by `turn`.
static Outputs run_tile(Case *test, TirNode kernel, int32_t turn) {
    int32_t items = (int32_t)(EDGES * test->count);
    int32_t row_starts[ROWS + 1] = {0, 3, 3, items - turn, items};
    uint32_t first = (uint32_t)(EDGE_OFFSET * test->count);
    uint32_t offsets[ROWS] = {first + turn, 0, first + turn + 3, first};
    const TirArgument more[] = {{"offsets", "uint32", (const int64_t[]){ROWS}, 1, offsets},
                                {"row_starts", "int32", (const int64_t[]){ROWS + 1}, 1, row_starts},
                                {"num_splines", .value = (int64_t)test->count},
                                {"edge_offset", .value = EDGE_OFFSET}};
    return run(test, kernel, more, COUNT_OF(more));
}

static void expect_reference(const Case *test, Outputs outputs) {
    double tolerance = test->splines.is_half ? 1e-3 : 1e-6;
    for (size_t e = 0; e < EDGES; e++) {
        double sum = 0;
        for (size_t s = 0, at = e * test->count; s < test->count; s++, at++) {
            Item wanted = reference_item(&test->splines, test->pseudo[e], (int)s);
            double basis = array_get(&outputs.basis, at).f;
            cr_assert(array_get(&outputs.weight_index, at).i == wanted.weight_index &&
                          fabs(basis - wanted.basis) <= tolerance,
                      "%s, degree %d, edge %zu, spline %zu", test->variant.type,
                      test->variant.degree, e, s);
            sum += basis;
        }
        cr_assert_float_eq(sum, 1, tolerance, "edge %zu sums to %.9g", e, sum);
    }
}

static void expect_rotation(Outputs tile, Outputs whole, size_t turn) {
    cr_assert_eq(tile.result.status, TIR_OK, "%s", tile.result.text);
    for (size_t i = 0; i < whole.basis.count; i++) {
        size_t from = (i + turn) % whole.basis.count;
        cr_assert(array_bits(&tile.basis, i) == array_bits(&whole.basis, from) &&
                      array_bits(&tile.weight_index, i) == array_bits(&whole.weight_index, from),
                  "item %zu", i);
    }
}

Test(numbers, the_whole_tensor_form_agrees_with_the_reference) {
    for (int i = 0; i < 6; i++) {
        Case test = case_of(i % 2, 1 + i / 2);
        TirNode kernel = spline_basis(test.c, test.variant);
        expect_reference(&test, run_whole(&test, kernel));
        expect_reference(&test, run_whole(&test, tir_lower(test.c, kernel, NULL)));
    }
}

Test(numbers, the_vertex_form_has_the_same_bits_over_ragged_rows) {
    enum { TURN = 37 };
    for (int i = 0; i < 6; i++) {
        Case test = case_of(i % 2, 1 + i / 2);
        TirNode kernel = spline_vertex(test.c, test.variant);
        Outputs whole = run_whole(&test, spline_basis(test.c, test.variant));
        expect_rotation(run_tile(&test, kernel, TURN), whole, TURN);
        expect_rotation(run_tile(&test, tir_lower(test.c, kernel, NULL), TURN), whole, TURN);
    }
}

// 0.2 is 0.19995 in float16. Five times that is below 1, but rounds to it.
Test(numbers, rounding_to_float16_carries_a_position_over_a_knot) {
    for (int is_half = 0; is_half < 2; is_half++) {
        Case test = case_of(is_half, 1);
        test.pseudo[0][1] = 0x1.998p-3;
        Outputs outputs = run_whole(&test, spline_basis(test.c, test.variant));
        cr_expect_eq(array_get(&outputs.weight_index, 0).i, is_half ? 7 : 0);
    }
}

Test(numbers, forgetting_the_edge_offset_reads_past_the_tile) {
    Case test = case_of(false, 2);
    test.variant.forgets_edge_offset = true;
    TirResult result = run_tile(&test, spline_vertex(test.c, test.variant), 0).result;
    cr_assert_eq(result.status, TIR_FAULT);
    assert_contains(result.text, "error[out-of-bounds]: pseudo[");
    assert_contains(result.text, "reads element 3000 of pseudo, which has 72");
}
