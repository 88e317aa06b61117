// Indices that the kernel itself keeps in memory. A bound that every store to an allocation keeps,
// given that the loads before it did, holds for whatever is read back.
#include "analyzer/check/decide.h"
#include "analyzer/check/facts/symbols.h"

enum { MOST_LIMITS = 12, MOST_TABLES = 8, DEEPEST_CHOICE = 12 };

// A bit for each bound: the first is that the value is not negative, and the rest are limits.
typedef struct {
    const Storage *storage;
    unsigned bounds;
} IndexTable;

typedef struct StoredBounds {
    Facts *facts;
    TermVec limits; // the extents of buffers, and one less
    VEC(IndexTable) tables;
} StoredBounds;

// Every access is of one whole integer, and every store's value is known.
static bool holds_plain_integers(const Facts *facts, const Storage *storage) {
    IrRef allocation = storage->allocation;
    if (!allocation || storage->escaped || !storage->view ||
        (allocation->kind == IR_ALLOC && allocation->alloc.contents.count))
        return false;
    IrType type = ir_type_element(storage->view->buffer->type);
    bool plain = ir_type_is_integer(type), is_written = false;
    VEC_EACH (index, storage->accesses) {
        const Access *access = &facts->accesses.items[*index];
        is_written |= access->writes;
        plain &= access->buffer && ir_type_equal(ir_type_element(access->buffer->type), type) &&
                 !access->vague && !access->atomic && (access->value || !access->writes) &&
                 !wide_mod(term_stride(access->address), access->width) &&
                 !wide_mod(term_offset(access->address), access->width);
    }
    return plain && is_written;
}

static const Storage *storage_loaded(const Facts *facts, Term term) {
    bool is_load = term->kind == TERM_APPLY && term->own_origin == ORIGIN_OPAQUE &&
                   symbol_of(term).kind == SYMBOL_LOAD;
    return is_load ? facts->storages.items[symbol_of(term).detail] : NULL;
}

static IndexTable *table_of(const StoredBounds *stored, const Storage *storage) {
    VEC_EACH (table, stored->tables) {
        if (table->storage == storage)
            return table;
    }
    return NULL;
}

static Term bound_on(const StoredBounds *stored, size_t bound, Term value) {
    Terms *terms = stored->facts->terms;
    return bound ? term_le(terms, value, stored->limits.items[bound - 1])
                 : term_le(terms, terms->zero, value);
}

static Term bounds_of_loads(const StoredBounds *stored, Term term) {
    Terms *terms = stored->facts->terms;
    TermSet set = {0};
    Term all = terms->one;
    Arena *scratch = arena_new(terms->arena);
    term_gather(scratch, &set, term);
    VEC_EACH (part, set.list) {
        const IndexTable *table = table_of(stored, storage_loaded(stored->facts, *part));
        for (size_t i = 0; table && i <= stored->limits.count; i++) {
            if (table->bounds >> i & 1)
                all = term_and(terms, all, bound_on(stored, i, *part));
        }
    }
    arena_free(scratch);
    return all;
}

typedef struct {
    Prover *prover;
    Term known;
} Fitting;

static Term exact_if_it_fits(TermRewriter *rewriter, Term term) {
    const Fitting *fitting = rewriter->context;
    if (term->own_origin != ORIGIN_UNSETTLED)
        return term->origins & ORIGIN_UNSETTLED ? NULL : term;
    Term exact = term_rewrite(rewriter, term->args[0]);
    return ranges_prove(fitting->prover, fitting->known,
                        term_in(rewriter->terms, exact, term->range))
               ? exact
               : term_opaque(rewriter->terms, term->range);
}

// Ranges decide each arm of a choice by itself.
static bool keeps(const StoredBounds *stored, Term known, size_t bound, Term value) {
    Terms *terms = stored->facts->terms;
    if (ranges_prove(stored->facts->prover, known, bound_on(stored, bound, value)))
        return true;
    return value->kind == TERM_CHOICE && value->depth <= DEEPEST_CHOICE &&
           keeps(stored, term_and(terms, known, value->args[0]), bound, value->args[1]) &&
           keeps(stored, term_and(terms, known, term_not(terms, value->args[0])), bound,
                 value->args[2]);
}

