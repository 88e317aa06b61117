#include "analyzer/check/decide.h"

#include "analyzer/check/facts/symbols.h"

// What one rule may spend past the first iteration, where a case that takes a solver costs 1.
enum { MOST_UNROLLINGS = 8, COST_OF_A_PAIR = 2, COST_OF_A_WITNESS = 3 };

enum { MOST_OPEN_WITH_PATIENCE = 3 };

typedef struct {
    unsigned origins; // that must not matter
    Term defined;     // what it takes to stay clear of undefined results
} Avoiding;

// A choice between a result and what is undefined becomes the result.
static Term defined_result(TermRewriter *rewriter, Term term) {
    Avoiding *avoiding = rewriter->context;
    if (!(term->origins & ORIGIN_OPAQUE))
        return term;
    if (term->kind != TERM_CHOICE || term->args[2]->own_origin != ORIGIN_OPAQUE)
        return NULL;
    Term condition = term_rewrite(rewriter, term->args[0]);
    avoiding->defined = term_and(rewriter->terms, avoiding->defined, condition);
    return term_rewrite(rewriter, term->args[1]);
}

// Negations stand at the comparisons, so making a comparison false only loses solutions.
static Term certain_part(TermRewriter *rewriter, Term term) {
    const Avoiding *avoiding = rewriter->context;
    if (!(term->origins & avoiding->origins))
        return term;
    return term->kind == TERM_ALL || term->kind == TERM_ANY ? NULL : rewriter->terms->zero;
}

Term regardless_of(Terms *terms, Term fault, unsigned origins) {
    Avoiding avoiding = {origins, terms->one};
    fault = term_rewrite(&(TermRewriter){terms, .replace = defined_result, .context = &avoiding},
                         fault);
    return term_rewrite(&(TermRewriter){terms, .replace = certain_part, .context = &avoiding},
                        term_and(terms, fault, avoiding.defined));
}

static Solution solve(Facts *facts, const Question *question, Term fault) {
    Terms *terms = facts->terms;
    Term formula = term_and(terms, question->known, fault);
    if (question->differs)
        formula = term_and(terms, formula, question->differs);
    if (question->seeks_proof)
        return prover_solve(facts->prover, &(Query){formula, .seeks_proof = true});
    return prover_solve(facts->prover,
                        &(Query){formula, witness_order(facts, question, &formula, 1)});
}

static bool holds_for_every_value(Facts *facts, const Question *question, Model *model) {
    Term known = model_pin(facts->terms, question->known, model, ORIGIN_SIZE | ORIGIN_LOOP);
    Term fault = model_pin(facts->terms, question->fault, model, ORIGIN_SIZE | ORIGIN_LOOP);
    return prover_prove(facts->prover, known, fault).kind == SOLUTION_NONE;
}

static Answer unknown_because(Step step, const char *reason) {
    return (Answer){ANSWER_UNKNOWN, step, .reason = reason};
}

static Answer classify(Facts *facts, const Question *question, Solution found) {
    Term fault = question->fault;
    if (!(fault->origins & UNCERTAIN))
        return (Answer){ANSWER_CERTAIN, found.step, found.model};
    Solution certain = solve(facts, question, regardless_of(facts->terms, fault, UNCERTAIN));
    if (certain.kind == SOLUTION_FOUND)
        return (Answer){ANSWER_CERTAIN, certain.step, certain.model};
    if (holds_for_every_value(facts, question, found.model))
        return (Answer){ANSWER_CERTAIN, found.step, found.model};
    if (!(fault->origins & (ORIGIN_OPAQUE | ORIGIN_UNSETTLED)))
        return (Answer){ANSWER_INPUT, found.step, found.model};
    bool has_input = fault->origins & ORIGIN_INPUT;
    Term by_input = regardless_of(facts->terms, fault, ORIGIN_OPAQUE | ORIGIN_UNSETTLED);
    Solution chosen = has_input ? solve(facts, question, by_input) : certain;
    if (chosen.kind == SOLUTION_FOUND)
        return (Answer){ANSWER_INPUT, chosen.step, chosen.model};
    Model *real = trial_model(facts, found.model, term_and(facts->terms, question->known, fault));
    if (real)
        return (Answer){has_input ? ANSWER_INPUT : ANSWER_CERTAIN, found.step, real};
    return unknown_because(found.step, "it depends on a value that is not modelled");
}

