#include "analyzer/check/order/order.h"
#include "analyzer/check/rule.h"

const RulePage deadlock_page = {
    .name = "deadlock",
    .severity = SEVERITY_ERROR,
    .summary = "a thread waits for arrivals, bytes or a phase that never come",
    .meaning =
        "A thread blocks at an mbarrier or a named barrier, and whoever could release it has "
        "finished, is blocked too, or brings too few arrivals or bytes.",
    .stakes = "The kernel hangs, and the GPU with it, until the process is killed.",
    .remedy =
        "Initialise each mbarrier with the number of threads that arrive in one phase, and "
        "expect exactly the bytes that are copied. Give producer and consumer the same number "
        "of rounds. Flip the parity on each lap of a ring, and start the producer's at 1.",
    .roles = {"waits here", "meanwhile waits here", "meanwhile it waits at "},
};

static const char *threads_text(Arena *arena, const Stall *stall) {
    return stall->threads == 1 ? arena_format(arena, "thread %u", stall->first_thread)
                               : arena_format(arena, "thread %u and %u more", stall->first_thread,
                                              stall->threads - 1);
}

static const char *wait_text(Arena *arena, const Stall *stall) {
    return arena_format(arena, "%s wait%s for %s", threads_text(arena, stall),
                        stall->threads == 1 ? "s" : "", stall->awaited);
}

static void report(Facts *facts, const Standstill *standstill) {
    Arena *arena = facts->results;
    const Stall *stall = &standstill->stall, *holder = &standstill->holder;
    Model *model = standstill->answer.model;
    Finding finding = {
        standstill->answer.kind == ANSWER_INPUT ? RULE_UNCHECKED_INPUT : RULE_DEADLOCK,
        .site = stall->event->site,
        .witness = witness_values(facts, model, &stall->instance, standstill->fault, true)};
    if (!holder->event) {
        finding.message = arena_format(arena, "%s, and %s finished without arriving",
                                       wait_text(arena, stall), threads_text(arena, holder));
    } else if (holder->event == stall->event && holder->first_thread == stall->first_thread) {
        finding.message =
            arena_format(arena, "%s, which needs an arrival of theirs that comes after the wait",
                         wait_text(arena, stall));
    } else {
        finding.message = arena_format(arena, "%s, and before they arrive there, %s",
                                       wait_text(arena, stall), wait_text(arena, holder));
        finding.other = holder->event->site;
        finding.other_witness =
            witness_values(facts, model, &holder->instance, standstill->fault, false);
    }
    VEC_PUSH(arena, finding.notes,
             finding.rule == RULE_UNCHECKED_INPUT
                 ? witness_advice(facts, standstill->fault, "every wait gets its arrivals")
             : holder->event
                 ? "some wait must pass first: on a fresh mbarrier, one on parity 1 does"
                 : "give those who arrive as many rounds as those who wait");
    verdicts_refute(facts_verdicts(facts, stall->event->at.place->function),
                    standstill->answer.step, &finding);
}

static void check_kernel(Facts *facts, const Kernel *kernel) {
    Standstill standstill = find_standstill(order_of(facts, kernel));
    const SyncEvent *event = standstill.stall.event;
    if (!event)
        return;
    if (standstill.answer.kind == ANSWER_SAFE)
        facts_prove(facts, event->at.place, RULE_DEADLOCK, standstill.answer.step);
    else if (standstill.answer.kind == ANSWER_UNKNOWN)
        leave_unanswered(facts, event->at.place, RULE_DEADLOCK, event->site, standstill.answer);
    else
        report(facts, &standstill);
}

static void check(Facts *facts) {
    VEC_EACH (kernel, facts->kernels) {
        if ((*kernel)->is_asynchronous)
            check_kernel(facts, *kernel);
    }
    // Barriers alone can hang only by diverging.
    VEC_EACH (barrier, facts->barriers)
        ledger_claim(&facts->ledger, RULE_DEADLOCK, barrier->site.node);
}

const RuleCheck deadlock_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_BARRIER,
    .within = WITHIN_THREADS,
    .run_checks_it = true,
};
