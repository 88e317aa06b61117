// The numbers that TileLang's templates and intrinsics compute. A holds 1, 2, 3, ...
#include "tests/analyzer/exec/harness.h"

#include <math.h>

#define BUFFERS F32("A", "256") ", " F32("B", "256")
#define WORKSPACE                                                                                  \
    " S = T.alloc_buffer((256,), 'float32', scope='shared')\n"                                     \
    " R = T.alloc_buffer((2,), 'float32', scope='local')\n"

static Run run_in(int threads, const char *body) {
    return run_clean(
        arena_format(test_arena(), DEVICE(BUFFERS, "1", "%d", WORKSPACE " %s\n"), threads, body));
}

static double group_sum(int thread, int width, int scale) {
    double sum = 0;
    for (int other = thread / width * width + thread % scale; other < (thread / width + 1) * width;
         other += scale)
        sum += other + 1;
    return sum;
}

Test(tilelang_calls, an_all_reduce_sums_each_group) {
    static const int shapes[][2] = {{4, 1},   {32, 1},   {32, 4},   {64, 1},   {256, 1},
                                    {256, 8}, {256, 16}, {128, 32}, {256, 64}, {8, 8}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int width = shapes[i][0], scale = shapes[i][1];
        Run run = run_in(256, arena_format(test_arena(),
                                           "B[tx] = T.call_extern('float32', 'tl::AllReduce<tl::"
                                           "SumOp, %d, %d, 0>::run', A[tx], S.data)",
                                           width, scale));
        for (int thread = 0; thread < 256; thread++)
            cr_assert_eq(element(&run, 1, thread), group_sum(thread, width, scale),
                         "%d threads, %d apart, in %d", width, scale, thread);
    }
}

Test(tilelang_calls, a_batch_is_reduced_in_place_by_the_threads_of_one_role) {
    Run run = run_in(128, "if tx >= 64:\n"
                          "  R[0] = A[tx]\n"
                          "  R[1] = 0 - A[tx]\n"
                          "  T.call_extern('handle', 'tl::AllReduce<tl::MaxOp, 64, 1, 64, "
                          "tl::NamedBarrier<64>, 2, 128>::run_batch', R.data, S.data)\n"
                          "  B[tx] = R[0] * 1000 + R[1]");
    for (int thread = 64; thread < 128; thread++)
        cr_assert_eq(element(&run, 1, thread), 128000 - 65);
}

Test(tilelang_calls, scans_go_along_either_axis_in_either_direction) {
    enum { HEIGHT = 5, WIDTH = 45, STRIDE = 50 };
    for (int form = 0; form < 4; form++) {
        int along_rows = form % 2, backwards = form / 2;
        Run run = run_in(64, arena_format(test_arena(),
                                          "T.call_extern('handle', 'tl::CumSum2D<64, %d, %s, 0>::"
                                          "run', A.data, B.data, 5, 45, 50, 45)",
                                          along_rows, backwards ? "true" : "false"));
        for (int cell = 0; cell < HEIGHT * WIDTH; cell++) {
            int row = cell / WIDTH, column = cell % WIDTH, own = along_rows ? column : row;
            double sum = 0;
            for (int at = 0; at < (along_rows ? WIDTH : HEIGHT); at++) {
                if (backwards ? at >= own : at <= own)
                    sum += 1 + (along_rows ? row * STRIDE + at : at * STRIDE + column);
            }
            cr_assert_eq(element(&run, 1, cell), sum, "form %d, cell %d", form, cell);
        }
    }
    Run run = run_in(64, "T.call_extern('handle', 'tl::CumMax1D<64, true, 0>::run', A.data, "
                         "B.data, 70)");
    cr_assert_eq(element(&run, 1, 0), 70);
    cr_assert_eq(element(&run, 1, 70), 71);
}

