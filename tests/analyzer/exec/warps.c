// Votes, exchanges, ldmatrix and mma, with the fragments laid out by the formulas of the PTX
// manual.
#include "tests/analyzer/exec/harness.h"

#include <string.h>

#define ALL "T.uint32(4294967295)"

typedef struct {
    const char *shape, *layouts, *type, *sum;
    int m, k, a_count, b_count, c_count;
    // The row and the column of element i in lane tx, where g = tx // 4 and t = tx % 4.
    const char *a, *b, *c;
} Layout;

#define C_8 "g, t * 2 + i"
#define C_16 "g + i // 2 * 8, t * 2 + i % 2"
#define QUARTER_LINE "t + tx // 16 * 4"
#define QUARTER_C_32 "tx % 2 + i // 2 % 2 * 2 + tx // 16 * 4, i // 4 * 4 + t // 2 * 2 + i % 2"
#define ROW_COL "'row', 'col'"

// clang-format off
static const Layout layouts[] = {
    {"m16n8k16", ROW_COL, "float16", "float32", 16, 16, 8, 4, 4,
     "g + i // 2 % 2 * 8, t * 2 + i % 2 + i // 4 * 8", "t * 2 + i % 2 + i // 2 * 8, g", C_16},
    {"m16n8k8", ROW_COL, "float16", "float16", 16, 8, 4, 2, 4, C_16, "t * 2 + i, g", C_16},
    {"m16n8k8", ROW_COL, "bfloat16", "float32", 16, 8, 4, 2, 4, C_16, "t * 2 + i, g", C_16},
    {"m16n8k8", ROW_COL, "float32", "float32", 16, 8, 4, 2, 4,
     "g + i % 2 * 8, t + i // 2 * 4", "t + i * 4, g", C_16},
    {"m16n8k16", ROW_COL, "int8", "int32", 16, 16, 8, 4, 4,
     "g + i // 4 * 8, t * 4 + i % 4", "t * 4 + i, g", C_16},
    {"m16n8k32", ROW_COL, "float8_e5m2", "float32", 16, 32, 16, 8, 4,
     "g + i // 4 % 2 * 8, t * 4 + i % 4 + i // 8 * 16", "t * 4 + i % 4 + i // 4 * 16, g", C_16},
    {"m16n8k64", ROW_COL, "int4", "int32", 16, 64, 32, 16, 4,
     "g + i // 8 % 2 * 8, t * 8 + i % 8 + i // 16 * 32", "t * 8 + i % 8 + i // 8 * 32, g", C_16},
    {"m8n8k16", ROW_COL, "int8", "int32", 8, 16, 4, 4, 2, "g, t * 4 + i", "t * 4 + i, g", C_8},
    {"m8n8k32", ROW_COL, "int4", "int32", 8, 32, 8, 8, 2, "g, t * 8 + i", "t * 8 + i, g", C_8},
    {"m8n8k4", ROW_COL, "float64", "float64", 8, 4, 1, 1, 2, "g, t", "t, g", C_8},
    {"m8n8k4", ROW_COL, "float16", "float16", 8, 4, 4, 4, 8,
     QUARTER_LINE ", i", "i, " QUARTER_LINE, QUARTER_LINE ", i"},
    {"m8n8k4", "'col', 'row'", "float16", "float32", 8, 4, 4, 4, 8,
     "i + tx // 16 * 4, t", "t, i + tx // 16 * 4", QUARTER_C_32},
};
// clang-format on

// The matrices, as the kernel below computes them too. `q` tells four products apart.
static int a_at(int row, int k, int q) {
    return (row * 5 + k * 3 + row * k / 4 + q) % 7 - 3;
}

static int b_at(int k, int column) {
    return (k * 2 + column * 3 + k * column / 5) % 7 - 3;
}

