#include "analyzer/check/claims.h"
#include "analyzer/check/facts/symbols.h"
#include "analyzer/check/rule.h"
#include "ir/query.h"

#include <string.h>

const RulePage block_region_page = {
    .name = "block-region",
    .severity = SEVERITY_ERROR,
    .summary = "a block accesses what it does not declare",
    .meaning = "A load lies outside the block's reads and writes, or a store outside its writes. "
               "The root block declares nothing, and in a script a block without T.reads or "
               "T.writes declares what it accesses.",
    .stakes = "Schedules take dependences from the declarations, and lowering shrinks buffers to "
              "them. An undeclared element may be computed too late, or not be allocated at all.",
    .remedy = "Widen T.reads or T.writes to cover every access, or leave them out so that TVM "
              "infers them.",
};

typedef struct {
    const Access *access;
    const Block *block;
} Undeclared;

static const char *describe_undeclared(Arena *arena, const void *subject, Model *model) {
    (void)model;
    const Undeclared *undeclared = subject;
    return arena_format(arena, "%s lies outside what the block \"%s\" declares in its %s",
                        access_text(arena, undeclared->access), undeclared->block->node->block.name,
                        undeclared->access->writes ? "writes" : "reads and writes");
}

// Indices that are in the view's dimensions only if they name the element at the address.
static const Term *indices_at(Terms *terms, const View *view, Term address, Term *exact) {
    size_t rank = view->buffer->buffer.shape.count;
    Term *indices = ARENA_ARRAY(terms->arena, Term, rank);
    Term width = term_constant(terms, stored_bits(view->buffer->type));
    Term rest = term_div(terms, term_sub(terms, address, view->base.offset), width);
    rest = term_add(terms, term_sub(terms, rest, view->offset), view->included);
    for (size_t i = 0; i < rank; i++) {
        indices[i] = term_div(terms, rest, view->strides[i]);
        rest = term_mod(terms, rest, view->strides[i]);
    }
    *exact = term_eq(terms, rest, terms->zero);
    return indices;
}

static Term within_ranges(Terms *terms, const Region *region, const Term *indices) {
    Term within = terms->one;
    for (size_t i = 0; i < region->view->buffer->buffer.shape.count; i++) {
        if (indices[i] == region->mins[i] && indices[i] == region->lasts[i])
            continue;
        within = term_and(terms, within, term_le(terms, region->mins[i], indices[i]));
        within = term_and(terms, within, term_le(terms, indices[i], region->lasts[i]));
    }
    return within;
}

// TVM compares regions by their buffers, so an access through another view is never blamed.
static Term within_region(Terms *terms, const Region *region, const Access *access) {
    const View *view = access->view;
    const Term *indices = access->indices;
    for (; view && view->source; view = view->source)
        indices = source_indices(terms, view, indices);
    if (region->mins && view && region->view->buffer == view->buffer && !access->spans_rows)
        return within_ranges(terms, region, indices);
    Term within = terms->zero;
    if (region->mins && access->width <= stored_bits(region->view->buffer->type)) {
        indices = indices_at(terms, region->view, access->address, &within);
        within = term_and(terms, within, within_ranges(terms, region, indices));
    }
    return term_or(terms, within, term_opaque_condition(terms));
}

static Term is_declared(Terms *terms, const Block *block, const Access *access) {
    Term declared = terms->zero;
    for (size_t i = 0; i < block->regions.count && declared != terms->one; i++) {
        const Region *region = &block->regions.items[i];
        if (region->view->base.storage == access->storage && (region->writable || !access->writes))
            declared = term_or(terms, declared, within_region(terms, region, access));
    }
    return declared;
}

typedef struct {
    bool touched_outside, written_inside;
} StorageUse;

static StorageUse use_in(const Facts *facts, const Storage *storage, const Block *block) {
    StorageUse use = {0};
    VEC_EACH (index, storage->accesses) {
        const Access *access = &facts->accesses.items[*index];
        bool inside = block_encloses(block, access->place->block);
        use.touched_outside |= !inside;
        use.written_inside |= inside && access->writes;
    }
    return use;
}

// Two empty lists are TVM's way to opt out. It infers the regions of the blocks around from those
// lists, and does not look inside.
static bool opts_out(IrRef node) {
    return !node->block.reads.count && !node->block.writes.count && !node->block.infers_reads &&
           !node->block.infers_writes;
}

static bool is_total_of_threads(const Facts *facts, const Storage *storage) {
    VEC_EACH (index, storage->accesses) {
        const Access *access = &facts->accesses.items[*index];
        if (access->writes && access->place->block && access->place->block->across_threads)
            return true;
    }
    return false;
}

