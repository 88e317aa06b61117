// A run follows what TVM's code generators make of a kernel, and says where they differ.
#include "tests/analyzer/exec/harness.h"

#define ARRAYS F32("A", "64") "," F32("W", "64") "," F32("B", "64")
#define TARGET(kind) " T.func_attr({'target': T.target('" kind "')})\n"
#define THREADS(attributes, body)                                                                  \
    SCRIPT(ARRAYS, attributes " tx = T.launch_thread('threadIdx.x', 64)\n" body)
#define KERNEL(kind, body)                                                                         \
    THREADS(" T.func_attr({'calling_conv': 2, 'target': T.target('" kind "')})\n", body)
#define SHARED " S = T.alloc_buffer((64,), 'float32', scope='shared')\n"
#define SYNC(scope) " T.tvm_storage_sync('" scope "')\n"

typedef enum { SURE, MAY_RACE, STEERED } Certainty;

static void expect_certainty(Certainty expected, const char *script) {
    ExecResult result = run_tracked(script).result;
    cr_assert(result.status == EXEC_FINISHED && !result.findings.count, "%s%s", script,
              result.findings.count ? result.findings.items[0].finding.message : result.reason);
    Certainty actual = result.steered ? STEERED : result.races_inconclusive ? MAY_RACE : SURE;
    cr_expect_eq(actual, expected, "%sis %d, not %d", script, actual, expected);
}

Test(back_ends, a_store_of_a_cell_to_itself_races_only_with_a_change) {
#define IN_PARALLEL(body) SCRIPT(ARRAYS, " for i in T.parallel(8):\n  A[0] = A[0]\n" body)
    expect_certainty(SURE, IN_PARALLEL("  B[i] = A[0]\n"));
    run_faulty(IN_PARALLEL("  A[i] = B[i + 1]\n"), RULE_PARALLEL_RACE);
}

Test(back_ends, a_vector_runs_on_into_later_rows) {
#define ROWS(from)                                                                                 \
    SCRIPT(F32("A", "2, 2, 4") "," F32("B", "8"), " B[0:8] = A.vload([" from "], 'float32x8')\n")
    Run run = run_clean(ROWS("0, 1, 2"));
    cr_expect(element(&run, 1, 0) == 7 && element(&run, 1, 7) == 14);
    cr_expect_eq(run_faulty(ROWS("1, 0, 1"), RULE_OUT_OF_BOUNDS)->cell, 16);
    assert_contains(run_faulty(ROWS("0, 0, 4"), RULE_OUT_OF_BOUNDS)->message, "dimension 2");
}

Test(back_ends, an_allocation_has_no_room_for_its_offset) {
#define SCRATCH(layout, last)                                                                      \
    SCRIPT(ARRAYS, " X = T.alloc_buffer((2, 4), 'float32', " layout ")\n X[1, " last "] = A[0]\n")
    expect_certainty(SURE, SCRATCH("elem_offset=1", "2"));
    run_faulty(SCRATCH("elem_offset=1", "3"), RULE_OUT_OF_BOUNDS);
    expect_certainty(SURE, SCRATCH("strides=(5, 1)", "3"));
    expect_certainty(STEERED, SCRATCH("strides=(1, 2)", "3"));
    expect_certainty(STEERED, SCRATCH("strides=(5, 1), elem_offset=1", "3"));
}

Test(back_ends, a_flat_index_overflows_in_its_own_type) {
    // The index is judged before the storage, which is far too small here.
#define FAR(stride)                                                                                \
    "from tvm.script import tirx as T\n@T.prim_func\ndef main(a: T.handle):\n"                     \
    " A = T.match_buffer(a, (3, 1), 'int8', strides=(" stride ", 1))\n A[2, 0] = T.int8(1)\n"
    assert_contains(run_faulty(FAR("1073741824"), RULE_INDEX_OVERFLOW)->message, "2147483648");
    run_faulty(FAR("T.int64(1073741824)"), RULE_OUT_OF_BOUNDS);
}