static const char *product_script(const Layout *l, bool quartered) {
    const char *type = strcmp(l->type, "float32") ? l->type : "tf32";
    return arena_format(
        test_arena(),
        DEVICE(
            "D: T.Buffer((4, 16, 8), '%s')", "1", "32",
            " g = tx // 4\n t = tx %% 4\n q = %s\n"
            " a = T.alloc_buffer((%d,), '%s', scope='local')\n"
            " b = T.alloc_buffer((%d,), '%s', scope='local')\n"
            " c = T.alloc_buffer((%d,), '%s', scope='local')\n"
            " for i in range(%d):\n  r, k = T.meta_var((%s))\n"
            "  a[i] = T.Cast('%s', (r * 5 + k * 3 + r * k // 4 + q) %% 7 - 3)\n"
            " for i in range(%d):\n  k, n = T.meta_var((%s))\n"
            "  b[i] = T.Cast('%s', (k * 2 + n * 3 + k * n // 5) %% 7 - 3)\n"
            " for i in range(%d):\n  r, n = T.meta_var((%s))\n  c[i] = T.Cast('%s', r - n)\n"
            " T.ptx_mma('%s', '%s', %s, '%s', '%s', '%s', a.data, 0, b.data, 0, c.data, 0, False)\n"
            " for i in range(%d):\n  r, n = T.meta_var((%s))\n  D[q, r, n] = c[i]\n"),
        l->sum, quartered ? "g % 4" : "g // 8", l->a_count, l->type, l->b_count, l->type,
        l->c_count, l->sum, l->a_count, l->a, l->type, l->b_count, l->b, l->type, l->c_count, l->c,
        l->sum, l->sum, l->shape, l->layouts, type, type, l->sum, l->c_count, l->c);
}

Test(warps, mma_multiplies_in_every_layout) {
    for (const Layout *l = layouts; l < layouts + COUNT_OF(layouts); l++) {
        bool quartered = l->c_count == 8;
        Run run = run_clean(product_script(l, quartered));
        for (int cell = 0; cell < (quartered ? 4 : 1) * l->m * 8; cell++) {
            int q = cell / 8 / l->m, row = cell / 8 % l->m, column = cell % 8, sum = row - column;
            for (int k = 0; k < l->k; k++)
                sum += a_at(row, k, q) * b_at(k, column);
            cr_assert_eq(element(&run, 0, (size_t)(q * 128 + row * 8 + column)), sum,
                         "%s of %s at %d, %d", l->shape, l->type, row, column);
        }
    }
}

// Row r keeps the positions PAIRS[(r + chunk) % 6] of each chunk of four. Idle lanes hold none.
static const char *sparse_script(int k, int selector) {
    return arena_format(
        test_arena(),
        DEVICE(
            "D: T.Buffer((16, 8), 'float32')", "1", "32",
            " g, t, k, selector = T.meta_var((tx // 4, tx %% 4, %d, %d))\n"
            " a = T.alloc_buffer((8,), 'float16', scope='local')\n"
            " b = T.alloc_buffer((8,), 'float16', scope='local')\n"
            " c = T.alloc_buffer((4,), 'float32', scope='local')\n"
            " e = T.alloc_buffer((1,), 'uint32', scope='local')\n"
            " for i in range(k // 4):\n"
            "  a[i] = T.Cast('float16', (g + i // 2 %% 2 * 8 + (t * 2 + i %% 2 + i // 4 * 8) * 3)"
            " %% 5)\n"
            "  b[i] = T.Cast('float16', t * 2 + i %% 2 + i // 2 * 8 - g)\n"
            " e[0] = T.uint32(0)\n"
            " if t // (k // 16) == selector:\n"
            "  for i in range(8):\n"
            "   pair = T.meta_var((g + i // 4 * 8 + t %% (k // 16) * 4 + i %% 4) %% 6)\n"
            "   e[0] = e[0] | T.Cast('uint32', 0xED9C84 >> pair * 4 & 15) << T.Cast('uint32', i * "
            "4)\n"
            " for i in range(4):\n  c[i] = 1.0\n"
            " T.ptx.mma.sp('m16n8k%d', " ROW_COL ", 'fp16', 'fp16', 'fp32', a.data, 0, b.data, 0, "
            "c.data, 0, e.data, 0, %d, False, dtype='float32')\n"
            " for i in range(4):\n  D[g + i // 2 * 8, t * 2 + i %% 2] = c[i]\n"),
        k, selector, k, selector);
}

Test(warps, sparse_mma_picks_rows_of_b) {
    static const int PAIRS[6][2] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}};
    static const int forms[][2] = {{16, 0}, {16, 3}, {32, 0}, {32, 1}};
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        Run run = run_clean(sparse_script(forms[form][0], forms[form][1]));
        for (int cell = 0; cell < 16 * 8; cell++) {
            int row = cell / 8, column = cell % 8, sum = 1;
            for (int kept = 0; kept < forms[form][0] / 2; kept++) {
                int k = kept / 2 * 4 + PAIRS[(row + kept / 2) % 6][kept % 2];
                sum += (row + kept * 3) % 5 * (k - column);
            }
            cr_assert_eq(element(&run, 0, (size_t)cell), sum, "form %zu at %d", form, cell);
        }
    }
    run_refused(sparse_script(32, 2), "not modelled");
}