static unsigned bounds_kept(const StoredBounds *stored, const Access *write, unsigned bounds) {
    Facts *facts = stored->facts;
    Fitting fitting = {facts->prover, term_and(facts->terms, facts_at(facts, write->place),
                                               bounds_of_loads(stored, write->value))};
    Term value = term_rewrite(
        &(TermRewriter){facts->terms, .replace = exact_if_it_fits, .context = &fitting},
        write->value);
    for (size_t i = 0; i <= stored->limits.count; i++) {
        if (bounds >> i & 1 && !keeps(stored, fitting.known, i, value))
            bounds &= ~(1U << i);
    }
    return bounds;
}

// A load that does not happen may stand in a formula too, so some value must keep all the bounds.
static void add_limit(StoredBounds *stored, Term limit) {
    Facts *facts = stored->facts;
    VEC_EACH (known, stored->limits) {
        if (*known == limit)
            return;
    }
    if (stored->limits.count < MOST_LIMITS && !(limit->origins & ~ORIGIN_SIZE) &&
        ranges_prove(facts->prover, facts->given, term_le(facts->terms, facts->terms->zero, limit)))
        VEC_PUSH(facts->arena, stored->limits, limit);
}

static void add_extents(StoredBounds *stored, const View *view) {
    for (size_t i = 0; view && i < view->buffer->buffer.shape.count; i++) {
        if (view->shape[i] && view->shape[i] != stored->facts->terms->one) {
            add_limit(stored, term_plus(stored->facts->terms, view->shape[i], -1));
            add_limit(stored, view->shape[i]);
        }
    }
}

static StoredBounds *find_bounds(Facts *facts) {
    StoredBounds *stored = arena_copy(facts->arena, &(StoredBounds){facts}, sizeof *stored);
    VEC_EACH (storage, facts->storages) {
        add_extents(stored, (*storage)->view);
        if (stored->tables.count < MOST_TABLES && holds_plain_integers(facts, *storage))
            VEC_PUSH(facts->arena, stored->tables, (IndexTable){*storage, ~0U});
    }
    for (bool dropped = true; dropped;) {
        dropped = false;
        VEC_EACH (table, stored->tables) {
            unsigned before = table->bounds;
            VEC_EACH (index, table->storage->accesses) {
                const Access *access = &facts->accesses.items[*index];
                if (access->writes)
                    table->bounds = bounds_kept(stored, access, table->bounds);
            }
            dropped |= table->bounds != before;
        }
    }
    return stored;
}

static bool loads_stored_integer(const Facts *facts, Term term) {
    Arena *scratch = arena_new(facts->arena);
    TermSet set = {0};
    bool loads = false;
    term_gather(scratch, &set, term);
    VEC_EACH (part, set.list) {
        const Storage *storage = storage_loaded(facts, *part);
        loads |= storage && storage->allocation && is_integral(symbol_of(*part).result);
    }
    arena_free(scratch);
    return loads;
}

Solution prove_with_stored_bounds(Facts *facts, const Question *question) {
    Terms *terms = facts->terms;
    bool reads_back = question->fault->origins & ORIGIN_OPAQUE && !facts->incomplete &&
                      question->first.place && !question->second.place &&
                      loads_stored_integer(facts, question->fault);
    if (reads_back && !facts->stored)
        facts->stored = find_bounds(facts);
    Term bounds = reads_back ? bounds_of_loads(facts->stored, question->fault) : terms->one;
    if (bounds == terms->one)
        return (Solution){SOLUTION_UNKNOWN};
    Question informed = *question;
    informed.known = term_and(terms, question->known, bounds);
    Solution proof = prove_with_invariants(facts, &informed);
    if (proof.kind == SOLUTION_NONE)
        facts_assume(facts, question->first.place,
                     "an index that is read from an allocation was written there");
    return proof;
}
