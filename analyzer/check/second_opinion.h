// Step 4 of the prover: running a small function settles what the solvers left open.
#pragma once

#include "analyzer/check/facts/facts.h"

void settle_by_running(Facts *facts);