Test(back_ends, dynamic_shared_memory_has_the_stated_bytes) {
#define POOL(declared, bytes)                                                                      \
    THREADS("", " P = T.alloc_buffer((" declared ",), 'float32', scope='shared.dyn')\n"            \
                " with T.attr(0, 'tirx.dyn_smem_bytes', " bytes "):\n  P[tx] = A[tx]\n")
    run_clean(POOL("0", "256"));
    cr_expect_eq(run_faulty(POOL("0", "252"), RULE_OUT_OF_BOUNDS)->cell, 63);
    cr_expect_eq(run_faulty(POOL("64", "128"), RULE_OUT_OF_BOUNDS)->cell, 32);
    run_refused(THREADS("", " P = T.alloc_buffer((0,), 'uint8', scope='shared.dyn')\n"),
                "unknown size");
}

Test(back_ends, a_launch_says_how_many_threads_and_bytes_there_are) {
#define LAUNCH(threads, bytes)                                                                     \
    "from tvm.script import ir as I, tirx as T\n@I.ir_module\nclass M:\n"                          \
    " @T.prim_func\n def fill():\n"                                                                \
    "  T.func_attr({'calling_conv': 2, 'tirx.kernel_launch_params':\n"                             \
    "               ['threadIdx.x', 'tirx.use_dyn_shared_memory']})\n"                             \
    "  P = T.alloc_buffer((8,), 'int32', scope='shared.dyn')\n"                                    \
    "  tx = T.launch_thread('threadIdx.x', 8)\n  P[tx] = tx\n"                                     \
    " @T.prim_func\n def main():\n  T.call_packed('fill', " threads ", " bytes ")\n"
    expect_certainty(SURE, LAUNCH("8", "32"));
    expect_certainty(STEERED, LAUNCH("16", "32"));
    cr_expect_eq(run_faulty(LAUNCH("8", "28"), RULE_OUT_OF_BOUNDS)->cell, 7);
}

Test(back_ends, a_barrier_orders_what_its_scope_and_target_say) {
#define EXCHANGE(buffer, between)                                                                  \
    SHARED " " buffer "[tx] = A[tx]\n" between " B[tx] = " buffer "[63 - tx]\n"
    expect_certainty(SURE, KERNEL("cuda", EXCHANGE("S", SYNC("shared.dyn"))));
    expect_certainty(MAY_RACE, KERNEL("metal", EXCHANGE("S", SYNC("shared.dyn"))));
    expect_certainty(MAY_RACE, KERNEL("cuda", EXCHANGE("S", SYNC("local"))));
    expect_certainty(MAY_RACE, THREADS("", EXCHANGE("S", SYNC("local"))));
    expect_certainty(MAY_RACE, KERNEL("opencl", EXCHANGE("S", SYNC("warp"))));
    run_faulty(KERNEL("cuda", EXCHANGE("S", SYNC("warp"))), RULE_THREAD_RACE);
    expect_certainty(SURE, KERNEL("opencl", EXCHANGE("S", SYNC("shared"))));
    expect_certainty(SURE, KERNEL("cuda", EXCHANGE("W", SYNC("shared"))));
    expect_certainty(MAY_RACE, KERNEL("opencl", EXCHANGE("W", SYNC("shared"))));
}

Test(back_ends, a_doubtful_fence_forgets_no_reader) {
#define READ_THEN_WRITE(first)                                                                     \
    KERNEL("opencl", " if tx == " first ":\n  B[0] = W[0]\n" SYNC(                                 \
                         "shared") " if tx == 1:\n  B[1] = W[0]\n  W[0] = A[5]\n")
    expect_certainty(SURE, READ_THEN_WRITE("1"));
    expect_certainty(MAY_RACE, READ_THEN_WRITE("0"));
}

