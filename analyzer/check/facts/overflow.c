// Machine integers that might not hold their exact value. Each stays an atom until a term is put to
// use, and is then shown to fit, assumed to fit because of a size, or made an obligation.
#include "analyzer/check/facts/walk.h"

// In one expression. What is built on more results than this that may not fit is left opaque.
// One that the caller is told to avoid leaves no choice in the term, and counts for less.
enum { MISFIT_WEIGHT = 3, MOST_MISFITS = 6 * MISFIT_WEIGHT };
// Under invariants, each failure takes long. After one, the budget is kept for finding the cause.
enum { MOST_MISFITS_IN_LOOPS = 1 };

typedef struct {
    Walk *w;
    Term within; // the part being settled matters only if this holds
    bool steers;
    unsigned *misfits;
} Settling;

static Term settle_within(Settling settling, Term term);

static Term known_here(const Settling *settling) {
    Walk *w = settling->w;
    return term_and(w->terms, facts_at(w->facts, &w->place), settling->within);
}

static const char *assumption_text(Walk *w, const Arithmetic *overflow, bool upper) {
    Interval range = interval_of_type(overflow->type);
    Term bound = term_bound_in_sizes(w->terms, overflow->exact, upper);
    Wide limit = upper ? range.hi : range.lo;
    if (bound->origins != ORIGIN_SIZE)
        return arithmetic_fits_text(w->arena, overflow);
    // Rounding the limit in the caller's favour lets many indices share one assumption.
    Wide offset = term_offset(bound);
    Term shown = term_plus(w->terms, bound, -offset);
    limit -= upper ? wide_max(offset, 0) : wide_min(offset, 0);
    return arena_format(w->arena, "%s %s %s", term_show(w->arena, shown),
                        upper ? "<=" : ">=", wide_text(limit).text);
}

static bool holds(const Settling *settling, Term facts, Term goal, Step *step) {
    Walk *w = settling->w;
    Prover *prover = w->facts->prover;
    if ((w->place.invariants && w->state.misfits >= MOST_MISFITS_IN_LOOPS) ||
        w->vain_labour > PROVER_PATIENCE)
        return ranges_prove(prover, facts, goal);
    // With invariants, all the facts make a long formula. The rule asks about those later.
    bool briefly = w->facts->contract && w->place.invariants && goal->origins & ORIGIN_INPUT;
    uint64_t before = prover->labour;
    prover->is_hurried = w->vain_labour > PROVER_PATIENCE / 8;
    Solution solution = (briefly ? prover_prove_briefly : prover_prove)(prover, facts, goal);
    prover->is_hurried = false;
    w->vain_labour += solution.kind == SOLUTION_NONE ? 0 : prover->labour - before;
    *step = solution.step > *step ? solution.step : *step;
    return solution.kind == SOLUTION_NONE;
}

// What the contract bounds by sizes counts as a size.
static bool excused_by_contract(const Settling *settling, Term goal) {
    Walk *w = settling->w;
    Term known = known_here(settling), nearest = NULL;
    if (!w->facts->clauses.count || !((known->origins | goal->origins) & ORIGIN_INPUT))
        return false;
    Term slice = slice_for_theory(w->facts->prover, known, goal, &nearest);
    Term small = facts_small_sizes(w->facts, slice ? slice : known, goal);
    return small != w->terms->one &&
           ranges_prove(w->facts->prover, term_and(w->terms, slice ? slice : known, small), goal);
}

// A bound in the sizes alone that fits while they are small needs no solver.
static bool excused_by_sizes(const Settling *settling, Term goal, Term bounded_goal, Step *step) {
    Walk *w = settling->w;
    Term known = known_here(settling);
    Term small = facts_small_sizes(w->facts, bounded_goal, goal);
    if (small != w->terms->one &&
        ranges_prove(w->facts->prover, term_and(w->terms, w->facts->given, small), bounded_goal))
        return true;
    if (excused_by_contract(settling, goal))
        return true;
    small = facts_small_sizes(w->facts, term_and(w->terms, known, goal), bounded_goal);
    return small != w->terms->one && !holds(settling, known, goal, step) &&
           holds(settling, term_and(w->terms, known, small), goal, step);
}

