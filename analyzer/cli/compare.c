// tirlint compare
#include "analyzer/cli/commands.h"
#include "analyzer/cli/idle.h"
#include "analyzer/cli/recording.h"
#include "analyzer/cli/running.h"
#include "analyzer/command/files.h"
#include "analyzer/compare/render.h"
#include "analyzer/run/npy.h"
#include "ir/make.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    Running running;
    const char *save;
    bool strict;
} CompareJob;

static const Equivalence *first_difference(const ModuleComparison *comparison) {
    VEC_EACH (found, comparison->functions) {
        if (found->counterexample)
            return found;
    }
    return NULL;
}

static void add_word(Text *command, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    text_format(command, " %s", quote);
    for (; *word; word++)
        text_format(command, *word == '\'' ? "'\\''" : "%c", *word);
    text_add(command, quote);
}

static void add_option(Text *command, const char *name, const char *value) {
    add_word(command, name);
    add_word(command, value);
}

static Text run_command(Arena *arena, const Running *running, const Equivalence *found) {
    Text command = {.arena = arena};
    text_add(&command, "tirlint run");
    add_word(&command, found->after.kernel.path);
    add_option(&command, "--against", found->before.kernel.path);
    if (ir_entry_points(arena, found->after.kernel.module).count > 1)
        add_option(&command, "--func", equivalence_name(found));
    VEC_EACH (param, running->params)
        add_option(&command, "--param", *param);
    VEC_EACH (size, found->parting.sizes)
        add_option(&command, "--set", arena_format(arena, "%s=%" PRId64, size->name, size->value));
    return command;
}

// Returns the command that runs both kernels on the files, or NULL after a message.
static const char *save_inputs(Arena *arena, const CompareJob *job, const Equivalence *found) {
    if (mkdir(job->save, 0777) != 0 && errno != EEXIST) {
        terminal_fail(arena, "cannot make %s: %s", job->save, strerror(errno));
        return NULL;
    }
    Text command = run_command(arena, &job->running, found);
    KeyedArrays inputs = counterexample_inputs(arena, found);
    VEC_EACH (input, inputs) {
        const char *path = arena_format(arena, "%s/%s.npy", job->save, input->key);
        Text bytes = npy_write(arena, &input->array);
        if (write_output(arena, path, bytes.data, bytes.length) != EXIT_CLEAN)
            return NULL;
        add_option(&command, "--input", arena_format(arena, "%s=%s", input->key, path));
    }
    return text_string(&command);
}

static bool has_error(const ModuleComparison *comparison) {
    VEC_EACH (found, comparison->functions) {
        if (found->before.errors.count || found->after.errors.count)
            return true;
    }
    return false;
}

static ExitStatus conclude(Arena *arena, const CompareJob *job,
                           const ModuleComparison *comparison) {
    const Equivalence *difference = first_difference(comparison);
    bool saves = difference && job->save;
    const char *command = saves ? save_inputs(arena, job, difference) : NULL;
    terminal_print(job->running.is_json
                       ? render_comparison_json(arena, comparison)
                       : render_comparison_text(arena, comparison, command, terminal_has_colour()));
    if (saves && !command)
        return EXIT_TROUBLE;
    bool fails = difference || has_error(comparison) ||
                 (job->strict && comparison->verdict == COMPARE_UNKNOWN);
    return fails ? EXIT_FINDINGS : EXIT_CLEAN;
}

static void note_idle_options(Arena *arena, IrAssumptions asked, NamedValues settings,
                              const ModuleComparison *comparison) {
    IrVec functions = {0};
    VEC_EACH (found, comparison->functions) {
        if (!found->before.kernel.function || !found->after.kernel.function)
            continue;
        VEC_PUSH(arena, functions, found->before.kernel.function);
        VEC_PUSH(arena, functions, found->after.kernel.function);
    }
    note_idle_assumptions(arena, asked, ir_list_of(functions));
    note_idle_settings(arena, settings, ir_list_of(functions));
}

static ExitStatus compare_files(Arena *arena, CompareJob *job, const CommandLine *line) {
    Running *running = &job->running;
    IrAssumptions asked = running->options.assumptions; // before the config adds its own
    if (!running_start(arena, running))
        return EXIT_TROUBLE;
    ModuleFile files[2];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = line->operands.items[i];
        running_turn_to(running, i ? "comparing with" : "reading", path);
        files[i] = (ModuleFile){path, load_module(arena, path, running->params)};
        if (!files[i].written)
            return EXIT_TROUBLE;
    }
    ModuleComparison comparison =
        compare_modules(arena, files[0], files[1], running->function, &running->options);
    progress_hide(running->progress);
    if (comparison.error)
        return terminal_fail(arena, "%s", comparison.error);
    note_idle_options(arena, asked, running->options.settings, &comparison);
    record_comparison(arena, running->store, line->options, &comparison);
    return conclude(arena, job, &comparison);
}

ExitStatus command_compare(Arena *arena, Strings arguments) {
    CompareJob job = {.running = running_defaults()};
    Running *running = &job.running;
    const Option options[] = {
        {"--strict", NULL, "fail on an unknown too", option_flag, &job.strict},
        {"--save", "DIR", "write the inputs that show a difference, as 0.npy and on", option_text,
         &job.save},
        OPTION_FUNC(&running->function),
        OPTION_SET(&running->options.settings),
        KERNEL_OPTIONS(*running),
    };
    const Usage usage = {.command = "tirlint compare",
                         .operands = "BEFORE AFTER",
                         .summary = "Proves that two kernels compute the same, for all inputs and "
                                    "sizes, or shows inputs on which they differ.",
                         USAGE_OPTIONS(options),
                         .fewest = 2,
                         .most = 2};
    CommandLine line = options_parse(arena, &usage, arguments);
    return line.done ? line.status : compare_files(arena, &job, &line);
}
