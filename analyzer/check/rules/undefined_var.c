#include "analyzer/check/rule.h"

const RulePage undefined_var_page = {
    .name = "undefined-var",
    .severity = SEVERITY_ERROR,
    .summary = "a variable or buffer is used where nothing defines it",
    .meaning =
        "No parameter, loop, binding, block axis or allocation in scope defines the variable. "
        "Variables are told apart by identity, so another one of the same name does not count.",
    .stakes = "The kernel has no value for it. TVM notices only when it builds the packed API or "
              "generates code, and then names the variable but not the place.",
    .remedy = "Make it a parameter or a parameter's size, or move the use inside the statement "
              "that defines it.",
};

const RuleCheck undefined_var_check = {0};
