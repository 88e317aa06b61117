// Shortens a tree of lines to what a reader can take in, and keeps its wanted lines.
#pragma once

#include "viz/model/lines.h"

typedef struct {
    unsigned depth; // of the boxes to open; 0 for as many as stay readable
    bool narrowly;  // open only what is wanted
} FoldOptions;

typedef struct {
    Line *root;    // a copy, with a line in STYLE_FOLDED for each stretch left out
    size_t hidden; // lines
} Folded;

// Sets the sizes in the tree, and spreads `wanted` upwards.
Folded fold_lines(Arena *arena, Line *root, FoldOptions options);
