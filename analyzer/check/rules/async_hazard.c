#include "analyzer/check/races/races.h"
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

static Conflict in_flight(Rivals *threads, const Storage *storage) {
    if (storage->scope != IR_SCOPE_LOCAL)
        return find_conflict(threads, storage);
    return find_conflict(rivals_agreeing(threads, threads->distinct), storage);
}

static bool is_awaited(const Kernel *kernel, const Operation *operation) {
    VEC_EACH (at, kernel->events) {
        const SyncEvent *event = *at;
        if (event->op == IR_OP_AWAIT && event->kind == (int)operation->engine &&
            event->at.rank > operation->at.rank && event->count->range.lo <= 0)
            return true;
    }
    return false;
}

// The manual does not say what becomes of a copy whose block has ended.
static void note_last_stores(Facts *facts) {
    VEC_EACH (access, facts->accesses) {
        const Operation *operation = access->operation;
        if (operation && operation->engine == IR_ENGINE_BULK && !operation->pays &&
            access->storage->scope == IR_SCOPE_SHARED &&
            !is_awaited(access->place->kernel, operation))
            facts_assume(facts, access->place,
                         "a block's shared memory lasts until its bulk stores have read it");
    }
}

static void check(Facts *facts) {
    note_last_stores(facts);
    VEC_EACH (kernel, facts->kernels) {
        Rivals *threads = rivals_new(facts, RIVALS_THREADS, NULL, *kernel);
        threads->in_flight = true;
        races_check(threads, RULE_ASYNC_HAZARD, in_flight);
    }
    races_leave_peers_open(facts, RULE_ASYNC_HAZARD);
    // Outside a kernel nothing is in flight.
    VEC_EACH (access, facts->accesses) {
        if (!access->place->kernel)
            ledger_claim(&facts->ledger, RULE_ASYNC_HAZARD, access->site.node);
    }
}

const RuleCheck async_hazard_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_ACCESS,
    .within = WITHIN_THREADS,
    .run_checks_it = true,
};
