// One finding as text: its message, the quoted lines, the witness and the notes.
#include "analyzer/report/printable.h"
#include "analyzer/report/render.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// A long line is cut to this many bytes on each side of the part that is meant, and of that part.
enum { CONTEXT_BYTES = 80, MARKED_BYTES = 160 };

typedef struct {
    Text *out;
    const char *path;
    int gutter;               // columns for a line number
    const char *accent, *off; // escape sequences, or empty
} Page;

const char *render_witness(Arena *arena, NamedValues witness) {
    Text text = {.arena = arena};
    VEC_EACH (value, witness)
        text_format(&text, "%s%s = %" PRId64, text.length ? ", " : "", value->name, value->value);
    return text_string(&text);
}

static const Excerpt *excerpt_of(const Location *place) {
    return place->source.text ? &place->source : &place->listing;
}

// At most `offset`, within the text and not inside a character.
static size_t boundary(const char *text, size_t offset) {
    offset = strnlen(text, offset);
    while (offset && (text[offset] & 0xc0) == 0x80)
        offset--;
    return offset;
}

static const char *piece(Arena *arena, const char *text, size_t start, size_t end) {
    char *copy = arena_strndup(arena, text + start, end > start ? end - start : 0);
    for (char *tab = strchr(copy, '\t'); tab; tab = strchr(tab, '\t'))
        *tab = ' ';
    return printable(arena, copy);
}

static int characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static void add_excerpt(const Page *page, const Excerpt *excerpt, const char *label) {
    Arena *arena = page->out->arena;
    const char *text = excerpt->text;
    size_t start = boundary(text, excerpt->column - 1);
    size_t marked =
        excerpt->end_column > excerpt->column ? excerpt->end_column - excerpt->column : 1;
    size_t end = boundary(text, start + (marked < MARKED_BYTES ? marked : MARKED_BYTES));
    size_t from = start > CONTEXT_BYTES ? boundary(text, start - CONTEXT_BYTES) : 0;
    size_t to = boundary(text, end + CONTEXT_BYTES);
    const char *cut = from > strspn(text, " ") ? "..." : "";
    const char *before = arena_format(arena, "%s%s", cut, piece(arena, text, from, start));
    const char *culprit = piece(arena, text, start, end);
    text_format(page->out, "%*s |\n%*u | %s%s%s%s\n", page->gutter, "", page->gutter, excerpt->line,
                before, culprit, piece(arena, text, end, to), text[to] ? "..." : "");
    text_format(page->out, "%*s | %*s%s^", page->gutter, "", characters(before), "", page->accent);
    for (int i = characters(culprit); i > 1; i--)
        text_add(page->out, "^");
    text_format(page->out, "%s%s\n", page->off, printable(arena, label));
}

const char *render_place(Arena *arena, const Location *place, const char *path) {
    IrSpan location = place_location(place, path);
    const char *file = printable(arena, location.file);
    if (place->span.file)
        return arena_format(arena, "%s:%u:%u", file, location.line, location.column);
    return arena_format(arena, "%s, line %u of its listing", file, location.line);
}

static void add_arrow(const Page *page, const Location *place, const char *function) {
    Arena *arena = page->out->arena;
    text_format(page->out, "%*s--> %s, in %s", page->gutter, "",
                render_place(arena, place, page->path), printable(arena, function));
    if (place->span.file && !place->source.text)
        text_format(page->out, " (quoted from the listing of %s)", printable(arena, page->path));
    text_add(page->out, "\n");
}

static void add_note(const Page *page, const char *lead, const char *note) {
    text_format(page->out, "%*s = %s%s\n", page->gutter, "", lead,
                printable(page->out->arena, note));
}

static void add_access(const Page *page, const Occurrence *access, const char *role) {
    Arena *arena = page->out->arena;
    const char *label = arena_format(arena, " %s%s%s", role, access->witness.count ? ", when " : "",
                                     render_witness(arena, access->witness));
    add_excerpt(page, excerpt_of(&access->place), label);
}

static void add_both_places(const Page *page, const Diagnostic *finding) {
    const Location *first = &finding->first.place, *second = &finding->second.place;
    add_access(page, &finding->first, rule_roles(finding->rule).first);
    if (!first->source.text != !second->source.text ||
        (first->source.text && strcmp(first->span.file, second->span.file) != 0))
        add_arrow(page, second, finding->function);
    add_access(page, &finding->second, rule_roles(finding->rule).second);
    if (finding->buffer && rule_is_race(finding->rule))
        add_note(page, "both touch ", finding->cell_name);
}

static int gutter_for(const Diagnostic *finding) {
    uint32_t first = excerpt_of(&finding->first.place)->line;
    uint32_t second = excerpt_of(&finding->second.place)->line;
    return snprintf(NULL, 0, " %u", first > second ? first : second);
}

void render_finding_text(Text *out, const char *path, const Diagnostic *finding, bool colour) {
    const char *accent =
        rule_severity(finding->rule) == SEVERITY_ERROR ? "\033[1;31m" : "\033[1;33m";
    Page page = {out, path, gutter_for(finding), colour ? accent : "", colour ? "\033[0m" : ""};
    text_format(out, "%s%s[%s]%s: %s\n", page.accent, diagnostic_severity(finding),
                rule_name(finding->rule), page.off, printable(out->arena, finding->message));
    add_arrow(&page, &finding->first.place, finding->function);
    if (finding->has_second) {
        add_both_places(&page, finding);
    } else {
        add_excerpt(&page, excerpt_of(&finding->first.place), "");
        if (finding->first.witness.count)
            add_note(&page, "when ", render_witness(out->arena, finding->first.witness));
    }
    VEC_EACH (note, finding->notes)
        add_note(&page, "", *note);
    text_add(out, "\n");
}

void render_place_text(Text *out, const char *path, const Diagnostic *finding, const char *label,
                       bool colour) {
    Page page = {out, path, gutter_for(finding), colour ? "\033[1m" : "", colour ? "\033[0m" : ""};
    add_arrow(&page, &finding->first.place, finding->function);
    add_excerpt(&page, excerpt_of(&finding->first.place), label);
}
