// The contracts that are proposed, and what is said to be left under them.
#include "analyzer/propose/propose.h"
#include "ir/prepare.h"
#include "ir/support/text.h"
#include "tests/support/support.h"

#include <string.h>

#define F32(name, shape) name ": T.Buffer((" shape ",), 'float32'), "
#define I32(name, shape) name ": T.Buffer((" shape ",), 'int32'), "

static Proposal proposal_for(const char *params, const char *body, const char *stated) {
    Arena *arena = test_arena();
    const char *script = arena_format(arena,
                                      "from tvm.script import tirx as T\n"
                                      "n, m, k = T.int32(), T.int32(), T.int32()\n"
                                      "@T.prim_func\ndef main(%s):\n%s",
                                      params, body);
    IrRef module = ir_prepare(arena, test_module(script));
    CheckOptions options = {.ignored[RULE_UNWRITTEN_OUTPUT] = true};
    if (stated)
        VEC_PUSH(arena, options.assumptions, (IrAssumption){stated});
    return propose_contract(arena, module, module->module.functions.items[0], &options);
}

static void expect_lines(Proposal proposal, const char *expected) {
    cr_assert_null(proposal.error, "%s", proposal.error);
    Text text = {.arena = test_arena()};
    VEC_EACH (line, proposal.lines)
        text_format(&text, "%s\n", *line);
    cr_expect_str_eq(text_string(&text), expected, "got:\n%s", text_string(&text));
}

static void expect_proof(const char *params, const char *body, const char *expected) {
    Proposal proposal = proposal_for(params, body, NULL);
    expect_lines(proposal, expected);
    cr_expect_eq(proposal.errors + proposal.warnings + proposal.unknowns, 0, "under:\n%s",
                 expected);
}

#define GATHER F32("A", "m") I32("Ids", "n") F32("B", "n")
#define EACH " for t in range(n):\n  "

Test(propose, a_gather_needs_its_range) {
    expect_proof(GATHER, EACH "B[t] = A[Ids[t]]\n", "all(0 <= Ids[i] < m for i in range(n))\n");
    expect_proof(F32("A", "m, 16") I32("Ids", "n") F32("B", "n"),
                 EACH "B[t] = A[Ids[t] // 16, Ids[t] % 16]\n",
                 "all(0 <= Ids[i] < m * 16 for i in range(n))\n");
    expect_proof(F32("A", "70") I32("Ids", "n") F32("B", "n, 7"),
                 EACH "for c in range(7):\n   B[t, c] = A[Ids[t] * 7 + c]\n",
                 "all(0 <= Ids[i] <= 9 for i in range(n))\n");
}

Test(propose, what_the_kernel_guards_is_not_asked) {
    expect_proof(GATHER, EACH "if Ids[t] != -1:\n   B[t] = A[Ids[t]]\n",
                 "all(-1 <= Ids[i] < m for i in range(n))\n");
    expect_proof(GATHER, EACH "if Ids[t] >= 0:\n   B[t] = A[Ids[t]]\n",
                 "all(Ids[i] < m for i in range(n))\n");
    expect_proof(GATHER, EACH "B[t] = A[T.max(T.min(Ids[t], m - 1), 0)]\n", "");
}

Test(propose, only_a_parallel_scatter_needs_distinct_slots) {
    expect_proof(GATHER, EACH "A[Ids[t]] = B[t]\n", "all(0 <= Ids[i] < m for i in range(n))\n");
    expect_proof(GATHER, " for t in T.parallel(n):\n  if Ids[t] != -1:\n   A[Ids[t]] = B[t]\n",
                 "all(-1 <= Ids[i] < m for i in range(n))\n"
                 "all(Ids[i] != Ids[j] for i in range(n) for j in range(i) if Ids[i] >= 0)\n");
}

Test(propose, scalars_get_ranges_and_may_have_to_differ) {
    expect_proof(F32("A", "n, 9") "src: T.int32, dst: T.int32",
                 " for c in T.parallel(8):\n  A[dst, c] = A[src, c + 1]\n",
                 "0 <= src < n\n0 <= dst < n\nsrc != dst\n");
    expect_proof(I32("A", "4") "d: T.int32", " for c in range(4):\n  A[c] = c // d\n", "1 <= d\n");
}

Test(propose, a_count_that_also_divides_is_positive) {
    expect_proof(F32("A", "4, 16") "count: T.int32",
                 " for c in T.parallel(count * 4):\n  A[c // count, c % count] = T.float32(0)\n",
                 "1 <= count <= 16\n");
}

Test(propose, a_page_table_gets_offsets_lengths_and_pages) {
    expect_proof(F32("Pages", "k, 16") I32("P", "n + 1") I32("V", "m") I32("L", "n") F32("B", "n"),
                 EACH "for r in range((P[t + 1] - P[t] - 1) * 16 + L[t]):\n"
                      "   B[t] = B[t] + Pages[V[P[t] + r // 16], r % 16]\n",
                 "0 <= P[0]\nall(P[i] <= P[i + 1] for i in range(n))\nP[n] <= m\n"
                 "all(0 <= L[i] <= 16 for i in range(n))\nall(0 <= V[i] < k for i in range(m))\n");
}

