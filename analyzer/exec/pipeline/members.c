// What a team's threads know, and how they pass it on.
#include "analyzer/exec/pipeline/team.h"

Member *running_member(const Machine *m) {
    const Launch *launch = m->launch;
    const Team *team = launch->team;
    return &team->members[(size_t)(launch - team->blocks[0].launch) * launch->threads +
                          launch->thread];
}

void become_member(const Member *member) {
    switch_to(member->block, member->rank);
    member->block->m->at = member_at(member);
}

uint32_t new_window(Team *team, uint32_t first_member) {
    VEC_PUSH(team->arena, team->windows, first_member);
    return (uint32_t)team->windows.count - 1;
}

// Threads that issue an operation together have the component of the first.
uint32_t component_of(Team *team, Member *member, unsigned track) {
    if (member->components[track])
        return member->components[track];
    uint32_t together = track < IR_ENGINE_COUNT ? ir_engine_info(track)->threads : 1;
    uint32_t rank = member->rank / together * together, threads = member->block->launch->threads;
    size_t block = track * team->block_count + member->number / threads;
    uint32_t *window = &team->window_of[block * ((threads + WINDOW - 1) / WINDOW) + rank / WINDOW];
    if (!*window)
        *window = new_window(team, member->number - member->rank + rank / WINDOW * WINDOW);
    return member->components[track] = *window * WINDOW + rank % WINDOW;
}

bool knows_moment(const Member *member, const Outlook *outlook, Moment moment) {
    for (unsigned track = 0; track < TRACKS; track++) {
        if (member->components[track] == moment.component && outlook->own[track] >= moment.tick)
            return true;
    }
    return clock_at(outlook->others, moment.component) >= moment.tick;
}

Moment present_moment(Team *team, Member *member) {
    return (Moment){component_of(team, member, IR_ENGINE_NONE),
                    member->knows.known.own[IR_ENGINE_NONE]};
}

static void add_outlook(Team *team, const Member *member, const Outlook *outlook,
                        VectorClock **clock) {
    clock_gather(&team->clocks, clock, outlook->others);
    for (unsigned track = 0; track < TRACKS; track++) {
        if (outlook->own[track])
            clock_raise(&team->clocks, clock, member->components[track], outlook->own[track]);
    }
}

void add_knowledge(Team *team, const Member *member, const Knowledge *knowledge, Tidings *tidings) {
    add_outlook(team, member, &knowledge->known, &tidings->known);
    if (team->fenced_at)
        add_outlook(team, member, &knowledge->fenced, &tidings->fenced);
}

void release_to(Team *team, Member *member, Tidings *tidings) {
    add_knowledge(team, member, &member->knows, tidings);
    member->knows.known.own[IR_ENGINE_NONE]++;
}

void acquire_from(Team *team, Member *member, const Tidings *tidings) {
    clock_learn(&team->clocks, &member->knows.known.others, tidings->known);
    clock_learn(&team->clocks, &member->knows.fenced.others, tidings->fenced);
}

void assign_tidings(Team *team, Tidings *to, Tidings from) {
    clock_assign(&team->clocks, &to->known, from.known);
    clock_assign(&team->clocks, &to->fenced, from.fenced);
}

void assign_knowledge(Team *team, Knowledge *to, const Knowledge *from) {
    clock_assign(&team->clocks, &to->known.others, from->known.others);
    clock_assign(&team->clocks, &to->fenced.others, from->fenced.others);
    *to = *from;
}

void pool_knowledge(Team *team, const BlockRun *block, bool by_warp) {
    Member *members = &team->members[(size_t)(block - team->blocks) * block->launch->threads];
    for (uint32_t first = 0, end = 0; first < block->size; first = end) {
        Tidings tidings = {0};
        const Crew *warp = members[block->group[first]].warp;
        for (; end < block->size && (!by_warp || members[block->group[end]].warp == warp); end++)
            release_to(team, &members[block->group[end]], &tidings);
        for (uint32_t i = first; i < end; i++)
            acquire_from(team, &members[block->group[i]], &tidings);
        assign_tidings(team, &tidings, (Tidings){0});
    }
}

void spread_in_lock_step(Team *team, Member *member) {
    if (team->kernel->lock_step)
        add_knowledge(team, member, &member->knows, &team->spread);
}

int64_t steering_operand(Team *team, Reg reg) {
    Value value = team->m->regs[reg];
    if (value.taint && !observe(team->m, value.taint, USE_BRANCH))
        team->is_broken = true;
    return value.scalar.i;
}

void doubt_order(Team *team, uint32_t member) {
    Machine *m = team->m;
    if (m->order_matters)
        return;
    m->order_matters = true;
    m->doubt_thread = member;
    m->doubt_step = m->result.steps + (uint64_t)(m->granted - m->fuel);
}

void announce_event(const Team *team, const Member *member, ExecEvent event) {
    const Machine *m = team->m;
    if (!m->request->on_event || m->replaying)
        return;
    event.site = event.site.node ? event.site : m->at->context->site;
    event.thread = member->number;
    event.threads = member->block->launch->threads;
    event.time = m->time;
    event.move = team->moves;
    event.machine = m;
    m->request->on_event(&event, m->request->context);
}

void announce_at_gate(const Team *team, const Member *member, const Gate *gate, ExecEvent event) {
    event.barrier = gate->name;
    event.is_warps = gate->is_warps;
    event.number =
        event.kind == EXEC_EVENT_PASS && gate->came_to ? member->awaited + 1 : gate->phase;
    event.phase = event.number - gate->first_phase;
    announce_event(team, member, event);
}

void announce_access(const Team *team, const Member *member, const Touch *touch, ExecEvent event) {
    event.buffer = touch->storage->buffer;
    event.cell = storage_cell(team->m, touch->place);
    int64_t each = element_bits(team->m, touch->storage);
    event.cells = (ir_type_storage_bits(touch->place->type) + each - 1) / each;
    event.writes = touch->place->kind != TOUCH_READ;
    announce_event(team, member, event);
}
