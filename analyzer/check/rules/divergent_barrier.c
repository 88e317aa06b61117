#include "analyzer/check/races/races.h"
#include "analyzer/check/rule.h"

const RulePage divergent_barrier_page = {
    .name = "divergent-barrier",
    .severity = SEVERITY_ERROR,
    .summary = "only some of a block's threads reach a barrier",
    .meaning = "A barrier stands under a condition, or in a loop, that differs between the threads "
               "of one block.",
    .stakes = "The threads that arrive wait for those that never will. Depending on the GPU, the "
              "kernel hangs or the barrier orders nothing.",
    .remedy = "Guard the work and not the barrier: move it out of the condition, and give every "
              "thread the same number of iterations.",
    .roles = {"reached", "not reached", "it is not reached at "},
};

static void report(Rivals *rivals, const Spot *barrier, const Question *question, Answer answer) {
    Facts *facts = rivals->facts;
    Instance absent = {barrier->place, .renamer = &rivals->renamer};
    bool by_input = answer.kind == ANSWER_INPUT;
    Finding finding = {by_input ? RULE_UNCHECKED_INPUT : RULE_DIVERGENT_BARRIER,
                       "one thread reaches this barrier and another of its block doesn't",
                       barrier->site,
                       witness_values(facts, answer.model, &question->first, question->fault, true),
                       barrier->site,
                       witness_values(facts, answer.model, &absent, question->fault, false)};
    VEC_PUSH(facts->results, finding.notes,
             by_input
                 ? witness_advice(facts, question->fault, "a block's threads all take one path")
                 : "move the barrier out of the condition or loop that differs between threads");
    verdicts_refute(facts_verdicts(facts, barrier->place->function), answer.step, &finding);
}

// Two threads of a block, in the same iteration of every loop: one reaches it and the other
// doesn't.
static void check_barrier(Facts *facts, const Spot *barrier) {
    Terms *terms = facts->terms;
    const Place *place = barrier->place;
    Rivals *threads = rivals_new(facts, RIVALS_THREADS, NULL, place->kernel);
    Rivals *rivals = rivals_agreeing(threads, counters_around(threads, place));
    Term condition = term_without(terms, place->path, place->kernel->launched);
    Term for_rival = rival_term(rivals, condition);
    if (for_rival == condition || !rivals->distinct.count) {
        facts_prove(facts, place, RULE_DIVERGENT_BARRIER, STEP_RANGES);
        return;
    }
    Term fault = term_and(terms, place->path, rival_term(rivals, place->kernel->launched));
    fault = term_and(terms, fault, term_not(terms, term_without(terms, for_rival, condition)));
    Question question = {term_and(terms, facts->given, place->given),
                         term_and(terms, fault, rivals_differ(rivals, rivals->distinct)),
                         .first = {place}};
    Answer answer = decide(facts, &question);
    if (answer.kind == ANSWER_SAFE)
        facts_prove(facts, place, RULE_DIVERGENT_BARRIER, answer.step);
    else if (answer.kind == ANSWER_UNKNOWN)
        facts_leave_open(facts, place, RULE_DIVERGENT_BARRIER, barrier->site, answer.reason);
    else
        report(rivals, barrier, &question, answer);
}

static void check(Facts *facts) {
    VEC_EACH (barrier, facts->barriers) {
        check_barrier(facts, barrier);
        ledger_claim(&facts->ledger, RULE_DIVERGENT_BARRIER, barrier->node);
    }
}

const RuleCheck divergent_barrier_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_BARRIER,
    .within = WITHIN_THREADS,
    .run_checks_it = true,
};
