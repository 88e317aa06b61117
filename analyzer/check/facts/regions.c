// block-region: what a block declares, and whether an access lies in it.
#include "analyzer/check/facts/walk.h"

typedef struct {
    Access access;
    const Block *block;
} Undeclared;

// In terms of the buffer that is no match of another.
static void add_region(Walk *w, Block *block, Region region) {
    for (; region.mins && region.view->source; region.view = region.view->source) {
        region.mins = source_indices(w, region.view, region.mins);
        region.lasts = source_indices(w, region.view, region.lasts);
    }
    VEC_PUSH(w->arena, block->regions, region);
}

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
    add_region(w, block, region);
}

void declare_regions(Walk *w, Block *block) {
    w->declaring = block;
    IR_EACH (region, block->node->block.writes)
        declare_region(w, block, region, true);
    IR_EACH (region, block->node->block.reads)
        declare_region(w, block, region, false);
    w->declaring = NULL;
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
                        access_text(arena, &undeclared->access),
                        undeclared->block->node->block.name,
                        undeclared->access.writes ? "writes" : "reads and writes");
}

static bool encloses(const Block *outer, const Block *inner) {
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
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
        add_demand(
            w, claim,
            (Demand){declared, describe_undeclared,
                     arena_copy(w->arena, &(Undeclared){*access, block}, sizeof(Undeclared))});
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
    // TVM's passes don't list a load again that stands in a declared index.
    if (w->declaring)
        add_region(w, w->declaring, (Region){access->view, access->indices, access->indices});
    Claim claim = {RULE_BLOCK_REGION, access->site};
    bool declares = false;
    for (const Block *block = w->place.block; block && !w->quiet; block = block->parent) {
        if (is_undeclared(w, block->node, access) || encloses(block, access->storage->block))
            continue;
        declares = true;
        demand_in_block(w, &claim, block, access);
    }
    if (declares)
        state_claim(w, &claim);
}

static bool is_used_only_in(const Facts *facts, const Storage *storage, const Block *block) {
    VEC_EACH (index, storage->accesses) {
        if (!encloses(block, facts->accesses.items[*index].place->block))
            return false;
    }
    return true;
}

// Placing a block's own buffer may have raised it out of the block.
void excuse_own_buffers(Facts *facts) {
    VEC_EACH (claim, facts->claims) {
        for (size_t i = 0; claim->rule == RULE_BLOCK_REGION && i < claim->demands.count; i++) {
            const Undeclared *undeclared = claim->demands.items[i].subject;
            const Storage *storage = undeclared->access.storage;
            if (storage->allocation && is_used_only_in(facts, storage, undeclared->block))
                claim->demands.items[i].goal = facts->terms->one;
        }
    }
}
