// Runs and bisections as text and JSON.
#pragma once

#include "analyzer/report/report.h"
#include "analyzer/run/bisect.h"

// `run` has no error.
const char *render_run_text(Arena *arena, const Run *run, const RunOptions *options, bool colour);
const char *render_run_json(Arena *arena, const Run *run, const RunOptions *options);

const char *render_bisection_text(Arena *arena, const Bisection *bisection, bool colour);
const char *render_bisection_json(Arena *arena, const Bisection *bisection);

// "passed", "failed" or "unfinished".
const char *run_status(const Run *run);

// Where the statement that last wrote the worst element stands. False if nothing wrote it.
bool comparison_writer(Arena *arena, const Run *run, const Comparison *comparison,
                       Diagnostic *writer);

// The rules of the errors that the first dump has.
Strings bisection_inherited(Arena *arena, const Bisection *bisection);
