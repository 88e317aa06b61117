// What `tirlint run`, `compare` and `bisect` share: their options, and progress on a terminal.
#pragma once

#include "analyzer/cli/store.h"
#include "analyzer/command/progress.h"
#include "analyzer/run/run.h"

typedef struct {
    const char *function;
    Strings params;
    int is_json;
    uint64_t jobs;
    StoreChoice store;
    double relative, absolute; // negative unless given
    RunOptions options;
    Progress *progress;
    const char *verb, *path; // of what is being done now
} Running;

// clang-format off
#define RUNNING_OPTIONS(running) \
    {"--seed", "N", "for everything that is not given (0)", option_count, &(running).options.seed}, \
    {"--rtol", "X", "relative tolerance for floats", option_real, &(running).relative}, \
    {"--atol", "X", "absolute tolerance for floats", option_real, &(running).absolute}, \
    {"--max-steps", "N", "stop after so many steps (2000000000; 0: never)", option_count, \
     &(running).options.step_limit}, \
    {"--func", "NAME", "the function to run", option_text, &(running).function}, \
    KERNEL_OPTIONS(running)

#define KERNEL_OPTIONS(running) \
    OPTION_ASSUME(&(running).options.assumptions), \
    OPTION_PARAM(&(running).params), \
    OPTION_BARRIERS(&(running).options.barriers), \
    OPTION_JOBS(&(running).jobs), \
    {"--format", "text|json", "how to report", option_choice, &(running).is_json}, \
    OPTIONS_STORE(&(running).store)
// clang-format on

Running running_defaults(void);

// Completes the options once they are parsed, and starts the clock. False, with a message, if the
// config file is faulty.
bool running_start(Arena *arena, Running *running);

// Says so in the progress line.
void running_turn_to(Running *running, const char *verb, const char *path);

// False, with a message, if the module has no such function.
bool running_kernel(Arena *arena, const Running *running, const char *path, IrRef module,
                    Runnable *kernel);
