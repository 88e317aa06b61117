// Where a command stands: the repository around the current folder, and git's answers about it.
#pragma once

#include "ir/support/file.h"

typedef struct {
    const char *folder; // the current one
    const char *root;   // of the repository, else the current folder
    bool in_repository;
} Workspace;

Workspace workspace_find(Arena *arena);

// The same with the repository around a file, whose path is absolute.
Workspace workspace_around(Arena *arena, const char *path);

// What the database calls a path: from the root if it lies in the repository (the root itself is
// ""), else absolute.
const char *workspace_name(Arena *arena, const Workspace *workspace, const char *path);

// From the root even where that is no repository; absolute if the path is not below it.
const char *workspace_relative(Arena *arena, const Workspace *workspace, const char *path);

// The output of git, run at the root; no bytes if it fails. `words` ends with NULL.
FileBytes workspace_git(Arena *arena, const Workspace *workspace, const char *const *words);
#define GIT(arena, workspace, ...)                                                                 \
    workspace_git(arena, workspace, (const char *const[]){__VA_ARGS__, NULL})

// The full hash of the commit that `ref` names, or NULL.
const char *workspace_commit(Arena *arena, const Workspace *workspace, const char *ref);
