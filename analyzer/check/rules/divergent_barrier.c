#include "analyzer/check/rule.h"

const RulePage divergent_barrier_page = {
    .name = "divergent-barrier",
    .severity = SEVERITY_ERROR,
    .summary = "only some of a block's threads reach a barrier",
    .meaning = "A barrier stands under a condition, or in a loop, that differs between the threads "
               "of one block.",
    .stakes = "The threads that arrive wait for those that never will. Depending on the GPU, the "
              "kernel hangs or the barrier orders nothing.",
    .remedy = "Guard the work and not the barrier: move it out of the condition, and give every "
              "thread the same number of iterations.",
    .roles = {"reached", "not reached", "it is not reached at "},
};

const RuleCheck divergent_barrier_check = {0};
