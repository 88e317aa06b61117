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

// The kind of a proxy fence is not kept, and that for shared memory does not cover global memory.
static void note_global_proxies(Facts *facts) {
    VEC_EACH (storage, facts->storages) {
        const Access *store = NULL, *load = NULL;
        for (size_t i = 0; (*storage)->scope == IR_SCOPE_GLOBAL && i < (*storage)->accesses.count;
             i++) {
            const Access *access = &facts->accesses.items[(*storage)->accesses.items[i]];
            store = access->writes && !access->operation ? access : store;
            load =
                !access->writes && access->operation && access->operation->engine == IR_ENGINE_BULK
                    ? access
                    : load;
            if (store && load && store->place->kernel == load->place->kernel)
                facts_assume(facts, access->place,
                             "a bulk copy sees its kernel's earlier stores to global memory");
        }
    }
}

static void check(Facts *facts) {
    note_global_proxies(facts);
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
