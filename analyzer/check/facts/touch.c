// Records accesses, whatever node makes them.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"

void touch(Walk *w, Access access) {
    access.collective = w->expansion && ir_expansion_is_collective(w->expansion);
    if (access.buffer && ir_is_pointer_view(access.buffer))
        access.buffer = NULL, access.view = NULL;
    access.place = here(w);
    access.phase = w->phase;
    access.statement = w->statement_count;
    access.scalarized = w->place.scalarized;
    if (!w->quiet)
        VEC_PUSH(w->arena, access.storage->accesses, w->facts->accesses.count);
    RECORD(w, accesses, access);
}

void touch_within(Walk *w, Access access, Term bits) {
    Term within = term_opaque(w->terms, (Interval){0, wide_max(bits->range.hi - 1, 0)});
    access.address = term_add(w->terms, access.address,
                              term_min(w->terms, within, term_plus(w->terms, bits, -1)));
    access.width = 1;
    access.lane = w->terms->zero;
    touch(w, access);
    if (access.writes && !w->quiet)
        note_store(w, &access, IR_VOID_TYPE);
}

void touch_anywhere(Walk *w, Access access) {
    doubt(w, access.node, ACT_ACCESS, access.vague);
    access.address = term_opaque(w->terms, (Interval){0, WIDE_INFINITY});
    touch_within(w, access, w->terms->one);
}