static bool side_fits(const Settling *settling, const Arithmetic *overflow, bool upper,
                      Step *step) {
    Walk *w = settling->w;
    Interval range = interval_of_type(overflow->type);
    Interval side = {upper ? -WIDE_INFINITY : range.lo, upper ? range.hi : WIDE_INFINITY};
    Term goal = term_in(w->terms, overflow->exact, side), known = known_here(settling);
    if (ranges_prove(w->facts->prover, known, goal))
        return true;
    Term bound = term_bound_in_sizes(w->terms, overflow->exact, upper);
    bool excusable = upper || overflow->type.code == IR_INT;
    if (!excusable || !excused_by_sizes(settling, goal, term_in(w->terms, bound, side), step))
        return holds(settling, known, goal, step);
    facts_assume(w->facts, &w->place, assumption_text(w, overflow, upper));
    return true;
}

static Term undefined_value(Walk *w, const Arithmetic *overflow) {
    Symbol undefined = {SYMBOL_UNKNOWN, ++w->symbol_count, .result = overflow->type};
    return symbol_apply(w->terms, undefined, NULL, ORIGIN_OPAQUE, &overflow->exact, 1);
}

static bool is_callers_to_avoid(Walk *w, const Arithmetic *overflow) {
    Term fits = term_in(w->terms, overflow->exact, interval_of_type(overflow->type));
    return fits->origins & ORIGIN_INPUT && !(opacity_of(w->terms, fits) & ~OPAQUE_BY_STATE);
}

// What overflow leaves is undefined. Where inputs decide, the warning tells the caller to avoid it,
// and the rest is checked for a caller who does.
static Term unsure_value(const Settling *settling, const Arithmetic *overflow) {
    Walk *w = settling->w;
    Interval range = interval_of_type(overflow->type);
    Term fits = term_in(w->terms, overflow->exact, range);
    if (!is_callers_to_avoid(w, overflow))
        return term_choice(w->terms, fits, overflow->exact, undefined_value(w, overflow));
    Term reached = term_and(w->terms, w->place.soft, settling->within);
    w->place.given = term_and(w->terms, w->place.given, term_implies(w->terms, reached, fits));
    facts_assume(w->facts, &w->place, arithmetic_fits_text(w->arena, overflow));
    return overflow->exact;
}

static bool plainly_fits(const Settling *settling, const Arithmetic *overflow) {
    Walk *w = settling->w;
    Term fits = term_in(w->terms, overflow->exact, interval_of_type(overflow->type));
    if (ranges_prove(w->facts->prover, known_here(settling), fits))
        return true;
    if (overflow->type.code != IR_INT || !excused_by_contract(settling, fits))
        return false;
    facts_assume(w->facts, &w->place, arithmetic_fits_text(w->arena, overflow));
    return true;
}

static bool is_shown_to_fit(const Settling *settling, Arithmetic *overflow, bool is_obligation) {
    if (!is_obligation && overflow->exact->origins & (ORIGIN_INPUT | ORIGIN_OPAQUE))
        return plainly_fits(settling, overflow);
    return side_fits(settling, overflow, false, &overflow->step) &&
           side_fits(settling, overflow, true, &overflow->step);
}

