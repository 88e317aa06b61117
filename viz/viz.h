// From a module to a picture of it.
#pragma once

#include "analyzer/check/check.h"
#include "viz/draw/picture.h"

typedef enum {
    VIEW_NEST,
    VIEW_DATAFLOW,
    VIEW_AST,
    VIEW_ACCESS,
    VIEW_TIMELINE,
    VIEW_COUNT
} PictureView;

typedef struct {
    IrRef module; // as it was read
    const char *path;
} VizInput;

// The path "-" is called stdin.
VizInput viz_input(IrRef module, const char *path);

// Without its folder, which would make the same file give different bytes.
const char *viz_file_name(VizInput input);

typedef struct {
    VizInput input;
    VizInput before; // with a module: show how it became `input`, as a nest
    PictureView view;
    const char *focus;  // optional: a block, loop variable or buffer
    const char *buffer; // optional: the subject of the access view
    unsigned depth;     // 0 for as much as stays readable
    bool unchecked;
    CheckOptions check; // its function, settings and barriers also hold when unchecked
} VizRequest;

typedef struct {
    const char *error; // why there is no picture, or NULL
    Picture *picture;
} VizResult;

VizResult viz_draw(Arena *arena, const VizRequest *asked);
