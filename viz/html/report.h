// A report to explore in a browser: one page that needs no other file. The page's script, in
// page/, builds what is seen from JSON, so no name from a user's file is ever parsed as HTML.
#pragma once

#include "viz/viz.h"

typedef struct HtmlReport HtmlReport;

// The files share an allowance of pictures, so it must know how many there will be at most.
HtmlReport *html_report_new(Arena *arena, size_t files);

// Adds the request's input, as a step from its `before` if it has one. Returns why it could not,
// or NULL. The report keeps no pointer into `scratch`.
const char *html_report_add(HtmlReport *report, Arena *scratch, const VizRequest *request);

void html_report_add_failure(HtmlReport *report, const char *path, const char *error);

Text html_report_finish(HtmlReport *report);
