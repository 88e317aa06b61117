#include "analyzer/check/rule.h"

const RulePage bad_call_page = {
    .name = "bad-call",
    .severity = SEVERITY_ERROR,
    .summary = "a call has the wrong number or types of arguments",
    .meaning = "A known intrinsic, or a function of the same module, is called with too few or too "
               "many arguments, or with one of a type that it does not take.",
    .stakes = "TVM checks nothing when it constructs a call. The mistake surfaces when intrinsics "
              "are lowered, or as a link error or a crash, and only for some targets.",
    .remedy = "Pass what the intrinsic takes. The functions of math.h take floats of the call's "
              "own type, so cast integers first.",
};

const RuleCheck bad_call_check = {0};
