#include "analyzer/check/rule.h"

const RulePage assert_fails_page = {
    .name = "assert-fails",
    .severity = SEVERITY_ERROR,
    .summary = "an assertion is false",
    .meaning = "The condition of an assertion is false in an iteration that runs, whatever the "
               "caller passes. An assertion about the arguments is a precondition instead: it is "
               "not reported, and the code after it may rely on it.",
    .stakes = "On a CPU the kernel returns an error with its outputs half written. LLVM's GPU "
              "targets skip the test, so the code runs on in a state that its author ruled out.",
    .remedy = "Decide whether the assertion or the code before it is wrong. The witness gives the "
              "first iteration in which they disagree.",
};

const RuleCheck assert_fails_check = {0};