Test(propose, tables_that_are_walked_together_are_related) {
    Proposal proposal = proposal_for(
        F32("A", "m") F32("B", "k") I32("P", "n + 1") I32("Q", "n + 1"),
        EACH "for r in range(P[t + 1] - P[t]):\n"
             "   if Q[t + 1] - Q[t] > 0:\n    B[Q[t] + r] = B[Q[t] + r] + A[P[t] + r]\n",
        NULL);
    bool found = false;
    VEC_EACH (line, proposal.lines)
        found |= !strcmp(*line, "all(P[i + 1] - P[i] <= Q[i + 1] - Q[i] for i in range(n))");
    cr_expect(found);
    cr_expect_eq(proposal.errors + proposal.warnings + proposal.unknowns, 0);
}

Test(propose, it_never_buys_a_proof_by_ruling_out_the_work) {
    Proposal past_the_end = proposal_for(F32("A", "n") "count: T.int32",
                                         " for c in range(count):\n  A[n + c] = A[0]\n", NULL);
    expect_lines(past_the_end, "");
    cr_expect_gt(past_the_end.errors + past_the_end.warnings, 0);
    Proposal clash =
        proposal_for(F32("A", "4") "at: T.int32", " A[at] = A[0]\n A[at - 8] = A[0]\n", NULL);
    cr_expect_null(clash.error);
    cr_expect_gt(clash.errors + clash.warnings, 0);
}

Test(propose, an_error_stays_an_error) {
    Proposal proposal = proposal_for(GATHER, EACH "B[t + 1] = A[Ids[t]]\n", NULL);
    expect_lines(proposal, "all(0 <= Ids[i] < m for i in range(n))\n");
    cr_expect_eq(proposal.errors, 1);
}

Test(propose, it_adds_to_the_contract_that_is_there) {
    const char *body = EACH "B[t] = A[Ids[t]]\n";
    expect_lines(proposal_for(GATHER, body, "all(0 <= Ids[i] < m for i in range(n))"), "");
    Proposal clash = proposal_for(GATHER, body, "Ids[0] == -5");
    expect_lines(clash, "");
    cr_expect_gt(clash.errors + clash.warnings, 0);
    cr_expect_not_null(proposal_for(GATHER, body, "Ids[0] < Ids[0]").error);
}

Test(propose, its_counters_hide_no_name) {
    expect_proof(F32("A", "m") I32("i", "n") F32("B", "n"), EACH "B[t] = A[i[t]]\n",
                 "all(0 <= i[i_] < m for i_ in range(n))\n");
}

Test(propose, lines_past_the_limit_are_counted_and_not_relied_on) {
    Text params = {.arena = test_arena()}, body = {.arena = test_arena()};
    text_add(&params, F32("A", "n"));
    for (int i = 0; i < PROPOSAL_MOST_LINES + 2; i++) {
        text_format(&params, "at%d: T.int32, ", i);
        text_format(&body, " A[at%d] = T.float32(0)\n", i);
    }
    Proposal proposal = proposal_for(text_string(&params), text_string(&body), NULL);
    cr_expect(proposal.lines.count == PROPOSAL_MOST_LINES && proposal.left_out == 2);
    cr_expect_eq(proposal.warnings, 2);
}

Test(propose, a_guarded_loop_up_to_a_size_is_limited_by_its_guard) {
    expect_proof(I32("Starts", "n + 1") I32("Last", "n") I32("Ids", "m") I32("B", "n")
                     F32("A", "k"),
                 EACH "for r in range(k * 16):\n"
                      "   if r < (Starts[t + 1] - Starts[t] - 1) * 16 + Last[t]:\n"
                      "    B[t] = Ids[Starts[t] + r // 16] + r % 16\n",
                 "0 <= Starts[0]\n"
                 "all(Starts[i] <= Starts[i + 1] for i in range(n))\n"
                 "Starts[n] <= m\n"
                 "all(0 <= Last[i] <= 16 for i in range(n))\n");
}

Test(propose, what_shortens_a_size_is_a_length) {
    expect_proof(F32("A", "n, m") I32("Valid", "n"),
                 EACH "for c in range(m):\n   if c < m - Valid[t]:\n    A[t, c] = 0.0\n",
                 "all(0 <= Valid[i] for i in range(n))\n");
}

Test(propose, a_tile_kernel_needs_modest_offsets_that_ascend) {
    expect_proof(F32("A", "512") I32("Starts", "5") F32("B", "512"),
                 " for bx in T.thread_binding(4, thread='blockIdx.x'):\n"
                 "  tx: T.let[T.int32] = T.tl.launch_thread_idx(0)\n"
                 "  with T.sblock('tilelang_root'):\n"
                 "   for t in T.parallel(64):\n"
                 "    if t < Starts[bx + 1] - Starts[bx]:\n"
                 "     B[Starts[bx] + t] = A[t]\n",
                 "0 <= Starts[0]\n"
                 "all(Starts[i] <= Starts[i + 1] for i in range(4))\n"
                 "Starts[4] <= 4194304\n");
}
