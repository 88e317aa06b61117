#include "analyzer/command/files.h"

#include "analyzer/report/printable.h"
#include "ir/print.h"
#include "ir/query.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_ends_with(const char *path, const char *ending) {
    size_t length = strlen(path), wanted = strlen(ending);
    return length >= wanted && strcasecmp(path + length - wanted, ending) == 0;
}

IrRef load_module(Arena *arena, const char *path, Strings params) {
    IrRead read = ir_read_file(arena, path, &(IrReadOptions){params});
    if (read.status == IR_READ_OK)
        return read.module;
    terminal_fail(arena, "%s: %s", path, read.error);
    return NULL;
}

static const char *function_names(Arena *arena, IrList functions) {
    enum { MOST_LISTED = 12 };
    Text names = {.arena = arena};
    for (size_t i = 0; i < functions.count && i <= MOST_LISTED; i++)
        text_format(&names, "%s%s", i ? ", " : "",
                    i < MOST_LISTED ? ir_name(functions.items[i]) : "...");
    return functions.count ? text_string(&names) : "none";
}

IrRef choose_function(Arena *arena, const char *path, IrRef module, const char *name) {
    IrRef function = ir_find_function(module, name ? name : "main");
    if (function)
        return function;
    const char *names = function_names(arena, module->module.functions);
    if (name) {
        terminal_fail(arena, "%s: no function '%s'; it has %s", path, name, names);
        return NULL;
    }
    IrList entries = ir_entry_points(arena, module);
    if (entries.count == 1)
        return entries.items[0];
    terminal_fail(arena, "%s: choose a function with --func; it has %s", path, names);
    return NULL;
}

// Closes the stream, which may be NULL. On failure errno says why.
static bool fill(FILE *stream, const void *bytes, size_t size) {
    if (!stream)
        return false;
    bool written = fwrite(bytes, 1, size, stream) == size;
    return fclose(stream) == 0 && written;
}

// `old` is the file that is there now, if any.
static bool write_and_rename(const char *draft, const char *path, const struct stat *old,
                             const void *bytes, size_t size) {
    FILE *stream = fopen(draft, "wbx");
    if (!stream)
        return false;
    if (old)
        fchmod(fileno(stream), old->st_mode & 0777);
    if (fill(stream, bytes, size) && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

// Z3 leaves threads behind, which would take a signal that the main thread holds back.
static void pass_to_main_thread(int number) {
    tgkill(getpid(), getpid(), number); // NOLINT(bugprone-signal-handler): a bare system call
}

// A signal that would end the process waits until the draft is gone. The draft's name is short,
// since the file's own may be as long as a name can be.
static bool replace(Arena *arena, const char *path, const struct stat *old, const void *bytes,
                    size_t size) {
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    if (old && access(path, W_OK) != 0)
        return false;
    const char *slash = strrchr(path, '/');
    const char *draft = arena_format(arena, "%.*s.tirlint.%d.tmp",
                                     slash ? (int)(slash + 1 - path) : 0, path, (int)getpid());
    struct sigaction actions[COUNT_OF(endings)];
    sigset_t held, mask;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaddset(&held, endings[i]);
    pthread_sigmask(SIG_BLOCK, &held, &mask);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = pass_to_main_thread}, &actions[i]);
    bool written = write_and_rename(draft, path, old, bytes, size);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &actions[i], NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return written;
}

ExitStatus write_output(Arena *arena, const char *path, const void *bytes, size_t size) {
    if (!path || strcmp(path, "-") == 0) {
        fwrite(bytes, 1, size, stdout);
        return EXIT_CLEAN;
    }
    struct stat old;
    char target[PATH_MAX];
    bool written;
    if (stat(path, &old) != 0)
        written = replace(arena, path, NULL, bytes, size);
    else if (S_ISREG(old.st_mode)) // through a link, not over it
        written = realpath(path, target) && replace(arena, target, &old, bytes, size);
    else // a pipe or a device
        written = fill(fopen(path, "wb"), bytes, size);
    return written ? EXIT_CLEAN
                   : terminal_fail(arena, "cannot write %s: %s", path, strerror(errno));
}

ExitStatus write_module(Arena *arena, const char *path, ModuleFormat format, IrRef module) {
    if (format == MODULE_BY_NAME)
        format = path && path_ends_with(path, ".json") ? MODULE_JSON : MODULE_LISTING;
    const char *text = format == MODULE_JSON ? ir_write_json(arena, module)
                                             : printable_lines(arena, ir_listing(arena, module));
    return write_output(arena, path, text, strlen(text));
}

bool has_kernel_ending(const char *path) {
    return path_ends_with(path, ".json") || path_ends_with(path, ".py");
}
