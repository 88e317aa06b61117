#include "analyzer/prove/prover.h"

#include "analyzer/prove/enumerate.h"

#include <errno.h>

enum {
    CONGRUENCE_ROUNDS = 8,
    THEORY_ROUNDS = 8,
    PLAIN_SIZE = 24,
    MOST_CASES = 16,
    MOST_CONGRUENCES_IN_ISL = 1,
    QUICK_STEPS = 1 << 16
};

// For one function and those it calls, so that a hopeless one ends soon.
static const struct {
    unsigned effort, failures;
} budgets[STEP_COUNT] = {[STEP_ISL] = {6000, 4}, [STEP_Z3] = {1000, 3}};

Prover *prover_new(Terms *terms) {
    Prover *prover = ARENA_NEW(terms->arena, Prover);
    prover->terms = terms;
    return prover;
}

// A solver's time grows much faster than the formula.
static uint64_t effort_of(Terms *terms, Term formula) {
    Arena *scratch = arena_new(terms->arena);
    TermSet set = {0};
    term_gather(scratch, &set, formula);
    uint64_t size = set.list.count < UINT16_MAX ? set.list.count : UINT16_MAX;
    arena_free(scratch);
    return 1 + size * size * size / ((uint64_t)PLAIN_SIZE * PLAIN_SIZE * PLAIN_SIZE);
}

static Solution ask(Prover *prover, Step step, const Query *query) {
    uint64_t effort = prover->spent.effort[step] + effort_of(prover->terms, query->formula);
    if (effort > budgets[step].effort || prover->spent.failures[step] >= budgets[step].failures)
        return (Solution){SOLUTION_UNKNOWN, step,
                          .reason = "the solvers' budget for this function ran out"};
    prover->spent.effort[step] = (unsigned)effort;
    prover->operations++;
    errno = 0;
    Solution solution = step == STEP_ISL ? isl_solve(prover, query) : z3_solve(prover, query);
    // Both solvers can take a failed allocation for one more reason to give up.
    prover->hindered |= errno == ENOMEM;
    solution.step = step;
    prover->spent.failures[step] += solution.kind == SOLUTION_UNKNOWN;
    if (solution.kind == SOLUTION_FOUND &&
        (!model_value(solution.model, query->formula) || solution.model->overflowed))
        return (Solution){SOLUTION_UNKNOWN, step, .reason = "its arithmetic is beyond the solvers"};
    return solution;
}

// "Equal arguments give equal results", if the model breaks that for this pair; else NULL.
static Term broken_congruence(Terms *terms, Model *model, Term a, Term b) {
    if (b->kind != TERM_APPLY || a->constant != b->constant || a->count != b->count ||
        a->range.lo != b->range.lo || a->range.hi != b->range.hi ||
        model_value(model, a) == model_value(model, b))
        return NULL;
    Term same = terms->one;
    for (size_t i = 0; i < a->count; i++) {
        if (model_value(model, a->args[i]) != model_value(model, b->args[i]))
            return NULL;
        same = term_and(terms, same, term_eq(terms, a->args[i], b->args[i]));
    }
    return term_implies(terms, same, term_eq(terms, a, b));
}

// The solvers see applications as unrelated variables. Stating every congruence up front would
// multiply the cases, so only one that a model breaks is added.
static Term missing_congruence(Terms *terms, Model *model, const Query *query) {
    TermSet set = {0};
    term_gather(terms->arena, &set, query->formula);
    VEC_EACH (condition, query->excluded)
        term_gather(terms->arena, &set, *condition);
    for (size_t i = 0; i < set.list.count; i++) {
        for (size_t j = 0; j < i && set.list.items[i]->kind == TERM_APPLY; j++) {
            Term axiom = broken_congruence(terms, model, set.list.items[i], set.list.items[j]);
            if (axiom)
                return axiom;
        }
    }
    return NULL;
}

