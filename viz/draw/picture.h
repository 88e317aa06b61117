// A graph under construction. All text reaches Graphviz through the tables built here, escaped.
#pragma once

#include "ir/support/text.h"
#include "viz/draw/style.h"

#include <cgraph.h>

typedef struct {
    Arena *arena;
    Agraph_t *graph;
    unsigned names;         // of nodes, clusters and ports, given out so far
    bool used[STYLE_COUNT]; // what the legend has to explain
    Strings notes;          // lines under the title
    // Optional: the line that a statement's rows link to as #LINE, in place of a tooltip; or 0.
    uint32_t (*line_of)(IrRef statement, const void *context);
    const void *context;
} Picture;

// The graph goes with the arena.
Picture *picture_new(Arena *arena);

// Adds a line under the title, once.
__attribute__((format(printf, 2, 3))) void picture_note(Picture *picture, const char *format, ...);

// Sets the title, the notes and the legend.
void picture_finish(Picture *picture, const char *title);

// For a port.
const char *picture_name(Picture *picture);

// Sets an attribute of a graph, node or edge. The value must not come from the user.
void picture_set(void *object, const char *key, const char *value);

// Nested boxes of rows: `Table table = table_new(picture)`, then open, rows, close.
typedef struct {
    Picture *picture;
    Text html;
    unsigned depth;
} Table;

typedef struct {
    Style style;
    const char *text;    // after the style's sign
    const char *tooltip; // optional
    const char *port;    // optional
    size_t width;        // at which to wrap; 0 for the usual one
    bool bold;
    bool bare;       // on the colour of its box, and without a sign
    IrRef statement; // optional: what it shows
} Row;

Table table_new(Picture *picture);
void table_open(Table *table, Style style, bool rounded);
void table_row(Table *table, Row row);
void table_close(Table *table);

// The attributes that give a cell a tooltip.
void table_tooltip(Table *table, const char *tooltip);

// `parent` is the graph or a cluster.
Agnode_t *picture_node(Picture *picture, Agraph_t *parent, const Table *label);
Agraph_t *picture_cluster(Picture *picture, Agraph_t *parent, Style style, const char *title);

// `label` is optional.
Agedge_t *picture_edge(Picture *picture, Agnode_t *from, Agnode_t *to, const char *label);
