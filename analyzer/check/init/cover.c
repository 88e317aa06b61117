// Lists the cells that writes and a read touch. It serves small tiles whose addresses are too
// tangled to invert, such as padded ones that a block's threads fill together.
#include "analyzer/check/facts/symbols.h"
#include "analyzer/check/init/init.h"

#include <string.h>

enum { LARGEST_COVER = 1 << 17 };

// The scalars from `base` on that are written.
typedef struct Cover {
    Term base;
    int64_t count;
    unsigned width;
    uint8_t *written;
} Cover;

const Values *listed_values(Coverage *reading, Term term, Term condition) {
    Facts *facts = reading->facts;
    Term key = term_apply(facts->terms, -1, NULL, 0, term->range, (Term[]){term, condition}, 2);
    const Values *values = map_get(&reading->enumerations, key);
    if (!values) {
        values = enumerate(facts->prover, (Enumeration){term, condition});
        map_put(facts->arena, &reading->enumerations, key, values);
    }
    return values;
}

Term summands_with(Terms *terms, Term sum, TermVec vars) {
    Term own = term_constant(terms, term_offset(sum));
    for (size_t i = 0; i < term_parts(sum); i++) {
        if (term_mentions_any(terms, term_part(sum, i), vars))
            own = term_combine(terms, own, 1, term_part(sum, i), term_factor(sum, i));
    }
    return own;
}

// What a write touches: `base` plus each of the values.
typedef struct {
    Term base;
    const Values *values;
} ListedWrite;

static ListedWrite list_write(Coverage *reading, const Access *write, Term address,
                              const Access *read) {
    Facts *facts = reading->facts;
    Terms *terms = facts->terms;
    TermVec free = free_variables(facts, write, read, address);
    TermSet allowed = {0};
    VEC_EACH (var, free)
        term_gather(facts->arena, &allowed, *var);
    Term own = summands_with(terms, address, free), condition = terms->one,
         path = write->place->path;
    for (size_t i = 0; i < term_conjuncts(path); i++) {
        if (term_mentions_any(terms, term_conjunct(path, i), free))
            condition = term_and(terms, condition, term_conjunct(path, i));
    }
    Term context = term_without(terms, path, condition), base = term_sub(terms, address, own);
    if (base->origins & ORIGIN_OPAQUE || opacity_of(terms, context) & ~OPAQUE_BY_STATE ||
        !has_only_variables(terms, own, &allowed) ||
        !has_only_variables(terms, condition, &allowed) ||
        !ranges_prove(facts->prover, facts_at(facts, read->place), context))
        return (ListedWrite){0};
    return (ListedWrite){base, listed_values(reading, own, condition)};
}

// The scalar that starts at this bit, or -1.
static int64_t cell_at(const Cover *cover, Wide bit) {
    bool inside = bit >= 0 && bit < (Wide)cover->count * cover->width;
    return inside && (int64_t)bit % cover->width == 0 ? (int64_t)bit / cover->width : -1;
}

static void mark(Cover *cover, const Values *values, unsigned width) {
    for (size_t i = 0; i < values->count; i++) {
        for (unsigned part = 0; part < width; part += cover->width) {
            int64_t cell = cell_at(cover, (Wide)values->items[i] + part);
            if (cell >= 0)
                cover->written[cell] = 1;
        }
    }
}

static Cover empty_cover(Coverage *reading, Term base, unsigned width) {
    int64_t count = (int64_t)wide_min(reading->storage->bits->range.hi / width, LARGEST_COVER);
    return (Cover){base, count, width, ARENA_ARRAY(reading->facts->arena, uint8_t, (size_t)count)};
}

// Of the writers that share the base of the last one that can be listed.
static const Cover *cover_for(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    Cover *cover = ARENA_NEW(facts->arena, Cover);
    for (size_t i = reading->writers.count; i-- > 0;) {
        const Access *write = reading->writers.items[i]->access;
        TermVec addresses = writer_addresses(facts->terms, reading->writers.items[i]);
        for (size_t j = 0; j < addresses.count && write_can_reach(write, read); j++) {
            ListedWrite listed = list_write(reading, write, addresses.items[j], read);
            if (!listed.values || !listed.values->complete || write->width % read->width)
                continue;
            if (!cover->base)
                *cover = empty_cover(reading, listed.base, read->width);
            if (listed.base == cover->base)
                mark(cover, listed.values, write->width);
        }
    }
    return cover;
}

static bool is_whole(const Coverage *reading, const Cover *cover) {
    return cover->base == reading->facts->terms->zero &&
           term_is(reading->storage->bits, (Wide)cover->count * cover->width) &&
           !memchr(cover->written, 0, (size_t)cover->count);
}

static bool is_covered(Coverage *reading, const Cover *cover, const Access *read) {
    Terms *terms = reading->facts->terms;
    // An address that leaves the storage is another rule's fault.
    if (opacity_of(terms, read->address) & OPAQUE_BY_STATE)
        return is_whole(reading, cover);
    Term relative = term_sub(terms, read->address, cover->base);
    Wide offset = term_offset(relative);
    Term core = term_plus(terms, relative, -offset);
    const Values *values =
        listed_values(reading, core, conjuncts_on(terms, core, read->place->path));
    for (size_t i = 0; i < values->count; i++) {
        int64_t cell = cell_at(cover, values->items[i] + offset);
        if (cell < 0 || !cover->written[cell])
            return false;
    }
    return values->complete;
}

bool listed_cells_cover(Coverage *reading, const Access *read) {
    if (!reading->storage->bits || reading->storage->bits->range.lo < 0)
        return false;
    const Access *last = reading->covered;
    if (!last || last->place->loop != read->place->loop ||
        last->place->kernel != read->place->kernel || last->width != read->width ||
        last->place->path != read->place->path || last->place->given != read->place->given) {
        reading->covered = read;
        reading->cover = cover_for(reading, read);
    }
    return reading->cover->base && is_covered(reading, reading->cover, read);
}