Test(back_ends, an_inserted_barrier_may_order_global_memory) {
#define BESIDE_SHARED(last)                                                                        \
    THREADS("", SHARED " W[tx] = A[tx]\n S[tx] = A[tx]\n B[tx] = S[63 - tx]\n " last "\n")
    expect_certainty(SURE, BESIDE_SHARED("B[tx] = W[tx]"));
    expect_certainty(MAY_RACE, BESIDE_SHARED("B[tx] = W[63 - tx]"));
    run_faulty(BESIDE_SHARED("W[0] = A[tx]"), RULE_THREAD_RACE);
    expect_certainty(MAY_RACE, THREADS("", SHARED " with T.attr(0, 'hand_threaded', 1):\n"
                                                  "  S[tx] = A[tx]\n  B[tx] = S[63 - tx]\n"));
}

Test(back_ends, a_thread_that_has_returned_counts_as_arrived_on_cuda) {
#define LEAVE " if tx >= 32:\n  T.thread_return()\n"
    expect_certainty(SURE, KERNEL("cuda", LEAVE SYNC("shared")));
    expect_certainty(STEERED, KERNEL("opencl", LEAVE SYNC("shared")));
    expect_certainty(STEERED, KERNEL("cuda", " if tx < 32:\n " SYNC("shared") LEAVE));
    run_faulty(KERNEL("cuda", LEAVE " if tx < 8:\n " SYNC("shared")), RULE_DIVERGENT_BARRIER);
}

#define ALLREDUCE(attributes, before, condition, after)                                            \
    SCRIPT(                                                                                        \
        ARRAYS, attributes                                                                         \
        " ty = T.launch_thread('threadIdx.y', 2)\n"                                                \
        " tx = T.launch_thread('threadIdx.x', 32)\n"                                               \
        " R = T.alloc_buffer((1,), 'float32', scope='local')\n" before " if " condition ":\n"      \
        "  with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0)]), 'reduce_scope', 0):\n"  \
        "   T.tvm_thread_allreduce(T.uint32(1), A[tx], True, R[0], tx)\n" after)

Test(back_ends, an_all_reduce_of_shuffles_needs_and_orders_one_warp) {
    expect_certainty(SURE, ALLREDUCE(TARGET("cuda"), "", "ty == 0", ""));
    expect_certainty(STEERED, ALLREDUCE("", "", "ty == 0", ""));
    run_faulty(ALLREDUCE(TARGET("opencl"), "", "ty == 0", ""), RULE_DIVERGENT_BARRIER);
    run_faulty(ALLREDUCE(TARGET("cuda"), "", "tx < 16", ""), RULE_DIVERGENT_BARRIER);
#define ACROSS(attributes)                                                                         \
    ALLREDUCE(attributes, " W[ty * 32 + tx] = A[tx]\n", "ty < 2",                                  \
              " B[ty * 32 + tx] = W[63 - ty * 32 - tx]\n")
    run_faulty(ACROSS(TARGET("cuda")), RULE_THREAD_RACE);
    expect_certainty(MAY_RACE, ACROSS(TARGET("opencl")));
    expect_certainty(SURE, ALLREDUCE(TARGET("cuda"), "", "ty < 2", " R[0] = A[tx]\n"));
    expect_certainty(MAY_RACE, ALLREDUCE(TARGET("opencl"), "", "ty < 2", " R[0] = A[tx]\n"));
}

#define SUM(head, after)                                                                           \
    SCRIPT(ARRAYS,                                                                                 \
           " for b in T.thread_binding(2, thread='blockIdx.x'):\n"                                 \
           "  for k in T.thread_binding(64, thread='threadIdx.x'):\n"                              \
           "   with T.sblock('sum'):\n"                                                            \
           "    vb, vk = T.axis.remap('SR', [b, k])\n" head "    W[vb] = W[vb] + A[vk]\n" after)
#define INIT "    with T.init():\n     W[vb] = T.float32(0)\n"

