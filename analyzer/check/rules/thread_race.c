#include "analyzer/check/rule.h"

const RulePage thread_race_page = {
    .name = "thread-race",
    .severity = SEVERITY_ERROR,
    .summary = "two GPU threads touch one cell with no barrier between",
    .meaning =
        "Two threads access the same cell, at least one writes it, and no barrier orders them. "
        "Threads of different blocks are never ordered. Until a kernel is split off its host, "
        "barriers are TVM's to insert and their absence is no fault; --barriers overrides that.",
    .stakes = "The result depends on how the warps are scheduled. It is often right on a lightly "
              "loaded GPU, and wrong in production.",
    .remedy = "Put T.tvm_storage_sync(\"shared\") between the write and the read. In a loop, a "
              "second one must separate the read from the next iteration's write. Between blocks, "
              "use atomics or two kernels.",
    .is_race = true,
};

const RuleCheck thread_race_check = {0};
