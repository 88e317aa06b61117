// Finds what the caller passes in the terms of the facts.
#include "analyzer/check/facts/symbols.h"
#include "analyzer/propose/draft.h"

// As a cast to a narrower type does.
static bool wraps(Term term) {
    return term->kind == TERM_MOD &&
           (term_is(term->args[1], (Wide)1 << 32) || term_is(term->args[1], (Wide)1 << 64));
}

// What a load that the walk lost track of reads, if its storage only ever gets one value.
static Term sole_value(const Facts *facts, Term load) {
    Term value = NULL;
    VEC_EACH (storage, facts->storages) {
        if ((*storage)->number != symbol_of(load).detail || !(*storage)->allocation)
            continue;
        VEC_EACH (position, (*storage)->accesses) {
            const Access *access = &facts->accesses.items[*position];
            if (access->writes && (!access->value || (value && value != access->value)))
                return NULL;
            value = access->writes ? access->value : value;
        }
    }
    return value;
}

static Term as_meant(TermRewriter *rewriter, Term term) {
    if (wraps(term) || term->own_origin == ORIGIN_UNSETTLED)
        return term_rewrite(rewriter, term->args[0]);
    if (term->kind == TERM_APPLY && term->own_origin == ORIGIN_OPAQUE &&
        symbol_of(term).kind == SYMBOL_LOAD) {
        Term value = sole_value(rewriter->context, term);
        map_put(rewriter->terms->arena, &rewriter->memo, term, term); // the value may mention it
        return value ? term_rewrite(rewriter, value) : NULL;
    }
    return NULL;
}

Term draft_exact(Draft *draft, Term term) {
    if (!draft->exact.terms)
        draft->exact = (TermRewriter){draft->terms, .replace = as_meant, .context = draft->facts};
    return term_rewrite(&draft->exact, term);
}

const Storage *draft_table(const Draft *draft, Term term) {
    if (term->kind != TERM_APPLY || term->own_origin != ORIGIN_INPUT)
        return NULL;
    Symbol symbol = symbol_of(term);
    if (symbol.kind != SYMBOL_LOAD || !is_integral(symbol.result))
        return NULL;
    VEC_EACH (storage, draft->facts->storages) {
        const View *view = (*storage)->view;
        if ((*storage)->number == symbol.detail && view &&
            ir_type_equal(view->buffer->type, symbol.result))
            return *storage;
    }
    return NULL;
}

bool draft_is_input(const Draft *draft, Term term) {
    return term->kind == TERM_VAR ? term->own_origin == ORIGIN_INPUT && term->name
                                  : draft_table(draft, term) != NULL;
}

static void gather_inputs(const Draft *draft, Term term, TermSet *inputs) {
    if (!(term->origins & ORIGIN_INPUT) || !map_add(draft->arena, &inputs->seen, term))
        return;
    if (draft_is_input(draft, term))
        VEC_PUSH(draft->arena, inputs->list, term);
    for (size_t i = 0; term->kind != TERM_APPLY && i < term->count; i++)
        gather_inputs(draft, term->args[i], inputs);
}

TermVec draft_inputs(const Draft *draft, Term term) {
    TermSet inputs = {0};
    gather_inputs(draft, term, &inputs);
    return inputs.list;
}

Term *draft_indices(const Draft *draft, const Storage *storage, Term address) {
    Terms *terms = draft->terms;
    const View *view = storage->view;
    size_t rank = view->buffer->buffer.shape.count;
    Term *indices = ARENA_ARRAY(draft->arena, Term, rank);
    Term bits = term_constant(terms, stored_bits(view->buffer->type));
    Term rest =
        term_long_division(terms, term_sub(terms, address, view->base.offset), bits).quotient;
    rest = term_sub(terms, rest, view->offset);
    for (size_t i = 0; i < rank; i++) {
        // A step back by less than a row stays in the row.
        Term stride = view->strides[i];
        Wide back = term_offset(rest) < 0 && term_is_constant(stride) && stride->constant > 0
                        ? term_offset(rest) % stride->constant
                        : 0;
        TermDivision split = term_long_division(terms, term_plus(terms, rest, -back), stride);
        indices[i] = split.quotient;
        rest = term_plus(terms, split.remainder, back);
    }
    return indices;
}

static void note_segments(Draft *draft, Term sum) {
    for (size_t i = 0; i < sum->count; i++) {
        Term begin = sum->args[i];
        const Storage *table = draft_table(draft, begin);
        if (!table || table->view->buffer->buffer.shape.count != 1)
            continue;
        Term next = term_plus(draft->terms, begin->args[0], stored_bits(table->view->buffer->type));
        for (size_t j = 0; j < sum->count; j++) {
            Term end = sum->args[j];
            if (sum->factors[j] != -sum->factors[i] || draft_table(draft, end) != table ||
                end->args[0] != next)
                continue;
            const Segment *segment =
                arena_copy(draft->arena, &(Segment){begin, end}, sizeof *segment);
            map_put(draft->arena, &draft->segments, begin, segment);
            if (!map_get(&draft->segments, end))
                map_put(draft->arena, &draft->segments, end, segment);
        }
    }
}

void draft_find_segments(Draft *draft, TermVec paths) {
    TermSet parts = {0};
    VEC_EACH (path, paths)
        term_gather(draft->arena, &parts, *path);
    VEC_EACH (part, parts.list) {
        if ((*part)->kind == TERM_SUM && (*part)->origins & ORIGIN_INPUT)
            note_segments(draft, *part);
    }
}
