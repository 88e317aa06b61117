#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"
#include "ir/layout.h"
#include "ir/query.h"

const RulePage out_of_bounds_page = {
    .name = "out-of-bounds",
    .severity = SEVERITY_ERROR,
    .summary = "an access leaves its buffer",
    .meaning = "An index is negative or reaches the extent of its dimension, or an access through "
               "a view leaves the storage behind the view. Each dimension counts by itself: "
               "running off the end of a row is a fault even where the next row follows in memory, "
               "except for the later lanes of a contiguous vector.",
    .stakes = "Compiled kernels check no bounds. A read returns whatever lies there, and a write "
              "damages another tensor, often without a crash and only at some sizes.",
    .remedy =
        "Shorten the loop, or guard the access with `if`, T.where or T.if_then_else. A loop that "
        "was split by a factor that does not divide its extent needs a guard for its tail.",
};

// A bound above these is that of a type, and not of the kernel.
#define MOST_BARE_BITS ((Wide)INT32_MAX * 4)
#define MOST_ELEMENTS ((Wide)1 << 48)

typedef struct {
    const Access *access;
    const View *view;
    size_t dimension;
    Term index, extent;
} Bound;

static const char *verb_of(const Access *access) {
    return access->vague ? "points at" : access->writes ? "writes" : "reads";
}

static const char *describe_dimension(Arena *arena, const void *subject, Model *model) {
    const Bound *bound = subject;
    IrRef buffer = bound->view->buffer;
    WideText index = wide_text(model_value(model, bound->index));
    WideText extent = wide_text(model_value(model, bound->extent));
    const char *start =
        arena_format(arena, "%s %s", access_text(arena, bound->access), verb_of(bound->access));
    if (buffer->buffer.shape.count == 1)
        return arena_format(arena, "%s element %s of %s, which has %s", start, index.text,
                            ir_name(buffer), extent.text);
    return arena_format(arena, "%s index %s in dimension %zu of %s, which has %s", start,
                        index.text, bound->dimension, ir_name(buffer), extent.text);
}

static const char *require_dimension(Arena *arena, const void *subject) {
    const Bound *bound = subject;
    IrRef node = bound->access->site.node;
    const char *index = bound->view == bound->access->view
                            ? facts_brief(arena, node->access.indices.items[bound->dimension])
                            : term_show(arena, bound->index);
    return arena_format(arena, "0 <= %s < %s", index, term_show(arena, bound->extent));
}

static const char *describe_storage(Arena *arena, const void *subject, Model *model) {
    const Access *access = subject;
    const Storage *storage = access->storage;
    const char *start = arena_format(
        arena, "%s %s element %s of the storage of %s", access_text(arena, access), verb_of(access),
        wide_text(wide_div(model_value(model, access->address), access->width)).text,
        storage_name(storage));
    if (!storage->bits)
        return start;
    return arena_format(arena, "%s, which has %s", start,
                        wide_text(wide_div(model_value(model, storage->bits), access->width)).text);
}

static bool is_shifted(const View *view) {
    const Storage *storage = view->base.storage;
    return storage->bits && storage->view && !view->source &&
           ir_is_shifted_view(view->buffer, storage->view->buffer);
}

static void demand_index(Facts *facts, Claim *claim, const Bound *bound) {
    // The address just past the end may be formed.
    Term goal = term_below(facts->terms, bound->index,
                           term_plus(facts->terms, bound->extent, bound->access->vague != NULL));
    if (goal == facts->terms->one)
        return;
    IrRef node = bound->access->site.node;
    bool direct = bound->view == bound->access->view &&
                  bound->view->included == facts->terms->zero &&
                  bound->view->buffer->type.lanes == 1;
    claim_demand(facts, claim,
                 (Demand){goal, describe_dimension, arena_copy(facts->arena, bound, sizeof *bound),
                          direct ? node->access.indices.items[bound->dimension] : NULL,
                          bound->index, bound->access->lane, require_dimension});
}

// Its first lane is in the row, and its last one in the buffer.
static void demand_across_rows(Facts *facts, Claim *claim, const Access *access, size_t last) {
    Terms *terms = facts->terms;
    const View *view = access->view;
    Term first = term_substitute(terms, access->indices[last], access->lane, terms->zero);
    Term cells = terms->one;
    for (size_t i = 0; i <= last; i++)
        cells = term_mul(terms, cells, view->shape[i]);
    Bound *bound = arena_copy(
        facts->arena, &(Bound){access, view, last, access->indices[last], view->shape[last]},
        sizeof *bound);
    Term inside = term_and(terms, term_below(terms, first, view->shape[last]),
                           term_lt(terms, access_cell(terms, access), cells));
    claim_demand(facts, claim,
                 (Demand){term_or(terms, term_below(terms, bound->index, bound->extent), inside),
                          describe_dimension, bound, .lane = access->lane,
                          .require = require_dimension});
}

