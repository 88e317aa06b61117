// The ast view: the DAG of a function as it was read, breadth first until the picture is full.
#include "ir/schema.h"
#include "ir/walk.h"
#include "viz/model/phrase.h"
#include "viz/scene.h"

enum { READABLE_NODES = 60, MAX_NODES = 400, MAX_EDGES = 600, LISTED_CHILDREN = 12, WIDTH = 40 };

// In levels. dot's work grows steeply with the length of the arrows.
enum { DEEPEST_FINDING = 40, LONGEST_ARROW = 16 };

typedef struct {
    IrRef node;
    unsigned depth;
    size_t hidden; // children
    Agnode_t *drawn;
} Vertex;

typedef struct {
    Vertex *from, *to;
    const char *field;
} Link;

typedef struct {
    Scene *scene;
    Arena *arena;
    const Marks *marks;
    size_t room; // for vertices that lead to no finding
    Map vertex_of;
    VEC(Vertex *) vertices;
    VEC(Link) links;
    Map visited, leading; // nodes that were asked, and that lead to a finding
    Map culprits;
} Dag;

static bool leads_to_finding(Dag *dag, IrRef node);

typedef struct {
    Dag *dag;
    bool leads;
} AstQuestion;

static void ask_child(IrRef child, void *context) {
    AstQuestion *question = context;
    question->leads = question->leads || leads_to_finding(question->dag, child);
}

static bool leads_to_finding(Dag *dag, IrRef node) {
    if (!dag->culprits.count || !map_add(dag->arena, &dag->visited, node))
        return map_get(&dag->leading, node);
    AstQuestion question = {dag, map_get(&dag->culprits, node)};
    ir_each_child(node, ask_child, &question);
    return question.leads && map_add(dag->arena, &dag->leading, node);
}

static Vertex *add_vertex(Dag *dag, IrRef node, unsigned depth) {
    Vertex *vertex = arena_copy(dag->arena, &(Vertex){node, depth}, sizeof(Vertex));
    map_put(dag->arena, &dag->vertex_of, node, vertex);
    VEC_PUSH(dag->arena, dag->vertices, vertex);
    return vertex;
}

static void link_child(Dag *dag, Vertex *parent, IrRef child, const char *field, bool open) {
    Vertex *vertex = map_get(&dag->vertex_of, child);
    bool full = dag->links.count >= MAX_EDGES || (!vertex && dag->vertices.count >= MAX_NODES);
    bool is_far = vertex && parent->depth > vertex->depth + LONGEST_ARROW;
    bool leads = parent->depth < DEEPEST_FINDING && leads_to_finding(dag, child);
    if (full || is_far || !(open || leads)) {
        parent->hidden++;
        return;
    }
    if (!vertex)
        vertex = add_vertex(dag, child, parent->depth + 1);
    VEC_PUSH(dag->arena, dag->links, (Link){parent, vertex, field});
}

// Unless the user asks for a depth, buffers and attributes stay shut: their labels say enough.
static bool opens(const Dag *dag, const Vertex *vertex) {
    unsigned depth = dag->scene->request->depth;
    if (depth)
        return vertex->depth < depth;
    IrKind kind = vertex->node->kind;
    bool detail = kind == IR_BUFFER || kind == IR_PAIR || kind == IR_REGION || kind == IR_AXIS;
    return !vertex->depth || map_get(&dag->culprits, vertex->node) ||
           (!detail && dag->vertices.count < dag->room);
}

static void expand(Dag *dag, Vertex *vertex) {
    const IrSchema *schema = ir_schema(vertex->node->kind);
    bool open = opens(dag, vertex);
    size_t listed = dag->scene->request->depth ? MAX_NODES : LISTED_CHILDREN;
    for (const IrField *field = schema->fields; field && field < schema->fields + schema->count;
         field++) {
        IrList children = ir_field_children(vertex->node, field);
        for (size_t i = 0; i < children.count; i++) {
            const char *name = field->type == IR_FIELD_LIST
                                   ? arena_format(dag->arena, "%s[%zu]", field->name, i)
                                   : field->name;
            link_child(dag, vertex, children.items[i], name, open && i < listed);
        }
    }
}

static Style style_of(IrRef node) {
    if (node->kind <= IR_ANY)
        return STYLE_LEAF;
    return ir_is_expr(node) ? STYLE_EXPRESSION : ir_is_stmt(node) ? STYLE_STATEMENT : STYLE_PART;
}

static const char *heading(Arena *arena, IrRef node) {
    Text text = {.arena = arena};
    text_add(&text, ir_schema(node->kind)->name);
    if (node->kind == IR_BINARY)
        text_format(&text, " %s", ir_op_info(node->binary.op)->name);
    else if (node->kind == IR_CALL)
        text_format(&text, " %s", node->call.name);
    else if (node->kind == IR_VAR || node->kind == IR_BUFFER || node->kind == IR_FUNCTION)
        text_format(&text, " %s", ir_name(node));
    else if (node->kind == IR_INT_IMM || node->kind == IR_FLOAT_IMM || node->kind == IR_STRING)
        text_format(&text, " %s", phrase_code(arena, node));
    if (node->kind == IR_BUFFER)
        text_format(&text, " : %s, %s", phrase_shape(arena, node), phrase_scope(node));
    else if (node->type.code != IR_VOID)
        text_format(&text, " : %s", ir_type_name(node->type).text);
    return text_string(&text);
}

