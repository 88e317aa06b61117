// Whether the values of unwritten reads go nowhere, as in a warp reduction whose idle lanes shuffle
// what they never wrote. A value is followed through arithmetic, allocations and shuffles; to go
// anywhere else it must be proved written.
#include "analyzer/check/facts/symbols.h"
#include "analyzer/check/init/init.h"
#include "analyzer/prove/enumerate.h"

enum { MOST_SPOILT = 8 };

typedef struct {
    Facts *facts;
    Map loads;    // of the storages in doubt, each to the condition under which it was written
    Map doubtful; // those storages
    Map spoilt;   // those among them that an unwritten value may have been stored in
    Map memo;
} ValueFlow;

static Term is_written(ValueFlow *flow, Term value);

static Term shuffle_is_written(ValueFlow *flow, Term shuffle) {
    Terms *terms = flow->facts->terms;
    Term written = is_written(flow, shuffle->args[SHUFFLE_VALUE]);
    if (written == terms->one && !flow->facts->partial_shuffles.count)
        return written;
    written = term_and(terms, written, shuffle->args[SHUFFLE_PATH]);
    if ((written->origins | shuffle->args[SHUFFLE_SOURCE]->origins) & ~(ORIGIN_SIZE | ORIGIN_LOOP))
        return terms->zero;
    const Kernel *kernel = flow->facts->kernels.items[symbol_of(shuffle).detail];
    Term source = shuffle->args[SHUFFLE_SOURCE];
    written = kernel_in_thread(terms, kernel, written, source);
    return written
               ? term_and(terms, written, term_below(terms, source, kernel_threads(terms, kernel)))
               : terms->zero;
}

static Term compute_written(ValueFlow *flow, Term value) {
    Terms *terms = flow->facts->terms;
    Symbol symbol = value->kind == TERM_APPLY ? symbol_of(value) : (Symbol){0};
    if (symbol.kind == SYMBOL_SHUFFLE)
        return shuffle_is_written(flow, value);
    if (symbol.kind == SYMBOL_LOAD) {
        Term written = map_get(&flow->loads, value);
        bool doubtful = map_get(&flow->doubtful, flow->facts->storages.items[symbol.detail]);
        return !doubtful ? terms->one : written ? written : terms->zero;
    }
    if (value->kind == TERM_CHOICE && !(value->args[0]->origins & ~(ORIGIN_SIZE | ORIGIN_LOOP))) {
        Term then = is_written(flow, value->args[1]);
        return term_choice(terms, value->args[0], then, is_written(flow, value->args[2]));
    }
    Term written = terms->one;
    for (size_t i = 0; i < value->count; i++)
        written = term_and(terms, written, is_written(flow, value->args[i]));
    return written;
}

static Term is_written(ValueFlow *flow, Term value) {
    if (!(value->origins & ORIGIN_OPAQUE))
        return flow->facts->terms->one;
    Term written = map_get(&flow->memo, value);
    if (!written) {
        written = compute_written(flow, value);
        map_put(flow->facts->arena, &flow->memo, value, written);
    }
    return written;
}

static bool is_sound_use(ValueFlow *flow, Term value, const Place *place) {
    Prover *prover = flow->facts->prover;
    Term written = is_written(flow, value);
    if (written == prover->terms->one)
        return true;
    Term guards = conjuncts_on(prover->terms, written, place->path);
    const Values *truths = enumerate(prover, (Enumeration){written, guards});
    if (truths->complete)
        return !truths->count || truths->items[0];
    return prover_prove(prover, facts_at(flow->facts, place), written).kind == SOLUTION_NONE;
}

// Whether each read that may see the write has been given its value as a term.
static bool is_followed(Facts *facts, const Access *write) {
    const Storage *storage = write->storage;
    VEC_EACH (index, storage->accesses) {
        const Access *read = &facts->accesses.items[*index];
        if (!read->writes && !read->forwarded &&
            (read > write || write->place->loop != storage->loop || is_handed_over(facts, read)))
            return false;
    }
    return storage->allocation && !storage->escaped;
}

static bool is_plain_load(const Access *read) {
    return read->value && read->value->kind == TERM_APPLY &&
           symbol_of(read->value).kind == SYMBOL_LOAD;
}

// From now on nothing that is loaded from the allocation counts as written.
static bool spoil(ValueFlow *flow, const Storage *storage) {
    Facts *facts = flow->facts;
    if (!storage->allocation || storage->escaped)
        return false;
    VEC_EACH (index, storage->accesses) {
        const Access *read = &facts->accesses.items[*index];
        if (read->writes || read->forwarded)
            continue;
        if (!is_plain_load(read))
            return false;
        map_put(facts->arena, &flow->loads, read->value, facts->terms->zero);
    }
    map_add(facts->arena, &flow->doubtful, storage);
    map_add(facts->arena, &flow->spoilt, storage);
    flow->memo = (Map){0};
    return true;
}

// The first store that may put an unwritten value where it is not followed, or NULL.
static const Access *unsound_store(ValueFlow *flow) {
    Facts *facts = flow->facts;
    VEC_EACH (write, facts->accesses) {
        if (write->writes && write->value && !map_get(&flow->spoilt, write->storage) &&
            is_written(flow, write->value) != facts->terms->one && !is_followed(facts, write) &&
            !is_sound_use(flow, write->value, write->place))
            return write;
    }
    return NULL;
}

static bool all_uses_sound(ValueFlow *flow) {
    Facts *facts = flow->facts;
    for (const Access *write; (write = unsound_store(flow));) {
        if (flow->spoilt.count == MOST_SPOILT || !spoil(flow, write->storage))
            return false;
    }
    VEC_EACH (cut, facts->terms->cut) {
        if (is_written(flow, *cut) != facts->terms->one)
            return false;
    }
    VEC_EACH (use, facts->uses) {
        if (!is_sound_use(flow, use->value, use->place))
            return false;
    }
    return true;
}

bool values_go_nowhere(Facts *facts, UnsureReads doubts) {
    ValueFlow flow = {facts};
    VEC_EACH (shuffle, facts->partial_shuffles) {
        IrRef call = shuffle->site.node;
        if (call->call.args.items[3]->kind != IR_INT_IMM)
            return false;
    }
    VEC_EACH (doubt, doubts) {
        const Access *read = doubt->read;
        if (!is_plain_load(read) || read->storage->escaped)
            return false;
        map_add(facts->arena, &flow.doubtful, read->storage);
    }
    VEC_EACH (read, facts->accesses) {
        if (!read->writes && read->value && !read->forwarded &&
            map_get(&flow.doubtful, read->storage))
            map_put(facts->arena, &flow.loads, read->value, facts->terms->one);
    }
    VEC_EACH (doubt, doubts) {
        Term written =
            term_and(facts->terms, map_get(&flow.loads, doubt->read->value), doubt->written);
        map_put(facts->arena, &flow.loads, doubt->read->value, written);
    }
    return !facts->terms->overflowed && all_uses_sound(&flow);
}
