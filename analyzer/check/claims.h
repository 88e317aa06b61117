// Obligations about one execution of one node, and the way from one to its verdict.
#pragma once

#include "analyzer/check/decide.h"

// One way for a claim to fail. What it points to need only last until the claim is settled.
typedef struct {
    Term goal;
    const char *(*describe)(Arena *arena, const void *subject, Model *model);
    const void *subject;
    IrRef expr; // optional: it is replayed, and must equal
    Term value; // this
    Term lane;
    const char *(*require)(Arena *arena, const void *subject); // optional: the goal in words
} Demand;

typedef struct {
    Rule rule;
    Site site;
    const Place *place;
    VEC(Demand) demands;
    const char *doubt;   // why it can't be proved even if the demands hold, or NULL
    const char *unless;  // why a certain failure may be no fault, or NULL
    bool beyond_running; // if it stays unknown, a run can't tell either
    bool traps;          // it is a fault even in the arm that a Select does not choose
    IrRef buffer;        // optional, with
    Term cell;           // the element at fault
} Claim;

void claim_demand(Facts *facts, Claim *claim, Demand demand);
// Proves it, reports it or leaves it open, and claims its node in the ledger.
void claim_settle(Facts *facts, const Claim *claim);

// For a rule that has more to say between the question and the verdict.

void claim_conclude(Facts *facts, const Claim *claim, Term fault, Answer answer);
