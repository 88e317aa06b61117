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

static bool find_rule(const char *name, size_t length, Rule *rule) {
    for (Rule candidate = 0; candidate < RULE_COUNT; candidate++) {
        const char *known = rules[candidate].name;
        if (strlen(known) == length && memcmp(known, name, length) == 0) {
            *rule = candidate;
            return true;
        }
    }
    return false;
}

Roles rule_roles(Rule rule) {
    if (rule == RULE_UNINITIALIZED_READ)
        return (Roles){"read here", "its value is used here", "its value is used at "};
    if (rule == RULE_DIVERGENT_BARRIER)
        return (Roles){"reached", "not reached", "it is not reached at "};
    return (Roles){"one access", "the other", "the other access is at "};
}

bool rule_named(const char *name, Rule *rule) {
    return find_rule(name, strlen(name), rule);
}

RuleList rule_list(const char *text, size_t length) {
    _Static_assert(RULE_COUNT <= 64, "RuleSet has a bit for each rule");
    RuleList list = {0};
    for (size_t start = 0, end = 0; start < length; start = ++end) {
        while (end < length && !strchr(", \t", text[end]))
            end++;
        Rule rule;
        if (find_rule(text + start, end - start, &rule)) {
            list.rules |= (RuleSet)1 << rule;
        } else if (end > start && !list.stranger) {
            list.stranger = text + start;
            list.stranger_length = end - start;
        }
    }
    return list;
}
