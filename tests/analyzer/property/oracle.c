// The faults that only show when a run is compared with another.
#include "tests/analyzer/property/machine.h"

int oracle_argument(int inputs) {
    static const int arguments[INPUT_SETS] = {INT32_MIN / 2 + 3, 5, 1, 0};
    return arguments[inputs];
}

// Whether a branch differs by lane is up to TVM's simplifier, so a certain fault shows either way.
static void compare_with_lanes_at_once(Machine *m) {
    bool reordered = false;
    bool certain = !m->disturbed && !rule_in(RULE_VECTOR_DEPENDENCE, m->run.excused);
    for (int scalarizes = 0; scalarizes < 2; scalarizes++) {
        Machine other = {m->arena,
                         m->kernel,
                         .size = m->size,
                         .inputs = m->inputs,
                         .lanes_at_once = true,
                         .scalarizes = scalarizes};
        run_kernel(&other);
        reordered |= other.flow != m->flow;
        certain &= other.run.outputs != m->run.outputs && !other.lost && !other.disturbed;
    }
    m->stmt = m->kernel->body;
    m->raced |= reordered;
    if (reordered)
        note_fault(m, &(Lane){0}, RULE_VECTOR_DEPENDENCE, certain ? CERTAIN : ARGUABLE);
}

// It doesn't in x - x.
static bool unwritten_memory_matters(const Machine *m) {
    Machine other = {m->arena, m->kernel, .size = m->size, .inputs = m->inputs, .filler = 1};
    run_kernel(&other);
    return other.steering != m->steering || other.run.outputs != m->run.outputs;
}

static void doubt(Run *run, RuleSet rules) {
    VEC_EACH (fault, run->faults) {
        if (fault->gravity == CERTAIN && rule_in(fault->rule, rules))
            fault->gravity = ARGUABLE;
    }
}

Run oracle_run(Arena *arena, const Kernel *kernel, int size, int inputs) {
    Machine m = {arena, kernel, .size = size, .inputs = inputs};
    run_kernel(&m);
    if (kernel->features & WITH_VECTORIZED)
        compare_with_lanes_at_once(&m);
    if (m.run.garbled)
        doubt(&m.run, RACE_RULES);
    if (m.run.faults.count && !unwritten_memory_matters(&m))
        doubt(&m.run, RULE_BIT(RULE_UNINITIALIZED_READ));
    if (m.raced)
        m.run.excused |= RULE_BIT(RULE_UNINITIALIZED_READ);
    if (m.lost || ((m.raced || m.disturbed) && m.steered_by_memory))
        m.run.excused = ~(RuleSet)0;
    return m.run;
}
