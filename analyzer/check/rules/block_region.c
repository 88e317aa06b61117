#include "analyzer/check/rule.h"

const RulePage block_region_page = {
    .name = "block-region",
    .severity = SEVERITY_ERROR,
    .summary = "a block accesses what it does not declare",
    .meaning = "A load lies outside the block's reads and writes, or a store outside its writes. "
               "The root block declares nothing, and in a script a block without T.reads or "
               "T.writes declares what it accesses.",
    .stakes = "Schedules take dependences from the declarations, and lowering shrinks buffers to "
              "them. An undeclared element may be computed too late, or not be allocated at all.",
    .remedy = "Widen T.reads or T.writes to cover every access, or leave them out so that TVM "
              "infers them.",
};

const RuleCheck block_region_check = {0};
