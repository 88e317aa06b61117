// A rehearsal walks only what bears on a loop's variables, from placeholders, to learn their
// recurrence. It leaves no facts behind.
#include "analyzer/check/facts/walk.h"

enum { MOST_CARRIED = 12, MOST_NESTED = 8 };

struct Rehearsal {
    Facts facts;
    Storage *storages;
    size_t tracked, optionals, budget;
};

static void collect_cells(Walk *w, Recurrence *recurrence, Storage *storage) {
    VEC_EACH (cell, storage->cells) {
        if (is_private(w, storage) && cell->type.code != IR_HANDLE &&
            recurrence->carried.count < MOST_CARRIED && cell_holds(w, storage, cell) &&
            is_variable(w, storage))
            VEC_PUSH(w->arena, recurrence->carried, (Carried){storage, *cell});
    }
}

Recurrence *recurrence_open(Walk *w, IrRef node, Term count) {
    const Recurrence *root = w->state.rehearsed;
    if (root ? root->nest.count >= MOST_NESTED : w->quiet)
        return NULL;
    Recurrence found = {node, .count = count, .ghosts = w->terms->one};
    VEC_EACH (storage, w->state.tracked) {
        if ((*storage)->cells.count && survey_writes(&w->survey, node, (*storage)->pointer))
            collect_cells(w, &found, *storage);
    }
    if (!found.carried.count)
        return NULL;
    VEC_EACH (carried, found.carried)
        carried->start = variable_value_of(w, carried->before.value, carried->before.type);
    found.entry = w->place;
    found.own_from = terms_mark(w->terms);
    return arena_copy(w->arena, &found, sizeof found);
}

Rehearsal *rehearsal_begin(Walk *w, Recurrence *root) {
    Facts *facts = w->facts;
    Rehearsal *saved = ARENA_NEW(w->arena, Rehearsal);
    *saved = (Rehearsal){*facts, ARENA_ARRAY(w->arena, Storage, facts->storages.count),
                         w->state.tracked.count,
                         w->place.kernel ? w->place.kernel->optionals.count : 0, w->budget};
    for (size_t i = 0; i < facts->storages.count; i++) {
        Storage *storage = facts->storages.items[i];
        saved->storages[i] = *storage;
        storage->cells.items = arena_copy(w->arena, storage->cells.items,
                                          storage->cells.capacity * sizeof *storage->cells.items);
    }
    w->state.rehearsed = root;
    w->quiet++;
    return saved;
}

void rehearsal_end(Walk *w, const Rehearsal *saved) {
    // The machine's vector length is introduced once, wherever it is first met.
    Facts restored = saved->facts;
    restored.given = w->facts->given;
    restored.sizes = w->facts->sizes;
    restored.bounded = w->facts->bounded;
    restored.disagreements = w->facts->disagreements;
    *w->facts = restored;
    for (size_t i = 0; i < w->facts->storages.count; i++)
        *w->facts->storages.items[i] = saved->storages[i];
    w->state.tracked.count = saved->tracked;
    if (w->place.kernel)
        w->place.kernel->optionals.count = saved->optionals;
    w->budget = w->budget ? saved->budget : 0;
    w->state.rehearsed = NULL;
    w->quiet--;
    w->moment++;
}

void rehearse_head(Walk *w, Recurrence *recurrence) {
    recurrence->loop = w->place.loop;
    recurrence->inside = w->place.path;
    VEC_EACH (carried, recurrence->carried) {
        carried->head = term_opaque(w->terms, interval_of_type(carried->before.type));
        put_cell(w, carried->storage, carried->before, carried->head);
    }
}

static Term breaks_from(Walk *w, size_t from) {
    Term leaves = w->terms->zero;
    for (size_t i = from; i < w->exits.count; i++) {
        if (!w->exits.items[i].continues)
            leaves = term_or(w->terms, leaves,
                             term_without(w->terms, w->exits.items[i].path, w->place.path));
    }
    return leaves;
}

static void solve_cell(Walk *w, const Recurrence *recurrence, Carried *carried) {
    Terms *terms = w->terms;
    Term last = cell_value(w, carried->storage, carried->before);
    carried->last = last ? last : unknown_value(w, carried->before.type);
    carried->next = term_chosen(terms, carried->last, term_not(terms, recurrence->leaves));
    Term step = term_sub(terms, carried->next, carried->head), start = carried->start;
    if (step->newest < recurrence->own_from)
        carried->closed = term_add(terms, start, term_mul(terms, step, recurrence->counter));
    bool steady = recurrence->leaves == terms->zero || carried->last == carried->head;
    carried->exit = carried->closed && steady
                        ? term_add(terms, start, term_mul(terms, step, recurrence->trips))
                        : term_opaque(terms, interval_of_type(carried->before.type));
}

void rehearse_tail(Walk *w, Recurrence *recurrence, size_t exits) {
    Terms *terms = w->terms;
    recurrence->leaves = breaks_from(w, exits);
    recurrence->trips = recurrence->count && recurrence->leaves == terms->zero
                            ? term_max(terms, recurrence->count, terms->zero)
                            : term_opaque(terms, (Interval){0, INT64_MAX});
    VEC_EACH (carried, recurrence->carried)
        solve_cell(w, recurrence, carried);
    if (survey_effects(&w->survey, recurrence->node)->signals)
        solve_cycles(terms, recurrence, recurrence != w->state.rehearsed);
    VEC_PUSH(w->arena, w->state.rehearsed->nest, recurrence);
}
