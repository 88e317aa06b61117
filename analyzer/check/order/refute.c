// Whether all cases of a fault are ordered. A solver finds a case that the chains so far leave out.
// If some other chain orders that case, the solver gets that chain for all cases, and tries again.
#include "analyzer/check/order/channel.h"

#include <string.h>

enum { MOST_CHAINS = 10, MOST_FAILURES = 6 };

typedef struct {
    const Succession *claim;
    Chain chain;
} Way;

typedef struct {
    Order *order;
    Question *question;
    const Succession *claims;
    size_t count;
    Term unordered; // the fault, where no single step orders it
    VEC(Way) ways;
    Step step;
} Refutation;

static bool is_same_chain(const Chain *a, const Chain *b) {
    return a->count == b->count && memcmp((const void *)a->links, (const void *)b->links,
                                          a->count * sizeof(Channel *)) == 0;
}

static bool add_way(Refutation *refutation, const Succession *claim, Chain chain) {
    VEC_EACH (way, refutation->ways) {
        if (way->claim == claim && is_same_chain(&way->chain, &chain))
            return false;
    }
    if (!chain.count || refutation->ways.count >= MOST_CHAINS)
        return false;
    VEC_PUSH(refutation->order->facts->arena, refutation->ways, (Way){claim, chain});
    return true;
}

static Solution find_case(Refutation *refutation, Term formula, bool least) {
    Order *order = refutation->order;
    Facts *facts = order->facts;
    Query query = {term_and(order->terms, refutation->question->known, formula),
                   .seeks_proof = !least, .is_last_resort = true};
    query.formula = term_and(order->terms, query.formula,
                             question_invariants(order->terms, refutation->question));
    if (least)
        query.minimise = witness_order(facts, refutation->question, &query.formula, 1);
    // The first pass makes the parties' own variables, which must not be among the bound ones.
    for (int pass = 0; pass < 2; pass++) {
        query.bound_from = terms_mark(order->terms);
        query.excluded.count = 0;
        VEC_EACH (way, refutation->ways) {
            Term ordered = precedes_by(order, way->claim, &way->chain);
            VEC_PUSH(facts->arena, query.excluded, ordered);
        }
    }
    Solution solution = prover_solve(facts->prover, &query);
    refutation->step = solution.step > refutation->step ? solution.step : refutation->step;
    return solution;
}

static Term pin_rounds(Refutation *refutation, Model *model) {
    Order *order = refutation->order;
    Term pinned = order->terms->one;
    for (size_t i = 0; i < refutation->count; i++) {
        const Party *party = &refutation->claims[i].to;
        for (const Loop *loop = party->at.place->loop; loop; loop = loop->parent)
            pin_to_model(order, party_term(party, loop->counter.value), model, UINT32_MAX, &pinned);
    }
    return pinned;
}

// A case of the fault itself in the same rounds, where the model is only one of its outline.
static Model *exact_case(Refutation *refutation, Model *model) {
    Order *order = refutation->order;
    if (model_value(model, refutation->unordered))
        return model;
    Term formula =
        term_and(order->terms, refutation->question->known,
                 term_and(order->terms, refutation->unordered, pin_rounds(refutation, model)));
    return prover_solve(
               order->facts->prover,
               &(Query){formula, witness_order(order->facts, refutation->question, &formula, 1)})
        .model;
}

static Answer unsettled(const Refutation *refutation, const char *reason) {
    const Order *order = refutation->order;
    return (Answer){ANSWER_UNKNOWN, refutation->step,
                    .reason = order->doubt ? order->doubt : reason};
}

typedef enum { CASE_ORDERED, CASE_UNORDERED, CASE_UNKNOWN } CaseKind;

