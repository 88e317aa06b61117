#include "analyzer/check/races/races.h"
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

static Conflict worse(Conflict a, Conflict b) {
    if (a.answer.kind == ANSWER_SAFE && b.answer.kind == ANSWER_SAFE)
        return a.answer.step > b.answer.step ? a : b;
    return b.answer.kind == ANSWER_SAFE ||
                   (a.answer.kind != ANSWER_SAFE && a.answer.kind <= b.answer.kind)
               ? a
               : b;
}

static Conflict in_kernel(Rivals *threads, const Storage *storage) {
    Rivals *blocks = rivals_new(threads->facts, RIVALS_BLOCKS, NULL, threads->kernel);
    Conflict conflict = find_conflict(threads, storage);
    if (conflict.answer.kind != ANSWER_CERTAIN && rivals_share(blocks, storage))
        conflict = worse(conflict, find_conflict(blocks, storage));
    return conflict;
}

// TVM interleaves virtual threads statement by statement, and runs what does not mention them once.
static Conflict between_virtual_threads(Rivals *rivals, const Storage *storage) {
    Conflict conflict = find_conflict(rivals_with_threads(rivals, storage), storage);
    if (conflict.answer.kind == ANSWER_SAFE)
        return conflict;
    conflict.answer = (Answer){
        ANSWER_UNKNOWN,
        .reason = "virtual threads share a cell, and how TVM interleaves them is not modelled"};
    conflict.beyond_running = true;
    return conflict;
}

static void check(Facts *facts) {
    VEC_EACH (kernel, facts->kernels)
        races_check(rivals_new(facts, RIVALS_THREADS, NULL, *kernel), RULE_THREAD_RACE, in_kernel);
    VEC_EACH (loop, facts->loops) {
        if (loop_is_virtual(*loop))
            races_check(rivals_new(facts, RIVALS_ITERATIONS, *loop, NULL), RULE_THREAD_RACE,
                        between_virtual_threads);
    }
}

const RuleCheck thread_race_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_ACCESS,
    .within = WITHIN_THREADS,
    .run_checks_it = true,
};
