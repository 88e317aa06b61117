// What every visit of a node shares: the budget, the memo and the scope. The handlers of nodes come
// back here for their children, and only this file calls the dispatchers.
#include "analyzer/check/facts/walk.h"

enum { SHALLOW = 2 };

typedef struct {
    Term term;
    size_t moment;
    Term path, soft; // under which its obligations were recorded; NULL if it has none
} Memo;

static bool still_valid(const Walk *w, const Memo *memo) {
    return memo->moment == w->moment && (!memo->path || (term_includes(w->place.path, memo->path) &&
                                                         term_includes(w->place.soft, memo->soft)));
}

Term value_of(Walk *w, IrRef expr) {
    Memo *memo = expr->depth > SHALLOW ? map_get(&w->memo, expr) : NULL;
    if (memo && still_valid(w, memo)) {
        hold_value(w, memo->term);
        return memo->term;
    }
    if (!may_visit(w))
        return unknown_value(w, expr->type);
    size_t moment = w->moment, records = w->records;
    size_t held = w->held.count, unknown_count = w->unknown_count;
    w->depth++;
    Term term = w->dispatch.value(w, expr);
    w->depth--;
    pass_on_held(w, held, expr, term, unknown_count == w->unknown_count);
    w->unknown_count = unknown_count;
    if (expr->depth > SHALLOW) {
        if (!memo) {
            memo = ARENA_NEW(w->arena, Memo);
            map_put(w->arena, &w->memo, expr, memo);
        }
        *memo = (Memo){term, moment, records == w->records ? NULL : w->place.path, w->place.soft};
    }
    return term;
}

Term steering_value(Walk *w, IrRef expr) {
    return settle(w, value_of(w, expr), true);
}

Term declared_value(Walk *w, IrRef expr) {
    w->quiet++;
    Term value = settle(w, value_of(w, expr), false);
    w->quiet--;
    w->moment++;
    return value;
}

Term carried_value(Walk *w, IrRef expr, IrType type) {
    size_t from = w->held.count;
    Term value = value_of(w, expr);
    if (!ir_type_equal(type, expr->type))
        return NULL;
    w->held.count = from;
    return value;
}

void note_guard(Walk *w, IrRef condition) {
    note_guard_splits(w, condition);
    note_guard_loads(w, condition);
}

Pointer pointer_of(Walk *w, IrRef expr) {
    return w->dispatch.pointer(w, expr);
}

void walk_in_scope(Walk *w, IrRef statement) {
    if ((w->state.rehearsed && !bears_on_variables(w, statement)) || !may_visit(w))
        return;
    IrRef outer = w->statement;
    w->statement = statement;
    w->statement_count += !w->expansion;
    w->by_lanes = NULL;
    w->moment++;
    w->depth++;
    size_t first = w->facts->accesses.count, held = w->held.count;
    w->dispatch.statement(w, statement);
    use_held(w, held);
    const Scalarized *scalarized =
        w->by_lanes && !w->place.scalarized ? scalarize(w, w->by_lanes) : NULL;
    for (size_t i = first; scalarized && i < w->facts->accesses.count; i++)
        w->facts->accesses.items[i].scalarized = scalarized;
    w->by_lanes = NULL;
    w->depth--;
    w->moment++;
    w->statement = outer;
}

void walk_statement(Walk *w, IrRef statement) {
    Scope scope = scope_open(w);
    walk_in_scope(w, statement);
    scope_close(w, &scope);
}

Term walk_under(Walk *w, Term condition, IrRef statement) {
    Scope scope = scope_open(w);
    Term before = w->phase;
    guard(w, condition);
    walk_statement(w, statement);
    Term barriers = term_sub(w->terms, w->phase, before);
    w->phase = before;
    scope_close(w, &scope);
    return barriers;
}
