#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/demands.h"
#include "ir/query.h"

const RulePage type_mismatch_page = {
    .name = "type-mismatch",
    .severity = SEVERITY_ERROR,
    .summary = "operands or values have types that do not agree",
    .meaning =
        "The two sides of an operator, the arms of a Select, a variable and its value, or a buffer "
        "and what is stored in it have different types; or a condition, an index or a bound has a "
        "type that it can't have. TIR converts nothing by itself: every cast is a node.",
    .stakes = "TVM's constructors refuse most such nodes, but its JSON loader does not call them, "
              "and a pass or another front end can produce one. It then fails deep in code "
              "generation, or is compiled with the bits misread.",
    .remedy =
        "Add a T.Cast, or give the constant the type of the other side. In a script the operators "
        "+ - * // % insert casts; comparisons and constructors such as T.Add do not.",
};

static void require_element(Typing *typing, const char *role, IrType found, IrType needed) {
    if (same_element(found, needed))
        typing->held = true;
    else
        refute_difference(typing, role, found, needed);
}

static void require_integral(Typing *typing, const char *role, IrRef value) {
    REQUIRE(typing, is_integral(value->type) || value->kind == IR_ANY,
            "has %s of type %s, where an integer is needed", role, TYPE_NAME(value));
}

static void judge_node(Typing *typing, IrRef node) {
    judge_demands(typing, node, &(DemandJudge){require_element, .integral = require_integral});
    if (node->kind == IR_MATCH) {
        IrRef source = node->match.source->region.buffer;
        REQUIRE(typing, ir_scope(node->match.buffer) == ir_scope(source),
                "has another storage scope than %s", source->buffer.name);
    }
}

const RuleCheck type_mismatch_check = {.judge_node = judge_node, .kinds = DEMANDING_KINDS};
