// The types in which generated code computes an address, and how often it reads a bound.
#include "tests/analyzer/check/codegen.h"

// clang-format off
#define FILL "for i, j in T.grid(4, 4):\n    A[i, j] = T.int8(0)"

Test(codegen_indices, the_flat_index_has_the_widest_type_of_its_parts) {
    static const Case cases[] = {
        {RULE_INDEX_OVERFLOW, "i=32768 j=0", ARRAY(A, "`32769|32768`, 65536", int8),
         "for i, j in T.grid(`32769|32768`, 65536):\n    A[i, j] = T.int8(0)"},
        {RULE_INDEX_OVERFLOW, "i=32768", ARRAY(A, "65536, `65536|T.int64(65536)`", int8),
         "for i in range(65536):\n    A[i, 0] = A[0, 1]"},
        {RULE_INDEX_OVERFLOW, "i=32768", ARRAY(A, "65536, 65536", int8),
         "for i in range(65536):\n    A[i, `0|T.int64(0)`] = A[0, 1]"},
        {RULE_INDEX_OVERFLOW, "i=2 j=0", "a: T.handle",
         "A = T.match_buffer(a, (4, 4), 'int8', strides=(`1073741824|536870912`, 1))\n" FILL},
        {RULE_INDEX_OVERFLOW, "i=3 j=3", "a: T.handle",
         "A = T.match_buffer(a, (4, 4), 'int8', elem_offset=`2147483633|2147483632`)\n" FILL},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, a_flat_index_overflows_once_its_size_is_bounded) {
    static const Case cases[] = {
        {RULE_INDEX_OVERFLOW, NULL, SCALAR(n) ARRAY(A, "n, 65536", int8),
         "for i, j in T.grid(n, 65536):\n    A[i, j] = T.int8(0)"},
        {RULE_INDEX_OVERFLOW, "n=40000 i=32768", SCALAR(n) ARRAY(A, "n, `65536|32768`", int8),
         "for i, j in T.grid(n, `65536|32768`):\n    A[i, j] = T.int8(0)", .setting = {"n", 40000}},
        {RULE_INDEX_OVERFLOW, "n=32769 i=32768", SCALAR(n) ARRAY(A, "n, `65536|32768`", int8),
         "for i, j in T.grid(n, `65536|32768`):\n    A[i, j] = T.int8(0)", .assumption = "n <= 40000"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, llvm_reads_an_unsigned_index_as_signed) {
    static const Case cases[] = {
        {RULE_INDEX_OVERFLOW, UNPROVED, ARRAY(A, "`65536|32768`, 65536", int8),
         "for i in range(`65536|32768`):\n    A[T.Cast('uint32', i), 0] = A[0, 1]"},
        {RULE_OUT_OF_BOUNDS, NULL, ARRAY(X, "1", uint8) FLOATS(A, 256) FLOATS(B, 1), "B[0] = A[X[0]]"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, ARRAY(X, "1", uint8) FLOATS(A, 256),
         ATOMIC_ADD("T.tvm_access_ptr(T.type_annotation('float32'), A.data, `X[0]|T.Cast('int32', X[0])`, 1, 3)", "1.0"),
         .because = "unsigned offset"},
    };
    EXPECT_VERDICTS(cases);
}

#define BYTES ARRAY(X, "2", uint8) FLOATS(A, 256) FLOATS(B, 1)
#define PROMOTED .because = "as int"

Test(codegen_indices, c_computes_narrow_arithmetic_as_int) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         TARGET("`cuda|llvm`") "B[0] = A[T.Cast('int32', X[0] + X[1])]", PROMOTED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         "B[0] = A[T.Cast('int32', X[0] * X[1])`| % 256`]", PROMOTED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         TARGET("`c|llvm`") "B[0] = A[T.Cast('int32', T.bitwise_not(X[0]))]", PROMOTED},
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         "B[0] = A[T.Cast('int32', T.shift_`left|right`(X[0], T.uint8(1)))]", PROMOTED},
        // A store narrows the sum everywhere.
        {RULE_OUT_OF_BOUNDS, UNPROVED, BYTES,
         LOCAL(Y, uint8) "Y[0] = X[0] + X[1]\nB[0] = A[T.Cast('int32', `X[0] + X[1]|Y[0]`)]", PROMOTED},
        // No run settles it, although no input takes part.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 256),
         "for i in range(`200|128`):\n"
         "    A[T.Cast('int32', T.Cast('uint8', i) * T.uint8(2))] = A[0]", PROMOTED},
    };
    EXPECT_VERDICTS(cases);
}

