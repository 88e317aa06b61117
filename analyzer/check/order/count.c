// How often a thread has passed some events before a moment, as a closed form.
#include "analyzer/check/order/channel.h"

// After an iteration's last barrier comes the phase in which the next iteration starts.
static Term phase_outside(Terms *terms, const Loop *loop, Term inside) {
    if (loop->barriers == terms->zero)
        return loop->phase_before;
    if (!loop->phase_step)
        return term_add(terms, term_add(terms, loop->phase_before, inside),
                        term_opaque(terms, (Interval){0, WIDE_INFINITY}));
    if (loop->phase_step != loop->barriers)
        inside =
            term_choice(terms, term_eq(terms, inside, loop->barriers), loop->phase_step, inside);
    return term_add(terms, term_add(terms, loop->phase_before, inside),
                    term_mul(terms, loop->counter.value, loop->phase_step));
}

// A moment just after an event shares its rank with whatever follows, so the place counts too.
static const void *key_of(Order *order, Instant at) {
    Term rank = term_constant(order->terms, at.place ? (Wide)at.rank : -1);
    Term loop = at.place && at.place->loop ? at.place->loop->instance : order->terms->zero;
    Term parts[] = {rank, loop, at.place ? at.place->path : rank, at.place ? at.phase : rank};
    return term_apply(order->terms, -1, NULL, 0, rank->range, parts, COUNT_OF(parts));
}

Term barriers_before(Order *order, Instant at) {
    if (at.place->loop == order->kernel->loop)
        return at.phase;
    const void *key = key_of(order, at);
    Term phase = map_get(&order->phases, key);
    if (phase)
        return phase;
    phase = at.phase;
    for (const Loop *loop = at.place->loop; loop != order->kernel->loop; loop = loop->parent)
        phase = phase_outside(order->terms, loop, phase);
    map_put(order->facts->arena, &order->phases, key, phase);
    return phase;
}

Instant instant_after(Order *order, const SyncEvent *event) {
    return (Instant){event->at.place, event->at.rank + 1,
                     term_plus(order->terms, event->at.phase, event->op == IR_OP_STORAGE_SYNC)};
}

// False unless the test compares the counter with something that no loop changes.
static bool narrow(Terms *terms, Rounds *rounds, Term test, uint32_t own_from) {
    Term lowest = rounds->innermost->counter.value;
    if (lowest->kind != TERM_VAR || (test->kind != TERM_NONNEGATIVE && test->kind != TERM_ZERO))
        return false;
    Wide slope = term_factor_of(test->args[0], lowest);
    Term rest = term_combine(terms, test->args[0], 1, rounds->counter, -slope);
    if (!slope || rest->newest >= own_from)
        return false;
    // A while loop ends at the first test that fails, even if a later one would hold.
    bool from_below = slope > 0 || test->kind == TERM_ZERO;
    if (from_below && rounds->loop->tested && term_includes(rounds->loop->tested, test))
        return false;
    Term step = term_constant(terms, wide_abs(slope));
    Term limit = slope > 0 ? term_scale(terms, rest, -1) : rest;
    if (from_below)
        rounds->from =
            term_max(terms, rounds->from,
                     term_div(terms, term_plus(terms, limit, wide_abs(slope) - 1), step));
    if (slope < 0 || test->kind == TERM_ZERO)
        rounds->below =
            term_min(terms, rounds->below, term_plus(terms, term_div(terms, limit, step), 1));
    return true;
}

static bool list_rounds(Order *order, Recurring *occurrence, const Loop *loop, const Loop *scope) {
    if (loop == scope)
        return true;
    if (!list_rounds(order, occurrence, loop->parent, scope))
        return false;
    VEC_PUSH(order->facts->arena, occurrence->rounds,
             (Rounds){loop, loop, loop->counter.value, order->terms->zero, loop->counter.extent});
    return loop_is_serial(loop) && !loop->skips &&
           loop->counter.extent->newest < occurrence->rounds.items[0].loop->own_from;
}

