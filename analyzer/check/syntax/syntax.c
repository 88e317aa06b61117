#include "analyzer/check/syntax.h"

#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/nest.h"
#include "analyzer/check/syntax/scopes.h"
#include "analyzer/check/syntax/typing.h"

// No walk sees into an unmodelled node. An expression holds no statements.
static void doubt(Verdicts *verdicts, Site site) {
    const char *reason =
        arena_format(verdicts->arena, "%s is not modelled", site.node->unknown.reason);
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        const RuleCheck *check = rule_check(rule);
        bool of_statements = check->judge_statement || check->judge_kernel;
        if (check->judge_node || check->variables || (of_statements && ir_is_stmt(site.node)))
            verdicts_leave_unknown(verdicts, rule, site, reason);
    }
}

void check_syntax(Verdicts *verdicts, IrRef module, NamedValues settings) {
    walk_types(verdicts, module);
    Site unmodelled = walk_scopes(verdicts);
    walk_nests(verdicts, module, settings);
    if (unmodelled.node)
        doubt(verdicts, unmodelled);
}
