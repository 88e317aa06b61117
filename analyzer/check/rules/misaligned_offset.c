#include "analyzer/check/rule.h"

const RulePage misaligned_offset_page = {
    .name = "misaligned-offset",
    .severity = SEVERITY_ERROR,
    .summary = "a view's offset is no multiple of its offset_factor",
    .meaning = "A buffer promises, with offset_factor, that its elem_offset is a multiple of that "
               "number, and the offset that it gets is not. The base of a Ramp promises nothing "
               "and may be any index.",
    .stakes = "Tensor intrinsics and wide loads rely on the promise. At another address they trap, "
              "or round the address down and read the wrong elements.",
    .remedy = "Start the view at a multiple of the factor, by padding the rows if need be. Lower "
              "offset_factor only if nothing that uses the view needs the alignment.",
};

const RuleCheck misaligned_offset_check = {0};
