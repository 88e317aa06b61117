// Hide one kind of fact from one rule, as if the rule or the walk had forgotten it: the rule must
// then end unknown, never proved.
#include "analyzer/check/facts/facts.h"
#include "analyzer/check/function.h"
#include "analyzer/check/rule.h"
#include "ir/prepare.h"
#include "tests/support/support.h"

// Every kind of node stands within a kernel, a parallel loop, a vectorized loop and a block.
static const char everything[] =
    "from tvm.script import tirx as T\n"
    "@T.prim_func(s_tir=True)\n"
    "def main(A: T.Buffer((2, 4, 8), 'int32'), B: T.Buffer((2, 4, 8), 'int32')):\n"
    "    tx = T.launch_thread('threadIdx.x', 2)\n"
    "    T.tvm_storage_sync('shared')\n"
    "    for i in T.parallel(4):\n"
    "        for j in T.vectorized(8):\n"
    "            with T.sblock('all'):\n"
    "                v = T.axis.spatial(8, j)\n"
    "                T.reads(A[tx, i, 0:8])\n"
    "                T.writes(B[tx, i, v])\n"
    "                Row = T.match_buffer(A[tx, i, 0:8], (8,), 'int32', offset_factor=8)\n"
    "                assert v < 8, 'in range'\n"
    "                cell = T.bind(T.address_of(A[tx, i, v]))\n"
    "                with T.attr(0, 'compute_scope', 'x'):\n"
    "                    B[tx, i, v] = T.tvm_thread_invariant(Row[v]) // (v + 1)\n";

#define KEEP_IF(list, item, condition)                                                             \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        VEC_EACH (item, list) {                                                                    \
            if (condition)                                                                         \
                (list).items[kept++] = *(item);                                                    \
        }                                                                                          \
        (list).count = kept;                                                                       \
    } while (0)

static void renumber(const Facts *facts, IrKind hidden, size_t *number) {
    size_t kept = 0;
    for (size_t i = 0; i < *number; i++)
        kept += facts->accesses.items[i].site.node->kind != hidden;
    *number = kept;
}

static void hide_accesses(Facts *facts, IrKind kind) {
    VEC_EACH (loop, facts->loops) {
        renumber(facts, kind, &(*loop)->first);
        renumber(facts, kind, &(*loop)->end);
    }
    VEC_EACH (kernel, facts->kernels) {
        renumber(facts, kind, &(*kernel)->first);
        renumber(facts, kind, &(*kernel)->end);
    }
    VEC_EACH (storage, facts->storages) {
        KEEP_IF((*storage)->accesses, at, facts->accesses.items[*at].site.node->kind != kind);
        VEC_EACH (at, (*storage)->accesses)
            renumber(facts, kind, at);
    }
    KEEP_IF(facts->accesses, access, access->site.node->kind != kind);
}

static void hide(Facts *facts, IrKind kind) {
    hide_accesses(facts, kind);
    KEEP_IF(facts->addresses, fact, fact->site.node->kind != kind);
    KEEP_IF(facts->divisors, fact, fact->site.node->kind != kind);
    KEEP_IF(facts->assertions, fact, fact->site.node->kind != kind);
    KEEP_IF(facts->axes, fact, fact->site.node->kind != kind);
    KEEP_IF(facts->alignments, fact, fact->site.node->kind != kind);
    KEEP_IF(facts->barriers, fact, fact->site.node->kind != kind);
    KEEP_IF(facts->modelled, fact, fact->node->kind != kind);
}

static const IrKind NOTHING = IR_KIND_COUNT;

static size_t unknowns(Rule rule, IrKind hidden, bool applied) {
    IrRef module = ir_prepare(test_arena(), test_module(everything));
    CheckOptions options = {0};
    for (Rule other = 0; other < RULE_COUNT; other++)
        options.ignored[other] = other != rule;
    Facts *facts = function_open(test_arena(), module, module->module.functions.items[0], &options);
    facts_gather(facts);
    hide(facts, hidden);
    if (applied)
        function_apply_rule(facts, rule);
    function_close(facts);
    const size_t *counts = facts_verdicts(facts, facts->entry)->counts[rule];
    cr_assert_eq(counts[VERDICT_REFUTED], 0, "%s", rule_name(rule));
    return counts[VERDICT_UNKNOWN];
}

static bool claims(Rule rule) {
    return rule_check(rule)->prove && rule_check(rule)->judges;
}

Test(ledger, a_rule_that_overlooks_one_kind_of_node_ends_unknown) {
    static const struct {
        IrKind kind;
        Acts acts;
    } kinds[] = {{IR_LOAD, ACT_LOAD | ACT_ADDRESS},
                 {IR_STORE, ACT_STORE},
                 {IR_CALL, ACT_ACCESS | ACT_BARRIER},
                 {IR_ATTR, ACT_ANY},
                 {IR_BIND, ACT_ACCESS},
                 {IR_BINARY, ACT_DIVISION},
                 {IR_ASSERT, ACT_ASSERTION},
                 {IR_AXIS, ACT_AXIS},
                 {IR_MATCH, ACT_VIEW}};
    size_t pairs = 0;
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (!claims(rule))
            continue;
        cr_expect_eq(unknowns(rule, NOTHING, true), 0, "%s is not proved", rule_name(rule));
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            bool concerned = rule_check(rule)->judges & kinds[i].acts;
            cr_expect_eq(unknowns(rule, kinds[i].kind, true) > 0, concerned, "%s without each %s",
                         rule_name(rule), ir_schema(kinds[i].kind)->name);
            pairs += concerned;
        }
    }
    cr_expect_geq(pairs, 49);
}

Test(ledger, a_rule_that_never_runs_ends_unknown) {
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (claims(rule))
            cr_expect_gt(unknowns(rule, NOTHING, false), 0, "%s", rule_name(rule));
    }
}

static bool is_unknown_to(Rule rule, const char *body) {
    Arena *arena = test_arena();
    const char *script = arena_format(arena,
                                      "from tvm.script import tirx as T\n"
                                      "@T.prim_func(s_tir=True)\n"
                                      "def main(A: T.Buffer((8,), 'int32'), n: T.int32):\n    %s\n",
                                      body);
    CheckOptions options = {0};
    for (Rule other = 0; other < RULE_COUNT; other++)
        options.ignored[other] = other != rule;
    CheckResult result = check_module(arena, ir_prepare(arena, test_module(script)), &options);
    return result.functions.items[0].counts[rule][VERDICT_UNKNOWN];
}

Test(doubt, one_about_the_whole_function_reaches_every_rule) {
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (rule_check(rule)->judges)
            cr_expect(is_unknown_to(rule, "T.assume(n > 0)\n    T.assume(n < 0)\n    A[0] = 1"),
                      "%s", rule_name(rule));
    }
}

Test(doubt, one_about_a_call_reaches_the_rules_that_it_could_break) {
    static const char call[] = "for i in T.parallel(8): T.call_extern('int32', 'f', A.data)";
    cr_expect(is_unknown_to(RULE_PARALLEL_RACE, call));
    cr_expect(is_unknown_to(RULE_OUT_OF_BOUNDS, call));
    cr_expect(is_unknown_to(RULE_UNCHECKED_INPUT, call));
    cr_expect_not(is_unknown_to(RULE_THREAD_RACE, call));
    cr_expect_not(is_unknown_to(RULE_DIVISION_BY_ZERO, call));
}
