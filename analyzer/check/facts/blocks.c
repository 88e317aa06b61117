// Blocks: their axes, their init, and the regions that they declare.
#include "analyzer/check/facts/walk.h"
#include "ir/make.h"

typedef struct {
    IrRef axis;
    Term value, min, extent;
} Binding;

typedef struct {
    Access access;
    IrRef block;
} Undeclared;

static const char *describe_binding(Arena *arena, const void *subject, Model *model) {
    const Binding *binding = subject;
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
    Binding binding = {axis, value, terms->zero};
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

// In terms of the buffer that is no match of another.
static void declare_region(Walk *w, Block *block, IrRef written, bool writable) {
    IrList ranges = written->region.ranges;
    const View *view = view_of(w, written->region.buffer);
    Region region = {view, .writable = writable};
    if (ranges.count == view->buffer->buffer.shape.count) {
        region.mins = ARENA_ARRAY(w->arena, Term, ranges.count);
        region.lasts = ARENA_ARRAY(w->arena, Term, ranges.count);
    }
    for (size_t i = 0; region.mins && i < ranges.count; i++) {
        region.mins[i] = declared_value(w, ranges.items[i]->range.min);
        Term extent = declared_value(w, ranges.items[i]->range.extent);
        region.lasts[i] = extent == w->terms->one
                              ? region.mins[i]
                              : term_plus(w->terms, term_add(w->terms, region.mins[i], extent), -1);
    }
    for (; region.mins && region.view->source; region.view = region.view->source) {
        region.mins = source_indices(w, region.view, region.mins);
        region.lasts = source_indices(w, region.view, region.lasts);
    }
    VEC_PUSH(w->arena, block->regions, region);
}

static Term within_region(Walk *w, const Region *region, const View *view, const Term *indices) {
    if (!region->mins || region->view->buffer != view->buffer)
        return term_opaque_condition(w->terms);
    Term within = w->terms->one;
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        if (indices[i] == region->mins[i] && indices[i] == region->lasts[i])
            continue;
        within = term_and(w->terms, within, term_le(w->terms, region->mins[i], indices[i]));
        within = term_and(w->terms, within, term_le(w->terms, indices[i], region->lasts[i]));
    }
    return within;
}

static const char *describe_undeclared(Arena *arena, const void *subject, Model *model) {
    (void)model;
    const Undeclared *undeclared = subject;
    return arena_format(arena, "%s lies outside what the block \"%s\" declares in its %s",
                        access_text(arena, &undeclared->access), undeclared->block->block.name,
                        undeclared->access.writes ? "writes" : "reads and writes");
}

static bool allocates(const Block *block, const Storage *storage) {
    const Block *owner = storage->block;
    while (owner && owner != block)
        owner = owner->parent;
    return owner != NULL;
}

static void demand_in_block(Walk *w, Claim *claim, const Block *block, const Access *access) {
    const View *view = access->view;
    const Term *indices = access->indices;
    for (; view->source; view = view->source)
        indices = source_indices(w, view, indices);
    Term declared = w->terms->zero;
    for (size_t i = 0; i < block->regions.count && declared != w->terms->one; i++) {
        const Region *region = &block->regions.items[i];
        if (region->view->base.storage == access->storage && (region->writable || !access->writes))
            declared = term_or(w->terms, declared, within_region(w, region, view, indices));
    }
    if (declared != w->terms->one)
        add_demand(w, claim,
                   (Demand){declared, describe_undeclared,
                            arena_copy(w->arena, &(Undeclared){*access, block->node},
                                       sizeof(Undeclared))});
}

// A script leaves out what it wants inferred, and two empty lists are TVM's way to opt out.
static bool is_undeclared(Walk *w, IrRef block, const Access *access) {
    if (!block->block.reads.count && !block->block.writes.count)
        return true;
    if (access->writes)
        return block->block.infers_writes;
    return block->block.infers_reads ||
           (block->block.infers_writes &&
            survey_writes(&w->survey, block, access->buffer->buffer.data));
}

void demand_declared(Walk *w, const Access *access) {
    Claim claim = {RULE_BLOCK_REGION, access->site};
    bool declares = false;
    for (const Block *block = w->place.block; block && !w->quiet; block = block->parent) {
        if (is_undeclared(w, block->node, access) || allocates(block, access->storage))
            continue;
        declares = true;
        demand_in_block(w, &claim, block, access);
    }
    if (declares)
        state_claim(w, &claim);
}

static void walk_inside(Walk *w, IrRef node) {
    Block *block = ARENA_NEW(w->arena, Block);
    *block = (Block){node, w->place.block};
    Term first = w->terms->one;
    IR_EACH (axis, node->block.axes)
        first = term_and(w->terms, first, bind_axis(w, block, axis));
    IR_EACH (match, node->block.matches)
        walk_in_scope(w, match);
    IR_EACH (region, node->block.writes)
        declare_region(w, block, region, true);
    IR_EACH (region, node->block.reads)
        declare_region(w, block, region, false);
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
