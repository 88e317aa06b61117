// tirviz PATH... -o report.html: from the paths to the files of a report, and which follows which.
#pragma once

#include "analyzer/command/progress.h"
#include "analyzer/command/terminal.h"
#include "viz/viz.h"

typedef struct {
    Strings paths, params;
    bool is_diff; // the second path follows the first, whatever they hold
    const char *output;
    Progress *progress;
} ReportJob;

// A file that can't be read doesn't stop the others, but it is trouble.
ExitStatus gather_report(Arena *arena, const ReportJob *job, const VizRequest *options);
