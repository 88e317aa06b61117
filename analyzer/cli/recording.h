// What `tirlint run`, `compare` and `bisect` leave in the database.
#pragma once

#include "analyzer/cli/store.h"
#include "analyzer/compare/bisect.h"
#include "analyzer/compare/modules.h"

// `options` are the command's own words. `run` has no error.
void record_run(Arena *arena, StoreChoice choice, Strings options, const Run *run);

void record_comparison(Arena *arena, StoreChoice choice, Strings options,
                       const ModuleComparison *comparison);

// The first bad dump, or else the folder with no findings.
void record_bisection(Arena *arena, StoreChoice choice, Strings options, const char *folder,
                      const Bisection *bisection);
