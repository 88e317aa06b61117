// The value of a load: what a store just put in a private scalar, or else a function of the
// storage, the address and the last write that may reach it.
#include "analyzer/check/facts/walk.h"

enum { LARGEST_TRACKED_BITS = 256 };

static bool may_write(Walk *w, IrRef statement, const Storage *storage) {
    return storage->pointer->kind != IR_VAR ||
           survey_writes(&w->survey, statement, storage->pointer);
}

// The innermost loop whose iterations may see different contents.
static const Loop *changing_loop(Walk *w, const Storage *storage) {
    const Loop *loop = w->place.loop;
    while (loop && loop != storage->loop && !may_write(w, loop->node, storage))
        loop = loop->parent;
    return loop;
}

static bool is_private(const Walk *w, const Storage *storage) {
    const Loop *concurrent = w->place.loop ? w->place.loop->concurrent : NULL;
    return storage->allocation && !storage->escaped && loop_encloses(concurrent, storage->loop) &&
           (!w->place.kernel || storage->scope == IR_SCOPE_LOCAL);
}

static bool still_holds(Walk *w, const Storage *storage, const Cell *cell) {
    return cell->place->kernel == w->place.kernel &&
           loop_encloses(cell->place->loop, w->place.loop) &&
           loop_encloses(changing_loop(w, storage), cell->place->loop) &&
           term_includes(w->place.path, cell->place->path);
}

static const Cell *known_cell(Walk *w, const Access *access, IrType type) {
    VEC_EACH (cell, access->storage->cells) {
        if (cell->address == access->address && ir_type_equal(cell->type, type))
            return is_private(w, access->storage) && still_holds(w, access->storage, cell) ? cell
                                                                                           : NULL;
    }
    return NULL;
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
    return symbol_apply(w->terms, symbol, name, ORIGIN_OPAQUE, version, COUNT_OF(version));
}

void look_up_contents(Walk *w, Access *read, IrType type) {
    if (read->storage->escaped || type.code == IR_HANDLE)
        return;
    const Cell *cell = known_cell(w, read, type);
    read->forwarded = cell != NULL;
    read->value = cell ? cell->value : loaded_value(w, read, type);
}

static void forget_overlapping(Storage *storage, const Access *write) {
    size_t kept = 0;
    VEC_EACH (cell, storage->cells) {
        Wide start = cell->address->constant, end = start + stored_bits(cell->type);
        if (end <= write->address->range.lo || start >= write->address->range.hi + write->width)
            storage->cells.items[kept++] = *cell;
    }
    storage->cells.count = kept;
}

void note_store(Walk *w, const Access *write, IrType type) {
    Storage *storage = write->storage;
    bool tracked = write->value && term_is_constant(write->address) && !ir_type_is_vector(type) &&
                   storage->bits && storage->bits->range.hi <= LARGEST_TRACKED_BITS &&
                   is_private(w, storage);
    Cell cell = {write->address, write->value, type, here(w)};
    const Cell *old = tracked ? known_cell(w, write, type) : NULL;
    if (old && old->place->loop == w->place.loop) {
        Term condition = term_without(w->terms, w->place.path, old->place->path);
        cell.value = term_choice(w->terms, condition, cell.value, old->value);
        cell.place = old->place;
    }
    storage->writes++;
    w->moment++;
    forget_overlapping(storage, write);
    if (tracked)
        VEC_PUSH(w->arena, storage->cells, cell);
}
