// The values on the way to a place, from which a witness is told and replayed.
#include "analyzer/check/facts/walk.h"

static void extend_trail(Walk *w, Trail step) {
    step.before = w->place.trail;
    w->place.trail = arena_copy(w->arena, &step, sizeof step);
}

void define_value(Walk *w, IrRef var, IrRef expr, Term term, bool shown) {
    Term lane = lane_of(w, var->type);
    doubt_name(w, var);
    give_meaning(w, var, (Meaning){.term = term, .lane = lane, .splits = splits_in(w, expr)});
    extend_trail(w, (Trail){.expr = expr,
                            .var = var,
                            .term = term,
                            .lane = lane,
                            .shown = shown,
                            .passed = !w->facts->body_from});
}

void note_iteration(Walk *w, Term number) {
    extend_trail(w, (Trail){.term = number, .shown = true});
}

void note_value(Walk *w, IrRef expr, Term term) {
    if (expr->kind != IR_INT_IMM)
        extend_trail(w, (Trail){.expr = expr, .term = term, .lane = lane_of(w, expr->type)});
}
