#include "analyzer/report/rule.h"

#include <string.h>

static const struct {
    const char *name;
    Severity severity;
} rules[] = {
#define X(identifier, name, severity) {name, SEVERITY_##severity},
    RULES(X)
#undef X
};

const char *rule_name(Rule rule) {
    return rules[rule].name;
}

Severity rule_severity(Rule rule) {
    return rules[rule].severity;
}

bool rule_named(const char *name, Rule *rule) {
    for (Rule candidate = 0; candidate < RULE_COUNT; candidate++) {
        if (strcmp(rules[candidate].name, name) == 0) {
            *rule = candidate;
            return true;
        }
    }
    return false;
}
