#include "analyzer/check/rule.h"

const RulePage bad_immediate_page = {
    .name = "bad-immediate",
    .severity = SEVERITY_ERROR,
    .summary = "a constant does not fit its type",
    .meaning =
        "An integer or float constant lies outside the range of its type, or has a type that a "
        "constant can't have, such as a vector. Infinity and NaN fit every float type.",
    .stakes = "TVM refuses to construct it from v0.10 on. Where it gets through, in an older "
              "release or a loaded file, an integer silently loses its high bits.",
    .remedy = "Use a type that holds the value, or write the value that is meant. T.min_value and "
              "T.max_value give a type's limits.",
};

const RuleCheck bad_immediate_check = {0};
