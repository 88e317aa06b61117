// From the paths on the command line to the files to check.
#pragma once

#include "analyzer/command/config.h"
#include "analyzer/command/workspace.h"

typedef struct {
    const char *path;
    bool named;        // on the command line, not found in a folder
    const char *error; // optional: a folder that could not be read
} Input;

typedef struct {
    Input *items;
    size_t count, capacity;
    Strings excluded; // the named paths that the config excludes
} Inputs;

// A folder stands for the .json and .py files below it, sorted by name. Hidden folders and links
// to folders are not entered. A path that repeats counts once.
Inputs inputs_expand(Arena *arena, Strings paths);

// The same, without what the config excludes.
Inputs inputs_select(Arena *arena, const Workspace *workspace, const Config *config, Strings paths);
