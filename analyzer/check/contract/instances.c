// The cases of the axioms that speak of the loads in a question. Every case of an axiom is true, so
// the matching of addresses only has to be a good guess.
#include "analyzer/check/contract/contract.h"
#include "analyzer/prove/guess.h"

// A case may mention new loads, which have cases in turn.
enum { ROUNDS = 3, MOST_LOADS = 24, MOST_MATCHES = 1000 };
enum { ROOMY_SIZE = 1 << 20 };

typedef struct {
    Contract *contract;
    Term facts;
    Model *model; // optional: of the facts
    Arena *scratch;
    TermSet seen;
    TermVec loads;
    Map cases;
    unsigned matches;
    Lemmas certain;     // the bodies whose guards follow from the facts
    Lemmas conditional; // the others, under their guards
} Instantiation;

static void want_loads(Instantiation *m, Term term) {
    size_t from = m->seen.list.count;
    term_gather(m->scratch, &m->seen, term);
    for (size_t i = from; i < m->seen.list.count && m->loads.count < MOST_LOADS; i++) {
        if (contract_table(m->contract, m->seen.list.items[i]))
            VEC_PUSH(m->scratch, m->loads, m->seen.list.items[i]);
    }
}

// Only a guard that reads a table is worth the cases of its own loads.
static bool follows(const Instantiation *m, Term guard) {
    if (m->model && !model_value(m->model, guard))
        return false;
    return ranges_prove(guard->origins & ORIGIN_INPUT ? m->contract->prover : m->contract->checker,
                        m->facts, guard);
}

// A tree that branches on the value of each variable in turn.
typedef struct {
    Map next;
    AxiomCase found;
} CaseTree;

static AxiomCase remembered_case(Contract *contract, const Axiom *axiom, const Term *values) {
    Arena *arena = contract->prover->terms->arena;
    CaseTree *tree = NULL;
    for (size_t i = 0; i <= axiom->vars.count; i++) {
        Map *branches = tree ? &tree->next : &contract->cases;
        const void *key = i ? (const void *)values[i - 1] : axiom;
        tree = map_get(branches, key);
        if (!tree) {
            tree = ARENA_NEW(arena, CaseTree);
            map_put(arena, branches, key, tree);
        }
    }
    if (!tree->found.body)
        tree->found = axiom_at(contract->prover, axiom, values);
    return tree->found;
}

static void add_case(Instantiation *m, const Axiom *axiom, const Term *values) {
    Terms *terms = m->contract->prover->terms;
    AxiomCase found = remembered_case(m->contract, axiom, values);
    Term whole = term_implies(terms, found.guard, found.body);
    if (whole == terms->one || !map_add(m->scratch, &m->cases, whole))
        return;
    if (!follows(m, found.guard)) {
        VEC_PUSH(terms->arena, m->conditional, (Lemma){whole, axiom->used});
        return;
    }
    VEC_PUSH(terms->arena, m->certain, (Lemma){found.body, axiom->used});
    want_loads(m, found.body);
}

// The address of a load of the axiom, with the values that its variables have so far.
static Term address_so_far(Terms *terms, const Axiom *axiom, const Term *values, Term load) {
    Term address = load->args[0];
    for (size_t i = 0; i < axiom->vars.count; i++) {
        if (values[i])
            address = term_substitute(terms, address, axiom->vars.items[i], values[i]);
    }
    return address;
}

// `values` with those that make the address the wanted one; NULL if there are none.
static const Term *solved(Instantiation *m, const Axiom *axiom, const Term *values, Term address,
                          Term wanted) {
    Prover *prover = m->contract->prover;
    Guess *guess = guess_new(prover, m->facts);
    guess_solve(guess, axiom->vars, address, wanted, 0);
    if (guess->valid == prover->terms->zero)
        return NULL;
    Term *more = ARENA_ARRAY(m->scratch, Term, axiom->vars.count);
    for (size_t i = 0; i < axiom->vars.count; i++)
        more[i] = values[i] ? values[i] : map_get(&guess->rewriter.memo, axiom->vars.items[i]);
    return more;
}

