// Outputs that are written in part, in full, or in a way that leaves it open.
#include "tests/analyzer/check/soundness.h"

#include "ir/query.h"
#include "ir/support/text.h"

#include <string.h>

#define SILENT NULL

typedef struct {
    // Of the faulty twin: the witness, then the buffer and its row-major cell. SILENT if the text
    // has one kernel, of which nothing may be said.
    const char *gap;
    const char *params, *body, *helper;
    bool needs_isl; // to prove the correct twin
} OutputCase;

static Verdicts verdicts_of(const OutputCase *output, bool faulty) {
    return case_verdicts(
        &(Case){RULE_UNWRITTEN_OUTPUT, NULL, output->params, output->body, output->helper}, faulty);
}

static const char *outcome_of(const Verdicts *verdicts) {
    const size_t *counts = verdicts->counts[RULE_UNWRITTEN_OUTPUT];
    cr_expect(!counts[VERDICT_UNKNOWN]);
    VEC_EACH (finding, verdicts->findings) {
        if (finding->rule == RULE_UNWRITTEN_OUTPUT)
            return arena_format(test_arena(), "%s%s[%lld]", witness_text(finding),
                                ir_name(finding->buffer), (long long)finding->cell);
    }
    return counts[VERDICT_PROVED] ? "proved" : "silent";
}

// How many obligations of this rule isl settled.
static size_t settled_by_isl(const OutputCase *output, const Verdicts *with) {
    Case other = {RULE_OUT_OF_BOUNDS, NULL, output->params, output->body, output->helper};
    return with->steps[STEP_ISL] - case_verdicts(&other, false).steps[STEP_ISL];
}

static void expect_outputs(const OutputCase *outputs, size_t count) {
    for (const OutputCase *output = outputs; output < outputs + count; output++) {
        Verdicts faulty = verdicts_of(output, true), correct = verdicts_of(output, false);
        const char *gap = output->gap ? output->gap : "silent";
        const char *full = output->gap ? "proved" : "silent";
        cr_expect(!strcmp(outcome_of(&faulty), gap), "%s\nshould give %s, not %s", output->body,
                  gap, outcome_of(&faulty));
        cr_expect(!strcmp(outcome_of(&correct), full), "%s\nshould be %s, not %s", output->body,
                  full, outcome_of(&correct));
        cr_expect(output->needs_isl || !settled_by_isl(output, &correct), "%s\nneeds no solver",
                  output->body);
    }
}

#define EXPECT_OUTPUTS(outputs) expect_outputs(outputs, COUNT_OF(outputs))

// clang-format off
Test(unwritten_output, loops_cut_short) {
    static const OutputCase outputs[] = {
        {"B[32]", FLOATS(B, 40),
         "for o, i in T.grid(`2|3`, 16):\n"
         "    if o * 16 + i < 40:\n"
         "        B[o * 16 + i] = 0.0"},
        {"n=33 B[32]", SCALAR(n) FLOATS(B, n),
         "for o in T.thread_binding((n` | + 31`) // 32, thread='blockIdx.x'):\n"
         "    for t in T.thread_binding(32, thread='threadIdx.x'):\n"
         "        if o * 32 + t < n:\n"
         "            B[o * 32 + t] = 0.0"},
        {"n=32 B[31]", SCALAR(n) FLOATS(B, n),
         "for o in range((n + 31) // 32):\n"
         "    for i in range(T.min(`31|32`, n - o * 32)):\n"
         "        B[o * 32 + i] = 0.0"},
        {"n=65537 B[65536]", SCALAR(n) FLOATS(B, n),
         "for o, i in T.grid(`T.min((n + 255) // 256, 256)|(n + 255) // 256`, 256):\n"
         "    if o * 256 + i < n:\n"
         "        B[o * 256 + i] = 0.0"},
        {"n=1 B[0]", SCALAR(n) FLOATS(B, n),
         "for i in range(n` - 1|`):\n"
         "    B[n - 1 - i] = 0.0"},
        {"B[33550336]", MATRIX(B, 8192, 4096),
         "for b, t in T.grid(`32764|32768`, 1024):\n"
         "    B[(b * 1024 + t) // 4096, (b * 1024 + t) % 4096] = 0.0"},
        {"B[699]", MATRIX(B, 1000, 700),
         "for f in range(700000` - 1000|`):\n"
         "    B[f % 1000, f // 1000] = 0.0"},
        {"B[15]", FLOATS(B, 16),
         "for r in T.thread_binding(16, thread='blockIdx.x'):\n"
         "    for t in T.thread_binding(32, thread='threadIdx.x'):\n"
         "        if t == 31` and r < 15|`:\n"
         "            B[r] = 0.0"},
        {"B[4]", MATRIX(B, 8, 8),
         "for i, j in T.grid(8, `4|8`):\n"
         "    B[i, T.bitwise_xor(i, j)] = 0.0"},
        {"n=1 B[0]", SCALAR(n) FLOATS(A, n) "B: T.Buffer((), 'float32')",
         "if n > `1|0`:\n"
         "    B[()] = A[0]"},
    };
    EXPECT_OUTPUTS(outputs);
}

