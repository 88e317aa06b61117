// Drops candidates until each one that is left holds on entry to its loop, and after an iteration
// that started with them all. The loops of a nest lean on each other, so they are done together.
#include "analyzer/check/facts/state/recurrence.h"

enum { DEEPEST_SPLIT = 4, MOST_SOLVER_CALLS = 96, COST_OF_A_FAILURE = 24 };

typedef struct {
    Facts *facts;
    Terms *terms;
    const Recurrence *root;
} Induction;

static Term at_head(Terms *terms, const Recurrence *recurrence) {
    Term known = term_and(terms, recurrence_invariant(terms, recurrence), recurrence->ghosts);
    VEC_EACH (carried, recurrence->carried) {
        if (carried->closed)
            known = term_and(terms, known, term_eq(terms, carried->head, carried->closed));
    }
    return known;
}

// On a path in `loop`, once the first `ended` loops of the nest are over.
static Term known_in(const Induction *induction, const Loop *loop, size_t ended, Term path) {
    Terms *terms = induction->terms;
    Term known = facts_at(induction->facts, &induction->root->entry);
    for (size_t i = 0; i < induction->root->nest.count; i++) {
        const Recurrence *other = induction->root->nest.items[i];
        if (loop_encloses(other->loop, loop))
            known = term_and(terms, known, at_head(terms, other));
        else if (i < ended && loop_encloses(other->entry.loop, loop))
            known = term_and(terms, known,
                             term_implies(terms, term_without(terms, other->entry.path, path),
                                          recurrence_outcome(terms, other)));
    }
    return term_and(terms, term_under(terms, known, path), path);
}

static Term outermost_choice(Terms *terms, Term term) {
    Arena *scratch = arena_new(terms->arena);
    TermSet set = {0};
    Term choice = NULL;
    term_gather(scratch, &set, term);
    VEC_EACH (part, set.list)
        choice = (*part)->kind == TERM_CHOICE ? *part : choice;
    arena_free(scratch);
    return choice;
}

static bool holds_by_cases(Prover *prover, Term known, Term goal, int depth) {
    Terms *terms = prover->terms;
    goal = term_under(terms, goal, known);
    if (ranges_prove(prover, known, goal))
        return true;
    Term choice = depth ? outermost_choice(terms, goal) : NULL;
    for (int taken = 0; choice && taken < 2; taken++) {
        Term holds = taken ? choice->args[0] : term_not(terms, choice->args[0]);
        if (!holds_by_cases(prover, term_and(terms, term_under(terms, known, holds), holds),
                            term_chosen(terms, goal, holds), depth - 1))
            return false;
    }
    return choice != NULL;
}

static Solution counterexample(Facts *facts, Term known, Term goal) {
    if (facts->inductions >= MOST_SOLVER_CALLS)
        return (Solution){SOLUTION_UNKNOWN};
    facts->inductions++;
    Terms *terms = facts->terms;
    Solution solution = prover_solve_unbudgeted(
        facts->prover, &(Query){term_and(terms, known, term_not(terms, goal))});
    facts->inductions += solution.kind == SOLUTION_UNKNOWN ? COST_OF_A_FAILURE : 0;
    return solution;
}

// Replaces each goal that is not proved by NULL. One counterexample may spare several calls.
static void prove_each(Facts *facts, Term known, Term *goals, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!goals[i] || holds_by_cases(facts->prover, known, goals[i], DEEPEST_SPLIT))
            continue;
        Solution solution = counterexample(facts, known, goals[i]);
        goals[i] = solution.kind == SOLUTION_NONE ? goals[i] : NULL;
        bool real = solution.kind == SOLUTION_FOUND && model_value(solution.model, known);
        for (size_t j = i + 1; real && j < count; j++)
            goals[j] = goals[j] && model_value(solution.model, goals[j]) ? goals[j] : NULL;
    }
}

static Term known_at(const Induction *induction, size_t index, Moment moment) {
    Terms *terms = induction->terms;
    const Recurrence *recurrence = induction->root->nest.items[index];
    if (moment == AT_ENTRY)
        return known_in(induction, recurrence->entry.loop, index, recurrence->entry.path);
    Term ends = moment == AT_NEXT ? term_not(terms, recurrence->leaves) : recurrence->leaves;
    Term path = term_and(terms, term_and(terms, recurrence->inside, recurrence->goes_on), ends);
    return known_in(induction, recurrence->loop, index, path);
}

// True if it dropped any.
static bool drop_unproved(const Induction *induction, size_t index, Moment moment) {
    Terms *terms = induction->terms;
    Recurrence *recurrence = induction->root->nest.items[index];
    if (moment == AT_BREAK && recurrence->leaves == terms->zero)
        return false;
    Candidate *candidates = recurrence->candidates.items;
    size_t count = recurrence->candidates.count;
    Term *goals = ARENA_ARRAY(terms->arena, Term, count);
    for (size_t i = 0; i < count; i++) {
        if (!candidates[i].refuted && !(moment == AT_BREAK && candidates[i].broken))
            goals[i] = recurrence_at(terms, recurrence, moment, candidates[i].holds);
    }
    prove_each(induction->facts, known_at(induction, index, moment), goals, count);
    bool dropped = false;
    for (size_t i = 0; i < count; i++) {
        bool *flag = moment == AT_BREAK ? &candidates[i].broken : &candidates[i].refuted;
        dropped |= !goals[i] && !*flag && !candidates[i].refuted;
        *flag |= !goals[i];
    }
    return dropped;
}

// What the others imply would only make later questions longer.
static void drop_implied(Facts *facts, Recurrence *root) {
    Terms *terms = facts->terms;
    for (size_t i = root->candidates.count; root->leaves == terms->zero && i-- > 0;) {
        Candidate *candidate = &root->candidates.items[i];
        if (candidate->refuted)
            continue;
        candidate->refuted = true;
        Term others = recurrence_closed(terms, root, recurrence_invariant(terms, root));
        candidate->refuted =
            ranges_prove(facts->prover, term_and(terms, facts_at(facts, &root->entry), others),
                         recurrence_closed(terms, root, candidate->holds));
    }
}

void keep_inductive(Facts *facts, Recurrence *root) {
    Induction induction = {facts, facts->terms, root};
    for (bool dropped = true; dropped;) {
        dropped = false;
        for (Moment moment = AT_ENTRY; moment <= AT_BREAK; moment++) {
            for (size_t i = root->nest.count; i-- > 0;)
                dropped |= drop_unproved(&induction, i, moment);
        }
    }
    drop_implied(facts, root);
}
