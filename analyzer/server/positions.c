#include "analyzer/server/positions.h"

#include "analyzer/report/printable.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

LineStarts line_starts(Arena *arena, const char *text) {
    LineStarts lines = {0};
    for (;; text += text[0] == '\r' && text[1] == '\n' ? 2 : 1) {
        VEC_PUSH(arena, lines, text);
        text += strcspn(text, "\r\n");
        if (!*text)
            return lines;
    }
}

// Counts from 0.
static const char *start_of(LineStarts lines, uint32_t line) {
    return line < lines.count ? lines.items[line] : strchr(lines.items[lines.count - 1], '\0');
}

const char *line_text(Arena *arena, LineStarts lines, uint32_t line) {
    const char *start = start_of(lines, line - 1);
    return arena_strndup(arena, start, strcspn(start, "\r\n"));
}

typedef struct {
    const char *at;
    uint32_t unit, column;
} LineCursor;

// Goes along a line until it has come to the unit or to the column.
static LineCursor advance(LineStarts lines, uint32_t line, uint32_t unit, uint32_t column) {
    LineCursor cursor = {start_of(lines, line), 0, 1};
    if (!line && strncmp(cursor.at, "\xef\xbb\xbf", 3) == 0)
        cursor.column = 0; // spans don't count the byte order mark
    while (cursor.unit < unit && cursor.column < column && !strchr("\r\n", *cursor.at)) {
        size_t length = utf8_length(cursor.at);
        cursor.at += length ? length : 1;
        cursor.unit += length == 4 ? 2 : 1;
        cursor.column++;
    }
    return cursor;
}

const char *position_address(LineStarts lines, EditorPosition position) {
    return advance(lines, position.line, position.unit, UINT32_MAX).at;
}

uint32_t position_column(LineStarts lines, EditorPosition position) {
    return advance(lines, position.line, position.unit, UINT32_MAX).column;
}

EditorPosition position_at(LineStarts lines, uint32_t line, uint32_t column) {
    line = line ? line - 1 : 0;
    return (EditorPosition){line, advance(lines, line, UINT32_MAX, column).unit};
}

static void add_position(Json *json, const char *key, EditorPosition position) {
    json_open(json, key, '{');
    json_int(json, "line", position.line);
    json_int(json, "character", position.unit);
    json_close(json, '}');
}

void add_range(Json *json, LineStarts lines, IrSpan span) {
    json_open(json, "range", '{');
    add_position(json, "start", position_at(lines, span.line, span.column));
    add_position(json, "end", position_at(lines, span.end_line, span.end_column));
    json_close(json, '}');
}

const char *uri_path(Arena *arena, const char *uri) {
    if (strncasecmp(uri, "file:", strlen("file:")) != 0)
        return NULL;
    const char *at = uri + strlen("file:");
    if (strncmp(at, "//", 2) == 0)
        at = strchrnul(at + 2, '/');
    Text path = {.arena = arena};
    for (; *at; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        text_add_bytes(&path, &byte, 1);
    }
    return *text_string(&path) == '/' ? text_string(&path) : NULL;
}
