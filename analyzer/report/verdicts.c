#include "analyzer/report/verdicts.h"

#include "ir/query.h"

#include <string.h>

void finding_note_allocation(Arena *arena, Finding *finding, IrRef allocation) {
    if (allocation && allocation->kind == IR_ALLOC &&
        ir_lookup(allocation->alloc.annotations, "hybrid_allocate"))
        VEC_PUSH(arena, finding->notes,
                 "allocate() fills with zeros in TVM's Python emulation, but not in compiled code");
}

void verdicts_prove(Verdicts *verdicts, Rule rule, Step step, size_t obligations) {
    verdicts->counts[rule][VERDICT_PROVED] += obligations;
    verdicts->steps[step] += obligations;
}

// The rules under which a node is listed in one statement.
typedef struct Listed {
    struct Listed *next;
    IrRef statement;
    bool is_race; // on inputs: that warning shares its rule with the access's own
    RuleSet rules[VERDICT_COUNT];
} Listed;

static bool is_newly_listed(Verdicts *verdicts, Verdict verdict, Rule rule, Site site,
                            bool is_race) {
    const void *key = site.node ? site.node : site.statement ? site.statement : verdicts->function;
    Listed *first = map_get(&verdicts->listed, key), *listed = first;
    while (listed && (listed->statement != site.statement || listed->is_race != is_race))
        listed = listed->next;
    if (!listed) {
        listed =
            arena_copy(verdicts->arena, &(Listed){first, site.statement, is_race}, sizeof *listed);
        map_put(verdicts->arena, &verdicts->listed, key, listed);
    }
    bool is_new = !rule_in(rule, listed->rules[verdict]);
    listed->rules[verdict] |= (RuleSet)1 << rule;
    return is_new;
}

static void list_finding(Verdicts *verdicts, const Finding *finding) {
    bool is_race = finding->rule == RULE_UNCHECKED_INPUT && finding->other.node;
    if (is_newly_listed(verdicts, VERDICT_REFUTED, finding->rule, finding->site, is_race))
        VEC_PUSH(verdicts->arena, verdicts->findings, *finding);
}

void verdicts_refute(Verdicts *verdicts, Step step, const Finding *finding) {
    verdicts->counts[finding->rule][VERDICT_REFUTED]++;
    verdicts->steps[step]++;
    list_finding(verdicts, finding);
}

static void list_unknown(Verdicts *verdicts, Rule rule, Site site, const char *reason) {
    if (is_newly_listed(verdicts, VERDICT_UNKNOWN, rule, site, false))
        VEC_PUSH(verdicts->arena, verdicts->unknowns, (Unknown){rule, site, reason});
}

void verdicts_leave_unknown(Verdicts *verdicts, Rule rule, Site site, const char *reason) {
    verdicts->counts[rule][VERDICT_UNKNOWN]++;
    list_unknown(verdicts, rule, site, reason);
}

void verdicts_assume(Verdicts *verdicts, const char *assumption) {
    VEC_EACH (listed, verdicts->assumes) {
        if (strcmp(*listed, assumption) == 0)
            return;
    }
    VEC_PUSH(verdicts->arena, verdicts->assumes, assumption);
}

// A loop that is reached twice is only as free as it is in both.
static void list_advice(Verdicts *verdicts, const LoopAdvice *advice) {
    VEC_EACH (listed, verdicts->loops) {
        if (listed->loop != advice->loop)
            continue;
        if (listed->parallel == VERDICT_PROVED) {
            listed->parallel = advice->parallel;
            listed->why_not_parallel = advice->why_not_parallel;
        }
        if (listed->vectorized == VERDICT_PROVED) {
            listed->vectorized = advice->vectorized;
            listed->why_not_vectorized = advice->why_not_vectorized;
        }
        return;
    }
    VEC_PUSH(verdicts->arena, verdicts->loops, *advice);
}

void verdicts_merge(Verdicts *verdicts, const Verdicts *more) {
    for (size_t rule = 0; rule < RULE_COUNT; rule++) {
        for (size_t verdict = 0; verdict < VERDICT_COUNT; verdict++)
            verdicts->counts[rule][verdict] += more->counts[rule][verdict];
    }
    for (size_t step = 0; step < STEP_COUNT; step++)
        verdicts->steps[step] += more->steps[step];
    verdicts->solver_operations += more->solver_operations;
    VEC_EACH (assumption, more->assumes)
        verdicts_assume(verdicts, *assumption);
    VEC_EACH (finding, more->findings)
        list_finding(verdicts, finding);
    VEC_EACH (unknown, more->unknowns)
        list_unknown(verdicts, unknown->rule, unknown->site, unknown->reason);
    VEC_EACH (advice, more->loops)
        list_advice(verdicts, advice);
}
