// Small services on the facts, for the walk and for the rules.
#include "analyzer/check/facts/facts.h"

#include "ir/print.h"

enum { LONGEST_EXPRESSION = 100 };

Verdicts *facts_verdicts(Facts *facts, IrRef function) {
    for (size_t i = facts->verdicts.count; i-- > 0;) {
        if (facts->verdicts.items[i]->function == function)
            return facts->verdicts.items[i];
    }
    Verdicts *verdicts = ARENA_NEW(facts->results, Verdicts);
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

void facts_assume(Facts *facts, const Place *place, const char *assumption) {
    verdicts_assume(facts_verdicts(facts, place->function),
                    arena_strdup(facts->results, assumption));
}

Term facts_at(Facts *facts, const Place *place) {
    return term_and(facts->terms, term_and(facts->terms, facts->given, place->given), place->path);
}

bool loop_encloses(const Loop *outer, const Loop *inner) {
    while (outer && inner && inner->depth > outer->depth)
        inner = inner->parent;
    return !outer || outer == inner;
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

Term kernel_thread(Terms *terms, const Kernel *kernel) {
    Term thread = terms->zero;
    for (IrThread index = IR_THREAD_Z; index >= IR_THREAD_X; index--)
        thread = term_add(terms, term_mul(terms, thread, kernel->indices[index].extent),
                          kernel->indices[index].value);
    return thread;
}

const char *storage_name(const Storage *storage) {
    if (storage->view)
        return ir_name(storage->view->buffer);
    return storage->pointer->kind == IR_VAR ? ir_name(storage->pointer) : "a pointer's target";
}

const char *facts_brief(Arena *arena, IrRef node) {
    return ir_brief(arena, node, LONGEST_EXPRESSION);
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
    for (size_t i = 0; i < access->buffer->buffer.shape.count; i++) {
        Term extent = access->view->shape[i] ? access->view->shape[i] : terms->one;
        cell = term_add(terms, term_mul(terms, cell, extent), access->indices[i]);
    }
    return cell;
}