// The code says what the hidden children would, and what a node keeps in fields of its own.
static bool needs_code(const Vertex *vertex) {
    IrKind kind = vertex->node->kind;
    if (kind <= IR_ANY || kind == IR_SEQ || kind == IR_BUFFER || kind == IR_FUNCTION)
        return false;
    return vertex->hidden || !ir_is_expr(vertex->node) || kind == IR_LOAD ||
           kind == IR_UNKNOWN_EXPR;
}

static void draw_marks(Dag *dag, Table *table, IrRef node) {
    size_t count = 0;
    VEC_EACH (entry, dag->marks->all) {
        Mark *mark = *entry;
        if (mark->site.node != node || ++count > MAX_STATEMENT_MARKS)
            continue;
        table_open(table, mark->style, false);
        table_row(table, (Row){mark->style, style_look(mark->style)->meaning, .bold = true});
        mark_draw(table, mark, NULL, WIDTH);
        table_close(table);
    }
}

static void draw_vertex(Dag *dag, Vertex *vertex) {
    Picture *picture = dag->scene->picture;
    IrRef node = vertex->node;
    Table table = table_new(picture);
    table_open(&table, style_of(node), false);
    Row row = {.tooltip = phrase_tooltip(dag->arena, node, NULL), .width = WIDTH, .bare = true};
    Row title = row;
    title.text = heading(dag->arena, node);
    title.bold = true;
    table_row(&table, title);
    row.text = (node->kind == IR_FOR ? phrase_loop : phrase_code)(dag->arena, node);
    if (needs_code(vertex))
        table_row(&table, row);
    if (vertex->hidden)
        table_row(&table,
                  (Row){STYLE_FOLDED, arena_format(dag->arena, "%zu below", vertex->hidden)});
    draw_marks(dag, &table, node);
    table_close(&table);
    vertex->drawn = picture_node(picture, picture->graph, &table);
}

static IrWalk add_focus(IrRef node, void *context) {
    Dag *dag = context;
    if (node->kind == IR_LOAD || !scene_focuses_on(dag->scene, node))
        return IR_WALK_INTO;
    if (dag->vertices.count < LISTED_CHILDREN)
        add_vertex(dag, node, 0);
    else
        picture_note(dag->scene->picture, "Only the first %d nodes of that name are drawn.",
                     LISTED_CHILDREN);
    return IR_WALK_PRUNE;
}

static void draw_links(Dag *dag) {
    VEC_EACH (link, dag->links) {
        Agedge_t *edge =
            picture_edge(dag->scene->picture, link->from->drawn, link->to->drawn, NULL);
        picture_set(edge, "label", link->field);
        picture_set(edge, "fontcolor", style_look(STYLE_MUTED)->ink);
    }
}

static void draw_function(Scene *scene, const Subject *subject) {
    Dag dag = {scene, scene->arena, subject->marks, READABLE_NODES / scene->subjects.count};
    VEC_EACH (mark, subject->marks->all) {
        if ((*mark)->featured)
            map_add(dag.arena, &dag.culprits, (*mark)->site.node);
    }
    if (scene->request->focus)
        ir_walk(dag.arena, subject->as_read, add_focus, &dag);
    else
        add_vertex(&dag, subject->as_read, 0);
    bool folded = false;
    for (size_t i = 0; i < dag.vertices.count; i++) {
        Vertex *vertex = dag.vertices.items[i];
        expand(&dag, vertex);
        draw_vertex(&dag, vertex);
        folded |= vertex->hidden > 0;
    }
    draw_links(&dag);
    VEC_EACH (mark, subject->marks->all) {
        const Vertex *vertex = map_get(&dag.vertex_of, (*mark)->site.node);
        (*mark)->node = vertex ? vertex->drawn : NULL;
    }
    if (folded)
        picture_note(scene->picture,
                     "Open more with --depth N, or start at a block, loop or buffer "
                     "with --focus NAME.");
    marks_draw_races(scene->picture, subject->marks);
    marks_note_undrawn(scene->picture, subject->marks);
}

void draw_ast(Scene *scene) {
    picture_note(scene->picture, "An arrow is a field. A shared node is drawn once.");
    picture_set(scene->picture->graph, "rankdir", "LR");
    picture_set(scene->picture->graph, "ranksep", "0.2");
    picture_set(scene->picture->graph, "nodesep", "0.12");
    VEC_EACH (subject, scene->subjects)
        draw_function(scene, subject);
}
