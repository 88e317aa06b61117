// A tile that one role fills for another. The ordering relation says which writes come before a
// read.
#include "analyzer/check/init/init.h"

bool is_handed_over(Facts *facts, const Access *read) {
    VEC_EACH (index, read->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (write->writes && read->storage->scope != IR_SCOPE_LOCAL &&
            (order_parts_roles(facts, write, read) || order_parts_roles(facts, read, write)))
            return true;
    }
    return false;
}

// Its alternatives that mention none of the variables.
static Term regardless(Terms *terms, Term way, TermVec vars) {
    Term rest = terms->zero;
    for (size_t i = 0; way->kind == TERM_ANY && i < way->count; i++)
        rest = term_or(terms, rest, regardless(terms, way->args[i], vars));
    return term_mentions_any(terms, way, vars) ? rest : way;
}

void exclude_handed(Facts *facts, Query *query, const Access *write, TermVec any,
                    const Access *read) {
    Terms *terms = facts->terms;
    if (write->place->kernel != read->place->kernel ||
        (read->storage->loop && read->storage->loop->kernel))
        return;
    Order *order = order_of(facts, read->place->kernel);
    Succession claim = {party_of(write, another_thread(order)), party_of(read, NULL)};
    Term gap = term_sub(terms, read->address, term_rewrite(claim.from.renamer, write->address));
    Term hits =
        term_and(terms, term_in(terms, gap, (Interval){0, (Wide)write->width - read->width}),
                 term_rewrite(claim.from.renamer, write->place->path));
    TermVec ways = order_known_ways(order, &claim);
    claim.from.operation = NULL; // with no hazard, what has started has also ended
    Term starts_first = order_known_ways(order, &claim).items[0];
    ways.items[0] = term_or(terms, ways.items[0], starts_first);
    TermVec renamed = {0};
    VEC_EACH (var, any)
        VEC_PUSH(facts->arena, renamed, term_rewrite(claim.from.renamer, *var));
    VEC_EACH (way, ways) {
        Term written = term_and(terms, hits, any.count ? regardless(terms, *way, renamed) : *way);
        if (written != terms->zero && query->excluded.count < MOST_EXCLUDED_WRITES)
            VEC_PUSH(facts->arena, query->excluded, written);
    }
}

// Any one part of the read, as narrow as the narrowest write.
static Access part_of(Facts *facts, const Access *read) {
    Terms *terms = facts->terms;
    Access part = *read;
    VEC_EACH (index, read->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (write->writes && part.width % write->width == 0)
            part.width = write->width;
    }
    Term number = term_counter(terms, "part", term_constant(terms, read->width / part.width));
    part.address = term_combine(terms, term_outline(terms, read->address), 1, number, part.width);
    return part;
}

Solution find_unhanded(Facts *facts, const Access *read) {
    Access part = part_of(facts, read);
    Query query = {facts_at(facts, read->place), .bound_from = terms_mark(facts->terms),
                   .is_last_resort = true, .seeks_proof = true};
    VEC_EACH (index, read->storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (write->writes && write_can_reach(write, read) &&
            !((write->address->origins | write->place->path->origins) & ORIGIN_OPAQUE))
            exclude_handed(facts, &query, write, (TermVec){0}, &part);
    }
    return prover_solve(facts->prover, &query);
}
