// Checks many files at once.
#pragma once

#include "analyzer/check/check.h"
#include "analyzer/cli/baseline.h"
#include "analyzer/command/inputs.h"
#include "analyzer/command/progress.h"

// All that decides a file's report. What is added here belongs in cache_context too.
typedef struct {
    CheckOptions check; // `jobs` is for the whole batch
    Strings params;
} Analysis;

typedef struct {
    FileReport report;
    bool foreign;  // it holds no TIR, and the report's error says so
    bool hindered; // by the machine: see CheckResult
    // With a database, if the file could be read:
    const char *hash, *cache_key;
    size_t size;
    DbBlob cache_entry; // empty if the report came from the cache, is an error, or was hindered
} Checked;

// One result for each input, in order. `cache` and `baseline` are optional.
Checked *batch_check(Arena *arena, const Analysis *analysis, Db *cache, const Baseline *baseline,
                     Inputs inputs, Progress *progress);
