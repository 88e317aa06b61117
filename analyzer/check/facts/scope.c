// Names, the current place, and doubts.
#include "analyzer/check/facts/walk.h"

#include <string.h>

enum { DEEPEST = 2 * IR_MAX_DEPTH };

Scope scope_open(const Walk *w) {
    return (Scope){w->place, w->shadowed.count, w->tested, w->guards};
}

void scope_close(Walk *w, const Scope *scope) {
    while (w->shadowed.count > scope->shadowed) {
        Shadowed last = w->shadowed.items[--w->shadowed.count];
        map_put(w->arena, &w->meanings, last.node, last.meaning);
    }
    w->place = scope->place;
    w->tested = scope->tested;
    w->guards = scope->guards;
    VEC_EACH (division, w->divisions) {
        if (term_includes(division->around, w->place.path))
            division->around = w->place.path;
    }
}

const Meaning *look_up(const Walk *w, IrRef node) {
    return map_get(&w->meanings, node);
}

void give_meaning(Walk *w, IrRef node, Meaning meaning) {
    VEC_PUSH(w->arena, w->shadowed, (Shadowed){node, look_up(w, node)});
    map_put(w->arena, &w->meanings, node, arena_copy(w->arena, &meaning, sizeof meaning));
}

void guard(Walk *w, Term condition) {
    w->place.path = term_and(w->terms, w->place.path, condition);
    if (w->place.invariants)
        w->place.invariants = term_under(w->terms, w->place.invariants, w->place.path);
}

void know(Walk *w, Term invariant) {
    Term known = w->place.invariants ? w->place.invariants : w->terms->one;
    w->place.invariants = term_and(w->terms, known, term_under(w->terms, invariant, w->place.path));
}

const Place *here(Walk *w) {
    w->place.preconditions = w->facts->preconditions.count;
    if (!w->kept || memcmp(w->kept, &w->place, sizeof w->place) != 0)
        w->kept = arena_copy(w->arena, &w->place, sizeof w->place);
    return w->kept;
}

Instant next_instant(Walk *w) {
    return (Instant){here(w), w->rank++, w->phase};
}

Site site_of(const Walk *w, IrRef node) {
    return (Site){node, w->statement ? w->statement : node};
}

bool may_visit(Walk *w) {
    if (w->budget && w->depth < DEEPEST) {
        w->budget--;
        return true;
    }
    facts_give_up(w->facts, "the code is too large once shared nodes and calls are written out");
    w->budget = 0;
    return false;
}

void doubt(Walk *w, IrRef node, Acts acts, const char *reason) {
    RECORD(w, doubts, (Doubt){w->place.function, site_of(w, node), acts, reason});
}

void doubt_meaning(Walk *w, IrRef node, const char *reason) {
    doubt(w, node, ACT_ANY, reason);
    guard(w, term_opaque_condition(w->terms));
    w->facts->runs_otherwise = true;
}

bool differs_by_thread(Walk *w, Term condition) {
    const Kernel *kernel = w->place.kernel;
    return kernel_thread_feeds(w->terms, kernel, condition) ||
           (condition->origins & ORIGIN_OPAQUE && condition->newest >= kernel->own_from);
}

void note_modelled(Walk *w, IrRef node, Acts acts) {
    RECORD(w, modelled, (Modelled){node, acts});
}
