// What the rules conclude about a function, in terms of its nodes.
#pragma once

#include "analyzer/report/rule.h"
#include "ir/node.h"
#include "ir/support/map.h"

typedef enum { VERDICT_PROVED, VERDICT_REFUTED, VERDICT_UNKNOWN, VERDICT_COUNT } Verdict;

// The cheapest method that settled an obligation.
typedef enum { STEP_SYNTAX, STEP_RANGES, STEP_ISL, STEP_Z3, STEP_RUN, STEP_COUNT } Step;

// `node` is the culprit, and `statement` the innermost statement around it (or the node itself).
typedef struct {
    IrRef node, statement;
} Site;

// A site in an expansion is the call that was expanded, and its statement.
static inline Site site_as_written(Site site) {
    IrRef node = ir_as_written(site.node);
    bool was_call = node != site.node && node->kind == IR_EVALUATE;
    return (Site){was_call ? node->operand : node, ir_as_written(site.statement)};
}

typedef struct {
    const char *name;
    int64_t value;
} NamedValue;

typedef VEC(NamedValue) NamedValues;

// What a witness calls the iterations of a while loop, which count from 0.
#define WHILE_COUNTER "iteration"

typedef struct {
    Rule rule;
    const char *message;
    Site site;
    NamedValues witness;       // sizes, then loops and threads, outermost first
    Site other;                // of a race: the second access, else all NULL
    NamedValues other_witness; // its loops and threads
    Strings notes;             // the remedy, or the condition that would make the code safe
    IrRef buffer;              // optional: the buffer at fault
    int64_t cell;              // its row-major element, which may lie outside it
} Finding;

typedef struct {
    Rule rule;
    Site site;
    const char *reason;
} Unknown;

typedef VEC(bool) Flags;

// Whether a serial loop could be of another kind. Proved means that it could.
typedef struct {
    IrRef loop;
    Verdict parallel, vectorized;
    const char *why_not_parallel, *why_not_vectorized; // unless proved
} LoopAdvice;

typedef struct {
    Arena *arena;
    IrRef function;
    size_t counts[RULE_COUNT][VERDICT_COUNT];
    size_t steps[STEP_COUNT]; // obligations settled by each
    uint64_t solver_operations;
    Strings assumes;
    VEC(Finding) findings;
    VEC(Unknown) unknowns;
    Map listed; // the nodes of the unknowns
    VEC(LoopAdvice) loops;
} Verdicts;

// Adds what a reader of an uninitialized-read finding should know about its allocation.
void finding_note_allocation(Arena *arena, Finding *finding, IrRef allocation);

void verdicts_prove(Verdicts *verdicts, Rule rule, Step step, size_t obligations);

// Every obligation is counted, but a rule lists a node only once.
void verdicts_refute(Verdicts *verdicts, Step step, const Finding *finding);
void verdicts_leave_unknown(Verdicts *verdicts, Rule rule, Site site, const char *reason);

// Adds what another walk concluded about the same function. The two must share their lifetime.
void verdicts_merge(Verdicts *verdicts, const Verdicts *more);

// Lists an assumption once.
void verdicts_assume(Verdicts *verdicts, const char *assumption);
