#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/scopes.h"
#include "ir/equal.h"
#include "ir/print.h"
#include "ir/query.h"

const RulePage redefined_var_page = {
    .name = "redefined-var",
    .severity = SEVERITY_ERROR,
    .summary = "one variable is defined twice",
    .meaning = "The same variable, not merely the same name, is defined by two loops, bindings or "
               "allocations. Thread variables may be bound again.",
    .stakes = "TVM's passes keep one fact for each variable, such as its range or its value, and "
              "apply it to every use. With two definitions they simplify one part of the kernel "
              "with the facts of the other. It typically arises when a pass copies a statement "
              "without renewing its variables.",
    .remedy =
        "Make a fresh variable for each definition. After a pass that copies code, run ConvertSSA.",
};

static bool binds_thread(IrRef node) {
    return node->kind == IR_FOR && ir_loop_thread(node) != IR_NO_THREAD;
}

// TVM lets a thread be bound again, and a let be repeated with an equal value. A statement that
// stands twice in a sequence is what unrolling leaves.
static bool may_define(const VariableOccurrence *definition) {
    IrRef first = definition->variable->definer, second = definition->node;
    if (!first || first->kind == IR_UNKNOWN_STMT || (first == second && ir_defines(first)))
        return true;
    if (first->kind == IR_LET && second->kind == IR_LET)
        return ir_equal(definition->scratch, first->let.value, second->let.value);
    return binds_thread(first) && binds_thread(second);
}

static void report(Verdicts *verdicts, const ScopedVariable *variable, Site site) {
    Finding finding = {.rule = RULE_REDEFINED_VAR, .site = site};
    finding.message =
        arena_format(verdicts->arena, "%s defines %s, which is already defined",
                     ir_brief(verdicts->arena, site.node, 60), variable->var->var.name);
    verdicts_refute(verdicts, STEP_SYNTAX, &finding);
}

static const VariableCheck definitions = {VARIABLE_DEFINITION, may_define, report};

const RuleCheck redefined_var_check = {.variables = &definitions};
