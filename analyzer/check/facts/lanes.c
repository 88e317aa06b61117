// The lanes of vectors, and the statements that a vectorized loop runs lane by lane.
#include "analyzer/check/facts/walk.h"

enum { LARGEST_VSCALE = 16 };

Term vscale_of(Walk *w) {
    if (!w->vscale) {
        w->vscale = term_var(w->terms, "vscale", ORIGIN_SIZE, (Interval){1, LARGEST_VSCALE});
        VEC_PUSH(w->arena, w->facts->sizes, w->vscale);
        map_add(w->arena, &w->facts->bounded, w->vscale);
    }
    return w->vscale;
}

// Each loop and kernel has lanes of its own, so that two iterations don't share them.
static Map *lanes_here(Walk *w) {
    Loop *loop = w->place.loop;
    Kernel *kernel = w->place.kernel;
    if (kernel && kernel->loop == loop)
        return &kernel->lanes;
    return loop ? &loop->lanes : &w->lanes;
}

Term lane_of(Walk *w, IrType type) {
    if (!ir_type_is_vector(type))
        return w->terms->zero;
    Term count = term_constant(w->terms, type.lanes);
    if (type.scalable)
        count = term_mul(w->terms, count, vscale_of(w));
    Term lane = map_get(lanes_here(w), count);
    if (!lane) {
        lane = term_counter(w->terms, "lane", count);
        map_put(w->arena, lanes_here(w), count, lane);
        w->facts->given = term_and(w->terms, w->facts->given, term_lt(w->terms, lane, count));
    }
    return lane;
}

Term unknown_value(Walk *w, IrType type) {
    w->unknown_count++;
    Term fresh = term_opaque(w->terms, interval_of_type(type));
    if (!ir_type_is_vector(type))
        return fresh;
    Symbol symbol = {SYMBOL_UNKNOWN, ++w->symbol_count, .result = type};
    return symbol_apply(w->terms, symbol, NULL, ORIGIN_OPAQUE, (Term[]){fresh, lane_of(w, type)},
                        2);
}

Term at_lane(Walk *w, Term term, Term lane, Term wanted) {
    return lane == wanted || term_is_constant(lane) ? term
                                                    : term_substitute(w->terms, term, lane, wanted);
}

bool differs_by_lane(Walk *w, Term control) {
    const Loop *loop = w->place.loop ? w->place.loop->concurrent : NULL;
    if (!loop || loop->node->loop.kind != IR_LOOP_VECTORIZED)
        return false;
    VEC_EACH (digit, loop->counter.digits) {
        if (term_mentions(w->terms, control, *digit))
            return true;
    }
    return control->origins & ORIGIN_OPAQUE && control->newest >= loop->own_from;
}

const Scalarized *scalarize(Walk *w) {
    const Loop *loop = w->place.loop;
    return arena_copy(w->arena, &(Scalarized){loop ? loop->concurrent : NULL, loop},
                      sizeof(Scalarized));
}

// A vectorized loop runs a statement whose control differs by lane one lane after another.
void note_control(Walk *w, Term control) {
    if (!w->place.scalarized && differs_by_lane(w, control))
        w->place.scalarized = scalarize(w);
}
