// The axioms of a contract, and what follows from them by induction.
#include "analyzer/check/contract/contract.h"
#include "analyzer/prove/guess.h"

const ContractTable *contract_table(const Contract *contract, Term term) {
    if (term->kind != TERM_APPLY || term->own_origin != ORIGIN_INPUT)
        return NULL;
    VEC_EACH (table, contract->tables) {
        if (table->first->constant == term->constant)
            return table;
    }
    return NULL;
}

void contract_add_table(Contract *contract, ContractTable table) {
    if (!contract_table(contract, table.first))
        VEC_PUSH(contract->prover->terms->arena, contract->tables, table);
}

AxiomCase axiom_at(Prover *prover, const Axiom *axiom, const Term *values) {
    Guess *guess = guess_new(prover, prover->terms->one);
    for (size_t i = 0; i < axiom->vars.count; i++)
        guess_assign(guess, axiom->vars.items[i], values[i]);
    Term guard = term_rewrite(&guess->rewriter, axiom->guard);
    return (AxiomCase){term_and(prover->terms, guess->valid, guard),
                       term_rewrite(&guess->rewriter, axiom->body)};
}

static void add_axiom(Contract *contract, Axioms *axioms, Axiom axiom) {
    Terms *terms = contract->prover->terms;
    TermSet set = {0};
    term_gather(terms->arena, &set, axiom.guard);
    term_gather(terms->arena, &set, axiom.body);
    axiom.loads = (TermVec){0};
    VEC_EACH (term, set.list) {
        if (contract_table(contract, *term))
            VEC_PUSH(terms->arena, axiom.loads, *term);
    }
    if (axiom.body != terms->one)
        VEC_PUSH(terms->arena, *axioms, axiom);
}

// The f for which the term is f(k + 1) - f(k), if that is a multiple of a load plus a multiple of
// k; else NULL.
static Term antidifference(Terms *terms, Term step, Term k) {
    for (size_t i = 0; i < term_parts(step); i++) {
        Term load = term_part(step, i);
        if (load->kind != TERM_APPLY || !term_mentions(terms, load, k))
            continue;
        Term f = term_scale(terms, load, -term_factor(step, i));
        Term next = term_substitute(terms, f, k, term_plus(terms, k, 1));
        Term slope = term_sub(terms, step, term_sub(terms, next, f));
        if (!term_mentions(terms, slope, k))
            return term_add(terms, f, term_mul(terms, slope, k));
    }
    return NULL;
}

// If f(k) <= f(k + 1) for each k below n, then f(x) <= f(y) for x <= y <= n. The same goes for ==.
static bool add_summed(Contract *contract, const Axiom *axiom, Term condition) {
    Terms *terms = contract->prover->terms;
    Term k = axiom->vars.items[axiom->vars.count - 1];
    Term others = term_without(terms, axiom->guard, term_lt(terms, k, k->extent));
    bool compares = condition->kind == TERM_NONNEGATIVE || condition->kind == TERM_ZERO;
    Term f = compares && !term_mentions(terms, others, k)
                 ? antidifference(terms, condition->args[0], k)
                 : NULL;
    if (!f)
        return false;
    Term stop = term_plus(terms, k->extent, 1);
    Term x = term_counter(terms, k->name, stop), y = term_counter(terms, k->name, stop);
    Term from = term_substitute(terms, f, k, x), to = term_substitute(terms, f, k, y);
    Axiom summed = {.guard = term_and(terms, term_le(terms, x, y), term_lt(terms, y, stop)),
                    .body = (condition->kind == TERM_ZERO ? term_eq : term_le)(terms, from, to),
                    .used = axiom->used};
    summed.guard = term_and(terms, summed.guard, others);
    VEC_EACH (var, axiom->vars)
        VEC_PUSH(terms->arena, summed.vars, *var == k ? x : *var);
    VEC_PUSH(terms->arena, summed.vars, y);
    add_axiom(contract, &contract->rules, summed);
    return true;
}

// An index that may count from the end matches no load, so the case in which it doesn't is an axiom
// of its own.
static Axiom with_plain_addresses(Terms *terms, Axiom axiom) {
    TermSet addresses = {0};
    VEC_EACH (load, axiom.loads)
        term_gather(terms->arena, &addresses, (*load)->args[0]);
    TermRewriter plainly = {terms};
    Term taken = terms->one;
    VEC_EACH (part, addresses.list) {
        if ((*part)->kind != TERM_CHOICE)
            continue;
        taken = term_and(terms, taken, term_rewrite(&plainly, (*part)->args[0]));
        map_put(terms->arena, &plainly.memo, *part, term_rewrite(&plainly, (*part)->args[1]));
    }
    axiom.guard = term_and(terms, taken, term_rewrite(&plainly, axiom.guard));
    axiom.body = term_rewrite(&plainly, axiom.body);
    return axiom;
}

void contract_add(Contract *contract, Axiom axiom, bool has_floats) {
    Terms *terms = contract->prover->terms;
    add_axiom(contract, has_floats ? &contract->floating : &contract->stated, axiom);
    if (has_floats || axiom.body == terms->one)
        return;
    if (axiom.vars.count)
        axiom = with_plain_addresses(terms, contract->stated.items[contract->stated.count - 1]);
    Axiom rest = axiom;
    rest.body = terms->one;
    for (size_t i = 0; i < term_conjuncts(axiom.body); i++) {
        Term condition = term_conjunct(axiom.body, i);
        if (!axiom.vars.count || !add_summed(contract, &axiom, condition))
            rest.body = term_and(terms, rest.body, condition);
    }
    add_axiom(contract, &contract->rules, rest);
}

bool contract_mentions(const Contract *contract, Term var) {
    Terms *terms = contract->prover->terms;
    VEC_EACH (axiom, contract->stated) {
        if (term_mentions(terms, axiom->guard, var) || term_mentions(terms, axiom->body, var))
            return true;
    }
    return false;
}