// decompose_reduction gives the block that it splits off no reads, whatever the init loads. That
// misleads later steps of a schedule, but of the lowering only pipelines and all-reduces.
static bool is_finished_init(const Facts *facts, IrRef block, const Access *read) {
    const char *suffix = strrchr(block->block.name, '_');
    if (block->block.reads.count || !suffix || strcmp(suffix, "_init") != 0 ||
        !ir_is_int(ir_lookup(read->place->function->function.attrs, "is_scheduled"), 1))
        return false;
    for (const Loop *loop = read->place->loop; loop; loop = loop->parent) {
        if (pipeline_stages(loop->node))
            return false;
    }
    return !is_total_of_threads(facts, read->storage);
}

// A script leaves out what it wants inferred.
static bool must_declare(const Facts *facts, const Block *block, const Access *access) {
    IrRef node = block->node;
    if ((!node->block.reads.count && !node->block.writes.count) ||
        block_encloses(block, access->storage->block))
        return false;
    if (access->writes)
        return !node->block.infers_writes;
    return !node->block.infers_reads && !is_finished_init(facts, node, access) &&
           !(node->block.infers_writes && use_in(facts, access->storage, block).written_inside);
}

// Placing a block's own buffer may have raised it out of the block.
static bool is_own_buffer(const Facts *facts, const Storage *storage, const Block *block) {
    return storage->allocation && !use_in(facts, storage, block).touched_outside;
}

typedef struct {
    const Facts *facts;
    const Block *block;
    const Access *access;
    Term fits; // no scalar has overflowed, which is another rule's fault
} RegionReading;

// TVM infers regions that mention the block's own scalars, which hold nothing on entry. Such a
// scalar stands for the value that the block last read from it.
static Term as_last_read(TermRewriter *rewriter, Term term) {
    RegionReading *reading = rewriter->context;
    const Facts *facts = reading->facts;
    if (!(term->origins & ORIGIN_OPAQUE))
        return term;
    if (term->kind != TERM_APPLY || symbol_of(term).kind != SYMBOL_LOAD)
        return NULL;
    const Storage *storage = facts->storages.items[symbol_of(term).detail];
    if (term->own_origin != ORIGIN_OPAQUE || !is_own_buffer(facts, storage, reading->block))
        return NULL;
    Term value = term;
    VEC_EACH (index, storage->accesses) {
        const Access *read = &facts->accesses.items[*index];
        if (read < reading->access && !read->writes && read->value &&
            read->address == term->args[0] &&
            loop_encloses(read->place->loop, reading->access->place->loop))
            value = term_exact(rewriter->terms, read->value);
    }
    reading->fits =
        term_and(rewriter->terms, reading->fits, term_in(rewriter->terms, value, term->range));
    return value;
}

static Term with_own_scalars(Facts *facts, const Block *block, const Access *access,
                             Term declared) {
    RegionReading reading = {facts, block, access, facts->terms->one};
    TermRewriter rewriter = {facts->terms, .replace = as_last_read, .context = &reading};
    declared = term_rewrite(&rewriter, declared);
    return term_implies(facts->terms, reading.fits, declared);
}

// What a call is handed by pointer, TVM's own analysis does not ask a block to declare.
static bool is_written_out(const Access *access) {
    return access->view && !access->atomic;
}

static void check_access(Facts *facts, const Access *access) {
    Claim claim = {RULE_BLOCK_REGION, access->site, access->place};
    bool declares = false;
    for (const Block *block = access->place->block;
         block && !opts_out(block->node) && is_written_out(access); block = block->parent) {
        if (!must_declare(facts, block, access))
            continue;
        declares = true;
        Term declared =
            with_own_scalars(facts, block, access, is_declared(facts->terms, block, access));
        if (declared != facts->terms->one && !is_own_buffer(facts, access->storage, block))
            claim_demand(facts, &claim,
                         (Demand){declared, describe_undeclared,
                                  arena_copy(facts->arena, &(Undeclared){access, block},
                                             sizeof(Undeclared))});
    }
    if (declares)
        claim_settle(facts, &claim);
    else
        ledger_claim(&facts->ledger, RULE_BLOCK_REGION, access->site.node);
}

// Its faults behind a guard on inputs are reported as unchecked-input, and must go with it.
static void check(Facts *facts) {
    if (facts->options->ignored[RULE_BLOCK_REGION])
        return;
    VEC_EACH (access, facts->accesses)
        check_access(facts, access);
}

const RuleCheck block_region_check = {
    .prove = check,
    .stage = STAGE_DECLARATIONS,
    .judges = ACT_ACCESS,
    .within = WITHIN_REGIONS,
};
