#include "analyzer/check/rule.h"

const RulePage index_overflow_page = {
    .name = "index-overflow",
    .severity = SEVERITY_ERROR,
    .summary = "arithmetic for an index, extent or guard leaves its type",
    .meaning =
        "A sum, difference or product of 32 bits or more feeds an index, a loop's extent or a "
        "guard, and has a value that its type can't hold. Narrower types, casts and shifts wrap, "
        "and the wrapped value is checked. Arithmetic on a size variable is assumed to fit until "
        "--set or --assume bounds that variable; the report lists those assumptions.",
    .stakes = "The wrapped value addresses the wrong element or defeats the guard. LLVM also "
              "optimises as if such arithmetic never wrapped. Small tests pass, because it takes a "
              "tensor of over two billion elements to overflow int32.",
    .remedy = "Compute the index in int64 from its first operation on. Casting the finished int32 "
              "result is too late.",
};

const RuleCheck index_overflow_check = {0};
