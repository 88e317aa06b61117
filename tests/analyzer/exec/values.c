// What correct kernels compute.
#include "ir/make.h"
#include "tests/analyzer/exec/harness.h"

Test(values, narrow_types_round_and_wrap_at_every_step) {
    const char *script = SCRIPT("H: T.Buffer((1,), 'float16'), B: T.Buffer((1,), 'int8')",
                                " for i in range(3000):\n"
                                "  H[0] = H[0] + T.float16(1)\n"
                                " B[0] = B[0] + T.int8(127)\n");
    Run run = run_clean(script), wide = run_with(script, (ExecRequest){.in_float64 = true});
    cr_expect_eq(element(&run, 0, 0), 2048);
    cr_expect_eq(element(&run, 1, 0), -128);
    cr_expect_eq(element(&wide, 0, 0), 3001);
}

Test(values, a_vector_store_loads_first_and_an_off_lane_touches_nothing) {
    Run run = run_clean(SCRIPT(F32("A", "5") "," F32("B", "3"),
                               " A[T.Ramp(1, 1, 4)] = A[T.Ramp(0, 1, 4)]\n"
                               " B.vstore([T.Ramp(1, 1, 4)], A[T.Ramp(1, 1, 4)], "
                               "predicate=T.Ramp(1, 1, 4) < T.Broadcast(3, 4))\n"));
    cr_expect_eq(element(&run, 0, 4), 4);
    cr_expect_eq(element(&run, 1, 2), 2);
    cr_expect(!run.result.written[1][3] && run.result.written[1][4]);
}

Test(values, views_share_bytes) {
    Run run =
        run_clean(SCRIPT(I32("A", "3"), " S = T.alloc_buffer((1,), 'float32')\n"
                                        " Bytes = T.decl_buffer((4,), 'uint8', data=S.data)\n"
                                        " Nibbles = T.decl_buffer((8,), 'int4', data=S.data)\n"
                                        " S[0] = T.float32(1)\n"
                                        " A[0] = T.Cast('int32', Bytes[3])\n"
                                        " A[1] = T.Cast('int32', Nibbles[6])\n"
                                        " Bytes[3] = T.uint8(64)\n"
                                        " A[2] = T.reinterpret('int32', S[0])\n"));
    cr_expect_eq(element(&run, 0, 0), 0x3f);
    cr_expect_eq(element(&run, 0, 1), -1);
    cr_expect_eq(element(&run, 0, 2), 0x40800000);
}

Test(values, reinterpret_regroups_lanes) {
    Run run = run_clean(SCRIPT("B: T.Buffer((4,), 'uint8')," I32("A", "1"),
                               " A[0] = T.reinterpret('int32', B[T.Ramp(0, 1, 4)])\n"
                               " B[T.Ramp(0, 1, 4)] = T.reinterpret('uint8x4', A[0] * 2)\n"));
    cr_expect_eq(element(&run, 1, 0), 0x04030201);
    cr_expect_eq(element(&run, 0, 3), 8);
}

Test(values, a_match_buffer_is_a_window) {
    Run run = run_clean(SCRIPT(
        F32("A", "4, 4") "," I32("B", "2"),
        " with T.sblock('b'):\n"
        "  s = T.int32()\n"
        "  W = T.match_buffer(A[1:3, 2:4], (2, 2), 'float32', strides=(s, 1), offset_factor=1)\n"
        "  W[0, 0] = W[1, 1]\n"
        "  B[0] = s\n"
        "  B[1] = W.elem_offset\n"));
    cr_expect_eq(element(&run, 0, 6), 12);
    cr_expect_eq(element(&run, 1, 0), 4);
    cr_expect_eq(element(&run, 1, 1), 6);
}

Test(values, init_runs_when_the_reduction_axis_is_at_its_start) {
    Run run = run_clean(SCRIPT(F32("A", "2, 3") "," F32("B", "2"),
                               " for k, i in T.grid(3, 2):\n"
                               "  with T.sblock('sum'):\n"
                               "   vi, vk = T.axis.remap('SR', [i, k])\n"
                               "   with T.init():\n"
                               "    B[vi] = T.float32(100)\n"
                               "   B[vi] = B[vi] + A[vi, vk]\n"));
    cr_expect_eq(element(&run, 1, 1), 115);
}

Test(values, loops_can_be_left_early) {
    Run run = run_clean(SCRIPT(I32("A", "2"), " for i in range(10):\n"
                                              "  if i == 2:\n"
                                              "   continue\n"
                                              "  if i == 5:\n"
                                              "   break\n"
                                              "  A[0] = A[0] + i\n"
                                              " while A[1] < 100:\n"
                                              "  A[1] = A[1] * 2\n"
                                              " T.ret(0)\n"
                                              " A[0] = 0\n"));
    cr_expect_eq(element(&run, 0, 0), 9);
    cr_expect_eq(element(&run, 0, 1), 128);
}

#define FACTORIAL(n)                                                                               \
    "@I.ir_module\n"                                                                               \
    "class Module:\n"                                                                              \
    " @T.prim_func\n"                                                                              \
    " def product(n: T.int32) -> T.int32:\n"                                                       \
    "  if n == 0:\n"                                                                               \
    "   return 1\n"                                                                                \
    "  return n * T.call_extern('int32', 'product', n - 1)\n"                                      \
    " @T.prim_func\n"                                                                              \
    " def main(A: T.Buffer((1,), 'int32')):\n"                                                     \
    "  A[0] = T.call_extern('int32', 'product', A[0] * " n ")\n"

