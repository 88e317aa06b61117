#include "viz/draw/picture.h"

#include "viz/draw/escape.h"

#include <string.h>

// One fixed-pitch font, so that a viewer that lacks it still finds text of the same width.
#define FONT "DejaVu Sans Mono,monospace"

enum { USUAL_WIDTH = 88, LEGEND_COLUMNS = 4, LEGEND_WIDTH = 116, CROWDED_EDGES = 200 };

// cgraph identifies a named object by the address of its name and orders clusters by that.
// Declining names makes it number them instead, which is the same on every run.
static long number_objects(void *state, int kind, char *name, IDTYPE *id, int create) {
    return name ? 0 : AgIdDisc.map(state, kind, NULL, id, create);
}

static void close_graph(void *graph) {
    agclose(graph);
}

static Agraph_t *open_graph(Arena *arena) {
    Agiddisc_t *ids = arena_copy(arena, &AgIdDisc, sizeof AgIdDisc);
    ids->map = number_objects;
    Agdisc_t *discipline = arena_copy(arena, &AgDefaultDisc, sizeof AgDefaultDisc);
    discipline->id = ids;
    Agraph_t *graph = agopen("tirviz", Agdirected, discipline);
    if (!graph)
        arena_exhausted(arena);
    arena_defer(arena, close_graph, graph);
    return graph;
}

Picture *picture_new(Arena *arena) {
    static const struct {
        int kind;
        char *key, *value;
    } defaults[] = {
        {AGRAPH, "fontname", FONT},  {AGRAPH, "fontsize", "10"},   {AGRAPH, "labelloc", "t"},
        {AGRAPH, "labeljust", "l"},  {AGRAPH, "pad", "0.15"},      {AGRAPH, "nodesep", "0.25"},
        {AGRAPH, "ranksep", "0.35"}, {AGRAPH, "bgcolor", "white"}, {AGNODE, "fontname", FONT},
        {AGNODE, "fontsize", "10"},  {AGNODE, "shape", "plain"},   {AGEDGE, "fontname", FONT},
        {AGEDGE, "fontsize", "10"},  {AGEDGE, "color", "#555555"}, {AGEDGE, "arrowsize", "0.7"},
    };
    Picture *picture = ARENA_NEW(arena, Picture);
    *picture = (Picture){.arena = arena, .graph = open_graph(arena)};
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        agattr(picture->graph, defaults[i].kind, defaults[i].key, defaults[i].value);
    return picture;
}

void picture_note(Picture *picture, const char *format, ...) {
    Text note = {.arena = picture->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&note, format, arguments);
    va_end(arguments);
    VEC_EACH (known, picture->notes) {
        if (strcmp(*known, text_string(&note)) == 0)
            return;
    }
    VEC_PUSH(picture->arena, picture->notes, text_string(&note));
}

const char *picture_name(Picture *picture) {
    return arena_format(picture->arena, "n%u", ++picture->names);
}

void picture_set(void *object, const char *key, const char *value) {
    agsafeset(object, (char *)key, (char *)value, "");
}

// The copy goes with the graph. agstrfree takes another argument in Graphviz 14.
static void set_label(Picture *picture, void *object, const Text *html) {
    picture_set(object, "label", agstrdup_html(picture->graph, (char *)text_string(html)));
}

Table table_new(Picture *picture) {
    return (Table){.picture = picture, .html = {.arena = picture->arena}};
}

static void open_frame(Table *table, const char *attributes) {
    if (table->depth++)
        text_add(&table->html, "<TR><TD CELLPADDING=\"0\">");
    text_format(&table->html, "<TABLE CELLBORDER=\"0\" CELLPADDING=\"1\" %s>\n", attributes);
}

void table_open(Table *table, Style style, bool rounded) {
    const Look *look = style_look(style);
    table->picture->used[style] = true;
    open_frame(table, arena_format(table->picture->arena,
                                   "BORDER=\"1\" CELLSPACING=\"3\" COLOR=\"%s\" BGCOLOR=\"%s\"%s",
                                   look->line, look->fill, rounded ? " STYLE=\"ROUNDED\"" : ""));
}

void table_close(Table *table) {
    text_add(&table->html, --table->depth ? "</TABLE></TD></TR>\n" : "</TABLE>");
}

// Graphviz drops the tooltip of a cell without a link; an empty one leads nowhere.
void table_tooltip(Table *table, const char *tooltip) {
    text_add(&table->html, " HREF=\"\" TOOLTIP=\"");
    escape_tooltip(&table->html, tooltip);
    text_add(&table->html, "\"");
}

