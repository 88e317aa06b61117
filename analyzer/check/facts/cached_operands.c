// The back ends that print C keep some vector operands in a variable, and use that again wherever
// the same text stands in the scope.
#include "analyzer/check/facts/reread.h"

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
        } else if (storage->pointer->kind == IR_VAR && reread_may_differ(w, kept)) {
            doubt(w, node, ACT_ACCESS,
                  "the back end may reuse an earlier value of this vector operand");
            return;
        }
    }
}
