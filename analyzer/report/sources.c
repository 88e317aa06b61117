// Joins a report to the user's source files. This is never cached, so it cannot go stale.
#include "analyzer/report/report.h"
#include "ir/support/file.h"

#include <string.h>
#include <sys/stat.h>

enum { LARGEST_SOURCE = 16 << 20 };

typedef struct {
    const char *name; // as the spans have it
    const char *path;
    Strings lines; // none if it was not found
} Source;

typedef struct {
    Arena *arena, *scratch;
    const char *path, *own_text;
    VEC(Source) sources;
} Library;

static Strings split_lines(Arena *arena, const char *text) {
    Strings lines = {0};
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    while (*text) {
        size_t length = strcspn(text, "\r\n");
        VEC_PUSH(arena, lines, arena_strndup(arena, text, length));
        text += length;
        text += *text == '\r';
        text += *text == '\n';
    }
    return lines;
}

// A span names the file as it was called when the dump was made, perhaps on another machine.
static const char *path_beside(Arena *arena, const char *dump, const char *name) {
    for (const char *at = name; *at; at++) {
        if (*at == '/' || *at == '\\')
            name = at + 1;
    }
    const char *slash = strrchr(dump, '/');
    return arena_format(arena, "%.*s%s", slash ? (int)(slash + 1 - dump) : 0, dump, name);
}

static Source open_source(const Library *library, const char *name) {
    bool own = strcmp(name, library->path) == 0;
    Source source = {name, own ? name : path_beside(library->arena, library->path, name)};
    const char *text = own ? library->own_text : NULL;
    struct stat status;
    if (!text && strcmp(source.path, "-") != 0 && stat(source.path, &status) == 0 &&
        S_ISREG(status.st_mode))
        text = file_read(library->scratch, source.path, LARGEST_SOURCE).bytes;
    if (text)
        source.lines = split_lines(library->scratch, text);
    return source;
}

Strings report_source_lines(Arena *arena, const char *path, const char *name) {
    return open_source(&(Library){arena, arena, path}, name).lines;
}

static const Source *source_named(Library *library, const char *name) {
    VEC_EACH (source, library->sources) {
        if (strcmp(source->name, name) == 0)
            return source;
    }
    Source opened = open_source(library, name);
    VEC_PUSH(library->scratch, library->sources, opened);
    return &library->sources.items[library->sources.count - 1];
}

// A span of several lines is marked to the end of the code on its first.
static uint32_t end_on_first_line(IrSpan span, const char *line) {
    if (span.end_line == span.line)
        return span.end_column;
    size_t end = strcspn(line, "#");
    while (end && line[end - 1] == ' ')
        end--;
    return (uint32_t)end + 1;
}

// The script reader counts characters, and TVM counts bytes.
static uint32_t byte_column(const char *line, uint32_t column) {
    uint32_t at = 0;
    for (; column > 1 && line[at]; column--) {
        do
            at++;
        while ((line[at] & 0xc0) == 0x80);
    }
    return at + column;
}

IrSpan report_span_in_bytes(IrSpan span, const char *path, const char *line) {
    if (strcmp(span.file, path) == 0) {
        span.column = byte_column(line, span.column);
        span.end_column = byte_column(line, span.end_column);
    }
    return span;
}

static void attach(Library *library, Location *place) {
    IrSpan span = place->span;
    if (!span.file)
        return;
    const Source *source = source_named(library, span.file);
    if (!source->lines.count || span.line > source->lines.count)
        return;
    place->span.file = source->path;
    const char *line = source->lines.items[span.line - 1];
    span = report_span_in_bytes(span, library->path, line);
    if (span.column <= strlen(line)) // else the source has changed since the dump was made
        place->source = (Excerpt){arena_strdup(library->arena, line), span.line, span.column,
                                  end_on_first_line(span, line)};
}

// Just after `word` and the blanks around it, or NULL if `at` does not start with it.
static const char *after(const char *at, const char *word) {
    if (!at)
        return NULL;
    at += strspn(at, " \t");
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

static bool silences(const Location *place, Rule rule) {
    const char *line = place->source.text;
    for (const char *at = line ? strchr(line, '#') : NULL; at; at = strchr(at + 1, '#')) {
        const char *names = after(after(after(at + 1, "tirlint:"), "ignore"), "[");
        const char *end = names ? strchr(names, ']') : NULL;
        if (end && rule_in(rule, rule_list(names, (size_t)(end - names)).rules))
            return true;
    }
    return false;
}

void report_attach_sources(Arena *arena, FileReport *report, const char *own_text) {
    Library library = {arena, arena_new(arena), report->path, own_text};
    VEC_EACH (diagnostic, report->diagnostics) {
        attach(&library, &diagnostic->first.place);
        attach(&library, &diagnostic->second.place);
        if (silences(&diagnostic->first.place, diagnostic->rule) ||
            silences(&diagnostic->second.place, diagnostic->rule))
            diagnostic->standing = STANDING_SILENCED;
    }
    VEC_EACH (function, report->functions) {
        VEC_EACH (loop, function->loops)
            attach(&library, &loop->place);
    }
    arena_free(library.scratch);
}