static Term settle_atom(const Settling *settling, Term atom, Term exact) {
    Walk *w = settling->w;
    Symbol symbol = symbol_of(atom);
    const Site *site = map_get(&w->arithmetic, atom);
    Arithmetic overflow = {site ? *site : site_of(w, w->statement), .exact = exact,
                           .within = settling->within, .type = symbol.result, .step = STEP_RANGES};
    bool is_obligation = settling->steers && !symbol.detail && !w->quiet;
    w->records++;
    // The real walk has the obligation.
    if (w->state.rehearsed && settling->steers && !symbol.detail)
        return exact;
    if (*settling->misfits >= MOST_MISFITS) {
        if (is_obligation)
            facts_leave_open(w->facts, &w->place, RULE_INDEX_OVERFLOW, site_of(w, w->statement),
                             "it is built on arithmetic that may overflow");
        return undefined_value(w, &overflow);
    }
    overflow.fits =
        !w->facts->never_overflows && is_shown_to_fit(settling, &overflow, is_obligation);
    if (is_obligation) {
        overflow.place = here(w);
        overflow.lane = lane_of(w, overflow.site.node->type);
        RECORD(w, arithmetic, overflow);
    }
    if (overflow.fits || w->facts->never_overflows)
        return exact;
    *settling->misfits += is_obligation && is_callers_to_avoid(w, &overflow) ? 1 : MISFIT_WEIGHT;
    w->state.misfits += is_obligation && w->place.invariants && exact->origins & ORIGIN_INPUT;
    Interval range = interval_of_type(symbol.result);
    if (is_obligation)
        return unsure_value(settling, &overflow);
    if (symbol.detail || w->quiet)
        return term_wrap(w->terms, exact, range);
    Term folds = facts_disagreement(
        w->facts, "it relies on arithmetic that wraps, which TVM and LLVM assume that it doesn't");
    return term_choice(w->terms, folds, exact, term_wrap(w->terms, exact, range));
}

static Settling narrowed(Settling settling, Term condition) {
    settling.within = term_and(settling.w->terms, settling.within, condition);
    return settling;
}

static Term settle_choice(TermRewriter *rewriter, Term choice) {
    const Settling *settling = rewriter->context;
    Terms *terms = rewriter->terms;
    Term condition = term_rewrite(rewriter, choice->args[0]);
    Term then = settle_within(narrowed(*settling, condition), choice->args[1]);
    Term otherwise =
        settle_within(narrowed(*settling, term_not(terms, condition)), choice->args[2]);
    return term_choice(terms, condition, then, otherwise);
}

// A member matters only where the members without machine integers leave the outcome open.
static Term settle_members(const Settling *settling, Term condition) {
    Terms *terms = settling->w->terms;
    bool all = condition->kind == TERM_ALL;
    Term (*join)(Terms *, Term, Term) = all ? term_and : term_or;
    Term result = all ? terms->one : terms->zero;
    for (size_t i = 0; i < condition->count; i++) {
        if (!(condition->args[i]->origins & ORIGIN_UNSETTLED))
            result = join(terms, result, condition->args[i]);
    }
    Settling inner = narrowed(*settling, all ? result : term_not(terms, result));
    for (size_t i = 0; i < condition->count; i++)
        result = join(terms, result, settle_within(inner, condition->args[i]));
    return result;
}

static Term settle_part(TermRewriter *rewriter, Term term) {
    const Settling *settling = rewriter->context;
    Walk *w = settling->w;
    if (!(term->origins & ORIGIN_UNSETTLED))
        return term;
    if (!may_visit(w)) {
        Term cut = term_opaque(w->terms, term->range);
        return term_is_condition(term) ? term_truth(w->terms, cut) : cut;
    }
    if (term->own_origin == ORIGIN_UNSETTLED)
        return settle_atom(settling, term, term_rewrite(rewriter, term->args[0]));
    if (term->kind == TERM_CHOICE)
        return settle_choice(rewriter, term);
    return term->kind == TERM_ALL || term->kind == TERM_ANY ? settle_members(settling, term) : NULL;
}

static Term settle_within(Settling settling, Term term) {
    if (!(term->origins & ORIGIN_UNSETTLED))
        return term;
    TermRewriter rewriter = {settling.w->terms, .replace = settle_part, .context = &settling};
    return term_rewrite(&rewriter, term);
}

Term settle(Walk *w, Term term, bool steers) {
    return settle_within((Settling){w, w->terms->one, steers, &(unsigned){0}}, term);
}
