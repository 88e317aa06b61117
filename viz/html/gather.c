#include "viz/html/gather.h"

#include "analyzer/command/files.h"
#include "analyzer/command/inputs.h"
#include "viz/html/report.h"
#include "viz/model/phrase.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const ReportJob *job;
    const VizRequest *options;
    HtmlReport *report;
    size_t files, added;
    ExitStatus status;
    VizInput stage; // the latest file that the next may follow
    Arena *stage_arena;
} Gathering;

static bool is_numbered(VizInput input) {
    return isdigit((unsigned char)*viz_file_name(input));
}

static bool are_neighbours(VizInput a, VizInput b) {
    size_t length = (size_t)(viz_file_name(a) - a.path);
    return length == (size_t)(viz_file_name(b) - b.path) && strncmp(a.path, b.path, length) == 0;
}

static const char *describe_parameter(Arena *arena, IrRef param) {
    return arena_format(arena, "%s %s", ir_name(param),
                        param->kind == IR_BUFFER ? phrase_shape(arena, param) : "");
}

static bool start_alike(Arena *arena, VizInput a, VizInput b) {
    IrRef first = a.module->module.functions.items[0];
    IrRef second = ir_find_function(b.module, ir_name(first));
    IrList params = first->function.params;
    bool same = second && second->function.params.count == params.count;
    for (size_t i = 0; same && i < params.count; i++)
        same = strcmp(describe_parameter(arena, params.items[i]),
                      describe_parameter(arena, second->function.params.items[i])) == 0;
    return same;
}

// A script beside the dumps is their source, unless it has a number too.
static bool is_stage(const Gathering *gathering, VizInput input) {
    return gathering->job->is_diff || is_numbered(input) || path_ends_with(input.path, ".json");
}

// A folder may also hold unrelated kernels, which it would be idle to compare.
static bool follows_stage(const Gathering *gathering, VizInput input) {
    VizInput stage = gathering->stage;
    if (!stage.module || !is_stage(gathering, input))
        return false;
    return gathering->job->is_diff ||
           (are_neighbours(stage, input) && ((is_numbered(stage) && is_numbered(input)) ||
                                             start_alike(gathering->stage_arena, stage, input)));
}

static const char *add_module(Gathering *gathering, Arena *arena, VizInput input) {
    VizRequest request = *gathering->options;
    request.input = input;
    if (follows_stage(gathering, input))
        request.before = gathering->stage;
    Arena *scratch = arena_new(arena);
    const char *error = html_report_add(gathering->report, scratch, &request);
    if (error)
        return error;
    gathering->added++;
    arena_free(scratch);
    return NULL;
}

// Among several files, those are passed over that have no function, or not the one asked for.
static bool is_idle(const Gathering *gathering, IrRef module) {
    const char *name = gathering->options->check.function;
    return gathering->files > 1 && !gathering->job->is_diff &&
           (name ? !ir_find_function(module, name) : !module->module.functions.count);
}

// Takes over the arena.
static void take_input(Gathering *gathering, Arena *arena, const Input *found) {
    IrRead read = found->error
                      ? (IrRead){IR_READ_BROKEN, .error = found->error}
                      : ir_read_file(arena, found->path, &(IrReadOptions){gathering->job->params});
    VizInput input = viz_input(read.module, found->path);
    bool skips = read.status == IR_READ_OK ? is_idle(gathering, read.module)
                                           : read.status == IR_READ_FOREIGN && !found->named;
    const char *error = skips                       ? NULL
                        : read.status == IR_READ_OK ? add_module(gathering, arena, input)
                                                    : read.error;
    if (error) {
        gathering->status = terminal_fail(arena, "%s: %s", input.path, error);
        html_report_add_failure(gathering->report, input.path, error);
    }
    if (skips || error || !is_stage(gathering, input)) {
        arena_free(arena);
        return;
    }
    arena_free(gathering->stage_arena);
    gathering->stage = input;
    gathering->stage_arena = arena;
}

static Inputs find_inputs(Arena *arena, const ReportJob *job) {
    if (!job->is_diff)
        return inputs_expand(arena, job->paths);
    Inputs inputs = {0};
    VEC_EACH (path, job->paths)
        VEC_PUSH(arena, inputs, (Input){*path, .named = true});
    return inputs;
}

ExitStatus gather_report(Arena *arena, const ReportJob *job, const VizRequest *options) {
    Inputs inputs = find_inputs(arena, job);
    Gathering gathering = {job, options, html_report_new(arena, inputs.count), inputs.count};
    for (size_t i = 0; i < inputs.count; i++) {
        progress_show(job->progress, "reporting on %s (%zu of %zu)", inputs.items[i].path, i + 1,
                      inputs.count);
        take_input(&gathering, arena_new(arena), &inputs.items[i]);
    }
    progress_hide(job->progress);
    if (gathering.status && (!gathering.added || job->is_diff))
        return gathering.status;
    const char *name = options->check.function, *path = job->paths.items[0];
    if (!gathering.added)
        return name ? terminal_fail(arena, "%s: there is no function named '%s'", path, name)
                    : terminal_fail(arena, "%s: there is no TIR to report on", path);
    Text page = html_report_finish(gathering.report);
    ExitStatus written = write_output(arena, job->output, page.data, page.length);
    return written ? written : gathering.status;
}