// isl takes a quotient or a remainder by a variable for a free value, so it is told their bounds.
static Term with_division_bounds(Prover *prover, Term facts) {
    Terms *terms = prover->terms;
    TermSet set = {0};
    Term formula = facts;
    term_gather(terms->arena, &set, facts);
    VEC_EACH (at, set.list) {
        Term term = *at;
        if ((term->kind != TERM_MOD && term->kind != TERM_DIV) || term_is_constant(term->args[1]) ||
            term->args[1]->range.lo <= 0)
            continue;
        formula = term_and(terms, formula,
                           term->kind == TERM_MOD
                               ? term_lt(terms, term, term->args[1])
                               : term_in(terms, term, ranges_bounds(prover, facts, term)));
    }
    return formula;
}

// A factor of a product, or a divisor, that the caller decides and that has few values; or NULL.
static Term small_factor(Terms *terms, Term formula) {
    TermSet set = {0};
    Term best = NULL;
    term_gather(terms->arena, &set, formula);
    VEC_EACH (term, set.list) {
        bool divides = (*term)->kind == TERM_DIV || (*term)->kind == TERM_MOD;
        for (size_t i = divides; (divides || (*term)->kind == TERM_PRODUCT) && i < (*term)->count;
             i++) {
            Term factor = (*term)->args[i];
            bool is_callers = factor->origins == ORIGIN_SIZE ||
                              (factor->kind == TERM_VAR && factor->origins == ORIGIN_INPUT);
            if (is_callers && factor->range.hi - factor->range.lo < MOST_CASES)
                best = best && best->id < factor->id ? best : factor;
        }
    }
    return best;
}

// A stride such as min(n, 8) is a constant in each of a few cases.
static bool refuted_by_cases(Prover *prover, Term formula) {
    Terms *terms = prover->terms;
    Term factor = small_factor(terms, formula);
    for (Wide value = factor ? factor->range.lo : 0; factor && value <= factor->range.hi; value++) {
        Term constant = term_constant(terms, value);
        Term each = term_and(terms, term_substitute(terms, formula, factor, constant),
                             term_eq(terms, factor, constant));
        if (ask(prover, STEP_ISL, &(Query){each}).kind != SOLUTION_NONE)
            return false;
    }
    return factor != NULL;
}

// Each congruence doubles isl's cases, so after the first few Z3 takes over.
static Solution ask_in_turn(Prover *prover, const Query *query, int congruences) {
    Solution solution = {SOLUTION_UNKNOWN};
    if (congruences <= MOST_CONGRUENCES_IN_ISL || query->excluded.count)
        solution = ask(prover, STEP_ISL, query);
    if (solution.kind != SOLUTION_UNKNOWN || query->excluded.count)
        return solution;
    return refuted_by_cases(prover, query->formula) ? (Solution){SOLUTION_NONE, STEP_ISL}
                                                    : ask(prover, STEP_Z3, query);
}

// Trying a few thousand cases is quicker than starting a solver.
static bool refuted_by_trying(Prover *prover, Term formula) {
    const Values *truths =
        enumerate(prover, (Enumeration){formula, prover->terms->one, QUICK_STEPS});
    return truths->complete && !truths->items[truths->count - 1];
}

static Solution solve_with_congruences(Prover *prover, Query *query) {
    for (int round = 0; round < CONGRUENCE_ROUNDS; round++) {
        Solution solution = ask_in_turn(prover, query, round);
        Term axiom = solution.kind == SOLUTION_FOUND
                         ? missing_congruence(prover->terms, solution.model, query)
                         : NULL;
        if (!axiom)
            return solution;
        query->formula = term_and(prover->terms, query->formula, axiom);
    }
    return (Solution){SOLUTION_UNKNOWN, STEP_ISL,
                      .reason = "too many loads may or may not be of one cell"};
}