void table_row(Table *table, Row row) {
    const Look *look = style_look(row.style);
    Text *html = &table->html;
    table->picture->used[row.style] |= !row.bare;
    text_add(html, "<TR><TD ALIGN=\"LEFT\"");
    if (!row.bare)
        text_format(html, " BGCOLOR=\"%s\"", look->fill);
    if (row.port)
        text_format(html, " PORT=\"%s\"", row.port);
    const Picture *picture = table->picture;
    uint32_t line =
        picture->line_of && row.statement ? picture->line_of(row.statement, picture->context) : 0;
    if (line)
        text_format(html, " HREF=\"#%u\" TOOLTIP=\" \"", line);
    else if (row.tooltip)
        table_tooltip(table, row.tooltip);
    text_format(html, "><FONT COLOR=\"%s\">%s", look->ink, row.bold ? "<B>" : "");
    const char *text = arena_format(html->arena, "%s%s", row.bare ? "" : look->sign, row.text);
    escape_wrapped(html, *text ? text : " ", row.width ? row.width : USUAL_WIDTH, 4);
    text_format(html, "%s</FONT></TD></TR>\n", row.bold ? "</B>" : "");
}

Agnode_t *picture_node(Picture *picture, Agraph_t *parent, const Table *label) {
    Agnode_t *node = agnode(parent, (char *)picture_name(picture), true);
    set_label(picture, node, &label->html);
    return node;
}

static void set_plain_label(Picture *picture, void *object, const char *text, bool bold) {
    Table table = table_new(picture);
    open_frame(&table, "BORDER=\"0\" CELLSPACING=\"1\"");
    table_row(&table, (Row){.text = text, .bold = bold, .bare = true, .width = 60});
    table_close(&table);
    set_label(picture, object, &table.html);
}

Agraph_t *picture_cluster(Picture *picture, Agraph_t *parent, Style style, const char *title) {
    char *name = arena_format(picture->arena, "cluster_%s", picture_name(picture));
    Agraph_t *cluster = agsubg(parent, name, true);
    picture_set(cluster, "color", style_look(style)->line);
    picture_set(cluster, "style", style == STYLE_FUNCTION ? "solid" : "dashed");
    set_plain_label(picture, cluster, title, true);
    return cluster;
}

Agedge_t *picture_edge(Picture *picture, Agnode_t *from, Agnode_t *to, const char *label) {
    Agedge_t *edge = agedge(picture->graph, from, to, NULL, true);
    if (label)
        set_plain_label(picture, edge, label, false);
    return edge;
}

// Rows are filled up with empty cells, or Graphviz would stretch the entries.
static void add_legend(Table *table) {
    Text cells = {.arena = table->picture->arena};
    size_t count = 0;
    for (Style style = 0; style < STYLE_COUNT; style++) {
        const Look *look = style_look(style);
        if (!table->picture->used[style] || !look->meaning)
            continue;
        text_format(&cells,
                    "%s<TD WIDTH=\"%d\" BGCOLOR=\"%s\" COLOR=\"%s\"><FONT COLOR=\"%s\">%s%s</FONT>"
                    "</TD>\n",
                    count && count % LEGEND_COLUMNS == 0 ? "</TR><TR><TD BORDER=\"0\"></TD>" : "",
                    LEGEND_WIDTH, look->fill, look->line, look->ink, look->sign, look->meaning);
        count++;
    }
    for (; count % LEGEND_COLUMNS; count++)
        text_format(&cells, "<TD BORDER=\"0\" WIDTH=\"%d\"></TD>", LEGEND_WIDTH);
    if (count)
        text_format(&table->html,
                    "<TR><TD><TABLE BORDER=\"0\" CELLBORDER=\"1\" CELLSPACING=\"3\" "
                    "CELLPADDING=\"2\"><TR><TD BORDER=\"0\" ALIGN=\"LEFT\">Legend</TD>%s</TR>"
                    "</TABLE></TD></TR>",
                    text_string(&cells));
}

// dot's time grows steeply with the edges, so a crowded graph gets a rougher layout.
static void limit_layout(Agraph_t *graph) {
    if (agnedges(graph) <= CROWDED_EDGES)
        return;
    picture_set(graph, "nslimit", "1");
    picture_set(graph, "mclimit", "0.2");
}

void picture_finish(Picture *picture, const char *title) {
    Table table = table_new(picture);
    open_frame(&table, "BORDER=\"0\" CELLSPACING=\"1\"");
    text_add(&table.html, "<TR><TD ALIGN=\"LEFT\"><FONT POINT-SIZE=\"15\"><B>");
    escape_wrapped(&table.html, title, USUAL_WIDTH * 2 / 3, 0);
    text_add(&table.html, "</B></FONT></TD></TR>\n");
    VEC_EACH (note, picture->notes)
        table_row(&table, (Row){.style = STYLE_MUTED, .text = *note, .bare = true});
    add_legend(&table);
    table_close(&table);
    set_label(picture, picture->graph, &table.html);
    limit_layout(picture->graph);
}
