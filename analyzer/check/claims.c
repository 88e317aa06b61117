#include "analyzer/check/claims.h"

// A finding takes several calls of a solver, and a kernel's first few say all there is to say.
enum { MOST_FINDINGS = 200 };

static Term goal_of(Terms *terms, const Claim *claim) {
    Term goal = terms->one;
    VEC_EACH (demand, claim->demands)
        goal = term_and(terms, goal, demand->goal);
    return goal;
}

static const Demand *broken_demand(const Claim *claim, Model *model) {
    VEC_EACH (demand, claim->demands) {
        if (!model_value(model, demand->goal))
            return demand;
    }
    return NULL;
}

static void report(Facts *facts, const Claim *claim, Rule rule, Term fault, Answer answer) {
    Arena *arena = facts->results;
    if (answer.kind == ANSWER_CERTAIN && claim->unless)
        answer = (Answer){ANSWER_UNKNOWN, answer.step, .reason = claim->unless};
    const Demand *demand = answer.model ? broken_demand(claim, answer.model) : NULL;
    Instance instance = {claim->place, demand ? demand->lane : NULL};
    if (!demand ||
        !replay_agrees(
            facts, answer.model, &instance,
            &(Trail){.expr = demand->expr, .term = demand->value, .lane = demand->lane})) {
        answer.reason =
            answer.reason ? answer.reason : "it fails only where other arithmetic overflows";
        answer.beyond_running |= claim->beyond_running;
        leave_unanswered(facts, claim->place, rule, claim->site,
                         fault ? blame_back_ends(facts, fault, answer) : answer);
        return;
    }
    bool by_input = answer.kind == ANSWER_INPUT && rule != RULE_UNGUARDED_LOAD;
    Finding finding = {by_input ? RULE_UNCHECKED_INPUT : rule,
                       demand->describe(arena, demand->subject, answer.model),
                       claim->site,
                       witness_values(facts, answer.model, &instance, fault, true),
                       .buffer = claim->buffer,
                       .cell = claim->cell ? (int64_t)model_value(answer.model, claim->cell) : 0};
    const char *condition = demand->require ? demand->require(facts->arena, demand->subject)
                            : demand->goal == facts->terms->zero
                                ? "it never runs"
                                : term_show(facts->arena, demand->goal);
    if (by_input)
        VEC_PUSH(arena, finding.notes,
                 witness_advice(facts, demand->goal->origins & ORIGIN_INPUT ? demand->goal : fault,
                                condition));
    if (rule == RULE_UNGUARDED_LOAD)
        VEC_PUSH(arena, finding.notes,
                 "only a Select, And or Or guards it, and a back end may evaluate both sides: safe "
                 "under if_then_else");
    verdicts_refute(facts_verdicts(facts, claim->place->function), answer.step, &finding);
}

static Answer ask(Facts *facts, const Claim *claim, Term fault) {
    Term known = term_and(facts->terms, facts->given, claim->place->given);
    return decide(facts, &(Question){known, fault, .first = {claim->place}});
}

static void conclude(Facts *facts, const Claim *claim, Rule rule, Term fault, Answer answer) {
    if (answer.kind != ANSWER_SAFE)
        report(facts, claim, rule, fault, answer);
    else if (claim->doubt && rule == claim->rule)
        leave_unanswered(facts, claim->place, rule, claim->site,
                         (Answer){.reason = claim->doubt, .beyond_running = true});
    else
        facts_prove(facts, claim->place, rule, answer.step);
}

void claim_conclude(Facts *facts, const Claim *claim, Term fault, Answer answer) {
    ledger_claim(&facts->ledger, claim->rule, claim->site.node);
    conclude(facts, claim, claim->rule, fault, answer);
}

void claim_demand(Facts *facts, Claim *claim, Demand demand) {
    if (demand.goal != facts->terms->one)
        VEC_PUSH(facts->arena, claim->demands, demand);
}

void claim_settle(Facts *facts, const Claim *claim) {
    Terms *terms = facts->terms;
    const Place *place = claim->place;
    Term goal = goal_of(terms, claim);
    Solution brief = goal == terms->one
                         ? (Solution){SOLUTION_NONE, STEP_RANGES}
                         : prover_prove_briefly(facts->prover, facts_at(facts, place), goal);
    if (brief.kind == SOLUTION_NONE) {
        claim_conclude(facts, claim, NULL, (Answer){ANSWER_SAFE, brief.step});
        return;
    }
    if (facts_verdicts(facts, place->function)->findings.count >= MOST_FINDINGS) {
        claim_conclude(
            facts, claim, NULL,
            (Answer){ANSWER_UNKNOWN, .reason = "the function has too many findings already"});
        return;
    }
    Term unguarded = term_and(terms, place->path, term_not(terms, goal));
    Term guarded = term_and(terms, unguarded, place->soft);
    Answer answer = ask(facts, claim, guarded);
    claim_conclude(facts, claim, guarded, answer);
    if (answer.kind == ANSWER_SAFE && guarded != unguarded && claim->traps)
        conclude(facts, claim, RULE_UNGUARDED_LOAD, unguarded, ask(facts, claim, unguarded));
}
