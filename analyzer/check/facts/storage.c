// The life of a storage.
#include "analyzer/check/facts/walk.h"

Storage *new_storage(Walk *w, IrRef pointer) {
    Storage *storage = ARENA_NEW(w->arena, Storage);
    *storage = (Storage){.pointer = pointer,
                         .scope = pointer->kind == IR_VAR ? ir_scope(pointer) : IR_SCOPE_GLOBAL,
                         .number = (uint32_t)w->facts->storages.count};
    VEC_PUSH(w->arena, w->facts->storages, storage);
    return storage;
}

Pointer allocate(Walk *w, IrRef pointer, IrRef allocation) {
    Storage *storage = new_storage(w, pointer);
    storage->allocation = allocation;
    storage->function = w->place.function;
    storage->loop = w->place.loop;
    storage->kernel = w->place.kernel;
    storage->block = w->place.block;
    storage->allocated_at = terms_mark(w->terms);
    return (Pointer){storage, w->terms->zero};
}

Pointer stray_pointer(Walk *w, IrRef expr) {
    Storage *storage = new_storage(w, expr);
    storage->escaped = storage->unfollowed = true;
    return (Pointer){storage, w->terms->zero};
}

void release(Walk *w, IrRef node, IrRef pointer) {
    Pointer freed = pointer_of(w, pointer);
    Storage *storage = freed.storage;
    if (freed.offset != w->terms->zero)
        doubt(w, node, ACT_ACCESS, "it may free a pointer into the middle of an allocation");
    storage->released = true;
    RECORD(w, releases, (Release){site_of(w, node), here(w), storage, w->facts->accesses.count});
}
