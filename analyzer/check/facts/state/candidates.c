// Guesses at invariants. A wrong one costs a little time, and is never used.
#include "analyzer/check/facts/state/recurrence.h"
#include "analyzer/check/facts/symbols.h"

enum { MOST_CANDIDATES = 48, MOST_COMPARISONS = 8, DEEPEST_CHOICE = 6, LONGEST_STEP = 1 << 20 };

typedef struct {
    Facts *facts;
    Terms *terms;
    Recurrence *recurrence;
} Guesser;

static bool is_head(const Recurrence *recurrence, Term var) {
    VEC_EACH (carried, recurrence->carried) {
        if (carried->head == var)
            return true;
    }
    return var == recurrence->counter;
}

// Whether it has a meaning between two iterations, and may change from one to the next.
static bool is_about_heads(const Guesser *g, Term term) {
    TermSet set = {0};
    term_gather(g->terms->arena, &set, term);
    VEC_EACH (part, set.list) {
        if ((*part)->kind == TERM_VAR && (*part)->id >= g->recurrence->own_from &&
            !is_head(g->recurrence, *part))
            return false;
        if ((*part)->kind == TERM_APPLY && (*part)->newest >= g->recurrence->own_from &&
            (*part)->own_origin == ORIGIN_OPAQUE && symbol_of(*part).kind != SYMBOL_PREFIX_SUM)
            return false;
    }
    return term->newest >= g->recurrence->own_from;
}

// A for loop that runs to its end, and whose variables have closed forms, needs no invariant.
static bool is_solved(const Guesser *g) {
    VEC_EACH (carried, g->recurrence->carried) {
        if (!carried->closed)
            return false;
    }
    return g->recurrence->count && g->recurrence->leaves == g->terms->zero;
}

static void propose(const Guesser *g, Term holds) {
    Recurrence *recurrence = g->recurrence;
    VEC_EACH (known, recurrence->candidates) {
        if (known->holds == holds)
            return;
    }
    if (!is_solved(g) && recurrence->candidates.count < MOST_CANDIDATES &&
        !(holds->origins & ORIGIN_UNSETTLED) && is_about_heads(g, holds))
        VEC_PUSH(g->terms->arena, recurrence->candidates, (Candidate){holds});
}

// The range of `value - from`, over each arm of its choices.
static Interval step_range(Terms *terms, Term value, Term from, int depth) {
    if (value->kind != TERM_CHOICE || !depth)
        return term_sub(terms, value, from)->range;
    return interval_hull(step_range(terms, value->args[1], from, depth - 1),
                         step_range(terms, value->args[2], from, depth - 1));
}

static Term after_steps(const Guesser *g, Term start, Wide step) {
    return term_combine(g->terms, start, 1, g->recurrence->counter, step);
}

static void guess_growth(const Guesser *g, const Carried *carried) {
    Terms *terms = g->terms;
    Term head = carried->head, start = carried->start;
    Interval step = step_range(terms, carried->next, head, DEEPEST_CHOICE);
    propose(g, term_le(terms, terms->zero, head));
    if (carried->closed)
        return;
    propose(g, term_le(terms, after_steps(g, start, step.lo > -LONGEST_STEP ? step.lo : 0), head));
    propose(g, term_le(terms, head, after_steps(g, start, step.hi < LONGEST_STEP ? step.hi : 0)));
}

// As in a merge, where each round takes from one of two lists.
static void guess_shared_steps(const Guesser *g, const Carried *a, const Carried *b) {
    Terms *terms = g->terms;
    Interval first = step_range(terms, a->next, a->head, DEEPEST_CHOICE);
    Interval second = step_range(terms, b->next, b->head, DEEPEST_CHOICE);
    if (a->closed || b->closed || first.lo || second.lo || first.hi != second.hi ||
        first.hi >= LONGEST_STEP)
        return;
    propose(g, term_eq(terms, term_add(terms, a->head, b->head),
                       after_steps(g, term_add(terms, a->start, b->start), first.hi)));
}

