// Chooses the functions to draw, checks them and hands them to a view.
#include "ir/prepare.h"
#include "viz/model/names.h"
#include "viz/scene.h"

#include <string.h>

static const struct {
    const char *question;
    void (*draw)(Scene *);
} views[VIEW_COUNT] = {
    [VIEW_NEST] = {"what runs where", draw_nest},
    [VIEW_DATAFLOW] = {"where the data goes", draw_dataflow},
    [VIEW_AST] = {"the nodes and their types", draw_ast},
    [VIEW_ACCESS] = {"who touches which cell", draw_access},
    [VIEW_TIMELINE] = {"who waits for what", draw_timeline},
};

static const char *focus_name(IrRef node) {
    switch (node->kind) {
    case IR_BLOCK: return node->block.name;
    case IR_FOR: return ir_name(node->loop.var);
    case IR_BIND: return ir_name(node->let.var);
    case IR_LOAD:
    case IR_STORE: return ir_name(node->access.buffer);
    case IR_ALLOC: return ir_name(node->alloc.buffer);
    case IR_BUFFER: return ir_name(node);
    default: return NULL;
    }
}

bool scene_focuses_on(Scene *scene, IrRef node) {
    const char *focus = scene->request->focus, *name = focus_name(node);
    bool named = focus && name && strcmp(focus, name) == 0;
    scene->found_focus |= named;
    return named;
}

size_t scene_position(const Scene *scene, IrRef function) {
    size_t position = 0;
    while (position < scene->subjects.count && scene->subjects.items[position].function != function)
        position++;
    return position;
}

void subject_draw_summary(Table *table, const Subject *subject) {
    if (!subject->marks->verdicts)
        return;
    Row row = {0};
    row.text = marks_summary(subject->marks, &row.style);
    Text assumed = {.arena = table->picture->arena};
    VEC_EACH (assumption, subject->marks->verdicts->assumes)
        text_format(&assumed, "%sassumes %s", assumed.length ? "\n" : "", *assumption);
    row.tooltip = assumed.length ? text_string(&assumed) : NULL;
    table_row(table, row);
}

static void gather_subjects(Scene *scene) {
    const VizRequest *request = scene->request;
    const char *name = request->check.function;
    IrRef only = name ? ir_find_function(scene->module, name) : NULL;
    IrList functions = scene->module->module.functions;
    CheckResult checked = {0};
    if (name && !only)
        checked.error = arena_format(scene->arena, "there is no function named '%s'", name);
    else if (!functions.count)
        checked.error = "there is no function to draw";
    else if (!request->unchecked)
        checked = check_module(scene->arena, scene->module, &request->check);
    scene->error = checked.error;
    Map verdicts_of = {0}, flows = {0};
    VEC_EACH (verdicts, checked.functions)
        map_put(scene->arena, &verdicts_of, verdicts->function, verdicts);
    for (size_t i = 0; i < functions.count && !scene->error; i++) {
        IrRef function = functions.items[i];
        if (only && function != only)
            continue;
        Marks *marks = marks_new(scene->arena, map_get(&verdicts_of, function));
        marks_contest_storage(marks, &flows, scene->module, function);
        VEC_PUSH(scene->arena, scene->subjects,
                 (Subject){function, request->input.module->module.functions.items[i], marks});
    }
}

Scene scene_open(Arena *arena, const VizRequest *asked) {
    VizRequest *request = arena_copy(arena, asked, sizeof *asked);
    request->input.module = number_namesakes(arena, asked->input.module);
    if (asked->before.module)
        request->before.module = number_namesakes(arena, asked->before.module);
    Scene scene = {arena, request, ir_prepare(arena, request->input.module)};
    gather_subjects(&scene);
    return scene;
}

VizInput viz_input(IrRef module, const char *path) {
    return (VizInput){module, strcmp(path, "-") ? path : "stdin"};
}

const char *viz_file_name(VizInput input) {
    const char *slash = strrchr(input.path, '/');
    return slash ? slash + 1 : input.path;
}

// Draws the view, and returns the title.
static const char *draw_view(Scene *scene) {
    const VizRequest *request = scene->request;
    const char *file = viz_file_name(request->input);
    if (request->before.module) {
        draw_diff(scene);
        return arena_format(scene->arena, "%s → %s", viz_file_name(request->before), file);
    }
    if (scene->subjects.count > MAX_SUBJECTS && request->view < VIEW_ACCESS) {
        draw_overview(scene);
        return arena_format(scene->arena, "%s: overview", file);
    }
    views[request->view].draw(scene);
    const char *question = views[request->view].question;
    return scene->picture->line_of ? question
                                   : arena_format(scene->arena, "%s: %s", file, question);
}

VizResult scene_draw(Scene *scene) {
    const VizRequest *request = scene->request;
    const char *title = draw_view(scene);
    if (scene->error)
        return (VizResult){scene->error};
    if (request->focus && !scene->found_focus)
        return (VizResult){arena_format(
            scene->arena, "there is no block, loop or buffer named '%s'", request->focus)};
    if (request->unchecked)
        picture_note(scene->picture, "Not checked.");
    picture_finish(scene->picture, title);
    return (VizResult){.picture = scene->picture};
}

VizResult viz_draw(Arena *arena, const VizRequest *asked) {
    Scene scene = scene_open(arena, asked);
    if (scene.error)
        return (VizResult){scene.error};
    scene.picture = picture_new(arena);
    return scene_draw(&scene);
}
