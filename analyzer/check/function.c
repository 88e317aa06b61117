#include "analyzer/check/function.h"

#include "analyzer/check/rules.h"

// Everything follows from a contradiction, so nothing proved under one would mean anything.
static bool assumptions_can_hold(Facts *facts) {
    return facts->given == facts->terms->one ||
           model_value(model_new(facts->arena), facts->given) ||
           prover_solve(facts->prover, &(Query){facts->given}).kind != SOLUTION_NONE;
}

static void apply_rules(Facts *facts) {
    check_claims(facts);
    if (facts->incomplete)
        return;
    check_races(facts);
    check_barriers(facts);
    if (!facts->options->ignored[RULE_UNINITIALIZED_READ])
        check_initialisation(facts);
    settle_by_running(facts);
    if (facts->options->advise_loops)
        advise_loops(facts);
}

static void give_up(Facts *facts) {
    VEC_EACH (verdicts, facts->verdicts)
        **verdicts =
            (Verdicts){facts->results, (*verdicts)->function, .assumes = (*verdicts)->assumes};
    facts->open.count = 0;
    facts_leave_open(facts, &(Place){.function = facts->entry}, RULE_OUT_OF_BOUNDS,
                     (Site){facts->entry, facts->entry},
                     "its assumptions and assertions contradict each other");
}

Proofs prove_function(Arena *arena, IrRef module, IrRef function, const CheckOptions *options) {
    Facts facts = {arena_new(arena), arena, .module = module, .entry = function,
                   .options = options};
    facts.terms = terms_new(facts.arena);
    facts.prover = prover_new(facts.terms);
    facts_gather(&facts);
    if (!facts.error && assumptions_can_hold(&facts))
        apply_rules(&facts);
    else
        give_up(&facts);
    VEC_EACH (open, facts.open)
        verdicts_leave_unknown(facts_verdicts(&facts, open->function), open->rule, open->site,
                               arena_strdup(arena, open->reason));
    facts_verdicts(&facts, function)->solver_operations = facts.prover->operations;
    Proofs proofs = {
        facts.error, {facts.verdicts.items, facts.verdicts.count}, facts.prover->hindered};
    arena_free(facts.arena);
    return proofs;
}
