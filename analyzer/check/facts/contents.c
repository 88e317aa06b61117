// The value of a load: what a store just put in a private scalar, or else a function of the
// storage, the address and the last write that may reach it.
#include "analyzer/check/facts/walk.h"

enum { LARGEST_TRACKED_BITS = 256 };

static bool may_write(Walk *w, IrRef statement, const Storage *storage) {
    return storage->pointer->kind != IR_VAR ||
           survey_writes(&w->survey, statement, storage->pointer);
}

// Another role may store to it wherever this thread waits, whatever stands there in the text.
static bool is_handed_around(Walk *w, const Storage *storage) {
    const Kernel *kernel = w->place.kernel;
    return kernel && kernel->has_handshakes && storage->scope != IR_SCOPE_LOCAL &&
           may_write(w, kernel->node, storage);
}

// The innermost loop whose iterations may see different contents.
static const Loop *changing_loop(Walk *w, const Storage *storage) {
    const Loop *loop = w->place.loop;
    while (loop && loop != storage->loop && !may_write(w, loop->node, storage) &&
           !(is_handed_around(w, storage) && survey_effects(&w->survey, loop->node)->hands_over))
        loop = loop->parent;
    return loop;
}

bool is_private(const Walk *w, const Storage *storage) {
    const Loop *concurrent = w->place.loop ? w->place.loop->concurrent : NULL;
    return storage->allocation && !storage->escaped && loop_encloses(concurrent, storage->loop) &&
           (!w->place.kernel || storage->scope == IR_SCOPE_LOCAL);
}

bool cell_holds(Walk *w, const Storage *storage, const Cell *cell) {
    return !storage->escaped && cell->place->kernel == w->place.kernel &&
           loop_encloses(cell->place->loop, w->place.loop) &&
           loop_encloses(changing_loop(w, storage), cell->place->loop) &&
           term_includes(w->place.path, cell->place->path);
}

static const Cell *known_cell(Walk *w, const Storage *storage, Term address, IrType type) {
    VEC_EACH (cell, storage->cells) {
        if (cell->address == address && ir_type_equal(cell->type, type))
            return cell_holds(w, storage, cell) ? cell : NULL;
    }
    return NULL;
}

Term cell_value(Walk *w, Storage *storage, Cell cell) {
    const Cell *known = known_cell(w, storage, cell.address, cell.type);
    return known ? known->value : NULL;
}

// Threads that share a storage see the same contents, or else they race.
static Term owner_of(const Walk *w, const Storage *storage) {
    const Kernel *kernel = w->place.kernel;
    if (!kernel || (storage->scope == IR_SCOPE_GLOBAL && !storage->kernel))
        return w->terms->zero;
    return storage->scope == IR_SCOPE_SHARED ? kernel->block_instance : kernel->thread_instance;
}

static Term loaded_value(Walk *w, const Access *read, IrType type) {
    const Storage *storage = read->storage;
    Symbol symbol = {SYMBOL_LOAD, storage->number, .result = type};
    const char *name = ir_name(read->buffer);
    const Loop *loop = changing_loop(w, storage);
    if (!storage->allocation && !storage->writes && !loop &&
        !(w->place.kernel && may_write(w, w->place.kernel->node, storage)))
        return symbol_apply(w->terms, symbol, name, ORIGIN_INPUT, &read->address, 1);
    Term version[] = {read->address, term_constant(w->terms, storage->writes),
                      loop ? loop->instance : w->terms->zero, owner_of(w, storage)};
    if (is_handed_around(w, storage)) {
        version[1] = term_plus(w->terms, version[1], (Wide)w->place.kernel->events.count);
        version[3] = w->place.kernel->thread_instance;
    }
    return symbol_apply(w->terms, symbol, name, ORIGIN_OPAQUE, version, COUNT_OF(version));
}