Test(back_ends, only_some_reductions_become_all_reduces) {
    expect_certainty(SURE, SUM(INIT, ""));
    run_faulty(SUM("", ""), RULE_THREAD_RACE);
    expect_certainty(STEERED, SUM("    T.where(b < 1)\n" INIT, ""));
    expect_certainty(SURE, SUM("    T.where(b < 1 and k < 60)\n" INIT, ""));
    expect_certainty(MAY_RACE,
                     SUM(INIT, "  with T.sblock('other'):\n   W[b + 2] = T.float32(0)\n"));
}

Test(back_ends, one_thread_uses_the_total_of_a_reduction) {
    Run run = run_clean(SUM(INIT, "  with T.sblock('use'):\n   B[b] = B[b] + W[b]\n"));
    cr_expect_eq(element(&run, 2, 1), 2 + 2080);
    run_faulty(SUM(INIT, "  with T.sblock('use'):\n   B[b] = B[b] + A[b]\n"), RULE_THREAD_RACE);
}

Test(back_ends, narrow_arithmetic_that_wraps_steers_outside_llvm) {
#define NARROW(attributes, index)                                                                  \
    SCRIPT(ARRAYS, attributes " for i in range(4):\n  x = T.bind(T.Cast('uint8', i + 200))\n"      \
                              "  B[T.Cast('int32', " index ") % 64] = A[0]\n")
    expect_certainty(SURE, NARROW("", "x + T.uint8(52)"));
    expect_certainty(STEERED, NARROW("", "x + T.uint8(53)"));
    expect_certainty(STEERED, NARROW("", "T.shift_left(x, T.uint8(1))"));
    expect_certainty(STEERED, NARROW("", "T.bitwise_not(x)"));
    expect_certainty(SURE, NARROW(TARGET("llvm"), "x + T.uint8(53)"));
}

Test(back_ends, a_loop_whose_end_moves_steers_outside_llvm) {
#define COUNTED(attributes, body)                                                                  \
    SCRIPT(ARRAYS, attributes " N = T.alloc_buffer((1,), 'int32')\n N[0] = 4\n"                    \
                              " for i in range(N[0]):\n  " body "\n")
    expect_certainty(SURE, COUNTED("", "B[i] = A[i]"));
    expect_certainty(STEERED, COUNTED("", "N[0] = 5"));
    expect_certainty(SURE, COUNTED(TARGET("llvm"), "N[0] = 5"));
    run_refused(SCRIPT(ARRAYS,
                       " for i in T.serial(4, annotations={'pragma_debug_skip_region': 1}):\n"
                       "  B[i] = A[i]\n"),
                "pragma");
}

Test(back_ends, the_vectoriser_may_not_keep_lanes_apart) {
#define LANES(body) SCRIPT(ARRAYS, " for v in T.vectorized(4):\n" body)
    expect_certainty(SURE, LANES("  if v < 4:\n   B[v + 1] = A[v]\n"));
    expect_certainty(MAY_RACE, LANES("  if v < 4:\n   A[v + 1] = A[v] * T.float32(3)\n"));
    expect_certainty(
        MAY_RACE, LANES("  X = T.alloc_buffer((1,), 'float32')\n  X[0] = A[v]\n  B[v] = X[0]\n"));
#define ADD(cell)                                                                                  \
    "  B[v] = T.call_extern('float32', 'atomicAdd', T.address_of(W[" cell "]), A[0])\n"
    expect_certainty(SURE, LANES(ADD("v")));
    expect_certainty(STEERED, LANES(ADD("0")));
}

Test(back_ends, a_warp_has_the_targets_lanes) {
#define FROM_LANE_40 " B[tx] = T.tvm_warp_shuffle(T.uint32(0), A[tx], 40, 64, 64)\n"
    Run run = run_clean(KERNEL("rocm", FROM_LANE_40));
    cr_expect_eq(element(&run, 2, 0), 41);
    run_refused(KERNEL("cuda", FROM_LANE_40), "does not fit the warp");
}
