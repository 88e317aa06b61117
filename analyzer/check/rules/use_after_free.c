#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"

const RulePage use_after_free_page = {
    .name = "use-after-free",
    .severity = SEVERITY_ERROR,
    .summary = "storage is used after it was freed",
    .meaning = "A load, a store or a second Free follows the Free of the same storage. Only TVM up "
               "to v0.6 has that statement, so the kernels here are in tirlint's own JSON.",
    .stakes = "The memory may belong to another allocation by then.",
    .remedy = "Move the Free after the last use, or drop it: an allocation ends with its scope.",
};

typedef struct {
    const Storage *storage;
    Site site;
} LateUse;

static const char *describe_use(Arena *arena, const void *subject, Model *model) {
    (void)model;
    const LateUse *use = subject;
    return arena_format(arena, "%s uses %s, which has been freed",
                        facts_brief(arena, use->site.node), storage_name(use->storage));
}

// That the release happened in an earlier iteration of the loop.
static Term released_last_round(Facts *facts, const Release *release, const Loop *loop) {
    Terms *terms = facts->terms;
    Term later = term_lt(terms, terms->zero, loop->counter.value);
    Term guards = term_without(terms, release->place->path, loop->entered);
    bool every_round = guards->newest < loop->own_from && loop_is_serial(loop);
    return term_and(terms, later, every_round ? guards : term_opaque_condition(terms));
}

static Term released_before(Facts *facts, const Release *release, const Place *place,
                            bool follows) {
    Term released = follows ? release->place->path : facts->terms->zero;
    for (const Loop *loop = loop_common(release->place->loop, place->loop);
         loop && !loop_encloses(loop, release->storage->loop); loop = loop->parent)
        released = term_or(facts->terms, released, released_last_round(facts, release, loop));
    return released;
}

// `access` is the number of the use, or `own` is the release that it is.
static void check_use(Facts *facts, Claim *claim, const Storage *storage, size_t access,
                      const Release *own) {
    LateUse use = {storage, claim->site};
    claim->beyond_running = true; // a run does not see a second freeing
    VEC_EACH (release, facts->releases) {
        if (release->storage != storage)
            continue;
        Term released = released_before(facts, release, claim->place,
                                        own ? release < own : release->before <= access);
        claim_demand(facts, claim, (Demand){term_not(facts->terms, released), describe_use, &use});
    }
    claim_settle(facts, claim);
}

static void check(Facts *facts) {
    VEC_EACH (peer, facts->peers)
        facts_leave_open(facts, peer->place, RULE_USE_AFTER_FREE, peer->site,
                         "the other block may have finished");
    VEC_EACH (access, facts->accesses) {
        if (access->storage->released)
            check_use(facts, &(Claim){RULE_USE_AFTER_FREE, access->site, access->place},
                      access->storage, (size_t)(access - facts->accesses.items), NULL);
        else
            ledger_claim(&facts->ledger, RULE_USE_AFTER_FREE, access->site.node);
    }
    VEC_EACH (release, facts->releases) {
        Claim claim = {RULE_USE_AFTER_FREE, release->site, release->place};
        if (release->storage->unfollowed)
            claim.doubt = "it frees a pointer that is not followed";
        check_use(facts, &claim, release->storage, 0, release);
    }
}

const RuleCheck use_after_free_check = {
    .prove = check,
    .stage = STAGE_ADDRESSES,
    .judges = ACT_ACCESS,
    .run_checks_it = true,
};