// The indices of the cell that a lane reaches by running on from its row.
static const Term *carried_indices(Terms *terms, const Access *access) {
    size_t rank = access->buffer->buffer.shape.count;
    Term *indices = arena_copy(terms->arena, access->indices, rank * sizeof *indices);
    for (size_t i = rank - 1; i > 0; i--) {
        Term extent = access->view->shape[i];
        indices[i - 1] = term_add(terms, indices[i - 1], term_div(terms, indices[i], extent));
        indices[i] = term_mod(terms, indices[i], extent);
    }
    return indices;
}

// CompactBufferAllocation moves a dimension's one cell to where a block's accesses all point.
static bool may_be_recentred(const Facts *facts, const Bound *bound) {
    const Storage *storage = bound->access->storage;
    if (!storage->block || bound->view != storage->view || bound->extent != facts->terms->one ||
        bound->index->origins != ORIGIN_LOOP || bound->index->newest >= storage->allocated_at)
        return false;
    VEC_EACH (number, storage->accesses) {
        const Access *other = &facts->accesses.items[*number];
        if (other->view != bound->view || other->indices[bound->dimension] != bound->index)
            return false;
    }
    return true;
}

// FlattenBuffer moves a view's offset into its indices, and leaves its shape as it was. So does
// StorageRewrite, where it merges buffers of a tagged scope. Strides give it an extent that may be
// too short as well.
static bool may_hold_offset(Facts *facts, const Bound *bound) {
    const View *view = bound->view;
    const Storage *storage = view->base.storage;
    if (view->buffer->buffer.shape.count != 1 || !storage->view || view == storage->view ||
        view->source || !storage->bits ||
        !(ir_is_lowered(bound->access->place->function) ||
          ir_has_tagged_scope(view->buffer->buffer.data)))
        return false;
    Term bits = term_scale(facts->terms, bound->extent, stored_bits(view->buffer->type));
    Term known = facts_at(facts, bound->access->place);
    return prover_prove(facts->prover, known, term_le(facts->terms, storage->bits, bits)).kind !=
               SOLUTION_NONE &&
           prover_prove(facts->prover, known, term_below(facts->terms, bound->index, bound->extent))
                   .kind != SOLUTION_NONE;
}

// FlattenBuffer multiplies a parameter's extents in int32, and a device kernel gets only the
// product. Loops that count past that type show that the tensor is that large.
static bool may_have_wrapped(Facts *facts, const Bound *bound) {
    const Storage *storage = bound->view->base.storage;
    const Place *place = bound->access->place;
    return !storage->bits && !storage->allocation && ir_is_lowered(place->function) &&
           ir_flat_index_type(bound->view->buffer, (IrList){0}).bits < 64 &&
           term_is_constant(bound->extent) && bound->index->origins == ORIGIN_LOOP &&
           bound->index->range.lo >= 0 && bound->index->range.hi < MOST_ELEMENTS &&
           ranges_bounds(facts->prover, facts_at(facts, place), bound->index).hi > INT32_MAX;
}

// False if some extent is not known.
static bool demand_view(Facts *facts, Claim *claim, const Access *access, const View *view,
                        const Term *indices) {
    if (is_shifted(view))
        return false;
    bool known = true, spans_rows = access->spans_rows && view == access->view;
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        Term index = term_sub(facts->terms, indices[i], view->included);
        known &= view->shape[i] != NULL;
        Bound bound = {access, view, i, index, view->shape[i]};
        if (known && spans_rows && i + 1 == view->buffer->buffer.shape.count)
            demand_across_rows(facts, claim, access, i);
        else if (may_be_recentred(facts, &bound) &&
                 !ranges_prove(facts->prover, facts_at(facts, access->place),
                               term_eq(facts->terms, index, facts->terms->zero)))
            claim->doubt = "it leaves its dimension unless TVM makes the allocation compact";
        else if (known && may_hold_offset(facts, &bound))
            claim->doubt = "it leaves its view, unless TVM has moved the view's offset into it";
        else if (known && may_have_wrapped(facts, &bound))
            claim->doubt = "it leaves its view, unless flattening has wrapped the view's extent";
        else if (view->shape[i])
            demand_index(facts, claim, &bound);
    }
    if (!view->source)
        return known;
    if (spans_rows)
        indices = carried_indices(facts->terms, access);
    return demand_view(facts, claim, access, view->source,
                       source_indices(facts->terms, view, indices));
}

