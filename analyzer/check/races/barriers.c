// divergent-barrier: two threads of a block, in the same iteration of every loop, of which one
// reaches a barrier and the other doesn't.
#include "analyzer/check/races/races.h"
#include "analyzer/check/rules.h"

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

void check_barriers(Facts *facts) {
    VEC_EACH (barrier, facts->barriers)
        check_barrier(facts, barrier);
}