static Answer confirm(Facts *facts, const Question *question, Answer answer) {
    Terms *terms = facts->terms;
    Term differs = question->differs ? question->differs : terms->one;
    if ((differs->origins | question->known->origins) & ORIGIN_OPAQUE ||
        !model_value(answer.model, differs)) {
        Term steering = answer.kind == ANSWER_INPUT ? question->fault : terms->one;
        answer.model =
            trial_model(facts, answer.model,
                        term_and(terms, term_and(terms, question->known, steering), differs));
    }
    if (!answer.model)
        return unknown_because(answer.step,
                               question->differs
                                   ? "two stores to one cell may or may not be equal"
                                   : "an assumption that is not modelled may rule the fault out");
    if (!question->any_sizes && !sizes_are_legal(facts, answer.model))
        return unknown_because(answer.step,
                               "the sizes at which it fails also fail an assertion or trap");
    if (!replay_agrees(facts, answer.model, &question->first, NULL) ||
        (question->second.place && !replay_agrees(facts, answer.model, &question->second, NULL)))
        return unknown_because(answer.step, "it fails only where other arithmetic overflows");
    return answer;
}

static Answer find_fault(Facts *facts, const Question *question) {
    Solution found = solve(facts, question, question->fault);
    if (found.kind == SOLUTION_NONE)
        return (Answer){ANSWER_SAFE, found.step};
    if (found.kind == SOLUTION_UNKNOWN)
        return unknown_because(found.step, found.reason);
    return classify(facts, question, found);
}

static bool is_fault(Answer answer) {
    return answer.kind == ANSWER_CERTAIN || answer.kind == ANSWER_INPUT;
}

static Answer confirmed(Facts *facts, const Question *question, Answer answer) {
    return is_fault(answer) ? confirm(facts, question, answer) : answer;
}

static void note_meeting(Facts *facts, const Question *question, Model *model) {
    Terms *terms = facts->terms;
    const Kernel *kernel = question->first.place->kernel;
    facts->stores_meet = model;
    if (!kernel || !question->second.renamer)
        return;
    Term block = terms->zero;
    for (int index = IR_BLOCK_Z; index >= IR_BLOCK_X; index--)
        block = term_add(terms, term_mul(terms, block, kernel->indices[index].extent),
                         kernel->indices[index].value);
    facts->meeting_blocks[0] = block;
    facts->meeting_blocks[1] = term_rewrite(question->second.renamer, block);
}

// Stored values can be far larger terms than addresses, so a solver gets them as a last resort.
static Answer decide_as_asked(Facts *facts, const Question *question) {
    if (!question->differs || question->differs == facts->terms->zero)
        return confirmed(facts, question, find_fault(facts, question));
    Question addresses = *question;
    addresses.differs = NULL;
    Answer meeting = find_fault(facts, &addresses);
    bool meet = meeting.kind == ANSWER_CERTAIN;
    Answer answer = confirmed(facts, question, meeting);
    if (answer.kind == ANSWER_UNKNOWN && !(meet && is_beyond_terms(facts, question->differs)))
        answer = confirmed(facts, question, find_fault(facts, question));
    if (!meet || answer.kind != ANSWER_UNKNOWN || facts->stores_meet)
        return answer;
    // A run needs the least sizes.
    addresses.seeks_proof = false;
    Answer least = question->seeks_proof ? find_fault(facts, &addresses) : meeting;
    if (least.kind == ANSWER_CERTAIN)
        note_meeting(facts, question, least.model);
    return answer;
}

Answer blame_back_ends(Facts *facts, Term fault, Answer answer) {
    VEC_EACH (disagreement, facts->disagreements) {
        if (term_mentions(facts->terms, fault, disagreement->side))
            return (Answer){ANSWER_UNKNOWN, answer.step, .reason = disagreement->reason,
                            .beyond_running = true};
    }
    return answer;
}