Test(tilelang_calls, values) {
    static const struct {
        const char *value;
        double in_lane_3;
    } cases[] = {
        {"T.tl.__log2(A[tx])", 2},
        {"T.tl.ieee_fdiv(A[tx], A[7], 'rn')", 0.5},
        {"T.tl.fma(A[tx], A[1], A[2])", 11},
        {"T.tl.fast_rcp(A[tx])", 0.25},
        {"T.tl.max_nan(A[tx], A[9])", 10},
        {"T.tl.clamp_symmetric(0 - A[tx], A[1])", -2},
        {"T.tl.pow_of_int(A[tx], 3)", 64},
        {"T.tl.round_ties_away_from_zero(A[tx] / 8)", 1},
        {"T.tl.__ffs(tx * 8)", 4},
        {"T.tl.__ffs(tx - 3)", 0},
        {"T.tl.__ldg(A[tx])", 4},
        {"T.tl.warp_reduce_sum(A[tx])", 528},
        {"T.tl.warp_reduce_bitor(tx * 2)", 62},
        {"T.tl.shfl_xor_sync(T.uint32(4294967295), A[tx], 4, 32)", 8},
        {"T.tl.ballot(tx < 5)", 31},
        {"T.tl.match_any_sync(T.uint32(4294967295), tx // 2)", 12},
        {"T.tl.match_all_sync(T.uint32(4294967295), tx // 2)", 0},
        {"T.tl.get_lane_idx(2) + T.tl.get_warp_idx(2) * 10", 11},
        {"T.tl.all_of(A.data, 9)", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Run run =
            run_in(32, arena_format(test_arena(), "B[tx] = T.Cast('float32', %s)", cases[i].value));
        cr_assert(fabs(element(&run, 1, 3) - cases[i].in_lane_3) < 1e-6, "%s is %g", cases[i].value,
                  element(&run, 1, 3));
    }
    run_refused(DEVICE(BUFFERS, "1", "1", " B[0] = T.tl.ieee_add(A[0], A[1], 'rz')\n"), "ieee_add");
}

Test(tilelang_calls, atomics) {
    Run run = run_in(32, "T.tl.atomic_addx2_elem_op(T.address_of(B[0]), T.address_of(A[tx * 2]))\n"
                         " T.tl.atomic_max_elem_op(T.address_of(B[2]), A[tx], 0)\n"
                         " T.tl.atomic_store_elem_op(T.address_of(B[tx + 8]), A[tx], 5)");
    cr_assert_eq(element(&run, 1, 0), 1 + 32 * 32);
    cr_assert_eq(element(&run, 1, 1), 2 + 32 * 33);
    cr_assert_eq(element(&run, 1, 2), 32);
    cr_assert_eq(element(&run, 1, 9), 2);
}

Test(tilelang_calls, a_copy_to_another_block_arrives_there_itself) {
    Run run = run_clean(
        SCRIPT(BUFFERS, " T.func_attr({'calling_conv': 2, 'cluster_dims': [2, 1, 1]})\n"
                        " bx = T.launch_thread('blockIdx.x', 2)\n"
                        " tx = T.launch_thread('threadIdx.x', 32)\n" WORKSPACE
                        " M = T.alloc_buffer((1,), 'uint64', scope='shared')\n"
                        " if tx == 0:\n"
                        "  T.ptx_init_barrier_thread_count(M[0], 1)\n"
                        " S[tx] = A[bx * 32 + tx]\n"
                        " T.tl.fence_proxy_async()\n"
                        " T.tl.cluster_sync()\n"
                        " if tx == 0:\n"
                        "  T.tl.tma_store_cluster(T.address_of(S[32]), S.data, 1 - bx, 128, M[0])\n"
                        " T.tl.mbarrier_wait_parity(M[0], 0)\n"
                        " B[bx * 32 + tx] = S[32 + tx]\n"
                        " T.tl.cluster_sync()\n"));
    cr_assert_eq(element(&run, 1, 0), 33);
    cr_assert_eq(element(&run, 1, 32), 1);
}
