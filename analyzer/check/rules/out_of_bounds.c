#include "analyzer/check/rule.h"

const RulePage out_of_bounds_page = {
    .name = "out-of-bounds",
    .severity = SEVERITY_ERROR,
    .summary = "an access leaves its buffer",
    .meaning = "An index is negative or reaches the extent of its dimension, or an access through "
               "a view leaves the storage behind the view. Each dimension counts by itself: "
               "running off the end of a row is a fault even where the next row follows in memory.",
    .stakes = "Compiled kernels check no bounds. A read returns whatever lies there, and a write "
              "damages another tensor, often without a crash and only at some sizes.",
    .remedy =
        "Shorten the loop, or guard the access with `if`, T.where or T.if_then_else. A loop that "
        "was split by a factor that does not divide its extent needs a guard for its tail.",
};

const RuleCheck out_of_bounds_check = {0};
