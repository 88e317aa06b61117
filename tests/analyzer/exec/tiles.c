// The numbers that TileLang's tile operations compute. A holds 1, 2, 3, ...
#include "tests/support/tiles.h"
#include "ir/support/text.h"
#include "tests/analyzer/exec/harness.h"

#include <math.h>

#define SQUARES F32("A", "4, 4") ", " F32("B", "4, 4")
#define LOADED FRAGMENT(a, "4, 4") "  " COPY("A[0, 0]", "a[0, 0]", "4, 4")

static Run run_tiles(const char *params, const char *kernel) {
    Text text = {.arena = test_arena()};
    text_format(&text, SCRIPT("%s", " "), params);
    for (; *kernel; kernel++)
        text_format(&text, *kernel == '\n' ? "%c " : "%c", *kernel);
    return run_clean(text_string(&text));
}

static double a_at(int row, int column) {
    return row >= 0 && row < 4 && column >= 0 && column < 4 ? row * 4 + column + 1 : 0;
}

#define EXPECT_SQUARE(run, wanted)                                                                 \
    for (int i = 0; i < 4; i++)                                                                    \
        for (int j = 0; j < 4; j++)                                                                \
    cr_assert_eq(element(&(run), 1, (size_t)(i * 4 + j)), (wanted), "at %d, %d", i, j)

// clang-format off
Test(tiles, a_copy_reads_zeros_past_the_edge_and_writes_nothing_there) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 32, SHARED(s, "8, 8")
        "  " COPY("A[bx + 1, 2]", "s[0, 0]", "8, 8") "  " COPY("s[0, 0]", "B[0, 0]", "8, 8")));
    EXPECT_SQUARE(run, a_at(i + 1, j + 2));
}

Test(tiles, a_load_past_the_edge_gives_the_safe_value) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 32,
        "  T.sblock_attr({'safe_value_map': [[A.data, 7.0]]})\n"
        "  for i in T.parallel(4):\n   for j in T.parallel(4):\n    B[i, j] = A[i - 1, -1 - j]\n"));
    EXPECT_SQUARE(run, i ? a_at(i - 1, 3 - j) : 7);
}

Test(tiles, a_product_accumulates_unless_it_clears) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 32, FRAGMENT(c, "4, 4") LOADED "  for k in range(2):\n"
        "   " PRODUCT(gemm, "a", "a", "c", "4", "True, False", "k == 0") "  " COPY("c[0, 0]", "B[0, 0]", "4, 4")));
    EXPECT_SQUARE(run, 2 * (a_at(0, i) * a_at(0, j) + a_at(1, i) * a_at(1, j) +
                            a_at(2, i) * a_at(2, j) + a_at(3, i) * a_at(3, j)));
}

#define REDUCED(how) TILE_KERNEL(1, 32, FRAGMENT(r, "4") LOADED "  " TILE_OP(fill, INTO("r[0]", "4") ", 6") \
    "  " TILE_OP(reduce, FROM("a[0, 0]", "4, 4") ", " INTO("r[0]", "4") ", " how) \
    "  for i in T.parallel(4):\n   for j in T.parallel(4):\n    B[i, j] = r[i]\n")

Test(tiles, a_reduction_takes_either_axis_and_may_keep_what_was_there) {
    Run run = run_tiles(SQUARES, REDUCED("'sum', 1, True"));
    EXPECT_SQUARE(run, 16 * i + 10);
    run = run_tiles(SQUARES, REDUCED("'max', 1, False"));
    EXPECT_SQUARE(run, fmax(6, a_at(i, 3)));
    run = run_tiles(SQUARES, REDUCED("'min', 0, True"));
    EXPECT_SQUARE(run, a_at(0, i));
}

// NOLINTBEGIN(bugprone-macro-parentheses): strings are joined.
#define THROUGH(name, options) TILE_KERNEL(1, 32, SHARED(s, "4, 4") LOADED \
    "  " TILE_OP(name, FROM("a[0, 0]", "4, 4") ", " INTO("s[0, 0]", "4, 4") options) "  " COPY("s[0, 0]", "B[0, 0]", "4, 4"))
// NOLINTEND(bugprone-macro-parentheses)

Test(tiles, scans_and_transposes) {
    Run run = run_tiles(SQUARES, THROUGH(cumsum, ", 1, False"));
    EXPECT_SQUARE(run, a_at(i, j) + a_at(i, j - 1) + a_at(i, j - 2) + a_at(i, j - 3));
    run = run_tiles(SQUARES, THROUGH(cummax, ", 0, True"));
    EXPECT_SQUARE(run, a_at(3, j));
    run = run_tiles(SQUARES, THROUGH(transpose, ""));
    EXPECT_SQUARE(run, a_at(j, i));
}

