// A solver's model has values for a few elements. This fills the others by a formula, and asks
// whether any case of the contract fails on those tables, so their size does not matter.
#include "analyzer/check/contract/contract.h"
#include "analyzer/check/facts/symbols.h"
#include "analyzer/prove/enumerate.h"

// How the elements go on from one that the model fixes.
typedef enum {
    FILL_LEVEL,
    FILL_RISING,
    FILL_PERMUTED,
    FILL_EVEN, // straight to the next
    FILL_FALLING,
    FILL_COUNT
} Fill;

typedef struct {
    Wide address, value;
} Element;

typedef VEC(Element) Elements;

typedef struct {
    Elements fixed; // by address
    Wide start;
    Fill fill;
} Filled;

typedef struct {
    Contract *contract;
    Terms *terms;
    Model *model;
    Filled *tables;
} Filling;

static Filled *filled_for(const Filling *f, Term load) {
    const ContractTable *table = contract_table(f->contract, load);
    return table ? &f->tables[table - f->contract->tables.items] : NULL;
}

static void put(Arena *arena, Elements *elements, Element element) {
    VEC_EACH (old, *elements) {
        if (old->address == element.address) {
            *old = element;
            return;
        }
    }
    VEC_PUSH(arena, *elements, element);
    Element *at = elements->items + elements->count - 1;
    for (; at > elements->items && at[-1].address > element.address; at--)
        at[0] = at[-1];
    *at = element;
}

// Where a table that holds its own indices must differ to have the fixed values, each only once.
static Elements swapped(Arena *arena, const Filled *filled, Wide width) {
    Elements changed = {0};
    VEC_EACH (fixed, filled->fixed) {
        Element other = {filled->start + fixed->value * width,
                         wide_div(fixed->address - filled->start, width)};
        VEC_EACH (old, changed) {
            other.address = old->value == fixed->value ? old->address : other.address;
            other.value = old->address == fixed->address ? old->value : other.value;
        }
        put(arena, &changed, other);
        put(arena, &changed, *fixed);
    }
    VEC_EACH (fixed, filled->fixed)
        put(arena, &changed, *fixed);
    return changed;
}

static Term steps_from(Terms *terms, Wide start, Term address, Wide width) {
    return term_div(terms, term_plus(terms, address, -start), term_constant(terms, width));
}

static Term permuted_value(Terms *terms, const Filled *filled, Term address, Wide width) {
    Term value = steps_from(terms, filled->start, address, width);
    Elements changed = swapped(terms->arena, filled, width);
    VEC_EACH (element, changed)
        value = term_choice(terms, term_eq(terms, address, term_constant(terms, element->address)),
                            term_constant(terms, element->value), value);
    return value;
}

static Term sloping_value(Terms *terms, Elements fixed, Term address, Wide width, Fill fill) {
    Term value = terms->zero;
    VEC_EACH (element, fixed) {
        Wide rise = (fill == FILL_RISING) - (fill == FILL_FALLING), run = 1;
        if (fill == FILL_EVEN && element + 1 < fixed.items + fixed.count) {
            rise = element[1].value - element->value;
            run = wide_max((element[1].address - element->address) / width, 1);
        }
        Term change = term_scale(terms, steps_from(terms, element->address, address, width), rise);
        Term onward =
            term_plus(terms, term_div(terms, change, term_constant(terms, run)), element->value);
        Term reached = term_le(terms, term_constant(terms, element->address), address);
        value = element == fixed.items ? onward : term_choice(terms, reached, onward, value);
    }
    return value;
}

static Term value_at(const Filling *f, Term load, Term address) {
    static const double floats[FILL_COUNT] = {0, 0.5, 1, 2, -1};
    Terms *terms = f->terms;
    const Filled *filled = filled_for(f, load);
    Wide width = contract_table(f->contract, load)->width;
    IrType type = symbol_of(load).result;
    if (!is_integral(type))
        return filled->fixed.count
                   ? sloping_value(terms, filled->fixed, address, width, FILL_LEVEL)
                   : term_constant(terms,
                                   symbol_from_scalar(type, (IrScalar){.f = floats[filled->fill]}));
    Term value = filled->fill == FILL_PERMUTED
                     ? permuted_value(terms, filled, address, width)
                     : sloping_value(terms, filled->fixed, address, width, filled->fill);
    value = term_min(terms, value, term_constant(terms, load->range.hi));
    return term_max(terms, value, term_constant(terms, load->range.lo));
}

static Term in_tables(TermRewriter *rewriter, Term term) {
    const Filling *f = rewriter->context;
    if (filled_for(f, term))
        return value_at(f, term, term_rewrite(rewriter, term->args[0]));
    return term->kind == TERM_VAR ? term_constant(f->terms, model_value(f->model, term)) : NULL;
}

