// A conflict in words: who touches which cell, and what to do about it.
#include "analyzer/check/races/races.h"

static const char *loop_name(const Loop *loop) {
    return ir_name(loop->node->loop.var);
}

const char *conflict_text(const Conflict *conflict) {
    const Rivals *rivals = conflict->rivals;
    Arena *arena = rivals->facts->results;
    const Access *a = conflict->first, *b = conflict->second;
    const char *cell = cell_text(arena, a, conflict->answer.model);
    const char *second = a->writes && b->writes ? "writes a different value to" : access_verb(b);
    if (rivals->in_flight)
        return hazard_text(conflict);
    if (rivals->loop)
        return arena_format(arena, "one iteration of %s %s %s and another %s it%s",
                            loop_name(rivals->loop), access_verb(a), cell, second,
                            rivals->kind == RIVALS_LANES ? ", and vectorizing swaps the two" : "");
    return arena_format(arena, "one thread %s %s and %s %s it%s", access_verb(a), cell,
                        rivals->kind == RIVALS_BLOCKS ? "one in another block" : "another", second,
                        rivals->kind == RIVALS_BLOCKS ? "" : ", with no barrier between");
}

static bool in_different_iterations(const Conflict *conflict, const Loop *loop) {
    Model *model = conflict->answer.model;
    return model_value(model, loop->counter.value) !=
           model_value(model, rival_term(conflict->rivals, loop->counter.value));
}

static const char *barrier_remedy(Arena *arena, const Conflict *conflict) {
    const Access *a = conflict->first, *b = conflict->second;
    const Kernel *kernel = conflict->rivals->kernel;
    const Loop *outermost = NULL;
    for (const Loop *loop = loop_common(a->place->loop, b->place->loop); loop != kernel->loop;
         loop = loop->parent)
        outermost = in_different_iterations(conflict, loop) ? loop : outermost;
    if (outermost && outermost->node->kind == IR_FOR && a != b)
        return arena_format(arena,
                            "one iteration of %s runs into another: end its body with "
                            "T.tvm_storage_sync(\"shared\")",
                            loop_name(outermost));
    if (a->statement == b->statement)
        return "a barrier can't part one statement: give each thread cells of its own, or use an "
               "atomic or a cross-thread reduction";
    return arena_format(arena, "put T.tvm_storage_sync(\"shared\") between %s and %s",
                        access_text(arena, a), access_text(arena, b));
}

static const char *remedy(Arena *arena, const Conflict *conflict) {
    const Rivals *rivals = conflict->rivals;
    if (rivals->in_flight)
        return hazard_remedy(conflict);
    if (rivals->kind == RIVALS_THREADS &&
        order_parts_roles(rivals->facts, conflict->first, conflict->second))
        return "each must reach the other through a barrier: arrive only after the access, and "
               "wait "
               "for that arrival before the other";
    if (rivals->kind == RIVALS_THREADS)
        return barrier_remedy(arena, conflict);
    if (rivals->kind == RIVALS_BLOCKS)
        return "nothing orders blocks: give each cells of its own, use an atomic, or split the "
               "kernel";
    const TeamStatement *team = conflict->first->place->team;
    if (team && rivals->kind == RIVALS_ITERATIONS)
        return team->is_operation ? "its two tiles overlap: copy through a third"
                                  : "give each iteration cells of its own, write to another tile, "
                                    "or use a reduction or an atomic";
    const Storage *storage = conflict->first->storage;
    if (storage->allocation)
        return arena_format(arena,
                            "keep the loop over %s serial, or if %s is scratch, allocate it inside",
                            loop_name(rivals->loop), storage_name(storage));
    return arena_format(arena, "keep the loop over %s serial", loop_name(rivals->loop));
}

void conflict_report(Rule rule, const Conflict *conflict) {
    Facts *facts = conflict->rivals->facts;
    const Access *a = conflict->first, *b = conflict->second;
    Model *model = conflict->answer.model;
    bool by_input = conflict->answer.kind == ANSWER_INPUT;
    Instance first = {a->place, a->lane}, second = {b->place, b->lane, &conflict->rivals->renamer};
    Finding finding = {by_input ? RULE_UNCHECKED_INPUT : rule,
                       conflict_text(conflict),
                       a->site,
                       witness_values(facts, model, &first, conflict->fault, true),
                       b->site,
                       witness_values(facts, model, &second, conflict->fault, false)};
    if (a->view) {
        finding.buffer = a->buffer;
        finding.cell = (int64_t)model_value(model, access_cell(facts->terms, a));
    }
    if (by_input)
        VEC_PUSH(facts->results, finding.notes,
                 witness_advice(facts, conflict->fault,
                                arena_format(facts->arena, "no two %s touch one cell of %s",
                                             conflict->rivals->loop ? "iterations" : "threads",
                                             storage_name(a->storage))));
    VEC_PUSH(facts->results, finding.notes, remedy(facts->results, conflict));
    verdicts_refute(facts_verdicts(facts, a->place->function), conflict->answer.step, &finding);
}
