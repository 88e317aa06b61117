// TVM puts a block's axes, a loop's start and step, and a view's shape, strides and offset into
// each use, so the loads in them are made again there.
#include "analyzer/check/facts/walk.h"
#include "ir/walk.h"

struct Reread {
    const Reread *next;
    const Storage *storage;
    IrRef pointer;
    uint32_t writes;  // to the storage, and
    const Loop *loop; // the innermost loop, when it was first read
};

const Reread *note_rereads(Walk *w, const Reread *list, IrRef expr) {
    IrList loads = expr && expr->kind > IR_ANY ? ir_collect(w->arena, expr, IR_LOAD) : (IrList){0};
    IR_EACH (load, loads) {
        IrRef pointer = load->access.buffer->buffer.data;
        const Meaning *meaning = look_up(w, pointer);
        const Storage *storage = meaning ? meaning->pointer.storage : NULL;
        if (storage)
            list = arena_copy(w->arena,
                              &(Reread){list, storage, pointer, storage->writes, w->place.loop},
                              sizeof *list);
    }
    return list;
}

void attach_rereads(Walk *w, IrRef var, const Reread *list) {
    if (!list)
        return;
    Meaning meaning = *look_up(w, var);
    meaning.rereads = list;
    give_meaning(w, var, meaning);
}

static bool may_have_changed(Walk *w, const Reread *read) {
    for (const Loop *loop = w->place.loop; loop && loop != read->loop; loop = loop->parent) {
        if (survey_writes(&w->survey, loop->node, read->pointer))
            return true;
    }
    return read->storage->writes != read->writes;
}

void doubt_rereads(Walk *w, const Reread *list) {
    while (list && !may_have_changed(w, list))
        list = list->next;
    if (list)
        doubt(w, w->statement, ACT_ANY,
              "TVM reads a load in an axis, a loop's start or a view again here, and it may have "
              "changed");
}
