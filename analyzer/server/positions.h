// Places in a document. Spans count lines and characters from 1; the protocol counts lines and
// UTF-16 units from 0.
#pragma once

#include "analyzer/report/json.h"
#include "ir/node.h"

typedef struct {
    uint32_t line, unit;
} EditorPosition;

// Where each line of a text starts. There is at least one.
typedef VEC(const char *) LineStarts;

LineStarts line_starts(Arena *arena, const char *text);

// Without its ending. Past the last line it is empty.
const char *line_text(Arena *arena, LineStarts lines, uint32_t line);

// Past the end of a line or of the text, each of these gives that end.
const char *position_address(LineStarts lines, EditorPosition position);
uint32_t position_column(LineStarts lines, EditorPosition position);
EditorPosition position_at(LineStarts lines, uint32_t line, uint32_t column);

void add_range(Json *json, LineStarts lines, IrSpan span);

// NULL unless it is a file's.
const char *uri_path(Arena *arena, const char *uri);