Test(tiles, each_block_adds_its_tile_once) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(3, 32, LOADED
        "  " TILE_OP(atomicadd, FROM("a[0, 0]", "4, 4") ", " INTO("B[0, 1]", "4, 4"))));
    EXPECT_SQUARE(run, a_at(i, j) + 3 * a_at(i, j - 1));
}

Test(tiles, an_atomic_is_skipped_where_its_source_ends) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 32,
        "  " TILE_OP(atomicmin, FROM("A[0, 2]", "4, 4") ", " INTO("B[0, 0]", "4, 4"))));
    EXPECT_SQUARE(run, j < 2 ? fmin(a_at(i, j), a_at(i, j + 2)) : a_at(i, j));
}

Test(tiles, an_index_counts_from_the_end_where_it_is_negative_throughout) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 32, "  for i in T.parallel(4):\n"
        "   if i == 0:\n    B[i, T.Ramp(0, 1, 4)] = A[i - 1, T.Ramp(-4, 1, 4)]\n"
        "   else:\n    B[i, T.Ramp(0, 1, 4)] = A[i - 2, T.Ramp(0, 1, 4)]\n"));
    EXPECT_SQUARE(run, a_at(i ? i - 2 : 3, j));
}

Test(tiles, each_negative_lane_of_a_slice_counts_from_the_end) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 32, "  for i in T.parallel(4):\n"
        "   B[i, T.Ramp(0, 1, 4)] = A[i, T.Ramp(i - 2, 1, 4)]\n"));
    EXPECT_SQUARE(run, i == 3 ? 0 : a_at(i, (i + j + 2) % 4));
}

Test(tiles, a_reducer_gets_each_iterations_part_once) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 32, TILE_OF(r, "4", "float32", "local.reducer") FRAGMENT(t, "4")
        "  T.sblock_attr({'reducer_info_v2': [[r.data, {'op': 'sum'}]]})\n"
        "  " TILE_OP(reducer_init, INTO("r[0]", "4") ", 1.0")
        "  for i in T.parallel(4):\n   for j in T.parallel(4):\n    T.tl.reducer_update(r[i], A[i, j])\n"
        "  " TILE_OP(finalize_reducer_v2, FROM("r[0]", "4") ", " INTO("t[0]", "4"))
        "  for i in T.parallel(4):\n   for j in T.parallel(4):\n    B[i, j] = t[i]\n"));
    EXPECT_SQUARE(run, 16 * i + 11);
}

// A kernel of 2 by 2 with a stride of 2 and a padding of 1, on an image of 2 by 2.
Test(tiles, an_image_becomes_columns) {
    Run run = run_tiles(F32("A", "1, 2, 2, 1") ", " F32("B", "4, 4"), TILE_KERNEL(1, 32, SHARED(s, "4, 4")
        "  " TILE_OP(im2col, FROM("A[0, 0, 0, 0]", "1, 2, 2, 1") ", " INTO("s[0, 0]", "4, 4") ", 0, 0, 2, 2, 1, 1")
        "  " COPY("s[0, 0]", "B[0, 0]", "4, 4")));
    EXPECT_SQUARE(run, i + j == 3 ? i + 1 : 0);
}

Test(tiles, engines_need_only_the_authors_waits) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 256, SHARED(s, "4, 4") SHARED(t, "4, 4") FRAGMENT(c, "4, 4")
        "  " TILE_OP(async_copy, FROM("A[0, 0]", "4, 4") ", " INTO("s[0, 0]", "4, 4")) "  T.ptx_wait_group(0)\n"
        "  for i in T.parallel(4):\n   for j in T.parallel(4):\n    t[i, j] = T.if_then_else(i == j, 2.0, 0.0)\n"
        "  " PRODUCT(wgmma_gemm, "s", "t", "c", "4", "False, False", "True") "  T.tl.wait_wgmma(0)\n"
        "  " COPY("c[0, 0]", "t[0, 0]", "4, 4") "  if tx == 200:\n   t[0, 0] = s[0, 0] * 2.0\n"
        "  " TILE_OP(tma_copy, FROM("t[0, 0]", "4, 4") ", " INTO("B[0, 0]", "4, 4")) "  T.tl.tma_store_wait(0, False)\n"));
    EXPECT_SQUARE(run, 2 * a_at(i, j));
}

Test(tiles, threads_see_what_their_team_wrote) {
    Run run = run_tiles(SQUARES, TILE_KERNEL(1, 64, SHARED(s, "4, 4") "  if tx >= 32:\n"
        "   " COPY("A[0, 0]", "s[0, 0]", "4, 4") "  if tx < 16:\n   B[tx // 4, tx % 4] = s[3 - tx // 4, tx % 4]\n"));
    EXPECT_SQUARE(run, a_at(3 - i, j));
}
// clang-format on