Test(unwritten_output, sizes_that_multiply) {
    static const OutputCase outputs[] = {
        {"n=1 m=8 B[7]", SCALAR(n) SCALAR(m) MATRIX(B, n, m),
         "for a, b, i, j in T.grid((n + 3) // 4, (m + 7) // 8, 4, `7|8`):\n"
         "    if a * 4 + i < n and b * 8 + j < m:\n"
         "        B[a * 4 + i, b * 8 + j] = 0.0"},
        {"n=1 m=513 B[512]", SCALAR(n) SCALAR(m) MATRIX(B, n, m),
         "for b, t in T.grid((n * m + 1023) // 1024, `512|1024`):\n"
         "    if b * 1024 + t < n * m:\n"
         "        B[(b * 1024 + t) // m, (b * 1024 + t) % m] = 0.0"},
        {"n=2 m=1 B[1]", SCALAR(n) SCALAR(m) MATRIX(B, n, m),
         "for f in range(`|n * `m):\n"
         "    B[f // m, f % m] = 0.0"},
        // isl's budget does not reach to this minimum over all of int32.
        {"n=1 m=1 B[0]", SCALAR(n) SCALAR(m) MATRIX(B, n, m),
         "for i, o in T.grid(n` + 1|`, (m + `2|3`) // 4):\n"
         "    for j in range(T.min(4, m - o * `3|4`)):\n"
         "        B[i, o * `3|4` + j] = 0.0"},
        {"n=2 B[1]", SCALAR(n) MATRIX(B, n, n),
         "for i in range(n):\n"
         "    for j in range(i + 1):\n"
         "        B[i, j] = 0.0\n"
         "        B[`i, j|j, i`] = 0.0", .needs_isl = true},
    };
    EXPECT_OUTPUTS(outputs);
}

Test(unwritten_output, loops_that_each_write_a_part) {
    static const OutputCase outputs[] = {
        {"n=1 B[0]", SCALAR(n) FLOATS(B, n),
         "for o in range(n // 4):\n"
         "    B[T.Ramp(o * 4, 1, 4)] = T.Broadcast(T.float32(0), 4)\n"
         "for i in range(`1|0`, n % 4):\n"
         "    B[n // 4 * 4 + i] = 0.0", .needs_isl = true},
        {"B[9]", MATRIX(B, 100, 10),
         "for i, j in T.grid(100, 6):\n"
         "    B[i, j] = 0.0\n"
         "for i, j in T.grid(100, `3|4`):\n"
         "    B[i, 6 + j] = 1.0"},
        {"B[9]", MATRIX(B, 1000000, 10),
         "for i, j in T.grid(1000000, 6):\n"
         "    B[i, j] = 0.0\n"
         "for i, j in T.grid(1000000, `3|4`):\n"
         "    B[i, 6 + j] = 1.0"},
        {"n=1 m=1 B[1]", SCALAR(n) SCALAR(m) MATRIX(B, n, m+2),
         "for i, j in T.grid(n, m):\n"
         "    B[i, j] = 0.0\n"
         "for i, j in T.grid(n, `1|2`):\n"
         "    B[i, m + 1 - j] = 1.0", .needs_isl = true},
        {"n=3 B[2]", SCALAR(n) FLOATS(B, n),
         "for o in range((n + 2) // 3):\n"
         "    if o * 3 < n:\n"
         "        B[o * 3] = 0.0\n"
         "    if o * 3 + 1 < n:\n"
         "        B[o * 3 + 1] = 0.0\n"
         "    if o * 3 + `3|2` < n:\n"
         "        B[o * 3 + 2] = 0.0"},
    };
    EXPECT_OUTPUTS(outputs);
}

