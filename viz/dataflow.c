// The dataflow view: storage, grouped by memory scope, and the stages between.
#include "viz/model/flow.h"
#include "viz/model/phrase.h"
#include "viz/scene.h"

#include <string.h>

enum { READABLE_STAGES = 40, MAX_EDGES = 300, LISTED_LINES = 2, LISTED_VIEWS = 3, WIDTH = 48 };

typedef struct {
    const char *name;
    Agraph_t *cluster;
} DataflowRegion;

typedef struct {
    Scene *scene;
    Arena *arena;
    const Subject *subject;
    const Flow *flow;
    Agraph_t *frame; // of the function
    VEC(DataflowRegion) regions;
    Map nodes;       // of storages and stages
    Agnode_t *entry; // where the arrow of a launch points
    size_t edges;
} Chart;

// Inputs and outputs are kept apart from other global memory, so that data flows down the page.
static const char *region_name(Arena *arena, const FlowStorage *storage) {
    const char *scope = phrase_scope(storage->pointer);
    if (!storage->is_param)
        return scope;
    return arena_format(arena, "%s: %s", scope, storage->modes & ~USE_READ ? "outputs" : "inputs");
}

static Agraph_t *region_of(Chart *chart, const FlowStorage *storage) {
    const char *name = region_name(chart->arena, storage);
    VEC_EACH (region, chart->regions) {
        if (strcmp(region->name, name) == 0)
            return region->cluster;
    }
    Agraph_t *cluster = picture_cluster(chart->scene->picture, chart->frame,
                                        style_of_storage(storage->pointer), name);
    // The title goes on the side where no arrow comes in.
    picture_set(cluster, "labelloc", storage->is_param && storage->modes & ~USE_READ ? "b" : "t");
    VEC_PUSH(chart->arena, chart->regions, (DataflowRegion){name, cluster});
    return cluster;
}

static void draw_views(Table *table, const FlowStorage *storage) {
    Arena *arena = table->picture->arena;
    for (size_t i = 0; i < storage->views.count && i < LISTED_VIEWS; i++) {
        IrRef view = storage->views.items[i];
        const char *shape = phrase_shape(arena, view);
        const char *text = i ? arena_format(arena, "also as %s: %s", ir_name(view), shape)
                             : arena_format(arena, "%s, %s", shape, phrase_bytes(arena, view));
        table_row(table, (Row){.text = text, .width = WIDTH, .bare = true});
    }
    if (storage->views.count > LISTED_VIEWS)
        table_row(table,
                  (Row){STYLE_FOLDED,
                        phrase_count(arena, storage->views.count - LISTED_VIEWS, "more view")});
}

static Agnode_t *draw_storage(Chart *chart, const FlowStorage *storage) {
    Agnode_t *node = map_get(&chart->nodes, storage);
    if (node)
        return node;
    IrRef named = storage->views.count ? storage->views.items[0] : storage->pointer;
    Style style = style_of_storage(storage->pointer);
    Table table = table_new(chart->scene->picture);
    table_open(&table, style, false);
    table_row(&table, (Row){style, ir_name(named), phrase_tooltip(chart->arena, named, NULL),
                            .width = WIDTH, .bold = true});
    draw_views(&table, storage);
    table_close(&table);
    node = picture_node(chart->scene->picture, region_of(chart, storage), &table);
    map_put(chart->arena, &chart->nodes, storage, node);
    return node;
}

static bool is_doubted(const Marks *marks, const Line *line) {
    while (line && !marks_taint_body(marks, line->node))
        line = line->parent;
    return line;
}

static bool is_in_init(const Line *line) {
    while (line->parent && line->parent->node->kind != IR_BLOCK)
        line = line->parent;
    return line->node->kind == IR_STRING && strcmp(line->text, "init") == 0;
}

