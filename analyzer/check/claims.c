// The rules about one execution of one node.
#include "analyzer/check/decide.h"
#include "analyzer/check/rules.h"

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

static void leave_open(Facts *facts, const Claim *claim, Rule rule, const char *reason) {
    facts_leave_open(facts, claim->place, rule, claim->site, reason);
}

static void report(Facts *facts, const Claim *claim, Rule rule, Term fault, Answer answer) {
    Arena *arena = facts->results;
    const Demand *demand = answer.model ? broken_demand(claim, answer.model) : NULL;
    Instance instance = {claim->place, demand ? demand->lane : NULL};
    if (!demand || !replay_agrees(facts, answer.model, &instance, demand)) {
        leave_open(facts, claim, rule,
                   answer.reason ? answer.reason
                                 : "it fails only where other arithmetic overflows");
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

// An assertion in a loop that some sizes pass is a precondition on the sizes.
static Answer weigh_assertion(Facts *facts, const Claim *claim, Term fault, Answer answer) {
    Query query = {facts->given, .bound_from = facts->body_from};
    VEC_PUSH(facts->arena, query.excluded, fault);
    Solution passing = prover_solve(facts->prover, &query);
    if (passing.kind == SOLUTION_NONE)
        return answer;
    if (passing.kind == SOLUTION_UNKNOWN)
        return (Answer){ANSWER_UNKNOWN, .reason = "it may be a precondition on the sizes"};
    facts_assume(facts, claim->place,
                 facts_brief(facts->arena, claim->site.node->assertion.condition));
    return (Answer){ANSWER_SAFE, .reason = "assumed"};
}

static Answer ask(Facts *facts, const Claim *claim, Term fault) {
    Term known = term_and(facts->terms, facts->given, claim->place->given);
    bool assertion = claim->rule == RULE_ASSERT_FAILS;
    Answer answer =
        decide(facts, &(Question){known, fault, .first = {claim->place}, .any_sizes = assertion});
    if (assertion && answer.kind == ANSWER_CERTAIN && fault->origins & ORIGIN_SIZE)
        return weigh_assertion(facts, claim, fault, answer);
    return answer;
}

static void conclude(Facts *facts, const Claim *claim, Rule rule, Term fault, Answer answer) {
    if (answer.kind != ANSWER_SAFE)
        report(facts, claim, rule, fault, answer);
    else if (claim->doubt && rule == claim->rule)
        leave_open(facts, claim, rule, claim->doubt);
    else if (!answer.reason)
        facts_prove(facts, claim->place, rule, answer.step);
}

static void check_claim(Facts *facts, const Claim *claim) {
    Terms *terms = facts->terms;
    const Place *place = claim->place;
    Term goal = goal_of(terms, claim), known = facts_at(facts, place);
    if (ranges_prove(facts->prover, known, goal)) {
        conclude(facts, claim, claim->rule, NULL, (Answer){ANSWER_SAFE, STEP_RANGES});
        return;
    }
    if (facts_verdicts(facts, place->function)->findings.count >= MOST_FINDINGS) {
        leave_open(facts, claim, claim->rule, "the function has too many findings already");
        return;
    }
    Term unguarded = term_and(terms, place->path, term_not(terms, goal));
    Term guarded = term_and(terms, unguarded, place->soft);
    Answer answer = ask(facts, claim, guarded);
    conclude(facts, claim, claim->rule, guarded, answer);
    bool traps = claim->rule == RULE_OUT_OF_BOUNDS || claim->rule == RULE_DIVISION_BY_ZERO;
    if (answer.kind == ANSWER_SAFE && guarded != unguarded && traps)
        conclude(facts, claim, RULE_UNGUARDED_LOAD, unguarded, ask(facts, claim, unguarded));
}

void check_claims(Facts *facts) {
    VEC_EACH (claim, facts->claims)
        check_claim(facts, claim);
}
