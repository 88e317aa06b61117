#include "analyzer/check/rule.h"

const RulePage division_by_zero_page = {
    .name = "division-by-zero",
    .severity = SEVERITY_ERROR,
    .summary = "an integer divisor is zero",
    .meaning =
        "The right side of an integer division or remainder, truncating or flooring, is zero in an "
        "iteration that runs. Dividing a float by zero is defined, and is not reported.",
    .stakes = "The result is undefined. An x86 CPU stops the process, while a GPU carries on with "
              "a meaningless value.",
    .remedy = "Keep the divisor away from zero, or guard the division with `if` or T.if_then_else. "
              "T.Select is no guard: it may evaluate both arms.",
};

const RuleCheck division_by_zero_check = {0};
