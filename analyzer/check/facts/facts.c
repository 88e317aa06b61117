// Small services on the facts, for the walk and for the rules.
#include "analyzer/check/facts/facts.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/layout.h"
#include "ir/print.h"

#include <string.h>

enum { LONGEST_EXPRESSION = 100 };
// Arithmetic that overflows even at sizes this small is not excused by a size.
enum { SMALL_SIZE = 8 };

Verdicts *facts_verdicts(Facts *facts, IrRef function) {
    Verdicts *verdicts = map_get(&facts->verdicts_of, function);
    if (verdicts)
        return verdicts;
    verdicts = ARENA_NEW(facts->results, Verdicts);
    map_put(facts->arena, &facts->verdicts_of, function, verdicts);
    *verdicts = (Verdicts){.arena = facts->results, .function = function};
    VEC_PUSH(facts->results, facts->verdicts, verdicts);
    return verdicts;
}

void facts_prove(Facts *facts, const Place *place, Rule rule, Step step) {
    verdicts_prove(facts_verdicts(facts, place->function), rule, step, 1);
}

void facts_leave_open(Facts *facts, const Place *place, Rule rule, Site site, const char *reason) {
    VEC_PUSH(facts->arena, facts->open, (Open){place->function, rule, site, reason});
}

void facts_give_up(Facts *facts, const char *reason) {
    IrRef entry = facts->entry;
    if (!facts->incomplete)
        VEC_PUSH(facts->arena, facts->doubts, (Doubt){entry, {entry, entry}, ACT_ANY, reason});
    facts->incomplete = true;
}

Term facts_disagreement(Facts *facts, const char *reason) {
    VEC_EACH (known, facts->disagreements) {
        if (strcmp(known->reason, reason) == 0)
            return term_truth(facts->terms, known->side);
    }
    Term side = term_opaque(facts->terms, (Interval){0, 1});
    VEC_PUSH(facts->arena, facts->disagreements, (Disagreement){side, reason});
    return term_truth(facts->terms, side);
}

void facts_assume(Facts *facts, const Place *place, const char *assumption) {
    verdicts_assume(facts_verdicts(facts, place->function),
                    arena_strdup(facts->results, assumption));
}

SolutionKind facts_find_input(Facts *facts) {
    if (facts->contract)
        return contract_find_input(facts->contract, facts->given, facts->sizes);
    return model_value(model_new(facts->arena), facts->given)
               ? SOLUTION_FOUND
               : prover_solve(facts->prover, &(Query){facts->given}).kind;
}

Term facts_at(Facts *facts, const Place *place) {
    Terms *terms = facts->terms;
    Term known = term_and(terms, term_and(terms, facts->given, place->given), place->path);
    return place->invariants ? term_and(terms, known, place->invariants) : known;
}

Term facts_small_sizes(Facts *facts, Term a, Term b) {
    Terms *terms = facts->terms;
    Term small = terms->one;
    VEC_EACH (size, facts->sizes) {
        bool matters = term_mentions(terms, a, *size) || term_mentions(terms, b, *size) ||
                       (facts->contract && (a->origins | b->origins) & ORIGIN_INPUT &&
                        contract_mentions(facts->contract, *size));
        if (map_get(&facts->bounded, *size) || !matters)
            continue;
        Wide least = ranges_bounds(facts->prover, facts->given, *size).lo;
        small =
            term_and(terms, small, term_le(terms, *size, term_constant(terms, least + SMALL_SIZE)));
    }
    return small;
}

bool loop_encloses(const Loop *outer, const Loop *inner) {
    while (outer && inner && inner->depth > outer->depth)
        inner = inner->parent;
    return !outer || outer == inner;
}

bool may_be_built_as_tirx(IrRef function) {
    return !ir_lookup(function->function.attrs, "s_tir") && !ir_is_lowered(function) &&
           !ir_is_tilelangs(function);
}

bool awaits_barriers(const Kernel *kernel) {
    return kernel && (!kernel->explicit_barriers || kernel->is_promised_barriers);
}

bool loop_touches(const Facts *facts, const Loop *loop, const Storage *storage, bool writes) {
    VEC_EACH (index, storage->accesses) {
        if (*index >= loop->first && *index < loop->end &&
            facts->accesses.items[*index].writes == writes)
            return true;
    }
    return false;
}

const Loop *loop_common(const Loop *a, const Loop *b) {
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? a : NULL;
}

bool loop_is_serial(const Loop *loop) {
    IrRef node = loop->node;
    return node->kind != IR_FOR || node->loop.kind == IR_LOOP_SERIAL ||
           node->loop.kind == IR_LOOP_UNROLLED;
}

IrRef pipeline_stages(IrRef statement) {
    return statement->kind == IR_FOR
               ? ir_lookup(statement->loop.annotations, "software_pipeline_stage")
               : NULL;
}

bool loop_is_virtual(const Loop *loop) {
    return loop->node->kind == IR_FOR && ir_loop_thread(loop->node) == IR_VIRTUAL_THREAD;
}

Term conjuncts_with(Terms *terms, Term var, Term path) {
    if (path->kind != TERM_ALL)
        return term_mentions(terms, path, var) ? path : terms->one;
    Term found = terms->one;
    for (size_t i = 0; i < path->count; i++)
        found = term_and(terms, found, conjuncts_with(terms, var, path->args[i]));
    return found;
}

bool counter_feeds(Terms *terms, const Counter *counter, Term term) {
    return term_mentions_any(terms, term, counter->digits);
}

