// A hazard in words: which operation is in flight, who comes too early, and which wait to change.
#include "analyzer/check/races/races.h"

// The access that is meant to come first, and the other.
typedef struct {
    const Access *early, *late;
    Succession claim;
    Order *order;
    Model *model;
    Arena *arena;
} Hazard;

static Hazard hazard_as(const Conflict *conflict, bool swapped) {
    Rivals *rivals = conflict->rivals;
    const Access *early = swapped ? conflict->second : conflict->first;
    const Access *late = swapped ? conflict->first : conflict->second;
    return (Hazard){early,
                    late,
                    {party_of(early, swapped ? &rivals->renamer : NULL),
                     party_of(late, swapped ? NULL : &rivals->renamer)},
                    order_of(rivals->facts, rivals->kernel),
                    conflict->answer.model,
                    rivals->facts->results};
}

static Wide value_for(const Hazard *hazard, const Party *party, Term term) {
    return model_value(hazard->model, party->renamer ? term_rewrite(party->renamer, term) : term);
}

static bool starts_first(const Hazard *hazard) {
    Succession starts = hazard->claim;
    starts.from.operation = NULL;
    return order_may_hold_in(hazard->order, &starts, hazard->model);
}

static Wide round_of(const Hazard *hazard, const Party *party) {
    const Loop *loop = party->at.place->loop, *outside = party->at.place->kernel->loop;
    while (loop != outside && loop->parent != outside)
        loop = loop->parent;
    return loop == outside ? 0 : value_for(hazard, party, loop->counter.value);
}

// Where nothing says which starts first, it is the one in the earlier round.
static Hazard hazard_of(const Conflict *conflict) {
    Hazard forward = hazard_as(conflict, false), backward = hazard_as(conflict, true);
    if (starts_first(&forward))
        return forward;
    if (starts_first(&backward))
        return backward;
    Wide gap = round_of(&forward, &forward.claim.to) - round_of(&forward, &forward.claim.from);
    return gap > 0 || (!gap && forward.claim.from.at.rank < forward.claim.to.at.rank) ? forward
                                                                                      : backward;
}

static bool lacks_only_fence(const Hazard *hazard) {
    return fence_between(hazard->early, hazard->late) && starts_first(hazard);
}

static Wide thread_of(const Hazard *hazard, const Party *party, Terms *terms) {
    return value_for(hazard, party, kernel_thread(terms, party->at.place->kernel));
}

static const char *agent_text(const Hazard *hazard, const Party *party, Terms *terms) {
    const char *thread =
        arena_format(hazard->arena, "thread %s", wide_text(thread_of(hazard, party, terms)).text);
    return party->operation
               ? arena_format(hazard->arena, "the %s of %s",
                              ir_engine_info(party->operation->engine)->operation, thread)
               : thread;
}

const char *hazard_text(const Conflict *conflict) {
    Terms *terms = conflict->rivals->facts->terms;
    Hazard hazard = hazard_of(conflict);
    Access named = *conflict->first;
    if (!named.view && conflict->second->view) {
        named = *conflict->second;
        size_t rank = named.buffer->buffer.shape.count;
        named.indices = arena_copy(terms->arena, named.indices, rank * sizeof(Term));
        for (size_t i = 0; i < rank; i++)
            named.indices[i] = rival_term(conflict->rivals, named.indices[i]);
    }
    const char *early = agent_text(&hazard, &hazard.claim.from, terms);
    const char *deed =
        arena_format(hazard.arena, "%s %s %s", agent_text(&hazard, &hazard.claim.to, terms),
                     access_verb(hazard.late), cell_text(hazard.arena, &named, hazard.model));
    if (lacks_only_fence(&hazard))
        return arena_format(hazard.arena, "%s, which %s wrote, with no %s between", deed, early,
                            ir_fence_name(fence_between(hazard.early, hazard.late)));
    return arena_format(hazard.arena,
                        hazard.early->operation
                            ? "%s while %s, which %s it, may still be in flight"
                            : "%s, and nothing says that %s, which %s it, is done",
                        deed, early, access_verb(hazard.early));
}

static const char *wait_remedy(const Hazard *hazard) {
    const IrEngineInfo *engine = ir_engine_info(hazard->early->operation->engine);
    LastWait last = order_last_wait(hazard->order, &hazard->claim, hazard->model);
    if (!last.event)
        return arena_format(hazard->arena, "no %s comes before: commit the %s and wait for it",
                            engine->wait, engine->operation);
    IrRef node = site_as_written(last.event->site).node;
    const char *wait =
        node && node->kind == IR_ATTR ? node->attr.key : facts_brief(hazard->arena, node);
    if (last.newer < 0)
        return arena_format(
            hazard->arena,
            "the last wait, %s, comes before the %s is committed, and so does not cover it", wait,
            engine->operation);
    if (last.allowed > last.newer)
        return arena_format(
            hazard->arena,
            "the last wait, %s, leaves %s group%s in flight, this one among them: it may leave %s",
            wait, wide_text(last.allowed).text, last.allowed == 1 ? "" : "s",
            wide_text(last.newer).text);
    if (last.event->mode == IR_AWAIT_READS && hazard->early->writes)
        return arena_format(hazard->arena, "%s waits only until the source has been read", wait);
    return arena_format(hazard->arena, "%s speaks for its own thread alone: put a barrier after it",
                        wait);
}

const char *hazard_remedy(const Conflict *conflict) {
    Hazard hazard = hazard_of(conflict);
    if (lacks_only_fence(&hazard))
        return arena_format(hazard.arena, "put %s after the store",
                            ir_fence_name(fence_between(hazard.early, hazard.late)));
    if (!hazard.early->operation)
        return arena_format(hazard.arena,
                            "let a barrier, or an arrival and its wait, come between %s and the %s",
                            access_text(hazard.arena, hazard.early),
                            ir_engine_info(hazard.late->operation->engine)->operation);
    if (hazard.early->operation->pays || hazard.early->operation->engine == IR_ENGINE_TCGEN)
        return "first wait for the phase of the mbarrier that its completion ends";
    Facts *facts = conflict->rivals->facts;
    if (order_parts_roles(facts, hazard.early, hazard.late) ||
        order_parts_roles(facts, hazard.late, hazard.early))
        return arena_format(hazard.arena,
                            "a %s must cover it before its thread arrives to hand the cell over",
                            ir_engine_info(hazard.early->operation->engine)->wait);
    return wait_remedy(&hazard);
}