#define COUNTED LOCAL(N, int32) "N[0] = 8\nfor i in range(N[0]):\n    A[i] = A[0]\n"

Test(codegen_indices, c_reads_the_end_of_a_loop_on_every_round) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8), COUNTED "`    |`N[0] = 9", .because = "every round"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8), TARGET("`c|llvm`") COUNTED "    N[0] = 9",
         .because = "every round"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, only_what_sizes_a_parameter_is_positive) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "k=0", SCALAR(k) ARRAY(A, "`1|k`", float32),
         "W = T.alloc_buffer((k,), 'float32')\nW[0] = A[0]\nA[0] = W[0]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, vscale_is_a_power_of_two) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", ARRAY(A, "`96|128`", float32),
         "for o in range((`96|128` + 4 * T.vscale() - 1) // (4 * T.vscale())):\n"
         "    for v in range(4 * T.vscale()):\n"
         "        A[o * 4 * T.vscale() + v] = A[0]"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, c_has_no_bool_arithmetic_and_no_odd_widths) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "`" TARGET("c") "|" TARGET("llvm") "`for i in range(8):\n    if T.bitwise_not(i >= 4):\n        A[i] = 0.0",
         .because = "as int"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 16) INTS(X, 1),
         "`" TARGET("c") "|" TARGET("llvm") "`A[T.Cast('int32', T.Cast('uint4', X[0]))] = 0.0", .because = "as int"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 256) ARRAY(X, "2", uint8),
         "`" TARGET("c") "|" TARGET("llvm") "`s = T.bind(X[0] + X[1])\n"
         "if T.Cast('int32', s) < 200:\n    A[T.Cast('int32', X[0] + X[1])] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 256) FLOATS(X, 1),
         "A[T.Cast('int32', T.Cast('uint8', `X[0]|T.Cast('int32', X[0])`))] = 0.0", .because = "as int"},
    };
    EXPECT_VERDICTS(cases);
}

#define SCALED(factor) "T.Cast('float32', i) * T.float32(" factor ")"

Test(codegen_indices, an_index_from_floats_needs_room_for_rounding) {
    static const Case cases[] = {
        // Fused, 5 * 0.7 - 3.5 is below 0.
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
         "for i in range(`5|6`, 9):\n    A[T.Cast('int32', T.floor(" SCALED("0.7") " - T.float32(3.5)))] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3),
         "for i in range(4):\n    A[T.Cast('int32', " SCALED("`0.99999994|0.99`") ")] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 3),
         "for i in range(`6|5`):\n    A[T.Cast('int32', T.round(" SCALED("0.5") "))] = 0.0"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 257),
         "for i in range(2):\n    A[T.Cast('int32', `T.Cast('bfloat16', i) + T.bfloat16(256)|" SCALED("256") "`)] = 0.0"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, overflow_is_no_guard_and_traps_in_a_division) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 1) INTS(X, 1),
         "B[0] = T.if_then_else(X[0] >= 0 and `X[0] + 2147483640 >= 0|X[0] < 8`, A[X[0]], 0.0)"},
        {RULE_UNCHECKED_INPUT, "", INTS(X, 2) INTS(B, 1),
         "if X[1] `!=|>` 0:\n    B[0] = T.truncmod(X[0], X[1])"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2),
         "for i in T.serial(0, `2000000000, step=1500000000|2000, step=1500`):\n    A[i % 2] = 0.0",
         .because = "last step"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 2),
         "for i in T.serial(T.uint8(100), T.uint8(`250|150`), step=T.uint8(100)):\n"
         "    A[T.Cast('int32', i) // 100 - 1] = 0.0", .because = "last step"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, a_grid_of_no_blocks_runs_one) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "n=1 b=0 t=1", "a: T.handle",
         "n = T.int32()\nA = T.match_buffer(a, (n,), 'float32')\n"
         "for b in T.thread_binding(n // 32, thread='blockIdx.x'):\n"
         "    for t in T.thread_binding(32, thread='threadIdx.x'):\n"
         "        if `t < 32|b * 32 + t < n`:\n            A[b * 32 + t] = 0.0", .hard = true},
        {RULE_OUT_OF_BOUNDS, UNPROVED, SCALAR(n) FLOATS(A, n),
         "for b in T.thread_binding(`n - 1|n`, thread='blockIdx.x'):\n    if b < n - 1:\n        A[b + 1] = 0.0", .because = "drop the guards"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, the_end_of_a_loop_may_not_fit_its_variable) {
#define LAST_STEP .because = "last step"
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, SCALAR(n) FLOATS(A, 1),
         "for i in range(T.Cast('int64', T.max(n, 1)) + T.int64(`1|0`)):\n    A[0] = A[0] + 1.0", LAST_STEP},
        {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
         "for i in range(T.int64(2147483645), T.int64(`2147483648|2147483647`)):\n    A[0] = A[0] + 1.0", LAST_STEP},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, some_back_ends_print_seven_digits_of_a_literal) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 8) FLOATS(B, 16),
        TARGET("`c|llvm`") "for i in range(16):\n    B[i] = A[T.Cast('int32', T.min(T.Cast('float32', i), T.float32(7.9999995)))]", .because = "all digits"};
    expect_verdicts(&kernel, 1);
}

