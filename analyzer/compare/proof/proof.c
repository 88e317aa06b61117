// Matches the cells that either kernel stores to. All others keep their inputs in both.
#include "analyzer/compare/proof/proof.h"

#include "analyzer/compare/proof/dataflow.h"
#include "analyzer/compare/proof/match.h"

enum {
    FAILURES_PER_CELL =
        2500, // each failure leads to other tries, which multiply where kernels differ
    ALLOWANCE_PER_STORE = 2000,
    MATCH_STEPS = 20000,
    MATCH_STEPS_PER_STORE = 200,
    DEEPEST_MATCH = 600,
    MOST_PARTINGS = 8
};

// The cells of a parameter that a store may touch: `cell` for each value of `vars` under `guard`.
typedef struct {
    const FlowLine *store;
    const VarSet *vars;
    Term cell, guard;
} CellSet;

typedef VEC(CellSet) CellSets;

typedef struct {
    Arena *results;
    const KernelPair *kernels;
    Indices *ix;
    OutlinePair *pair;
    Dataflow *flows[SIDE_COUNT];
    Matcher matcher;
    EqualityProof proof;
    size_t parameter;
    const Plane *planes[SIDE_COUNT]; // of that parameter; one may be NULL
} Proving;

// ---- Partings

static void add_sizes(Proving *p, Parting *parting, Model *model) {
    VEC_EACH (scalar, p->pair->scalars)
        VEC_PUSH(p->results, parting->sizes,
                 (NamedValue){scalar->name, (int64_t)model_value(model, scalar->term)});
}

static void add_cell(Proving *p, Parting *parting, Model *model, Term position) {
    Term shape = p->pair->shapes[p->parameter];
    Wide rest = model_value(model, position);
    for (size_t i = 0; i < (shape ? shape->count : 1U); i++)
        VEC_PUSH(p->results, parting->cell, (int64_t)rest);
    for (size_t i = shape ? shape->count : 0; i-- > 0;) {
        Wide extent = model_value(model, shape->args[i]);
        parting->cell.items[i] = (int64_t)(i ? wide_mod(rest, extent) : rest);
        rest = wide_div(rest, extent);
    }
}

// The inputs that the solvers chose.
static void add_inputs(Proving *p, Parting *parting, Model *model, const Mismatch *mismatch) {
    TermSet parts = {0};
    term_gather(p->ix->arena, &parts, mismatch->where);
    VEC_EACH (part, parts.list) {
        if (val_is_element(*part))
            VEC_PUSH(p->results, parting->inputs,
                     (InputValue){
                         val_element_parameter(*part),
                         (size_t)(model_value(model, (*part)->args[0]) / val_element_bits(*part)),
                         {.i = (int64_t)model_value(model, *part)}});
    }
    VEC_EACH (binding, mismatch->model) {
        const struct ValNode *atom = binding->atom->key;
        if (atom->kind == VAL_INPUT)
            VEC_PUSH(
                p->results, parting->inputs,
                (InputValue){atom->number, (size_t)model_value(model, atom->term), binding->value});
    }
}

static bool is_listed(const Partings *partings, const Parting *parting) {
    VEC_EACH (other, *partings) {
        bool same = other->parameter == parting->parameter &&
                    other->inputs.count >= parting->inputs.count &&
                    other->cell.count == parting->cell.count &&
                    other->sizes.count == parting->sizes.count;
        for (size_t i = 0; same && i < other->cell.count; i++)
            same = other->cell.items[i] == parting->cell.items[i];
        for (size_t i = 0; same && i < other->sizes.count; i++)
            same = other->sizes.items[i].value == parting->sizes.items[i].value;
        if (same)
            return true;
    }
    return false;
}

// The smallest sizes, and then the first cell, at which the condition holds; or NULL.
static Model *smallest_case(Proving *p, Term condition, Term position) {
    Indices *ix = p->ix;
    Query query = {condition};
    VEC_EACH (scalar, p->pair->scalars) {
        if (scalar->term->kind == TERM_VAR && scalar->term->range.lo >= 0)
            VEC_PUSH(ix->arena, query.minimise, scalar->term);
    }

    if (!(position->origins & ORIGIN_SIZE) && position->range.lo >= 0)
        VEC_PUSH(ix->arena, query.minimise, position);
    ix->prover->spent = (Spending){0};
    Solution solution = prover_solve(ix->prover, &query);
    return solution.kind == SOLUTION_FOUND ? solution.model : NULL;
}

static Site site_of_store(IrRef statement) {
    return statement ? site_as_written((Site){statement, statement}) : (Site){0};
}

