// What a pass changed, and what `compare` says of it.
#include "viz/html/chapter.h"

typedef struct {
    const Chapter *chapter;
    Json json;
    bool has_parting;
} ChangeWriter;

static void write_line(ChangeWriter *writer, const Line *line, int64_t depth) {
    Json *json = &writer->json;
    json_open(json, NULL, '{');
    json_int(json, "depth", depth);
    json_string(json, "text", line->text);
    if (line->change != STYLE_PLAIN)
        json_string(json, "change", style_class(line->change));
    if (line->change != STYLE_REMOVED)
        json_int(json, "line", listing_line(&writer->chapter->listing, line->statement));
    if (line->was)
        json_string(json, "was", line->was);
    if (line->parted) {
        json_string(json, "parting", style_class(line->parting));
        json_string(json, "parted", line->parted);
        writer->has_parting = true;
    }
    json_close(json, '}');
    VEC_EACH (child, line->children)
        write_line(writer, *child, depth + 1);
}

static void write_counts(Json *json, const Changes *changes) {
    json_int(json, "added", (int64_t)changes->added);
    json_int(json, "removed", (int64_t)changes->removed);
    json_int(json, "changed", (int64_t)changes->changed);
    json_string(json, "summary", changes_summary(json->text.arena, changes));
}

void write_changes(Chapter *chapter, const Revised *revised) {
    Arena *scratch = arena_new(chapter->arena);
    ChangeWriter writer = {chapter, {{scratch}}};
    json_open(&writer.json, NULL, '[');
    write_line(&writer, revised->changes.tree.lines.items[0], 0);
    json_close(&writer.json, ']');
    json_open(chapter->index, "changes", '{');
    write_counts(chapter->index, &revised->changes);
    json_bool(chapter->index, "cut", revised->changes.tree.cut);
    if (changes_any(&revised->changes) || writer.has_parting)
        json_int(chapter->index, "lines", parcels_add(chapter->parcels, &writer.json));
    json_close(chapter->index, '}');
    arena_free(scratch);
}

static void write_judgement(Chapter *chapter, const Judgement *judgement) {
    Json *json = chapter->index;
    json_open(json, NULL, '{');
    json_string(json, "verdict", compare_verdict_name(judgement->verdict));
    json_string(json, "function", judgement->function);
    json_string(json, "headline", judgement->headline);
    json_strings(json, "details", judgement->details.items, judgement->details.count);
    json_int(json, "line",
             judgement->after ? listing_line(&chapter->listing, judgement->after) : 0);
    json_close(json, '}');
}

void write_step(Chapter *chapter, const Revision *revision) {
    Json *json = chapter->index;
    json_open(json, "step", '{');
    json_string(json, "from", chapter->scene->request->before.path);
    write_counts(json, &revision->total);
    json_open(json, "gone", '[');
    for (size_t i = chapter->scene->subjects.count; i < revision->functions.count; i++)
        json_string(json, NULL, ir_name(revision->functions.items[i].subject.function));
    json_close(json, ']');
    json_open(json, "judgements", '[');
    VEC_EACH (judgement, revision->judgements)
        write_judgement(chapter, judgement);
    json_close(json, ']');
    json_close(json, '}');
}
