// The rules, by name and severity.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING } Severity;

// clang-format off
#define RULES(X) \
    X(OUT_OF_BOUNDS, "out-of-bounds", ERROR) \
    X(INDEX_OVERFLOW, "index-overflow", ERROR) \
    X(DIVISION_BY_ZERO, "division-by-zero", ERROR) \
    X(ASSERT_FAILS, "assert-fails", ERROR) \
    X(MISALIGNED_OFFSET, "misaligned-offset", ERROR) \
    X(UNCHECKED_INPUT, "unchecked-input", WARNING) \
    X(UNGUARDED_LOAD, "unguarded-load", WARNING) \
    X(TYPE_MISMATCH, "type-mismatch", ERROR) \
    X(LANE_MISMATCH, "lane-mismatch", ERROR) \
    X(RANK_MISMATCH, "rank-mismatch", ERROR) \
    X(BAD_IMMEDIATE, "bad-immediate", ERROR) \
    X(BAD_CALL, "bad-call", ERROR) \
    X(UNDEFINED_VAR, "undefined-var", ERROR) \
    X(REDEFINED_VAR, "redefined-var", ERROR) \
    X(USE_AFTER_FREE, "use-after-free", ERROR) \
    X(PARALLEL_RACE, "parallel-race", ERROR) \
    X(VECTOR_DEPENDENCE, "vector-dependence", ERROR) \
    X(THREAD_RACE, "thread-race", ERROR) \
    X(DIVERGENT_BARRIER, "divergent-barrier", ERROR) \
    X(NON_CONSTANT_EXTENT, "non-constant-extent", ERROR) \
    X(NESTED_PARALLEL, "nested-parallel", ERROR) \
    X(BAD_THREAD_BINDING, "bad-thread-binding", ERROR) \
    X(UNINITIALIZED_READ, "uninitialized-read", ERROR) \
    X(BLOCK_DOMAIN, "block-domain", ERROR) \
    X(BLOCK_REGION, "block-region", ERROR) \
    X(PRECISION_LOSS, "precision-loss", WARNING)
// clang-format on

typedef enum {
#define X(identifier, name, severity) RULE_##identifier,
    RULES(X)
#undef X
        RULE_COUNT
} Rule;

const char *rule_name(Rule rule);
Severity rule_severity(Rule rule);
bool rule_named(const char *name, Rule *rule);

static inline bool rule_is_race(Rule rule) {
    return rule == RULE_PARALLEL_RACE || rule == RULE_VECTOR_DEPENDENCE || rule == RULE_THREAD_RACE;
}

// What to call the two places of a finding that has two.
typedef struct {
    const char *first, *second; // under a quoted line
    const char *second_at;      // before a location
} Roles;

Roles rule_roles(Rule rule);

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