// Makes one of the rounds at this position and the next, if those are all of a constant extent.
static bool fuse(Terms *terms, Recurring *occurrence, size_t at) {
    Rounds *outer = &occurrence->rounds.items[at], inner = outer[1];
    Term extent = inner.loop->counter.extent;
    if (inner.loop != inner.innermost || inner.from != terms->zero || inner.below != extent ||
        !term_is_constant(extent) || extent->constant < 1)
        return false;
    *outer = (Rounds){outer->loop, inner.loop,
                      term_combine(terms, outer->counter, extent->constant, inner.counter, 1),
                      term_scale(terms, outer->from, extent->constant),
                      term_scale(terms, outer->below, extent->constant)};
    occurrence->rounds.count--;
    for (size_t i = at + 1; i < occurrence->rounds.count; i++)
        occurrence->rounds.items[i] = occurrence->rounds.items[i + 1];
    return true;
}

static bool moves(Terms *terms, const Rounds *rounds, Term test) {
    for (const Loop *loop = rounds->innermost; loop != rounds->loop->parent; loop = loop->parent) {
        if (counter_feeds(terms, &loop->counter, test))
            return true;
    }
    return false;
}

typedef enum { TEST_SORTED, TEST_TIES_LOOPS, TEST_IRREGULAR } TestFate;

static TestFate sort_test(Order *order, Recurring *occurrence, Term test, bool may_fuse) {
    Terms *terms = order->terms;
    size_t count = occurrence->rounds.count, first = count, last = 0;
    uint32_t own_from = count ? occurrence->rounds.items[0].loop->own_from : UINT32_MAX;
    if (test->newest < own_from) {
        Term *part = is_of_thread(order, test) ? &occurrence->threads : &occurrence->guard;
        *part = term_and(terms, *part, test);
        return TEST_SORTED;
    }
    for (size_t i = 0; i < count; i++) {
        if (moves(terms, &occurrence->rounds.items[i], test)) {
            first = first < i ? first : i;
            last = i;
        }
    }
    if (first == count || test->origins & ORIGIN_OPAQUE)
        return TEST_IRREGULAR;
    if (first < last && !may_fuse)
        return TEST_TIES_LOOPS;
    for (size_t i = first; i < last; i++) {
        if (!fuse(terms, occurrence, first))
            return TEST_IRREGULAR;
    }
    Rounds *rounds = &occurrence->rounds.items[first];
    bool is_bound = first == last && term_includes(rounds->loop->entered, test);
    return is_bound || narrow(terms, rounds, test, own_from) ? TEST_SORTED : TEST_IRREGULAR;
}

const Recurring *occurrence_of(Order *order, const SyncEvent *event, const Loop *scope) {
    Terms *terms = order->terms;
    const Place *place = event->at.place;
    Recurring occurrence = {terms->one, terms->one};
    Term tests = term_without(terms, place->path, scope ? scope->entered : order->kernel->launched);
    if ((!scope && tests->origins & ORIGIN_OPAQUE) ||
        !list_rounds(order, &occurrence, place->loop, scope ? scope : order->kernel->loop))
        return NULL;
    for (int may_fuse = 0; may_fuse < 2; may_fuse++) {
        Term left = terms->one;
        for (size_t i = 0; i < term_conjuncts(tests); i++) {
            TestFate fate = sort_test(order, &occurrence, term_conjunct(tests, i), may_fuse);
            if (fate == TEST_IRREGULAR)
                return NULL;
            left = fate == TEST_SORTED ? left : term_and(terms, left, term_conjunct(tests, i));
        }
        tests = left;
    }
    return arena_copy(order->facts->arena, &occurrence, sizeof occurrence);
}

bool is_affine(const Recurring *occurrence) {
    for (size_t i = 1; i < occurrence->rounds.count; i++) {
        const Rounds *rounds = &occurrence->rounds.items[i];
        if (!term_is_constant(rounds->from) || !term_is_constant(rounds->below))
            return false;
    }
    return true;
}

// Builds terms without the cases that what is known rules out.
typedef struct {
    Prover *prover;
    Terms *terms;
    Term known;
} Counting;

static bool is_sure(const Counting *tally, Term condition) {
    return ranges_prove(tally->prover, tally->known, condition);
}