static void draw_statement(Chart *chart, Table *table, const Line *line) {
    const Marks *marks = chart->subject->marks;
    Mark *mark = marks_on(marks, line->node);
    Row row = {marks_style(marks, line->node, line->head),
               arena_format(chart->arena, "%s%s", is_in_init(line) ? "init: " : "", line->text),
               phrase_tooltip(chart->arena, line->node, line->statement), .width = WIDTH,
               .statement = line->statement};
    if (!mark) {
        row.style = is_doubted(marks, line) ? STYLE_PLAIN : row.style;
        table_row(table, row);
        return;
    }
    table_open(table, mark->style, false);
    table_row(table, row);
    for (size_t count = 0; mark && count < MAX_STATEMENT_MARKS; mark = mark->next, count++)
        mark_draw(table, mark, NULL, WIDTH);
    table_close(table);
}

static const char *stage_title(Arena *arena, const Stage *stage) {
    if (stage->callee)
        return arena_format(arena, "%s %s", ir_is_device_kernel(stage->callee) ? "launch" : "call",
                            ir_name(stage->callee));
    return stage->block ? arena_format(arena, "block %s", stage->block->block.name) : NULL;
}

// A stage that stays within one region is drawn inside it.
static Agraph_t *home_of(Chart *chart, const Stage *stage) {
    Agraph_t *home = NULL;
    VEC_EACH (use, stage->uses) {
        Agraph_t *region = region_of(chart, use->storage);
        if (home && home != region)
            return chart->frame;
        home = region;
    }
    return home && !stage->uses.items[0].storage->is_param ? home : chart->frame;
}

static Agnode_t *draw_stage_box(Chart *chart, const Stage *stage) {
    Table table = table_new(chart->scene->picture);
    table_open(&table, STYLE_STAGE, true);
    const char *title = stage_title(chart->arena, stage);
    if (title)
        table_row(&table, (Row){.text = title, .width = WIDTH, .bold = true, .bare = true});
    size_t hidden = 0;
    for (size_t i = 0; i < stage->lines.count; i++) {
        const Line *line = stage->lines.items[i];
        const Mark *mark = marks_on(chart->subject->marks, line->node);
        if (!i || stage->lines.count <= LISTED_LINES || (mark && mark->featured && !mark->drawn))
            draw_statement(chart, &table, line);
        else
            hidden++;
    }
    if (hidden)
        table_row(&table, (Row){STYLE_FOLDED,
                                arena_format(chart->arena, "%zu more, in --view nest", hidden)});
    table_close(&table);
    return picture_node(chart->scene->picture, home_of(chart, stage), &table);
}

static void draw_use(Chart *chart, Agnode_t *stage, FlowUse use) {
    Picture *picture = chart->scene->picture;
    Agnode_t *storage = draw_storage(chart, use.storage);
    Agedge_t *edge = use.modes == USE_READ ? picture_edge(picture, storage, stage, NULL)
                                           : picture_edge(picture, stage, storage, NULL);
    if (use.modes != USE_READ && use.modes != USE_WRITE)
        picture_set(edge, "dir", "both");
    if (use.modes & USE_POINTER) {
        picture_set(edge, "style", "dashed");
        picture_note(picture,
                     "A dashed arrow is an address given to a call, which may read or write.");
    }
    chart->edges++;
}

static void draw_stage(Chart *chart, const Stage *stage) {
    Agnode_t *node = draw_stage_box(chart, stage);
    map_put(chart->arena, &chart->nodes, stage, node);
    VEC_EACH (line, stage->lines) {
        for (Mark *mark = marks_on(chart->subject->marks, (*line)->node); mark; mark = mark->next)
            mark->node = mark->drawn ? node : NULL;
    }
    VEC_EACH (use, stage->uses)
        draw_use(chart, node, *use);
    if (!chart->entry)
        chart->entry = stage->uses.count ? draw_storage(chart, stage->uses.items[0].storage) : node;
}

static bool is_wanted(Chart *chart, const Stage *stage) {
    bool wanted = false;
    VEC_EACH (use, stage->uses) {
        IR_EACH (view, use->storage->views)
            wanted |= scene_focuses_on(chart->scene, view);
    }
    VEC_EACH (entry, stage->lines) {
        const Mark *mark = marks_on(chart->subject->marks, (*entry)->node);
        wanted |= mark && mark->featured;
        for (const Line *line = *entry; line && chart->scene->request->focus; line = line->parent)
            wanted |= scene_focuses_on(chart->scene, line->node);
    }
    return wanted;
}

