// Draws a script and reads the picture back, as a graph and as parsed SVG.
#pragma once

#include "tests/support/support.h"
#include "viz/draw/render.h"
#include "viz/viz.h"

#define KERNEL "from tvm.script import tirx as T\n@T.prim_func(s_tir=True)\n"

typedef struct {
    const char *text; // with plain spaces
    const char *tooltip;
    double x, y; // of the start of its baseline; y grows downwards
} SvgText;

typedef struct {
    Arena *arena;
    Agraph_t *graph;
    VEC(SvgText) texts;
    const char *words; // all texts joined by spaces, so that wrapping makes no difference
} Drawing;

VizInput script(const char *source);

Drawing read_back(Picture *picture);
Drawing draw(VizRequest request);

// The first text that contains `part`; the test fails without one.
const SvgText *text_with(const Drawing *drawing, const char *part);
size_t count_texts(const Drawing *drawing, const char *part);
bool says(const Drawing *drawing, const char *words);

// The first node whose label contains `part`; the test fails without one.
Agnode_t *node_with(const Drawing *drawing, const char *part);
Agedge_t *edge_between(const Drawing *drawing, const char *from, const char *to);
Agedge_t *race_edge(const Drawing *drawing);

// The label of the innermost cluster around a node.
const char *cluster_label(const Drawing *drawing, Agnode_t *node);
