#include "analyzer/command/inputs.h"

#include "analyzer/command/files.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    Arena *arena;
    const Workspace *workspace;
    const Config *config;
    Inputs inputs;
    void *seen; // a tsearch tree of the paths
} Expansion;

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void mark_named(Inputs inputs, const char *path) {
    VEC_EACH (input, inputs)
        input->named |= input->path == path;
}

static void add_input(Expansion *expansion, Input input) {
    const char **found = tsearch(input.path, &expansion->seen, compare_texts);
    if (!found)
        arena_exhausted(expansion->arena);
    if (*found == input.path)
        VEC_PUSH(expansion->arena, expansion->inputs, input);
    else if (input.named)
        mark_named(expansion->inputs, *found);
}

// Only errno tells the end of a folder from a failure.
static const struct dirent *next_entry(DIR *folder) {
    errno = 0;
    return readdir(folder);
}

static bool list_folder(Arena *arena, const char *path, Strings *names) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry = next_entry(folder); entry; entry = next_entry(folder))
        VEC_PUSH(arena, *names, arena_strdup(arena, entry->d_name));
    int cause = errno;
    closedir(folder);
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    errno = cause;
    return !cause;
}

// A link that leads nowhere counts, so that reading it fails aloud. Hidden ones are editors' locks.
static bool may_hold_tir(const char *path, const char *name) {
    struct stat target;
    return has_kernel_ending(name) &&
           (stat(path, &target) == 0 ? S_ISREG(target.st_mode) : *name != '.');
}

static bool is_excluded(const Expansion *expansion, const char *path) {
    return expansion->config->excluded.count && strcmp(path, "-") != 0 &&
           config_excludes(expansion->config,
                           workspace_relative(expansion->arena, expansion->workspace, path));
}

static void add_failure(Expansion *expansion, const char *path) {
    add_input(expansion, (Input){path, .error = arena_strdup(expansion->arena, strerror(errno))});
}

static void add_folder(Expansion *expansion, const char *folder) {
    Strings names = {0};
    if (!list_folder(expansion->arena, folder, &names))
        add_failure(expansion, folder);
    const char *prefix = strcmp(folder, ".") == 0 ? "" : folder;
    const char *slash = !*prefix || path_ends_with(prefix, "/") ? "" : "/";
    VEC_EACH (name, names) {
        const char *path = arena_format(expansion->arena, "%s%s%s", prefix, slash, *name);
        struct stat entry;
        if (lstat(path, &entry) != 0)
            add_failure(expansion, path);
        else if (S_ISDIR(entry.st_mode) && **name != '.' && !is_excluded(expansion, path))
            add_folder(expansion, path);
        else if (may_hold_tir(path, *name) && !is_excluded(expansion, path))
            add_input(expansion, (Input){path});
    }
}

static void keep(void *path) {
    (void)path;
}

Inputs inputs_select(Arena *arena, const Workspace *workspace, const Config *config,
                     Strings paths) {
    Expansion expansion = {arena, workspace, config};
    VEC_EACH (path, paths) {
        struct stat status;
        if (is_excluded(&expansion, *path))
            VEC_PUSH(arena, expansion.inputs.excluded, *path);
        else if (strcmp(*path, "-") != 0 && stat(*path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(&expansion, *path);
        else
            add_input(&expansion, (Input){*path, .named = true});
    }
    tdestroy(expansion.seen, keep);
    return expansion.inputs;
}

Inputs inputs_expand(Arena *arena, Strings paths) {
    return inputs_select(arena, NULL, &(Config){0}, paths);
}
