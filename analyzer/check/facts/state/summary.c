// Gives a loop's variables their values in the real walk. One without a closed form is a function
// of the iteration and of just those variables that bear on it, so threads that compute it alike
// agree on it.
#include "analyzer/check/facts/walk.h"

enum { MOST_PARAMETERS = 32 };

typedef struct {
    Arena *arena;
    TermSet reached;
    size_t followed;
} Dependence;

static void depend_on_trips(Dependence *dependence, const Recurrence *recurrence) {
    term_gather(dependence->arena, &dependence->reached, recurrence->goes_on);
    term_gather(dependence->arena, &dependence->reached, recurrence->leaves);
}

// False if the variable is no placeholder of this loop.
static bool follow(Dependence *dependence, const Recurrence *recurrence, Term var) {
    if (var == recurrence->trips && var->id >= recurrence->own_from) {
        depend_on_trips(dependence, recurrence);
        return true;
    }
    VEC_EACH (carried, recurrence->carried) {
        bool is_exit = var == carried->exit && var->id >= recurrence->own_from;
        if (var != carried->head && !is_exit)
            continue;
        term_gather(dependence->arena, &dependence->reached, carried->start);
        term_gather(dependence->arena, &dependence->reached, carried->next);
        if (is_exit) {
            term_gather(dependence->arena, &dependence->reached, carried->last);
            depend_on_trips(dependence, recurrence);
        }
        return true;
    }
    return var == recurrence->counter;
}

// An unknown value inside the loop may differ each time that the loop runs, so it adds another.
static TermVec parameters_of(Walk *w, const Recurrence *root, Dependence *dependence) {
    TermVec parameters = {0};
    bool unknown = false;
    for (size_t i = 0; i < dependence->reached.list.count; i++) {
        Term var = dependence->reached.list.items[i];
        if (var->kind != TERM_VAR || var->id < w->facts->body_from)
            continue;
        if (var->id < root->own_from) {
            VEC_PUSH(w->arena, parameters, var);
            continue;
        }
        bool placeholder = false;
        VEC_EACH (recurrence, root->nest)
            placeholder |= follow(dependence, *recurrence, var);
        unknown |= !placeholder;
    }
    if (unknown)
        VEC_PUSH(w->arena, parameters, term_opaque(w->terms, interval_of_type(IR_INT64)));
    return parameters;
}

// `iteration` is NULL for what stands after the loop.
static Term apply_function(Walk *w, StateFunction function, Term placeholder, Term iteration) {
    Dependence dependence = {w->arena};
    if (function.role == STATE_ALIVE)
        depend_on_trips(&dependence, function.recurrence);
    else
        term_gather(w->arena, &dependence.reached, placeholder);
    function.parameters = parameters_of(w, function.recurrence, &dependence);
    size_t count = function.parameters.count;
    if (count > MOST_PARAMETERS)
        return term_opaque(w->terms, placeholder->range);
    Term args[MOST_PARAMETERS + 1];
    for (size_t i = 0; i < count; i++)
        args[i] = function.parameters.items[i];
    args[count] = iteration;
    bool is_cell = function.role == STATE_HEAD || function.role == STATE_EXIT;
    const char *name =
        is_cell ? storage_name(function.recurrence->carried.items[function.cell].storage) : NULL;
    Symbol symbol = {SYMBOL_STATE, (uint32_t)w->facts->states.count};
    VEC_PUSH(w->arena, w->facts->states, arena_copy(w->arena, &function, sizeof function));
    return term_apply(w->terms, symbol_function(symbol), name, ORIGIN_OPAQUE, placeholder->range,
                      args, count + (iteration != NULL));
}

// Comparisons that are linear in the counter hold between any two rounds in which they hold.
static bool is_convex(Terms *terms, const Recurrence *recurrence, Term condition) {
    for (size_t i = 0; i < term_conjuncts(condition); i++) {
        Term test = term_conjunct(condition, i);
        if (test->newest < recurrence->own_from)
            continue;
        if (test->kind != TERM_NONNEGATIVE)
            return false;
        Term slope = term_coefficient(terms, test->args[0], recurrence->counter);
        Term rest = term_sub(terms, test->args[0], term_mul(terms, slope, recurrence->counter));
        if (slope->newest >= recurrence->own_from || rest->newest >= recurrence->own_from)
            return false;
    }
    return true;
}

