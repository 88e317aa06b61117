// Replaces what a block's threads touch together by the plain runs of cells that it amounts to. Of
// a ring of swizzled tiles that leaves only the choice of a tile, which isl can follow through any
// number of rounds.
#include "analyzer/check/init/init.h"

enum { MOST_SHAPES = 4, WIDEST_RUN = 1 << 24 };

// A loop that both fills the storage and reads it goes from tile to tile.
static bool counts_rounds(const Facts *facts, const Access *access, Term var) {
    for (const Loop *loop = access->place->loop; loop; loop = loop->parent) {
        if (counter_feeds(facts->terms, &loop->counter, var))
            return !term_is_constant(loop->counter.extent) ||
                   loop_touches(facts, loop, access->storage, !access->writes);
    }
    return false;
}

// The part of an address that some variables make up, and the guards on them.
typedef struct {
    Term offset, guard;
    TermVec vars;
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
    TilePart part = {term_plus(terms, own, -term_offset(own)), terms->one, inner};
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

// Takes out the variables that only count through neighbouring cells, and says how wide that makes
// the access.
static unsigned widen(Terms *terms, TilePart *part, unsigned width) {
    for (size_t i = 0; i < term_parts(part->offset);) {
        Term var = term_part(part->offset, i);
        Term rest = term_combine(terms, part->offset, 1, var, -(Wide)width);
        if (var->kind != TERM_VAR || var->range.lo || var->range.hi >= WIDEST_RUN / width ||
            term_mentions(terms, rest, var) || term_mentions(terms, part->guard, var)) {
            i++;
            continue;
        }
        part->offset = rest;
        width *= (unsigned)var->range.hi + 1;
        i = 0;
    }
    return width;
}

// It may leave cells out.
static const TileShape *written_shape(Coverage *reading, TilePart part, unsigned width) {
    Facts *facts = reading->facts;
    width = widen(facts->terms, &part, width);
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

// The writes of many threads and elements, as one.
typedef struct {
    Access run;
    const Access *original;
    TermVec vars;
} TileWrite;

typedef VEC(TileWrite) TileWrites;

// Its threads too, even if they are those of another role.
static TermVec variables_of_tile(Facts *facts, const Access *write, Term address,
                                 const Access *read) {
    TermVec vars = free_variables(facts, write, read, address);
    for (IrThread index = IR_THREAD_X;
         index <= IR_THREAD_Z && order_parts_roles(facts, write, read); index++) {
        VEC_EACH (digit, write->place->kernel->indices[index].digits)
            VEC_PUSH(facts->arena, vars, *digit);
    }
    return vars;
}

static void add_write(Coverage *reading, const Access *write, Term address, const Access *read,
                      TileWrites *writes) {
    Facts *facts = reading->facts;
    Terms *terms = facts->terms;
    TilePart part =
        part_within_tile(facts, write, address, variables_of_tile(facts, write, address, read));
    const TileShape *shape = part.offset ? written_shape(reading, part, write->width) : NULL;
    if (!shape || shape->offsets.count > MOST_SHAPES)
        return;
    Place *place = arena_copy(facts->arena, write->place, sizeof *place);
    place->path = term_without(terms, place->path, part.guard);
    TileWrite tile = {*write, write, part.vars};
    tile.run.place = place;
    tile.run.width = shape->width;
    VEC_EACH (offset, shape->offsets) {
        tile.run.address = term_add(terms, term_sub(terms, address, part.offset), *offset);
        VEC_PUSH(facts->arena, *writes, tile);
    }
}

static bool may_help(const Access *write, Term address, const Access *read) {
    return write->writes && write_can_reach(write, read) && may_meet(address, write->width, read) &&
           !((address->origins | write->place->path->origins) & ORIGIN_OPAQUE);
}

static void add_writers(Coverage *reading, Writers writers, const Access *read,
                        TileWrites *writes) {
    VEC_EACH (writer, writers) {
        const Access *write = (*writer)->access;
        TermVec addresses = writer_addresses(reading->facts->terms, *writer);
        VEC_EACH (address, addresses) {
            if (may_help(write, *address, read) && !order_parts_roles(reading->facts, write, read))
                add_write(reading, write, *address, read, writes);
        }
    }
}

// Those of other roles, and those that precede the read in the text or in a round before.
static TileWrites writes_for(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    TileWrites writes = {0};
    Coverage later = {facts, reading->storage};
    VEC_EACH (index, reading->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (!may_help(write, write->address, read))
            continue;
        if (order_parts_roles(facts, write, read))
            add_write(reading, write, write->address, read, &writes);
        else if (write->rank > read->rank && loop_common(write->place->loop, read->place->loop))
            writers_add(&later, write);
    }
    add_writers(reading, reading->writers, read, &writes);
    add_writers(reading, later.writers, read, &writes);
    return writes;
}

static bool counts_blocks(Terms *terms, const Kernel *kernel, Term var) {
    for (IrThread index = IR_BLOCK_X; index <= IR_BLOCK_Z; index++) {
        if (counter_feeds(terms, &kernel->indices[index], var))
            return true;
    }
    return false;
}

// A block's index stays: under a causal mask it decides how far the ring is filled.
static TilePart part_of_read(Facts *facts, const Access *read) {
    TermVec all = term_variables(facts->terms, read->address), vars = {0};
    VEC_EACH (var, all) {
        if ((*var)->own_origin == ORIGIN_LOOP &&
            !counts_blocks(facts->terms, read->place->kernel, *var))
            VEC_PUSH(facts->arena, vars, *var);
    }
    return part_within_tile(facts, read, read->address, vars);
}

static Term any_cell(Terms *terms, Term first, Wide count, Wide step) {
    return term_combine(terms, first, 1, term_counter(terms, "cell", term_constant(terms, count)),
                        step);
}

// Takes all the values of the part's offset, and perhaps some between them.
static Term offset_in_bounds(Facts *facts, TilePart part, const Access *read) {
    Terms *terms = facts->terms;
    Interval bounds = ranges_bounds(facts->prover, facts_at(facts, read->place), part.offset);
    Wide step = wide_max(term_stride(part.offset), 1), first = -wide_div(-bounds.lo, step);
    Wide count = wide_div(bounds.hi, step) - first + 1;
    if (!wide_is_finite(bounds.lo) || !wide_is_finite(bounds.hi) || count < 1)
        return part.offset;
    return any_cell(terms, term_constant(terms, first * step), count, step);
}

// Takes exactly those values; NULL if they make no plain runs.
static Term listed_offset(Coverage *reading, TilePart part, const Access *read) {
    const Values *values = listed_values(reading, part.offset, part.guard);
    TileShape shape =
        values->count ? shape_of(reading->facts, values, read->width) : (TileShape){0};
    return shape.offsets.count == 1 ? any_cell(reading->facts->terms, shape.offsets.items[0],
                                               shape.width / read->width, read->width)
                                    : NULL;
}

// With `shift` added to the read's address.
static bool writes_cover(Facts *facts, TileWrites writes, const Access *read, Term shift) {
    Access any = *read;
    any.address = term_add(facts->terms, read->address, shift);
    Query query = {facts_at(facts, read->place), .bound_from = terms_mark(facts->terms),
                   .is_last_resort = true, .seeks_proof = true};
    VEC_EACH (write, writes) {
        if (order_parts_roles(facts, write->original, read))
            exclude_handed(facts, &query, &write->run, write->vars, &any);
        else if (query.excluded.count < MOST_EXCLUDED_WRITES)
            VEC_PUSH(facts->arena, query.excluded, write_precedes(facts, &write->run, &any));
    }
    return query.excluded.count && prover_solve(facts->prover, &query).kind == SOLUTION_NONE;
}

// False if they write less than the read would need, which isl can take seconds to find out.
static bool may_fill(Terms *terms, TileWrites writes, const Access *read, Term offset) {
    Wide bits = 0;
    VEC_EACH (write, writes) {
        Wide own = write->run.width;
        TermVec vars = term_variables(terms, write->run.address);
        VEC_EACH (var, vars)
            own = wide_mul(own, (*var)->range.hi - (*var)->range.lo + 1);
        bits = wide_min(bits + own, WIDE_INFINITY);
    }
    Wide step = wide_max(term_stride(offset), 1);
    return bits >=
           wide_mul((offset->range.hi - offset->range.lo) / step, wide_min(step, read->width));
}

bool tiles_cover(Coverage *reading, const Access *read) {
    Facts *facts = reading->facts;
    Terms *terms = facts->terms;
    bool is_tile = reading->storage->scope == IR_SCOPE_SHARED && read->place->kernel;
    TileWrites writes = is_tile ? writes_for(reading, read) : (TileWrites){0};
    if (!writes.count)
        return false;
    TilePart part = part_of_read(facts, read);
    if (!part.offset)
        return writes_cover(facts, writes, read, terms->zero);
    Term offset = offset_in_bounds(facts, part, read);
    if ((offset == part.offset || may_fill(terms, writes, read, offset)) &&
        writes_cover(facts, writes, read, term_sub(terms, offset, part.offset)))
        return true;
    offset = listed_offset(reading, part, read);
    return offset && writes_cover(facts, writes, read, term_sub(terms, offset, part.offset));
}
