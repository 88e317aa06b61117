#include "analyzer/compare/proof/dataflow.h"

enum {
    STEPS = 20000,
    STEPS_PER_STORE = 400,
    MOST_TRIES = 400000, // in unrolled code, every cell tries every store
    DEEPEST_SEARCH = 1200,
    MOST_OWNERS = 8,
    MOST_OPEN_FOLDS = 3, // of one loop
    MOST_STEPS_BACK = 6,
    MOST_UNROLLED = 40
};

// What is learnt of a loop for one plane.
typedef struct {
    unsigned steps_back; // that are open
    bool overwrites;     // its iterations have been seen not to build on each other
} LoopHabits;

// A store at one instance.
typedef struct {
    Dataflow *flow;
    const FlowLine *store;
    const Valuation *at;
    FlowQuery sought; // its cell, with what is known whether or not the store hits it
    Val old;          // what that held, once it is asked
    uint64_t pass;
} StoreInstance;

Dataflow *dataflow_new(Vals *vals, KernelOutline *outline, int side) {
    Dataflow *flow = ARENA_NEW(vals->ix->arena, Dataflow);
    *flow = (Dataflow){vals,
                       vals->ix,
                       outline,
                       side,
                       .steps = STEPS + STEPS_PER_STORE * outline->root.end,
                       .depth = DEEPEST_SEARCH};
    return flow;
}

static FlowQuery where(Dataflow *flow, FlowQuery sought, Term condition) {
    sought.known = term_and(flow->ix->terms, sought.known, condition);
    return sought;
}

static Val lost(Dataflow *flow, FlowQuery sought, const char *reason) {
    return val_unknown(flow->vals, sought.plane->type, reason);
}

static bool may_go_on(Dataflow *flow) {
    flow->steps -= flow->steps > 0;
    return flow->steps && flow->tries < MOST_TRIES && !index_is_exhausted(flow->ix);
}