// A rehearsal skips stores, and forgets what it allocates.
static bool changes_unseen(Walk *w, const Storage *storage) {
    const Recurrence *rehearsed = w->state.rehearsed;
    return rehearsed && (may_write(w, rehearsed->node, storage) || is_handed_around(w, storage) ||
                         (storage->loop && loop_encloses(rehearsed->loop, storage->loop)));
}

// Equal to no other load, but the same for the threads that share the cell.
static Term unseen_value(Walk *w, const Access *read, IrType type) {
    Term version[] = {read->address, w->place.loop->instance,
                      is_handed_around(w, read->storage) ? w->place.kernel->thread_instance
                                                         : owner_of(w, read->storage)};
    return symbol_apply(w->terms, (Symbol){SYMBOL_UNKNOWN, ++w->symbol_count, .result = type}, NULL,
                        ORIGIN_OPAQUE, version, COUNT_OF(version));
}

void look_up_contents(Walk *w, Access *read, IrType type) {
    Storage *storage = read->storage;
    bool unseen = changes_unseen(w, storage);
    if (storage->escaped || type.code == IR_HANDLE)
        return;
    const Cell *cell =
        unseen && !is_variable(w, storage) ? NULL : known_cell(w, storage, read->address, type);
    read->forwarded = cell != NULL;
    read->value = cell ? cell->value : (unseen ? unseen_value : loaded_value)(w, read, type);
    // A branch does not see what the branch before it stored.
    if (cell && w->state.carrying && is_variable(w, storage))
        read->value = term_chosen(w->terms, read->value, w->place.path);
}

static void forget_overlapping(Storage *storage, Term address, unsigned width) {
    size_t kept = 0;
    VEC_EACH (cell, storage->cells) {
        Wide start = cell->address->constant, end = start + stored_bits(cell->type);
        if (end <= address->range.lo || start >= address->range.hi + width)
            storage->cells.items[kept++] = *cell;
    }
    storage->cells.count = kept;
}

void put_cell(Walk *w, Storage *storage, Cell cell, Term value) {
    forget_overlapping(storage, cell.address, stored_bits(cell.type));
    VEC_PUSH(w->arena, storage->cells, (Cell){cell.address, value, cell.type, here(w)});
    w->moment++;
}

void update_cell(Walk *w, Storage *storage, Cell before, Term value) {
    put_cell(w, storage, before, value);
    if (before.place->loop != w->place.loop)
        return;
    Term condition = term_without(w->terms, w->place.path, before.place->path);
    before.value = term_choice(w->terms, condition, value, before.value);
    storage->cells.items[storage->cells.count - 1] = before;
}

// An unsigned one may be meant to wrap, as a hash does.
Term variable_value_of(Walk *w, Term value, IrType type) {
    use_value(w, value);
    size_t from = w->facts->arithmetic.count;
    Term settled = settle(w, value, type.code == IR_INT);
    for (size_t i = from; i < w->facts->arithmetic.count; i++)
        w->facts->arithmetic.items[i].is_stored = true;
    return settled;
}

static void store_cell(Walk *w, Storage *storage, Cell cell) {
    if (w->state.carrying && is_variable(w, storage))
        cell.value = variable_value_of(w, cell.value, cell.type);
    const Cell *old = known_cell(w, storage, cell.address, cell.type);
    if (old)
        update_cell(w, storage, *old, cell.value);
    else
        put_cell(w, storage, cell, cell.value);
    if (!storage->tracked)
        VEC_PUSH(w->arena, w->state.tracked, storage);
    storage->tracked = true;
}

void note_store(Walk *w, const Access *write, IrType type) {
    Storage *storage = write->storage;
    storage->writes++;
    w->moment++;
    if (write->value && term_is_constant(write->address) && !ir_type_is_vector(type) &&
        storage->bits && storage->bits->range.hi <= LARGEST_TRACKED_BITS && is_private(w, storage))
        store_cell(w, storage, (Cell){write->address, write->value, type});
    else
        forget_overlapping(storage, write->address, write->width);
}
