#include "analyzer/report/rule.h"

#include <string.h>

static const RulePage *const pages[] = {
#define X(IDENTIFIER, identifier) &identifier##_page,
    RULES(X)
#undef X
};

const RulePage *rule_page(Rule rule) {
    return pages[rule];
}

const char *rule_name(Rule rule) {
    return pages[rule]->name;
}

Severity rule_severity(Rule rule) {
    return pages[rule]->severity;
}

bool rule_is_race(Rule rule) {
    return pages[rule]->is_race;
}

static bool find_rule(const char *name, size_t length, Rule *rule) {
    for (Rule candidate = 0; candidate < RULE_COUNT; candidate++) {
        const char *known = rule_name(candidate);
        if (strlen(known) == length && memcmp(known, name, length) == 0) {
            *rule = candidate;
            return true;
        }
    }
    return false;
}

Roles rule_roles(Rule rule) {
    if (pages[rule]->roles.first)
        return pages[rule]->roles;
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
