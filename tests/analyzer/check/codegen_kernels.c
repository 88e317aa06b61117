// What becomes of a kernel when it is split off its host, and when WebGPU prints it.
#include "tests/analyzer/check/codegen.h"

#include "ir/prepare.h"
#include "ir/walk.h"

// clang-format off
Test(codegen_kernels, a_return_is_kept_for_cuda_and_leaves_only_its_kernel) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 32),
         TARGET("`opencl|cuda`") THREADS("64") "if tx >= 32:\n    return 0\nA[tx] = 0.0", .because = "only for CUDA"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) SCALAR(n),
         "with T.attr(0, '`device_scope|pragma_note`', 0):\n    if n < 0 or n > 3:\n        return 0\nA[n] = 0.0",
         .because = "device_scope"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_kernels, a_total_of_the_outermost_loop_stays_on_the_host) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, MATRIX(A, 4, 32) FLOATS(B, 4),
         "for i in `range(4)|T.thread_binding(4, thread='blockIdx.x')`:\n"
         "    for tx in T.thread_binding(32, thread='threadIdx.x'):\n        with T.sblock('r'):\n"
         "            v, k = T.axis.remap('SR', [i, tx])\n            with T.init():\n                B[v] = 0.0\n"
         "            B[v] = B[v] + A[v, k]", .because = "outside the kernel"},
    };
    EXPECT_VERDICTS(cases);
}

#define EACH_V "for v in `T.thread_binding(2, thread='vthread.x')|range(2)`:\n    "

Test(codegen_kernels, a_virtual_thread_extends_over_its_whole_kernel) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(B, 1),
         THREADS("1") "L = T.alloc_buffer((2,), 'float32', scope='local')\n" EACH_V "L[v] = A[v]\nB[0] = L[0] + L[1]",
         .because = "whole kernel"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 2) FLOATS(B, 2) FLOATS(C, 1),
         THREADS("1") EACH_V "x = T.bind(A[v])\n    B[v] = x + x\nC[0] = C[0] + 1.0", .because = "whole kernel"},
    };
    EXPECT_VERDICTS(cases);
}

#define ON_WEBGPU TARGET("`webgpu|cuda`")

Test(codegen_kernels, webgpu_has_no_casts_of_pointers_no_int64_and_stores_lane_by_lane) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 70001),
         ON_WEBGPU "bx = T.launch_thread('blockIdx.x', 70001)\nA[bx] = 0.0", .because = "65535"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) ARRAY(B, "8", float16),
         ON_WEBGPU THREADS("8") "V = T.decl_buffer((8,), 'float16', data=A.data)\nB[tx] = V[tx]", .because = "type of its storage"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         ON_WEBGPU THREADS("T.int64(4)") "A[tx * T.int64(1073741824) // T.int64(1073741824)] = 0.0", .because = "narrows"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 8),
         ON_WEBGPU THREADS("1") "J[T.Ramp(1, 1, 4)] = J[T.Ramp(0, 1, 4)]", .because = "each lane"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 64) FLOATS(C, 8),
         ON_WEBGPU THREADS("1") LOCAL(J, int32) "J[0] = 15\nC[T.Ramp(0, 1, 4)] = B[T.Ramp(J[0] * 4, 1, 4)]\n"
         "J[0] = 1\nC[T.Ramp(4, 1, 4)] = A[T.Ramp(J[0] * 4, 1, 4)]", .because = "reuse"},
    };
    EXPECT_VERDICTS(cases);
}

#define ON_HOST .because = "on the host"
#define THROUGH_L "L[0] = A[tx]\nB[tx] = L[0]"

