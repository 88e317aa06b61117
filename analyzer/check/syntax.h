// The rules that need no prover.
#pragma once

#include "analyzer/report/verdicts.h"

// Records the obligations of those rules for `verdicts->function`. `settings` are the values
// that its parameters have in every call.
void check_syntax(Verdicts *verdicts, IrRef module, NamedValues settings);