// While `room >= 0` lets a round run, one step past that may be as far as it gets.
static void guess_limit(const Guesser *g, Term room) {
    Terms *terms = g->terms;
    Term step = term_sub(terms, recurrence_at(terms, g->recurrence, AT_NEXT, room), room);
    if (term_is_constant(step) && step->constant >= 0)
        return;
    room = term_plus(terms, room, term_is_constant(step) ? -step->constant : 1);
    Term start = recurrence_at(terms, g->recurrence, AT_ENTRY, room);
    propose(g, term_le(terms, terms->zero, room));
    if (!ranges_prove(g->facts->prover, facts_at(g->facts, &g->recurrence->entry),
                      term_le(terms, terms->zero, start)))
        propose(g, term_le(terms, term_min(terms, start, terms->zero), room));
}

static void guess_from_comparisons(const Guesser *g) {
    Terms *terms = g->terms;
    const Recurrence *recurrence = g->recurrence;
    TermSet set = {0};
    term_gather(terms->arena, &set, recurrence->goes_on);
    term_gather(terms->arena, &set, term_not(terms, recurrence->leaves));
    size_t of_loop = set.list.count, found = 0;
    VEC_EACH (carried, recurrence->carried)
        term_gather(terms->arena, &set, carried->last);
    for (size_t i = 0; i < set.list.count && found < MOST_COMPARISONS; i++) {
        Term test = set.list.items[i];
        if (test->kind < TERM_NONNEGATIVE || test->kind > TERM_NONZERO || !is_about_heads(g, test))
            continue;
        found++;
        if (test->kind != TERM_ZERO)
            guess_limit(g, term_plus(terms, test->args[0], -(test->kind == TERM_NONZERO)));
        if (test->kind == TERM_NONZERO)
            guess_limit(g, term_combine(terms, test->args[0], -1, terms->one, -1));
        if (i < of_loop && recurrence->leaves != terms->zero)
            propose(g, test);
    }
}

// A cell that is set from the counters, as `guard => cell == value`. Both are NULL if it is not.
typedef struct {
    Term guard, value;
} Definition;

static Definition definition_of(const Guesser *g, const Carried *cell) {
    Terms *terms = g->terms;
    bool guarded = cell->next->kind == TERM_CHOICE && cell->next->args[2] == cell->head;
    Term guard = guarded ? cell->next->args[0] : terms->one;
    Term value = term_chosen(terms, cell->next, guard);
    if (cell->closed || term_mentions(terms, value, cell->head))
        return (Definition){0};
    TermRewriter back = {terms};
    map_put(terms->arena, &back.memo, g->recurrence->counter,
            term_plus(terms, g->recurrence->counter, -1));
    VEC_EACH (other, g->recurrence->carried) {
        if (other->closed)
            map_put(terms->arena, &back.memo, other->head,
                    term_combine(terms, other->head, 2, other->next, -1));
    }
    return (Definition){term_rewrite(&back, guard), term_rewrite(&back, value)};
}

// A value that is stored is a bound, as the position of the best element so far.
static void guess_from_values(const Guesser *g, const Carried *cell) {
    Terms *terms = g->terms;
    Definition definition = definition_of(g, cell);
    if (!definition.value)
        return;
    propose(g, term_implies(terms, definition.guard, term_eq(terms, cell->head, definition.value)));
    if (g->recurrence->count)
        propose(g, term_le(terms, cell->head, term_max(terms, cell->start, definition.value)));
}

// The sum of `summand` over the values of `index` below `end`. NULL if more than that varies in it.
static Term prefix_sum(const Guesser *g, Term summand, Term index, Term end) {
    Terms *terms = g->terms;
    Term any = term_apply(terms, -1, NULL, ORIGIN_OPAQUE, index->range, NULL, 0);
    Term shape = term_substitute(terms, summand, index, any);
    if (shape->newest >= g->facts->body_from)
        return NULL;
    return term_apply(terms, symbol_function((Symbol){SYMBOL_PREFIX_SUM, shape->id}), NULL,
                      ORIGIN_OPAQUE, (Interval){-WIDE_INFINITY, WIDE_INFINITY}, &end, 1);
}

