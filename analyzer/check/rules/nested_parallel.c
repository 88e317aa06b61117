#include "analyzer/check/rule.h"

const RulePage nested_parallel_page = {
    .name = "nested-parallel",
    .severity = SEVERITY_ERROR,
    .summary = "a parallel loop stands inside another",
    .meaning = "The body of a parallel loop holds a second parallel loop.",
    .stakes = "TVM's CPU runtime has one level of parallelism, and its LLVM back end refuses the "
              "function.",
    .remedy = "Fuse the two loops and parallelise the result, or make the inner one serial.",
};

const RuleCheck nested_parallel_check = {0};
