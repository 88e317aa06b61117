// Turns the copies of an unrolled statement back into a loop.
#include "analyzer/prove/footprint.h"

#include <stdlib.h>

enum { MOST_DIFFERENCES = 32, MOST_UNLIKE = 1024 };

typedef struct {
    Term address, guard;
    Term core; // the address without its constant
} Copy;

typedef VEC(Copy) Copies;

typedef struct {
    Terms *terms;
    Map counters; // by length: runs share them, so that the next pass finds the runs alike
} Rolling;

// Finds the loop that the copies start with, and returns how many of them it stands for.
typedef size_t (*Roller)(Rolling *rolling, const Copy *copies, size_t count, Copy *loop);

static Copy copy_of(Terms *terms, Term address, Term guard) {
    return (Copy){address, guard, term_plus(terms, address, -term_offset(address))};
}

static Term counter_to(Rolling *rolling, size_t length) {
    Term extent = term_constant(rolling->terms, (Wide)length);
    if (!map_get(&rolling->counters, extent))
        map_put(rolling->terms->arena, &rolling->counters, extent,
                term_counter(rolling->terms, NULL, extent));
    return map_get(&rolling->counters, extent);
}

static Wide distance(const Copy *from, const Copy *to) {
    return term_offset(to->address) - term_offset(from->address);
}

// Copies that differ only in the constants of their addresses.
static size_t roll_alike(Rolling *rolling, const Copy *copies, size_t count, Copy *loop) {
    Wide step = distance(&copies[0], &copies[1]);
    size_t length = 1;
    while (length < count && copies[length].core == copies->core &&
           copies[length].guard == copies->guard &&
           distance(&copies[length - 1], &copies[length]) == step)
        length++;
    Term address =
        term_combine(rolling->terms, copies->address, 1, counter_to(rolling, length), step);
    *loop = copy_of(rolling->terms, address, copies->guard);
    return length;
}

// A guess at the term that is `a` in round 0 and `b` in round 1, or NULL.
static Term extrapolated(Terms *terms, Term a, Term b, Term round, unsigned *budget) {
    if (a == b)
        return a;
    bool sums = a->kind == TERM_SUM || b->kind == TERM_SUM;
    size_t count = sums ? term_parts(a) : a->count;
    if (!*budget || (sums ? count != term_parts(b) : a->kind != b->kind || !count) ||
        (!sums && count != b->count))
        return NULL;
    --*budget;
    Term args[TERM_MAX_ARGS] = {0};
    for (size_t i = 0; i < count; i++) {
        args[i] = extrapolated(terms, sums ? term_part(a, i) : a->args[i],
                               sums ? term_part(b, i) : b->args[i], round, budget);
        if (!args[i])
            return NULL;
    }
    Term first = a->kind == TERM_SUM || !sums ? term_rebuild(terms, a, args) : args[0];
    return term_combine(terms, first, 1, round, term_offset(b) - term_offset(a));
}

// Copies whose constants advance anywhere: in a guard, or under a division.
static size_t roll_shifted(Rolling *rolling, const Copy *copies, size_t count, Copy *loop) {
    Terms *terms = rolling->terms;
    Term round = counter_to(rolling, MOST_UNLIKE + 1);
    unsigned budget = MOST_DIFFERENCES;
    Term address = extrapolated(terms, copies[0].address, copies[1].address, round, &budget);
    Term guard = extrapolated(terms, copies[0].guard, copies[1].guard, round, &budget);
    guard = guard ? term_truth(terms, guard) : NULL;
    size_t length = 0;
    for (; address && guard && length < count; length++) {
        Term value = term_constant(terms, (Wide)length);
        if (term_substitute(terms, address, round, value) != copies[length].address ||
            term_substitute(terms, guard, round, value) != copies[length].guard)
            break;
    }
    *loop = *copies;
    if (length < 2)
        return 1;
    Term counter = term_counter(terms, NULL, term_constant(terms, (Wide)length));
    *loop = copy_of(terms, term_substitute(terms, address, round, counter),
                    term_substitute(terms, guard, round, counter));
    return length;
}

// Terms are numbered as they are made, so unlike copies keep the order of the code.
static int in_order(const void *first, const void *second) {
    const Copy *a = first, *b = second;
    if (a->core != b->core)
        return a->core->id < b->core->id ? -1 : 1;
    if (a->guard != b->guard)
        return a->guard->id < b->guard->id ? -1 : 1;
    return (distance(b, a) > 0) - (distance(b, a) < 0);
}

static void sort_distinct(Copies *copies) {
    qsort(copies->items, copies->count, sizeof *copies->items, in_order);
    size_t kept = 1;
    for (size_t i = 1; i < copies->count; i++) {
        if (in_order(&copies->items[i], &copies->items[kept - 1]))
            copies->items[kept++] = copies->items[i];
    }
    copies->count = kept;
}

static void roll_up(Terms *terms, Copies *copies, Roller roll) {
    for (size_t before = SIZE_MAX; copies->count > 1 && copies->count < before;) {
        Rolling rolling = {terms};
        before = copies->count;
        sort_distinct(copies);
        size_t kept = 0;
        for (size_t at = 0; at < copies->count;) {
            Copy loop = copies->items[at];
            size_t left = copies->count - at;
            at += left > 1 ? roll(&rolling, &copies->items[at], left, &loop) : 1;
            copies->items[kept++] = loop;
        }
        copies->count = kept;
    }
}

Footprints footprints_rerolled(Terms *terms, Footprints footprints) {
    Copies copies = {0};
    VEC_EACH (footprint, footprints) {
        if (footprint->guard != terms->zero)
            VEC_PUSH(terms->arena, copies, copy_of(terms, footprint->address, footprint->guard));
    }
    roll_up(terms, &copies, roll_alike);
    if (copies.count <= MOST_UNLIKE)
        roll_up(terms, &copies, roll_shifted);
    Footprints rolled = {0};
    VEC_EACH (copy, copies)
        VEC_PUSH(terms->arena, rolled, footprint_new(terms, copy->address, copy->guard));
    return rolled;
}