static void add_partings(Proving *p, Term known, Term position) {
    Matcher *m = &p->matcher;
    size_t first = p->proof.partings.count;
    for (size_t i = m->mismatches.count, tried = 0; i-- > 0 && tried++ < MOST_PARTINGS;) {
        const Mismatch *mismatch = &m->mismatches.items[i];
        Parting parting = {arena_strdup(p->results, mismatch->reason),
                           p->kernels->before.function->function.params.items[p->parameter],
                           .before = site_of_store(mismatch->statements[SIDE_BEFORE]),
                           .after = site_of_store(mismatch->statements[SIDE_AFTER])};
        Model *model = smallest_case(p, term_and(p->ix->terms, known, mismatch->where), position);
        if (model) {
            add_sizes(p, &parting, model);
            add_cell(p, &parting, model, position);
            add_inputs(p, &parting, model, mismatch);
        }
        if (!is_listed(&p->proof.partings, &parting) &&
            (model || (!i && p->proof.partings.count == first)))
            VEC_PUSH(p->results, p->proof.partings, parting);
    }
    m->mismatches.count = 0;
}

static Sameness give_up(Proving *p, const char *reason) {
    Parting parting = {arena_strdup(p->results, reason), .before = p->pair->refused[SIDE_BEFORE],
                       .after = p->pair->refused[SIDE_AFTER]};
    VEC_PUSH(p->results, p->proof.partings, parting);
    return SAME_UNPROVED;
}

// ---- Cells

static CellSets cells_stored(Proving *p, int side) {
    Indices *ix = p->ix;
    CellSets sets = {0};
    Map seen = {0};
    const Plane *plane = p->planes[side];
    for (size_t i = plane ? plane->stores.count : 0; i-- > 0;) {
        const FlowLine *store = plane->stores.items[i];
        const VarSet *vars = vars_of(ix, store->cell);
        Term guard = index_linked(ix, store->guard, vars);
        if (map_add(ix->arena, &seen, index_tuple(ix, (Term[]){store->cell, guard}, 2)))
            VEC_PUSH(
                ix->arena, sets,
                (CellSet){store, vars_union(ix, vars, vars_of(ix, guard)), store->cell, guard});
    }
    return sets;
}

// A cell as the other side names it.
static Term translated(Proving *p, Term cell, int from, Term known) {
    Term own = p->planes[from]->shape, other = p->planes[!from]->shape;
    return own == other ? cell : cell_at(p->ix, other, cell_position(p->ix, own, cell), known);
}

// No store leaves its buffer.
static Term in_bounds(Proving *p, Term cell, int side) {
    Terms *terms = p->ix->terms;
    Term shape = p->planes[side]->shape, inside = terms->one;
    for (size_t i = 0; shape && i < shape->count; i++)
        inside = term_and(terms, inside, term_below(terms, cell->args[i], shape->args[i]));
    return inside;
}

static Sameness match_cell(Proving *p, const CellSet *set, int side, Term known) {
    Matcher *m = &p->matcher;
    Val values[SIDE_COUNT];
    values[side] = flow_at_end(p->flows[side], (FlowQuery){p->planes[side], set->cell, known});
    if (p->planes[!side])
        values[!side] =
            flow_at_end(p->flows[!side], (FlowQuery){p->planes[!side],
                                                     translated(p, set->cell, side, known), known});
    else
        values[!side] = plane_on_entry(m->vals, p->planes[side], set->cell);
    m->statements[side] = set->store->statement;
    m->statements[!side] = NULL;
    m->failures = FAILURES_PER_CELL;
    Sameness sameness = match_values(m, values[SIDE_BEFORE], values[SIDE_AFTER], known);
    if (!sameness && !m->mismatches.count)
        match_fails(m, known, "their values are computed differently");
    if (!sameness)
        add_partings(p, known, cell_position(p->ix, p->planes[side]->shape, set->cell));
    return sameness;
}

// Where a cell is surely in one of the sets.
static Term among(Proving *p, CellSets sets, Term cell, Term known) {
    Indices *ix = p->ix;
    Term any = ix->terms->zero;
    VEC_EACH (set, sets) {
        const Inverse *inverse = inverse_new(ix, set->vars, set->cell, set->guard, ix->given);
        any = term_or(ix->terms, any,
                      index_reduce(ix, known, inverse_apply(ix, inverse, cell, NULL, known).hit));
    }
    return any;
}

static size_t intricacy(CellSets sets) {
    size_t total = 0;
    VEC_EACH (set, sets)
        total += 1 + set->vars->count;
    return total;
}

