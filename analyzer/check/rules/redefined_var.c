#include "analyzer/check/rule.h"

const RulePage redefined_var_page = {
    .name = "redefined-var",
    .severity = SEVERITY_ERROR,
    .summary = "one variable is defined twice",
    .meaning = "The same variable, not merely the same name, is defined by two loops, bindings or "
               "allocations. Thread variables may be bound again.",
    .stakes = "TVM's passes keep one fact for each variable, such as its range or its value, and "
              "apply it to every use. With two definitions they simplify one part of the kernel "
              "with the facts of the other. It typically arises when a pass copies a statement "
              "without renewing its variables.",
    .remedy =
        "Make a fresh variable for each definition. After a pass that copies code, run ConvertSSA.",
};

const RuleCheck redefined_var_check = {0};
