// Compares kernels that are too large to run, a cell at a time.
#pragma once

#include "analyzer/compare/question.h"
#include "analyzer/run/probe/probe.h"

typedef struct LargeSearch LargeSearch;

// It has a budget of its own. The hints' cells come first.
LargeSearch *large_search(Arena *arena, Partings hints, bool hints_alone, bool may_race);

// For a Probe whose context is a LargeSearch. The sighting's rig is a slice, in `rig`'s arena.
bool examine_large(Rig *rig, unsigned recipes, Sighting *sighting);

// From now on only the sighting's cell is tried, or the last where the sizes leave it out.
void large_search_narrow(LargeSearch *search, const Sighting *sighting);
