// Tries the methods in turn on one read.
#include "analyzer/check/init/init.h"

enum { MOST_WRITERS = 64, MOST_CASES = 16, MOST_PIECES = 8 };

// Returns 1 as soon as ranges show that one writer is enough.
static Term written_by_any(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    Term known = facts_at(facts, read->place), any = facts->terms->zero;
    Interval bits = bits_touched(read);
    size_t cases = 0, tried = 0;
    for (size_t i = 0; i < reading->writers.count && tried < MOST_WRITERS; i++) {
        Writer *writer = reading->writers.items[i];
        if (writer->bits.hi < bits.lo || writer->bits.lo > bits.hi)
            continue;
        tried++;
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

// By the writes among the first `end` accesses, without a solver.
static bool is_written_before(Coverage *reading, size_t end, const Access *read) {
    Facts *facts = reading->facts;
    Coverage earlier = {facts, reading->storage, .enumerations = reading->enumerations};
    VEC_EACH (index, reading->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (*index < end && write->writes && !write->vague && !write->atomic)
            writers_add(&earlier, write);
    }
    bool written =
        written_by_any(&earlier, read) == facts->terms->one || listed_cells_cover(&earlier, read);
    reading->enumerations = earlier.enumerations;
    return written;
}

// The read where `condition` holds, with `iteration` for the loop's counter. Opaque values belong
// to one iteration, so what is known of them is dropped.
static Access *in_iteration(Facts *facts, const Access *read, const Loop *loop, Term iteration,
                            Term condition) {
    Terms *terms = facts->terms;
    Place *place = arena_copy(facts->arena, read->place, sizeof *place);
    place->given = terms->one;
    place->invariants = NULL;
    place->path = condition;
    for (size_t i = 0; i < term_conjuncts(read->place->path); i++) {
        Term guard = term_conjunct(read->place->path, i);
        if (!(guard->origins & ORIGIN_OPAQUE))
            place->path = term_and(terms, place->path,
                                   term_substitute(terms, guard, loop->counter.value, iteration));
    }
    Access *moved = arena_copy(facts->arena, read, sizeof *moved);
    moved->place = place;
    moved->view = NULL;
    moved->address = term_substitute(terms, read->address, loop->counter.value, iteration);
    return moved;
}

// Whether the loop writes the storage and moves the read's address, but the extent of no inner
// loop.
static bool may_be_pipeline(const Facts *facts, const Loop *loop, const Access *read) {
    Terms *terms = facts->terms;
    bool fits = loop_carries(loop, read) && loop->counter.value->kind == TERM_VAR &&
                counter_feeds(terms, &loop->counter, read->address) &&
                !((read->address->origins | loop->counter.extent->origins) & ORIGIN_OPAQUE);
    for (const Loop *inner = read->place->loop; fits && inner != loop; inner = inner->parent)
        fits = !counter_feeds(terms, &loop->counter, inner->counter.extent);
    return fits && loop_touches(facts, loop, read->storage, true);
}

// Double buffering: a loop reads what its previous iteration wrote, and at first what came before.
static bool is_pipelined(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    Terms *terms = facts->terms;
    for (const Loop *loop = read->place->loop; loop; loop = loop->parent) {
        if (!may_be_pipeline(facts, loop, read))
            continue;
        Term next = term_plus(terms, loop->counter.value, 1);
        Term goes_on = term_lt(terms, next, loop->counter.extent);
        if (!is_written_before(reading, loop->end, in_iteration(facts, read, loop, next, goes_on)))
            continue;
        read = in_iteration(facts, read, loop, terms->zero,
                            term_eq(terms, loop->counter.value, terms->zero));
        if (is_written_before(reading, loop->first, read))
            return true;
    }
    return false;
}

// A word that was written as several narrower elements.
static bool is_written_in_pieces(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    unsigned width = reading->writers.count ? reading->writers.items[0]->access->width : 0;
    if (!width || width >= read->width || read->width % width || read->width / width > MOST_PIECES)
        return false;
    for (unsigned start = 0; start < read->width; start += width) {
        Access *piece = arena_copy(facts->arena, read, sizeof *piece);
        piece->view = NULL;
        piece->width = width;
        piece->address = term_plus(facts->terms, read->address, start);
        if (written_by_any(reading, piece) != facts->terms->one &&
            !listed_cells_cover(reading, piece))
            return false;
    }
    return true;
}

static Solution ask_solvers(Coverage *reading, const Access *read, Term written) {
    Facts *facts = reading->facts;
    Solution solution = {SOLUTION_UNKNOWN};
    if (reading->failures >= MOST_FAILURES || reading->storage->racy)
        return solution;
    if (tiles_cover(reading, read))
        solution = (Solution){SOLUTION_NONE, STEP_ISL};
    else if (is_handed_over(facts, read))
        solution = find_unhanded(facts, read);
    if (solution.kind != SOLUTION_NONE && written != facts->terms->zero)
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
    if (reading->failures < MOST_FAILURES && !reading->storage->racy &&
        (is_pipelined(reading, read) || is_written_in_pieces(reading, read) ||
         listed_dimensions_cover(reading, read)))
        return quick;
    Solution solution = ask_solvers(reading, read, written);
    if (solution.kind != SOLUTION_NONE)
        VEC_PUSH(facts->arena, *doubts, (UnsureRead){read, written});
    return solution;
}
