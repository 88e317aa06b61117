#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"

const RulePage division_by_zero_page = {
    .name = "division-by-zero",
    .severity = SEVERITY_ERROR,
    .summary = "an integer divisor is zero",
    .meaning =
        "The right side of an integer division or remainder, truncating or flooring, is zero in an "
        "iteration that runs, or it is -1 and the left side is its type's least value. "
        "Dividing a float by zero is defined, and is not reported.",
    .stakes = "The result is undefined. An x86 CPU stops the process, while a GPU carries on with "
              "a meaningless value.",
    .remedy = "Keep the divisor away from zero, or guard the division with `if` or T.if_then_else. "
              "T.Select is no guard: it may evaluate both arms.",
};

static const char *describe_division(Arena *arena, const void *division, Model *model) {
    (void)model;
    return arena_format(arena, "%s divides by zero", facts_brief(arena, division));
}

static const char *require_divisor(Arena *arena, const void *subject) {
    IrRef division = subject;
    return arena_format(arena, "%s != 0", facts_brief(arena, division->binary.b));
}

static const char *describe_overflow(Arena *arena, const void *division, Model *model) {
    (void)model;
    return arena_format(arena, "%s divides its type's least value by -1",
                        facts_brief(arena, division));
}

static const char *require_quotient(Arena *arena, const void *subject) {
    IrRef division = subject;
    return arena_format(arena, "%s != -1", facts_brief(arena, division->binary.b));
}

static void check(Facts *facts) {
    VEC_EACH (divisor, facts->divisors) {
        IrRef division = divisor->site.node;
        Claim claim = {RULE_DIVISION_BY_ZERO, divisor->site, divisor->place, .traps = true};
        claim_demand(facts, &claim,
                     (Demand){term_ne(facts->terms, divisor->value, facts->terms->zero),
                              describe_division, division, division->binary.b, divisor->value,
                              divisor->lane, require_divisor});
        claim_demand(facts, &claim,
                     (Demand){term_not(facts->terms, divisor->overflows), describe_overflow,
                              division, division->binary.b, divisor->value, divisor->lane,
                              require_quotient});
        claim_settle(facts, &claim);
    }
}

const RuleCheck division_by_zero_check = {
    .prove = check,
    .stage = STAGE_VALUES,
    .judges = ACT_DIVISION,
    .run_checks_it = true,
};
