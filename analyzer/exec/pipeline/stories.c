// The findings of a team: what is in flight, who comes too early, and who waits for what.
#include "analyzer/exec/pipeline/team.h"
#include "ir/support/text.h"

#include <inttypes.h>

enum { MOST_LISTED_RANGES = 3, MOST_LISTED_WAITS = 6 };

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static const char *thread_name(const Team *team, const Member *member) {
    Arena *arena = team->m->arena;
    return team->block_count > 1 ? arena_format(arena, "thread %u of block %u", member->rank,
                                                member->block->launch->block)
                                 : arena_format(arena, "thread %u", member->rank);
}

// The first of those who made a footstep.
static const Member *walker(const Team *team, const Footstep *step) {
    return &team->members[team->windows.items[step->window] + (uint32_t)__builtin_ctz(step->lanes)];
}

static const char *why_unpaid(const Team *team, const Member *member, const Payment *payment) {
    Arena *arena = team->m->arena;
    const Gate *gate = payment->gate;
    if (!gate)
        return "it signals no mbarrier, so no wait can show it complete";
    uint32_t phase = payment->phase ? payment->phase - 1 : gate->phase;
    uint32_t seen = clock_at(member->knows.known.others, gate->component);
    const char *heard = seen > gate->first_phase ? arena_format(arena, "has seen only phase %u end",
                                                                seen - 1 - gate->first_phase)
                                                 : "has seen no phase end";
    return arena_format(arena,
                        "its bytes count in phase %u of %s, and %s %s: expect all the bytes of a "
                        "phase, and wait for that phase first",
                        phase - gate->first_phase, gate->name, thread_name(team, member), heard);
}

static const char *why_not_awaited(const Team *team, const Member *issuer, const Footstep *step) {
    Arena *arena = team->m->arena;
    const EngineQueue *queue = &issuer->queues[step->engine];
    const char *wait = ir_engine_info(step->engine)->wait, *who = thread_name(team, issuer);
    size_t group = 0;
    while (group < queue->groups.count && queue->groups.items[group] < step->tick)
        group++;
    if (group == queue->groups.count && step->tick <= queue->batches)
        return "it ends with an arrival at an mbarrier: wait for that phase first";
    if (group == queue->groups.count)
        return arena_format(arena, "%s has not committed it, and %s covers only what was committed",
                            who, wait);
    if (group >= queue->awaited_groups)
        return arena_format(arena, "%s has committed it, and has not waited since: put %s first",
                            who, wait);
    size_t newer = queue->awaited_groups - group - 1;
    const char *call = describe_access(arena, queue->await);
    if ((int64_t)newer >= queue->allowed)
        return arena_format(arena, "%s waits only until the source has been read", call);
    return arena_format(arena,
                        "%s lets %" PRId64 " group%s stay in flight, and %zu %s newer than this "
                        "one: it must allow at most %zu",
                        call, queue->allowed, plural(queue->allowed), newer,
                        newer == 1 ? "is" : "are", newer);
}

static const char *remedy(const Team *team, const Member *member, const Clash *clash) {
    Arena *arena = team->m->arena;
    const Footstep *step = &clash->step;
    const Member *other = walker(team, step);
    if (clash->missing)
        return arena_format(arena, "put %s after the store, and before %s",
                            ir_fence_name(clash->missing),
                            other == member ? "the operation" : "the barrier that follows it");
    if (team->m->program->code[step->pc].opcode == OP_MBARRIER_INIT ||
        team->m->at->opcode == OP_MBARRIER_INIT)
        return "put a barrier between an mbarrier's init and its other uses";
    if (!step->engine && !team->has_roles)
        return "put a barrier between the two accesses";
    if (!step->engine)
        return arena_format(arena,
                            "%s must first wait at a barrier where %s arrives after its access",
                            thread_name(team, member), thread_name(team, other));
    if (step->payment)
        return why_unpaid(team, member, &team->payments.items[step->payment]);
    if (other->knows.known.own[track_of(step->engine, step->kind)] < step->tick)
        return why_not_awaited(team, other, step);
    return arena_format(arena,
                        "%s has waited for it, but that tells %s nothing: put a barrier after %s",
                        thread_name(team, other), thread_name(team, member),
                        describe_access(arena, other->queues[step->engine].await));
}

static void note_schedule(const Team *team, Finding *finding) {
    if (team->schedule.order != EXEC_TOGETHER || team->schedule.signals != EXEC_LATE)
        VEC_PUSH(team->m->arena, finding->notes,
                 "it takes unlucky timing: a barrier's phase can end before a wait or an arrival "
                 "that was meant for it, or after one that was meant for the next");
}