Test(unwritten_output, layouts_and_views) {
    static const OutputCase outputs[] = {
        {"B[5]", "B: T.Buffer((4, 6), 'float32', strides=(8, 1))",
         "for i, j in T.grid(4, `5|6`):\n"
         "    B[i, j] = 0.0"},
        {"B[23]", "B: T.Buffer((4, 6), 'float32', strides=(8, 1))",
         "V = T.decl_buffer((32,), 'float32', data=B.data)\n"
         "for i in range(`29|30`):\n"
         "    V[i] = 0.0"},
        {"B[7]", "B: T.Buffer((2, 4), 'float32', elem_offset=16)",
         "for i in range(`7|8`):\n"
         "    B[i // 4, i % 4] = 0.0"},
        {"B[7]", FLOATS(B, 8),
         "V = T.decl_buffer((32,), 'uint8', data=B.data)\n"
         "for i in range(`31|32`):\n"
         "    V[i] = T.uint8(0)"},
        {"B[12]", FLOATS(B, 16),
         "V = T.decl_buffer((4,), 'float32x4', data=B.data)\n"
         "for i in range(`3|4`):\n"
         "    V[i] = T.Broadcast(T.float32(0), 4)"},
        {"B[6]", "B: T.Buffer((8,), 'int8')",
         "V = T.decl_buffer((4,), 'int16', data=B.data)\n"
         "for i in range(`3|4`):\n"
         "    V[i] = T.int16(0)"},
        {"B[9]", FLOATS(B, 10),
         "for o in range(3):\n"
         "    B.vstore([T.Ramp(o * 4, 1, 4)], T.Broadcast(T.float32(0), 4),\n"
         "             predicate=T.Ramp(o * 4, 1, 4) < T.Broadcast(`9|10`, 4))"},
        {"B[8]", FLOATS(B, 16),
         "for o in range(`1|2`):\n"
         "    M.helper(T.address_of(B[o * 8]))",
         "def helper(p: T.handle('float32')):\n"
         "    V = T.decl_buffer((8,), 'float32', data=p)\n"
         "    for t in T.thread_binding(8, thread='threadIdx.x'):\n"
         "        V[t] = 0.0"},
    };
    EXPECT_OUTPUTS(outputs);
}

Test(unwritten_output, only_at_legal_sizes) {
    static const OutputCase outputs[] = {
        {"n=4 B[0]", SCALAR(n) FLOATS(B, n),
         "assert n % `4|8` == 0, 'whole tiles'\n"
         "for o, i in T.grid(n // 8, 8):\n"
         "    B[o * 8 + i] = 0.0", .needs_isl = true},
        {"n=5 B[3]", SCALAR(n) FLOATS(A, n) FLOATS(B, 4),
         "assert n > 4, 'long enough'\n"
         "for i in range(`3|4`):\n"
         "    B[i] = A[i]"},
        {SILENT, SCALAR(n) FLOATS(B, n),
         "for k in range(n):\n"
         "    assert k < 8, 'short enough'\n"
         "for i in range(T.min(n, 8)):\n"
         "    B[i] = 0.0"},
        // It stops short only at sizes where its extent overflows.
        {SILENT, SCALAR(n) FLOATS(B, n),
         "for o, i in T.grid((n + 31) // 32, 32):\n"
         "    if o * 32 + i < T.min(n, 2147483630):\n"
         "        B[o * 32 + i] = 0.0"},
        // No machine has a vscale of 3.
        {SILENT, FLOATS(B, 64),
         "for o in range(16 // T.vscale()):\n"
         "    for i in range(4 * T.vscale()):\n"
         "        B[o * 4 * T.vscale() + i] = 0.0"},
    };
    EXPECT_OUTPUTS(outputs);
}

