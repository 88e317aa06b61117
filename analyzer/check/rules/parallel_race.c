#include "analyzer/check/races/races.h"
#include "analyzer/check/rule.h"

const RulePage parallel_race_page = {
    .name = "parallel-race",
    .severity = SEVERITY_ERROR,
    .summary = "two iterations of a parallel loop touch one cell",
    .meaning = "Two iterations of a parallel loop access the same cell, and at least one of them "
               "writes it. Stores whose values are equal for every input are no race.",
    .stakes = "TVM's lowering never tests that the iterations are independent. Updates get lost, "
              "so the result changes from run to run and with the number of cores.",
    .remedy = "Keep that loop serial, and parallelise one whose iterations own their cells; "
              "--loops tells which those are. Allocate scratch buffers inside the parallel loop, "
              "and split a reduction with rfactor.",
    .is_race = true,
};

static void check(Facts *facts) {
    races_check_loops(facts, RULE_PARALLEL_RACE, IR_LOOP_PARALLEL, RIVALS_ITERATIONS);
}

const RuleCheck parallel_race_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_ACCESS,
    .within = WITHIN_PARALLEL,
    .run_checks_it = true,
};
