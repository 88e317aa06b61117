// Groups the writes to a storage, and says which of their variables a read leaves free.
#include "analyzer/check/init/init.h"

#include <stdlib.h>

enum { MOST_COMPARED = 32, MOST_UNFOLDED = 16, WIDEST_STORE = 16 };

Interval bits_touched(const Access *access) {
    return interval_add(access->address->range, (Interval){0, (Wide)access->width - 1});
}

static void add_to_group(Coverage *reading, const Access *write) {
    Facts *facts = reading->facts;
    Term core = term_plus(facts->terms, write->address, -term_offset(write->address));
    Writer *writer = NULL;
    reading->covered = NULL;
    for (size_t n = 0; !writer && n < reading->writers.count && n < MOST_COMPARED; n++) {
        Writer *known = reading->writers.items[reading->writers.count - 1 - n];
        const Place *a = known->access->place, *b = write->place;
        if (known->core == core && a->path == b->path && a->loop == b->loop &&
            a->kernel == b->kernel && known->access->width == write->width)
            writer = known;
    }
    if (!writer) {
        writer =
            arena_copy(facts->arena, &(Writer){write, core, bits_touched(write)}, sizeof *writer);
        VEC_PUSH(facts->arena, reading->writers, writer);
    }
    writer->bits = interval_hull(writer->bits, bits_touched(write));
    VEC_PUSH(facts->arena, writer->offsets, term_offset(write->address));
}

// The two branches of a condition write a cell whatever that condition is. NULL if these don't.
static const Access *in_either_branch(Facts *facts, const Access *then, const Access *otherwise) {
    Terms *terms = facts->terms;
    const Place *a = then->place, *b = otherwise->place;
    if (then->address != otherwise->address || then->width != otherwise->width ||
        a->loop != b->loop || a->kernel != b->kernel || a->path == b->path)
        return NULL;
    Term condition = term_without(terms, b->path, a->path);
    if (term_not(terms, term_without(terms, a->path, b->path)) != condition)
        return NULL;
    Place *around = arena_copy(facts->arena, b, sizeof *b);
    Access *either = arena_copy(facts->arena, otherwise, sizeof *otherwise);
    around->path = term_without(terms, b->path, condition);
    around->invariants = NULL;
    either->place = around;
    return either;
}

// A loop that only stores to neighbouring cells, as one wide store. Any other write as it is.
static const Access *as_one_store(Facts *facts, const Access *write) {
    Terms *terms = facts->terms;
    const Loop *loop = write->place->loop;
    if (!loop || !term_is_constant(loop->counter.extent) || loop->counter.extent->constant < 1 ||
        loop->counter.extent->constant > WIDEST_STORE || loop->ends_early || loop->skips ||
        loop->kernel != write->place->kernel || loop_encloses(loop, write->storage->loop))
        return write;
    Term start = term_combine(terms, write->address, 1, loop->counter.value, -(Wide)write->width);
    if (counter_feeds(terms, &loop->counter, start) ||
        counter_feeds(terms, &loop->counter, write->place->path) ||
        (start->origins | term_without(terms, write->place->path, loop->entered)->origins) &
            ORIGIN_OPAQUE)
        return write;
    for (const Access *other = facts->accesses.items + loop->first;
         other < facts->accesses.items + loop->end; other++) {
        if (other != write && other->storage == write->storage)
            return write;
    }
    Place *around = arena_copy(facts->arena, write->place, sizeof *around);
    Access *wide = arena_copy(facts->arena, write, sizeof *wide);
    around->loop = loop->parent;
    around->invariants = NULL;
    wide->place = around;
    wide->view = NULL;
    wide->address = start;
    wide->width *= (unsigned)loop->counter.extent->constant;
    return wide;
}

void writers_add(Coverage *reading, const Access *write) {
    add_to_group(reading, write);
    if (write->operation) // each arm of a predicated copy has a loop of its own
        write = as_one_store(reading->facts, write);
    const Access *then = map_get(&reading->latest, write->address);
    const Access *either = then ? in_either_branch(reading->facts, then, write) : NULL;
    if (either)
        add_to_group(reading, either);
    map_put(reading->facts->arena, &reading->latest, write->address, either ? either : write);
}

static int ascending(const void *a, const void *b) {
    return (*(const Wide *)a > *(const Wide *)b) - (*(const Wide *)a < *(const Wide *)b);
}

