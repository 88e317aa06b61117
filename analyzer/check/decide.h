// From a formula to a verdict: a solution counts as a fault only if nothing unmodelled chose it.
#pragma once

#include "analyzer/check/facts/facts.h"

// One execution of a place. Of two, the second has variables of its own.
typedef struct {
    const Place *place;
    Term lane;             // optional
    TermRewriter *renamer; // optional
} Instance;

typedef struct {
    Term known;
    Term fault;
    Term differs; // optional: a further condition, which it is enough that some input meets
    Instance first, second;
    bool seeks_proof; // a fault would count as unknown, so it is not worth a long search
    bool any_sizes;   // the witness need not meet the function's assertions
} Question;

typedef enum {
    ANSWER_SAFE,
    ANSWER_CERTAIN, // whatever the caller passes
    ANSWER_INPUT,   // for some values that the caller passes
    ANSWER_UNKNOWN,
} AnswerKind;

typedef struct {
    AnswerKind kind;
    Step step;
    Model *model;        // of a fault: the smallest, and replayed on the IR
    const char *reason;  // if unknown,
    bool beyond_running; // and whether no run could tell either
} Answer;

Answer decide(Facts *facts, const Question *question);

// The answer for an undecided fault. A run follows one back end, so it can't settle what they
// disagree on.
Answer blame_back_ends(Facts *facts, Term fault, Answer answer);

void leave_unanswered(Facts *facts, const Place *place, Rule rule, Site site, Answer answer);

enum { UNCERTAIN = ORIGIN_INPUT | ORIGIN_OPAQUE | ORIGIN_UNSETTLED };

// A condition without these origins that implies the fault.
Term regardless_of(Terms *terms, Term fault, unsigned origins);

static inline Term instance_term(const Instance *instance, Term term) {
    return instance->renamer ? term_rewrite(instance->renamer, term) : term;
}

// ---- stored.c: the same with the bounds of the indices that the kernel has stored.
Solution prove_with_stored_bounds(Facts *facts, const Question *question);

// ---- unroll.c: the same question in the first few iterations of the loops, one case at a time.
typedef struct {
    Facts *facts;
    Arena *scratch; // for the memos of the last case
    TermRewriter rewriter;
    Term exact;                // when the values that were written out are the real ones
    Map slots[2];              // numbers the choices
    size_t slot_count, chosen; // the one that takes `rounds`, or SIZE_MAX for all
    int rounds;
    Model *model;
} Unrolling;
bool unroll_next(Unrolling *unrolling, const Question *question, Question *exact);
// A model of the last case as one of the question itself.
Model *unrolled_model(const Unrolling *unrolling, Model *model);

// ---- invariants.c
// What is proved of the loops' variables in its instances.
Term question_invariants(Terms *terms, const Question *question);
// Looks for a proof that uses them, whatever `differs` says. A model is of no use.
Solution prove_with_invariants(Facts *facts, const Question *question);

// ---- preconditions.c

// A size is not legal if an assertion or assumption in some loop fails for it.
bool sizes_are_legal(Facts *facts, Model *model);

// What the assertions and assumptions in other loops say about the loads in a formula.
Term promises_about(Facts *facts, Term formula, const Place *place);

// Whether it has an opaque variable, which no trial can compute.
bool is_beyond_terms(Facts *facts, Term term);

// ---- trial.c: a model with the same sizes and loops in which the formula holds when its float
// operations are really computed, or NULL.
Model *trial_model(Facts *facts, Model *model, Term formula);

// ---- replay.c: whether the IR, evaluated in the model, agrees with the terms on the way to the
// place and with one last step, which is optional.
bool replay_agrees(Facts *facts, Model *model, const Instance *instance, const Trail *last);

// ---- witness.c
TermVec witness_order(Facts *facts, const Question *question, const Term *terms, size_t count);

// `fault` tells which lanes, arguments and loaded values matter. Without `sizes`, only loops and
// threads.
NamedValues witness_values(Facts *facts, Model *model, const Instance *instance, Term fault,
                           bool sizes);

// The note of a warning: what the inputs in `fault` must guarantee.
const char *witness_advice(Facts *facts, Term fault, const char *condition);
