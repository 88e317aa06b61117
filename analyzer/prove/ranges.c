// Step 1 of the prover: bounds from the ranges of atoms, tightened by subtracting multiples of
// the facts. To show n*m - 1 - i*m - j >= 0, take away m times (n - 1 - i), then (m - 1 - j).
#include "analyzer/prove/prover.h"

enum {
    MAX_DEPTH = 5,
    ATOM_DEPTH = 2,
    MAX_NODES = 160,
    ATOM_NODES = 24,
    MAX_CASES = 64,
    MODEST = 1 << 24
};

// What one conjunction of facts says.
typedef struct {
    TermVec nonnegative;
    Map facts_on; // each atom to a TermVec of those that have it as a part
    Map atoms;    // to their Interval under the facts
    Map goals;    // to the term 1 if proved, 0 if not
    bool impossible;
} RangeContext;

typedef struct {
    Prover *prover;
    RangeContext *context;
    unsigned nodes; // left to spend
} RangeSearch;

static void add_fact(Terms *terms, RangeContext *context, Term fact);

// Where one arm of a choice would make the fact false, the other is taken.
static void add_forced_arms(Terms *terms, RangeContext *context, Term fact) {
    Term subject = fact->args[0];
    for (size_t i = 0; i < term_parts(subject); i++) {
        Term choice = term_part(subject, i);
        for (size_t arm = 1; choice->kind == TERM_CHOICE && arm <= 2; arm++) {
            if (term_substitute(terms, fact, choice, choice->args[3 - arm]) != terms->zero)
                continue;
            add_fact(terms, context, arm == 1 ? choice->args[0] : term_not(terms, choice->args[0]));
            add_fact(terms, context, term_substitute(terms, fact, choice, choice->args[arm]));
            return;
        }
    }
}

static void add_nonnegative(Arena *arena, RangeContext *context, Term sum) {
    VEC_PUSH(arena, context->nonnegative, sum);
    for (size_t i = 0; i < term_parts(sum); i++) {
        TermVec *facts = map_get(&context->facts_on, term_part(sum, i));
        if (!facts) {
            facts = ARENA_NEW(arena, TermVec);
            map_put(arena, &context->facts_on, term_part(sum, i), facts);
        }
        VEC_PUSH(arena, *facts, sum);
    }
}

static void add_fact(Terms *terms, RangeContext *context, Term fact) {
    if (fact->kind == TERM_ALL) {
        for (size_t i = 0; i < fact->count; i++)
            add_fact(terms, context, fact->args[i]);
    } else if (fact->kind == TERM_NONNEGATIVE || fact->kind == TERM_ZERO) {
        add_nonnegative(terms->arena, context, fact->args[0]);
        if (fact->kind == TERM_ZERO)
            add_nonnegative(terms->arena, context, term_scale(terms, fact->args[0], -1));
        add_forced_arms(terms, context, fact);
    }
    context->impossible |= fact == terms->zero;
}

static RangeContext *context_of(Prover *prover, Term facts) {
    Terms *terms = prover->terms;
    RangeContext *context = map_get(&prover->contexts, facts);
    if (!context) {
        context = ARENA_NEW(terms->arena, RangeContext);
        add_fact(terms, context, facts);
        map_put(terms->arena, &prover->contexts, facts, context);
    }
    return context;
}

static Wide lower_bound(RangeSearch *search, Term term, Wide enough, int depth);
static Interval atom_bounds(RangeSearch *search, Term atom);

static Interval searched_bounds(const RangeSearch *outer, Term term) {
    RangeSearch search = {outer->prover, outer->context, ATOM_NODES};
    Wide lo = lower_bound(&search, term, WIDE_INFINITY, ATOM_DEPTH);
    search.nodes = ATOM_NODES;
    Term mirrored = term_scale(outer->prover->terms, term, -1);
    return (Interval){lo, -lower_bound(&search, mirrored, WIDE_INFINITY, ATOM_DEPTH)};
}

static Interval bounds_of(RangeSearch *search, Term term) {
    if (term_is_constant(term))
        return term->range;
    return term->kind == TERM_SUM ? searched_bounds(search, term) : atom_bounds(search, term);
}

