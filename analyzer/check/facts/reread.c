// TVM puts a block's axes, a loop's start and step, and a view's shape, strides and offset into
// each use, so the loads in them are made again there.
//
// The back ends that print C do the opposite to some vector operands: they keep each in a variable,
// and use that again wherever the same text stands in the scope.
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

void note_cached_operand(Walk *w, IrRef node, size_t first_access, bool keeps) {
    const Loop *lanes = vectorized_loop(w), *scope = lanes ? lanes->parent : w->place.loop;
    if (!w->place.kernel || ir_target_is_llvm(ir_target(w->place.function)))
        return;
    for (size_t i = first_access; i < w->facts->accesses.count; i++) {
        const Access *load = &w->facts->accesses.items[i];
        const Storage *storage = load->storage;
        // Loads that read the same have the same storage, and the same constant in their address.
        Term key =
            term_constant(w->terms, term_offset(load->address) * UINT32_MAX + storage->number);
        const Reread *kept = map_get(&w->cached, key);
        if (!kept || !loop_encloses(kept->loop, scope)) {
            Reread first = {NULL, storage, storage->pointer, storage->writes, scope};
            if (keeps)
                map_put(w->arena, &w->cached, key, arena_copy(w->arena, &first, sizeof first));
        } else if (storage->pointer->kind == IR_VAR && may_have_changed(w, kept)) {
            doubt(w, node, ACT_ACCESS,
                  "the back end may reuse an earlier value of this vector operand");
            return;
        }
    }
}