// The length of the evenly spaced run that the offsets consist of copies of, or 1.
static size_t run_length(const Wide *offsets, size_t count) {
    size_t length = 2;
    Wide step = offsets[1] - offsets[0];
    while (length < count && offsets[length] - offsets[length - 1] == step)
        length++;
    for (size_t i = length; i < count; i++) {
        if (i % length && offsets[i] - offsets[i - 1] != step)
            return 1;
    }
    return count % length ? 1 : length;
}

static void drop_repeats(Writer *writer) {
    qsort(writer->offsets.items, writer->offsets.count, sizeof(Wide), ascending);
    size_t kept = 1;
    for (size_t i = 1; i < writer->offsets.count; i++) {
        if (writer->offsets.items[i] != writer->offsets.items[kept - 1])
            writer->offsets.items[kept++] = writer->offsets.items[i];
    }
    writer->offsets.count = kept;
}

TermVec writer_addresses(Terms *terms, Writer *writer) {
    if (writer->folded != writer->offsets.count)
        drop_repeats(writer);
    if (writer->folded == writer->offsets.count)
        return writer->addresses;
    size_t count = writer->folded = writer->offsets.count;
    Wide *offsets = arena_copy(terms->arena, writer->offsets.items, count * sizeof *offsets);
    Term address = writer->core;
    for (size_t length; count > 1 && (length = run_length(offsets, count)) > 1; count /= length) {
        Term counter = term_counter(terms, "copy", term_constant(terms, (Wide)length));
        address = term_combine(terms, address, 1, counter, offsets[1] - offsets[0]);
        for (size_t i = 0; i < count / length; i++)
            offsets[i] = offsets[i * length];
    }
    writer->addresses = (TermVec){0};
    for (size_t i = 0; i < count && i < MOST_UNFOLDED; i++)
        VEC_PUSH(terms->arena, writer->addresses, term_plus(terms, address, offsets[i]));
    return writer->addresses;
}

bool write_can_reach(const Access *write, const Access *read) {
    return !write->vague && !write->atomic &&
           (write->place->kernel == read->place->kernel || read->storage->scope == IR_SCOPE_GLOBAL);
}

bool loop_carries(const Loop *loop, const Access *read) {
    return loop_is_serial(loop) && !loop_encloses(loop, read->storage->loop) &&
           (loop->kernel == read->place->kernel || read->storage->scope == IR_SCOPE_GLOBAL);
}

static bool has_digit(const Counter *counter, Term var) {
    VEC_EACH (digit, counter->digits) {
        if (*digit == var)
            return true;
    }
    return false;
}

// Another thread's write helps if the two share the storage, and no race leaves their order open.
static bool threads_help(const Storage *storage) {
    bool own =
        storage->scope == IR_SCOPE_LOCAL || (storage->scope == IR_SCOPE_GLOBAL && storage->kernel);
    return !own && !storage->racy && storage->scope <= IR_SCOPE_WARP;
}

// TVM stores the total of a reduction across threads in the local memory of each of them.
static bool totals_over(Terms *terms, const Access *write, Term var) {
    const Block *block = write->place->block;
    for (size_t i = 0; block && block->across_threads && i < block->reduced.count; i++) {
        if (write->storage->scope == IR_SCOPE_LOCAL &&
            term_mentions(terms, block->reduced.items[i], var))
            return true;
    }
    return false;
}

bool is_common(Facts *facts, const Access *write, const Access *read, Term var) {
    Terms *terms = facts->terms;
    const Kernel *kernel = write->place->kernel;
    for (IrThread index = IR_BLOCK_X;
         kernel && kernel == read->place->kernel && index <= IR_THREAD_Z; index++) {
        if (has_digit(&kernel->indices[index], var))
            return index <= IR_BLOCK_Z || is_another_warps(kernel, read->storage, index) ||
                   order_parts_roles(facts, write, read) ||
                   !(threads_help(read->storage) || totals_over(terms, write, var));
    }
    for (const Loop *loop = loop_common(write->place->loop, read->place->loop); loop;
         loop = loop->parent) {
        if (has_digit(&loop->counter, var))
            return true;
    }
    return false;
}

TermVec free_variables(Facts *facts, const Access *write, const Access *read, Term address) {
    const Term parts[] = {address, write->place->path};
    TermVec free = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        TermVec vars = term_variables(facts->terms, parts[i]);
        VEC_EACH (var, vars) {
            if ((*var)->own_origin == ORIGIN_LOOP &&
                !(i && term_mentions(facts->terms, address, *var)) &&
                !is_common(facts, write, read, *var))
                VEC_PUSH(facts->arena, free, *var);
        }
    }
    return free;
}