// Every element of A is the first word, and every element of B the second.
static double product_of_words(const char *a, const char *b, const char *start, const char *how) {
    Run run = run_clean(arena_format(test_arena(),
                                     DEVICE(I32("D", "32"), "1", "32",
                                            " w = T.alloc_buffer((4,), 'int32', scope='local')\n"
                                            " w[0] = %s\n w[1] = %s\n w[2] = %s\n w[3] = 0\n"
                                            " T.ptx_mma('int32', %s)\n D[tx] = w[2]\n"),
                                     a, b, start, how));
    return element(&run, 0, 5);
}

Test(warps, mma_saturates_and_counts_bits) {
#define WORDS(shape, a, b)                                                                         \
    "'" shape "', " ROW_COL ", '" a "', '" b "', 'int32', w.data, 0, w.data, 1, w.data, 2, "
    cr_expect_eq(product_of_words("-1", "-1", "0", WORDS("m8n8k16", "int8", "uint8") "False"),
                 -255 * 16);
    cr_expect_eq(
        product_of_words("-1", "-1", "2147483640", WORDS("m8n8k16", "int8", "int8") "True"),
        INT32_MAX);
    cr_expect_eq(product_of_words("7", "12", "1", WORDS("m8n8k128", "int1", "int1") "False, 'xor'"),
                 13);
    cr_expect_eq(product_of_words("7", "12", "1", WORDS("m8n8k128", "int1", "int1") "False, 'and'"),
                 5);
}

#define LOADED(call)                                                                               \
    DEVICE("A: T.Buffer((256,), 'float16'), B: T.Buffer((32, 4), 'float16')", "1", "32",           \
           " S = T.alloc_buffer((256,), 'float16', scope='shared')\n"                              \
           " L = T.alloc_buffer((4,), 'float16', scope='local')\n"                                 \
           " W = T.decl_buffer((2,), 'uint32', data=L.data, scope='local')\n"                      \
           " for i in range(8):\n  S[tx * 8 + i] = A[tx * 8 + i]\n"                                \
           " T.tvm_storage_sync('shared')\n " call "\n"                                            \
           " for i in range(4):\n  B[tx, i] = L[i]\n")

// Lane l names the row that starts at 16 l.
static void expect_two_matrices(const char *script, bool transposed) {
    Run run = run_clean(script);
    for (size_t lane = 0; lane < 32; lane++) {
        for (size_t i = 0; i < 4; i++) {
            size_t line = lane / 4, along = lane % 4 * 2 + i % 2;
            size_t row = i / 2 * 8 + (transposed ? along : line);
            cr_assert_eq(element(&run, 1, lane * 4 + i),
                         (double)(1 + row * 16 + (transposed ? line : along)));
        }
    }
}

Test(warps, ldmatrix_in_each_spelling) {
    expect_two_matrices(
        LOADED("T.ptx_ldmatrix('float16', False, 2, '.b16', L.data, 0, S.data, tx * 16)"), false);
    expect_two_matrices(
        LOADED(
            "T.ptx_legacy.ldmatrix(True, 2, '.b16', L.data, 0, S.data, tx * 16, dtype='float16')"),
        true);
    expect_two_matrices(LOADED("T.ptx.ldmatrix(True, 2, '.b16', T.address_of(S[tx % 16 * 16]), "
                               "T.address_of(L[0]), T.address_of(L[2]))"),
                        true);
    expect_two_matrices(
        LOADED("T.call_intrin('void', 'tirx.ptx.ldmatrix', W[0], W[1], T.call_intrin('uint32', "
               "'tirx.cuda.cvta_generic_to_shared', T.address_of(S[tx % 16 * 16])), 'sync', "
               "'aligned', 'm8n8', 'x2', '', 'shared', 'b16', '')"),
        false);
}

// A is 2 in its upper rows and 3 in the lower, B is its column's number, and C is 1.
#define MULTIPLIED(call)                                                                           \
    DEVICE(                                                                                        \
        F32("D", "128"), "1", "32",                                                                \
        " h = T.alloc_buffer((6,), 'float16', scope='local')\n"                                    \
        " w = T.decl_buffer((3,), 'uint32', data=h.data, scope='local')\n"                         \
        " d = T.alloc_buffer((4,), 'float32', scope='local')\n"                                    \
        " for i in range(6):\n  h[i] = T.Cast('float16', T.Select(i < 4, 2 + i // 2, tx // 4))\n"  \
        " " call "\n for i in range(4):\n  D[tx * 4 + i] = d[i]\n")

