#include "analyzer/check/rule.h"

const RulePage deadlock_page = {
    .name = "deadlock",
    .severity = SEVERITY_ERROR,
    .summary = "a thread waits for arrivals, bytes or a phase that never come",
    .meaning = "A thread blocks at an mbarrier or a named barrier, and whoever could release it has "
               "finished, is blocked too, or brings too few arrivals or bytes.",
    .stakes = "The kernel hangs, and the GPU with it, until the process is killed.",
    .remedy = "Initialise each mbarrier with the number of threads that arrive in one phase, and "
              "expect exactly the bytes that are copied. Give producer and consumer the same number "
              "of rounds. Flip the parity on each lap of a ring, and start the producer's at 1.",
    .roles = {"waits here", "meanwhile waits here", "meanwhile it waits at "},
};

const RuleCheck deadlock_check = {0};
