// tirlint run
#include "analyzer/cli/commands.h"
#include "analyzer/cli/idle.h"
#include "analyzer/cli/recording.h"
#include "analyzer/cli/running.h"
#include "analyzer/command/files.h"
#include "analyzer/run/npy.h"
#include "analyzer/run/render.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *key, *value;
    size_t parameter; // of an output
} Assignment;

typedef VEC(Assignment) Assignments;

typedef struct {
    Running running;
    Assignments inputs, outputs, expected, settings;
    const char *against;
} RunJob;

static const char *option_assignment(Arena *arena, const Option *option, const char *value) {
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return arena_format(arena, "'%s' is not %s", value, option->value);
    Assignments *assignments = option->target;
    const char *key = arena_strndup(arena, value, (size_t)(equals - value));
    VEC_PUSH(arena, *assignments, (Assignment){key, equals + 1});
    return NULL;
}

static const char *read_array(Arena *arena, const char *path, Array *array) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return strerror(errno);
    Text bytes = {.arena = arena_new(arena)};
    char block[1 << 16];
    size_t size;
    // What does not start like an array is not read on: it may be endless.
    do {
        size = fread(block, 1, sizeof block, stream);
        text_add_bytes(&bytes, block, size);
    } while (size == sizeof block && bytes.data[0] == '\x93');
    const char *error = ferror(stream) ? strerror(errno) : NULL;
    fclose(stream);
    if (!error)
        error = npy_read(arena, (const uint8_t *)text_string(&bytes), bytes.length, array);
    arena_free(bytes.arena);
    return error;
}

static bool read_arrays(Arena *arena, Assignments files, KeyedArrays *arrays) {
    VEC_EACH (file, files) {
        KeyedArray keyed = {file->key, file->value};
        const char *error = read_array(arena, file->value, &keyed.array);
        if (error) {
            terminal_fail(arena, "%s: %s", file->value, error);
            return false;
        }
        VEC_PUSH(arena, *arrays, keyed);
    }
    return true;
}

// A float scalar's value goes in as an input. Sizes and integers are settings.
static const char *read_setting(Arena *arena, const Assignment *setting, RunRequest *request) {
    size_t index;
    IrRef param = kernel_parameter(arena, &request->kernel, setting->key, &index)
                      ? NULL
                      : request->kernel.function->function.params.items[index];
    const char *name = param ? ir_name(param) : setting->key;
    if (!param || param->kind != IR_VAR || !ir_type_is_float(param->type))
        return option_setting(arena, &(Option){.target = &request->options.settings},
                              arena_format(arena, "%s=%s", name, setting->value));
    char *end;
    double value = strtod(setting->value, &end);
    if (*end)
        return arena_format(arena, "'%s' is not a number", setting->value);
    IrType type = ir_type_element(param->type);
    KeyedArray input = {setting->key, "its value", array_new(arena, type, (Shape){0})};
    array_set(&input.array, 0, (IrScalar){.f = ir_scalar_round(type, value)});
    VEC_PUSH(arena, request->inputs, input);
    return NULL;
}

static const char *find_output(Arena *arena, const Runnable *kernel, Assignment *output) {
    const char *error = kernel_parameter(arena, kernel, output->key, &output->parameter);
    if (error)
        return error;
    IrRef param = kernel->function->function.params.items[output->parameter];
    if (ir_is_scalar_var(param))
        return arena_format(arena, "parameter %s is a scalar, not a result", ir_name(param));
    return strcmp(output->value, "-") == 0 ? "the report goes to standard output: name a file"
                                           : NULL;
}

static bool load_kernel(Arena *arena, const Running *running, const char *path, Runnable *kernel) {
    return running_kernel(arena, running, path, load_module(arena, path, running->params), kernel);
}

