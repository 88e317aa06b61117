#include "analyzer/check/races/races.h"
#include "analyzer/check/rule.h"

const RulePage vector_dependence_page = {
    .name = "vector-dependence",
    .severity = SEVERITY_ERROR,
    .summary = "vectorizing a loop changes its result",
    .meaning = "A vectorized loop runs each statement for all lanes before the next, and a store's "
               "loads come before its writes. Here that differs from running the iterations in "
               "order, because one lane needs what another writes.",
    .stakes = "TVM vectorizes such a loop without a word, and the kernel computes something else "
              "every time.",
    .remedy = "Keep the loop that carries the dependence serial, and vectorize across independent "
              "elements; --loops tells which loops allow it.",
    .is_race = true,
};

static void check(Facts *facts) {
    races_check_loops(facts, RULE_VECTOR_DEPENDENCE, IR_LOOP_VECTORIZED, RIVALS_LANES);
}

const RuleCheck vector_dependence_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_ACCESS,
    .within = WITHIN_VECTORIZED,
    .run_checks_it = true,
};
