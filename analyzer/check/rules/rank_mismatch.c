#include "analyzer/check/rule.h"

const RulePage rank_mismatch_page = {
    .name = "rank-mismatch",
    .severity = SEVERITY_ERROR,
    .summary = "the number of indices is not the number of dimensions",
    .meaning = "A load, a store or a region does not have exactly one index or range for each "
               "dimension of its buffer.",
    .stakes = "The position of the element can't be computed. It typically arises when a pass "
              "flattens a buffer but not all of its accesses, or the other way round.",
    .remedy = "Give one index for each dimension. For flat indices, declare a flat view with "
              "T.decl_buffer(..., data=A.data).",
};

const RuleCheck rank_mismatch_check = {0};