// The k of a fact that may say a < k * b, as the guard of a split loop does; else 0.
static Wide count_in_fact(Term fact, Term a, Term b) {
    Term lead = term_part(a, term_parts(a) - 1);
    Wide per_a = wide_mul(-term_factor_of(fact, lead), term_factor(b, 0));
    Wide per_b = wide_mul(term_factor_of(fact, term_part(b, 0)), term_factor_of(a, lead));
    return per_a > 0 && per_b > 0 && wide_is_finite(per_b) ? -wide_div(-per_b, per_a) : 0;
}

static bool is_below_multiple(const RangeSearch *outer, Term a, Wide count, Term b) {
    RangeSearch search = {outer->prover, outer->context, ATOM_NODES};
    return lower_bound(&search, term_combine(outer->prover->terms, b, count, a, -1), 1,
                       ATOM_DEPTH) >= 1;
}

// A fused index below k * n, over n, is below k.
static Wide largest_quotient(const RangeSearch *outer, Term a, Term b) {
    Terms *terms = outer->prover->terms;
    if (b->range.lo < 1)
        return WIDE_INFINITY;
    Term end = term_plus(terms, term_bound_in_sizes(terms, a, true), 1);
    Term count = term_long_division(terms, end, b).quotient;
    if (term_is_constant(count) && is_below_multiple(outer, a, count->constant, b))
        return count->constant - 1;
    for (size_t i = 0; !term_is_constant(a) && i < outer->context->nonnegative.count; i++) {
        Wide stated = count_in_fact(outer->context->nonnegative.items[i], a, b);
        if (stated && is_below_multiple(outer, a, stated, b))
            return stated - 1;
    }
    return WIDE_INFINITY;
}

static Interval atom_bounds(RangeSearch *search, Term atom) {
    Arena *arena = search->prover->terms->arena;
    if (!search->context->nonnegative.count || term_is_condition(atom))
        return atom->range;
    Interval *known = map_get(&search->context->atoms, atom);
    if (known)
        return *known;
    // The searches below come back to this atom, and then use what is known so far.
    known = arena_copy(arena, &atom->range, sizeof atom->range);
    map_put(arena, &search->context->atoms, atom, known);
    if (atom->kind != TERM_VAR && atom->kind != TERM_APPLY) {
        Interval *ranges = ARENA_ARRAY(arena, Interval, atom->count + 2);
        for (size_t i = 0; i < atom->count; i++)
            ranges[i] = bounds_of(search, atom->args[i]);
        *known = interval_meet(*known, term_range_from(atom, ranges));
    }
    if (atom->kind == TERM_DIV && !term_is_constant(atom->args[1]))
        known->hi = wide_min(known->hi, largest_quotient(search, atom->args[0], atom->args[1]));
    // Cancelling makes new products. A search for each of them would make more without end.
    if (map_get(&search->context->facts_on, atom))
        *known = interval_meet(*known, searched_bounds(search, atom));
    return *known;
}

static Wide plain_lower_bound(RangeSearch *search, Term term) {
    Interval range = {term_offset(term), term_offset(term)};
    for (size_t i = 0; i < term_parts(term); i++)
        range = interval_add(
            range, interval_scale(atom_bounds(search, term_part(term, i)), term_factor(term, i)));
    return wide_max(range.lo, term->range.lo);
}

// The bound that comes from cancelling part `i` of the term against part `j` of a fact.
static Wide bound_by_cancelling(RangeSearch *search, Term term, size_t i, Term fact, size_t j,
                                Wide enough, int depth) {
    Terms *terms = search->prover->terms;
    Wide mine = term_factor(term, i), theirs = term_factor(fact, j);
    if ((mine < 0) != (theirs < 0))
        return -WIDE_INFINITY;
    Term cofactor = term_atom_quotient(terms, term_part(term, i), term_part(fact, j));
    if (!cofactor || (cofactor != terms->one && atom_bounds(search, cofactor).lo < 0))
        return -WIDE_INFINITY;
    Wide common = wide_gcd(mine, theirs), scale = wide_abs(theirs) / common;
    Term rest =
        term_combine(terms, term, scale, term_mul(terms, cofactor, fact), -wide_abs(mine) / common);
    Wide wanted = wide_mul(enough - wide_is_finite(enough), scale) + 1;
    Wide bound = lower_bound(search, rest, wide_min(wanted, WIDE_INFINITY), depth - 1);
    return wide_is_finite(bound) ? -wide_div(-bound, scale) : bound;
}