// The more intricate side leads: in its own counters its addresses are plain.
static Sameness match_parameter(Proving *p) {
    Indices *ix = p->ix;
    CellSets sets[SIDE_COUNT] = {cells_stored(p, SIDE_BEFORE), cells_stored(p, SIDE_AFTER)};
    int lead =
        intricacy(sets[SIDE_BEFORE]) > intricacy(sets[SIDE_AFTER]) ? SIDE_BEFORE : SIDE_AFTER;
    Sameness sameness = SAME_BIT_FOR_BIT;
    for (int side = lead, round = 0; round < SIDE_COUNT; side = !side, round++) {
        VEC_EACH (set, sets[side]) {
            Term known = term_and(ix->terms, ix->given, set->guard);
            known =
                term_and(ix->terms, known, index_reduce(ix, known, in_bounds(p, set->cell, side)));
            Term done = round ? among(p, sets[lead], translated(p, set->cell, side, known), known)
                              : ix->terms->zero;
            if (index_holds(ix, known, done))
                continue;
            known = term_and(ix->terms, known, term_not(ix->terms, done));
            sameness = sameness_of_both(sameness, match_cell(p, set, side, known));
            if (!sameness)
                return sameness;
        }
    }
    return sameness;
}

static Sameness match_parameters(Proving *p) {
    Sameness sameness = SAME_BIT_FOR_BIT;
    for (p->parameter = 0; p->parameter < p->kernels->before.function->function.params.count;
         p->parameter++) {
        const Plane *a = p->planes[SIDE_BEFORE] =
            p->pair->sides[SIDE_BEFORE].parameters[p->parameter];
        const Plane *b = p->planes[SIDE_AFTER] =
            p->pair->sides[SIDE_AFTER].parameters[p->parameter];
        if (a && b && (a->stores.count || b->stores.count) && !ir_type_equal(a->type, b->type))
            return give_up(p, "they see a parameter as different types");
        sameness = sameness_of_both(sameness, match_parameter(p));
    }
    return sameness;
}

// A term that grew too large is a free variable, which substitution would not change.
static bool has_lost_terms(const Terms *terms) {
    VEC_EACH (term, terms->all) {
        if ((*term)->own_origin == ORIGIN_OPAQUE)
            return true;
    }
    return false;
}

static Sameness prove(Proving *p, Vals *vals) {
    Indices *ix = p->ix;
    if (p->pair->refusal)
        return give_up(p, p->pair->refusal);
    if (ix->given != ix->terms->one && index_holds(ix, ix->given, ix->terms->zero))
        return give_up(p, "no sizes meet its assertions");
    size_t stores = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        p->flows[side] = dataflow_new(vals, &p->pair->sides[side], side);
        stores += p->pair->sides[side].root.end;
    }
    ix->allowance += ALLOWANCE_PER_STORE * stores;
    p->matcher =
        (Matcher){vals, ix, algebra_new(ix->arena),
                  .steps = MATCH_STEPS + MATCH_STEPS_PER_STORE * stores, .depth = DEEPEST_MATCH};
    Sameness sameness = match_parameters(p);
    if (sameness && has_lost_terms(ix->terms))
        return give_up(p, "its indices are too intricate");
    bool reorders = p->pair->sides[SIDE_BEFORE].reorders || p->pair->sides[SIDE_AFTER].reorders;
    return reorders ? sameness_of_both(sameness, SAME_OVER_REALS) : sameness;
}

static void add_assumptions(Proving *p, Strings assumptions) {
    VEC_EACH (assumption, assumptions)
        VEC_PUSH(p->results, p->proof.assumes, arena_strdup(p->results, *assumption));
}

EqualityProof prove_equal(Arena *arena, const KernelPair *pair) {
    Arena *scratch = arena_new(arena);
    Vals vals = {indices_new(scratch)};
    Proving p = {arena, pair, vals.ix, outline_pair(&vals, pair)};
    p.proof.sameness = prove(&p, &vals);
    p.proof.solver_operations = vals.ix->prover->operations;
    if (p.proof.sameness) {
        add_assumptions(&p, p.pair->assumes);
        add_assumptions(&p, alg_assumes(p.matcher.algebra));
        if (vals.trusts_sizes)
            VEC_PUSH(arena, p.proof.assumes, "arithmetic on sizes does not overflow");
    } else if (!p.proof.partings.count) {
        give_up(&p, "their values are computed differently");
    }
    if (p.matcher.algebra)
        p.proof.solver_operations += alg_solver_operations(p.matcher.algebra);
    arena_free(scratch);
    return p.proof;
}