// A position that loses the length of each list it passes, as a tile scheduler's does, keeps its
// distance from the start of the first list. Returns that distance, or NULL.
static Term conserved_sum(const Guesser *g, const Carried *cell, const Carried *index) {
    Terms *terms = g->terms;
    Recurrence *recurrence = g->recurrence;
    if (cell->closed || index->next != term_plus(terms, index->head, 1) ||
        !term_factor_of(cell->next, cell->head))
        return NULL;
    Term loss = term_sub(terms, cell->head, cell->next);
    VEC_EACH (other, recurrence->carried) {
        Term value = definition_of(g, other).value;
        loss = value ? term_substitute(terms, loss, other->head, value) : loss;
    }
    Term sum = term_mentions(terms, loss, index->head)
                   ? prefix_sum(g, loss, index->head, index->head)
                   : NULL;
    if (!sum)
        return NULL;
    Term longer = prefix_sum(g, loss, index->head, index->next);
    recurrence->ghosts =
        term_and(terms, recurrence->ghosts, term_eq(terms, longer, term_add(terms, sum, loss)));
    return term_add(terms, cell->head, sum);
}

// With the heads of another loop in the nest as those of this one.
static Term translated(const Guesser *g, const Recurrence *from, Term term) {
    TermRewriter rewriter = {g->terms};
    VEC_EACH (theirs, from->carried) {
        VEC_EACH (ours, g->recurrence->carried) {
            if (ours->storage == theirs->storage && ours->before.address == theirs->before.address)
                map_put(g->terms->arena, &rewriter.memo, theirs->head, ours->head);
        }
    }
    return term_rewrite(&rewriter, term);
}

// The loop around may add a constant to it in each round but the last.
static void guess_advance(const Guesser *g, Term distance) {
    Terms *terms = g->terms;
    Term start = recurrence_at(terms, g->recurrence, AT_ENTRY, distance);
    VEC_EACH (carried, g->recurrence->carried) {
        Term next = carried->next->kind == TERM_CHOICE ? carried->next->args[1] : carried->next;
        if (term_factor_of(distance, carried->head))
            propose(g, term_implies(
                           terms, g->recurrence->goes_on,
                           term_eq(terms, distance, after_steps(g, start, term_offset(next)))));
    }
}

static void guess_conserved(const Guesser *g, Recurrence *root, const Carried *cell,
                            const Carried *index) {
    Terms *terms = g->terms;
    Term distance = conserved_sum(g, cell, index);
    if (!distance)
        return;
    propose(g, term_eq(terms, distance, recurrence_at(terms, g->recurrence, AT_ENTRY, distance)));
    VEC_EACH (outer, root->nest) {
        Guesser around = {g->facts, terms, *outer};
        if (*outer != g->recurrence && loop_encloses((*outer)->loop, g->recurrence->loop))
            guess_advance(&around, translated(&around, g->recurrence, distance));
    }
}

static void guess_own(const Guesser *g, Recurrence *root) {
    VEC_EACH (carried, g->recurrence->carried) {
        if (!is_integral(carried->before.type))
            continue;
        guess_growth(g, carried);
        guess_from_values(g, carried);
        VEC_EACH (other, g->recurrence->carried) {
            guess_conserved(g, root, carried, other);
            if (other < carried)
                guess_shared_steps(g, other, carried);
        }
    }
    guess_from_comparisons(g);
}

static void borrow(const Guesser *g, const Recurrence *from, size_t count) {
    for (size_t i = 0; from != g->recurrence && i < count; i++) {
        Term holds = from->candidates.items[i].holds;
        if (!term_mentions(g->terms, holds, from->counter))
            propose(g, translated(g, from, holds));
    }
}

// A stage stays on its ring in every loop of the nest.
static void guess_rings(const Guesser *g, const Recurrence *from) {
    Terms *terms = g->terms;
    VEC_EACH (stage, from->carried) {
        if (!stage->depth || stage->closed)
            continue;
        Term head = translated(g, from, stage->head);
        propose(g, term_le(terms, terms->zero, head));
        propose(g, term_le(terms, head, term_constant(terms, stage->depth - 1)));
    }
}

void guess_candidates(Facts *facts, Recurrence *root) {
    size_t *own = ARENA_ARRAY(facts->arena, size_t, root->nest.count);
    for (size_t i = 0; i < root->nest.count; i++) {
        VEC_EACH (from, root->nest)
            guess_rings(&(Guesser){facts, facts->terms, root->nest.items[i]}, *from);
        guess_own(&(Guesser){facts, facts->terms, root->nest.items[i]}, root);
        own[i] = root->nest.items[i]->candidates.count;
    }
    VEC_EACH (to, root->nest) {
        for (size_t i = 0; i < root->nest.count; i++)
            borrow(&(Guesser){facts, facts->terms, *to}, root->nest.items[i], own[i]);
    }
}
