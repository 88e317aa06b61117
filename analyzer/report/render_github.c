// --format github: the workflow commands that GitHub Actions turns into annotations.
#include "analyzer/report/annotation.h"
#include "analyzer/report/printable.h"
#include "analyzer/report/render.h"

#include <string.h>

#define ESCAPED_IN_MESSAGE "%\r\n"
#define ESCAPED_IN_PROPERTY "%\r\n:,"

static const char *escaped(Arena *arena, const char *text, const char *special) {
    Text out = {.arena = arena};
    for (const char *at = text; *at; at++) {
        if (strchr(special, *at))
            text_format(&out, "%%%02X", (unsigned)*at);
        else
            text_add_bytes(&out, at, 1);
    }
    return printable(arena, text_string(&out));
}

static void add_command(Text *out, const char *level, IrSpan span, const char *title,
                        const char *message) {
    text_format(out, "::%s file=%s,line=%u", level,
                escaped(out->arena, span.file, ESCAPED_IN_PROPERTY), span.line);
    if (span.column)
        text_format(out, ",col=%u,endColumn=%u", span.column, span.end_column);
    text_format(out, ",title=%s::%s\n", escaped(out->arena, title, ESCAPED_IN_PROPERTY),
                escaped(out->arena, message, ESCAPED_IN_MESSAGE));
}

static void add_diagnostic(Text *out, const char *path, const Diagnostic *diagnostic) {
    const char *title = arena_format(out->arena, "tirlint %s%s", rule_name(diagnostic->rule),
                                     diagnostic->is_unknown ? " (unknown)" : "");
    add_command(out, diagnostic->is_unknown ? "notice" : diagnostic_severity(diagnostic),
                annotation_span(&diagnostic->first.place, path), title,
                annotation_text(out->arena, path, diagnostic));
}

const char *render_github(Arena *arena, const Rendering *rendering) {
    Text out = {.arena = arena};
    for (size_t i = 0; i < rendering->count; i++) {
        const FileReport *file = &rendering->files[i];
        if (file->error)
            add_command(&out, "error", (IrSpan){file->path, 1}, "tirlint", file->error);
        VEC_EACH (diagnostic, file->diagnostics) {
            if (diagnostic->standing == STANDING_ACTIVE &&
                (rendering->strict || !diagnostic->is_unknown))
                add_diagnostic(&out, file->path, diagnostic);
        }
    }
    render_summary(&out, rendering);
    return text_string(&out);
}
