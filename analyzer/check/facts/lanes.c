// The lanes of vectors, and the statements that a vectorized loop runs lane by lane.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

enum { LARGEST_VSCALE = 16 };

Term vscale_of(Walk *w) {
    if (!w->vscale) {
        w->vscale = term_var(w->terms, "vscale", ORIGIN_SIZE, (Interval){1, LARGEST_VSCALE});
        VEC_PUSH(w->arena, w->facts->sizes, w->vscale);
        map_add(w->arena, &w->facts->bounded, w->vscale);
        Term is_power = w->terms->zero;
        for (Wide power = 1; power <= LARGEST_VSCALE; power *= 2)
            is_power = term_or(w->terms, is_power,
                               term_eq(w->terms, w->vscale, term_constant(w->terms, power)));
        w->facts->given = term_and(w->terms, w->facts->given, is_power);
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

const Loop *vectorized_loop(const Walk *w) {
    const Loop *loop = w->place.loop ? w->place.loop->concurrent : NULL;
    return loop && loop->node->loop.kind == IR_LOOP_VECTORIZED ? loop : NULL;
}

static IrWalk stop_at_lane(IrRef node, void *context) {
    Walk *w = context;
    const Loop *loop = vectorized_loop(w);
    const Meaning *meaning = node->kind == IR_VAR ? look_up(w, node) : NULL;
    Term term = !meaning ? NULL : meaning->term ? meaning->term : meaning->pointer.offset;
    bool varies = term && (counter_feeds(w->terms, &loop->counter, term) ||
                           (term->origins & ORIGIN_OPAQUE && term->newest >= loop->own_from));
    return varies ? IR_WALK_STOP : IR_WALK_INTO;
}

bool differs_by_lane(Walk *w, IrRef expr) {
    return vectorized_loop(w) && !ir_walk(w->arena, expr, stop_at_lane, w);
}

bool becomes_vector(Walk *w, IrRef expr) {
    return ir_type_is_vector(expr->type) || (!w->place.scalarized && differs_by_lane(w, expr));
}

const Scalarized *scalarize(Walk *w, Term control) {
    Scalarized scalarized = {vectorized_loop(w), w->place.loop, control, w->place.path};
    return arena_copy(w->arena, &scalarized, sizeof scalarized);
}

bool may_mask(const Walk *w) {
    return ir_target_may_mask(w->place.function) || ir_target_may_mask(w->facts->entry);
}

// TVM may split the loop at a likely condition, or turn a branch into masks.
Term lane_control(Walk *w, IrRef expr, Term value) {
    bool may_vanish = ir_contains_call(w->arena, expr, IR_OP_LIKELY) || may_mask(w) ||
                      !term_is_constant(vectorized_loop(w)->counter.extent);
    return may_vanish || term_is_constant(value) ? w->terms->zero : value;
}

void note_control(Walk *w, IrRef expr, Term value) {
    if (!w->place.scalarized && differs_by_lane(w, expr))
        w->place.scalarized = scalarize(w, lane_control(w, expr, value));
}