static const char *why_unsized(Arena *arena, const Storage *storage) {
    return storage->unfollowed
               ? "it goes through a pointer that is not followed"
               : arena_format(arena, "the size of %s is not known", storage_name(storage));
}

// A view says how much a bare parameter holds, and nothing about memory from anywhere else.
static bool is_bounded_by_view(Terms *terms, const Access *access) {
    const Storage *storage = access->storage;
    if (storage->bits)
        return view_root(access->view) == storage->view && storage->fills_view;
    if (storage->free_strides)
        return view_root(access->view) == storage->view;
    return !storage->unfollowed && !storage->allocation && access->view->base.offset == terms->zero;
}

static bool is_vouched_for(Facts *facts, const Access *access) {
    Term bits = access->view ? access->view->base.vouched : NULL;
    if (access->storage->is_bare && access->vague)
        return true; // an address is only formed, and each use of it has its own obligation
    bits = bits ? bits : access->storage->promised_bits;
    Term end = term_plus(facts->terms, access->address, access->vague ? 0 : access->width);
    return bits && prover_prove(facts->prover, facts_at(facts, access->place),
                                term_le(facts->terms, end, bits))
                           .kind == SOLUTION_NONE;
}

// The bits that an access of a bare pointer needs it to have; -1 if an input decides that, or if
// nothing bounds it.
static Wide needed_bits(Facts *facts, const Access *access, Wide at_least) {
    Terms *terms = facts->terms;
    Term end = term_plus(terms, access->address, access->width);
    Term known = facts_at(facts, access->place);
    Wide most = ranges_bounds(facts->prover, known, end).hi;
    if (end->origins & ORIGIN_INPUT || most > MOST_BARE_BITS)
        return -1;
    if (most <= at_least)
        return at_least;
    Query query = {term_and(terms, known, term_lt(terms, term_constant(terms, at_least), end))};
    VEC_PUSH(facts->arena, query.minimise, term_sub(terms, term_constant(terms, most), end));
    Solution largest = prover_solve(facts->prover, &query);
    if (largest.kind != SOLUTION_FOUND)
        return largest.kind == SOLUTION_NONE ? at_least : most;
    Wide found = model_value(largest.model, end);
    Term enough = term_le(terms, end, term_constant(terms, found));
    return prover_prove(facts->prover, known, enough).kind == SOLUTION_NONE ? found : most;
}

// What the kernel needs of a bare pointer is a promise that the report lists.
static void size_bare_pointer(Facts *facts, Storage *storage) {
    Wide bits = 0, width = stored_bits(storage->view->buffer->type);
    for (size_t i = storage->accesses.count; i-- > 0 && bits >= 0;)
        bits = needed_bits(facts, &facts->accesses.items[storage->accesses.items[i]], bits);
    if (bits <= 0 || !width)
        return;
    Wide elements = (bits + width - 1) / width;
    storage->promised_bits = term_constant(facts->terms, elements * width);
    facts_assume(facts, &(Place){.function = facts->entry},
                 arena_format(facts->arena, "%s points at %s elements or more",
                              storage_name(storage), wide_text(elements).text));
}

static void demand_inside(Facts *facts, Claim *claim, const Access *access) {
    Terms *terms = facts->terms;
    const Storage *storage = access->storage;
    bool shaped = access->view && demand_view(facts, claim, access, access->view, access->indices);
    if (shaped && is_bounded_by_view(terms, access))
        return;
    Term goal = storage->unfollowed ? terms->one : term_le(terms, terms->zero, access->address);
    if (storage->bits)
        goal = term_and(
            terms, goal,
            term_le(terms, term_plus(terms, access->address, access->vague ? 0 : access->width),
                    storage->bits));
    else if (!is_vouched_for(facts, access))
        claim->doubt = why_unsized(facts->arena, storage);
    claim_demand(facts, claim, (Demand){goal, describe_storage, access});
}

// The address of A[0, i] is how a kernel counts through all the rows of a parameter.
static bool counts_flat(const Access *address) {
    const Storage *storage = address->storage;
    if (!address->view || address->view != storage->view || storage->allocation || !storage->bits ||
        !storage->fills_view)
        return false;
    IrList indices =
        address->site.node->kind == IR_LOAD ? address->site.node->access.indices : (IrList){0};
    for (size_t i = 0; i + 1 < indices.count; i++) {
        if (!ir_is_int(indices.items[i], 0))
            return false;
    }
    return indices.count > 1 && !address->buffer->buffer.strides.count;
}

