// What the views draw from, and the views.
#pragma once

#include "viz/model/marks.h"
#include "viz/viz.h"

// More functions than this get an overview.
enum { MAX_SUBJECTS = 4 };

typedef struct {
    IrRef function; // prepared
    IrRef as_read;
    Marks *marks;
} Subject;

typedef struct {
    Arena *arena;
    const VizRequest *request;
    IrRef module; // prepared
    VEC(Subject) subjects;
    Picture *picture;
    bool found_focus;
    const char *error;
} Scene;

// Chooses and checks the functions. It has no picture yet, and perhaps an error.
Scene scene_open(Arena *arena, const VizRequest *asked);

// Fills the scene's picture with the view that its request asks for.
VizResult scene_draw(Scene *scene);

void draw_nest(Scene *scene);
void draw_dataflow(Scene *scene);
void draw_ast(Scene *scene);
void draw_access(Scene *scene);
void draw_timeline(Scene *scene);
void draw_diff(Scene *scene);
void draw_overview(Scene *scene);

// Whether --focus names this block, loop, variable or buffer, or the buffer of this access.
bool scene_focuses_on(Scene *scene, IrRef node);

// The position of a prepared function among the subjects; their count if it is none.
size_t scene_position(const Scene *scene, IrRef function);

// A row with the counts of a subject's verdicts, if it was checked.
void subject_draw_summary(Table *table, const Subject *subject);