#define SMALL_J "if 1 <= J[0] and J[0] < 4:\n    "
#define REREAD .because = "again here"

Test(codegen_indices, a_load_in_an_axis_or_a_view_is_read_at_each_use) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) INTS(K, 1) FLOATS(A, 4),
         SMALL_J "with T.sblock('b'):\n        v = T.axis.spatial(4, J[0])\n        T.reads()\n        T.writes()\n"
         "        `J|K`[0] = 100\n        A[v] = 0.0", REREAD},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) INTS(K, 1) FLOATS(A, 8),
         SMALL_J "with T.sblock('b'):\n        T.reads()\n        T.writes()\n"
         "        V = T.match_buffer(A[J[0] : J[0] + 4], (4,), 'float32', offset_factor=1)\n"
         "        `J|K`[0] = 100\n        V[0] = 0.0", REREAD},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) INTS(K, 1) FLOATS(A, 8),
         SMALL_J "V = T.decl_buffer((4,), 'float32', data=A.data, elem_offset=J[0])\n"
         "    for i in range(2):\n        V[0] = 0.0\n        `J|K`[0] = 100", REREAD},
        {RULE_OUT_OF_BOUNDS, UNPROVED, INTS(J, 1) INTS(K, 1) FLOATS(A, 8),
         SMALL_J "V = T.decl_buffer((2, J[0]), 'float32', data=A.data)\n    `J|K`[0] = 100\n    V[1, 0] = 0.0", REREAD},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, a_variable_may_overflow_once_it_has_steered_for_the_last_time) {
    static const Case cases[] = {
        {RULE_INDEX_OVERFLOW, UNPROVED, FLOATS(A, 4),
         LOCAL(k, int32) "k[0] = 0\nfor i in range(`3|2`):\n    A[k[0] >> 30] = 0.0\n    k[0] = k[0] + 1073741824",
         .because = "may steer afterwards", .hard = true},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(codegen_indices, cuda_prints_15_decimals_of_a_double) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
        THREADS("1") "for k in range(2):\n    A[T.Cast('int32', T.Cast('float64', k + 1) * "
                     "T.float64(`1e-16|1e-8`) * T.float64(`1.4e16|1.4e8`)) - 1] = A[3]",
        .because = "all digits"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, flattening_multiplies_out_a_difference) {
    static const Case kernel = {RULE_INDEX_OVERFLOW, UNPROVED, MATRIX(A, 4, 4096),
                                "for i in range(`524290|1004`):\n    if i >= `524286|1000`:\n      "
                                "  A[i - `524286|1000`, 0] = 0.0",
                                .because = "multiplies out"};
    expect_verdicts(&kernel, 1);
    Verdicts verdicts =
        case_verdicts(&(Case){.params = MATRIX(A, 4, 4096) SCALAR(n) SCALAR(m),
                              .body = "if 0 <= m and m <= n and n - m < 4:\n    A[n - m, 0] = 0.0"},
                      false);
    cr_assert(verdicts.assumes.count == 1);
    cr_expect_str_eq(verdicts.assumes.items[0],
                     "each term of n - m, times its stride in A, fits int32");
}

Test(codegen_indices, a_parallel_loop_is_shared_out_after_it_is_narrowed) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(B, 4),
        "for i in T.parallel(T.int64(`2147483647|2000000000`)):\n    if i < 4:\n        B[i] = 1.0",
        .because = "sharing it out"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, a_remainder_and_a_quotient_are_swapped_whatever_their_signs) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4) SCALAR(n),
                                "r = T.bind(T.bitwise_or(n, 1) % `-8|8`)\nA[r // 2` + 4|`] = A[0]",
                                .because = "differ in sign"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, a_scalar_in_the_shape_of_a_view_or_a_workspace_is_no_size) {
    static const Case cases[] = {
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(K, 4) SCALAR(n),
         "V = T.decl_buffer((T.max(T.min(n, 4), 1),), 'int32', data=K.data)\nV[0] = "
         "T.truncdiv(V[0], `n|T.max(n, 1)`)"},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(K, 4) SCALAR(n),
         "p = T.bind(T.TVMBackendAllocWorkspace(1, 0, T.uint64(16), 0, 32))\nV = "
         "T.decl_buffer((T.max(T.min(n, 4), 1),), 'int32', data=p)\n"
         "V[0] = 1\nK[0] = T.truncdiv(V[0], `n|T.max(n, 1)`)"},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, flattening_drops_the_inner_of_two_remainders) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 4),
                                "for i in range(16):\n    A[i % `6|8` % 4] = 0.0",
                                .because = "uneven remainder"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, only_a_bare_parameter_is_sized_by_its_views) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, "a: T.handle",
         "s = T.int32()\nA = T.match_buffer(a, (4, 4), 'float32', strides=(s, 1))\nV = "
         "T.decl_buffer((64,), 'float32', data=A.data)\n`V[63]|A[3, 3]` = 1.0",
         .because = "is not known"},
        {RULE_DIVISION_BY_ZERO, UNPROVED, INTS(K, 1) SCALAR(n),
         "p = T.bind(T.call_extern('handle', 'malloc', 16))\nV = T.decl_buffer((n,), 'int32', "
         "data=p)\nK[0] = 100 // `n|T.max(n, 1)`",
         .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

Test(codegen_indices, a_flattened_row_of_a_symbolic_tensor_gets_no_error) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS,
                                UNPROVED,
                                SCALAR(n) MATRIX(A, n, 4),
                                "M.helper(A.data, n)",
                                .helper = "def helper(a: T.handle('float32'), n: T.int32):\n    "
                                          "T.func_attr({'calling_conv': 2})\n"
                                          "    V = T.decl_buffer((`4|n * 4`,), 'float32', "
                                          "data=a)\n    for i in range(n):\n        V[i * 4] = 0.0",
                                .because = "it leaves its view"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, an_assertion_that_no_input_meets_is_no_precondition) {
    static const Case kernel = {
        RULE_ASSERT_FAILS, UNPROVED, FLOATS(A, 8) SCALAR(n),
        "for i in range(8):\n    assert i < `7 and n > 0|n`, 'k'\n    A[i] = 0.0",
        .because = "no input meets"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, a_scalar_in_an_offset_may_be_0) {
    static const Case kernel = {RULE_OUT_OF_BOUNDS, "k=0", SCALAR(k) "a: T.handle, " INTS(K, 4),
                                "A = T.match_buffer(a, (4,), 'int32', elem_offset=k * 4)\nif k < "
                                "4:\n    K[k` - 1|`] = A[0]"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, a_run_that_divides_the_least_value_by_minus_1_proves_nothing) {
    static const Case kernel = {
        RULE_DIVISION_BY_ZERO, UNPROVED, INTS(K, 4),
        LOCAL(x, int32) "x[0] = 2\nfor i in range(4):\n    K[i] = T.truncdiv(T.int32(-2147483647) "
                        "- `1|0`, x[0])\n    x[0] = x[0] - 3"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, c_keeps_the_operand_of_a_clamp) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, INTS(K, 4) FLOATS(A, 4),
        TARGET("`c|llvm`")
            LOCAL(t, int32) "for i in range(4):\n    t[0] = K[i]\n    t[0] = T.max(t[0], 0)\n    "
                            "t[0] = T.min(t[0], 3)\n    A[t[0]] = 0.0",
        .because = "reuse an earlier value"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, narrowing_miscounts_the_leading_zeros_of_a_negative_number) {
    static const Case kernel = {
        RULE_OUT_OF_BOUNDS, UNPROVED, FLOATS(A, 1),
        "for i in range(T.int64(2)):\n    A[T.clz(`i - T.int64(2)|T.Cast('int32', i) - 2`)] = 1.0",
        .because = "leading zeros"};
    expect_verdicts(&kernel, 1);
}

Test(codegen_indices, a_stride_stays_one_if_an_offset_has_it_too) {
    static const Case kernel = {
        RULE_PARALLEL_RACE, NULL, SCALAR(s) "a: T.handle, b: T.handle",
        "A = T.match_buffer(a, (4,), 'float32', elem_offset=s * 2)\nB = T.match_buffer(b, (4, 4), "
        "'float32', strides=(s, 1))\n"
        "for i in T.parallel(4):\n    for j in range(4):\n        B[i, j] = A[i]",
        .hard = true};
    expect_verdicts(&kernel, 1);
}