static Answer decide_with_promises(Facts *facts, const Question *question) {
    Answer answer = decide_as_asked(facts, question);
    if (answer.kind == ANSWER_UNKNOWN)
        return blame_back_ends(facts, question->fault, answer);
    if (answer.kind != ANSWER_INPUT)
        return answer;
    Question informed = *question;
    informed.known = term_and(facts->terms, question->known,
                              promises_about(facts, question->fault, question->first.place));
    return informed.known == question->known ? answer : decide_as_asked(facts, &informed);
}

static Answer decide_by_unrolling(Facts *facts, const Question *question) {
    Unrolling unrolling = {facts};
    Question exact;
    unsigned spent = 0;
    while (!prover_has_given_up(facts->prover) && unroll_next(&unrolling, question, &exact)) {
        bool is_cheap = !unrolling.rounds && !question->second.place;
        if (!is_cheap && facts->unrollings + spent >= MOST_UNROLLINGS)
            break;
        if (opacity_of(facts->terms, exact.fault) & OPAQUE_FOR_GOOD)
            exact.fault = regardless_of(facts->terms, exact.fault, ORIGIN_OPAQUE);
        Solution proof =
            prover_solve(facts->prover, &(Query){term_and(facts->terms, exact.known, exact.fault),
                                                 .seeks_proof = true});
        Answer answer = proof.kind == SOLUTION_FOUND ? decide_with_promises(facts, &exact)
                                                     : (Answer){ANSWER_UNKNOWN};
        if (is_fault(answer)) {
            facts->unrollings += is_cheap ? 0 : COST_OF_A_WITNESS;
            answer.model = unrolled_model(&unrolling, answer.model);
            return answer;
        }
        if (!is_cheap && proof.step != STEP_RANGES)
            spent += question->second.place ? COST_OF_A_PAIR : 1;
    }
    facts->unrollings += spent;
    arena_free(unrolling.scratch);
    return (Answer){ANSWER_UNKNOWN};
}

static bool has_state(Facts *facts, Term term) {
    return facts->states.count && term && opacity_of(facts->terms, term) & OPAQUE_BY_STATE;
}

// No solution would be a witness, so all that is left to try is whether the stored values agree.
static Answer without_witness(Facts *facts, const Question *question, Solution proof) {
    Terms *terms = facts->terms;
    if (question->differs) {
        Term fault = term_and(terms, question->fault, question->differs);
        proof = prover_solve(
            facts->prover, &(Query){term_and(terms, question->known, fault), .seeks_proof = true});
    }
    if (proof.kind == SOLUTION_NONE)
        return (Answer){ANSWER_SAFE, proof.step};
    Answer answer =
        unknown_because(proof.step, proof.kind == SOLUTION_UNKNOWN
                                        ? proof.reason
                                        : "no invariant that was found for its loop rules it out");
    return question->differs ? blame_back_ends(facts, question->fault, answer) : answer;
}

// Invariants only prove: a fault must be found without them.
Answer decide(Facts *facts, const Question *question) {
    Terms *terms = facts->terms;
    bool steers = has_state(facts, question->fault);
    Solution proof = prove_with_stored_bounds(facts, question);
    if (proof.kind == SOLUTION_NONE)
        return (Answer){ANSWER_SAFE, proof.step};
    if (steers || question_invariants(terms, question) != terms->one)
        proof = prove_with_invariants(facts, question);
    if (proof.kind == SOLUTION_NONE)
        return (Answer){ANSWER_SAFE, proof.step};
    if (!question->seeks_proof &&
        (steers || has_state(facts, question->known) || has_state(facts, question->differs))) {
        Spending proving = facts->prover->spent;
        facts->prover->spent = facts->unrolled;
        Answer answer = decide_by_unrolling(facts, question);
        facts->unrolled = facts->prover->spent;
        facts->prover->spent = proving;
        if (is_fault(answer))
            return answer;
    }
    if (steers && regardless_of(terms, question->fault, ORIGIN_OPAQUE) == terms->zero)
        return without_witness(facts, question, proof);
    return decide_with_promises(facts, question);
}

void leave_unanswered(Facts *facts, const Place *place, Rule rule, Site site, Answer answer) {
    if (!facts->prover->patience && facts->open.count >= MOST_OPEN_WITH_PATIENCE)
        prover_lose_patience(facts->prover);
    VEC_PUSH(facts->arena, facts->open,
             (Open){place->function, rule, site, answer.reason, answer.beyond_running});
}
