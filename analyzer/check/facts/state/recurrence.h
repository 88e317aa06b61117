// What a loop does to its variables: the small private numbers that steer. It is written in
// placeholders, which are variables of the terms that no place mentions.
#pragma once

#include "analyzer/check/facts/facts.h"

// One variable of one loop.
typedef struct {
    Storage *storage;
    Cell before;
    Term start;  // its value then, without machine integers
    Term head;   // a placeholder for its value when an iteration starts
    Term next;   // when the following one starts
    Term last;   // when this one ends, also by a break
    Term closed; // the head, in terms of the counter; optional
    Term exit;   // after the loop: a placeholder, or a closed form
    Wide depth;  // of the ring, if it is a stage that wraps
} Carried;

// A condition on the heads and the counter that may hold whenever an iteration is about to start.
typedef struct {
    Term holds;
    bool refuted;
    bool broken; // by a break, so that it says nothing after the loop
} Candidate;

typedef struct Recurrence {
    IrRef node;
    Place entry;
    Term inside, goes_on, leaves; // the path at the head, the loop's condition, and its breaks
    Term counter;
    Term count;        // of a for loop
    Term trips;        // the iterations that were finished: a placeholder, or the count
    Term ghosts;       // what defines the prefix sums in its candidates
    uint32_t own_from; // variables from this id on belong to it
    const Loop *loop;  // in the rehearsal
    VEC(Carried) carried;
    VEC(Candidate) candidates;
    VEC(struct Recurrence *) nest; // of the outermost: those inside as they ended, then itself
    bool may_stop;                 // at an assertion or a trap
} Recurrence;

// What an application of SYMBOL_STATE stands for. Its arguments are the parameters, and then the
// iteration if it is about a head.
typedef struct StateFunction {
    const Recurrence *recurrence;
    enum { STATE_HEAD, STATE_ALIVE, STATE_EXIT, STATE_TRIPS } role;
    size_t cell;
    TermVec parameters;
} StateFunction;

// A condition on the heads, for the values before the loop, after an iteration, or after the loop.
typedef enum { AT_ENTRY, AT_NEXT, AT_BREAK, AT_EXIT } Moment;
Term recurrence_at(Terms *terms, const Recurrence *recurrence, Moment moment, Term term);
// With closed forms for the heads that have one.
Term recurrence_closed(Terms *terms, const Recurrence *recurrence, Term term);
// What its candidates that still stand say at a head, and after the loop.
Term recurrence_invariant(Terms *terms, const Recurrence *recurrence);
Term recurrence_outcome(Terms *terms, const Recurrence *recurrence);

// ---- candidates.c, induction.c: for an outermost recurrence and its nest.
void guess_candidates(Facts *facts, Recurrence *root);
void keep_inductive(Facts *facts, Recurrence *root);

// ---- cycles.c: gives closed forms to a stage that wraps and a parity that flips with it.
void solve_cycles(Terms *terms, Recurrence *recurrence, bool is_nested);
