#include "viz/draw/escape.h"

#include "analyzer/report/printable.h"

#include <limits.h>
#include <string.h>

// Graphviz's reader refuses a run of 16384 bytes, and a character takes up to six.
enum { TOOLTIP_CHARACTERS = 2500 };

// A line is never broken after its sign alone.
enum { SIGN_WIDTH = 2 };

// Of printable text. Graphviz expands \N and the like after it has decoded entities, so a
// backslash is doubled. XML has no way to write U+FFFE and U+FFFF.
static const char *add_character(Text *html, const char *text) {
    size_t length = utf8_length(text);
    if (*text == '\\')
        text_add(html, "\\\\");
    else if (strchr("&<>\"']\n", *text))
        text_format(html, "&#%d;", *text);
    else if (strncmp(text, "\xef\xbf", 2) == 0 && (unsigned char)text[2] >= 0xbe)
        text_format(html, "\\\\xef\\\\xbf\\\\x%02x", (unsigned char)text[2]);
    else
        text_add_bytes(html, text, length);
    return text + length;
}

void escape_tooltip(Text *html, const char *text) {
    text = printable_lines(html->arena, text);
    for (size_t count = 0; *text && count < TOOLTIP_CHARACTERS; count++)
        text = add_character(html, text);
    if (*text)
        text_add(html, "...");
}

// Prefers the space that is least deep in brackets, in the later part of the line.
static const char *line_end(const char *text, size_t width) {
    const char *best = NULL;
    int depth = 0, best_depth = INT_MAX;
    for (size_t column = 0; *text && column < width; column++) {
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
        int rank = column < width / 3 ? INT_MAX : depth;
        if (*text == ' ' && column > SIGN_WIDTH && rank <= best_depth) {
            best = text + 1;
            best_depth = rank;
        }
        text += utf8_length(text);
    }
    return *text && best ? best : text;
}

void escape_wrapped(Text *html, const char *text, size_t width, size_t indent) {
    size_t margin = 0;
    text = printable(html->arena, text);
    do {
        for (size_t i = 0; i < margin; i++)
            text_add(html, "&#160;");
        const char *end = line_end(text, width - margin);
        // An SVG viewer would drop a leading space, and the line would shift.
        for (; text < end && *text == ' '; text++)
            text_add(html, "&#160;");
        while (text < end)
            text = add_character(html, text);
        text_add(html, "<BR ALIGN=\"LEFT\"/>");
        margin = indent;
    } while (*text);
}
