#include "analyzer/check/rule.h"

static const RuleCheck *const checks[] = {
#define X(IDENTIFIER, identifier) &identifier##_check,
    RULES(X)
#undef X
};

const RuleCheck *rule_check(Rule rule) {
    return checks[rule];
}