void report_clash(Team *team, const Touch *touch, Clash clash) {
    Machine *m = team->m;
    const Member *member = running_member(m);
    Rule rule = clash.engine || clash.step.engine ? RULE_ASYNC_HAZARD : RULE_THREAD_RACE;
    announce_access(team, member, touch,
                    (ExecEvent){EXEC_EVENT_CONFLICT, .engine = clash.engine,
                                .number = clash.step.time,
                                .other_thread = walker(team, &clash.step)->number,
                                .other_engine = clash.step.engine});
    if (m->request->on_fault && !m->replaying)
        m->request->on_fault(rule, place_buffer(m, touch->place), place_cell(m, touch->place),
                             m->request->context);
    Finding *finding = begin_finding(m, rule, m->at->context);
    m->raced = true;
    if (finding) {
        finding->message = "two accesses race";
        VEC_PUSH(m->arena, finding->notes, remedy(team, member, &clash));
        note_schedule(team, finding);
        Pending pending = {m->result.findings.count - 1,
                           m->at->context->region,
                           {m->time},
                           .clash = arena_copy(m->scratch, &clash, sizeof clash)};
        VEC_PUSH(m->scratch, m->pending, pending);
    }
    halt(m, EXEC_FAULT, NULL);
}

void report_late_visit(Team *team, const Footstep *step, const Crew *host) {
    Machine *m = team->m;
    become_member(walker(team, step));
    Finding *finding = begin_finding(m, RULE_USE_AFTER_FREE, m->program->code[step->pc].context);
    if (finding) {
        finding->message = "a block may have finished while another uses its memory";
        VEC_PUSH(m->arena, finding->notes, "end the kernel with the cluster's barrier");
        Clash clash = {.host = arena_format(m->scratch, "block %u",
                                            team->members[host->first].block->launch->block)};
        Pending pending = {m->result.findings.count - 1, .times = {step->time},
                           .clash = arena_copy(m->scratch, &clash, sizeof clash)};
        VEC_PUSH(m->scratch, m->pending, pending);
    }
    halt(m, EXEC_FAULT, NULL);
}

void complete_clash(Arena *arena, Finding *finding, const Pending *pending) {
    const Clash *clash = pending->clash;
    const Snapshot *other = &pending->snapshots[1];
    const char *own = describe_touch(arena, &pending->snapshots[0]);
    if (clash->host)
        finding->message =
            arena_format(arena, "%s in %s, which may have finished", own, clash->host);
    if (!other->instr)
        return;
    const char *theirs = describe_access(arena, other->instr), *verb = touch_verb(other->kind);
    if (clash->missing)
        finding->message = arena_format(arena, "%s, which %s %s, with no %s between them", own,
                                        theirs, verb, ir_fence_name(clash->missing));
    else if (clash->step.engine)
        finding->message =
            arena_format(arena, "%s, while the %s that %s it may be in flight: %s", own,
                         ir_engine_info(clash->step.engine)->operation, verb, theirs);
    else
        finding->message =
            arena_format(arena, "%s, which %s %s in another thread, with no barrier between them",
                         own, theirs, verb);
    finding->other = other->instr->context->site;
    finding->other_witness = other->position;
}

// Those that have exited fare alike too.
static bool fare_alike(const Member *one, const Member *other) {
    return one->block == other->block && member_at(one) == member_at(other) &&
           one->gate == other->gate && (!one->gate || one->awaited == other->awaited);
}

// "threads 0 to 31 wait"; it marks them as `named`.
static const char *company(const Team *team, const Member *first, bool *named, const char *one_does,
                           const char *several_do) {
    Text text = {.arena = team->m->arena};
    const Member *end = &team->members[first->whole_block->first + first->whole_block->size];
    size_t ranges = 0, count = 0;
    for (const Member *member = first; member < end; member++) {
        if (!fare_alike(first, member))
            continue;
        named[member->number] = true;
        count++;
        bool starts = member == first || !fare_alike(first, member - 1);
        bool ends = member + 1 == end || !fare_alike(first, member + 1);
        ranges += starts;
        if (ranges <= MOST_LISTED_RANGES && (starts || ends))
            text_format(&text, "%s%u", member == first ? "" : starts ? ", " : " to ", member->rank);
    }
    if (ranges > MOST_LISTED_RANGES)
        text_add(&text, " and more");
    if (team->block_count > 1)
        text_format(&text, " of block %u", first->block->launch->block);
    return arena_format(text.arena, "thread%s %s %s", plural((int64_t)count), text_string(&text),
                        count == 1 ? one_does : several_do);
}

