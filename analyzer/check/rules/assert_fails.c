#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"

const RulePage assert_fails_page = {
    .name = "assert-fails",
    .severity = SEVERITY_ERROR,
    .summary = "an assertion is false",
    .meaning = "The condition of an assertion is false in an iteration that runs, whatever the "
               "caller passes. An assertion about the arguments is a precondition instead: it is "
               "not reported, and the code after it may rely on it.",
    .stakes = "On a CPU the kernel returns an error with its outputs half written. LLVM's GPU "
              "targets skip the test, so the code runs on in a state that its author ruled out.",
    .remedy = "Decide whether the assertion or the code before it is wrong. The witness gives the "
              "first iteration in which they disagree.",
};

static const char *describe_assertion(Arena *arena, const void *subject, Model *model) {
    (void)model;
    IrRef assertion = subject;
    const char *message = assertion->assertion.message;
    return arena_format(arena, "%s is false%s%s",
                        facts_brief(arena, assertion->assertion.condition), *message ? ": " : "",
                        message);
}

static void check_assertion(Facts *facts, const Operand *assertion) {
    Terms *terms = facts->terms;
    const Place *place = assertion->place;
    IrRef node = assertion->site.node, condition = node->assertion.condition;
    Term holds = term_truth(terms, assertion->value);
    Claim claim = {RULE_ASSERT_FAILS, assertion->site, place};
    claim_demand(facts, &claim,
                 (Demand){holds, describe_assertion, node, condition, assertion->value});
    Term fault = term_and(terms, place->path, term_not(terms, holds));
    Answer answer = {ANSWER_SAFE, STEP_RANGES};
    if (!ranges_prove(facts->prover, facts_at(facts, place), holds))
        answer = decide(facts, &(Question){term_and(terms, facts->given, place->given), fault,
                                           .first = {place}, .any_sizes = true});
    // An assertion in a loop that some sizes pass is a precondition on the sizes.
    SolutionKind passes = answer.kind == ANSWER_CERTAIN && fault->origins & ORIGIN_SIZE
                              ? facts_solve_avoiding(facts, fault)
                              : SOLUTION_NONE;
    if (passes == SOLUTION_FOUND) {
        facts_assume(facts, place, facts_brief(facts->arena, condition));
        ledger_claim(&facts->ledger, RULE_ASSERT_FAILS, node);
        return;
    }
    if (passes == SOLUTION_UNKNOWN)
        answer = (Answer){ANSWER_UNKNOWN, .reason = "it may be a precondition on the sizes"};
    claim_conclude(facts, &claim, fault, answer);
}

static void check(Facts *facts) {
    VEC_EACH (assertion, facts->assertions)
        check_assertion(facts, assertion);
}

const RuleCheck assert_fails_check = {
    .prove = check,
    .stage = STAGE_VALUES,
    .judges = ACT_ASSERTION,
    .run_checks_it = true,
};
