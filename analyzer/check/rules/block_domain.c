#include "analyzer/check/rule.h"

const RulePage block_domain_page = {
    .name = "block-domain",
    .severity = SEVERITY_ERROR,
    .summary = "a block's axis gets a value outside its domain",
    .meaning = "In an execution that the block's predicate lets through, the value bound to an "
               "axis lies outside the range that the axis declares.",
    .stakes =
        "Schedules and the simplifier trust the declared domain. They drop guards and size buffers "
        "by it, so a kernel that is right as written goes wrong once it is transformed.",
    .remedy = "Add T.where for the tail of a split loop, or correct the domain or the binding.",
};

const RuleCheck block_domain_check = {0};
