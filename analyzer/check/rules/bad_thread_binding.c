#include "analyzer/check/rule.h"

const RulePage bad_thread_binding_page = {
    .name = "bad-thread-binding",
    .severity = SEVERITY_ERROR,
    .summary = "a thread binding is inconsistent or too large",
    .meaning =
        "One kernel binds the same thread tag with different extents, a thread loop has no tag, or "
        "a launch exceeds a limit that the function's target states, such as max_num_threads.",
    .stakes =
        "A kernel is launched once, with one size for each tag. TVM refuses conflicting sizes when "
        "it lowers the function, and the driver refuses a launch that is too large.",
    .remedy = "Bind a tag with the same extent throughout the kernel, and guard the stages that "
              "need fewer threads. Split a loop that is too large between blocks and threads.",
};

const RuleCheck bad_thread_binding_check = {0};