static void check_access(Facts *facts, const Access *access) {
    Claim claim = {RULE_OUT_OF_BOUNDS, access->site, access->place, .traps = true};
    // A pointer that is bound is followed to its uses.
    bool is_only_named = access->vague && access->site.statement->kind == IR_BIND;
    if (is_only_named && counts_flat(access)) {
        Access *flat = arena_copy(facts->arena, access, sizeof *access);
        flat->view = NULL;
        access = flat;
    }
    demand_inside(facts, &claim, access);
    for (size_t i = 0; is_only_named && i < claim.demands.count; i++) {
        Term harmless = facts_disagreement(
            facts, "this address may lie outside its buffer, which is a fault only if it is used");
        claim.demands.items[i].goal = term_or(facts->terms, claim.demands.items[i].goal, harmless);
    }
    if (claim.demands.count && access->view) {
        claim.buffer = access->buffer;
        claim.cell = access_cell(facts->terms, access);
    }
    claim_settle(facts, &claim);
}

static const char *describe_span(Arena *arena, const void *subject, Model *model) {
    const Span *span = subject;
    Wide first = wide_div(model_value(model, span->offset), span->width);
    Wide count = wide_div(model_value(model, span->extent), span->width);
    return arena_format(
        arena, "%s covers elements %s to %s of %s, which has %s",
        facts_brief(arena, span->site.node), wide_text(first).text,
        wide_text(first + count - 1).text, storage_name(span->storage),
        wide_text(wide_div(model_value(model, span->storage->bits), span->width)).text);
}

static Term rows_fit(Terms *terms, const Span *span, Term row) {
    if (row->range.hi <= span->width || row == span->extent || row->origins & ORIGIN_UNSETTLED ||
        term_long_division(terms, span->extent, row).remainder != terms->zero)
        return terms->zero;
    Term start = term_sub(terms, span->offset, term_mod(terms, span->offset, row));
    return term_le(terms, term_add(terms, start, span->extent), span->storage->bits);
}

// The extent of a tile is whole rows, even when it starts inside one. The length of a row may be
// the storage's own, or another argument of the call.
static Term may_be_tile(Terms *terms, const Span *span) {
    Term fits = terms->zero;
    const View *whole = span->storage->view;
    for (size_t i = 0; whole && i + 1 < whole->buffer->buffer.shape.count; i++)
        fits = term_or(terms, fits,
                       rows_fit(terms, span, term_scale(terms, whole->strides[i], span->width)));
    VEC_EACH (stride, span->strides)
        fits = term_or(terms, fits, rows_fit(terms, span, term_scale(terms, *stride, span->width)));
    return term_and(terms, fits, term_opaque_condition(terms));
}

static void check_span(Facts *facts, const Span *span) {
    Terms *terms = facts->terms;
    Claim claim = {RULE_OUT_OF_BOUNDS, span->site, span->place};
    if (!span->extent && span->storage->viewed) {
        claim.doubt = arena_format(facts->arena, "the call may leave the buffer that views %s",
                                   storage_name(span->storage));
    } else if (!span->extent) {
        facts_assume(facts, span->place, "each opaque handle is what its receiver expects");
    } else if (span->storage->bits) {
        Term ends =
            term_le(terms, term_add(terms, span->offset, span->extent), span->storage->bits);
        ends = term_or(terms, ends, may_be_tile(terms, span));
        Term inside = term_and(terms, term_le(terms, terms->zero, span->offset), ends);
        claim_demand(facts, &claim,
                     (Demand){term_or(terms, inside, term_le(terms, span->extent, terms->zero)),
                              describe_span, span});
    } else {
        claim.doubt = why_unsized(facts->arena, span->storage);
    }
    claim_settle(facts, &claim);
}

// A vague access has a span, or is in doubt.
static void check(Facts *facts) {
    VEC_EACH (storage, facts->storages) {
        if ((*storage)->is_bare)
            size_bare_pointer(facts, *storage);
    }
    VEC_EACH (address, facts->addresses)
        check_access(facts, address);
    VEC_EACH (access, facts->accesses) {
        if (!access->vague)
            check_access(facts, access);
    }
    VEC_EACH (span, facts->spans)
        check_span(facts, span);
}

const RuleCheck out_of_bounds_check = {
    .prove = check,
    .stage = STAGE_ADDRESSES,
    .judges = ACT_ACCESS | ACT_ADDRESS,
    .run_checks_it = true,
};
