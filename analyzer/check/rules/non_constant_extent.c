#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/nest.h"
#include "ir/print.h"
#include "ir/query.h"

#include <inttypes.h>

const RulePage non_constant_extent_page = {
    .name = "non-constant-extent",
    .severity = SEVERITY_ERROR,
    .summary = "a vectorized or unrolled loop has no constant extent",
    .meaning = "An unrolled loop needs an extent that simplifies to a constant. A vectorized one "
               "needs a positive constant or a multiple of vscale, and must start at 0.",
    .stakes =
        "TVM refuses the loop when it lowers the function, long after the schedule that marked it.",
    .remedy = "Split the loop by a constant, mark the inner loop, and guard the tail.",
};

static void check_extent(LoopNest *nest, IrRef loop) {
    bool vectorized = loop->loop.kind == IR_LOOP_VECTORIZED;
    const char *name = ir_name(loop->loop.var);
    IrRef extent = loop->loop.extent;
    int64_t count;
    if (vectorized && ir_as_int(extent, &count) && count < 1)
        nest_refute(nest, loop, "remove the loop",
                    "the vectorized loop over %s has %" PRId64 " lanes", name, count);
    else if (sample_constant(&nest->around, extent, &count))
        nest_prove(nest, loop);
    else if (sample_varies(&nest->around, extent))
        nest_refute(nest, loop, "split the loop by a constant factor, or keep it serial",
                    "the %s loop over %s has the extent %s, which is not a constant",
                    vectorized ? "vectorized" : "unrolled", name,
                    ir_brief(nest->verdicts->arena, extent, 60));
    else
        nest_leave_unknown(nest, loop,
                           "whether the extent is a constant depends on TVM's simplifier");
}

static void judge_statement(LoopNest *nest, IrRef node) {
    if (node->kind == IR_FOR &&
        (node->loop.kind == IR_LOOP_VECTORIZED || node->loop.kind == IR_LOOP_UNROLLED))
        check_extent(nest, node);
    else if (node->kind == IR_WHILE && nest->outer.vectorized)
        nest_refute(nest, node, "keep the outer loop serial",
                    "a while loop lies inside the vectorized loop over %s",
                    ir_name(nest->outer.vectorized->loop.var));
}

const RuleCheck non_constant_extent_check = {.judge_statement = judge_statement};
