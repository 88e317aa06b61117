// The rules, by name and severity.
#pragma once

#include "rule_list.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING } Severity;

// RULES lists the files of analyzer/check/rules; the build writes it.
typedef enum {
#define X(IDENTIFIER, identifier) RULE_##IDENTIFIER,
    RULES(X)
#undef X
        RULE_COUNT
} Rule;

// What to call the two places of a finding that has two.
typedef struct {
    const char *first, *second; // under a quoted line
    const char *second_at;      // before a location
} Roles;

// What users read of a rule. Each rule's file defines its own.
typedef struct {
    const char *name;
    Severity severity;
    const char *summary;
    const char *meaning, *stakes, *remedy; // a paragraph each, for `tirlint explain`
    Roles roles;                           // optional
    bool is_race;                          // its two places are accesses that conflict
} RulePage;

#define X(IDENTIFIER, identifier) extern const RulePage identifier##_page;
RULES(X)
#undef X

const RulePage *rule_page(Rule rule);
const char *rule_name(Rule rule);
Severity rule_severity(Rule rule);
bool rule_is_race(Rule rule);
Roles rule_roles(Rule rule);
bool rule_named(const char *name, Rule *rule);

// Bit r stands for Rule r.
typedef uint64_t RuleSet;

static inline bool rule_in(Rule rule, RuleSet rules) {
    return rules >> rule & 1;
}

typedef struct {
    RuleSet rules;
    const char *stranger; // the first word that names no rule, or NULL
    size_t stranger_length;
} RuleList;

// Reads names between commas or white space.
RuleList rule_list(const char *text, size_t length);
