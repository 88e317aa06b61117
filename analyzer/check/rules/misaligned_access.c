#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"

const RulePage misaligned_access_page = {
    .name = "misaligned-access",
    .severity = SEVERITY_ERROR,
    .summary = "an instruction gets an address that its size forbids",
    .meaning =
        "cp.async needs addresses that are multiples of its 4, 8 or 16 bytes, ldmatrix and a "
        "bulk copy multiples of 16, and a tensor copy 128 in shared memory. Parameters and "
        "allocations are taken to start at such an address.",
    .stakes = "The GPU stops the kernel with a misaligned address, and the context is lost.",
    .remedy = "Pad each row to a multiple of the instruction's size, or copy in smaller pieces.",
};

enum { BYTE = 8 };

static const char *describe_address(Arena *arena, const void *subject, Model *model) {
    const AlignedAddress *address = subject;
    return arena_format(arena, "%s gets byte %s of %s, which is no multiple of %d",
                        facts_brief(arena, address->site.node),
                        wide_text(wide_div(model_value(model, address->pointer.offset), BYTE)).text,
                        storage_name(address->pointer.storage), (int)address->bytes);
}

static void check(Facts *facts) {
    Terms *terms = facts->terms;
    VEC_EACH (address, facts->aligned_addresses) {
        Term rest = term_mod(terms, address->pointer.offset,
                             term_constant(terms, (Wide)address->bytes * BYTE));
        Claim claim = {RULE_MISALIGNED_ACCESS, address->site, address->place};
        if (address->pointer.storage->unfollowed)
            claim.doubt = claim.unless = "it goes through a pointer that is not followed";
        claim_demand(facts, &claim,
                     (Demand){term_eq(terms, rest, terms->zero), describe_address, address});
        claim_settle(facts, &claim);
    }
    // A plain access names no instruction.
    VEC_EACH (access, facts->accesses)
        ledger_claim(&facts->ledger, RULE_MISALIGNED_ACCESS, access->site.node);
}

const RuleCheck misaligned_access_check = {
    .prove = check,
    .stage = STAGE_ADDRESSES,
    .judges = ACT_ACCESS,
    .within = WITHIN_THREADS,
    .run_checks_it = true,
};
