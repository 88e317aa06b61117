#include "viz/html/report.h"

#include "viz/html/chapter.h"
#include "viz/model/phrase.h"

// For the whole report, and the least for one file.
enum { PICTURED_FUNCTIONS = 160, LEAST_PICTURED = 4, RUNS = 48, LEAST_RUNS = 2 };

extern const unsigned char html_page[]; // the build makes it of page/

struct HtmlReport {
    Json index;
    Parcels *parcels;
    size_t pictured, runs; // for each file
};

static size_t share_of(size_t whole, size_t files, size_t least) {
    return files && whole / files > least ? whole / files : least;
}

static void write_rules(Json *json) {
    json_open(json, "rules", '{');
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        const RulePage *page = rule_page(rule);
        const char *paragraphs[] = {page->meaning, page->stakes, page->remedy};
        json_strings(json, page->name, paragraphs, COUNT_OF(paragraphs));
    }
    json_close(json, '}');
}

HtmlReport *html_report_new(Arena *arena, size_t files) {
    HtmlReport *report = ARENA_NEW(arena, HtmlReport);
    *report = (HtmlReport){{{arena}},
                           parcels_new(arena),
                           share_of(PICTURED_FUNCTIONS, files, LEAST_PICTURED),
                           share_of(RUNS, files, LEAST_RUNS)};
    text_add(&report->parcels->html, (const char *)html_page);
    json_open(&report->index, NULL, '{');
    write_rules(&report->index);
    json_open(&report->index, "files", '[');
    return report;
}

static void write_verdicts(Json *json, const Marks *marks) {
    if (!marks->verdicts)
        return;
    Style style;
    json_string(json, "summary", marks_summary(marks, &style));
    json_string(json, "style", style_class(style));
    json_strings(json, "assumes", marks->verdicts->assumes.items, marks->verdicts->assumes.count);
}

// Those with a finding or a doubt come first.
static bool *choose_pictured(const Scene *scene, size_t room) {
    bool *chosen = ARENA_ARRAY(scene->arena, bool, scene->subjects.count);
    for (int marked = 1; marked >= 0; marked--) {
        for (size_t i = 0; i < scene->subjects.count && room; i++) {
            if ((scene->subjects.items[i].marks->all.count > 0) == marked) {
                chosen[i] = true;
                room--;
            }
        }
    }
    return chosen;
}

static void write_functions(Chapter *chapter, const Revision *revision, const bool *pictured) {
    Json *json = chapter->index;
    json_open(json, "functions", '[');
    for (size_t i = 0; i < chapter->scene->subjects.count; i++) {
        const Subject *subject = &chapter->scene->subjects.items[i];
        json_open(json, NULL, '{');
        json_string(json, "name", ir_name(subject->function));
        json_string(json, "role", phrase_role(subject->function));
        write_verdicts(json, subject->marks);
        write_code(chapter, i);
        write_findings(chapter, i);
        if (pictured[i])
            write_pictures(chapter, i);
        if (revision)
            write_changes(chapter, &revision->functions.items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

const char *html_report_add(HtmlReport *report, Arena *scratch, const VizRequest *request) {
    Scene scene = scene_open(scratch, request);
    if (scene.error)
        return scene.error;
    Chapter chapter = {scratch,        &scene,          listing_new(&scene),
                       &report->index, report->parcels, .runs_left = report->runs};
    bool is_step = request->before.module;
    Revision revision = is_step ? revision_new(&scene) : (Revision){0};
    json_open(&report->index, NULL, '{');
    json_string(&report->index, "path", request->input.path);
    write_functions(&chapter, is_step ? &revision : NULL,
                    choose_pictured(&scene, report->pictured));
    if (is_step)
        write_step(&chapter, &revision);
    json_close(&report->index, '}');
    return NULL;
}

void html_report_add_failure(HtmlReport *report, const char *path, const char *error) {
    json_open(&report->index, NULL, '{');
    json_string(&report->index, "path", path);
    json_string(&report->index, "error", error);
    json_strings(&report->index, "functions", NULL, 0);
    json_close(&report->index, '}');
}

// The index is the last parcel.
Text html_report_finish(HtmlReport *report) {
    json_close(&report->index, ']');
    json_close(&report->index, '}');
    parcels_store(report->parcels, "", &report->index);
    text_add(&report->parcels->html, "</body>\n</html>\n");
    return report->parcels->html;
}