Test(warps, mma_on_single_registers) {
#define AT(element) "T.address_of(" element "), "
    Run run = run_clean(MULTIPLIED("T.ptx.mma('m16n8k8', " ROW_COL
                                   ", 'float32', 'float16', 'float16', 'float32', 4, 2, 1, 0, "
                                   "True, " AT("d[0]") AT("d[1]") AT("d[2]") AT("d[3]") AT("h[0]")
                                       AT("h[2]") AT("h[4]") "False)"));
    cr_expect(element(&run, 0, 4) == 8 * 2 * 2 && element(&run, 0, 7) == 8 * 3 * 3);
    run = run_clean(MULTIPLIED("T.ptx.mma(d[0], d[1], d[2], d[3], w[0], w[1], w[2], T.float32(1), "
                               "T.float32(1), T.float32(1), T.float32(1), 'sync', 'aligned', "
                               "'m16n8k8', " ROW_COL ", 'f32', 'f16', 'f16', 'f32', '')"));
    cr_expect(element(&run, 0, 4) == 8 * 2 * 2 + 1 && element(&run, 0, 7) == 8 * 3 * 3 + 1);
}

// Each chunk keeps its positions 0 and 1, and each element of B is its column.
Test(warps, sparse_mma_on_single_registers) {
    Run run = run_clean(MULTIPLIED(
        "T.ptx.mma_sp(d[0], d[1], d[2], d[3], w[0], w[1], w[2], w[2], T.float32(1), T.float32(1), "
        "T.float32(1), T.float32(1), T.uint32(1145324612), 1, 'sp', 'sync', 'aligned', "
        "'m16n8k16', " ROW_COL ", 'f32', 'f16', 'f16', 'f32', '')"));
    cr_expect(element(&run, 0, 4) == 8 * 2 * 2 + 1 && element(&run, 0, 7) == 8 * 3 * 3 + 1);
}

Test(warps, a_part_of_a_warp_is_not_run) {
#define PRODUCT(shape)                                                                             \
    "T.ptx_mma('int32', '" shape "', " ROW_COL ", 'int8', 'int8', 'int32', A.data, 0, A.data, 1, " \
    "A.data, 2 + tx * 2, False)\n"
    run_refused(DEVICE(I32("A", "128"), "1", "32", " if tx != 7:\n  " PRODUCT("m8n8k16")),
                "a part of a warp");
    run_refused(DEVICE(I32("A", "128"), "1", "48", " " PRODUCT("m8n8k16")), "a part of a warp");
    run_refused(DEVICE(I32("A", "128"), "1", "32", " " PRODUCT("m8n8k32")), "not modelled");
}

Test(warps, votes_count_each_warp_apart) {
#define VOTED(type, name, condition)                                                               \
    " T.call_extern('" type "', '" name "', " ALL ", " condition ")\n"
    Run run = run_clean(
        DEVICE("A: T.Buffer((3, 64), 'uint32')", "1", "64",
               " A[0, tx] =" VOTED("uint32", "__ballot_sync", "tx % 31 == 0") " A[1, tx] =" VOTED(
                   "uint32", "__any_sync",
                   "tx // 63 * 2") " A[2, tx] =" VOTED("uint32", "__all_sync", "tx < 63")));
    cr_expect(element(&run, 0, 9) == 0x80000001 && element(&run, 0, 40) == 0x40000000);
    cr_expect(element(&run, 0, 64 + 9) == 0 && element(&run, 0, 64 + 40) == 1);
    cr_expect(element(&run, 0, 128 + 9) == 1 && element(&run, 0, 128 + 40) == 0);
}

Test(warps, an_exchange_yields_what_it_found) {
    Run run = run_clean(SCRIPT(I32("A", "3") "," I32("B", "3"),
                               " B[0] = T.call_extern('int32', 'atomicExch', A.data, 7) * 10\n"
                               " B[1] = T.cuda.atomic_cas(T.address_of(A[1]), 2, 8) * 10\n"
                               " B[2] = T.cuda.atomic_cas(T.address_of(A[2]), 2, 9) * 10\n"));
    cr_expect(element(&run, 0, 0) == 7 && element(&run, 0, 1) == 8 && element(&run, 0, 2) == 3);
    cr_expect(element(&run, 1, 0) == 10 && element(&run, 1, 1) == 20 && element(&run, 1, 2) == 30);
}