static ExitStatus make_request(Arena *arena, RunJob *job, const char *path, RunRequest *request) {
    running_turn_to(&job->running, "running", path);
    Runnable *reference = job->against ? ARENA_NEW(arena, Runnable) : NULL;
    *request = (RunRequest){.reference = reference, .options = job->running.options};
    // With files, the run that the user asked for is the one that counts.
    request->tries_more =
        reference && !job->inputs.count && !job->expected.count && !job->outputs.count;
    if (!load_kernel(arena, &job->running, path, &request->kernel) ||
        (reference && !load_kernel(arena, &job->running, job->against, reference)) ||
        !read_arrays(arena, job->inputs, &request->inputs) ||
        !read_arrays(arena, job->expected, &request->expected))
        return EXIT_TROUBLE;
    VEC_EACH (setting, job->settings) {
        const char *error = read_setting(arena, setting, request);
        if (error)
            return terminal_fail(arena, "--set %s: %s", setting->key, error);
    }
    VEC_EACH (output, job->outputs) {
        const char *error = find_output(arena, &request->kernel, output);
        if (error)
            return terminal_fail(arena, "%s: --output: %s", path, error);
    }
    return EXIT_CLEAN;
}

static ExitStatus write_outputs(Arena *arena, Assignments outputs, const Execution *execution) {
    ExitStatus status = EXIT_CLEAN;
    VEC_EACH (output, outputs) {
        Arena *scratch = arena_new(arena);
        Array values = execution_values(scratch, execution, output->parameter);
        Text bytes = npy_write(scratch, &values);
        if (write_output(scratch, output->value, bytes.data, bytes.length) != EXIT_CLEAN)
            status = EXIT_TROUBLE;
        arena_free(scratch);
    }
    return status;
}

static ExitStatus conclude(Arena *arena, const RunJob *job, const Run *run) {
    const RunOptions *options = &job->running.options;
    terminal_print(job->running.is_json
                       ? render_run_json(arena, run, options)
                       : render_run_text(arena, run, options, terminal_has_colour()));
    if (execution_succeeded(&run->own) && write_outputs(arena, job->outputs, &run->own))
        return EXIT_TROUBLE;
    const Execution *unfinished = run_unfinished(run);
    if (unfinished)
        terminal_fail(arena, "%s: %s%s", unfinished->kernel.path, unfinished->result.reason,
                      unfinished->result.status == EXEC_STEP_LIMIT ? " (see --max-steps)" : "");
    return run_failed(run) ? EXIT_FINDINGS : unfinished ? EXIT_TROUBLE : EXIT_CLEAN;
}

ExitStatus command_run(Arena *arena, Strings arguments) {
    RunJob job = {.running = running_defaults()};
    const Option options[] = {
        {"--input", "KEY=FILE.npy", "a parameter's values; KEY is its name or position from 0",
         option_assignment, &job.inputs},
        {"--output", "KEY=FILE.npy", "save a parameter after the run", option_assignment,
         &job.outputs},
        {"--expect", "KEY=FILE.npy", "compare a parameter with this array", option_assignment,
         &job.expected},
        {"--against", "OTHER", "compare with another kernel on the same inputs", option_text,
         &job.against},
        {"--set", "NAME=VALUE", "fix a size or scalar argument", option_assignment, &job.settings},
        RUNNING_OPTIONS(job.running),
    };
    const Usage usage = {
        .command = "tirlint run",
        .operands = "FILE",
        .summary = "Executes one function with every access checked, and compares its results.",
        USAGE_OPTIONS(options),
        .fewest = 1,
        .most = 1};
    CommandLine line = options_parse(arena, &usage, arguments);
    if (line.done)
        return line.status;
    job.running.options.checks_precision = true;
    job.running.options.byte_limit /= job.against ? 2 : 1;
    IrAssumptions asked = job.running.options.assumptions; // before the config adds its own
    RunRequest request;
    if (!running_start(arena, &job.running) ||
        make_request(arena, &job, line.operands.items[0], &request) != EXIT_CLEAN)
        return EXIT_TROUBLE;
    IrRef sides[] = {request.kernel.function, job.against ? request.reference->function : NULL};
    note_idle_assumptions(arena, asked, (IrList){sides, job.against ? 2 : 1});
    Run run = run_kernel(arena, &request);
    progress_hide(job.running.progress);
    if (run.error)
        return terminal_fail(arena, "%s", run.error);
    record_run(arena, job.running.store, line.options, &run);
    return conclude(arena, &job, &run);
}
