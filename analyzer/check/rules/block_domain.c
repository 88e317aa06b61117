#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"
#include "ir/query.h"

const RulePage block_domain_page = {
    .name = "block-domain",
    .severity = SEVERITY_ERROR,
    .summary = "a block's axis gets a value outside its domain",
    .meaning = "In an execution that the block's predicate lets through, the value bound to an "
               "axis lies outside the range that the axis declares.",
    .stakes =
        "Schedules and the simplifier trust the declared domain. They drop guards and size buffers "
        "by it, so a kernel that is right as written goes wrong once it is transformed.",
    .remedy = "Add T.where for the tail of a split loop, or correct the domain or the binding.",
};

static const char *describe_binding(Arena *arena, const void *subject, Model *model) {
    const AxisValue *binding = subject;
    Wide min = model_value(model, binding->min);
    return arena_format(arena, "the axis %s gets %s, outside its domain of %s to %s",
                        ir_name(binding->site.node->axis.var),
                        wide_text(model_value(model, binding->value)).text, wide_text(min).text,
                        wide_text(min + model_value(model, binding->extent) - 1).text);
}

static void check(Facts *facts) {
    Terms *terms = facts->terms;
    VEC_EACH (axis, facts->axes) {
        IrRef node = axis->site.node;
        if (!axis->min) {
            ledger_claim(&facts->ledger, RULE_BLOCK_DOMAIN, node);
            continue;
        }
        Term goal = term_below(terms, term_sub(terms, axis->value, axis->min), axis->extent);
        Claim claim = {RULE_BLOCK_DOMAIN, axis->site, axis->place};
        claim_demand(facts, &claim,
                     (Demand){goal, describe_binding, axis, node->axis.value, axis->value});
        claim_settle(facts, &claim);
    }
}

const RuleCheck block_domain_check = {
    .prove = check,
    .stage = STAGE_VALUES,
    .judges = ACT_AXIS,
};
