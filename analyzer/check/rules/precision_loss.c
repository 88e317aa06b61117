#include "analyzer/check/rule.h"

const RulePage precision_loss_page = {
    .name = "precision-loss",
    .severity = SEVERITY_WARNING,
    .summary = "a result is far from the same kernel's in float64",
    .meaning =
        "Only `tirlint run` reports this. It runs the kernel again with its floats widened to "
        "float64, and an output differs from that by much more than its type's rounding explains.",
    .stakes = "A long sum in float16 stops growing once the total dwarfs each term. The kernel is "
              "free of faults and still gives wrong numbers, the more so the larger its inputs.",
    .remedy = "Accumulate in float32 and cast once at the end, or sum in a tree.",
};

const RuleCheck precision_loss_check = {0};
