// Names, the current place, and the recording of obligations.
#include "analyzer/check/facts/walk.h"

#include <string.h>

enum { DEEPEST = 2 * IR_MAX_DEPTH };

Scope scope_open(const Walk *w) {
    return (Scope){w->place, w->shadowed.count};
}

void scope_close(Walk *w, const Scope *scope) {
    while (w->shadowed.count > scope->shadowed) {
        Shadowed last = w->shadowed.items[--w->shadowed.count];
        map_put(w->arena, &w->meanings, last.node, last.meaning);
    }
    w->place = scope->place;
}

const Meaning *look_up(const Walk *w, IrRef node) {
    return map_get(&w->meanings, node);
}

void give_meaning(Walk *w, IrRef node, Meaning meaning) {
    VEC_PUSH(w->arena, w->shadowed, (Shadowed){node, look_up(w, node)});
    map_put(w->arena, &w->meanings, node, arena_copy(w->arena, &meaning, sizeof meaning));
}

static void extend_trail(Walk *w, Trail step) {
    step.before = w->place.trail;
    w->place.trail = arena_copy(w->arena, &step, sizeof step);
}

void define_value(Walk *w, IrRef var, IrRef expr, Term term, bool shown) {
    Term lane = lane_of(w, var->type);
    give_meaning(w, var, (Meaning){.term = term, .lane = lane});
    extend_trail(w, (Trail){.expr = expr,
                            .var = var,
                            .term = term,
                            .lane = lane,
                            .shown = shown,
                            .passed = !w->facts->body_from});
}

void note_value(Walk *w, IrRef expr, Term term) {
    if (expr->kind != IR_INT_IMM)
        extend_trail(w, (Trail){.expr = expr, .term = term, .lane = lane_of(w, expr->type)});
}

void guard(Walk *w, Term condition) {
    w->place.path = term_and(w->terms, w->place.path, condition);
}

const Place *here(Walk *w) {
    if (!w->kept || memcmp(w->kept, &w->place, sizeof w->place) != 0)
        w->kept = arena_copy(w->arena, &w->place, sizeof w->place);
    return w->kept;
}

Site site_of(const Walk *w, IrRef node) {
    return (Site){node, w->statement ? w->statement : node};
}

bool may_visit(Walk *w, IrRef node) {
    if (w->budget && w->depth < DEEPEST) {
        w->budget--;
        return true;
    }
    if (!w->facts->incomplete)
        facts_leave_open(w->facts, here(w), RULE_OUT_OF_BOUNDS, site_of(w, node),
                         "the code is too large once shared nodes and calls are written out");
    w->facts->incomplete = true;
    w->budget = 0;
    return false;
}

void leave_open(Walk *w, Rule rule, IrRef node, const char *reason) {
    w->records++;
    if (!w->quiet)
        facts_leave_open(w->facts, &w->place, rule, site_of(w, node), reason);
}

void add_demand(Walk *w, Claim *claim, Demand demand) {
    if (demand.goal != w->terms->one)
        VEC_PUSH(w->arena, claim->demands, demand);
}

void state_claim(Walk *w, Claim *claim) {
    w->records++;
    if (w->quiet)
        return;
    if (!claim->demands.count && !claim->doubt) {
        facts_prove(w->facts, &w->place, claim->rule, STEP_RANGES);
        return;
    }
    claim->place = here(w);
    VEC_PUSH(w->arena, w->facts->claims, *claim);
}
