// Loops and launches that have a plan. What is proved independent is cut into shares, each with a
// machine of its own. The shares do not depend on the number of threads, so nothing else does.
#include "analyzer/exec/machine/machine.h"
#include "analyzer/exec/sweep/plan.h"
#include "ir/support/pool.h"

#include <math.h>
#include <stdatomic.h>

enum { MOST_SHARES = 128, ROUNDS_IN_A_SWEPT_SHARE = 128, LEAST_NANOSECONDS_A_SHARE = 500000 };

typedef struct {
    const Machine *owner;
    const Instr *start;
    ShareWork *work;
    uint64_t count, shares;
    uint64_t steps_before;
    atomic_uint_fast64_t steps, swept;
    atomic_bool gave_up;
} Sharing;

typedef struct {
    Sharing *sharing;
    Machine *m;
    bool is_on_owners_thread;
    uint64_t counted; // of its steps
} WorkShare;

static bool is_past_limit(const Sharing *sharing) {
    uint64_t limit = sharing->owner->request->step_limit;
    return limit && sharing->steps_before + sharing->steps > limit;
}

static void count_steps(WorkShare *share, uint64_t steps) {
    share->sharing->steps += steps - share->counted;
    share->counted = steps;
}

static void look_at_others(uint64_t steps, void *context) {
    WorkShare *share = context;
    Sharing *sharing = share->sharing;
    const ExecRequest *request = sharing->owner->request;
    count_steps(share, steps);
    if (sharing->gave_up || is_past_limit(sharing))
        halt(share->m, EXEC_STEP_LIMIT, NULL);
    if (request->on_progress && share->is_on_owners_thread)
        request->on_progress(sharing->steps_before + sharing->steps, request->context);
}

static void borrow(Machine *m, const Machine *owner) {
    m->regs = arena_copy(m->scratch, owner->regs, m->program->register_count * sizeof(Value));
    size_t count = owner->storages.count;
    m->storages.items = arena_copy(m->scratch, owner->storages.items, count * sizeof(Memory *));
    m->borrowed = m->storages.count = m->storages.capacity = count;
    m->footprint = owner->footprint;
    m->time = owner->time;
    if (owner->launch) {
        m->launch = arena_copy(m->scratch, owner->launch, sizeof(Launch));
        m->launch->arena = m->scratch;
    }
}

static bool finishes(Machine *m, const Sharing *sharing, uint64_t first, uint64_t end) {
    if (setjmp(m->halt))
        return false;
    sharing->work(m, sharing->start, first, end);
    return !m->result.followed_undefined;
}

static uint64_t start_of_share(const Sharing *sharing, uint64_t number) {
    uint64_t size = sharing->count / sharing->shares, larger = sharing->count % sharing->shares;
    return number * size + (number < larger ? number : larger);
}

static void run_share(const PoolTask *task) {
    Sharing *sharing = task->context;
    if (sharing->gave_up || is_past_limit(sharing))
        return;
    Arena *arena = arena_new(task->arena);
    ExecRequest request = *sharing->owner->request;
    Machine *m = new_machine(arena, arena, &request, sharing->owner->program);
    WorkShare share = {sharing, m, task->worker == 0};
    request.on_progress = look_at_others;
    request.context = &share;
    borrow(m, sharing->owner);
    bool finished = finishes(m, sharing, start_of_share(sharing, task->index),
                             start_of_share(sharing, task->index + 1));
    count_steps(&share, steps_taken(m));
    sharing->swept += m->result.swept;
    if (!finished && !is_past_limit(sharing))
        sharing->gave_up = true;
    arena_free(arena);
}

// A share must be worth a thread, and the copies of the registers and the list of storages.
static uint64_t shares_for(const Machine *m, const SweepPlan *plan, uint64_t count,
                           uint64_t grain) {
    if (!plan || !plan->may_be_shared || m->borrowed || m->request->on_access)
        return 1;
    if (m->request->pace == EXEC_EAGER)
        return count < 4 ? count : 2;
    double least = LEAST_NANOSECONDS_A_SHARE +
                   100.0 * (double)(m->program->register_count + m->storages.count);
    uint64_t worthwhile = (uint64_t)fmin((double)count * plan->cost / least, MOST_SHARES);
    return count / grain < worthwhile ? count / grain : worthwhile;
}

void run_in_shares(Machine *m, const Instr *start, uint64_t count, ShareWork *work) {
    const SweepPlan *plan = start->opcode == OP_LAUNCH ? start->kernel->plan : start->plan;
    uint64_t grain = start->opcode != OP_LAUNCH && plan->steps ? ROUNDS_IN_A_SWEPT_SHARE : 1;
    Sharing sharing = {m, start, work, count, shares_for(m, plan, count, grain), steps_taken(m)};
    if (sharing.shares < 2 || (m->launch && start->opcode != OP_LAUNCH)) {
        work(m, start, 0, count);
        return;
    }
    Arena *arena = arena_new(m->scratch);
    pool_run(arena, m->request->jobs, sharing.shares, run_share, &sharing);
    arena_free(arena);
    if (sharing.gave_up)
        give_up(m);
    m->result.swept += sharing.swept;
    m->result.shares += sharing.shares;
    spend(m, is_past_limit(&sharing) ? m->request->step_limit + 1 - sharing.steps_before
                                     : sharing.steps);
}

static void run_one_by_one(Machine *m, const Instr *loop, uint64_t first, uint64_t end) {
    Value *r = m->regs;
    for (uint64_t round = first; round < end; round++) {
        r[loop->result] = (Value){.scalar.u = r[loop->a].scalar.u + round * r[loop->c].scalar.u};
        spend(m, interpret(m, r, loop + 1)->steps);
    }
}

static void run_rounds(Machine *m, const Instr *loop, uint64_t first, uint64_t end) {
    const SweepPlan *plan = loop->plan;
    uint64_t alone = !plan->steps ? end : plan->folds ? first + 1 : first;
    run_one_by_one(m, loop, first, alone);
    for (first = alone; first < end;) {
        uint64_t sweeps = (end - first - 1) / MOST_ROUNDS_IN_A_SWEEP + 1;
        uint32_t count = (uint32_t)((end - first) / sweeps);
        if (!sweep_rounds(m, loop, first, count))
            run_one_by_one(m, loop, first, first + count);
        first += count;
    }
}

void run_planned_loop(Machine *m, const Instr *loop) {
    const Value *r = m->regs;
    uint64_t rounds = (r[loop->b].scalar.u - r[loop->a].scalar.u - 1) / r[loop->c].scalar.u + 1;
    run_in_shares(m, loop, rounds, run_rounds);
}
