// Proofs from the invariants of loops.
#include "analyzer/check/decide.h"
#include "analyzer/check/facts/symbols.h"

enum { MOST_SOLVED = 8 };

static Term invariants_of(Terms *terms, const Instance *instance) {
    Term invariants = instance->place ? instance->place->invariants : NULL;
    return invariants ? instance_term(instance, invariants) : terms->one;
}

Term question_invariants(Terms *terms, const Question *question) {
    return term_and(terms, invariants_of(terms, &question->first),
                    invariants_of(terms, &question->second));
}

static bool is_symbol(Term term, SymbolKind kind) {
    return term->kind == TERM_APPLY && symbol_of(term).kind == kind;
}

// The argument of its newest prefix sum, or NULL.
static Term summed_to(Terms *terms, Term term) {
    TermSet set = {0};
    Term index = NULL;
    if (!(term->origins & ORIGIN_OPAQUE))
        return NULL;
    Arena *scratch = arena_new(terms->arena);
    term_gather(scratch, &set, term);
    VEC_EACH (part, set.list) {
        if (is_symbol(*part, SYMBOL_PREFIX_SUM) && (!index || (*part)->args[0]->id > index->id))
            index = (*part)->args[0];
    }
    arena_free(scratch);
    return index;
}

static bool has_no_sum(Terms *terms, Term condition) {
    return !summed_to(terms, condition);
}

static bool is_certain(Terms *terms, Term condition) {
    (void)terms;
    return !(condition->origins & UNCERTAIN);
}

static Term conjuncts_where(Terms *terms, Term formula, bool (*keeps)(Terms *, Term)) {
    Term kept = terms->one;
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term part = term_conjunct(formula, i);
        if (part->kind == TERM_ALL)
            kept = term_and(terms, kept, conjuncts_where(terms, part, keeps));
        else if (keeps(terms, part))
            kept = term_and(terms, kept, part);
    }
    return kept;
}

// The formula without one of the loops' variables, given that `zero` is 0.
static Term eliminated(Terms *terms, Term formula, Term zero) {
    for (size_t i = term_parts(zero); i-- > 0;) {
        Term atom = term_part(zero, i);
        Term value = term_combine(terms, atom, 1, zero, -term_factor(zero, i));
        if (is_symbol(atom, SYMBOL_STATE) && wide_abs(term_factor(zero, i)) == 1 &&
            !term_mentions(terms, value, atom))
            return term_substitute(terms, formula, atom, value);
    }
    return term_and(terms, formula, term_eq(terms, zero, terms->zero));
}

static Term with_positions_solved(Terms *terms, Term formula) {
    for (size_t i = 0, solved = 0; i < term_conjuncts(formula) && solved < MOST_SOLVED; i++) {
        Term equation = term_conjunct(formula, i);
        if (equation->kind != TERM_ZERO || has_no_sum(terms, equation))
            continue;
        formula = eliminated(terms, formula, equation->args[0]);
        solved++;
        i = SIZE_MAX;
    }
    return formula;
}

static Solution refute(Facts *facts, Term formula) {
    return prover_solve(facts->prover, &(Query){formula, .seeks_proof = true});
}

static Solution refute_plainly_first(Facts *facts, Term formula) {
    Solution solution = refute(facts, conjuncts_where(facts->terms, formula, is_certain));
    return solution.kind == SOLUTION_NONE ? solution : refute(facts, formula);
}

// In one list the prefix sums cancel, and what is left of the addresses is loops and threads.
static Solution refute_in_one_list(Facts *facts, Term formula, Term gap) {
    Terms *terms = facts->terms;
    return refute_plainly_first(facts,
                                with_positions_solved(terms, eliminated(terms, formula, gap)));
}

static bool is_bound(Term condition) {
    return condition->kind == TERM_NONNEGATIVE || condition->kind == TERM_ZERO;
}

static bool shares_state(Term a, Term b) {
    for (size_t i = 0; i < term_parts(a); i++) {
        if (term_part(a, i)->origins & ORIGIN_OPAQUE && term_factor_of(b, term_part(a, i)))
            return true;
    }
    return false;
}

// The bounds in the formula that have an atom of state in common with one of the sums.
static Term bounds_on(Terms *terms, Term formula, Term sum, Term other) {
    Term kept = terms->one;
    for (size_t i = 0; i < term_conjuncts(formula); i++) {
        Term part = term_conjunct(formula, i);
        if (part->kind == TERM_ALL)
            kept = term_and(terms, kept, bounds_on(terms, part, sum, other));
        else if (is_bound(part) &&
                 (!(part->origins & UNCERTAIN) || shares_state(part->args[0], sum) ||
                  shares_state(part->args[0], other)))
            kept = term_and(terms, kept, part);
    }
    return kept;
}

static bool relates(Terms *terms, Term condition, Term mine, Term theirs) {
    return is_bound(condition) && term_mentions(terms, condition, term_part(mine, 0)) &&
           term_mentions(terms, condition, term_part(theirs, 0));
}

static bool turns_on_lists(Terms *terms, Term fault, Term mine, Term theirs) {
    for (size_t i = 0; i < term_conjuncts(fault); i++) {
        if (relates(terms, term_conjunct(fault, i), mine, theirs))
            return true;
    }
    return false;
}

// Mostly one address lies below the other, which the few bounds on their parts show.
static Solution refute_in_two_lists(Facts *facts, Term formula, Term fault, Term early, Term late) {
    Terms *terms = facts->terms;
    Term lists = term_sub(terms, late, early), lean = NULL;
    formula = term_and(terms, formula, term_lt(terms, early, late));
    for (size_t i = 0; i < term_conjuncts(fault); i++) {
        Term part = term_conjunct(fault, i);
        if (!relates(terms, part, early, late))
            continue;
        Term near = bounds_on(terms, formula, part->args[0], lists);
        if (ranges_prove(facts->prover, term_without(terms, near, part), term_not(terms, part)))
            return (Solution){SOLUTION_NONE, STEP_RANGES};
        lean = lean && lean->count < near->count ? lean : near;
    }
    Solution solution = lean ? refute(facts, lean) : (Solution){SOLUTION_UNKNOWN};
    return solution.kind == SOLUTION_NONE ? solution : refute(facts, formula);
}

// Two instances that walk over lists of tiles are in the same list, or one is further on.
Solution prove_with_invariants(Facts *facts, const Question *question) {
    Terms *terms = facts->terms;
    Term plain = term_and(terms, question->known, question->fault);
    Term invariants = question_invariants(terms, question);
    Term brief = term_and(terms, plain, conjuncts_where(terms, invariants, has_no_sum));
    Term mine = summed_to(terms, invariants_of(terms, &question->first));
    Term theirs = summed_to(terms, invariants_of(terms, &question->second));
    if (!question->second.place || brief == plain)
        return refute(facts, brief);
    if (!mine || !theirs || term_is_constant(mine) || term_is_constant(theirs) ||
        !turns_on_lists(terms, question->fault, mine, theirs))
        return refute_plainly_first(facts, brief);
    Solution all = refute_in_one_list(facts, term_and(terms, plain, invariants),
                                      term_sub(terms, mine, theirs));
    for (int i = 0; i < 2 && all.kind == SOLUTION_NONE && mine != theirs; i++) {
        Step step = all.step;
        all = refute_in_two_lists(facts, brief, question->fault, i ? mine : theirs,
                                  i ? theirs : mine);
        all.step = step > all.step ? step : all.step;
    }
    return all;
}
