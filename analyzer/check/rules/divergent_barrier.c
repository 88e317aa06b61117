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

static void report(Rivals *rivals, const Barrier *barrier, const Question *question,
                   Answer answer) {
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

typedef struct {
    Rivals *rivals;
    Question question;
    Answer answer;
} Absence;

// Two threads that agree on `same` and on every loop: one reaches the place, and the other, of
// which `present` holds, doesn't.
static Absence find_absent(Facts *facts, const Place *place, TermVec same, Term present) {
    Terms *terms = facts->terms;
    Rivals *threads = rivals_new(facts, RIVALS_THREADS, NULL, place->kernel);
    Rivals *rivals =
        rivals_agreeing(rivals_agreeing(threads, same), counters_around(threads, place->loop));
    Term condition = term_without(terms, place->path, place->kernel->launched);
    Term for_rival = rival_term(rivals, condition);
    if (for_rival == condition || !rivals->distinct.count)
        return (Absence){.answer = {ANSWER_SAFE, STEP_RANGES}};
    Term fault = term_and(terms, place->path,
                          rival_term(rivals, term_and(terms, place->kernel->launched, present)));
    fault = term_and(terms, fault, term_not(terms, term_without(terms, for_rival, condition)));
    Question question = {term_and(terms, facts->given, place->given),
                         term_and(terms, fault, rivals_differ(rivals, rivals->distinct)),
                         .first = {place}};
    return (Absence){rivals, question, decide(facts, &question)};
}

static Absence unsure(Absence absence, const char *reason) {
    if (absence.answer.kind != ANSWER_SAFE)
        absence.answer = (Answer){ANSWER_UNKNOWN, .reason = reason, .beyond_running = true};
    return absence;
}

// First the absences that are faults on every back end, then those that are on some.
static Absence worst_absence(Facts *facts, const Barrier *barrier) {
    const Place *place = barrier->place;
    TermVec all = {0}, needed = barrier->may_be_in_warp ? barrier->groups : all;
    Absence absence = find_absent(facts, place, needed, place->staying);
    if (absence.answer.kind == ANSWER_SAFE && needed.count && !barrier->in_warp)
        absence =
            unsure(find_absent(facts, place, all, place->staying),
                   "some groups skip this all-reduce, which is safe only if it becomes shuffles");
    bool is_plain = !ir_is_call(barrier->site.node, IR_OP_THREAD_ALLREDUCE);
    if (absence.answer.kind == ANSWER_SAFE && place->staying != facts->terms->one &&
        !(is_plain && ir_target_is_nvidia(ir_target(place->kernel->function))))
        absence =
            unsure(find_absent(facts, place, barrier->in_warp ? needed : all, facts->terms->one),
                   "a thread may have returned before it, which only a barrier on CUDA allows");
    return absence;
}

static void check_barrier(Facts *facts, const Barrier *barrier) {
    Absence absence = worst_absence(facts, barrier);
    if (barrier->place->kernel->roles_meet)
        absence = unsure(absence, "another role may meet it at a barrier of its own");
    Answer answer = absence.answer;
    if (answer.kind == ANSWER_SAFE)
        facts_prove(facts, barrier->place, RULE_DIVERGENT_BARRIER, answer.step);
    else if (answer.kind == ANSWER_UNKNOWN)
        leave_unanswered(facts, barrier->place, RULE_DIVERGENT_BARRIER, barrier->site, answer);
    else
        report(absence.rivals, barrier, &absence.question, answer);
}

// Where `place` is reached by some threads only, so may be a barrier that TVM inserts.
static void demand_uniform(Facts *facts, Place place, Site site, const char *reason) {
    Answer answer = unsure(find_absent(facts, &place, (TermVec){0}, place.staying), reason).answer;
    if (answer.kind != ANSWER_SAFE)
        leave_unanswered(facts, &place, RULE_DIVERGENT_BARRIER, site, answer);
}

// TVM does not ask whether all threads run a loop alike before it inserts a barrier there.
static void check_loop(Facts *facts, const Loop *loop) {
    const Kernel *kernel = loop->kernel;
    if (!kernel || kernel->explicit_barriers || loop->node->kind != IR_FOR)
        return;
    Term extent = loop->counter.extent;
    bool is_uneven =
        kernel_thread_feeds(facts->terms, kernel, extent) || extent->origins & ORIGIN_OPAQUE;
    const Access *read = is_uneven || loop->leaving != facts->terms->zero
                             ? may_get_barrier(facts, loop->first, loop->end)
                             : NULL;
    if (!read)
        return;
    const char *reason = "TVM may insert a barrier in this loop, which threads may run unequally";
    Place place = *read->place;
    place.invariants = NULL;
    place.loop = (Loop *)loop;
    place.path = loop->entered;
    if (is_uneven)
        demand_uniform(facts, place, (Site){loop->node, loop->node}, reason);
    place.path = loop->leaving;
    if (loop->leaving != facts->terms->zero)
        demand_uniform(facts, place, (Site){loop->node, loop->node}, reason);
}

// It takes the word of tvm_thread_invariant.
static void check_marked_condition(Facts *facts, const Operand *condition) {
    Place place = *condition->place;
    const Kernel *kernel = place.kernel;
    if (!kernel || kernel->explicit_barriers || !may_get_barrier(facts, kernel->first, kernel->end))
        return;
    place.path = term_and(facts->terms, place.path, term_truth(facts->terms, condition->value));
    demand_uniform(facts, place, condition->site,
                   "TVM may insert a barrier under this condition, on which threads may differ");
}

static void check(Facts *facts) {
    VEC_EACH (barrier, facts->barriers) {
        check_barrier(facts, barrier);
        ledger_claim(&facts->ledger, RULE_DIVERGENT_BARRIER, barrier->site.node);
    }
    VEC_EACH (loop, facts->loops)
        check_loop(facts, *loop);
    VEC_EACH (condition, facts->uniforms)
        check_marked_condition(facts, condition);
}

const RuleCheck divergent_barrier_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_BARRIER,
    .within = WITHIN_THREADS,
    .run_checks_it = true,
};
