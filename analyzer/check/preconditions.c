// Traps, and the assertions and assumptions inside loops, as they bear on the rest of the function.
#include "analyzer/check/decide.h"
#include "analyzer/prove/guess.h"

enum { MOST_PROMISES = 8 };

static bool has_no_solution(Facts *facts, Term formula) {
    return prover_solve(facts->prover, &(Query){formula}).kind == SOLUTION_NONE;
}

static Term last_iteration(TermRewriter *rewriter, Term term) {
    if (term->kind != TERM_VAR || !term->extent)
        return NULL;
    Term last = term_plus(rewriter->terms, term_rewrite(rewriter, term->extent), -1);
    last = model_pin(rewriter->terms, last, rewriter->context, ORIGIN_SIZE);
    return term_is_constant(last) && last->constant >= 0 ? last : term;
}

// No iteration may break it outright. Inputs must be able to meet it; that is asked of the last
// iteration, which is where a bound on a counter bites.
static bool can_be_met(Facts *facts, const Precondition *precondition, Model *model) {
    Terms *terms = facts->terms;
    Term promise = term_implies(terms, precondition->place->path, precondition->condition);
    if (!(promise->origins & ORIGIN_SIZE) && !precondition->traps)
        return true;
    Term broken = term_not(terms, model_pin(terms, promise, model, ORIGIN_SIZE));
    if (!has_no_solution(facts, regardless_of(terms, broken, UNCERTAIN)))
        return false;
    if (!(promise->origins & UNCERTAIN))
        return true;
    Term last =
        term_rewrite(&(TermRewriter){terms, .replace = last_iteration, .context = model}, promise);
    last = model_pin(terms, last, model, ORIGIN_SIZE);
    Solution met = prover_solve(facts->prover, &(Query){last});
    return met.kind == SOLUTION_FOUND &&
           (!(last->origins & ORIGIN_OPAQUE) || trial_model(facts, met.model, last));
}

bool sizes_are_legal(Facts *facts, Model *model) {
    VEC_EACH (precondition, facts->preconditions) {
        if (!can_be_met(facts, precondition, model))
            return false;
    }
    return true;
}

static TermVec terms_from(Arena *arena, Term term, TermKind kind, Origin origin) {
    TermSet set = {0};
    TermVec found = {0};
    term_gather(arena, &set, term);
    VEC_EACH (part, set.list) {
        if ((*part)->kind == kind && (*part)->own_origin == origin)
            VEC_PUSH(arena, found, *part);
    }
    return found;
}

// The promise, for the iteration in which its load is the wanted one.
static Term instance_for(Facts *facts, Term promise, Term load, Term wanted) {
    TermVec counters = terms_from(facts->arena, promise, TERM_VAR, ORIGIN_LOOP);
    Guess *guess = guess_new(facts->prover, facts->given);
    guess_solve(guess, counters, load->args[0], wanted->args[0], 0);
    guess_complete(guess, counters);
    return term_implies(facts->terms, guess->valid, term_rewrite(&guess->rewriter, promise));
}

static void add_instances(Facts *facts, Term promise, TermVec wanted, TermVec *instances) {
    TermVec loads = terms_from(facts->arena, promise, TERM_APPLY, ORIGIN_INPUT);
    VEC_EACH (load, loads) {
        VEC_EACH (other, wanted) {
            if ((*load)->constant == (*other)->constant && instances->count < MOST_PROMISES) {
                Term instance = instance_for(facts, promise, *load, *other);
                VEC_PUSH(facts->arena, *instances, instance);
            }
        }
    }
}

// A trap speaks for what runs once all its rounds and threads are past it.
static bool holds_at(Facts *facts, const Precondition *precondition, const Place *place) {
    const Place *own = precondition->place;
    if (!precondition->traps)
        return true;
    for (const Loop *loop = loop_common(own->loop, place->loop); loop; loop = loop->parent) {
        if (counter_feeds(facts->terms, &loop->counter,
                          term_without(facts->terms, own->path, loop->entered)))
            return false;
    }
    return (size_t)(precondition - facts->preconditions.items) < place->preconditions &&
           (!own->kernel || own->kernel != place->kernel);
}

Term promises_about(Facts *facts, Term formula, const Place *place) {
    Terms *terms = facts->terms;
    TermVec wanted = terms_from(facts->arena, formula, TERM_APPLY, ORIGIN_INPUT), instances = {0};
    VEC_EACH (precondition, facts->preconditions) {
        Term promise = term_implies(terms, precondition->place->path, precondition->condition);
        if (!(promise->origins & ORIGIN_OPAQUE) && holds_at(facts, precondition, place))
            add_instances(facts, promise, wanted, &instances);
    }
    Term all = terms->one;
    VEC_EACH (instance, instances)
        all = term_and(terms, all, *instance);
    return all;
}
