// A module of many functions: one small box each, with its verdicts and what it launches.
#include "ir/walk.h"
#include "viz/model/phrase.h"
#include "viz/scene.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BOXES = 300, MAX_EDGES = 300, MAX_MARKS = 2, MAX_PARAMS = 4, BOX_WIDTH = 44 };

static void draw_params(Table *table, IrRef function) {
    Arena *arena = table->picture->arena;
    size_t buffers = 0;
    IR_EACH (param, function->function.params) {
        if (param->kind != IR_BUFFER || ++buffers > MAX_PARAMS)
            continue;
        const char *text =
            arena_format(arena, "%s: %s", ir_name(param), phrase_shape(arena, param));
        table_row(table, (Row){STYLE_MUTED, text, .width = BOX_WIDTH, .bare = true});
    }
    if (buffers > MAX_PARAMS)
        table_row(table,
                  (Row){STYLE_FOLDED, phrase_count(arena, buffers - MAX_PARAMS, "more buffer")});
}

static Agnode_t *draw_function(Scene *scene, const Subject *subject) {
    IrRef function = subject->function;
    Table table = table_new(scene->picture);
    table_open(&table, ir_is_device_kernel(function) ? STYLE_GRID : STYLE_FUNCTION, false);
    const char *title =
        arena_format(scene->arena, "%s %s", phrase_role(function), ir_name(function));
    table_row(&table, (Row){.text = title,
                            .tooltip = phrase_tooltip(scene->arena, function, NULL),
                            .width = BOX_WIDTH,
                            .bold = true,
                            .bare = true});
    draw_params(&table, function);
    subject_draw_summary(&table, subject);
    for (size_t i = 0; i < subject->marks->all.count && i < MAX_MARKS; i++) {
        if (subject->marks->all.items[i]->finding)
            mark_draw(&table, subject->marks->all.items[i], NULL, BOX_WIDTH);
    }
    table_close(&table);
    return picture_node(scene->picture, scene->picture->graph, &table);
}

static void draw_launches(Scene *scene, const Map *nodes) {
    size_t edges = 0;
    VEC_EACH (subject, scene->subjects) {
        Agnode_t *caller = map_get(nodes, subject->function);
        Map joined = {0};
        IrList calls = caller ? ir_collect(scene->arena, subject->function, IR_CALL) : (IrList){0};
        IR_EACH (call, calls) {
            IrRef callee = ir_callee(scene->module, call, &(IrList){0});
            if (callee && map_get(nodes, callee) && map_add(scene->arena, &joined, callee) &&
                ++edges <= MAX_EDGES)
                picture_edge(scene->picture, caller, map_get(nodes, callee), NULL);
        }
    }
    if (edges)
        picture_note(scene->picture, "An arrow leads to what a function launches or calls.");
    if (edges > MAX_EDGES)
        picture_note(scene->picture, "Left out: %zu more arrows.", edges - MAX_EDGES);
}

static bool has_findings(const Subject *subject) {
    return subject->marks->verdicts && subject->marks->verdicts->findings.count;
}

// Those with findings first, then by name, with layer2 before layer10.
static int compare_subjects(const void *left, const void *right) {
    const Subject *a = left, *b = right;
    int order = has_findings(b) - has_findings(a);
    return order ? order : strverscmp(ir_name(a->function), ir_name(b->function));
}

void draw_overview(Scene *scene) {
    Picture *picture = scene->picture;
    if (scene->request->focus) {
        scene->error = arena_format(scene->arena, "--focus needs --func: there are %zu functions",
                                    scene->subjects.count);
        return;
    }
    picture_note(picture, "Folded: the bodies of %zu functions. Open one with --func NAME.",
                 scene->subjects.count);
    Map nodes = {0};
    qsort(scene->subjects.items, scene->subjects.count, sizeof(Subject), compare_subjects);
    VEC_EACH (subject, scene->subjects) {
        if (nodes.count < MAX_BOXES)
            map_put(scene->arena, &nodes, subject->function, draw_function(scene, subject));
    }
    if (nodes.count < scene->subjects.count)
        picture_note(picture, "Left out: %zu functions. Those with findings come first.",
                     scene->subjects.count - nodes.count);
    draw_launches(scene, &nodes);
    picture->used[STYLE_GRID] = false;
    picture_set(picture->graph, "ranksep", "0.2");
    picture_set(picture->graph, "pack", "20");
    picture_set(picture->graph, "packmode", "array_ti5");
}
