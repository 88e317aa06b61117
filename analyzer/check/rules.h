// The rules that use the prover. Each counts what it settles, and leaves the rest open in the
// facts.
#pragma once

#include "analyzer/check/facts/facts.h"

// out-of-bounds, index-overflow, division-by-zero, assert-fails, misaligned-offset, block-domain,
// block-region, unguarded-load. Where an input decides, these and the races give unchecked-input.
void check_claims(Facts *facts);

// parallel-race, vector-dependence, thread-race.
void check_races(Facts *facts);

// divergent-barrier.
void check_barriers(Facts *facts);

// uninitialized-read. It relies on the races having been checked.
void check_initialisation(Facts *facts);

// Whether each serial loop could be parallel or vectorized.
void advise_loops(Facts *facts);

// Runs the function, if it is small, to settle what is still open.
void settle_by_running(Facts *facts);
