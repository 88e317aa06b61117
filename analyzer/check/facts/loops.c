// Loops: the body is walked once, for an iteration that is a variable.
#include "analyzer/check/facts/walk.h"

typedef struct {
    Scope scope;
    Loop *loop;
    size_t exits;
} Entered;

static Entered enter_loop(Walk *w, IrRef node, IrRef var, Term count) {
    Loop *parent = w->place.loop, *loop = ARENA_NEW(w->arena, Loop);
    Entered entered = {scope_open(w), loop, w->exits.count};
    bool concurrent = node->kind == IR_FOR && (node->loop.kind == IR_LOOP_PARALLEL ||
                                               node->loop.kind == IR_LOOP_VECTORIZED);
    *loop = (Loop){node,
                   parent,
                   w->place.kernel,
                   w->place.function,
                   parent ? parent->depth + 1 : 0,
                   .own_from = terms_mark(w->terms),
                   .first = w->facts->accesses.count,
                   .concurrent = concurrent ? loop
                                 : parent   ? parent->concurrent
                                            : NULL,
                   .phase_before = w->phase};
    loop->counter = new_counter(w, (IrList){&var, var != NULL}, count);
    loop->instance =
        symbol_apply(w->terms, (Symbol){SYMBOL_UNKNOWN, ++w->symbol_count, .result = IR_INT64},
                     NULL, ORIGIN_OPAQUE,
                     (Term[]){parent ? parent->instance : w->terms->zero, loop->counter.value}, 2);
    const Effects *effects = survey_effects(&w->survey, node);
    bool ends_early = effects->breaks || effects->returns;
    loop->ends_early = ends_early || node->kind == IR_WHILE;
    if (ends_early)
        guard(w, term_or(w->terms, term_eq(w->terms, loop->counter.value, w->terms->zero),
                         term_opaque_condition(w->terms)));
    loop->entered = w->place.path;
    VEC_PUSH(w->arena, w->facts->loops, loop);
    w->place.loop = loop;
    w->place.scalarized = concurrent ? NULL : w->place.scalarized;
    w->phase = w->terms->zero;
    w->moment++;
    return entered;
}

static bool varies_in(const Loop *loop, Term term) {
    return term->newest >= loop->own_from;
}

// Phases only have to be equal exactly where no barrier lies between. So if every iteration has a
// barrier, each may count as having the most that any has.
static Term count_barriers(Walk *w, Loop *loop) {
    Terms *terms = w->terms;
    Term each = loop->barriers = w->phase;
    if (each == terms->zero)
        return each;
    if (survey_effects(&w->survey, loop->node)->continues)
        each = NULL;
    else if (varies_in(loop, each))
        each = each->range.lo >= 1 && wide_is_finite(each->range.hi)
                   ? term_constant(terms, each->range.hi)
                   : NULL;
    loop->phase_step = each;
    if (!each || loop->ends_early)
        return term_opaque(terms, (Interval){0, WIDE_INFINITY});
    return term_mul(terms, term_max(terms, loop->counter.extent, terms->zero), each);
}

static void leave_loop(Walk *w, const Entered *entered) {
    Loop *loop = entered->loop;
    loop->end = w->facts->accesses.count;
    w->phase = term_add(w->terms, loop->phase_before, count_barriers(w, loop));
    scope_close(w, &entered->scope);
    loop->leaving = w->terms->zero;
    for (size_t i = entered->exits; i < w->exits.count; i++) {
        if (w->exits.items[i].reach == EXIT_LOCAL)
            loop->leaving = term_or(w->terms, loop->leaving, w->exits.items[i].path);
    }
    w->exits.count = entered->exits;
    w->moment++;
    if (survey_effects(&w->survey, loop->node)->returns)
        VEC_PUSH(w->arena, w->exits,
                 (Exit){term_and(w->terms, w->place.path, term_opaque_condition(w->terms))});
}

