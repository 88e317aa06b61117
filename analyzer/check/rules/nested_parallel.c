#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/nest.h"
#include "ir/query.h"
#include "ir/target.h"

const RulePage nested_parallel_page = {
    .name = "nested-parallel",
    .severity = SEVERITY_ERROR,
    .summary = "a parallel loop stands inside another",
    .meaning = "The body of a parallel loop holds a second parallel loop.",
    .stakes = "TVM's CPU runtime has one level of parallelism, and its LLVM back end refuses the "
              "function.",
    .remedy = "Fuse the two loops and parallelise the result, or make the inner one serial.",
};

// Only LLVM's CPU back end starts threads: C and the GPU languages run the loop serially.
static bool runs_parallel_loops(const LoopNest *nest) {
    return !nest->kernel && ir_target(nest->targeted) != IR_TARGET_C;
}

static void judge_statement(LoopNest *nest, IrRef loop) {
    if (loop->kind != IR_FOR || loop->loop.kind != IR_LOOP_PARALLEL)
        return;
    IrRef outer = nest->outer.parallel;
    if (outer && runs_parallel_loops(nest) && !nest_is_trivial(nest, loop))
        nest_refute(nest, loop, "fuse the two loops, or keep one serial",
                    "the parallel loop over %s lies inside the parallel loop over %s",
                    ir_name(loop->loop.var), ir_name(outer->loop.var));
    else
        nest_prove(nest, loop);
}

const RuleCheck nested_parallel_check = {.judge_statement = judge_statement};
