// The facts that bear on a goal. Questions at many places have the same slice, and so one answer.
#include "analyzer/prove/prover.h"

static void gather_unknowns(Arena *arena, TermSet *set, Term term, bool in_addresses) {
    if (!(term->origins & ~ORIGIN_SIZE) || !map_add(arena, &set->seen, term))
        return;
    if (term->kind == TERM_VAR || term->kind == TERM_APPLY)
        VEC_PUSH(arena, set->list, term);
    for (size_t i = 0; i < term->count && (in_addresses || term->kind != TERM_APPLY); i++)
        gather_unknowns(arena, set, term->args[i], in_addresses);
}

// Its variables and applications, sizes aside.
static const TermVec *unknowns_of(Prover *prover, Term term, bool in_addresses) {
    Arena *arena = prover->terms->arena;
    TermVec *unknowns = map_get(&prover->unknowns[in_addresses], term);
    if (!unknowns) {
        Arena *scratch = arena_new(arena);
        TermSet set = {0};
        gather_unknowns(scratch, &set, term, in_addresses);
        unknowns = ARENA_NEW(arena, TermVec);
        VEC_EACH (unknown, set.list)
            VEC_PUSH(arena, *unknowns, *unknown);
        arena_free(scratch);
        map_put(arena, &prover->unknowns[in_addresses], term, unknowns);
    }
    return unknowns;
}

static void flatten(Arena *arena, TermVec *list, Term facts) {
    for (size_t i = 0; facts->kind == TERM_ALL && i < facts->count; i++)
        flatten(arena, list, facts->args[i]);
    if (facts->kind != TERM_ALL)
        VEC_PUSH(arena, *list, facts);
}

static bool touches(const Map *reached, const TermVec *unknowns) {
    VEC_EACH (unknown, *unknowns) {
        if (map_get(reached, *unknown))
            return true;
    }
    return !unknowns->count;
}

static Term slice_facts(Prover *prover, Term facts, Term goal, bool in_addresses) {
    Terms *terms = prover->terms;
    Arena *scratch = arena_new(terms->arena);
    TermVec all = {0};
    Map reached = {0};
    flatten(scratch, &all, facts);
    bool *taken = ARENA_ARRAY(scratch, bool, all.count);
    const TermVec *start = unknowns_of(prover, goal, in_addresses);
    VEC_EACH (unknown, *start)
        map_add(scratch, &reached, *unknown);
    for (size_t before = SIZE_MAX; before != reached.count;) {
        before = reached.count;
        for (size_t i = all.count; i-- > 0;) {
            const TermVec *unknowns = unknowns_of(prover, all.items[i], in_addresses);
            if (taken[i] || !touches(&reached, unknowns))
                continue;
            taken[i] = true;
            VEC_EACH (unknown, *unknowns)
                map_add(scratch, &reached, *unknown);
        }
    }
    for (size_t i = 0; i < all.count; i++)
        all.items[i] = taken[i] ? all.items[i] : terms->one;
    Term slice = term_all(terms, all);
    arena_free(scratch);
    return slice;
}

Term slice_for_theory(Prover *prover, Term facts, Term goal, Term *nearest) {
    if (!prover->theory || !((facts->origins | goal->origins) & ORIGIN_INPUT))
        return NULL;
    *nearest = slice_facts(prover, facts, goal, false);
    return ((*nearest)->origins | goal->origins) & ORIGIN_INPUT
               ? slice_facts(prover, facts, goal, true)
               : NULL;
}

Term lemmas_join(Terms *terms, Term facts, Lemmas lemmas) {
    TermVec all = {0};
    VEC_PUSH(terms->arena, all, facts);
    VEC_EACH (lemma, lemmas)
        VEC_PUSH(terms->arena, all, lemma->fact);
    return lemmas.count ? term_all(terms, all) : facts;
}

void lemmas_credit(Lemmas lemmas) {
    VEC_EACH (lemma, lemmas)
        *lemma->used = true;
}
