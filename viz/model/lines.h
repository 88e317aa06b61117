// A function as the lines of a program: a tree of boxes and rows, without sequences.
#pragma once

#include "ir/node.h"
#include "viz/draw/style.h"

typedef VEC(struct Line *) Lines;

typedef struct Line {
    IrRef node;      // a statement or function as written, or a part of one such as an axis
    IrRef head;      // the node, with its calls expanded, without what has lines of its own
    IrRef defines;   // optional: the variable or buffer that it introduces
    IrRef statement; // the node, or the statement that it is part of
    Style style;
    const char *text;
    bool is_box;
    struct Line *parent;
    Lines children;

    Style change;       // in a diff: added, removed or changed; else plain
    const char *was;    // of a changed line: what it said before
    IrRef earlier;      // of a line in both versions: its node in the first
    Style parting;      // where `compare` stops: parted or unmatched; else plain
    const char *parted; // that in words

    size_t size;       // lines in and below it
    bool wanted;       // it or a line below it must not be folded
    bool wanted_whole; // nor anything below it
} Line;

typedef struct {
    Lines lines; // in program order; the first is the function
    bool cut;    // shared statements make it longer than anybody could read
} LineTree;

// `exact` adds what changes nothing at run time: attributes, annotations, declared regions.
LineTree line_tree_new(Arena *arena, IrRef function, bool exact);

void line_append(Arena *arena, Line *parent, Line *child);
