// What the CI formats share: a place in a file that exists, and a message that stands alone.
#pragma once

#include "analyzer/report/report.h"

// The place in the source, with columns in characters. Without a source it is the first line of
// the dump at `path`, and the columns are 0.
IrSpan annotation_span(const Location *place, const char *path);

// The message, the witness and the notes, a line each.
const char *annotation_text(Arena *arena, const char *path, const Diagnostic *diagnostic);
