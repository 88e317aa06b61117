// Loops: the body is walked once, for an iteration that is a variable.
#include "analyzer/check/facts/walk.h"
#include "ir/make.h"
#include "ir/walk.h"

enum { MOST_PASSES = 16 };

typedef struct {
    Scope scope;
    Loop *loop;
    size_t exits, outcomes;
} Entered;

static Entered enter_loop(Walk *w, IrRef node, IrRef var, Term count) {
    Loop *parent = w->place.loop, *loop = ARENA_NEW(w->arena, Loop);
    Entered entered = {scope_open(w), loop, w->exits.count, w->state.outcomes.count};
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
    const Effects *effects = survey_effects(&w->survey, node);
    loop->counter = new_counter(w, (IrList){&var, var != NULL}, count, !effects->signals);
    loop->instance =
        symbol_apply(w->terms, (Symbol){SYMBOL_UNKNOWN, ++w->symbol_count, .result = IR_INT64},
                     NULL, ORIGIN_OPAQUE,
                     (Term[]){parent ? parent->instance : w->terms->zero, loop->counter.value}, 2);
    loop->skips = effects->breaks || effects->continues || effects->returns;
    loop->ends_early = effects->breaks || effects->returns || node->kind == IR_WHILE;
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

static Wide power_of_two_from(Wide least) {
    Wide power = 1;
    while (power < least)
        power *= 2;
    return power;
}

// Phases only have to be equal exactly where no barrier lies between. So if every iteration has a
// barrier, each may count as having the most that any has, or more. That keeps them affine.
static Term count_barriers(Walk *w, Loop *loop) {
    Terms *terms = w->terms;
    Term each = loop->barriers = w->phase;
    if (each == terms->zero)
        return each;
    const Effects *effects = survey_effects(&w->survey, loop->node);
    if (effects->continues)
        each = NULL;
    else if (effects->signals && !term_is_constant(each) && each->range.lo >= 1 &&
             wide_is_finite(each->range.hi))
        each = term_constant(terms, power_of_two_from(each->range.hi));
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
    w->phase = loop->phase_after = term_add(w->terms, loop->phase_before, count_barriers(w, loop));
    scope_close(w, &entered->scope);
    loop->leaving = w->terms->zero;
    for (size_t i = entered->exits; i < w->exits.count; i++) {
        if (w->exits.items[i].reach == EXIT_LOCAL)
            loop->leaving = term_or(w->terms, loop->leaving, w->exits.items[i].path);
    }
    w->exits.count = entered->exits;
    w->state.outcomes.count = entered->outcomes;
    w->moment++;
    if (survey_effects(&w->survey, loop->node)->returns)
        VEC_PUSH(w->arena, w->exits,
                 (Exit){term_and(w->terms, w->place.path, term_opaque_condition(w->terms))});
}

static Term bound_value(Walk *w, IrRef expr) {
    Term raw = value_of(w, expr), value = settle(w, raw, true);
    if (is_surely_misbounded(w, raw) && !ir_is_lowered(w->place.function))
        doubt(w, w->statement, ACT_ANY, "TVM may give this loop's variable wrong bounds");
    note_value(w, expr, value);
    return value;
}

// A variable that passes its type's end never meets the loop's.
static Term loop_variable(Walk *w, IrRef var, Term exact) {
    return is_integral(var->type) && !ir_type_is_vector(var->type)
               ? settle(w, machine_value(w, var, exact, false), true)
               : unknown_value(w, var->type);
}

// A for or while loop, once its bounds are known.
typedef struct {
    IrRef node;
    Term min, step, count; // NULL for a while loop
    const Reread *rereads; // in its start and step
} LoopHeader;

// Binds the loop's variable or tests its condition, and returns that the iteration runs.
static Term start_iteration(Walk *w, LoopHeader header, Term iteration) {
    Terms *terms = w->terms;
    if (!header.count)
        note_iteration(w, iteration);
    Term runs = header.count ? term_lt(terms, iteration, header.count)
                             : term_truth(terms, bound_value(w, header.node->repeat.condition));
    if (!header.count || w->state.rehearsed)
        guard(w, runs);
    if (header.count) {
        IrRef var = header.node->loop.var;
        Term value = term_add(terms, header.min, term_mul(terms, iteration, header.step));
        define_value(w, var, NULL, loop_variable(w, var, value), true);
        if (term_is_constant(iteration) && header.count->range.lo > 1) {
            Meaning meaning = *look_up(w, var);
            meaning.is_one_of_passes = true;
            give_meaning(w, var, meaning);
        }
        attach_rereads(w, var, header.rereads);
        attach_loads(w, var, header.node->loop.min);
    }
    return runs;
}

// The variables' cells are known from here on, so that a store does not repeat the loop's
// condition.
static void walk_body(Walk *w, LoopHeader header, const Recurrence *recurrence) {
    for (size_t i = 0; recurrence && i < recurrence->carried.count; i++) {
        const Carried *carried = &recurrence->carried.items[i];
        Term value = cell_value(w, carried->storage, carried->before);
        if (value)
            put_cell(w, carried->storage, carried->before, value);
    }
    w->state.carrying += recurrence != NULL;
    walk_statement(w, header.count ? header.node->loop.body : header.node->repeat.body);
    w->state.carrying -= recurrence != NULL;
}

static Term most_iterations(Walk *w, LoopHeader header) {
    return header.count ? header.count : term_constant(w->terms, INT64_MAX);
}

// Its counter is one variable, which also stands for the test that ends the loop.
static void rehearse(Walk *w, LoopHeader header, Recurrence *recurrence) {
    Term tests = term_plus(w->terms, most_iterations(w, header), 1);
    Entered entered = enter_loop(w, header.node, NULL, tests);
    recurrence->counter = entered.loop->counter.value;
    rehearse_head(w, recurrence);
    recurrence->goes_on = start_iteration(w, header, recurrence->counter);
    walk_body(w, header, recurrence);
    rehearse_tail(w, recurrence, entered.exits);
    leave_loop(w, &entered);
}

static void find_invariants(Walk *w, LoopHeader header, Recurrence *recurrence) {
    Term phase = w->phase;
    size_t exits = w->exits.count;
    Rehearsal *saved = rehearsal_begin(w, recurrence);
    rehearse(w, header, recurrence);
    rehearsal_end(w, saved);
    w->phase = phase;
    w->exits.count = exits;
    guess_candidates(w->facts, recurrence);
    keep_inductive(w->facts, recurrence);
}

// An iteration runs only if no earlier one has ended the loop.
static void guard_against_earlier_ends(Walk *w, const Loop *loop) {
    Term reached = term_opaque_condition(w->terms);
    guard(w,
          loop->node->kind == IR_WHILE
              ? reached
              : term_or(w->terms, term_eq(w->terms, loop->counter.value, w->terms->zero), reached));
}

// A thread that misses a later round may have returned, or only left the loop.
static void note_possible_return(Walk *w, const Loop *loop) {
    Terms *terms = w->terms;
    Term is_first = term_eq(terms, loop->counter.value, terms->zero);
    w->place.staying =
        term_and(terms, w->place.staying, term_or(terms, is_first, term_opaque_condition(terms)));
}

// The invariants rest on the arithmetic that steers, whether or not it is shown to fit.
static void list_assumed_arithmetic(Walk *w, size_t from) {
    for (size_t i = from; i < w->facts->arithmetic.count; i++) {
        const Arithmetic *arithmetic = &w->facts->arithmetic.items[i];
        if (!arithmetic->fits)
            facts_assume(w->facts, arithmetic->place, arithmetic_fits_text(w->arena, arithmetic));
    }
}

static const Loop *walk_iterations(Walk *w, LoopHeader header, Recurrence *recurrence) {
    size_t arithmetic = w->facts->arithmetic.count, promises = w->facts->preconditions.count;
    Entered entered = enter_loop(w, header.node, header.count ? header.node->loop.var : NULL,
                                 most_iterations(w, header));
    Loop *loop = entered.loop;
    loop->may_write_out = header.count && (may_be_unrolled(w, header.node, header.count) ||
                                           may_peel_rounds(w, header.node));
    if (recurrence)
        summary_enter(w, recurrence, loop->counter.value);
    else if (loop->ends_early)
        guard_against_earlier_ends(w, loop);
    if (recurrence && loop->kernel && survey_effects(&w->survey, header.node)->returns)
        note_possible_return(w, loop);
    loop->entered = w->place.path;
    Term runs = start_iteration(w, header, loop->counter.value);
    loop->tested = header.count ? NULL : runs;
    walk_body(w, header, recurrence);
    leave_loop(w, &entered);
    doubt_saved_versions(w, loop);
    if (recurrence) {
        recurrence->may_stop = w->facts->preconditions.count > promises;
        list_assumed_arithmetic(w, arithmetic);
    }
    return loop;
}

// Returns the barriers of one iteration.
static Term walk_loop(Walk *w, LoopHeader header, bool in_order) {
    Recurrence *recurrence = in_order ? recurrence_open(w, header.node, header.count) : NULL;
    if (recurrence && w->state.rehearsed) {
        rehearse(w, header, recurrence);
        summary_leave(w, recurrence);
        return recurrence->loop->barriers;
    }
    if (recurrence)
        find_invariants(w, header, recurrence);
    Term barriers = walk_iterations(w, header, recurrence)->barriers;
    if (recurrence)
        summary_leave(w, recurrence);
    return barriers;
}

// The passes of a scan or a sort double a stride, which is a constant in each of them.
static bool is_few_passes(Walk *w, LoopHeader header) {
    const Effects *effects = survey_effects(&w->survey, header.node);
    return effects->launches && effects->doubles && !effects->breaks && !effects->continues &&
           !effects->returns && !w->place.kernel && !w->place.loop && !w->state.in_pass &&
           !w->facts->options->advise_loops && term_is_constant(header.count) &&
           header.count->constant <= MOST_PASSES;
}

static void walk_passes(Walk *w, LoopHeader header) {
    w->state.in_pass = true;
    for (Wide pass = 0; pass < header.count->constant; pass++) {
        Scope scope = scope_open(w);
        start_iteration(w, header, term_constant(w->terms, pass));
        walk_statement(w, header.node->loop.body);
        scope_close(w, &scope);
    }
    w->state.in_pass = false;
}

void walk_for(Walk *w, IrRef node) {
    Terms *terms = w->terms;
    IrThread thread = ir_loop_thread(node);
    doubt_loop_or_binding(w, node);
    if (thread <= IR_THREAD_Z || ir_cluster_axis(node) != IR_NO_THREAD) {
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
    bool may_be_empty = awaits_barriers(w->place.kernel) &&
                        !ranges_prove(w->facts->prover, facts_at(w->facts, &w->place),
                                      term_lt(terms, terms->zero, count));
    Term written = count;
    doubt_loop(w, node, &count);
    bool in_order = loop_is_serial(&(Loop){node}) && count == written && count->range.hi > 0;
    const Reread *rereads = note_rereads(w, note_rereads(w, NULL, node->loop.min), node->loop.step);
    LoopHeader header = {node, min, step, count, rereads};
    // The simplifier takes the extent to be positive in the body.
    if (ir_contains_kind(w->arena, node->loop.extent, IR_LOAD))
        note_tested(w,
                    ir_binary(w->arena, IR_OP_GT, node->loop.extent,
                              ir_int(w->arena, node->loop.extent->type, 0)),
                    node);
    if (in_order && is_few_passes(w, header)) {
        walk_passes(w, header);
        return;
    }
    Term barriers = walk_loop(w, header, in_order);
    if (may_be_empty)
        close_optional(w, optional, barriers);
}

void walk_while(Walk *w, IrRef node) {
    Optional optional = open_optional(w, node->repeat.condition, w->facts->accesses.count);
    close_optional(w, optional, walk_loop(w, (LoopHeader){node}, true));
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
