// Assertions and assumptions: which of them the caller must meet, and what follows from them.
#include "analyzer/check/facts/walk.h"

// Outside all loops a condition on what the caller passes holds for the whole function. A trap,
// which has none, protects only what follows it.
static void rely_on(Walk *w, Term condition, IrRef written) {
    Terms *terms = w->terms;
    Term promise = term_implies(terms, w->place.path, condition);
    bool everywhere = (written || condition != terms->zero) && !w->place.loop &&
                      !(promise->origins & (ORIGIN_LOOP | ORIGIN_OPAQUE));
    if (promise == terms->one || w->quiet)
        return;
    w->place.given = term_and(terms, w->place.given, condition);
    if (everywhere && promise != terms->zero)
        w->facts->given = term_and(terms, w->facts->given, promise);
    else
        VEC_PUSH(w->arena, w->facts->preconditions, (Precondition){here(w), condition});
    if (written)
        facts_assume(w->facts, &w->place, facts_brief(w->arena, written));
}

void walk_assumption(Walk *w, IrRef condition) {
    rely_on(w, term_truth(w->terms, declared_value(w, condition)), condition);
}

static void stop_unless(Walk *w, Term holds) {
    if (!((holds->origins | w->place.path->origins) & ORIGIN_OPAQUE)) {
        rely_on(w, holds, NULL);
        return;
    }
    VEC_PUSH(w->arena, w->facts->preconditions, (Precondition){here(w), holds});
    guard(w, holds);
}

// Inputs that each round reads anew are left to the caller.
static bool no_input_meets(Walk *w, Term holds) {
    Term fault = term_and(w->terms, w->place.path, term_not(w->terms, holds));
    if (!(holds->origins & ORIGIN_LOOP) || w->quiet)
        return false;
    TermSet parts = {0};
    term_gather(w->arena, &parts, fault);
    VEC_EACH (part, parts.list) {
        if ((*part)->kind == TERM_APPLY && (*part)->origins & ORIGIN_LOOP)
            return false;
    }
    return facts_solve_avoiding(w->facts, fault) == SOLUTION_NONE;
}

void walk_assertion(Walk *w, IrRef statement) {
    IrRef condition = statement->assertion.condition;
    Term value = settle(w, value_of(w, condition), false);
    Term holds = term_truth(w->terms, value);
    note_tested(w, condition, w->place.function->function.body);
    unsigned origins = holds->origins | w->place.path->origins;
    if (holds != w->terms->one &&
        (origins & ORIGIN_INPUT || (origins == ORIGIN_SIZE && !w->place.loop)) &&
        !(origins & ORIGIN_OPAQUE)) {
        if (no_input_meets(w, holds))
            doubt(w, statement, ACT_ASSERTION, "no input meets this assertion in every round");
        rely_on(w, holds, condition);
        note_modelled(w, statement, ACT_ASSERTION);
        return;
    }
    RECORD(w, assertions, (Operand){site_of(w, statement), here(w), value});
    stop_unless(w, holds);
}

void walk_trap(Walk *w) {
    size_t count = w->facts->preconditions.count;
    VEC_PUSH(w->arena, w->exits, (Exit){w->place.path, EXIT_PROGRAM});
    stop_unless(w, w->terms->zero);
    if (w->facts->preconditions.count > count)
        w->facts->preconditions.items[count].traps = true;
    if (w->callers.count > 1 && !w->place.kernel && !ir_is_device_kernel(w->place.function))
        doubt(w, w->statement, ACT_ANY,
              "this may be a thrown error, which does not stop its caller");
    facts_assume(w->facts, &w->place, "what follows a trap does not run");
}
