#include "analyzer/report/annotation.h"

#include "analyzer/report/printable.h"
#include "analyzer/report/render.h"

#include <string.h>

static uint32_t character_column(const char *line, uint32_t byte_column) {
    uint32_t column = 1;
    for (uint32_t i = 0; i + 1 < byte_column && line[i]; i++)
        column += (line[i] & 0xc0) != 0x80;
    return column;
}

IrSpan annotation_span(const Location *place, const char *path) {
    const Excerpt *source = &place->source;
    if (!source->text)
        return (IrSpan){.file = path, .line = 1};
    uint32_t start = character_column(source->text, source->column);
    uint32_t end = character_column(source->text, source->end_column);
    return (IrSpan){place->span.file, source->line, start, source->line, end > start ? end : start};
}

static void add_line(Text *text, const char *lead, const char *line) {
    text_format(text, "\n%s%s", lead, printable(text->arena, line));
}

static void add_witness(Text *text, NamedValues witness) {
    if (witness.count)
        add_line(text, "when ", render_witness(text->arena, witness));
}

const char *annotation_text(Arena *arena, const char *path, const Diagnostic *diagnostic) {
    Text text = {.arena = arena};
    text_add(&text, printable(arena, diagnostic->message));
    const Location *place = &diagnostic->first.place;
    if (!place->source.text) {
        const char *quote = place->listing.text;
        add_line(&text, "",
                 arena_format(arena, "at %s, in %s: %.200s", render_place(arena, place, path),
                              diagnostic->function, quote + strspn(quote, " ")));
    }
    add_witness(&text, diagnostic->first.witness);
    if (diagnostic->has_second) {
        add_line(&text, rule_roles(diagnostic->rule).second_at,
                 render_place(arena, &diagnostic->second.place, path));
        add_witness(&text, diagnostic->second.witness);
        if (diagnostic->buffer && rule_is_race(diagnostic->rule))
            add_line(&text, "both touch ", diagnostic->cell_name);
    }
    VEC_EACH (note, diagnostic->notes)
        add_line(&text, "", *note);
    return text_string(&text);
}