Test(unwritten_output, is_silent_where_more_may_be_written) {
    static const OutputCase outputs[] = {
        {SILENT, FLOATS(B, 8), "B[0] = B[1]"},
        {SILENT, FLOATS(B, 8), "T.evaluate(0)"},
        {SILENT, FLOATS(B, 8) INTS(Ids, 1), "B[Ids[0] % 8] = 0.0"},
        {SILENT, FLOATS(B, 8) SCALAR(k), "for i in range(T.min(k, 4)):\n    B[i] = 0.0"},
        {SILENT, FLOATS(A, 1) FLOATS(B, 8), "B[0] = 0.0\nif A[0] > 0.0:\n    B[1] = 0.0"},
        {SILENT, FLOATS(B, 8), "B[0] = 0.0\nT.call_extern('int32', 'fill', B.data)"},
        {SILENT, FLOATS(B, 8), "B[0] = 0.0\nT.call_extern('int32', 'fill', B.access_ptr('w'))"},
        {SILENT, FLOATS(B, 8), "B[0] = 0.0\nT.call_extern('int32', 'fill', T.address_of(B[1]))"},
        {SILENT, FLOATS(B, 8),
         "B[0] = 0.0\nT.call_extern('int32', 'fill', T.reinterpret('uint64', B.data))"},
        {SILENT, FLOATS(B, 8),
         "B[0] = 0.0\nT.call_extern('float32', 'atomicAdd', T.address_of(B[1]), T.float32(1))"},
        {SILENT, "b: T.handle",
         "B = T.match_buffer(b, (8,), 'float32')\nB[0] = 0.0\nT.call_packed('fill', b)"},
        {SILENT, "p: T.handle('float32')",
         "B = T.decl_buffer((8,), 'float32', data=p)\nB[0] = 0.0"},
        {SILENT, FLOATS(B, 8),
         "for i in range(8):\n"
         "    B[i] = 0.0\n"
         "    if i == 3:\n"
         "        break"},
    };
    EXPECT_OUTPUTS(outputs);
}
// clang-format on

Test(unwritten_output, thousands_of_unrolled_stores) {
    enum { STORES = 3000, MISSING = 1234 };
    Text body = {test_arena()};
    text_add(&body, "for i in range(n):");
    for (int column = 0; column < STORES; column++) {
        if (column == MISSING)
            text_format(&body, "\n    B[i, `0|%d`] = 0.0", column);
        else
            text_format(&body, "\n    B[i, %d] = 0.0", column);
    }
    expect_outputs(&(OutputCase){"n=1 B[1234]", SCALAR(n) MATRIX(B, n, 3000), text_string(&body)},
                   1);
}

Test(unwritten_output, names_the_cell_and_the_store_that_stops_short) {
    Verdicts verdicts =
        verdicts_of(&(OutputCase){.params = MATRIX(B, 2, 4),
                                  .body = "V = T.decl_buffer((32,), 'uint8', data=B.data)\n"
                                          "for j in range(4):\n"
                                          "    B[0, j] = 0.0\n"
                                          "for k in range(16, 26):\n"
                                          "    V[k] = T.uint8(0)"},
                    true);
    cr_assert_eq(verdicts.findings.count, 1);
    const Finding *finding = verdicts.findings.items;
    cr_expect_str_eq(finding->message,
                     "nothing writes part of B[1, 2] of the output B, which has 2 x 4");
    cr_expect_str_eq(ir_name(finding->site.node->access.buffer), "V");
    assert_contains(finding->notes.items[0], "safe if the caller fills B first");
}
