#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/scopes.h"
#include "ir/print.h"

const RulePage undefined_var_page = {
    .name = "undefined-var",
    .severity = SEVERITY_ERROR,
    .summary = "a variable or buffer is used where nothing defines it",
    .meaning =
        "No parameter, loop, binding, block axis or allocation in scope defines the variable. "
        "Variables are told apart by identity, so another one of the same name does not count.",
    .stakes = "The kernel has no value for it. TVM notices only when it builds the packed API or "
              "generates code, and then names the variable but not the place.",
    .remedy = "Make it a parameter or a parameter's size, or move the use inside the statement "
              "that defines it.",
};

static bool is_defined(const VariableOccurrence *use) {
    return use->variable->definer != NULL;
}

static void report(Verdicts *verdicts, const ScopedVariable *variable, Site site) {
    Arena *arena = verdicts->arena;
    if (variable->in_unmodelled) {
        verdicts_leave_unknown(verdicts, RULE_UNDEFINED_VAR, site,
                               "a statement that is not modelled may define the variable");
        return;
    }
    Finding finding = {.rule = RULE_UNDEFINED_VAR, .site = site};
    finding.message = arena_format(arena, "%s uses %s, which is not defined here",
                                   ir_brief(arena, site.node, 60), variable->var->var.name);
    if (variable->ever_defined)
        VEC_PUSH(arena, finding.notes, "its definition comes later, or its scope has ended");
    verdicts_refute(verdicts, STEP_SYNTAX, &finding);
}

static const VariableCheck uses = {VARIABLE_USE, is_defined, report};

const RuleCheck undefined_var_check = {.variables = &uses};
