#include "analyzer/check/function.h"

#include "analyzer/check/races/races.h"
#include "analyzer/check/rule.h"
#include "analyzer/check/second_opinion.h"

enum { MOST_DOUBTS_WITH_PATIENCE = 8 };

// Everything follows from a contradiction, so nothing proved under one would mean anything.
static const char *why_unfounded(Facts *facts) {
    SolutionKind input = facts->error ? SOLUTION_NONE : facts_find_input(facts);
    if (input == SOLUTION_NONE)
        return "its assumptions and assertions contradict each other";
    return input == SOLUTION_UNKNOWN && facts->clauses.count
               ? "no input was found that keeps its contract, which may contradict itself"
               : NULL;
}

void function_apply_rule(Facts *facts, Rule rule) {
    const RuleCheck *check = rule_check(rule);
    VEC_EACH (modelled, facts->modelled) {
        if (modelled->acts & check->judges)
            ledger_claim(&facts->ledger, rule, modelled->node);
    }
    facts->unrollings = 0;
    facts->unrolled = prover_side_budget();
    if (facts->prover->patience || facts->doubts.count > MOST_DOUBTS_WITH_PATIENCE)
        prover_lose_patience(facts->prover);
    check->prove(facts);
}

static void apply_stage(Facts *facts, RuleStage stage) {
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        const RuleCheck *check = rule_check(rule);
        if (check->prove && check->stage == stage &&
            !(stage >= STAGE_CONTENTS && facts->options->ignored[rule]))
            function_apply_rule(facts, rule);
    }
}

static void apply_rules(Facts *facts) {
    for (RuleStage stage = 0; stage < (facts->incomplete ? STAGE_ORDER : STAGE_COUNT); stage++) {
        if (stage == STAGE_LAST) {
            settle_by_running(facts);
            refute_by_flooding(facts);
        }
        apply_stage(facts, stage);
    }
    if (facts->options->advise_loops && !facts->incomplete)
        advise_loops(facts);
}

static RuleSet rules_concerned(Acts acts, unsigned within) {
    RuleSet rules = 0;
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        const RuleCheck *check = rule_check(rule);
        if (check->judges & acts && !(check->within & ~within))
            rules |= (RuleSet)1 << rule;
    }
    return rules;
}

static void leave_unknown(Facts *facts, const Doubt *doubt, RuleSet rules) {
    Verdicts *verdicts = facts_verdicts(facts, doubt->function);
    const char *reason = arena_strdup(facts->results, doubt->reason);
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (rule_in(rule, rules)) {
            verdicts_leave_unknown(verdicts, rule, doubt->site, reason);
            ledger_claim(&facts->ledger, rule, doubt->site.node);
        }
    }
}

// A rule without a proof of its own is what other rules' faults may become, and claims nothing.
static RuleSet rules_that_claim(const Facts *facts) {
    RuleSet rules = 0;
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        rules |= (RuleSet)(rule_check(rule)->prove && !facts->options->ignored[rule]) << rule;
    return rules;
}

static void doubt_unclaimed(Facts *facts) {
    RuleSet claiming = rules_that_claim(facts), concerned = 0;
    LedgerEntry last = {0};
    VEC_EACH (at, facts->ledger.entries) {
        const LedgerEntry *entry = *at;
        if (entry->acts != last.acts || entry->within != last.within)
            concerned = rules_concerned(entry->acts, entry->within);
        last = *entry;
        if (concerned & claiming & ~entry->claimed)
            leave_unknown(facts,
                          &(Doubt){entry->function, entry->site, .reason = ledger_reason(entry)},
                          concerned & ~entry->claimed);
    }
}

void function_close(Facts *facts) {
    VEC_EACH (doubt, facts->doubts)
        leave_unknown(
            facts, doubt,
            rules_concerned(doubt->acts, ledger_within(&facts->ledger, doubt->site.node)));
    VEC_EACH (open, facts->open)
        verdicts_leave_unknown(facts_verdicts(facts, open->function), open->rule, open->site,
                               arena_strdup(facts->results, open->reason));
    if (!facts->incomplete)
        doubt_unclaimed(facts);
    VEC_EACH (line, facts->lines) {
        if ((*line)->used)
            facts_assume(facts, &(Place){.function = facts->entry}, (*line)->text);
    }
    facts_verdicts(facts, facts->entry)->solver_operations = facts->prover->operations;
}

Facts *function_open(Arena *arena, IrRef module, IrRef function, const CheckOptions *options) {
    Arena *scratch = arena_new(arena);
    Facts *facts = ARENA_NEW(scratch, Facts);
    *facts = (Facts){scratch,
                     arena,
                     terms_new(scratch),
                     .module = module,
                     .entry = function,
                     .options = options,
                     .ledger = ledger_open(scratch, module, function)};
    facts->prover = prover_new(facts->terms);
    return facts;
}

Proofs prove_function(Arena *arena, IrRef module, IrRef function, const CheckOptions *options) {
    Facts *facts = function_open(arena, module, function, options);
    facts_gather(facts);
    const char *obstacle = why_unfounded(facts);
    if (obstacle)
        facts_give_up(facts, obstacle);
    else
        apply_rules(facts);
    function_close(facts);
    Proofs proofs = {
        facts->error, {facts->verdicts.items, facts->verdicts.count}, facts->prover->hindered};
    arena_free(facts->arena);
    return proofs;
}
