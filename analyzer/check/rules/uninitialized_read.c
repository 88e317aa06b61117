#include "analyzer/check/rule.h"

const RulePage uninitialized_read_page = {
    .name = "uninitialized-read",
    .severity = SEVERITY_ERROR,
    .summary = "a value that nothing wrote is used",
    .meaning =
        "A cell of an allocation is read before anything has written it, and the value reaches a "
        "parameter, an index or a branch. A value that goes nowhere is no fault. A hybrid script's "
        "allocate is zero-filled in TVM's Python emulation, but not in compiled code.",
    .stakes = "New memory holds what was there before. That is often zero in a first test, and the "
              "last call's data from then on.",
    .remedy = "Clear the accumulator before its loop, give the reduction a T.init, or fill the "
              "whole tile, its padding too.",
    .roles = {"read here", "its value is used here", "its value is used at "},
};

const RuleCheck uninitialized_read_check = {0};