SolutionKind facts_solve_avoiding(Facts *facts, Term fault) {
    Query query = {facts->given, .bound_from = facts->body_from};
    VEC_PUSH(facts->arena, query.excluded, fault);
    return prover_solve(facts->prover, &query).kind;
}

bool kernel_thread_feeds(Terms *terms, const Kernel *kernel, Term term) {
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++) {
        if (counter_feeds(terms, &kernel->indices[index], term))
            return true;
    }
    return false;
}

bool kernel_innermost_feeds(Terms *terms, const Kernel *kernel, Term term) {
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++) {
        if (kernel->innermost >> index & 1 && counter_feeds(terms, &kernel->indices[index], term))
            return true;
    }
    return false;
}

Term kernel_thread(Terms *terms, const Kernel *kernel) {
    Term thread = terms->zero;
    for (IrThread index = IR_THREAD_Z; index >= IR_THREAD_X; index--)
        thread = term_add(terms, term_mul(terms, thread, kernel->indices[index].extent),
                          kernel->indices[index].value);
    return thread;
}

Term kernel_threads(Terms *terms, const Kernel *kernel) {
    Term threads = terms->one;
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++)
        threads = term_mul(terms, threads, kernel->indices[index].extent);
    return threads;
}

Term kernel_in_thread(Terms *terms, const Kernel *kernel, Term term, Term thread) {
    TermRewriter rewriter = {terms};
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++) {
        const Counter *counter = &kernel->indices[index];
        if (!term_is_constant(counter->extent))
            return NULL;
        Term rest = term_mod(terms, thread, counter->extent);
        thread = term_div(terms, thread, counter->extent);
        VEC_EACH (digit, counter->digits) {
            Term weight = term_constant(terms, term_factor_of(counter->value, *digit));
            map_put(terms->arena, &rewriter.memo, *digit, term_div(terms, rest, weight));
            rest = term_mod(terms, rest, weight);
        }
    }
    return term_rewrite(&rewriter, term);
}

bool is_another_warps(const Kernel *kernel, const Storage *storage, IrThread index) {
    return index > IR_THREAD_X &&
           (storage->scope == IR_SCOPE_WARP ||
            (storage->scope == IR_SCOPE_FRAGMENT &&
             term_is(kernel->indices[IR_THREAD_X].extent, kernel->warp_size)));
}

unsigned stored_bits(IrType type) {
    return ir_type_storage_bits(type) * type.lanes;
}

Term view_position(Terms *terms, const View *view, const Term *indices) {
    Sum position;
    sum_start(&position, 0);
    sum_add(&position, view->offset, 1);
    sum_add(&position, view->included, -1);
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        if (term_is_constant(view->strides[i]))
            sum_add(&position, indices[i], view->strides[i]->constant);
        else
            sum_add(&position, term_mul(terms, indices[i], view->strides[i]), 1);
    }
    return sum_finish(terms, &position);
}

Term *source_indices(Terms *terms, const View *view, const Term *indices) {
    size_t rank = view->source->buffer->buffer.shape.count;
    size_t surplus = rank - view->buffer->buffer.shape.count;
    Term *mapped = ARENA_ARRAY(terms->arena, Term, rank);
    for (size_t i = 0; i < rank; i++)
        mapped[i] =
            i < surplus ? view->mins[i] : term_add(terms, view->mins[i], indices[i - surplus]);
    return mapped;
}

// In terms of the buffer that is no match of another.
void block_declare(Terms *terms, Block *block, Region region) {
    for (; region.mins && region.view->source; region.view = region.view->source) {
        region.mins = source_indices(terms, region.view, region.mins);
        region.lasts = source_indices(terms, region.view, region.lasts);
    }
    VEC_PUSH(terms->arena, block->regions, region);
}

bool block_encloses(const Block *outer, const Block *inner) {
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

const char *storage_name(const Storage *storage) {
    if (storage->view)
        return ir_name(storage->view->buffer);
    return storage->pointer->kind == IR_VAR ? ir_name(storage->pointer) : "a pointer's target";
}

const char *facts_brief(Arena *arena, IrRef node) {
    return ir_brief(arena, node, LONGEST_EXPRESSION);
}

const char *arithmetic_fits_text(Arena *arena, const Arithmetic *arithmetic) {
    return arena_format(arena, "%s fits %s", facts_brief(arena, arithmetic->site.node),
                        ir_type_name(arithmetic->type).text);
}

const char *access_text(Arena *arena, const Access *access) {
    IrRef node = access->site.node;
    if (node->kind != IR_STORE)
        return facts_brief(arena, node);
    IrNode target = *node;
    target.kind = IR_LOAD;
    target.access.value = target.access.predicate = NULL;
    return facts_brief(arena, &target);
}

Term access_cell(Terms *terms, const Access *access) {
    Term cell = terms->zero;
    for (size_t i = 0; i < ir_named_shape(access->buffer).count; i++) {
        Term extent = access->view->shape[i] ? access->view->shape[i] : terms->one;
        cell = term_add(terms, term_mul(terms, cell, extent), access->indices[i]);
    }
    return cell;
}

bool kernel_has_full_warps(Terms *terms, const Kernel *kernel) {
    return term_mod(terms, kernel_threads(terms, kernel),
                    term_constant(terms, kernel->warp_size)) == terms->zero;
}

const View *view_root(const View *view) {
    while (view && view->source)
        view = view->source;
    return view;
}