// The axiom's loads from `next` on may give values to the variables that have none.
static void match(Instantiation *m, const Axiom *axiom, const Term *values, size_t next) {
    Terms *terms = m->contract->prover->terms;
    size_t assigned = 0, wanted_count = m->loads.count;
    while (assigned < axiom->vars.count && values[assigned])
        assigned++;
    if (assigned == axiom->vars.count) {
        add_case(m, axiom, values);
        return;
    }
    for (size_t i = next; i < axiom->loads.count; i++) {
        Term load = axiom->loads.items[i], address = address_so_far(terms, axiom, values, load);
        bool is_open = term_mentions_any(terms, address, axiom->vars);
        for (size_t j = 0; is_open && j < wanted_count && m->matches < MOST_MATCHES; j++) {
            if (m->loads.items[j]->constant != load->constant)
                continue;
            m->matches++;
            const Term *more = solved(m, axiom, values, address, m->loads.items[j]->args[0]);
            if (more)
                match(m, axiom, more, i + 1);
        }
    }
}

static bool shares_a_table(const Instantiation *m, const Axiom *axiom) {
    VEC_EACH (load, axiom->loads) {
        VEC_EACH (wanted, m->loads) {
            if ((*load)->constant == (*wanted)->constant)
                return true;
        }
    }
    return false;
}

static void match_rules(Instantiation *m, bool quantified) {
    VEC_EACH (axiom, m->contract->rules) {
        if ((axiom->vars.count > 0) == quantified && shares_a_table(m, axiom))
            match(m, axiom, ARENA_ARRAY(m->scratch, Term, axiom->vars.count + 1), 0);
    }
}

static Instantiation matched(Contract *contract, Term facts, Model *model, Term about, Term also) {
    Instantiation m = {contract, facts, model, arena_new(contract->prover->terms->arena)};
    want_loads(&m, about);
    want_loads(&m, also);
    size_t before = 0;
    for (int round = 0; round < ROUNDS && m.loads.count > before; round++) {
        // The plain lines come first: they name the ends of a monotone table.
        match_rules(&m, false);
        before = m.loads.count;
        match_rules(&m, true);
    }
    arena_free(m.scratch);
    return m;
}

static Lemmas consequences(Theory *theory, Term facts, Term about, Term also) {
    return matched((Contract *)theory, facts, NULL, about, also).certain;
}

// Each conditional lemma multiplies a solver's cases, so it gets only those that it has broken.
static Refinement refine(Theory *theory, Term formula, Model *model, bool completely) {
    Contract *contract = (Contract *)theory;
    Arena *arena = contract->prover->terms->arena;
    Instantiation m = matched(contract, formula, model, formula, formula);
    Refinement refinement = {0};
    VEC_EACH (lemma, m.certain) {
        if (!model_value(model, lemma->fact))
            VEC_PUSH(arena, refinement.broken, *lemma);
    }
    VEC_EACH (lemma, m.conditional) {
        if (!model_value(model, lemma->fact))
            VEC_PUSH(arena, refinement.broken, *lemma);
    }
    return refinement.broken.count || !completely ? refinement
                                                  : contract_complete(contract, formula, model);
}

Contract *contract_new(Prover *prover) {
    Contract *contract = ARENA_NEW(prover->terms->arena, Contract);
    *contract = (Contract){{consequences, refine}, prover, .checker = prover_new(prover->terms)};
    return contract;
}

// Distinct elements of a fixed number may need sizes that a solver would reach only step by step.
static Term with_roomy_sizes(Contract *contract, Term given, TermVec sizes) {
    Terms *terms = contract->prover->terms;
    VEC_EACH (size, sizes) {
        if ((*size)->range.lo > 0 &&
            ranges_bounds(contract->checker, given, *size).hi >= ROOMY_SIZE)
            given = term_and(terms, given, term_le(terms, term_constant(terms, ROOMY_SIZE), *size));
    }
    return given;
}

SolutionKind contract_find_input(Contract *contract, Term given, TermVec sizes) {
    if (given == contract->kept)
        return SOLUTION_FOUND;
    Axioms floating = contract->floating;
    contract->floating = (Axioms){0};
    SolutionKind kind = prover_solve(contract->prover, &(Query){given}).kind;
    if (kind == SOLUTION_UNKNOWN &&
        prover_solve(contract->prover, &(Query){with_roomy_sizes(contract, given, sizes)}).kind ==
            SOLUTION_FOUND)
        kind = SOLUTION_FOUND;
    contract->floating = floating;
    contract->kept = kind == SOLUTION_FOUND ? given : NULL;
    return kind;
}
