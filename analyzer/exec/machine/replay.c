// Findings that name earlier accesses. Recording loop values at every access would slow down all
// runs, so a faulty run is repeated up to the times that its findings mention.
#include "analyzer/exec/machine/machine.h"

#include <inttypes.h>

uint64_t first_wanted(const PendingList *wanted, uint64_t after) {
    uint64_t first = UINT64_MAX;
    VEC_EACH (pending, *wanted) {
        for (size_t i = 0; i < COUNT_OF(pending->times); i++) {
            if (pending->times[i] > after && pending->times[i] < first)
                first = pending->times[i];
        }
    }
    return first;
}

Snapshot snapshot_of(Machine *m, const Target *place) {
    Snapshot snapshot = {exec_position(m->witness_arena, m), m->at};
    if (place) {
        const Memory *storage = storage_at(m, place->pointer);
        snapshot.buffer = place_buffer(m, place);
        snapshot.storage = storage->buffer;
        snapshot.allocation = storage->statement;
        snapshot.cell = place_cell(m, place);
        snapshot.kind = place->kind;
    }
    return snapshot;
}

void take_snapshots(Machine *m, const Target *place) {
    VEC_EACH (pending, m->wanted) {
        for (size_t i = 0; i < COUNT_OF(pending->times); i++) {
            if (pending->times[i] == m->time)
                pending->snapshots[i] = snapshot_of(m, place);
        }
    }
    m->next_wanted = first_wanted(&m->wanted, m->time);
    if (m->next_wanted == UINT64_MAX)
        halt(m, EXEC_FINISHED, NULL);
}

const char *describe_touch(Arena *arena, const Snapshot *snapshot) {
    return arena_format(arena, "%s %s element %" PRId64 " of %s",
                        describe_access(arena, snapshot->instr), touch_verb(snapshot->kind),
                        snapshot->cell, ir_name(snapshot->buffer));
}

static void complete_unwritten(Arena *arena, Finding *finding, const Pending *pending) {
    const Snapshot *origin = &pending->snapshots[0];
    const char *source =
        origin->buffer
            ? arena_format(arena, "%s, which nothing wrote", describe_touch(arena, origin))
            : arena_format(arena, "%s reads from a thread that takes no part",
                           describe_access(arena, origin->instr));
    finding->message = arena_format(arena, "%s, and the value reaches %s", source, pending->use);
    finding_note_allocation(arena, finding, origin->allocation);
}

static const char *remedy(Arena *arena, const Pending *pending) {
    const AgentRegion *region = pending->region;
    if (region->kind == REGION_PARALLEL || region->kind == REGION_VECTOR)
        return arena_format(arena, "keep the loop over %s serial", ir_name(region->loop->loop.var));
    if (region->kind == REGION_BLOCKS)
        return "no barrier orders blocks: give each its own elements, or use two kernels";
    if (pending->snapshots[0].instr->context->site.statement ==
        pending->snapshots[1].instr->context->site.statement)
        return "give each thread its own element, or put a barrier between the steps that share it";
    return "put a barrier between the two accesses";
}

static void complete_race(Arena *arena, Finding *finding, const Pending *pending) {
    static const char *const whereabouts[] = {
        [REGION_PARALLEL] = "in another iteration of the parallel loop over ",
        [REGION_VECTOR] = "in an earlier lane of the vectorized loop over ",
        [REGION_BLOCKS] = "in another block",
        [REGION_THREADS] = "in another thread, with no barrier between them"};
    const AgentRegion *region = pending->region;
    const Snapshot *other = &pending->snapshots[1];
    bool of_loop = region->kind == REGION_PARALLEL || region->kind == REGION_VECTOR;
    finding->message =
        arena_format(arena, "%s, which %s %s %s%s", describe_touch(arena, &pending->snapshots[0]),
                     describe_access(arena, other->instr), touch_verb(other->kind),
                     whereabouts[region->kind], of_loop ? ir_name(region->loop->loop.var) : "");
    finding->other = other->instr->context->site;
    finding->other_witness = other->position;
    VEC_PUSH(arena, finding->notes, remedy(arena, pending));
}

// Whether an element is unwritten or just not yet written is the race's doing.
static bool explained_by_race(const Machine *m, const Pending *unwritten) {
    VEC_EACH (race, m->pending) {
        if (race->region && race->snapshots[0].storage == unwritten->snapshots[0].storage)
            return true;
    }
    return false;
}

void complete_findings(Machine *m) {
    VEC_EACH (pending, m->pending) {
        Finding *finding = &m->result.findings.items[pending->finding].finding;
        const Snapshot *own = &pending->snapshots[0];
        if (!own->instr || own->instr->context->site.node != finding->site.node)
            continue;
        finding->witness = own->position;
        finding->buffer = own->buffer;
        finding->cell = own->cell;
        if (pending->clash)
            complete_clash(m->arena, finding, pending);
        else if (pending->region)
            complete_race(m->arena, finding, pending);
        else if (explained_by_race(m, pending))
            finding->message = NULL;
        else
            complete_unwritten(m->arena, finding, pending);
    }
    size_t kept = 0;
    VEC_EACH (found, m->result.findings) {
        if (found->finding.message)
            m->result.findings.items[kept++] = *found;
    }
    m->result.findings.count = kept;
}
