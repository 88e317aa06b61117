// Races, by comparing each access with every earlier one.
#include "tests/analyzer/property/machine.h"

static bool unordered(const Machine *m, const Storage *storage, const Access *a, const Access *b) {
    if (a->region != b->region)
        return false;
    if (a->group != b->group)
        return true;
    if ((m->kernel->features & IN_LOCK_STEP) && storage->scope == SHARED && a->step != b->step)
        return false;
    return a->thread != b->thread && a->phase == b->phase;
}

static Gravity gravity_of(const Access *earlier, const Access *later) {
    if (earlier->start != later->start || earlier->bytes != later->bytes)
        return ARGUABLE;
    if (earlier->number != later->number)
        return CERTAIN;
    if (earlier->writes && later->writes)
        return HARMLESS;
    return earlier->changes && later->source == earlier->name ? CERTAIN : ARGUABLE;
}

void note_access(Machine *m, const Lane *lane, Storage *storage, Access access) {
    if (!m->region)
        return;
    access.region = m->region;
    access.group = m->group;
    access.thread = lane->thread;
    access.phase = m->phase;
    access.step = m->steps;
    int worst = -1;
    VEC_EACH (earlier, storage->accesses) {
        if ((earlier->writes || access.writes) && earlier->start < access.start + access.bytes &&
            access.start < earlier->start + earlier->bytes &&
            unordered(m, storage, earlier, &access)) {
            int gravity = (int)gravity_of(earlier, &access);
            worst = gravity > worst ? gravity : worst;
        }
    }
    if (worst >= 0)
        note_fault(m, lane, m->block_size ? RULE_THREAD_RACE : RULE_PARALLEL_RACE,
                   worst == CERTAIN && m->disturbed ? ARGUABLE : (Gravity)worst);
    m->raced |= worst > HARMLESS;
    m->disturbed |= worst == CERTAIN;
    if (!m->unchosen)
        VEC_PUSH(m->arena, storage->accesses, access);
}
