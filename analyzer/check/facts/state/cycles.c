// The two variables with which a pipeline goes round its ring: a stage that wraps, and a parity
// that flips when it does. Each form is shown by trying all values, so nothing is guessed.
#include "analyzer/check/facts/state/recurrence.h"

enum { DEEPEST_CYCLE = 16 };

typedef struct {
    Terms *terms;
    const Recurrence *recurrence;
    bool is_nested; // so its start is a placeholder, which may lie anywhere
    const Carried *stage;
    Wide depth, step;
} Cycle;

static Term at_value(Terms *terms, Term term, const Carried *carried, Wide value) {
    return term_substitute(terms, term, carried->head, term_constant(terms, value));
}

static bool wraps(const Cycle *cycle) {
    for (Wide x = 0; x < cycle->depth; x++) {
        if (!term_is(at_value(cycle->terms, cycle->stage->next, cycle->stage, x),
                     (x + cycle->step) % cycle->depth))
            return false;
    }
    return true;
}

static bool flips(const Cycle *cycle, const Carried *parity) {
    for (Wide x = 0; x < 2 * cycle->depth; x++) {
        Term next = at_value(cycle->terms, parity->next, cycle->stage, x % cycle->depth);
        if (!term_is(at_value(cycle->terms, next, parity, x / cycle->depth),
                     (x + cycle->step) / cycle->depth % 2))
            return false;
    }
    return true;
}

// After so many rounds. Without `parity`, of the stage.
static Term value_after(const Cycle *cycle, const Carried *parity, Term rounds) {
    Terms *terms = cycle->terms;
    Term depth = term_constant(terms, cycle->depth);
    Term position = term_combine(terms, cycle->stage->start, 1, rounds, cycle->step);
    return parity
               ? term_mod(terms, term_add(terms, parity->start, term_div(terms, position, depth)),
                          term_constant(terms, 2))
               : term_mod(terms, position, depth);
}

static void close_cell(const Cycle *cycle, Carried *cell, const Carried *parity) {
    Terms *terms = cycle->terms;
    Term on_ring = term_in(terms, cycle->stage->start, (Interval){0, cycle->depth - 1});
    if (parity)
        on_ring = term_and(terms, on_ring, term_in(terms, parity->start, (Interval){0, 1}));
    if (on_ring == terms->one)
        cell->closed = value_after(cycle, parity, cycle->recurrence->counter);
    if (on_ring == terms->one || cycle->is_nested)
        cell->exit = term_choice(terms, on_ring,
                                 value_after(cycle, parity, cycle->recurrence->trips), cell->exit);
}

// The stage does not show whether a round takes an odd number of whole laps.
static void find_parities(Cycle cycle, Recurrence *recurrence) {
    for (int lap = 0; lap < 2; lap++, cycle.step += cycle.depth) {
        VEC_EACH (parity, recurrence->carried) {
            if (parity != cycle.stage && !parity->closed && flips(&cycle, parity))
                close_cell(&cycle, parity, parity);
        }
    }
}

void solve_cycles(Terms *terms, Recurrence *recurrence, bool is_nested) {
    if (recurrence->leaves != terms->zero)
        return;
    VEC_EACH (stage, recurrence->carried) {
        Term first = stage->closed ? NULL : at_value(terms, stage->next, stage, 0);
        if (!first || !term_is_constant(first) || first->constant < 0)
            continue;
        Cycle cycle = {terms, recurrence, is_nested, stage, DEEPEST_CYCLE, first->constant};
        while (cycle.depth > cycle.step && !wraps(&cycle))
            cycle.depth--;
        if (cycle.depth <= cycle.step)
            continue;
        stage->depth = cycle.depth;
        close_cell(&cycle, stage, NULL);
        find_parities(cycle, recurrence);
    }
}
