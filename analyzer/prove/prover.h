// Settles questions about terms with the cheapest method that can: ranges, then isl, then Z3.
// Budgets count operations, not seconds, so that an answer is the same on every machine.
#pragma once

#include "analyzer/prove/model.h"
#include "analyzer/report/verdicts.h"

typedef struct {
    Terms *terms;
    uint64_t operations; // nodes of the searches by ranges and strides, and calls of a solver
    Map proofs;          // a formula without solutions to the step that showed it
    Map contexts;        // for ranges.c
    struct isl_ctx *isl;
    struct Z3 *z3;
    unsigned effort[STEP_COUNT], failures[STEP_COUNT];
    bool hindered; // the machine cut a solver short, so another try might settle more
} Prover;

typedef enum { SOLUTION_NONE, SOLUTION_FOUND, SOLUTION_UNKNOWN } SolutionKind;

typedef struct {
    SolutionKind kind;
    Step step;
    Model *model;       // if found: it has been checked against the formula
    const char *reason; // if unknown
} Solution;

typedef struct {
    Term formula;
    TermVec minimise; // bounded below; the first matters most
    // Conditions that must have no solution in their variables from `bound_from` on.
    // Only isl can use these.
    TermVec excluded;
    uint32_t bound_from;
} Query;

// It lives and ends with the arena of the terms.
Prover *prover_new(Terms *terms);

Solution prover_solve(Prover *prover, const Query *query);

// Looks for a case where the facts hold and the goal does not: SOLUTION_NONE is a proof.
Solution prover_prove(Prover *prover, Term facts, Term goal);

// ---- ranges.c: step 1. These are quick, and may fail to see what is true.
bool ranges_prove(Prover *prover, Term facts, Term goal);
Interval ranges_bounds(Prover *prover, Term facts, Term term);

// True if the facts show that long division leaves a remainder from 0 to below `b`.
bool ranges_divide(Prover *prover, Term facts, Term a, Term b, TermDivision *division);

// ---- The solvers. Both treat what they can't express as a free variable, so "none" is certain
// and a model may be spurious.
Solution isl_solve(Prover *prover, const Query *query);
Solution z3_solve(Prover *prover, const Query *query);
