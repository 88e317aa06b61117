#include "analyzer/cli/running.h"

#include "analyzer/command/config.h"
#include "analyzer/command/files.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double quiet_seconds = 2, refresh_seconds = 0.2;

// A run holds each argument several times over: as given, as storage, its flags, and in float64.
enum { COPIES_OF_ARGUMENTS = 6 };

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show_progress(uint64_t steps, void *context) {
    Progress *progress = context;
    double now = seconds_now();
    if (now - progress->started < quiet_seconds || now - progress->shown < refresh_seconds)
        return;
    progress->shown = now;
    fprintf(stderr, "\rrunning %.40s: %.0f million steps, %.0f s\033[K", progress->activity,
            (double)steps / 1e6, now - progress->started);
}

Running running_defaults(void) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return (Running){
        .relative = -1,
        .absolute = -1,
        .options = {.step_limit = RUN_STEP_LIMIT, .byte_limit = memory / COPIES_OF_ARGUMENTS}};
}

bool running_start(Arena *arena, Running *running) {
    RunOptions *options = &running->options;
    options->relative = running->relative < 0 ? NULL : &running->relative;
    options->absolute = running->absolute < 0 ? NULL : &running->absolute;
    options->on_progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    options->context = &running->progress;
    running->progress.started = seconds_now();
    const char *error = config_add_assumptions(arena, &options->assumptions);
    if (error)
        terminal_fail(arena, "%s", error);
    return !error;
}

void running_pause(Running *running) {
    if (running->progress.shown > 0)
        fputs("\r\033[K", stderr);
    running->progress.shown = 0;
}

bool running_kernel(Arena *arena, const Running *running, const char *path, IrRef module,
                    Runnable *kernel) {
    IrRef function = module ? choose_function(arena, path, module, running->function) : NULL;
    if (function)
        *kernel = kernel_prepare(arena, path, module, function);
    return function;
}
