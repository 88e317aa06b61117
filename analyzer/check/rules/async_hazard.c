#include "analyzer/check/rule.h"

const RulePage async_hazard_page = {
    .name = "async-hazard",
    .severity = SEVERITY_ERROR,
    .summary = "a cell is touched while an asynchronous operation may still use it",
    .meaning = "A copy or a tensor-core operation goes on after the thread has issued it. A cell "
               "that it writes is touched, or one that it reads is overwritten, before a wait has "
               "shown it complete to that thread. Or it starts before the cell's last use is known "
               "to be over, or before the fence that makes a thread's store visible to it.",
    .stakes = "The operation usually finishes in time, so tests pass. Under load, or on another "
              "GPU, a tile is now and then stale or half overwritten.",
    .remedy = "Commit the operation, and wait until few enough groups are in flight. A wait speaks "
              "for its own thread alone, so put the barrier after it. In a ring, release a stage "
              "only after its last read.",
    .is_race = true,
};

const RuleCheck async_hazard_check = {0};
