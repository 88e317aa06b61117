#include "analyzer/check/rule.h"

const RulePage non_constant_extent_page = {
    .name = "non-constant-extent",
    .severity = SEVERITY_ERROR,
    .summary = "a vectorized or unrolled loop has no constant extent",
    .meaning = "An unrolled loop needs an extent that simplifies to a constant. A vectorized one "
               "needs a positive constant or a multiple of vscale, and must start at 0.",
    .stakes =
        "TVM refuses the loop when it lowers the function, long after the schedule that marked it.",
    .remedy = "Split the loop by a constant, mark the inner loop, and guard the tail.",
};

const RuleCheck non_constant_extent_check = {0};
