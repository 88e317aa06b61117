// The rules that need no prover. Each records its obligations for `verdicts->function`.
#pragma once

#include "analyzer/report/verdicts.h"

// type-mismatch, lane-mismatch, rank-mismatch, bad-immediate, bad-call.
void check_types(Verdicts *verdicts, IrRef module);

// undefined-var, redefined-var, use-after-free.
void check_scopes(Verdicts *verdicts);

// non-constant-extent, nested-parallel, bad-thread-binding.
void check_loop_kinds(Verdicts *verdicts);
