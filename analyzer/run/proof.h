// What the checker can prove of one run, so that the executor need not watch for it.
#pragma once

#include "analyzer/exec/arguments/arguments.h"
#include "ir/read/contract.h"

// NULL unless every rule that bears on a run is proved at the arguments' sizes and scalars. The
// arguments must keep the contract.
const ExecProof *prove_run(Arena *arena, const Arguments *arguments, IrAssumptions assumptions);