static Solution solve_in_theory(Prover *prover, Query query) {
    Theory *theory = prover->theory;
    Lemmas lemmas = theory->consequences(theory, query.formula, query.formula, query.formula);
    for (int round = 0; round < THEORY_ROUNDS; round++) {
        query.formula = lemmas_join(prover->terms, query.formula, lemmas);
        Solution solution = solve_with_congruences(prover, &query);
        if (solution.kind == SOLUTION_NONE)
            lemmas_credit(lemmas);
        if (solution.kind != SOLUTION_FOUND)
            return solution;
        Refinement next = theory->refine(theory, query.formula, solution.model, !query.seeks_proof);
        if (!next.broken.count)
            return next.doubt ? (Solution){SOLUTION_UNKNOWN, solution.step, .reason = next.doubt}
                              : solution;
        VEC_EACH (lemma, next.broken)
            VEC_PUSH(prover->terms->arena, lemmas, *lemma);
    }
    return (Solution){SOLUTION_UNKNOWN, STEP_ISL,
                      .reason = "it turns on too many cases of the contract"};
}

static Solution solve_uncached(Prover *prover, Query query) {
    query.formula = with_division_bounds(prover, query.formula);
    return prover->theory ? solve_in_theory(prover, query) : solve_with_congruences(prover, &query);
}

Solution prover_solve(Prover *prover, const Query *query) {
    Arena *arena = prover->terms->arena;
    if (query->formula == prover->terms->zero)
        return (Solution){SOLUTION_NONE, STEP_RANGES};
    const Step *known = map_get(&prover->proofs, query->formula);
    if (known)
        return (Solution){SOLUTION_NONE, *known};
    Solution solution = refuted_by_trying(prover, query->formula)
                            ? (Solution){SOLUTION_NONE, STEP_RANGES}
                            : solve_uncached(prover, *query);
    if (solution.kind == SOLUTION_NONE && !query->excluded.count)
        map_put(arena, &prover->proofs, query->formula,
                arena_copy(arena, &solution.step, sizeof solution.step));
    return solution;
}

static Solution prove_in_slice(Prover *prover, Term facts, Term goal) {
    Terms *terms = prover->terms;
    Term nearest = NULL, slice = slice_for_theory(prover, facts, goal, &nearest);
    Term formula = slice ? term_and(terms, slice, term_not(terms, goal)) : NULL;
    if (!formula || map_get(&prover->unproved, formula))
        return (Solution){SOLUTION_UNKNOWN};
    Solution solution = prover_solve(prover, &(Query){formula, .seeks_proof = true});
    if (solution.kind != SOLUTION_NONE)
        map_add(terms->arena, &prover->unproved, formula);
    return solution;
}

Solution prover_prove_briefly(Prover *prover, Term facts, Term goal) {
    Solution all = {SOLUTION_NONE, STEP_RANGES};
    if (ranges_prove(prover, facts, goal))
        return all;
    for (size_t i = 0; i < term_conjuncts(goal); i++) {
        if (ranges_prove(prover, facts, term_conjunct(goal, i)))
            continue;
        Solution one = prove_in_slice(prover, facts, term_conjunct(goal, i));
        if (one.kind != SOLUTION_NONE)
            return one;
        all.step = one.step > all.step ? one.step : all.step;
    }
    return all;
}

Solution prover_prove(Prover *prover, Term facts, Term goal) {
    Terms *terms = prover->terms;
    Solution brief = prover_prove_briefly(prover, facts, goal);
    if (brief.kind == SOLUTION_NONE)
        return brief;
    Term rest = terms->one;
    for (size_t i = 0; i < term_conjuncts(goal); i++) {
        if (!ranges_prove(prover, facts, term_conjunct(goal, i)))
            rest = term_and(terms, rest, term_conjunct(goal, i));
    }
    Term formula = term_and(terms, facts, term_not(terms, rest));
    return prover_solve(prover, &(Query){formula, .seeks_proof = true});
}
