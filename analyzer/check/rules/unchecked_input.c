#include "analyzer/check/rule.h"

const RulePage unchecked_input_page = {
    .name = "unchecked-input",
    .severity = SEVERITY_WARNING,
    .summary = "a fault depends on a value that the caller passes",
    .meaning = "A scalar argument, or a value loaded from a parameter, steers an address, a "
               "divisor or a guard, and some values of it cause a fault. Gathers and parallel "
               "scatters are typical. The finding states the condition that makes the kernel safe.",
    .stakes = "The kernel is only as safe as its callers. One bad token id or index from outside "
              "becomes a stray read or write.",
    .remedy = "Guard or clamp the value. If the caller does guarantee the condition, say so with "
              "T.assume or an assertion in the kernel, or with --assume for a scalar argument.",
};

// Any rule's fault becomes this warning where an input decides it; see decide.h.
const RuleCheck unchecked_input_check = {
    .judges = ACT_ACCESS | ACT_ADDRESS | ACT_DIVISION,
};
