// The nest view. A function is one node whose label is nested tables, since nothing else makes
// Graphviz keep program order.
#include "viz/nest.h"

#include "ir/walk.h"
#include "viz/model/fold.h"
#include "viz/model/phrase.h"

typedef struct {
    Scene *scene;
    const Subject *subject;
    bool is_diff;
    Table table;
    NestPicture nest;
} Drawer;

static void draw_line(Drawer *drawer, const Line *line, bool doubted);

static IrWalk find_focus(IrRef node, void *scene) {
    return scene_focuses_on(scene, node) ? IR_WALK_STOP : IR_WALK_INTO;
}

static void choose_wanted(Scene *scene, const Marks *marks, Lines lines) {
    VEC_EACH (entry, lines) {
        Line *line = *entry;
        const Mark *mark = marks_on(marks, line->node);
        line->wanted = line->change != STYLE_PLAIN || line->parted || (mark && mark->featured);
        if (scene->request->focus)
            line->wanted_whole = !ir_walk(scene->arena, line->head, find_focus, scene);
    }
}

static IrRef callee_of(const Drawer *drawer, const Line *line) {
    IrList calls = ir_collect(drawer->scene->arena, line->head, IR_CALL);
    IR_EACH (call, calls) {
        IrRef callee = ir_callee(drawer->scene->module, call, &(IrList){0});
        if (callee)
            return callee;
    }
    return NULL;
}

static Row row_of(Drawer *drawer, const Line *line, bool doubted) {
    Arena *arena = drawer->scene->arena;
    Row row = {line->style, line->text, .bold = line->is_box, .bare = line->is_box,
               .statement = line->statement};
    row.tooltip =
        line->node->kind == IR_STRING ? NULL : phrase_tooltip(arena, line->node, line->statement);
    if (drawer->is_diff) {
        row.style = line->change;
        row.bare &= line->change == STYLE_PLAIN;
        if (line->change == STYLE_PLAIN)
            row.text = arena_format(arena, "  %s", row.text);
    } else if (row.style == STYLE_PLAIN && !doubted &&
               marks_style(drawer->subject->marks, line->node, line->head) == STYLE_PROVED) {
        row.style = STYLE_PROVED;
    } else if (row.style == STYLE_PLAIN) {
        row.text = arena_format(arena, "  %s", row.text);
    }
    IrRef callee = callee_of(drawer, line);
    if (callee) {
        row.port = picture_name(drawer->scene->picture);
        VEC_PUSH(arena, drawer->nest.calls, (NestCall){callee, row.port});
    }
    return row;
}

// The statement and what was found about it, in one frame.
static void draw_marked(Drawer *drawer, Row row, const char *text, Mark *marks) {
    Picture *picture = drawer->scene->picture;
    Table *table = &drawer->table;
    table_open(table, marks->style, false);
    const char *sign = drawer->is_diff ? style_look(row.style)->sign : "";
    const char *port = row.port ? row.port : picture_name(picture);
    table_row(table, (Row){marks->style, arena_format(picture->arena, "%s%s", sign, text),
                           row.tooltip, port, .bold = true, .statement = row.statement});
    size_t count = 0;
    for (Mark *mark = marks; mark && count++ < MAX_STATEMENT_MARKS; mark = mark->next) {
        const Finding *finding = mark->finding;
        bool races_itself =
            mark_is_second(mark) && finding->other.statement == finding->site.statement;
        const char *own_port = races_itself ? picture_name(picture) : NULL;
        if (!mark->drawn)
            mark->port = own_port ? own_port : port;
        mark_draw(table, mark, own_port, 0);
    }
    table_close(table);
}

static void draw_own_rows(Drawer *drawer, const Line *line, bool doubted) {
    Row row = row_of(drawer, line, doubted);
    Mark *marks = marks_on(drawer->subject->marks, line->node);
    if (marks)
        draw_marked(drawer, row, line->text, marks);
    else
        table_row(&drawer->table, row);
    if (line->was)
        table_row(&drawer->table, (Row){STYLE_MUTED, line->was});
    if (line->parted)
        table_row(&drawer->table, (Row){line->parting, line->parted, .bold = true});
    if (!line->parent)
        subject_draw_summary(&drawer->table, drawer->subject);
}

static void draw_box(Drawer *drawer, const Line *line, bool doubted) {
    bool neutral = drawer->is_diff && line->style != STYLE_FUNCTION;
    table_open(&drawer->table, neutral ? STYLE_BRANCH : line->style, false);
    draw_own_rows(drawer, line, doubted);
    doubted |= marks_taint_body(drawer->subject->marks, line->node);
    VEC_EACH (child, line->children)
        draw_line(drawer, *child, doubted);
    table_close(&drawer->table);
}

static void draw_line(Drawer *drawer, const Line *line, bool doubted) {
    if (line->style == STYLE_FOLDED)
        table_row(&drawer->table, (Row){STYLE_FOLDED, line->text});
    else if (line->is_box)
        draw_box(drawer, line, doubted);
    else
        draw_own_rows(drawer, line, doubted);
}

static void note_folding(Scene *scene, const char *function, LineTree tree, size_t hidden) {
    if (hidden) {
        picture_note(scene->picture, "Folded: %zu of the %zu lines of %s.", hidden,
                     tree.lines.count, function);
        picture_note(scene->picture, "Open them with --depth N, or with --focus and the name of a "
                                     "block, loop or buffer.");
    }
    if (tree.cut)
        picture_note(scene->picture, "The end of %s is left out: it is too long.", function);
}

NestPicture nest_draw_lines(Scene *scene, const Subject *subject, LineTree tree, bool is_diff) {
    Picture *picture = scene->picture;
    Drawer drawer = {scene, subject, is_diff, table_new(picture)};
    choose_wanted(scene, subject->marks, tree.lines);
    Line *root = tree.lines.items[0];
    root->wanted = true;
    FoldOptions options = {scene->request->depth, scene->request->focus != NULL};
    Folded folded = fold_lines(scene->arena, root, options);
    draw_line(&drawer, folded.root, false);
    drawer.nest.node = picture_node(picture, picture->graph, &drawer.table);
    VEC_EACH (mark, subject->marks->all)
        (*mark)->node = (*mark)->drawn ? drawer.nest.node : NULL;
    note_folding(scene, ir_name(root->node), tree, folded.hidden);
    marks_draw_races(picture, subject->marks);
    marks_note_undrawn(picture, subject->marks);
    return drawer.nest;
}

static void draw_calls(Scene *scene, const NestPicture *nests, const NestPicture *caller) {
    Map joined = {0};
    VEC_EACH (call, caller->calls) {
        size_t position = scene_position(scene, call->callee);
        if (position == scene->subjects.count) {
            picture_note(scene->picture, "Open what it calls with --func %s.",
                         ir_name(call->callee));
        } else if (map_add(scene->arena, &joined, call->callee)) {
            const char *verb = ir_is_device_kernel(call->callee) ? "launches" : "calls";
            Agedge_t *edge = picture_edge(scene->picture, caller->node, nests[position].node, verb);
            picture_set(edge, "tailport", call->port);
        }
    }
}

void draw_nest(Scene *scene) {
    NestPicture *nests = ARENA_ARRAY(scene->arena, NestPicture, scene->subjects.count);
    for (size_t i = 0; i < scene->subjects.count; i++) {
        const Subject *subject = &scene->subjects.items[i];
        nests[i] = nest_draw_lines(scene, subject,
                                   line_tree_new(scene->arena, subject->function, false), false);
    }
    for (size_t i = 0; i < scene->subjects.count; i++)
        draw_calls(scene, nests, &nests[i]);
}
