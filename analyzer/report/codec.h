// A report as bytes, for the cache. Only the build that wrote them can read them.
#pragma once

#include "analyzer/report/report.h"
#include "ir/support/text.h"

// Of a report as report_resolve gave it.
void report_encode(Text *bytes, const FileReport *report);

// False if the bytes are not a whole report.
bool report_decode(Arena *arena, const char *bytes, size_t size, FileReport *report);
