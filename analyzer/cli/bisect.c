// tirlint bisect
#include "analyzer/cli/commands.h"
#include "analyzer/cli/recording.h"
#include "analyzer/cli/running.h"
#include "analyzer/command/files.h"
#include "analyzer/command/inputs.h"
#include "analyzer/compare/render.h"

static ExitStatus take_dump(Running *running, Bisection *bisection, const Input *input) {
    Arena *scratch = arena_new(bisection->arena);
    const char *path = input->path;
    if (input->error)
        return terminal_fail(scratch, "%s: %s", path, input->error);
    if (input->named)
        return terminal_fail(scratch, "%s: it is not a folder", path);
    running_turn_to(running, "running", path);
    IrRead read = ir_read_file(scratch, path, &(IrReadOptions){running->params});
    if (read.status == IR_READ_FOREIGN) {
        arena_free(scratch);
        return EXIT_CLEAN;
    }
    if (read.status != IR_READ_OK)
        return terminal_fail(scratch, "%s: %s", path, read.error);
    Runnable kernel;
    if (!running_kernel(scratch, running, path, read.module, &kernel))
        return EXIT_TROUBLE;
    const char *error = bisect_next(bisection, scratch, &kernel);
    progress_hide(running->progress);
    return error ? terminal_fail(bisection->arena, "%s: %s", path, error) : EXIT_CLEAN;
}

static ExitStatus conclude(Arena *arena, const Running *running, const Bisection *bisection) {
    progress_hide(running->progress);
    terminal_print(running->is_json
                       ? render_bisection_json(arena, bisection)
                       : render_bisection_text(arena, bisection, terminal_has_colour()));
    if (bisection->culprit || bisection_inherited(arena, bisection).count)
        return EXIT_FINDINGS;
    VEC_EACH (step, bisection->steps) {
        if (step->method == BISECT_UNCOMPARED)
            return terminal_fail(arena, "%zu of %zu dumps could not be compared; %s: %s",
                                 bisection_count(bisection, BISECT_UNCOMPARED), bisection->dumps,
                                 step->path, step->reason);
    }
    return EXIT_CLEAN;
}

ExitStatus command_bisect(Arena *arena, Strings arguments) {
    Running running = running_defaults();
    const Option options[] = {OPTION_SET(&running.options.settings), RUNNING_OPTIONS(running)};
    const Usage usage = {
        .command = "tirlint bisect",
        .operands = "DIR",
        .summary =
            "Names the first dump, in name order, that has a new error or computes something else.",
        USAGE_OPTIONS(options),
        .fewest = 1,
        .most = 1};
    CommandLine line = options_parse(arena, &usage, arguments);
    if (line.done)
        return line.status;
    if (!running_start(arena, &running))
        return EXIT_TROUBLE;
    running.options.keeps_precision = true;
    Bisection bisection = {arena, running.options};
    Inputs inputs = inputs_expand(arena, line.operands);
    for (size_t i = 0; i < inputs.count && !bisection.culprit; i++) {
        if (take_dump(&running, &bisection, &inputs.items[i]) != EXIT_CLEAN)
            return EXIT_TROUBLE;
    }
    if (!bisection.dumps)
        return terminal_fail(arena, "%s: it holds no dump", line.operands.items[0]);
    record_bisection(arena, running.store, line.options, line.operands.items[0], &bisection);
    return conclude(arena, &running, &bisection);
}
