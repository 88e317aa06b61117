// What `tirlint run` and `tirlint bisect` leave in the database.
#pragma once

#include "analyzer/cli/store.h"
#include "analyzer/run/bisect.h"

// `options` are the command's own words. `run` has no error.
void record_run(Arena *arena, StoreChoice choice, Strings options, const Run *run);

// The first bad dump, or else the folder with no findings.
void record_bisection(Arena *arena, StoreChoice choice, Strings options, const char *folder,
                      const Bisection *bisection);
