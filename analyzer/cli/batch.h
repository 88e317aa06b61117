// Checks many files at once.
#pragma once

#include "analyzer/check/check.h"
#include "analyzer/cli/inputs.h"
#include "analyzer/report/report.h"

typedef struct {
    CheckOptions check; // `jobs` is for the whole batch
    Strings params;
} Analysis;

typedef struct {
    FileReport report;
    bool foreign; // it holds no TIR, and the report's error says so
} Checked;

// One result for each input, in order.
Checked *batch_check(Arena *arena, const Analysis *analysis, Inputs inputs);
