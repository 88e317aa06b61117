// --new-since: what a recorded run or a commit already had.
#pragma once

#include "analyzer/cli/store.h"

typedef struct {
    const Store *store;
    const char *label;  // "run 12" or the ref
    int64_t run;        // 0 unless it is a recorded run
    const char *commit; // NULL unless it is a commit
    FileBytes renames;  // git's list of them since the commit
    const char *error;  // the ref is neither
} Baseline;

Baseline baseline_find(Arena *arena, const Store *store, const char *ref);

// The file as it is in the commit, if it is there. That is what gets compared, and not the runs
// recorded at the commit, because those saw uncommitted changes too.
FileBytes baseline_content(Arena *arena, const Baseline *baseline, const char *path);

// Each marks the active diagnostics that are not new as known: by the report on that content, or
// for a file without any, by the records.
void baseline_mark_by_report(FileReport *report, const FileReport *earlier);
void baseline_mark_by_records(Arena *arena, const Baseline *baseline, FileReport *report);
