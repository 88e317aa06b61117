// parallel-race, vector-dependence and thread-race: one obligation for each storage that a loop or
// a kernel writes and shares.
#include "analyzer/check/races/races.h"

#include "analyzer/check/rules.h"

static void conclude(Facts *facts, IrRef function, Rule rule, Storage *storage, Conflict conflict) {
    storage->racy |= conflict.answer.kind != ANSWER_SAFE;
    if (conflict.answer.kind == ANSWER_SAFE)
        verdicts_prove(facts_verdicts(facts, function), rule, conflict.answer.step, 1);
    else if (conflict.answer.kind == ANSWER_UNKNOWN)
        facts_leave_open(facts, conflict.first->place, rule, conflict.first->site,
                         conflict.answer.reason);
    else
        conflict_report(rule, &conflict);
}

static void check_loop(Facts *facts, const Loop *loop) {
    bool parallel = loop->node->loop.kind == IR_LOOP_PARALLEL;
    Rivals *rivals = rivals_new(facts, parallel ? RIVALS_ITERATIONS : RIVALS_LANES, loop, NULL);
    Storages storages = contested_storages(rivals);
    VEC_EACH (storage, storages)
        conclude(facts, loop->function, parallel ? RULE_PARALLEL_RACE : RULE_VECTOR_DEPENDENCE,
                 *storage, find_conflict(rivals, *storage));
}

static Conflict worse(Conflict a, Conflict b) {
    if (a.answer.kind == ANSWER_SAFE && b.answer.kind == ANSWER_SAFE)
        return a.answer.step > b.answer.step ? a : b;
    return b.answer.kind == ANSWER_SAFE ||
                   (a.answer.kind != ANSWER_SAFE && a.answer.kind <= b.answer.kind)
               ? a
               : b;
}

static void check_kernel(Facts *facts, const Kernel *kernel) {
    Rivals *threads = rivals_new(facts, RIVALS_THREADS, NULL, kernel);
    Rivals *blocks = rivals_new(facts, RIVALS_BLOCKS, NULL, kernel);
    Storages storages = contested_storages(threads);
    VEC_EACH (storage, storages) {
        Conflict conflict = find_conflict(threads, *storage);
        if (conflict.answer.kind != ANSWER_CERTAIN && rivals_share(blocks, *storage))
            conflict = worse(conflict, find_conflict(blocks, *storage));
        conclude(facts, kernel->function, RULE_THREAD_RACE, *storage, conflict);
    }
}

void check_races(Facts *facts) {
    VEC_EACH (loop, facts->loops) {
        if ((*loop)->concurrent == *loop)
            check_loop(facts, *loop);
    }
    VEC_EACH (kernel, facts->kernels)
        check_kernel(facts, *kernel);
}
