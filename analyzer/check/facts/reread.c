// TVM puts a block's axes, a loop's start and step, and a view's shape, strides and offset into
// each use, so the loads in them are made again there.
#include "analyzer/check/facts/reread.h"

#include "ir/walk.h"

const Reread *note_rereads(Walk *w, const Reread *list, IrRef expr) {
    IrList loads = expr && expr->kind > IR_ANY ? ir_collect(w->arena, expr, IR_LOAD) : (IrList){0};
    IR_EACH (load, loads) {
        IrRef pointer = load->access.buffer->buffer.data;
        const Meaning *meaning = look_up(w, pointer);
        const Storage *storage = meaning ? meaning->pointer.storage : NULL;
        if (storage)
            list = arena_copy(
                w->arena, &(Reread){list, storage, pointer, storage->writes, w->place.loop, load},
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

bool reread_may_differ(Walk *w, const Reread *read) {
    for (const Loop *loop = w->place.loop; loop && loop != read->loop; loop = loop->parent) {
        if (survey_writes(&w->survey, loop->node, read->pointer))
            return true;
    }
    return read->storage->writes != read->writes;
}

void doubt_rereads(Walk *w, const Reread *list) {
    while (list && !reread_may_differ(w, list))
        list = list->next;
    if (list)
        doubt(w, w->statement, ACT_ANY,
              "TVM reads a load in an axis, a loop's start or a view again here, and it may have "
              "changed");
}

bool rereads_touch(const Reread *list, const Storage *storage) {
    while (list && list->storage != storage)
        list = list->next;
    return list != NULL;
}

const Reread *with_reread(Walk *w, const Reread *list, const Reread *load) {
    Reread *copy = arena_copy(w->arena, load, sizeof *load);
    copy->next = list;
    return copy;
}
