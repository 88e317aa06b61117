// uninitialized-read: one obligation for each read of an allocation.
#include "analyzer/check/init/init.h"

#include "analyzer/check/rules.h"

enum { MOST_WRITERS = 64, MOST_CASES = 16, MOST_FAILURES = 8 };

// The same thread wrote this very address earlier in this iteration.
static bool follows(const Access *write, const Access *read) {
    return write && write_can_reach(write, read) && write->width >= read->width &&
           loop_encloses(write->place->loop, read->place->loop) &&
           term_includes(read->place->path, write->place->path);
}

// Returns 1 as soon as ranges show that one writer is enough.
static Term written_by_any(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    Term known = facts_at(facts, read->place), any = facts->terms->zero;
    size_t cases = 0;
    for (size_t i = 0; i < reading->writers.count && i < MOST_WRITERS; i++) {
        Writer *writer = reading->writers.items[i];
        TermVec addresses = writer_addresses(facts->terms, writer);
        for (size_t j = 0; j < addresses.count && write_can_reach(writer->access, read); j++) {
            Term written = written_if(facts, writer->access, addresses.items[j], read);
            if (ranges_prove(facts->prover, known, written))
                return facts->terms->one;
            if (written != facts->terms->zero && cases++ < MOST_CASES)
                any = term_or(facts->terms, any, written);
        }
    }
    return any;
}

static Solution ask_solvers(Coverage *reading, const Access *read, Term written) {
    Facts *facts = reading->facts;
    Solution solution = {SOLUTION_UNKNOWN};
    if (reading->failures >= MOST_FAILURES || reading->storage->racy)
        return solution;
    if (written != facts->terms->zero)
        solution = prover_prove(facts->prover, facts_at(facts, read->place), written);
    if (solution.kind != SOLUTION_NONE)
        solution = find_unwritten(facts, read);
    reading->failures += solution.kind != SOLUTION_NONE;
    if (solution.kind == SOLUTION_FOUND && !facts->suspect_sizes)
        facts->suspect_sizes = solution.model;
    return solution;
}

static Solution prove_written(Coverage *reading, const Access *read, Doubts *doubts) {
    Facts *facts = reading->facts;
    Solution quick = {SOLUTION_NONE, STEP_RANGES};
    if (reading->listing_helped && listed_cells_cover(reading, read))
        return quick;
    Term written = written_by_any(reading, read), known = facts_at(facts, read->place);
    if (written == facts->terms->one || known == facts->terms->zero)
        return quick;
    if (!reading->listing_helped && listed_cells_cover(reading, read)) {
        reading->listing_helped = true;
        return quick;
    }
    Solution solution = ask_solvers(reading, read, written);
    if (solution.kind != SOLUTION_NONE)
        VEC_PUSH(facts->arena, *doubts, (Doubt){read, written});
    return solution;
}

static const char *why_unknown(const Facts *facts, const Access *read) {
    VEC_EACH (index, read->storage->accesses) {
        if (facts->accesses.items[*index].vague)
            return facts->accesses.items[*index].vague;
    }
    if (read->storage->racy)
        return "a race on its memory leaves the order of writes and reads open";
    return "it may read a cell that nothing wrote, and where that value goes is not known";
}

static void check_storage(Facts *facts, Storage *storage, Doubts *doubts) {
    Coverage reading = {facts, storage};
    Map first_writes = {0}, last_writes = {0};
    VEC_EACH (index, storage->accesses) {
        const Access *access = &facts->accesses.items[*index];
        const Access *first = map_get(&first_writes, access->address);
        bool repeats =
            follows(first, access) || follows(map_get(&last_writes, access->address), access);
        if (access->writes) {
            if (access->vague || access->atomic || repeats)
                continue;
            map_put(facts->arena, first ? &last_writes : &first_writes, access->address, access);
            writers_add(&reading, access);
            continue;
        }
        Solution solution = repeats ? (Solution){SOLUTION_NONE, STEP_RANGES}
                                    : prove_written(&reading, access, doubts);
        if (solution.kind == SOLUTION_NONE)
            facts_prove(facts, access->place, RULE_UNINITIALIZED_READ, solution.step);
    }
}

static void conclude(Facts *facts, Spot spot, const char *doubt) {
    if (doubt)
        facts_leave_open(facts, spot.place, RULE_UNINITIALIZED_READ, spot.site, doubt);
    else
        facts_prove(facts, spot.place, RULE_UNINITIALIZED_READ, STEP_RANGES);
}

void check_initialisation(Facts *facts) {
    Doubts doubts = {0};
    VEC_EACH (storage, facts->storages) {
        IrRef allocation = (*storage)->allocation;
        if (!allocation || (allocation->kind == IR_ALLOC && allocation->alloc.contents.count))
            continue;
        check_storage(facts, *storage, &doubts);
        if ((*storage)->escaped)
            conclude(facts,
                     (Spot){{allocation, allocation}, &(Place){.function = (*storage)->function}},
                     "it may be read through a pointer that is not followed");
    }
    bool harmless =
        (doubts.count || facts->partial_shuffles.count) && values_go_nowhere(facts, doubts);
    facts->suspect_sizes = harmless ? NULL : facts->suspect_sizes;
    VEC_EACH (doubt, doubts) {
        const Access *read = doubt->read;
        if (harmless || doubt - doubts.items >= MOST_FAILURES || !refute_unwritten(facts, read))
            conclude(facts, (Spot){read->site, read->place},
                     harmless ? NULL : why_unknown(facts, read));
    }
    VEC_EACH (shuffle, facts->partial_shuffles)
        conclude(facts, *shuffle,
                 harmless ? NULL : "it may take a value from a lane that is absent or idle");
}
