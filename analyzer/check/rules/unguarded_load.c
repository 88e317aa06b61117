#include "analyzer/check/rule.h"

const RulePage unguarded_load_page = {
    .name = "unguarded-load",
    .severity = SEVERITY_WARNING,
    .summary = "only a Select, And or Or guards a load",
    .meaning = "A load would be out of bounds if it were evaluated, and all that stands in the way "
               "is the condition of a Select, or the left side of `and` or `or`.",
    .stakes = "TVM promises no short circuit for these. Its C back ends skip the load and LLVM "
              "performs it, so the kernel works on one target and may crash on another.",
    .remedy = "Use T.if_then_else, which evaluates only the chosen arm, or nest `if` statements.",
};

// A claim that traps becomes this warning where only a soft guard keeps it; see claims.h.
const RuleCheck unguarded_load_check = {
    .judges = ACT_LOAD | ACT_DIVISION,
    .run_checks_it = true,
};
