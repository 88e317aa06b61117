#include "analyzer/check/rule.h"

const RulePage use_after_free_page = {
    .name = "use-after-free",
    .severity = SEVERITY_ERROR,
    .summary = "storage is used after it was freed",
    .meaning = "A load, a store or a second Free follows the Free of the same storage. Only TVM up "
               "to v0.6 has that statement, so the kernels here are in tirlint's own JSON.",
    .stakes = "The memory may belong to another allocation by then.",
    .remedy = "Move the Free after the last use, or drop it: an allocation ends with its scope.",
};

const RuleCheck use_after_free_check = {0};
