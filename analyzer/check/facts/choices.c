// Selects, if_then_else, And and Or: what guards an operand, and how surely.
#include "analyzer/check/facts/walk.h"

// An arm that is not `lazy` may be evaluated even when it is not chosen.
static Term value_under(Walk *w, IrRef test, Term tested, Term condition, IrRef arm, bool lazy) {
    if (arm->kind <= IR_ANY)
        return value_of(w, arm);
    Scope scope = scope_open(w);
    note_value(w, test, tested);
    if (lazy)
        guard(w, condition);
    else
        w->place.soft = term_and(w->terms, w->place.soft, condition);
    w->arms += lazy;
    Term value = value_of(w, arm);
    w->arms -= lazy;
    scope_close(w, &scope);
    return value;
}

Term branch_value(Walk *w, IrRef condition, IrRef then, IrRef otherwise, bool lazy) {
    Term raw = value_of(w, condition);
    if (lazy)
        use_value(w, raw);
    if (then == otherwise)
        return value_of(w, then);
    // Arithmetic on data is no fault, even where it picks a value.
    Term tested = settle(w, raw, lazy && !(raw->origins & (ORIGIN_INPUT | ORIGIN_OPAQUE)));
    Term holds = term_truth(w->terms, tested);

    Term first = value_under(w, condition, tested, holds, then, lazy);
    Term second = value_under(w, condition, tested, term_not(w->terms, holds), otherwise, lazy);
    if (lazy && differs_by_lane(w, condition))
        note_by_lanes(w, first == second ? w->terms->zero : lane_control(w, condition, holds));
    return term_choice(w->terms, lazy ? holds : term_truth(w->terms, raw), first, second);
}

Term logic_value(Walk *w, IrRef expr) {
    Terms *terms = w->terms;
    bool both = expr->binary.op == IR_OP_AND;
    Term raw = value_of(w, expr->binary.a);
    Term tested = settle(w, raw, false);
    Term needed = both ? term_truth(terms, tested) : term_not(terms, term_truth(terms, tested));
    Term right = value_under(w, expr->binary.a, tested, needed, expr->binary.b, false);
    return (both ? term_and : term_or)(terms, term_truth(terms, raw), term_truth(terms, right));
}