// How many of the plane's stores come before that number.
static size_t stores_before(const Plane *plane, size_t number) {
    size_t low = 0, high = plane->stores.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (plane->stores.items[middle]->first < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const VarSet *flow_unknowns(Dataflow *flow, const FlowLine *store, const FlowLine *outermost) {
    const VarSet *unknowns = store->together;
    for (const FlowLine *line = store; line != outermost && line->parent; line = line->parent) {
        if (line->parent->counter)
            unknowns = vars_union(flow->ix, unknowns, vars_of(flow->ix, line->parent->counter));
    }
    return unknowns;
}

// The copies of an unrolled update have one address and one guard, and so one inverse.
static const Inverse *inverse_of(Dataflow *flow, const FlowLine *store, const FlowLine *outermost) {
    Indices *ix = flow->ix;
    const VarSet *unknowns = flow_unknowns(flow, store, outermost);
    Term key = index_tuple(
        ix, (Term[]){store->cell, store->guard, index_tuple(ix, unknowns->items, unknowns->count)},
        3);
    const Inverse *inverse = map_get(&flow->inverses, key);
    if (!inverse) {
        inverse = inverse_new(ix, unknowns, store->cell, store->guard, ix->given);
        map_put(ix->arena, &flow->inverses, key, inverse);
    }
    return inverse;
}

// ---- The value of a store

static Val evaluate(StoreInstance *e, Val value, Term known);

// NULL if what a hole stands for is no term.
static Term placed(StoreInstance *e, Term term, Term known) {
    Dataflow *flow = e->flow;
    const Valuation *at = e->at;
    const VarSet *vars = vars_of(flow->ix, term);
    for (size_t i = 0; term->origins & ORIGIN_UNSETTLED && i < vars->count; i++) {
        Val hole = map_get(&flow->vals->holes, vars->items[i]);
        Term filling = hole ? val_bits(flow->vals, evaluate(e, hole, known)) : NULL;
        if (hole && !filling)
            return NULL;
        at = hole ? valuation_with(flow->ix, at, vars->items[i], filling) : at;
    }
    return index_at(flow->ix, term, at, known);
}

// An index that is the store's own but for a constant follows from the cell, without the digits
// into which the inverse took that apart.
static Term placed_address(StoreInstance *e, Term address, Term known) {
    Indices *ix = e->flow->ix;
    Term own = e->store->cell;
    if (index_is_tuple(address)) {
        Term indices[TERM_MAX_ARGS];
        for (size_t i = 0; i < address->count; i++) {
            indices[i] = placed_address(e, address->args[i], known);
            if (!indices[i])
                return NULL;
        }
        return index_tuple(ix, indices, address->count);
    }
    for (size_t i = 0; address->kind == TERM_SUM && address->count > 1 && i < own->count; i++) {
        if (address->count != own->args[i]->count)
            continue;
        Term gap = term_sub(ix->terms, address, own->args[i]);
        if (term_is_constant(gap))
            return term_add(ix->terms, e->sought.cell->args[i], gap);
    }
    return placed(e, address, known);
}

static Val read_cell(StoreInstance *e, FlowQuery sought) {
    return flow_before(e->flow, sought, e->store->parent, e->store->first, e->at);
}

static Val old_value(StoreInstance *e) {
    return e->old ? e->old : (e->old = read_cell(e, e->sought));
}

static Val evaluate_access(StoreInstance *e, Val access, Term known) {
    Dataflow *flow = e->flow;
    const Plane *plane =
        access->kind == VAL_LOAD ? flow->outline->planes.items[access->number] : NULL;
    if (plane == e->store->plane && access->term == e->store->cell)
        return old_value(e);
    Term cell = placed_address(e, access->term, known);
    if (!cell)
        return val_unknown(flow->vals, access->type,
                           "an address depends on a value that is not modelled");
    return plane ? read_cell(e, (FlowQuery){plane, cell, known})
                 : val_rebuild(flow->vals, access, cell, access->args);
}

static Val evaluate_cases(StoreInstance *e, Term condition, const Val *arms, Term known) {
    Terms *terms = e->flow->ix->terms;
    condition = index_reduce(e->flow->ix, known, term_truth(terms, condition));
    if (term_is_constant(condition))
        return evaluate(e, arms[!condition->constant], known);
    Val then = evaluate(e, arms[0], term_and(terms, known, condition));
    Val otherwise = evaluate(e, arms[1], term_and(terms, known, term_not(terms, condition)));
    return val_case(e->flow->vals, condition, then, otherwise);
}

static Val evaluate_select(StoreInstance *e, Val select, Term known) {
    Vals *vals = e->flow->vals;
    Term stated = val_term(vals, select->args[0], USE_AS_GUARD);
    if (stated)
        return evaluate_cases(e, placed(e, stated, known), select->args + 1, known);
    Val condition = evaluate(e, select->args[0], known);
    Term found = val_term(vals, condition, USE_AS_VALUE);
    if (found)
        return evaluate_cases(e, found, select->args + 1, known);
    Val then = evaluate(e, select->args[1], known);
    return val_select(vals, condition, then, evaluate(e, select->args[2], known));
}

static Val evaluate_afresh(StoreInstance *e, Val value, Term known) {
    Vals *vals = e->flow->vals;
    Val folded = val_folded(vals, value);
    switch (folded->kind) {
    case VAL_INDEX: return val_index(vals, value->type, placed(e, folded->term, known));
    case VAL_INPUT:
    case VAL_LOAD: return evaluate_access(e, value, known);
    case VAL_CASE: return evaluate_cases(e, placed(e, value->term, known), value->args, known);
    case VAL_SELECT: return evaluate_select(e, value, known);
    default: break;
    }
    Val args[3] = {value, value, value};
    for (size_t i = 0; i < value->count; i++)
        args[i] = evaluate(e, value->args[i], known);
    return val_folded(vals, val_rebuild(vals, value, NULL, args));
}

static Val evaluate(StoreInstance *e, Val value, Term known) {
    if (value->kind == VAL_FLOAT || value->kind == VAL_UNKNOWN)
        return value;
    if (value->pass == e->pass && value->known == known)
        return value->result;
    if (value->kind == VAL_SELECT && !may_go_on(e->flow))
        return val_unknown(e->flow->vals, value->type, "its dataflow is too long to follow");

    Val result = evaluate_afresh(e, value, known);
    value->pass = e->pass;
    value->known = known;
    return value->result = result;
}

// The cell that an operand surely loads, or NULL.
static Term sure_cell(StoreInstance *e, Val operand, Term known) {
    while (operand->kind == VAL_CASE) {
        Term condition = index_decide(e->flow->ix, known, placed(e, operand->term, known));
        if (!term_is_constant(condition))
            return NULL;
        operand = operand->args[!condition->constant];
    }
    return operand->kind == VAL_LOAD ? placed(e, operand->term, known) : NULL;
}

// One index that is `own` for one value of the counter and `other` for the other; or NULL.
static Term either_index(StoreInstance *e, Term own, Term other, Term counter) {
    Indices *ix = e->flow->ix;
    Term gap = term_sub(ix->terms, other, own), plain = index_canonical(ix, gap);
    if (term_is_constant(plain))
        return term_combine(ix->terms, own, 1, counter, plain->constant);
    // A butterfly flips one bit.
    Term bit = term_part(gap, 0);
    Wide step = term_offset(gap);
    if (term_parts(gap) != 1 || bit->range.lo || bit->range.hi != 1 ||
        term_factor(gap, 0) != -2 * step)
        return NULL;
    e->flow->outline->reorders |=
        e->store->value->op == IR_OP_MIN || e->store->value->op == IR_OP_MAX;
    return term_combine(ix->terms, own, 1, term_sub(ix->terms, counter, bit), step);
}

// A step of a tree of threads, as a loop of two. Otherwise the value would double at each step.
static Val evaluate_halving(StoreInstance *e, Term known) {
    Indices *ix = e->flow->ix;
    Vals *vals = e->flow->vals;
    Val value = e->store->value;
    Term own = sure_cell(e, value->args[0], known), other = sure_cell(e, value->args[1], known);
    if (!own || !other || !index_is_tuple(own) || !index_is_tuple(other))
        return NULL;
    Term two = term_constant(ix->terms, 2), counter = index_counter(ix, "half", two);
    Term indices[TERM_MAX_ARGS];
    size_t differing = 0;
    for (size_t i = 0; i < own->count; i++) {
        indices[i] = either_index(e, own->args[i], other->args[i], counter);
        if (!indices[i])
            return NULL;
        differing += indices[i] != own->args[i];
    }
    if (differing != 1)
        return NULL;
    Val half =
        read_cell(e, (FlowQuery){e->store->plane, index_tuple(ix, indices, own->count), known});
    Val carry = val_carry(vals, value->type);
    return val_loop(vals, counter, two, VAL(vals, VAL_NOTHING, value->op, value->type),
                    val_binary(vals, value->op, carry, half), carry);
}

static Val predicated(StoreInstance *e, Val value, Term known) {
    Vals *vals = e->flow->vals;
    Val predicate = evaluate(e, e->store->predicate, known);
    Term condition = val_term(vals, predicate, USE_AS_VALUE);
    if (condition)
        predicate =
            val_index(vals, IR_BOOL_TYPE,
                      index_decide(e->flow->ix, known, term_truth(vals->ix->terms, condition)));
    return val_is_number(predicate, 1) ? value : val_select(vals, predicate, value, old_value(e));
}

// The first statement to store a value is the one that computes it.
static Val stored_by(const Dataflow *flow, Val value, IrRef statement) {
    if (!value->stored_by[flow->side])
        value->stored_by[flow->side] = statement;
    return value;
}

// An update shares its old value with the case in which it misses, so a chain of them stays short.
static Val after_hit(StoreInstance *e, const Inverse *inverse, Term hit, Term may) {
    Dataflow *flow = e->flow;
    Terms *terms = flow->ix->terms;
    Term known = term_and(terms, e->sought.known, hit);
    Val value = e->store->halves ? evaluate_halving(e, known) : NULL;
    value = value ? value : evaluate(e, e->store->value, known);
    if (e->store->predicate)
        value = predicated(e, value, known);
    if (!vars_include(inverse->owned, e->store->rivals))
        value = lost(flow, e->sought, "several lanes or threads may store to one cell");
    stored_by(flow, value, e->store->statement);
    if (hit == terms->one)
        return value;
    Val missed = e->old ? e->old : read_cell(e, where(flow, e->sought, term_not(terms, hit)));
    if (!inverse->is_complete)
        missed =
            val_case(flow->vals, may,
                     lost(flow, e->sought, "the thread that stores to it was not found"), missed);
    return stored_by(flow, val_case(flow->vals, hit, value, missed), e->store->statement);
}

static Term instance_of(Dataflow *flow, const FlowLine *store, const Valuation *at) {
    const VarSet *vars = flow_unknowns(flow, store, NULL);
    TermVec values = {0};
    for (size_t i = 0; i < vars->count; i++)
        VEC_PUSH(flow->ix->arena, values, valuation_of(at, vars->items[i]));
    return index_tuple(flow->ix, values.items, values.count);
}

// NULL if it surely misses the cell.
static Val after_store(Dataflow *flow, FlowQuery sought, const FlowLine *store,
                       const Valuation *at) {
    Indices *ix = flow->ix;
    Terms *terms = ix->terms;
    const Inverse *inverse = inverse_of(flow, store, store);
    flow->tries++;
    Preimage found = inverse_apply(ix, inverse, sought.cell, at, sought.known);
    Term hit = index_decide(ix, sought.known, found.hit);
    Term may = inverse->is_complete ? hit : index_decide(ix, sought.known, found.may);
    if (may == terms->zero)
        return NULL;
    // It forgets what the reader knows of other variables, so that many readers share the result.
    Term instance =
        index_tuple(ix, (Term[]){instance_of(flow, store, found.at), sought.cell, hit, may}, 4);
    Term known = index_slice(ix, sought.known, vars_of(ix, instance));
    if (hit != terms->zero)
        known = term_and(terms, known, term_without(terms, found.hit, hit));
    Term key =
        index_tuple(ix, (Term[]){term_constant(terms, (Wide)store->first), instance, known}, 3);
    Val value = map_get(&flow->stored, key);
    if (!value) {
        StoreInstance e = {flow,
                           store,
                           found.at,
                           {sought.plane, sought.cell, known},
                           .pass = ++flow->vals->passes};
        value = after_hit(&e, inverse, hit, may);
        map_put(ix->arena, &flow->stored, key, value);
    }
    return value;
}

// ---- Loops

// The iterations of a loop from the first to below `limit`, for one cell.
typedef struct {
    Dataflow *flow;
    const FlowLine *loop;
    const Valuation *at;
    Term limit;
} Iterations;

static Val before_loop(const Iterations *run, FlowQuery sought) {
    return flow_before(run->flow, sought, run->loop->parent, run->loop->first, run->at);
}

static Val after_iteration(const Iterations *run, FlowQuery sought, Term counter) {
    return flow_before(run->flow, sought, run->loop, run->loop->end,
                       valuation_with(run->flow->ix, run->at, run->loop->counter, counter));
}

static bool is_this_fold(const Iterations *run, const OpenFold *fold, FlowQuery sought) {
    Indices *ix = run->flow->ix;
    if (fold->loop != run->loop || fold->counter != run->limit || fold->plane != sought.plane)
        return false;
    for (const FlowLine *outer = run->loop->parent; outer->counter; outer = outer->parent) {
        if (valuation_of(fold->at, outer->counter) != valuation_of(run->at, outer->counter))
            return false;
    }
    for (size_t i = 0; i < sought.cell->count; i++) {
        if (!index_equal(ix, sought.known, sought.cell->args[i], fold->cell->args[i]))
            return false;
    }
    return true;
}

// Whether the step only ever keeps the old value or drops it.
static bool only_overwrites(Val step, Val carry) {
    if (step->kind != VAL_CASE || !val_mentions(step, carry))
        return step == carry || !val_mentions(step, carry);
    return only_overwrites(step->args[0], carry) && only_overwrites(step->args[1], carry);
}

// Finds the nodes that have the carry as an argument. False if there are several.
static bool find_sole_user(Val value, Val carry, uint64_t pass, Val *user) {
    if (!val_mentions(value, carry) || value->pass == pass)
        return true;
    value->pass = pass;
    for (size_t i = 0; i < value->count; i++) {
        if (value->args[i] == carry && *user && *user != value)
            return false;
        *user = value->args[i] == carry ? value : *user;
        if (!find_sole_user(value->args[i], carry, pass, user))
            return false;
    }
    return true;
}

// A case in a step that drops the carry, and where the step gets to it.
typedef struct {
    Val node; // NULL if there is none
    size_t arm;
    Term taken;
} Reset;

static Reset find_reset(Vals *vals, Val step, Val carry) {
    Terms *terms = vals->ix->terms;
    Term reached = terms->one;
    for (; step->kind == VAL_CASE && step->args[1] == carry && val_mentions(step->args[0], carry);
         step = step->args[0])
        reached = term_and(terms, reached, step->term);
    Val node = step->kind == VAL_CASE &&
                       val_mentions(step->args[0], carry) != val_mentions(step->args[1], carry)
                   ? step
                   : NULL;
    if (!node &&
        (!find_sole_user(step, carry, ++vals->passes, &node) || !node || node->kind != VAL_CASE))
        return (Reset){0};
    size_t arm = val_mentions(node->args[0], carry);
    if (val_mentions(node->args[arm], carry) || !vars_include(step->vars, node->vars))
        return (Reset){0};
    return (Reset){node, arm,
                   term_and(terms, reached, arm ? term_not(terms, node->term) : node->term)};
}

// A block's init stands inside its loops. Here it moves before them.
static Val closed_fold(const Iterations *run, FlowQuery sought, Term counter, Val step, Val carry) {
    Indices *ix = run->flow->ix;
    Vals *vals = run->flow->vals;
    Terms *terms = ix->terms;
    Term inside = term_and(terms, sought.known, term_lt(terms, counter, run->limit));
    Reset reset = find_reset(vals, step, carry);
    if (!reset.node || !index_holds(ix, term_and(terms, inside, reset.taken),
                                    term_eq(terms, counter, terms->zero)))
        return val_loop(vals, counter, run->limit, before_loop(run, sought), step, carry);
    const Valuation *first = valuation_with(ix, NULL, counter, terms->zero);
    Term resets = term_and(terms, index_at(ix, reset.taken, first, sought.known),
                           term_lt(terms, terms->zero, run->limit));
    resets = index_decide(ix, sought.known, resets);
    Val arms[2] = {reset.node->args[0], reset.node->args[1]};
    Val start = val_replace(vals, arms[reset.arm], (Replacement){first},
                            term_and(terms, sought.known, resets));
    if (resets != terms->one)
        start = val_case(vals, resets, start,
                         before_loop(run, where(run->flow, sought, term_not(terms, resets))));
    arms[reset.arm] = carry;
    Replacement kept = {NULL, reset.node, val_case(vals, reset.node->term, arms[0], arms[1])};
    return val_loop(vals, counter, run->limit, start, val_replace(vals, step, kept, inside), carry);
}

static Val step_back(const Iterations *run, FlowQuery sought, LoopHabits *habits) {
    Dataflow *flow = run->flow;
    Terms *terms = flow->ix->terms;
    Term runs = index_decide(flow->ix, sought.known, term_lt(terms, terms->zero, run->limit));
    if (runs == terms->zero)
        return before_loop(run, sought);
    if (habits->steps_back >= (term_is_constant(run->limit) && run->limit->constant < MOST_UNROLLED
                                   ? MOST_UNROLLED
                                   : MOST_STEPS_BACK))
        return lost(flow, sought, "the iteration that last stores to it was not found");
    habits->steps_back++;
    Val last = after_iteration(run, where(flow, sought, runs), term_plus(terms, run->limit, -1));
    habits->steps_back--;
    if (runs == terms->one)
        return last;
    return val_case(flow->vals, runs, last,
                    before_loop(run, where(flow, sought, term_not(terms, runs))));
}

// The last value below the limit that the upper bounds in a condition leave the counter. NULL
// unless the condition only bounds it.
static Term last_within(Indices *ix, Term condition, Term counter, Term limit) {
    Terms *terms = ix->terms;
    Term last = term_plus(terms, limit, -1);
    for (size_t i = 0; i < term_conjuncts(condition); i++) {
        Term bound = term_conjunct(condition, i);
        if (!vars_have(vars_of(ix, bound), counter))
            continue;
        if (bound->kind == TERM_NONNEGATIVE &&
            index_count_digits(ix, bound->args[0], vars_of(ix, counter)))
            bound = index_canonical(ix, bound);
        Wide factor = bound->kind == TERM_NONNEGATIVE ? term_factor_of(bound->args[0], counter) : 0;
        Term rest = factor ? term_combine(terms, bound->args[0], 1, counter, -factor) : counter;
        if (vars_have(vars_of(ix, rest), counter))
            return NULL;
        if (factor < 0)
            last = term_min(terms, last, term_div(terms, rest, term_constant(terms, -factor)));
    }
    return last;
}

// Tiles that overlap store to a cell in a run of iterations, which need not reach the limit. NULL
// unless the step has that form.
static Val after_window(const Iterations *run, FlowQuery sought, Term counter, Val step,
                        Val carry) {
    Dataflow *flow = run->flow;
    Indices *ix = flow->ix;
    Terms *terms = ix->terms;
    Term stores = terms->one;
    for (; step->kind == VAL_CASE && step->args[1] == carry; step = step->args[0])
        stores = term_and(terms, stores, step->term);
    Term last = val_mentions(step, carry) || step->unknown
                    ? NULL
                    : last_within(ix, stores, counter, run->limit);
    if (!last)
        return NULL;
    last = index_at(ix, last, NULL, sought.known);
    const Valuation *at = valuation_with(ix, NULL, counter, last);
    Term hit = index_decide(
        ix, sought.known,
        term_and(terms, term_le(terms, terms->zero, last), index_at(ix, stores, at, sought.known)));
    Val stored =
        val_replace(flow->vals, step, (Replacement){at}, term_and(terms, sought.known, hit));
    return hit == terms->one
               ? stored
               : val_case(flow->vals, hit, stored,
                          before_loop(run, where(flow, sought, term_not(terms, hit))));
}

static LoopHabits *habits_of(Dataflow *flow, const FlowLine *loop, const Plane *plane) {
    Indices *ix = flow->ix;
    Term key = index_tuple(ix,
                           (Term[]){loop->counter, term_constant(ix->terms, (Wide)loop->first),
                                    term_constant(ix->terms, (Wide)plane->number)},
                           3);
    LoopHabits *habits = map_get(&flow->loops, key);
    if (!habits) {
        habits = ARENA_NEW(ix->arena, LoopHabits);
        map_put(ix->arena, &flow->loops, key, habits);
    }
    return habits;
}

// Many iterations may store to the cell. Either each builds on the one before, or the last counts.
static Val after_many(const Iterations *run, FlowQuery sought) {
    Dataflow *flow = run->flow;
    Indices *ix = flow->ix;
    LoopHabits *habits = habits_of(flow, run->loop, sought.plane);
    if (run->limit->range.hi <= 1 || habits->overwrites)
        return step_back(run, sought, habits);
    size_t open = 0;
    for (const OpenFold *fold = flow->folds; fold; fold = fold->outer)
        open += fold->loop == run->loop;
    if (open >= MOST_OPEN_FOLDS)
        return lost(flow, sought,
                    "several cells depend on each other from one iteration to the next");
    Term counter = index_counter(ix, run->loop->counter->name, run->limit);
    OpenFold fold = {flow->folds,
                     run->loop,
                     sought.plane,
                     sought.cell,
                     counter,
                     run->at,
                     val_carry(flow->vals, sought.plane->type)};
    flow->folds = &fold;
    Val step =
        after_iteration(run, where(flow, sought, term_lt(ix->terms, counter, run->limit)), counter);
    flow->folds = fold.outer;
    Val last = after_window(run, sought, counter, step, fold.carry);
    if (last)
        return last;
    bool is_short = term_is_constant(run->limit) && run->limit->constant <= MOST_UNROLLED;
    if (step != fold.carry &&
        (only_overwrites(step, fold.carry) || (step->unknown && is_short && !open))) {
        habits->overwrites = true;
        last = step_back(run, sought, habits);
        habits->overwrites = !last->unknown;
        if (!last->unknown || !val_mentions(step, fold.carry))
            return last;
    }
    return stored_by(flow, closed_fold(run, sought, counter, step, fold.carry),
                     step->stored_by[flow->side]);
}

// The one iteration in which some stores may hit the cell.
typedef struct {
    Term counter, may;
} Owner;

static Val after_owners(const Iterations *run, FlowQuery sought, const Owner *owners, size_t count,
                        size_t next) {
    Indices *ix = run->flow->ix;
    Terms *terms = ix->terms;
    if (next == count)
        return before_loop(run, sought);
    Term is_last = owners[next].may;
    for (size_t i = next + 1; i < count; i++)
        is_last = term_and(terms, is_last,
                           term_implies(terms, owners[i].may,
                                        term_le(terms, owners[i].counter, owners[next].counter)));
    is_last = index_decide(ix, sought.known, is_last);
    Val own = is_last == terms->zero
                  ? NULL
                  : after_iteration(run, where(run->flow, sought, is_last), owners[next].counter);
    if (is_last == terms->one)
        return own;
    Val other = after_owners(run, where(run->flow, sought, term_not(terms, is_last)), owners, count,
                             next + 1);
    return own ? val_case(run->flow->vals, is_last, own, other) : other;
}

// False if there is no room.
static bool add_owner(Indices *ix, Owner *owners, size_t *count, Owner owner) {
    for (size_t i = 0; i < *count; i++) {
        if (index_canonical(ix, owners[i].counter) == index_canonical(ix, owner.counter)) {
            owners[i].may = term_or(ix->terms, owners[i].may, owner.may);
            return true;
        }
    }
    if (*count == MOST_OWNERS)
        return false;
    owners[(*count)++] = owner;
    return true;
}

static Val after_iterations(const Iterations *run, FlowQuery sought) {
    Dataflow *flow = run->flow;
    Indices *ix = flow->ix;
    Terms *terms = ix->terms;
    const FlowLine *loop = run->loop;
    if (run->limit->range.hi <= 0)
        return before_loop(run, sought);
    if (!may_go_on(flow))
        return lost(flow, sought, "its dataflow is too long to follow");
    for (const OpenFold *fold = flow->folds; fold; fold = fold->outer) {
        if (is_this_fold(run, fold, sought))
            return fold->carry;
    }
    Owner owners[MOST_OWNERS];
    size_t count = 0, end = stores_before(sought.plane, loop->end);
    Term open = NULL;
    Map seen = {0};
    bool has_many = false;
    for (size_t i = stores_before(sought.plane, loop->first); i < end && !open; i++) {
        const Inverse *inverse = inverse_of(flow, sought.plane->stores.items[i], loop);
        if (!map_add(ix->arena, &seen, inverse))
            continue;
        flow->tries++;
        Preimage found = inverse_apply(ix, inverse, sought.cell, run->at, sought.known);
        Owner owner = {valuation_of(found.at, loop->counter), found.may};
        bool owns = vars_have(inverse->owned, loop->counter);
        if (owns)
            owner.may = term_and(terms, owner.may, term_lt(terms, owner.counter, run->limit));
        owner.may = (owns ? index_reduce : index_decide)(ix, sought.known, owner.may);
        open = owns || term_is_constant(owner.may) ? NULL : owner.may;
        if (owner.may != terms->zero)
            has_many |= !owns || !add_owner(ix, owners, &count, owner);
    }
    if (!has_many)
        return after_owners(run, sought, owners, count, 0);
    if (!open)
        return after_many(run, sought);
    // Which stores it meets is the same in each iteration, so that is settled first.
    Val met = after_iterations(run, where(flow, sought, open));
    Val missed = after_iterations(run, where(flow, sought, term_not(terms, open)));
    return stored_by(flow, val_case(flow->vals, open, met, missed), met->stored_by[flow->side]);
}

static Val search_back(Dataflow *flow, FlowQuery sought, const FlowLine *loop, size_t store,
                       const Valuation *at) {
    const Plane *plane = sought.plane;
    for (size_t i = stores_before(plane, store);
         i-- > 0 && plane->stores.items[i]->first >= loop->first;) {
        const FlowLine *line = plane->stores.items[i];
        while (line->parent != loop)
            line = line->parent;
        if (line->counter)
            return after_iterations(
                &(Iterations){flow, line, at, index_at(flow->ix, line->extent, at, sought.known)},
                sought);
        Val value = after_store(flow, sought, line, at);
        if (value)
            return value;
    }
    if (loop != plane->home && loop->counter)
        return after_iterations(&(Iterations){flow, loop, at, valuation_of(at, loop->counter)},
                                sought);
    return plane->parameter == SIZE_MAX
               ? lost(flow, sought, "the store that a read sees was not found")
               : plane_on_entry(flow->vals, plane, sought.cell);
}

Val flow_before(Dataflow *flow, FlowQuery sought, const FlowLine *loop, size_t store,
                const Valuation *at) {
    if (!may_go_on(flow) || !flow->depth || sought.cell->origins & ORIGIN_OPAQUE)
        return lost(flow, sought, "its dataflow is too long to follow");
    flow->depth--;
    Val value = search_back(flow, sought, loop, store, at);
    flow->depth++;
    return value;
}

Val flow_at_end(Dataflow *flow, FlowQuery sought) {
    return flow_before(flow, sought, &flow->outline->root, flow->outline->root.end, NULL);
}