static Term bound_value(Walk *w, IrRef expr) {
    Term value = steering_value(w, expr);
    note_value(w, expr, value);
    return value;
}

// A variable that passes its type's end never meets the loop's.
static Term loop_variable(Walk *w, IrRef var, Term exact) {
    return is_integral(var->type) && !ir_type_is_vector(var->type)
               ? settle(w, machine_value(w, var, exact, false), true)
               : unknown_value(w, var->type);
}

void walk_for(Walk *w, IrRef node) {
    Terms *terms = w->terms;
    IrThread thread = ir_loop_thread(node);
    if (thread <= IR_THREAD_Z) {
        walk_thread_binding(w, node);
        return;
    }
    Term min = bound_value(w, node->loop.min), extent = bound_value(w, node->loop.extent);
    Term step = node->loop.step ? bound_value(w, node->loop.step) : terms->one;
    if (!ranges_prove(w->facts->prover, facts_at(w->facts, &w->place),
                      term_lt(terms, terms->zero, step)))
        step = term_choice(terms, term_lt(terms, terms->zero, step), step,
                           unknown_value(w, node->loop.var->type));
    Term count = term_div(terms, term_plus(terms, term_add(terms, extent, step), -1), step);
    note_control(w, node->loop.extent, count);
    Optional optional = open_optional(w, NULL, 0);
    bool may_be_empty = w->place.kernel && !w->place.kernel->explicit_barriers &&
                        !ranges_prove(w->facts->prover, facts_at(w->facts, &w->place),
                                      term_lt(terms, terms->zero, count));
    doubt_loop(w, node, &count);
    Entered entered = enter_loop(w, node, node->loop.var, count);

    Term value = term_add(terms, min, term_mul(terms, entered.loop->counter.value, step));
    define_value(w, node->loop.var, NULL, loop_variable(w, node->loop.var, value), true);
    walk_statement(w, node->loop.body);
    leave_loop(w, &entered);
    if (may_be_empty)
        close_optional(w, optional, entered.loop->barriers);
}

// An iteration runs if its own condition holds, and all earlier ones did.
void walk_while(Walk *w, IrRef node) {
    Terms *terms = w->terms;
    Optional optional = open_optional(w, node->repeat.condition, w->facts->accesses.count);
    Entered entered = enter_loop(w, node, NULL, term_constant(terms, INT64_MAX));
    guard(w, term_opaque_condition(w->terms));
    guard(w, term_truth(terms, bound_value(w, node->repeat.condition)));
    walk_statement(w, node->repeat.body);
    leave_loop(w, &entered);
    close_optional(w, optional, entered.loop->barriers);
}

static void walk_reduction(Walk *w, IrRef reduce, size_t depth) {
    if (depth == reduce->reduce.axes.count) {
        if (reduce->reduce.condition)
            guard(w, term_truth(w->terms, bound_value(w, reduce->reduce.condition)));
        IR_EACH (source, reduce->reduce.sources)
            value_of(w, source);
        return;
    }
    IrRef var = reduce->reduce.axes.items[depth]->axis.var;
    IrRef domain = reduce->reduce.axes.items[depth]->axis.domain;
    if (!may_visit(w))
        return;
    Term min = domain ? bound_value(w, domain->range.min) : unknown_value(w, var->type);
    Term extent = domain ? bound_value(w, domain->range.extent) : unknown_value(w, var->type);
    Entered entered = enter_loop(w, reduce, var, extent);
    define_value(w, var, NULL,
                 loop_variable(w, var, term_add(w->terms, min, entered.loop->counter.value)), true);
    w->depth++;
    walk_reduction(w, reduce, depth + 1);
    w->depth--;
    leave_loop(w, &entered);
}

Term reduce_value(Walk *w, IrRef reduce) {
    IR_EACH (init, reduce->reduce.init)
        value_of(w, init);
    Scope scope = scope_open(w);
    walk_reduction(w, reduce, 0);
    scope_close(w, &scope);
    return unknown_value(w, reduce->type);
}