static Wide bound_by_fact(RangeSearch *search, Term term, size_t i, Term fact, Wide enough,
                          int depth) {
    Wide best = -WIDE_INFINITY;
    for (size_t j = 0; j < term_parts(fact) && best < enough && search->nodes; j++)
        best = wide_max(best, bound_by_cancelling(search, term, i, fact, j, enough, depth));
    return best;
}

// What an atom's definition says, as terms that are not negative. Returns how many.
static size_t definition_facts(RangeSearch *search, Term atom, bool in_product, Term facts[2]) {
    Terms *terms = search->prover->terms;
    if (atom->kind == TERM_VAR && in_product) {
        facts[0] = term_plus(terms, atom, -atom->range.lo);
        facts[1] = term_plus(terms, term_scale(terms, atom, -1), atom->range.hi);
        return wide_is_finite(atom->range.lo) ? 1 + (atom->range.hi <= MODEST) : 0;
    }
    if (atom->kind < TERM_DIV || atom->kind > TERM_MAX)
        return 0;
    Term a = atom->args[0], b = atom->args[1];
    if (atom->kind == TERM_MIN || atom->kind == TERM_MAX) {
        Wide sign = atom->kind == TERM_MAX ? 1 : -1;
        facts[0] = term_combine(terms, atom, sign, a, -sign);
        facts[1] = term_combine(terms, atom, sign, b, -sign);
        return 2;
    }
    if (plain_lower_bound(search, b) < 1 || (atom->kind == TERM_MOD && term_is_constant(b)))
        return 0;
    Term remainder = atom->kind == TERM_MOD ? atom : term_sub(terms, a, term_mul(terms, atom, b));
    facts[0] = term_plus(terms, term_sub(terms, b, remainder), -1);
    facts[1] = remainder;
    return atom->kind == TERM_MOD ? 1 : 2;
}

static Wide bound_by_definitions(RangeSearch *search, Term term, size_t i, Wide enough, int depth) {
    Term atom = term_part(term, i), facts[2];
    bool product = atom->kind == TERM_PRODUCT;
    Wide best = -WIDE_INFINITY;
    for (size_t k = 0; k < (product ? atom->count : 1U); k++) {
        size_t count = definition_facts(search, product ? atom->args[k] : atom, product, facts);
        for (size_t f = 0; f < count && best < enough; f++)
            best = wide_max(best, bound_by_fact(search, term, i, facts[f], enough, depth));
    }
    return best;
}

// Stops as soon as the bound is `enough`.
static Wide lower_bound(RangeSearch *search, Term term, Wide enough, int depth) {
    if (term->range.lo >= enough || term_is_constant(term))
        return term->range.lo;
    search->prover->operations++;
    search->nodes -= search->nodes > 0;
    Wide best = plain_lower_bound(search, term);
    // Newer atoms first: facts bound them by older ones.
    for (size_t i = term_parts(term); depth > 0 && best < enough && search->nodes && i-- > 0;) {
        // A product also cancels against the facts on its factors.
        const TermVec *facts = term_part(term, i)->kind == TERM_PRODUCT
                                   ? &search->context->nonnegative
                                   : map_get(&search->context->facts_on, term_part(term, i));
        for (size_t f = facts ? facts->count : 0; best < enough && f-- > 0;)
            best = wide_max(best, bound_by_fact(search, term, i, facts->items[f], enough, depth));
        if (best < enough && enough < WIDE_INFINITY)
            best = wide_max(best, bound_by_definitions(search, term, i, enough, depth));
    }
    return best;
}

static bool is_at_least(Prover *prover, RangeContext *context, Term term, Wide sign, Wide least) {
    term = term_scale(prover->terms, term, sign);
    RangeSearch search = {prover, context, MAX_NODES};
    for (int depth = 1; depth <= MAX_DEPTH && search.nodes; depth++) {
        unsigned before = search.nodes;
        if (lower_bound(&search, term, least, depth) >= least)
            return true;
        if (before - search.nodes <= 1)
            break; // no fact applies
    }
    return false;
}

