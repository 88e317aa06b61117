#include "analyzer/check/rule.h"

const RulePage lane_mismatch_page = {
    .name = "lane-mismatch",
    .severity = SEVERITY_ERROR,
    .summary = "vectors have different numbers of lanes",
    .meaning = "Two operands, a stored value and its index, or an access and its predicate differ "
               "in their number of lanes; or a vector stands where only a scalar may, such as in "
               "any index but the last.",
    .stakes = "Such a statement has no meaning, and code generation stops with an error far from "
              "its cause.",
    .remedy = "Give every Ramp and Broadcast of the statement the same number of lanes, and "
              "broadcast scalars before storing them.",
};

const RuleCheck lane_mismatch_check = {0};
