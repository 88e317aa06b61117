#include "analyzer/check/rule.h"

const RulePage type_mismatch_page = {
    .name = "type-mismatch",
    .severity = SEVERITY_ERROR,
    .summary = "operands or values have types that do not agree",
    .meaning =
        "The two sides of an operator, the arms of a Select, a variable and its value, or a buffer "
        "and what is stored in it have different types; or a condition, an index or a bound has a "
        "type that it can't have. TIR converts nothing by itself: every cast is a node.",
    .stakes = "TVM's constructors refuse most such nodes, but its JSON loader does not call them, "
              "and a pass or another front end can produce one. It then fails deep in code "
              "generation, or is compiled with the bits misread.",
    .remedy =
        "Add a T.Cast, or give the constant the type of the other side. In a script the operators "
        "+ - * // % insert casts; comparisons and constructors such as T.Add do not.",
};

const RuleCheck type_mismatch_check = {0};