// That no earlier round has ended the loop.
static Term is_reached(Walk *w, const Recurrence *recurrence, Term iteration) {
    Terms *terms = w->terms;
    Term goes_on = recurrence_closed(terms, recurrence, recurrence->goes_on);
    if (recurrence->leaves == terms->zero && recurrence->count)
        return terms->one;
    Term is_first = term_eq(terms, iteration, terms->zero);
    if (recurrence->leaves == terms->zero && is_convex(terms, recurrence, goes_on)) {
        Term first = term_substitute(terms, goes_on, recurrence->counter, terms->zero);
        Term previous =
            term_substitute(terms, goes_on, recurrence->counter, term_plus(terms, iteration, -1));
        return term_or(terms, is_first, term_and(terms, first, previous));
    }
    Term alive = term_truth(terms, apply_function(w, (StateFunction){recurrence, STATE_ALIVE},
                                                  term_opaque(terms, (Interval){0, 1}), iteration));
    return recurrence->count ? term_or(terms, is_first, alive) : alive;
}

// A closed form is the cell's value only as far as the type can hold it.
static void keep_in_type(Walk *w, Term value, IrType type) {
    Term fits = term_in(w->terms, value, interval_of_type(type));
    if (fits->origins & ORIGIN_OPAQUE)
        know(w, fits);
    else
        w->place.given = term_and(w->terms, w->place.given, fits);
}

void summary_enter(Walk *w, const Recurrence *recurrence, Term iteration) {
    Terms *terms = w->terms;
    TermRewriter real = {terms};
    map_put(w->arena, &real.memo, recurrence->counter, iteration);
    guard(w, is_reached(w, recurrence, iteration));
    for (size_t i = 0; i < recurrence->carried.count; i++) {
        const Carried *carried = &recurrence->carried.items[i];
        Term value = carried->closed ? term_rewrite(&real, carried->closed)
                                     : apply_function(w, (StateFunction){recurrence, STATE_HEAD, i},
                                                      carried->head, iteration);
        map_put(w->arena, &real.memo, carried->head, value);
        keep_in_type(w, value, carried->before.type);
        put_cell(w, carried->storage, carried->before, value);
    }
    know(w, term_rewrite(&real, recurrence_invariant(terms, recurrence)));
}

// Without the conjuncts that speak of what was unknown inside the loop.
static Term outside_part(Terms *terms, const Recurrence *recurrence, Map *real, Term condition) {
    Term kept = terms->one;
    for (size_t i = 0; i < term_conjuncts(condition); i++) {
        TermSet set = {0};
        term_gather(terms->arena, &set, term_conjunct(condition, i));
        bool outside = true;
        VEC_EACH (part, set.list)
            outside &= (*part)->kind != TERM_VAR || (*part)->id < recurrence->own_from ||
                       map_get(real, *part);
        kept = outside ? term_and(terms, kept, term_conjunct(condition, i)) : kept;
    }
    return kept;
}

void summary_leave(Walk *w, const Recurrence *recurrence) {
    Terms *terms = w->terms;
    TermRewriter real = {terms};
    bool rehearsing = w->state.rehearsed;
    if (!rehearsing && recurrence->trips->newest >= recurrence->own_from)
        map_put(
            w->arena, &real.memo, recurrence->trips,
            apply_function(w, (StateFunction){recurrence, STATE_TRIPS}, recurrence->trips, NULL));
    Term fits = terms->one;
    for (size_t i = 0; i < recurrence->carried.count; i++) {
        const Carried *carried = &recurrence->carried.items[i];
        Term exit = carried->exit;
        if (!rehearsing && exit->kind == TERM_VAR && exit != recurrence->trips &&
            exit->id >= recurrence->own_from)
            map_put(w->arena, &real.memo, exit,
                    apply_function(w, (StateFunction){recurrence, STATE_EXIT, i}, exit, NULL));
        exit = term_rewrite(&real, exit);
        fits = term_and(terms, fits, term_in(terms, exit, interval_of_type(carried->before.type)));
        update_cell(w, carried->storage, carried->before, exit);
    }
    if (rehearsing)
        return;
    Term outcome =
        outside_part(terms, recurrence, &real.memo, recurrence_outcome(terms, recurrence));
    VEC_PUSH(w->arena, w->state.outcomes,
             (Use){term_and(terms, fits, term_rewrite(&real, outcome)), here(w)});
}
