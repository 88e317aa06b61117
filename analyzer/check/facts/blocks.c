// Blocks: their axes, predicate and init.
#include "analyzer/check/facts/walk.h"
#include "ir/make.h"

typedef struct {
    IrRef axis;
    Term value, min, extent;
} AxisBinding;

static const char *describe_binding(Arena *arena, const void *subject, Model *model) {
    const AxisBinding *binding = subject;
    Wide min = model_value(model, binding->min);
    return arena_format(arena, "the axis %s gets %s, outside its domain of %s to %s",
                        ir_name(binding->axis->axis.var),
                        wide_text(model_value(model, binding->value)).text, wide_text(min).text,
                        wide_text(min + model_value(model, binding->extent) - 1).text);
}

// Returns the condition that this axis puts on running the init.
static Term bind_axis(Walk *w, Block *block, IrRef axis) {
    Terms *terms = w->terms;
    IrRef domain = axis->axis.domain, var = axis->axis.var, written = axis->axis.value;
    Term value = written ? steering_value(w, written) : unknown_value(w, var->type);
    define_value(w, var, written, value, false);
    AxisBinding binding = {axis, value, terms->zero};
    if (domain) {
        binding.min = declared_value(w, domain->range.min);
        binding.extent = declared_value(w, domain->range.extent);
        Term goal = term_below(terms, term_sub(terms, value, binding.min), binding.extent);
        Claim claim = {RULE_BLOCK_DOMAIN, site_of(w, axis)};
        if (goal != terms->one)
            add_demand(w, &claim,
                       (Demand){goal, describe_binding,
                                arena_copy(w->arena, &binding, sizeof binding), written, value});
        state_claim(w, &claim);
    }
    if (axis->axis.kind != IR_AXIS_REDUCE) {
        VEC_PUSH(w->arena, block->spatial, value);
        return terms->one;
    }
    VEC_PUSH(w->arena, block->reduced, value);
    return term_eq(terms, value, binding.min);
}

static void walk_inside(Walk *w, IrRef node) {
    Block *block = ARENA_NEW(w->arena, Block);
    *block = (Block){node, w->place.block};
    Term first = w->terms->one;
    IR_EACH (axis, node->block.axes)
        first = term_and(w->terms, first, bind_axis(w, block, axis));
    IR_EACH (match, node->block.matches)
        walk_in_scope(w, match);
    declare_regions(w, block);
    w->place.block = block;
    IR_EACH (buffer, node->block.buffers)
        walk_alloc(w, ir_alloc(w->arena, buffer));
    if (node->block.init) {
        Term barriers = walk_under(w, first, node->block.init);
        w->phase =
            term_add(w->terms, w->phase, term_choice(w->terms, first, barriers, w->terms->zero));
    }
    walk_statement(w, node->block.body);
}

void walk_block(Walk *w, IrRef node) {
    Terms *terms = w->terms;
    Term runs = terms->one, before = w->phase;
    if (node->block.predicate) {
        Term value = steering_value(w, node->block.predicate);
        note_value(w, node->block.predicate, value);
        runs = term_truth(terms, value);
        note_control(w, runs);
        guard(w, runs);
    }
    walk_inside(w, node);
    w->phase = term_add(terms, before,
                        term_choice(terms, runs, term_sub(terms, w->phase, before), terms->zero));
}
