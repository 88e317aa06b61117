// Steps and their limits: for the whole run, and for a while loop that gets nowhere.
#include "analyzer/exec/machine/machine.h"

enum {
    STEPS_BETWEEN_LOOKS = 1 << 17,
    LEAST_STEPS_FOR_A_WHILE = 5000000,
    WHILES_IN_THE_LIMIT = 400,
};

uint64_t steps_taken(const Machine *m) {
    return m->result.steps + (uint64_t)(m->granted - m->fuel);
}

void refuel(Machine *m) {
    const ExecRequest *request = m->request;
    m->result.steps = steps_taken(m);
    m->granted = m->fuel = 0;
    uint64_t limit = request->step_limit ? request->step_limit : UINT64_MAX;
    if (m->result.steps > limit)
        halt(m, EXEC_STEP_LIMIT,
             arena_format(m->arena, "it did not end within %llu steps", (unsigned long long)limit));
    uint64_t left = limit - m->result.steps;
    m->granted = m->fuel = left < STEPS_BETWEEN_LOOKS ? (int64_t)left : STEPS_BETWEEN_LOOKS;
    if (request->on_progress && !m->replaying)
        request->on_progress(m->result.steps, request->context);
}

void spend(Machine *m, uint64_t steps) {
    m->fuel -= (int64_t)steps;
    if (RARELY(m->fuel < 0))
        refuel(m);
}

static uint64_t allowance(const Machine *m) {
    uint64_t share = m->request->step_limit / WHILES_IN_THE_LIMIT;
    return share > LEAST_STEPS_FOR_A_WHILE ? share : LEAST_STEPS_FOR_A_WHILE;
}

// How far the condition's lower side is from its upper one.
static double gap_of(const Machine *m, const Instr *repeat) {
    return (double)m->regs[repeat->c].scalar.i - (double)m->regs[repeat->b].scalar.i;
}

static void begin_watch(Machine *m, const Instr *repeat) {
    m->regs[repeat->result] = (Value){.scalar.u = steps_taken(m)};
    m->regs[repeat->d] = (Value){.scalar.f = gap_of(m, repeat)};
}

bool while_is_due(Machine *m, const Instr *repeat, uint64_t round) {
    if (round == UNWATCHED_ROUNDS)
        begin_watch(m, repeat);
    return round > UNWATCHED_ROUNDS && m->request->step_limit &&
           steps_taken(m) - m->regs[repeat->result].scalar.u > allowance(m);
}

// It goes on if, at the pace at which its sides have neared, they meet within the run's limit.
void watch_while(Machine *m, const Instr *repeat) {
    if (!while_is_due(m, repeat, m->regs[repeat->a].scalar.u))
        return;
    const Value *r = m->regs;
    double gap = gap_of(m, repeat), now = (double)steps_taken(m);
    double pace = (r[repeat->d].scalar.f - gap) / (now - (double)r[repeat->result].scalar.u);
    if (pace <= 0 || pace * ((double)m->request->step_limit - now) < gap)
        halt(m, EXEC_STEP_LIMIT,
             arena_format(m->arena, "a while loop was not near its end after %llu steps",
                          (unsigned long long)allowance(m)));
    begin_watch(m, repeat);
}