Test(values, recursion_is_bounded) {
    Run run = run_clean(FACTORIAL("5"));
    cr_expect_eq(element(&run, 0, 0), 120);
    run_refused(FACTORIAL("-1"), "the calls to product nest too deeply");
}

Test(values, what_is_not_modelled_is_refused_only_if_it_runs) {
    run_refused(SCRIPT("", " T.call_extern('int32', 'mystery')\n"), "the call to mystery");
    run_clean(SCRIPT(I32("A", "1"), " if A[0] == 0:\n  T.call_extern('int32', 'mystery')\n"));
}

Test(values, work_and_memory_are_bounded) {
    Run run = run_with(SCRIPT(I32("A", "1"), " while A[0] > 0:\n  A[0] = 1\n"), (ExecRequest){0});
    cr_expect_eq(run.result.status, EXEC_STEP_LIMIT);
    assert_contains(run.result.reason, "1000000 steps");
    run = run_with(DEVICE(I32("A", "1"), "1000000", "1024", " A[0] = 1\n"), (ExecRequest){0});
    cr_expect_eq(run.result.status, EXEC_STEP_LIMIT);
    run_refused(SCRIPT("", " S = T.alloc_buffer((2000000000, 2000000000), 'float64')\n"), "GiB");
    run_refused(DEVICE(I32("A", "1"), "1", "1000000", " A[0] = 1\n"), "threads in a block");
}

typedef IrRef Builder(Arena *arena, IrRef load);

// Runs A[0] = build(A[0]).
static Run run_built(Builder *build) {
    Arena *arena = test_arena();
    IrRef buffer = ir_buffer(arena, "A", IR_INT64, (IrList){0}, NULL);
    IrRef value = build(arena, ir_load(arena, buffer, (IrList){0}));
    IrRef function = IR_MAKE(arena, .kind = IR_FUNCTION,
                             .function = {"main", IR_LIST(arena, buffer),
                                          .body = ir_store(arena, buffer, (IrList){0}, value)});
    return run_module(IR_MAKE(arena, .kind = IR_MODULE, .module = {IR_LIST(arena, function)}),
                      (ExecRequest){0});
}

static IrRef doubled_in_both_arms(Arena *arena, IrRef load) {
    IrRef value = load, test = ir_binary(arena, IR_OP_GT, load, ir_int(arena, IR_INT64, 0));
    for (int i = 0; i < 50; i++) {
        IrRef twice = ir_binary(arena, IR_OP_ADD, value, value);
        value = i % 2 ? ir_select(arena, test, twice, value)
                      : ir_call(arena, IR_OP_IF_THEN_ELSE, IR_INT64,
                                IR_LIST(arena, test, twice, value));
    }
    return value;
}

Test(values, shared_nodes_are_compiled_once) {
    Run run = run_built(doubled_in_both_arms);
    cr_expect_eq(element(&run, 0, 0), 0x1p50);
}

static IrRef sum_of_odd_numbers(Arena *arena, IrRef load) {
    IrRef x = ir_var(arena, "x", IR_INT64), y = ir_var(arena, "y", IR_INT64);
    IrRef k = ir_var(arena, "k", IR_INT64), zero = ir_int(arena, IR_INT64, 0);
    IrRef reducer = IR_MAKE(arena, .kind = IR_REDUCER,
                            .reducer = {IR_LIST(arena, x), IR_LIST(arena, y),
                                        IR_LIST(arena, ir_binary(arena, IR_OP_ADD, x, y)),
                                        IR_LIST(arena, zero)});
    IrRef axis =
        IR_MAKE(arena, .kind = IR_AXIS,
                .axis = {IR_AXIS_REDUCE, k, ir_range(arena, load, ir_int(arena, IR_INT64, 9))});
    IrRef odd = ir_binary(arena, IR_OP_NE, zero,
                          ir_binary(arena, IR_OP_FLOORMOD, k, ir_int(arena, IR_INT64, 2)));
    return IR_MAKE(arena, .kind = IR_REDUCE, .type = IR_INT64,
                   .reduce = {reducer, IR_LIST(arena, k), IR_LIST(arena, axis), .condition = odd});
}

Test(values, a_reduce_folds_its_axes) {
    Run run = run_built(sum_of_odd_numbers);
    cr_expect_eq(element(&run, 0, 0), 25);
}

static void note_write(const ExecAccess *access, void *context) {
    if (access->writes && access->parameter == 1 && access->byte_offset == 8 && access->cell == 2)
        *(NamedValues *)context = exec_position(test_arena(), access->machine);
}

Test(values, an_observer_sees_each_access_and_where_it_stands) {
    NamedValues last = {0};
    run_with(
        SCRIPT(F32("A", "4") "," F32("B", "4"), " for i, j in T.grid(2, 4):\n  B[j] += A[j]\n"),
        (ExecRequest){.on_access = note_write, .context = &last});
    cr_expect_str_eq(values_text(last), "i=1 j=2");
}

Test(values, odd_widths_are_packed_across_bytes) {
    Run run = run_clean(SCRIPT(I32("A", "4"), " S = T.alloc_buffer((4,), 'int13')\n"
                                              " for i in range(4):\n"
                                              "  S[3 - i] = T.Cast('int13', A[i] * -1000)\n"
                                              " for i in range(4):\n"
                                              "  A[i] = T.Cast('int32', S[i])\n"));
    for (size_t i = 0; i < 4; i++)
        cr_expect_eq(element(&run, 0, i), -1000.0 * (double)(4 - i));
}
