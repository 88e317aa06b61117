#include "analyzer/command/workspace.h"

#include "ir/read/read.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// `path` (optional) is where the search for the repository starts.
static Workspace find_from(Arena *arena, const char *path) {
    char current[PATH_MAX], resolved[PATH_MAX];
    if (!getcwd(current, sizeof current))
        return (Workspace){".", "."};
    Workspace workspace = {.folder = arena_strdup(arena, current)};
    char *folder = arena_strdup(arena, !path                      ? current
                                       : realpath(path, resolved) ? resolved
                                                                  : path);
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder, '/')) {
        *end = '\0';
        if (strlen(folder) < PATH_MAX &&
            access(arena_format(arena, "%s/.git", folder), F_OK) == 0) {
            workspace.root = *folder ? folder : "/";
            workspace.in_repository = true;
            return workspace;
        }
    }
    workspace.root = workspace.folder;
    return workspace;
}

Workspace workspace_find(Arena *arena) {
    return find_from(arena, NULL);
}

Workspace workspace_around(Arena *arena, const char *path) {
    return find_from(arena, path);
}

// Of a file that is gone, only the folders that remain can be resolved.
static const char *absolute(Arena *arena, const Workspace *workspace, const char *path) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return arena_strdup(arena, resolved);
    const char *slash = strrchr(path, '/');
    if (!slash)
        return arena_format(arena, "%s/%s", workspace->folder, path);
    if (slash == path || strlen(path) >= PATH_MAX)
        return path;
    const char *folder =
        absolute(arena, workspace, arena_strndup(arena, path, (size_t)(slash - path)));
    return slash[1] ? arena_format(arena, "%s%s", folder, slash) : folder;
}

const char *workspace_relative(Arena *arena, const Workspace *workspace, const char *path) {
    const char *whole = absolute(arena, workspace, path);
    size_t length = strcmp(workspace->root, "/") == 0 ? 0 : strlen(workspace->root);
    if (strncmp(whole, workspace->root, length) != 0 || (whole[length] && whole[length] != '/'))
        return whole;
    return whole + length + (whole[length] == '/');
}

const char *workspace_name(Arena *arena, const Workspace *workspace, const char *path) {
    if (strcmp(path, "-") == 0)
        return path;
    return (workspace->in_repository ? workspace_relative : absolute)(arena, workspace, path);
}

static bool spawn(pid_t *child, Strings command, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int failure = posix_spawnp(child, "git", &actions, NULL, (char *const *)command.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    return !failure;
}

FileBytes workspace_git(Arena *arena, const Workspace *workspace, const char *const *words) {
    Strings command = {0};
    VEC_PUSH(arena, command, "git");
    VEC_PUSH(arena, command, "-C");
    VEC_PUSH(arena, command, workspace->root);
    do
        VEC_PUSH(arena, command, *words);
    while (*words++);
    int ends[2];
    if (!workspace->in_repository || pipe2(ends, O_CLOEXEC) != 0)
        return (FileBytes){0};
    pid_t child;
    bool started = spawn(&child, command, ends[1]);
    close(ends[1]);
    FILE *stream = fdopen(ends[0], "rb");
    if (!stream)
        arena_exhausted(arena);
    FileBytes output = file_read_stream(arena, stream, IR_MAX_FILE_SIZE);
    fclose(stream);
    int status = 1;
    if (started)
        waitpid(child, &status, 0);
    return status == 0 ? output : (FileBytes){0};
}

const char *workspace_commit(Arena *arena, const Workspace *workspace, const char *ref) {
    FileBytes hash = GIT(arena, workspace, "rev-parse", "--verify", "--quiet", "--end-of-options",
                         arena_format(arena, "%s^{commit}", ref));
    return hash.bytes ? arena_strndup(arena, hash.bytes, strcspn(hash.bytes, "\n")) : NULL;
}
