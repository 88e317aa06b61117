// A rule is one file in rules/, named after it. The file defines the rule's page and its check.
#pragma once

#include "analyzer/report/verdicts.h"

typedef struct Facts Facts;

typedef struct {
    // ---- Of a rule that judges the text of a function.

    // ---- Of a rule that needs the prover.
    void (*prove)(Facts *facts);
} RuleCheck;

#define X(IDENTIFIER, identifier) extern const RuleCheck identifier##_check;
RULES(X)
#undef X

const RuleCheck *rule_check(Rule rule);