// When the axiom fails on the tables, in `values` for its variables.
static Term failure_of(Filling *f, const Axiom *axiom, Term *values) {
    TermRewriter rewriter = {f->terms, .replace = in_tables, .context = f};
    Term reached = f->terms->one;
    for (size_t i = 0; i < axiom->vars.count; i++) {
        Term var = axiom->vars.items[i], extent = term_rewrite(&rewriter, var->extent);
        values[i] = term_counter(f->terms, var->name, extent);
        reached = term_and(f->terms, reached, term_in(f->terms, values[i], var->range));
        map_put(f->terms->arena, &rewriter.memo, var, values[i]);
    }
    reached = term_and(f->terms, reached, term_rewrite(&rewriter, axiom->guard));
    return term_and(f->terms, reached, term_not(f->terms, term_rewrite(&rewriter, axiom->body)));
}

typedef struct {
    bool holds;
    Term broken; // optional: a case that fails
} Keeping;

static Keeping keeps(Filling *f, const Axiom *axiom) {
    Contract *contract = f->contract;
    Term *values = ARENA_ARRAY(f->terms->arena, Term, axiom->vars.count + 1);
    Solution failure = prover_solve(contract->checker, &(Query){failure_of(f, axiom, values)});
    contract->prover->hindered |= contract->checker->hindered;
    if (failure.kind != SOLUTION_FOUND)
        return (Keeping){failure.kind == SOLUTION_NONE};
    for (size_t i = 0; i < axiom->vars.count; i++)
        values[i] = term_constant(f->terms, model_value(failure.model, values[i]));
    AxiomCase broken = axiom_at(contract->prover, axiom, values);
    return (Keeping){.broken = term_implies(f->terms, broken.guard, broken.body)};
}

static bool compute_floats(Term application, const Wide *operands, Wide *result) {
    return symbol_evaluate(symbol_of(application), operands, application->count, result);
}

static bool keeps_floating(Filling *f, const Axiom *axiom) {
    Term failure = failure_of(f, axiom, ARENA_ARRAY(f->terms->arena, Term, axiom->vars.count + 1));
    const Values *truths = enumerate(
        f->contract->checker, (Enumeration){failure, f->terms->one, .interpret = compute_floats});
    return truths->complete && !truths->items[truths->count - 1];
}

static bool try_next_fill(Filling *f, const Axiom *axiom) {
    VEC_EACH (load, axiom->loads) {
        Filled *filled = filled_for(f, *load);
        if (filled->fill + 1 < FILL_COUNT) {
            filled->fill++;
            return true;
        }
    }
    return false;
}

static const Axiom *first_not_kept(Filling *f) {
    VEC_EACH (axiom, f->contract->stated) {
        if (!keeps(f, axiom).holds)
            return axiom;
    }
    VEC_EACH (axiom, f->contract->floating) {
        if (!keeps_floating(f, axiom))
            return axiom;
    }
    return NULL;
}

static bool some_fills_keep_all(Filling *f) {
    const Axiom *failing;
    while ((failing = first_not_kept(f))) {
        if (!try_next_fill(f, failing))
            return false;
    }
    return true;
}

static bool has_blank_table(const Filling *f, const Axiom *axiom) {
    VEC_EACH (load, axiom->loads) {
        if (!filled_for(f, *load)->fixed.count)
            return true;
    }
    return false;
}

// False if the formula reads a table as another type, which the contract would not see.
static bool fix_elements(Filling *f, Term formula) {
    TermSet set = {0};
    term_gather(f->terms->arena, &set, formula);
    for (size_t i = 0; i < f->contract->tables.count; i++) {
        Term first = f->contract->tables.items[i].first;
        f->tables[i].start = model_value(f->model, first->args[0]);
        VEC_EACH (at, set.list) {
            Term load = *at;
            if (load->kind != TERM_APPLY || load->own_origin != ORIGIN_INPUT ||
                symbol_of(load).detail != symbol_of(first).detail)
                continue;
            if (load->constant != first->constant)
                return false;
            put(f->terms->arena, &f->tables[i].fixed,
                (Element){model_value(f->model, load->args[0]), model_value(f->model, load)});
        }
    }
    return true;
}

static Wide look_up_element(Model *model, Term application) {
    const Filling *f = model->context;
    if (!filled_for(f, application))
        return wide_max(application->range.lo, wide_min(application->range.hi, 0));
    Term address = term_constant(f->terms, model_value(model, application->args[0]));
    return model_value(model, value_at(f, application, address));
}

Refinement contract_complete(Contract *contract, Term formula, Model *model) {
    Terms *terms = contract->prover->terms;
    Filling *f = ARENA_NEW(terms->arena, Filling);
    *f = (Filling){contract, terms, model,
                   ARENA_ARRAY(terms->arena, Filled, contract->tables.count + 1)};
    Refinement refinement = {.doubt = "no inputs were found that show it and keep the contract"};
    if (!fix_elements(f, formula))
        return refinement;
    bool is_blank = false;
    VEC_EACH (axiom, contract->stated) {
        Term broken = keeps(f, axiom).broken;
        if (broken)
            VEC_PUSH(terms->arena, refinement.broken, (Lemma){broken, axiom->used});
        is_blank |= broken && has_blank_table(f, axiom);
    }
    if (is_blank || !some_fills_keep_all(f))
        return refinement;
    model->computed = (Map){0};
    model->interpret = look_up_element;
    model->context = f;
    return (Refinement){0};
}