// To show that one of the claims fails takes the whole search, and another may have a short chain.
static bool add_short_way(Refutation *refutation, Model *model) {
    static const size_t steps[] = {1, 6};
    for (size_t i = 0; i < COUNT_OF(steps) * refutation->count; i++) {
        const Succession *claim = &refutation->claims[i % refutation->count];
        Spread spread =
            spread_briefly(refutation->order, claim, model, steps[i / refutation->count]);
        if (spread.kind == SPREAD_REACHES && add_way(refutation, claim, spread.chain))
            return true;
    }
    return false;
}

static CaseKind judge_case(Refutation *refutation, Model *model, Term *pinned) {
    if (refutation->order->handshake && add_short_way(refutation, model))
        return CASE_ORDERED;
    CaseKind kind = CASE_UNORDERED;
    *pinned = pin_rounds(refutation, model);
    for (size_t i = 0; i < refutation->count; i++) {
        const Succession *claim = &refutation->claims[i];
        Spread spread = spread_in(refutation->order, claim, model, pinned);
        if (spread.kind == SPREAD_REACHES && add_way(refutation, claim, spread.chain))
            return CASE_ORDERED;
        kind = spread.kind == SPREAD_ENDS ? kind : CASE_UNKNOWN;
    }
    return kind;
}

static void remember_ways(const Refutation *refutation) {
    Order *order = refutation->order;
    VEC_EACH (way, refutation->ways) {
        if (!way->claim->from.channel)
            VEC_PUSH(order->facts->arena, order->chains,
                     (KnownChain){way->claim->from.at.rank, way->claim->to.at.rank, way->chain});
    }
}

// A case that lies behind a wait which nobody answers is none. Few do, so this is said late.
static bool rule_out_unsupplied(Refutation *refutation, Model *model, Term *outline) {
    Terms *terms = refutation->order->terms;
    for (size_t i = 0; i < refutation->count; i++) {
        Term supplied = is_supplied(refutation->order, &refutation->claims[i].to);
        if (model_value(model, supplied) || term_includes(*outline, supplied))
            continue;
        *outline = term_and(terms, *outline, supplied);
        refutation->unordered = term_and(terms, refutation->unordered, supplied);
        return true;
    }
    return false;
}

static Answer refine(Refutation *refutation) {
    Order *order = refutation->order;
    Term outline = term_outline(order->terms, refutation->unordered);
    for (bool least = false;;) {
        Solution solution = find_case(refutation, outline, least);
        if (solution.kind == SOLUTION_NONE) {
            remember_ways(refutation);
            return (Answer){ANSWER_SAFE, refutation->step};
        }
        order->failures += solution.kind == SOLUTION_UNKNOWN;
        Model *model =
            solution.model && least ? exact_case(refutation, solution.model) : solution.model;
        if (!model)
            return unsettled(refutation, solution.reason ? solution.reason
                                                         : "its arithmetic is beyond the solvers");
        Term pinned = NULL;
        CaseKind kind = judge_case(refutation, model, &pinned);
        if (kind == CASE_ORDERED || rule_out_unsupplied(refutation, model, &outline))
            continue;
        if (kind == CASE_UNKNOWN || order->doubt || order->is_partial ||
            refutation->question->seeks_proof)
            return unsettled(refutation, "no chain of waits and barriers was found that orders it");
        if (least) {
            refutation->question->fault = term_and(order->terms, refutation->unordered, pinned);
            return (Answer){ANSWER_CERTAIN, refutation->step, model};
        }
        least = true;
    }
}

Answer refute_precedences(Order *order, Question *question, const Succession *claims,
                          size_t count) {
    Prover *prover = order->facts->prover;
    Refutation refutation = {order, question, claims, count, question->fault};
    for (size_t i = 0; i < count; i++)
        refutation.unordered =
            term_and(order->terms, refutation.unordered,
                     term_not(order->terms, precedes_at_once(order, &claims[i])));
    if (order->failures >= MOST_FAILURES)
        return unsettled(&refutation, "the solvers' budget for this function ran out");
    // Its many small questions have a budget of their own.
    Spending spent = prover->spent;
    prover->spent = (Spending){0};
    Answer answer = refine(&refutation);
    prover->spent = spent;
    return answer;
}
