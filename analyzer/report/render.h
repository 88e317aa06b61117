// Reports in each output format.
#pragma once

#include "analyzer/report/json.h"
#include "analyzer/report/report.h"

typedef struct {
    const FileReport *files;
    size_t count;
    bool colour;
    bool strict;       // unknowns fail the check, so every one is shown
    bool loops;        // loop advice was asked for
    const char *since; // optional: what --new-since named
} Rendering;

const char *render_text(Arena *arena, const Rendering *rendering);
const char *render_json(Arena *arena, const Rendering *rendering);
const char *render_sarif(Arena *arena, const Rendering *rendering);
const char *render_github(Arena *arena, const Rendering *rendering);

// One finding of the file at `path`, as in those formats. The text ends with an empty line, and
// the JSON is an element of an open array.
void render_finding_text(Text *out, const char *path, const Diagnostic *finding, bool colour);
void render_finding_json(Json *json, const char *path, const Diagnostic *finding);

// Only its first place: the arrow and the quoted line, with `label` after the marks.
void render_place_text(Text *out, const char *path, const Diagnostic *finding, const char *label,
                       bool colour);

// "n = 1, i = 127"
const char *render_witness(Arena *arena, NamedValues witness);
void render_witness_json(Json *json, const char *key, NamedValues witness);

// "k.py:7:16", or "k.json, line 5 of its listing". It is printable.
const char *render_place(Arena *arena, const Location *place, const char *path);

// "1 error in 1 function: 5 proved, 1 refuted, 0 unknown", with a line break.
void render_summary(Text *out, const Rendering *rendering);