static bool compare(Prover *prover, RangeContext *context, Term goal) {
    Term subject = goal->args[0];
    if (goal->kind == TERM_NONZERO)
        return is_at_least(prover, context, subject, 1, 1) ||
               is_at_least(prover, context, subject, -1, 1);
    return is_at_least(prover, context, subject, 1, 0) &&
           (goal->kind == TERM_NONNEGATIVE || is_at_least(prover, context, subject, -1, 0));
}

static bool compare_with(Prover *prover, Term facts, Lemmas lemmas, Term goal) {
    facts = lemmas_join(prover->terms, facts, lemmas);
    RangeContext *context = context_of(prover, facts);
    return term_includes(facts, goal) || context->impossible || compare(prover, context, goal);
}

// Leaves out each source that no proof has needed yet and this one can do without.
static Lemmas needed_lemmas(Prover *prover, Term facts, Lemmas lemmas, Term goal) {
    Arena *arena = prover->terms->arena;
    Lemmas needed = lemmas;
    Map tried = {0};
    VEC_EACH (lemma, lemmas) {
        if (*lemma->used || !map_add(arena, &tried, lemma->used))
            continue;
        Lemmas others = {0};
        VEC_EACH (other, needed) {
            if (other->used != lemma->used)
                VEC_PUSH(arena, others, *other);
        }
        needed = compare_with(prover, facts, others, goal) ? others : needed;
    }
    return needed;
}

static bool compare_by_theory(Prover *prover, Term facts, Term goal) {
    Term nearest = NULL, slice = slice_for_theory(prover, facts, goal, &nearest);
    if (slice != facts)
        return slice && ranges_prove(prover, slice, goal);
    Lemmas lemmas = prover->theory->consequences(prover->theory, facts, goal, nearest);
    if (!lemmas.count || !compare_with(prover, facts, lemmas, goal))
        return false;
    lemmas_credit(needed_lemmas(prover, facts, lemmas, goal));
    return true;
}

static bool prove_afresh(Prover *prover, Term facts, RangeContext *context, Term goal) {
    switch (goal->kind) {
    case TERM_NONNEGATIVE:
    case TERM_ZERO:
    case TERM_NONZERO:
        return compare(prover, context, goal) || compare_by_theory(prover, facts, goal);
    case TERM_ALL:
    case TERM_ANY:
        for (size_t i = 0; i < goal->count && (goal->kind == TERM_ALL || i < MAX_CASES); i++) {
            if (ranges_prove(prover, facts, goal->args[i]) != (goal->kind == TERM_ALL))
                return goal->kind == TERM_ANY;
        }
        return goal->kind == TERM_ALL;
    default: return false;
    }
}

bool ranges_prove(Prover *prover, Term facts, Term goal) {
    Terms *terms = prover->terms;
    if (term_includes(facts, goal))
        return true;
    RangeContext *context = context_of(prover, facts);
    Term known = map_get(&context->goals, goal);
    if (!known) {
        // The guard of a lemma may lead back to this goal.
        if (prover->theory)
            map_put(terms->arena, &context->goals, goal, terms->zero);
        known = context->impossible || prove_afresh(prover, facts, context, goal) ? terms->one
                                                                                  : terms->zero;
        map_put(terms->arena, &context->goals, goal, known);
    }
    return known == terms->one;
}

static Interval plain_bounds(Prover *prover, Term facts, Term term) {
    if (facts == prover->terms->one || term_is_constant(term))
        return term->range;
    RangeSearch search = {prover, context_of(prover, facts), 0};
    return term->kind == TERM_PRODUCT ? searched_bounds(&search, term) : bounds_of(&search, term);
}

Interval ranges_bounds(Prover *prover, Term facts, Term term) {
    Interval plain = plain_bounds(prover, facts, term);
    Term nearest = NULL;
    Term slice =
        term->origins & ORIGIN_INPUT ? slice_for_theory(prover, facts, term, &nearest) : NULL;
    if (!slice)
        return plain;
    Lemmas lemmas = prover->theory->consequences(prover->theory, slice, term, nearest);
    Interval informed = plain_bounds(prover, lemmas_join(prover->terms, slice, lemmas), term);
    if (!interval_within(plain, informed))
        lemmas_credit(lemmas);
    return interval_meet(plain, informed);
}

bool ranges_divide(Prover *prover, Term facts, Term a, Term b, TermDivision *division) {
    *division = term_long_division(prover->terms, a, b);
    return ranges_prove(prover, facts, term_below(prover->terms, division->remainder, b));
}
