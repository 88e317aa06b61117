// Whether a serial loop could be parallel or vectorized: the race rules, asked as if it were.
#include "analyzer/check/races/races.h"

#include "ir/walk.h"

static Verdict dependence(Facts *facts, const Loop *loop, RivalKind kind, const char **why) {
    Rivals *rivals = rivals_new(facts, kind, loop, NULL);
    Storages storages = contested_storages(rivals);
    Verdict verdict = VERDICT_PROVED;
    VEC_EACH (storage, storages) {
        Conflict conflict = find_conflict(rivals, *storage);
        if (conflict.answer.kind == ANSWER_CERTAIN || conflict.answer.kind == ANSWER_INPUT) {
            *why = arena_format(facts->results, "%s%s",
                                conflict.answer.kind == ANSWER_INPUT ? "for some inputs, " : "",
                                conflict_text(&conflict));
            return VERDICT_REFUTED;
        }
        if (conflict.answer.kind == ANSWER_UNKNOWN && verdict == VERDICT_PROVED) {
            *why = arena_strdup(facts->results, conflict.answer.reason);
            verdict = VERDICT_UNKNOWN;
        }
    }
    return verdict;
}

static bool nests_with(const Facts *facts, const Loop *loop, IrLoopKind kind) {
    VEC_EACH (other, facts->loops) {
        if ((*other)->concurrent == *other && (*other)->node->loop.kind == kind &&
            (loop_encloses(*other, loop) || loop_encloses(loop, *other)))
            return true;
    }
    return false;
}

static const char *against_both(const Facts *facts, const Loop *loop) {
    if (loop->ends_early)
        return "it may end early";
    VEC_EACH (kernel, facts->kernels) {
        if (loop_encloses(loop, (*kernel)->loop))
            return "it launches a kernel";
    }
    return loop->barriers == facts->terms->zero ? NULL : "it has a barrier";
}

static const char *against_parallel(const Facts *facts, const Loop *loop) {
    if (loop->kernel)
        return "it runs in a GPU thread";
    if (nests_with(facts, loop, IR_LOOP_PARALLEL))
        return "parallel loops can't be nested";
    return against_both(facts, loop);
}

static const char *against_vectorized(Facts *facts, const Loop *loop) {
    if (!term_is_constant(loop->counter.extent))
        return "its extent is not a constant";
    if (!ir_is_int(loop->node->loop.min, 0))
        return "it does not start at 0";
    if (nests_with(facts, loop, IR_LOOP_VECTORIZED))
        return "vectorized loops can't be nested";
    if (ir_contains_kind(facts->arena, loop->node, IR_WHILE))
        return "it has a while loop inside";
    return against_both(facts, loop);
}

void advise_loops(Facts *facts) {
    VEC_EACH (at, facts->loops) {
        const Loop *loop = *at;
        if (loop->node->kind != IR_FOR || loop->node->loop.kind != IR_LOOP_SERIAL)
            continue;
        LoopAdvice advice = {loop->node, VERDICT_REFUTED, VERDICT_REFUTED,
                             against_parallel(facts, loop), against_vectorized(facts, loop)};
        if (!advice.why_not_parallel)
            advice.parallel = dependence(facts, loop, RIVALS_ITERATIONS, &advice.why_not_parallel);
        if (!advice.why_not_vectorized)
            advice.vectorized = dependence(facts, loop, RIVALS_LANES, &advice.why_not_vectorized);
        Verdicts *verdicts = facts_verdicts(facts, loop->function);
        VEC_PUSH(facts->results, verdicts->loops, advice);
    }
}
