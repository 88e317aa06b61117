#include "analyzer/cli/running.h"

#include "analyzer/command/config.h"
#include "analyzer/command/files.h"
#include "ir/support/pool.h"

#include <unistd.h>

// A run holds each argument several times over: as given, as storage, its flags, and in float64.
enum { COPIES_OF_ARGUMENTS = 6 };

static void show_steps(uint64_t steps, void *context) {
    const Running *running = context;
    progress_show(running->progress, "%s %s: %.0f million steps", running->verb, running->path,
                  (double)steps / 1e6);
}

Running running_defaults(void) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    memory = memory < memory_cap() ? memory : memory_cap();
    return (Running){
        .relative = -1,
        .absolute = -1,
        .options = {.step_limit = RUN_STEP_LIMIT, .byte_limit = memory / COPIES_OF_ARGUMENTS}};
}

bool running_start(Arena *arena, Running *running) {
    RunOptions *options = &running->options;
    options->jobs = pool_threads(running->jobs);
    options->relative = running->relative < 0 ? NULL : &running->relative;
    options->absolute = running->absolute < 0 ? NULL : &running->absolute;
    running->progress = progress_start(arena);
    options->on_progress = running->progress ? show_steps : NULL;
    options->context = running;
    const char *error = config_add_assumptions(arena, &options->assumptions);
    if (error)
        terminal_fail(arena, "%s", error);
    return !error;
}

void running_turn_to(Running *running, const char *verb, const char *path) {
    running->verb = verb;
    running->path = path;
    progress_show(running->progress, "%s %s", verb, path);
}

bool running_kernel(Arena *arena, const Running *running, const char *path, IrRef module,
                    Runnable *kernel) {
    IrRef function = module ? choose_function(arena, path, module, running->function) : NULL;
    if (function)
        *kernel = kernel_prepare(arena, path, module, function);
    return function;
}
