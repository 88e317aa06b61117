// Replaces what a block's threads touch together by the plain runs of cells that it amounts to. Of
// a ring of swizzled tiles that leaves only the choice of a tile, which isl can follow through any
// number of rounds.
#include "analyzer/check/init/init.h"

enum { MOST_SHAPES = 4 };

static bool is_touched_in(const Facts *facts, const Storage *storage, const Loop *loop,
                          bool writes) {
    VEC_EACH (index, storage->accesses) {
        if (*index >= loop->first && *index < loop->end &&
            facts->accesses.items[*index].writes == writes)
            return true;
    }
    return false;
}

// A loop that both fills the storage and reads it goes from tile to tile.
static bool counts_rounds(const Facts *facts, const Access *access, Term var) {
    for (const Loop *loop = access->place->loop; loop; loop = loop->parent) {
        if (counter_feeds(facts->terms, &loop->counter, var))
            return !term_is_constant(loop->counter.extent) ||
                   is_touched_in(facts, access->storage, loop, !access->writes);
    }
    return false;
}

// The part of an address that some variables make up, and the guards on them.
typedef struct {
    Term offset, guard;
} TilePart;

// Its offset is NULL if the variables are tangled with others.
static TilePart part_within_tile(Facts *facts, const Access *access, Term address, TermVec free) {
    Terms *terms = facts->terms;
    TermSet allowed = {0};
    TermVec inner = {0};
    VEC_EACH (var, free) {
        if (counts_rounds(facts, access, *var))
            continue;
        VEC_PUSH(facts->arena, inner, *var);
        term_gather(facts->arena, &allowed, *var);
    }
    Term own = summands_with(terms, address, inner), path = access->place->path;
    TilePart part = {term_plus(terms, own, -term_offset(own)), terms->one};
    for (size_t i = 0; i < term_conjuncts(path); i++) {
        Term guard = term_conjunct(path, i);
        bool is_own = has_only_variables(terms, guard, &allowed);
        if (term_mentions_any(terms, guard, inner) && (is_own || access->writes))
            part.guard = term_and(terms, part.guard, guard);
    }
    bool is_apart = has_only_variables(terms, part.offset, &allowed) &&
                    has_only_variables(terms, part.guard, &allowed);
    return is_apart ? part : (TilePart){0};
}

// Runs of equal length, at a few offsets that may have counters.
typedef struct {
    TermVec offsets;
    unsigned width;
} TileShape;

static TileShape shape_of(Facts *facts, const Values *values, unsigned width) {
    size_t length = 1;
    while (length < values->count && values->items[length] - values->items[length - 1] == width)
        length++;
    for (size_t i = length; i < values->count; i++)
        length = i % length && values->items[i] - values->items[i - 1] != width ? 1 : length;
    length = values->count % length ? 1 : length;
    Writer runs = {.core = facts->terms->zero};
    for (size_t i = 0; i < values->count; i += length)
        VEC_PUSH(facts->arena, runs.offsets, values->items[i]);
    return (TileShape){writer_addresses(facts->terms, &runs), (unsigned)length * width};
}

// It may leave cells out.
static const TileShape *written_shape(Coverage *reading, TilePart part, unsigned width) {
    Facts *facts = reading->facts;
    Term operands[] = {part.offset, part.guard, term_constant(facts->terms, width)};
    Term key = term_apply(facts->terms, -2, NULL, 0, part.offset->range, operands, 3);
    const TileShape *known = map_get(&reading->enumerations, key);
    if (known)
        return known;
    const Values *values = listed_values(reading, part.offset, part.guard);
    TileShape shape = values->count && (uint64_t)values->count * width <= UINT32_MAX
                          ? shape_of(facts, values, width)
                          : (TileShape){0};
    known = arena_copy(facts->arena, &shape, sizeof shape);
    map_put(facts->arena, &reading->enumerations, key, known);
    return known;
}

