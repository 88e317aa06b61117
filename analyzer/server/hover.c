// The proved ranges of the indices of the access under the pointer.
#include "analyzer/check/index_ranges.h"
#include "analyzer/report/printable.h"
#include "analyzer/server/answers.h"
#include "ir/prepare.h"
#include "ir/query.h"
#include "ir/walk.h"

#include <string.h>

enum { MOST_PARAGRAPHS = 4 };

static uint64_t order_of(uint32_t line, uint32_t column) {
    return (uint64_t)line << 32 | column;
}

static uint64_t start_of(const IrSpan *span) {
    return order_of(span->line, span->column);
}

static uint64_t end_of(const IrSpan *span) {
    return order_of(span->end_line, span->end_column);
}

// The innermost load or store there, if it lies within `best` (optional); else `best`.
static const IrSpan *access_at(Arena *arena, IrRef module, uint64_t place, const IrSpan *best) {
    IrList accesses[] = {ir_collect(arena, module, IR_STORE), ir_collect(arena, module, IR_LOAD)};
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        IR_EACH (access, accesses[i]) {
            const IrSpan *span = access->span;
            if (span && start_of(span) <= place && place < end_of(span) &&
                (!best || (start_of(span) >= start_of(best) && end_of(span) <= end_of(best))))
                best = span;
        }
    }
    return best;
}

static void add_index(Text *text, const AccessRanges *access, size_t dimension) {
    const IndexRange *range = &access->indices.items[dimension];
    if (range->least && range->most && strcmp(range->least, range->most) == 0)
        text_format(text, "%s == %s", range->index, range->least);
    else if (range->least || range->most)
        text_format(text, "%s%s%s%s%s", range->least ? range->least : "",
                    range->least ? " <= " : "", range->index, range->most ? " <= " : "",
                    range->most ? range->most : "");
    else
        text_format(text, "no bound of %s is proved", range->index);
    text_format(text, ": %s ", range->is_inside ? "inside" : "not proved to be inside");
    if (access->indices.count > 1)
        text_format(text, "dimension %zu of ", dimension);
    text_format(text, "%s%s%s\n", access->buffer, range->extent ? ", which has " : "",
                range->extent ? range->extent : "");
}

static const char *paragraph(Arena *arena, const AccessRanges *access) {
    Text text = {.arena = arena};
    if (access->never_runs)
        text_format(&text, "this access of %s never runs\n", access->buffer);
    for (size_t i = 0; i < access->indices.count; i++)
        add_index(&text, access, i);
    for (size_t i = 0; text.length && i < access->assumes.count; i++)
        text_format(&text, "assumes %s\n", access->assumes.items[i]);
    return text_string(&text);
}

static void describe(Arena *arena, const Review *review, IrRef written, const IrSpan *access,
                     Strings *paragraphs) {
    IrRef module = ir_prepare(arena, written);
    IrList entries = ir_entry_points(arena, module);
    IR_EACH (entry, entries) {
        AccessRangesList ways = index_ranges(arena, module, entry, access, &review->options);
        VEC_EACH (way, ways) {
            const char *text = paragraph(arena, way);
            if (*text)
                strings_add_once(arena, paragraphs, text);
        }
    }
}

void answer_hover(Json *json, const Review *review, EditorPosition position) {
    Arena *arena = json->text.arena;
    uint64_t place = order_of(position.line + 1, position_column(review->lines, position));
    const IrSpan *access = NULL;
    VEC_EACH (unit, review->units)
        access = access_at(arena, unit->module, place, access);
    Strings paragraphs = {0};
    VEC_EACH (unit, review->units) {
        if (access && paragraphs.count <= MOST_PARAGRAPHS &&
            access_at(arena, unit->module, place, NULL))
            describe(arena, review, unit->module, access, &paragraphs);
    }
    if (!access || !paragraphs.count) {
        json_string(json, "result", NULL);
        return;
    }
    Text text = {.arena = arena};
    for (size_t i = 0; i < paragraphs.count && i <= MOST_PARAGRAPHS; i++)
        text_format(&text, "%s%s", i ? "\nor, reached in another way:\n" : "",
                    i < MOST_PARAGRAPHS ? paragraphs.items[i] : "...\n");
    json_open(json, "result", '{');
    json_open(json, "contents", '{');
    json_string(json, "kind", "plaintext");
    json_string(json, "value", printable_lines(arena, text_string(&text)));
    json_close(json, '}');
    add_range(json, review->lines, *access);
    json_close(json, '}');
}