Test(codegen_kernels, private_memory_that_lies_before_the_launch_is_shared) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 64) "`L: T.Buffer((1,), 'float32', scope='local')|`",
         THREADS("64") "`|" LOCAL(L, float32) "`" THROUGH_L, ON_HOST},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 64),
         "L = T.sblock_alloc_buffer((1,), 'float32', scope='local')\n"
         "`with T.launch_thread('threadIdx.x', 64) as tx|for tx in T.thread_binding(64, thread='threadIdx.x')`:\n"
         "    L[0] = A[tx]\n    B[tx] = L[0]", ON_HOST},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 64),
         "L = T.sblock_alloc_buffer((1,), 'float32'`|, scope='local'`)\n"
         "for tx in T.thread_binding(64, thread='threadIdx.x'):\n    L[0] = A[tx]\n    B[tx] = L[0]\n"
         "for bx in T.thread_binding(64, thread='blockIdx.x'):\n    A[bx] = 0.0", ON_HOST},
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 64),
         "for tx in T.thread_binding(64, thread='threadIdx.x', annotations={'`pragma_debug_skip_region|note`': 1}):\n"
         "    A[tx] = 0.0", .because = "a pragma"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_kernels, the_host_computes_an_extent_outside_the_guards_of_its_kernel) {
    static const Case cases[] = {
        {RULE_DIVISION_BY_ZERO, UNPROVED, FLOATS(A, 64) SCALAR(n),
         "`for b in T.thread_binding(1, thread='blockIdx.x')|if n > 0`:\n"
         "    `if n > 0|for b in T.thread_binding(1, thread='blockIdx.x')`:\n"
         "        for t in T.thread_binding(T.truncdiv(64, n), thread='threadIdx.x'):\n            A[t] = 0.0",
         .because = "before the launch"},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(codegen_kernels, the_witness_of_an_unwritten_register_has_the_first_thread_that_lacks_it) {
    static const Case kernel = {
        RULE_UNINITIALIZED_READ, "n=1 bx=0 tx=1", SCALAR(n) FLOATS(A, n),
        "for bx in T.thread_binding(n, thread='blockIdx.x'):\n    " LOCAL(
            L, float32) "    for tx in T.thread_binding(256, thread='threadIdx.x'):\n"
                        "        if tx < `1|256`:\n            L[0] = 1.0\n    A[bx] = L[0]"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_kernels, virtual_threads_may_count_in_one_variable) {
    static const Case kernel = {
        RULE_THREAD_RACE, UNPROVED, MATRIX(A, 2, 64) MATRIX(B, 2, 64),
        THREADS("64") "v = T.launch_thread('vthread.x', 2)\n" LOCAL(
            c,
            int32) "c[0] = 0\nif (v ^ tx) < 64:\n    c[0] = `c[0] + 1|1`\nB[v, tx] = A[c[0], tx]",
        .because = "one copy"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_kernels, a_name_with_a_dash_may_hide_another) {
    static const char *const names[] = {"i_j", "i-j"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Arena *arena = test_arena();
        IrRef module = test_module(
            "from tvm.script import tirx as T\n@T.prim_func(s_tir=True)\ndef main(A: "
            "T.Buffer((4,), 'float32')):\n"
            "    for tx in T.thread_binding(4, thread='threadIdx.x'):\n        A[tx] = 0.0\n");
        IrRef var = ir_collect(arena, module, IR_FOR).items[0]->loop.var;
        ((IrNode *)var)->var.name = names[i];
        CheckResult result = check_module(arena, ir_prepare(arena, module), &(CheckOptions){0});
        cr_expect_eq(result.functions.items[0].unknowns.count > 0, i == 1, "%s", names[i]);
    }
}

#define REVERSES(scope)                                                                            \
    "def helper(p: T.handle('float32'), t: T.int32):\n    P = T.decl_buffer((64,), 'float32', "    \
    "data=p)\n"                                                                                    \
    "    S = T.alloc_buffer((64,), 'float32', scope='" scope                                       \
    "')\n    S[t] = P[t]\n    " SYNC("shared") "    P[t] = S[63 - t]"
#define LAUNCHED(tags, body)                                                                       \
    "def helper(p: T.handle('float32')):\n    T.func_attr({'calling_conv': 2, "                    \
    "'tirx.kernel_launch_params': [" tags "]})\n"                                                  \
    "    P = T.decl_buffer((64,), 'float32', data=p)\n" body
#define POOLED(name, scope)                                                                        \
    "    " #name " = T.alloc_buffer((64,), 'float32', scope='" scope "')\n    " #name              \
    "[tx] = P[tx]\n"

Test(codegen_kernels, a_called_function_has_no_shared_memory_or_threads_of_its_own) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64) FLOATS(B, 64),
         THREADS("64") "M.helper(A.data, tx)`\nM.helper(B.data, tx)|`",
         .helper = REVERSES("shared"), ON_DEVICE, .because = "all calls"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64), THREADS("64") "M.helper(A.data, tx)",
         .helper = REVERSES("shared`.dyn|`"), ON_DEVICE, .because = "sizes none"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 32), THREADS("`64|32`") "M.helper(A.data)",
         .helper = "def helper(p: T.handle('float32')):\n    P = T.decl_buffer((32,), 'float32', "
                   "data=p)\n    " THREADS("32") "    P[tx] = 1.0",
         .because = "not modelled"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_kernels, a_launch_gives_a_kernel_its_threads_and_one_pool) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64), "T.call_packed('helper', A.data, `64|1`)",
         .helper = LAUNCHED("'threadIdx.x'", "    P[0] = P[0] + 1.0"), .because = "other extents"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64), "T.call_packed('helper', A.data, 64)",
         .helper = LAUNCHED("'threadIdx.x'", "    " THREADS("64") POOLED(S, "shared`.dyn|`")),
         .because = "asks for no"},
        {RULE_THREAD_RACE, UNPROVED, FLOATS(A, 64), "T.call_packed('helper', A.data, 64, 256)",
         .helper =
             LAUNCHED("'threadIdx.x', 'tirx.use_dyn_shared_memory'",
                      "    " THREADS("64") POOLED(S, "shared.dyn") POOLED(R, "shared`.dyn|`")),
         .because = "overlap"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64), "T.call_packed('helper', A.data, 64)",
         .helper = LAUNCHED(
             "'threadIdx.x'",
             "    S = T.alloc_buffer((64,), 'float32', scope='shared`.dyn|`')\n    " THREADS(
                 "64") "    S[tx] = P[tx]"),
         .because = "asks for no"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_kernels, a_result_that_overflows_may_steer_the_caller) {
    static const Case kernel = {
        RULE_INDEX_OVERFLOW,
        UNPROVED,
        INTS(K, 4),
        THREADS("4") "if M.helper(tx + 1) > 0:\n    K[tx] = 1",
        .helper = "def helper(x: T.int32) -> T.int32:\n    return x * `1073741824|1024`",
        .because = "may steer"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_kernels, all_threads_run_what_stands_before_the_binding) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 64) FLOATS(B, 1),
        "with T.attr(0, 'device_scope', 0):\n    x = T.bind(`A|B`[0])\n    " THREADS(
            "64") "    A[tx] = A[tx] + x",
        .because = "every thread runs"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_kernels, the_hosts_shared_memory_is_one_for_all_blocks) {
    static const Case kernel = {
        RULE_THREAD_RACE, "", FLOATS(A, 64), SHARED(W) "T.call_packed('helper', W.data, `2|1`)",
        .helper = "def helper(p: T.handle('float32', 'shared')):\n    T.func_attr({'calling_conv': "
                  "2, 'tirx.kernel_launch_params': ['blockIdx.x']})\n"
                  "    P = T.decl_buffer((64,), 'float32', data=p, scope='shared')\n    b = "
                  "T.launch_thread('blockIdx.x', `2|1`)\n    P[0] = T.Cast('float32', b)"};
    expect_verdicts(&kernel, 1);
}
