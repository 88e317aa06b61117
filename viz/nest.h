// Draws a tree of lines as nested boxes, for the nest view and for diffs.
#pragma once

#include "viz/model/lines.h"
#include "viz/scene.h"

typedef struct {
    IrRef callee;
    const char *port;
} NestCall;

typedef struct {
    Agnode_t *node;
    VEC(NestCall) calls;
} NestPicture;

// With `is_diff`, colour is kept for the changes.
NestPicture nest_draw_lines(Scene *scene, const Subject *subject, LineTree tree, bool is_diff);
