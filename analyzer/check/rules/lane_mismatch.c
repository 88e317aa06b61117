#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/demands.h"
#include "ir/query.h"

#include <inttypes.h>

const RulePage lane_mismatch_page = {
    .name = "lane-mismatch",
    .severity = SEVERITY_ERROR,
    .summary = "vectors have different numbers of lanes",
    .meaning = "Two operands, a stored value and its index, or an access and its predicate differ "
               "in their number of lanes; or a vector stands where only a scalar may, such as in "
               "any index but the last.",
    .stakes = "Such a statement has no meaning, and code generation stops with an error far from "
              "its cause.",
    .remedy = "Give every Ramp and Broadcast of the statement the same number of lanes, and "
              "broadcast scalars before storing them.",
};

// Scalars on both sides are no obligation.
static void require_lanes(Typing *typing, const char *role, IrType found, IrType needed) {
    if (!ir_type_is_vector(found) && !ir_type_is_vector(needed))
        return;
    if (same_lanes(found, needed))
        typing->held = true;
    else
        refute_difference(typing, role, found, needed);
}

static void require_scalar(Typing *typing, const char *role, IrRef value) {
    REQUIRE(typing, !ir_type_is_vector(value->type), "has %s of type %s, where a scalar is needed",
            role, TYPE_NAME(value));
}

static void check_shuffle(Typing *typing, IrRef node) {
    size_t lanes = 0, picked = node->shuffle.indices.count;
    IR_EACH (vector, node->shuffle.vectors)
        lanes += vector->type.lanes;
    REQUIRE(typing, picked && picked <= lanes, "picks %zu of %zu lanes", picked, lanes);
    REQUIRE(typing, picked == node->type.lanes, "picks %zu lanes for a result of type %s", picked,
            TYPE_NAME(node));
    IR_EACH (index, node->shuffle.indices) {
        int64_t lane = 0;
        ir_as_int(index, &lane);
        REQUIRE(typing, lane >= 0 && (size_t)lane < lanes, "picks lane %" PRId64 " of %zu", lane,
                lanes);
    }
}

static void judge_node(Typing *typing, IrRef node) {
    if (node->kind == IR_CAST)
        REQUIRE(typing,
                same_lanes(node->type, node->operand->type) || is_opaque(node->operand->type),
                "casts %s to %s, which has other lanes", TYPE_NAME(node->operand), TYPE_NAME(node));
    judge_demands(typing, node, &(DemandJudge){require_lanes, .scalar = require_scalar});
    if (node->kind == IR_RAMP || node->kind == IR_BROADCAST)
        REQUIRE(typing, ir_type_is_vector(node->type), "has only one lane");
    if (node->kind == IR_SHUFFLE)
        check_shuffle(typing, node);
}

const RuleCheck lane_mismatch_check = {.judge_node = judge_node,
                                       .kinds = DEMANDING_KINDS | KIND_BIT(IR_CAST)};