static void draw_stages(Chart *chart) {
    const VizRequest *request = chart->scene->request;
    size_t room = request->focus ? 0 : request->depth ? request->depth : READABLE_STAGES;
    size_t count = chart->flow->stages.count, drawn = 0;
    for (int wanted = 1; wanted >= 0; wanted--) {
        for (size_t i = 0; i < count && (wanted || drawn < room); i++) {
            const Stage *stage = chart->flow->stages.items[i];
            size_t edges = (chart->edges + stage->uses.count) * chart->scene->subjects.count;
            if (is_wanted(chart, stage) == wanted && edges <= MAX_EDGES) {
                draw_stage(chart, stage);
                drawn++;
            }
        }
    }
    if (drawn < count || chart->flow->cut)
        picture_note(chart->scene->picture,
                     "Folded: %zu of the %s%zu stages of %s. Open N with --depth N, or those of a "
                     "block, loop or buffer with --focus NAME.",
                     count - drawn, chart->flow->cut ? "first " : "", count,
                     ir_name(chart->subject->function));
}

static void draw_function(Chart *chart) {
    Picture *picture = chart->scene->picture;
    IrRef function = chart->subject->function;
    const Marks *marks = chart->subject->marks;
    const char *title = arena_format(chart->arena, "%s %s%s%s", phrase_role(function),
                                     ir_name(function), marks->verdicts ? ": " : "",
                                     marks->verdicts ? marks_summary(marks, &(Style){0}) : "");
    chart->frame = picture_cluster(picture, picture->graph, STYLE_FUNCTION, title);
    draw_stages(chart);
    size_t unused = 0;
    VEC_EACH (storage, chart->flow->storages) {
        if (!(*storage)->modes && (*storage)->views.count && ++unused <= READABLE_STAGES)
            draw_storage(chart, *storage);
    }
    if (!agnnodes(chart->frame)) {
        Table table = table_new(picture);
        table_open(&table, STYLE_MUTED, false);
        table_row(&table, (Row){STYLE_MUTED, "no stage to show"});
        table_close(&table);
        picture_node(picture, chart->frame, &table);
    }
    if (!chart->entry)
        chart->entry = agfstnode(chart->frame);
    marks_draw_races(picture, marks);
    marks_note_undrawn(picture, marks);
}

static void draw_launches(Scene *scene, const Chart *charts, const Chart *caller) {
    VEC_EACH (stage, caller->flow->stages) {
        Agnode_t *node = map_get(&caller->nodes, *stage);
        IrRef callee = (*stage)->callee;
        size_t position = scene_position(scene, callee);
        if (callee && position == scene->subjects.count)
            picture_note(scene->picture, "Open what it calls with --func %s.", ir_name(callee));
        if (!node || position == scene->subjects.count || &charts[position] == caller)
            continue;
        Agedge_t *edge = picture_edge(scene->picture, node, charts[position].entry, NULL);
        picture_note(scene->picture, "An arrow with a hollow head is a launch or a call.");
        picture_set(edge, "lhead", agnameof(charts[position].frame));
        picture_set(edge, "arrowhead", "empty");
        picture_set(edge, "penwidth", "1.5");
    }
}

void draw_dataflow(Scene *scene) {
    picture_note(scene->picture, "An arrow into a stage is a read, and one out of it a write.");
    picture_set(scene->picture->graph, "compound", "true");
    picture_set(scene->picture->graph, "newrank", "true");
    Chart *charts = ARENA_ARRAY(scene->arena, Chart, scene->subjects.count);
    Map flows = {0};
    for (size_t i = 0; i < scene->subjects.count; i++) {
        const Subject *subject = &scene->subjects.items[i];
        charts[i] = (Chart){scene, scene->arena, subject,
                            flow_of(scene->arena, &flows, scene->module, subject->function)};
        draw_function(&charts[i]);
    }
    for (size_t i = 0; i < scene->subjects.count; i++)
        draw_launches(scene, charts, &charts[i]);
}
