#include "analyzer/check/rule.h"

const RulePage misaligned_access_page = {
    .name = "misaligned-access",
    .severity = SEVERITY_ERROR,
    .summary = "an instruction gets an address that its size forbids",
    .meaning = "cp.async needs addresses that are multiples of its 4, 8 or 16 bytes, ldmatrix and a "
               "bulk copy multiples of 16, and a tensor copy 128 in shared memory. Parameters and "
               "allocations are taken to start at such an address.",
    .stakes = "The GPU stops the kernel with a misaligned address, and the context is lost.",
    .remedy = "Pad each row to a multiple of the instruction's size, or copy in smaller pieces.",
};

const RuleCheck misaligned_access_check = {0};
