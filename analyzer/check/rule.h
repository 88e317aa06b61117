// A rule is one file in rules/, named after it. The file defines the rule's page and its check.
#pragma once

#include "analyzer/check/acts.h"
#include "analyzer/report/verdicts.h"
#include "ir/schema.h"

typedef struct Facts Facts;
typedef struct LoopNest LoopNest;
typedef struct Typing Typing;
typedef struct VariableCheck VariableCheck;

// Rules run in this order, which puts a cause before its effects.
typedef enum {
    STAGE_VALUES,
    STAGE_ADDRESSES,
    STAGE_DECLARATIONS,
    STAGE_ORDER,    // from here on they need all of the function's facts
    STAGE_CONTENTS, // these rely on the races having been checked, and no other rule on them
    STAGE_LAST,     // after the run, so that these use up none of its budgets
    STAGE_COUNT
} RuleStage;

typedef struct {
    // ---- Of a rule that judges the text of a function. The walks are in syntax/.
    void (*judge_node)(Typing *typing, IrRef node); // each node of `kinds`, after its children
    IrKinds kinds;
    bool ignores_types;             // so an operand's fault hinders nothing
    const VariableCheck *variables; // each use or each definition
    void (*judge_statement)(LoopNest *nest, IrRef statement); // each loop, `while` and Evaluate
    void (*judge_kernel)(LoopNest *nest); // at an outermost thread binding's end

    // ---- Of a rule that needs the prover.
    // It counts what it settles, leaves the rest open, and claims each of its acts in the ledger.
    void (*prove)(Facts *facts);
    RuleStage stage;
    Acts judges;        // doubts about these reach it, and so do those that it does not claim
    unsigned within;    // where it judges them; 0 means everywhere
    bool run_checks_it; // so a run can settle what it leaves open
} RuleCheck;

#define X(IDENTIFIER, identifier) extern const RuleCheck identifier##_check;
RULES(X)
#undef X

const RuleCheck *rule_check(Rule rule);