static bool may_meet(Term address, unsigned width, const Access *read) {
    return address->range.lo < read->address->range.hi + read->width &&
           read->address->range.lo < address->range.hi + width;
}

static void add_write(Coverage *reading, Writer *writer, Term address, const Access *read,
                      Writes *writes) {
    Facts *facts = reading->facts;
    Terms *terms = facts->terms;
    Access write = *writer->access;
    TilePart part =
        part_within_tile(facts, &write, address, free_variables(facts, &write, read, address));
    const TileShape *shape = part.offset ? written_shape(reading, part, write.width) : NULL;
    if (!shape || !shape->offsets.count || shape->offsets.count > MOST_SHAPES)
        return;
    Place *place = arena_copy(facts->arena, write.place, sizeof *place);
    place->path = term_without(terms, place->path, part.guard);
    write.place = place;
    write.width = shape->width;
    VEC_EACH (offset, shape->offsets) {
        write.address = term_add(terms, term_sub(terms, address, part.offset), *offset);
        VEC_PUSH(facts->arena, *writes, arena_copy(facts->arena, &write, sizeof write));
    }
}

static void add_writes(Coverage *reading, Writers writers, const Access *read, Writes *writes) {
    VEC_EACH (writer, writers) {
        const Access *write = (*writer)->access;
        TermVec addresses = writer_addresses(reading->facts->terms, *writer);
        VEC_EACH (address, addresses) {
            if (write_can_reach(write, read) && may_meet(*address, write->width, read) &&
                !(((*address)->origins | write->place->path->origins) & ORIGIN_OPAQUE))
                add_write(reading, *writer, *address, read, writes);
        }
    }
}

// Those that follow the read in the text of a loop around it.
static Writers later_writers(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    Coverage later = {facts, reading->storage};
    VEC_EACH (index, reading->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (write->rank > read->rank && write->writes && write_can_reach(write, read) &&
            loop_common(write->place->loop, read->place->loop))
            writers_add(&later, write);
    }
    return later.writers;
}

// A read of any cell that some thread's read may touch in this round, or NULL.
static const Access *read_of_tile(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    Terms *terms = facts->terms;
    TermSet set = {0};
    TermVec vars = {0};
    term_gather(facts->arena, &set, read->address);
    VEC_EACH (var, set.list) {
        if ((*var)->kind == TERM_VAR && (*var)->own_origin == ORIGIN_LOOP)
            VEC_PUSH(facts->arena, vars, *var);
    }
    TilePart part = part_within_tile(facts, read, read->address, vars);
    const Values *values = part.offset ? listed_values(reading, part.offset, part.guard) : NULL;
    if (!values || !values->count)
        return NULL;
    Wide first = values->items[0], last = values->items[values->count - 1];
    TileShape shape = shape_of(facts, values, read->width);
    bool is_exact = shape.offsets.count == 1;
    Wide step = is_exact ? read->width : wide_max(term_stride(part.offset), 1);
    Wide count = is_exact ? shape.width / read->width : (last - first) / step + 1;
    Term offset =
        term_combine(terms, is_exact ? shape.offsets.items[0] : term_constant(terms, first), 1,
                     term_counter(terms, "cell", term_constant(terms, count)), step);
    Access *any = arena_copy(facts->arena, read, sizeof *any);
    any->address = term_add(terms, term_sub(terms, read->address, part.offset), offset);
    return any;
}

bool tiles_cover(Coverage *reading, const Access *read) {
    if (reading->storage->scope != IR_SCOPE_SHARED || !read->place->kernel)
        return false;
    Writes writes = {0};
    add_writes(reading, reading->writers, read, &writes);
    add_writes(reading, later_writers(reading, read), read, &writes);
    const Access *any = writes.count ? read_of_tile(reading, read) : NULL;
    return writes.count &&
           find_unwritten_by(reading->facts, writes, any ? any : read).kind == SOLUTION_NONE;
}
