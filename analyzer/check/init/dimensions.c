// Lists what one write and a read touch, a few dimensions at a time. Dimensions that share none of
// the write's free variables vary independently, so a large buffer takes several short lists.
#include "analyzer/check/init/init.h"

enum { MOST_WRITERS = 8 };

// The part of the two addresses that some dimensions make up.
typedef struct {
    Term written, read;
    Term guard; // of the write, on this part's variables
} AddressPart;

typedef VEC(AddressPart) AddressParts;

static bool has_variable(Terms *terms, AddressPart part, Term var) {
    return term_mentions(terms, part.written, var) || term_mentions(terms, part.guard, var);
}

// Joins those that have the variable.
static void join_parts(Terms *terms, AddressParts *parts, Term var) {
    AddressPart *joined = NULL;
    size_t kept = 0;
    VEC_EACH (part, *parts) {
        bool has = has_variable(terms, *part, var);
        if (has && joined) {
            *joined = (AddressPart){term_add(terms, joined->written, part->written),
                                    term_add(terms, joined->read, part->read),
                                    term_and(terms, joined->guard, part->guard)};
            continue;
        }
        joined = has ? &parts->items[kept] : joined;
        parts->items[kept++] = *part;
    }
    parts->count = kept;
}

// Empty if the read may happen where the write's other guards fail.
static AddressParts independent_parts(Facts *facts, const Access *write, const Access *read,
                                      TermVec free) {
    Terms *terms = facts->terms;
    AddressParts parts = {0};
    for (size_t i = 0; i < write->buffer->buffer.shape.count; i++) {
        Term stride = write->view->strides[i];
        VEC_PUSH(facts->arena, parts,
                 (AddressPart){term_mul(terms, write->indices[i], stride),
                               term_mul(terms, read->indices[i], stride), terms->one});
    }
    for (size_t i = 0; i < term_conjuncts(write->place->path); i++) {
        Term guard = term_conjunct(write->place->path, i);
        if (term_mentions_any(terms, guard, free))
            VEC_PUSH(facts->arena, parts, (AddressPart){terms->zero, terms->zero, guard});
        else if (!ranges_prove(facts->prover, facts_at(facts, read->place), guard))
            return (AddressParts){0};
    }
    VEC_EACH (var, free)
        join_parts(terms, &parts, *var);
    return parts;
}

static bool is_among(TermVec vars, Term var) {
    VEC_EACH (known, vars) {
        if (*known == var)
            return true;
    }
    return false;
}

// A number that tells apart the values of the variables that both accesses have alike, in steps
// that no address spans. NULL if those are too many.
static Term common_case(Terms *terms, AddressPart part, TermVec free) {
    TermSet set = {0};
    term_gather(terms->arena, &set, part.written);
    term_gather(terms->arena, &set, part.guard);
    Wide step = 1 + wide_max(part.written->range.hi, part.read->range.hi) -
                wide_min(part.written->range.lo, part.read->range.lo);
    Term number = terms->zero;
    VEC_EACH (var, set.list) {
        if ((*var)->kind != TERM_VAR || is_among(free, *var))
            continue;
        if (step > INT64_MAX)
            return NULL;
        number = term_combine(terms, number, 1, *var, step);
        step = wide_mul(step, (*var)->range.hi - (*var)->range.lo + 1);
    }
    return number;
}

static bool includes(const Values *all, const Values *some) {
    size_t at = 0;
    for (size_t i = 0; i < some->count; i++) {
        while (at < all->count && all->items[at] < some->items[i])
            at++;
        if (at == all->count || all->items[at] != some->items[i])
            return false;
    }
    return some->complete;
}

// Where the values have no gaps, the read's need not be listed.
static bool spans(Facts *facts, const Values *values, Term wanted, const Access *read) {
    if (!values->count)
        return false;
    Interval range = {values->items[0], values->items[values->count - 1]};
    return range.hi - range.lo + 1 == (Wide)values->count &&
           ranges_prove(facts->prover, facts_at(facts, read->place),
                        term_in(facts->terms, wanted, range));
}

static bool part_is_covered(Coverage *reading, AddressPart part, TermVec free, const Access *read) {
    Terms *terms = reading->facts->terms;
    Term own = summands_with(terms, part.written, free);
    part.read = term_sub(terms, part.read, term_sub(terms, part.written, own));
    part.written = own;
    Term number = common_case(terms, part, free);
    if (!number)
        return false;
    const Values *written = listed_values(reading, term_add(terms, own, number), part.guard);
    Term wanted = term_add(terms, part.read, number);
    Term guards = conjuncts_on(terms, wanted, read->place->path);
    return written->complete && (spans(reading->facts, written, wanted, read) ||
                                 includes(written, listed_values(reading, wanted, guards)));
}

static bool write_covers(Coverage *reading, const Access *write, const Access *read) {
    Facts *facts = reading->facts;
    if (write->view != read->view || !write_can_reach(write, read) ||
        (write->address->origins | write->place->path->origins) & ORIGIN_OPAQUE)
        return false;
    TermVec free = free_variables(facts, write, read, write->address);
    AddressParts parts = independent_parts(facts, write, read, free);
    VEC_EACH (part, parts) {
        if (!part_is_covered(reading, *part, free, read))
            return false;
    }
    return parts.count;
}

bool listed_dimensions_cover(Coverage *reading, const Access *read) {
    if (!read->view || read->buffer->type.lanes != 1)
        return false;
    for (size_t i = 0; i < reading->writers.count && i < MOST_WRITERS; i++) {
        if (write_covers(reading, reading->writers.items[i]->access, read))
            return true;
    }
    return false;
}