static const char *shortfall(const Team *team, const Gate *gate) {
    Text text = {.arena = team->m->arena};
    int64_t pending = gate->pending;
    for (uint32_t i = 0; gate->awaits_all && i < gate->size; i++)
        pending -= gate->came_to[i] <= gate->phase && has_exited(&team->members[gate->first + i]);
    if (pending == 1 && gate->count == 1)
        text_add(&text, "lacks its one arrival");
    else if (pending > 0)
        text_format(&text, "lacks %" PRId64 " of its %" PRId64 " arrivals", pending, gate->count);
    else if (pending < 0)
        text_format(&text, "got %" PRId64 " arrival%s too many", -pending, plural(-pending));
    if (gate->bytes)
        text_format(&text, "%s%s %" PRId64 " bytes%s", pending ? " and " : "",
                    gate->bytes > 0 ? "lacks" : "got", gate->bytes > 0 ? gate->bytes : -gate->bytes,
                    gate->bytes > 0 ? "" : " more than it expects");
    return text_string(&text);
}

static const char *describe_wait(const Team *team, const Member *member, bool *named) {
    const Gate *gate = member->gate;
    return arena_format(team->m->arena, "%s for phase %u of %s, which %s",
                        company(team, member, named, "waits", "wait"),
                        gate->phase - gate->first_phase, gate->name, shortfall(team, gate));
}

// The barrier to blame is one that has seen a part of what it needs, and is not for all.
static int blame(const Member *member) {
    const Gate *gate = member->gate;
    if (!gate)
        return 0;
    return gate->awaits_all ? 1 : gate->pending != gate->count || gate->bytes ? 3 : 2;
}

// The hardware counts a whole warp for any of its threads.
static void refuse_partial_warps(const Team *team, const Gate *gate) {
    int64_t lanes = 0;
    const Crew *counted = NULL;
    for (uint32_t i = 0; gate->came_to && !gate->awaits_all && i < gate->size; i++) {
        const Crew *warp = team->members[gate->first + i].warp;
        if (gate->came_to[i] > gate->phase && warp != counted) {
            lanes += IR_CUDA_WARP_SIZE;
            counted = warp;
        }
    }
    if (counted && gate->count % IR_CUDA_WARP_SIZE == 0 && lanes >= gate->count)
        halt(team->m, EXEC_UNSUPPORTED, "only a part of a warp comes to a named barrier");
}

static void note_others(const Team *team, Finding *finding, bool *named) {
    Machine *m = team->m;
    for (const Member *member = team->members; member < team->members + team->size; member++) {
        if (named[member->number] || finding->notes.count >= MOST_LISTED_WAITS)
            continue;
        const char *note = member->gate
                               ? describe_wait(team, member, named)
                               : company(team, member, named, "has finished", "have finished");
        VEC_PUSH(m->arena, finding->notes, note);
        if (member->gate && !finding->other.node) {
            become_member(member);
            finding->other = m->at->context->site;
            finding->other_witness = exec_position(m->arena, m);
        }
    }
}

void report_deadlock(Team *team) {
    Machine *m = team->m;
    if (team->is_broken)
        halt(m, EXEC_FAULT, NULL);
    const Member *victim = team->members;
    for (const Member *member = team->members; member < team->members + team->size; member++) {
        victim = blame(member) > blame(victim) ? member : victim;
        if (!member->gate)
            continue;
        if (member == team->members || member[-1].gate != member->gate)
            refuse_partial_warps(team, member->gate);
        become_member(member);
        if (m->request->on_event)
            announce_at_gate(team, member, member->gate,
                             (ExecEvent){EXEC_EVENT_STUCK, .lack = shortfall(team, member->gate)});
    }
    become_member(victim);
    Finding *finding = begin_finding(m, RULE_DEADLOCK, m->at->context);
    bool *named = ARENA_ARRAY(team->arena, bool, team->size);
    finding->message = describe_wait(team, victim, named);
    note_others(team, finding, named);
    const Gate *gate = victim->gate;
    if (!gate->came_to && gate->phase >= gate->first_phase + 2 &&
        !knows_phases(gate, gate->phase - 1, victim, &victim->knows.known, 0))
        VEC_PUSH(m->arena, finding->notes,
                 "a parity tells only two phases apart, and this barrier has run further ahead");
    note_schedule(team, finding);
    halt(m, EXEC_FAULT, NULL);
}