static Term only_if(const Counting *tally, Term condition, Term count) {
    Terms *terms = tally->terms;
    if (count == terms->zero || is_sure(tally, condition))
        return count;
    return is_sure(tally, term_not(terms, condition))
               ? terms->zero
               : term_choice(terms, condition, count, terms->zero);
}

static Term lesser(const Counting *tally, Term a, Term b) {
    Terms *terms = tally->terms;
    return is_sure(tally, term_le(terms, a, b))   ? a
           : is_sure(tally, term_le(terms, b, a)) ? b
                                                  : term_min(terms, a, b);
}

static Term rounds_below(const Counting *tally, const Rounds *rounds, Term limit) {
    Terms *terms = tally->terms;
    Term count = term_sub(terms, lesser(tally, limit, rounds->below), rounds->from);
    return is_sure(tally, term_le(terms, terms->zero, count)) ? count
           : is_sure(tally, term_le(terms, count, terms->zero))
               ? terms->zero
               : term_max(terms, count, terms->zero);
}

// The fused counter's value at an instant that lies outside the inner loops.
static Term counter_between(Terms *terms, const Rounds *rounds, const Loop *around, bool is_after) {
    Term counter = rounds->counter;
    Wide skipped = 1;
    for (const Loop *loop = rounds->innermost; !loop_encloses(loop, around); loop = loop->parent) {
        counter = term_combine(terms, counter, 1, loop->counter.value, -skipped);
        skipped *= loop->counter.extent->constant;
    }
    return term_plus(terms, counter, is_after ? skipped : 0);
}

static Term count_station(const Counting *tally, const Station *station, Instant at) {
    Terms *terms = tally->terms;
    const Recurring *occurrence = station->occurrence;
    Term each = terms->one; // in one round of the loop at hand
    Term count = !at.place || station->event->at.rank < at.rank ? terms->one : terms->zero;
    for (size_t i = occurrence->rounds.count; i-- > 0;) {
        const Rounds *rounds = &occurrence->rounds.items[i];
        Term all = rounds_below(tally, rounds, rounds->below), now = rounds->counter;
        if (at.place && loop_encloses(rounds->innermost, at.place->loop)) {
            Term within = term_and(terms, term_le(terms, rounds->from, now),
                                   term_lt(terms, now, rounds->below));
            bool is_after = count == each;
            Term past = rounds_below(tally, rounds, term_plus(terms, now, is_after));
            count = term_add(terms, term_mul(terms, past, each),
                             only_if(tally, within, is_after ? terms->zero : count));
        } else if (at.place && loop_encloses(rounds->loop, at.place->loop)) {
            now = counter_between(terms, rounds, at.place->loop, station->event->at.rank < at.rank);
            count = term_mul(terms, rounds_below(tally, rounds, now), each);
        } else {
            count = term_mul(terms, count, all);
        }
        each = term_mul(terms, each, all);
    }
    return only_if(tally, occurrence->guard, count);
}

Term count_before(Order *order, Stream *stream, Instant at) {
    Facts *facts = order->facts;
    const void *key = key_of(order, at);
    Term total = map_get(&stream->counts, key);
    if (total)
        return total;
    Counting tally = {facts->prover, order->terms,
                      at.place ? term_and(order->terms, facts->given, at.place->path)
                               : facts->given};
    total = order->terms->zero;
    VEC_EACH (station, stream->stations) {
        Term count = count_station(&tally, *station, at);
        if (stream->per_thread)
            count = only_if(&tally, (*station)->member, count);
        total = term_add(order->terms, total, count);
    }
    map_put(facts->arena, &stream->counts, key, total);
    return total;
}

Term comes_before(Order *order, const Party *first, const Party *second) {
    Terms *terms = order->terms;
    Term before = first->at.rank < second->at.rank ? terms->one : terms->zero;
    for (const Loop *loop = loop_common(first->at.place->loop, second->at.place->loop);
         loop != order->kernel->loop; loop = loop->parent) {
        if (!loop_is_serial(loop))
            continue;
        Term own = party_term(first, loop->counter.value);
        Term other = party_term(second, loop->counter.value);
        before = before == terms->one
                     ? term_le(terms, own, other)
                     : term_or(terms, term_lt(terms, own, other),
                               term_and(terms, term_eq(terms, own, other), before));
    }
    return before;
}
