// Tries the methods in turn on one read.
#include "analyzer/check/init/init.h"

enum { MOST_WRITERS = 64, MOST_CASES = 16 };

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

Solution prove_written(Coverage *reading, const Access *read, UnsureReads *doubts) {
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
        VEC_PUSH(facts->arena, *doubts, (UnsureRead){read, written});
    return solution;
}
