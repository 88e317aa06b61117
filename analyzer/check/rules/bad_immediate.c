#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/typing.h"
#include "ir/scalar.h"

#include <math.h>

const RulePage bad_immediate_page = {
    .name = "bad-immediate",
    .severity = SEVERITY_ERROR,
    .summary = "a constant does not fit its type",
    .meaning =
        "An integer or float constant lies outside the range of its type, or has a type that a "
        "constant can't have, such as a vector. Infinity and NaN fit every float type.",
    .stakes = "TVM refuses to construct it from v0.10 on. Where it gets through, in an older "
              "release or a loaded file, an integer silently loses its high bits.",
    .remedy = "Use a type that holds the value, or write the value that is meant. T.min_value and "
              "T.max_value give a type's limits.",
};

static bool fits(IrType type, int64_t value) {
    if (type.bits >= 64)
        return true;
    int64_t most = INT64_MAX >> (63 - type.bits + (type.code == IR_INT));
    bool one_bit_true = type.bits == 1 && value == 1; // TVM allows it in int1 too
    return one_bit_true || (value <= most && value >= (type.code == IR_INT ? -most - 1 : 0));
}

static void judge_node(Typing *typing, IrRef node) {
    IrType type = node->type;
    bool is_int = node->kind == IR_INT_IMM;
    bool right_kind = is_int ? is_integral(type) : ir_type_is_float(type) || type.code == IR_CUSTOM;
    REQUIRE(typing, right_kind && !ir_type_is_vector(type), "is %s constant of type %s",
            is_int ? "an integer" : "a float", TYPE_NAME(node));
    if (typing->faulted || type.code == IR_CUSTOM)
        return;
    bool in_range = is_int ? fits(type, node->int_value)
                           : !isfinite(node->float_value) || node->float_value == 0 ||
                                 isfinite(ir_scalar_round(type, node->float_value));
    REQUIRE(typing, in_range, "is outside the range of %s", TYPE_NAME(node));
}

const RuleCheck bad_immediate_check = {.judge_node = judge_node,
                                       .kinds = KIND_BIT(IR_INT_IMM) | KIND_BIT(IR_FLOAT_IMM)};
